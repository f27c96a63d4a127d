"""What an operator is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from shufflelab_engine.dataflow.expressions import Expr, SortKey
from shufflelab_engine.dataflow.plan import Columns, Distribute, Plan, Scan
from shufflelab_engine.events import Note
from shufflelab_engine.pig.aliases import Alias, lineage
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.catalog import unresolved
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.functions.table import fallible
from shufflelab_engine.pig.ordering import ARRIVAL
from shufflelab_engine.pig.properties import Properties
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.schema import LONG
from shufflelab_engine.pig.scope import Scope
from shufflelab_engine.pig.values import Value, literal
from shufflelab_engine.runtime.record import JobRun

_SMALL_BYTES = 4 * 2**20


class Planner(Protocol):
    properties: Properties
    runs: bool
    """Whether the plan is to be run, and not just checked or explained."""

    def relation(self, alias: Alias) -> Relation: ...

    def scalar(self, alias: Alias, pick: Callable[[Value], Value]) -> Value: ...

    def run(self, plan: Plan, name: str) -> JobRun | None:
        """Run a job that the plan depends on. None while the script is only being checked."""

    def note(self, note: Note) -> None: ...


@dataclass(frozen=True)
class Step:
    alias: Alias
    planner: Planner

    @property
    def syntax(self) -> list[Any]:
        return self.alias.operator.children

    @property
    def label(self) -> str:
        return self.alias.text

    @property
    def input(self) -> Relation:
        return self.planner.relation(self.alias.inputs[0])

    @property
    def inputs(self) -> list[tuple[str, Relation]]:
        names = [alias.name for alias in self.alias.inputs]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise PigError(
                1200,
                f"Pig does not accept same alias as input for {self.alias.kind.upper()} "
                f"operation : {repeated}. Make a copy: "
                f"{repeated}2 = FOREACH {repeated} GENERATE *;",
            )
        return [(alias.name, self.planner.relation(alias)) for alias in self.alias.inputs]

    @property
    def reducers(self) -> int | None:
        return self.alias.parallel or self.planner.properties.default_parallel

    @property
    def is_small(self) -> bool:
        """Whether it costs little to mimic an order that Pig gives but does not promise."""
        if not self.planner.runs:
            return True
        loads = (self.planner.relation(one) for one in lineage(self.alias) if one.kind == "load")
        scans = (node for one in loads for node in one.plan.walk() if isinstance(node, Scan))
        return sum(split.size for scan in scans for split in scan.source.splits()) < _SMALL_BYTES

    @property
    def ties(self) -> tuple[SortKey, ...]:
        """Hadoop's sort leaves a few equal rows in the reverse of their order."""
        return (SortKey(ARRIVAL, descending=True),) if self.is_small else ()

    def scope(self, row: Value) -> Scope:
        return Scope(row, self)

    def call(self, name: str, args: Sequence[Value]) -> Value:
        return self.alias.catalog.call(name, args)

    def is_alias(self, name: str) -> bool:
        return name in self.alias.visible

    def scalar(self, alias: str, pick: Callable[[Value], Value]) -> Value:
        self.alias.scalars[alias] = self.alias.visible[alias]
        return self.planner.scalar(self.alias.scalars[alias], pick)

    def partition(self, key: Value) -> Expr | None:
        """PARTITION BY names a Python function of the key and the number of reducers."""
        name = self.alias.partitioner
        if not name or name.endswith(".HashPartitioner"):
            return None
        if not (udf := self.alias.catalog.udf(name)):
            raise unresolved(name, self.alias.catalog.registered)
        reducers = literal(self.reducers or 1, LONG)
        return cast(fallible(in_python(udf, LONG, key, reducers, sees_nulls=True)), LONG).expr

    def partitioned(self, plan: Plan, keys: Columns, key: Value) -> Plan:
        chosen = self.partition(replace(key, name=None))
        return Distribute(plan, keys, self.reducers, chosen) if chosen else plan
