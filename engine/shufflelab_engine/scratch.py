"""Temporary directories that are reclaimed even when their process is killed."""

import functools
import os
import shutil
import sqlite3
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path

from shufflelab_engine import machines
from shufflelab_engine.errors import ShufflelabError

_PREFIX = "shufflelab-session-"
_GRACE_SECONDS = 3600
MORE_SPACE = "Free some, or set TMPDIR to a directory on a larger disk and restart."


class SessionDirectory:
    """A private directory, locked for as long as its owner lives.

    The lock is SQLite's, which works on every platform and on NFS.
    """

    def __init__(self, parent: Path) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        lock = _lock(self.path / "lock")
        (self.path / "locked").touch()
        machines.offered.add(str(self.path))
        self.close = weakref.finalize(self, _release, lock, self.path)


def abandoned_sessions(parent: Path) -> list[Path]:
    """The session directories under `parent` whose owner has died."""
    abandoned = []
    for directory in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, sqlite3.OperationalError):
            details = directory.lstat()
            if sys.platform != "win32" and details.st_uid != os.geteuid():
                continue
            # With no marker, its owner is about to lock it, or died while making or removing it.
            if (directory / "locked").exists() or time.time() - details.st_mtime > _GRACE_SECONDS:
                _lock(directory / "lock").close()
                abandoned.append(directory)
    return abandoned


class Scratch:
    """Local space for one job's shuffle and result, freed when nothing refers to it."""

    def __init__(self) -> None:
        try:
            self.path = Path(tempfile.mkdtemp(dir=_process_directory().path))
        except (OSError, sqlite3.Error) as error:
            raise ShufflelabError(f"Cannot use temporary space: {error}. {MORE_SPACE}") from None
        self.close = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@functools.cache
def _process_directory() -> SessionDirectory:
    parent = Path(tempfile.gettempdir())
    for path in abandoned_sessions(parent):
        shutil.rmtree(path, ignore_errors=True)
    return SessionDirectory(parent)


def _lock(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=0, autocommit=True, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        connection.close()
        raise
    return connection


def _release(lock: sqlite3.Connection, path: Path) -> None:
    machines.offered.discard(str(path))
    lock.close()
    shutil.rmtree(path, ignore_errors=True)
