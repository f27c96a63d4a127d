"""COUNT, SUM, AVG, MIN and MAX: the algebraic functions, which read a bag's first field."""

import decimal
import itertools
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from shufflelab_engine.dataflow import java, types
from shufflelab_engine.dataflow.expressions import TRUE, Expr
from shufflelab_engine.pig.arithmetic import EXACT
from shufflelab_engine.pig.bags import as_bag, fold
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.functions.table import ANY, BAG, function, no_match
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import (
    BIG_NUMBERS,
    BIGDECIMAL,
    BYTEARRAY,
    CHARARRAY,
    DATETIME,
    DOUBLE,
    INT,
    LONG,
    NUMBERS,
    BagType,
    Field,
    PigType,
    TupleType,
    bag_of,
)
from shufflelab_engine.pig.values import Value, sql


@function("COUNT", ANY, repeats=True)
def count(bag: Value, *others: Value) -> Value:
    if others:
        raise no_match("COUNT", "COUNT takes one bag, not *. After GROUP r, write COUNT_STAR(r).")
    bag = _bag("COUNT", as_bag(bag) if bag.type == BYTEARRAY else bag)
    return Value(fold(bag, "count", lambda row: row.at(0).expr, types.BIGINT), LONG)


@function("COUNT_STAR", ANY)
def count_star(bag: Value) -> Value:
    return Value(fold(_bag("COUNT_STAR", bag), "count", lambda _: TRUE, types.BIGINT), LONG)


@function("SUM", ANY)
def total(bag: Value) -> Value:
    bag, kind = _column("SUM", bag, NUMBERS)
    if kind in BIG_NUMBERS:
        return in_python(partial(_over_big_numbers, sum), kind, bag)
    if kind == LONG:
        return Value(java.wrap(fold(bag, "sum", _first(kind), types.HUGEINT), types.BIGINT), LONG)
    result = LONG if kind == INT else DOUBLE
    return Value(fold(bag, "sum", _first(INT if kind == INT else DOUBLE), result.stored), result)


@function("AVG", ANY)
def mean(bag: Value) -> Value:
    bag, kind = _column("AVG", bag, NUMBERS)
    if kind in BIG_NUMBERS:
        return in_python(partial(_over_big_numbers, _big_mean), BIGDECIMAL, bag)
    size = fold(bag, "count", _first(kind), types.BIGINT)
    return sql("CAST({0} AS DOUBLE) / nullif({1}, 0)", DOUBLE, total(bag), size)


def _extreme(name: str, bag: Value) -> Value:
    bag, kind = _column(name, bag, (*NUMBERS, CHARARRAY, DATETIME))
    if kind in BIG_NUMBERS:
        return in_python(partial(_over_big_numbers, min if name == "MIN" else max), kind, bag)
    return Value(fold(bag, name.lower(), _first(kind), kind.stored), kind)


for _name in ("MIN", "MAX"):
    function(_name, ANY)(partial(_extreme, _name))

# Each algebraic function also goes by the name of the class that Pig picks for a type.
for _prefix in ("Int", "Long", "Float", "Double", "BigDecimal", "BigInteger"):
    function(f"{_prefix}Sum", BAG)(total)
    function(f"{_prefix}Avg", BAG)(mean)
    function(f"{_prefix}Min", BAG)(partial(_extreme, "MIN"))
    function(f"{_prefix}Max", BAG)(partial(_extreme, "MAX"))
for _prefix in ("String", "DateTime"):
    function(f"{_prefix}Min", BAG)(partial(_extreme, "MIN"))
    function(f"{_prefix}Max", BAG)(partial(_extreme, "MAX"))


def _pairwise(name: str, names: Sequence[str], *columns: Value) -> Value:
    """COV and COR: a tuple for each pair of the bags, from the sums that Pig uses."""
    labels = [*names, *(f"var{n}" for n in range(len(names), len(columns)))]
    result = BagType(TupleType(tuple(Field(None, kind) for kind in (CHARARRAY, CHARARRAY, DOUBLE))))
    numbers = (cast(_column(name, bag, NUMBERS)[0], bag_of(DOUBLE)) for bag in columns)
    return in_python(partial(_covariances, name == "COR", labels), result, *numbers)


for _name in ("COV", "COR"):
    function(_name, BAG, BAG, repeats=True, configured=True)(partial(_pairwise, _name))


def _covariances(scaled: bool, labels: Sequence[str], *bags: list[Any]) -> list[Any]:
    def spread(a: int, b: int) -> float:
        pairs = [(x, y) for (x,), (y,) in zip(bags[a], bags[b], strict=False) if None not in (x, y)]
        xs, ys = [x for x, _ in pairs], [y for _, y in pairs]
        total: float = len(pairs) * math.sumprod(xs, ys) - sum(xs) * sum(ys)
        return total if scaled else total / (len(pairs) ** 2 or math.nan)

    def scale(a: int, b: int) -> float:
        return (math.sqrt(abs(spread(a, a) * spread(b, b))) or math.nan) if scaled else 1

    pairs = itertools.combinations(range(len(bags)), 2)
    return [(labels[a], labels[b], spread(a, b) / scale(a, b)) for a, b in pairs]


def _first(kind: PigType) -> Callable[[Value], Expr]:
    return lambda row: cast(row.at(0), kind).expr


def _bag(name: str, value: Value) -> Value:
    if isinstance(value.type, BagType):
        return value
    raise no_match(
        name,
        f"{name} takes a bag, not {value.type.name}: GROUP the relation first, by a key or ALL, "
        f"then write {name}(relation{f'.{value.name}' if value.name else ''}).",
    )


def _column(name: str, value: Value, kinds: tuple[PigType, ...]) -> tuple[Value, PigType]:
    bag = _bag(name, value)
    if len(bag.schema) > 1:
        example = f"{bag.name or 'bag'}.{bag.schema[-1].name or '$0'}"
        raise no_match(name, f"Choose one field of the bag, as in {name}({example}).")
    kind = bag.schema[0].type if bag.schema else BYTEARRAY
    if kind not in (*kinds, BYTEARRAY):
        raise no_match(name, f"It cannot take a bag of {kind.name}: give the field a number type.")
    return bag, DOUBLE if kind == BYTEARRAY else kind


def _over_big_numbers(reduce: Callable[[list[Any]], Any], bag: list[tuple[Any]]) -> Any:
    numbers = [number for (number,) in bag if number is not None]
    with decimal.localcontext(EXACT):
        return reduce(numbers) if numbers else None


def _big_mean(numbers: list[Any]) -> Decimal:
    return decimal.Context(prec=34).divide(Decimal(sum(numbers)), len(numbers))
