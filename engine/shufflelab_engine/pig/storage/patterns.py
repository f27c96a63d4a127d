"""The piggybank's loaders that find their fields by a pattern: logs, XML and fixed widths."""

import itertools
import re
from collections.abc import Iterator

from shufflelab_engine.dataflow import java_regex
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.formats.misparsed import Watch
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.parser import parse_schema
from shufflelab_engine.pig.schema import declared_fields
from shufflelab_engine.pig.storage.base import Fields, LineLoader, Location
from shufflelab_engine.pig.storage.records import Layout, ListRecords, Records
from shufflelab_engine.runtime.splits import FileSplit

COMMON_LOG = r"^(\S+)\s+(\S+)\s+(\S+)\s+.(\S+\s+\S+).\s+.(\S+)\s+(\S+)\s+(\S+.\S+).\s+(\S+)\s+(\S+)"
COMBINED_LOG = COMMON_LOG + r'\s+"([^"]*)"\s+"(.*)"'


class RegexLoader(LineLoader):
    """A record of the groups of each line that matches."""

    def __init__(self, pattern: str) -> None:
        java_regex.compiled(pattern)
        self._pattern = pattern

    def records(self, chunks: Iterator[Lines], split: FileSplit, watch: Watch) -> Iterator[Records]:
        search = java_regex.compiled(self._pattern).search
        watch.lose_count()
        for lines in chunks:
            yield ListRecords.of(
                [found.groups() for text in _texts(lines) if (found := search(text))]
            )


class XmlLoader(LineLoader):
    """A record for each outermost element of that name, with its line ends dropped."""

    splittable = False

    def __init__(self, tag: str) -> None:
        self._tags = re.compile(rf"<(/?){re.escape(tag)}(?:\s[^>]*?)?(/?)>")

    def records(self, chunks: Iterator[Lines], split: FileSplit, watch: Watch) -> Iterator[Records]:
        watch.lose_count()
        pending = ""
        for lines in chunks:
            pending += "".join(_texts(lines))
            rows, depth, start, done = [], 0, 0, 0
            for tag in self._tags.finditer(pending):
                start = start if depth else tag.start()
                depth += -1 if tag[1] else 0 if tag[2] else 1
                if depth == 0:
                    rows.append([pending[start : tag.end()]])
                depth, done = max(depth, 0), done if depth > 0 else tag.end()
            pending = pending[start if depth else max(done, pending.rfind("<")) :]
            yield ListRecords.of(rows)


class FixedWidthLoader(LineLoader):
    """Columns are ranges of characters from 1, as in '-5, 7-10, 12, 15-'."""

    def __init__(self, columns: str, header: str = "USE_HEADER", schema: str = "") -> None:
        ranges = [re.fullmatch(r"\s*([1-9]\d*)?(-?)([1-9]\d*)?\s*", r) for r in columns.split(",")]
        self._ranges = [slice(int(r[1] or 1) - 1, _end(r)) for r in ranges if r and r[0].strip()]
        if len(self._ranges) < len(ranges):
            raise PigError(1200, f"Cannot read the columns '{columns}'. Write '-5, 7-10, 12, 15-'.")
        self._skips_header = header.upper() == "SKIP_HEADER"
        self._fields = declared_fields(parse_schema(schema)) if schema else ()

    def layout(self, declared: Fields, location: Location) -> Layout:
        return Layout(declared or self._fields)

    def records(self, chunks: Iterator[Lines], split: FileSplit, watch: Watch) -> Iterator[Records]:
        watch.lose_count()
        skip = int(self._skips_header and split.start == 0)
        for lines in chunks:
            texts, skip = itertools.islice(_texts(lines), skip, None), 0
            yield ListRecords.of([[t[r].strip() or None for r in self._ranges] for t in texts])


def _end(found: re.Match[str]) -> int | None:
    end = found[3] if found[2] else found[1]
    return int(end) if end else None


def _texts(lines: Lines) -> list[str]:
    return lines.with_lf().decode().split("\n")[:-1]
