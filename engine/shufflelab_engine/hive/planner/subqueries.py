"""Subqueries in expressions, as joins."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from shufflelab_engine.dataflow.expressions import (
    TRUE,
    Aggregation,
    Column,
    Expr,
    all_of,
    call,
    substitute,
)
from shufflelab_engine.dataflow.plan import Aggregate, Join, JoinKind, Plan, renamed
from shufflelab_engine.dataflow.types import BIGINT, BOOLEAN
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.logic import any_of, case, compare, condition, is_true
from shufflelab_engine.hive.planner.correlation import correlate
from shufflelab_engine.hive.planner.scope import Relation, Scope
from shufflelab_engine.hive.syntax import (
    Apply,
    Bound,
    Item,
    Name,
    Node,
    Query,
    Select,
    Star,
    Subquery,
    Tail,
    With,
    rewrite,
    terms,
)

if TYPE_CHECKING:
    from shufflelab_engine.hive.planner.queries import Planner

_ROWS = Aggregation("count_star", (), BIGINT, "coalesce(sum({0}), 0)")
_ONLY = "if({0} > 1, error('A subquery that stands for one value gave more than one row.'), {1})"


@dataclass(frozen=True)
class _Rows:
    """A subquery's `values`, in those rows of `plan` that pass `link` with the outer row.

    With no plan, its one row is already joined on, and `link` says whether it exists.
    """

    plan: Plan | None
    link: Expr
    values: list[Expr]


class Subqueries:
    """`plan` grows by a join for each subquery, and keeps its rows and columns."""

    def __init__(self, planner: Planner, plan: Plan, scope: Scope) -> None:
        self._planner, self.plan, self._scope = planner, plan, scope

    def value(self, node: Node) -> Expr:
        def change(part: Node) -> Node | None:
            if not isinstance(part, Subquery):
                return None
            with located(part.at):
                return Bound(self._result(part, *self._open(part)), at=part.at)

        return self._planner.translate(rewrite(node, change))

    def terms(self, where: Node) -> list[Expr]:
        """The terms left to check, once those that a semi join or an anti join can check are."""
        left = []
        for term in terms(where):
            with located(term.at):
                match term:
                    case Subquery() if term.test != "scalar":
                        left.append(self._keep_rows(term, "semi"))
                    case Apply(name="not", args=(Subquery(test="exists") as subquery,)):
                        left.append(self._keep_rows(subquery, "anti"))
                    case _:
                        value = self.value(term)
                        # Hive 4 casts a whole condition that is a number or text.
                        casts = term is where and (
                            types.is_number(value.type) or types.is_text(value.type)
                        )
                        left.append(cast(value, BOOLEAN) if casts else condition(value))
        return left

    def _keep_rows(self, subquery: Subquery, kind: JoinKind) -> Expr:
        args, rows = self._open(subquery)
        matches = all_of([rows.link, _test(subquery, args, rows)])
        if rows.plan is None:
            return matches if kind == "semi" else call("NOT {0}", BOOLEAN, matches)
        self.plan = Join(self.plan, rows.plan, kind, matches)
        return TRUE

    def _open(self, subquery: Subquery) -> tuple[list[Expr], _Rows]:
        args = [self.value(arg) for arg in subquery.args]
        rows = self._rows(self._planner, subquery.query, subquery.test == "exists")
        if subquery.test != "exists" and len(rows.values) != (wanted := max(len(args), 1)):
            raise HiveError(
                f"This subquery must select {wanted} column(s), not {len(rows.values)}."
            )
        return args, rows

    def _rows(self, planner: Planner, query: Query, only_existence: bool) -> _Rows:
        if isinstance(query, With):
            return self._rows(planner.knowing(query.tables), query.body, only_existence)
        if not isinstance(query, Select):
            relation = planner.plan(query)
            return _Rows(relation.plan, TRUE, list(relation.columns))
        if only_existence and query.tail.limit != 0 and not query.tail.offset:
            query = replace(query, tail=Tail())
            if not query.having and all(isinstance(i.expr, Name | Star) for i in query.items):
                query = replace(query, items=(Item(Bound(TRUE)),), distinct=False)
        block = planner.block(query, Relation(self.plan, tuple(self._scope.entries)))
        link = block.link.condition
        if link != TRUE and (query.tail.limit or query.script):
            raise HiveError("A subquery that reads the outer row cannot have LIMIT or TRANSFORM.")
        if block.is_one_row and query.tail.limit is None:
            # An outer row with no inner ones still has its aggregates: NULLs, and a count of 0.
            block.plan = Join(self.plan, block.plan, "left", link)
            exists = is_true(block.test(block.having)) if block.having else TRUE
            values, self.plan = block.values(), block.plan
            return _Rows(None, exists, values)
        relation = block.finish()
        return _Rows(relation.plan, link, list(relation.columns))

    def _result(self, subquery: Subquery, args: list[Expr], rows: _Rows) -> Expr:
        test = _test(subquery, args, rows)
        if rows.plan is None:
            if subquery.test != "scalar":
                return all_of([rows.link, test])
            return case(rows.link, rows.values[0], types.null())
        summarise = partial(self._summarise, rows.plan)
        if subquery.test == "exists":
            return _any(*summarise([rows.link], _ROWS))
        first = rows.values[0]
        unknown: Expr
        if subquery.test == "scalar":
            value = Aggregation("any_value", (first,), first.type, "any_value({0})")
            return call(_ONLY, first.type, *summarise([rows.link], _ROWS, value))
        if subquery.test == "=" and len(args) == 1:
            count, known = summarise(
                [rows.link], _ROWS, replace(_ROWS, function="count", args=(first,))
            )
            unknown = call("{0} > {1} OR {0} > 0 AND {2} IS NULL", BOOLEAN, count, known, args[0])
        else:
            unknown = _any(*summarise([rows.link, call("{0} IS NULL", BOOLEAN, test)], _ROWS))
        found = _any(*summarise([rows.link, test], _ROWS))
        return call("{0} OR if({1}, NULL, false)", BOOLEAN, found, unknown)

    def _summarise(self, inner: Plan, terms: list[Expr], *items: Aggregation) -> list[Column]:
        """Aggregates of the inner rows that pass the terms with each row: NULL if none do."""
        inner, link = correlate(inner, terms, self.plan, needs_keys=True)
        columns = [Column("subquery", item.type) for item in items]
        summary = Aggregate(inner, link.columns, tuple(zip(columns, items, strict=True)))
        # The same subquery may be summarised twice, so each join needs keys of its own.
        copy = renamed(summary)
        copies: dict[Column, Expr] = dict(zip(summary.columns, copy.columns, strict=True))
        self.plan = Join(self.plan, copy, "left", substitute(link.condition, copies))
        return list(copy.columns[len(link.columns) :])


def _test(subquery: Subquery, args: list[Expr], rows: _Rows) -> Expr:
    if subquery.test == "<>" and len(args) > 1:
        return any_of(list(map(partial(compare, "<>"), args, rows.values)))
    return all_of(map(partial(compare, subquery.test), args, rows.values))


def _any(count: Expr) -> Expr:
    return call("coalesce({0}, 0) > 0", BOOLEAN, count)
