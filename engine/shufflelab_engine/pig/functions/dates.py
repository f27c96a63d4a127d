"""Dates and times. A datetime is milliseconds since 1970 with an offset, and the default is UTC."""

import calendar
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial

from shufflelab_engine.dataflow.date_patterns import DatePattern, time_zone
from shufflelab_engine.dataflow.expressions import Literal
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.pig.casts import IN_UTC, cast, iso_datetime, parse_iso
from shufflelab_engine.pig.functions.table import fallible, function, python, template
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import CHARARRAY, DATETIME, INT, LONG
from shufflelab_engine.pig.values import Value, either, literal, sql

_LOCAL = "epoch_ms(({0}).f0 + ({0}).f1)"
_PARTS = {"Year": "year", "Month": "month", "Day": "day", "Hour": "hour", "Minute": "minute"}
_PARTS |= {"Second": "second", "Week": "week", "WeekYear": "isoyear"}
_MILLIS = {"MilliSeconds": 1, "Seconds": 1000, "Minutes": 60_000, "Hours": 3_600_000}
_MILLIS |= {"Days": 86_400_000, "Weeks": 604_800_000}
_PERIOD = re.compile(
    r"P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)W)?(?:(-?\d+)D)?"
    r"(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+(?:\.\d+)?)S)?)?",
    re.IGNORECASE,
)
_CONVERT, _DIFF = "evaluation.datetime.convert", "evaluation.datetime.diff"

for _name, _part in _PARTS.items():
    template(f"Get{_name}", [DATETIME], INT, f"{_part}({_LOCAL})")
template("GetMilliSecond", [DATETIME], INT, f"millisecond({_LOCAL}) % 1000")
template("ToUnixTime", [DATETIME], LONG, "({0}).f0 // 1000")
template("ToMilliSeconds", [DATETIME], LONG, "({0}).f0")


@function("CurrentTime")
def current_time() -> Value:
    return literal((time.time_ns() // 10**6, 0), DATETIME)


@function("ToDate", CHARARRAY)
def from_iso(text: Value) -> Value:
    return fallible(iso_datetime(text, in_python(partial(_explained, parse_iso), DATETIME, text)))


template("ToDate", [LONG], DATETIME, IN_UTC)


@function("ToDate", CHARARRAY, CHARARRAY, CHARARRAY, optional=1)
def from_pattern(text: Value, pattern: Value, *zone: Value) -> Value:
    in_general = in_python(partial(_explained, _parse), DATETIME, text, pattern, *zone)
    format = _strftime(pattern)
    if zone or not format or "%Y" not in format or "%y" in format or "%a" in format.lower():
        return fallible(in_general)
    # DuckDB's reading is trusted where it prints back as the same text.
    usual = literal(format, CHARARRAY)
    parsed = sql("epoch_ms(try_strptime({0}, {1}))", LONG, text, usual)
    checked = sql(
        "CASE WHEN strftime(epoch_ms({0}), {1}) = {2} THEN {0} END", LONG, parsed, usual, text
    )
    return fallible(either(sql(IN_UTC, DATETIME, checked), in_general))


@function("ToString", DATETIME, CHARARRAY, optional=1)
def to_text(moment: Value, pattern: Value | None = None) -> Value:
    if not pattern:
        return cast(moment, CHARARRAY).named(None)
    if format := _strftime(pattern):
        return sql(f"strftime({_LOCAL}, {{1}})", CHARARRAY, moment, literal(format, CHARARRAY))
    return in_python(lambda when, text: _pattern(text).format(when), CHARARRAY, moment, pattern)


@python("AddDuration", DATETIME, CHARARRAY, result=DATETIME, may_fail=True)
def add_duration(moment: datetime, period: str, sign: int = 1) -> datetime:
    if not (found := _PERIOD.fullmatch(period)):
        raise ShufflelabError(f'Invalid format: "{period}". A duration reads like P1Y2M3DT4H5M6S.')
    years, months, weeks, days, hours, minutes, seconds = (
        sign * float(n or 0) for n in found.groups()
    )
    moment = _plus_months(_plus_months(moment, int(years) * 12), int(months))
    return moment + timedelta(days, seconds, minutes=minutes, hours=hours, weeks=weeks)


python("SubtractDuration", DATETIME, CHARARRAY, result=DATETIME, may_fail=True)(
    partial(add_duration, sign=-1)
)


def _between(unit: str, later: Value, earlier: Value) -> Value:
    if unit in _MILLIS:
        return sql(f"(({{0}}).f0 - ({{1}}).f0) // {_MILLIS[unit]}", LONG, later, earlier)
    months = in_python(_months_between, LONG, later, earlier)
    return sql("{0} // 12", LONG, months) if unit == "Years" else months


def _iso_between(unit: str, later: Value, earlier: Value) -> Value:
    return fallible(sql("{0}", LONG, _between(unit, from_iso(later), from_iso(earlier))))


for _unit in (*_MILLIS, "Months", "Years"):
    function(f"{_unit}Between", DATETIME, DATETIME)(partial(_between, _unit))
    function(f"{_DIFF}.ISO{_unit}Between", CHARARRAY, CHARARRAY)(partial(_iso_between, _unit))


@function(f"{_CONVERT}.CustomFormatToISO", CHARARRAY, CHARARRAY)
def custom_to_iso(text: Value, pattern: Value) -> Value:
    return in_python(_parse_or_null, CHARARRAY, text, pattern)


@function(f"{_CONVERT}.UnixToISO", LONG)
def unix_to_iso(millis: Value) -> Value:
    return to_text(cast(millis, DATETIME))


@function(f"{_CONVERT}.ISOToUnix", CHARARRAY)
def iso_to_unix(text: Value) -> Value:
    return fallible(sql("({0}).f0", LONG, from_iso(text)))


def _truncated(unit: str, text: Value) -> Value:
    start = f"epoch_ms(date_trunc('{unit}', {_LOCAL})) - ({{0}}).f1"
    packed = f"CASE WHEN {{0}} IS NOT NULL THEN struct_pack(f0 := {start}, f1 := ({{0}}).f1) END"
    return to_text(sql(packed, DATETIME, from_iso(text)))


for _unit in ("Year", "Month", "Week", "Day", "Hour", "Minute", "Second"):
    function(f"evaluation.datetime.truncate.ISOTo{_unit}", CHARARRAY)(partial(_truncated, _unit))


@lru_cache(maxsize=64)
def _pattern(text: str) -> DatePattern:
    return DatePattern(text, "joda")


def _strftime(pattern: Value) -> str | None:
    is_constant = isinstance(pattern.expr, Literal) and pattern.expr.value
    return (
        _pattern(pattern.expr.value).strftime
        if isinstance(pattern.expr, Literal) and is_constant
        else None
    )


def _parse(text: str, pattern: str, zone: str = "UTC") -> datetime:
    moment, wanted = _pattern(pattern).parse(text), time_zone(zone)
    return moment.astimezone(wanted) if moment.tzinfo else moment.replace(tzinfo=wanted)


def _parse_or_null(text: str, pattern: str) -> datetime | None:
    try:
        return _parse(text, pattern).astimezone(UTC)
    except ValueError:
        return None


def _explained(parse: Callable[..., datetime], text: str, *options: str) -> datetime:
    try:
        return parse(text, *options)
    except ValueError as error:
        expected = (
            f"the pattern '{options[0]}'" if options else "ISO 8601, or a pattern after the text"
        )
        raise ShufflelabError(
            f"{error}. ToDate expects {expected}. FILTER out header rows and bad dates first."
        ) from None


def _plus_months(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return moment.replace(year, month + 1, day)


def _months_between(later: datetime, earlier: datetime) -> int:
    if later < earlier:
        return -_months_between(earlier, later)
    later = later.astimezone(earlier.tzinfo)
    months = (later.year - earlier.year) * 12 + later.month - earlier.month
    return months - (_plus_months(earlier, months) > later)
