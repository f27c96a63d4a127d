"""Split an aggregation into a partial one, which is the combiner, and a final one."""

from dataclasses import replace

from shufflelab_engine.dataflow.expressions import Aggregation, Column, columns_in
from shufflelab_engine.dataflow.plan import Aggregate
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
