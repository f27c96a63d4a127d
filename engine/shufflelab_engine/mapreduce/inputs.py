"""The records of a Python job: lines of files, the notebook's own data, or an earlier result."""

import codecs
import itertools
import math
import os
import pickle
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, cast

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.compression import decompressed, is_compressed
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.lines import Lines, read_stream
from shufflelab_engine.formats.storage import Storage, split_path_list
from shufflelab_engine.mapreduce.columns import decode
from shufflelab_engine.mapreduce.output import PairRows
from shufflelab_engine.runtime.answer import Answer, Rows
from shufflelab_engine.runtime.shipping import dumps
from shufflelab_engine.runtime.splits import FileSplit, RowsSplit, file_splits
from shufflelab_engine.runtime.task import Split, Task

type Batch = tuple[Sequence[Any], Sequence[Any]]
"""Keys, and their values."""

MAX_SPLIT_BYTES = 32 * 2**20
_BYTES_WORTH_TWO_MAPS = 8 * 2**20
_RECORDS_PER_SPLIT = 250_000
_RESULT_PIECES_PER_SPLIT = 4


@dataclass(frozen=True)
class ListSplit:
    data: bytes
    records: int
    hosts: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.data)

    def __str__(self) -> str:
        return f"{self.records:,} given record(s)"


class Row(tuple[Any, ...]):
    """A DataFrame's row: row.amount, row["amount"] and row[2] all work."""

    positions: Mapping[str, int]

    def __getitem__(self, item: Any) -> Any:
        return super().__getitem__(self.positions[item] if isinstance(item, str) else item)

    def __getattr__(self, name: str) -> Any:
        if name not in self.positions:
            raise AttributeError(f"the row has no column {name!r}, only {list(self.positions)}")
        return self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def make_splits(storage: Storage, source: Any, count: int | None, encoding: str) -> Sequence[Split]:
    match source:
        case str():
            return _text_splits(storage.input_files(split_path_list(source)), count, encoding)
        case os.PathLike():
            return _text_splits(storage.input_files([f"file:{os.fspath(source)}"]), count, encoding)
        case Answer(outputs=[*_, PairRows(run=run)]):
            if count is None:
                return [part for split in run.kept_splits() for part in _smaller(split)]
            pairs = [_decoded(table) for table in run.kept_tables()]
            keys, values = ([x for batch in pairs for x in batch[n]] for n in (0, 1))
            return _list_splits(keys, values, count)
        case Answer(outputs=[*_, Rows(frame=frame)]):
            return make_splits(storage, frame(None), count, encoding)
        case Mapping():
            return _list_splits(list(source), list(source.values()), count)
        case _ if "pandas" in sys.modules and hasattr(source, "itertuples"):
            rows = list(source.itertuples(index=False, name=None))
            return _list_splits(source.index.tolist(), rows, count, list(map(str, source.columns)))
        case [list(), *_] if count is None and all(type(part) is list for part in source):
            starts = itertools.accumulate(map(len, source), initial=0)
            return [
                _list_split(range(start, start + len(part)), part)
                for start, part in zip(starts, source, strict=False)
            ]
        case Iterable():
            values = list(source)
            return _list_splits(range(len(values)), values, count)
    raise ShufflelabError(
        "The input must be a path, a list, a dict, a DataFrame or an earlier job's result, "
        f"not {type(source).__name__}."
    )


def read_records(task: Task, encoding: str) -> Iterator[Batch]:
    match task.split:
        case FileSplit() as split:
            yield from _read_text(split, task, encoding)
        case RowsSplit() as rows:
            yield from map(_decoded, rows.tables())
        case ListSplit(data):
            keys, values, columns = pickle.loads(data)
            if columns:
                positions = {name: number for number, name in enumerate(columns)}
                values = list(map(type("Row", (Row,), {"positions": positions}), values))
            yield keys, values


def _decoded(table: pa.Table) -> Batch:
    return decode(table["key"]), decode(table["value"])


def _smaller(split: RowsSplit) -> list[RowsSplit]:
    if split.size <= MAX_SPLIT_BYTES // 2:
        return [split]
    return [
        RowsSplit((replace(segment, pieces=pieces),), split.hosts)
        for segment in split.segments
        for pieces in itertools.batched(segment.pieces, _RESULT_PIECES_PER_SPLIT, strict=False)
    ]


def _list_splits(
    keys: Sequence[Any], values: Sequence[Any], count: int | None, columns: Sequence[str] = ()
) -> list[ListSplit]:
    count = count or math.ceil(len(values) / _RECORDS_PER_SPLIT) or 1
    cuts = [math.ceil(len(values) * n / count) for n in range(count + 1)]
    return [_list_split(keys[a:b], values[a:b], columns) for a, b in itertools.pairwise(cuts)]


def _list_split(
    keys: Sequence[Any], values: Sequence[Any], columns: Sequence[str] = ()
) -> ListSplit:
    try:
        return ListSplit(dumps((keys, values, columns)), len(values))
    except (TypeError, pickle.PicklingError) as error:
        raise ShufflelabError(f"The input cannot be sent to the workers: {error}.") from None


def _text_splits(files: list[InputFile], count: int | None, encoding: str) -> list[FileSplit]:
    total = sum(file.size for file in files)

    def split_size(file: InputFile) -> int:
        if not _has_ascii_lines(encoding):
            return file.size
        if count:
            return math.ceil(total / count)
        # One, two, four or more equal splits, so that the tasks of one block finish together.
        block = min(file.size, file.block_size)
        halvings = ((max(block, 1) - 1) // MAX_SPLIT_BYTES).bit_length()
        return math.ceil(block / (1 << max(halvings, block > _BYTES_WORTH_TWO_MAPS)))

    return file_splits(files, split_size)


def _has_ascii_lines(encoding: str) -> bool:
    try:
        return b"\r\n".decode(encoding, errors="replace") == "\r\n"
    except LookupError:
        raise ShufflelabError(
            f"There is no encoding called {encoding!r}. Try utf-8, latin-1, cp1252 or utf-16."
        ) from None


def _read_text(split: FileSplit, task: Task, encoding: str) -> Iterator[Batch]:
    if _has_ascii_lines(encoding):
        chunks = split.lines(task)
    else:
        chunks, encoding = _transcoded(split.file, task, encoding), "utf-8"
    for lines in chunks:
        data = lines.with_lf()
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            row = data.count(b"\n", 0, error.start)
            raise _undecodable(split.file, task, lines, row, encoding) from None
        if lines.offset == 0 and "\0" in text[:2] and "\0" in text[2:4]:
            raise _undecodable(split.file, task, lines, 0, encoding)
        values = text.split("\n")
        values.pop()
        yield lines.offsets().tolist(), values


def _transcoded(file: InputFile, task: Task, encoding: str) -> Iterator[Lines]:
    task.count_read(file, file.size)
    with _open(file, task) as stream:
        try:
            yield from read_stream(cast(BinaryIO, codecs.EncodedFile(stream, "utf-8", encoding)))
        except UnicodeError as error:
            raise ShufflelabError(f"{file.path} is not {encoding} text: {error}.") from None


def _open(file: InputFile, task: Task) -> BinaryIO:
    stream = task.open(file)
    return decompressed(stream, file.name) if is_compressed(file.name) else stream


def _undecodable(
    file: InputFile, task: Task, lines: Lines, row: int, encoding: str
) -> ShufflelabError:
    with _open(file, task) as stream:
        before = sum(map(len, read_stream(stream, limit=lines.offset)))
    likely = "utf-16" if b"\0" in lines.data[:8] else "cp1252"
    return ShufflelabError(
        f"Line {before + row + 1} of {file.path} is not {encoding} text. Name the encoding that "
        f"the file was saved in, for example with --encoding {likely} (encoding= in the API)."
    )
