"""Cutting a script into statements."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from shufflelab_engine.pig.errors import PigError

SHORTCUTS = {
    "\\d": "dump",
    "\\de": "describe",
    "\\e": "explain",
    "\\i": "illustrate",
    "\\q": "quit",
}
FILE_COMMANDS = ("cat", "cd", "copyfromlocal", "copytolocal", "cp", "ls", "mkdir", "mv", "pwd")
COMMANDS = frozenset(
    [
        *("dump", "describe", "explain", "illustrate", "aliases", "history", "help", "quit"),
        *("set", "register", "import", "exec", "run", "fs", "sh", "clear", "rm", "rmf"),
        *("%declare", "%default", *FILE_COMMANDS, *SHORTCUTS),
    ]
)
"""Grunt's commands end with their line, and need no semicolon."""

QUOTED = r"'(?:[^'\\]|\\.)*'|`[^`]*`"
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_GAP = re.compile(rf"(?:[\s;\ufeff]+|{_COMMENT})*+", re.DOTALL)
_FIRST_WORD = re.compile(r"([%\\]?\w++)(?![ \t]*[=,(])")
_COMMAND = re.compile(r"""(?:'(?:[^'\\\n]|\\.)*'|"[^"\n]*"|`[^`\n]*`|(?![ \t]--\s)[^;\n])*""")
_PIECE = re.compile(rf"({_COMMENT})|{QUOTED}|[{{}};]|\b(?i:generate)\b", re.DOTALL)


@dataclass(frozen=True)
class Statement:
    """`text` has spaces in place of its comments, and no closing semicolon."""

    text: str
    line: int
    column: int
    command: str | None = None
    complete: bool = True
    origin: str = ""
    """The file or macro that it came from."""

    @property
    def arguments(self) -> str:
        return re.sub(r"^[%\\]?\w+", "", self.text).strip()

    def blame(self, error: PigError) -> PigError:
        """Show the line that is wrong, unless a statement that this one ran is to blame."""
        if not error.excerpt:
            line, column = error.place = error.place or (self.line, self.column)
            lines = (" " * (self.column - 1) + self.text).expandtabs(1).split("\n")
            text = lines[min(max(line - self.line, 0), len(lines) - 1)].rstrip()
            start = max(column - 60, len(text) - len(text.lstrip()))
            error.origin = self.origin
            error.excerpt = (
                f"\n    {text[start : start + 120]}\n    {'^':>{max(column - start, 1)}}"
            )
        return error

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except PigError as error:
            raise self.blame(error) from None


def statements(script: str, origin: str = "", line: int = 1) -> Iterator[Statement]:
    at = counted = 0
    while (gap := _GAP.match(script, at)) and (start := gap.end()) < len(script):
        line, counted = line + script.count("\n", counted, start), start
        column = start - script.rfind("\n", 0, start)
        word = _FIRST_WORD.match(script, start)
        if word and word[1].lower() in COMMANDS and (found := _COMMAND.match(script, start)):
            name, text, at = word[1].lower(), found[0], found.end()
            if SHORTCUTS.get(name, name) in ("dump", "describe"):
                text = re.sub(_COMMENT, " ", text)
            elif name not in ("fs", "sh"):
                text = re.sub(rf"({QUOTED})|\s(?:{_COMMENT})", lambda m: m[1] or " ", text)
            yield Statement(text.strip(), line, column, SHORTCUTS.get(name, name), origin=origin)
        else:
            text, at, complete = _pig_latin(script, start)
            yield Statement(text, line, column, complete=complete, origin=origin)


def _pig_latin(script: str, start: int) -> tuple[str, int, bool]:
    """It ends at a semicolon, or at the brace that closes a block."""
    kept, depth, is_block = list[str](), 0, False
    for piece in _PIECE.finditer(script, start):
        text = piece[0]
        if piece[1]:
            kept += [script[start : piece.start()], re.sub(r"[^\n]", " ", text)]
            start = piece.end()
        elif text == ";" and not depth:
            return "".join(kept) + script[start : piece.start()], piece.end(), True
        elif text in "{}":
            depth = max(depth + (1 if text == "{" else -1), 0)
            if (
                is_block
                and not depth
                and not re.match(r"(?i)\s*parallel\s+\d", script[piece.end() :])
            ):
                return "".join(kept) + script[start : piece.end()], piece.end(), True
        elif depth and text[0] not in "'`":
            is_block = True
    return "".join(kept) + script[start:], len(script), False
