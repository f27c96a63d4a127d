"""Sorted rows as the reducer sees them: a key at a time, with values that can be walked once."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import length_hint
from typing import Any

import numpy as np
import pyarrow as pa

from shufflelab_engine.mapreduce.columns import decode
from shufflelab_engine.mapreduce.pairs import flat_values, is_constant, key_starts, runs_of
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.layout import Integers, records_in
from shufflelab_engine.runtime.watchdog import probes

type Group = tuple[Any, Iterable[Any]]

_SLICE_VALUES = 2**16
"""Few enough for their Python objects to stay in the cache."""


class Values:
    """The values of one key. As in Hadoop they stream past, so they can be walked only once."""

    __slots__ = ("items", "walking")
    items: Iterable[Any] | None
    walking: Iterator[Any]

    def __iter__(self) -> Iterator[Any]:
        items = self.items
        if items is None:
            raise RuntimeError(
                "a key's values can be walked only once, and this is the second walk. "
                "Compute everything in one loop, or keep them first: values = list(values)"
            )
        self.items = None
        self.walking = walking = iter(items)
        return walking

    def __next__(self) -> Any:
        self.items = rest = iter(self)
        return next(rest)

    def left(self) -> int:
        return length_hint(getattr(self, "walking", ()))

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def groups(
    tables: Tables, rng: np.random.Generator, group_by: Callable[[Any], Any] | None = None
) -> Iterator[Group]:
    """Each key with its values in a shuffled order. With `group_by`, keys that it makes equal
    form one group under the first of them, so their values come in the keys' order."""
    slices = (_unpack(part, rng) for table in tables for part in runs_of(table, _SLICE_VALUES))
    by_key = itertools.chain.from_iterable(_joined_across(slices))
    if group_by is None:
        return by_key
    return (_merged(members) for _, members in itertools.groupby(by_key, lambda g: group_by(g[0])))


def _merged(members: Iterator[Group]) -> Group:
    key, first = next(members)
    later = itertools.chain.from_iterable(values for _, values in members)
    return key, itertools.chain(first, later)


def _unpack(table: pa.Table, rng: np.random.Generator) -> tuple[list[Any], Iterator[list[Any]]]:
    starts = key_starts(table["key"])
    keys = table["key"] if len(starts) == len(table) else table["key"].take(starts)
    counts, values = np.add.reduceat(records_in(table), starts), flat_values(table)
    if len(values) > len(counts) and is_constant(values):
        return decode(keys), map(decode(values[:1]).__mul__, counts.tolist())
    bounds = np.append(0, np.cumsum(counts))
    if len(values) > len(counts):
        values = values.take(_shuffled_within(counts, rng))
    edges = bounds.tolist()
    return decode(keys), map(decode(values).__getitem__, map(slice, edges, edges[1:]))


def _shuffled_within(counts: Integers, rng: np.random.Generator) -> Integers:
    """One sort of (group, noise, position), packed in 63 bits, shuffles every group."""
    total = int(counts.sum())
    low, high = total.bit_length(), 63 - len(counts).bit_length()
    packed = np.repeat(np.arange(len(counts)) << high, counts) | np.arange(total)
    packed |= rng.integers(1 << (high - low), size=total) << low
    packed.sort()
    shuffled: Integers = packed & ((1 << low) - 1)
    return shuffled


def _watched(values: list[Any]) -> Iterator[Any]:
    """Taking a value is progress, though no code of ours runs."""
    walking = iter(values)
    probes["piece"] = partial(length_hint, walking)
    return walking


def _joined_across(
    slices: Iterator[tuple[list[Any], Iterator[list[Any]]]],
) -> Iterator[Iterable[Group]]:
    """Runs of groups. A slice's last key may go on in the next, and then its values stream on."""
    current = next(slices, None)

    def values_of(key: Any, first: list[Any]) -> Iterator[list[Any]]:
        nonlocal current
        yield first
        while current := next(slices, None):
            keys, lists = current
            if keys[0] != key and not (key != key and keys[0] != keys[0]):
                return
            del keys[0]
            yield next(lists)
            if keys:
                return

    while current:
        keys, lists = current
        last = keys.pop()
        yield zip(keys, lists, strict=False)
        pieces = values_of(last, next(lists))
        yield [(last, itertools.chain.from_iterable(map(_watched, pieces)))]
        deque(pieces, maxlen=0)
