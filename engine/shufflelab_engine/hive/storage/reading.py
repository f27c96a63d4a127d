"""Reading one split of a table, in a worker."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from shufflelab_engine.dataflow.types import BIGINT, STRING
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.columnar import Test, open_columnar
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.hive.storage import columns
from shufflelab_engine.hive.storage.serdes import text_serde
from shufflelab_engine.hive.storage.splits import TableSplit
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.hive.tables import Store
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
        serde = text_serde(store.serde, store.options, store.columns)
        kinds = [self.fields[n].type for n in stored]
        header = 0 if split.start else skipped_lines(store, "header")
        for lines in _between(split.lines(task), header, skipped_lines(store, "footer")):
            arrays = serde.read(lines, present)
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


def is_splittable(store: Store) -> bool:
    return skipped_lines(store, "header") < 2 and not skipped_lines(store, "footer")


def skipped_lines(store: Store, end: str) -> int:
    count = store.options.get(name := f"skip.{end}.line.count", "0")
    if not count.isdecimal():
        raise ShufflelabError(f"{name} is a number of lines, not {count!r}.")
    return int(count)


def _between(chunks: Iterator[Lines], header: int, footer: int) -> Iterator[Lines]:
    held: deque[Lines] = deque()
    for lines in chunks:
        if header < len(lines):
            held.append(_part(lines, header, len(lines)))
        header = max(header - len(lines), 0)
        while held and sum(map(len, held)) - len(held[0]) >= footer:
            yield held.popleft()
    if held and (spare := sum(map(len, held)) - footer) > 0:
        yield _part(held[0], 0, spare)


def _part(lines: Lines, first: int, stop: int) -> Lines:
    if first == 0 and stop == len(lines):
        return lines
    starts = lines.bounds[0]
    start, end = int(starts[first]), int(starts[stop]) if stop < len(lines) else None
    return Lines(lines.offset + start, lines.data[start:end])
