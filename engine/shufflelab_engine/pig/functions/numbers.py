"""Mathematics."""

import decimal
import math
from decimal import Decimal

from shufflelab_engine.dataflow import java
from shufflelab_engine.dataflow.expressions import Call, Literal
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.functions.table import function, python, template
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import BIG_NUMBERS, CHARARRAY, DOUBLE, FLOAT, INT, LONG
from shufflelab_engine.pig.values import Value, either, sql

_ROUNDING_MODES = (
    *(decimal.ROUND_UP, decimal.ROUND_DOWN, decimal.ROUND_CEILING, decimal.ROUND_FLOOR),
    *(decimal.ROUND_HALF_UP, decimal.ROUND_HALF_DOWN, decimal.ROUND_HALF_EVEN),
)
_SAME_NAME = "ACOS ASIN ATAN CBRT CEIL COS COSH EXP FLOOR LOG10 SIN SINH SQRT TAN TANH"

for _name in _SAME_NAME.split():
    template(f"{_name} evaluation.math.{_name}", [DOUBLE], DOUBLE, f"{_name.lower()}({{0}})")
template("LOG evaluation.math.LOG", [DOUBLE], DOUBLE, "ln({0})")
template("evaluation.math.POW", [DOUBLE, DOUBLE], DOUBLE, "pow({0}, {1})")
template("evaluation.math.ATAN2", [DOUBLE, DOUBLE], DOUBLE, "atan2({0}, {1})")
template("evaluation.math.HYPOT", [DOUBLE, DOUBLE], DOUBLE, "sqrt({0} * {0} + {1} * {1})")
template("evaluation.math.SIGNUM", [DOUBLE], DOUBLE, "sign({0})")
template("evaluation.math.toDegrees", [DOUBLE], DOUBLE, "degrees({0})")
template("evaluation.math.toRadians", [DOUBLE], DOUBLE, "radians({0})")

# A bytearray takes the first form that fits, so double leads.
for _kind in (DOUBLE, FLOAT, LONG, INT):
    _lowest = {INT: -(2**31), LONG: -(2**63)}.get(_kind)
    _absolute = f"if({{0}} = {_lowest}, {{0}}, abs({{0}}))" if _lowest else "abs({0})"
    template(f"ABS {_kind.name.title()}Abs evaluation.math.ABS", [_kind], _kind, _absolute)
    for _name, _sign in (("MAX", ">"), ("MIN", "<")):
        _choice = f"CASE {{0}} {_sign} {{1}} WHEN true THEN {{0}} WHEN false THEN {{1}} END"
        template(f"evaluation.math.{_name}", [_kind, _kind], _kind, _choice)
for _kind in BIG_NUMBERS:
    python("ABS", _kind, result=_kind)(lambda number: Decimal(number).copy_abs())


@function("RANDOM evaluation.math.RANDOM")
def random() -> Value:
    return Value(Call("random()", (), DOUBLE.stored, volatile=True), DOUBLE)


@function("ROUND FloatRound evaluation.math.ROUND", FLOAT)
@function("ROUND DoubleRound evaluation.math.ROUND", DOUBLE)
def round_half_up(number: Value) -> Value:
    kind = INT if number.type == FLOAT else LONG
    nearest = sql(
        "floor({0}) + CAST({0} - floor({0}) >= 0.5 AS INTEGER)", DOUBLE, cast(number, DOUBLE)
    )
    return Value(java.floating_to_integer(nearest.expr, kind.stored), kind)


@function("ROUND_TO", FLOAT, INT, INT, optional=1)
@function("ROUND_TO", DOUBLE, INT, INT, optional=1)
def round_to(number: Value, *options: Value) -> Value:
    exact = in_python(_round_text, number.type, cast(number, CHARARRAY), *options)
    digits = options[0].expr.value if isinstance(options[0].expr, Literal) else None
    if number.type != DOUBLE or len(options) > 1 or digits not in range(16):
        return exact
    # Far from a half, binary and decimal rounding agree.
    is_clear = "abs({0}) < 1e9 AND abs({0} - round({0})) < 0.4999"
    scaled = sql(f"{{0}} * 1e{digits}", DOUBLE, number)
    return either(
        sql(f"CASE WHEN {is_clear} THEN round({{0}}) / 1e{digits} + 0 END", DOUBLE, scaled), exact
    )


def _round_text(text: str, digits: int, mode: int = 6) -> float:
    if not math.isfinite(float(text)) or digits > 400:
        return float(text)
    if mode not in range(len(_ROUNDING_MODES)):
        raise ShufflelabError(f"ROUND_TO's rounding mode runs from 0 to 6, not {mode}.")
    unit, context = Decimal(1).scaleb(-max(digits, -400)), decimal.Context(prec=1000)
    return float(Decimal(text).quantize(unit, _ROUNDING_MODES[mode], context)) + 0.0
