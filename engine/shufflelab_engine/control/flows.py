"""A job flow, as on Amazon EMR: steps in order, each with a status and a log."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from subprocess import CompletedProcess
from typing import TYPE_CHECKING, Any

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.frames import frame
from shufflelab_engine.parts import Parts

if TYPE_CHECKING:
    import pandas as pd

type Action = str | Callable[[], object]
type Step = Action | tuple[str, Action] | tuple[str, Action, str]

_ON_FAILURE = {
    "continue": "continue",
    "cancel": "cancel",
    "cancel_and_wait": "cancel",
    "terminate": "terminate",
    "terminate_cluster": "terminate",
}


@dataclass
class StepRun:
    name: str
    action: Action
    on_failure: str
    status: str = "CANCELLED"
    start: float | None = None
    end: float | None = None
    """Simulated seconds since the flow began."""
    log: str = ""
    result: Any = None


@dataclass(repr=False)
class JobFlow:
    steps: list[StepRun]
    state: str = "WAITING"

    @property
    def df(self) -> pd.DataFrame:
        rows = ((s.name, s.status, s.on_failure, s.start, s.end) for s in self.steps)
        return frame(rows, "step status on_failure start end")

    def __repr__(self) -> str:
        lines = [f"Job flow: {self.state}"]
        for step in self.steps:
            lines.append(f"  {step.status:<10} {step.name}")
            if step.status == "FAILED":
                lines += [f"{'':13}{line}" for line in step.log.splitlines()[-3:]]
        return "\n".join(lines)


def run_flow(
    parts: Parts,
    shell: Callable[[str], CompletedProcess[str]],
    steps: Sequence[object],
    on_failure: str,
) -> JobFlow:
    flow = JobFlow([_checked(step, on_failure) for step in steps])
    began = parts.topology.now
    for step in flow.steps:
        step.start = parts.topology.now - began
        step.status = "COMPLETED" if _run_step(parts, shell, step) else "FAILED"
        step.end = parts.topology.now - began
        parts.history.record("step", step.name, f"Step {step.name}: {step.status}.")
        if step.status == "FAILED" and step.on_failure != "continue":
            if step.on_failure == "terminate":
                parts.lifecycle.resize("task", 0)
                flow.state = "TERMINATED_WITH_ERRORS"
            break
    return flow


def _checked(step: object, on_failure: str) -> StepRun:
    match step:
        case (str(name), action, str(on_failure)):
            pass
        case (str(name), action):
            pass
        case action:
            name = action[:60] if isinstance(action, str) else getattr(action, "__name__", "step")
    if not (isinstance(action, str) or callable(action)):
        raise ShufflelabError(
            f"A step is a shell line, a function, or (name, step[, on_failure]), not {step!r}."
        )
    if not (choice := _ON_FAILURE.get(str(on_failure).lower())):
        raise ShufflelabError(f"on_failure is continue, cancel or terminate, not {on_failure!r}.")
    return StepRun(name, action, choice)


def _run_step(parts: Parts, shell: Callable[[str], CompletedProcess[str]], step: StepRun) -> bool:
    from shufflelab_engine.runtime.record import JobEnded

    def log_job(event: object) -> None:
        if isinstance(event, JobEnded):
            printed = "".join(attempt.output.log for attempt in event.run.attempts)
            step.log += f"{printed}Job {event.run.id} {event.run.state}.\n"

    try:
        if isinstance(step.action, str):
            step.result = shell(step.action)
        else:
            with parts.events.listening(log_job):
                step.result = step.action()
    except Exception as error:
        step.log += "".join(traceback.format_exception_only(error))
        return False
    if isinstance(step.result, CompletedProcess):
        step.log = f"{step.result.stdout or ''}{step.result.stderr or ''}"
        return step.result.returncode == 0
    return True
