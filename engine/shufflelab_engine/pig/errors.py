"""Errors in Pig's own form: a code, a place in the script and a message."""

from typing import Any

from lark import Token, Tree

from shufflelab_engine.credentials import without_secrets
from shufflelab_engine.errors import ShufflelabError


class Syntax(Tree[Any]):
    """The grammar says which children are trees, tokens or None."""

    children: list[Any]


class PigError(ShufflelabError):
    """The innermost code that knows the place sets it, on the way out."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message
        self.place: tuple[int, int] | None = None
        self.origin = ""
        self.excerpt = ""

    def at(self, syntax: Syntax | Token) -> PigError:
        if isinstance(syntax, Tree):
            token = next(syntax.scan_values(lambda value: isinstance(value, Token)), None)
        else:
            token = syntax
        if self.place is None and token is not None:
            self.place = token.line or 1, token.column or 1
        return self

    def __str__(self) -> str:
        origin = f"{self.origin}, " if self.origin else ""
        place = f"<{origin}line {self.place[0]}, column {self.place[1]}> " if self.place else ""
        return without_secrets(f"ERROR {self.code}: {place}{self.message}{self.excerpt}")
