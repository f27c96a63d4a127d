"""Typed expressions, in which every cast is explicit."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from shufflelab_engine.dataflow.types import BOOLEAN, INT, Type


@dataclass(frozen=True, eq=False)
class Column:
    """Columns are told apart by identity. The name is only for people."""

    name: str
    type: Type
    id: int = field(default_factory=itertools.count().__next__)


@dataclass(frozen=True)
class Literal:
    """A list for an array, a tuple for a struct, and a list of pairs for a map."""

    value: Any
    type: Type


@dataclass(frozen=True)
class Call:
    """DuckDB SQL with {0}, {1}, ... for the arguments. The result is cast to `type`.

    An argument that the template uses twice is still computed once. Users' text never goes
    into a template: it is passed as a Literal.
    """

    template: str
    args: tuple[Expr, ...]
    type: Type
    volatile: bool = False


@dataclass(frozen=True)
class PyCall:
    """A Python function of one row's values or, if `vectorized`, of Arrow arrays. It sees NULLs."""

    function: Callable[..., Any]
    args: tuple[Expr, ...]
    type: Type
    vectorized: bool = False
    volatile: bool = False


@dataclass(frozen=True)
class Lambda:
    """An argument for list_transform, list_filter and their like."""

    parameters: tuple[Column, ...]
    body: Expr

    @property
    def type(self) -> Type:
        return self.body.type


@dataclass(frozen=True)
class Let:
    variable: Column
    value: Expr
    body: Expr

    @property
    def type(self) -> Type:
        return self.body.type


type Expr = Column | Literal | Call | PyCall | Lambda | Let

EQUALS = "{0} = {1}"
NULL_SAFE_EQUALS = "{0} IS NOT DISTINCT FROM {1}"
AND = "{0} AND {1}"
TRUE = Literal(True, BOOLEAN)
TASK_INDEX = Call("getvariable('task')", (), INT, volatile=True)


def call(template: str, result: Type, *args: Expr) -> Call:
    return Call(template, args, result)


def let(value: Expr, body: Callable[[Expr], Expr]) -> Expr:
    """Compute `value` once, however often `body` uses it."""
    if isinstance(value, Column | Literal):
        return body(value)
    variable = Column("let", value.type)
    return Let(variable, value, body(variable))


def lambda_of(item: Type, body: Callable[[Column], Expr]) -> Lambda:
    parameter = Column("item", item)
    return Lambda((parameter,), body(parameter))


def equals(left: Expr, right: Expr, null_safe: bool = False) -> Call:
    """The form of equality that a join can shuffle on. Both sides must have one type."""
    return call(NULL_SAFE_EQUALS if null_safe else EQUALS, BOOLEAN, left, right)


def all_of(conditions: Iterable[Expr]) -> Expr:
    match [condition for condition in conditions if condition != TRUE]:
        case []:
            return TRUE
        case [only]:
            return only
        case many:
            half = len(many) // 2
            return call(AND, BOOLEAN, all_of(many[:half]), all_of(many[half:]))


def conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, Call) and condition.template == AND:
        return [part for argument in condition.args for part in conjuncts(argument)]
    return [] if condition == TRUE else [condition]


def operands(expr: Expr) -> tuple[Expr, ...]:
    match expr:
        case Call() | PyCall():
            return expr.args
        case Lambda():
            return (expr.body,)
        case Let():
            return expr.value, expr.body
    return ()


def walk(*exprs: Expr) -> Iterator[Expr]:
    """Each distinct node once, even if it is shared."""
    seen, stack = set(), list(exprs)
    while stack:
        if id(expr := stack.pop()) not in seen:
            seen.add(id(expr))
            yield expr
            stack += operands(expr)


def columns_in(*exprs: Expr) -> set[Column]:
    """The columns that the expressions read from their row."""
    used: set[Column] = set()
    bound: set[Column] = set()
    for expr in walk(*exprs):
        match expr:
            case Column():
                used.add(expr)
            case Lambda():
                bound.update(expr.parameters)
            case Let():
                bound.add(expr.variable)
    return used - bound


def is_volatile(expr: Expr) -> bool:
    return any(isinstance(part, Call | PyCall) and part.volatile for part in walk(expr))


def substitute(expr: Expr, replacements: Mapping[Column, Expr]) -> Expr:
    match expr:
        case Column():
            return replacements.get(expr, expr)
        case Call() | PyCall():
            return replace(expr, args=tuple(substitute(arg, replacements) for arg in expr.args))
        case Lambda():
            return replace(expr, body=substitute(expr.body, replacements))
        case Let():
            value, body = (substitute(part, replacements) for part in operands(expr))
            return Let(expr.variable, value, body)
    return expr


@dataclass(frozen=True)
class SortKey:
    expr: Expr
    descending: bool = False
    nulls_first: bool = True


@dataclass(frozen=True)
class Aggregation:
    """One of DuckDB's aggregate functions, with the result cast to `type`.

    `merge` is a template that folds partial results of that type, such as "sum({0})". It is the
    combiner: without it the rows are shuffled as they are. A mean is a sum over a count.
    """

    function: str
    args: tuple[Expr, ...]
    type: Type
    merge: str | None = None
    distinct: bool = False
    filter: Expr | None = None
    order: tuple[SortKey, ...] = ()

    @property
    def expressions(self) -> tuple[Expr, ...]:
        keys = (key.expr for key in self.order)
        return (*self.args, *keys, *([self.filter] if self.filter else []))


@dataclass(frozen=True)
class Over:
    """A window function. Its template holds {over}, as in "lag({0}, 1) {over}"."""

    template: str
    args: tuple[Expr, ...]
    type: Type
    order: tuple[SortKey, ...] = ()
    frame: str = ""

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (*self.args, *(key.expr for key in self.order))
