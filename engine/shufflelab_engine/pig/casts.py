"""Casts. One that fails on a value gives null, as in Pig."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

from shufflelab_engine.dataflow import java, types
from shufflelab_engine.dataflow.date_patterns import time_zone
from shufflelab_engine.dataflow.expressions import Expr, Literal, call, let
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.nested_text import from_text
from shufflelab_engine.pig.printing import cells_of, text_of
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import (
    BIG_NUMBERS,
    BIGINTEGER,
    BOOLEAN,
    BYTEARRAY,
    CHARARRAY,
    DATETIME,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    NULL,
    NUMBERS,
    PLAIN_NUMBERS,
    BagType,
    Field,
    MapType,
    PigType,
    Simple,
    TupleType,
)
from shufflelab_engine.pig.values import (
    Value,
    either,
    literal,
    sql,
    transform,
    tuple_of,
    unless_null,
)

_DECIMAL = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_JAVA_DOUBLE = rf"^\s*({_DECIMAL}|[+-]?(?:NaN|Infinity))[fFdD]?\s*$"
_ISO = re.compile(
    r"(\d{1,4})(?:-(\d\d?)(?:-(\d\d?))?)?"
    r"(?:[T ](?:(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:[.,](\d+))?)?)?)?(Z|[+-]\d\d(?::?\d\d)?)?)?"
)
_COMMON_ISO = r"[1-9]\d\d\d-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d\d\d)?Z?)?"
IN_UTC = "CASE WHEN {0} IS NOT NULL THEN struct_pack(f0 := {0}, f1 := 0) END"


def explicit_cast(value: Value, target: PigType) -> Value:
    if target == BYTEARRAY and value.type not in (BYTEARRAY, NULL):
        raise PigError(1051, "Cannot cast to bytearray. Cast to chararray for the text.")
    if (value.type, target) == (CHARARRAY, DATETIME):
        raise PigError(1052, "Cannot cast chararray to datetime. Use ToDate(text, 'pattern').")
    return cast(value, target)


def cast(value: Value, target: PigType) -> Value:
    """Any value becomes a bytearray as the text that it prints."""
    if value.type == target:
        return value
    if value.type == NULL:
        return literal(None, target).named(value.name)
    result = Value(_convert(value, target), target, value.name, present=False)
    if target == BYTEARRAY and value.type in PLAIN_NUMBERS:
        return replace(result, number=call("{0}", types.DOUBLE, value.expr))
    return result


def _convert(value: Value, target: PigType) -> Expr:
    source = value.type
    match source, target:
        case _ if target == BYTEARRAY or (target == CHARARRAY and isinstance(source, Simple)):
            return text_of(value)
        case Simple(), Simple() if source in (BYTEARRAY, CHARARRAY):
            return _from_text(value, target)
        case Simple(), _ if source == BYTEARRAY:
            shape = with_text_atoms(target)
            return cast(from_text(value, shape), target).expr
        case Simple(), Simple() if source in (*NUMBERS, BOOLEAN) and target in (*NUMBERS, BOOLEAN):
            return _between_numbers(value, target)
        case Simple(), Simple() if source == DATETIME and target in PLAIN_NUMBERS:
            return cast(sql("({0}).f0", LONG, value), target).expr
        case Simple(), Simple() if source in PLAIN_NUMBERS and target == DATETIME:
            return sql(IN_UTC, DATETIME, cast(value, LONG)).expr
        case TupleType(), TupleType():
            if value.present:
                return _tuple(value, target)
            return let(value.expr, lambda t: unless_null(t, _tuple(Value(t, source), target)))
        case BagType(), BagType():
            return transform(value.expr, source.item, lambda item: cast(item, target.item).expr)
        case MapType(), MapType():
            values = call("map_values({0})", types.Array(source.value.stored), value.expr)
            converted = transform(values, source.value, lambda one: cast(one, target.value).expr)
            return call("map(map_keys({0}), {1})", target.stored, value.expr, converted)
    described = f"{source.name} with schema {source}" if value.schema else source.name
    raise PigError(1052, f"Cannot cast {described} to {target.name}.")


def _tuple(value: Value, target: TupleType) -> Expr:
    if not target.fields:
        return cells_of(value)
    if value.schema and len(value.schema) != len(target.fields):
        raise PigError(1052, f"Cannot cast tuple with schema {value.type} to {target}.")
    return tuple_of(cast(value.at(n), field.type) for n, field in enumerate(target.fields)).expr


def with_text_atoms(kind: PigType) -> PigType:
    match kind:
        case TupleType(fields):
            return TupleType(tuple(Field(f.name, with_text_atoms(f.type)) for f in fields))
        case BagType(item):
            inner = with_text_atoms(item)
            assert isinstance(inner, TupleType)
            return replace(kind, item=inner)
        case MapType(value):
            return MapType(with_text_atoms(value))
    return BYTEARRAY


def _from_text(text: Value, target: Simple) -> Expr:
    if target in (FLOAT, DOUBLE):
        # DuckDB also reads 1_000 and inf, and does not read 1.5f.
        name = target.stored.sql
        quick = sql(f"TRY_CAST({{0}} AS {name})", target, text)
        exact = f"TRY_CAST(regexp_extract({{1}}, '{_JAVA_DOUBLE}', 1) AS {name})"
        usual = "isfinite({0}) AND NOT contains({1}, '_')"
        return sql(f"CASE WHEN {usual} THEN {{0}} ELSE {exact} END", target, quick, text).expr
    if target == INT:
        return sql("TRY_CAST(trunc({0}) AS INTEGER)", INT, _from_text(text, DOUBLE)).expr
    if target == LONG:
        digits = r"TRY_CAST(regexp_extract({1}, '^\s*([+-]?[0-9]+)[lL]?\s*$', 1) AS BIGINT)"
        template = (
            "CASE WHEN abs({0}) < 9e15 THEN CAST(trunc({0}) AS BIGINT) "
            f"ELSE coalesce({digits}, TRY_CAST({{0}} AS BIGINT)) END"
        )
        return sql(template, LONG, _from_text(text, DOUBLE), text).expr
    if target == BOOLEAN:
        words = "CASE lower({0}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        return sql(words, BOOLEAN, text).expr
    if target == DATETIME:
        return iso_datetime(text, in_python(_iso_or_null, DATETIME, text)).expr
    return in_python(_whole if target == BIGINTEGER else _decimal, target, text).expr


def iso_datetime(text: Value, in_general: Value) -> Value:
    """The usual forms of ISO 8601 are read in DuckDB, and the others by `in_general`."""
    usual = f"CASE WHEN regexp_full_match({{0}}, '{_COMMON_ISO}') THEN {{0}} END"
    millis = sql(f"epoch_ms(TRY_CAST({usual} AS TIMESTAMP))", LONG, text)
    return either(sql(IN_UTC, DATETIME, millis), in_general)


def parse_iso(text: str) -> datetime:
    found = _ISO.match(text)
    if not found or found.end() < len(text):
        where = f' is malformed at "{text[found.end() :]}"' if found else ""
        raise ValueError(f'Invalid format: "{text}"{where}')
    year, month, day = (int(part or 1) for part in found.groups()[:3])
    hour, minute, second = (int(part or 0) for part in found.groups()[3:6])
    micros = int((found[7] or "").ljust(3, "0")[:3]) * 1000
    zone = time_zone(found[8]) if found[8] else UTC
    return datetime(year, month, day, hour, minute, second, micros, zone)


def _iso_or_null(text: str) -> datetime | None:
    try:
        return parse_iso(text)
    except ValueError:
        return None


def _whole(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[+-]?[0-9]{1,4000}", text) else None


def _decimal(text: str) -> Decimal | None:
    return Decimal(text) if re.fullmatch(_DECIMAL, text) else None


def _between_numbers(value: Value, target: Simple) -> Expr:
    source = value.type
    if isinstance(value.expr, Literal) and source in (INT, LONG) and target in (LONG, DOUBLE):
        return Literal(value.expr.value, target.stored)
    if target == BOOLEAN:
        return sql("{0} <> 0", BOOLEAN, cast(value, DOUBLE)).expr
    if target in BIG_NUMBERS:
        if target != BIGINTEGER and source in (FLOAT, DOUBLE):
            # BigDecimal.valueOf takes the digits that a double prints.
            return _from_text(cast(cast(value, DOUBLE), CHARARRAY), target)
        number = cast(value, INT) if source == BOOLEAN else value
        return in_python(int if target == BIGINTEGER else Decimal, target, number).expr
    if source in BIG_NUMBERS:
        return in_python(lambda number: number, target, value).expr
    if source in (FLOAT, DOUBLE) and target in (INT, LONG):
        return java.floating_to_integer(value.expr, target.stored)
    if (source, target) == (LONG, INT):
        return java.wrap(value.expr, types.INT)
    if (source, target) == (DOUBLE, FLOAT):
        return sql("coalesce(TRY_CAST({0} AS FLOAT), sign({0}) * 'inf'::FLOAT)", FLOAT, value).expr
    return sql("{0}", target, value).expr
