"""teragen, terasort and teravalidate. A record is 100 bytes, of which the first 10 are its key."""

import itertools
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.lines import slices
from shufflelab_engine.hdfs.blocks import Staging
from shufflelab_engine.mapreduce.streaming.layout import RecordLayout
from shufflelab_engine.mapreduce.streaming.records import (
    as_bytes,
    from_python,
    joined,
    pairs,
    spans,
)
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Input, JobSpec, Shuffle, Tables, spill_bytes
from shufflelab_engine.runtime.layout import Integers
from shufflelab_engine.runtime.splits import FileSplit, file_splits
from shufflelab_engine.runtime.task import Task

KEY_BYTES, RECORD_BYTES = 10, 100
_ROWS_AT_ONCE, _SAMPLED_ROWS, _SAMPLED_SPLITS = 2**15, 10_000, 10

# The sort benchmark's generator: x becomes A x + C, in 128 bits.
_A, _C = 0x2360ED051FC65DA44385DF649FCCF645, int.from_bytes(b"JimGrayRIP     \x01")
_CHECKSUM = counters.CounterName("org.apache.hadoop.examples.terasort.TeraGen$Counters", "CHECKSUM")


@dataclass(frozen=True)
class RowRange:
    rows: range
    hosts: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.rows) * RECORD_BYTES

    def __str__(self) -> str:
        return f"{len(self.rows):,} rows from {self.rows.start:,}"


class Generate:
    def map(self, task: Task) -> Tables:
        assert isinstance(task.split, RowRange)
        rows = task.split.rows
        # A geometric series jumps straight to this split's first number.
        number = _C * ((pow(_A, rows.start, _A - 1 << 128) - 1) // (_A - 1))
        for batch in itertools.batched(rows, _ROWS_AT_ONCE, strict=False):
            records = []
            for row in batch:
                number = (_A * number + _C) & (2**128 - 1)
                octets = number.to_bytes(16)
                digits, filler = octets[KEY_BYTES:].hex().upper().encode(), bytearray(48)
                filler[0::4] = filler[1::4] = filler[2::4] = filler[3::4] = digits
                records.append(
                    b"%b\x00\x11%032X\x88\x99\xaa\xbb%b\xcc\xdd\xee\xff"
                    % (octets[:KEY_BYTES], row, bytes(filler))
                )
            task.count(counters.MAP_INPUT_RECORDS, len(records))
            task.count(_CHECKSUM, sum(map(zlib.crc32, records)))
            yield _records(b"".join(records))


@dataclass(frozen=True)
class TotalOrder(RecordLayout):
    """Each reducer gets a range of keys, so that the sorted parts follow one another."""

    sample: bytes = b""

    def partitions(self, table: pa.Table, reducers: int) -> Integers:
        sample = np.frombuffer(self.sample, f"S{KEY_BYTES}")
        cuts = sample[np.arange(1, reducers) * len(sample) // reducers] if len(sample) else sample
        keys = np.frombuffer(_bytes_of(as_bytes(table["key"])), sample.dtype)
        return np.searchsorted(cuts, keys, side="right")

    def key_values(self, table: pa.Table) -> list[object]:
        return [key.hex() for key in table["key"].to_pylist()]


class Sort:
    """Map and reduce pass records on untouched: the shuffle is the whole job."""

    def map(self, task: Task) -> Tables:
        return map(_records, _read(task))

    def reduce(self, inputs: Sequence[Tables], task: Task) -> Tables:
        return inputs[0]


class Validate:
    """Each map checks one file. The reducer checks where the files meet, and adds the checksums."""

    def map(self, task: Task) -> Tables:
        assert isinstance(task.split, FileSplit)
        name, found = task.split.file.name.encode(), list[tuple[bytes, bytes]]()
        latest, checksum = b"", 0
        for data in _read(task):
            for at in range(0, len(data), RECORD_BYTES):
                key = data[at : at + KEY_BYTES]
                if not latest:
                    found.append((name + b":begin", key))
                elif key < latest:
                    found.append((b"error", b"misorder in %b %b" % (name, _between(latest, key))))
                latest, checksum = key, checksum + zlib.crc32(data[at : at + RECORD_BYTES])
            yield from_python(found)
            found = []
        if latest:
            yield from_python([(name + b":end", latest), (b"checksum", b"%x" % checksum)])

    def reduce(self, inputs: Sequence[Tables], task: Task) -> Tables:
        checksum, previous = 0, (b"", b"")
        for table in inputs[0]:
            errors = []
            for key, value in zip(table[0].to_pylist(), table[1].to_pylist(), strict=True):
                if key == b"checksum":
                    checksum += int(value, 16)
                elif key == b"error":
                    errors.append((key, value))
                else:
                    if key.endswith(b":begin") and value < previous[1]:
                        where = b"%b and %b" % (previous[0], key)
                        text = b"bad key partitioning: %b %b" % (
                            where,
                            _between(previous[1], value),
                        )
                        errors.append((b"error", text))
                    previous = key, value
            yield from_python(errors)
        yield from_python([(b"checksum", b"%x" % checksum)])


@dataclass(frozen=True)
class RecordWriter:
    staging: Staging
    as_lines: bool = False

    def write(self, tables: Tables, task: Task) -> None:
        with task.create(self.staging, task.part_name) as part:
            for table in filter(len, tables):
                if self.as_lines:
                    part.writelines(line + b"\n" for line in joined(table, b"\t").to_pylist())
                else:
                    part.write(_bytes_of(joined(table, b"")))


def teragen(rows: int, maps: int, staging: Staging, conf: Mapping[str, str]) -> JobSpec:
    cuts = [-(-rows * number // maps) for number in range(maps + 1)]
    splits = [RowRange(range(*ends)) for ends in itertools.pairwise(cuts)]
    return JobSpec("TeraGen", [Input(Generate(), splits)], None, RecordWriter(staging), conf)


def terasort(
    files: Sequence[InputFile], reducers: int, staging: Staging, conf: Mapping[str, str]
) -> JobSpec:
    splits, keys = file_splits(_checked(files)), []
    for split in splits[:: max(1, len(splits) // _SAMPLED_SPLITS)]:
        with split.file.open() as stream:
            stream.seek(split.start + -split.start % RECORD_BYTES)
            keys += _records(stream.read(_SAMPLED_ROWS * RECORD_BYTES))["key"].to_pylist()
    layout = TotalOrder(sample=b"".join(sorted(keys)))
    shuffle = Shuffle(layout, Sort(), reducers, None, spill_bytes(conf))
    return JobSpec("TeraSort", [Input(Sort(), splits)], shuffle, RecordWriter(staging), conf)


def teravalidate(files: Sequence[InputFile], staging: Staging, conf: Mapping[str, str]) -> JobSpec:
    whole_files = Input(Validate(), file_splits(_checked(files), lambda file: file.size))
    shuffle, writer = Shuffle(RecordLayout(), Validate()), RecordWriter(staging, as_lines=True)
    return JobSpec("TeraValidate", [whole_files], shuffle, writer, conf)


def _checked(files: Sequence[InputFile]) -> Sequence[InputFile]:
    for file in files:
        if file.size % RECORD_BYTES:
            raise ShufflelabError(f"{file.path} is not made of teragen's 100-byte records.")
    return files


def _read(task: Task) -> Iterator[bytes]:
    """The records that begin in the task's split."""
    split = task.split
    assert isinstance(split, FileSplit)
    first, end = (at + -at % RECORD_BYTES for at in (split.start, split.start + split.size))
    task.count_read(split.file, end - first)
    task.count(counters.MAP_INPUT_RECORDS, (end - first) // RECORD_BYTES)
    with task.open(split.file) as stream:
        stream.seek(first)
        for at in range(first, end, step := _ROWS_AT_ONCE * RECORD_BYTES):
            yield stream.read(min(step, end - at))


def _records(data: bytes) -> pa.Table:
    starts = np.arange(0, len(data), RECORD_BYTES)
    middles = starts + KEY_BYTES
    return pairs(slices(data, starts, middles), slices(data, middles, starts + RECORD_BYTES))


def _bytes_of(column: pa.Array) -> memoryview:
    data, starts, ends = spans(column)
    return memoryview(data)[starts[0] : ends[-1]] if len(column) else memoryview(b"")


def _between(earlier: bytes, later: bytes) -> bytes:
    return f"between {earlier.hex(' ')} and {later.hex(' ')}".encode()
