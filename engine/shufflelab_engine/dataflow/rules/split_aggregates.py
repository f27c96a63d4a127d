"""Split an aggregation into a partial one, which is the combiner, and a final one."""

from dataclasses import replace

from shufflelab_engine.dataflow.expressions import (
    Aggregation,
    Column,
    Expr,
    Literal,
    call,
    columns_in,
)
from shufflelab_engine.dataflow.plan import Aggregate, Plan, Project
from shufflelab_engine.dataflow.types import BIGINT

MAPPED = Column("mapped", BIGINT)
"""How many rows a partial result stands for."""


def split_aggregate(plan: Aggregate) -> tuple[Aggregate, Aggregate] | None:
    """The two halves, each still over `plan.child`, or None if the rows cannot be combined.

    What a DISTINCT aggregation reads joins the partial's keys, so its repeats go in the map.
    """
    if not plan.combine or not all(item.merge or item.distinct for _, item in plan.items):
        return None
    partials, finals = list[tuple[Column, Aggregation]](), list[tuple[Column, Aggregation]]()
    distinct: set[Column] = set()
    for column, item in plan.items:
        if item.distinct:
            distinct |= columns_in(*item.expressions)
            finals.append((column, item))
        else:
            partial = Column(column.name, item.type)
            partials.append((partial, item))
            finals.append((column, Aggregation(item.merge or "", (partial,), item.type)))
    partials.append((MAPPED, Aggregation("count_star", (), BIGINT)))
    keys = plan.keys + tuple(c for c in plan.child.columns if c in distinct - set(plan.keys))
    first = replace(plan, keys=keys, items=tuple(partials), local=True, label="")
    return first, replace(plan, items=tuple(finals))


def without_combining(fragment: Plan) -> Plan | None:
    """A map's plan with each row as a partial result of its own, if its last step is a combiner."""
    match fragment:
        case Project(child=child):
            inner = without_combining(child)
            return inner and replace(fragment, child=inner)
        case Aggregate(local=True, keys=(_, *_)):
            items = [(c, value) for c, item in fragment.items if (value := _of_one_row(item))]
            if len(items) == len(fragment.items) and MAPPED in fragment.columns:
                return Project(fragment.child, (*((key, key) for key in fragment.keys), *items))
    return None


def _of_one_row(item: Aggregation) -> Expr | None:
    value: Expr
    match item.function, item.args:
        case "count_star", ():
            value = Literal(1, item.type)
        case "count", (argument,):
            value = call(f"CAST({{0}} IS NOT NULL AS {item.type.sql})", item.type, argument)
        case "sum" | "min" | "max", (argument,):
            value = call(f"CAST({{0}} AS {item.type.sql})", item.type, argument)
        case _:
            return None
    nothing = Literal(0 if item.function.startswith("count") else None, item.type)
    return (
        call("if({0}, {1}, {2})", item.type, item.filter, value, nothing) if item.filter else value
    )
