"""Operators that keep or order one relation's rows: FILTER, SAMPLE, LIMIT, ORDER and RANK."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.evaluate import constant_value
from shufflelab_engine.dataflow.expressions import Call, Column, Over, columns_in
from shufflelab_engine.dataflow.plan import Filter, Limit, Plan, Scan, Sort, Window
from shufflelab_engine.dataflow.sources import Reader, Source
from shufflelab_engine.pig.arithmetic import any_of
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.groups import Reducer
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.relations import Relation, plain, project, side_by_side
from shufflelab_engine.pig.schema import BOOLEAN, BYTEARRAY, CHARARRAY, DOUBLE, INT, LONG
from shufflelab_engine.pig.values import Value, literal, sql, tuple_of
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import RowsSplit
from shufflelab_engine.runtime.task import Split, Task

_FILTER_FIRST = (
    "a FILTER on the bags comes before the FOREACH. GENERATE the totals first, and FILTER those"
)


def filter_rows(step: Step) -> Relation:
    source, test = step.input, step.syntax[1]
    if source.grouping:
        reducer = Reducer(source.grouping)
        condition = step.scope(reducer.row).condition(test).expr
        reasons = reducer.obstacles([condition])
        obstacle = _FILTER_FIRST if None in reasons else "" if reasons else None
        return reducer.where(condition, obstacle).relation()
    return _where(step, step.scope(source.row).condition(test))


def otherwise(step: Step) -> Relation:
    """SPLIT's last branch. With ALL, it also takes the rows whose conditions are null."""
    keeps_nulls, *tests = step.syntax
    taken = any_of([step.scope(step.input.row).condition(test) for test in tests])
    return _where(step, sql("{0} IS NOT TRUE" if keeps_nulls else "NOT {0}", BOOLEAN, taken))


def assertion(step: Step) -> Relation:
    _, test, message = step.syntax
    holds = step.scope(step.input.row).condition(test)
    return _where(step, step.call("Assert", [holds, literal(unquote(message or "''"), CHARARRAY)]))


def sample(step: Step) -> Relation:
    share = cast(step.scope(step.input.row).value(step.syntax[1]), DOUBLE)
    return _where(step, Value(Call("random() < {0}", (share.expr,), types.BOOLEAN, True), BOOLEAN))


def _where(step: Step, condition: Value) -> Relation:
    return Relation(Filter(step.input.plan, condition.expr, label=step.label), step.input.row)


def limit(step: Step) -> Relation:
    source = step.input
    count = step.scope(source.row).value(step.syntax[1])
    if count.type not in (INT, LONG, BYTEARRAY) or columns_in(count.expr):
        raise PigError(
            1200, "Limit's expression must evaluate to Long or Integer, from constants and scalars."
        )
    rows = constant_value(cast(count, LONG).expr) or 0
    return Relation(Limit(source.plan, max(rows, 0), label=step.label), source.row)


def order(step: Step) -> Relation:
    source, (_, keys, comparator) = step.input, step.syntax
    if comparator:
        raise PigError(1070, "ORDER ... USING needs a Java comparator. Compute a key to sort by.")
    by = tuple(step.scope(source.row).sort_keys(keys))
    return Relation(Sort(source.plan, by + step.ties, step.reducers, label=step.label), source.row)


def rank(step: Step) -> Relation:
    source, (_, keys, dense) = step.input, step.syntax
    number = Column("rank", types.BIGINT)
    plan: Plan
    if keys:
        by = tuple(step.scope(source.row).sort_keys(keys))
        ranks = Over("dense_rank() {over}" if dense else "rank() {over}", (), types.BIGINT, by)
        plan = Sort(Window(source.plan, (), ((number, ranks),), label=step.label), by + step.ties)
    else:
        source = project(source.plan, source.row if source.row.schema else plain(source.row))
        counted = step.planner.run(source.plan, step.alias.name)
        numbered = _Numbered(counted.kept_splits() if counted else [])
        plan = Scan(numbered, (number, *source.plan.columns), label=step.label)
    first = Value(number, LONG, f"rank_{step.alias.inputs[0].name}")
    return project(plan, side_by_side([tuple_of([first]), source.row]))


@dataclass(frozen=True)
class _NumberedSplit(RowsSplit):
    first: int = 1


@dataclass(frozen=True, eq=False)
class _Numbered(Source):
    """An earlier job's rows. Each task numbers its own, on from the count of those before it."""

    parts: Sequence[RowsSplit]

    def splits(self) -> Sequence[Split]:
        sizes = (sum(segment.rows for segment in part.segments) for part in self.parts)
        firsts = accumulate(sizes, initial=1)
        return [
            _NumberedSplit(p.segments, p.hosts, n) for p, n in zip(self.parts, firsts, strict=False)
        ]

    def reader(self, wanted: Sequence[int]) -> Reader:
        return partial(_read_numbered, wanted)

    def describe(self) -> str:
        return "the counted rows"


def _read_numbered(wanted: Sequence[int], task: Task) -> Tables:
    assert isinstance(task.split, _NumberedSplit)
    first = task.split.first
    for table in task.split.tables():
        numbers = pa.array(np.arange(first, first + len(table)))
        yield table.add_column(0, "rank", numbers).select(list(wanted) or [0])
        first += len(table)
