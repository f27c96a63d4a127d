"""A plan once it is cut: a stage is one job, and these are the leaves of its fragments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from shufflelab_engine.dataflow.expressions import Column
from shufflelab_engine.dataflow.plan import Columns, Plan, Scan
from shufflelab_engine.dataflow.sources import Reader, Source, read_rows
from shufflelab_engine.runtime.record import JobRun
from shufflelab_engine.runtime.task import Split


@dataclass(frozen=True)
class MapBranch:
    """What the maps over one source run. In a shuffle, its first columns are the keys."""

    plan: Plan
    side: int = 0

    @property
    def scan(self) -> Scan:
        return next(node for node in self.plan.walk() if isinstance(node, Scan))


@dataclass(frozen=True)
class Exchange:
    purpose: str
    """The operator that needs the shuffle: "group by", "join", "order by" and so on."""
    keys: int
    reducers: int | None
    partition: Column | None = None
    sample: Stage | None = None
    """For a total order: the stage that samples the keys, which give the ranges."""
    size_of_smaller_side: int | None = None


@dataclass(eq=False)
class Stage:
    maps: tuple[MapBranch, ...]
    exchange: Exchange | None = None
    reduce: Plan | None = None
    number: int = 0
    run: JobRun | None = None

    @property
    def columns(self) -> Columns:
        return (self.reduce or self.maps[0].plan).columns

    @property
    def finished(self) -> JobRun:
        assert self.run, "stages run in order"
        return self.run

    @property
    def needs(self) -> list[Stage]:
        """The stages whose output this one reads."""
        plans = [branch.plan for branch in self.maps] + ([self.reduce] if self.reduce else [])
        found = [self.exchange.sample] if self.exchange and self.exchange.sample else []
        for node in (node for plan in plans for node in plan.walk()):
            match node:
                case Broadcast(stage=stage) | Scan(source=StageOutput(stage=stage)):
                    found.append(stage)
        return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False)
class StageOutput(Source):
    stage: Stage

    def splits(self) -> Sequence[Split]:
        return self.stage.finished.kept_splits()

    def reader(self, wanted: Sequence[int]) -> Reader:
        return partial(read_rows, wanted)

    def describe(self) -> str:
        return f"output of stage {self.stage.number}"


@dataclass(frozen=True, eq=False)
class Shuffled(Plan):
    """One side of a reducer's input."""

    side: int
    output: Columns

    @property
    def columns(self) -> Columns:
        return self.output


@dataclass(frozen=True, eq=False)
class Broadcast(Plan):
    """A stage's output, which each task reads whole."""

    stage: Stage
    pairing: Callable[[Split, Split], bool] | None = None

    @property
    def columns(self) -> Columns:
        return self.stage.columns
