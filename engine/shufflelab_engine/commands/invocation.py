"""One call of a command."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Self

from shufflelab_engine.parts import Parts


@dataclass(frozen=True)
class Invocation:
    """Commands share a process, so they use these and never the process's own."""

    parts: Parts
    name: str
    arguments: Sequence[str]
    directory: Path
    environment: Mapping[str, str]
    stdin: io.BufferedIOBase | BinaryIO
    stdout: io.BufferedIOBase | BinaryIO
    stderr: io.BufferedIOBase | BinaryIO
    interactive: bool = False
    """Whether standard input is a terminal."""

    def print(self, text: str = "", end: str = "\n") -> None:
        self.stdout.write(os.fsencode(text + end))

    def warn(self, text: str = "", end: str = "\n") -> None:
        self.stderr.write(os.fsencode(text + end))

    def log(self, source: str, text: str, level: str = "INFO") -> None:
        """A line on standard error in log4j's layout."""
        now = datetime.now()
        self.warn(f"{now:%Y-%m-%d %H:%M:%S},{now.microsecond // 1000:03} {level} {source}: {text}")

    def local(self, path: str) -> Path:
        """A path on the host's disk, as the caller means it."""
        return self.directory / path

    def with_arguments(self, arguments: Sequence[str]) -> Self:
        return replace(self, arguments=arguments)
