"""Groups whose bags are built only if something needs them.

A grouped bag stays as rows. A nested FILTER, DISTINCT or projection changes which rows it means,
and SUM or COUNT becomes an aggregation over them. Each bag also offers itself as a list, which is
pruned from the plan when nothing reads it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import (
    Aggregation,
    Column,
    Expr,
    Literal,
    Over,
    SortKey,
    all_of,
    call,
    columns_in,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Columns,
    Distribute,
    Filter,
    Plan,
    Sort,
    Window,
)
from shufflelab_engine.pig.ordering import packed, shuffle_order, sort_keys
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.schema import BagType, TupleType
from shufflelab_engine.pig.values import Value, transform, tuple_of

BUILDS_BAG = "bag"


@dataclass(frozen=True)
class Side:
    """One input of a GROUP or COGROUP. `condition` picks its rows out from the others'."""

    alias: str
    row: Value
    condition: Expr | None = None


@dataclass(frozen=True)
class Grouping:
    rows: Plan
    keys: Columns
    key: Value
    sides: tuple[Side, ...]
    label: str
    reducers: int | None = None
    aggregations: tuple[tuple[Column, Aggregation], ...] = ()
    conditions: tuple[Expr, ...] = ()
    obstacle: str | None = None
    """Why no FOREACH over these groups can use the combiner."""

    def relation(self) -> Relation:
        reducer = Reducer(self)
        row = tuple_of(replace(field, grouped=None) for field in reducer.row.fields)
        return Relation(reducer.plan(combine=False), row, self)


class Reducer:
    """Gathers the aggregations that one step asks of the groups."""

    def __init__(self, grouping: Grouping) -> None:
        self.grouping = grouping
        self.sorts_bags = False
        """Pig then sorts by a secondary key, and compares the groups' keys by their values."""
        self._aggregations = list(grouping.aggregations)
        self._obstacles: dict[Column, str | None] = {}
        bags = (
            GroupedBag(self, side.row, side.condition).value(side.alias) for side in grouping.sides
        )
        self.row = tuple_of([grouping.key.named("group"), *bags])

    def add(self, aggregation: Aggregation, obstacle: str | None = None) -> Column:
        column = Column(aggregation.function, aggregation.type)
        self._aggregations.append((column, aggregation))
        self._obstacles[column] = obstacle
        return column

    def place(self, order: Sequence[SortKey]) -> Column:
        """Each row's place in its group, from 1."""
        grouping, column = self.grouping, Column("place", types.BIGINT)
        numbered = ((column, Over("row_number() {over}", (), types.BIGINT, tuple(order))),)
        rows = Window(
            grouping.rows, grouping.keys, numbered, grouping.reducers, label=grouping.label
        )
        self.grouping = replace(grouping, rows=rows)
        return column

    def can_read(self, *exprs: Expr) -> bool:
        """Whether the expressions can be computed from a row before it is grouped."""
        return columns_in(*exprs) <= set(self.grouping.rows.columns)

    def obstacles(self, used: Iterable[Expr]) -> list[str | None]:
        """For each aggregation that is used: why Pig would not combine it, or None."""
        columns = columns_in(*used)
        return [reason for column, reason in self._obstacles.items() if column in columns]

    def where(self, condition: Expr, obstacle: str | None = None) -> Grouping:
        return replace(
            self.grouping,
            aggregations=tuple(self._aggregations),
            conditions=(*self.grouping.conditions, condition),
            obstacle=self.grouping.obstacle or obstacle,
        )

    def plan(self, combine: bool) -> Plan:
        grouping = self.grouping
        plan: Plan = Aggregate(
            *(grouping.rows, grouping.keys, tuple(self._aggregations)),
            combine=combine,
            reducers=grouping.reducers,
            label=grouping.label,
        )
        for condition in grouping.conditions:
            plan = Filter(plan, condition)
        return self._in_key_order(plan) if grouping.keys else plan

    def rows(self, bag: GroupedBag, ties: Sequence[SortKey]) -> Plan:
        """A sorted bag's rows, beside their keys: FLATTEN of it, with no bag ever built."""
        plan, grouping = self.grouping.rows, self.grouping
        if not isinstance(plan, Window | Distribute):
            plan = Distribute(plan, grouping.keys, grouping.reducers, label=grouping.label)
        plan = Filter(plan, bag.condition) if bag.condition else plan
        return self._in_key_order(plan, [*bag.order, *ties])

    def _in_key_order(self, plan: Plan, then: Sequence[SortKey] = ()) -> Plan:
        key, is_cogroup = self.grouping.key, len(self.grouping.sides) > 1
        if is_cogroup:
            then = [*(SortKey(tag, nulls_first=False) for tag in self.grouping.keys[-1:]), *then]
        by = sort_keys(key) if self.sorts_bags and not is_cogroup else shuffle_order(key)
        return Sort(plan, (*by, *then), local=True, incidental=True)


@dataclass(frozen=True)
class GroupedBag:
    reducer: Reducer
    row: Value
    condition: Expr | None = None
    distinct: bool = False
    order: tuple[SortKey, ...] = ()
    obstacle: str | None = None

    def value(self, name: str | None = None) -> Value:
        kind = self._type
        rows = self._list(self.row.expr)
        if self.distinct:
            rows = sort_by(rows, transform(rows, kind.item, lambda item: packed(sort_keys(item))))
        elif self.order:
            rows = sort_by(rows, self._list(packed(self.order)))
        return Value(rows, kind, name, present=True, grouped=self)

    def first(self, count: int) -> Value:
        """The first rows in `order`."""
        own = (
            [SortKey(call("{0} IS NOT TRUE", types.BOOLEAN, self.condition))]
            if self.condition
            else []
        )
        place = self.reducer.place([*own, *self.order])
        is_early = call("{0} <= {1}", types.BOOLEAN, place, Literal(count, types.BIGINT))
        return replace(self.where(is_early), order=(SortKey(place),), obstacle="").value()

    def aggregate(self, function: str, measure: Expr, kind: types.Type) -> Expr:
        merge = (
            None if self.distinct else "sum({0})" if function == "count" else f"{function}({{0}})"
        )
        aggregation = Aggregation(function, (measure,), kind, merge, self.distinct, self.condition)
        return self.reducer.add(aggregation, self.obstacle)

    def blocked(self, obstacle: str | None) -> GroupedBag:
        """The first reason against the combiner stands. An empty one earns no advice."""
        return replace(self, obstacle=obstacle) if self.obstacle is None else self

    def where(self, condition: Expr) -> GroupedBag:
        return replace(self, condition=all_of(filter(None, [self.condition, condition])))

    @property
    def _type(self) -> BagType:
        assert isinstance(self.row.type, TupleType)
        return BagType(self.row.type)

    def _list(self, item: Expr) -> Expr:
        kind = types.Array(item.type)
        gathered = Aggregation("list", (item,), kind, None, self.distinct, self.condition)
        # On small input, Pig's bags hold their rows in the reverse of the file's order.
        return call("list_reverse(coalesce({0}, []))", kind, self.reducer.add(gathered, BUILDS_BAG))


def sort_by(items: Expr, keys: Expr) -> Expr:
    return call("list_select({0}, list_grade_up({1}))", items.type, items, keys)
