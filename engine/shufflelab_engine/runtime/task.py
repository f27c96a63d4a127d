"""One attempt at a task, as the code that it runs sees it."""

import io
import os
import uuid
from collections import Counter
from collections.abc import Buffer, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Literal, Protocol, cast

import pyarrow as pa

from shufflelab_engine import machines
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.hdfs.blocks import Block, StagedFile, Staging
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.segments import Segment, SegmentFile


class Split(Protocol):
    """One map task's share of the input."""

    @property
    def size(self) -> int: ...

    @property
    def hosts(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Partition:
    """What one map sends to one reducer."""

    segments: tuple[Segment, ...]
    records: int
    bytes: int


@dataclass
class TaskOutput:
    """All that an attempt hands back."""

    counters: counters.Counters = field(default_factory=Counter)
    partitions: dict[int, Partition] = field(default_factory=dict)
    files: list[StagedFile] = field(default_factory=list)
    kept: list[Segment] = field(default_factory=list)
    corrupt_replicas: set[tuple[int, str]] = field(default_factory=set)
    remarks: list[object] = field(default_factory=list)
    """Small observations for the front end and for insight, such as a sample of the records."""
    log: str = ""
    seconds: float = 0.0
    error: str | None = None
    unreachable: machines.Machine | None = None
    """The machine whose loss was the error."""


@dataclass
class Task:
    job_id: str
    kind: Literal["map", "reduce"]
    index: int
    attempt: int
    node: str
    scratch: Path
    conf: Mapping[str, str]
    seed: int
    split: Split | None = None
    threads: int = 1
    """How many of the host's cores the attempt may use."""
    output: TaskOutput = field(default_factory=TaskOutput)
    kernel_scratch: Path | None = None
    """The kernel's directory for the job, where `scratch` is a Dask worker's."""
    bytes_to_kernel: int = 0
    """How much output a Dask worker sends to the kernel, where it is safe if the worker is lost."""
    _local_files: int = 0

    @property
    def id(self) -> str:
        return f"task_{self.job_id.removeprefix('job_')}_{self.kind[0]}_{self.index:06}"

    @property
    def attempt_id(self) -> str:
        return f"attempt_{self.id.removeprefix('task_')}_{self.attempt}"

    @property
    def part_name(self) -> str:
        return f"part-{self.kind[0]}-{self.index:05}"

    def count(self, name: counters.CounterName, amount: int = 1) -> None:
        self.output.counters[name] += amount

    def local_path(self) -> Path:
        """A new name in local space, which lasts as long as the job's record does."""
        self._local_files += 1
        return self.scratch / f"{self.kind[0]}{self.index}-{self.attempt}-{self._local_files}"

    def localized(self, directory: str) -> Path:
        """The job's side files, from a directory of the kernel's. A Dask worker copies it once."""
        if not machines.kernel:
            return Path(directory)
        copy = self.scratch / f"side-{os.path.basename(directory)}"
        if not copy.exists():
            machines.kernel.fetch(directory, fresh := self.scratch / uuid.uuid4().hex)
            # Another task may have been quicker.
            with suppress(OSError):
                fresh.rename(copy)
        return copy

    def open(self, file: InputFile) -> BinaryIO:
        """Open an input at the nearest replica. The caller counts what it reads."""
        return file.open(self.node, self._found_corrupt)

    def open_counted(self, file: InputFile) -> BinaryIO:
        """Open an input for a library that seeks around in it, counting what it reads."""
        return cast(BinaryIO, _CountedFile(self.open(file), file, self))

    def count_read(self, file: InputFile, amount: int) -> None:
        self.count(counters.BYTES_READ, amount)
        if file.located:
            self.count(counters.HDFS_BYTES_READ, amount)

    @contextmanager
    def create(self, staging: Staging, name: str) -> Iterator[BinaryIO]:
        """Write an output file. It stays invisible until the front end publishes it."""
        local = replace(staging, directory=self.scratch) if machines.kernel else staging
        with local.create(name, self.node) as writer:
            yield cast(BinaryIO, writer)
        file = writer.staged
        if kernel := self._kernel_takes(file.size):
            for block in file.blocks:
                kernel.send(file.directory / block.name, staging.directory / block.name)
                (file.directory / block.name).unlink()
            file = replace(file, directory=staging.directory)
        elif machines.here:
            file = replace(file, machine=machines.here)
        self.output.files.append(file)
        self.count(counters.BYTES_WRITTEN, writer.tell())
        self.count(counters.HDFS_BYTES_WRITTEN, writer.tell())

    def keep(self, tables: Iterable[pa.Table]) -> None:
        """Keep output rows in local space."""
        rows = self.spool(tables)
        if self.kernel_scratch and (kernel := self._kernel_takes(rows.size)):
            # Dask may run one attempt twice.
            kernel.send(Path(rows.path), sent := self.kernel_scratch / uuid.uuid4().hex)
            rows.delete_file()
            rows = replace(rows, path=str(sent), machine=None)
        self.output.kept.append(rows)

    def spool(self, tables: Iterable[pa.Table]) -> Segment:
        with SegmentFile(self.local_path()) as file:
            return file.write(tables)

    def _kernel_takes(self, size: int) -> machines.Machine | None:
        if size > self.bytes_to_kernel:
            return None
        self.bytes_to_kernel -= size
        return machines.kernel

    def _found_corrupt(self, block: Block, node: str) -> None:
        self.output.corrupt_replicas.add((block.id, node))


class _CountedFile(io.RawIOBase):
    def __init__(self, stream: BinaryIO, file: InputFile, task: Task) -> None:
        self._stream, self._file, self._task = stream, file, task

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return self._stream.seek(offset, whence)

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(size)
        self._task.count_read(self._file, len(data))
        return data

    def readinto(self, buffer: Buffer, /) -> int:
        view = memoryview(buffer).cast("B")
        data = self.read(len(view))
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()
