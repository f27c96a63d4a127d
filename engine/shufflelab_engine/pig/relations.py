"""A relation: a plan, and its row as a tuple over the plan's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Column, Expr, Literal, call
from shufflelab_engine.dataflow.plan import Plan, Project
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.printing import cells_of
from shufflelab_engine.pig.schema import BYTEARRAY, DOUBLE, PLAIN_NUMBERS, TupleType
from shufflelab_engine.pig.values import Value, list_of, placeholders, tuple_of

if TYPE_CHECKING:
    from shufflelab_engine.pig.groups import Grouping


@dataclass(frozen=True, eq=False)
class Relation:
    plan: Plan
    row: Value
    grouping: Grouping | None = None
    """Straight after GROUP: what lets the next step aggregate without building the bags."""


def project(plan: Plan, row: Value, label: str = "") -> Relation:
    """Compute a row into new columns. Those that nothing reads are pruned later."""
    items: list[tuple[Column, Expr]] = []

    def keep(expr: Expr, name: str | None = None) -> Column:
        items.append((Column(name or "value", expr.type), expr))
        return items[-1][0]

    def kept(value: Value, name: str) -> Value:
        number = value.number and keep(value.number)
        return Value(keep(value.expr, value.name or name), value.type, value.name, number=number)

    if row.schema:
        fields = (kept(field, f"${n}") for n, field in enumerate(row.fields))
        result = replace(tuple_of(fields), cells=row.cells and keep(row.cells, "row"))
    else:
        parts = tuple(kept(part, f"${n}") for n, part in enumerate(row.parts))
        result = replace(kept(row, "row"), parts=parts, present=True)
    return Relation(Project(plan, tuple(items), label=label), result)


def plain(row: Value) -> Value:
    """A row with one column for each field, or one list if it has no schema, and nothing else."""
    if row.schema:
        return tuple_of(Value(field.expr, field.type, field.name) for field in row.fields)
    return Value(row.expr, row.type, present=True)


def row_over(columns: tuple[Column, ...], like: Value) -> Value:
    """The row that a `plain` row's columns hold."""
    if not like.schema:
        return Value(columns[0], like.type, present=True)
    pairs = zip(columns, like.schema, strict=True)
    return tuple_of(Value(column, field.type, field.name) for column, field in pairs)


def side_by_side(tuples: Sequence[Value]) -> Value:
    """One row of the tuples' fields. It has no schema if one of them has none."""
    if all(one.schema for one in tuples):
        row = tuple_of(field for one in tuples for field in one.fields)
        return replace(row, cells=_cells(tuples) if any(one.cells for one in tuples) else None)
    if len(tuples) == 1 and tuples[0].present:
        return tuples[0]
    known = list(takewhile(lambda one: one.schema, tuples))
    leading = (cast(field, BYTEARRAY).named(None) for one in known for field in one.fields)
    has_numbers = any(o.number or any(f.type in PLAIN_NUMBERS for f in o.schema) for o in tuples)
    numbers = _concatenated([_numbers(one) for one in tuples]) if has_numbers else None
    return Value(_cells(tuples), TupleType(), parts=tuple(leading), present=True, number=numbers)


def _cells(tuples: Sequence[Value]) -> Expr:
    return _concatenated([_one_null_if_null(cells_of(one), one) for one in tuples])


def _numbers(row: Value) -> Expr:
    if row.schema:
        nothing = Literal(None, types.DOUBLE)
        numbers = [
            cast(field, DOUBLE).expr if field.type in PLAIN_NUMBERS else field.number or nothing
            for field in row.fields
        ]
        return list_of(numbers, types.DOUBLE)
    blanks = call("list_transform({0}, lambda text: NULL)", types.Array(types.DOUBLE), row.expr)
    return row.number or _one_null_if_null(blanks, row)


def _one_null_if_null(items: Expr, row: Value) -> Expr:
    return items if row.present or row.schema else call("coalesce({0}, [NULL])", items.type, items)


def _concatenated(lists: Sequence[Expr]) -> Expr:
    if len(lists) == 1:
        return lists[0]
    return call(f"list_concat({placeholders(len(lists))})", lists[0].type, *lists)


def prefixed(row: Value, prefix: str | None) -> Value:
    """The row with its fields named as JOIN, CROSS and FLATTEN name them."""
    if not row.schema:
        return row
    return tuple_of(f.named(f.name and f"{prefix or 'null'}::{f.name}") for f in row.fields)
