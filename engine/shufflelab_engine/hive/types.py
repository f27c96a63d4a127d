"""Hive's types, and the rules that choose one type for several values."""

import decimal
import functools
from collections.abc import Iterable

from shufflelab_engine.dataflow.expressions import Expr, Literal
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    INTEGER_BITS,
    NULL,
    SMALLINT,
    STRING,
    TINYINT,
    Array,
    Atom,
    Decimal,
    Map,
    Struct,
    Type,
)
from shufflelab_engine.hive.errors import HiveError

# Nanoseconds. No timestamp of DuckDB's has both them and the year 9999.
TIMESTAMP = Atom("timestamp", "HUGEINT")
DAY_TIME = Atom("interval_day_time", "HUGEINT")
YEAR_MONTH = Atom("interval_year_month", "INTEGER")
# As columnar files and DataFrames hold timestamps.
MICROSECONDS = Atom("timestamp_us", "TIMESTAMP")
NANOSECONDS = Atom("timestamp_ns", "TIMESTAMP_NS")

MAX_PRECISION = 38
EXACT = decimal.Context(prec=200, rounding=decimal.ROUND_HALF_UP)
NAMED: dict[str, Type] = {
    kind.name: kind
    for kind in (
        *(BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, STRING, BINARY),
        *(DATE, TIMESTAMP, DAY_TIME, YEAR_MONTH, NULL),
    )
}
NAMED.update(integer=INT, real=FLOAT)
_DIGITS: dict[Type, int] = {TINYINT: 3, SMALLINT: 5, INT: 10, BIGINT: 19, NULL: 1}


def sized_text(name: str, length: int) -> Atom:
    """char(n) or varchar(n). A char is held without its padding."""
    return Atom(f"{name}({length})", "VARCHAR")


def text_length(kind: Type) -> int | None:
    if isinstance(kind, Atom) and kind.name.endswith(")"):
        return int(kind.name.partition("(")[2][:-1])
    return None


def is_char(kind: Type) -> bool:
    return isinstance(kind, Atom) and kind.name.startswith("char(")


def is_text(kind: Type) -> bool:
    return isinstance(kind, Atom) and kind.sql == "VARCHAR"


def is_integer(kind: Type) -> bool:
    return kind in INTEGER_BITS


def is_floating(kind: Type) -> bool:
    return kind in (FLOAT, DOUBLE)


def is_number(kind: Type) -> bool:
    return is_integer(kind) or is_floating(kind) or isinstance(kind, Decimal)


def is_primitive(kind: Type) -> bool:
    return isinstance(kind, Atom | Decimal)


def type_name(kind: Type, quoted: bool = False) -> str:
    """With `quoted`, it can be parsed whatever its structs' fields are called."""
    match kind:
        case Atom():
            return kind.name
        case Decimal():
            return f"decimal({kind.precision},{kind.scale})"
        case Array():
            return f"array<{type_name(kind.item, quoted)}>"
        case Map():
            return f"map<{type_name(kind.key, quoted)},{type_name(kind.value, quoted)}>"
        case Struct():
            fields = (
                f"{in_backticks(n) if quoted else n}:{type_name(t, quoted)}" for n, t in kind.fields
            )
            return f"struct<{','.join(fields)}>"


def in_backticks(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def depth(kind: Type) -> int:
    """How many arrays and maps lie one inside another."""
    match kind:
        case Array(item) | Map(_, item):
            return 1 + depth(item)
        case Struct(fields):
            return max(depth(one) for _, one in fields)
    return 0


def replaced(kind: Type, old: Type, new: Type) -> Type:
    """The type with `new` wherever it holds `old`."""
    match kind:
        case Array():
            return Array(replaced(kind.item, old, new))
        case Map():
            return Map(replaced(kind.key, old, new), replaced(kind.value, old, new))
        case Struct():
            return Struct(tuple((name, replaced(t, old, new)) for name, t in kind.fields))
    return new if kind == old else kind


def as_decimal(kind: Type) -> Decimal:
    return kind if isinstance(kind, Decimal) else Decimal(_DIGITS[kind], 0)


def decimal_literal(value: decimal.Decimal) -> Literal:
    """A decimal of the least precision that holds it: Hive drops trailing zeros."""
    value = value.normalize(EXACT)
    whole = max(value.adjusted() + 1, 0) if value else 1
    if whole > MAX_PRECISION:
        return Literal(None, Decimal(MAX_PRECISION, 0))
    scale = min(max(-int(value.as_tuple().exponent), 0), MAX_PRECISION - whole)
    return Literal(rescaled(value, Decimal(whole + scale, scale)), Decimal(whole + scale, scale))


def rescaled(value: decimal.Decimal, kind: Decimal) -> decimal.Decimal | None:
    """Rounded half up to the type's scale, or None if it is too large."""
    if not value.is_finite() or (value and value.adjusted() > MAX_PRECISION):
        return None
    value = EXACT.plus(value.quantize(decimal.Decimal(1).scaleb(-kind.scale), context=EXACT))
    return value if value.copy_abs() < 10 ** (kind.precision - kind.scale) else None


def wider_number(left: Type, right: Type) -> Type:
    if left == right or NULL in (left, right):
        return right if left == NULL else left
    if is_floating(left) or is_floating(right):
        return DOUBLE if DOUBLE in (left, right) else FLOAT
    if is_integer(left) and is_integer(right):
        return max(left, right, key=INTEGER_BITS.__getitem__)
    a, b = as_decimal(left), as_decimal(right)
    whole = max(a.precision - a.scale, b.precision - b.scale)
    scale = min(max(a.scale, b.scale), MAX_PRECISION - whole)
    return Decimal(whole + scale, scale)


def common_type(kinds: Iterable[Type]) -> Type:
    """The type of a CASE, an array or a UNION that holds all of these."""
    return functools.reduce(_common, [NULL, *kinds])


def _common(left: Type, right: Type) -> Type:
    if left == right or NULL in (left, right):
        return right if left == NULL else left
    match left, right:
        case Array(), Array():
            return Array(_common(left.item, right.item))
        case Map(), Map():
            return Map(_common(left.key, right.key), _common(left.value, right.value))
        case Struct(), Struct() if len(left.fields) == len(right.fields):
            pairs = zip(left.fields, right.fields, strict=True)
            return Struct(tuple((name, _common(a, b)) for (name, a), (_, b) in pairs))
    if is_number(left) and is_number(right):
        return wider_number(left, right)
    if {left, right} == {DATE, TIMESTAMP}:
        return TIMESTAMP
    if (first := text_length(left)) and (second := text_length(right)):
        both_chars = is_char(left) and is_char(right)
        return sized_text("char" if both_chars else "varchar", max(first, second))
    if (is_text(left) or is_text(right)) and is_primitive(left) and is_primitive(right):
        return STRING
    raise HiveError(
        f"{type_name(left)} and {type_name(right)} have no type in common. CAST one of them."
    )


def comparison_type(left: Type, right: Type) -> Type:
    """Text is read as what it is compared with, and as a double beside a number."""
    match left, right:
        case Struct(), Struct() if len(left.fields) == len(right.fields):
            pairs = zip(left.fields, right.fields, strict=True)
            return Struct(tuple((name, comparison_type(a, b)) for (name, a), (_, b) in pairs))
    if left == right or NULL in (left, right):
        return _common(left, right)
    if is_text(left) != is_text(right):
        other = right if is_text(left) else left
        if is_primitive(other):
            return DOUBLE if is_number(other) else other
    if any(map(is_number, (left, right))) and {left, right} & {BOOLEAN, TIMESTAMP}:
        return DOUBLE
    try:
        return _common(left, right)
    except HiveError:
        raise HiveError(f"Cannot compare {type_name(left)} with {type_name(right)}.") from None


def text(value: str | None) -> Literal:
    return Literal(value, STRING)


def integer(value: int) -> Literal:
    return Literal(value, INT if -(2**31) <= value < 2**31 else BIGINT)


def null(kind: Type = NULL) -> Expr:
    return Literal(None, kind)
