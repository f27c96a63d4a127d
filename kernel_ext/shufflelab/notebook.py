"""One kernel's state: its current cluster, its workers and its past jobs."""

import atexit
import os
import sys
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from shufflelab_engine.cluster import Cluster, connect_to_dask
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.runtime.pool import Executor, WorkerPool

if TYPE_CHECKING:
    from shufflelab.views.progress import Progress
    from shufflelab_engine.insight.job import Job

LESSON_USER = "student"
_KEPT_JOBS = 200
_KEPT_SHUFFLE_BYTES = 4 * 2**30


class Notebook:
    cluster: Cluster

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.history: dict[int, Job] = {}
        self.workers = WorkerPool()
        self.workers.warm_up()
        self._dask: Executor | None = None
        self._current = ExitStack()
        self._progress: Progress | None = None
        self._unreported: list[Job] = []
        self.open_lasting()
        shell.events.register("post_run_cell", self._after_cell)
        atexit.register(self._release)

    def open_lasting(self, **options: Any) -> None:
        self._switch(ExitStack(), options)

    def open_throw_away(self, **options: Any) -> None:
        from shufflelab_engine.scratch import Scratch

        with ExitStack() as resources:
            home = Scratch()
            resources.callback(lambda: home.close())  # This also keeps it from being collected.
            self._switch(resources, {"home": home.path, "user": LESSON_USER} | options)
        self.cluster.hdfs.makedirs(".", exist_ok=True)

    def connect(self, dask: object) -> str:
        """Run this cluster's tasks, and later clusters', on Dask. Says where that is."""
        executor = connect_to_dask(dask)
        self._run_on(executor)
        workers = executor.workers()
        counts = f"{len(workers)} worker(s), {sum(workers.values())} thread(s)"
        return f"Tasks run on Dask at {executor.address}: {counts}."

    def disconnect(self) -> str:
        self._run_on(None)
        return "Tasks run on this machine."

    def job(self, number: int) -> Job:
        """A past job by its number, or counting back from -1."""
        numbers = list(self.history)
        number = numbers[number] if -len(numbers) <= number < 0 else number
        if number not in self.history:
            raise ShufflelabError(f"There is no job {number}. %cluster history lists them.")
        return self.history[number]

    def close(self) -> None:
        self.shell.events.unregister("post_run_cell", self._after_cell)
        atexit.unregister(self._release)
        self._release()

    def _release(self) -> None:
        self._current.close()
        self.workers.close()
        if self._dask:
            self._dask.close()

    def _run_on(self, dask: Executor | None) -> None:
        old, self._dask = self._dask, dask
        self.cluster.parts.run_on(dask or self.workers)
        if old:
            old.close()

    def _switch(self, resources: ExitStack, options: dict[str, Any]) -> None:
        """The old cluster goes only once the new one has opened."""
        cluster = resources.enter_context(Cluster(workers=self._dask or self.workers, **options))
        resources.enter_context(cluster.events.listening(self._on_event))
        self._current.close()
        self._current, self.history = resources.pop_all(), {}
        self.cluster = self.shell.user_ns["cluster"] = cluster
        cluster.hdfs.register()
        if sys.platform != "win32":
            os.environ.update(cluster.command_environment())

    def _on_event(self, event: object) -> None:
        from shufflelab.views.progress import Progress
        from shufflelab_engine.insight.job import Job
        from shufflelab_engine.runtime.record import JobEnded

        if hasattr(self.shell, "kernel"):
            self._progress = self._progress or Progress()
            self._progress(event)
        if isinstance(event, JobEnded) and event.run.state == "succeeded":
            job = self.history[max(self.history, default=0) + 1] = Job.of(event.run)
            self._forget_old_jobs()
            if threading.current_thread() is not threading.main_thread():
                self._unreported.append(job)

    def _forget_old_jobs(self) -> None:
        for number in list(self.history)[:-_KEPT_JOBS]:
            del self.history[number]
        size = 0
        for job in reversed(self.history.values()):
            if size > _KEPT_SHUFFLE_BYTES and job.has_shuffle:
                job.release_shuffle()
            size += job.shuffle_bytes

    def _after_cell(self, _: object) -> None:
        """A job that a shell command ran gets the same report as a magic's."""
        if self._progress:
            self._progress.next_cell()
        jobs, self._unreported = self._unreported, []
        if jobs:
            from shufflelab.views.report import show_jobs

            show_jobs(jobs)
