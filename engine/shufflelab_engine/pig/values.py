"""A Pig value: an expression of the plan, with its Pig type and its name. A row is a tuple."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Column, Expr, Lambda, Literal, call
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.schema import (
    BYTEARRAY,
    NULL,
    BagType,
    Field,
    PigType,
    TupleType,
    compact,
)

if TYPE_CHECKING:
    from shufflelab_engine.pig.groups import GroupedBag


@dataclass(frozen=True, eq=False)
class Value:
    expr: Expr
    type: PigType
    name: str | None = None
    parts: tuple[Value, ...] = ()
    """A tuple's fields, if they can be had without building it. With no schema, the first few."""
    present: bool = False
    """It is never null."""
    cells: Expr | None = None
    """The texts that a row prints, where FLATTEN may leave it wider or narrower than its schema."""
    number: Expr | None = None
    """For a bytearray that was a number before it lost its schema: it still sorts as one."""
    grouped: GroupedBag | None = None
    """The rows behind a bag that GROUP has not yet had to build."""
    items: Expr | None = None
    """For a bag of single fields: the list of them, with no tuples around them."""

    @property
    def field(self) -> Field:
        return Field(self.name, BYTEARRAY if self.type == NULL else self.type)

    @property
    def schema(self) -> tuple[Field, ...]:
        """The fields of a tuple, or of a bag's tuples. There are none if they are unknown."""
        inner = self.type.item if isinstance(self.type, BagType) else self.type
        return inner.fields if isinstance(inner, TupleType) else ()

    @property
    def fields(self) -> list[Value]:
        return [self.at(n) for n in range(len(self.schema))]

    def at(self, position: int) -> Value:
        """A tuple's field."""
        if position < len(self.parts):
            return self.parts[position]
        if not self.schema:
            element = f"({{0}})[{position + 1}]"
            number = self.number and call(element, types.DOUBLE, self.number)
            return Value(call(element, types.STRING, self.expr), BYTEARRAY, number=number)
        if position >= len(self.schema):
            raise PigError(
                1000,
                f"Out of bound access. Trying to access non-existent column: {position}. "
                f"Schema {compact(self.schema)} has {len(self.schema)} column(s), counted from $0.",
            )
        field = self.schema[position]
        return sql(f"({{0}}).f{position}", field.type, self).named(field.name)

    def named(self, name: str | None) -> Value:
        return replace(self, name=name)


def literal(value: Any, kind: PigType) -> Value:
    return Value(Literal(value, kind.stored), kind)


def sql(template: str, kind: PigType, *args: Value | Expr) -> Value:
    exprs = (arg.expr if isinstance(arg, Value) else arg for arg in args)
    return Value(call(template, kind.stored, *exprs), kind)


def placeholders(count: int, first: int = 0) -> str:
    return ", ".join(f"{{{n}}}" for n in range(first, first + count))


def list_of(items: Sequence[Expr], item: types.Type) -> Expr:
    return call(f"[{placeholders(len(items))}]", types.Array(item), *items)


def tuple_of(members: Iterable[Value]) -> Value:
    parts = tuple(replace(m, type=BYTEARRAY) if m.type == NULL else m for m in members)
    kind = TupleType(tuple(part.field for part in parts))
    if not parts:
        return literal((), kind)
    packed = ", ".join(f"f{n} := {{{n}}}" for n in range(len(parts)))
    return replace(sql(f"struct_pack({packed})", kind, *parts), parts=parts, present=True)


def each(kind: PigType, body: Callable[[Value], Expr]) -> Lambda:
    """A function of one item, for DuckDB's list functions."""
    item = Column("item", kind.stored)
    return Lambda((item,), body(Value(item, kind)))


def transform(items: Expr, kind: PigType, body: Callable[[Value], Expr]) -> Expr:
    function = each(kind, body)
    return call("list_transform({0}, {1})", types.Array(function.type), items, function)


def bag_from_items(items: Expr, kind: BagType) -> Value:
    """A bag with a tuple of one field for each item of a list."""
    tuples = transform(items, kind.item.fields[0].type, lambda item: tuple_of([item]).expr)
    return Value(tuples, kind, items=items)


def unless_null(subject: Expr, result: Expr) -> Expr:
    return call("CASE WHEN {0} IS NOT NULL THEN {1} END", result.type, subject, result)


def either(usual: Value | Expr, in_general: Value) -> Value:
    """A quick route, and one in Python that sees only the rows which the first left null."""
    return sql("coalesce({0}, {1})", in_general.type, usual, in_general)
