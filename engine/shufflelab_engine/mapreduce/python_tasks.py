"""The map, combine and reduce steps of a Python job, as they run in a worker."""

import bisect
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from shufflelab_engine.mapreduce.columns import capture, decode, encode_keys, encode_values, unify
from shufflelab_engine.mapreduce.functions import Context, Emitted, UserFunction, emit
from shufflelab_engine.mapreduce.groups import Group, groups
from shufflelab_engine.mapreduce.inputs import read_records
from shufflelab_engine.mapreduce.pairs import PairLayout, key_starts, pack, packed
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.layout import MAPPED, RECORDS, records_in
from shufflelab_engine.runtime.record import JobRun
from shufflelab_engine.runtime.task import Task

type Caller = Callable[[str, Any, list[Any]], list[tuple[Any, Any]]]

SAMPLED_PAIRS = 400


@dataclass(frozen=True)
class MapSample:
    """The first records that a map read, as text, and the first pairs that it emitted."""

    records: tuple[str, ...]
    keys: pa.Array
    values: pa.Array


@dataclass(frozen=True)
class PythonTasks:
    functions: Mapping[str, UserFunction]
    encoding: str
    directory: str | None
    """Where the side files are, if there are any."""
    spill_bytes: int | None
    """None in a map-only job."""
    input_ends: Sequence[int]
    """For each of the job's inputs, the number of the first map that comes after it."""
    classes: Sequence[object]
    """The notebook's classes, of which the input may hold instances."""
    starts_programs = False

    def map(self, task: Task) -> Tables:
        emitted = self._run_mapper(task, self.start(task))
        if self.spill_bytes is None:
            yield from map(_as_output, emitted)
            return
        keys, values, size = list[pa.Array](), list[pa.Array](), 0
        for batch in emitted:
            keys.append(encode_keys(batch.keys))
            values.append(batch.values)
            size += keys[-1].nbytes + values[-1].nbytes
            if size >= self.spill_bytes:
                yield pack(keys, values)
                keys, values, size = [], [], 0
        if keys:
            yield pack(keys, values)

    def combine(self, partition: pa.Table, task: Task) -> pa.Table:
        combiner = self.functions["combiner"].bound(Context(task))
        batches = list(emit("combiner", combiner, groups(iter([partition]), _rng(task))))
        if not batches:
            return partition.slice(0, 0)
        keys = [encode_keys(batch.keys) for batch in batches]
        values = [batch.values for batch in batches]
        starts = key_starts(partition["key"])
        given = partition["key"] if len(starts) == len(partition) else partition["key"].take(starts)
        if pa.chunked_array(unify(keys)).equals(given):
            # The usual case, one pair for each key, is already packed and sorted.
            weights = partition[MAPPED if MAPPED in partition.column_names else RECORDS]
            combined = packed(given, pa.concat_arrays(unify(values)), np.ones(len(given), np.int64))
            return combined.append_column(MAPPED, [np.add.reduceat(np.asarray(weights), starts)])
        combined = pack(keys, values)
        combined = combined.take(PairLayout().order(combined))
        return combined.append_column(MAPPED, [records_in(combined)])

    def reduce(self, inputs: Sequence[Tables], task: Task) -> Tables:
        context, seen = self.start(task), itertools.count(1)
        grouped: Iterator[Group] = groups(inputs[0], _rng(task), self.functions.get("group_by"))
        counted = itertools.compress(grouped, seen)
        yield from map(
            _as_output, emit("reducer", self.functions["reducer"].bound(context), counted)
        )
        task.count(counters.REDUCE_INPUT_GROUPS, next(seen) - 1)

    def caller(self, task: Task) -> Caller:
        context = self.start(task)

        def call(role: str, key: Any, values: list[Any]) -> list[tuple[Any, Any]]:
            # A copy, because a function may change the values that it is given.
            copies = decode(encode_values([capture(value) for value in values]))
            batches = emit(role, self.functions[role].bound(context), [(key, copies)])
            return [pair for b in batches for pair in zip(b.keys, decode(b.values), strict=True)]

        return call

    def start(self, task: Task) -> Context:
        if self.directory:
            os.chdir(task.localized(self.directory))
        context = Context(task)
        if task.kind == "map":
            context.input = bisect.bisect_right(self.input_ends, task.index)
        if setup := self.functions.get("setup"):
            setup.call_once(context)
        return context

    def _run_mapper(self, task: Task, context: Context) -> Iterator[Emitted]:
        first_records: list[str] = []

        def records() -> Iterator[Iterator[tuple[Any, Any]]]:
            for keys, values in read_records(task, self.encoding):
                task.count(counters.MAP_INPUT_RECORDS, len(keys))
                if not first_records:
                    first_records.extend(f"{value!s:.200}" for value in values[:20])
                yield zip(keys, values, strict=True)

        mapper, source = self.functions["mapper"].bound(context), context.input_file or ""
        batches = emit("mapper", mapper, itertools.chain.from_iterable(records()), source)
        if cleanup := self.functions.get("cleanup"):
            last = emit("cleanup", lambda *_: cleanup.bound(context)(), [(None, None)])
            batches = itertools.chain(batches, last)
        for batch in batches:
            if not task.output.remarks and self.spill_bytes is not None:
                task.output.remarks.append(_sample(first_records, batch))
            yield batch


def map_samples(run: JobRun) -> dict[int, MapSample]:
    return {
        index: remark
        for index, attempt in sorted(run.maps.items())
        for remark in attempt.output.remarks
        if isinstance(remark, MapSample)
    }


def _sample(records: list[str], batch: Emitted) -> MapSample:
    count = min(SAMPLED_PAIRS, max(8, 2**16 * len(batch.keys) // max(batch.values.nbytes, 1)))
    values = batch.values.take(np.arange(min(count, len(batch.keys))))
    return MapSample(tuple(records), encode_keys(batch.keys[:count]), values)


def _as_output(batch: Emitted) -> pa.Table:
    return pa.Table.from_arrays([encode_values(batch.keys), batch.values], ["key", "value"])


def _rng(task: Task) -> np.random.Generator:
    return np.random.default_rng([task.seed, task.index, task.kind == "map"])
