"""The groupings that CUBE and ROLLUP make of their dimensions."""

import itertools
from collections.abc import Iterable

from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.schema import BYTEARRAY, CHARARRAY
from shufflelab_engine.pig.values import Value, sql

MAX_GROUPINGS = 4096


def groupings(clauses: Iterable[tuple[str, int]]) -> list[tuple[bool, ...]]:
    """Which dimensions each grouping keeps. A clause is CUBE or ROLLUP, and its size."""
    choices: list[list[tuple[bool, ...]]] = []
    for word, size in clauses:
        if word == "ROLLUP":
            choices.append([tuple(n < kept for n in range(size)) for kept in range(size, -1, -1)])
        else:
            choices += [[(True,), (False,)]] * size
    found = list(itertools.islice(itertools.product(*choices), MAX_GROUPINGS + 1))
    if len(found) > MAX_GROUPINGS:
        raise PigError(
            1200, f"A CUBE can have up to {MAX_GROUPINGS:,} groupings of its dimensions."
        )
    return [sum(one, ()) for one in found]


def known(dimension: Value) -> Value:
    """Null stands for "all", so a real null in text becomes `unknown`."""
    if dimension.type not in (CHARARRAY, BYTEARRAY):
        return dimension
    return sql("coalesce({0}, 'unknown')", dimension.type, dimension).named(dimension.name)
