"""A job that has run, as users inspect it."""

from dataclasses import fields
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.events import Note
from shufflelab_engine.frames import frame
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.record import Attempt, JobRun
from shufflelab_engine.runtime.segments import Segment

if TYPE_CHECKING:
    import pandas as pd

    from shufflelab_engine.insight.census import Census
    from shufflelab_engine.insight.findings import Finding
    from shufflelab_engine.insight.partitions import Spread

_JOBS: WeakValueDictionary[int, Job] = WeakValueDictionary()


class Job:
    """Every figure was measured in the run that made the answer, and is worked out on demand."""

    def __init__(self, run: JobRun) -> None:
        self.run, self.id, self.name = run, run.id, run.spec.name
        self.notes: list[Note] = []
        self.has_shuffle = bool(run.reducers) and not run.in_java

    @classmethod
    def of(cls, run: JobRun) -> Job:
        """The one Job of a run, so that a result and the history share what has been counted."""
        return _JOBS.setdefault(id(run), cls(run))

    @property
    def shuffle_bytes(self) -> int:
        return self.run.counters[counters.MAP_MATERIALIZED_BYTES]

    @property
    def shuffled_rows(self) -> int:
        """The rows of Arrow in the shuffle, which is what counting its keys costs."""
        return sum(segment.rows for segment in self._segments())

    @cached_property
    def counters(self) -> dict[str, int]:
        """Hadoop's counters by name, and the user's own."""
        found = {counter.name.strip(): value for counter, value in self.run.counters.items()}
        groups = counters.REDUCE_INPUT_GROUPS.name
        if self.run.reducers and groups not in found and not self.run.in_java:
            # A hashing reducer never counts its groups.
            found[groups] = len(self.census)
        return found

    @cached_property
    def partitions(self) -> pd.DataFrame:
        """A row for each reducer: records, bytes and keys."""
        return (
            self.what_if() if self.run.reducers and not self.run.in_java else self.spread
        ).partitions

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """A row for each attempt. `start` and `end` are simulated; `seconds` were measured."""
        rows = [
            (
                task_name(a),
                a.number,
                a.node,
                a.locality,
                a.start,
                a.end,
                a.output.seconds,
                a.outcome,
                a.speculative,
            )
            for a in sorted(self.run.attempts, key=lambda a: (a.kind, a.index, a.number))
        ]
        names = "task attempt node locality start end seconds outcome speculative"
        return frame(rows, names)

    @cached_property
    def findings(self) -> list[Finding]:
        from shufflelab_engine.insight.findings import find

        return find(self)

    @property
    def logs(self) -> dict[str, str]:
        """What each attempt printed, and the error of one that failed."""
        logs = {
            f"{task_name(a)}, attempt {a.number}": a.output.log + (a.output.error or "")
            for a in sorted(self.run.attempts, key=lambda a: (a.kind, a.index, a.number))
        }
        return {name: text for name, text in logs.items() if text}

    @cached_property
    def hot_keys(self) -> pd.DataFrame:
        """The hottest keys: their records before and after the combiner, and their reducer."""
        census = self.census
        numbers = (census.mapped, census.records, census.bytes, census.reducer)
        columns = [census.hottest_keys, *(one[census.hottest].tolist() for one in numbers)]
        return frame(zip(*columns, strict=True), "key mapped records bytes reducer")

    def what_if(
        self,
        reducers: int | None = None,
        salt: int = 1,
        combiner: bool | None = None,
        ranges: bool = False,
        drop_hot: int = 0,
    ) -> Spread:
        """The same map output partitioned anew, without running the job again.

        `salt` cuts each key into so many, `ranges` partitions by key order, and `drop_hot` leaves
        out so many of the hottest keys. The result says whether it is an `estimate`.
        """
        from shufflelab_engine.insight.partitions import what_if

        return what_if(self.run, self.census, reducers, salt, combiner, ranges, drop_hot)

    def follow(self, key: object) -> pd.DataFrame:
        """A row for each map that emitted `key`: how much, and to which reducer."""
        from shufflelab_engine.insight.flow import Hop, follow

        self._require_shuffle()
        hops = (list(vars(hop).values()) for hop in follow(self.run, key))
        return frame(hops, " ".join(field.name for field in fields(Hop)))

    @cached_property
    def transfers(self) -> np.ndarray:
        """The records that each map (a row) sent to each reducer (a column)."""
        if self.run.in_java:
            self._require_shuffle()
        sent = np.zeros((len(self.run.splits), self.run.reducers), np.int64)
        for index, attempt in self.run.maps.items():
            for reducer, partition in attempt.output.partitions.items():
                sent[index, reducer] = partition.records
        return sent

    @cached_property
    def spread(self) -> Spread:
        """The partitions' sizes, with their skew."""
        from shufflelab_engine.insight.partitions import measured

        return measured(self.run)

    @cached_property
    def census(self) -> Census:
        from shufflelab_engine.insight.census import Census

        self._require_shuffle()
        return Census(self.run)

    def release_shuffle(self) -> None:
        """Delete the map output to free the disk. The answer stays."""
        for segment in {segment.path: segment for segment in self._segments()}.values():
            segment.delete_file()
        self.has_shuffle = False

    def __repr__(self) -> str:
        return f"<Job {self.name}: {len(self.run.splits)} map(s), {self.run.reducers} reducer(s)>"

    def _segments(self) -> list[Segment]:
        sent = (one for a in self.run.maps.values() for one in a.output.partitions.values())
        return [segment for partition in sent for segment in partition.segments]

    def _require_shuffle(self) -> None:
        if not self.run.reducers:
            raise ShufflelabError("This job is map-only: it has no shuffle, so no keys to count.")
        if self.run.in_java:
            raise ShufflelabError(
                "Hadoop's runner ran this job, and keeps no keys: see job.partitions."
            )
        if not self.has_shuffle:
            raise ShufflelabError("This job's map output was deleted to free disk. Run it again.")


def task_name(attempt: Attempt) -> str:
    return f"{attempt.kind} {attempt.index}"
