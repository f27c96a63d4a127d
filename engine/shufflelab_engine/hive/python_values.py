"""Python's and Arrow's values as Hive's."""

import datetime
import decimal

import numpy as np
import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Literal
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    NULL,
    SMALLINT,
    STRING,
    TINYINT,
    Array,
    Decimal,
    Map,
    Struct,
    Type,
)
from shufflelab_engine.hive import types
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.types import DAY_TIME, MICROSECONDS, NANOSECONDS, TIMESTAMP

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
PLAIN: dict[type, Type] = {
    type(None): NULL,
    bool: BOOLEAN,
    float: DOUBLE,
    str: STRING,
    bytes: BINARY,
    datetime.date: DATE,
}
ARROW: dict[Type, pa.DataType] = {
    BOOLEAN: pa.bool_(),
    TINYINT: pa.int8(),
    SMALLINT: pa.int16(),
    INT: pa.int32(),
    BIGINT: pa.int64(),
    FLOAT: pa.float32(),
    DOUBLE: pa.float64(),
    STRING: pa.string(),
    BINARY: pa.binary(),
    DATE: pa.date32(),
    MICROSECONDS: pa.timestamp("us"),
    NANOSECONDS: pa.timestamp("ns"),
}
_FROM_ARROW: dict[pa.DataType, Type] = {
    **{arrow: kind for kind, arrow in ARROW.items()},
    **dict.fromkeys([pa.large_string(), pa.string_view()], STRING),
    **dict.fromkeys([pa.large_binary(), pa.binary_view()], BINARY),
    pa.null(): NULL,
    pa.uint8(): SMALLINT,
    pa.uint16(): INT,
    pa.uint32(): BIGINT,
    pa.uint64(): Decimal(20, 0),
    pa.float16(): FLOAT,
    pa.date64(): DATE,
}


def literal_of(value: object) -> Literal:
    """A notebook's value as a constant."""
    if isinstance(value, np.generic) or hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case bool():
            return Literal(value, BOOLEAN)
        case int() if abs(value) < 2**63:
            return types.integer(value)
        case int() | decimal.Decimal():
            return types.decimal_literal(decimal.Decimal(value))
        case datetime.datetime():
            naive = value.replace(tzinfo=None) - (value.utcoffset() or datetime.timedelta())
            return Literal((naive - _EPOCH) // _MICROSECOND * 1000, TIMESTAMP)
        case datetime.timedelta():
            return Literal(value // _MICROSECOND * 1000, DAY_TIME)
        case list() | tuple() | set() | frozenset() | range():
            items = [literal_of(item) for item in value]
            kind = types.common_type(item.type for item in items)
            return Literal([item.value for item in items], Array(kind))
        case dict():
            keys, values = literal_of(list(value)), literal_of(list(value.values()))
            assert isinstance(keys.type, Array) and isinstance(values.type, Array)
            pairs = list(zip(keys.value, values.value, strict=True))
            return Literal(pairs, Map(keys.type.item, values.type.item))
    for python, kind in PLAIN.items():
        if isinstance(value, python):
            return Literal(value, kind)
    raise HiveError(f"A {type(value).__name__} cannot be used as a value in HiveQL.")


def type_of_arrow(kind: pa.DataType) -> Type:
    """Timestamps come as MICROSECONDS or NANOSECONDS."""
    is_a = pa.types
    if kind in _FROM_ARROW:
        return _FROM_ARROW[kind]
    if is_a.is_timestamp(kind):
        return NANOSECONDS if kind.unit == "ns" else MICROSECONDS
    if is_a.is_decimal(kind) and kind.precision <= types.MAX_PRECISION:
        return Decimal(kind.precision, kind.scale)
    if is_a.is_dictionary(kind):
        return type_of_arrow(kind.value_type)
    if is_a.is_map(kind):
        return Map(type_of_arrow(kind.key_type), type_of_arrow(kind.item_type))
    if is_a.is_list(kind) or is_a.is_large_list(kind) or is_a.is_fixed_size_list(kind):
        return Array(type_of_arrow(kind.value_type))
    if is_a.is_struct(kind):
        return Struct(tuple((one.name.lower(), type_of_arrow(one.type)) for one in kind))
    if is_a.is_fixed_size_binary(kind):
        return BINARY
    raise HiveError(f"Hive has no type for {kind}. Convert that column to text or a number.")


def arrow_type(kind: Type, by_position: bool = False) -> pa.DataType:
    """`by_position` names the fields of structs as plans do."""
    match kind:
        case Decimal():
            return pa.decimal128(kind.precision, kind.scale)
        case Array():
            return pa.list_(arrow_type(kind.item, by_position))
        case Map():
            return pa.map_(arrow_type(kind.key, by_position), arrow_type(kind.value, by_position))
        case Struct():
            return pa.struct(
                (f"f{n}" if by_position else name, arrow_type(one, by_position))
                for n, (name, one) in enumerate(kind.fields)
            )
    if kind in (TIMESTAMP, DAY_TIME):
        return pa.decimal128(types.MAX_PRECISION, 0)
    return pa.string() if types.is_text(kind) else ARROW.get(kind, pa.int32())


def with_type(array: pa.Array | pa.ChunkedArray, kind: pa.DataType) -> pa.Array:
    """Arrow's cast, but it pairs the fields of structs by position."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if not pa.types.is_nested(array.type):
        return array.cast(kind)
    if pa.types.is_struct(kind):
        children = [with_type(a, one.type) for a, one in zip(array.flatten(), kind, strict=True)]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())
    array = pa.concat_arrays([array]) if array.offset else array
    if pa.types.is_map(kind):
        keys, items = with_type(array.keys, kind.key_type), with_type(array.items, kind.item_type)
        return pa.MapArray.from_arrays(array.offsets, keys, items, kind, mask=array.is_null())
    array = array.cast(pa.list_(array.type.value_type))
    items = with_type(array.values, kind.value_type)
    return pa.ListArray.from_arrays(array.offsets, items, kind, mask=array.is_null())
