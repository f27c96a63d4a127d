"""The type of a column of text, from all of its cells. What is ambiguous is never guessed."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.dataflow.date_patterns import DatePattern
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive.importing.options import Reading

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N", "-"]
_GROUPING = " '’\u00a0\u202f"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?"
_LIKE_A_NUMBER = rf"[-+−(]?[$€£¥]? ?-?\d[\d.,{_GROUPING}]*([eE][-+]?\d+)? ?[%$€£)-]?"
_LIKE_A_DATE = r"(\d{1,4}[-/. ]\w{1,9}[-/. ]+\d{1,4}|[A-Z][a-z]+\.? \d\d?,? \d{4})([ T]\d.*)?"


def _number(point: str) -> str:
    groups = _GROUPING + ("," if point == "." else ".")
    whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)"
    return rf"[-+−]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d{{1,3}})?"


@dataclass(frozen=True)
class Cells:
    """`place` names the file and the line of a row."""

    texts: pa.Array
    name: str
    reading: Reading
    place: Callable[[int], str]
    note: Callable[[str], None]

    def as_text(self) -> pa.Array:
        return pc.if_else(pc.is_in(self.texts, pa.array(["", "\\N"])), None, self.texts)

    def values(self, likely_marks: str) -> pa.Array:
        """`likely_marks` are the decimal marks that the rest of the file points to."""
        if len(self._distinct):
            for parse in (partial(self._numbers, likely_marks), self._booleans, self._moments):
                if (found := parse()) is not None:
                    return found.take(pc.index_in(self._present, self._distinct))
            self._note_a_near_miss()
        return self.as_text()

    @cached_property
    def _present(self) -> pa.Array:
        trimmed = pc.utf8_trim_whitespace(self.texts)
        return pc.if_else(pc.is_in(trimmed, pa.array(_MISSING)), None, trimmed)

    @cached_property
    def _distinct(self) -> pa.Array:
        return self._present.unique().drop_null()

    def _all_match(self, pattern: str) -> bool:
        # Most columns fail in their first cells.
        return all(
            _matching(part, pattern).false_count == 0
            for part in (self._distinct[:9], self._distinct)
        )

    @cached_property
    def decimal_marks(self) -> str:
        """Those with which every cell is a number."""
        marks = self.reading.decimal or ".,"
        return "".join(
            mark for mark in marks if len(self._distinct) and self._all_match(_number(mark))
        )

    def _numbers(self, likely_marks: str) -> pa.Array | None:
        points = self.decimal_marks
        if len(points) == 2 and (row := self._first(r".*[.,].*")) is not None:
            mark = "," if "," in self.texts[row].as_py() else "."
            points = {".": ".", ",": ",", "": "." * (mark == ".")}.get(likely_marks, "")
            if not points:
                raise ShufflelabError(
                    f"{self._cell(row)}, in which {mark!r} may mark thousands or decimals. "
                    "Pass decimal='.' or decimal=','."
                )
        if not points:
            return None
        plain = pc.replace_substring_regex(
            self._distinct, rf"^\+|[{_GROUPING}.,]".replace(points[0], "", 1), ""
        )
        plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
        if _matching(plain, r"-?\d+").false_count:
            return plain.cast(pa.float64())
        for whole in (pa.int32(), pa.int64(), pa.decimal128(38, 0)):
            with contextlib.suppress(pa.ArrowInvalid):
                return plain.cast(whole)
        return None

    def _booleans(self) -> pa.Array | None:
        return (
            pc.equal(pc.utf8_lower(self._distinct), "true")
            if self._all_match("(?i:true|false)")
            else None
        )

    def _moments(self) -> pa.Array | None:
        attempts: dict[str, list[pa.DataType]] = {
            _ISO_DATE: [pa.date32()],
            f"{_ISO_DATE}({_ISO_TIME})?": [pa.timestamp("us"), pa.timestamp("ns")],
            rf"{_ISO_DATE}{_ISO_TIME}(Z|[-+]\d\d:?\d\d)": [pa.timestamp("us", "UTC")],
        }
        for kind in (
            kind for shape, kinds in attempts.items() if self._all_match(shape) for kind in kinds
        ):
            with contextlib.suppress(pa.ArrowInvalid):
                return self._distinct.cast(kind)
        if text := self.reading.date_format:
            with contextlib.suppress(ValueError):
                moments = pa.array(
                    list(map(DatePattern(text, "joda").parse, self._distinct.to_pylist()))
                )
                return moments if set(text) & set("HhKk") else moments.cast(pa.date32())
        return None

    def _note_a_near_miss(self) -> None:
        """Codes with leading zeros are text on purpose."""
        if self._all_match(r"\d+"):
            return
        exact = f"{_number(self.reading.decimal or '.')}|{_ISO_DATE}({_ISO_TIME})?"
        for shape, kind in ((_LIKE_A_DATE, "dates"), (_LIKE_A_NUMBER, "numbers")):
            if (
                2 * _matching(self._present, shape).true_count
                >= len(self._present) - self._present.null_count
            ):
                odd = self._first(shape, fits=False)
                row = self._first(exact, fits=False) if odd is None else odd
                fix = (
                    "pass date_format='dd/MM/yyyy' or the like"
                    if kind == "dates" and odd is None
                    else "mend it"
                )
                self.note(
                    f"{self._cell(row or 0)}, so the column is text. To have {kind}, {fix}; "
                    f"to keep text, pass types={{'{self.name}': 'string'}}."
                )
                return

    def _first(self, pattern: str, fits: bool = True) -> int | None:
        row = int(pc.index(_matching(self._present, pattern), fits).as_py())
        return None if row < 0 else row

    def _cell(self, row: int) -> str:
        return f"{self.place(row)}: {self.name} is {self.texts[row].as_py()[:40]!r}"


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")
