"""The errors that users see."""

import difflib
from collections.abc import Iterable


class ShufflelabError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, whose frames would all be ours."""
        return [f"\x1b[31mShufflelabError\x1b[0m: {self}"]


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append to an error, or nothing if no known name is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    near = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=cutoff)
    return f" Did you mean {spellings[near[0]]}?" if near else ""
