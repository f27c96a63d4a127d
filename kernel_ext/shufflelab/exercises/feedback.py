"""What a student reads when a check fails."""

import textwrap
from collections.abc import Sequence

from shufflelab_engine.errors import ShufflelabError

_SHOWN_LINES = 12


class CheckFailedError(ShufflelabError, AssertionError):
    def _render_traceback_(self) -> list[str]:
        return [f"\x1b[31mNot yet.\x1b[0m {self}"]


def section(title: str, lines: Sequence[str]) -> str:
    more = [f"... and {len(lines) - _SHOWN_LINES:,} more"] if lines[_SHOWN_LINES:] else []
    body = "\n".join([*lines[:_SHOWN_LINES], *more]) if lines else "(nothing)"
    return f"{title}:\n{textwrap.indent(body, '    ')}"
