"""Reading one split of a table, in a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from shufflelab_engine.dataflow.sources import read_in_pieces
from shufflelab_engine.dataflow.types import BIGINT, STRING
from shufflelab_engine.formats.columnar import Test, open_columnar
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.formats.misparsed import Misfit, Place
from shufflelab_engine.hive.storage import columns
from shufflelab_engine.hive.storage.splits import TableSplit
from shufflelab_engine.hive.storage.text_files import is_splittable, read_text
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.runtime.counters import CounterName
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.task import Task

VIRTUAL = (Field("input__file__name", STRING), Field("block__offset__inside__file", BIGINT))
GROUPS_READ = CounterName("HIVE", "Row groups read")
GROUPS_SKIPPED = CounterName("HIVE", "Row groups skipped")

type _Piece = tuple[list[pa.Array], int, Lines | None]
"""Some rows' wanted columns, their number, and their lines if they are text."""


@dataclass(frozen=True)
class TableReader:
    """The first `width` of the fields are in the files. The others come from the partition."""

    fields: tuple[Field, ...]
    width: int
    wanted: Sequence[int]
    tests: Sequence[Test] = ()

    def __call__(self, task: Task) -> Tables:
        assert isinstance(task.split, TableSplit)
        in_pieces = not task.split.store.bytes_as and is_splittable(task.split.store)
        return read_in_pieces(self._read, task) if in_pieces else self._read(task)

    def _read(self, task: Task) -> Tables:
        split = task.split
        assert isinstance(split, TableSplit)
        stored = [n for n in self.wanted if n < self.width]
        read = self._columnar if split.store.bytes_as else self._text
        for arrays, rows, lines in read(split, stored, task):
            found = dict(zip(stored, arrays, strict=True))
            constants = [*split.partition, pa.scalar(split.file.uri), pa.scalar(split.start)]
            found |= {
                n: pa.repeat(constants[n - self.width], rows)
                for n in self.wanted
                if n >= self.width
            }
            if lines and (offset := len(self.fields) + 1) in found:
                found[offset] = pa.array(lines.offsets())
            yield pa.table({str(n): found[n] for n in self.wanted} or {"": pa.nulls(rows)})

    def _text(self, split: TableSplit, stored: list[int], task: Task) -> Iterator[_Piece]:
        store = split.store
        # A partition made before ADD COLUMNS does not have the new ones.
        present = [n for n in stored if n < len(store.columns)]
        kinds = [self.fields[n].type for n in stored]
        for arrays, lines in read_text(split, present, task):
            arrays += [pa.nulls(len(lines))] * (len(stored) - len(present))
            declared = [store.columns[n].type for n in present] + kinds[len(present) :]
            yield columns.converted(arrays, declared, kinds), len(lines), lines

    def _columnar(self, split: TableSplit, stored: list[int], task: Task) -> Iterator[_Piece]:
        file, store = split.file, split.store
        assert store.bytes_as
        with (
            task.open_counted(file) as stream,
            open_columnar(store.bytes_as, stream, file.path) as opened,
        ):
            names = columns.names_in_file(self.fields[: self.width], store, opened.schema.names)
            if absent := [self.fields[n].name for n in stored if not names[n]]:
                _remark_on(absent[0], opened.schema.names, self.fields, Place(file), task)
            by_name = {
                field.name: (field, name) for field, name in zip(self.fields, names, strict=False)
            }
            tests = [
                replace(test, column=name)
                for test in self.tests
                for field, name in [by_name[test.column]]
                if name and columns.is_stored_as(field.type, opened.schema.field(name).type)
            ]
            groups = opened.groups_in(split.start, split.size, file.size)
            kinds = [self.fields[n].type for n in stored]
            for table in opened.tables([name for n in stored if (name := names[n])], groups, tests):
                task.count(GROUPS_SKIPPED if table is None else GROUPS_READ)
                if table:
                    arrays = [table[names[n]] if names[n] else pa.nulls(len(table)) for n in stored]
                    yield columns.from_file(arrays, kinds), len(table), None


def _remark_on(
    absent: str, names: Sequence[str], fields: Sequence[Field], place: Place, task: Task
) -> None:
    """A file that only lacks a column is older than ADD COLUMNS. One with others is misnamed."""
    if unused := {name.lower() for name in names} - {field.name for field in fields}:
        what = f"it has {', '.join(sorted(unused))}, but no column {absent}, so that is null"
        task.output.remarks.append(Misfit("members", place, what))
