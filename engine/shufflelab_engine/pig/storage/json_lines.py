"""JsonLoader and JsonStorage, with an object on each line; and Elephant Bird's loader of maps."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from shufflelab_engine.dataflow import types
from shufflelab_engine.dataflow.expressions import Expr, Literal, call, let
from shufflelab_engine.formats.delimited import as_utf8
from shufflelab_engine.formats.misparsed import Declared, Watch
from shufflelab_engine.pig import schema
from shufflelab_engine.pig.casts import with_text_atoms
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.parser import parse_schema
from shufflelab_engine.pig.printing import join_fields, join_texts, map_entries, text_of
from shufflelab_engine.pig.python_values import as_text, in_hash_order
from shufflelab_engine.pig.schema import BYTEARRAY, BagType, Field, MapType, PigType, TupleType
from shufflelab_engine.pig.storage.base import Fields, Loader, Location, Storer
from shufflelab_engine.pig.storage.records import TEXT, Layout, as_table
from shufflelab_engine.pig.storage.schema_files import schema_files, stored_schema
from shufflelab_engine.pig.values import Value, transform, unless_null
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Task

# Numbers stay as they were written, and are cast like any other text.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class JsonLoader(Loader):
    """As in Pig, an object's members are taken in their order, whatever their names."""

    def __init__(self, fields: str = "") -> None:
        self._fields = schema.declared_fields(parse_schema(fields)) if fields.strip() else ()

    def layout(self, declared: Fields, location: Location) -> Layout:
        fields = self._fields or stored_schema(location)
        if not fields:
            raise PigError(
                2245,
                "Could not find schema file. Give JsonLoader the schema: "
                "JsonLoader('name:chararray, age:int').",
            )
        given = tuple(Field(field.name, with_text_atoms(field.type)) for field in fields)
        if len(declared) == len(fields):
            pairs = zip(declared, fields, strict=True)
            declared = tuple(
                Field(d.name, (f if d.type == BYTEARRAY else d).type) for d, f in pairs
            )
        return Layout(declared or fields, given=given)

    def read(self, split: FileSplit, layout: Layout, wanted: Sequence[int], task: Task) -> Tables:
        watch = Watch(split.file, Declared(None), task.output.remarks)
        names = [field.name for field in layout.given]
        for objects in _objects(split, watch, task):
            for row, members in enumerate(objects):
                if members and (keys := list(members)) != names and _is_out_of_step(keys, names):
                    what = f"its members are {', '.join(keys[:12])}, and were taken by position"
                    watch.add("members", row, what)
                    break
            rows = [[*members.values(), *[None] * len(names)] for members in objects]
            kinds = [layout.given[n].type for n in wanted]
            arrays = [
                pa.array([_shaped(row[n], kind) for row in rows], _arrow_type(kind))
                for n, kind in zip(wanted, kinds, strict=True)
            ]
            yield as_table(arrays, len(rows))


class JsonMapLoader(Loader):
    """Each object as one map. Lines that are not objects are skipped."""

    def __init__(self, options: str = "") -> None:
        self._nested = "nestedLoad" in options

    def layout(self, declared: Fields, location: Location) -> Layout:
        given = (Field(None, MapType(BYTEARRAY)),)
        named = tuple(Field(f.name, given[0].type) if f.type == BYTEARRAY else f for f in declared)
        return Layout(named, given=given)

    def read(self, split: FileSplit, layout: Layout, wanted: Sequence[int], task: Task) -> Tables:
        watch, kind = (
            Watch(split.file, Declared(None), task.output.remarks),
            MapType(BYTEARRAY),
        )
        for objects in _objects(split, watch, task):
            maps = [_shaped(members, kind) for members in objects if members]
            yield as_table([pa.array(maps, _arrow_type(kind))], len(maps))


class JsonStorage(Storer):
    def columns(self, row: Value) -> Sequence[Expr]:
        if not row.schema:
            raise PigError(1002, "JsonStorage needs a schema. Name the fields with AS.")
        return [_as_object(row)]

    def side_files(self, fields: Fields) -> dict[str, str]:
        return schema_files(fields, "\t")


def _objects(split: FileSplit, watch: Watch, task: Task) -> Iterator[list[dict[str, Any]]]:
    """A line that is not an object has no members."""
    for lines in split.lines(task):
        watch.see(lines)
        objects = []
        for row, text in enumerate(as_utf8(lines).with_lf().decode().split("\n")[:-1]):
            try:
                parsed = _DECODER.raw_decode(text.lstrip())[0]
            except ValueError, RecursionError:
                parsed = None
            if not isinstance(parsed, dict):
                watch.add("json", row, f"{text[:40]!r} is not a whole JSON object")
            objects.append(parsed if isinstance(parsed, dict) else {})
        yield objects


def _is_out_of_step(keys: Sequence[str], names: Sequence[str | None]) -> bool:
    return any(key != name and key in names for key, name in zip(keys, names, strict=False))


def _shaped(value: Any, kind: PigType) -> Any:
    """A JSON value as Arrow takes one of that type, with text for its atoms."""
    match kind, value:
        case _, None:
            return None
        case TupleType(()), dict() | list():
            return [_shaped(member, BYTEARRAY) for member in _members(value)]
        case TupleType(fields), _:
            members = [*_members(value), *[None] * len(fields)]
            return tuple(_shaped(m, f.type) for m, f in zip(members, fields, strict=False))
        case BagType(item), list():
            return [_shaped(member, item) for member in value]
        case MapType(inner), dict():
            return [(key, _shaped(value[key], inner)) for key in in_hash_order(value)]
        case schema.Simple(), _:
            return as_text(_as_pig(value)).encode(errors="replace")
    return None


def _as_pig(value: Any) -> Any:
    if isinstance(value, list):
        return [(_as_pig(member),) for member in value]
    return {k: _as_pig(v) for k, v in value.items()} if isinstance(value, dict) else value


def _members(value: Any) -> list[Any]:
    return (
        list(value.values())
        if isinstance(value, dict)
        else value
        if isinstance(value, list)
        else [value]
    )


def _arrow_type(kind: PigType) -> pa.DataType:
    match kind:
        case TupleType(()):
            return pa.list_(TEXT)
        case TupleType(fields):
            return pa.struct([(f"f{n}", _arrow_type(f.type)) for n, f in enumerate(fields)])
        case BagType(item):
            return pa.list_(_arrow_type(item))
        case MapType(inner):
            return pa.map_(TEXT, _arrow_type(inner))
    return TEXT


def _as_object(row: Value) -> Expr:
    if not row.schema:
        raise PigError(
            1002, "JsonStorage needs a schema for every tuple. Name their fields with AS."
        )
    members = []
    for n, field in enumerate(row.fields):
        name = Literal(json.dumps(field.name or f"val_{n}", ensure_ascii=False), types.STRING)
        members.append(join_fields([name, _as_json(field)], ":"))
    return _text("'{{' || {0} || '}}'", join_fields(members, ","))


def _as_json(value: Value) -> Expr:
    match kind := value.type:
        case TupleType():
            text = let(value.expr, lambda t: unless_null(t, _as_object(Value(t, kind))))
        case BagType(item):
            text = _text(
                "'[' || {0} || ']'", join_texts(transform(value.expr, item, _as_json), ",")
            )
        case MapType(inner):
            entry = TupleType((Field(None, BYTEARRAY), Field(None, inner)))
            members = transform(map_entries(value), entry, _as_member)
            text = _text("'{{' || {0} || '}}'", join_texts(members, ","))
        case _ if kind in (*schema.NUMBERS, schema.BOOLEAN):
            text = text_of(value)
        case _:
            text = _text("to_json({0})", text_of(value))
    return _text("coalesce({0}, 'null')", text)


def _as_member(entry: Value) -> Expr:
    """Pig writes every value of a map as a string."""
    return join_fields([_as_json(Value(text_of(part), BYTEARRAY)) for part in entry.fields], ":")


def _text(template: str, *args: Expr) -> Expr:
    return call(template, types.STRING, *args)
