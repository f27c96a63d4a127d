"""Finding the table in a CSV file: its delimiter, its header and its rows."""

import csv
import functools
import io
import itertools
import re
import statistics
from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive.importing.inference import Cells
from shufflelab_engine.hive.importing.options import Reading, column_names

type _Record = tuple[int, list[str]]
"""The line that it starts on, and its fields."""

_DELIMITERS = "\t;|\x01,"
_HEAD_RECORDS = 200
_HEAD_CHARACTERS = 2**20
_VALUE = re.compile(r"[-+]?[\d.,]*\d|\d{4}-\d\d-\d\d.*")


def read_csv(text: str, path: str, reading: Reading, note: Callable[[str], None]) -> pa.Table:
    hint = re.match(r'"?sep=(.)"?\r?\n', text)
    skipped = reading.skip_lines or int(bool(hint))
    delimiter = reading.delimiter or (hint and hint[1]) or _likely_delimiter(text, skipped)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise ShufflelabError(f"The delimiter must be one ASCII character, not {delimiter!r}.")
    head = _head(text, delimiter, skipped)
    if not head:
        raise ShufflelabError(f"{path} is empty.")
    if (later := head[0][1][1:]) and all(field.startswith(" ") for field in later):
        text = _without_initial_spaces(text, delimiter)
        head = _head(text, delimiter, skipped)
    if reading.skip_lines is None and (titles := _titles(head)):
        note(
            f"{path}: skipped {titles} line(s) above the table, from "
            f"{head[0][1][0][:40]!r}. To keep them, pass skip_lines=0."
        )
        head = head[titles:]
    first_line, headings = head[0]
    has_header = _has_header(head, path) if reading.header is None else reading.header
    rows = _all_rows(text, path, delimiter, first_line, len(headings))
    blank = functools.reduce(
        pc.and_, (pc.equal(pc.utf8_trim_whitespace(c), "") for c in rows.columns)
    )
    rows = rows.filter(pc.invert(blank))[has_header:]

    def place(row: int) -> str:
        records = _records(text, delimiter, first_line - 1)
        return f"{path}, line {next(itertools.islice(records, row + has_header, None))[0]:,}"

    if has_header:
        repeats = functools.reduce(pc.and_, map(pc.equal, rows.columns, headings))
        if (row := pc.index(repeats, True).as_py()) >= 0:
            raise ShufflelabError(f"{place(row)}: the header is there again. Delete that line.")
    names = column_names(headings if has_header else [""] * len(headings))
    declared = dict(zip(column_names(list(reading.types)), reading.types.values(), strict=True))
    columns, kept, given = list[Cells](), list[str](), column_names(reading.columns or ())
    for number, column in enumerate(rows.columns):
        # A delimiter at the end of every line makes no column.
        if (
            has_header
            and not headings[number].strip()
            and not pc.any(pc.not_equal(column, "")).as_py()
        ):
            continue
        name = given[len(kept)] if len(kept) < len(given) else names[number]
        columns.append(Cells(column.combine_chunks(), name, reading, place, note))
        kept.append(name)
    marks = {cells.decimal_marks for cells in columns if cells.name not in declared} & {".", ","}
    # Where semicolons part the fields, commas usually mark the decimals.
    likely = "".join(marks) or ".," * (delimiter == ";")
    arrays = [c.as_text() if c.name in declared else c.values(likely) for c in columns]
    return pa.Table.from_arrays(arrays, kept)


def _without_initial_spaces(text: str, delimiter: str) -> str:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    csv.writer(tidy := io.StringIO(), delimiter=delimiter).writerows(rows)
    return tidy.getvalue()


def _records(text: str, delimiter: str, skipped: int) -> Iterator[_Record]:
    """Those that are not blank."""
    lines = itertools.islice(io.StringIO(text, newline=""), skipped, None)
    reader, line = csv.reader(lines, delimiter=delimiter), skipped + 1
    try:
        for fields in reader:
            if any(field.strip() for field in fields):
                yield line, fields
            line = skipped + reader.line_num + 1
    except csv.Error:
        yield line, [""]


def _head(text: str, delimiter: str, skipped: int) -> list[_Record]:
    return list(
        itertools.islice(_records(text[:_HEAD_CHARACTERS], delimiter, skipped), _HEAD_RECORDS)
    )


def _likely_delimiter(text: str, skipped: int) -> str:
    """The one that gives the most lines one width. Commas lose a tie, being common in numbers."""

    def regular_lines(delimiter: str) -> int:
        widths = [len(fields) for _, fields in _head(text, delimiter, skipped)]
        usual = statistics.mode(reversed(widths)) if widths else 0
        return widths.count(usual) if usual > 1 and widths.count(usual) > len(widths) / 3 else 0

    return max(_DELIMITERS, key=regular_lines) if any(map(regular_lines, _DELIMITERS)) else ","


def _titles(head: list[_Record]) -> int:
    """How many records come before the table: those that fill one cell, or two of many."""
    width = statistics.mode(len(fields) for _, fields in reversed(head))
    for count, (_, fields) in enumerate(head):
        filled = sum(bool(field.strip()) for field in fields)
        if filled == width or (filled > 1 and (len(fields) >= width or filled > 2)):
            return count
        if len(fields) == width and not fields[0].strip():
            return count
    return 0


def _has_header(head: list[_Record], path: str) -> bool:
    line, headings = head[0]
    if value := next((one for one in headings if _VALUE.fullmatch(one.strip())), None):
        raise ShufflelabError(
            f"{path}, line {line}: {value!r} does not look like a column's name. If the "
            "file has no header, pass header=False and columns=[...]. "
            "If this is one, pass header=True."
        )
    return True


def _all_rows(text: str, path: str, delimiter: str, first_line: int, width: int) -> pa.Table:
    from pyarrow import csv as arrow_csv

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    names = [str(n) for n in range(width)]
    start = re.match(rf"(?:[^\r\n]*(?:\r\n?|\n)){{{first_line - 1}}}", text)
    data = (text[start.end() if start else 0 :] + "\n").encode()
    try:
        rows = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_odd_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        rows = None
    # A quote that is never closed takes in the rest of the file, up to the line end added above.
    if rows and not (data.count(b'"') % 2 and rows.columns[-1][-1].as_py().endswith("\n")):
        return rows
    line, fields = first_line, list[str]()
    for line, fields in _records(text, delimiter, first_line - 1):  # noqa: B007
        if len(fields) != width:
            break
    if len(fields) == width or any("\n" in field for field in fields[-1:]):
        raise ShufflelabError(f"{path}, line {line:,}: a quote is never closed.")
    raise ShufflelabError(
        f"{path}, line {line:,}: it has {len(fields)} field(s), and line {first_line} has {width}. "
        f"Mend or delete it. If {delimiter!r} is not the delimiter, pass delimiter=."
    )
