"""pi: the share of a square's points that lie in its circle. The points are Halton's."""

from collections.abc import Iterable, Iterator

import numpy as np

_POINTS_AT_ONCE = 2**16


def mapper(_: int, points: range) -> Iterator[tuple[bool, int]]:
    inside = 0
    for first in points[::_POINTS_AT_ONCE]:
        numbers = np.arange(first, min(first + _POINTS_AT_ONCE, points.stop)) + 1
        x, y = _halton(numbers, 2) - 0.5, _halton(numbers, 3) - 0.5
        inside += int(np.count_nonzero(x * x + y * y <= 0.25))
    yield True, inside
    yield False, len(points) - inside


def reducer(is_inside: bool, counts: Iterable[int]) -> Iterator[tuple[bool, int]]:
    yield is_inside, sum(counts)


def _halton(numbers: np.ndarray, base: int) -> np.ndarray:
    """Each number's digits in `base`, mirrored behind the point."""
    mirrored, weight = np.zeros(len(numbers)), 1.0
    while numbers[-1]:
        numbers, digits = np.divmod(numbers, base)
        weight /= base
        mirrored += digits * weight
    return mirrored
