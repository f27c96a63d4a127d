"""GROUP BY, with its grouping sets, and DISTINCT."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from shufflelab_engine.dataflow.expressions import (
    TRUE,
    Aggregation,
    Call,
    Column,
    Expr,
    Literal,
    SortKey,
    call,
    columns_in,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Distribute,
    Plan,
    Project,
    Sort,
    Union,
    Unnest,
    extend,
    one_row,
    renamed,
)
from shufflelab_engine.dataflow.rules.split_aggregates import split_aggregate
from shufflelab_engine.dataflow.types import BIGINT, BOOLEAN, Array, Type
from shufflelab_engine.hive.configuration import Configuration
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.aggregates import IN_ARRIVAL_ORDER
from shufflelab_engine.hive.functions.registry import AGGREGATES
from shufflelab_engine.hive.planner.correlation import Link
from shufflelab_engine.hive.planner.scope import Entry, Scope
from shufflelab_engine.hive.planner.subqueries import Subqueries
from shufflelab_engine.hive.planner.translate import is_aggregate, qualify
from shufflelab_engine.hive.syntax import Apply, Bound, Node, Select, Subquery, rewrite

if TYPE_CHECKING:
    from shufflelab_engine.hive.planner.queries import Planner

GROUPING_ID = Entry(None, "grouping__id", Column("grouping__id", BIGINT), "named")
ROW_NUMBER = Call("row_number() OVER ()", (), BIGINT, volatile=True)
_MAX_SET_KEYS = 63


class Grouping:
    """`rewrite` moves expressions above the grouping, and gathers the aggregates for `plan`."""

    def __init__(
        self,
        planner: Planner,
        plan: Plan,
        scope: Scope,
        keys: Sequence[Node],
        sets: Sequence[Sequence[Node]] | None,
        link: Link,
    ) -> None:
        self._configuration, self._scope, self._link = planner.context.configuration, scope, link
        self._below, self._inputs = Subqueries(planner, plan, scope), set(plan.columns)
        self._keys = [key for n, key in enumerate(keys) if key not in keys[:n]]
        self._values = [self._below.value(key) for key in self._keys]
        self._columns = tuple(
            value if isinstance(value, Column) and not sets else Column(_name(value), value.type)
            for value in self._values
        )
        if sets and len(self._keys) > _MAX_SET_KEYS:
            raise HiveError(f"Grouping sets can have up to {_MAX_SET_KEYS} keys.")
        ids = (sum(self._bit(key) for key in self._keys if key not in one) for one in sets or ())
        self._set_ids = list(dict.fromkeys(ids))
        self._id: Expr = Column("grouping__id", BIGINT) if sets else Literal(0, BIGINT)
        self._arguments: list[tuple[Column, Expr]] = []
        self._items: list[tuple[Column, Aggregation]] = []

    def rewrite(self, node: Node, whole: bool = False) -> Node:
        """A constant is taken for the key that it repeats only if it is the `whole` value."""
        if whole and self._set_ids and node in self._keys:
            return Bound(self._columns[self._keys.index(node)], at=node.at)
        return rewrite(node, self._change)

    def scope(self) -> Scope:
        pairs = zip(self._values, self._columns, strict=True)
        return self._scope.through({old: new for old, new in pairs if isinstance(old, Column)})

    def plan(self) -> Plan:
        plan, carried = self._below.plan, self._link.columns
        values, items = self._values, tuple(self._items)
        keys = self._columns + tuple(column for column in carried if column not in self._columns)
        if isinstance(self._id, Column):
            ids = Literal(self._set_ids, Array(BIGINT))
            plan, keys = Unnest(plan, ((self._id, ids),)), (*keys, self._id)
            values = [
                call(f"if({{0}} & {self._bit(key)} = 0, {{1}}, NULL)", value.type, self._id, value)
                for key, value in zip(self._keys, values, strict=True)
            ]
        given = dict(zip(self._columns, values, strict=True)) | dict(self._arguments)
        plan = Project(plan, tuple(({key: key for key in keys} | given).items()))
        if 2 ** len(self._keys) - 1 in self._set_ids and not carried:
            plan = self._with_grand_total(plan)
        if not keys and not items:
            items = ((Column("rows", BIGINT), Aggregation("count_star", (), BIGINT)),)
        if any(item.function == IN_ARRIVAL_ORDER for _, item in items):
            plan, (arrival,) = extend(Distribute(plan, keys), [ROW_NUMBER])
            items = tuple((column, _in_order(item, arrival)) for column, item in items)
        return _aggregate(Aggregate(plan, keys, items), self._configuration)

    def fold(self, item: Aggregation) -> Expr:
        if item.function == "count_star" and self._set_ids:
            item = replace(item, function="count", args=(TRUE,))
        # Constants after the first argument are options, such as a percentile's fraction.
        args = (
            arg if n and isinstance(arg, Literal) else _slot(self._arguments, arg, _name(arg))
            for n, arg in enumerate(item.args)
        )
        name = item.function.removesuffix("_star").partition("(")[0]
        column = _slot(self._items, replace(item, args=tuple(args)), name)
        if name == "count" and self._link.condition != TRUE:
            return call("coalesce({0}, 0)", BIGINT, column)
        return column

    def _change(self, node: Node) -> Node | None:
        if isinstance(node, Bound) and not columns_in(node.expr):
            return node
        if node in self._keys:
            return Bound(self._columns[self._keys.index(node)], at=node.at)
        match node:
            case Apply() if is_aggregate(node):
                args = [self._below.value(arg) for arg in node.args]
                with located(node.at):
                    return Bound(
                        AGGREGATES[node.name](_Fold(self, node.distinct), *args), at=node.at
                    )
            case Apply(name="grouping"):
                return Bound(self._grouping(node), at=node.at)
            case Bound(expr=GROUPING_ID.column):
                return Bound(self._id, at=node.at)
            case Bound(expr=Column() as column) if column in self._inputs:
                raise HiveError(self._not_a_key(column), node.at)
            case Subquery(query=Select(where=Node() as where) as query):
                # WHERE has no aggregates of its own, so any that it holds are this query's.
                query = replace(query, where=rewrite(where, self._outer_aggregate))
                return replace(node, query=query, args=tuple(map(self.rewrite, node.args)))
        return None

    def _outer_aggregate(self, node: Node) -> Node | None:
        return self._change(qualify(node, self._scope)) if is_aggregate(node) else None

    def _grouping(self, node: Apply) -> Expr:
        if not node.args or any(arg not in self._keys for arg in node.args):
            raise HiveError("grouping() takes keys of GROUP BY.", node.at)
        bits = (
            f"sign({{0}} & {self._bit(arg)}) * {2**place}"
            for place, arg in enumerate(reversed(node.args))
        )
        return call(" + ".join(bits), BIGINT, self._id)

    def _bit(self, key: Node) -> int:
        return 1 << (len(self._keys) - 1 - self._keys.index(key))

    def _with_grand_total(self, plan: Plan) -> Plan:
        """A row of NULLs, which aggregates ignore, so that the total is there with no input too."""
        total = 2 ** len(self._keys) - 1
        blanks = [Literal(total if c is self._id else None, c.type) for c in plan.columns]
        return Union((renamed(plan), extend(one_row(), blanks)[0]), plan.columns)

    def _not_a_key(self, column: Column) -> str:
        name = next((e.name for e in self._scope.entries if e.column is column), column.name)
        message = f"{name} is neither a key of GROUP BY nor inside an aggregate such as max()."
        if any(isinstance(value, Literal) and value.type != BOOLEAN for value in self._values):
            message += (
                " GROUP BY 1 means a position only after SET hive.groupby.position.alias=true."
            )
        return message


@dataclass(frozen=True)
class _Fold:
    grouping: Grouping
    distinct: bool

    @property
    def can_combine(self) -> bool:
        return not self.distinct

    def __call__(self, function: str, result: Type, *args: Expr, merge: str | None = None) -> Expr:
        merge = None if self.distinct else merge
        return self.grouping.fold(Aggregation(function, args, result, merge, self.distinct))


def distinct(plan: Plan, configuration: Configuration) -> Plan:
    return _aggregate(Aggregate(plan, plan.columns), configuration)


def _aggregate(plan: Aggregate, configuration: Configuration) -> Plan:
    combine = configuration.flag("hive.map.aggr")
    if configuration.flag("hive.groupby.skewindata") and plan.keys and split_aggregate(plan):
        plan = _spread_first(plan, combine)
    plan = replace(plan, combine=combine and plan.combine)
    # Hive's reducers meet their keys in order.
    order = tuple(map(SortKey, plan.keys))
    return Sort(plan, order, local=True, incidental=True) if order else plan


def _spread_first(plan: Aggregate, combine: bool) -> Aggregate:
    """Deal the rows out evenly, so that each reducer takes its share of a hot key."""
    rows = plan.child
    for spreads in (False, True) if combine else (True,):
        if spreads:
            rows, salt = extend(rows, [ROW_NUMBER])
            rows = Distribute(rows, salt)
        halves = split_aggregate(replace(plan, child=rows))
        assert halves
        rows, plan = halves
        # What merges partial results can merge its own.
        items = ((c, i if i.distinct else replace(i, merge=i.function)) for c, i in plan.items)
        plan = replace(plan, items=tuple(items))
    return replace(plan, child=rows, combine=False)


def _in_order(item: Aggregation, arrival: Column) -> Aggregation:
    if item.function != IN_ARRIVAL_ORDER:
        return item
    return replace(item, order=(SortKey(item.args[0] if item.distinct else arrival),))


def _slot[T: (Expr, Aggregation)](slots: list[tuple[Column, T]], value: T, name: str) -> Column:
    """The column that holds the value, which is added if it is new."""
    column = next((column for column, known in slots if known == value), None)
    if column is None:
        slots.append((column := Column(name, value.type), value))
    return column


def _name(value: Expr) -> str:
    return ", ".join(sorted(column.name for column in columns_in(value))) or "constant"
