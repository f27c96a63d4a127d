"""Joins, and the choice of a map join by a hint or by matching buckets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from shufflelab_engine.dataflow.expressions import (
    EQUALS,
    TRUE,
    Call,
    Expr,
    all_of,
    conjuncts,
)
from shufflelab_engine.dataflow.plan import Filter, Join, JoinKind, Plan, extend
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.functions.logic import coalesce, compare, condition
from shufflelab_engine.hive.planner.scope import Bucketing, Entry, Relation, Scope
from shufflelab_engine.hive.planner.subqueries import Subqueries
from shufflelab_engine.hive.planner.translate import qualify
from shufflelab_engine.hive.storage.splits import in_matching_buckets
from shufflelab_engine.hive.syntax import Joined, Subquery, walk

if TYPE_CHECKING:
    from shufflelab_engine.hive.planner.queries import Planner


def join(
    planner: Planner, left: Relation, right: Relation, source: Joined, hinted: Sequence[str]
) -> Relation:
    kind, entries = cast(JoinKind, source.kind), left.entries + right.entries
    if twice := _aliases(left) & _aliases(right):
        raise HiveError(f"{min(twice)} is on both sides of a join. Give each side an alias.")
    scope, test = Scope(entries), cast(Expr, TRUE)
    if source.condition:
        node = qualify(source.condition, scope)
        if kind == "inner" and any(isinstance(part, Subquery) for part in walk(node)):
            subqueries = Subqueries(planner, Join(left.plan, right.plan), scope)
            terms = subqueries.terms(node)
            return Relation(Filter(subqueries.plan, all_of(terms)), entries)
        with located(node.at):
            test = condition(planner.translate(node))
    pairs = [
        [planner.translate(Scope(side.entries).resolve(name)) for side in (left, right)]
        for name in source.using
    ]
    test = all_of([test, *(compare("=", *pair) for pair in pairs)])
    plan: Plan = _with_strategy(
        planner, Join(left.plan, right.plan, kind, test), left, right, hinted
    )
    if kind in ("semi", "anti"):
        return Relation(plan, left.entries)
    if pairs:
        merged = [
            coalesce(a, b) if kind == "full" else b if kind == "right" else a for a, b in pairs
        ]
        plan, columns = extend(plan, merged)
        names = [name.parts[0] for name in source.using]
        others = (replace(e, reach="qualified") if e.name in names else e for e in entries)
        entries = (*map(partial(Entry, None), names, columns), *others)
    return Relation(plan, entries)


def _with_strategy(
    planner: Planner, plan: Join, left: Relation, right: Relation, hinted: Sequence[str]
) -> Join:
    configuration = planner.context.configuration
    if plan.kind == "full":
        return plan
    if configuration.flag("hive.ignore.mapjoin.hint"):
        hinted = ()
    if plan.kind == "inner" and hinted and _aliases(left) <= set(hinted):
        plan, left, right = replace(plan, left=plan.right, right=plan.left), right, left
    by_buckets = configuration.flag("hive.optimize.bucketmapjoin")
    by_buckets = by_buckets or configuration.flag("hive.auto.convert.sortmerge.join")
    if by_buckets and (shared := _shared_buckets(left.bucketing, right.bucketing, plan.condition)):
        label = f"{plan.kind}, bucket to bucket"
        pairing = partial(in_matching_buckets, shared)
        return replace(plan, strategy="broadcast", pairing=pairing, label=label)
    small = left if plan.kind == "right" else right
    return (
        replace(plan, strategy="broadcast") if hinted and _aliases(small) <= set(hinted) else plan
    )


def _shared_buckets(left: Bucketing | None, right: Bucketing | None, test: Expr) -> int:
    """Matching rows are in buckets that are equal modulo this number, unless it is 0."""
    if not (left and right and left.version == right.version and len(left.keys) == len(right.keys)):
        return 0
    equal = [t.args for t in conjuncts(test) if isinstance(t, Call) and t.template == EQUALS]
    alike = all(
        a.type == b.type and ((a, b) in equal or (b, a) in equal)
        for a, b in zip(left.keys, right.keys, strict=True)
    )
    fewer, more = sorted((left.count, right.count))
    return fewer if alike and more % fewer == 0 else 0


def _aliases(relation: Relation) -> set[str]:
    return {entry.table for entry in relation.entries if entry.table}
