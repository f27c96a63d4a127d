"""Databases: CREATE, ALTER, DROP and USE."""

import posixpath
from dataclasses import replace

from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.parser.columns import comment
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.statements.creating import check_name
from shufflelab_engine.hive.statements.dropping import remove_table
from shufflelab_engine.hive.statements.table import statement
from shufflelab_engine.hive.tables import Database


def database_named(execution: Execution, parser: Parser) -> Database:
    return execution.metastore.database(at=parser.at, name=parser.identifier("a database"))


@statement("use")
def _use(execution: Execution, parser: Parser) -> None:
    parser.take()
    database = parser.last(database_named(execution, parser))
    execution.context.database = database.name


@statement("create database", "create schema")
def _create(execution: Execution, parser: Parser) -> None:
    context = execution.context
    parser.expect("create database", "create schema")
    only_if_new, at, name = parser.accept("if not exists"), parser.at, parser.identifier()
    check_name(name, at)
    remark, warehouse = comment(parser), context.configuration.get("hive.metastore.warehouse.dir")
    url = (
        parser.string()
        if parser.accept("location")
        else posixpath.join(warehouse or "", f"{name}.db")
    )
    properties = parser.properties() if parser.accept("with dbproperties") else {}
    parser.end()
    with execution.metastore.transaction():
        if name not in execution.metastore.databases():
            filesystem, path = context.storage.resolve(url)
            filesystem.makedirs(path, exist_ok=True)
            execution.metastore.save_database(
                Database(name, context.location(url), context.user, remark, properties)
            )
        elif not only_if_new:
            raise HiveError(f"The database {name} already exists. Add IF NOT EXISTS.", at)


@statement("alter database", "alter schema")
def _alter(execution: Execution, parser: Parser) -> None:
    parser.expect("alter database", "alter schema")
    database = database_named(execution, parser)
    match parser.expect("set dbproperties", "set location", "set owner user", "set owner role"):
        case "set dbproperties":
            database = replace(database, properties={**database.properties, **parser.properties()})
        case "set location":
            database = replace(database, location=execution.context.location(parser.string()))
        case _:
            database = replace(database, owner=parser.identifier())
    parser.end()
    execution.metastore.save_database(database)


@statement("drop database", "drop schema")
def _drop(execution: Execution, parser: Parser) -> None:
    context, metastore = execution.context, execution.metastore
    parser.expect("drop database", "drop schema")
    quiet = parser.accept("if exists")
    at, name = parser.at, parser.identifier("a database")
    cascades = parser.last(parser.accept("cascade", "restrict") == "cascade")
    if name == "default":
        raise HiveError("The default database cannot be dropped.", at)
    with metastore.transaction():
        if quiet and name not in metastore.databases():
            return
        tables, location = metastore.tables(name), metastore.database(name, at).location
        if tables and not cascades:
            raise HiveError(f"{name} still has {len(tables)} table(s). CASCADE drops them too.", at)
        for table in tables:
            remove_table(context, table)
        # External tables' files, and anything else that lies there, are not the database's.
        filesystem, path = context.storage.resolve(location)
        if not filesystem.find(path):
            context.committer.remove(location)
        metastore.drop_database(name)
    if context.database == name:
        context.database = "default"
