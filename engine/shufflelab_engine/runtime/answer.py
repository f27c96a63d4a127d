"""What a front end returns: the jobs that ran, and ways to read the output when it is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shufflelab_engine.runtime.record import JobRun

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rows:
    """One result set. The functions must still work after the cluster has closed."""

    count: int
    text: Callable[[], str]
    """What the original prints."""
    frame: Callable[[int | None], pd.DataFrame]
    """The first n rows, or all of them, with real types."""
    preview: Callable[[int], tuple[Sequence[str], Sequence[Sequence[str]]]]
    """The column names, and the first n rows as the original prints each value."""


@dataclass(frozen=True)
class Answer:
    outputs: Sequence[str | Rows]
    """In the order that they are printed. Text ends with its own newline."""
    runs: Sequence[JobRun] = ()
