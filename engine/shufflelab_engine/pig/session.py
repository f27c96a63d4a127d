"""One user's Pig session."""

from collections.abc import Callable, Mapping, Sequence
from subprocess import CompletedProcess

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.runtime.answer import Answer
from shufflelab_engine.runtime.loop import Runtime


class PigSession:
    def __init__(
        self, runtime: Runtime, command: Callable[[Sequence[str]], CompletedProcess[str]]
    ) -> None:
        self._runtime, self._command = runtime, command

    def run(
        self,
        script: str,
        params: Mapping[str, object],
        functions: Mapping[str, object],
        rerun: bool,
    ) -> Answer:
        raise ShufflelabError("Pig is not supported.")
