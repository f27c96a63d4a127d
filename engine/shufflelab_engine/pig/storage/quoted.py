"""The piggybank's CSVLoader and CSVExcelStorage, which know about quotes."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Expr, Literal, call
from shufflelab_engine.formats.lines import MAX_LINE_BYTES, Lines
from shufflelab_engine.formats.misparsed import Declared, Watch
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.printing import cells_of, join_texts
from shufflelab_engine.pig.schema import CHARARRAY
from shufflelab_engine.pig.storage.base import Fields, LineLoader, Storer
from shufflelab_engine.pig.storage.records import DelimitedRecords, ListRecords, Records
from shufflelab_engine.pig.storage.text import delimiter_of
from shufflelab_engine.pig.values import Value, transform
from shufflelab_engine.runtime.splits import FileSplit

_CHOICES = (
    ("NO_MULTILINE", "YES_MULTILINE"),
    ("NOCHANGE", "UNIX", "WINDOWS"),
    (
        "DEFAULT",
        "SKIP_INPUT_HEADER",
        "READ_INPUT_HEADER",
        "WRITE_OUTPUT_HEADER",
        "SKIP_OUTPUT_HEADER",
    ),
)
_RECORDS_AT_ONCE = 20_000


class CsvExcelStorage(LineLoader, Storer):
    def __init__(
        self,
        delimiter: str = ",",
        multiline: str = "NO_MULTILINE",
        line_end: str = "NOCHANGE",
        header: str = "DEFAULT",
    ) -> None:
        chosen = [option.upper() for option in (multiline, line_end, header)]
        for option, choices in zip(chosen, _CHOICES, strict=True):
            if option not in choices:
                raise PigError(
                    1200, f"Unrecognized argument '{option}'. Use {' or '.join(choices)}."
                )
        self._delimiter = delimiter_of([delimiter])
        if self._delimiter == '"':
            raise PigError(1200, "The quote cannot also be the delimiter.")
        self.splittable = chosen[0] == "NO_MULTILINE"
        self._return, self._header = "\r" * (chosen[1] == "WINDOWS"), chosen[2]

    def declared(self, plain: Declared) -> Declared:
        skipped = int(self._header == "SKIP_INPUT_HEADER")
        return replace(plain, delimiter=self._delimiter, quoted=True, skipped_lines=skipped)

    def records(self, chunks: Iterator[Lines], split: FileSplit, watch: Watch) -> Iterator[Records]:
        csv.field_size_limit(MAX_LINE_BYTES)
        skip = int(self._header == "SKIP_INPUT_HEADER" and split.start == 0)
        if not self.splittable:
            texts = (text for lines in chunks for text in io.StringIO(lines.with_lf().decode()))
            rows = itertools.islice(self._rows(texts), skip, None)
            watch.lose_count()
            yield from map(ListRecords.of, itertools.batched(rows, _RECORDS_AT_ONCE, strict=False))
            return
        for lines in chunks:
            records = self._one_a_line(lines)
            watch.widths(records.widths(), skip)
            yield ListRecords(records.whole()[skip:]) if skip else records
            skip = 0

    def _one_a_line(self, lines: Lines) -> DelimitedRecords | ListRecords:
        if b'"' not in lines.data:
            return DelimitedRecords(lines, self._delimiter, keeps_empty=True)
        texts = lines.with_lf().decode().split("\n")[:-1]
        rows = list(self._rows(texts))
        if len(rows) < len(texts):
            # A quote was left open, and it must not swallow the lines after it.
            rows = [next(self._rows([text])) for text in texts]
        return ListRecords.of(rows)

    def _rows(self, texts: Iterable[str]) -> Iterator[list[str]]:
        return (row or [""] for row in csv.reader(texts, delimiter=self._delimiter))

    def columns(self, row: Value) -> Sequence[Expr]:
        special = ['"', self._delimiter, *"\n" * (not self.splittable)]
        needs_quotes = " OR ".join(f"contains({{0}}, {{{n + 1}}})" for n in range(len(special)))
        template = f"""if({needs_quotes}, '"' || replace({{0}}, '"', '""') || '"', {{0}})"""
        marks = [Literal(text, types.STRING) for text in special]
        cells = transform(
            cells_of(row), CHARARRAY, lambda c: call(template, types.STRING, c.expr, *marks)
        )
        line = join_texts(cells, self._delimiter)
        return [call("{0} || {1}", types.STRING, line, Literal(self._return, types.STRING))]

    def header(self, fields: Fields) -> bytes:
        names = self._delimiter.join(field.name or "" for field in fields)
        wanted = fields and self._header == "WRITE_OUTPUT_HEADER"
        return f"{names}{self._return}\n".encode() if wanted else b""
