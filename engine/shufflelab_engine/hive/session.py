"""One user's Hive session."""

from collections.abc import Callable, Mapping, Sequence
from subprocess import CompletedProcess

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.runtime.answer import Answer
from shufflelab_engine.runtime.loop import Runtime


class HiveSession:
    def __init__(
        self, runtime: Runtime, command: Callable[[Sequence[str]], CompletedProcess[str]]
    ) -> None:
        self._runtime, self._command = runtime, command

    def run(self, script: str, params: Mapping[str, object]) -> Answer:
        raise ShufflelabError("Hive is not supported.")
