"""Where a script's paths lead."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shufflelab_engine.formats.storage import Storage
from shufflelab_engine.lifeline import run_tied
from shufflelab_engine.pig.errors import PigError


@dataclass(frozen=True)
class Workspace:
    """In local mode, as under `pig -x local`, data is on the host's disk."""

    storage: Storage
    directory: Path
    """Where scripts, UDFs and shipped files are found."""
    local: bool = False
    current: str = ""
    """Where `cd` has gone."""
    environment: Mapping[str, str] = field(default_factory=dict)

    def url(self, path: str) -> str:
        if path.startswith("file:"):
            return "file:" + (self.directory / re.sub(r"^file:(//)?", "", path)).as_posix()
        if "://" in path or path.startswith("hdfs:"):
            return path
        if self.local:
            start = self.directory / self.current.removeprefix("file://")
            return "file:" + posixpath.normpath((start / path).as_posix())
        return posixpath.join(self.current, path)

    def read(self, path: str, what: str) -> bytes:
        """A script, macro or UDF file: local, unless its name is a URL."""
        try:
            if "://" in path or path.startswith("file:"):
                filesystem, resolved = self.storage.resolve(self.url(path))
                return bytes(filesystem.cat_file(resolved))
            return (self.directory / path).read_bytes()
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or "No such file"
            raise PigError(
                101, f"Cannot read the {what} '{path}' in {self.directory}: {reason}."
            ) from None

    def read_text(self, path: str, what: str) -> str:
        return self.read(path, what).decode("utf-8-sig", "replace")

    def shell(self, line: str) -> str:
        """What a command of the host prints."""
        try:
            done = run_tied(line, shell=True, cwd=self.directory, env=self.environment)
        except ValueError as error:
            raise PigError(2997, f"Cannot run {line!r}: {error}.") from None
        if done.returncode:
            said = done.stderr.strip()
            raise PigError(
                2997, f"sh command '{line}' failed with exit status {done.returncode}. {said}"
            )
        return done.stdout
