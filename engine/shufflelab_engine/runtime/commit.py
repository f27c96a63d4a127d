"""Making a job's files visible: whole, or not at all."""

import hashlib
import os
import posixpath
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.events import Events, Note
from shufflelab_engine.formats.storage import Storage, is_s3
from shufflelab_engine.hdfs.blocks import StagedFile, Staging
from shufflelab_engine.runtime.pool import Executor
from shufflelab_engine.runtime.uploads import upload_all

_SCHEMA = """
CREATE TABLE IF NOT EXISTS magic_outputs (uri TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS foreign_files (uri TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
"""


class OutputExistsError(ShufflelabError):
    pass


class Committer:
    """Outside HDFS it only ever removes files that it wrote and that have not changed since."""

    def __init__(self, storage: Storage, events: Events, executor: Executor) -> None:
        self._storage, self._events, self.executor = storage, events, executor
        self._namenode = storage.hdfs.namenode
        self._home = self._namenode.home
        self._home.create_tables(_SCHEMA)

    @contextmanager
    def staging(self) -> Iterator[Staging]:
        """Where tasks write. Files that are not published by the end are thrown away."""
        with self._namenode.staging() as staging:
            yield staging

    def check_output(self, url: str, rerun: bool = False) -> bool:
        """Refuse an existing output, unless a cell may replace it. Returns whether it exists."""
        filesystem, path = self._storage.resolve(url)
        if not filesystem.exists(path):
            if is_s3(filesystem):
                filesystem.check_bucket(path)
            return False
        uri = self._storage.uri(url)
        written = self._home.query("SELECT fingerprint FROM magic_outputs WHERE uri = ?", uri)
        if rerun and written == [(_tree_fingerprint(filesystem, path),)]:
            return True
        changed = " and has changed since a cell wrote it" if rerun and written else ""
        raise OutputExistsError(
            f"Output directory {uri} already exists{changed}. "
            f"Choose another, or remove it: hdfs dfs -rm -r {url}"
        )

    def publish_output(
        self, url: str, files: Sequence[StagedFile], staging: Staging, rerun: bool = False
    ) -> None:
        """Commit a job's output directory, with its _SUCCESS marker.

        With `rerun`, as from a magic, it replaces what an earlier run of a magic left there.
        """
        with self._home.transaction():
            replacing = self.check_output(url, rerun)
            self.publish(url, [*files, staging.create("_SUCCESS").staged], overwrite=replacing)
            self.note_output(url, rerun, replacing)

    def note_output(self, url: str, rerun: bool, replaced: bool) -> None:
        """Remember whether a cell wrote this output, in the transaction that completes it."""
        uri = self._storage.uri(url)
        self._home.query("DELETE FROM magic_outputs WHERE uri = ?", uri)
        if rerun:
            fingerprint = _tree_fingerprint(*self._storage.resolve(url))
            self._home.query("INSERT INTO magic_outputs VALUES (?, ?)", uri, fingerprint)
        if replaced:
            note = Note("replaced-output", f"Replaced {url}, which a cell had written.")
            self._home.after_commit(lambda: self._events.emit(note))

    def publish(self, url: str, files: Sequence[StagedFile], overwrite: bool = False) -> None:
        """Add files to a directory, under their relative names; `overwrite` empties it first."""
        filesystem, path = self._storage.resolve(url)
        with self._home.transaction():
            if filesystem is not self._storage.hdfs:
                self._publish_foreign(filesystem, path, files, overwrite)
                return
            if overwrite:
                self.remove(url)
            self._namenode.make_directories(path)
            for file in files:
                with self._in_the_home(file) as local:
                    self._namenode.create(posixpath.join(path, file.name), local)

    def remove(self, url: str) -> None:
        """Remove a directory or file, if it exists."""
        filesystem, path = self._storage.resolve(url)
        if not filesystem.exists(path):
            return
        if filesystem is self._storage.hdfs:
            self._namenode.delete(path, recursive=True)
        else:
            self._remove_ours(filesystem, path, self._ours(filesystem, path))

    @contextmanager
    def _in_the_home(self, file: StagedFile) -> Iterator[StagedFile]:
        if not file.machine:
            yield file
            return
        with self.staging() as staging:
            for block in file.blocks:
                file.machine.fetch(str(file.directory / block.name), staging.directory / block.name)
            yield replace(file, directory=staging.directory, machine=None)

    def _publish_foreign(
        self, filesystem: Any, path: str, files: Sequence[StagedFile], overwrite: bool
    ) -> None:
        replaced = self._ours(filesystem, path) if overwrite else []
        targets = {posixpath.join(path, file.name): file for file in files}
        for target in targets:
            if target not in replaced and filesystem.exists(target):
                raise OutputExistsError(
                    f"{target} already exists and shufflelab did not write it. "
                    "Move it away, or choose another directory."
                )
        if is_s3(filesystem):
            upload_all(filesystem, targets, replaced, self.executor)
        else:
            _copy_and_rename(filesystem, path, files)
        self._home.execute_many(
            "REPLACE INTO foreign_files VALUES (?, ?)",
            [(filesystem.unstrip_protocol(t), _fingerprint(filesystem.info(t))) for t in targets],
        )
        if overwrite:
            stale = [name for name in replaced if name not in targets]
            self._remove_ours(filesystem, path, stale, fresh=set(targets))

    def _ours(self, filesystem: Any, path: str) -> list[str]:
        uri = filesystem.unstrip_protocol(path).rstrip("/")
        recorded = self._home.query(
            "SELECT * FROM foreign_files WHERE uri = ?1 OR uri > ?1 || '/' AND uri < ?1 || '0'", uri
        )
        return [
            filesystem.info(name)["name"]
            for name, fingerprint in recorded
            if filesystem.isfile(name) and _fingerprint(filesystem.info(name)) == fingerprint
        ]

    def _remove_ours(
        self, filesystem: Any, path: str, ours: list[str], fresh: set[str] | None = None
    ) -> None:
        for name in ours:
            filesystem.rm_file(name)
            uri = filesystem.unstrip_protocol(name)
            self._home.query("DELETE FROM foreign_files WHERE uri = ?", uri)
            parent = posixpath.dirname(name)
            while len(parent) >= len(path) and _is_empty_directory(filesystem, parent):
                filesystem.rmdir(parent)
                parent = posixpath.dirname(parent)
        if is_s3(filesystem) and _is_empty_directory(filesystem, path):
            filesystem.rmdir(path)
        if fresh:
            tops = {posixpath.join(path, os.path.relpath(f, path).split(os.sep)[0]) for f in fresh}
        else:
            tops = set()
        others = set(filesystem.ls(path, detail=False)) - tops if filesystem.exists(path) else set()
        if others:
            text = f"Kept {len(others)} item(s) in {path} that shufflelab did not write."
            self._events.emit(Note("kept-files", text))


def _is_empty_directory(filesystem: Any, path: str) -> bool:
    return bool(filesystem.isdir(path)) and not filesystem.ls(path)


def _copy_and_rename(filesystem: Any, path: str, files: Sequence[StagedFile]) -> None:
    """The slow copy goes to a hidden name, so that what follows is only renames."""
    is_new = not filesystem.exists(path)
    pending = posixpath.join(
        posixpath.dirname(path) if is_new else path, f"_temporary-{uuid.uuid4().hex}"
    )
    try:
        filesystem.makedirs(pending, exist_ok=True)
        for file in files:
            copy = posixpath.join(pending, file.name)
            filesystem.makedirs(posixpath.dirname(copy), exist_ok=True)
            with filesystem.open(copy, "wb") as output:
                for chunk in file.chunks():
                    output.write(chunk)
        if is_new:
            filesystem.mv(pending, path, recursive=True)
            return
        for file in files:
            target = posixpath.join(path, file.name)
            filesystem.makedirs(posixpath.dirname(target), exist_ok=True)
            filesystem.mv(posixpath.join(pending, file.name), target)
    finally:
        if filesystem.exists(pending):
            filesystem.rm(pending, recursive=True)


def _fingerprint(details: dict[str, Any]) -> str:
    return repr([details.get(field) for field in ("name", "size", "mtime", "ETag")])


def _tree_fingerprint(filesystem: Any, path: str) -> str:
    entries = filesystem.find(path, withdirs=True, detail=True)
    listing = [
        name if entries[name]["type"] == "directory" else _fingerprint(entries[name])
        for name in sorted(entries)
    ]
    return hashlib.sha256(repr(listing).encode()).hexdigest()
