"""Functions of tuples, bags and maps."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from shufflelab_engine.dataflow import java_regex, types
from shufflelab_engine.dataflow.expressions import Expr, Literal, call
from shufflelab_engine.pig import bags
from shufflelab_engine.pig.arithmetic import merged_type
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.cubes import groupings, known
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.functions.aggregates import count_star
from shufflelab_engine.pig.functions.table import ANY, BAG, MAP, TUPLE, function, no_match
from shufflelab_engine.pig.nested_text import small_map
from shufflelab_engine.pig.ordering import sort_keys
from shufflelab_engine.pig.printing import cells_of, join_texts
from shufflelab_engine.pig.python_values import as_text, in_python
from shufflelab_engine.pig.schema import (
    BOOLEAN,
    BYTEARRAY,
    CHARARRAY,
    INT,
    LONG,
    NULL,
    TEXTS,
    BagType,
    MapType,
    TupleType,
    bag_of,
    common_tuple,
)
from shufflelab_engine.pig.values import (
    Value,
    bag_from_items,
    either,
    list_of,
    literal,
    sql,
    transform,
    tuple_of,
    unless_null,
)

_SIZE_IS_NOT_ALGEBRAIC = "SIZE and IsEmpty are not algebraic. Use COUNT_STAR"


@function("SIZE StringSize BagSize TupleSize MapSize ConstantSize", ANY)
def size(value: Value) -> Value:
    match value.type:
        case BagType() if value.grouped:
            return count_star(value.grouped.blocked(_SIZE_IS_NOT_ALGEBRAIC).value())
        case BagType() | TupleType(()):
            return sql("len({0})", LONG, value)
        case MapType():
            return sql("cardinality({0})", LONG, value)
    if value.type in (CHARARRAY, BYTEARRAY):
        return sql("length({0})" if value.type == CHARARRAY else "strlen({0})", LONG, value)
    return Value(unless_null(value.expr, literal(len(value.schema) or 1, LONG).expr), LONG)


@function("IsEmpty", MAP)
@function("IsEmpty", BAG)
def is_empty(value: Value) -> Value:
    if value.grouped:
        # Asking after an empty bag is how COGROUP is meant to be used, so it earns no advice.
        return sql("{0} = 0", BOOLEAN, count_star(replace(value.grouped, obstacle="").value()))
    return sql("{0} = 0", BOOLEAN, size(value))


@function("ARITY", ANY, repeats=True)
def arity(*args: Value) -> Value:
    return cast(size(args[0]), INT) if _is_whole_row(args) else literal(len(args), INT)


@function("TOTUPLE", ANY, optional=1, repeats=True)
def to_tuple(*members: Value) -> Value:
    return members[0] if _is_whole_row(members) else tuple_of(members)


@function("TOBAG", ANY, optional=1, repeats=True)
def to_bag(*members: Value) -> Value:
    if _is_whole_row(members):
        return bag_from_items(members[0].expr, bag_of(BYTEARRAY))
    tuples = [m if isinstance(m.type, TupleType) else tuple_of([m.named(None)]) for m in members]
    item = tuples[0].type if tuples else TupleType()
    assert isinstance(item, TupleType)
    for other in tuples:
        assert isinstance(other.type, TupleType)
        pairs = zip(item.fields, other.schema, strict=False)
        alike = all(a.type.name == b.type.name for a, b in pairs)
        item = common_tuple(item, other.type) if alike else TupleType()
    items = list_of([cast(one, item).expr for one in tuples], item.stored)
    return Value(items, BagType(item), present=True)


@function("TOMAP", ANY, optional=1, repeats=True)
def to_map(*members: Value) -> Value:
    if len(members) == 1 and isinstance(members[0].type, BagType):
        fields = members[0].schema
        kind = MapType(fields[1].type if len(fields) > 1 else BYTEARRAY)
        return in_python(lambda bag: {one[0]: one[1] for one in bag}, kind, members[0])
    if len(members) % 2:
        raise no_match("TOMAP", "It takes keys and values in pairs, or one bag of pairs.")
    kinds = {member.type for member in members[1::2]} - {NULL}
    kind = MapType(kinds.pop() if len(kinds) == 1 else BYTEARRAY)
    if not members:
        return literal((), kind)
    args = [cast(m, kind.value if n % 2 else BYTEARRAY) for n, m in enumerate(members)]
    keys, values = (list_of([a.expr for a in args[n::2]], args[n].expr.type) for n in (0, 1))
    return either(
        small_map(keys, values, kind), in_python(_pairs_to_map, kind, *args, sees_nulls=True)
    )


@function("KEYSET", MAP)
def key_set(entries: Value) -> Value:
    return bag_from_items(call("map_keys({0})", TEXTS, entries.expr), bag_of(CHARARRAY))


@function("VALUELIST", MAP)
def value_list(entries: Value) -> Value:
    assert isinstance(entries.type, MapType)
    values = call("map_values({0})", types.Array(entries.type.value.stored), entries.expr)
    return bag_from_items(values, bag_of(entries.type.value))


@function("VALUESET", MAP)
def value_set(entries: Value) -> Value:
    values = value_list(entries)
    return Value(_without_repeats(values.expr), values.type)


@function("INVERSEMAP", MAP)
def inverse_map(entries: Value) -> Value:
    return in_python(_inverse, MapType(bag_of(CHARARRAY)), entries)


@function("TOP", LONG, INT, BAG, configured=True)
def top(options: Sequence[str], count: Value, column: Value, bag: Value) -> Value:
    if not isinstance(column.expr, Literal) or (column.expr.value or 0) < 0:
        raise no_match("TOP", "Give the column as a number from 0, as in TOP(3, 1, bag).")
    position, largest = column.expr.value or 0, not options or options[0].upper() != "ASC"
    ranked = bags.sort_bag(bag, lambda row: sort_keys(row.at(position), descending=largest))
    best = bags.limit_bag(ranked, count.expr)
    # Pig empties a heap, whose root is the last of them.
    if rows := best.grouped:
        backwards = tuple(replace(key, descending=True) for key in rows.order)
        return replace(rows, order=backwards).value(bag.name)
    return replace(best, expr=call("list_reverse({0})", best.expr.type, best.expr), name=bag.name)


@function("BagToTuple", BAG)
def bag_to_tuple(bag: Value) -> Value:
    return Value(_all_cells(bag), TupleType())


@function("BagToString", BAG, CHARARRAY, optional=1)
def bag_to_string(bag: Value, delimiter: Value | None = None) -> Value:
    texts = call("list_transform({0}, lambda text: coalesce(text, 'null'))", TEXTS, _all_cells(bag))
    return Value(join_texts(texts, delimiter.expr if delimiter else "_"), CHARARRAY)


@function("SUBTRACT", BAG, BAG)
def subtract(kept: Value, removed: Value) -> Value:
    kind = merged_type([kept.type, removed.type]) or BagType()
    a, b = (cast(bag, kind).expr for bag in (kept, removed))
    template = (
        "list_filter(coalesce({0}, []), lambda item: NOT list_contains(coalesce({1}, []), item))"
    )
    return Value(_without_repeats(call(template, kind.stored, a, b)), kind)


@function("DIFF", ANY, ANY)
def difference(a: Value, b: Value) -> Value:
    a, b = (one if isinstance(one.type, BagType) else to_bag(one) for one in (a, b))
    only_a = subtract(a, b)
    return sql("list_concat({0}, {1})", only_a.type, only_a, subtract(b, a))


@function("PluckTuple", ANY, repeats=True, configured=True)
def pluck_tuple(options: Sequence[str], *fields: Value) -> Value:
    if not options:
        raise PigError(1070, "PluckTuple needs a prefix: DEFINE pluck PluckTuple('a::');")
    prefix, wanted = options[0], [*options, "true"][1].lower() == "true"

    def is_match(name: str) -> bool:
        return name.startswith(prefix) or bool(java_regex.compiled(prefix).fullmatch(name))

    return tuple_of(f for f in fields if is_match(f.name or "") == wanted).named("plucked")


def _dimensions(word: str, options: Sequence[str], *values: Value) -> Value:
    """The bag that CUBE flattens. DEFINE may name a text to stand for "all"."""
    everything = literal(options[0], CHARARRAY) if options else literal(None, NULL)
    rows = (
        tuple_of(
            known(v) if kept else cast(everything, v.field.type).named(v.name)
            for v, kept in zip(values, mask, strict=True)
        )
        for mask in groupings([(word, len(values))])
    )
    return to_bag(*rows).named("dimensions")


for _word in ("Cube", "Rollup"):
    function(f"{_word}Dimensions", ANY, repeats=True, configured=True)(
        partial(_dimensions, _word.upper())
    )


@function("Distinct", BAG)
def distinct(bag: Value) -> Value:
    return bags.distinct_bag(bag)


@function("Assert", BOOLEAN, CHARARRAY, optional=1)
def check(holds: Value, message: Value | None = None) -> Value:
    text = (message or literal("", CHARARRAY)).expr
    template = "CASE WHEN {0} THEN true ELSE error(concat('Assertion violated: ', {1})) END"
    return Value(replace(call(template, types.BOOLEAN, holds.expr, text), volatile=True), BOOLEAN)


@function("evaluation.ExtremalTupleByNthField", BAG, configured=True)
def extremal_tuple(options: Sequence[str], bag: Value) -> Value:
    number, which = [*options, *("1", "max")[len(options) :]][:2]
    if not number.isdecimal() or int(number) < 1:
        raise PigError(1070, f"ExtremalTupleByNthField counts fields from 1, not '{number}'.")
    smallest = which.lower().startswith(("min", "least", "small"))
    present = bags.filter_bag(bag, lambda row: _is_present(row.at(int(number) - 1)))
    ranked = bags.sort_bag(present, lambda row: sort_keys(row.at(int(number) - 1), not smallest))
    return sql("({0})[1]", bags.item_type(bag), bags.limit_bag(ranked, literal(1, LONG).expr))


function("evaluation.MaxTupleBy1stField", BAG)(partial(extremal_tuple, ()))


def _is_present(value: Value) -> Expr:
    return call("{0} IS NOT NULL", types.BOOLEAN, value.expr)


def _is_whole_row(args: Sequence[Value]) -> bool:
    """Whether the one argument is * of a relation with no schema."""
    return len(args) == 1 and args[0].type == TUPLE and args[0].present


def _all_cells(bag: Value) -> Expr:
    return call("flatten({0})", TEXTS, transform(bag.expr, bags.item_type(bag), cells_of))


def _without_repeats(items: Expr) -> Expr:
    return call("list_filter({0}, lambda one, n: list_position({0}, one) = n)", items.type, items)


def _pairs_to_map(*members: Any) -> dict[Any, Any]:
    return dict(zip(members[::2], members[1::2], strict=True))


def _inverse(entries: dict[str, Any]) -> dict[str, list[str]]:
    inverse: dict[str, list[str]] = {}
    for key, value in entries.items():
        inverse.setdefault(as_text(value), []).append(key)
    return inverse
