"""Functions over windows. Those that partition alike share a shuffle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from shufflelab_engine.dataflow.expressions import Column, Expr, Over, SortKey, columns_in
from shufflelab_engine.dataflow.plan import Columns, Plan, Sort, Window, extend
from shufflelab_engine.dataflow.types import DATE, Type
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive import types
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.registry import AGGREGATES, WINDOWS, slots
from shufflelab_engine.hive.functions.windows import UNFRAMED
from shufflelab_engine.hive.syntax import (
    Apply,
    Bound,
    Frame,
    Node,
    WindowSpec,
    map_operands,
    rewrite,
    walk,
)
from shufflelab_engine.hive.timestamps import SECOND

if TYPE_CHECKING:
    from shufflelab_engine.hive.planner.queries import Planner


def with_named_windows(node: Node, named: Mapping[str, WindowSpec]) -> Node:
    def filled(window: WindowSpec, at: int, known: Mapping[str, WindowSpec]) -> WindowSpec:
        if window.base is None:
            return window
        if window.base not in known:
            hint = did_you_mean(window.base, known)
            raise HiveError(f"There is no window {window.base}.{hint}", at)
        others = {name: one for name, one in known.items() if name != window.base}
        base = filled(known[window.base], at, others)
        partition, order = window.partition or base.partition, window.order or base.order
        return WindowSpec(None, partition, order, window.frame or base.frame)

    if isinstance(node, Apply) and node.over:
        node = replace(node, over=filled(node.over, node.at, named))
    return map_operands(node, lambda operand: with_named_windows(operand, named))


@dataclass(frozen=True)
class _Pass:
    keys: list[Expr]
    items: list[tuple[Column, Over]]


class Windows:
    """`rewrite` replaces window functions by columns, which `plan` then computes."""

    def __init__(self, planner: Planner, plan: Plan, keys: Columns, nodes: Sequence[Node]) -> None:
        self._planner, self._plan, self._carried = planner, plan, keys
        self._passes: list[_Pass] = []
        found = (node.over for node in walk(*nodes) if isinstance(node, Apply) and node.over)
        self._first = next(found, None)

    def rewrite(self, node: Node, around: WindowSpec | None = None) -> Node:
        def change(part: Node) -> Node | None:
            if not isinstance(part, Apply) or not (part.name in WINDOWS or part.name in AGGREGATES):
                return None
            # As in Hive, lag and lead may borrow the window of another function.
            borrowed = (around or self._first) if part.name in ("lag", "lead") else None
            if not (window := part.over or borrowed):
                return None
            with located(part.at):
                return Bound(self._call(part, window), at=part.at)

        return rewrite(node, change) if self._first else node

    def plan(self) -> Plan:
        plan = self._plan
        for one in self._passes:
            plan, keys = extend(plan, one.keys)
            plan = Window(plan, keys, tuple(one.items))
            if one is self._passes[-1]:
                order = (*map(SortKey, keys), *one.items[-1][1].order)
                plan = Sort(plan, order, local=True, incidental=True)
        return plan

    def _call(self, node: Apply, window: WindowSpec) -> Expr:
        translate, configuration = self._planner.translate, self._planner.context.configuration
        if node.distinct and node.name in WINDOWS:
            raise HiveError(f"{node.name}() is no aggregate, so it cannot take DISTINCT.")
        args = [translate(self.rewrite(arg, window)) for arg in node.args]
        keys = [*self._carried, *(translate(self.rewrite(key)) for key in window.partition)]
        order = tuple(
            configuration.sort_key(translate(self.rewrite(key.expr)), key) for key in window.order
        )
        frame = _frame(window.frame, order) if window.frame and node.name not in UNFRAMED else ""
        fold = _Fold(self, keys, order, frame, node.distinct)
        return (WINDOWS.get(node.name) or AGGREGATES[node.name])(fold, *args)

    def add(self, keys: list[Expr], over: Over, name: str) -> Column:
        """Join the earliest pass over these keys that has all that the function reads."""
        read, chosen = columns_in(*keys, *over.expressions), None
        for one in reversed(self._passes):
            if any(column in read for column, _ in one.items):
                break
            chosen = one if one.keys == keys else chosen
        if chosen is None:
            self._passes.append(chosen := _Pass(keys, []))
        column = next((column for column, known in chosen.items if known == over), None)
        if column is None:
            chosen.items.append((column := Column(name, over.type), over))
        return column


@dataclass(frozen=True)
class _Fold:
    windows: Windows
    keys: list[Expr]
    order: tuple[SortKey, ...]
    frame: str
    distinct: bool
    can_combine: bool = False

    def __call__(self, function: str, result: Type, *args: Expr, merge: str | None = None) -> Expr:
        name = function.partition("(")[0]
        if name == function:
            function += f"({'DISTINCT ' * self.distinct}{slots(len(args))})"
        over = Over(function + " {over}", args, result, self.order, self.frame)
        return self.windows.add(self.keys, over, name)


def _frame(frame: Frame, order: Sequence[SortKey]) -> str:
    start, end, unit = frame.start, frame.end, 1
    if start is not None and end is not None and start > end:
        raise HiveError("This window's frame starts after its end.")
    if not frame.rows and (start or end):
        if len(order) > 1:
            raise HiveError("A RANGE of so many PRECEDING or FOLLOWING needs one ORDER BY key.")
        kind = order[0].expr.type if order else None
        measurable = kind is not None and (kind == DATE or types.is_number(kind))
        # Hive counts timestamps in seconds, and takes unequal texts to be out of any range.
        unit = SECOND if kind == types.TIMESTAMP else int(measurable)

    def bound(offset: int | None, unbounded: str) -> str:
        if offset is None:
            return f"UNBOUNDED {unbounded}"
        side = "PRECEDING" if offset < 0 else "FOLLOWING"
        return f"{abs(offset) * unit} {side}" if offset * unit else "CURRENT ROW"

    kind_of_frame = "ROWS" if frame.rows else "RANGE"
    return f"{kind_of_frame} BETWEEN {bound(start, 'PRECEDING')} AND {bound(end, 'FOLLOWING')}"
