"""Random columns in which a row's value depends on the seed and the row's number alone.

So a larger data set starts with the smaller one, and NumPy's own streams, which may change between
its releases, cannot change a lesson's figures.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

type Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Draws:
    rows: Integers
    seed: int
    skew: float

    def at(self, rows: Integers) -> Draws:
        return replace(self, rows=rows)

    def uniform(self, column: str) -> NDArray[np.float64]:
        """From 0 to below 1, by SplitMix64's mixing function."""
        bits = self.rows.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        bits += np.uint64(zlib.crc32(f"{column} {self.seed}".encode()) << 32)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(factor)
        return (bits >> np.uint64(11)) * 2.0**-53

    def below(self, column: str, limit: int) -> Integers:
        return (self.uniform(column) * limit).astype(np.int64)

    def bell(self, column: str) -> NDArray[np.float64]:
        """Mean 0 and standard deviation 1, and never beyond 3."""
        first, second, third = (self.uniform(f"{column} {n}") for n in range(3))
        return (first + second + third - 1.5) * 2

    def zipf(self, column: str, limit: int) -> Integers:
        """Rank r comes up in proportion to about (r + 1) ** -skew, so a skew of 0 is even."""
        share, power = self.uniform(column), (1 - self.skew) or 1e-9
        low, high = 0.5**power, (limit + 0.5) ** power
        ranks: NDArray[np.float64] = (low + share * (high - low)) ** (1 / power) - 0.5
        return ranks.clip(0, limit - 1).astype(np.int64)

    def choice(self, column: str, options: Sequence[object]) -> pa.Array:
        return pa.array(options).take(self.below(column, len(options)))
