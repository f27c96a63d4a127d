"""Pig's values in Python, for UDFs, DataFrames and the functions that DuckDB lacks.

A tuple is a tuple, a bag a list of tuples, a map a dict, and a bytearray a str.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any

from shufflelab_engine.dataflow.expressions import PyCall
from shufflelab_engine.dataflow.java_format import to_string
from shufflelab_engine.pig import schema
from shufflelab_engine.pig.schema import BagType, MapType, PigType, TupleType
from shufflelab_engine.pig.values import Value

type Converter = Callable[[Any], Any]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def in_python(
    function: Callable[..., Any], result: PigType, *args: Value, sees_nulls: bool = False
) -> Value:
    """Call a function on each row. Unless it `sees_nulls`, a null argument gives null."""
    adapted = _Adapted(function, tuple(arg.type for arg in args), result, sees_nulls)
    return Value(PyCall(adapted, tuple(arg.expr for arg in args), result.stored), result)


@dataclass
class _Adapted:
    function: Callable[..., Any]
    parameters: tuple[PigType, ...]
    result: PigType
    sees_nulls: bool
    _converters: tuple[list[Converter], Converter] | None = None

    def __call__(self, *stored: Any) -> Any:
        if not self.sees_nulls and None in stored:
            return None
        if not self._converters:
            self._converters = list(map(decoder, self.parameters)), encoder(self.result)
        decoders, encode = self._converters
        return encode(self.function(*[d(one) for d, one in zip(decoders, stored, strict=True)]))

    def __hash__(self) -> int:
        return id(self)


def decoder(kind: PigType) -> Converter:
    """From what Arrow gives to what users expect."""
    match kind:
        case TupleType(()):
            return _nullable(tuple)
        case TupleType(fields):
            members = [decoder(field.type) for field in fields]
            return _nullable(
                lambda t: tuple(d(v) for d, v in zip(members, t.values(), strict=True))
            )
        case BagType(item):
            decode = decoder(item)
            return _nullable(lambda bag: [decode(one) for one in bag])
        case MapType(inner):
            decode = decoder(inner)
            return _nullable(lambda pairs: {key: decode(one) for key, one in pairs})
    special: dict[PigType, Converter] = {
        schema.DATETIME: lambda t: (EPOCH + t["f0"] * MILLISECOND).astimezone(
            timezone(t["f1"] * MILLISECOND)
        ),
        schema.BIGINTEGER: int,
        schema.BIGDECIMAL: Decimal,
    }
    return _nullable(special[kind]) if kind in special else lambda value: value


def encoder(kind: PigType) -> Converter:
    """From what a function returned to what Arrow takes."""
    match kind:
        case TupleType(()):
            return _nullable(lambda t: [None if v is None else as_text(v) for v in _members(t)])
        case TupleType(fields):
            members, padding = [encoder(field.type) for field in fields], (None,) * len(fields)
            return _nullable(
                lambda t: tuple(e(v) for e, v in zip(members, _members(t) + padding, strict=False))
            )
        case BagType(item):
            encode = encoder(item)
            return _nullable(lambda bag: [encode(_members(one)) for one in bag])
        case MapType(inner):
            encode = encoder(inner)
            return _nullable(lambda m: [(as_text(k), encode(m[k])) for k in in_hash_order(m)])
    atoms: dict[PigType, Converter] = {
        schema.BOOLEAN: bool,
        schema.INT: lambda number: (int(number) + 2**31) % 2**32 - 2**31,
        schema.LONG: lambda number: (int(number) + 2**63) % 2**64 - 2**63,
        schema.FLOAT: float,
        schema.DOUBLE: float,
        schema.DATETIME: _encode_datetime,
    }
    return _nullable(atoms.get(kind, as_text))


def as_text(value: object) -> str:
    """What Pig prints for a Python value."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bytes() | bytearray():
            return value.decode(errors="replace")
        case tuple():
            return f"({','.join(map(as_text, value))})"
        case list() | set():
            return f"{{{','.join(as_text(_members(item)) for item in value)}}}"
        case dict():
            entries = (f"{key}#{as_text(value[key])}" for key in in_hash_order(value))
            return f"[{','.join(entries)}]"
        case datetime():
            zoned = value if value.tzinfo else value.replace(tzinfo=UTC)
            return zoned.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return to_string(value)


def in_hash_order(entries: Mapping[Any, Any]) -> list[Any]:
    """The keys as a Java HashMap lists them, which is how Pig prints a map."""
    buckets = 16
    while len(entries) > buckets * 0.75:
        buckets *= 2

    def bucket(key: object) -> int:
        code = 0
        for character in str(key):
            code = (31 * code + ord(character)) & 0xFFFFFFFF
        return (code ^ code >> 16) % buckets

    return sorted(entries, key=bucket)


def _members(value: object) -> tuple[Any, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | dict):
        return tuple(value)
    return (value,)


def _encode_datetime(moment: date) -> tuple[int, int]:
    moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (moment - EPOCH) // MILLISECOND, (moment.utcoffset() or timedelta()) // MILLISECOND


def _nullable(convert: Converter) -> Converter:
    return lambda value: None if value is None else convert(value)
