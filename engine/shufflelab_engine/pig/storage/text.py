"""PigStorage, TextLoader and the piggybank's MultiStorage."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.formats.lines import Lines, join_lines
from shufflelab_engine.formats.misparsed import Declared, Watch
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.printing import line_of, text_of
from shufflelab_engine.pig.schema import BYTEARRAY, Field
from shufflelab_engine.pig.storage.base import Create, Fields, LineLoader, Location, Storer
from shufflelab_engine.pig.storage.records import (
    TEXT,
    DelimitedRecords,
    Layout,
    ListRecords,
    Records,
    TaggedRecords,
)
from shufflelab_engine.pig.storage.schema_files import schema_files, stored_schema
from shufflelab_engine.pig.values import Value
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Task

_OPTIONS = ("-schema", "-noschema", "-tagFile", "-tagsource", "-tagPath", "-overwrite")
MAX_MULTI_STORAGE_KEYS = 500


def delimiter_of(options: Sequence[str], default: str = "\t") -> str:
    text = options[0] if options else default
    if escaped := re.fullmatch(r"\\[ux]([0-9a-cA-C]?[0-9a-fA-F]{1,3})", text):
        text = chr(int(escaped[1], 16))
    text = {"": "\t", "\\t": "\t"}.get(text, text)
    if len(text) != 1 or text in "\r\n":
        raise PigError(
            1200,
            f"Delimeter must be a single character, and not a line end: {text!r}. "
            "For a longer one, LOAD with TextLoader and FLATTEN(STRSPLIT(line, 'delimiter')).",
        )
    return text


class PigStorage(LineLoader, Storer):
    def __init__(self, delimiter: str = "\t", options: str = "") -> None:
        self._delimiter = delimiter_of([delimiter])
        self._options = {"-" + word.lstrip("-") for word in options.split() if word[0] == "-"}
        if unknown := min(self._options.difference(_OPTIONS), default=None):
            raise PigError(
                1200, f"Unrecognized option: {unknown}.{did_you_mean(unknown, _OPTIONS)}"
            )
        self.overwrites = "-overwrite" in self._options and "false" not in options.lower()
        self.tags = int(not self._options.isdisjoint(["-tagFile", "-tagsource", "-tagPath"]))

    def layout(self, declared: Fields, location: Location) -> Layout:
        stored = () if "-noschema" in self._options else stored_schema(location)
        if stored and self.tags:
            name = "INPUT_FILE_PATH" if "-tagPath" in self._options else "INPUT_FILE_NAME"
            stored = (Field(name, BYTEARRAY), *stored)
        if len(declared) != len(stored):
            return Layout(declared or stored)
        pairs = zip(declared, stored, strict=True)
        return Layout(
            tuple(replace(d, type=s.type) if d.type == BYTEARRAY else d for d, s in pairs)
        )

    def declared(self, plain: Declared) -> Declared:
        return replace(plain, delimiter=self._delimiter)

    def records(self, chunks: Iterator[Lines], split: FileSplit, watch: Watch) -> Iterator[Records]:
        tag = split.file.uri if "-tagPath" in self._options else split.file.name
        for lines in chunks:
            records = DelimitedRecords(lines, self._delimiter)
            watch.widths(records.widths())
            yield TaggedRecords(tag, records) if self.tags else records

    def columns(self, row: Value) -> Sequence[Expr]:
        return [line_of(row, self._delimiter)]

    def side_files(self, fields: Fields) -> dict[str, str]:
        return schema_files(fields, self._delimiter) if "-schema" in self._options else {}


class TextLoader(LineLoader):
    def records(self, chunks: Iterator[Lines], split: FileSplit, watch: Watch) -> Iterator[Records]:
        for lines in chunks:
            offsets = np.arange(len(lines) + 1, dtype=np.int32)
            yield ListRecords(pa.ListArray.from_arrays(offsets, lines.to_arrow().view(TEXT)))


class MultiStorage(Storer):
    """A directory for each value of one field."""

    def __init__(
        self, parent: str, position: str, compression: str = "none", delimiter: str = "\t"
    ) -> None:
        if not position.isdecimal():
            raise PigError(1200, f"MultiStorage takes one field's position, not '{position}'.")
        self._position, self._delimiter = int(position), delimiter_of([delimiter])
        self._suffix = {"gz": ".gz", "bz": ".bz2", "bz2": ".bz2"}.get(compression.lower(), "")

    def columns(self, row: Value) -> Sequence[Expr]:
        return [line_of(row, self._delimiter), text_of(row.at(self._position))]

    def write(self, tables: Tables, fields: Fields, create: Create, task: Task) -> None:
        parts: dict[str, BinaryIO] = {}
        with ExitStack() as files:
            for table in tables:
                named = table.rename_columns(["line", "key"])
                groups = named.group_by("key", use_threads=False).aggregate([("line", "list")])
                for key, lines in zip(groups["key"].to_pylist(), groups["line_list"], strict=True):
                    name = self._file_name("null" if key is None else key, task)
                    if name not in parts:
                        if len(parts) == MAX_MULTI_STORAGE_KEYS:
                            raise ShufflelabError(
                                f"MultiStorage writes up to {len(parts)} directories from a task."
                            )
                        parts[name] = files.enter_context(create(name))
                    parts[name].write(join_lines(lines.values))

    def _file_name(self, key: str, task: Task) -> str:
        safe = re.sub(r"[/\\:\0]|^\.\.?$|^$", "-", key)[:200]
        return f"{safe}/{safe}-{task.index // 1000},{task.index % 1000:03}{self._suffix}"
