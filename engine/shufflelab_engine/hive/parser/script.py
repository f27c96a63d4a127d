"""A script cut into statements, with their variables filled in."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+" """.strip()
QUOTED_NAME = r"`(?:[^`]|``)*+`"
COMMENT = r"--[^\n]*|/\*(?!\s*\+).*?\*/"

_BLANK = re.compile(rf"(?:[\s;\ufeff]+|{COMMENT})*", re.DOTALL)
_STATEMENT = re.compile(rf"(?:{STRING}|{QUOTED_NAME}|{COMMENT}|[^;])*+", re.DOTALL)
# These take the rest as it is: a glob may hold /*, and a value a lone quote.
_VERBATIM = re.compile(
    r"(?i:(?:set|dfs|source|add\s+(?:files?|jars?|archives?))\b|!)"
    r"""(?:'[^'\n]*'|"[^"\n]*"|\\;|[^;])*+"""
)
_VARIABLE = re.compile(r"\$\{([^${}\s]+)\}")
_MAX_SUBSTITUTION_DEPTH = 40


@dataclass(frozen=True)
class Statement:
    script: str
    start: int
    text: str
    shifts: tuple[tuple[int, int, int], ...] = ()
    """Each substitution in turn: where it was, and its length before and after."""

    def substituted(self, lookup: Callable[[str], str | None]) -> Statement:
        """Replace each ${name} that has a value. Values may hold variables too."""
        text, shifts = self.text, list(self.shifts)
        for _ in range(_MAX_SUBSTITUTION_DEPTH):
            before = text
            for found in reversed(list(_VARIABLE.finditer(text))):
                if (value := lookup(found[1])) is not None and found[0] not in value:
                    text = text[: found.start()] + value + text[found.end() :]
                    shifts.append((found.start(), len(found[0]), len(value)))
            if text == before:
                break
        return Statement(self.script, self.start, text, tuple(shifts))

    def pointing_at(self, at: int, message: str) -> str:
        """The message, with the line of the script and a mark under the place."""
        for start, before, after in reversed(self.shifts):
            at = at if at < start else start if at < start + after else at - after + before
        at += self.start
        first = self.script.rfind("\n", 0, at) + 1
        line, column = self.script[first:].partition("\n")[0].rstrip(), at - first
        cut = max(column - 70, 0)
        shown = line[cut : cut + 120].replace("\t", " ")
        number = self.script.count("\n", 0, at) + 1
        mark = " " * (column - cut) + "^"
        return f"Line {number}, column {column + 1}: {message}\n  {shown}\n  {mark}"


def statements(script: str) -> Iterator[Statement]:
    position = 0
    while (position := _end(_BLANK, script, position)) < len(script):
        end = _end(_VERBATIM if _VERBATIM.match(script, position) else _STATEMENT, script, position)
        yield Statement(script, position, script[position:end].rstrip())
        position = end


def is_complete(script: str) -> bool:
    """Whether a prompt has read up to the semicolon of a statement."""
    return all(script[one.start + len(one.text) :].strip() for one in statements(script))


def _end(pattern: re.Pattern[str], script: str, position: int) -> int:
    found = pattern.match(script, position)
    return found.end() if found else position
