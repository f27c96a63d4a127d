"""What all SerDes of text share: lines to the text of each column, and that text to values."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.dataflow.types import DATE, STRING, Decimal, Type
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.delimited import as_utf8, plain_numbers
from shufflelab_engine.formats.lines import Lines, Positions
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.encodings import codec
from shufflelab_engine.hive.python_values import ARROW, arrow_type
from shufflelab_engine.hive.storage.columns import converted
from shufflelab_engine.hive.syntax import Field

_WITH_SECONDS = len("2020-01-05 10:00:00")

type Texts = list[pa.Array]
type Cut = tuple[Texts, Positions]
"""The text of each wanted column, or null, and how many fields each line has."""


class BadLineError(ShufflelabError):
    def __init__(self, message: str, row: int) -> None:
        super().__init__(message)
        self.row = row


@dataclass(frozen=True)
class TextSerde(ABC):
    options: Mapping[str, str]
    fields: tuple[Field, ...]

    def __post_init__(self) -> None:
        """Refuse options that cannot work."""
        if "\n".encode(codec(self.encoding)) != b"\n":
            raise ShufflelabError(f"Hive cannot cut {self.encoding} into lines. Save it as UTF-8.")

    @abstractmethod
    def cut(self, lines: Lines, wanted: Sequence[int]) -> Cut:
        """The lines are valid UTF-8."""

    @abstractmethod
    def line(self, values: Sequence[Expr]) -> Expr: ...

    def parse(self, text: Expr, kind: Type) -> Expr:
        return cast(text, kind)

    @property
    def encoding(self) -> str:
        return self.options.get("serialization.encoding", "utf-8")

    @property
    def delimiter(self) -> str | None:
        return None

    @property
    def has_quotes(self) -> bool:
        """Whether quotes in a line are part of its format."""
        return True

    def recoded(self, lines: Lines) -> Lines:
        if codec(self.encoding) == "utf-8":
            return lines
        return replace(lines, data=lines.data.decode(self.encoding, "replace").encode())

    def table(self, lines: Lines) -> pa.Table:
        every = range(len(self.fields))
        arrays = self.values(self.cut(as_utf8(self.recoded(lines)), every)[0], every)
        return pa.table({str(n): array for n, array in enumerate(arrays)})

    def values(self, texts: Texts, wanted: Sequence[int]) -> list[pa.Array]:
        """Arrow reads the plain numbers, and only what is left goes through Hive's own rules."""
        kinds = [self.fields[n].type for n in wanted]
        found, left = dict[int, pa.Array](), dict[int, pa.Array]()
        for n, (text, kind) in enumerate(zip(texts, kinds, strict=True)):
            if types.is_integer(kind) or types.is_floating(kind):
                found[n], text = plain_numbers(text, ARROW[kind])
            elif (usual := self._in_usual_form(text, kind)) is not None:
                found[n] = usual
                continue
            if n not in found or text.null_count < len(text):
                left[n] = text
        parsed = converted(
            [*left.values()], [STRING] * len(left), [kinds[n] for n in left], self.parse
        )
        for n, array in zip(left, parsed, strict=True):
            found[n] = pc.coalesce(found[n], array) if n in found else array
        return [found[n] for n in range(len(texts))]

    def _in_usual_form(self, text: pa.Array, kind: Type) -> pa.Array | None:
        """The values, if Arrow and Hive read all of them alike."""
        with contextlib.suppress(pa.ArrowInvalid):
            if kind == DATE or (isinstance(kind, Decimal) and not _holds(text, b"e", b"E")):
                return text.cast(arrow_type(kind))
            if kind == types.TIMESTAMP and "timestamp.formats" not in self.options:
                if (
                    _holds(text, b"T")
                    or (pc.min(pc.binary_length(text)).as_py() or 0) < _WITH_SECONDS
                ):
                    return None
                return text.cast(pa.timestamp("ns")).view(pa.int64()).cast(arrow_type(kind))
        return None


def _holds(text: pa.Array, *letters: bytes) -> bool:
    data = bytes(text.buffers()[2] or b"")
    return any(letter in data for letter in letters)
