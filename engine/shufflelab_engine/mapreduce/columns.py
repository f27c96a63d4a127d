"""Python keys and values as Arrow columns, and back with their exact types.

A column of one plain type, or of tuples of such, is native. Anything else is pickled.
"""

import datetime
import decimal
import numbers
import pickle
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from types import NoneType
from typing import Any

import cloudpickle
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.runtime.hashing import Hashes, hash_column

PICKLED = pa.struct([("#pickle", pa.large_binary())])
_NATIVE: dict[type, pa.DataType] = {
    str: pa.large_string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    bytes: pa.large_binary(),
}
IMMUTABLE = frozenset([*_NATIVE, NoneType])


class Captured(bytes):
    """A value that was pickled when it was emitted, so that later changes cannot reach it."""


def capture(value: object) -> object:
    if type(value) is tuple:
        return value if IMMUTABLE.issuperset(map(type, value)) else tuple(map(capture, value))
    if isinstance(value, np.generic):
        return value.item()
    return value if type(value) in IMMUTABLE else Captured(_dumps(value))


def encode_values(values: Sequence[Any]) -> pa.Array:
    native = _native(values, for_keys=False)
    return pickled(values) if native is None else native


def encode_keys(keys: Sequence[Any]) -> pa.Array:
    if (native := _native(keys, for_keys=True)) is None:
        keys = [_plain_key(key) for key in keys]
        native = _native(keys, for_keys=True)
    return pickled(keys) if native is None else native


def pickled(values: Sequence[Any]) -> pa.Array:
    data = [value if type(value) is Captured else _dumps(_released(value)) for value in values]
    return pa.StructArray.from_arrays([pa.array(data, pa.large_binary())], fields=list(PICKLED))


def decode(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if column.type == PICKLED:
        return list(map(pickle.loads, decode(column.field(0))))
    if pa.types.is_struct(column.type):
        return list(zip(*map(decode, column.flatten()), strict=True))
    values: list[Any] = (
        column.to_pylist() if column.null_count else column.to_numpy(zero_copy_only=False).tolist()
    )
    return values


def unify(columns: Sequence[pa.Array]) -> list[pa.Array]:
    """The same values in columns of one type."""
    kinds = {column.type for column in columns}
    if len(kinds) == 1:
        return list(columns)
    kinds.discard(pa.null())
    if len(kinds) == 1 and not pa.types.is_struct(kind := kinds.pop()):
        return [column.cast(kind) for column in columns]
    return [column if column.type == PICKLED else pickled(decode(column)) for column in columns]


def sort_key(key: Any) -> tuple[Any, ...]:
    """Orders keys of mixed types: None, numbers, text, bytes, dates, tuples."""
    match key:
        case None:
            return (0,)
        case str():
            return (3, key)
        case tuple():
            return (6, *map(sort_key, key))
        case bytes():
            return (4, key)
        case datetime.date():
            return (5, key.isoformat())
    return (1, key) if key == key else (2,)


def hash_keys(keys: Sequence[Any]) -> Hashes:
    """The shuffle's hash for keys of any mix of types."""
    if (native := _native(keys, for_keys=True)) is not None:
        return hash_column(native)
    alike: defaultdict[tuple[type, int], list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        alike[type(key), len(key) if isinstance(key, tuple) else 0].append(row)
    hashes = np.zeros(len(keys), np.uint32)
    for (kind, _), rows in alike.items():
        some = [keys[row] for row in rows]
        if issubclass(kind, tuple):
            for items in zip(*some, strict=True):
                hashes[rows] = hashes[rows] * np.uint32(31) + hash_keys(items)
        else:
            hashes[rows] = hash_column(pa.array([_hashable(key) for key in some]))
    return hashes


def _hashable(key: Any) -> object:
    if isinstance(key, str):
        return key.encode(errors="surrogatepass")
    if isinstance(key, datetime.date):
        return key.isoformat()
    if isinstance(key, int) and abs(key) < 2**63:
        return float(key & 0xFFFFFFFF)
    if isinstance(key, numbers.Real | decimal.Decimal):
        return float(max(min(key, 1e308), -1e308)) if isinstance(key, int) else float(key)
    return key


def _native(values: Sequence[Any], for_keys: bool) -> pa.Array | None:
    if values and type(values[0]) is str:
        # Arrow checks the types as it converts, in half the time that a pass of ours takes.
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            if (text := pa.array(values)).type == pa.string():
                return text.cast(pa.large_string())
    kinds = set(map(type, values))
    if kinds == {tuple} and len(widths := set(map(len, values))) == 1 and widths != {0}:
        items = list(zip(*values, strict=True))
        fields = [_native(item, True) if for_keys else encode_values(item) for item in items]
        if all(field is not None for field in fields):
            return pa.StructArray.from_arrays(fields, [str(n) for n in range(len(fields))])
        return None
    kinds.discard(NoneType)
    if not kinds:
        return pa.nulls(len(values))
    if len(kinds) > 1 or (kind := _NATIVE.get(kinds.pop())) is None:
        return None
    try:
        column = pa.array(values, kind)
    except OverflowError, UnicodeEncodeError:
        return None
    if for_keys and kind == pa.float64():
        return pc.add(column, 0.0)  # -0.0 and 0.0 are one key.
    return column


def _plain_key(key: object) -> object:
    if isinstance(key, np.generic):
        return key.item()
    if type(key) is tuple:
        return tuple(map(_plain_key, key))
    if isinstance(key, tuple | str | bytes | numbers.Real | decimal.Decimal | datetime.date | None):
        return key
    fix = " Use a tuple: tuple(...)." if isinstance(key, list | set | frozenset | dict) else ""
    raise ShufflelabError(
        f"A key must be text, a number, bytes, None or a tuple of those, so that it can be "
        f"sorted. This one is a {type(key).__name__}: {key!r:.80}.{fix}"
    )


def _released(value: object) -> object:
    if type(value) is tuple:
        return tuple(map(_released, value))
    return pickle.loads(value) if type(value) is Captured else value


def _dumps(value: object) -> bytes:
    try:
        return pickle.dumps(value)
    except pickle.PicklingError, AttributeError:
        # Such as a lambda, or an instance of a class that was defined inside a function.
        return bytes(cloudpickle.dumps(value))
