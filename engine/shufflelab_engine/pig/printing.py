"""Values as the text that DUMP and STORE print."""

from collections.abc import Sequence

from shufflelab_engine.dataflow import java, types
from shufflelab_engine.dataflow.expressions import Expr, Literal, call, let
from shufflelab_engine.pig.schema import (
    CHARARRAY,
    DATETIME,
    DOUBLE,
    FLOAT,
    TEXTS,
    BagType,
    Field,
    MapType,
    TupleType,
)
from shufflelab_engine.pig.values import Value, list_of, placeholders, transform, unless_null

_DATETIME = (
    "strftime(epoch_ms(({0}).f0 + ({0}).f1), '%Y-%m-%dT%H:%M:%S.%g') || CASE WHEN ({0}).f1 = 0 "
    "THEN 'Z' ELSE if(({0}).f1 < 0, '-', '+') || strftime(epoch_ms(abs(({0}).f1)), '%H:%M') END"
)


def text_of(value: Value) -> Expr:
    """Null stays null."""
    match value.type:
        case TupleType() if value.present:
            return _between("(", line_of(value, ","), ")")
        case TupleType():
            kind = value.type
            inside = let(value.expr, lambda t: unless_null(t, line_of(Value(t, kind), ",")))
            return _between("(", inside, ")")
        case BagType(item):
            return _between("{", join_texts(transform(value.expr, item, text_of), ","), "}")
        case MapType(inner):
            entry = TupleType((Field(None, CHARARRAY), Field(None, inner)))
            entries = map_entries(value)
            texts = transform(entries, entry, lambda pair: line_of(pair, "#"))
            return _between("[", join_texts(texts, ","), "]")
    if value.type in (FLOAT, DOUBLE):
        return java.floating_to_text(value.expr)
    if value.type == DATETIME:
        return call(_DATETIME, types.STRING, value.expr)
    return value.expr if value.expr.type == types.STRING else call("{0}", types.STRING, value.expr)


def cells_of(row: Value) -> Expr:
    """The text of each of a tuple's fields, as a list."""
    if row.cells or not row.schema:
        return row.cells or row.expr
    return list_of([text_of(field) for field in row.fields], types.STRING)


def line_of(row: Value, delimiter: str) -> Expr:
    if row.cells or not row.schema:
        return join_texts(cells_of(row), delimiter)
    return join_fields([text_of(field) for field in row.fields], delimiter)


def join_fields(texts: Sequence[Expr], delimiter: str) -> Expr:
    separator = Literal(delimiter, types.STRING)
    parts = [part for text in texts for part in (separator, text)][1:]
    return call(f"concat({placeholders(len(parts))})", types.STRING, *parts)


def join_texts(texts: Expr, delimiter: str | Expr) -> Expr:
    """A null among them is empty."""
    separator = Literal(delimiter, types.STRING) if isinstance(delimiter, str) else delimiter
    filled = call("list_transform({0}, lambda text: coalesce(text, ''))", TEXTS, texts)
    return call("array_to_string({0}, {1})", types.STRING, filled, separator)


def map_entries(value: Value) -> Expr:
    """A map as a list of (key, value)."""
    assert isinstance(value.type, MapType)
    entry = types.Struct((("key", types.STRING), ("value", value.type.value.stored)))
    pairs = "list_transform(map_entries({0}), lambda e: struct_pack(f0 := e.key, f1 := e.value))"
    return call(pairs, types.Array(entry), value.expr)


def _between(opening: str, text: Expr, closing: str) -> Expr:
    brackets = (Literal(bracket, types.STRING) for bracket in (opening, closing))
    return call("{1} || {0} || {2}", types.STRING, text, *brackets)
