"""The one hash of the shuffle, computed a column at a time.

It is Hadoop's for text and integers. Equal keys always meet: 1, 1.0 and True hash alike.
None is 0, and a tuple folds its items as 31h + x.
"""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Hashes = NDArray[np.uint32]

_SLICE_ROWS = 16_384


def partition_of(hashes: Hashes, reducers: int) -> NDArray[np.int64]:
    """HashPartitioner."""
    return ((hashes & 0x7FFFFFFF) % reducers).astype(np.int64)


def hash_columns(columns: list[pa.Array | pa.ChunkedArray], rows: int) -> Hashes:
    hashes = np.zeros(rows, np.uint32)
    for column in columns:
        hashes = hashes * np.uint32(31) + hash_column(column)
    return hashes


def hash_column(column: pa.Array | pa.ChunkedArray) -> Hashes:
    if isinstance(column, pa.ChunkedArray):
        return np.concatenate([np.zeros(0, np.uint32), *map(hash_column, column.chunks)])
    if column.null_count == len(column):
        return np.zeros(len(column), np.uint32)
    hashes = _hash_present(column)
    if column.null_count:
        hashes[column.is_null().to_numpy(zero_copy_only=False)] = 0
    return hashes


def hash_bytes(column: pa.Array, seed: int = 1) -> Hashes:
    """h = 31h + signed byte, from h = seed: 1 for Text, 0 for KeyFieldBasedPartitioner."""
    column = column.cast(pa.large_binary())
    offsets = np.frombuffer(column.buffers()[1], np.int64)[column.offset :][: len(column) + 1]
    return _fold(np.frombuffer(column.buffers()[2] or b"", np.int8), offsets, seed)


def _hash_present(column: pa.Array) -> Hashes:
    kind, types = column.type, pa.types
    if types.is_integer(kind) or types.is_boolean(kind):
        return np.asarray(pc.fill_null(column.cast(pa.int64(), safe=False), 0)).astype(np.uint32)
    if types.is_floating(kind) or types.is_decimal(kind):
        return _hash_floats(np.asarray(pc.fill_null(column.cast(pa.float64()), 0.0)))
    if types.is_interval(kind):
        return np.zeros(len(column), np.uint32)
    if types.is_temporal(kind):
        return _hash_present(column.view(pa.int32() if kind.bit_width == 32 else pa.int64()))
    if types.is_struct(kind):
        return hash_columns(column.flatten(), len(column))
    if types.is_map(kind):
        return _hash_present(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if types.is_list(kind) or types.is_large_list(kind):
        return _fold(hash_column(column.values), np.asarray(column.offsets, np.int64), 0)
    if types.is_dictionary(kind):
        return _hash_present(column.dictionary_decode())
    if isinstance(column, pa.ExtensionArray):
        return _hash_present(column.storage)
    return hash_bytes(column)


def _hash_floats(values: NDArray[np.float64]) -> Hashes:
    whole = (np.abs(values) < 2.0**63) & (values == np.trunc(values))
    bits = np.where(np.isnan(values), 0, values.view(np.int64))
    return np.where(whole, np.where(whole, values, 0).astype(np.int64), bits).astype(np.uint32)


def _fold(items: NDArray[np.int8] | Hashes, offsets: NDArray[np.int64], seed: int) -> Hashes:
    """31h + x over each run of `items`, with no loop over the items.

    31 has an inverse modulo 2**32. So with prefix sums S of x[i] / 31**(i+1), the run from
    a to b folds to 31**b * (S[b] - S[a]) + seed * 31**(b-a).
    """
    folded = np.empty(len(offsets) - 1, np.uint32)
    for first in range(0, len(folded), _SLICE_ROWS):
        bounds = offsets[first : first + _SLICE_ROWS + 1]
        run, bounds = items[bounds[0] : bounds[-1]], bounds - bounds[0]
        powers, inverses = _powers(len(run).bit_length())
        sums = np.zeros(len(run) + 1, np.uint32)
        np.cumsum(run.astype(np.uint32) * inverses[1 : len(sums)], out=sums[1:])
        folded[first : first + _SLICE_ROWS] = (
            powers[bounds[1:]] * np.diff(sums[bounds]) + np.uint32(seed) * powers[np.diff(bounds)]
        )
    return folded


@functools.lru_cache(maxsize=4)
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    def powers_of(base: int) -> Hashes:
        factors = np.full(2**bits, base, np.uint32)
        factors[0] = 1
        return np.cumprod(factors, dtype=np.uint32)

    return powers_of(31), powers_of(pow(31, -1, 2**32))
