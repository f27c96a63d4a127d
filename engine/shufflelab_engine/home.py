"""A cluster's home: one directory, and one SQLite database for all of its metadata."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.scratch import SessionDirectory

FORMAT_VERSION = 1
_LOCK_TIMEOUT_SECONDS = 120


class Home:
    """Safe for several threads and several processes at once.

    The NameNode and the metastore share the database, so that one transaction can change both.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self._lock = threading.RLock()
        self._after_commit: list[Callable[[], object]] = []
        self._after_rollback: list[Callable[[], object]] = []
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._open_database()
            self.sessions = self.path / "tmp"
            self.sessions.mkdir(mode=0o700, exist_ok=True)
            self.session = SessionDirectory(self.sessions)
        except (OSError, sqlite3.Error) as error:
            raise ShufflelabError(
                f"Cannot open the cluster home {self.path}: {error}. "
                "Set SHUFFLELAB_HOME, or pass home=, to use another directory."
            ) from None

    def _open_database(self) -> None:
        database = self.path / "cluster.db"
        if not database.exists():
            database.touch(mode=0o600)
        self._db = sqlite3.connect(
            database, timeout=_LOCK_TIMEOUT_SECONDS, autocommit=True, check_same_thread=False
        )
        [(version,)] = self.query("PRAGMA user_version")
        if version > FORMAT_VERSION:
            self._db.close()
            raise ShufflelabError(
                f"The cluster home {self.path} has format {version}, and this shufflelab reads "
                f"up to format {FORMAT_VERSION}. Upgrade shufflelab; the home is untouched."
            )
        # Not WAL, because homes may be on NFS. A journal that keeps its room lets a delete
        # go through when the disk is full.
        self.query("PRAGMA journal_mode = PERSIST")
        self.query(f"PRAGMA journal_size_limit = {2**20}")
        self.query("PRAGMA synchronous = NORMAL")
        if version == 0:
            with self.transaction():
                self.create_tables("CREATE TABLE IF NOT EXISTS settings (name PRIMARY KEY, value)")
                self.query(f"PRAGMA user_version = {FORMAT_VERSION}")

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._translating_errors():
            return self._db.execute(sql, parameters).fetchall()

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._translating_errors():
            self._db.executemany(sql, rows)

    def create_tables(self, script: str) -> None:
        with self.transaction():
            self._db.executescript(script)

    def setting(self, name: str, default: Any = None) -> Any:
        rows = self.query("SELECT value FROM settings WHERE name = ?", name)
        return rows[0][0] if rows else default

    def set_setting(self, name: str, value: object) -> None:
        self.query("REPLACE INTO settings VALUES (?, ?)", name, value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. A nested transaction joins the outer one."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self._after_commit, self._after_rollback = [], []
            committing = False
            try:
                self.query("BEGIN IMMEDIATE")
                yield
                committing = True
                self.query("COMMIT")
            except BaseException:
                # An interrupt can land just after COMMIT, and then nothing may be undone.
                if self._db.in_transaction or not committing:
                    for undo in self._after_rollback:
                        undo()
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")
                raise
            # An action may open a transaction of its own.
            for action in tuple(self._after_commit):
                action()

    def after_commit(self, action: Callable[[], object]) -> None:
        self._after_commit.append(action)

    def after_rollback(self, undo: Callable[[], object]) -> None:
        self._after_rollback.append(undo)

    def close(self) -> None:
        with self._lock:
            self._db.close()
        self.session.close()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
                raise ShufflelabError(f"Cannot use the cluster home {self.path}: {error}") from None
            except UnicodeEncodeError as error:
                raise ShufflelabError(f"The name {error.object!r} is not valid UTF-8.") from None
