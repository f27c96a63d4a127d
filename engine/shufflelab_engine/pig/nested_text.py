"""Reading (1,a), {(1),(2)} and [k#v]. Flat ones are read in DuckDB, and the others in Python."""

import re
from functools import partial
from typing import Any

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Expr, call
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import BYTEARRAY, TEXTS, BagType, MapType, PigType, TupleType
from shufflelab_engine.pig.values import (
    Value,
    either,
    literal,
    sql,
    transform,
    tuple_of,
    unless_null,
)

_PUNCTUATION = re.compile(r"[(){}\[\],]")
_FLAT_TUPLE = r"\([^(){}\[\]]+\)"
_FLAT_ENTRY = r"[^#,(){}\[\]]+#[^#,(){}\[\]]*"
_JAVA_HASH = (
    "list_reduce(list_transform(string_split(key, ''), lambda c: unicode(c)::BIGINT), "
    "lambda h, c: (31 * h + c) & 4294967295)"
)


def from_text(text: Value, shape: PigType) -> Value:
    """`shape` has bytearrays for its atoms, which stay text."""
    in_general = in_python(partial(_parse, shape=shape), shape, text)
    match shape:
        case TupleType() if _is_flat(shape):
            usual = _split(_inside(text, _FLAT_TUPLE, 1), shape)
        case BagType(item) if _is_flat(item):
            inside = _inside(text, rf"\{{{_FLAT_TUPLE}(,{_FLAT_TUPLE})*\}}", 2)
            tuples = call("string_split({0}, '),(')", TEXTS, inside)
            usual = transform(tuples, BYTEARRAY, lambda one: _split(one.expr, item))
        case MapType(inner) if inner == BYTEARRAY:
            inside = _inside(text, rf"\[{_FLAT_ENTRY}(,{_FLAT_ENTRY})*\]", 1)
            part = "list_transform({0}, lambda entry: nullif(split_part(entry, '#', %d), ''))"
            entries = call("string_split({0}, ',')", TEXTS, inside)
            usual = small_map(call(part % 1, TEXTS, entries), call(part % 2, TEXTS, entries), shape)
        case _:
            return in_general
    return either(usual, in_general)


def small_map(keys: Expr, values: Expr, kind: MapType) -> Expr:
    """A map in the order of a Java HashMap's first 16 buckets.

    It is null if a key is null or repeated, or if there are enough to make the table grow.
    """
    hashes = f"list_transform({{0}}, lambda key: {_JAVA_HASH})"
    buckets = f"list_grade_up(list_transform({hashes}, lambda h: xor(h, h >> 16) % 16))"
    order = call(buckets, types.Array(types.BIGINT), keys)
    template = (
        "CASE WHEN list_unique({0}) = len({0}) AND len({0}) <= 12 AND NOT list_contains({0}, '') "
        "THEN map(list_select({0}, {2}), list_select({1}, {2})) END"
    )
    return call(template, kind.stored, keys, values, order)


def _is_flat(kind: TupleType) -> bool:
    return all(field.type == BYTEARRAY for field in kind.fields)


def _inside(text: Value, pattern: str, brackets: int) -> Expr:
    template = (
        f"CASE WHEN regexp_full_match({{0}}, {{1}}) THEN {{0}}[{brackets + 1}:-{brackets + 1}] END"
    )
    return sql(template, BYTEARRAY, text, literal(pattern, BYTEARRAY)).expr


def _split(inside: Expr, kind: TupleType) -> Expr:
    if not kind.fields:
        return call(
            "list_transform(string_split({0}, ','), lambda f: nullif(f, ''))", TEXTS, inside
        )
    field = "nullif(split_part({0}, ',', %d), '')"
    members = (sql(field % (n + 1), BYTEARRAY, inside) for n in range(len(kind.fields)))
    return call("{0}", kind.stored, unless_null(inside, tuple_of(members).expr))


def _parse(text: str, shape: PigType) -> Any:
    """Anything malformed is null."""
    if not isinstance(shape, TupleType | BagType | MapType):
        return text or None
    opening, closing = tuple({"tuple": "()", "bag": "{}", "map": "[]"}[shape.name])
    start, end = text.find(opening), text.rfind(closing)
    if start < 0 or end < start or _PUNCTUATION.search(text, 0, start):
        return None
    pieces = _split_outside_brackets(text[start + 1 : end])
    match shape:
        case TupleType(()):
            return tuple(piece or None for piece in pieces)
        case TupleType(fields):
            return tuple(_parse(p, f.type) for p, f in zip(pieces, fields, strict=False))
        case BagType(item):
            items = [_parse(piece, item) for piece in pieces if piece.strip()]
            return None if None in items else items
    entries = [piece.partition("#") for piece in pieces if piece]
    if not all(key and mark for key, mark, _ in entries):
        return None
    return {key: _parse(value, shape.value) for key, _, value in entries}


def _split_outside_brackets(text: str) -> list[str]:
    pieces, depth, start = [], 0, 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "({[" else -1
        elif depth <= 0:
            pieces.append(text[start : mark.start()])
            start = mark.end()
    return [*pieces, text[start:]] if text else []
