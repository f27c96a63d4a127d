"""JsonSerDe: an object on each line, whose members go to the columns by name, in any case."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import Column, Expr, call, let
from shufflelab_engine.dataflow.types import BOOLEAN, STRING, Array, Atom, Map, Struct, Type
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.hive import printing, types
from shufflelab_engine.hive.casts import cast, each, keys_and_values, map_of, struct_of
from shufflelab_engine.hive.functions.dates import parse_as_any
from shufflelab_engine.hive.storage.text_serde import BadLineError, Cut, TextSerde

_JSON = Atom("json", "JSON")


class JsonSerde(TextSerde):
    def cut(self, lines: Lines, wanted: Sequence[int]) -> Cut:
        """A primitive's own text, and JSON for the others."""
        line, whole = Column("line", STRING), lines.to_arrow().view(pa.large_string())
        members = _members(call("TRY_CAST({0} AS JSON)", _JSON, line))
        values = []
        for column in (self.fields[n] for n in wanted):
            found = _member(members, self.options.get(f"mapping.{column.name}", column.name))
            values.append(
                _text(found) if types.is_primitive(column.type) else call("{0}", STRING, found)
            )
        malformed = call("{0} IS NULL AND trim({1}) <> ''", BOOLEAN, members, line)
        *texts, bad = evaluate([*values, malformed], [line], pa.table({"line": whole})).columns
        if self.options.get("ignore.malformed.json", "").lower() != "true" and pc.any(bad).as_py():
            first = whole.filter(bad)[0].as_py()[:80]
            raise BadLineError(
                f"JsonSerDe needs a whole JSON object on each line, not {first!r}. To read such "
                "lines as NULLs, set 'ignore.malformed.json'='true' in SERDEPROPERTIES.",
                pc.index(bad, True).as_py(),
            )
        is_object = ~np.asarray(bad) & (lines.bounds[0] < lines.bounds[1])
        return [text.combine_chunks() for text in texts], is_object * len(self.fields)

    def parse(self, text: Expr, kind: Type) -> Expr:
        if not types.is_primitive(kind):
            return self._value(call("{0}", _JSON, text), kind)
        if kind == types.TIMESTAMP and (patterns := self.options.get("timestamp.formats")):
            return call("coalesce({0}, {1})", kind, parse_as_any(text, patterns), cast(text, kind))
        return cast(text, kind)

    def line(self, values: Sequence[Expr]) -> Expr:
        row = struct_of([column.name for column in self.fields], values)
        return printing.as_json(row, valid=True)

    def _value(self, json: Expr, kind: Type) -> Expr:
        match kind:
            case Array(item):
                items = call("TRY_CAST({0} AS JSON[])", Array(_JSON), json)
                return each(items, lambda one: self._value(one, item))
            case Map(key, item):
                keys, values = keys_and_values(_members(json))
                return map_of(
                    cast(keys, Array(key)), each(values, lambda one: self._value(one, item))
                )
            case Struct(fields):

                def build(members: Expr) -> Expr:
                    values = [self._value(_member(members, name), one) for name, one in fields]
                    return struct_of([name for name, _ in fields], values, like=members)

                return let(_members(json), build)
        return self.parse(_text(json), kind)


def _members(json: Expr) -> Expr:
    template = "if(json_type({0}) = 'OBJECT', TRY_CAST({0} AS MAP(VARCHAR, JSON)), NULL)"
    return call(template, Map(STRING, _JSON), json)


def _member(members: Expr, name: str) -> Expr:
    keys = "list_transform(map_keys({0}), lambda k: lower(k))"
    template = f"coalesce({{0}}[{{1}}], map_values({{0}})[list_position({keys}, {{1}})])"
    return call(template, _JSON, members, types.text(name.lower()))


def _text(json: Expr) -> Expr:
    return call("json_extract_string({0}, '$')", STRING, json)
