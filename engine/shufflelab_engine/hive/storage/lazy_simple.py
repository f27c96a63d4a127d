"""LazySimpleSerDe, which is ROW FORMAT DELIMITED: a separator for each level of nesting."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.expressions import Expr, call, let
from shufflelab_engine.dataflow.types import (
    BINARY,
    BOOLEAN,
    DATE,
    STRING,
    Array,
    Map,
    Struct,
    Type,
)
from shufflelab_engine.formats.delimited import Fields
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.hive import printing, timestamps, types
from shufflelab_engine.hive.casts import cast, each, field, map_of, struct_of, whole_number
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.dates import parse_as_any
from shufflelab_engine.hive.functions.registry import python
from shufflelab_engine.hive.storage.text_serde import Cut, TextSerde

# Control characters, without those that end a line or commonly stand in text.
_SEPARATORS = [chr(n) for n in (*range(1, 9), 11, *range(14, 27), *range(28, 32))]
_OPTIONS = (
    ("field.delim", "serialization.format"),
    ("collection.delim", "colelction.delim"),
    ("mapkey.delim",),
)
_HIDDEN = 0x10FF00
"""While a line is being cut, private characters from here stand for its escaped separators."""


class LazySimple(TextSerde):
    @cached_property
    def separators(self) -> list[str]:
        separators = list(_SEPARATORS)
        for level, names in enumerate(_OPTIONS):
            if given := next(filter(None, map(self.options.get, names)), None):
                separators[level] = _character(given)
        return separators

    @property
    def null(self) -> str:
        return self.options.get("serialization.null.format", r"\N")

    @property
    def escape(self) -> str:
        given = self.options.get("escape.delim")
        return "" if given is None else _character(given or "\\")

    @property
    def delimiter(self) -> str:
        return self.separators[0]

    @property
    def has_quotes(self) -> bool:
        return False

    def cut(self, lines: Lines, wanted: Sequence[int]) -> Cut:
        if self.escape and self.escape.encode() in lines.data:
            lines = replace(lines, data=self._with_escapes_hidden(lines.data.decode()).encode())
        fields, last = Fields(lines, self.separators[0]), len(self.fields) - 1
        takes_rest = self.options.get("serialization.last.column.takes.rest", "").lower() == "true"
        texts = [
            self._rest(lines, n) if takes_rest and n == last else fields.text(n) for n in wanted
        ]
        if self.null.encode() in lines.data:
            texts = [pc.if_else(pc.equal(text, self.null), None, text) for text in texts]
        return texts, fields.widths.clip(max=last + 1) if takes_rest else fields.widths

    def parse(self, text: Expr, kind: Type, level: int = 1) -> Expr:
        if level > 1:
            text = call("nullif({0}, {1})", STRING, text, types.text(self.null))
        if types.is_primitive(kind):
            return self._primitive(text, kind)
        return let(text, lambda value: self._collection(value, kind, level))

    def line(self, values: Sequence[Expr]) -> Expr:
        return printing.line([self._written(value, 1) for value in values], self.separators[0])

    def _separator(self, level: int) -> str:
        if level >= len(self.separators):
            raise HiveError(f"Delimited text can nest up to {len(self.separators)} levels deep.")
        return self.separators[level]

    def _primitive(self, text: Expr, kind: Type) -> Expr:
        if types.is_text(kind):
            return cast(self._unescaped(text), kind)
        if types.is_integer(kind):
            return whole_number(text, kind, trims=False)
        if kind == BOOLEAN:
            extended = self.options.get("hive.lazysimple.extended_boolean_literal") == "true"
            yes, no = (
                ("'true', 't', '1'", "'false', 'f', '0'") if extended else ("'true'", "'false'")
            )
            template = f"if(lower({{0}}) IN ({yes}, {no}), lower({{0}}) IN ({yes}), NULL)"
            return call(template, kind, text)
        if kind == BINARY:
            padded = "{0} || repeat('=', (4 - length({0}) % 4) % 4)"
            return call(f"coalesce(TRY(from_base64({padded})), encode({{0}}))", kind, text)
        if kind == DATE:
            return timestamps.parse_date(text, strict=True)
        if kind == types.TIMESTAMP:
            usual = timestamps.parse_timestamp(text, strict=True)
            patterns = self.options.get("timestamp.formats")
            return (
                call("coalesce({0}, {1})", kind, parse_as_any(text, patterns), usual)
                if patterns
                else usual
            )
        return cast(text, kind)

    def _collection(self, text: Expr, kind: Type, level: int) -> Expr:
        template = "if({0} = '', [], string_split({0}, {1}))"
        if isinstance(kind, Struct):
            template = "string_split({0}, {1})"
        pieces = call(template, Array(STRING), text, types.text(self._separator(level)))
        if isinstance(kind, Array):
            return each(pieces, lambda piece: self.parse(piece, kind.item, level + 1))
        if isinstance(kind, Struct):
            members = [
                self.parse(call(f"{{0}}[{n}]", STRING, pieces), one, level + 1)
                for n, (_, one) in enumerate(kind.fields, 1)
            ]
            return struct_of([name for name, _ in kind.fields], members, like=text)
        assert isinstance(kind, Map)
        inside = types.text(self._separator(level + 1))

        def halves(template: str, half: Type) -> Expr:
            return each(
                pieces, lambda p: self.parse(call(template, STRING, p, inside), half, level + 2)
            )

        values = halves(
            "if(contains({0}, {1}), substr({0}, strpos({0}, {1}) + 1), NULL)", kind.value
        )
        return map_of(halves("split_part({0}, {1}, 1)", kind.key), values, last_wins=False)

    def _written(self, value: Expr, level: int) -> Expr:
        kind, inner = value.type, partial(self._written, level=level + 1)
        if isinstance(kind, Array):
            text = printing.joined(value, inner, self._separator(level))
        elif isinstance(kind, Map):

            def pair(entry: Expr) -> Expr:
                halves = [self._written(field(entry, n), level + 2) for n in (0, 1)]
                return printing.line(halves, self._separator(level + 1))

            text = printing.joined(printing.entries(value), pair, self._separator(level))
        elif isinstance(kind, Struct):
            members = [inner(field(value, n)) for n in range(len(kind.fields))]
            joined = printing.line(members, self._separator(level))
            text = call("if({0} IS NULL, NULL, {1})", STRING, value, joined)
        elif kind == BINARY:
            text = call("to_base64({0})", STRING, value)
        else:
            text = printing.plain(value)
            if self.escape and types.is_text(kind):
                text = python(partial(_translated, self._escapes), STRING, text)
        return printing.or_else(text, self.null)

    @cached_property
    def _escapes(self) -> dict[int, str]:
        escapes = {c: self.escape + c for c in (*self.separators[:8], self.escape)}
        if self.options.get("serialization.escape.crlf", "").lower() == "true":
            escapes |= {"\n": self.escape + "n", "\r": self.escape + "r"}
        return {ord(character): text for character, text in escapes.items()}

    def _with_escapes_hidden(self, text: str) -> str:
        hidden = {c: chr(_HIDDEN + n) for n, c in enumerate(self.separators)}
        pairs = re.compile(re.escape(self.escape) + "([^\r\n])")
        return pairs.sub(lambda found: hidden.get(found[1], found[0]), text)

    def _unescaped(self, text: Expr) -> Expr:
        if not self.escape:
            return text
        shown = {_HIDDEN + n: c for n, c in enumerate(self.separators)}
        return python(
            partial(_unescape, re.compile(re.escape(self.escape) + "(.)"), shown), STRING, text
        )

    def _rest(self, lines: Lines, index: int) -> pa.Array:
        whole = lines.to_arrow().view(pa.large_string())
        pieces = pc.split_pattern(whole, self.separators[0], max_splits=index)
        return pc.list_element(
            pc.list_slice(pieces, index, index + 1, return_fixed_size_list=True), 0
        )


class MultiDelimited(LazySimple):
    """The fields' separator may be several characters."""

    @cached_property
    def separators(self) -> list[str]:
        if not (given := self.options.get("field.delim")):
            raise HiveError("MultiDelimitSerDe needs WITH SERDEPROPERTIES ('field.delim' = '...').")
        return [given, *LazySimple(self.options, self.fields).separators[1:]]


def _character(given: str) -> str:
    """Only the first character counts, and a number names a byte."""
    is_byte = re.fullmatch(r"-?[0-9]{1,3}", given) and -128 <= int(given) < 128
    return chr(int(given) % 256) if is_byte else given[0]


def _translated(table: dict[int, str], text: str) -> str:
    return text.translate(table)


def _unescape(pairs: re.Pattern[str], shown: dict[int, str], text: str) -> str:
    return pairs.sub(lambda found: {"n": "\n", "r": "\r"}.get(found[1], found[1]), text).translate(
        shown
    )
