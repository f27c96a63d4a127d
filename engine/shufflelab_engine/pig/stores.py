"""STORE: a relation, a store function and a directory."""

import bz2
import gzip
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, cast

from shufflelab_engine.dataflow.expressions import Column
from shufflelab_engine.dataflow.plan import Plan, Project
from shufflelab_engine.hdfs.blocks import StagedFile, Staging
from shufflelab_engine.pig.aliases import Alias
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.script import Statement
from shufflelab_engine.pig.storage.base import Fields, Storer
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.task import Task

_SUFFIXES = {".gz": ".gz", ".bz2": ".bz2", ".bz": ".bz2"}


@dataclass(frozen=True, eq=False)
class Store:
    alias: Alias
    url: str
    storer: Storer
    statement: Statement

    def plan(self, relation: Relation) -> Plan:
        exprs = self.storer.columns(relation.row)
        return Project(relation.plan, tuple((Column("output", e.type), e) for e in exprs))

    def writer(self, fields: Fields, staging: Staging, compression: str) -> PartWriter:
        """A directory that is named like a compressed file gets compressed parts."""
        suffix = _SUFFIXES.get(posixpath.splitext(self.url)[1], compression)
        return PartWriter(
            self.url, self.storer, fields, staging, suffix if self.storer.is_text else ""
        )

    def side_files(self, fields: Fields, staging: Staging) -> Iterator[StagedFile]:
        for name, text in self.storer.side_files(fields).items():
            with staging.create(name) as file:
                file.write(text.encode())
            yield file.staged


@dataclass(frozen=True)
class Stored:
    """A task's remark on what it wrote."""

    url: str
    rows: int


@dataclass(frozen=True)
class PartWriter:
    url: str
    storer: Storer
    fields: Fields
    staging: Staging
    suffix: str

    def write(self, tables: Tables, task: Task) -> None:
        def counted() -> Tables:
            rows = 0
            for table in tables:
                rows += len(table)
                yield table
            task.output.remarks.append(Stored(self.url, rows))

        self.storer.write(counted(), self.fields, partial(self._create, task), task)

    @contextmanager
    def _create(self, task: Task, name: str) -> Iterator[BinaryIO]:
        name = name.removesuffix(self.suffix) + self.suffix
        with task.create(self.staging, name) as part:
            if name.endswith(".gz"):
                with gzip.GzipFile("", "wb", 6, part, mtime=0) as compressed:
                    yield cast(BinaryIO, compressed)
            elif name.endswith(".bz2"):
                with bz2.BZ2File(part, "wb") as compressed:
                    yield cast(BinaryIO, compressed)
            else:
                yield part
