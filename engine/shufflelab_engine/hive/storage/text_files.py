"""A split of a text table as columns, with remarks on where it does not fit its declaration."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.delimited import as_utf8
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.formats.misparsed import Declared, Watch
from shufflelab_engine.hive import types
from shufflelab_engine.hive.storage.serdes import text_serde
from shufflelab_engine.hive.storage.splits import TableSplit
from shufflelab_engine.hive.storage.text_serde import BadLineError
from shufflelab_engine.hive.tables import Store
from shufflelab_engine.runtime.task import Task

_MEANT_AS_NULL = ["", "NULL", "null"]
_LOSSES_TRIED = 5


def read_text(
    split: TableSplit, wanted: Sequence[int], task: Task
) -> Iterator[tuple[list[pa.Array], Lines]]:
    store = split.store
    serde = text_serde(store.serde, store.options, store.columns)
    header = 0 if split.start else skipped_lines(store, "header")
    names = tuple(field.name for field in store.columns)
    numbers = frozenset(n for n, field in enumerate(store.columns) if types.is_number(field.type))
    # One column of text is how a script asks for whole lines, whatever they hold.
    delimiter = serde.delimiter if numbers or len(names) > 1 else None
    declared = Declared(delimiter, names, numbers, serde.has_quotes, header)
    watch = Watch(split.file, declared, task.output.remarks)
    for chunk, first, stop in _between(split.lines(task), header, skipped_lines(store, "footer")):
        watch.see(recoded := serde.recoded(chunk))
        if first >= stop:
            continue
        try:
            texts, widths = serde.cut(as_utf8(_part(recoded, first, stop)), wanted)
        except BadLineError as error:
            raise ShufflelabError(f"{watch.place(first + error.row)}: {error}") from None
        if first or stop < len(chunk):
            usual = widths[len(widths) // 2]
            widths = np.pad(widths, (first, len(chunk) - stop), constant_values=usual)
        if store.first_width:
            widths = np.where(widths >= store.first_width, widths.clip(len(names)), widths)
        watch.widths(widths, first)
        values = serde.values(texts, wanted)
        for position, text, value in zip(wanted, texts, values, strict=True):
            if value.null_count > text.null_count:
                meant = pc.or_(text.is_null(), pc.is_in(text, pa.array(_MEANT_AS_NULL)))
                lost = pc.indices_nonzero(pc.and_not(value.is_null(), meant))
                for row in lost[:_LOSSES_TRIED].to_pylist():
                    watch.unreadable(row, position, text[row].as_py())
        yield values, _part(chunk, first, stop)


def is_splittable(store: Store) -> bool:
    return skipped_lines(store, "header") < 2 and not skipped_lines(store, "footer")


def skipped_lines(store: Store, end: str) -> int:
    count = store.options.get(name := f"skip.{end}.line.count", "0")
    if not count.isdecimal():
        raise ShufflelabError(f"{name} is a number of lines, not {count!r}.")
    return int(count)


def _between(chunks: Iterator[Lines], header: int, footer: int) -> Iterator[tuple[Lines, int, int]]:
    """Each chunk, with the range of its lines that are neither header nor footer."""
    held: deque[tuple[Lines, int]] = deque()
    waiting = 0
    for lines in chunks:
        held.append((lines, header))
        header, waiting = max(header - len(lines), 0), waiting + len(lines)
        while held and waiting - len(held[0][0]) >= footer:
            oldest, first = held.popleft()
            waiting -= len(oldest)
            yield oldest, first, len(oldest)
    if held:
        yield *held[0], waiting - footer


def _part(lines: Lines, first: int, stop: int) -> Lines:
    if first == 0 and stop == len(lines):
        return lines
    starts = lines.bounds[0]
    start, end = int(starts[first]), int(starts[stop]) if stop < len(lines) else None
    return Lines(lines.offset + start, lines.data[start:end])
