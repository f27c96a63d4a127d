"""Which job gets the next container: FIFO, Capacity or Fair."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.yarn.master import ApplicationMaster
from shufflelab_engine.yarn.requests import MASTER

_MASTERS_SHARE = {"fifo": 0.5, "capacity": 0.1, "fair": 0.5}
"""The most that ApplicationMasters may hold, so that they cannot crowd out every task."""


@dataclass(frozen=True)
class Policy:
    """`queues` are percentages under Capacity and weights under Fair. No container is preempted.

    A Capacity queue keeps to its share, as Hadoop's does for one user, unless it may `borrow`.
    """

    name: str = "capacity"
    queues: Mapping[str, float] = field(default_factory=dict)
    borrow: bool = False

    def __post_init__(self) -> None:
        if self.name not in _MASTERS_SHARE:
            raise ShufflelabError(f"The scheduler is fifo, capacity or fair, not {self.name!r}.")
        for queue, share in self.queues.items():
            if not isinstance(share, int | float) or not 0 < share < math.inf:
                raise ShufflelabError(f"Queue {queue} needs a share above 0, not {share!r}.")
        total = sum(self.queues.values())
        if self.name == "capacity" and self.queues and not math.isclose(total, 100):
            raise ShufflelabError(f"The queues' capacities must add up to 100, not {total:g}.")

    def __str__(self) -> str:
        unit = "%" if self.name == "capacity" else ""
        queues = ", ".join(f"{queue} {share:g}{unit}" for queue, share in self.queues.items())
        return f"{self.name} scheduler" + (f" with queues {queues}" if queues else "")

    def check_queue(self, queue: str) -> None:
        if self.name == "capacity" and self.queues and queue not in self.queues:
            raise ShufflelabError(
                f"The job was submitted to unknown queue: {queue}. "
                f"Set mapreduce.job.queuename to one of {', '.join(self.queues)}."
            )

    def deserving(
        self, jobs: Sequence[ApplicationMaster], total_mb: int
    ) -> list[ApplicationMaster]:
        """The jobs that may have a container now, the most deserving first."""
        used: Counter[str] = Counter()
        for job in jobs:
            used[self._queue(job)] += job.memory_mb

        def fullness(job: ApplicationMaster) -> float:
            return used[self._queue(job)] / self.queues.get(self._queue(job), 1)

        allowed = [job for job in jobs if self._may_grow(job, jobs, used, total_mb)]
        if self.name == "fair":
            return sorted(allowed, key=lambda job: (fullness(job), job.memory_mb))
        return sorted(allowed, key=fullness)

    def _queue(self, job: ApplicationMaster) -> str:
        """Capacity has one queue until it is given more, and FIFO always has one."""
        return job.queue if self.name == "fair" or (self.queues and self.name != "fifo") else ""

    def _may_grow(
        self,
        job: ApplicationMaster,
        jobs: Sequence[ApplicationMaster],
        used: Counter[str],
        total_mb: int,
    ) -> bool:
        queue, capacity = self._queue(job), self.name == "capacity"
        share_mb = total_mb * (self.queues.get(queue, 100) / 100 if capacity else 1)
        if job.container is None:
            masters = [self._queue(other) for other in jobs if other.container]
            rivals = masters.count(queue) if capacity else len(masters)
            fits = (rivals + 1) * MASTER.memory_mb <= share_mb * _MASTERS_SHARE[self.name]
            leaves_room = (len(masters) + 1) * MASTER.memory_mb <= total_mb / 2
            return not masters or (leaves_room and (fits or not rivals))
        return self.borrow or not job.running or used[queue] < share_mb
