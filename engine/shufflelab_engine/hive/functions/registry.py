"""How functions are declared, and the tables of them."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

from shufflelab_engine.dataflow.evaluate import constant_value
from shufflelab_engine.dataflow.expressions import Expr, PyCall, call, columns_in, is_volatile
from shufflelab_engine.dataflow.types import Type
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError


class Fold(Protocol):
    """Adds one of DuckDB's aggregations to a GROUP BY or a window, and gives its result."""

    @property
    def can_combine(self) -> bool:
        """Whether the function may be a template, which DISTINCT and windows cannot take."""

    def __call__(self, function: str, result: Type, *args: Expr, merge: str | None = None) -> Expr:
        """`merge` folds partial results, and so serves as the combiner."""


@dataclass(frozen=True)
class Function[T]:
    """`build` takes the arguments, after `given` other values that the planner supplies."""

    name: str
    build: Callable[..., T]
    given: int = 0
    parameters: Sequence[str] | None = None

    @cached_property
    def shape(self) -> list[str]:
        if self.parameters is not None:
            return list(self.parameters)
        return [
            f"{p.name}..."
            if p.kind == p.VAR_POSITIONAL
            else p.name
            if p.default is p.empty
            else f"[{p.name}]"
            for p in list(inspect.signature(self.build).parameters.values())[self.given :]
        ]

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join(self.shape)})"

    def __call__(self, *args: Any) -> T:
        count, shape = len(args) - self.given, self.shape
        required = sum(not name.endswith(("]", "...")) for name in shape)
        if count < required or (count > len(shape) and not any("..." in name for name in shape)):
            raise HiveError(f"{self.usage} cannot take {count} argument(s).")
        return self.build(*args)


type Generated = list[tuple[str, Expr]]
"""A table function's columns, each with an array of its values."""

SCALARS: dict[str, Function[Expr]] = {}
AGGREGATES: dict[str, Function[Expr]] = {}
WINDOWS: dict[str, Function[Expr]] = {}
GENERATORS: dict[str, Function[Generated]] = {}


def _declare[F: Callable[..., Any]](
    table: dict[str, Function[Any]], names: str, given: int = 0
) -> Callable[[F], F]:
    def register(build: F) -> F:
        table.update({name: Function(name, build, given) for name in names.split()})
        return build

    return register


def scalar[F: Callable[..., Expr]](names: str) -> Callable[[F], F]:
    return _declare(SCALARS, names)


def aggregate[F: Callable[..., Expr]](names: str) -> Callable[[F], F]:
    """Its first parameter is a Fold."""
    return _declare(AGGREGATES, names, 1)


def window[F: Callable[..., Expr]](names: str) -> Callable[[F], F]:
    """Its first parameter is a Fold."""
    return _declare(WINDOWS, names, 1)


def generator[F: Callable[..., Generated]](names: str) -> Callable[[F], F]:
    return _declare(GENERATORS, names)


def in_sql(names: str, result: Type, template: str, *parameters: Type) -> None:
    """Declare a function that is one template over arguments of fixed types."""

    def build(*args: Expr) -> Expr:
        return call(template, result, *map(cast, args, parameters))

    shape = [types.type_name(kind) for kind in parameters]
    SCALARS.update({name: Function(name, build, 0, shape) for name in names.split()})


def in_python[F: Callable[..., Any]](
    names: str, result: Type, *parameters: Type
) -> Callable[[F], F]:
    """Declare a function of Python values, which gives NULL if any of them is."""

    def register(function: F) -> F:
        def build(*args: Expr) -> Expr:
            return python(function, result, *map(cast, args, parameters))

        shape = Function("", function).shape
        SCALARS.update({name: Function(name, build, 0, shape) for name in names.split()})
        return function

    return register


def python(function: Callable[..., Any], result: Type, *args: Expr) -> Expr:
    """A call to Python for each row in which no argument is NULL."""
    return PyCall(partial(_unless_null, function), args, result)


def _unless_null(function: Callable[..., Any], *values: Any) -> Any:
    return None if None in values else function(*values)


def slots(count: int, first: int = 0) -> str:
    """A template's placeholders, with commas between."""
    return ", ".join(f"{{{n}}}" for n in range(first, first + count))


def is_constant(value: Expr) -> bool:
    return not columns_in(value) and not is_volatile(value)


def constant(value: Expr, kind: Type, what: str) -> Any:
    if not is_constant(value):
        raise HiveError(f"{what} must be a constant.")
    return constant_value(cast(value, kind))


def of_type[T](value: Expr, kind: type[T]) -> T:
    """The type of an argument that has to be an array, a map or a struct."""
    if not isinstance(value.type, kind):
        wanted = kind.__name__.lower()
        raise HiveError(f"This needs a value of type {wanted}, not {types.type_name(value.type)}.")
    return value.type
