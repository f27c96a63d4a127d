"""mask and its variants, which hide letters and digits."""

import datetime
import re
from functools import partial

from shufflelab_engine.dataflow.expressions import Expr, call
from shufflelab_engine.dataflow.types import DATE, STRING
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.registry import SCALARS, Function, constant, python, scalar

_DEFAULTS = ("X", "x", "n", "-1", "1", "1", "0", "1")
"""For upper case, lower case, digits, other characters, a number's digits, day, month and year."""


def _mask(part: str, value: Expr, *options: Expr) -> Expr:
    given = [constant(option, STRING, "A mask's option") for option in options]
    count = max(_whole(given.pop(0)), 0) if part and given else 4
    masks = [one or default for one, default in zip([*given, *[None] * 8], _DEFAULTS, strict=False)]
    hidden = partial(_is_hidden, part, count)
    if value.type == DATE:
        day, month, year = map(_whole, masks[5:])
        return python(partial(_mask_date, day, month, year), DATE, value)
    if types.is_integer(value.type):
        digits = python(partial(_mask_number, hidden, masks[4]), STRING, value)
        return cast(digits, value.type)
    if not types.is_text(value.type):
        return types.null(value.type)
    return cast(python(partial(_mask_text, hidden, masks), STRING, value), value.type)


for _part in ("", "first", "last", "show_first", "show_last"):
    _name = f"mask_{_part}_n" if _part else "mask"
    SCALARS[_name] = Function(_name, partial(_mask, _part))


@scalar("mask_hash")
def _mask_hash(value: Expr) -> Expr:
    return (
        call("sha256({0})", STRING, value) if types.is_text(value.type) else types.null(value.type)
    )


def _whole(option: str | None) -> int:
    if not re.fullmatch(r"-?[0-9]{1,4}", option or ""):
        raise HiveError(f"This mask needs a whole number, not {option}.")
    return int(option or 0)


def _is_hidden(part: str, count: int, position: int, length: int) -> bool:
    counted = position >= length - count if part.endswith("last") else position < count
    return not part or counted != part.startswith("show")


def _mask_text(hidden: partial[bool], masks: list[str], text: str) -> str:
    def masked(c: str) -> str:
        mask = masks[0 if c.isupper() else 1 if c.islower() else 2 if c.isdecimal() else 3]
        return c if mask == "-1" else mask[0]

    return "".join(masked(c) if hidden(n, len(text)) else c for n, c in enumerate(text))


def _mask_number(hidden: partial[bool], digit: str, number: int) -> str:
    text, digit = str(abs(number)), digit if len(digit) == 1 else "1"
    return "-" * (number < 0) + "".join(
        digit if hidden(n, len(text)) else c for n, c in enumerate(text)
    )


def _mask_date(day: int, month: int, year: int, date: datetime.date) -> datetime.date:
    first = datetime.date(
        date.year if year == -1 else max(year, 1), date.month if month == -1 else month % 12 + 1, 1
    )
    return first + datetime.timedelta((date.day if day == -1 else day) - 1)
