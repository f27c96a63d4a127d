"""FROM: tables, views, subqueries, lateral views and their joins."""

from dataclasses import replace
from typing import TYPE_CHECKING

from shufflelab_engine.hive.errors import HiveError, located
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.joins import join
from shufflelab_engine.hive.planner.row_makers import generate
from shufflelab_engine.hive.planner.scans import VIRTUAL_NAMES, sampled, scan
from shufflelab_engine.hive.planner.scope import Relation, Scope
from shufflelab_engine.hive.planner.translate import qualify
from shufflelab_engine.hive.syntax import (
    Derived,
    From,
    Joined,
    LateralView,
    Name,
    Select,
    TableRef,
    walk,
)
from shufflelab_engine.hive.tables import Table

if TYPE_CHECKING:
    from shufflelab_engine.hive.planner.queries import Planner


def plan_source(planner: Planner, source: From, query: Select) -> Relation:
    match source:
        case TableRef():
            with located(source.table.at):
                relation = _named(planner, source, _reads_virtual_columns(query))
                return sampled(planner, relation, source.sample) if source.sample else relation
        case Derived():
            return planner.plan(source.query).aliased(source.alias, source.names)
        case Joined():
            left, right = (plan_source(planner, s, query) for s in (source.left, source.right))
            return join(planner, left, right, source, query.map_joined)
        case LateralView():
            rows = plan_source(planner, source.source, query)
            scope, function = Scope(rows.entries), source.function
            args = [planner.translate(qualify(arg, scope)) for arg in function.args]
            made = generate(rows.plan, function, args, source.names, source.outer)
            return Relation(made.plan, rows.entries + made.aliased(source.alias).entries)


def _named(planner: Planner, source: TableRef, virtual: bool) -> Relation:
    name, alias = source.table, source.alias or source.table.name
    if name.database is None and name.name in planner.common_tables:
        common, at_definition = planner.common_tables[name.name]
        return at_definition().plan(common.query).aliased(alias, common.names)
    table = planner.context.table(name, planner.database, also=planner.common_tables)
    if table.view:
        return _view(planner, table).aliased(alias, [field.name for field in table.columns])
    return scan(planner.context, table, alias, virtual)


def _view(planner: Planner, table: Table) -> Relation:
    view = table.view
    assert view
    if table.full_name in planner.views:
        raise HiveError(f"The view {table.name} is defined in terms of itself.")
    views = (*planner.views, table.full_name)
    try:
        inside = replace(planner, database=view.database, common_tables={}, views=views)
        relation = inside.plan(Parser(view.query).query())
    except HiveError as error:
        raise HiveError(f"In the view {table.name}: {error}") from None
    if relation.names == list(view.selected):
        return relation
    # Its * stands for the columns that the tables had when the view was made.
    entries = {entry.name: entry for entry in relation.entries}
    if lost := [name for name in view.selected if name not in entries]:
        raise HiveError(f"The view {table.name} needs the column {lost[0]}, which is gone.")
    return Relation(relation.plan, tuple(entries[name] for name in view.selected))


def _reads_virtual_columns(query: Select) -> bool:
    keys = (key.expr for key in (*query.tail.order, *query.tail.sort))
    nodes = [
        *(item.expr for item in query.items),
        query.where,
        query.having,
        *query.group_by,
        *keys,
    ]
    found = walk(*filter(None, nodes))
    return any(isinstance(node, Name) and node.parts[-1] in VIRTUAL_NAMES for node in found)
