"""The job loop. Simulated time decides where and when attempts run; real workers run them."""

import time
from contextvars import ContextVar
from dataclasses import dataclass

from shufflelab_engine.events import Events
from shufflelab_engine.formats.storage import Storage
from shufflelab_engine.hdfs.topology import Topology
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.commit import Committer
from shufflelab_engine.runtime.job import JobSpec
from shufflelab_engine.runtime.pool import Executor
from shufflelab_engine.runtime.record import (
    JobEnded,
    JobFailedError,
    JobKilledError,
    JobRun,
    JobStarted,
)
from shufflelab_engine.runtime.work import RealWork
from shufflelab_engine.yarn.applications import Application
from shufflelab_engine.yarn.master import ApplicationMaster
from shufflelab_engine.yarn.requests import queue_of
from shufflelab_engine.yarn.service import LiveWorld, Yarn
from shufflelab_engine.yarn.simulation import Simulation

_LOG_CHARACTERS_KEPT = 2**18


class Timeline:
    """A stretch of simulated time on the real cluster. Usually one job has it to itself."""

    def __init__(self, yarn: Yarn) -> None:
        self.world = LiveWorld(yarn)
        self.simulation = Simulation(self.world, yarn.policy)

    def wait_for(self, master: ApplicationMaster) -> None:
        self.simulation.run_until_one_ends()


shared_timeline: ContextVar[Timeline | None] = ContextVar("timeline", default=None)


@dataclass
class Runtime:
    """All that a front end needs of the cluster."""

    storage: Storage
    committer: Committer
    topology: Topology
    executor: Executor
    events: Events
    seed: int
    yarn: Yarn

    def run(self, spec: JobSpec) -> JobRun:
        """Run a job to its end. Its files stay staged until the caller publishes them."""
        self.yarn.check_running()
        timeline = shared_timeline.get() or Timeline(self.yarn)
        simulation, started = timeline.simulation, time.perf_counter()
        splits = [(side, s) for side, one in enumerate(spec.inputs) for s in one.splits]
        run = JobRun("", spec, splits, submitted=timeline.world.origin + simulation.now)
        user, queue = self.storage.hdfs.namenode.user, queue_of(spec.conf)
        application = Application(0, spec.name, user, queue, len(splits), run.reducers)
        work = RealWork(run, application, timeline.world, self.executor, self.events, self.seed)
        master = ApplicationMaster(work, len(splits), run.reducers, spec.conf, simulation.now)
        run.master_nodes, work.origin = master.nodes_used, simulation.now
        simulation.submit(master)
        try:
            work.killed = self.yarn.applications.submit(application)
            run.id = application.job_id
            self.events.emit(JobStarted(run))
            timeline.wait_for(master)
            if work.killed.done():
                raise JobKilledError(f"Job {run.id} was killed.")
            if master.failed:
                failures = [attempt for attempt in run.attempts if attempt.outcome == "failed"]
                raise JobFailedError(run, failures[-1])
            run.state = "succeeded"
        except BaseException as error:
            failed = isinstance(error, Exception) and not isinstance(error, JobKilledError)
            run.state, application.diagnostics = "failed" if failed else "killed", str(error)
            simulation.withdraw(master, "the job was stopped")
            # A notebook keeps the last error, and this run with it, and the disk may be full.
            run.scratch.close()
            raise
        finally:
            run.seconds = time.perf_counter() - started
            self._record(run, application, timeline)
            self.events.emit(JobEnded(run))
        return run

    def _record(self, run: JobRun, application: Application, timeline: Timeline) -> None:
        namenode = self.storage.hdfs.namenode
        with namenode.home.transaction():
            record_application(run, application, self.yarn)
            for block, node in sorted({r for a in run.attempts for r in a.output.corrupt_replicas}):
                namenode.datanodes.report_corrupt(block, node)
            timeline.world.catch_up(timeline.simulation.now)


def record_application(run: JobRun, application: Application, yarn: Yarn) -> None:
    """Put a job that has ended in the history."""
    application.state = run.state
    application.counters = counters.listed(run.counters)
    room = _LOG_CHARACTERS_KEPT
    for attempt in sorted(run.attempts, key=lambda attempt: attempt.outcome != "failed"):
        if text := (attempt.output.log + (attempt.output.error or ""))[:room]:
            application.logs.append((run.attempt_id(attempt), attempt.node, text))
            room -= len(text)
    yarn.applications.finish(application)
