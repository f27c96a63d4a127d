"""The NameNode as a process: its edit log, checkpoints, safe mode and standby.

It is a model. The namespace itself is always safe in the database, and whether the NameNode is
running is not stored, so a cluster always opens with one.
"""

from shufflelab_engine.hdfs.history import History
from shufflelab_engine.home import Home

CHECKPOINT_SECONDS = 3600
CHECKPOINT_EDITS = 1_000_000
SAFE_MODE_EXTENSION_SECONDS = 30

_SCHEMA = """
CREATE TABLE IF NOT EXISTS edits (
    txid INTEGER PRIMARY KEY AUTOINCREMENT, operation TEXT NOT NULL, path TEXT NOT NULL
);
"""


class SafeModeError(OSError):
    pass


class Journal:
    def __init__(self, home: Home, history: History) -> None:
        self._home, self._history = home, history
        self.running = True
        self.starting = False
        """In the safe mode of a start, which ends by itself."""
        self.reported_at: float | None = None
        """When, during a start, enough blocks had been reported."""
        home.create_tables(_SCHEMA)

    @property
    def active(self) -> str:
        return str(self._home.setting("active_namenode", "nn1"))

    @property
    def safe_mode(self) -> bool:
        return self.starting or bool(self._home.setting("safe_mode", False))

    def describe_safe_mode(self) -> str:
        self.check_running()
        return f"Safe mode is {'ON' if self.safe_mode else 'OFF'}"

    def check_running(self) -> None:
        if not self.running:
            raise ConnectionRefusedError(
                "Call to localhost:9000 failed on connection exception: Connection refused. "
                'The NameNode is stopped: run start-dfs.sh, or cluster.start("namenode").'
            )

    def check_writable(self, action: str) -> None:
        self.check_running()
        if self.safe_mode:
            raise SafeModeError(f"Cannot {action}. Name node is in safe mode.")

    def append(self, operation: str, path: str) -> None:
        [(txid,)] = self._home.query(
            "INSERT INTO edits VALUES (NULL, ?, ?) RETURNING txid", operation, path
        )
        if txid % CHECKPOINT_EDITS == 0:
            self.checkpoint()

    def edits(self) -> list[tuple[int, str, str]]:
        """Those since the last checkpoint."""
        return self._home.query("SELECT * FROM edits ORDER BY txid")

    def checkpoint(self) -> None:
        with self._home.transaction():
            count, last = self._pending()
            if count:
                self._home.query("DELETE FROM edits")
                self._home.set_setting("fsimage", last)
                text = f"The Secondary NameNode merged {count:,} edit(s) into {self._image()}."
                self._history.record("checkpoint", "namenode", text)

    def set_safe_mode(self, on: bool) -> None:
        self.check_running()
        with self._home.transaction():
            if on != self.safe_mode:
                text = "Safe mode is ON: reads only." if on else "Safe mode is OFF."
                self._history.record("safe-mode-on" if on else "safe-mode-off", "namenode", text)
            self._home.set_setting("safe_mode", on)
            self.starting = False

    def stop(self) -> None:
        if self.running:
            self.running = False
            text = f"The NameNode {self.active} stopped. No file can be found until one runs."
            self._history.record("killed", "namenode", text)

    def start(self) -> None:
        if self.running:
            return
        self.running, self.starting, self.reported_at = True, True, None
        self._home.set_setting("safe_mode", False)
        self._history.record(
            "started",
            "namenode",
            f"The NameNode {self.active} loaded {self._image()} and replayed "
            f"{self._pending()[0]:,} edit(s). It stays in safe mode until "
            f"{SAFE_MODE_EXTENSION_SECONDS} s after 99.9% of the blocks are reported.",
        )

    def fail_over(self) -> None:
        old, new = self.active, "nn2" if self.active == "nn1" else "nn1"
        self._home.set_setting("active_namenode", new)
        self.running, self.starting = True, False
        self._history.record(
            "failover",
            "namenode",
            f"The standby {new} took over from {old}. It had followed the edit log and the "
            "block reports, so it replays nothing and needs no safe mode.",
        )

    def _pending(self) -> tuple[int, int]:
        [(count, last)] = self._home.query("SELECT count(*), max(txid) FROM edits")
        return count, last

    def _image(self) -> str:
        return f"fsimage_{self._home.setting('fsimage', 0):019}"
