"""Each relational operator, as a function from a step to a relation."""

from collections.abc import Callable

from shufflelab_engine.pig.operators import combining, foreach, grouping, joins, rows, streaming
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.storage import load

OPERATORS: dict[str, Callable[[Step], Relation]] = {
    "load": lambda step: load(step.alias, step.planner.properties.split_bytes, step.planner.runs),
    "same": lambda step: step.input,
    "filter": rows.filter_rows,
    "otherwise": rows.otherwise,
    "assertion": rows.assertion,
    "sample": rows.sample,
    "limit": rows.limit,
    "order": rows.order,
    "rank": rows.rank,
    "foreach": foreach.foreach,
    "group": grouping.group,
    "cube": grouping.cube,
    "distinct": grouping.distinct,
    "join": joins.join,
    "cross": joins.cross,
    "union": combining.union,
    "stream": streaming.stream,
}
