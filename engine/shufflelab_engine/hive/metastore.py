"""The metastore. It shares the NameNode's database, so files and tables change together."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.parser.columns import type_named
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.hive.tables import WAREHOUSE, Buckets, Database, Store, Table, View
from shufflelab_engine.hive.types import type_name
from shufflelab_engine.home import Home

_SCHEMA = """
CREATE TABLE IF NOT EXISTS hive_databases (name TEXT PRIMARY KEY, details TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS hive_tables (
    id INTEGER PRIMARY KEY AUTOINCREMENT, database TEXT NOT NULL, name TEXT NOT NULL,
    session TEXT NOT NULL, details TEXT NOT NULL, UNIQUE (database, name, session)
);
CREATE TABLE IF NOT EXISTS hive_partitions (
    table_id INTEGER NOT NULL, name TEXT NOT NULL, details TEXT NOT NULL,
    PRIMARY KEY (table_id, name)
) WITHOUT ROWID;
"""
_DEFAULT = Database("default", WAREHOUSE, "public", "Default Hive database")


class Metastore:
    """A temporary table belongs to one `session`, where it hides a lasting one of its name."""

    def __init__(self, home: Home) -> None:
        self._home, self.transaction = home, home.transaction
        self.session = f"{home.session.path.name}/{uuid.uuid4().hex[:12]}"
        with home.transaction():
            home.create_tables(_SCHEMA)
            home.query(
                "INSERT OR IGNORE INTO hive_databases VALUES ('default', ?)", _json(_DEFAULT)
            )

    def databases(self) -> list[str]:
        return [name for (name,) in self._home.query("SELECT name FROM hive_databases ORDER BY 1")]

    def database(self, name: str, at: int | None = None) -> Database:
        for (details,) in self._home.query(
            "SELECT details FROM hive_databases WHERE name = ?", name
        ):
            return Database(**json.loads(details))
        raise HiveError(f"There is no database {name}.{did_you_mean(name, self.databases())}", at)

    def save_database(self, database: Database) -> None:
        self._home.query(
            "REPLACE INTO hive_databases VALUES (?, ?)", database.name, _json(database)
        )

    def drop_database(self, name: str) -> None:
        self._home.query("DELETE FROM hive_databases WHERE name = ?", name)

    def tables(self, database: str) -> list[Table]:
        return self._tables("database = ? AND session IN ('', ?)", database, self.session)

    def find(self, database: str, name: str) -> Table | None:
        where = "database = ? AND name = ? AND session IN ('', ?)"
        return next(iter(self._tables(where, database, name, self.session)), None)

    def refreshed(self, table: Table) -> Table:
        for current in self._tables("id = ?", table.id):
            return current
        raise HiveError(f"{table.name} was dropped while this statement ran.")

    def temporary_tables(self) -> list[Table]:
        return self._tables("session = ?", self.session)

    def abandoned_tables(self) -> list[Table]:
        """The temporary tables of processes that have ended."""
        sessions = self._home.query("SELECT DISTINCT session FROM hive_tables WHERE session <> ''")
        ended = [s for (s,) in sessions if not (self._home.sessions / s.partition("/")[0]).exists()]
        return [table for session in ended for table in self._tables("session = ?", session)]

    def save(self, table: Table) -> Table:
        [(number,)] = self._home.query(
            "REPLACE INTO hive_tables VALUES (?, ?, ?, ?, ?) RETURNING id",
            *(table.id or None, table.database, table.name),
            *(self.session if table.temporary else "", _json(table)),
        )
        return replace(table, id=number)

    def drop(self, table: Table) -> None:
        self._home.query("DELETE FROM hive_partitions WHERE table_id = ?", table.id)
        self._home.query("DELETE FROM hive_tables WHERE id = ?", table.id)

    def partition_names(self, table: Table) -> list[str]:
        sql = "SELECT name FROM hive_partitions WHERE table_id = ? ORDER BY name"
        return [name for (name,) in self._home.query(sql, table.id)]

    def stores(self, table: Table, names: Iterable[str] | None = None) -> dict[str, Store]:
        """Its partitions by name. A table with no partition columns has one, called ""."""
        if not table.partition_columns:
            return {"": table.store}
        rows = self._home.query(
            """SELECT name, details FROM hive_partitions WHERE table_id = ?1
               AND (?2 IS NULL OR name IN (SELECT value FROM json_each(?2))) ORDER BY name""",
            *(table.id, None if names is None else json.dumps(list(names))),
        )
        return {name: _store(json.loads(details)) for name, details in rows}

    def save_stores(self, table: Table, stores: Mapping[str, Store]) -> None:
        if "" in stores:
            self.save(replace(table, store=stores[""]))
            return
        rows = [(table.id, name, _json(store)) for name, store in stores.items()]
        self._home.execute_many("REPLACE INTO hive_partitions VALUES (?, ?, ?)", rows)

    def drop_partitions(self, table: Table, names: Iterable[str]) -> None:
        sql = "DELETE FROM hive_partitions WHERE table_id = ? AND name = ?"
        self._home.execute_many(sql, [(table.id, name) for name in names])

    def _tables(self, where: str, *values: object) -> list[Table]:
        sql = f"SELECT id, details FROM hive_tables WHERE {where} ORDER BY name, session DESC"
        return [
            _table(number, json.loads(details))
            for number, details in self._home.query(sql, *values)
        ]


def _json(record: object) -> str:
    def plain(value: object) -> object:
        if isinstance(value, Field):
            return value.name, type_name(value.type, quoted=True), value.comment
        return vars(value)

    return json.dumps(record, default=plain)


def _fields(saved: list[Any]) -> tuple[Field, ...]:
    return tuple(Field(name, type_named(kind), comment) for name, kind, comment in saved)


def _store(saved: dict[str, Any]) -> Store:
    if buckets := saved["buckets"]:
        saved["buckets"] = Buckets(**buckets | {"columns": tuple(buckets["columns"])})
    saved["columns"] = _fields(saved["columns"])
    return Store(**saved)


def _table(number: int, saved: dict[str, Any]) -> Table:
    if view := saved["view"]:
        saved["view"] = View(**view)
    saved |= {"store": _store(saved["store"]), "checks": tuple(saved["checks"]), "id": number}
    saved["partition_columns"] = _fields(saved["partition_columns"])
    return Table(**saved)
