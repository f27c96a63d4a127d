"""Arithmetic, comparisons and choices, with Java's overflow and Pig's nulls."""

import decimal
import operator
from collections.abc import Sequence
from decimal import Decimal
from functools import partial, reduce

from shufflelab_engine.dataflow import java, types
from shufflelab_engine.dataflow.expressions import Call, Expr, Literal, call
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.errors import PigError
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
    NULL,
    NUMBERS,
    BagType,
    PigType,
    Simple,
    common_type,
)
from shufflelab_engine.pig.values import Value, placeholders, sql

_OPERATORS = {
    "+": "Add",
    "-": "Subtract",
    "*": "Multiply",
    "/": "Divide",
    "%": "Mod",
    "==": "Equal",
    "!=": "NotEqual",
    "<": "LessThan",
    "<=": "LessThanEqual",
    ">": "GreaterThan",
    ">=": "GreaterThanEqual",
}
_WORDS = {"eq": "==", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
EXACT = decimal.Context(prec=4000, traps=[decimal.Inexact])


def calculate(symbol: str, left: Value, right: Value) -> Value:
    kind = common_type(left.type, right.type)
    if kind in (BYTEARRAY, NULL):
        kind = DOUBLE
    if kind not in NUMBERS or (symbol == "%" and kind in (FLOAT, DOUBLE)):
        raise _incompatible(symbol, left, right)
    a, b = cast(left, kind), cast(right, kind)
    if kind in BIG_NUMBERS:
        return in_python(partial(_exactly, symbol, kind == BIGINTEGER), kind, a, b)
    if kind in (FLOAT, DOUBLE):
        return sql("{0} / nullif({1}, 0)" if symbol == "/" else f"{{0}} {symbol} {{1}}", kind, a, b)
    harmless = isinstance(b.expr, Literal) and (b.expr.value or 0) > 0
    if symbol in "/%" and harmless:
        return sql("{0} // {1}" if symbol == "/" else "{0} % {1}", kind, a, b)
    roomy = types.BIGINT if kind == INT else types.HUGEINT
    wide = f"CAST({{0}} AS {roomy.sql})"
    if symbol == "%":
        fails = "CASE WHEN {1} = 0 AND {0} IS NOT NULL THEN error('ArithmeticException: / by zero')"
        template = f"{fails} ELSE {wide} % {{1}} END"
        return Value(Call(template, (a.expr, b.expr), kind.stored, volatile=True), kind)
    template = f"{wide} // nullif({{1}}, 0)" if symbol == "/" else f"{wide} {symbol} {{1}}"
    return Value(java.wrap(call(template, roomy, a.expr, b.expr), kind.stored), kind)


def negate(value: Value) -> Value:
    if value.type in (BYTEARRAY, NULL):
        value = cast(value, DOUBLE)
    if value.type not in NUMBERS:
        raise PigError(1041, f"NEG can be used with numbers or Bytearray only, not {value.type}.")
    if value.type in (FLOAT, DOUBLE):
        return sql("-({0})", value.type, value)
    return calculate("*", value, Value(Literal(-1, types.INT), INT))


def compare(symbol: str, left: Value, right: Value) -> Value:
    symbol = _WORDS.get(symbol.lower(), symbol)
    kind = common_type(left.type, right.type)
    unordered = not isinstance(kind, Simple) or kind == BOOLEAN
    if kind is None or isinstance(kind, BagType) or (unordered and symbol not in ("==", "!=")):
        raise _incompatible(symbol, left, right)
    a, b = cast(left, kind), cast(right, kind)
    sign = "=" if symbol == "==" else symbol
    if kind in BIG_NUMBERS:
        return sql(f"{{0}} {sign} 0", BOOLEAN, in_python(lambda x, y: (x > y) - (x < y), INT, a, b))
    return sql(f"{{0}} {sign} {{1}}", BOOLEAN, identity(a), identity(b))


def identity(value: Value) -> Expr:
    """What two values share when they are equal: a datetime's zone does not count."""
    return call("({0}).f0", types.BIGINT, value.expr) if value.type == DATETIME else value.expr


def is_in(value: Value, choices: Sequence[Value]) -> Value:
    kinds = {choice.type for choice in choices}
    if len(kinds) == 1 and (kind := common_type(value.type, *kinds)) in (*NUMBERS[:4], CHARARRAY):
        operands = (cast(one, kind) for one in (value, *choices))
        return sql(f"{{0}} IN ({placeholders(len(choices), 1)})", BOOLEAN, *operands)
    return any_of([compare("==", value, choice) for choice in choices])


def any_of(conditions: Sequence[Value]) -> Value:
    return sql(" OR ".join(f"{{{n}}}" for n in range(len(conditions))), BOOLEAN, *conditions)


def condition(value: Value) -> Value:
    if value.type not in (BOOLEAN, BYTEARRAY, NULL):
        raise PigError(
            1058, f"A condition must evaluate to boolean. Found: {value.type}. Compare it with ==."
        )
    return cast(value, BOOLEAN)


def choose(test: Value, yes: Value, no: Value) -> Value:
    """A null test gives null: the other branch is not taken."""
    kind = common_type(yes.type, no.type)
    if kind is None:
        raise PigError(
            1050,
            f"Unsupported input type for BinCond: left hand side: {yes.type}; "
            f"right hand side: {no.type}. Cast one of them.",
        )
    template = "CASE CAST({0} AS TINYINT) WHEN 1 THEN {1} WHEN 0 THEN {2} END"
    return sql(template, kind, test, cast(yes, kind), cast(no, kind))


def merged_type(kinds: Sequence[PigType]) -> PigType | None:
    return reduce(lambda a, b: a and common_type(a, b), kinds[1:], kinds[0] or None)


def _exactly(symbol: str, whole: bool, a: Decimal, b: Decimal) -> Decimal | None:
    if symbol in "/%" and not b:
        return None
    divide = operator.floordiv if whole else operator.truediv
    functions = {"+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod}
    try:
        with decimal.localcontext(EXACT):
            result: Decimal = functions.get(symbol, divide)(Decimal(a), Decimal(b))
    except decimal.Inexact:
        raise ShufflelabError(
            f"Non-terminating decimal expansion; no exact representable decimal result for "
            f"{a} {symbol} {b}. Cast to double first."
        ) from None
    return result if result else abs(result)


def _incompatible(symbol: str, left: Value, right: Value) -> PigError:
    kinds = {left.type.name, right.type.name}
    if "bag" in kinds:
        hint = " A bag holds many rows: compute this in a FOREACH before the GROUP."
    elif symbol == "+" and kinds == {"chararray"}:
        hint = " Join texts with CONCAT(a, b)."
    elif "chararray" in kinds and len(kinds) > 1:
        hint = " Text never converts by itself: cast one side, or drop or add the quotes."
    else:
        hint = " Cast both sides to int or long." * (symbol == "%")
    return PigError(
        1039,
        f"incompatible types in {_OPERATORS[symbol]} Operator "
        f"left hand side:{left.type.name} right hand side:{right.type.name}.{hint}",
    )
