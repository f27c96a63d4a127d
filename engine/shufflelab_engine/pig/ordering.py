"""The order of ORDER, and the order in which Pig's shuffle happens to deliver keys."""

from collections.abc import Sequence

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Expr, SortKey, call
from shufflelab_engine.dataflow.plan import Plan, Sort
from shufflelab_engine.pig.arithmetic import identity
from shufflelab_engine.pig.schema import (
    BIG_NUMBERS,
    BYTEARRAY,
    CHARARRAY,
    INT,
    LONG,
    PLAIN_NUMBERS,
    TupleType,
)
from shufflelab_engine.pig.values import Value

ARRIVAL = call("row_number() OVER ()", types.BIGINT)
"""A row's place among those that its task has read."""

# Inside a tuple, a whole number is written in as few bytes as it needs, after a byte for its size.
_SIZE_MARKS = {
    INT: "CASE WHEN {0} IN (0, 1) THEN 4 WHEN {0} BETWEEN -128 AND 127 THEN 7 "
    "WHEN {0} BETWEEN -32768 AND 32767 THEN 6 WHEN {0} IS NOT NULL THEN 3 END",
    LONG: "CASE WHEN {0} IN (0, 1) THEN 34 WHEN {0} BETWEEN -128 AND 127 THEN 31 "
    "WHEN {0} BETWEEN -32768 AND 32767 THEN 32 WHEN {0} BETWEEN -2147483648 AND 2147483647 THEN 33 "
    "WHEN {0} IS NOT NULL THEN 8 ELSE 27 END",
}


def sort_keys(value: Value, descending: bool = False) -> list[SortKey]:
    """Null is the smallest value, also inside a tuple."""
    return [SortKey(expr, descending, not descending) for expr in _ordered_parts(value)]


def _ordered_parts(value: Value) -> list[Expr]:
    if isinstance(value.type, TupleType) and value.schema:
        return [part for field in value.fields for part in _ordered_parts(field)]
    if value.type in BIG_NUMBERS:
        return [
            call(f"TRY_CAST({{0}} AS {k.sql})", k, value.expr)
            for k in (types.DOUBLE, types.HUGEINT)
        ]
    return [value.number, value.expr] if value.number else [identity(value)]


def packed(keys: Sequence[SortKey]) -> Expr:
    """Bytes that sort as the keys do."""
    parts = [
        f"{{{n}}}, '{'DESC NULLS LAST' if key.descending else 'ASC NULLS FIRST'}'"
        for n, key in enumerate(keys)
    ]
    # Without a text part, DuckDB packs short keys into an integer.
    template = f"create_sort_key({', '.join(parts)}, '', 'ASC NULLS FIRST')"
    return call(template, types.BINARY, *(key.expr for key in keys))


def in_shuffle_order(plan: Plan, key: Value) -> Plan:
    return Sort(plan, tuple(shuffle_order(key)), local=True, incidental=True)


def shuffle_order(key: Value) -> list[SortKey]:
    """Pig compares keys as serialised bytes: short texts first, negatives and then nulls last."""
    return [SortKey(part, nulls_first=False) for part in _serialised(key, nested=False)]


def _serialised(value: Value, nested: bool) -> list[Expr]:
    kind, expr = value.type, value.expr
    if isinstance(kind, TupleType) and kind.fields:
        return [part for field in value.fields for part in _serialised(field, nested=True)]
    if isinstance(kind, TupleType):
        sized = "list_transform({0}, lambda text: struct_pack(f0 := strlen(text), f1 := text))"
        item = types.Struct((("size", types.BIGINT), ("text", types.STRING)))
        return [call("len({0})", types.BIGINT, expr), call(sized, types.Array(item), expr)]
    if kind in (CHARARRAY, BYTEARRAY):
        return [call("strlen({0})", types.BIGINT, expr), expr]
    if kind in (INT, LONG):
        mark = [call(_SIZE_MARKS[kind], types.TINYINT, expr)] if nested else []
        return [*mark, call("{0} < 0", types.BOOLEAN, expr), expr]
    if kind in PLAIN_NUMBERS:
        return [call("{0} < 0", types.BOOLEAN, expr), call("abs({0})", expr.type, expr)]
    return [expr]
