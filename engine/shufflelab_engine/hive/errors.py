"""Errors that know where in a statement they arose."""

from collections.abc import Iterator
from contextlib import contextmanager

from shufflelab_engine.errors import ShufflelabError


class HiveError(ShufflelabError):
    """`at` is an offset in the statement. The session turns it into a line and a column."""

    def __init__(self, message: str, at: int | None = None) -> None:
        super().__init__(message)
        self.at = at


@contextmanager
def located(at: int) -> Iterator[None]:
    """Give a place to errors that have none."""
    try:
        yield
    except HiveError as error:
        error.at = at if error.at is None else error.at
        raise
    except ShufflelabError as error:
        raise HiveError(str(error), at) from None
