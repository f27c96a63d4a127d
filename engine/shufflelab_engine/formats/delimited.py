"""Delimited text with no quoting, as Hive's LazySimpleSerDe and PigStorage read it.

Rows may be ragged, and only the fields that are asked for are ever copied.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.formats.lines import Lines, slices


def as_utf8(lines: Lines) -> Lines:
    """The same lines with U+FFFD for each undecodable byte, as Java reads them."""
    if lines.data.isascii():
        return lines
    return replace(lines, data=lines.data.decode(errors="replace").encode())


class Fields:
    """The fields of some lines of valid UTF-8."""

    def __init__(self, lines: Lines, delimiter: str) -> None:
        self._data, separator = lines.data, delimiter.encode()
        self._gap = len(separator)
        self._starts, self._ends = lines.bounds
        octets = np.frombuffer(lines.data, np.uint8)
        cuts = np.flatnonzero(octets == separator[0])
        for at, octet in enumerate(separator[1:], 1):
            cuts = cuts[octets[cuts + at] == octet]
        rows = len(self._starts)
        per_row, extra = divmod(len(cuts), rows)
        # Nearly every file is rectangular, and then a field's bounds are a strided view.
        self._grid = None
        if per_row and not extra:
            grid = cuts.reshape(rows, per_row)
            if (grid[:, 0] >= self._starts).all() and (grid[:, -1] < self._ends).all():
                self._grid = grid
        if self._grid is None:
            self._first_cut = np.searchsorted(cuts, self._starts)
            self.widths = np.diff(self._first_cut, append=len(cuts)) + 1
            self._cuts = np.append(cuts, 0)
        else:
            self.widths = np.full(rows, per_row + 1)

    def text(self, index: int) -> pa.Array:
        """Field `index` of each line as large_string; null where a line is too short."""
        if (grid := self._grid) is not None:
            if index > grid.shape[1]:
                return pa.nulls(len(grid), pa.large_string())
            starts = grid[:, index - 1] + self._gap if index else self._starts
            ends = grid[:, index] if index < grid.shape[1] else self._ends
            return slices(self._data, starts, ends).view(pa.large_string())
        present = index < self.widths
        cut = self._first_cut + index
        starts = self._cuts.take(cut - 1, mode="clip") + self._gap if index else self._starts
        ends = np.where(index + 1 < self.widths, self._cuts.take(cut, mode="clip"), self._ends)
        found = slices(self._data, np.where(present, starts, ends), ends).view(pa.large_string())
        return found if present.all() else pc.if_else(present, found, None)


def plain_numbers(text: pa.Array, number_type: pa.DataType) -> tuple[pa.Array, pa.Array]:
    """Split a column into the numbers that every language reads alike, and the text left over.

    Each row is null in at least one of the two. The caller parses the rest by its own rules.
    """
    data = text.buffers()[2]
    # Letters are ruled out first, because Arrow reads 0x1F, inf and nan and Java does not.
    if data is None or np.frombuffer(data, np.uint8).max(initial=0) <= ord("9"):
        try:
            return text.cast(number_type), pa.nulls(len(text), text.type)
        except pa.ArrowInvalid:
            pass
    if pa.types.is_floating(number_type):
        plain = pc.match_substring_regex(text, r"^-?[0-9]{1,30}(\.[0-9]+)?$")
    else:
        safe_digits = len(str(2 ** (number_type.bit_width - 1))) - 1
        plain = pc.and_(
            pc.ascii_is_decimal(text), pc.less_equal(pc.binary_length(text), safe_digits)
        )
    return pc.if_else(plain, text, None).cast(number_type), pc.if_else(plain, None, text)
