"""A magic's first line."""

import argparse
import shlex
from typing import NoReturn

from shufflelab_engine.errors import ShufflelabError, did_you_mean


class Options(argparse.ArgumentParser):
    def __init__(self, magic: str) -> None:
        super().__init__(magic, add_help=False, allow_abbrev=False, color=False)

    def read(self, line: str) -> argparse.Namespace:
        found, unknown = self.parse_known_args(words(line))
        if unknown:
            hint = did_you_mean(unknown[0], self._option_string_actions)
            self.error(f"unknown option {unknown[0]}.{hint}")
        return found

    def error(self, message: str) -> NoReturn:
        raise ShufflelabError(f"{self.prog}: {message}\n{self.format_usage().strip()}")


def words(line: str) -> list[str]:
    """Split as a shell does, but leave the backslashes of Windows paths alone."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        found = list(lexer)
    except ValueError:
        raise ShufflelabError(f"A quote is never closed in: {line}") from None
    return found[: found.index("#")] if "#" in found else found


def variable(name: str) -> str:
    if not name.isidentifier():
        raise argparse.ArgumentTypeError(f"{name!r} is not a Python name")
    return name


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name, value
