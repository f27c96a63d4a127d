"""What was measured while a job ran, and the events that announce it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.blocks import StagedFile
from shufflelab_engine.runtime.counters import Counters
from shufflelab_engine.runtime.job import JobSpec
from shufflelab_engine.runtime.splits import RowsSplit
from shufflelab_engine.runtime.task import Split, TaskOutput
from shufflelab_engine.scratch import Scratch
from shufflelab_engine.yarn.scheduler import Locality


@dataclass(frozen=True)
class Attempt:
    """`start` and `end` are simulated seconds since the job began; the output has the real ones."""

    kind: Literal["map", "reduce"]
    index: int
    number: int
    node: str
    locality: Locality | None
    start: float
    end: float
    outcome: Literal["succeeded", "failed", "killed"]
    output: TaskOutput
    speculative: bool = False
    reason: str = ""
    """Why it was killed. A finished map whose output is lost counts as killed."""


@dataclass(frozen=True)
class HadoopRunner:
    """The details of a Java job, which Hadoop's own runner ran. Its shuffle was never ours."""

    reducers: int
    output: str
    key_class: str
    value_class: str


@dataclass(eq=False)
class JobRun:
    id: str
    spec: JobSpec
    splits: list[tuple[int, Split]]
    """Each map's input number and split."""
    scratch: Scratch = field(default_factory=Scratch)
    counters: Counters = field(default_factory=Counter)
    attempts: list[Attempt] = field(default_factory=list)
    maps: dict[int, Attempt] = field(default_factory=dict)
    """The attempt that counts, for each map that has finished."""
    reduces: dict[int, Attempt] = field(default_factory=dict)
    state: Literal["running", "succeeded", "failed", "killed"] = "running"
    seconds: float = 0.0
    submitted: float = 0.0
    """On the cluster's clock."""
    master_nodes: list[str] = field(default_factory=list)
    """Where the ApplicationMaster ran; more than one if a node was lost under it."""

    @property
    def in_java(self) -> bool:
        return isinstance(self.spec.details, HadoopRunner)

    @property
    def reducers(self) -> int:
        if isinstance(self.spec.details, HadoopRunner):
            return self.spec.details.reducers
        return self.spec.shuffle.reducers if self.spec.shuffle else 0

    def attempt_id(self, attempt: Attempt) -> str:
        task = f"{self.id.removeprefix('job_')}_{attempt.kind[0]}_{attempt.index:06}"
        return f"attempt_{task}_{attempt.number}"

    def final_attempts(self) -> list[Attempt]:
        """The attempts that wrote the output, in the order of its parts."""
        final = self.reduces if self.reducers else self.maps
        return [final[index] for index in sorted(final)]

    def files(self) -> list[StagedFile]:
        return [file for attempt in self.final_attempts() for file in attempt.output.files]

    def kept_splits(self) -> list[RowsSplit]:
        """The kept rows as input for another job. They last as long as this record."""
        return [RowsSplit(tuple(a.output.kept), (a.node,)) for a in self.final_attempts()]

    def kept_tables(self) -> Iterator[pa.Table]:
        for split in self.kept_splits():
            yield from split.tables()

    def kept_rows(self) -> int:
        return sum(segment.rows for split in self.kept_splits() for segment in split.segments)

    def kept_first(self, limit: int | None) -> list[pa.Table]:
        """The first kept rows, or all of them."""
        tables, wanted = [], self.kept_rows() if limit is None else limit
        for table in self.kept_tables():
            if wanted <= 0:
                break
            tables.append(table.slice(0, wanted))
            wanted -= len(table)
        return tables


@dataclass(frozen=True)
class JobStarted:
    run: JobRun


@dataclass(frozen=True)
class AttemptEnded:
    run: JobRun
    attempt: Attempt


@dataclass(frozen=True)
class JobEnded:
    run: JobRun


class JobKilledError(ShufflelabError):
    pass


class JobFailedError(ShufflelabError):
    """`cause` is the last attempt's own message."""

    def __init__(self, run: JobRun, attempt: Attempt) -> None:
        self.run, self.attempt, self.cause = run, attempt, attempt.output.error or ""
        task = (attempt.kind, attempt.index, "failed")
        failures = sum((other.kind, other.index, other.outcome) == task for other in run.attempts)
        tries = f"{failures} times" if failures > 1 else "once"
        super().__init__(
            f"{attempt.kind.title()} task {attempt.index} failed {tries}.\n{self.cause}"
        )
