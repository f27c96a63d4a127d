"""Aggregates that summarise all of a group's values: histograms and n-grams."""

import bisect
from collections import Counter
from functools import partial

from shufflelab_engine.dataflow.expressions import Expr, call
from shufflelab_engine.dataflow.types import DOUBLE, INT, STRING, Array, Struct
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.functions.aggregates import collect_list
from shufflelab_engine.hive.functions.arithmetic import number
from shufflelab_engine.hive.functions.registry import Fold, aggregate, constant, of_type, python

_BINS = Array(Struct((("x", DOUBLE), ("y", DOUBLE))))
_NGRAMS = Array(Struct((("ngram", Array(STRING)), ("estfrequency", DOUBLE))))


@aggregate("histogram_numeric")
def _histogram_numeric(fold: Fold, value: Expr, bins: Expr) -> Expr:
    if (most := constant(bins, INT, "The number of bins") or 0) < 2:
        raise HiveError("A histogram needs at least 2 bins.")
    return python(partial(_histogram, most), _BINS, collect_list(fold, cast(number(value), DOUBLE)))


def _histogram(most: int, values: list[float]) -> list[tuple[float, float]] | None:
    """Ben-Haim and Tom-Tov's streaming histogram: it merges the two nearest bins."""
    bins: list[tuple[float, float]] = []
    for value in values:
        at = bisect.bisect_left(bins, (value, 0))
        if at < len(bins) and bins[at][0] == value:
            bins[at] = value, bins[at][1] + 1
            continue
        bins.insert(at, (value, 1))
        if len(bins) > most:
            at = min(range(most), key=lambda n: bins[n + 1][0] - bins[n][0])
            (x, y), (next_x, next_y) = bins[at : at + 2]
            bins[at : at + 2] = [((x * y + next_x * next_y) / (y + next_y), y + next_y)]
    return bins or None


@aggregate("ngrams")
def _ngrams(fold: Fold, words: Expr, n: Expr, top: Expr, precision: Expr | None = None) -> Expr:
    return _most_frequent(
        fold, words, [None] * min(constant(n, INT, "The n-gram's length") or 0, 1000), top
    )


@aggregate("context_ngrams")
def _context_ngrams(
    fold: Fold, words: Expr, context: Expr, top: Expr, precision: Expr | None = None
) -> Expr:
    return _most_frequent(fold, words, constant(context, Array(STRING), "The context") or [], top)


def _most_frequent(fold: Fold, words: Expr, context: list[str | None], top: Expr) -> Expr:
    if None not in context:
        raise HiveError("An n-gram needs at least one word to find. In a context, NULL marks it.")
    if not isinstance(of_type(words, Array).item, Array):
        words = call("[{0}]", Array(words.type), words)
    texts = collect_list(fold, cast(words, Array(Array(STRING))))
    return python(
        partial(_count, context, constant(top, INT, "The number of n-grams")), _NGRAMS, texts
    )


def _count(
    context: list[str | None], top: int, texts: list[list[list[str] | None]]
) -> list[tuple[list[str], float]] | None:
    counts = Counter(
        tuple(word for word, given in zip(gram, context, strict=True) if given is None)
        for text in texts
        for sentence in filter(None, text)
        for gram in zip(*(sentence[n:] for n in range(len(context))), strict=False)
        if all(given in (None, word) for word, given in zip(gram, context, strict=True))
    )
    ranked = sorted(counts.items(), key=lambda item: (-item[1], [word or "" for word in item[0]]))
    return [(list(gram), float(count)) for gram, count in ranked[:top]] or None
