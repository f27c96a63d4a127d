"""Noticing that a text file does not fit the format that a script declared for it.

The answer stays Hive's or Pig's. Each `Misfit` names the cause, and the front end adds the clause
that fixes it.
"""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.lines import Lines, Positions, read_stream

type Cause = Literal[
    "encoding",
    "delimiter",
    "title",
    "header",
    "quotes",
    "decimal comma",
    "value",
    "blank",
    "width",
    "order",
    "spaces",
    "fraction",
    "json",
    "members",
]

_HEAD_LINES = 50
_USUAL_DELIMITERS = (",", "\t", ";", "|", "\x01", "::", ":", " ")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[fFdDlL]?\s*|NaN|-?Infinity|\\N|")
_DECIMAL_COMMA = re.compile(r'"?[+-]?\d+,(\d{1,2}|\d{4,})"?')


@dataclass(frozen=True)
class Declared:
    """With no delimiter, a line is one field. With no names, the script gave no schema."""

    delimiter: str | None
    names: tuple[str, ...] = ()
    numbers: frozenset[int] = frozenset()
    """The positions of the numeric fields."""
    quoted: bool = False
    skipped_lines: int = 0
    least_width: int = 0
    """With no schema: how many fields the script reads by position."""


@dataclass(frozen=True)
class Place:
    """A split that starts inside the file knows a line's offset, but not its number."""

    file: InputFile
    line: int | None = None
    offset: int | None = None

    def __str__(self) -> str:
        line = self.line
        if line is None and self.offset is not None:
            with self.file.open() as stream:
                line = 1 + sum(map(len, read_stream(stream, 0, self.offset)))
        return f"{self.file.path}, line {line:,}" if line else self.file.path


@dataclass(frozen=True)
class Misfit:
    cause: Cause
    place: Place
    what: str
    delimiter: str | None = None
    """The one that the file seems to use."""
    field: str | None = None
    quoted: bool = False
    """Whether the declared format knows about quotes."""

    def __str__(self) -> str:
        return f"{self.place}: {self.what}."


class Watch:
    """Follows one split's lines, and adds the first misfit of each cause to `remarks`."""

    def __init__(self, file: InputFile, declared: Declared, remarks: list[object]) -> None:
        self._file, self._declared, self._remarks = file, declared, remarks
        self._causes: set[Cause] = set()
        self._explained: set[int] = set()
        self._lines: Lines | None = None
        self._first_number: int | None = None
        self._dropped: int | None = 0
        self._hopeless = False
        """One cause garbles every line, so no other is worth naming."""

    def see(self, lines: Lines) -> None:
        """The next chunk, before its undecodable bytes are replaced."""
        starts_file = self._lines is None and (lines.offset == 0 or lines.after_bom)
        if starts_file:
            self._first_number = 1
        elif self._lines and self._first_number:
            self._first_number += len(self._lines)
        self._lines, self._explained = lines, set()
        self._check_encoding(lines, starts_file)
        if starts_file and (delimiter := self._declared.delimiter):
            head = zip(*(ends[:_HEAD_LINES].tolist() for ends in lines.bounds), strict=True)
            texts = [lines.data[start:end][:10_000].decode(errors="replace") for start, end in head]
            self._check_head(texts, delimiter)

    def lose_count(self) -> None:
        """From now on, the rows that `unreadable` names are not the lines."""
        self._dropped = None

    def widths(self, widths: Positions, dropped: int = 0) -> None:
        """How many fields each line of the chunk has. Naming only the first few is no fault.

        The first `dropped` lines will not become rows.
        """
        self._dropped = dropped
        declared = len(self._declared.names)
        if declared < 2 or "width" in self._causes or not self._lines:
            return
        starts, ends = self._lines.bounds
        usual = max(declared, int(widths[len(widths) // 2]))
        for row in np.flatnonzero(widths != usual)[: 2 * _HEAD_LINES].tolist():
            line = self._lines.data[starts[row] : ends[row]]
            if not line:
                self.add("blank", row, "the line is blank, which makes a row of nulls")
            elif b'"' in line and widths[row] > declared and not self._declared.quoted:
                self._quotes(row)
            elif self._declared.quoted and line.count(b'"') % 2:
                self.add("quotes", row, "a quote is still open at the end of the line")
                self._explained.add(row + 1)
            elif widths[row] != declared:
                fate = "the others are null" if widths[row] < declared else "the last are dropped"
                what = f"it has {widths[row]} field(s) where {declared} are declared, so {fate}"
                self.add("width", row, what)

    def unreadable(self, row: int, position: int, text: str) -> None:
        """A field of the chunk that its declared type turned into null."""
        name = self._declared.names[position]
        row = self._line_of(row, text)
        if text.startswith('"') and not self._declared.quoted:
            self._quotes(row)
        elif _DECIMAL_COMMA.fullmatch(text):
            what = f"{name} is {text!r}, with a comma in the number, so it became null"
            self.add("decimal comma", row, what, field=name)
        else:
            what = f"{name} is {text[:40]!r}, which its type cannot hold, so it became null"
            self.add("value", row, what, field=name)

    def truncated(self, row: int, position: int, text: str) -> None:
        """A field whose fraction a type of whole numbers cut off."""
        name = self._declared.names[position]
        what = f"{name} is {text[:40]!r}, and its type drops the fraction"
        self.add("fraction", self._line_of(row, text), what, field=name)

    def _line_of(self, row: int, text: str) -> int:
        if self._dropped is not None:
            return row + self._dropped
        assert self._lines
        at = max(self._lines.data.find(text.encode()), 0)
        return int(np.searchsorted(self._lines.bounds[0], at, "right")) - 1

    def _check_encoding(self, lines: Lines, starts_file: bool) -> None:
        marked = lines.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if starts_file and (marked or lines.data[:64].count(0) > len(lines.data[:64]) // 3):
            self.add("encoding", 0, "the file is UTF-16, and was read as UTF-8")
            self._hopeless = True
        elif "encoding" not in self._causes and not lines.data.isascii():
            try:
                lines.data.decode()
            except UnicodeDecodeError as error:
                row = int(np.searchsorted(lines.bounds[0], error.start, "right")) - 1
                what = f"byte 0x{lines.data[error.start]:02x} is not UTF-8, so it became \ufffd"
                self.add("encoding", row, what)
                self._explained.discard(row)

    def _check_head(self, texts: Sequence[str], delimiter: str) -> None:
        declared = self._declared
        self._check_order(texts[: declared.skipped_lines + 1], delimiter)
        self._explained.update(range(declared.skipped_lines))
        numbered = [(n, text) for n, text in enumerate(texts) if text][declared.skipped_lines :]
        if not numbered:
            return
        lines = [text for _, text in numbered]
        if better := self._better_delimiter(lines, delimiter):
            what = f"its fields are separated by {better!r}, but were split at {delimiter!r}"
            self.add("delimiter", numbered[0][0], what, delimiter=better)
            self._hopeless = True
            return
        rows = [(n, _split(text, delimiter, declared.quoted)) for n, text in numbered]
        widths = [len(fields) for _, fields in rows]
        if len(rows) > 2 and declared.names and widths[0] == 1 < min(widths[1:]):
            number, (title,) = rows.pop(0)
            self.add("title", number, f"the title {title[:40]!r} was read as a row")
        if header := self._header(rows):
            self.add("header", rows.pop(0)[0], f"the header {header[:60]!r} was read as a row")
        for number, fields in rows:
            if not declared.quoted and _has_quoted_field(fields):
                self._quotes(number)
            elif len(fields) > 1 and not any(fields):
                self.add("blank", number, "every field is empty, which makes a row of nulls")
        later = [field for _, fields in rows for field in fields[1:]]
        if len(later) > 1 and all(field.startswith(" ") for field in later):
            self.add("spaces", rows[0][0], "the space after each delimiter is kept in its field")

    def _check_order(self, texts: Sequence[str], delimiter: str) -> None:
        names = [name.lower() for name in self._declared.names]
        for row, text in enumerate(texts):
            found = [field.strip().lower() for field in _split(text, delimiter, quoted=True)]
            if len(names) > 1 and set(names) <= set(found) and found[: len(names)] != names:
                self.add("order", row, f"the header {text[:60]!r} has the fields in other places")
                self._hopeless = True

    def _better_delimiter(self, lines: Sequence[str], delimiter: str) -> str | None:
        wanted = len(self._declared.names) or self._declared.least_width

        def fit(candidate: str) -> int:
            widths = [len(_split(line, candidate, quoted=True)) for line in lines]
            usual = max(widths, key=widths.count)
            return widths.count(usual) if usual >= wanted else 0

        if wanted < 2:
            return None
        if fit(delimiter) > len(lines) / 2:
            # Decimal commas can cut a file of semicolons into just enough fields.
            fields = [field for line in lines for field in line.split(";") if "," in field]
            only_decimal = delimiter == "," and all(map(_DECIMAL_COMMA.fullmatch, fields))
            return ";" if only_decimal and fit(";") >= fit(",") else None
        best = max(_USUAL_DELIMITERS, key=fit)
        return best if fit(best) > len(lines) / 2 else None

    def _header(self, rows: Sequence[tuple[int, list[str]]]) -> str | None:
        if not rows:
            return None
        first, names = rows[0][1], self._declared.names
        alike = sum(a.strip('" ').lower() == b.lower() for a, b in zip(first, names, strict=False))
        numbers = [n for n in self._declared.numbers if n < len(first)]
        words = bool(numbers) and not any(_NUMBER.fullmatch(first[n].strip('"')) for n in numbers)
        later = (fields[n] for _, fields in rows[1:] for n in numbers if n < len(fields))
        is_header = alike > max(len(names) / 2, 1) or (words and _mostly_numbers(later))
        return (self._declared.delimiter or "").join(first) if is_header else None

    def _quotes(self, row: int) -> None:
        self.add("quotes", row, "a field is in quotes, which were read as part of the text")

    def add(self, cause: Cause, row: int, what: str, **details: str) -> None:
        if not (self._hopeless or row in self._explained or cause in self._causes):
            details.setdefault("delimiter", self._declared.delimiter or "")
            self._remarks.append(
                Misfit(cause, self.place(row), what, quoted=self._declared.quoted, **details)
            )
            self._causes.add(cause)
        self._explained.add(row)

    def place(self, row: int) -> Place:
        if self._first_number:
            return Place(self._file, self._first_number + row)
        assert self._lines
        return Place(self._file, offset=int(self._lines.offsets()[row]))


def first_of_each(remarks: Iterable[object]) -> list[Misfit]:
    """One misfit for each cause. A later split cannot tell that the delimiter is to blame."""
    found: dict[Cause, Misfit] = {}
    for remark in remarks:
        if isinstance(remark, Misfit):
            found.setdefault(remark.cause, remark)
    return [found["delimiter"]] if "delimiter" in found else list(found.values())


def _split(line: str, delimiter: str, quoted: bool) -> list[str]:
    if quoted and len(delimiter) == 1 and delimiter not in '"\r\n' and '"' in line:
        return next(csv.reader([line], delimiter=delimiter))
    return line.split(delimiter)


def _has_quoted_field(fields: Sequence[str]) -> bool:
    opening = next((n for n, field in enumerate(fields) if field.startswith('"')), len(fields))
    return any(len(field) > 1 and field.endswith('"') for field in fields[opening:])


def _mostly_numbers(texts: Iterable[str]) -> bool:
    numeric = [bool(_NUMBER.fullmatch(t.strip('"')) or _DECIMAL_COMMA.fullmatch(t)) for t in texts]
    return sum(numeric) > len(numeric) / 2
