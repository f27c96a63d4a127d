"""Answers as comparable rows, whichever language or library made them."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Real

import pandas as pd

type Row = tuple[object, ...]


def as_rows(answer: object, ordered: bool) -> list[Row]:
    """Nesting is ignored, so ((a, b), c) equals (a, (b, c)); so is the type of 3, 3.0 and "3"."""
    match answer:
        case pd.DataFrame():
            named_index = any(name is not None for name in answer.index.names)
            records: Iterable[object] = answer.itertuples(index=named_index, name=None)
        case pd.Series() | Mapping():
            records = answer.items()
        case Iterable() if not isinstance(answer, str):
            records = answer
        case _:
            records = [answer]
    rows = [tuple(_fields(record)) for record in records]
    return rows if ordered else sorted(rows, key=_sort_key)


def same(first: list[Row], second: list[Row]) -> bool:
    """Sums of floats depend on the order of their terms, so nearly equal is equal."""
    return list(map(len, first)) == list(map(len, second)) and all(
        math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9)
        if isinstance(a, float) and isinstance(b, float)
        else a == b
        for one, other in zip(first, second, strict=True)
        for a, b in zip(one, other, strict=True)
    )


def shown(rows: list[Row]) -> list[str]:
    return ["  ".join(map(_text, row)) for row in rows]


def _fields(value: object) -> Iterator[object]:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, Iterable) and not isinstance(value, str):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _fields(item)
    elif value is None or value is pd.NA or value != value:
        yield None
    elif isinstance(value, Real | Decimal):
        yield float(value)
    else:
        yield _number_or_text(str(value))


def _number_or_text(text: str) -> float | str:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return text


def _sort_key(row: Row) -> list[tuple[str, float]]:
    return [("", float(f"{v:.6g}")) if isinstance(v, float) else (str(v), 0) for v in row]


def _text(value: object) -> str:
    return "NULL" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
