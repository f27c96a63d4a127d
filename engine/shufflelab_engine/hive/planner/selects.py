"""One SELECT, clause by clause in the order that rows pass through them."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from shufflelab_engine.dataflow import java_regex
from shufflelab_engine.dataflow.expressions import TRUE, Column, Expr, Literal, SortKey
from shufflelab_engine.dataflow.plan import (
    Columns,
    Distribute,
    Filter,
    Limit,
    Project,
    Sort,
    extend,
    one_row,
    select,
)
from shufflelab_engine.dataflow.types import INT
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.logic import condition
from shufflelab_engine.hive.functions.registry import GENERATORS
from shufflelab_engine.hive.planner.correlation import Link, correlate
from shufflelab_engine.hive.planner.grouping import GROUPING_ID, Grouping, distinct
from shufflelab_engine.hive.planner.row_makers import generate, transform
from shufflelab_engine.hive.planner.scope import Entry, Relation, Scope
from shufflelab_engine.hive.planner.sources import plan_source
from shufflelab_engine.hive.planner.subqueries import Subqueries
from shufflelab_engine.hive.planner.translate import is_aggregate, qualify
from shufflelab_engine.hive.planner.windows import Windows, with_named_windows
from shufflelab_engine.hive.syntax import (
    Apply,
    Bound,
    Name,
    Node,
    Ordering,
    Select,
    Star,
    Tail,
    rewrite,
    walk,
)

if TYPE_CHECKING:
    from shufflelab_engine.hive.planner.queries import Planner


class Block:
    """Making one plans FROM, WHERE and GROUP BY. `finish` plans the rest.

    In a subquery, `link` says which of its rows belong to a row of the `outer` relation.
    """

    items: list[Node]
    having: Node | None
    _qualify: Node | None
    _tail: Tail

    def __init__(self, planner: Planner, query: Select, outer: Relation | None = None) -> None:
        self._planner, self._query = planner, query
        self._configuration = planner.context.configuration
        source = plan_source(planner, query.source, query) if query.source else None
        self.plan = source.plan if source else one_row()
        self._scope = Scope(source.entries if source else ())
        self._where_scope = replace(self._scope, outer=Scope(outer.entries) if outer else None)
        if query.group_by or query.grouping_sets:
            self._scope = Scope([*self._scope.entries, GROUPING_ID])
        self._bind_clauses()
        nodes = self._nodes()
        groups = bool(query.group_by or query.grouping_sets or query.having)
        groups = groups or any(map(is_aggregate, walk(*nodes)))
        windows = any(isinstance(node, Apply) and node.over for node in walk(*nodes))
        self.link = self._where(outer, needs_keys=groups or windows or query.distinct)
        self.is_one_row = groups and not (query.group_by or query.grouping_sets or windows)
        if groups:
            self._group()

    def finish(self) -> Relation:
        """The plan's columns are those of the result, and then those that the link reads."""
        query = self._query
        if self.having:
            self._filter(self.having)
        windows = Windows(self._planner, self.plan, self.link.columns, self._nodes())
        self.items = [windows.rewrite(item) for item in self.items]
        self._qualify = self._qualify and windows.rewrite(self._qualify)
        self._tail = _map_tail(self._tail, windows.rewrite)
        self.plan = windows.plan()
        if self._qualify:
            self._filter(self._qualify)
        if query.script or _is_generator(self.items[0]):
            return self._make_rows()
        values = self.values()
        columns = tuple(Column(n, v.type) for n, v in zip(self._names, values, strict=True))
        outputs, kept = tuple(zip(columns, values, strict=True)), self.link.columns
        if query.distinct:
            projection = Project(self.plan, outputs + tuple((c, c) for c in kept))
            self.plan = distinct(projection, self._configuration)
        else:
            self.plan = Project(self.plan, tuple((c, c) for c in self.plan.columns) + outputs)
        self._finish_tail(_map_tail(self._tail, lambda node: self._selected(node, columns)))
        entries = tuple(map(Entry, self._tables, self._names, columns))
        return Relation(select(self.plan, columns + kept), entries)

    def values(self) -> list[Expr]:
        """The selected values, over `plan`."""
        return [self._value(item) for item in self.items]

    def _bind_clauses(self) -> None:
        query, scope = self._query, self._scope
        expanded = list(self._expand_items())
        self._tables = [table for table, _, _ in expanded]
        self._names = [name for _, name, _ in expanded]
        self.items = [node for _, _, node in expanded]
        aliases = {
            name: node
            for _, name, node in expanded
            if all(other == node for _, n, other in expanded if n == name)
        }
        by_position = self._configuration.flag("hive.groupby.position.alias")

        def key(node: Node) -> Node:
            return (by_position and self._at_position(node)) or qualify(node, scope)

        self._keys = [key(node) for node in query.group_by]
        self._sets = query.grouping_sets and [[*map(key, one)] for one in query.grouping_sets]
        self.having = query.having and self._bind(rewrite(query.having, self._as_key), aliases)
        self._qualify = query.qualify and self._bind(query.qualify, aliases)
        self._tail = Tail()
        if not (query.script or _is_generator(self.items[0])):
            self._tail = _map_tail(query.tail, lambda node: self._bind_key(node, aliases))

    def _bind(self, node: Node, aliases: Mapping[str, Node] | None = None) -> Node:
        return qualify(with_named_windows(node, self._query.windows), self._scope, aliases)

    def _as_key(self, node: Node) -> Node | None:
        """In HAVING, what repeats a key of GROUP BY is that key, even where an alias would fit."""
        if is_aggregate(node):
            return node
        with suppress(HiveError):
            if (bound := qualify(node, self._scope)) in self._keys:
                return bound
        return None

    def _bind_key(self, node: Node, aliases: Mapping[str, Node]) -> Node:
        by_position = self._configuration.flag("hive.orderby.position.alias")
        return (by_position and self._at_position(node)) or self._bind(node, aliases)

    def _at_position(self, node: Node) -> Node | None:
        if not (isinstance(node, Bound) and isinstance(node.expr, Literal)):
            return None
        if node.expr.type != INT or node.expr.value is None:
            return None
        if not 1 <= node.expr.value <= len(self.items):
            raise HiveError(f"The columns are numbered from 1 to {len(self.items)}.", node.at)
        return self.items[int(node.expr.value) - 1]

    def _expand_items(self) -> Iterator[tuple[str | None, str, Node]]:
        """Each result column's table if a * gave it, its name, and its value."""
        for position, item in enumerate(self._query.items):
            node = item.expr
            if (entries := self._matching(node)) is not None:
                yield from ((e.table, e.name, Bound(e.column, at=node.at)) for e in entries)
                continue
            if len(item.names) > 1 and not _is_generator(node):
                raise HiveError("Only a function such as explode() takes several names.", node.at)
            name = item.names[0] if item.names else _own_name(node) or f"_c{position}"
            yield None, name, self._bind(node)

    def _matching(self, node: Node) -> list[Entry] | None:
        """The columns that a * or a regular expression in backticks stands for."""
        if isinstance(node, Star):
            return self._scope.expand(node)
        quoting = self._configuration.text("hive.support.quoted.identifiers")
        if quoting != "none" or not isinstance(node, Name) or re.fullmatch(r"\w+", node.parts[-1]):
            return None
        star = Star(node.parts[-2] if len(node.parts) > 1 else None, at=node.at)
        pattern = java_regex.compiled(f"(?i){node.parts[-1]}")
        return [e for e in self._scope.expand(star) if pattern.fullmatch(e.name)] or None

    def _nodes(self) -> list[Node]:
        tail = self._tail
        keys = [key.expr for key in (*tail.order, *tail.sort)]
        return [*self.items, *filter(None, (self.having, self._qualify)), *keys, *tail.distribute]

    def _where(self, outer: Relation | None, needs_keys: bool) -> Link:
        if not self._query.where:
            return Link(TRUE, ())
        subqueries = Subqueries(self._planner, self.plan, self._scope)
        terms = subqueries.terms(qualify(self._query.where, self._where_scope))
        self.plan, link = correlate(
            subqueries.plan, terms, outer.plan if outer else None, needs_keys
        )
        return link

    def _group(self) -> None:
        keys = [*self._keys, *(key for one in self._sets or () for key in one)]
        grouping = Grouping(self._planner, self.plan, self._scope, keys, self._sets, self.link)
        self.items = [grouping.rewrite(item, whole=True) for item in self.items]
        self.having = self.having and grouping.rewrite(self.having)
        self._qualify = self._qualify and grouping.rewrite(self._qualify)
        self._tail = _map_tail(self._tail, lambda node: grouping.rewrite(node, whole=True))
        self.plan, self._scope = grouping.plan(), grouping.scope()

    def _value(self, node: Node) -> Expr:
        subqueries = Subqueries(self._planner, self.plan, self._scope)
        value, self.plan = subqueries.value(node), subqueries.plan
        return value

    def test(self, node: Node) -> Expr:
        with located(node.at):
            return condition(self._value(node))

    def _filter(self, node: Node) -> None:
        subqueries = Subqueries(self._planner, self.plan, self._scope)
        terms, self.plan = subqueries.terms(node), subqueries.plan
        for term in terms:
            self.plan = Filter(self.plan, term)

    def _make_rows(self) -> Relation:
        query, first = self._query, self.items[0]
        if query.script:
            values = self.values()
            made = transform(self._planner.context, self.plan, values, query.script)
        else:
            assert isinstance(first, Apply)
            if len(self.items) > 1:
                raise HiveError(
                    f"{first.name}() must be alone in SELECT. To keep other columns, write "
                    f"FROM t LATERAL VIEW {first.name}(...) v AS item.",
                    first.at,
                )
            args = [self._value(arg) for arg in first.args]
            made = generate(self.plan, first, args, query.items[0].names)
        self.plan = select(made.plan, made.columns)
        if query.distinct:
            self.plan = distinct(self.plan, self._configuration)
        self._scope, self.items = Scope(made.entries), [Bound(c) for c in made.columns]
        self._finish_tail(_map_tail(query.tail, lambda node: self._bind_key(node, {})))
        return Relation(select(self.plan, made.columns), made.entries)

    def _selected(self, key: Node, columns: Columns) -> Node:
        """A sort key, over the result's columns where it repeats their expressions."""

        def change(node: Node) -> Node | None:
            is_constant = isinstance(node, Bound) and isinstance(node.expr, Literal)
            if node in self.items and not is_constant:
                return Bound(columns[self.items.index(node)], at=node.at)
            if self._query.distinct and isinstance(node, Bound) and not is_constant:
                raise HiveError("After SELECT DISTINCT, only its columns can be keys.", node.at)
            return None

        return rewrite(key, change)

    def _finish_tail(self, tail: Tail) -> None:
        if tail.distribute or tail.sort:
            keys = self._columns(tail.distribute or tuple(key.expr for key in tail.sort))
            self.plan = Distribute(self.plan, keys)
        if tail.sort:
            order = self._order(tail.sort)
            # With LIMIT, Hive sorts the reducers' first rows again in one more reducer.
            self.plan = Sort(self.plan, order, local=tail.limit is None)
        if tail.order:
            if tail.limit is None:
                self._configuration.check_strict("orderby.no.limit", "ORDER BY needs a LIMIT")
            order = self._order(tail.order)
            self.plan = Sort(self.plan, order)
        if tail.limit is not None:
            self.plan = Limit(self.plan, tail.limit, tail.offset)

    def _columns(self, nodes: tuple[Node, ...]) -> Columns:
        values = [self._value(node) for node in nodes]
        self.plan, columns = extend(self.plan, values)
        return columns

    def _order(self, keys: tuple[Ordering, ...]) -> tuple[SortKey, ...]:
        columns = self._columns(tuple(key.expr for key in keys))
        return tuple(map(self._configuration.sort_key, columns, keys))


def _map_tail(tail: Tail, change: Callable[[Node], Node]) -> Tail:
    return replace(
        tail,
        order=tuple(replace(key, expr=change(key.expr)) for key in tail.order),
        sort=tuple(replace(key, expr=change(key.expr)) for key in tail.sort),
        distribute=tuple(map(change, tail.distribute)),
    )


def _is_generator(node: Node) -> bool:
    return isinstance(node, Apply) and node.name in GENERATORS


def _own_name(node: Node) -> str | None:
    match node:
        case Name(parts=(*_, name)) | Apply(name=".", args=(_, Bound(expr=Literal(value=name)))):
            return str(name)
    return None
