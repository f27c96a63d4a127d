"""The map, combine and reduce steps of a Streaming job, as they run in a worker."""

import codecs
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.events import Note
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.mapreduce.python_tasks import SAMPLED_PAIRS, Caller, MapSample
from shufflelab_engine.mapreduce.streaming.inputs import InputFormat
from shufflelab_engine.mapreduce.streaming.layout import RecordLayout
from shufflelab_engine.mapreduce.streaming.records import Cut, as_text, from_python, to_lines
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.layout import MAPPED, RECORDS, records_in
from shufflelab_engine.runtime.process import Script
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Task, TaskOutput

_SAMPLED_BYTES = 2**14
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")


class Step(Protocol):
    def apply(self, tables: Tables, task: Task) -> Tables: ...


@dataclass(frozen=True)
class Program:
    script: Script
    separator: bytes | None
    """Between the keys and values that it reads. With None, it gets only the values."""
    cut: Cut

    def run(self, text: Iterable[bytes], task: Task) -> Iterator[Lines]:
        environment = task_environment(task) | dict(self.script.environment)
        return replace(self.script, environment=environment).pipe(text, task)

    def apply(self, tables: Tables, task: Task) -> Tables:
        if (first := next(tables, None)) is not None:
            text = to_lines(itertools.chain([first], tables), self.separator or b"")
            yield from self.cut.in_order(self.run(text, task))
            return
        # With no records it still runs, but Hadoop ignores what it prints and counts.
        for _ in self.run([], replace(task, output=TaskOutput())):
            pass


@dataclass(frozen=True)
class StreamingTasks:
    input_format: InputFormat
    mapper: Step
    combiner: Step | None
    reducer: Step
    layout: RecordLayout | None
    """None in a map-only job."""
    starts_programs = True

    def map(self, task: Task) -> Tables:
        mapper, rng = self.mapper, np.random.default_rng([task.seed, task.index])
        if not isinstance(mapper, Program):
            for table in mapper.apply(self.input_format.records(task), task):
                yield table.take(rng.permutation(len(table))) if self.layout else table
            return
        head: list[bytes] = []
        text = _noting_head(self.input_format.text(task, mapper.separator), head)
        printed = mapper.run(text, task)
        if self.layout is None:
            yield from mapper.cut.in_order(printed)
        elif first := next(printed, None):
            task.output.remarks.append(_sample(b"".join(head), first, mapper.cut))
            yield from mapper.cut.packed(itertools.chain([first], printed), rng)
        if b"".join(head).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            assert isinstance(task.split, FileSplit)
            advice = (
                f"{task.split.file.path} looks like UTF-16, and Streaming passes bytes on as they "
                "are. Convert it before you put it: iconv -f UTF-16 -t UTF-8"
            )
            task.output.remarks.append(Note("encoding", advice))

    def combine(self, partition: pa.Table, task: Task) -> pa.Table:
        assert self.combiner and self.layout
        groups = _Groups(self.layout, task).of(iter([partition]))
        printed = [_with_records(table) for table in self.combiner.apply(groups, task)]
        table = pa.concat_tables(printed or [_with_records(partition.slice(0, 0))])
        table = table.take(self.layout.order(table))
        return table.append_column(MAPPED, [_mapped(partition, table)])

    def reduce(self, inputs: Iterable[Tables], task: Task) -> Tables:
        assert self.layout
        groups = _Groups(self.layout, task)
        [sorted_input] = inputs
        arriving = groups.of(sorted_input)
        yield from self.reducer.apply(arriving, task)
        # A program may stop reading early, as `head` does.
        for _ in arriving:
            pass
        task.count(counters.REDUCE_INPUT_GROUPS, groups.count)

    def caller(self, task: Task) -> Caller:
        @functools.cache
        def run(role: str, key: str, *values: str) -> list[tuple[str, object]]:
            step = self.combiner if self.combiner and role == "combiner" else self.reducer
            records = from_python((key.encode(), value.encode()) for value in values)
            printed = [map(as_text, table.columns) for table in step.apply(iter([records]), task)]
            read = _with_numbers if role == "reducer" else str
            return [(k, read(v)) for columns in printed for k, v in zip(*columns, strict=True)]

        return lambda role, key, values: run(role, key, *values)


class _Groups:
    """Counts groups. As in Hadoop, keys that the comparator finds equal all become the first."""

    def __init__(self, layout: RecordLayout, task: Task) -> None:
        self._layout, self._task, self.count = layout, task, 0

    def of(self, tables: Tables) -> Tables:
        latest: list[pa.Array] = []
        for table in filter(len, tables):
            keys = pa.chunked_array([*latest, *table["key"].chunks])
            starts = self._layout.group_starts(keys)
            self.count += len(starts) - len(latest)
            if self._layout.comparator:
                firsts = keys.take(np.repeat(starts, np.diff(starts, append=len(keys))))
                self._note_changes(keys, firsts)
                table = table.set_column(0, "key", firsts[len(latest) :])
            latest = [keys.take(starts[-1:]).combine_chunks()]
            yield table

    def _note_changes(self, keys: pa.ChunkedArray, firsts: pa.ChunkedArray) -> None:
        remarks, row = self._task.output.remarks, pc.index(pc.equal(keys, firsts), False).as_py()
        if row >= 0 and not any(isinstance(remark, Note) for remark in remarks):
            [lost], [kept] = as_text(keys[row : row + 1]), as_text(firsts[row : row + 1])
            text = (
                f"The comparator finds the keys {lost!r} and {kept!r} equal, so, as in Hadoop, the "
                "reducer got both records under the second. To keep keys apart, end "
                "mapreduce.partition.keycomparator.options with -k1."
            )
            remarks.append(Note("merged-keys", text))


def task_environment(task: Task) -> dict[str, str]:
    """Every setting, with _ for each character that a variable's name cannot hold."""
    is_map = str(task.kind == "map").lower()
    own = [
        ("mapreduce.job.id", "mapred.job.id", task.job_id),
        ("mapreduce.task.id", "mapred.tip.id", task.id),
        ("mapreduce.task.attempt.id", "mapred.task.id", task.attempt_id),
        ("mapreduce.task.ismap", "mapred.task.is.map", is_map),
        ("mapreduce.task.partition", "mapred.task.partition", str(task.index)),
    ]
    if output := task.conf.get("mapreduce.output.fileoutputformat.outputdir"):
        work = f"{output}/_temporary/1/_temporary/{task.attempt_id}"
        own.append(("mapreduce.task.output.dir", "mapred.work.output.dir", work))
    if isinstance(split := task.split, FileSplit):
        facts = {"file": split.file.uri, "start": split.start, "length": split.size}
        own += [(f"mapreduce.map.input.{n}", f"map.input.{n}", str(v)) for n, v in facts.items()]
    settings = {**task.conf, **{name: value for *names, value in own for name in names}}
    return {re.sub("[^a-zA-Z0-9]", "_", name): value for name, value in settings.items() if name}


def _with_numbers(text: str) -> object:
    """So that sums which differ only by rounding can be found equal."""
    fields = [float(one) if _NUMBER.fullmatch(one) else one for one in re.split(r"[\t ,]", text)]
    return fields if fields[1:] else fields[0]


def _with_records(table: pa.Table) -> pa.Table:
    return table.select(["key", "value"]).append_column(RECORDS, [records_in(table)])


def _mapped(given: pa.Table, combined: pa.Table) -> np.ndarray:
    """How many records of the map each combined row stands for. A key's first row gets them all."""
    weights = np.asarray(given[MAPPED]) if MAPPED in given.column_names else records_in(given)
    mapped = np.zeros(len(combined), np.int64)
    if given["key"].type == combined["key"].type:
        rows = pc.index_in(given["key"], combined["key"].combine_chunks())
        kept = rows.is_valid().to_numpy(zero_copy_only=False)
        np.add.at(mapped, np.asarray(rows.drop_null(), np.int64), weights[kept])
    return mapped


def _noting_head(text: Iterable[bytes], head: list[bytes]) -> Iterator[bytes]:
    for data in text:
        head[:] = head or [data[:_SAMPLED_BYTES]]
        yield data


def _sample(read: bytes, printed: Lines, cut: Cut) -> MapSample:
    """For the report's diagram of a small job."""
    records = tuple(line[:200].decode(errors="replace") for line in read.splitlines()[:20])
    lines = printed.data[:_SAMPLED_BYTES].splitlines()[:SAMPLED_PAIRS]
    table = cut.records(pa.array(lines, pa.large_binary()))
    return MapSample(records, *(pa.array(as_text(c), pa.large_string()) for c in table.columns))
