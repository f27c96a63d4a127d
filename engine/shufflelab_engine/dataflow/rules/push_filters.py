"""Check each condition as early as it can be: below joins and shuffles, and in the source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from shufflelab_engine.dataflow.expressions import (
    Column,
    Expr,
    Literal,
    all_of,
    columns_in,
    conjuncts,
    is_volatile,
    substitute,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Distribute,
    Filter,
    Join,
    Plan,
    Project,
    Scan,
    Sort,
    Unary,
    Union,
    Unnest,
    Window,
)


def push_filters(plan: Plan, into_inputs: bool = True) -> Plan:
    """Without `into_inputs`, conditions only become those of the inner joins below them."""
    return _Pusher(into_inputs).push(plan, [])


class _Pusher:
    def __init__(self, into_inputs: bool) -> None:
        self._into_inputs = into_inputs

    def push(self, plan: Plan, conditions: list[Expr]) -> Plan:
        match plan:
            case Filter() if not is_volatile(plan.condition):
                return self.push(plan.child, conjuncts(plan.condition) + conditions)
            case Scan() if conditions:
                source = plan.source.restrict(conditions, plan.schema)
                return _filtered(replace(plan, source=source), conditions)
            case Project() if not any(is_volatile(expr) for _, expr in plan.items):
                copied = {c: e for c, e in plan.items if isinstance(e, Column | Literal)}
                return self._through(plan, conditions, copied)
            case Aggregate() | Window() if plan.keys:
                return self._through(plan, conditions, {key: key for key in plan.keys})
            case Sort() | Distribute() | Unnest():
                return self._through(plan, conditions, {c: c for c in plan.child.columns})
            case Union():
                inputs = []
                for one in plan.inputs:
                    theirs = dict(zip(plan.output, one.columns, strict=True))
                    inputs.append(self.push(one, [substitute(c, theirs) for c in conditions]))
                return replace(plan, inputs=tuple(inputs))
            case Join():
                return self._into_join(plan, conditions)
        return _filtered(plan.map_children(lambda child: self.push(child, [])), conditions)

    def _through(self, plan: Unary, conditions: list[Expr], visible: Mapping[Column, Expr]) -> Plan:
        below, above = _split(conditions, visible)
        child = self.push(plan.child, [substitute(condition, visible) for condition in below])
        return _filtered(replace(plan, child=child), above)

    def _into_join(self, join: Join, where: list[Expr]) -> Plan:
        on, left, right = conjuncts(join.condition), list[Expr](), list[Expr]()
        if join.kind == "inner":
            on, where = on + where, []
        if self._into_inputs:
            # WHERE may filter a side whose rows are kept; ON, a side whose rows must match.
            if join.kind in ("left", "semi", "anti"):
                left, where = _split(where, join.left.columns)
            elif join.kind != "full":
                left, on = _split(on, join.left.columns)
            if join.kind == "right":
                right, where = _split(where, join.right.columns)
            elif join.kind != "full":
                right, on = _split(on, join.right.columns)
        pushed = replace(join, left=self.push(join.left, left), right=self.push(join.right, right))
        return _filtered(replace(pushed, condition=all_of(on)), where)


def _split(conditions: list[Expr], columns: Iterable[Column]) -> tuple[list[Expr], list[Expr]]:
    """Those that need only `columns`, and the others."""
    available, inside, outside = set(columns), list[Expr](), list[Expr]()
    for condition in conditions:
        movable = columns_in(condition) <= available and not is_volatile(condition)
        (inside if movable else outside).append(condition)
    return inside, outside


def _filtered(plan: Plan, conditions: Sequence[Expr]) -> Plan:
    return Filter(plan, all_of(conditions)) if conditions else plan
