"""Types, column definitions and row formats."""

import functools

from shufflelab_engine.dataflow.types import DOUBLE, Array, Decimal, Map, Struct, Type
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hive import types
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.parser.tokens import Tokens
from shufflelab_engine.hive.syntax import Field, RowFormat

TYPE_NAMES = (*types.NAMED, "decimal", "char", "varchar", "array", "map", "struct")
_MAX_LENGTHS = {"char": 255, "varchar": 65535}
_FROM_OTHER_DIALECTS = {"text": "string", "long": "bigint", "datetime": "timestamp"}
_DELIMITERS = {
    "fields terminated by": "field.delim",
    "escaped by": "escape.delim",
    "collection items terminated by": "collection.delim",
    "map keys terminated by": "mapkey.delim",
    "lines terminated by": "line.delim",
    "null defined as": "serialization.null.format",
}


def data_type(tokens: Tokens) -> Type:
    at, name = tokens.at, tokens.identifier("a type")
    if name == "uniontype" or (name == "timestamp" and tokens.sees("with")):
        what = "UNIONTYPE" if name == "uniontype" else "TIMESTAMP WITH LOCAL TIME ZONE"
        raise HiveError(f"{what} is not supported.", at)
    if name == "double" and tokens.accept("precision"):
        return DOUBLE
    if name in types.NAMED:
        return types.NAMED[name]
    if name in ("decimal", "numeric", "dec"):
        sizes = tokens.bracketed(tokens.whole_number) if tokens.sees("(") else (10,)
        precision, scale = (*sizes, 0)[:2]
        if len(sizes) > 2 or not (1 <= precision <= types.MAX_PRECISION and scale <= precision):
            raise HiveError("A decimal has a precision from 1 to 38, and no larger a scale.", at)
        return Decimal(precision, scale)
    if name in _MAX_LENGTHS:
        length = tokens.bracketed(tokens.whole_number)[0] if tokens.sees("(") else 0
        if not 1 <= length <= _MAX_LENGTHS[name]:
            raise HiveError(f"{name.upper()} needs a length from 1 to {_MAX_LENGTHS[name]}.", at)
        return types.sized_text(name, length)
    if name not in ("array", "map", "struct"):
        hint = did_you_mean(_FROM_OTHER_DIALECTS.get(name, name), TYPE_NAMES)
        raise HiveError(f"{name} is not a type.{hint}", at)
    tokens.expect("<")
    kind: Type
    if name == "struct":
        kind = Struct(tokens.listed(lambda: _struct_field(tokens)))
    elif name == "array":
        kind = Array(data_type(tokens))
    else:
        key, _ = data_type(tokens), tokens.expect(",")
        kind = Map(key, data_type(tokens))
    tokens.expect(">")
    return kind


def _struct_field(tokens: Tokens) -> tuple[str, Type]:
    name, _, kind = tokens.identifier(), tokens.expect(":"), data_type(tokens)
    comment(tokens)
    return name, kind


@functools.lru_cache(maxsize=1024)
def type_named(text: str) -> Type:
    tokens = Tokens(text)
    kind = data_type(tokens)
    tokens.end()
    return kind


def comment(tokens: Tokens) -> str | None:
    return tokens.string() if tokens.accept("comment") else None


def column(tokens: Tokens) -> Field:
    return Field(tokens.identifier("a column name"), data_type(tokens), comment(tokens))


def row_format(tokens: Tokens) -> RowFormat:
    if not tokens.accept("row format"):
        return RowFormat()
    if tokens.expect("delimited", "serde") == "serde":
        serde = tokens.string()
        return RowFormat(
            serde, tokens.properties() if tokens.accept("with serdeproperties") else {}
        )
    properties = {}
    while clause := tokens.accept(*_DELIMITERS):
        at, value = tokens.at, tokens.string()
        if clause.startswith("lines") and value not in ("\n", "10"):
            raise HiveError(r"LINES TERMINATED BY only supports '\n', which also reads CRLF.", at)
        properties[_DELIMITERS[clause]] = value
    if "field.delim" in properties:
        properties["serialization.format"] = properties["field.delim"]
    return RowFormat(None, properties)
