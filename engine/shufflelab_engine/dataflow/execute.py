"""Running a plan: a job for each of its stages."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from shufflelab_engine.dataflow.cut import Cutter
from shufflelab_engine.dataflow.duck import Query, Setting
from shufflelab_engine.dataflow.multiquery import companions, share_of, shared_job
from shufflelab_engine.dataflow.plan import Plan
from shufflelab_engine.dataflow.plan_sql import compile_fragment
from shufflelab_engine.dataflow.rules.split_aggregates import MAPPED, without_combining
from shufflelab_engine.dataflow.settings import Settings
from shufflelab_engine.dataflow.stages import Exchange, Stage
from shufflelab_engine.runtime import layout
from shufflelab_engine.runtime.job import Input, JobSpec, KeepRows, Mapper, Shuffle, Tables, Writer
from shufflelab_engine.runtime.record import JobRun
from shufflelab_engine.runtime.task import Split, Task

_BYTES_WORTH_A_TRIAL = 8 * 2**20
_TRIAL_ROWS, _FUTILE_SHARE = 2**15, 0.95


class Runner(Protocol):
    def run(self, spec: JobSpec) -> JobRun: ...


class Dataflow:
    """Runs the plans of one statement or script. `runs` gathers their jobs."""

    def __init__(self, runtime: Runner, settings: Settings | None = None) -> None:
        self._runtime, self._settings = runtime, settings or Settings()
        self._cutter = Cutter(self._settings)
        self.runs: list[JobRun] = []

    def run(self, plan: Plan, name: str, writer: Writer | None = None) -> JobRun:
        """Returns the last job. Its writer gets the plan's columns, by position.

        By default the rows are kept: see `JobRun.kept_tables`.
        """
        return self.run_all([(plan, writer or KeepRows())], name)[0]

    def run_all(self, outputs: Sequence[tuple[Plan, Writer]], name: str) -> list[JobRun]:
        """Run several plans. Their stages that read the same source share one pass over it."""
        writers = {self._cutter.cut(plan): writer for plan, writer in outputs}

        def job(original: Stage, stage: Stage) -> JobSpec:
            return self._job(stage, name, writers.get(original, KeepRows()))

        while waiting := [stage for stage in self._cutter.stages if stage.run is None]:
            stages = companions(waiting[0], waiting) if len(outputs) > 1 else waiting[:1]
            is_shared = len(stages) > 1
            spec = shared_job(stages, job) if is_shared else job(stages[0], stages[0])
            run = self._runtime.run(spec)
            self.runs.append(run)
            for number, stage in enumerate(stages):
                stage.run = share_of(run, number, stage) if is_shared else run
        return [stage.finished for stage in writers]

    def _job(self, stage: Stage, name: str, writer: Writer) -> JobSpec:
        exchange = stage.exchange
        inputs = []
        for branch in stage.maps:
            splits = branch.scan.source.splits()
            inputs.append(Input(_mapper(branch.plan, exchange, splits), splits))
        if not any(one.splits for one in inputs) and not exchange:
            # An empty input still leaves an empty part file.
            inputs = [Input(_NoRows(), [_EmptySplit()])]
        shuffle = None
        if exchange and stage.reduce:
            sides = tuple(branch.side for branch in stage.maps)
            reducer = _FragmentReducer(compile_fragment(stage.reduce), sides)
            size = sum(split.size for one in inputs for split in one.splits)
            automatic = math.ceil(size / self._settings.bytes_per_reducer)
            reducers = exchange.reducers or min(max(automatic, 1), self._settings.most_reducers)
            shuffle = Shuffle(_layout(exchange, reducers), reducer, reducers)
        return JobSpec(name, inputs, shuffle, writer, self._settings.conf, stage)


def _mapper(plan: Plan, exchange: Exchange | None, splits: Sequence[Split]) -> Mapper:
    names = _names(plan, exchange) if exchange else None
    query = compile_fragment(plan, names)
    is_large = any(split.size >= _BYTES_WORTH_A_TRIAL for split in splits)
    is_repeatable = len(query.feeds) == 1 and not query.functions
    if exchange and is_large and is_repeatable and (plain := without_combining(plan)):
        return _AdaptiveMapper(query, compile_fragment(plain, names))
    return _FragmentMapper(query)


def _names(plan: Plan, exchange: Exchange) -> list[str]:
    special = {MAPPED: layout.MAPPED, exchange.partition: layout.PARTITION}
    return [special.get(column, f"c{n}") for n, column in enumerate(plan.columns)]


def _layout(exchange: Exchange, reducers: int) -> layout.Layout:
    keys = tuple(f"c{n}" for n in range(exchange.keys))
    if exchange.sample is None:
        return layout.Layout(keys)
    tables = exchange.sample.finished.kept_tables()
    sample = sorted(key for table in tables for key in table[0].to_pylist())
    bounds = [sample[len(sample) * n // reducers] for n in range(1, reducers) if sample]
    return RangeLayout(keys, bounds=tuple(bounds))


@dataclass(frozen=True)
class RangeLayout(layout.Layout):
    """TotalOrderPartitioner: a reducer for each range of sort keys."""

    bounds: tuple[bytes, ...] = ()

    def partitions(self, table: pa.Table, reducers: int) -> layout.Integers:
        keys = table[self.keys[0]]
        # Sorting the bounds in among the keys is a search that stays in Arrow.
        together = pa.chunked_array([pa.array(self.bounds, keys.type), *keys.chunks])
        order = layout.sort_order([together])
        ranges = np.empty(len(order), np.int64)
        ranges[order] = np.cumsum(order < len(self.bounds))
        return np.minimum(ranges[len(self.bounds) :], reducers - 1)


@dataclass(frozen=True)
class _FragmentMapper:
    query: Query

    def map(self, task: Task) -> Tables:
        return Setting(task).run(self.query)


@dataclass(frozen=True)
class _AdaptiveMapper:
    """Like Hive, it gives up map-side aggregation where the first rows hardly ever share a key."""

    combining: Query
    plain: Query

    def map(self, task: Task) -> Tables:
        setting, [(name, (feed, width))] = Setting(task), self.combining.feeds.items()

        def run(query: Query, tables: Tables) -> Tables:
            return setting.run(replace(query, feeds={name: (lambda _: tables, width)}))

        tables = feed(setting)
        head = list(itertools.islice(tables, 1))
        trial = list(run(self.combining, (table.slice(0, _TRIAL_ROWS) for table in head)))
        mapped = sum(int(np.sum(table[layout.MAPPED])) for table in trial)
        is_futile = mapped >= _TRIAL_ROWS / 4 and sum(map(len, trial)) > _FUTILE_SHARE * mapped
        return run(self.plain if is_futile else self.combining, itertools.chain(head, tables))


@dataclass(frozen=True)
class _FragmentReducer:
    query: Query
    sides: tuple[int, ...]
    """The side that each of the job's inputs feeds."""

    def reduce(self, inputs: Sequence[Tables], task: Task) -> Tables:
        def side(number: int) -> Tables:
            streams = (one for one, s in zip(inputs, self.sides, strict=True) if s == number)
            return itertools.chain.from_iterable(streams)

        return Setting(task, [side(0), side(1)]).run(self.query)


class _NoRows:
    def map(self, task: Task) -> Tables:
        return iter(())


@dataclass(frozen=True)
class _EmptySplit:
    size: int = 0
    hosts: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "no input"
