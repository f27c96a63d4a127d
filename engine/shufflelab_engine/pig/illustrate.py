"""ILLUSTRATE: a few real rows, chosen to show what each step does, followed through every alias.

The pipeline runs in this process on the first rows of each input. For each thing worth showing,
such as a row that a FILTER drops, halving finds the fewest rows that show it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from shufflelab_engine.dataflow.execute import Dataflow
from shufflelab_engine.dataflow.plan import Plan, Scan, select
from shufflelab_engine.dataflow.sources import InlineRows
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.pig.aliases import Alias, lineage
from shufflelab_engine.pig.dumps import dumped, printable
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.planner import Planner
from shufflelab_engine.pig.properties import Properties
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.schema import BagType, Field, TupleType, compact
from shufflelab_engine.pig.storage import load
from shufflelab_engine.runtime.job import JobSpec
from shufflelab_engine.runtime.record import Attempt, JobRun
from shufflelab_engine.runtime.shipping import user_traceback
from shufflelab_engine.runtime.task import Task
from shufflelab_engine.scratch import Scratch

type Row = tuple[Alias, int]
"""A LOAD, and the number of one of its rows."""
type Goal = Callable[[list[Row]], bool]

_SAMPLE_SIZES = (100, 10_000, 200_000)
_MOST_TRIALS = 300
_ROWS_SHOWN = 12
_CELL_WIDTH = 100
_SHRINKING = ("filter", "otherwise", "group", "distinct")


def illustrate(target: Alias, properties: Properties) -> str:
    try:
        return _illustrate(target, properties)
    except ShufflelabError:
        raise
    except Exception as error:
        text = f"Unable to illustrate alias {target.name}.\n{user_traceback(error)}"
        raise PigError(2997, text) from None


def _illustrate(target: Alias, properties: Properties) -> str:
    aliases = lineage(target)
    loads = [alias for alias in aliases if alias.kind == "load"]
    for size in _SAMPLE_SIZES:
        trial = _Trial(properties, {alias: _first_rows(alias, size) for alias in loads})
        rows = [(alias, n) for alias, table in trial.samples.items() for n in range(len(table))]
        goals = [partial(trial.has_rows, alias) for alias in reversed(aliases)]
        goals += [partial(trial.shrinks, alias) for alias in aliases if alias.kind in _SHRINKING]
        possible = [goal for goal in goals if goal(rows)]
        is_whole = all(len(table) < size for table in trial.samples.values())
        if is_whole or len(possible) == len(goals) or (size > 100 and goals[0] in possible):
            break
    chosen: list[Row] = []
    for goal in possible:
        if not goal(chosen):
            chosen += trial.fewest(
                goal, chosen, sorted(set(rows) - set(chosen), key=_in_file_order)
            )
    return "".join(trial.table(alias, chosen) for alias in aliases)


def _in_file_order(row: Row) -> tuple[int, str]:
    return row[1], row[0].name


def _first_rows(alias: Alias, size: int) -> pa.Table:
    plan = load(alias, None, must_exist=True).plan
    scan, scratch = next(node for node in plan.walk() if isinstance(node, Scan)), Scratch()
    read, tables = scan.source.reader(range(len(scan.schema))), list[pa.Table]()
    for split in scan.source.splits():
        for table in read(Task("", "map", 0, 0, "", scratch.path, {}, 0, split)):
            tables.append(table)
            if sum(map(len, tables)) >= size:
                return pa.concat_tables(tables, promote_options="permissive").slice(0, size)
    nothing = pa.table({f"f{n}": pa.nulls(0) for n in range(len(scan.schema))})
    return pa.concat_tables(tables or [nothing], promote_options="permissive")


@dataclass
class _Trial:
    """Runs the pipeline on some of the sampled rows."""

    properties: Properties
    samples: Mapping[Alias, pa.Table]
    count: int = 0

    def has_rows(self, alias: Alias, rows: list[Row]) -> bool:
        return self._size(alias, rows) > 0

    def shrinks(self, alias: Alias, rows: list[Row]) -> bool:
        """Whether a row is dropped, or two become one."""
        return self._size(alias, rows) < sum(self._size(one, rows) for one in alias.inputs)

    def fewest(self, goal: Goal, given: list[Row], candidates: list[Row]) -> list[Row]:
        """Few of the candidates, which meet the goal along with the given rows."""
        if len(candidates) <= 1 or self.count > _MOST_TRIALS:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        if goal(given + first):
            return self.fewest(goal, given, first)
        needed = self.fewest(goal, given + first, second)
        return needed if goal(given + needed) else self.fewest(goal, given + needed, first) + needed

    def table(self, alias: Alias, rows: list[Row]) -> str:
        planner = self._planner(rows)
        relation = printable(planner.relation(alias))
        result = dumped(planner.dataflow.run(relation.plan, ""), relation)
        names, cells = result.preview(_ROWS_SHOWN)
        headings = list(map(_heading, relation.row.schema)) or ["bytearray"] * len(names)
        more = [["..."] * len(names)] * (result.count > len(cells))
        return _drawn(alias.name, headings, [*cells, *more])

    def _size(self, alias: Alias, rows: list[Row]) -> int:
        planner = self._planner(rows)
        self.count += 1
        return planner.dataflow.run(select(planner.relation(alias).plan, ()), "").kept_rows()

    def _planner(self, rows: list[Row]) -> _SamplePlanner:
        tables = {
            alias: table.take(pa.array(sorted(n for of, n in rows if of is alias), pa.int64()))
            for alias, table in self.samples.items()
        }
        return _SamplePlanner(self.properties, tables)


class _SamplePlanner(Planner):
    def __init__(self, properties: Properties, tables: Mapping[Alias, pa.Table]) -> None:
        self.dataflow, self._tables = Dataflow(_ThisProcess(), properties.settings()), tables
        super().__init__(properties, [], self.dataflow.run)

    def relation(self, alias: Alias) -> Relation:
        if alias.kind == "sample":
            return self.relation(alias.inputs[0])
        if alias.kind != "load":
            return super().relation(alias)
        rows, loaded = InlineRows(self._tables[alias]), alias.relation

        def swap(leaf: Plan) -> Plan:
            return replace(leaf, source=rows) if isinstance(leaf, Scan) else leaf

        return replace(loaded, plan=loaded.plan.map_leaves(swap))


class _ThisProcess:
    """Runs a small job with no cluster, and with one reducer."""

    def run(self, spec: JobSpec) -> JobRun:
        splits = [(side, split) for side, one in enumerate(spec.inputs) for split in one.splits]
        run, shuffled = JobRun("", spec, splits), [list[pa.Table]() for _ in spec.inputs]
        for index, (side, split) in enumerate(splits):
            task = Task("", "map", index, 0, "", run.scratch.path, spec.conf, 0, split)
            if spec.shuffle:
                shuffled[side] += spec.inputs[side].mapper.map(task)
            else:
                spec.writer.write(spec.inputs[side].mapper.map(task), task)
                run.maps[index] = _finished(task)
        if spec.shuffle:
            task = Task("", "reduce", 0, 0, "", run.scratch.path, spec.conf, 0)
            spec.writer.write(spec.shuffle.reducer.reduce(list(map(iter, shuffled)), task), task)
            run.reduces[0] = _finished(task)
        return run


def _finished(task: Task) -> Attempt:
    return Attempt(task.kind, task.index, 0, "", None, 0, 0, "succeeded", task.output)


def _heading(field: Field) -> str:
    match field.type:
        case TupleType(fields):
            return f"{field.name or ''}:tuple({','.join(map(_heading, fields))})"
        case BagType(item, name):
            return f"{field.name or ''}:bag{{{_heading(Field(name, item))}}}"
    return compact([field])


def _drawn(name: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    table = [[name + " ", *headings], *(["", *row] for row in rows)]
    table = [
        [c if len(c) <= _CELL_WIDTH else c[: _CELL_WIDTH - 3] + "..." for c in r] for r in table
    ]
    widths = [max(map(len, column)) + 3 for column in zip(*table, strict=True)]
    header, *body = ("| " + "".join(map("{:{}} | ".format, row, widths)) for row in table)
    rule = "-" * (len(header) - 1)
    return "\n".join([rule, header, rule, *body, rule, "", ""])
