"""Drop incidental sorts whose order nothing can observe."""

from shufflelab_engine.dataflow.plan import Aggregate, Join, Limit, Plan, Sort, Transform, Window

_ORDER_BLIND = {"count", "count_star", "sum", "min", "max", "bool_and", "bool_or"}


def drop_sorts(plan: Plan, observed: bool = True) -> Plan:
    match plan:
        case Sort(incidental=True) if not observed:
            return drop_sorts(plan.child, False)
        case Sort() | Join():
            observed = False
        case Aggregate():
            observed = any(
                item.function not in _ORDER_BLIND and not item.order for _, item in plan.items
            )
        case Window():
            observed = any(not item.order for _, item in plan.items)
        case Limit() | Transform():
            observed = True
    return plan.map_children(lambda child: drop_sorts(child, observed))
