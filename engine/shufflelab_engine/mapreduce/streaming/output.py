"""TextOutputFormat, as the old API has it."""

import itertools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shufflelab_engine.formats.compression import compressed
from shufflelab_engine.hdfs.blocks import Staging
from shufflelab_engine.mapreduce.streaming.records import as_text, pairs, to_lines
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.layout import records_in
from shufflelab_engine.runtime.task import Task

_SHOWN_RECORDS = 100


@dataclass(frozen=True)
class PartWriter:
    staging: Staging
    separator: bytes
    suffix: str
    """The codec's, if the output is compressed."""
    lazy: bool
    """Whether a task with no output leaves no file."""

    def write(self, tables: Tables, task: Task) -> None:
        first = list(itertools.islice(filter(len, tables), 1))
        # The report's diagram of a small job shows these.
        task.keep(map(_shown, first))
        if self.lazy and not first:
            return
        text = to_lines(itertools.chain(first, tables), self.separator)
        with task.create(self.staging, f"part-{task.index:05}{self.suffix}") as part:
            part.writelines(compressed(text, self.suffix) if self.suffix else text)


class NoWriter:
    """NullOutputFormat."""

    def write(self, tables: Tables, task: Task) -> None:
        for _ in tables:
            pass


def _shown(table: pa.Table) -> pa.Table:
    copies = np.minimum(records_in(table[:_SHOWN_RECORDS]), _SHOWN_RECORDS)
    table = table.take(np.repeat(np.arange(len(copies)), copies)[:_SHOWN_RECORDS])
    return pairs(*(pa.array(as_text(table[name]), pa.large_string()) for name in ("key", "value")))
