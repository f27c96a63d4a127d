"""What every file command is given: its flags and operands, and a way to report a bad path."""

import errno
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import fsspec

from shufflelab_engine.cancellation import check_cancelled
from shufflelab_engine.commands.dfs import places
from shufflelab_engine.commands.dfs.places import PathError, Place
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.namenode import NameNode

_SCHEME = re.compile(r"(file|hdfs):|[a-zA-Z][\w+.-]+://")
_PROBLEMS = {errno.ENOTDIR: places.NOT_DIRECTORY, errno.ENOTEMPTY: "Directory is not empty"}


class UsageError(Exception):
    """Exits with 255, after the command's usage."""


@dataclass
class Shell:
    call: Invocation
    name: str
    conf: Mapping[str, str]
    flags: dict[str, str] = field(default_factory=dict)
    operands: list[str] = field(default_factory=list)
    failed: bool = False

    @property
    def namenode(self) -> NameNode:
        return self.call.parts.namenode

    def print(self, text: str) -> None:
        self.call.print(text)

    def print_lines(self, lines: Iterable[str]) -> None:
        self.call.print("".join(f"{line}\n" for line in lines), end="")

    def place(self, text: str, local: bool = False) -> Place:
        """With `local`, a path that names no file system is on the host's disk."""
        if not text or "\0" in text:
            raise UsageError("Can not create a Path from an empty string")
        scheme, default = _SCHEME.match(text), self.conf.get("fs.defaultFS", "")
        on_host = scheme[1] == "file" if scheme else local or default.startswith("file:")
        if on_host:
            path = os.path.abspath(self.call.local(re.sub(r"^file:(//[^/]*)?", "", text)))
            filesystem = fsspec.filesystem("file")
        else:
            filesystem, path = self.call.parts.storage.resolve(text)
        means_directory = text.endswith("/") or posixpath.basename(text) in (".", "..")
        return Place(places.tidy(text), filesystem, path, means_directory)

    def is_home(self, path: str) -> bool:
        return path == f"/user/{self.namenode.user}"

    def expand(self, texts: Iterable[str], local: bool = False) -> Iterator[Place]:
        """What the patterns name. One that names nothing is reported, and the rest go on."""
        for text in texts:
            found = []
            with self.reporting():
                pattern = self.place(text, local)
                found = places.matches(pattern)
                # The user's home is there as soon as it is needed.
                if not found and not (pattern.in_hdfs and self.is_home(pattern.path)):
                    raise PathError(text, places.MISSING)
            yield from found

    def each(self, found: Iterable[Place], action: Callable[[Place], object]) -> None:
        for place in list(found):
            check_cancelled()
            with self.reporting():
                action(place)

    def require_parent(self, place: Place) -> None:
        parent = place.path if place.means_directory else posixpath.dirname(place.path)
        if place.in_hdfs and self.is_home(parent):
            return
        if not place.filesystem.exists(parent):
            typed = place.text + "/" * place.means_directory
            uri = place.uri.replace("file:///", "file:/", 1)
            raise PathError(typed, f"{places.MISSING}: `{uri}'")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, ShufflelabError) as error:
            if isinstance(error, OSError) and error.errno and error.filename:
                problem = _PROBLEMS.get(error.errno, error.strerror or "")
                error = PathError(error.filename, problem)
            self.call.warn(f"{self.name}: {error}")
            self.failed = True


def whole_operand(text: str, what: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,18}", text):
        raise UsageError(f'For input string: "{text}". Illegal {what}: it must be a whole number')
    return int(text)


def aligned(rows: list[list[str]], right: Iterable[int] = ()) -> list[str]:
    """Columns two spaces apart."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if number in right else str.ljust for number in range(len(widths))]
    return [
        "  ".join(
            pad(cell, width) for cell, width, pad in zip(row, widths, pads, strict=True)
        ).rstrip()
        for row in rows
    ]
