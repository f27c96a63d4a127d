"""A path as the user typed it, on whichever file system it names."""

import fnmatch
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, BinaryIO, cast

from shufflelab_engine.formats.storage import TooManyAlternativesError, expand_braces
from shufflelab_engine.hdfs.filesystem import HdfsFileSystem

_URL_START = re.compile(r"[a-zA-Z][\w+.-]+://[^/]*|(?:file|hdfs):")
_GLOB = re.compile(r"[*?\[\\]")

MISSING, EXISTS = "No such file or directory", "File exists"
IS_DIRECTORY, NOT_DIRECTORY = "Is a directory", "Is not a directory"


class PathError(OSError):
    """Worded as Hadoop's shell words it."""

    def __init__(self, place: object, problem: str, target: object = None) -> None:
        super().__init__(f"`{place}'" + (f" to `{target}'" if target else "") + f": {problem}")


@dataclass
class Place:
    text: str
    filesystem: Any = field(repr=False)
    path: str
    means_directory: bool = False
    """It was typed with a slash or a dot at its end."""

    def __str__(self) -> str:
        return self.text

    @cached_property
    def details(self) -> dict[str, Any] | None:
        try:
            details: dict[str, Any] = self.filesystem.info(self.path)
        except FileNotFoundError, NotADirectoryError:
            return None
        return details

    @property
    def info(self) -> dict[str, Any]:
        if self.details is None:
            raise PathError(self, MISSING)
        return self.details

    @property
    def in_hdfs(self) -> bool:
        return isinstance(self.filesystem, HdfsFileSystem)

    @property
    def is_directory(self) -> bool:
        return self.details is not None and self.details["type"] == "directory"

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def uri(self) -> str:
        return str(self.filesystem.unstrip_protocol(self.path))

    def hdfs_path(self) -> str:
        if not self.in_hdfs:
            raise PathError(self, "This works only on HDFS")
        return self.path

    def open(self) -> BinaryIO:
        if self.info["type"] == "directory":
            raise PathError(self, IS_DIRECTORY)
        return cast(BinaryIO, self.filesystem.open(self.path, "rb"))

    def child(self, name: str) -> Place:
        text = name if self.text == "." else posixpath.join(self.text, name)
        return Place(text, self.filesystem, posixpath.join(self.path, name))

    def children(self) -> list[Place]:
        found = []
        for details in self.filesystem.ls(self.path, detail=True):
            found.append(self.child(posixpath.basename(details["name"].rstrip("/"))))
            if not details.get("islink"):
                found[-1].details = details
        return sorted(found, key=lambda child: child.path)

    def walk(self) -> Iterator[Place]:
        """Itself, then everything below it, each directory before its contents."""
        yield self
        for child in self.children() if self.is_directory else ():
            yield from child.walk()


def tidy(text: str) -> str:
    """Hadoop's normal form: no doubled or final slash, and no dots that can be resolved."""
    start = found[0] if (found := _URL_START.match(text)) else ""
    rest = re.sub("/+", "/", text[len(start) :])
    return start + (posixpath.normpath(rest) if rest else "")


def matches(pattern: Place) -> list[Place]:
    """What a glob names. A name that exists means itself, whatever characters it holds."""
    if pattern.details is not None:
        return [pattern]
    found = {
        place.path: place
        for text, path in zip(
            _alternatives(pattern.text), _alternatives(pattern.path), strict=False
        )
        for place in _match(Place(text, pattern.filesystem, path))
    }
    return [found[path] for path in sorted(found)]


def _alternatives(pattern: str) -> list[str]:
    try:
        return expand_braces(pattern)
    except TooManyAlternativesError as error:
        raise PathError(pattern, str(error)) from None


def _match(pattern: Place) -> list[Place]:
    """Match name by name, from the first one that the user typed with a wildcard."""
    text, path, names = pattern.text, pattern.path, list[str]()
    while _GLOB.search(text) and posixpath.basename(text) == posixpath.basename(path) != "":
        names.append(posixpath.basename(path))
        start = found[0] if (found := _URL_START.match(text)) else ""
        text, path = start + posixpath.dirname(text[len(start) :]), posixpath.dirname(path)
    places = [Place(text or os.curdir, pattern.filesystem, path)]
    for name in reversed(names):
        parents = [place for place in places if place.is_directory]
        if _GLOB.search(name):
            places = [
                c for parent in parents for c in parent.children() if name_matches(c.name, name)
            ]
        else:
            places = [parent.child(name) for parent in parents]
    return [place for place in places if place.details is not None]


def name_matches(name: str, pattern: str) -> bool:
    translated = (
        re.sub(r"\\(.)", r"[\1]", one.replace("[^", "[!")) for one in _alternatives(pattern)
    )
    return any(fnmatch.fnmatchcase(name, one) for one in translated)
