"""Arithmetic: integers wrap, decimals are exact, and dividing by zero gives NULL."""

import decimal
from functools import partial

from shufflelab_engine.dataflow import java
from shufflelab_engine.dataflow.expressions import Call, Expr, Literal, call, let
from shufflelab_engine.dataflow.types import BIGINT, DATE, DOUBLE, HUGEINT, INT, NULL, Decimal, Type
from shufflelab_engine.hive import timestamps, types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.registry import SCALARS, Function, python, scalar
from shufflelab_engine.hive.types import DAY_TIME, EXACT, MAX_PRECISION, TIMESTAMP, YEAR_MONTH

_TEMPORAL = {DATE, TIMESTAMP, DAY_TIME, YEAR_MONTH}
_EXACTLY = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}
_LEAST_ADJUSTED_SCALE = 6


def number(value: Expr) -> Expr:
    """Text counts as a double."""
    if types.is_number(value.type):
        return value
    if types.is_text(value.type) or value.type in (NULL, TIMESTAMP):
        return cast(value, DOUBLE)
    raise HiveError(f"This needs a number, not a value of type {types.type_name(value.type)}.")


def arithmetic(operator: str, left: Expr, right: Expr) -> Expr:
    if operator in "+-" and {left.type, right.type} & _TEMPORAL:
        return _temporal(operator, left, right)
    if NULL in (left.type, right.type) and left.type != right.type:
        kind = types.common_type([left.type, right.type])
        left, right = cast(left, kind), cast(right, kind)
    left, right = number(left), number(right)
    kind = types.wider_number(left.type, right.type)
    if isinstance(kind, Decimal):
        return _decimal(operator, _as_decimal(left), _as_decimal(right))
    kind = DOUBLE if operator == "/" else kind
    divisor = "nullif({1}, 0)" if operator in "/%" else "{1}"
    if operator in "/%" or types.is_floating(kind):
        return call(f"{{0}} {operator} {divisor}", kind, cast(left, kind), cast(right, kind))
    if kind != BIGINT:
        exact = call(f"{{0}} {operator} {{1}}", BIGINT, cast(left, BIGINT), cast(right, BIGINT))
        return java.wrap(exact, kind)
    return _long(operator, left, right)


SCALARS.update({op: Function(op, partial(arithmetic, op)) for op in _EXACTLY})
SCALARS["mod"] = Function("mod", partial(arithmetic, "%"))


def _long(operator: str, left: Expr, right: Expr) -> Expr:
    def compute(a: Expr, b: Expr) -> Expr:
        wide = call(f"CAST({{0}} AS HUGEINT) {operator} {{1}}", HUGEINT, a, b)
        # Written out here, so that 128 bits are used only for the rows that overflow.
        wrapped = java.wrap(wide, BIGINT)
        assert isinstance(wrapped, Call)
        slow = wrapped.template.replace("{0}", f"({wide.template})")
        return call(f"coalesce(TRY({{0}} {operator} {{1}}), {slow})", BIGINT, a, b)

    return compute(cast(left, BIGINT), cast(right, BIGINT))


def _as_decimal(value: Expr) -> Expr:
    if isinstance(value, Literal) and types.is_integer(value.type) and value.value is not None:
        return types.decimal_literal(decimal.Decimal(value.value))
    return cast(value, types.as_decimal(value.type))


def _decimal(operator: str, left: Expr, right: Expr) -> Expr:
    a, b = types.as_decimal(left.type), types.as_decimal(right.type)
    whole_a, whole_b, scale = a.precision - a.scale, b.precision - b.scale, max(a.scale, b.scale)
    match operator:
        case "+" | "-":
            whole = max(whole_a, whole_b) + 1
        case "*":
            whole, scale = whole_a + whole_b + 1, a.scale + b.scale
        case "%":
            whole = min(whole_a, whole_b)
        case _:
            whole, scale = whole_a + b.scale, max(_LEAST_ADJUSTED_SCALE, a.scale + b.precision + 1)
    if whole + scale > MAX_PRECISION:
        scale = max(MAX_PRECISION - whole, min(scale, _LEAST_ADJUSTED_SCALE))
        return exactly(operator, left, right, Decimal(MAX_PRECISION, scale))
    result = Decimal(whole + scale, scale)
    if operator in "/%":
        return exactly(operator, left, right, result)
    # DuckDB keeps the width of its operands, and fails where the result needs more.
    widened = f"CAST({{0}} AS DECIMAL({result.precision},{a.scale}))" if operator == "*" else "{0}"
    return call(f"{widened} {operator} {{1}}", result, left, right)


def exactly(operator: str, left: Expr, right: Expr, result: Decimal) -> Expr:
    """Decimal arithmetic that DuckDB would round or refuse. It is NULL on overflow."""
    a, b = types.as_decimal(left.type), types.as_decimal(right.type)
    shift = result.scale + b.scale - a.scale + 1
    if (
        operator != "/"
        or shift < 0
        or shift > MAX_PRECISION
        or MAX_PRECISION in (a.scale, b.scale, result.scale)
    ):
        return python(partial(_in_python, operator, result), result, left, right)

    def divide(x: Expr, y: Expr) -> Expr:
        """One more digit than the result has decides the rounding."""
        longer = call(f"TRY({{0}} * {10**shift} // {{1}})", HUGEINT, _unscaled(x), _unscaled(y))
        unit = Literal(
            decimal.Decimal(1).scaleb(-result.scale), Decimal(result.scale + 1, result.scale)
        )
        rounded = "CAST(({0} + sign({0}) * 5) // 10 AS DECIMAL(38,0))"
        quick = call(f"TRY(CAST({rounded} * {{1}} AS {result.sql}))", result, longer, unit)
        slow = python(partial(_in_python, operator, result), result, x, y)
        return call("coalesce({0}, {1})", result, quick, slow)

    return let(left, lambda x: let(right, lambda y: divide(x, y)))


def _unscaled(value: Expr) -> Expr:
    scale = types.as_decimal(value.type).scale
    factor = f"CAST({10**scale} AS DECIMAL(38,0))"
    template = f"TRY(CAST(CAST({{0}} AS DECIMAL(38,{scale})) * {factor} AS HUGEINT))"
    return call(template if scale else "{0}", HUGEINT, value)


def _in_python(
    operator: str, result: Decimal, left: decimal.Decimal, right: decimal.Decimal
) -> decimal.Decimal | None:
    if operator in "/%" and not right:
        return None
    return types.rescaled(getattr(EXACT, _EXACTLY[operator])(left, right), result)


def _temporal(operator: str, left: Expr, right: Expr) -> Expr:
    moments, spans = (DATE, TIMESTAMP), (DAY_TIME, YEAR_MONTH)
    if operator == "+" and left.type in spans and right.type not in spans:
        left, right = right, left
    if types.is_text(left.type) and right.type in spans:
        left = cast(left, TIMESTAMP)
    if NULL in (left.type, right.type):
        return types.null(types.common_type([left.type, right.type]))
    plain = f"{{0}} {operator} {{1}}"
    if left.type == right.type and left.type in spans:
        return call(plain, left.type, left, right)
    if left.type in moments and right.type == DAY_TIME:
        return call(plain, TIMESTAMP, cast(left, TIMESTAMP), right)
    if left.type in moments and right.type == YEAR_MONTH:
        template = f"{{0}} {operator} to_months({{1}})"
        if left.type == DATE:
            return call(template, DATE, left, right)
        return timestamps.keeping_nanoseconds(left, template, right)
    if operator == "-" and left.type in moments and right.type in moments:
        return call(plain, DAY_TIME, cast(left, TIMESTAMP), cast(right, TIMESTAMP))
    raise HiveError(
        f"There is no {types.type_name(left.type)} {operator} {types.type_name(right.type)}. "
        "To move a date, use date_add(day, n) or add an INTERVAL."
    )


@scalar("negative")
def _negative(value: Expr) -> Expr:
    value = value if value.type in (DAY_TIME, YEAR_MONTH) else number(value)
    # The most negative integer is its own opposite.
    template = "coalesce(TRY(-{0}), {0})" if types.is_integer(value.type) else "-{0}"
    return call(template, value.type, value)


@scalar("positive")
def _positive(value: Expr) -> Expr:
    return value if value.type in (DAY_TIME, YEAR_MONTH) else number(value)


@scalar("div")
def _div(dividend: Expr, divisor: Expr) -> Expr:
    if types.is_integer(dividend.type) and types.is_integer(divisor.type):
        return call("TRY({0} // {1})", BIGINT, cast(dividend, BIGINT), cast(divisor, BIGINT))
    return cast(arithmetic("/", dividend, divisor), BIGINT)


@scalar("pmod")
def _pmod(dividend: Expr, divisor: Expr) -> Expr:
    remainder = arithmetic("%", dividend, divisor)
    template = "if({0} <> 0 AND ({0} < 0) <> ({1} < 0), {0} + {1}, {0})"
    kind = types.wider_number(remainder.type, number(divisor).type)
    return call(template, kind, cast(remainder, kind), cast(divisor, kind))


def _whole(*values: Expr) -> Type:
    kind = types.common_type(value.type for value in values)
    if kind != NULL and not types.is_integer(kind):
        raise HiveError(f"This needs integers, not values of type {types.type_name(kind)}.")
    return INT if kind == NULL else kind


def _bitwise(template: str, *values: Expr) -> Expr:
    kind = _whole(*values)
    return call(template, kind, *(cast(value, kind) for value in values))


for _name, _template in {
    "&": "{0} & {1}",
    "|": "{0} | {1}",
    "^": "xor({0}, {1})",
    "~": "~{0}",
}.items():
    SCALARS[_name] = Function(_name, partial(_bitwise, _template), 0, "a" if _name == "~" else "ab")


def _shift(template: str, value: Expr, places: Expr) -> Expr:
    kind, bits = (BIGINT, 64) if _whole(value) == BIGINT else (INT, 32)
    template = template.replace("MASK", str(2**bits - 1)).replace("N", f"({{1}} & {bits - 1})")
    wide = call("{0}", HUGEINT, cast(value, kind))
    return java.wrap(call(template, HUGEINT, wide, cast(places, INT)), kind)


for _name, _template in {
    "shiftleft": "({0} & MASK) << N",
    "shiftright": "{0} >> N",
    "shiftrightunsigned": "({0} & MASK) >> N",
}.items():
    SCALARS[_name] = Function(_name, partial(_shift, _template))
