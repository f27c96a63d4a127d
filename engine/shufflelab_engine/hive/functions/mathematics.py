"""Rounding, powers, trigonometry, random numbers and number bases."""

import decimal
import itertools
import math
import re
import string
from functools import partial

import numpy as np

from shufflelab_engine.dataflow.expressions import Call, Expr, PyCall, call, let
from shufflelab_engine.dataflow.types import (
    BIGINT,
    DOUBLE,
    FLOAT,
    INT,
    INTEGER_BITS,
    STRING,
    Decimal,
    Type,
)
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.arithmetic import number
from shufflelab_engine.hive.functions.registry import (
    SCALARS,
    Function,
    constant,
    in_python,
    in_sql,
    is_constant,
    python,
    scalar,
)
from shufflelab_engine.hive.types import EXACT, MAX_PRECISION

_NAN = "CAST('nan' AS DOUBLE)"
_DIGITS = string.digits + string.ascii_uppercase

for _name in (
    "sin",
    "cos",
    "tan",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "exp",
    "degrees",
    "radians",
):
    in_sql(_name, DOUBLE, f"{_name}({{0}})", DOUBLE)
for _name in ("asin", "acos"):
    in_sql(_name, DOUBLE, f"if(abs({{0}}) > 1, {_NAN}, {_name}({{0}}))", DOUBLE)
for _name in ("ln", "log2", "log10"):
    in_sql(_name, DOUBLE, f"if({{0}} > 0, {_name}({{0}}), NULL)", DOUBLE)
in_sql("sqrt", DOUBLE, "if({0} >= 0, sqrt({0}), NULL)", DOUBLE)
# The C library's cube root of 27 is not quite 3.
in_sql("cbrt", DOUBLE, "if(round(cbrt({0})) ** 3 = {0}, round(cbrt({0})), cbrt({0}))", DOUBLE)
in_sql("pow power", DOUBLE, "pow({0}, {1})", DOUBLE, DOUBLE)
in_sql("pi", DOUBLE, "pi()")
in_sql("e", DOUBLE, f"'{math.e}'")
in_sql("factorial", BIGINT, "if({0} BETWEEN 0 AND 20, factorial({0}), NULL)", INT)
in_sql("bin", STRING, "bin({0})", BIGINT)


@scalar("log")
def _log(base_or_value: Expr, value: Expr | None = None) -> Expr:
    if value is None:
        return SCALARS["ln"](base_or_value)
    template = "if({0} > 1 AND {1} > 0, ln({1}) / ln({0}), NULL)"
    return call(template, DOUBLE, cast(base_or_value, DOUBLE), cast(value, DOUBLE))


@scalar("abs")
def _abs(value: Expr) -> Expr:
    value = number(value)
    if not types.is_integer(value.type):
        value = cast(value, DOUBLE) if value.type == FLOAT else value
        return call("abs({0})", value.type, value)
    kind = types.wider_number(value.type, INT)
    return call("coalesce(TRY(abs({0})), {0})", kind, cast(value, kind))


@scalar("sign")
def _sign(value: Expr) -> Expr:
    return call("sign({0})", INT if isinstance(value.type, Decimal) else DOUBLE, number(value))


def _to_whole(function: str, value: Expr) -> Expr:
    value = number(value)
    if isinstance(kind := value.type, Decimal):
        whole = Decimal(min(kind.precision - kind.scale + 1, MAX_PRECISION), 0)
        return call(f"{function}({{0}})", whole, value)
    rounded = value if types.is_integer(kind) else call(f"{function}({{0}})", DOUBLE, value)
    return cast(rounded, BIGINT)


for _name in ("floor", "ceil", "ceiling"):
    SCALARS[_name] = Function(_name, partial(_to_whole, _name))


def rounded(mode: str, value: Expr, digits: Expr | None = None) -> Expr:
    value = number(value)
    kind = value.type
    if digits and not is_constant(digits):
        return python(partial(_round, mode, kind), kind, value, cast(digits, INT))
    places = constant(digits, INT, "The number of digits") if digits else 0
    if places is None:
        return types.null(kind)
    if isinstance(kind, Decimal):
        whole = kind.precision - kind.scale + (places < kind.scale)
        scale = min(max(places, 0), MAX_PRECISION - min(whole, MAX_PRECISION))
        kind = Decimal(max(min(whole + scale, MAX_PRECISION), 1), scale)
    elif types.is_integer(kind) and places >= 0:
        return value

    def compute(v: Expr) -> Expr:
        slow = python(partial(_round, mode, kind), kind, v, types.integer(places))
        if mode == decimal.ROUND_HALF_UP and isinstance(kind, Decimal) and places >= 0:
            return cast(v, kind)
        if mode != decimal.ROUND_HALF_UP or kind != DOUBLE or not 0 <= places <= 15:
            return slow
        # Java rounds the digits that it prints. Only near a tie does that differ from scaling.
        scaled = f"{{0}} * {10**places}"
        template = f"""CASE WHEN {{0}} IS NULL THEN NULL
            WHEN abs({scaled}) < 1e11 AND abs(abs({scaled}) % 1 - 0.5) > 1e-4
            THEN round({scaled}) / {10**places} + 0
            ELSE coalesce(CAST(CAST(TRY_CAST(CAST({{0}} AS VARCHAR) AS DECIMAL(38,{places}))
                AS VARCHAR) AS DOUBLE), {{0}}) END"""
        return call(template, DOUBLE, v)

    return let(value, compute)


SCALARS["round"] = Function("round", partial(rounded, decimal.ROUND_HALF_UP))
SCALARS["bround"] = Function("bround", partial(rounded, decimal.ROUND_HALF_EVEN))


def _round(mode: str, kind: Type, value: float | decimal.Decimal, places: int) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return value
    digits = decimal.Decimal(str(np.float32(value) if kind == FLOAT else value))
    if places < -int(digits.as_tuple().exponent):
        digits = EXACT.plus(digits.quantize(EXACT.scaleb(1, min(-places, 400)), mode, EXACT))
    if isinstance(kind, Decimal):
        return types.rescaled(digits, kind)
    if types.is_floating(kind):
        return float(digits)
    return int(digits) if abs(digits) < 2 ** (INTEGER_BITS[kind] - 1) else None


@scalar("rand")
def _rand(seed: Expr | None = None) -> Expr:
    if seed is None:
        return Call("random()", (), DOUBLE, volatile=True)
    return PyCall(_JavaRandom(), (cast(seed, BIGINT),), DOUBLE, volatile=True)


class _JavaRandom:
    """java.util.Random. Each task gets its own copy, and so starts from the seed."""

    _MULTIPLIER, _MASK = 0x5DEECE66D, 2**48 - 1

    def __init__(self) -> None:
        self._state: int | None = None

    def __call__(self, seed: int | None) -> float:
        state = (seed or 0) ^ self._MULTIPLIER if self._state is None else self._state
        first = (state * self._MULTIPLIER + 11) & self._MASK
        self._state = (first * self._MULTIPLIER + 11) & self._MASK
        return (((first >> 22) << 27) + (self._state >> 21)) / 2**53


@in_python("conv", STRING, STRING, INT, INT)
def _conv(digits: str, from_base: int, to_base: int) -> str | None:
    """Numbers are 64 bits and unsigned, unless `to_base` is negative."""
    if not (2 <= from_base <= 36 and 2 <= abs(to_base) <= 36 and digits):
        return None
    negative, valid = digits.startswith("-"), _DIGITS[:from_base]
    prefix = "".join(itertools.takewhile(valid.__contains__, digits.removeprefix("-").upper()))
    value = min(int(prefix[:200] or "0", from_base), 2**64 - 1)
    if negative and to_base > 0:
        value = 2**64 - 1 if value >= 2**63 else -value % 2**64
    if to_base < 0 and value >= 2**63:
        value, negative = 2**64 - value, True
    text = np.base_repr(value, abs(to_base))
    return "-" + text if negative and to_base < 0 else text


@scalar("format_number")
def _format_number(value: Expr, digits_or_pattern: Expr) -> Expr:
    how = digits_or_pattern
    return python(
        _formatted, STRING, number(value), cast(how, STRING if types.is_text(how.type) else INT)
    )


def _formatted(value: float | decimal.Decimal, how: int | str) -> str | None:
    """java.text.DecimalFormat."""
    if isinstance(how, int):
        if how < 0:
            return None
        if math.isfinite(value) and abs(value) < 10 ** (15 - how):
            return f"{value:,.{how}f}"
        how = "#,##0" + "." * bool(how) + "0" * how
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "-∞" if value < 0 else "∞"
    shape = re.fullmatch(r"([^#0,.]*)([#0,]*)(?:\.([#0]*))?(.*)", how.partition(";")[0], re.DOTALL)
    assert shape
    prefix, whole, fraction, suffix = shape.groups("")
    exact = EXACT.multiply(_digits(value, len(fraction)), 100 if "%" in prefix + suffix else 1)
    unit = EXACT.scaleb(1, -len(fraction))
    wide = decimal.Context(prec=400 + len(fraction), rounding=decimal.ROUND_HALF_EVEN)
    left, _, right = f"{exact.copy_abs().quantize(unit, context=wide):f}".partition(".")
    right = right.rstrip("0").ljust(fraction.count("0"), "0")
    left = left.lstrip("0").rjust(max(whole.count("0"), int(not right or "0" not in fraction)), "0")
    if "," in whole and (size := len(whole.rpartition(",")[2])):
        left = re.sub(rf"\B(?=(\d{{{size}}})+$)", ",", left)
    return f"{'-' * (value < 0)}{prefix}{left}{'.' * bool(right)}{right}{suffix}"


def _digits(value: float | decimal.Decimal, places: int) -> decimal.Decimal:
    """Java shows a double's shortest digits, and looks at its exact value only to round."""
    shortest = decimal.Decimal(str(value))
    return shortest if -int(shortest.as_tuple().exponent) <= places else decimal.Decimal(value)


@scalar("width_bucket")
def _width_bucket(value: Expr, low: Expr, high: Expr, buckets: Expr) -> Expr:
    share = "({0} - {1}) / nullif({2} - {1}, 0)"
    template = f"""CASE WHEN {share} < 0 THEN 0 WHEN {share} >= 1 THEN {{3}} + 1
        ELSE floor({{3}} * ({{0}} - {{1}}) / nullif({{2}} - {{1}}, 0)) + 1 END"""
    return call(template, INT, *(cast(x, DOUBLE) for x in (value, low, high)), cast(buckets, INT))
