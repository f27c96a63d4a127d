"""What a nested block does to a bag: to its rows if GROUP has not built it, or else to its list."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import (
    Column,
    Expr,
    Lambda,
    Literal,
    SortKey,
    call,
    is_volatile,
)
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.groups import sort_by
from shufflelab_engine.pig.ordering import packed, sort_keys
from shufflelab_engine.pig.schema import BYTEARRAY, NULL, BagType, TupleType
from shufflelab_engine.pig.values import Value, each, transform

_NESTED_FILTER = (
    "it has a nested FILTER. FILTER before the GROUP, or GENERATE (condition ? 1 : 0) before it "
    "and SUM that"
)
_NESTED_ORDER = "it has a nested ORDER, which these functions do not need. Remove it"
NESTED_FOREACH = "it has a nested FOREACH. Compute those fields before the GROUP"


def as_bag(value: Value) -> Value:
    if value.type in (BYTEARRAY, NULL):
        return cast(value, BagType())
    if not isinstance(value.type, BagType):
        raise PigError(1200, f"{value.name or 'This'} is not a bag: its type is {value.type}.")
    return value


def item_type(bag: Value) -> TupleType:
    assert isinstance(bag.type, BagType)
    return bag.type.item


def filter_bag(bag: Value, test: Callable[[Value], Expr]) -> Value:
    if rows := bag.grouped:
        condition = test(rows.row)
        # An aggregation's arguments are computed even for the rows that its filter rejects.
        if rows.reducer.can_read(condition) and not is_volatile(condition):
            return rows.where(condition).blocked(_NESTED_FILTER).value()
    return _like(
        bag, call("list_filter({0}, {1})", bag.expr.type, bag.expr, each(item_type(bag), test))
    )


def map_bag(bag: Value, change: Callable[[Value], Value], obstacle: str | None = None) -> Value:
    """`change` turns one tuple into another."""
    if (rows := bag.grouped) and not (rows.distinct and len(bag.schema) != 1):
        row = change(rows.row)
        keeps_distinct = not rows.distinct or (row.parts == rows.row.parts and bool(row.parts))
        if keeps_distinct and rows.reducer.can_read(row.expr) and not is_volatile(row.expr):
            return replace(rows, row=row).blocked(obstacle).value()
    item = Column("item", item_type(bag).stored)
    row = change(Value(item, item_type(bag)))
    assert isinstance(row.type, TupleType)
    kind = BagType(row.type)
    changed = call("list_transform({0}, {1})", kind.stored, bag.expr, Lambda((item,), row.expr))
    return Value(changed, kind, present=bag.present)


def flat_map(bag: Value, expand: Callable[[Value], Value]) -> Value:
    """`expand` turns one tuple into a bag."""
    item = Column("item", item_type(bag).stored)
    inner = expand(Value(item, item_type(bag)))
    template = "flatten(list_transform({0}, {1}))"
    return Value(call(template, inner.expr.type, bag.expr, Lambda((item,), inner.expr)), inner.type)


def distinct_bag(bag: Value) -> Value:
    if bag.grouped:
        return replace(bag.grouped, distinct=True, order=()).value()
    return sort_bag(_like(bag, call("list_distinct({0})", bag.expr.type, bag.expr)), sort_keys)


def sort_bag(bag: Value, keys: Callable[[Value], Sequence[SortKey]]) -> Value:
    if (rows := bag.grouped) and not rows.distinct:
        return replace(rows, order=tuple(keys(rows.row))).blocked(_NESTED_ORDER).value()
    ranks = transform(bag.expr, item_type(bag), lambda item: packed(keys(item)))
    return _like(bag, sort_by(bag.expr, ranks))


def limit_bag(bag: Value, count: Expr) -> Value:
    rows = bag.grouped
    if rows and rows.order and isinstance(count, Literal) and count.value is not None:
        return rows.first(count.value)
    return _like(bag, call("list_slice({0}, 1, greatest({1}, 0))", bag.expr.type, bag.expr, count))


def fold(bag: Value, function: str, measure: Callable[[Value], Expr], kind: types.Type) -> Expr:
    """DuckDB's count, sum, min or max of something about each tuple."""
    if (rows := bag.grouped) and not rows.distinct:
        return rows.aggregate(function, measure(rows.row), kind)
    if rows:
        measured = measure(rows.row)
        if function == "count" and not (len(bag.schema) == 1 and measured is rows.row.at(0).expr):
            counted = rows.where(call("{0} IS NOT NULL", types.BOOLEAN, measured))
            return counted.aggregate(function, rows.row.expr, kind)
        if (len(bag.schema) == 1 and rows.row.at(0).type != BYTEARRAY) or function == "count":
            return rows.aggregate(function, measured, kind)
    measures = transform(bag.expr, item_type(bag), measure)
    return call(f"list_aggregate({{0}}, '{function}')", kind, measures)


def _like(bag: Value, items: Expr) -> Value:
    return Value(items, bag.type, present=bag.present)
