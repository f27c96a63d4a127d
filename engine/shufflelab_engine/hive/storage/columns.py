"""Between a table's declared columns and the Arrow columns of files and DataFrames."""

from collections.abc import Callable, Sequence

import pyarrow as pa

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import Column, Expr, let
from shufflelab_engine.dataflow.types import NULL, Array, Map, Struct, Type
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast, each, field, keys_and_values, map_of, struct_of
from shufflelab_engine.hive.python_values import arrow_type, type_of_arrow, with_type
from shufflelab_engine.hive.syntax import Field
from shufflelab_engine.hive.tables import Store


def converted(
    arrays: Sequence[pa.Array],
    sources: Sequence[Type],
    targets: Sequence[Type],
    convert: Callable[[Expr, Type], Expr] = cast,
) -> list[pa.Array]:
    """Arrays of the target types, each of one Arrow type wherever it came from."""
    columns = [Column("stored", kind) for kind in sources]
    values = [convert(column, kind) for column, kind in zip(columns, targets, strict=True)]
    changed = [n for n, value in enumerate(values) if value is not columns[n]]
    result = list(arrays)
    if changed:
        given = pa.table({str(n): arrays[n] for n in changed})
        found = evaluate([values[n] for n in changed], [columns[n] for n in changed], given)
        for n, array in zip(changed, found.columns, strict=True):
            result[n] = array
    return result


def from_file(arrays: Sequence[pa.Array], targets: Sequence[Type]) -> list[pa.Array]:
    sources = [type_of_arrow(array.type) for array in arrays]
    plain = [
        with_type(array, arrow_type(kind, by_position=True)) if _is_unusual(array.type) else array
        for array, kind in zip(arrays, sources, strict=True)
    ]
    return converted(plain, sources, targets, _evolved)


def is_stored_as(kind: Type, stored: pa.DataType) -> bool:
    """Whether the file's statistics hold for the values as the table reads them."""
    source = type_of_arrow(stored)
    widened = types.is_integer(source) and types.is_integer(kind)
    return source == kind or (widened and types.wider_number(source, kind) == kind)


def names_in_file(fields: Sequence[Field], store: Store, names: Sequence[str]) -> list[str | None]:
    """Each column's name in a file. Only Parquet and Avro never go by position."""
    by_position = [*names, *[None] * len(fields)][: len(fields)]
    if store.file_format not in ("orc", "parquet", "avro"):
        return by_position
    spellings = {name.lower(): name for name in names}
    found = [spellings.get(column.name) for column in fields]
    if store.file_format != "orc":
        return found
    return [
        name or (None if other in found else other)
        for name, other in zip(found, by_position, strict=True)
    ]


def _is_unusual(kind: pa.DataType) -> bool:
    is_a = pa.types
    return bool(is_a.is_nested(kind) or is_a.is_dictionary(kind) or is_a.is_timestamp(kind))


def _evolved(value: Expr, target: Type) -> Expr:
    """A cast that pairs the fields of structs by name, if any names are shared."""
    source = value.type
    if source in (target, NULL):
        return cast(value, target)
    match source, target:
        case Array(), Array(item):
            return each(value, lambda one: _evolved(one, item))
        case Map(), Map(key, item):
            keys, values = keys_and_values(value)
            return map_of(cast(keys, Array(key)), _evolved(values, Array(item)))
        case Struct(old), Struct(new) if dict(old).keys() & dict(new).keys():
            places = {name: n for n, (name, _) in enumerate(old)}

            def rebuilt(struct: Expr) -> Expr:
                members = [
                    _evolved(field(struct, places[name]), kind)
                    if name in places
                    else types.null(kind)
                    for name, kind in new
                ]
                return struct_of(list(dict(new)), members, struct)

            return let(value, rebuilt)
    return cast(value, target)
