"""Timestamps, dates and intervals to and from text and DuckDB's own types."""

from shufflelab_engine.dataflow.expressions import Expr, call, let
from shufflelab_engine.dataflow.types import BIGINT, DATE, HUGEINT, INT, STRING, Array
from shufflelab_engine.hive import types
from shufflelab_engine.hive.types import DAY_TIME, MICROSECONDS, TIMESTAMP, YEAR_MONTH

SECOND = 10**9
DAY = 86_400 * SECOND

_DATE = r"(\d{1,4})-(\d\d?)-(\d\d?)"
_FRACTION = r"(?:\.(\d*))?"


def floor_divide(nanoseconds: Expr, unit: int) -> Expr:
    """128-bit division is slow, and only years outside 1677 to 2262 need it."""
    quotient = "{0} // UNIT - CAST({0} % UNIT < 0 AS INT)".replace("UNIT", str(unit))
    narrow = call(quotient, BIGINT, call("TRY_CAST({0} AS BIGINT)", BIGINT, nanoseconds))
    return call(f"coalesce({{1}}, TRY_CAST({quotient} AS BIGINT))", BIGINT, nanoseconds, narrow)


def to_native(timestamp: Expr) -> Expr:
    microseconds = let(timestamp, lambda value: floor_divide(value, 1000))
    return call("TRY(make_timestamp({0}))", MICROSECONDS, microseconds)


def from_native(native: Expr) -> Expr:
    """From a DuckDB date or timestamp."""
    return call("CAST(epoch_us({0}) AS HUGEINT) * 1000", TIMESTAMP, native)


def keeping_nanoseconds(timestamp: Expr, template: str, *args: Expr) -> Expr:
    """Apply a template over DuckDB's timestamps, which stop at microseconds."""

    def change(value: Expr) -> Expr:
        changed = from_native(call(template, MICROSECONDS, to_native(value), *args))
        return call("{0} + ({1} % 1000 + 1000) % 1000", TIMESTAMP, changed, value)

    return let(timestamp, change)


def parse_date(text: Expr, strict: bool = False) -> Expr:
    """Unless `strict`, a time may follow. Like Java, it reads February 30 as a day of March."""
    pattern = f"^{_DATE}$" if strict else rf"^\s*{_DATE}(?:[ T].*)?\s*$"
    usual = "CASE WHEN {0} LIKE '____-__-__' THEN TRY_CAST({0} AS DATE) END"
    parts = "regexp_extract({0}, {1}, ['y', 'm', 'd'])"
    year, month, day = (f"TRY_CAST({parts}.{name} AS INT)" for name in "ymd")
    lenient = (
        f"CASE WHEN {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND 31 "
        f"THEN TRY(make_date({year}, {month}, 1)) + ({day} - 1) END"
    )
    timed = "CASE WHEN {0} LIKE '____-__-__ %' THEN TRY_CAST(left({0}, 10) AS DATE) END"
    attempts = [usual, lenient] if strict else [usual, timed, lenient]
    return call(f"coalesce({', '.join(attempts)})", DATE, text, types.text(pattern))


def parse_timestamp(text: Expr, strict: bool = False) -> Expr:
    """Unless `strict`, a date alone will do."""
    time = rf"(?: (\d\d?):(\d\d?):(\d\d?){_FRACTION})"
    pattern = types.text(rf"^\s*\d{{1,4}}-\d\d?-\d\d?{time}{'' if strict else '?'}\s*$")
    parts = "regexp_extract({0}, {1}, ['h', 'm', 's', 'f'])"
    hour, minute, second = (f"TRY_CAST('0' || {parts}.{name} AS BIGINT)" for name in "hms")
    usual = """{0} LIKE '____-__-__ __:__:__' OR {0} LIKE '____-__-__ __:__:__._%'
        AND strlen({0}) <= 26 AND ltrim({0}[21:], '0123456789') = ''"""
    template = f"""coalesce(
        CASE WHEN {usual}{"" if strict else " OR {0} LIKE '____-__-__'"}
            THEN CAST(epoch_us(TRY_CAST({{0}} AS TIMESTAMP)) AS HUGEINT) * 1000 END,
        CASE WHEN regexp_matches({{0}}, {{1}}) AND {hour} < 24 AND {minute} < 60 AND {second} < 60
            THEN {{2}} + (({hour} * 60 + {minute}) * 60 + {second}) * {SECOND}
                + TRY_CAST(rpad({parts}.f, 9, '0') AS INT) END)"""
    return let(text, lambda t: call(template, TIMESTAMP, t, pattern, from_native(parse_date(t))))


def format_timestamp(timestamp: Expr) -> Expr:
    template = (
        "strftime({0}, '%Y-%m-%d %H:%M:%S') || rtrim(rtrim('.' || lpad(CAST("
        f"({{1}} % {SECOND} + {SECOND}) % {SECOND} AS VARCHAR), 9, '0'), '0'), '.')"
    )
    return let(timestamp, lambda value: call(template, STRING, to_native(value), value))


def parse_year_month(text: Expr) -> Expr:
    template = """CASE WHEN TRY_CAST({0}[3] AS INT) < 12 THEN TRY(if({0}[1] = '-', -1, 1)
        * (CAST({0}[2] AS INT) * 12 + CAST({0}[3] AS INT))) END"""
    return call(template, YEAR_MONTH, _groups(text, r"([+-]?)(\d+)-(\d+)", 3))


def parse_day_time(text: Expr) -> Expr:
    day, hour, minute, second = (f"TRY_CAST({{0}}[{n}] AS BIGINT)" for n in range(2, 6))
    template = f"""CASE WHEN {hour} < 24 AND {minute} < 60 AND {second} < 60
        THEN if({{0}}[1] = '-', -1, 1) * (CAST({day} AS HUGEINT) * {DAY}
            + (({hour} * 60 + {minute}) * 60 + {second}) * {SECOND}
            + TRY_CAST(rpad({{0}}[6], 9, '0') AS INT)) END"""
    return call(template, DAY_TIME, _groups(text, rf"([+-]?)(\d+) (\d+):(\d+):(\d+){_FRACTION}", 6))


def format_year_month(months: Expr) -> Expr:
    template = "if({0} < 0, '-', '') || abs({0}) // 12 || '-' || abs({0}) % 12"
    return call(template, STRING, call("{0}", INT, months))


def format_day_time(nanoseconds: Expr) -> Expr:
    template = (
        f"if({{0}} < 0, '-', '') || abs({{0}}) // {DAY} || strftime(make_timestamp(CAST("
        f"abs({{0}}) % {DAY} // 1000 AS BIGINT)), ' %H:%M:%S.') "
        f"|| lpad(CAST(abs({{0}}) % {SECOND} AS VARCHAR), 9, '0')"
    )
    return call(template, STRING, call("{0}", HUGEINT, nanoseconds))


def _groups(text: Expr, pattern: str, count: int) -> Expr:
    groups = ", ".join(f"regexp_extract({{0}}, {{1}}, {n})" for n in range(1, count + 1))
    return call(f"[{groups}]", Array(STRING), text, types.text(rf"^\s*{pattern}\s*$"))
