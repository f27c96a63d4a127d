"""UPDATE, DELETE and MERGE. Files never change, so they write their partitions anew."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shufflelab_engine.dataflow.expressions import TRUE, Call, Expr, all_of
from shufflelab_engine.dataflow.plan import (
    Distribute,
    Filter,
    Join,
    Plan,
    Scan,
    Union,
    extend,
    renamed,
)
from shufflelab_engine.dataflow.types import BOOLEAN
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.functions.logic import case, condition, is_true, negated
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.scans import scan
from shufflelab_engine.hive.planner.scope import Relation, Scope, projected
from shufflelab_engine.hive.planner.sources import plan_source
from shufflelab_engine.hive.planner.subqueries import Subqueries
from shufflelab_engine.hive.planner.translate import qualify
from shufflelab_engine.hive.statements.clauses import table_named
from shufflelab_engine.hive.statements.inserting import filled, named_columns, with_defaults
from shufflelab_engine.hive.statements.publishing import Destination
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.storage.source import TableSource
from shufflelab_engine.hive.syntax import Apply, Bound, Field, From, Item, Node, Select, Subquery
from shufflelab_engine.hive.tables import Table
from shufflelab_engine.runtime.record import JobRun

_ONE_MATCH = (
    "if({0} > 1, error('MERGE found more than one source row for a row of the target.'), true)"
)


@dataclass(frozen=True)
class _Action:
    """What happens to a row that passes the test: it gets new values or, with none, it goes."""

    test: Node
    values: dict[Field, Node] | None


class _Rows:
    """Rows whose plan grows with the subqueries of the values taken from them."""

    def __init__(self, execution: Execution, plan: Plan, scope: Scope) -> None:
        self._scope, self._subqueries = scope, Subqueries(execution.planner, plan, scope)

    @property
    def plan(self) -> Plan:
        return self._subqueries.plan

    def value(self, node: Node) -> Expr:
        return self._subqueries.value(qualify(node, self._scope))

    def test(self, node: Node) -> Expr:
        with located(node.at):
            return condition(self.value(node))


@statement("update", "delete", explainable=True)
def _update_or_delete(execution: Execution, parser: Parser) -> None:
    updates = parser.expect("update", "delete from") == "update"
    table, alias = _target(execution, parser)
    values = _assignments(execution, parser, table) if updates else None
    action = _Action(parser.expression() if parser.accept("where") else Bound(TRUE), values)
    parser.end()
    target = scan(execution.context, table, alias)
    source, scope = TableSource(execution.context, table), Scope(target.entries)
    touched = source.restrict(
        [_Rows(execution, target.plan, scope).test(action.test)], target.columns
    )
    names = list(touched.partitions)
    rows = _Rows(execution, Scan(replace(source, only=names), target.columns), scope)
    _replace_rows(execution, table, names, _after([action], rows, table, target, TRUE))


@statement("merge", explainable=True)
def _merge(execution: Execution, parser: Parser) -> None:
    parser.expect("merge into")
    table, alias = _target(execution, parser)
    parser.expect("using")
    source, _, on = parser.source(), parser.expect("on"), parser.expression()
    destination, actions, insert = Destination(execution, table), list[_Action](), None
    while clause := parser.accept("when matched", "when not matched"):
        test = parser.expression() if parser.accept("and") else Bound(TRUE)
        if clause == "when matched":
            updates = parser.expect("then update", "then delete") == "then update"
            actions.append(
                _Action(test, _assignments(execution, parser, table) if updates else None)
            )
            continue
        parser.expect("then insert")
        columns, _ = named_columns(parser, destination), parser.expect("values")
        insert = test, columns, with_defaults(execution, table, columns, parser.row())
        break
    parser.end() if actions or insert else parser.fail("WHEN MATCHED or WHEN NOT MATCHED")
    names = list(execution.metastore.stores(table))
    parts = [_merged(execution, table, alias, source, on, actions)] if actions else []
    if insert:
        target, new = _sides(execution, table, alias, source)
        matches = _Rows(execution, new.plan, Scope(target.entries + new.entries)).test(on)
        rows = _Rows(execution, Join(new.plan, target.plan, "anti", matches), Scope(new.entries))
        wanted, values = (
            rows.test(insert[0]),
            filled(destination, insert[1], [*map(rows.value, insert[2])]),
        )
        added = projected(Filter(rows.plan, wanted), [c.name for c in table.columns], values)
        parts.append(added.converted([column.type for column in table.columns]))
    if not actions:
        execution.perform(destination.work(parts[0].plan, parts[0].columns))
        return
    output = renamed(parts[0].plan).columns
    whole = Relation(Union(tuple(part.plan for part in parts), output), ())
    _replace_rows(execution, table, names, projected(whole.plan, parts[0].names, output))


def compact(execution: Execution, table: Table, names: list[str]) -> None:
    """Merge each partition's small files."""
    _check_rewritable(execution, table)
    rows = scan(execution.context, table, None)
    plan: Plan = Scan(TableSource(execution.context, table, only=names), rows.columns)
    if not table.store.buckets:
        plan = Distribute(plan, rows.columns[len(table.store.columns) :])
    _replace_rows(execution, table, names, replace(rows, plan=plan))


def _target(execution: Execution, parser: Parser) -> tuple[Table, str]:
    with located(parser.at):
        table = table_named(execution, parser)
        if not table.says("transactional"):
            raise HiveError(
                f"{table.name} is not transactional, so its rows cannot change. Create it "
                "STORED AS ORC TBLPROPERTIES ('transactional'='true'), or use INSERT OVERWRITE."
            )
        _check_rewritable(execution, table)
    return table, parser.alias() or table.name


def _check_rewritable(execution: Execution, table: Table) -> None:
    stores = [table.store, *execution.metastore.stores(table).values()]
    if not all(store.bytes_as and store.location.startswith("/") for store in stores):
        raise HiveError(f"This needs {table.name} to be STORED AS ORC or PARQUET, in HDFS.")


def _assignments(execution: Execution, parser: Parser, table: Table) -> dict[Field, Node]:
    def assignment() -> tuple[Field, Node]:
        at, name = parser.at, parser.identifier("a column")
        column = table.column(parser.identifier("a column") if parser.accept(".") else name, at)
        if column in table.partition_columns:
            raise HiveError(f"{column.name} is a partition column, which cannot be updated.", at)
        parser.expect("=")
        return column, with_defaults(execution, table, (column,), (parser.expression(),))[0]

    parser.expect("set")
    return dict(parser.listed(assignment))


def _sides(
    execution: Execution, table: Table, alias: str, source: From
) -> tuple[Relation, Relation]:
    return scan(execution.context, table, alias), plan_source(execution.planner, source, Select(()))


def _merged(
    execution: Execution,
    table: Table,
    alias: str,
    source: From,
    on: Node,
    actions: Sequence[_Action],
) -> Relation:
    target, new = _sides(execution, table, alias, source)
    scope, counted = (
        Scope(target.entries + new.entries),
        _Rows(execution, target.plan, Scope(target.entries)),
    )
    matches = _Rows(execution, target.plan, scope).test(on)
    count = counted.value(Subquery(Select((Item(Apply("count", ())),), source, where=on)))
    checked = Filter(counted.plan, Call(_ONE_MATCH, (count,), BOOLEAN, volatile=True))
    marked, (matched,) = extend(new.plan, [TRUE])
    return _after(
        actions,
        _Rows(execution, Join(checked, marked, "left", matches), scope),
        table,
        target,
        matched,
    )


def _after(
    actions: Sequence[_Action], rows: _Rows, table: Table, old: Relation, matched: Expr
) -> Relation:
    """The table's rows once each that is `matched` has met the first action that it passes."""
    values: list[Expr] = list(old.columns)
    stays: Expr = TRUE
    for action in reversed(actions):
        applies = is_true(all_of([matched, rows.test(action.test)]))
        stays = case(applies, TRUE if action.values else negated(TRUE), stays)
        for n, column in enumerate(table.columns):
            if node := (action.values or {}).get(column):
                with located(node.at):
                    values[n] = case(applies, cast(rows.value(node), column.type), values[n])
            elif values[n] is not old.columns[n]:
                values[n] = case(applies, old.columns[n], values[n])
    return projected(Filter(rows.plan, stays), old.names, values)


def _replace_rows(execution: Execution, table: Table, names: list[str], rows: Relation) -> None:
    context = execution.context

    def contents() -> dict[str, list[object]]:
        stores = context.metastore.stores(context.metastore.refreshed(table))
        return {
            name: [
                block.name for f in context.files(store) if f.located for block in f.located.blocks
            ]
            for name, store in stores.items()
        }

    before = contents()
    work = Destination(execution, table, overwrite=True, emptied=names).work(
        rows.plan, rows.columns
    )

    def finish(run: JobRun) -> None:
        if contents() != before:
            raise HiveError(f"Another session changed {table.name} meanwhile. Run this again.")
        work.finish(run)

    execution.perform(replace(work, finish=finish))
