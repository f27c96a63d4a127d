"""Records of text fields, and how they become a relation's typed columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.evaluate import evaluate
from shufflelab_engine.dataflow.expressions import Column
from shufflelab_engine.dataflow.plan import Columns, Plan
from shufflelab_engine.formats.delimited import Fields, plain_numbers
from shufflelab_engine.formats.lines import Lines, Positions
from shufflelab_engine.pig import schema
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.relations import Relation, project
from shufflelab_engine.pig.schema import BYTEARRAY, TEXTS, Field, PigType, TupleType
from shufflelab_engine.pig.values import Value, literal, tuple_of

TEXT = pa.large_string()
_NUMBERS: dict[PigType, pa.DataType] = {
    schema.INT: pa.int32(),
    schema.LONG: pa.int64(),
    schema.FLOAT: pa.float32(),
    schema.DOUBLE: pa.float64(),
}

type Complaint = Callable[[int, pa.Array, pa.Array, pa.Array], None]
"""Hears of a field's position, its texts, the rows that became null, and those that were cut."""


class Records(Protocol):
    def __len__(self) -> int: ...

    def text(self, position: int) -> pa.Array:
        """One field of each record; null where a record is too short."""

    def whole(self) -> pa.Array:
        """Each record as a list of its fields."""


@dataclass(frozen=True)
class DelimitedRecords:
    """PigStorage reads an empty field as null."""

    lines: Lines
    delimiter: str
    keeps_empty: bool = False

    @cached_property
    def fields(self) -> Fields:
        return Fields(self.lines, self.delimiter)

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, position: int) -> pa.Array:
        return self._nulled(self.fields.text(position))

    def whole(self) -> pa.Array:
        lists = pc.split_pattern(self.lines.to_arrow().view(TEXT), self.delimiter)
        return type(lists).from_arrays(lists.offsets, self._nulled(lists.values))

    def widths(self) -> Positions:
        return self.fields.widths

    def _nulled(self, texts: pa.Array) -> pa.Array:
        if self.keeps_empty or pc.min(lengths := pc.binary_length(texts)).as_py():
            return texts
        return pc.if_else(pc.equal(lengths, 0), None, texts)


@dataclass(frozen=True)
class ListRecords:
    lists: pa.Array

    @classmethod
    def of(cls, rows: Sequence[Sequence[str | None]]) -> ListRecords:
        return cls(pa.array(rows, pa.list_(TEXT)))

    def __len__(self) -> int:
        return len(self.lists)

    def text(self, position: int) -> pa.Array:
        offsets = np.asarray(self.lists.offsets, np.int64)
        indices = offsets[:-1] + position
        return self.lists.values.take(pa.array(indices, mask=indices >= offsets[1:]))

    def whole(self) -> pa.Array:
        return self.lists

    def widths(self) -> Positions:
        return np.diff(np.asarray(self.lists.offsets, np.int64))


@dataclass(frozen=True)
class TaggedRecords:
    """Records with one more field in front, which is the same for all."""

    tag: str
    records: Records

    def __len__(self) -> int:
        return len(self.records)

    def text(self, position: int) -> pa.Array:
        if position:
            return self.records.text(position - 1)
        return pa.repeat(pa.scalar(self.tag, TEXT), len(self))

    def whole(self) -> pa.Array:
        lists = self.records.whole()
        offsets = np.asarray(lists.offsets, np.int64)
        values = pa.concat_arrays([lists.values, pa.array([self.tag], TEXT)])
        order = np.insert(np.arange(len(lists.values)), offsets[:-1], len(lists.values))
        return type(lists).from_arrays(offsets + np.arange(len(offsets)), values.take(order))


@dataclass(frozen=True)
class Layout:
    """The columns that a loader offers, and the row that a script sees over them.

    With no schema, the first column is the whole record, and the next are its `leading` fields, so
    that $3 needs no list.
    """

    fields: tuple[Field, ...]
    leading: int = 24
    given: tuple[Field, ...] = field(default=(), kw_only=True)
    """The file's own schema, if its values are not text."""

    @cached_property
    def offered(self) -> tuple[Field, ...]:
        texts = (f if f.type in _NUMBERS else replace(f, type=BYTEARRAY) for f in self.fields)
        return self.given or tuple(texts)

    @cached_property
    def columns(self) -> Columns:
        if self.offered:
            return tuple(
                Column(f.name or f"${n}", f.type.stored) for n, f in enumerate(self.offered)
            )
        leading = (Column(f"${n}", BYTEARRAY.stored) for n in range(self.leading))
        return Column("row", TEXTS), *leading

    def relation(self, plan: Plan) -> Relation:
        if not self.offered:
            whole, *leading = self.columns
            parts = tuple(Value(column, BYTEARRAY) for column in leading)
            return Relation(plan, Value(whole, TupleType(), parts=parts, present=True))
        values = [Value(c, f.type) for c, f in zip(self.columns, self.offered, strict=True)]
        values += [literal(None, schema.NULL)] * (len(self.fields) - len(values))
        row = tuple_of(
            cast(value, wanted.type).named(wanted.name)
            for value, wanted in zip(values, self.fields or self.given, strict=False)
        )
        is_plain = all(isinstance(value.expr, Column) for value in row.fields)
        return (
            Relation(plan, row)
            if is_plain and len(row.schema) == len(values)
            else project(plan, row)
        )

    def table(
        self, records: Records, wanted: Sequence[int], complain: Complaint | None = None
    ) -> pa.Table:
        if self.fields:
            arrays = [self._typed(records.text(n), n, complain) for n in wanted]
        else:
            arrays = [records.text(n - 1) if n else records.whole() for n in wanted]
        return as_table(arrays, len(records))

    def _typed(self, texts: pa.Array, position: int, complain: Complaint | None) -> pa.Array:
        kind = self.fields[position].type
        if kind not in _NUMBERS:
            return texts
        numbers, rest = plain_numbers(texts, _NUMBERS[kind])
        if rest.null_count == len(rest):
            return numbers
        column, is_odd = Column("text", BYTEARRAY.stored), rest.is_valid()
        exactly = cast(Value(column, BYTEARRAY), kind).expr
        read = evaluate([exactly], [column], pa.table({"text": rest.drop_null()}))[
            0
        ].combine_chunks()
        numbers = pc.replace_with_mask(numbers, is_odd, read)
        if complain:
            failed = pc.and_(numbers.is_null(), pc.greater(pc.binary_length(rest), 0))
            cut = pc.and_(numbers.is_valid(), pc.match_substring_regex(rest, r"\.\d*[1-9]\d*$"))
            cut = cut if pa.types.is_integer(numbers.type) else cut[:0]
            complain(position, texts, pc.indices_nonzero(failed), pc.indices_nonzero(cut))
        return numbers


def as_table(arrays: Sequence[pa.Array | pa.ChunkedArray], rows: int) -> pa.Table:
    """With no arrays, the rows are still there to be counted."""
    return pa.table({f"f{n}": array for n, array in enumerate(arrays or [pa.nulls(rows)])})
