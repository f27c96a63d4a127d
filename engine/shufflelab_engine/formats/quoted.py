"""Lines of quoted fields, as opencsv reads them. A record never spans lines."""

import io
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.formats.lines import Lines, join_lines


@dataclass(frozen=True)
class Quoting:
    separator: str = ","
    quote: str = '"'
    escape: str = "\\"

    def columns(self, lines: Lines, width: int) -> list[pa.Array]:
        """The first `width` fields of lines of valid UTF-8, with nulls where there are fewer."""
        texts = lines.to_arrow().view(pa.large_string())
        count = len(self.split(texts[-1].as_py()))
        if not (self.separator + self.quote).isascii() or count < 2:
            return self._one_by_one(texts, width)
        separator, quote, escape = (rf"\x{{{ord(c):x}}}" for c in vars(self).values())
        inside = f"[^{quote}{escape}]"
        field = f"(?:[^{separator}{quote}{escape}]*|{quote}(?:{inside}|{quote}{quote})*{quote})"
        regular = pc.match_substring_regex(texts, f"^{field}(?:{separator}{field}){{{count - 1}}}$")
        if not (usual := regular.true_count):
            return self._one_by_one(texts, width)
        if usual == len(texts):
            return self._all_at_once(lines.data, count, width)
        parts = zip(
            self._all_at_once(join_lines(texts.filter(regular)), count, width),
            self._one_by_one(texts.filter(pc.invert(regular)), width),
            strict=True,
        )
        order = np.argsort(np.argsort(~np.asarray(regular), kind="stable"))
        return [pa.concat_arrays(pair).take(order) for pair in parts]

    def split(self, line: str) -> list[str]:
        """A field whose quote is never closed is lost."""
        separator, quote, escape = map(re.escape, vars(self).values())
        fields, field, quoted, started = list[str](), "", False, False
        for found in re.finditer(f"[^{separator}{quote}{escape}]+|.", line, re.DOTALL):
            piece, at = found[0], found.start()
            following = line[at + 1 : at + 2]
            if field.endswith("\0"):
                field = field[:-1] + piece
            elif piece == self.quote and following == self.quote and (quoted or started):
                field += "\0"
            elif piece == self.quote:
                if at > 2 and self.separator not in (line[at - 1], following) and following:
                    field = "" if field.isspace() else field + piece
                quoted, started = not quoted, not started
            elif piece == self.escape:
                field += "\0" * ((quoted or started) and following in (self.quote, self.escape))
            elif piece == self.separator and not quoted:
                fields.append(field)
                field, started = "", False
            else:
                field, started = field + piece, True
        return fields if quoted or not line else [*fields, field]

    def _one_by_one(self, texts: pa.Array, width: int) -> list[pa.Array]:
        rows = [[*self.split(line), *[None] * width][:width] for line in texts.to_pylist()]
        return [pa.array(column, pa.large_string()) for column in zip(*rows, strict=True)]

    def _all_at_once(self, data: bytes, count: int, width: int) -> list[pa.Array]:
        from pyarrow import csv

        names = [str(n) for n in range(count)]
        table = csv.read_csv(
            io.BytesIO(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=self.separator, quote_char=self.quote),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        missing = [pa.nulls(len(table), pa.large_string())] * width
        return [*(column.combine_chunks() for column in table.columns), *missing][:width]
