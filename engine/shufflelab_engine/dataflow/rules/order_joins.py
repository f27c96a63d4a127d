"""Put off a table that nothing links to those before it, so that no product is formed.

FROM a, b, c WHERE a.x = c.x AND b.y = c.y joins a to c, and only then b.
"""

from dataclasses import replace
from typing import TypeGuard

from shufflelab_engine.dataflow.expressions import TRUE, Expr, all_of, columns_in, conjuncts
from shufflelab_engine.dataflow.plan import Join, Plan, select


def order_joins(plan: Plan) -> Plan:
    """The conditions must already have been pushed into their joins."""
    chain = list[Join]()
    while _is_free(below := chain[-1].left if chain else plan):
        chain.append(below)
    if all(join.condition != TRUE for join in chain[1:]):
        return plan.map_children(order_joins)
    terms = [term for join in chain for term in conjuncts(join.condition)]
    joined, waiting = order_joins(below), [order_joins(join.right) for join in reversed(chain)]
    while waiting:
        following = next((one for one in waiting if _linking(terms, joined, one)), waiting[0])
        waiting.remove(following)
        ready = _linking(terms, joined, following) if waiting else terms
        terms = [term for term in terms if term not in ready]
        joined = replace(chain[0], left=joined, right=following, condition=all_of(ready))
    return select(joined, plan.columns)


def _is_free(plan: Plan) -> TypeGuard[Join]:
    """An inner join about which the user has said nothing more."""
    if not isinstance(plan, Join):
        return False
    return (plan.kind, plan.strategy, plan.reducers, plan.partition) == (
        "inner",
        "auto",
        None,
        None,
    )


def _linking(terms: list[Expr], left: Plan, right: Plan) -> list[Expr]:
    ours, theirs = set(left.columns), set(right.columns)
    used = ((term, columns_in(term)) for term in terms)
    return [term for term, read in used if read & ours and read & theirs and read <= ours | theirs]
