"""Arrays, maps and structs."""

from functools import partial

from shufflelab_engine.dataflow.expressions import Expr, call, let
from shufflelab_engine.dataflow.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    INT,
    NULL,
    STRING,
    Array,
    Map,
    Struct,
)
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import (
    cast,
    each,
    field,
    map_of,
    struct_of,
    to_common,
)
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.registry import (
    SCALARS,
    Function,
    constant,
    of_type,
    scalar,
    slots,
)


@scalar("array")
def array_of(*items: Expr) -> Expr:
    values = to_common(items)
    return call(f"[{slots(len(values))}]", Array(values[0].type if values else NULL), *values)


@scalar("map")
def _map(*keys_and_values: Expr) -> Expr:
    if len(keys_and_values) % 2:
        raise HiveError("map() takes keys and values in pairs.")
    keys, values = keys_and_values[::2], keys_and_values[1::2]
    return map_of(array_of(*keys), array_of(*values))


@scalar("struct ()")
def _struct(first: Expr, *others: Expr) -> Expr:
    return struct_of([f"col{n + 1}" for n in range(len(others) + 1)], [first, *others])


@scalar("named_struct")
def _named_struct(name: Expr, value: Expr, *others: Expr) -> Expr:
    if len(others) % 2:
        raise HiveError("named_struct() takes names and values in pairs.")
    names = [str(constant(one, STRING, "A field's name")).lower() for one in (name, *others[::2])]
    return struct_of(names, [value, *others[1::2]])


@scalar("[] index")
def _index(collection: Expr, key: Expr) -> Expr:
    if isinstance(kind := collection.type, Map):
        return call("map_extract_value({0}, {1})", kind.value, collection, cast(key, kind.key))
    template = "list_extract({0}, if({1} >= 0, CAST({1} AS BIGINT) + 1, NULL))"
    return call(template, of_type(collection, Array).item, collection, cast(key, INT))


@scalar(".")
def member(struct: Expr, name: Expr) -> Expr:
    if isinstance(struct.type, Array):
        return each(struct, lambda item: member(item, name))
    wanted = constant(name, STRING, "A field's name")
    names = [one for one, _ in of_type(struct, Struct).fields]
    if wanted not in names:
        raise HiveError(f"The struct has no field {wanted}.{did_you_mean(str(wanted), names)}")
    return field(struct, names.index(wanted))


@scalar("size")
def _size(collection: Expr) -> Expr:
    if collection.type == NULL:
        return types.integer(-1)
    if isinstance(collection.type, Map):
        collection = _map_keys(collection)
    of_type(collection, Array)
    return call("coalesce(len({0}), -1)", INT, collection)


@scalar("map_keys")
def _map_keys(pairs: Expr) -> Expr:
    return call("coalesce(map_keys({0}), [])", Array(of_type(pairs, Map).key), pairs)


@scalar("map_values")
def _map_values(pairs: Expr) -> Expr:
    return call("coalesce(map_values({0}), [])", Array(of_type(pairs, Map).value), pairs)


@scalar("array_contains")
def _array_contains(items: Expr, value: Expr) -> Expr:
    kind = types.comparison_type(of_type(items, Array).item, value.type)
    template = "coalesce(list_contains({0}, {1}), false)"
    return call(template, BOOLEAN, cast(items, Array(kind)), cast(value, kind))


@scalar("sort_array")
def _sort_array(items: Expr) -> Expr:
    return call("list_sort({0}, 'ASC', 'NULLS FIRST')", of_type(items, Array), items)


@scalar("sort_array_by")
def _sort_array_by(structs: Expr, first_field: Expr, *more_fields_and_order: Expr) -> Expr:
    names = [
        str(constant(n, STRING, "A field")).lower() for n in (first_field, *more_fields_and_order)
    ]
    order = names.pop() if len(names) > 1 and names[-1] in ("asc", "desc") else "asc"

    def key(struct: Expr) -> Expr:
        return sort_key([member(struct, types.text(name)) for name in names], order == "desc")

    template = "list_select({0}, list_grade_up({1}))"
    return let(structs, lambda s: call(template, of_type(s, Array), s, each(s, key)))


def sort_key(values: list[Expr], descending: bool = False) -> Expr:
    """Bytes that sort as the values do, with NULL the least."""
    order = "DESC NULLS LAST" if descending else "ASC NULLS FIRST"
    # Without a text part, DuckDB packs short keys into an integer.
    parts = [*(f"{{{n}}}, '{order}'" for n in range(len(values))), "'', 'ASC NULLS FIRST'"]
    return call(f"create_sort_key({', '.join(parts)})", BINARY, *values)


@scalar("array_distinct")
def distinct_items(items: Expr) -> Expr:
    """Each item's first occurrence, in order. A stable sort finds them in n log n."""
    kind = of_type(items, Array)

    def firsts(values: Expr, order: Expr) -> Expr:
        starts = "list_filter({1}, lambda x, n: n = 1 OR {0}[x] IS DISTINCT FROM {0}[{1}[n - 1]])"
        return call(f"list_select({{0}}, list_sort({starts}))", kind, values, order)

    def with_order(values: Expr) -> Expr:
        return let(call("list_grade_up({0})", Array(BIGINT), values), partial(firsts, values))

    return let(items, with_order)


@scalar("array_min")
def _array_min(items: Expr) -> Expr:
    return call("list_min({0})", of_type(items, Array).item, items)


@scalar("array_max")
def _array_max(items: Expr) -> Expr:
    return call("list_max({0})", of_type(items, Array).item, items)


@scalar("array_slice")
def _array_slice(items: Expr, start: Expr, length: Expr) -> Expr:
    template = "if({1} < 0, [], list_slice({0}, {1} + 1, {1} + {2}))"
    start, length = (cast(cast(number, INT), BIGINT) for number in (start, length))
    return call(template, of_type(items, Array), items, start, length)


@scalar("array_join")
def _array_join(items: Expr, separator: Expr, for_null: Expr | None = None) -> Expr:
    texts = cast(items, Array(STRING))
    instead = cast(for_null or types.null(), STRING)
    kept = "list_filter(list_transform({0}, lambda x: coalesce(x, {1})), lambda x: x IS NOT NULL)"
    joined = SCALARS["concat_ws"](separator, call(kept, Array(STRING), texts, instead))
    return call("if({0} IS NULL, NULL, {1})", STRING, texts, joined)


@scalar("array_remove")
def _array_remove(items: Expr, value: Expr) -> Expr:
    kind = of_type(items, Array)
    template = "list_filter({0}, lambda x: x IS DISTINCT FROM {1})"
    return call(template, kind, items, cast(value, kind.item))


def _as_sets(template: str, first: Expr, second: Expr) -> Expr:
    first, second = to_common([first, second])
    either = f"if({{0}} IS NULL OR {{1}} IS NULL, NULL, {template})"
    return distinct_items(call(either, of_type(first, Array), first, second))


for _name, _template in {
    "array_union": "list_concat({0}, {1})",
    "array_intersect": "list_filter({0}, lambda x: list_position({1}, x) IS NOT NULL)",
    "array_except": "list_filter({0}, lambda x: list_position({1}, x) IS NULL)",
}.items():
    SCALARS[_name] = Function(_name, partial(_as_sets, _template))
