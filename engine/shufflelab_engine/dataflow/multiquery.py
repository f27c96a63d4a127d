"""Several stages that read one input, as one job that reads it once.

Each map spools its split, and runs every stage's fragment over that. Stages that shuffle share one
shuffle: a row carries its stage's number, and nulls in the other stages' columns.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from shufflelab_engine.dataflow.expressions import Column, Expr, Literal, equals
from shufflelab_engine.dataflow.plan import Filter, Plan, Project, Scan, Union
from shufflelab_engine.dataflow.rules.split_aggregates import MAPPED
from shufflelab_engine.dataflow.sources import Reader, Source, read_rows
from shufflelab_engine.dataflow.stages import Exchange, MapBranch, Shuffled, Stage
from shufflelab_engine.dataflow.types import INT
from shufflelab_engine.hdfs.blocks import StagedFile
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Input, JobSpec, Mapper, Reducer, Tables, Writer
from shufflelab_engine.runtime.record import Attempt, JobRun
from shufflelab_engine.runtime.segments import Segment
from shufflelab_engine.runtime.splits import RowsSplit
from shufflelab_engine.runtime.task import Split, Task

MULTI_QUERY = "multi-query"


def companions(stage: Stage, waiting: Sequence[Stage]) -> list[Stage]:
    """The stage, and those of the waiting ones that can share its job."""
    together = [stage]
    for other in waiting if _can_share(stage) else ():
        if other is not stage and _can_share(other) and _source(other).reads_like(_source(stage)):
            reducers = {one.exchange.reducers for one in (*together, other) if one.exchange}
            if len(reducers) <= 1:
                together.append(other)
    return together


def shared_job(stages: Sequence[Stage], job: Callable[[Stage, Stage], JobSpec]) -> JobSpec:
    """`job` makes a job of its second argument, with the writer of its first."""
    scans = [stage.maps[0].scan for stage in stages]
    read = sorted({n for scan in scans for n in _wanted(scan)})
    spool = _Spool(scans[0].source, tuple(read))
    widened = _widened([stage for stage in stages if stage.exchange])
    specs = [job(stage, _reading(widened.get(stage, stage), spool)) for stage in stages]
    members = [
        _Member(
            n, spec.inputs[0].mapper, spec.shuffle.reducer if spec.shuffle else None, spec.writer
        )
        for n, spec in enumerate(specs)
    ]
    work = _Members(spool.original.reader(read), tuple(members))
    shuffle = next((replace(spec.shuffle, reducer=work) for spec in specs if spec.shuffle), None)
    shown = Stage(
        (MapBranch(Union(tuple(stage.maps[0].plan for stage in stages), ())),),
        next((stage.exchange for stage in widened.values()), None),
        Union(tuple(stage.reduce for stage in stages if stage.reduce), ()) if shuffle else None,
        stages[0].number,
    )
    inputs = [Input(work, spool.splits())]
    return JobSpec(specs[0].name, inputs, shuffle, conf=specs[0].conf, details=shown)


def share_of(run: JobRun, number: int, stage: Stage) -> JobRun:
    """The shared job as if it had produced only one stage's output."""

    def narrowed(attempts: Mapping[int, Attempt]) -> dict[int, Attempt]:
        return {
            index: replace(one, output=replace(one.output, kept=share.kept, files=share.files))
            for index, one in attempts.items()
            for share in one.output.remarks
            if isinstance(share, _Share) and share.member == number
        }

    if stage.exchange:
        return replace(run, reduces=narrowed(run.reduces))
    return replace(run, spec=replace(run.spec, shuffle=None), maps=narrowed(run.maps))


def _can_share(stage: Stage) -> bool:
    by_hash = not stage.exchange or not (stage.exchange.sample or stage.exchange.partition)
    is_ready = all(needed.run for needed in stage.needs)
    return len(stage.maps) == 1 and by_hash and is_ready and bool(_source(stage).splits())


def _source(stage: Stage) -> Source:
    return stage.maps[0].scan.source


def _wanted(scan: Scan) -> Sequence[int]:
    return range(len(scan.schema)) if scan.wanted is None else scan.wanted


def _widened(stages: Sequence[Stage]) -> dict[Stage, Stage]:
    tag = Column("output", INT)
    own: dict[Stage, dict[Column, Column]] = {}
    keys, values = [tag], list[Column]()
    for stage in stages:
        assert stage.exchange
        sent = [column for column in stage.maps[0].plan.columns if column is not MAPPED]
        own[stage] = {Column(column.name, column.type): column for column in sent}
        keys += list(own[stage])[: stage.exchange.keys]
        values += list(own[stage])[stage.exchange.keys :]
    combines = any(MAPPED in stage.maps[0].plan.columns for stage in stages)
    wide = (*keys, *values, *[MAPPED] * combines)

    def widen(number: int, stage: Stage) -> Stage:
        assert stage.exchange and stage.reduce
        plan, mark = stage.maps[0].plan, Literal(number, INT)
        rows = MAPPED if MAPPED in plan.columns else Literal(1, MAPPED.type)
        given: dict[Column, Expr] = {tag: mark, MAPPED: rows}
        given |= own[stage]
        sent = Project(plan, tuple((c, given.get(c, Literal(None, c.type))) for c in wide))
        items = tuple((old, new) for new, old in own[stage].items())
        received = Project(Filter(Shuffled(0, wide), equals(tag, mark)), items)
        reduce = stage.reduce.map_leaves(lambda one: received if isinstance(one, Shuffled) else one)
        exchange = Exchange(MULTI_QUERY, len(keys), stage.exchange.reducers)
        return Stage((MapBranch(sent),), exchange, reduce, stage.number)

    return {stage: widen(number, stage) for number, stage in enumerate(stages)}


def _reading(stage: Stage, source: Source) -> Stage:
    def swap(leaf: Plan) -> Plan:
        return replace(leaf, source=source) if isinstance(leaf, Scan) else leaf

    return replace(stage, maps=(MapBranch(stage.maps[0].plan.map_leaves(swap)),))


@dataclass(frozen=True, eq=False)
class _Spool(Source):
    """The columns `read` of a source, once a map has set them aside."""

    original: Source
    read: tuple[int, ...]

    def splits(self) -> Sequence[Split]:
        return self.original.splits()

    def reader(self, wanted: Sequence[int]) -> Reader:
        return partial(read_rows, [self.read.index(n) for n in wanted])

    def describe(self) -> str:
        return self.original.describe()


@dataclass(frozen=True)
class _Share:
    member: int
    kept: list[Segment]
    files: list[StagedFile]


@dataclass(frozen=True)
class _Member:
    number: int
    mapper: Mapper
    reducer: Reducer | None
    writer: Writer

    def write(self, tables: Tables, task: Task, counter: counters.CounterName) -> None:
        def counted() -> Tables:
            for table in tables:
                task.count(counter, len(table))
                yield table

        output = task.output
        kept, files = len(output.kept), len(output.files)
        self.writer.write(counted(), task)
        output.remarks.append(_Share(self.number, output.kept[kept:], output.files[files:]))


@dataclass(frozen=True)
class _Members:
    reader: Reader
    members: tuple[_Member, ...]

    def map(self, task: Task) -> Tables:
        rows = task.spool(self.reader(task))
        task.split = RowsSplit((rows,))
        for member in self.members:
            if member.reducer:
                yield from member.mapper.map(task)
            else:
                member.write(member.mapper.map(task), task, counters.MAP_OUTPUT_RECORDS)
        task.output.counters[counters.MAP_INPUT_RECORDS] = rows.rows
        os.remove(rows.path)

    def reduce(self, inputs: Sequence[Tables], task: Task) -> Tables:
        rows = task.spool(inputs[0])
        for member in self.members:
            if member.reducer:
                reduced = member.reducer.reduce([rows.read()], task)
                member.write(reduced, task, counters.REDUCE_OUTPUT_RECORDS)
        os.remove(rows.path)
        return iter(())
