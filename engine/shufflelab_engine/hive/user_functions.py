"""A Python function of the user's as a function of HiveQL."""

import datetime
import decimal
import inspect
import typing
from collections.abc import Callable, Sequence
from functools import partial
from types import NoneType, UnionType
from typing import Any

import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Expr, PyCall
from shufflelab_engine.dataflow.types import BIGINT, STRING, Array, Decimal, Map, Type
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.registry import Function
from shufflelab_engine.hive.parser.columns import type_named
from shufflelab_engine.hive.python_values import PLAIN, arrow_type, with_type

_ANNOTATED: dict[object, Type] = {
    **PLAIN,  # type: ignore[dict-item]
    int: BIGINT,
    decimal.Decimal: Decimal(38, 18),
    datetime.datetime: types.TIMESTAMP,
}


def user_function(name: str, function: Callable[..., Any], returns: str | None) -> Function[Expr]:
    """Without `returns`, the type is that of the annotation, or else string."""
    if not callable(function):
        raise ShufflelabError(f"{name} must be a function, not a {type(function).__name__}.")
    is_plain = inspect.isfunction(function)
    annotation = typing.get_type_hints(function).get("return", str) if is_plain else str
    result = type_named(returns) if returns else _type_of(annotation)

    def build(*args: Expr) -> Expr:
        given = tuple(cast(arg, _native(arg.type)) for arg in args) or (types.null(),)
        kinds = [arg.type for arg in given[: len(args)]]
        over_arrays = partial(_call, name, function, kinds, _native(result))
        return cast(
            PyCall(over_arrays, given, _native(result), vectorized=True, volatile=True), result
        )

    return Function(name, build, 0, Function(name, function).shape if is_plain else ["values..."])


def _type_of(annotation: object) -> Type:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    present = [member for member in members if member is not NoneType]
    if origin is UnionType and len(present) == 1:
        return _type_of(present[0])
    if origin is list:
        return Array(_type_of(members[0]))
    if origin is dict:
        return Map(*map(_type_of, members))
    if annotation in _ANNOTATED:
        return _ANNOTATED[annotation]
    raise ShufflelabError(
        f"Hive has no type for {annotation}. Name one, as in returns='array<int>'."
    )


def _native(kind: Type) -> Type:
    return types.replaced(kind, types.TIMESTAMP, types.MICROSECONDS)


def _call(
    name: str,
    function: Callable[..., Any],
    kinds: Sequence[Type],
    result: Type,
    *arrays: pa.ChunkedArray,
) -> pa.Array:
    named = (
        a if types.is_primitive(k) else with_type(a, arrow_type(k))
        for a, k in zip(arrays, kinds, strict=False)
    )
    columns = [array.to_pylist(maps_as_pydicts="lossy") for array in named]
    values = list(map(function, *columns)) if kinds else [function() for _ in range(len(arrays[0]))]
    if result == STRING:
        values = [None if value is None else str(value) for value in values]
    try:
        if types.is_integer(result):
            return pa.array(values).cast(arrow_type(result))
        return with_type(pa.array(values, arrow_type(result)), arrow_type(result, by_position=True))
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise ShufflelabError(f"{name}() must return {types.type_name(result)}: {error}") from None
