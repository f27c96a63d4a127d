"""How the map output is spread over the reducers, as it ran or as it would with other choices."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.insight.census import HOT_KEYS, Census
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import MAX_REDUCERS
from shufflelab_engine.runtime.layout import Integers
from shufflelab_engine.runtime.record import JobRun

if TYPE_CHECKING:
    import pandas as pd

MAX_SALT = 1000
_HOT_KEYS_PER_REDUCER = 3


@dataclass(frozen=True)
class Spread:
    """Each array has an entry for each reducer."""

    records: Integers
    bytes: Integers
    keys: Integers | None = None
    hot: dict[int, list[tuple[object, int]]] = field(default_factory=dict)
    """Each reducer's hottest keys, with their records."""
    estimate: bool = False
    """False if a real run would give exactly these figures."""

    @property
    def partitions(self) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame({"records": self.records, "bytes": self.bytes, "keys": self.keys})
        return frame.rename_axis("reducer")

    @property
    def largest_to_mean(self) -> float:
        return float(self.records.max() / self.records.mean()) if self.records.any() else 1.0

    @property
    def largest_to_smallest(self) -> float:
        if not self.records.any():
            return 1.0
        return float(self.records.max() / self.records.min()) if self.records.all() else np.inf

    @property
    def empty(self) -> int:
        return int((self.records == 0).sum())


def measured(run: JobRun) -> Spread:
    """From the maps' indexes alone, without reading the shuffle."""
    records, size, keys = np.zeros((3, run.reducers), np.int64)
    if run.in_java:
        for reducer, attempt in run.reduces.items():
            records[reducer] = attempt.output.counters[counters.REDUCE_INPUT_RECORDS]
            size[reducer] = attempt.output.counters[counters.REDUCE_SHUFFLE_BYTES]
            keys[reducer] = attempt.output.counters[counters.REDUCE_INPUT_GROUPS]
        return Spread(records, size, keys)
    for attempt in run.maps.values():
        for reducer, partition in attempt.output.partitions.items():
            records[reducer] += partition.records
            size[reducer] += partition.bytes
    return Spread(records, size)


def has_combiner(run: JobRun) -> bool:
    return run.counters[counters.COMBINE_INPUT_RECORDS] > 0


def what_if(
    run: JobRun,
    census: Census,
    reducers: int | None = None,
    salt: int = 1,
    combiner: bool | None = None,
    ranges: bool = False,
    drop_hot: int = 0,
) -> Spread:
    reducers, salt = run.reducers if reducers is None else reducers, salt or 1
    for name, value, low, high in (
        ("reducers", reducers, 1, MAX_REDUCERS),
        ("salt", salt, 1, MAX_SALT),
        ("drop_hot", drop_hot, 0, HOT_KEYS),
    ):
        if not isinstance(value, int | np.integer) or not low <= value <= high:
            raise ShufflelabError(f"{name} must be from {low} to {high:,}, not {value!r}.")
    combined = has_combiner(run) if combiner is None else combiner
    switched = combined != has_combiner(run)
    base = census.mapped if not combined else census.maps if switched else census.records
    # Each map combines each salted form of a key by itself.
    records = np.minimum(census.mapped, base * float(salt)) if combined else base.astype(float)
    if not (switched or combined):
        records = census.records.astype(float)
    records[census.hottest[:drop_hot]] = 0
    size = records * census.bytes / census.records if switched or salt > 1 else census.bytes
    if ranges:
        reducer = _by_ranges(census, records, reducers)
    elif reducers == run.reducers:
        reducer = census.reducer
    else:
        reducer = census.reducer_of(reducers)
    weights = (records, np.where(records > 0, size, 0), np.minimum(records, salt))
    totals = [_salted(np.bincount(reducer, one, reducers), salt) for one in weights]
    hot: dict[int, list[tuple[object, int]]] = {}
    for index, key in zip(census.hottest.tolist(), census.hottest_keys, strict=True):
        for step in range(min(salt, reducers)) if records[index] else ():
            shown = hot.setdefault(int(reducer[index] + step) % reducers, [])
            if len(shown) < _HOT_KEYS_PER_REDUCER:
                shown.append((key, int(records[index] * len(range(step, salt, reducers)) / salt)))
    layout = run.spec.shuffle.layout if run.spec.shuffle else None
    resampled = reducers != run.reducers and getattr(layout, "bounds", None) is not None
    estimate = salt > 1 or switched or ranges or resampled
    return Spread(totals[0], totals[1], totals[2], hot, estimate)


def _by_ranges(census: Census, records: np.ndarray, reducers: int) -> Integers:
    """The best that a sample could do: ranges of keys with equal shares of the records."""
    ordered = records[census.key_order]
    middles = (np.cumsum(ordered) - ordered / 2) / max(ordered.sum(), 1)
    reducer = np.empty(len(records), np.int64)
    reducer[census.key_order] = np.minimum(middles * reducers, reducers - 1)
    return reducer


def _salted(totals: np.ndarray, salt: int) -> Integers:
    """(key, s) hashes to 31h + s, so a key's share moves on by one reducer for each s."""
    spread = sum(np.roll(totals, step) for step in range(salt)) / salt
    # Rounding the running total keeps the sum exact.
    running: Integers = np.rint(np.cumsum(spread)).astype(np.int64)
    return np.ediff1d(running, to_begin=running[0])
