"""Limits on what a right answer may cost."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

from shufflelab.exercises.feedback import CheckFailedError
from shufflelab.exercises.trials import Trial
from shufflelab_engine.result import Result
from shufflelab_engine.units import counted


@dataclass(frozen=True)
class Budget:
    shuffled: int | None
    skew: float | None
    read: float | None
    jobs: int | None

    def __bool__(self) -> bool:
        return any(limit is not None for limit in astuple(self))

    def enforce(self, result: Result, trial: Trial) -> str:
        """What the result cost, in words, if that is within the budget."""
        size = counted(max(map(len, trial.data.values())), "line")
        costs = list(self._costs(result, trial))
        for over, cost, limit in costs:
            if over:
                raise CheckFailedError(
                    f"The answer is right, but over budget. On {size} in {trial.splits} splits it "
                    f"{cost}, and the limit is {limit}."
                )
        return f"on {size} it " + " and ".join(
            f"{cost} (limit {limit})" for _, cost, limit in costs
        )

    def _costs(self, result: Result, trial: Trial) -> Iterator[tuple[bool, str, str]]:
        jobs = result.jobs
        if self.shuffled is not None:
            sent = sum(int(job.spread.records.sum()) for job in jobs)
            yield sent > self.shuffled, f"shuffled {counted(sent, 'record')}", f"{self.shuffled:,}"
        if self.skew is not None:
            skew = max((job.spread.largest_to_mean for job in jobs), default=1)
            cost = f"gave one reducer {skew:.2f} times the mean"
            yield skew > self.skew, cost, f"{self.skew:g}"
        if self.read is not None:
            files = (one.files(records) for one, records in trial.data.items())
            size = sum(len(line) + 1 for one in files for lines in one.values() for line in lines)
            share = sum(job.counters.get("Bytes Read", 0) for job in jobs) / size
            yield share > self.read, f"read {share:.2%} of the data", f"{self.read * 100:g}%"
        if self.jobs is not None:
            yield len(jobs) > self.jobs, f"took {counted(len(jobs), 'job')}", str(self.jobs)
