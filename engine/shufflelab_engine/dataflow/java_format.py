"""Java's String.format, for Pig's SPRINTF and Hive's printf.

>>> java_format("%03d %-4s|%,.1f", 7, "ab", 4800.25)
'007 ab  |4,800.3'
"""

import math
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from shufflelab_engine.errors import ShufflelabError

_SPECIFIER = re.compile(r"%(?:(\d+)\$)?([-#+ 0,(<]*)(\d+)?(?:\.(\d+))?(.?)")


def java_format(template: str, *values: Any) -> str:
    following, index = 0, 0

    def fill(specifier: re.Match[str]) -> str:
        nonlocal following, index
        position, flags, width, precision, letter = specifier.groups()
        if letter in ("%", "n"):
            return "%" if letter == "%" else "\n"
        if position:
            index = int(position) - 1
        elif "<" not in flags:
            index, following = following, following + 1
        if index >= len(values):
            raise ShufflelabError(f"The format '{template}' has no argument for {specifier[0]}.")
        digits = int(precision) if precision else None
        text = _convert(values[index], letter.lower(), flags, int(width or 0), digits)
        if text is None:
            raise ShufflelabError(
                f"IllegalFormatConversion: {specifier[0]} cannot print {values[index]!r}. "
                "Use %d for whole numbers, %f for decimals and %s for anything."
            )
        text = text.upper() if letter.isupper() else text
        return text.ljust(int(width or 0)) if "-" in flags else text.rjust(int(width or 0))

    return _SPECIFIER.sub(fill, template)


def to_string(value: object) -> str:
    """String.valueOf for a Python atom."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case float() if not math.isfinite(value):
            return str(Decimal(value))
        case float() if value and not 1e-3 <= abs(value) < 1e7:
            digits, exponent = f"{Decimal(repr(value)).normalize():E}".split("E")
            return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"
    return str(value)


def _convert(value: Any, letter: str, flags: str, width: int, digits: int | None) -> str | None:
    if letter == "b":
        return to_string(value is not None and value is not False)
    if letter == "s" or value is None:
        return to_string(value)[:digits]
    match letter, value:
        case _, bool():
            return None
        case "c", int():
            return chr(value)
        case "x" | "o", int():
            body = format(
                value % 2 ** (32 if value >= -(2**31) else 64) if value < 0 else value, letter
            )
            prefix = ("0x" if letter == "x" else "0") * ("#" in flags)
            return prefix + body.zfill((width - len(prefix)) * ("0" in flags))
        case "d", int():
            body = format(abs(value), "," * ("," in flags))
        case "f" | "e" | "g", float() | Decimal():
            if not math.isfinite(value):
                return to_string(value)
            body = _decimal(Decimal(str(value)).copy_abs(), letter, "," in flags, digits)
        case _:
            return None
    before, after = next((sign for sign in "+ " if sign in flags), ""), ""
    if value < 0:
        before, after = ("(", ")") if "(" in flags else ("-", "")
    return before + body.zfill((width - len(before + after)) * ("0" in flags)) + after


def _decimal(number: Decimal, letter: str, grouped: bool, digits: int | None) -> str:
    """Java rounds the shortest decimal text half up, where C rounds the binary value."""
    digits = 6 if digits is None else digits
    if letter == "g":
        plain = not number or -4 <= number.adjusted() < digits
        letter, digits = ("f", digits - 1 - number.adjusted()) if plain else ("e", digits - 1)
    with localcontext(rounding=ROUND_HALF_UP):
        if letter == "f":
            return format(number, f"{',' * grouped}.{max(digits, 0)}f")
        mantissa, exponent = format(number, f".{max(digits, 0)}e").split("e")
    return f"{mantissa}e{int(exponent) if number else 0:+03}"
