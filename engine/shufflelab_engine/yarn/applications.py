"""The job history: what `yarn application`, `yarn logs` and `mapred job` read."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.home import Home

_CLUSTER_TIMESTAMP = 1_700_000_000_000
_JOBS_KEPT = 200
_SCHEMA = "CREATE TABLE IF NOT EXISTS jobs (number INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT)"


@dataclass
class Application:
    number: int
    name: str
    user: str
    queue: str
    maps: int
    reducers: int
    state: str = "running"
    started: float = field(default_factory=time.time)
    finished: float = 0.0
    maps_done: int = 0
    reducers_done: int = 0
    diagnostics: str = ""
    counters: list[tuple[str, str, int]] = field(default_factory=list)
    logs: list[tuple[str, str, str]] = field(default_factory=list)
    """The attempt, the node and the text, for attempts that printed or failed."""

    @property
    def job_id(self) -> str:
        return f"job_{_CLUSTER_TIMESTAMP}_{self.number:04}"

    @property
    def id(self) -> str:
        return self.job_id.replace("job", "application")


class Applications:
    """A running job is seen, and can be killed, only from the process that runs it."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._running: dict[int, tuple[Application, Future[None]]] = {}
        home.create_tables(_SCHEMA)

    def submit(self, application: Application) -> Future[None]:
        """Number the application. The future completes if somebody kills it."""
        with self._home.transaction():
            [(number,)] = self._home.query("INSERT INTO jobs VALUES (NULL, NULL) RETURNING number")
        killed: Future[None] = Future()
        application.number, self._running[number] = number, (application, killed)
        return killed

    def finish(self, application: Application) -> None:
        application.finished = time.time()
        self._running.pop(application.number, None)
        record = json.dumps(asdict(application))
        self._home.query("REPLACE INTO jobs VALUES (?, ?)", application.number, record)
        self._home.query("DELETE FROM jobs WHERE number <= ?", application.number - _JOBS_KEPT)

    def all(self) -> list[Application]:
        rows = self._home.query("SELECT record FROM jobs WHERE record IS NOT NULL")
        found = [Application(**json.loads(record)) for (record,) in rows]
        found += [application for application, _ in tuple(self._running.values())]
        return sorted(found, key=lambda application: application.number)

    def named(self, name: str) -> Application:
        for application in self.all():
            if name in (application.id, application.job_id):
                return application
        raise ShufflelabError(
            f"Application with id '{name}' doesn't exist. "
            "List them with: yarn application -list -appStates ALL"
        )

    def kill(self, application: Application) -> bool:
        """False if it had already finished."""
        if (entry := self._running.get(application.number)) and not entry[1].done():
            entry[1].set_result(None)
        return entry is not None


def counters_report(counters: Sequence[tuple[str, str, int]]) -> str:
    """Hadoop's layout: its own groups first, then the user's, then the formats'."""
    first, last = ("File System", "Job Counters", "Map-Reduce"), ("File Input", "File Output")

    def rank(group: str) -> tuple[int, str]:
        return (0 if group.startswith(first) else 2 if group.startswith(last) else 1), group

    lines = [f"Counters: {len(counters)}"]
    for group in sorted({group for group, _, _ in counters}, key=rank):
        members = [f"\t\t{name}={amount}" for of, name, amount in counters if of == group]
        lines += [f"\t{group}", *(sorted(members) if rank(group)[0] == 1 else members)]
    return "\n".join(lines)
