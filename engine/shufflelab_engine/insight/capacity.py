"""How much data a cluster holds, and when it will be full."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.units import parse_size

TB = 10**12
BYTES_PER_OBJECT = 150
"""The NameNode's memory for each file, directory and block."""


@dataclass(frozen=True)
class Capacity:
    """Sizes are in TB of 10**12 bytes. Data held and growth are measured before compression."""

    nodes: int
    disk_tb: float
    replication: int
    reserve: float
    growth_tb: float
    held_tb: float
    growth_rate: float
    compression: float
    erasure_coding: str | None
    files: int
    block_size: float
    additions: Mapping[int, int] = field(default_factory=dict)

    @property
    def overhead(self) -> float:
        """Bytes on disk for each byte stored."""
        data, parity = self.stripe
        return (data + parity) / data

    @property
    def raw_tb(self) -> float:
        return self.nodes * self.disk_tb

    @property
    def usable_tb(self) -> float:
        return self.raw_tb / self.overhead

    @property
    def data_tb(self) -> float:
        return self.usable_tb * (1 - self.reserve) * self.compression

    @property
    def months(self) -> float:
        """Until the data first fills the cluster, counting the planned additions."""
        room = self.data_tb
        for month in sorted(self.additions):
            if self._month_of(room) < month:
                break
            room = self.room_at(month)
        return self._month_of(room)

    @property
    def namenode_bytes(self) -> int:
        """For `files` equal files that hold today's data."""
        if not self.files:
            return 0
        blocks = math.ceil(self.held_tb * TB / self.compression / self.files / self.block_size)
        return self.files * (1 + max(blocks, 1)) * BYTES_PER_OBJECT

    def held_at(self, month: float) -> float:
        if not self.growth_rate:
            return self.held_tb + self.growth_tb * month
        factor = math.exp(min(month * math.log1p(self.growth_rate), 200))
        return self.held_tb * factor + self.growth_tb * (factor - 1) / self.growth_rate

    def room_at(self, month: float) -> float:
        added = sum(nodes for when, nodes in self.additions.items() if when <= month)
        return replace(self, nodes=self.nodes + added).data_tb

    def nodes_needed(self, months: float) -> int:
        """The smallest cluster of such nodes that lasts this long."""
        needed = self.held_at(months) / replace(self, nodes=1).data_tb
        return max(math.ceil(round(needed, 9)), sum(self.stripe))

    def _month_of(self, size: float) -> float:
        if size <= self.held_tb:
            return 0.0
        first_month = self.growth_tb + self.held_tb * self.growth_rate
        if not first_month:
            return math.inf
        months = (size - self.held_tb) / first_month
        rate = self.growth_rate
        return math.log1p(months * rate) / math.log1p(rate) if rate else months

    @property
    def stripe(self) -> tuple[int, int]:
        """Data blocks, and the extra blocks that protect them."""
        if self.erasure_coding is None:
            return 1, self.replication - 1
        policy = re.fullmatch(r"(?:RS|XOR)-([1-9]\d*)-(\d+)(-\d+k)?", self.erasure_coding, re.I)
        if not policy:
            raise ShufflelabError(
                f"{self.erasure_coding!r} is no erasure coding policy. Try RS-6-3 or RS-10-4."
            )
        return int(policy[1]), int(policy[2])

    def __repr__(self) -> str:
        full = "never full" if self.months == math.inf else f"full in {self.months:,.1f} months"
        sizes = (f"{round(tb, 2):,.12g}" for tb in (self.raw_tb, self.usable_tb, self.data_tb))
        return "{} TB raw, {} TB usable, {} TB for data; ".format(*sizes) + full


def capacity(
    nodes: int = 20,
    disk_tb: float | str = 12,
    replication: int = 3,
    reserve: float = 0.25,
    growth_tb: float | str = 0,
    *,
    held_tb: float | str = 0,
    growth_rate: float = 0,
    compression: float = 1,
    erasure_coding: str | None = None,
    additions: Mapping[int, int] | None = None,
    files: int = 0,
    block_size: int = 128 * 2**20,
) -> Capacity:
    """Plan a cluster. Sizes are TB, or text such as "12 TiB".

    Each month adds `growth_tb`, and `growth_rate` (0.05 for 5%) of what is held. `reserve` is the
    share of the disks kept free. `erasure_coding`, such as "RS-6-3", replaces replication.
    `additions` maps a month to the nodes bought then.
    """
    disk, growth, held = (
        parse_size(size, bare=TB) / TB if isinstance(size, str) else size
        for size in (disk_tb, growth_tb, held_tb)
    )
    additions = dict(additions or {})
    for holds, rule in (
        (nodes >= 1 and nodes % 1 == 0, f"nodes must be a whole number above 0, not {nodes}"),
        (0 < disk < math.inf, f"A node's disk must be above 0, not {disk_tb}"),
        (replication >= 1, f"replication must be 1 or more, not {replication}"),
        (0 <= reserve < 1, f"reserve is a share from 0 to below 1, such as 0.25, not {reserve}"),
        (compression > 0, f"compression is a ratio above 0, such as 3, not {compression}"),
        (all(x >= 0 for x in (growth, growth_rate, held, files)), "Sizes cannot be negative"),
        (all(min(item) >= 0 for item in additions.items()), "Additions cannot be negative"),
    ):
        if not holds:
            raise ShufflelabError(rule + ".")
    plan = Capacity(
        *(nodes, disk, replication, reserve, growth, held, growth_rate, compression),
        *(erasure_coding, files, block_size, additions),
    )
    if nodes < (fewest := sum(plan.stripe)):
        raise ShufflelabError(
            f"{erasure_coding or f'Replication {replication}'} puts each block's pieces on "
            f"{fewest} different nodes, and there are only {nodes}."
        )
    return plan
