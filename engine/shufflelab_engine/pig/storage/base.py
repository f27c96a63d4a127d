"""What a load function and a store function have to do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import BinaryIO

import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.formats.delimited import as_utf8
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.lines import Lines, join_lines
from shufflelab_engine.formats.misparsed import Declared, Watch
from shufflelab_engine.pig.schema import NUMBERS, Field
from shufflelab_engine.pig.storage.records import Layout, Records
from shufflelab_engine.pig.values import Value
from shufflelab_engine.runtime.counters import CounterName
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Task

type Fields = tuple[Field, ...]
type Create = Callable[[str], AbstractContextManager[BinaryIO]]
"""Opens a file of that name in the output directory."""

WARNINGS = "org.apache.pig.PigWarning"
CONVERSION_FAILED = CounterName(WARNINGS, "FIELD_DISCARDED_TYPE_CONVERSION_FAILED")


class Location(ABC):
    """The path of a LOAD, which need not exist yet."""

    @abstractmethod
    def files(self, missing_ok: bool = False) -> list[InputFile]: ...

    @abstractmethod
    def side_file(self, name: str) -> bytes | None:
        """A hidden file beside the data."""


class Loader(ABC):
    """It is sent to the workers."""

    splittable = True

    def layout(self, declared: Fields, location: Location) -> Layout:
        return Layout(declared)

    @abstractmethod
    def read(self, split: FileSplit, layout: Layout, wanted: Sequence[int], task: Task) -> Tables:
        """Tables of the wanted ones among the layout's columns."""


class LineLoader(Loader):
    """Turns lines into records of text, and watches whether they fit what was declared."""

    tags = 0
    """How many of a record's first fields do not come from its line."""

    @abstractmethod
    def records(self, chunks: Iterator[Lines], split: FileSplit, watch: Watch) -> Iterator[Records]:
        """A row that is to be blamed on its line must have that line's place in the chunk."""

    def declared(self, plain: Declared) -> Declared:
        return plain

    def read(self, split: FileSplit, layout: Layout, wanted: Sequence[int], task: Task) -> Tables:
        fields = layout.fields[self.tags :]
        declared = Declared(
            None,
            tuple(field.name or f"${n}" for n, field in enumerate(fields)),
            frozenset(n for n, field in enumerate(fields) if field.type in NUMBERS),
            least_width=0 if fields else max(wanted, default=0) - self.tags,
        )
        watch = Watch(split.file, self.declared(declared), task.output.remarks)

        def chunks() -> Iterator[Lines]:
            for lines in split.lines(task):
                watch.see(lines)
                yield as_utf8(lines)

        def complain(position: int, texts: pa.Array, failed: pa.Array, cut: pa.Array) -> None:
            if len(failed):
                task.count(CONVERSION_FAILED, len(failed))
            for report, rows in ((watch.unreadable, failed), (watch.truncated, cut)):
                for row in rows[:20].to_pylist() if position >= self.tags else ():
                    report(row, position - self.tags, texts[row].as_py())

        for records in self.records(chunks(), split, watch):
            yield layout.table(records, wanted, complain)


class Storer(ABC):
    """By default it writes its one column as the lines of a part file."""

    overwrites = False
    is_text = True

    @abstractmethod
    def columns(self, row: Value) -> Sequence[Expr]:
        """What `write` gets."""

    def write(self, tables: Tables, fields: Fields, create: Create, task: Task) -> None:
        with create(task.part_name) as part:
            part.write(self.header(fields))
            for table in tables:
                part.write(join_lines(table[0]))

    def header(self, fields: Fields) -> bytes:
        return b""

    def side_files(self, fields: Fields) -> dict[str, str]:
        return {}
