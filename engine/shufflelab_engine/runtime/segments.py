"""Runs of rows on a worker's local disk, as Arrow IPC: spills, map output and results."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa

from shufflelab_engine import machines
from shufflelab_engine.machines import Machine, MachineLostError

BATCH_ROWS = 122_880


@dataclass(frozen=True, slots=True)
class Segment:
    """`pieces` are the offsets and lengths of IPC streams, whose schemas may differ."""

    path: str
    pieces: tuple[tuple[int, int], ...]
    rows: int
    machine: Machine | None = None
    """The Dask worker that holds it, or None for the kernel's disk."""

    @property
    def size(self) -> int:
        return sum(length for _, length in self.pieces)

    def read(self) -> Iterator[pa.Table]:
        for offset, length in self.pieces:
            yield pa.ipc.open_stream(self._piece(offset, length)).read_all()

    def delete_file(self) -> None:
        """The other segments in the same file go too."""
        if holder := machines.other(self.machine):
            with suppress(MachineLostError):
                holder.ask("remove", self.path)
        else:
            Path(self.path).unlink(missing_ok=True)

    def _piece(self, offset: int, length: int) -> pa.Buffer:
        try:
            if holder := machines.other(self.machine):
                return pa.py_buffer(holder.read(self.path, offset, length))
            # Opened anew for each piece, so that a merge of many runs holds no descriptors.
            with pa.OSFile(self.path) as file:
                file.seek(offset)
                return file.read_buffer(length)
        except FileNotFoundError:
            if self.machine:
                raise MachineLostError(self.machine, "The file is gone") from None
            raise


class SegmentFile:
    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._file = pa.output_stream(self._path, buffer_size=2**16)

    def write(self, tables: Iterable[pa.Table], piece_bytes: int = 2**23) -> Segment:
        """Append one segment. A reader holds one piece of it in memory at a time."""
        pieces, rows = [], 0
        for table in tables:
            rows += len(table)
            step = min(BATCH_ROWS, max(1, piece_bytes * len(table) // max(table.nbytes, 1)))
            for first in range(0, len(table), step):
                offset = self._file.tell()
                with pa.ipc.new_stream(self._file, table.schema) as stream:
                    stream.write_table(table.slice(first, step))
                pieces.append((offset, self._file.tell() - offset))
        return Segment(self._path, tuple(pieces), rows, machines.here)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._file.close()
