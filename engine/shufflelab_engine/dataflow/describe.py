"""A plan's operators in words, for EXPLAIN and the report."""

from collections.abc import Iterable

from shufflelab_engine.dataflow.expressions import Column, columns_in
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Plan,
    Project,
    Scan,
    Sort,
    Window,
)
from shufflelab_engine.dataflow.rules.split_aggregates import MAPPED
from shufflelab_engine.dataflow.stages import Broadcast, Shuffled


def operators(fragment: Plan) -> list[tuple[str, str]]:
    """A fragment's operators in the order that rows meet them, as (name, detail)."""
    earlier = [one for child in fragment.children for one in operators(child)]
    described = _describe(fragment)
    if described is None or (earlier and earlier[-1][0] == described[0] == "Select"):
        return earlier if described is None else [*earlier[:-1], described]
    return [*earlier, (described[0], fragment.label or described[1])]


def _describe(node: Plan) -> tuple[str, str] | None:
    match node:
        case Scan():
            return "Scan", node.source.describe()
        case Shuffled() | Broadcast():
            return None
        case Project() if all(isinstance(expr, Column) for _, expr in node.items):
            return None
        case Project():
            return "Select", _listed(node.columns)
        case Filter():
            return "Filter", "on " + _listed(sorted(columns_in(node.condition), key=lambda c: c.id))
        case Aggregate():
            name = "Combine" if MAPPED in node.columns else "Group" if node.items else "Distinct"
            return name, f"by {_listed(node.keys)}" if node.keys else "all rows"
        case Window():
            return "Window", f"by {_listed(node.keys)}" if node.keys else "all rows"
        case Join(right=Broadcast(stage=stage)):
            return "Map join", f"{node.kind}, with the output of stage {stage.number}"
        case Join():
            return "Join", node.kind
        case Sort():
            used = (column for key in node.keys for column in columns_in(key.expr))
            return None if node.incidental else ("Sort", f"by {_listed(used)}")
        case Limit():
            return "Limit", str(node.count)
    return type(node).__name__, ""


def _listed(columns: Iterable[Column]) -> str:
    return ", ".join(dict.fromkeys(column.name for column in columns))
