"""Values as Hive's command line prints them."""

from collections.abc import Callable, Sequence

from shufflelab_engine.dataflow.expressions import Expr, call, let
from shufflelab_engine.dataflow.types import (
    BINARY,
    BOOLEAN,
    NULL,
    STRING,
    Array,
    Decimal,
    Map,
    Struct,
)
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast, each, field, padded_decimal


def cell(value: Expr) -> Expr:
    return or_else(plain(value) if types.is_primitive(value.type) else as_json(value), "NULL")


def plain(value: Expr) -> Expr:
    """A primitive value as text, as it is printed and as it is stored."""
    if value.type == BOOLEAN:
        return call("{0}", STRING, value)
    if isinstance(value.type, Decimal):
        return padded_decimal(value)
    if types.is_char(value.type):
        return call(f"rpad({{0}}, {types.text_length(value.type)}, ' ')", STRING, value)
    return cast(value, STRING)


def as_json(value: Expr, valid: bool = False) -> Expr:
    """NULL stays NULL. Unless `valid`, numeric keys and bytes stay bare, as Hive prints them."""
    kind = value.type

    def json_or_null(part: Expr) -> Expr:
        return or_else(as_json(part, valid), "null")

    def pair(entry: Expr) -> Expr:
        key = plain(field(entry, 0)) if valid else field(entry, 0)
        return line([json_or_null(key), json_or_null(field(entry, 1))], ":")

    if isinstance(kind, Array):
        return call("'[' || {0} || ']'", STRING, joined(value, json_or_null, ","))
    if isinstance(kind, Map):
        return call("'{{' || {0} || '}}'", STRING, joined(entries(value), pair, ","))
    if isinstance(kind, Struct):

        def members(struct: Expr) -> Expr:
            named = [
                line([types.text(f'"{name}"'), json_or_null(field(struct, n))], ":")
                for n, (name, _) in enumerate(kind.fields)
            ]
            template = "if({0} IS NULL, NULL, '{{' || {1} || '}}')"
            return call(template, STRING, struct, line(named, ","))

        return let(value, members)
    if isinstance(kind, Decimal):
        return cast(value, STRING)
    if types.is_number(kind) or kind in (BOOLEAN, NULL) or (kind == BINARY and not valid):
        return plain(value)
    return call("to_json({0})", STRING, plain(value))


def entries(pairs: Expr) -> Expr:
    """A map as an array of structs."""
    assert isinstance(pairs.type, Map)
    entry = Struct((("key", pairs.type.key), ("value", pairs.type.value)))
    template = "list_transform(map_entries({0}), lambda e: struct_pack(f0 := e.key, f1 := e.value))"
    return call(template, Array(entry), pairs)


def joined(items: Expr, text: Callable[[Expr], Expr], separator: str) -> Expr:
    """The text of each of an array's items, as one. It is NULL only if the array is."""
    template = "if({0} IS NULL, NULL, coalesce(list_aggr({1}, 'string_agg', {2}), ''))"
    return let(items, lambda a: call(template, STRING, a, each(a, text), types.text(separator)))


def line(cells: Sequence[Expr], separator: str) -> Expr:
    """Texts that are never NULL, as one."""
    template = f"concat_ws({', '.join(f'{{{n}}}' for n in range(len(cells) + 1))})"
    return call(template, STRING, types.text(separator), *cells)


def or_else(text: Expr, instead: str) -> Expr:
    return call("coalesce({0}, {1})", STRING, text, types.text(instead))
