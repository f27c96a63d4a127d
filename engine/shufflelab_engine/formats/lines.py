"""Lines of text, cut as Hadoop's LineRecordReader cuts them.

LF, CRLF and CR all end a line. A split skips the line that holds its first byte, unless it
starts the file, and finishes the line that holds the byte after its last.
"""

import codecs
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shufflelab_engine.errors import ShufflelabError

CHUNK_BYTES = 2 * 2**20
MAX_LINE_BYTES = 256 * 2**20
_LINE_END = re.compile(rb"\r\n?|\n")
LF, CR = 10, 13

type Positions = NDArray[np.int64]


@dataclass(frozen=True)
class Lines:
    """Whole lines of a file from byte `offset`, with their endings. The last always has one."""

    offset: int
    data: bytes
    after_bom: bool = False

    @cached_property
    def bounds(self) -> tuple[Positions, Positions]:
        """Where in `data` each line's text starts and ends."""
        octets = np.frombuffer(self.data, np.uint8)
        if b"\r" in self.data:
            last = np.flatnonzero((octets == LF) | (octets == CR))
            paired = (octets[last[:-1]] == CR) & (octets[last[:-1] + 1] == LF)
            ends, last = last[np.append(True, ~paired)], last[np.append(~paired, True)]
        else:
            ends = last = np.flatnonzero(octets == LF)
        return np.append(0, last[:-1] + 1), ends

    def __len__(self) -> int:
        return len(self.bounds[0])

    def offsets(self) -> Positions:
        """Each line's byte offset in its file, which is TextInputFormat's key."""
        offsets = self.bounds[0] + self.offset
        if self.after_bom:
            offsets[0] = 0
        return offsets

    def with_lf(self) -> bytes:
        """The lines, each ended by LF alone."""
        if b"\r" not in self.data:
            return self.data
        return self.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    def to_arrow(self) -> pa.Array:
        """The lines as binary values, without their endings."""
        return slices(self.data, *self.bounds)


def slices(data: bytes, starts: Positions, ends: Positions) -> pa.Array:
    """The ascending ranges of `data` as a large_binary array."""
    offsets = np.empty(2 * len(starts), np.int64)
    offsets[0::2], offsets[1::2] = starts, ends
    # Odd entries are the gaps between the ranges; Arrow copies out the even ones.
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    with_gaps = pa.Array.from_buffers(pa.large_binary(), max(len(offsets) - 1, 0), buffers)
    return with_gaps.take(np.arange(0, len(offsets), 2))


def read_split(stream: BinaryIO, start: int, length: int) -> Iterator[Lines]:
    """The lines that belong to one split of a seekable file."""
    first = _next_line(stream, start) if start else 0
    stop = _next_line(stream, start + length)
    stream.seek(first)
    return read_stream(stream, first, stop - first)


def read_stream(stream: BinaryIO, offset: int = 0, limit: int = sys.maxsize) -> Iterator[Lines]:
    """The lines in the next `limit` bytes of a stream that stands at byte `offset`."""
    pending = b""
    while data := stream.read(min(max(CHUNK_BYTES, len(pending)), limit)):
        limit -= len(data)
        pending += data
        # A CR at the very end may be half of a CRLF, so it waits for the next read.
        after_lf = pending.rfind(b"\n") + 1
        whole = max(after_lf, pending.rfind(b"\r", after_lf, -1) + 1)
        if whole:
            yield _lines(offset, pending[:whole])
            offset, pending = offset + whole, pending[whole:]
        elif len(pending) > MAX_LINE_BYTES:
            raise ShufflelabError(
                f"The line at byte {offset} is over {MAX_LINE_BYTES >> 20} MB long. "
                "Is the file text?"
            )
    if pending and (offset or pending != codecs.BOM_UTF8):
        yield _lines(offset, pending if pending.endswith(b"\r") else pending + b"\n")


def _lines(offset: int, data: bytes) -> Lines:
    if offset == 0 and data.startswith(codecs.BOM_UTF8):
        return Lines(len(codecs.BOM_UTF8), data.removeprefix(codecs.BOM_UTF8), True)
    return Lines(offset, data)


def _next_line(stream: BinaryIO, position: int) -> int:
    """Where the line after the one that holds byte `position` starts."""
    stream.seek(position)
    while data := stream.read(32 * 1024):
        if found := _LINE_END.search(data):
            split_crlf = found.end() == len(data) and found[0] == b"\r" and stream.read(1) == b"\n"
            return position + found.end() + split_crlf
        position += len(data)
    return position


def join_lines(lines: pa.Array | pa.ChunkedArray) -> bytes:
    """Text or binary values as the bytes of a file, each ended by LF. Null is an empty line."""
    if isinstance(lines, pa.ChunkedArray):
        return b"".join(map(join_lines, lines.chunks))
    binary = pc.fill_null(lines.cast(pa.large_binary()), b"")
    nothing, newline = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\n"))
    ended = pc.binary_join_element_wise(binary, nothing, newline)
    size = np.frombuffer(ended.buffers()[1], np.int64)[len(ended)] if len(ended) else 0
    return bytes(memoryview(ended.buffers()[2] or b"")[:size])
