"""A job that has run, as users inspect it."""

from shufflelab_engine.runtime.record import JobRun


class Job:
    def __init__(self, run: JobRun) -> None:
        self.run = run

    @property
    def counters(self) -> dict[str, int]:
        return {name.name.strip(): value for name, value in self.run.counters.items()}
