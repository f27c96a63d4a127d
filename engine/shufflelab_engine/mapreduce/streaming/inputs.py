"""The input formats of Hadoop's old API: how files are split, and what a map reads."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO, Literal

import numpy as np
import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats import bzip2
from shufflelab_engine.formats.compression import decompressed, is_compressed
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.lines import (
    CHUNK_BYTES,
    MAX_LINE_BYTES,
    Lines,
    join_lines,
    read_split,
    read_stream,
)
from shufflelab_engine.mapreduce.python_job import MAX_SPLITS
from shufflelab_engine.mapreduce.streaming.records import Cut, pairs, to_lines
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import FileSplit, file_splits
from shufflelab_engine.runtime.task import Task
from shufflelab_engine.settings import whole_setting

type Kind = Literal["TextInputFormat", "KeyValueTextInputFormat", "NLineInputFormat"]


@dataclass(frozen=True)
class InputFormat:
    kind: Kind
    cut: Cut
    """Where KeyValueTextInputFormat parts a line."""
    delimiter: bytes
    """What ends a record in place of a line ending, if anything."""

    @property
    def has_offset_keys(self) -> bool:
        return self.kind != "KeyValueTextInputFormat"

    def splits(self, files: Sequence[InputFile], conf: Mapping[str, str]) -> list[FileSplit]:
        """The largest first, which is how maps are numbered."""
        if self.kind == "NLineInputFormat":
            count = whole_setting(conf, "mapreduce.input.lineinputformat.linespermap", 1, 1)
            found = (split for file in files for split in _line_splits(file, count))
        else:
            maps = max(1, whole_setting(conf, "mapreduce.job.maps", 2))
            goal = sum(file.size for file in files) // min(maps, 2 * MAX_SPLITS)
            least = whole_setting(conf, "mapreduce.input.fileinputformat.split.minsize", 1)
            sizes = ((file, max(1, least, min(goal, file.block_size))) for file in files)
            found = (split for file, size in sizes for split in self._even_splits(file, size))
        splits = list(itertools.islice(found, MAX_SPLITS + 1))
        if len(splits) > MAX_SPLITS:
            raise ShufflelabError(f"The job would have over {MAX_SPLITS:,} map tasks.")
        return sorted(splits, key=lambda split: -split.size)

    def records(self, task: Task) -> Tables:
        split = task.split
        assert isinstance(split, FileSplit)
        if self.delimiter:
            tables = _delimited(split, task, self.delimiter)
        else:
            tables = (pairs(pa.array(one.offsets()), one.to_arrow()) for one in split.lines(task))
        for table in tables:
            task.count(counters.MAP_INPUT_RECORDS, len(table))
            yield table if self.has_offset_keys else self.cut.records(table["value"].chunk(0))

    def text(self, task: Task, separator: bytes | None) -> Iterator[bytes]:
        """What a program reads: keys and values, or with no `separator` only the values."""
        assert isinstance(task.split, FileSplit)
        if separator is not None:
            yield from to_lines(self.records(task), separator)
        elif self.delimiter or not self.has_offset_keys:
            yield from (join_lines(table["value"]) for table in self.records(task))
        else:
            for data in map(Lines.with_lf, task.split.lines(task)):
                task.count(counters.MAP_INPUT_RECORDS, data.count(b"\n"))
                yield data

    def _even_splits(self, file: InputFile, size: int) -> Sequence[FileSplit]:
        if not file.name.endswith(".bz2") or self.delimiter:
            return file_splits([file], lambda _: size)
        as_if_plain = file_splits([InputFile("", file.size, size)])
        return [Bzip2Split(file, split.start, split.size) for split in as_if_plain]


class Bzip2Split(FileSplit):
    """It owns the compressed blocks that begin in it, and their lines as any split does."""

    def lines(self, task: Task) -> Iterator[Lines]:
        task.count_read(self.file, self.size)
        path = task.local_path()
        try:
            with task.open(self.file) as stream, path.open("w+b") as text:
                yield from read_split(text, *self._unpack(stream, text))
        except OSError as error:
            raise ShufflelabError(f"Cannot decompress {self.file.path}: {error}") from None
        finally:
            path.unlink(missing_ok=True)

    def _unpack(self, stream: BinaryIO, text: BinaryIO) -> tuple[int, int]:
        """Write its blocks and the end of their last line, and return its range of them."""
        start = size = 0
        for place, data in bzip2.blocks(stream, self.start):
            if place < self.start + self.size:
                if not size and not _is_first_block(stream, place):
                    start = text.write(b" ")
                size += text.write(data)
            elif not size or (text.write(data) and (b"\n" in data or b"\r" in data[:-1])):
                break
        return start, size


def _is_first_block(stream: BinaryIO, place: int) -> bool:
    return place == len(bzip2.HEADER) or place == next(bzip2.blocks(stream, 0))[0]


def _line_splits(file: InputFile, count: int) -> Iterator[FileSplit]:
    if is_compressed(file.name):
        raise ShufflelabError(f"NLineInputFormat cannot split {file.path}, which is compressed.")
    with file.open() as stream:
        offsets = (at for lines in read_stream(stream) for at in lines.offsets().tolist())
        starts = itertools.chain(itertools.islice(offsets, 0, None, count), [file.size])
        # A byte early, because a split skips the line that holds its first byte.
        for start, end in itertools.pairwise(starts):
            yield FileSplit(file, max(0, start - 1), end - max(1, start))


def _delimited(split: FileSplit, task: Task, delimiter: bytes) -> Tables:
    """As with lines, a split starts after its first delimiter and ends after the next split's."""
    task.count_read(split.file, split.size)
    with task.open(split.file) as stream:
        if is_compressed(split.file.name):
            yield from _cut_records(decompressed(stream, split.file.name), 0, 2**63, delimiter)
            return
        first = _after_delimiter(stream, split.start, delimiter) if split.start else 0
        stop = _after_delimiter(stream, split.start + split.size, delimiter)
        stream.seek(first)
        yield from _cut_records(stream, first, stop - first, delimiter)


def _after_delimiter(stream: BinaryIO, position: int, delimiter: bytes) -> int:
    while True:
        stream.seek(position)
        data = stream.read(CHUNK_BYTES + len(delimiter))
        if (found := data.find(delimiter)) >= 0:
            return position + found + len(delimiter)
        if len(data) <= CHUNK_BYTES:
            return position + len(data)
        position += CHUNK_BYTES


def _cut_records(stream: BinaryIO, offset: int, limit: int, delimiter: bytes) -> Tables:
    def table(records: list[bytes]) -> pa.Table:
        sizes = np.array([len(record) + len(delimiter) for record in records])
        offsets = offset + np.cumsum(sizes) - sizes
        return pairs(pa.array(offsets), pa.array(records, pa.large_binary()))

    pending = b""
    while data := stream.read(min(max(CHUNK_BYTES, len(pending)), limit)):
        limit, size = limit - len(data), len(pending) + len(data)
        *records, pending = (pending + data).split(delimiter)
        if records:
            yield table(records)
            offset += size - len(pending)
        elif size > MAX_LINE_BYTES:
            raise ShufflelabError(
                f"The record at byte {offset} is over {MAX_LINE_BYTES >> 20} MB long. "
                f"Does the file hold the delimiter {delimiter!r}?"
            )
    if pending:
        yield table([pending])
