"""Read, compute and shuffle only the columns that something above uses."""

from dataclasses import replace

from shufflelab_engine.dataflow.expressions import Column, columns_in
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Distribute,
    Filter,
    Join,
    Limit,
    Plan,
    Project,
    Scan,
    Sort,
    Union,
    Unnest,
    Window,
    select,
)


def prune_columns(plan: Plan) -> Plan:
    return _exactly(plan, set(plan.columns))


def _exactly(plan: Plan, needed: set[Column]) -> Plan:
    """The plan with no other columns than those needed, in their old order."""
    kept = tuple(column for column in plan.columns if column in needed)
    pruned = _prune(plan, needed)
    return pruned if pruned.columns == kept else select(pruned, kept)


def _prune(plan: Plan, needed: set[Column]) -> Plan:
    """The plan with at least the needed columns."""
    match plan:
        case Scan():
            return replace(plan, wanted=tuple(n for n, c in enumerate(plan.schema) if c in needed))
        case Project():
            items = tuple(item for item in plan.items if item[0] in needed)
            used = columns_in(*(expr for _, expr in items))
            return replace(plan, child=_prune(plan.child, used), items=items)
        case Filter():
            return replace(plan, child=_prune(plan.child, needed | columns_in(plan.condition)))
        case Unnest():
            used = columns_in(*(expr for _, expr in plan.items))
            return replace(plan, child=_prune(plan.child, needed | used))
        case Aggregate():
            kept = tuple(item for item in plan.items if item[0] in needed)
            # With no keys, an aggregation is what makes the one row.
            kept = kept if plan.keys else kept or plan.items[:1]
            used = columns_in(*plan.keys, *(e for _, item in kept for e in item.expressions))
            return replace(plan, child=_exactly(plan.child, used), items=kept)
        case Window():
            windows = tuple(item for item in plan.items if item[0] in needed)
            used = columns_in(*plan.keys, *(e for _, item in windows for e in item.expressions))
            return replace(plan, child=_exactly(plan.child, needed | used), items=windows)
        case Sort():
            used = columns_in(*(key.expr for key in plan.keys))
            return replace(plan, child=_exactly(plan.child, needed | used))
        case Limit():
            return replace(plan, child=_exactly(plan.child, needed))
        case Distribute():
            used = columns_in(*plan.keys, *([plan.partition] if plan.partition else []))
            return replace(plan, child=_exactly(plan.child, needed | used))
        case Join():
            used = needed | columns_in(plan.condition)
            return plan.map_children(lambda side: _exactly(side, used))
        case Union():
            positions = [n for n, column in enumerate(plan.output) if column in needed]
            wanted = [[one.columns[n] for n in positions] for one in plan.inputs]
            inputs = (
                select(_prune(p, set(w)), w) for p, w in zip(plan.inputs, wanted, strict=True)
            )
            output = tuple(plan.output[n] for n in positions)
            return replace(plan, inputs=tuple(inputs), output=output)
    return plan.map_children(prune_columns)
