"""Jobs in company: schedulers, jobs submitted together, replays and job flows."""

import shlex
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from subprocess import CompletedProcess
from typing import TYPE_CHECKING, Any

from shufflelab_engine.commands.table import run_captured
from shufflelab_engine.control.flows import JobFlow, Step, run_flow
from shufflelab_engine.control.nodes import Controls, number, whole
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.frames import frame
from shufflelab_engine.hdfs.history import Happenings
from shufflelab_engine.hdfs.topology import MAX_NODES
from shufflelab_engine.yarn.policies import Policy

if TYPE_CHECKING:
    import pandas as pd

    from shufflelab_engine.result import Result
    from shufflelab_engine.runtime.record import Attempt, JobRun


class JobControls(Controls):
    @abstractmethod
    def shell(self, line: str) -> CompletedProcess[str]: ...

    def scheduler(self, name: str, borrow: bool = False, **queues: float) -> Happenings:
        """Choose fifo, capacity or fair. Queues have percentages (capacity) or weights (fair)."""
        policy = self.parts.yarn.policy = Policy(str(name).lower(), queues, borrow)
        text = f"YARN now uses the {policy}."
        return self._happenings(lambda: self.parts.history.record("scheduler", "yarn", text))

    def together(self, *jobs: Callable[[], object] | str) -> Batch:
        """Submit jobs at the same moment: functions that each run one, or commands (no shell)."""
        from shufflelab_engine.runtime.record import JobStarted
        from shufflelab_engine.runtime.together import run_together

        if not all(callable(job) or isinstance(job, str) for job in jobs):
            raise ShufflelabError(
                "together takes jobs that have not run yet: lambda: cluster.mapreduce(...), or a "
                "command. For results, use cluster.replay."
            )
        calls = [partial(self._command, job) if isinstance(job, str) else job for job in jobs]
        events: list[object] = []
        start = self.parts.topology.now
        with self.parts.events.listening(events.append):
            results = run_together(self.parts.yarn, calls)
        runs = [event.run for event in events if isinstance(event, JobStarted)]
        offsets = [run.submitted - start for run in runs]
        return Batch(runs, [run.attempts for run in runs], offsets, offsets, results)

    def replay(
        self,
        *results: Result,
        nodes: int | None = None,
        scheduler: str | None = None,
        gap: float = 0,
    ) -> Batch:
        """Schedule finished jobs anew, `gap` seconds apart, in simulated time only."""
        from shufflelab_engine.result import Result
        from shufflelab_engine.runtime.replay import replay

        if not results or not all(isinstance(result, Result) for result in results):
            raise ShufflelabError("replay takes the results of one or more jobs.")
        runs = [run for result in results for run in result.answer.runs]
        machines = (
            self.parts.topology.nodes() if nodes is None else whole("nodes", nodes, 1, MAX_NODES)
        )
        policy = self.parts.yarn.policy
        if scheduler is not None and scheduler.lower() != policy.name:
            policy = Policy(scheduler.lower())
        arrivals = [number("gap", gap, 0, 10**10) * place for place in range(len(runs))]
        return Batch(runs, replay(runs, machines, policy, arrivals), arrivals, [0] * len(runs))

    def job_flow(self, *steps: Step | Sequence[Step], on_failure: str = "cancel") -> JobFlow:
        """Run steps in order: shell lines or functions, or (name, step[, on_failure]) tuples.

        After a failure, "continue" goes on, "cancel" skips the rest, and "terminate" also
        releases the task nodes.
        """
        flat = [one for step in steps for one in (step if isinstance(step, list) else [step])]
        return run_flow(self.parts, self.shell, flat, on_failure)

    def _command(self, line: str) -> CompletedProcess[str]:
        try:
            arguments = shlex.split(line)
        except ValueError as error:
            raise ShufflelabError(f"Cannot read the command {line!r}: {error}.") from None
        if (finished := run_captured(self.parts, arguments)).returncode:
            raise ShufflelabError(f"{line} failed:\n{finished.stderr[-2000:]}")
        return finished


class Batch:
    """Jobs that shared the cluster. Times are simulated seconds since the first was submitted."""

    def __init__(
        self,
        runs: Sequence[JobRun],
        attempts: Sequence[Sequence[Attempt]],
        submitted: Sequence[float],
        origins: Sequence[float],
        results: Sequence[Any] = (),
    ) -> None:
        self.results = list(results)
        self.tasks: pd.DataFrame = frame(
            (
                (
                    *(place, run.spec.name, f"{a.kind} {a.index}", a.number, a.node),
                    *(a.locality and a.locality.value, origin + a.start, origin + a.end, a.outcome),
                )
                for place, (run, origin) in enumerate(zip(runs, origins, strict=True))
                for a in attempts[place]
            ),
            "job name task attempt node locality start end outcome",
        )
        spans = self.tasks.groupby("job").agg(start=("start", "min"), end=("end", "max"))
        names = (run.spec.name for run in runs)
        self.jobs: pd.DataFrame = frame(zip(names, submitted, strict=True), "name submitted").join(
            spans
        )

    def __repr__(self) -> str:
        return self.jobs.round(1).to_string()
