"""What has happened to the cluster, kept in its home and announced as it happens."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from shufflelab_engine.events import Events
from shufflelab_engine.home import Home

_SCHEMA = """
CREATE TABLE IF NOT EXISTS history (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
    text TEXT NOT NULL
);
"""
_EVENTS_KEPT = 10_000


@dataclass(frozen=True)
class ClusterEvent:
    time: float
    """Seconds on the cluster's clock."""
    kind: str
    subject: str
    """The node, path or job that it is about."""
    text: str

    def __str__(self) -> str:
        minutes, seconds = divmod(int(self.time), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}  {self.text}"


class Happenings(list[ClusterEvent]):
    """Events in order, shown a line each."""

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "Nothing changed."


class History:
    def __init__(self, home: Home, events: Events) -> None:
        self._home, self._events = home, events
        home.create_tables(_SCHEMA)

    def record(self, kind: str, subject: str, text: str, time: float | None = None) -> None:
        with self._home.transaction():
            time = float(self._home.setting("clock", 0)) if time is None else time
            [(number,)] = self._home.query(
                "INSERT INTO history VALUES (NULL, ?, ?, ?, ?) RETURNING id",
                *(time, kind, subject, text),
            )
            self._home.query("DELETE FROM history WHERE id <= ?", number - _EVENTS_KEPT)
            event = ClusterEvent(time, kind, subject, text)
            self._home.after_commit(partial(self._events.emit, event))

    def read(self, after: int = 0) -> Happenings:
        rows = self._home.query(
            "SELECT time, kind, subject, text FROM history WHERE id > ? ORDER BY id", after
        )
        return Happenings(ClusterEvent(*row) for row in rows)

    @contextmanager
    def watching(self) -> Iterator[Happenings]:
        """A list that, at the end, holds what was recorded meanwhile."""
        [(last,)] = self._home.query("SELECT coalesce(max(id), 0) FROM history")
        happenings = Happenings()
        yield happenings
        happenings += self.read(last)
