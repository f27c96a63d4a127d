"""Expressions: first their names become columns, and then their functions become typed calls."""

import datetime
import importlib.metadata
from collections.abc import Mapping
from dataclasses import replace

from shufflelab_engine.dataflow.expressions import Expr, Literal
from shufflelab_engine.dataflow.types import BIGINT, DATE
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive import types
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.registry import (
    AGGREGATES,
    GENERATORS,
    SCALARS,
    WINDOWS,
    Function,
)
from shufflelab_engine.hive.planner.scope import Scope, with_fields
from shufflelab_engine.hive.python_values import literal_of
from shufflelab_engine.hive.syntax import Apply, Bound, Name, Node, Star, Subquery, map_operands

OF_THE_SESSION = (
    *("current_database", "current_date", "current_timestamp", "current_user"),
    *("logged_in_user", "version"),
)
_UNSUPPORTED = ("create_union", "extract_union", "in_file", "json_read", "surrogate_key")
_JAVA_ONLY = ("reflect", "reflect2", "java_method")


def is_aggregate(node: Node) -> bool:
    return isinstance(node, Apply) and node.name in AGGREGATES and node.over is None


def function_names(context: Context) -> list[str]:
    tables = (SCALARS, AGGREGATES, WINDOWS, GENERATORS, context.functions, OF_THE_SESSION)
    return sorted(
        {name for table in tables for name in table}
        - {"()", ".", "[]", "<literal>", "<interval>", "void"}
    )


def qualify(node: Node, scope: Scope, aliases: Mapping[str, Node] | None = None) -> Node:
    """Replace names by what they mean, so that `a` and `t.a` compare equal.

    `aliases` come before columns, but after them inside an aggregate.
    """
    aliases = aliases or {}
    match node:
        case Name(parts=(first, *fields)):
            if first in aliases and not (fields and scope.find(node)):
                return with_fields(aliases[first], fields)
            return scope.resolve(node)
        case Star():
            raise HiveError("* cannot be part of this expression.", node.at)
        case Apply(name="count", args=(Star(),), distinct=False):
            node = replace(node, args=())
        case Apply() if any(isinstance(arg, Star) for arg in node.args):
            args: list[Node] = []
            for arg in node.args:
                star = scope.expand(arg) if isinstance(arg, Star) else None
                args += [Bound(entry.column, at=arg.at) for entry in star] if star else [arg]
            node = replace(node, args=tuple(args))
    if aliases and is_aggregate(node):
        columns = {entry.name for entry in scope.entries}
        aliases = {name: value for name, value in aliases.items() if name not in columns}
    return map_operands(node, lambda operand: qualify(operand, scope, aliases))


class Translator:
    """Translates the qualified expressions of one statement, in which the time stands still."""

    def __init__(self, context: Context, functions: Mapping[str, Function[Expr]]) -> None:
        self._functions = functions
        self._context, self._now = context, datetime.datetime.now(datetime.UTC)

    def __call__(self, node: Node) -> Expr:
        if isinstance(node, Bound):
            return node.expr
        if isinstance(node, Subquery):
            raise HiveError("A subquery can stand in SELECT, WHERE and HAVING, not here.", node.at)
        assert isinstance(node, Apply), node
        if not node.args and (value := self._of_the_session(node.name)):
            return value
        function = self._functions.get(node.name) or SCALARS.get(node.name)
        with located(node.at):
            if function is None or node.over or node.distinct:
                raise HiveError(self._why_not(node, function is not None))
            return function(*map(self, node.args))

    def constant(self, node: Node) -> Expr:
        return self(qualify(node, Scope(())))

    def _of_the_session(self, name: str) -> Expr | None:
        match name:
            case "current_database":
                return types.text(self._context.database)
            case "current_user" | "logged_in_user":
                return types.text(self._context.user)
            case "current_date":
                return Literal(self._now.date(), DATE)
            case "current_timestamp":
                milliseconds = self._now.microsecond // 1000
                return literal_of(self._now.replace(microsecond=milliseconds * 1000))
            case "unix_timestamp":
                return Literal(int(self._now.timestamp()), BIGINT)
            case "version":
                return types.text(f"shufflelab {importlib.metadata.version('shufflelab')}")
        return None

    def _why_not(self, node: Apply, is_scalar: bool) -> str:
        name = node.name
        if is_scalar:
            return f"{name}() is no aggregate, so it takes neither DISTINCT nor OVER."
        if name in WINDOWS or (name in AGGREGATES and node.over):
            if not node.over:
                return f"{name}() needs a window: {name}(...) OVER (PARTITION BY ... ORDER BY ...)."
            return "A window function cannot stand here. Compute it in a subquery, or use QUALIFY."
        if name in AGGREGATES:
            return f"The aggregate {name}() cannot stand here. To filter groups, use HAVING."
        if name in GENERATORS:
            return f"{name}() makes rows, so it stands alone in SELECT, or in a LATERAL VIEW."
        if name == "grouping":
            return "grouping() needs GROUP BY."
        if name in _UNSUPPORTED:
            return f"{name}() is not supported."
        if name in _JAVA_ONLY:
            return f"{name}() calls Java, and is not supported. Register a Python function."
        return f"There is no function {name}.{did_you_mean(name, function_names(self._context))}"
