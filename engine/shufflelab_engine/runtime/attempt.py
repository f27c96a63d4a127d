"""What a worker does with a task: the diagram from class, in order."""

import errno
import io
import os
import shutil
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout

import pyarrow as pa

from shufflelab_engine import machines
from shufflelab_engine.credentials import without_secrets
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Mapper, Shuffle, Tables, Writer
from shufflelab_engine.runtime.layout import count_records
from shufflelab_engine.runtime.shipping import Parcel, user_traceback
from shufflelab_engine.runtime.shuffle import MapOutputBuffer, fetch
from shufflelab_engine.runtime.task import Partition, Task, TaskOutput
from shufflelab_engine.runtime.watchdog import Limits, watchdog
from shufflelab_engine.scratch import MORE_SPACE

MAX_LOG_CHARACTERS = 100_000
_SECONDS_WORTH_TIDYING = 1


def run_map(task: Task, code: Parcel) -> TaskOutput:
    def work(mapper: Mapper, shuffle: Shuffle | None, writer: Writer) -> None:
        if shuffle is None:
            writer.write(_counted(mapper.map(task), task, counters.MAP_OUTPUT_RECORDS), task)
            return
        buffer = MapOutputBuffer(shuffle, task)
        for table in mapper.map(task):
            buffer.collect(table)
        task.output.partitions = buffer.finish()

    return _attempt(task, code, work)


def run_reduce(task: Task, code: Parcel, inputs: Sequence[Sequence[Partition]]) -> TaskOutput:
    def work(shuffle: Shuffle, writer: Writer) -> None:
        streams = [fetch(partitions, shuffle.layout, task) for partitions in inputs]
        output = shuffle.reducer.reduce(streams, task)
        writer.write(_counted(output, task, counters.REDUCE_OUTPUT_RECORDS), task)

    return _attempt(task, code, work)


def _attempt(task: Task, code: Parcel, work: Callable[..., None]) -> TaskOutput:
    log, started = _Log(), time.perf_counter()
    machines.last_lost = None
    try:
        with (
            watchdog.watching(Limits.from_conf(task.conf)),
            redirect_stdout(log),
            redirect_stderr(log),
            code.opened() as parts,
        ):
            work(*parts)
    except (ShufflelabError, OSError) as error:
        task.output.error = str(error)
        if os.strerror(errno.ENOSPC) in task.output.error:
            task.output.error += _full_disk(task)
    except MemoryError:
        task.output.error = "The task ran out of memory."
    except Exception as error:
        debugging = os.environ.get("SHUFFLELAB_DEBUG")
        task.output.error = traceback.format_exc() if debugging else user_traceback(error)
    if task.output.error is not None:
        task.output.error = without_secrets(task.output.error)
        task.output.unreachable = machines.last_lost
    task.output.log = without_secrets(log.getvalue())
    task.output.seconds = time.perf_counter() - started
    if task.output.seconds > _SECONDS_WORTH_TIDYING:
        # Arrow keeps what it has freed, and the next task may want it for NumPy or DuckDB.
        pa.default_memory_pool().release_unused()
    return task.output


def _full_disk(task: Task) -> str:
    if shutil.disk_usage(task.scratch).free < 2**20:
        return f"\nThe temporary space at {task.scratch.parents[1]} is full. {MORE_SPACE}"
    return "\nThe disk of the cluster's home, or of the temporary space, is full."


def _counted(tables: Tables, task: Task, name: counters.CounterName) -> Tables:
    for table in tables:
        task.count(name, count_records(table))
        yield table


class _Log(io.StringIO):
    def write(self, text: str, /) -> int:
        room = MAX_LOG_CHARACTERS - self.tell()
        if room >= 0:
            super().write(text if len(text) <= room else text[:room] + "\n[the rest is cut]\n")
        return len(text)
