"""wordcount and grep.

Java reads any bytes as text, with U+FFFD for those that are not UTF-8. So these jobs take their
lines as Latin-1, which keeps every byte, and decode them themselves.
"""

from collections.abc import Iterable, Iterator

from shufflelab_engine.dataflow.java_regex import compiled
from shufflelab_engine.errors import ShufflelabError

ENCODING = "latin-1"


def _add_up(text: str, counts: Iterable[int]) -> Iterator[tuple[str, int]]:
    yield text, sum(counts)


def word_count() -> dict[str, object]:
    def mapper(offset: int, line: str) -> Iterator[tuple[str, int]]:
        for word in line.encode(ENCODING).split():
            yield word.decode(errors="replace"), 1

    return {"mapper": mapper, "combiner": _add_up, "reducer": _add_up}


def count_matches(pattern: str, group: int) -> dict[str, object]:
    """grep's first job."""
    regex = compiled(pattern)
    if group > regex.groups:
        raise ShufflelabError(f"The pattern {pattern} has no group {group}.")

    def mapper(offset: int, line: str) -> Iterator[tuple[str, int]]:
        for found in regex.finditer(line.encode(ENCODING).decode(errors="replace")):
            yield found[group] or "", 1

    return {"mapper": mapper, "combiner": _add_up, "reducer": _add_up}


def most_frequent_first() -> dict[str, object]:
    """grep's second job, in which the shuffle does the sorting."""

    def mapper(text: str, count: int) -> Iterator[tuple[int, str]]:
        yield -count, text

    def reducer(negated: int, texts: Iterable[str]) -> Iterator[tuple[int, str]]:
        for text in texts:
            yield -negated, text

    return {"mapper": mapper, "reducer": reducer}
