"""The errors that users see."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from shufflelab_engine.credentials import without_secrets


class ShufflelabError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""

    def __str__(self) -> str:
        return without_secrets(super().__str__())

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, whose frames would all be ours."""
        return [f"\x1b[31mShufflelabError\x1b[0m: {self}"]


@contextmanager
def briefly_interrupted() -> Iterator[None]:
    """IPython shows an interrupt of this block as one line, not as the frames of the job loop."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["_render_traceback_"] = lambda: ["KeyboardInterrupt: the job was stopped."]
        raise


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to an error, or nothing if no known name is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    near = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=cutoff)
    return f" Did you mean {spellings[near[0]]}?" if near else ""
