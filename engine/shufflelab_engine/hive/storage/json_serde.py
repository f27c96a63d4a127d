"""JsonSerDe: an object on each line, whose members go to the columns by name, in any case."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import Column, Expr, Literal, call, let
from shufflelab_engine.dataflow.types import BOOLEAN, STRING, Array, Atom, Map, Struct, Type
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.hive import printing, types
from shufflelab_engine.hive.casts import cast, each, keys_and_values, map_of, struct_of
from shufflelab_engine.hive.functions.dates import parse_as_any
from shufflelab_engine.hive.storage.text_serde import BadLineError, Cut, TextSerde

_JSON = Atom("json", "JSON")


class JsonSerde(TextSerde):
    def cut(self, lines: Lines, wanted: Sequence[int]) -> Cut:
        """A string's own text, and JSON for any other value."""
        line, whole = Column("line", STRING), lines.to_arrow().view(pa.large_string())
        columns = [self.fields[n] for n in wanted]
        names = [self.options.get(f"mapping.{c.name}", c.name).lower() for c in columns]
        found = let(_extracted(line, names), lambda parts: _texts(line, parts, names))
        *texts, bad = evaluate([found], [line], pa.table({"line": whole}))[0].flatten()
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
            return self._value(call("TRY_CAST({0} AS JSON)", _JSON, text), kind)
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


def _extracted(line: Expr, names: Sequence[str]) -> Expr:
    """The members that are spelt in lower case, from one parse. NULL if it is no object."""
    pointers = ["/" + name.replace("~", "~0").replace("/", "~1") for name in names]
    template = "if(ltrim({0}) ^@ '{{', TRY(json_extract_string({0}, {1})), NULL)"
    return call(template, Array(STRING), line, Literal(pointers or ["/"], Array(STRING)))


def _texts(line: Expr, parts: Expr, names: Sequence[str]) -> Expr:
    """A struct of each member's text, and last whether the line is malformed."""
    values = []
    for n, name in enumerate(names, 1):
        # The keys are listed only where the name may be there in another case.
        key = "list_filter(json_keys({1}), lambda k: lower(k) = {3})[1]"
        other = f"if({{1}} ILIKE {{2}}, TRY(json_extract_string({{1}}, '/' || {key})), NULL)"
        given = parts, line, types.text(f'%"{name}"%'), types.text(name)
        values.append(call(f"coalesce({{0}}[{n}], {other})", STRING, *given))
    malformed = call("{0} IS NULL AND trim({1}) <> ''", BOOLEAN, parts, line)
    return struct_of([*names, ""], [*values, malformed])


def _members(json: Expr) -> Expr:
    template = "if(json_type({0}) = 'OBJECT', TRY_CAST({0} AS MAP(VARCHAR, JSON)), NULL)"
    return call(template, Map(STRING, _JSON), json)


def _member(members: Expr, name: str) -> Expr:
    keys = "list_transform(map_keys({0}), lambda k: lower(k))"
    template = f"coalesce({{0}}[{{1}}], map_values({{0}})[list_position({keys}, {{1}})])"
    return call(template, _JSON, members, types.text(name.lower()))


def _text(json: Expr) -> Expr:
    return call("json_extract_string({0}, '$')", STRING, json)
