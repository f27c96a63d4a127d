"""Jython is Python 2. These make a UDF that was written for it mean the same in Python 3."""

import ast
import copy
import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

_METHODS = {"iteritems": "items", "iterkeys": "keys", "itervalues": "values"}
_METHODS |= {"has_key": "__contains__"}


def _divide(a: Any, b: Any) -> Any:
    return a // b if isinstance(a, int) and isinstance(b, int) else a / b


def _round(number: float, digits: int = 0) -> float:
    """Halves go away from zero."""
    if math.isfinite(number) and (Fraction(number) * Fraction(10) ** digits).denominator == 2:
        number = math.nextafter(number, math.copysign(math.inf, number))
    return float(round(number, digits))


def _listed(function: Callable[..., Any]) -> Callable[..., list[Any]]:
    return lambda *args: list(function(*args))


NAMES: dict[str, Any] = {
    "unicode": str,
    "basestring": str,
    "long": int,
    "xrange": range,
    "unichr": chr,
    **{function.__name__: _listed(function) for function in (map, filter, zip, range)},
    "reduce": functools.reduce,
    "round": _round,
    "_jython_divide": _divide,
}


def as_python_3(module: ast.Module) -> ast.Module:
    futures = (
        node
        for node in module.body
        if isinstance(node, ast.ImportFrom) and node.module == "__future__"
    )
    floors = not any(alias.name == "division" for node in futures for alias in node.names)
    rewritten: ast.Module = _Rewriter(floors).visit(module)
    return ast.fix_missing_locations(rewritten)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, floors: bool) -> None:
        self._floors = floors

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.attr = _METHODS.get(node.attr, node.attr)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not (self._floors and isinstance(node.op, ast.Div)):
            return node
        return ast.copy_location(_division(node.left, node.right), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if not (self._floors and isinstance(node.op, ast.Div)):
            return node
        old = copy.copy(node.target)
        old.ctx = ast.Load()
        return ast.copy_location(ast.Assign([node.target], _division(old, node.value)), node)


def _division(left: ast.expr, right: ast.expr) -> ast.Call:
    return ast.Call(ast.Name("_jython_divide"), [left, right])
