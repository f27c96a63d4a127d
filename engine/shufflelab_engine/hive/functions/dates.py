"""Dates, timestamps and intervals. The session's time zone is UTC."""

import contextlib
import datetime
import decimal
import functools
import re
from functools import partial

from shufflelab_engine.dataflow.date_patterns import DAYS, DatePattern, Dialect, time_zone
from shufflelab_engine.dataflow.expressions import Expr, Literal, call, let
from shufflelab_engine.dataflow.types import BIGINT, DATE, DOUBLE, INT, STRING, Array, Decimal, Type
from shufflelab_engine.hive import timestamps, types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.mathematics import rounded
from shufflelab_engine.hive.functions.registry import (
    SCALARS,
    Function,
    in_sql,
    is_constant,
    python,
    scalar,
)
from shufflelab_engine.hive.python_values import literal_of
from shufflelab_engine.hive.timestamps import DAY, SECOND
from shufflelab_engine.hive.types import DAY_TIME, MICROSECONDS, TIMESTAMP, YEAR_MONTH

DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"
_SECONDS_IN = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_INTERVAL_PARTS: dict[tuple[str, Type], str] = {
    ("year", YEAR_MONTH): "{0} // 12",
    ("month", YEAR_MONTH): "{0} % 12",
    ("day", DAY_TIME): f"{{0}} // {DAY}",
    ("hour", DAY_TIME): f"{{0}} // {3600 * SECOND} % 24",
    ("minute", DAY_TIME): f"{{0}} // {60 * SECOND} % 60",
    ("second", DAY_TIME): f"{{0}} // {SECOND} % 60",
}
# The three-letter names that Java reads as regions, with their summer time.
_JAVA_ZONES = {
    "PST": "America/Los_Angeles",
    "CST": "America/Chicago",
    "AST": "America/Anchorage",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "CTT": "Asia/Shanghai",
    "ECT": "Europe/Paris",
    "AET": "Australia/Sydney",
    "BET": "America/Sao_Paulo",
}

in_sql("to_date", DATE, "{0}", DATE)
in_sql("date_add", DATE, "TRY({0} + {1})", DATE, INT)
in_sql("date_sub", DATE, "TRY({0} - {1})", DATE, INT)
in_sql("datediff", INT, "{0} - {1}", DATE, DATE)
in_sql("quarter", INT, "quarter({0})", DATE)
in_sql("weekofyear", INT, "weekofyear({0})", DATE)
in_sql("dayofweek", INT, "dayofweek({0}) + 1", DATE)
in_sql("to_epoch_milli", BIGINT, "{0} // 1000000", TIMESTAMP)


def _part(unit: str, moment: Expr) -> Expr:
    if template := _INTERVAL_PARTS.get((unit, moment.type)):
        return call(template, INT, moment)
    if unit not in ("hour", "minute", "second"):
        return call(f"{unit}({{0}})", INT, cast(moment, DATE))
    if types.is_text(moment.type):
        time_alone = r"regexp_replace({0}, '^(\d+:)', '1970-01-01 \1')"
        dated = call(f"if({{0}} LIKE '____-%', {{0}}, {time_alone})", STRING, moment)
        moment = timestamps.parse_timestamp(dated, strict=True)
    return call(f"{unit}({{0}})", INT, cast(moment, MICROSECONDS))


def _floor(unit: str, moment: Expr) -> Expr:
    floored = call(f"date_trunc('{unit}', {{0}})", MICROSECONDS, cast(moment, MICROSECONDS))
    return cast(floored, TIMESTAMP)


for _unit in ("year", "month", "day", "hour", "minute", "second"):
    SCALARS[_unit] = Function(_unit, partial(_part, _unit))
SCALARS["dayofmonth"] = Function("dayofmonth", partial(_part, "day"))
for _unit in ("year", "quarter", "month", *_SECONDS_IN):
    SCALARS[f"floor_{_unit}"] = Function(f"floor_{_unit}", partial(_floor, _unit))


@scalar("<interval>")
def _interval(amount: Expr, unit: Expr) -> Expr:
    assert isinstance(unit, Literal)
    if " to " in unit.value:
        return cast(amount, YEAR_MONTH if unit.value == "year to month" else DAY_TIME)
    if unit.value in ("year", "month"):
        return call("{0} * 12" if unit.value == "year" else "{0}", YEAR_MONTH, cast(amount, INT))
    nanoseconds = f"CAST({{0}} * {SECOND} AS HUGEINT) * {_SECONDS_IN[unit.value]}"
    return call(nanoseconds, DAY_TIME, cast(amount, Decimal(24, 9)))


@scalar("add_months")
def _add_months(start: Expr, months: Expr, pattern: Expr | None = None) -> Expr:
    """The last day of a month stays the last."""
    later = "{0} + to_months({1})"
    template = f"""TRY(if(CAST({{0}} AS DATE) = last_day({{0}}),
        last_day({later}) + CAST({{0}} AS TIME), {later}))"""
    moved = call(template, MICROSECONDS, _moment(start), cast(months, INT))
    return _formatted(moved, pattern or types.text("yyyy-MM-dd"))


@scalar("months_between")
def _months_between(later: Expr, earlier: Expr) -> Expr:
    days = "(day({0}) + floor(epoch(CAST({0} AS TIME))) / 86400)"
    month_end = "day({0}) = day(last_day({0}))"
    template = f"""(year({{0}}) - year({{1}})) * 12 + month({{0}}) - month({{1}})
        + if(day({{0}}) = day({{1}}) OR {month_end} AND {month_end.replace("{0}", "{1}")},
            0, ({days} - {days.replace("{0}", "{1}")}) / 31)"""
    months = call(template, DOUBLE, _moment(later), _moment(earlier))
    return rounded(decimal.ROUND_HALF_UP, months, types.integer(8))


def _moment(value: Expr) -> Expr:
    """Text that is no timestamp may still start with a date."""
    if not types.is_text(value.type):
        return cast(value, MICROSECONDS)
    template = "coalesce({0}, CAST({1} AS TIMESTAMP))"
    return let(value, lambda v: call(template, MICROSECONDS, cast(v, MICROSECONDS), cast(v, DATE)))


@scalar("last_day")
def _last_day(day: Expr) -> Expr:
    return cast(call("last_day({0})", DATE, cast(day, DATE)), STRING)


@scalar("next_day")
def _next_day(start: Expr, weekday: Expr) -> Expr:
    names = Literal([day[:n].lower() for day in DAYS for n in (2, 3, None)], Array(STRING))
    wanted = "(list_position({2}, lower({1})) - 1) // 3"
    template = f"{{0}} + CAST(({wanted} - isodow({{0}}) + 7) % 7 + 1 AS INT)"
    return call(template, STRING, cast(start, DATE), cast(weekday, STRING), names)


@scalar("trunc")
def _trunc(value: Expr, unit_or_digits: Expr | None = None) -> Expr:
    if types.is_number(value.type) or unit_or_digits is None:
        cut = rounded(decimal.ROUND_DOWN, value, unit_or_digits)
        # Hive forgets a decimal column's own scale here.
        is_column = isinstance(value.type, Decimal) and not is_constant(value)
        return cast(cut, Decimal(38, 18)) if is_column else cut
    template = """CAST(CASE WHEN {1} IN ('MONTH', 'MON', 'MM') THEN date_trunc('month', {0})
        WHEN {1} IN ('QUARTER', 'Q') THEN date_trunc('quarter', {0})
        WHEN {1} IN ('YEAR', 'YYYY', 'YY') THEN date_trunc('year', {0}) END AS DATE)"""
    return call(template, STRING, cast(value, DATE), cast(unit_or_digits, STRING))


@scalar("date_format")
def _date_format(moment: Expr, pattern: Expr) -> Expr:
    return _formatted(_moment(moment), pattern)


@scalar("from_unixtime")
def _from_unixtime(seconds: Expr, pattern: Expr | None = None) -> Expr:
    moment = call("TRY(make_timestamp({0} * 1000000))", MICROSECONDS, cast(seconds, BIGINT))
    return _formatted(moment, pattern or types.text(DEFAULT_PATTERN))


def _formatted(moment: Expr, pattern: Expr) -> Expr:
    pattern = cast(pattern, STRING)
    if (
        isinstance(pattern, Literal)
        and pattern.value
        and (codes := _pattern(pattern.value).strftime)
    ):
        return call("strftime({0}, {1})", STRING, moment, types.text(codes))
    in_range = call("if(year({0}) BETWEEN 1 AND 9999, {0}, NULL)", MICROSECONDS, moment)
    return python(_format, STRING, in_range, pattern)


@functools.lru_cache(maxsize=64)
def _pattern(text: str, dialect: Dialect = "java") -> DatePattern:
    return DatePattern(text, dialect)


def _format(moment: datetime.datetime, pattern: str) -> str:
    return _pattern(pattern).format(moment)


@scalar("unix_timestamp to_unix_timestamp")
def _unix_timestamp(moment: Expr, pattern: Expr | None = None) -> Expr:
    if not types.is_text(moment.type):
        return cast(cast(moment, TIMESTAMP), BIGINT)
    parsed = parse_with(moment, cast(pattern or types.text(DEFAULT_PATTERN), STRING))
    return call("floor(epoch({0}))", BIGINT, parsed)


def parse_with(text: Expr, pattern: Expr) -> Expr:
    def parse(value: Expr) -> Expr:
        slow = python(_parse, MICROSECONDS, value, pattern)
        codes = _pattern(pattern.value or "").strftime if isinstance(pattern, Literal) else None
        # DuckDB reads the usual text quickly. It places a two-digit year in another century.
        if not codes or "%Y" not in codes or re.search("%[aAI]|%-I", codes):
            return slow
        template = "if({0} IS NULL, NULL, coalesce(try_strptime({0}, {1}), {2}))"
        return call(template, MICROSECONDS, value, types.text(codes), slow)

    return let(text, parse)


def _parse(text: str, pattern: str) -> datetime.datetime | None:
    try:
        moment = _pattern(pattern).parse(text)
        return moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
    except ValueError, OverflowError:
        return None


def parse_as_any(text: Expr, patterns: str) -> Expr:
    """A timestamp by the first of Joda's patterns that fits. Commas part them."""
    listed = [one.replace("\\,", ",") for one in re.split(r"(?<!\\),", patterns)]
    return python(partial(_parse_as_any, listed), TIMESTAMP, text)


def _parse_as_any(patterns: list[str], text: str) -> int | None:
    for pattern in patterns:
        with contextlib.suppress(ValueError, OverflowError):
            if pattern == "millis":
                return int(float(text)) * 10**6
            return int(literal_of(_pattern(pattern, "joda").parse(text)).value)
    return None


def _between_zones(to_local: bool, moment: Expr, zone: Expr) -> Expr:
    def shifted(value: Expr) -> Expr:
        native = cast(value, MICROSECONDS)
        offset = python(partial(_offset, to_local), BIGINT, native, cast(zone, STRING))
        return call(f"{{0}} {'+' if to_local else '-'} {{1}} * {SECOND}", TIMESTAMP, value, offset)

    return let(cast(moment, TIMESTAMP), shifted)


for _name, _to_local in {"from_utc_timestamp": True, "to_utc_timestamp": False}.items():
    SCALARS[_name] = Function(_name, partial(_between_zones, _to_local))


def _offset(is_utc: bool, moment: datetime.datetime, name: str) -> int:
    zone = _zone(name)
    local = (
        moment.replace(tzinfo=datetime.UTC).astimezone(zone)
        if is_utc
        else moment.replace(tzinfo=zone)
    )
    return int((local.utcoffset() or datetime.timedelta()).total_seconds())


@functools.lru_cache(maxsize=64)
def _zone(name: str) -> datetime.tzinfo:
    """Java takes a zone that it does not know for GMT."""
    try:
        return time_zone(_JAVA_ZONES.get(name, name))
    except ValueError:
        return datetime.UTC
