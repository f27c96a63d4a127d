"""What users get back from a job or a script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shufflelab_engine.events import Note
from shufflelab_engine.insight.job import Job
from shufflelab_engine.runtime.answer import Answer, Rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Call:
    """The Cluster method that made a result, with enough to run it again on other data."""

    method: str
    arguments: Mapping[str, Any]


class Result:
    """The jobs have run by the time it exists; `text` and `df` are read when first asked for."""

    def __init__(
        self, answer: Answer, jobs: Sequence[Job], notes: Sequence[Note], call: Call
    ) -> None:
        self.answer, self.call = answer, call
        self.jobs = list(jobs)
        self.notes = list(dict.fromkeys(notes))
        if self.jobs:
            self.jobs[0].notes = self.notes

    @cached_property
    def text(self) -> str:
        """What the original prints, for the whole script."""
        return "".join(o if isinstance(o, str) else o.text() for o in self.answer.outputs)

    @cached_property
    def df(self) -> pd.DataFrame:
        """The last result set, with real types."""
        import pandas as pd

        results = [output for output in self.answer.outputs if isinstance(output, Rows)]
        return results[-1].frame(None) if results else pd.DataFrame()

    def __repr__(self) -> str:
        rows = sum(output.count for output in self.answer.outputs if isinstance(output, Rows))
        return f"<Result: {rows:,} row(s) from {len(self.jobs)} job(s)>"
