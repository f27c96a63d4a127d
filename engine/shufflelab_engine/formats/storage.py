"""Locations that jobs read and write: paths in HDFS, and any fsspec URL beside them."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import fsspec

from shufflelab_engine import machines
from shufflelab_engine.credentials import has_password, without_secrets
from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.hdfs.filesystem import URI, HdfsFileSystem
from shufflelab_engine.scratch import Scratch

_FOREIGN_URL = re.compile(r"file:|(?!hdfs:)[a-zA-Z][\w+.-]+://")
_S3_URL = re.compile(r"(?i)s3[an]?://")
_ALTERNATIVES = re.compile(r"(?<!\\)\{([^{}]*)\}")
_MAX_ALTERNATIVES = 10_000
_LOCAL_BLOCK_SIZE = 32 * 2**20


class MissingInputError(ShufflelabError):
    pass


class TooManyAlternativesError(ShufflelabError):
    pass


class Storage:
    def __init__(self, hdfs: HdfsFileSystem) -> None:
        self.hdfs = hdfs

    def resolve(self, url: str) -> tuple[Any, str]:
        """The file system that a location is on, and its absolute path there."""
        if not _FOREIGN_URL.match(url):
            return self.hdfs, self.hdfs.absolute(url)
        if has_password(url):
            # Locations are printed, and stored in the metastore and the job history.
            raise ShufflelabError(
                f"{without_secrets(url)} has a password in it. Put that in the environment "
                "(for S3, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY) or in fsspec's settings."
            )
        if scheme := _S3_URL.match(url):
            return _s3(url), re.sub("/+", "/", url[scheme.end() :]).strip("/")
        try:
            filesystem, path = fsspec.url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise ShufflelabError(f"Cannot reach {url}: {error}") from None
        return filesystem, path

    def uri(self, url: str) -> str:
        filesystem, path = self.resolve(url)
        return str(filesystem.unstrip_protocol(path))

    def input_files(
        self, patterns: Iterable[str], recursive: bool = False, missing_ok: bool = False
    ) -> list[InputFile]:
        """The files that paths and globs name. Names that start with _ or . are skipped."""
        files: list[InputFile] = []
        for pattern in patterns:
            matches = [found for url in expand_braces(pattern) for found in self._match(url)]
            if not matches and not missing_ok:
                raise MissingInputError(
                    f"Input path does not exist: {self.uri(pattern)}.{self._hint(pattern)}"
                )
            for filesystem, details in matches:
                # One lock for a whole listing, which is also then of one moment.
                home = self.hdfs.namenode.home
                with home.transaction() if filesystem is self.hdfs else nullcontext():
                    files += self._files_at(filesystem, details, recursive)
        return files

    def _match(self, url: str) -> list[tuple[Any, dict[str, Any]]]:
        filesystem, path = self.resolve(url)
        if filesystem.exists(path):
            return [(filesystem, filesystem.info(path))]
        found = filesystem.glob(path, detail=True)
        shown = (name for name in sorted(found) if not is_hidden(name) and not name.endswith("/"))
        return [(filesystem, found[name]) for name in shown]

    def _files_at(
        self, filesystem: Any, details: dict[str, Any], recursive: bool
    ) -> Iterator[InputFile]:
        if details["type"] != "directory":
            yield self._input_file(filesystem, details)
            return
        for child in sorted(filesystem.ls(details["name"], detail=True), key=lambda c: c["name"]):
            if is_hidden(child["name"]):
                continue
            if child["type"] == "directory" and not recursive:
                raise ShufflelabError(
                    f"Not a file: {filesystem.unstrip_protocol(child['name'])}. "
                    f"To read the directories inside an input, name them: {details['name']}/*"
                )
            yield from self._files_at(filesystem, child, recursive)

    def _input_file(self, filesystem: Any, details: dict[str, Any]) -> InputFile:
        if filesystem is not self.hdfs:
            return self._foreign_file(filesystem, details["name"], details["size"])
        namenode = self.hdfs.namenode
        inode = namenode.stat(details["name"])
        return InputFile(URI + inode.path, inode.size, inode.block_size, namenode.locate(inode))

    def _foreign_file(self, filesystem: Any, path: str, size: int | None) -> InputFile:
        uri = filesystem.unstrip_protocol(path)
        if size is None or uri.startswith("memory:"):
            # No worker can read this process's memory, or split a stream of unknown length.
            copy = self._copies.path / hashlib.sha256(uri.encode()).hexdigest()
            filesystem.get_file(path, str(copy))
            return InputFile(uri, copy.stat().st_size, _LOCAL_BLOCK_SIZE, stored_at=str(copy))
        if uri.startswith("file:"):
            machines.offered.add(posixpath.normpath(path))
            filesystem = None
        return InputFile(uri, size, _LOCAL_BLOCK_SIZE, filesystem=filesystem, stored_at=path)

    @cached_property
    def _copies(self) -> Scratch:
        return Scratch()

    def _hint(self, pattern: str) -> str:
        filesystem, path = self.resolve(pattern)
        if filesystem is self.hdfs and fsspec.filesystem("file").exists(pattern):
            return (
                f" It is on the local disk: copy it in with `hdfs dfs -put {pattern}`, "
                f"or read it where it is as file:{pattern}"
            )
        parent, name = posixpath.split(path)
        siblings = filesystem.ls(parent, detail=False) if filesystem.isdir(parent) else []
        return did_you_mean(name, map(posixpath.basename, siblings))


def is_s3(filesystem: Any) -> bool:
    return "s3" in filesystem.protocol


def _s3(url: str) -> Any:
    try:
        from shufflelab_engine.formats.s3 import connect
    except ImportError as error:
        raise ShufflelabError(
            f"Cannot reach {url}: {error}. Install it: pip install 'shufflelab[s3]'"
        ) from None
    return connect()


def is_hidden(path: str) -> bool:
    return posixpath.basename(path).startswith(("_", "."))


def split_path_list(paths: str) -> list[str]:
    """Hadoop's comma-separated inputs. A comma inside {a,b} belongs to the glob."""
    return [path for path in re.split(r",(?![^{}]*\})", paths) if path]


def expand_braces(pattern: str) -> list[str]:
    """a{b,c} is ab and ac, in that order."""
    done, todo = [], [pattern]
    while todo:
        if not (group := _ALTERNATIVES.search(one := todo.pop())):
            done.append(one)
            continue
        before, after = one[: group.start()], one[group.end() :]
        todo += [before + part + after for part in reversed(group[1].split(","))]
        if len(done) + len(todo) > _MAX_ALTERNATIVES:
            raise TooManyAlternativesError(
                f"The pattern has over {_MAX_ALTERNATIVES:,} alternatives"
            )
    return done
