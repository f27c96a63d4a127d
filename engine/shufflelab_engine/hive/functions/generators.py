"""Table functions, which make rows: explode and its like."""

from functools import partial

from shufflelab_engine.dataflow.expressions import Expr, call
from shufflelab_engine.dataflow.types import BIGINT, INT, STRING, Array, Map, Struct
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast, each, field, keys_and_values
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.collections import array_of
from shufflelab_engine.hive.functions.documents import json_member, url_part
from shufflelab_engine.hive.functions.registry import (
    Generated,
    constant,
    generator,
    of_type,
    python,
)


@generator("explode")
def _explode(collection: Expr) -> Generated:
    if isinstance(collection.type, Map):
        return list(zip(("key", "value"), keys_and_values(collection), strict=True))
    if not isinstance(collection.type, Array):
        kind = types.type_name(collection.type)
        raise HiveError(
            f"explode() takes an array or a map, not {kind}. split() makes text an array."
        )
    return [("col", collection)]


@generator("posexplode")
def _posexplode(collection: Expr) -> Generated:
    columns = [(name.replace("col", "val"), items) for name, items in _explode(collection)]
    return [("pos", call("range(len({0}))", Array(INT), columns[0][1])), *columns]


@generator("inline")
def _inline(structs: Expr) -> Generated:
    if not isinstance(item := of_type(structs, Array).item, Struct):
        raise HiveError("inline() takes an array of structs.")
    return [
        (name, each(structs, partial(field, index=n))) for n, (name, _) in enumerate(item.fields)
    ]


@generator("stack")
def _stack(rows: Expr, first: Expr, *others: Expr) -> Generated:
    if (height := constant(rows, INT, "The number of rows") or 0) < 1:
        raise HiveError("stack() needs at least 1 row.")
    width = -(-(len(others) + 1) // height)
    values = [first, *others, *[types.null()] * height * width][: height * width]
    return [(f"col{n}", array_of(*values[n::width])) for n in range(width)]


@generator("replicate_rows")
def _replicate_rows(times: Expr, *values: Expr) -> Generated:
    template = "list_transform(range({0}), lambda n: {1})"
    count = cast(times, BIGINT)
    return [
        (f"col{n}", call(template, Array(v.type), count, v)) for n, v in enumerate((times, *values))
    ]


@generator("json_tuple")
def _json_tuple(document: Expr, first: Expr, *names: Expr) -> Generated:
    return [
        (f"c{n}", array_of(json_member(document, name))) for n, name in enumerate((first, *names))
    ]


@generator("parse_url_tuple")
def _parse_url_tuple(url: Expr, first: Expr, *parts: Expr) -> Generated:
    found = (python(_url_part, STRING, cast(url, STRING), cast(p, STRING)) for p in (first, *parts))
    return [(f"c{n}", array_of(value)) for n, value in enumerate(found)]


def _url_part(url: str, part: str) -> str | None:
    return url_part(url, *part.split(":", 1))
