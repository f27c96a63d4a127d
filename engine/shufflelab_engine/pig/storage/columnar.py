"""OrcStorage, ParquetLoader and ParquetStorer, and BinStorage."""

import itertools
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.columnar import Kind, open_columnar, write_columnar
from shufflelab_engine.pig import schema
from shufflelab_engine.pig.arithmetic import EXACT
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.printing import cells_of
from shufflelab_engine.pig.schema import (
    BYTEARRAY,
    BagType,
    Field,
    MapType,
    PigType,
    TupleType,
    compact,
)
from shufflelab_engine.pig.storage.base import Create, Fields, Loader, Location, Storer
from shufflelab_engine.pig.storage.records import TEXT, Layout, ListRecords, as_table
from shufflelab_engine.pig.values import Value
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Task

_ATOMS: dict[PigType, pa.DataType] = {
    schema.BOOLEAN: pa.bool_(),
    schema.INT: pa.int32(),
    schema.LONG: pa.int64(),
    schema.FLOAT: pa.float32(),
    schema.DOUBLE: pa.float64(),
    schema.CHARARRAY: pa.string(),
    schema.BYTEARRAY: pa.binary(),
    schema.DATETIME: pa.timestamp("ms"),
    schema.BIGDECIMAL: pa.decimal128(38, 18),
    schema.BIGINTEGER: pa.decimal128(38, 0),
}


class _Columnar(Loader, Storer):
    """A file that carries its own schema."""

    kind: Kind
    codec = "snappy"
    is_text = False

    def layout(self, declared: Fields, location: Location) -> Layout:
        files = [file for file in location.files(missing_ok=bool(declared)) if file.size]
        if not files:
            return Layout(declared, given=declared or (Field(None, BYTEARRAY),))
        with files[0].open() as stream, open_columnar(self.kind, stream, files[0].path) as file:
            given = _fields(file.schema)
        pairs = itertools.zip_longest(declared, given[: len(declared)])
        named = (Field(d.name, g.type) if g and d.type == BYTEARRAY else d for d, g in pairs)
        return Layout(tuple(named), given=given)

    def read(self, split: FileSplit, layout: Layout, wanted: Sequence[int], task: Task) -> Tables:
        path, size = split.file.path, split.file.size
        if not size:
            return
        with (
            task.open_counted(split.file) as stream,
            open_columnar(self.kind, stream, path) as file,
        ):
            own = _fields(file.schema)
            if any(n >= len(own) or own[n].type != layout.given[n].type for n in wanted):
                raise ShufflelabError(
                    f"{path} has the fields {compact(own)}, not {compact(layout.given)}."
                )
            names = [file.schema.names[n] for n in wanted]
            for table in file.tables(names, file.groups_in(split.start, split.size, size)):
                assert table is not None
                yield as_table([_as_stored(table[n].combine_chunks()) for n in names], len(table))

    def columns(self, row: Value) -> Sequence[Expr]:
        _arrow_type(row.type)
        return [field.expr for field in row.fields]

    def write(self, tables: Tables, fields: Fields, create: Create, task: Task) -> None:
        columns = pa.schema(_arrow_type(TupleType(fields)))

        def converted(table: pa.Table) -> pa.Table:
            pairs = zip(table.columns, columns.types, strict=True)
            arrays = [_from_stored(column.combine_chunks(), kind) for column, kind in pairs]
            return pa.Table.from_arrays(arrays, schema=columns)

        with create(task.part_name) as part:
            write_columnar(self.kind, part, columns, map(converted, tables), self.codec)


class OrcStorage(_Columnar):
    kind = "orc"

    def __init__(self, options: str = "") -> None:
        chosen = re.search(r"(?:^|\s)(?:-c|--?compress)\s+(\w+)", options)
        self.codec = chosen[1] if chosen else "zlib"


class ParquetStorage(_Columnar):
    kind = "parquet"


class BinStorage(Loader, Storer):
    """For passing rows between scripts. The files are Arrow streams, not Pig's own format."""

    splittable = is_text = False
    _SCHEMA = pa.schema([("row", pa.list_(TEXT))])

    def __init__(self, caster: str = "") -> None:
        """Pig wants to be told how to cast a bytearray. Here there is one way."""

    def read(self, split: FileSplit, layout: Layout, wanted: Sequence[int], task: Task) -> Tables:
        with task.open_counted(split.file) as stream:
            try:
                batches = pa.ipc.open_stream(stream)
            except pa.ArrowException, OSError:
                raise ShufflelabError(
                    f"{split.file.path} was not written by this BinStorage, which cannot read "
                    "Pig's own binary files. Export them with PigStorage."
                ) from None
            for batch in batches:
                yield layout.table(ListRecords(batch[0]), wanted)

    def columns(self, row: Value) -> Sequence[Expr]:
        return [cells_of(row)]

    def write(self, tables: Tables, fields: Fields, create: Create, task: Task) -> None:
        with create(task.part_name) as part, pa.ipc.new_stream(part, self._SCHEMA) as writer:
            for table in tables:
                writer.write(table.rename_columns(self._SCHEMA.names).cast(self._SCHEMA))


def _fields(members: pa.Schema | pa.StructType) -> Fields:
    return tuple(Field(member.name, _pig_type(member.type)) for member in members)


def _pig_type(kind: pa.DataType) -> PigType:
    if pa.types.is_struct(kind):
        return TupleType(_fields(kind))
    if pa.types.is_map(kind):
        return MapType(_pig_type(kind.item_type))
    if pa.types.is_nested(kind):
        item = _pig_type(kind.value_type)
        return BagType(item if isinstance(item, TupleType) else TupleType((Field(None, item),)))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return schema.DATETIME
    if pa.types.is_integer(kind):
        return schema.INT if kind.bit_width < 32 or kind == pa.int32() else schema.LONG
    if pa.types.is_decimal(kind):
        return schema.BIGDECIMAL
    return next((pig for pig, arrow in _ATOMS.items() if arrow == kind), schema.CHARARRAY)


def _arrow_type(kind: PigType) -> pa.DataType:
    match kind:
        case TupleType(()):
            raise PigError(1002, "This format needs a schema. Name every field with AS.")
        case TupleType(fields):
            names = ((f.name or f"val_{n}", f.type) for n, f in enumerate(fields))
            return pa.struct([(name, _arrow_type(member)) for name, member in names])
        case BagType(item):
            return pa.list_(_arrow_type(item))
        case MapType(value):
            return pa.map_(pa.string(), _arrow_type(value))
    return _ATOMS[kind]


def _as_stored(values: pa.Array) -> pa.Array:
    """A file's column, laid out as the plan stores its Pig type."""
    kind, nulls = values.type, values.is_null()
    if pa.types.is_struct(kind):
        return _struct([_as_stored(member) for member in values.flatten()], nulls)
    if pa.types.is_map(kind):
        items = _as_stored(values.items)
        return pa.MapArray.from_arrays(values.offsets, values.keys.cast(TEXT), items, mask=nulls)
    if pa.types.is_nested(kind):
        items = _as_stored(values.values)
        items = items if pa.types.is_struct(kind.value_type) else _struct([items], None)
        return type(values).from_arrays(values.offsets, items, mask=nulls)
    if _pig_type(kind) == schema.DATETIME:
        millis = values.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
        return _struct([millis, pc.multiply(millis, 0)], nulls)
    if pa.types.is_decimal(kind):
        texts = (None if n is None else format(n.normalize(EXACT), "f") for n in values.to_pylist())
        return pa.array(texts, TEXT)
    return values.cast(TEXT) if _pig_type(kind).stored == types.STRING else values


def _from_stored(values: pa.Array, kind: pa.DataType) -> pa.Array:
    nulls = values.is_null()
    if pa.types.is_timestamp(kind):
        return values.flatten()[0].cast(kind)
    if pa.types.is_struct(kind):
        members = [_from_stored(m, f.type) for m, f in zip(values.flatten(), kind, strict=True)]
        return pa.StructArray.from_arrays(members, fields=list(kind), mask=nulls)
    if pa.types.is_map(kind):
        keys, items = values.keys.cast(pa.string()), _from_stored(values.items, kind.item_type)
        return pa.MapArray.from_arrays(values.offsets, keys, items, mask=nulls)
    if pa.types.is_list(kind):
        items = _from_stored(values.values, kind.value_type)
        return pa.ListArray.from_arrays(values.offsets.cast(pa.int32()), items, mask=nulls)
    return values.cast(kind)


def _struct(members: Sequence[pa.Array], nulls: pa.Array | None) -> pa.Array:
    return pa.StructArray.from_arrays(members, [f"f{n}" for n in range(len(members))], mask=nulls)
