"""What a front end hands to the runtime. All of it is pickled and sent to the workers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.runtime.layout import Layout
from shufflelab_engine.runtime.task import Split, Task

MAX_REDUCERS = 10_000

type Tables = Iterator[pa.Table]


def spill_bytes(conf: Mapping[str, str]) -> int:
    """Hadoop's sort buffer spills when it is 80% full."""
    megabytes = conf.get("mapreduce.task.io.sort.mb", "100")
    try:
        return int(float(megabytes) * 0.8 * 2**20)
    except ValueError, OverflowError:
        raise ShufflelabError(
            f"mapreduce.task.io.sort.mb must be a number of megabytes, not {megabytes!r}."
        ) from None


class Mapper(Protocol):
    def map(self, task: Task) -> Tables:
        """Read `task.split`, count "Map input records", and yield the map output."""


class Combiner(Protocol):
    def combine(self, partition: pa.Table, task: Task) -> pa.Table:
        """Shrink one sorted partition of one spill."""


class Reducer(Protocol):
    def reduce(self, inputs: Sequence[Tables], task: Task) -> Tables:
        """Consume one partition, which arrives as a stream for each of the job's inputs."""


class Writer(Protocol):
    def write(self, tables: Tables, task: Task) -> None:
        """Store a final task's output, with `task.create` or `task.keep`."""


class KeepRows:
    """Leaves the output in local space, for the caller or for the next job."""

    def write(self, tables: Tables, task: Task) -> None:
        task.keep(tables)


@dataclass(frozen=True)
class Input:
    """One side of a job. A join has two."""

    mapper: Mapper
    splits: Sequence[Split]


@dataclass(frozen=True)
class Shuffle:
    layout: Layout
    reducer: Reducer
    reducers: int = 1
    combiner: Combiner | None = None
    spill_bytes: int = spill_bytes({})

    def __post_init__(self) -> None:
        if not 1 <= self.reducers <= MAX_REDUCERS:
            raise ShufflelabError(
                f"A shuffle takes from 1 to {MAX_REDUCERS:,} reducers, not {self.reducers:,}."
            )


@dataclass(frozen=True)
class JobSpec:
    """With no shuffle, the job is map-only and the maps write the output."""

    name: str
    inputs: Sequence[Input]
    shuffle: Shuffle | None
    writer: Writer = field(default_factory=KeepRows)
    conf: Mapping[str, str] = field(default_factory=dict)
    details: object = None
    """What the front end wants views to know, such as a plan. It stays in this process."""
