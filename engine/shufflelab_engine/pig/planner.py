"""From aliases to plans."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import is_volatile
from shufflelab_engine.dataflow.plan import Filter, Limit, Materialize, Plan, Project
from shufflelab_engine.events import Note
from shufflelab_engine.pig.aliases import Alias, lineage
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.operators import OPERATORS
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.printing import text_of
from shufflelab_engine.pig.properties import Properties
from shufflelab_engine.pig.relations import Relation, project
from shufflelab_engine.pig.values import Value, literal
from shufflelab_engine.runtime.record import JobRun

_SHUFFLING = ("group", "cube", "distinct", "join", "cross", "order", "limit", "rank", "stream")
_MOST_REPEATS = 8


def lower(alias: Alias, planner: Checker) -> Relation:
    try:
        return OPERATORS[alias.kind](Step(alias, planner))
    except PigError as error:
        raise alias.blame(error) from None


class Checker:
    """Finds an alias's schema and its mistakes, and reads no data."""

    def __init__(self, properties: Properties) -> None:
        self.properties, self.runs = properties, False

    def relation(self, alias: Alias) -> Relation:
        return alias.relation

    def scalar(self, alias: Alias, pick: Callable[[Value], Value]) -> Value:
        picked = pick(self.relation(alias).row)
        return literal(None, picked.type).named(picked.name)

    def run(self, plan: Plan, name: str) -> JobRun | None:
        return None

    def note(self, note: Note) -> None:
        pass


class Planner(Checker):
    """Plans some targets together. What they share is computed once, if that is worth a job."""

    def __init__(
        self,
        properties: Properties,
        targets: Sequence[Alias],
        run: Callable[[Plan, str], JobRun] | None = None,
    ) -> None:
        super().__init__(properties)
        self._run, self.runs, self._shared = run, bool(run), _shared(targets)
        self._relations: dict[Alias, Relation] = {}
        self._scalars: dict[Alias, tuple[Relation, pa.Table]] = {}
        self.notes: list[Note] = []

    def relation(self, alias: Alias) -> Relation:
        if alias not in self._relations:
            relation = lower(alias, self)
            if alias in self._shared:
                relation = project(relation.plan, relation.row)
                relation = replace(relation, plan=Materialize(relation.plan))
            self._relations[alias] = relation
        return self._relations[alias]

    def scalar(self, alias: Alias, pick: Callable[[Value], Value]) -> Value:
        if not self._run:
            return super().scalar(alias, pick)
        if alias not in self._scalars:
            source = self.relation(alias)
            rows = project(source.plan, source.row)
            tables = self._run(Limit(rows.plan, 2), alias.name).kept_first(2)
            self._scalars[alias] = rows, pa.concat_tables(tables or [pa.table({})])
        rows, table = self._scalars[alias]
        picked = pick(rows.row)
        if len(table) > 1:
            first, second = evaluate([text_of(rows.row)], rows.plan.columns, table)[0].to_pylist()
            raise PigError(
                0,
                f"Scalar has more than one row in the output. 1st : {first:.200}, "
                f"2nd :{second:.200}. {alias.name}.field reads a relation of one row: after a "
                f"JOIN write {alias.name}::field, and after a GROUP use the bag's own name.",
            )
        values = evaluate([picked.expr], rows.plan.columns, table)[0].to_pylist()
        return literal(values[0] if values else None, picked.type).named(picked.name)

    def run(self, plan: Plan, name: str) -> JobRun | None:
        return self._run(plan, name) if self._run else None

    def note(self, note: Note) -> None:
        self.notes.append(note)


def _shared(targets: Sequence[Alias]) -> set[Alias]:
    """The aliases that are read more than once, and are costly or may differ when run again.

    Groups are left out, because keeping them would build their bags.
    """
    ordered, costly = lineage(*targets), set[Alias]()
    for alias in ordered:
        if alias.kind in _SHUFFLING or costly.intersection(alias.inputs) or _varies(alias):
            costly.add(alias)
    reads, shared = Counter(targets), set[Alias]()
    for alias in reversed(ordered):
        if reads[alias] > (1 if alias in costly else _MOST_REPEATS) and not alias.relation.grouping:
            shared.add(alias)
        reads.update(dict.fromkeys(alias.inputs, 1 if alias in shared else reads[alias]))
        reads.update(alias.scalars.values())
    return shared


def _varies(alias: Alias) -> bool:
    match alias.relation.plan:
        case Filter(condition=condition):
            return is_volatile(condition)
        case Project(items=items):
            return any(is_volatile(expr) for _, expr in items)
    return False
