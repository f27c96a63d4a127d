"""Advice about a job, each piece with its evidence and the line to type. A healthy job has none."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from shufflelab_engine.dataflow.settings import Settings
from shufflelab_engine.dataflow.stages import Stage
from shufflelab_engine.insight.census import heaviest_keys
from shufflelab_engine.insight.partitions import has_combiner
from shufflelab_engine.mapreduce.combiner_check import CombinerCheck
from shufflelab_engine.mapreduce.python_tasks import map_samples
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.units import counted, format_size

if TYPE_CHECKING:
    from shufflelab_engine.insight.job import Job

SKEWED = 1.5
"""The largest partition over the mean."""
_RECORDS_THAT_MATTER = 100
_RECORDS_WORTH_COMBINING = 2000
_MANY_FILES = 16
_SMALL_FILE_BYTES = 2**20

RANKED_KINDS = (
    *("unsafe-combiner", "misparsed-input"),
    *("skew", "missed-partition", "missing-combiner", "map-join", "small-files", "idle-reducers"),
)
"""Wrong answers first, then waste."""


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    fix: str = ""

    @property
    def is_wrong_answer(self) -> bool:
        return self.kind in RANKED_KINDS[:2]

    def __str__(self) -> str:
        return f"{self.text} {self.fix}".strip()


def find(job: Job) -> list[Finding]:
    checks = (_unsafe_combiner, _skew, _missing_combiner, _map_join, _small_files, _idle_reducers)
    found = [finding for check in checks for finding in check(job)]
    found += [Finding(note.kind, note.text) for note in job.notes if note.kind in RANKED_KINDS]
    return sorted(found, key=lambda finding: RANKED_KINDS.index(finding.kind))


def _unsafe_combiner(job: Job) -> Iterator[Finding]:
    details = job.run.spec.details
    if isinstance(details, CombinerCheck) and details.counter_example:
        yield Finding(
            "unsafe-combiner",
            f"The combiner is unsafe. {details.counter_example}",
            "Hadoop may run a combiner any number of times. Make it emit what the mapper emits, "
            "such as `yield key, (total, count)` for a mean, or remove it.",
        )


def _skew(job: Job) -> Iterator[Finding]:
    spread = job.spread
    total = int(spread.records.sum())
    if total < _RECORDS_THAT_MATTER or spread.largest_to_mean < SKEWED:
        return
    reducer = int(spread.records.argmax())
    text = (
        f"Reducer {reducer} got {spread.records[reducer] / total:.0%} of the records, "
        f"{spread.largest_to_mean:.1f} times the mean, and the job waits for it."
    )
    if job.run.in_java:
        yield Finding("skew", text, "Try a combiner, another Partitioner, or a salted key.")
        return
    heaviest = heaviest_keys(job.run, reducer, 3) if job.has_shuffle else []
    hot = [(k, n) for k, n in heaviest if n >= spread.records.mean() / 4]
    records = sum(count for _, count in hot)
    if records < (spread.records[reducer] - spread.records.mean()) / 2:
        fix = "No one key is to blame, so try another number of reducers or another partitioner."
        yield Finding("skew", text, fix)
        return
    if isinstance(job.run.spec.details, Stage):
        fix = (
            "In Hive try `SET hive.map.aggr=true;`, `SET hive.groupby.skewindata=true;` or a map "
            "join; in Pig, algebraic functions or `USING 'skewed'`."
        )
    else:
        fix = "Add a combiner, drop the key, or salt it: `yield (key, offset % 8), value`."
    names = ", ".join(f"{key!r:.60}" for key, _ in hot)
    text += f" The keys {names} alone are" if hot[1:] else f" The key {names} alone is"
    text += f" about {records / total:.0%}, and more reducers cannot divide a key."
    yield Finding("skew", text, fix)


def _missing_combiner(job: Job) -> Iterator[Finding]:
    run = job.run
    records, groups = (
        run.counters[counters.REDUCE_INPUT_RECORDS],
        run.counters[counters.REDUCE_INPUT_GROUPS],
    )
    # A row of a Python job's shuffle is one key of one spill, which is what a combiner would leave.
    repeats = records >= max(_RECORDS_WORTH_COMBINING, 3 * job.shuffled_rows)
    summarises = 0 < run.counters[counters.REDUCE_OUTPUT_RECORDS] <= groups
    samples = map_samples(run).values()
    numeric = bool(samples) and all(
        pa.types.is_integer(s.values.type) or pa.types.is_floating(s.values.type) for s in samples
    )
    if repeats and summarises and numeric and not has_combiner(run):
        yield Finding(
            "missing-combiner",
            f"{counted(records, 'record')} crossed the network for {counted(groups, 'key')}. "
            f"A combiner would leave {job.shuffled_rows:,}.",
            "If the reducer is a sum, a min or a max, add `combiner = reducer`.",
        )


def _map_join(job: Job) -> Iterator[Finding]:
    stage = job.run.spec.details
    small = (
        stage.exchange.size_of_smaller_side if isinstance(stage, Stage) and stage.exchange else None
    )
    if small is None or small >= Settings().map_join_bytes:
        return
    shuffled = job.run.counters[counters.REDUCE_INPUT_RECORDS]
    if shuffled >= _RECORDS_WORTH_COMBINING and sum(s.size for _, s in job.run.splits) > 10 * small:
        yield Finding(
            "map-join",
            f"The join shuffled {counted(shuffled, 'record')}, although one side is only "
            f"{format_size(small)} and would fit in each map's memory.",
            "In Hive, `SET hive.auto.convert.join=true;`. In Pig, name the small input last and "
            "add `USING 'replicated'`.",
        )


def _small_files(job: Job) -> Iterator[Finding]:
    files = {
        split.file.uri: split.file for _, split in job.run.splits if isinstance(split, FileSplit)
    }
    small = [f.size for f in files.values() if f.size < min(_SMALL_FILE_BYTES, f.block_size / 4)]
    if len(small) >= max(_MANY_FILES, len(files) / 2):
        yield Finding(
            "small-files",
            f"{counted(len(small), 'input file')} average {format_size(sum(small) / len(small))}. "
            "Each costs a map task, and 300 bytes of the NameNode's memory.",
            "Merge them with `hdfs dfs -getmerge`, or use fewer partitions and buckets.",
        )


def _idle_reducers(job: Job) -> Iterator[Finding]:
    spread, reducers = job.spread, job.run.reducers
    enough = spread.records.sum() >= _RECORDS_THAT_MATTER
    if reducers > 1 and spread.records.any() and spread.empty >= (reducers / 2 if enough else 3):
        busy = reducers - spread.empty
        yield Finding(
            "idle-reducers",
            f"{spread.empty} of the {reducers} reducers got nothing. Each still took a container "
            "and wrote an empty part file.",
            f"Ask for {counted(busy, 'reducer')}, or use a key with more distinct values.",
        )
