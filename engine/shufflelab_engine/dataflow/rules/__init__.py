"""Rewrites that keep a plan's rows and lower its cost."""

from shufflelab_engine.dataflow.plan import Plan
from shufflelab_engine.dataflow.rules.drop_sorts import drop_sorts
from shufflelab_engine.dataflow.rules.order_joins import order_joins
from shufflelab_engine.dataflow.rules.prune_columns import prune_columns
from shufflelab_engine.dataflow.rules.push_filters import push_filters
from shufflelab_engine.dataflow.settings import Settings


def optimize(plan: Plan, settings: Settings) -> Plan:
    plan = push_filters(plan, into_inputs=settings.push_filters)
    plan = drop_sorts(order_joins(plan))
    return prune_columns(plan) if settings.prune_columns else plan
