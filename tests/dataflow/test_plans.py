"""Plans built by hand, so that the cut and the rules are tested apart from any language."""

import random
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pytest

from shufflelab import ShufflelabError
from shufflelab_engine.dataflow import java
from shufflelab_engine.dataflow.evaluate import constant_value
from shufflelab_engine.dataflow.execute import Dataflow
from shufflelab_engine.dataflow.expressions import (
    Aggregation,
    Column,
    Literal,
    Over,
    PyCall,
    SortKey,
    call,
    equals,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Distribute,
    Filter,
    Join,
    Limit,
    Materialize,
    Project,
    Scan,
    Sort,
    Transform,
    Union,
    Unnest,
    Window,
    one_row,
    renamed,
)
from shufflelab_engine.dataflow.settings import Settings
from shufflelab_engine.dataflow.sources import InlineRows, InlineSplit
from shufflelab_engine.dataflow.types import BIGINT, BOOLEAN, DOUBLE, FLOAT, INT, STRING, Array

RANDOM = random.Random(1)
ROWS = [(RANDOM.choice(["a", "b", "c", None]), RANDOM.randrange(20)) for _ in range(60)]


@dataclass(frozen=True, eq=False)
class ThreeSplits(InlineRows):
    def splits(self):
        step = -(-len(self.table) // 3)
        return [InlineSplit(self.table.slice(n * step, step)) for n in range(3)]


def scan(rows=ROWS):
    key, number = Column("key", STRING), Column("number", INT)
    table = pa.table({"key": [k for k, _ in rows], "number": [n for _, n in rows]})
    return Scan(ThreeSplits(table), (key, number)), key, number


@pytest.fixture(params=[1, 3])
def flow(cluster, request):
    return Dataflow(cluster.parts.runtime, Settings(reducers=request.param))


def rows_of(flow, plan):
    tables = flow.run(plan, "test").kept_tables()
    return [tuple(row.values()) for table in tables for row in table.to_pylist()]


def total(number):
    return Column("total", BIGINT), Aggregation("sum", (number,), BIGINT, "sum({0})")


def test_partial_aggregation_is_the_combiner(flow):
    rows, key, number = scan()
    different = Column("n", BIGINT), Aggregation("count", (number,), BIGINT, distinct=True)
    found = rows_of(flow, Aggregate(rows, (key,), (total(number), different)))
    numbers = {k: [n for key, n in ROWS if key == k] for k, _ in ROWS}
    assert Counter(found) == Counter((k, sum(v), len(set(v))) for k, v in numbers.items())
    counters = {name.name: value for name, value in flow.runs[0].counters.items()}
    assert counters["Combine input records"] == 60 > counters["Reduce input records"]


def test_an_aggregate_of_no_rows_is_one_row(flow):
    rows, _, number = scan()
    nothing = Filter(rows, call("{0} < 0", BOOLEAN, number))
    assert rows_of(flow, Aggregate(nothing, (), (total(number),))) == [(None,)]


@pytest.mark.parametrize("strategy", ["shuffle", "broadcast"])
@pytest.mark.parametrize("kind", ["inner", "left", "right", "full", "semi", "anti"])
def test_joins(flow, kind, strategy):
    others = [("a", 1), ("a", 2), ("z", 3), (None, 4)]
    (left, key, _), (right, other_key, _) = scan(), scan(others)
    pairs = [(*a, *b) for a in ROWS for b in others if a[0] == b[0] is not None]
    left_only = [a for a in ROWS if a[0] != "a"]
    lefts = [(*a, None, None) for a in left_only]
    rights = [(None, None, *b) for b in others if b[0] != "a"]
    expected = {
        "inner": pairs,
        "left": pairs + lefts,
        "right": pairs + rights,
        "full": pairs + lefts + rights,
        "semi": [a for a in ROWS if a[0] == "a"],
        "anti": left_only,
    }
    found = rows_of(flow, Join(left, right, kind, equals(key, other_key), strategy))
    assert Counter(found) == Counter(expected[kind])


@pytest.mark.parametrize("reducers", [1, 4])
def test_a_sort_is_total(flow, reducers):
    rows, _, number = scan()
    found = rows_of(flow, Sort(rows, (SortKey(number, descending=True),), reducers))
    assert [n for _, n in found] == sorted((n for _, n in ROWS), reverse=True)
    assert len([split for split in flow.runs[-1].kept_splits() if split.size]) == reducers


def test_top_rows_are_cut_before_the_shuffle(flow):
    rows, _, number = scan()
    found = rows_of(flow, Limit(Sort(rows, (SortKey(number),)), 3, offset=1))
    assert [n for _, n in found] == sorted(n for _, n in ROWS)[1:4]
    assert sum(m.output.partitions[0].records for m in flow.runs[0].maps.values()) == 12


def test_operators_on_one_key_share_a_shuffle(flow):
    rows, key, number = scan()
    rank = Column("rank", BIGINT)
    ranked = Window(
        rows, (key,), ((rank, Over("row_number() {over}", (), BIGINT, (SortKey(number),))),)
    )
    lowest = Filter(ranked, call("{0} <= 2", BOOLEAN, rank))
    found = rows_of(flow, Aggregate(lowest, (key,), (total(number),)))
    assert dict(found) == {k: sum(sorted(n for j, n in ROWS if j == k)[:2]) for k, _ in ROWS}
    assert len(flow.runs) == 1


def test_a_custom_partition_chooses_the_reducer(flow):
    rows, key, number = scan()
    run = flow.run(Distribute(rows, (key,), 2, partition=number), "test")
    parts = [{n % 2 for t in s.tables() for n in t[1].to_pylist()} for s in run.kept_splits()]
    assert parts == [{0}, {1}]


def test_a_materialized_plan_runs_once(flow):
    shared = Materialize(scan()[0])
    output = (Column("key", STRING), Column("number", INT))
    assert rows_of(flow, Union((shared, renamed(shared)), output)) == ROWS + ROWS
    assert len(flow.runs) == 2


def test_python_between_two_pieces_of_sql(flow):
    item, text = Column("item", INT), Column("text", STRING)
    items = Unnest(one_row(), ((item, Literal([1, None, 3], Array(INT))),))
    twice = Transform(items, lambda tables, task: (t for t in tables for _ in "ab"), (item,))
    shown = Project(twice, ((text, PyCall(lambda n: f"<{n}>", (item,), STRING)),))
    assert rows_of(flow, shown) == [("<1>",), ("<None>",), ("<3>",)] * 2


def test_a_python_error_comes_back_as_it_was_raised(flow):
    rows, _, number = scan()
    broken = Project(rows, ((Column("x", INT), PyCall(lambda n: n // 0, (number,), INT)),))
    with pytest.raises(ShufflelabError, match=r"(?s)n // 0.*ZeroDivisionError"):
        rows_of(flow, broken)


@pytest.mark.parametrize(
    ("number", "kind", "text"),
    [
        (100.0, DOUBLE, "100.0"),
        (1e7, DOUBLE, "1.0E7"),
        (-12345678.9, DOUBLE, "-1.23456789E7"),
        (0.00012, DOUBLE, "1.2E-4"),
        (0.001, DOUBLE, "0.001"),
        (1.5e-9, DOUBLE, "1.5E-9"),
        (2e300, DOUBLE, "2.0E300"),
        (-0.0, DOUBLE, "-0.0"),
        (float("-inf"), DOUBLE, "-Infinity"),
        (float("nan"), DOUBLE, "NaN"),
        (0.1, FLOAT, "0.1"),
        (0.001, FLOAT, "0.001"),
        (3.4e38, FLOAT, "3.4E38"),
        (None, DOUBLE, None),
    ],
)
def test_numbers_print_as_in_java(number, kind, text):
    assert constant_value(java.floating_to_text(Literal(number, kind))) == text


def test_integers_wrap_and_saturate_as_in_java():
    assert constant_value(java.wrap(Literal(2**31, BIGINT), INT)) == -(2**31)
    assert constant_value(java.floating_to_integer(Literal(1e10, DOUBLE), INT)) == 2**31 - 1
    assert constant_value(java.floating_to_integer(Literal(-2.7, DOUBLE), BIGINT)) == -2
