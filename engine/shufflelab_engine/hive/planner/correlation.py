"""Turning the terms of a subquery that read the outer row into the condition of a join."""

from collections.abc import Sequence
from dataclasses import dataclass

from shufflelab_engine.dataflow.expressions import (
    EQUALS,
    NULL_SAFE_EQUALS,
    Call,
    Column,
    Expr,
    all_of,
    call,
    columns_in,
    conjuncts,
    equals,
    substitute,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Columns,
    Filter,
    Join,
    Plan,
    extend,
    renamed,
    select,
)
from shufflelab_engine.dataflow.types import BOOLEAN


@dataclass(frozen=True)
class Link:
    """Which inner rows belong to an outer row. `columns` are the inner ones that it reads."""

    condition: Expr
    columns: Columns


def correlate(
    inner: Plan, terms: Sequence[Expr], outer: Plan | None, needs_keys: bool
) -> tuple[Plan, Link]:
    """Filter `inner` by the terms that are its own, and link it to `outer` by the others.

    With `needs_keys` the link only equates its columns, so the rows can be grouped by them.
    """
    own, linking = list[Expr](), list[Expr]()
    foreign = set(outer.columns if outer else ())
    for term in conjuncts(all_of(terms)):
        (linking if columns_in(term) & foreign else own).append(term)
    inner = Filter(inner, all_of(own)) if own else inner
    used = columns_in(*linking)
    if not (needs_keys and linking and outer):
        return inner, Link(all_of(linking), tuple(c for c in inner.columns if c in used))
    equalities = [found for term in linking if (found := _equality(term, foreign))]
    if len(equalities) == len(linking):
        inner, keys = extend(inner, [inside for _, inside, _ in equalities])
        pairs = zip(equalities, keys, strict=True)
        condition = all_of(call(template, BOOLEAN, out, key) for (template, _, out), key in pairs)
        return inner, Link(condition, tuple(dict.fromkeys(keys)))
    # Otherwise the subquery is joined to each distinct set of the outer values that it reads.
    read = tuple(column for column in outer.columns if column in used)
    values = renamed(Aggregate(select(outer, read), read))
    copies: dict[Column, Expr] = dict(zip(read, values.columns, strict=True))
    joined = Join(inner, values, "inner", substitute(all_of(linking), copies))
    condition = all_of(equals(column, copy, null_safe=True) for column, copy in copies.items())
    return joined, Link(condition, values.columns)


def _equality(term: Expr, foreign: set[Column]) -> tuple[str, Expr, Expr] | None:
    """The comparison, its inner side and its outer side."""
    if isinstance(term, Call) and term.template in (EQUALS, NULL_SAFE_EQUALS):
        for inside, outside in (term.args, term.args[::-1]):
            if not columns_in(inside) & foreign and columns_in(outside) <= foreign:
                return term.template, inside, outside
    return None
