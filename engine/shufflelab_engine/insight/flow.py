"""Records on their way through a job: the totals at each stage, and single keys."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shufflelab_engine.insight.partitions import has_combiner
from shufflelab_engine.mapreduce.columns import decode
from shufflelab_engine.mapreduce.python_tasks import map_samples
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.layout import MAPPED, records_in
from shufflelab_engine.runtime.record import JobRun

type Pairs = list[tuple[object, object]]

TINY_PAIRS = 48
TINY_TASKS = 6
_SHOWN_VALUES = 8


@dataclass(frozen=True)
class Step:
    name: str
    records: int
    bytes: int | None


@dataclass(frozen=True)
class MapTrace:
    records: tuple[str, ...]
    """Empty where the front end keeps no sample of its input."""
    emitted: Pairs
    sent: Pairs


@dataclass(frozen=True)
class ReduceTrace:
    groups: list[tuple[object, list[object]]]
    output: list[tuple[object, ...]]


@dataclass(frozen=True)
class Hop:
    """What one map sent of one key."""

    map: int
    node: str
    emitted: int
    shuffled: int
    reducer: int
    values: list[object]


def steps(run: JobRun) -> list[Step]:
    count = run.counters
    found = [Step("read", count[counters.MAP_INPUT_RECORDS], count[counters.BYTES_READ] or None)]
    written = count[counters.BYTES_WRITTEN] or None
    if not run.reducers:
        return [*found, Step("mapped", count[counters.MAP_OUTPUT_RECORDS], written)]
    return [
        *found,
        Step("mapped", count[counters.MAP_OUTPUT_RECORDS], count[counters.MAP_OUTPUT_BYTES]),
        Step(
            "shuffled", count[counters.REDUCE_INPUT_RECORDS], count[counters.REDUCE_SHUFFLE_BYTES]
        ),
        Step("reduced", count[counters.REDUCE_OUTPUT_RECORDS], written),
    ]


def is_tiny(run: JobRun) -> bool:
    """Whether every pair fits in one diagram."""
    pairs = max(step.records for step in steps(run)[1:])
    return 0 < run.reducers <= TINY_TASKS and len(run.maps) <= TINY_TASKS and pairs <= TINY_PAIRS


def trace(run: JobRun) -> tuple[list[MapTrace], list[ReduceTrace]]:
    """The actual pairs in each phase of a tiny job."""
    assert run.spec.shuffle
    layout, sampled = run.spec.shuffle.layout, map_samples(run)
    sent: dict[int, Pairs] = {index: [] for index in sorted(run.maps)}
    groups: list[dict[str, tuple[object, list[object]]]] = [{} for _ in range(run.reducers)]
    for index, reducer, table in _shuffled(run):
        for key, value in layout.pairs(table):
            sent[index].append((key, value))
            groups[reducer].setdefault(repr(key), (key, []))[1].append(value)
    maps = []
    for index, pairs in sent.items():
        if sample := sampled.get(index):
            emitted = list(zip(decode(sample.keys), decode(sample.values), strict=True))
            maps.append(MapTrace(sample.records, emitted, pairs))
        else:
            maps.append(MapTrace((), [] if has_combiner(run) else pairs, pairs))
    reducers = []
    for grouped, output in zip(groups, run.kept_splits(), strict=True):
        columns = ([_values(column) for column in table.columns] for table in output.tables())
        rows = [row for of_table in columns for row in zip(*of_table, strict=True)]
        reducers.append(ReduceTrace(sorted(grouped.values(), key=_by_key), rows))
    return maps, reducers


def follow(run: JobRun, key: object) -> list[Hop]:
    """Each map's part in one key. Text also matches a key that prints as that text."""
    assert run.spec.shuffle
    layout, hops = run.spec.shuffle.layout, dict[int, Hop]()
    for index, reducer, table in _shuffled(run):
        keys = layout.key_values(table)
        rows = table.filter(pa.array([one == key or str(one) == key for one in keys]))
        if not len(rows):
            continue
        shuffled = int(records_in(rows).sum())
        emitted = int(np.sum(rows[MAPPED])) if MAPPED in rows.column_names else shuffled
        values = [value for _, value in layout.pairs(rows.slice(0, _SHOWN_VALUES))]
        if earlier := hops.get(index):
            emitted, shuffled = emitted + earlier.emitted, shuffled + earlier.shuffled
            values = earlier.values + values
        node = run.maps[index].node
        hops[index] = Hop(index, node, emitted, shuffled, reducer, values[:_SHOWN_VALUES])
    return list(hops.values())


def _shuffled(run: JobRun) -> Iterator[tuple[int, int, pa.Table]]:
    for index, attempt in sorted(run.maps.items()):
        for reducer, partition in attempt.output.partitions.items():
            for segment in partition.segments:
                for table in segment.read():
                    yield index, reducer, table


def _values(column: pa.ChunkedArray) -> list[object]:
    return decode(column) if pa.types.is_struct(column.type) else list(column.to_pylist())


def _by_key(group: tuple[object, object]) -> tuple[object, ...]:
    key = group[0]
    return (0, key) if isinstance(key, int | float) else (1, str(key))
