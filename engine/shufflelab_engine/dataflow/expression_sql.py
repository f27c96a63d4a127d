"""Expressions as DuckDB SQL."""

import functools
import itertools
import string
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import (
    Aggregation,
    Call,
    Column,
    Expr,
    Lambda,
    Let,
    Literal,
    Over,
    PyCall,
    SortKey,
)

_WORTH_A_LAMBDA = 300


@dataclass(frozen=True)
class PythonFunction:
    function: Callable[..., Any]
    parameters: tuple[str, ...]
    result: str
    vectorized: bool
    volatile: bool


@dataclass(frozen=True)
class _Sql:
    text: str
    layer: int = 0
    """How many layers of shared values must lie below it."""
    pinned: bool = False
    """It reads a lambda's parameter, or may raise, so it has to stay where it is."""
    simple: bool = False


class SelectScope:
    """Renders the expressions of one SELECT. Shared values move to layers below it."""

    _names = itertools.count()

    def __init__(self, functions: dict[PythonFunction, str], share: bool = True) -> None:
        self._functions, self._sharing = functions, share
        self._layers: list[dict[str, str]] = []
        self._bound: dict[Column, _Sql] = {}

    def sql(self, expr: Expr) -> str:
        return self._render(expr).text

    def source(self, query: str) -> str:
        """The FROM clause over `query`. Call it after rendering everything."""
        for layer in self._layers:
            shared = ", ".join(f"{text} AS {name}" for text, name in layer.items())
            query = f"SELECT *, {shared} FROM ({query})"
        return f"FROM ({query})"

    def order_by(self, keys: Sequence[SortKey]) -> str:
        terms = [
            f"{self.sql(key.expr)} {'DESC' if key.descending else 'ASC'} "
            f"NULLS {'FIRST' if key.nulls_first else 'LAST'}"
            for key in keys
            if not isinstance(key.expr, Literal)
        ]
        return f" ORDER BY {', '.join(terms)}" if terms else ""

    def aggregation(self, item: Aggregation) -> str:
        args = [self.sql(arg) for arg in item.args]
        if "{" in item.function:
            return f"CAST({item.function.format(*args)} AS {item.type.sql})"
        inside = "DISTINCT " * item.distinct + ", ".join(args) + self.order_by(item.order)
        where = f" FILTER (WHERE {self.sql(item.filter)})" if item.filter else ""
        return f"CAST({item.function}({inside}){where} AS {item.type.sql})"

    def window(self, item: Over, keys: Sequence[Column]) -> str:
        partition = f"PARTITION BY {', '.join(map(self.sql, keys))}" if keys else ""
        over = f"OVER ({partition}{self.order_by(item.order)} {item.frame})"
        return (
            f"CAST({item.template.format(*map(self.sql, item.args), over=over)} AS {item.type.sql})"
        )

    def _render(self, expr: Expr) -> _Sql:
        match expr:
            case Column():
                return self._bound.get(expr) or _Sql(column_name(expr), simple=True)
            case Literal():
                return _Sql(literal(expr.value, expr.type), simple=True)
            case Call():
                uses = _placeholder_uses(expr.template)
                args = [self._render(arg) for arg in expr.args]
                held: dict[str, _Sql] = {}
                args = [self._share(a, held) if uses[str(n)] > 1 else a for n, a in enumerate(args)]
                text = expr.template.format(*(arg.text for arg in args))
                typed = f"({text})" if _is_test(expr) else f"CAST({text} AS {expr.type.sql})"
                return _holding(held, _over(typed, args, pinned="error(" in expr.template))
            case PyCall():
                # DuckDB tells a function how many rows there are only through its arguments.
                given = expr.args or (Literal(None, types.NULL),)
                function = expr.function if expr.args else _WithoutArguments(expr.function)
                parameters = tuple(arg.type.sql for arg in given)
                python = PythonFunction(
                    function, parameters, expr.type.sql, expr.vectorized, expr.volatile
                )
                name = self._functions.setdefault(python, f"python{len(self._functions)}")
                args = [self._render(arg) for arg in given]
                return _over(f"{name}({', '.join(arg.text for arg in args)})", args)
            case Lambda():
                names = [column_name(parameter) for parameter in expr.parameters]
                for parameter, name in zip(expr.parameters, names, strict=True):
                    self._bound[parameter] = _Sql(name, pinned=True, simple=True)
                body = self._render(expr.body)
                return _Sql(f"lambda {', '.join(names)}: {body.text}", body.layer, True, True)
            case Let():
                held = {}
                self._bound[expr.variable] = self._share(self._render(expr.value), held)
                return _holding(held, self._render(expr.body))

    def _share(self, value: _Sql, held: dict[str, _Sql]) -> _Sql:
        """A long value that cannot move to a layer goes into `held`, to be named in place."""
        if value.simple:
            return value
        if value.pinned or not self._sharing:
            if len(value.text) < _WORTH_A_LAMBDA:
                return value
            held[name := f"s{next(self._names)}"] = value
            return _Sql(name, value.layer, pinned=True, simple=True)
        if value.layer == len(self._layers):
            self._layers.append({})
        name = self._layers[value.layer].setdefault(value.text, f"s{next(self._names)}")
        return _Sql(name, value.layer + 1, simple=True)


def column_name(column: Column) -> str:
    return f"c{column.id}"


def literal(value: Any, kind: types.Type) -> str:
    match value, kind:
        case None, _:
            text = "NULL"
        case _, types.Array(item):
            text = f"[{', '.join(literal(one, item) for one in value)}]"
        case _, types.Map(key, item):
            keys = literal([k for k, _ in value], types.Array(key))
            text = f"map({keys}, {literal([v for _, v in value], types.Array(item))})"
        case _, types.Struct(fields):
            values = value.values() if isinstance(value, dict) else value
            items = [literal(one, t) for one, (_, t) in zip(values, fields, strict=True)]
            text = f"struct_pack({', '.join(f'f{n} := {one}' for n, one in enumerate(items))})"
        case bytes(), _:
            text = f"from_hex('{value.hex()}')"
        case str(), _ if "\0" in value:
            text = f"decode(from_hex('{value.encode().hex()}'))"
        case _:
            text = "'" + str(value).replace("'", "''") + "'"
    return f"CAST({text} AS {kind.sql})"


def _is_test(expr: Call) -> bool:
    """Left bare, so that DuckDB can see a join's equalities."""
    return expr.type == types.BOOLEAN and expr.template != "{0}"


def _holding(held: dict[str, _Sql], body: _Sql) -> _Sql:
    """Without this, the text would double with each level of nested lambdas."""
    for name, value in held.items():
        body = _over(
            f"list_transform([{value.text}], lambda {name}: {body.text})[1]", [value, body]
        )
    return body


def _over(text: str, args: Sequence[_Sql], pinned: bool = False) -> _Sql:
    layer = max((arg.layer for arg in args), default=0)
    return _Sql(text, layer, pinned or any(arg.pinned for arg in args))


@functools.lru_cache(maxsize=4096)
def _placeholder_uses(template: str) -> Counter[str | None]:
    return Counter(name for _, name, _, _ in string.Formatter().parse(template))


@dataclass(frozen=True)
class _WithoutArguments:
    function: Callable[[], Any]

    def __call__(self, _: object) -> Any:
        return self.function()
