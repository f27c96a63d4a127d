"""hash(), and the two hashes that choose a row's bucket."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shufflelab_engine.dataflow.expressions import Expr, PyCall, call
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    SMALLINT,
    STRING,
    Array,
    Decimal,
    Map,
    Struct,
    Type,
)
from shufflelab_engine.hive import types
from shufflelab_engine.hive.functions.registry import scalar
from shufflelab_engine.hive.timestamps import SECOND
from shufflelab_engine.runtime.hashing import Hashes, hash_bytes

_MURMUR_SEED = 104_729
_BYTES: dict[Type, int] = {SMALLINT: 2, INT: 4, FLOAT: 4, BIGINT: 8, DOUBLE: 8}


@scalar("hash")
def _hash(first: Expr, *others: Expr) -> Expr:
    return _hashed((first, *others), 1)


@scalar("murmur_hash")
def _murmur_hash(first: Expr, *others: Expr) -> Expr:
    return _hashed((first, *others), 2)


def bucket_of(values: Sequence[Expr], buckets: int, version: int) -> Expr:
    return call(f"({{0}} & {2**31 - 1}) % {buckets}", INT, _hashed(values, version))


def _hashed(values: Sequence[Expr], version: int) -> Expr:
    if version == 1 and [value.type for value in values] == [INT]:
        return call("coalesce({0}, 0)", INT, values[0])
    function = partial(_hash_arrays, version, tuple(value.type for value in values))
    return PyCall(function, tuple(values), INT, vectorized=True)


def _hash_arrays(version: int, kinds: Sequence[Type], *arrays: pa.ChunkedArray) -> pa.Array:
    return pa.array(
        _row(version, kinds, [array.combine_chunks() for array in arrays]).view(np.int32)
    )


def _row(version: int, kinds: Sequence[Type], arrays: Sequence[pa.Array]) -> Hashes:
    hashes = np.zeros(len(arrays[0]), np.uint32)
    for kind, array in zip(kinds, arrays, strict=True):
        hashes = hashes * np.uint32(31) + _column(version, kind, array)
    return hashes


def _column(version: int, kind: Type, array: pa.Array) -> Hashes:
    """NULL hashes to 0."""
    hashes = np.zeros(len(array), np.uint32)
    if array.null_count < len(array):
        hashes[np.asarray(array.is_valid())] = _present(version, kind, array.drop_null())
    return hashes


def _present(version: int, kind: Type, array: pa.Array) -> Hashes:
    match kind:
        case Struct():
            return _row(version, [one for _, one in kind.fields], array.flatten())
        case Array():
            return _over_runs(_column(version, kind.item, array.values), array.offsets, 31)
        case Map():
            pairs = _column(version, kind.key, array.keys) ^ _column(
                version, kind.value, array.items
            )
            return _over_runs(pairs, array.offsets, 1)
    if kind == BINARY or types.is_text(kind):
        if version == 2:
            return _murmur_bytes(array.cast(pa.large_binary()))
        return hash_bytes(array, seed=int(kind != STRING))
    if isinstance(kind, Decimal) or kind in (types.TIMESTAMP, types.DAY_TIME):
        return np.array([_of_object(kind, one) % 2**32 for one in array.to_pylist()], np.uint32)
    if kind in (BOOLEAN, DATE):
        array = array.cast(pa.int32())
    numbers = np.asarray(array)
    if version == 2 and kind in _BYTES:
        octets = numbers.astype(numbers.dtype.newbyteorder(">")).view(np.uint8)
        return _murmur(octets.reshape(-1, _BYTES[kind]))
    if numbers.itemsize == 8:
        bits = numbers.view(np.uint64)
        return (bits ^ (bits >> 32)).astype(np.uint32)
    return numbers.view(np.uint32) if kind == FLOAT else numbers.astype(np.uint32)


def _over_runs(items: Hashes, offsets: pa.Array, factor: int) -> Hashes:
    starts, lengths = np.asarray(offsets)[:-1], np.diff(offsets)
    hashes = np.zeros(len(starts), np.uint32)
    for position in range(lengths.max(initial=0)):
        longer = lengths > position
        hashes[longer] = hashes[longer] * np.uint32(factor) + items[starts[longer] + position]
    return hashes


def _of_object(kind: Type, value: Any) -> int:
    if not isinstance(kind, Decimal):
        seconds, nanoseconds = divmod(int(value), SECOND)
        bits = (seconds << 30 | nanoseconds) % 2**64
        return bits ^ bits >> 32
    # BigDecimal.hashCode, without trailing zeros.
    scale = max(-value.normalize(types.EXACT).as_tuple().exponent, 0)
    magnitude, folded = abs(int(value.scaleb(scale, types.EXACT))), 0
    for shift in range(96, -1, -32):
        folded = 31 * folded + (magnitude >> shift) % 2**32
    return int(31 * (-folded if value < 0 else folded) + scale)


def _murmur_bytes(array: pa.Array) -> Hashes:
    offsets = np.frombuffer(array.buffers()[1], np.int64)[array.offset :][: len(array) + 1]
    data, lengths = np.frombuffer(array.buffers()[2] or b"", np.uint8), np.diff(offsets)
    hashes = np.empty(len(array), np.uint32)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        hashes[rows] = _murmur(data[offsets[rows, None] + np.arange(length)])
    return hashes


def _murmur(rows: NDArray[np.uint8]) -> Hashes:
    """Murmur3 x86_32 of each row of bytes. As in Java, the bytes of the tail are signed."""

    def scrambled(word: Hashes) -> Hashes:
        return _rotated(word * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)

    length = rows.shape[1]
    whole = length - length % 4
    hashes = np.full(len(rows), _MURMUR_SEED, np.uint32)
    for word in np.ascontiguousarray(rows[:, :whole]).view("<u4").T:
        hashes = _rotated(hashes ^ scrambled(word), 13) * np.uint32(5) + np.uint32(0xE6546B64)
    tail = np.zeros(len(rows), np.uint32)
    for place, octets in enumerate(rows[:, whole:].T):
        tail ^= octets.view(np.int8).astype(np.uint32) << np.uint32(8 * place)
    hashes ^= scrambled(tail) ^ np.uint32(length)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        hashes = (hashes ^ hashes >> np.uint32(shift)) * np.uint32(factor)
    return hashes ^ hashes >> np.uint32(16)


def _rotated(words: Hashes, bits: int) -> Hashes:
    return words << np.uint32(bits) | words >> np.uint32(32 - bits)
