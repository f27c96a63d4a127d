"""The SerDes that read and write lines of text."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from shufflelab_engine.dataflow import java_regex
from shufflelab_engine.dataflow.expressions import Expr, call
from shufflelab_engine.dataflow.types import STRING
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.formats.quoted import Quoting
from shufflelab_engine.hive import printing, types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.storage.json_serde import JsonSerde
from shufflelab_engine.hive.storage.lazy_simple import LazySimple, MultiDelimited
from shufflelab_engine.hive.storage.text_serde import Cut, TextSerde
from shufflelab_engine.hive.syntax import Field


class OpenCsv(TextSerde):
    """Every column is text, whatever was declared."""

    @property
    def quoting(self) -> Quoting:
        separator, quote, escape = (
            self.options.get(f"{name}Char", default)[:1]
            for name, default in (("separator", ","), ("quote", '"'), ("escape", '"'))
        )
        if len({separator, quote, ""}) < 3 or escape in (separator, ""):
            raise HiveError(
                "separatorChar, quoteChar and escapeChar are one character each, and differ."
            )
        # Hive's default escape, a quote, leaves the reader with its own: a backslash.
        return Quoting(separator, quote, "\\" if escape == '"' else escape)

    @property
    def delimiter(self) -> str:
        return self.quoting.separator

    def cut(self, lines: Lines, wanted: Sequence[int]) -> Cut:
        columns = self.quoting.columns(lines, len(self.fields) + 1)
        widths = np.sum([np.asarray(column.is_valid()) for column in columns], axis=0)
        return [columns[n] for n in wanted], widths

    def line(self, values: Sequence[Expr]) -> Expr:
        quoting = self.quoting
        quote, escape = (
            types.text(quoting.quote),
            types.text(self.options.get("escapeChar", '"')[:1]),
        )
        escaped = "replace({0}, {2}, {2} || {2})"
        if quote != escape:
            escaped = f"replace({escaped}, {{1}}, {{2}} || {{1}})"
        template = f"coalesce({{1}} || {escaped} || {{1}}, '')"
        cells = [call(template, STRING, cast(value, STRING), quote, escape) for value in values]
        return printing.line(cells, quoting.separator)


class Regex(TextSerde):
    """A column for each group of a pattern that has to match the whole line."""

    def __post_init__(self) -> None:
        if "input.regex" not in self.options:
            raise HiveError("RegexSerDe needs WITH SERDEPROPERTIES ('input.regex' = '...').")
        if (groups := java_regex.compiled(self._pattern).groups) != len(self.fields):
            raise HiveError(f"input.regex has {groups} group(s), for {len(self.fields)} column(s).")

    @property
    def _pattern(self) -> str:
        ignores_case = self.options.get("input.regex.case.insensitive", "").lower() == "true"
        return ("(?si)" if ignores_case else "(?s)") + self.options["input.regex"]

    def cut(self, lines: Lines, wanted: Sequence[int]) -> Cut:
        texts = lines.to_arrow().view(pa.large_string()).to_pylist()
        found = list(map(java_regex.compiled(self._pattern).fullmatch, texts))
        columns = [
            pa.array([one and one[n + 1] for one in found], pa.large_string()) for n in wanted
        ]
        return columns, np.array(list(map(bool, found))) * len(self.fields)

    def line(self, values: Sequence[Expr]) -> Expr:
        raise HiveError("RegexSerDe only reads. Use LOAD DATA, or insert into another table.")


_SERDES: dict[str, type[TextSerde]] = {
    "LazySimpleSerDe": LazySimple,
    "MetadataTypedColumnsetSerDe": LazySimple,
    "DelimitedJSONSerDe": LazySimple,
    "MultiDelimitSerDe": MultiDelimited,
    "OpenCSVSerde": OpenCsv,
    "CSVSerde": OpenCsv,
    "RegexSerDe": Regex,
    "JsonSerDe": JsonSerde,
    "JSONSerDe": JsonSerde,
}


def serde_class(name: str) -> type[TextSerde]:
    if found := _SERDES.get(short := name.rpartition(".")[2]):
        return found
    hint = did_you_mean(short, _SERDES, 0.8) or (
        " There are LazySimpleSerDe, MultiDelimitSerDe, OpenCSVSerde, RegexSerDe and JsonSerDe."
    )
    raise HiveError(f"The SerDe {name} is not supported.{hint}")


def text_serde(name: str, options: Mapping[str, str], fields: Sequence[Field]) -> TextSerde:
    return serde_class(name)(options, tuple(fields))
