"""CAST. What cannot be converted becomes NULL, integers wrap, and fractions are cut off."""

import decimal
import re
from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa

from shufflelab_engine.dataflow import java
from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import (
    Call,
    Expr,
    Lambda,
    Literal,
    PyCall,
    call,
    columns_in,
    lambda_of,
    let,
)
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    HUGEINT,
    INTEGER_BITS,
    NULL,
    STRING,
    Array,
    Decimal,
    Map,
    Struct,
    Type,
)
from shufflelab_engine.hive import timestamps, types
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.types import DAY_TIME, MICROSECONDS, NANOSECONDS, TIMESTAMP, YEAR_MONTH

_LAMBDAS_PER_QUERY = 5
_SECONDS = Decimal(38, 9)
_NANOSECOND = "CAST(0.000000001 AS DECIMAL(9,9))"
_DATE_AS_TEXT = "strftime({0}, '%Y-%m-%d')"
_TO_TEXT: dict[Type, Callable[[Expr], Expr]] = {
    BOOLEAN: lambda value: call("upper(CAST({0} AS VARCHAR))", STRING, value),
    BINARY: lambda value: call("decode({0}, 'replace')", STRING, value),
    DATE: lambda value: call(_DATE_AS_TEXT, STRING, value),
    FLOAT: java.floating_to_text,
    DOUBLE: java.floating_to_text,
    TIMESTAMP: timestamps.format_timestamp,
    YEAR_MONTH: timestamps.format_year_month,
    DAY_TIME: timestamps.format_day_time,
}
_FROM_TEXT: dict[Type, Callable[[Expr], Expr]] = {
    BOOLEAN: lambda text: call("lower({0}) NOT IN ('', 'false', 'no', 'off', '0')", BOOLEAN, text),
    BINARY: lambda text: call("encode({0})", BINARY, text),
    DATE: timestamps.parse_date,
    TIMESTAMP: timestamps.parse_timestamp,
    YEAR_MONTH: timestamps.parse_year_month,
    DAY_TIME: timestamps.parse_day_time,
}


def cast(value: Expr, target: Type) -> Expr:
    source = value.type
    if source == target:
        return value
    if source == NULL or (isinstance(value, Literal) and value.value is None):
        return Literal(None, target) if isinstance(value, Literal) else _never(value, target)
    if isinstance(value, Literal) and (folded := _fold(value, target)):
        return folded
    if types.is_primitive(source) and types.is_primitive(target):
        converted = _primitive(value, target)
    else:
        converted = _complex(value, target)
    if converted is None:
        raise HiveError(f"Cannot convert {types.type_name(source)} to {types.type_name(target)}.")
    return converted


def to_common(values: Sequence[Expr]) -> list[Expr]:
    kind = types.common_type(value.type for value in values)
    return [cast(value, kind) for value in values]


def padded_decimal(value: Expr) -> Expr:
    """Text with every digit of the scale."""
    assert isinstance(value.type, Decimal)
    if value.type.precision > value.type.scale:
        return call("{0}", STRING, value)
    return call("replace(CAST({0} AS VARCHAR), '.', '0.')", STRING, value)


def each(items: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """An array with every item changed."""
    assert isinstance(items.type, Array)
    function = lambda_of(items.type.item, change)
    depth = max(types.depth(items.type), types.depth(Array(function.type)))
    if depth % _LAMBDAS_PER_QUERY == 0 and not columns_in(function):
        return PyCall(partial(_in_another_query, function), (items,), Array(function.type), True)
    return call("list_transform({0}, {1})", Array(function.type), items, function)


def _in_another_query(function: Lambda, arrays: pa.ChunkedArray) -> pa.Array:
    """DuckDB takes twice as long to prepare a query for each level of nested lambdas."""
    array = pa.concat_arrays(arrays.cast(pa.large_list(arrays.type.value_type)).chunks)
    items = evaluate([function.body], function.parameters, pa.table({"item": array.values}))[0]
    return type(array).from_arrays(array.offsets, items.combine_chunks(), mask=array.is_null())


def field(struct: Expr, index: int) -> Expr:
    assert isinstance(struct.type, Struct)
    return call(f"struct_extract({{0}}, 'f{index}')", struct.type.fields[index][1], struct)


def struct_of(names: Sequence[str], values: Sequence[Expr], like: Expr | None = None) -> Expr:
    """It is NULL wherever `like` is."""
    kind = Struct(tuple(zip(names, (value.type for value in values), strict=True)))
    packed = call(
        f"struct_pack({', '.join(f'f{n} := {{{n}}}' for n in range(len(values)))})", kind, *values
    )
    return call("if({0} IS NULL, NULL, {1})", kind, like, packed) if like else packed


def keys_and_values(pairs: Expr) -> tuple[Expr, Expr]:
    assert isinstance(pairs.type, Map)
    return (
        call("map_keys({0})", Array(pairs.type.key), pairs),
        call("map_values({0})", Array(pairs.type.value), pairs),
    )


def map_of(keys: Expr, values: Expr, last_wins: bool = True) -> Expr:
    """A map from two arrays. It drops NULL keys, and keeps one value for a repeated key."""
    assert isinstance(keys.type, Array) and isinstance(values.type, Array)
    unique = "list_filter({0}, lambda k, n: k IS NOT NULL AND list_position({0}, k) = n)"
    position = "-list_position(list_reverse({0}), k)" if last_wins else "list_position({0}, k)"
    template = f"""CASE WHEN list_unique({{0}}) = len({{0}}) THEN map({{0}}, {{1}})
        ELSE map({unique}, list_transform({unique}, lambda k: {{1}}[{position}])) END"""
    return call(template, Map(keys.type.item, values.type.item), keys, values)


def _never(value: Expr, target: Type) -> Expr:
    """NULL, but still a column of its table, as joins and subqueries expect."""
    return call(f"if({{0}} IS NULL, CAST(NULL AS {target.sql}), NULL)", target, value)


def _fold(literal: Literal, target: Type) -> Literal | None:
    """The usual conversions of constants, so that plans and pruning see plain values."""
    value, source = literal.value, literal.type
    if types.is_text(source) and types.is_text(target):
        value = value[: types.text_length(target)]
        return Literal(value.rstrip(" ") if types.is_char(target) else value, target)
    if types.is_text(source) and types.is_number(target) and re.fullmatch(r"-?[0-9]{1,18}", value):
        value, source = int(value), BIGINT
    if types.is_integer(source) and types.is_integer(target):
        return Literal(value, target) if abs(value) < 2 ** (INTEGER_BITS[target] - 1) else None
    if types.is_integer(source) or isinstance(source, Decimal):
        if isinstance(target, Decimal):
            return Literal(types.rescaled(decimal.Decimal(value), target), target)
        if target == DOUBLE:
            return Literal(float(value), target)
    return None


def _complex(value: Expr, target: Type) -> Expr | None:
    match value.type, target:
        case Array(), Array(item):
            return each(value, lambda one: cast(one, item))
        case Map(), Map(key, item):

            def convert(pairs: Expr) -> Expr:
                keys, values = keys_and_values(pairs)
                return map_of(cast(keys, Array(key)), cast(values, Array(item)))

            return let(value, convert)
        case Struct(old), Struct(new) if len(old) == len(new):
            names, kinds = zip(*new, strict=True)
            return let(
                value,
                lambda s: struct_of(names, [cast(field(s, n), k) for n, k in enumerate(kinds)], s),
            )
    return None


def _primitive(value: Expr, target: Type) -> Expr | None:
    source = value.type
    if source == MICROSECONDS:
        return cast(timestamps.from_native(value), target)
    if source == NANOSECONDS:
        return cast(call("epoch_ns({0})", TIMESTAMP, value), target)
    if target == MICROSECONDS:
        return timestamps.to_native(cast(value, TIMESTAMP))
    if target == NANOSECONDS:
        return call("make_timestamp_ns(TRY_CAST({0} AS BIGINT))", target, cast(value, TIMESTAMP))
    if types.is_text(target):
        text, length = _to_text(value), types.text_length(target)
        template = f"left({{0}}, {length})" if length else "{0}"
        if types.is_char(target):
            template = f"rtrim({template}, ' ')"
        return text if text.type == target else call(template, target, text)
    match value:
        case Call(template, (date,)) if template == _DATE_AS_TEXT and date.type == target == DATE:
            return date
    if types.is_text(source):
        return _FROM_TEXT[target](value) if target in _FROM_TEXT else _parse_number(value, target)
    if source == DATE:
        if target == TIMESTAMP:
            return timestamps.from_native(value)
        return _never(value, target) if types.is_number(target) or target == BOOLEAN else None
    if source == TIMESTAMP:
        return _from_timestamp(value, target)
    if source == BOOLEAN or types.is_number(source):
        return _from_number(value, target)
    return None


def _to_text(value: Expr) -> Expr:
    if isinstance(value.type, Decimal) and value.type.scale:
        return call("rtrim(rtrim({0}, '0'), '.')", STRING, padded_decimal(value))
    return _TO_TEXT[value.type](value) if value.type in _TO_TEXT else call("{0}", STRING, value)


def whole_number(text: Expr, target: Type, trims: bool) -> Expr:
    """Digits after a point are dropped."""
    space = r"\s*" * trims
    pattern = types.text(rf"^{space}(?:([+-]?\d+)(?:\.\d*)?|[+-]?(\.)\d+){space}$")
    digits = "regexp_extract({0}, {1}, 1) || replace(regexp_extract({0}, {1}, 2), '.', '0')"
    usual = f"CASE WHEN CAST(TRY_CAST({{0}} AS {target.sql}) AS VARCHAR) = {{0}} THEN {{0}} END"
    return call(f"TRY_CAST(coalesce({usual}, {digits}) AS {target.sql})", target, text, pattern)


def _parse_number(text: Expr, target: Type) -> Expr:
    """DuckDB also reads 1_000, 0x1F and inf, and rounds where Hive cuts."""
    plain = f"TRY_CAST({{0}} AS {target.sql})"
    if types.is_integer(target):
        return whole_number(text, target, trims=True)
    if isinstance(target, Decimal):
        return call(f"if(contains({{0}}, '_'), NULL, {_to_decimal('{0}', target)})", target, text)
    template = rf"""CASE WHEN isfinite({{1}}) AND NOT contains({{0}}, '_') THEN {{1}} ELSE TRY_CAST(
        regexp_extract({{0}}, '^\s*([+-]?(?:NaN|Infinity|[\d.]+(?:[eE][+-]?\d+)?))[dDfF]?\s*$', 1)
        AS {target.sql}) END"""
    return let(text, lambda value: call(template, target, value, call(plain, target, value)))


def _to_decimal(sql: str, target: Decimal) -> str:
    """DuckDB can miss an overflow that rounding or an exponent causes, so it gets room first."""
    roomy = Decimal(18 if target.precision < 15 else types.MAX_PRECISION, target.scale)
    return f"TRY_CAST(TRY_CAST({sql} AS {roomy.sql}) AS {target.sql})"


def _from_timestamp(value: Expr, target: Type) -> Expr | None:
    if target == DATE:
        return call("{0}", DATE, timestamps.to_native(value))
    if target == BOOLEAN:
        return call("{0} <> 0", BOOLEAN, value)
    if types.is_integer(target):
        return cast(let(value, lambda v: timestamps.floor_divide(v, timestamps.SECOND)), target)
    seconds = call(f"CAST({{0}} AS DECIMAL(29,0)) * {_NANOSECOND}", _SECONDS, value)
    return cast(seconds, target) if types.is_number(target) else None


def _from_number(value: Expr, target: Type) -> Expr | None:
    source = value.type
    if target == BOOLEAN:
        return call("{0} <> 0", BOOLEAN, value)
    if target == DATE:
        return _never(value, target)
    if target == TIMESTAMP:
        # Whole numbers count milliseconds, and the others seconds.
        if source == BOOLEAN or types.is_integer(source):
            return call("CAST({0} AS HUGEINT) * 1000000", target, value)
        return call("{0} * 1000000000", target, cast(value, Decimal(24, 9)))
    if isinstance(target, Decimal):
        # Java converts the shortest digits of a double, not its binary value.
        digits = "CAST({0} AS VARCHAR)" if types.is_floating(source) else "{0}"
        return call(_to_decimal(digits, target), target, value)
    if types.is_floating(target):
        if source == DOUBLE:
            return call(
                "coalesce(TRY_CAST({0} AS FLOAT), {0} * CAST('inf' AS DOUBLE))", target, value
            )
        # Past 15 digits, DuckDB's own conversion can miss the nearest double.
        long = isinstance(source, Decimal) and (source.precision > 15 or target == FLOAT)
        return call("CAST({0} AS VARCHAR)" if long else "{0}", target, value)
    if not types.is_integer(target):
        return None
    if types.is_floating(source):
        return java.floating_to_integer(value, target)
    if isinstance(source, Decimal):
        return call(f"TRY_CAST({{0}} AS {target.sql})", target, call("trunc({0})", HUGEINT, value))
    if source == BOOLEAN or INTEGER_BITS[source] < INTEGER_BITS[target]:
        return call("{0}", target, value)
    return java.wrap(value, target)
