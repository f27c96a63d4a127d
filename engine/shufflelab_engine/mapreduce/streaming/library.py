"""The Java classes that Streaming's manual offers in place of a program."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.mapreduce.streaming.records import as_bytes, from_python
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.layout import RECORDS, records_in
from shufflelab_engine.runtime.task import Task

type Values = Iterable[tuple[bytes, int]]
"""Each value, with how many copies of it there are."""

_BATCH_ROWS = 2**16


class Identity:
    def apply(self, tables: Tables, task: Task) -> Tables:
        return tables


@dataclass(frozen=True)
class FieldSelection:
    """FieldSelectionMapReduce. `spec` is as "6,5,1-3:0-": the key's fields, then the value's."""

    spec: str
    separator: bytes
    skips_key: bool

    def __post_init__(self) -> None:
        ranges = r"(\d{1,4}(-\d{0,4})?,?)*+"
        if not re.fullmatch(f"{ranges}(:{ranges})?", self.spec, re.ASCII):
            raise ShufflelabError(f"{self.spec!r} is not a choice of fields, such as 6,5,1-3:0-")

    def apply(self, tables: Tables, task: Task) -> Tables:
        for_key, _, for_value = self.spec.partition(":")
        key_fields, (value_fields, rest) = _choice(for_key)[0], _choice(for_value)

        def select(key: bytes, value: bytes, _: int) -> tuple[bytes | None, bytes | None]:
            glue = b"" if task.kind == "map" else self.separator
            fields = (value if self.skips_key else key + glue + value).split(self.separator)
            while len(fields) > 1 and not fields[-1]:
                fields.pop()
            all_values = value_fields + list(range(rest, len(fields)) if rest >= 0 else ())
            new_key, new_value = (
                self.separator.join(fields[n] if n < len(fields) else b"" for n in chosen)
                if chosen
                else None
                for chosen in (key_fields, all_values)
            )
            if task.kind == "reduce":
                return new_key, new_value
            return (new_value or b"", b"") if new_key is None else (new_key, new_value or b"")

        for table in tables:
            selected = from_python(itertools.starmap(select, _rows(table)))
            selected = selected.append_column(RECORDS, pa.array(records_in(table)))
            yield selected.filter(pc.or_(selected["key"].is_valid(), selected["value"].is_valid()))


def _choice(ranges: str) -> tuple[list[int], int]:
    """The fields that are named, and the one from which all are taken, or -1."""
    fields, rest = list[int](), -1
    for first, dash, last in (one.partition("-") for one in ranges.split(",") if one):
        if dash and not last:
            rest = int(first)
        else:
            fields += range(int(first), int(last or first) + 1)
    return fields, rest


@dataclass(frozen=True)
class Aggregate:
    """`-reducer aggregate`. A key such as LongValueSum:word names what to do with its values."""

    final: bool
    """False for the combiner, whose output must serve as its own input."""

    def apply(self, tables: Tables, task: Task) -> Tables:
        for batch in itertools.batched(self._records(tables), _BATCH_ROWS, strict=False):
            yield from_python(batch)

    def _records(self, tables: Tables) -> Iterator[tuple[bytes, bytes]]:
        rows = itertools.chain.from_iterable(map(_rows, tables))
        for key, group in itertools.groupby(rows, lambda row: row[0]):
            kind, colon, name = key.decode("latin-1").partition(":")
            if not colon or kind not in _AGGREGATORS:
                hint = did_you_mean(kind, _AGGREGATORS) or f" Use {', '.join(_AGGREGATORS)}."
                raise ShufflelabError(
                    f"aggregate needs keys such as LongValueSum:word, not "
                    f"{key[:80].decode(errors='replace')!r}.{hint}"
                )
            try:
                results = _AGGREGATORS[kind]((row[1:] for row in group), self.final)
            except ValueError as error:
                shown = key[:80].decode(errors="replace")
                raise ShufflelabError(f"NumberFormatException under {shown}: {error}") from None
            yield from ((name.encode("latin-1") if self.final else key, one) for one in results)


def _rows(table: pa.Table) -> Iterator[tuple[bytes, bytes, int]]:
    for at in range(0, len(table), _BATCH_ROWS):
        part = table.slice(at, _BATCH_ROWS)
        columns = (as_bytes(part[name]).to_pylist() for name in ("key", "value"))
        yield from zip(*columns, records_in(part).tolist(), strict=True)


def _long(text: bytes) -> int:
    if not re.fullmatch(rb"[-+]?\d{1,19}", text):
        raise ValueError(f'For input string: "{text[:80].decode(errors="replace")}"')
    return int(text)


def _long_text(number: int) -> list[bytes]:
    return [b"%d" % ((number + 2**63) % 2**64 - 2**63)]


def _double_text(number: float) -> bytes:
    """Double.toString."""
    if not math.isfinite(number):
        return str(Decimal(number)).encode()
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number).encode()
    digits, exponent = np.format_float_scientific(number, trim="0").split("e")
    return f"{digits}E{int(exponent)}".encode()


def _double_sum(values: Values, final: bool) -> list[bytes]:
    total = 0.0
    for value, copies in values:
        # One at a time, so that it rounds as Hadoop's sum does.
        for number in itertools.repeat(float(value), copies):
            total += number
    return [_double_text(total)]


def _unique(values: Values, final: bool) -> list[bytes]:
    distinct = sorted({value for value, _ in values})
    return _long_text(len(distinct)) if final else distinct


def _histogram(values: Values, final: bool) -> list[bytes]:
    """How many values, then the least, median, most, mean and deviation of their counts."""
    seen: Counter[bytes] = Counter()
    for value, copies in values:
        name, tab, count = value.rpartition(b"\t")
        seen[name if tab else value] += copies * (_long(count) if tab else 1)
    if not final:
        return [b"%b\t%d" % item for item in sorted(seen.items())]
    counts = sorted(seen.values())
    mean, squares = sum(counts) / len(counts), 0.0
    for number in counts:
        squares += (number - mean) ** 2
    whole = b"%d\t%d\t%d\t%d" % (len(counts), counts[0], counts[len(counts) // 2], counts[-1])
    return [b"\t".join([whole, _double_text(mean), _double_text(math.sqrt(squares / len(counts)))])]


_AGGREGATORS: dict[str, Callable[[Values, bool], list[bytes]]] = {
    "LongValueSum": lambda values, _: _long_text(sum(_long(v) * n for v, n in values)),
    "LongValueMax": lambda values, _: _long_text(max(_long(v) for v, _ in values)),
    "LongValueMin": lambda values, _: _long_text(min(_long(v) for v, _ in values)),
    "DoubleValueSum": _double_sum,
    "StringValueMax": lambda values, _: [max(v for v, _ in values)],
    "StringValueMin": lambda values, _: [min(v for v, _ in values)],
    "UniqValueCount": _unique,
    "ValueHistogram": _histogram,
}
