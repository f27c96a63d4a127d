"""The distributed cache: the files and archives that a job's tasks find in their directory."""

import os
import posixpath
import shutil
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from shufflelab_engine.commands.dfs import places
from shufflelab_engine.commands.dfs.places import Place
from shufflelab_engine.commands.dfs.shell import Shell, UsageError
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.scratch import Scratch


def ship(call: Invocation, files: Iterable[str], archives: Iterable[str]) -> Scratch:
    """Each is a local path or a URL, and may end in #NAME. It lasts as long as the result does."""
    cache, downloads = Scratch(), Scratch()
    for source, name in _named(call, files):
        _copy(source, cache.path / name)
    for source, name in _named(call, archives):
        _copy(source, archive := downloads.path / name)
        _unpack(archive, cache.path / name, source)
    return cache


def _named(call: Invocation, entries: Iterable[str]) -> Iterator[tuple[Place, str]]:
    shell, seen = Shell(call, call.name, {}), dict[str, str]()
    for entry in entries:
        text, _, alias = (
            (entry, "", "") if os.path.exists(call.local(entry)) else entry.partition("#")
        )
        try:
            found = places.matches(shell.place(text, local=True))
        except UsageError as error:
            raise ShufflelabError(str(error)) from None
        if not found:
            raise ShufflelabError(f"File {text} does not exist or is not readable.")
        for source in found:
            if (name := posixpath.basename(alias or source.name)) in ("", ".", ".."):
                raise ShufflelabError(f"{entry} needs a name for tasks to use: {text}#NAME")
            if name not in seen:
                yield source, name
            if seen.setdefault(name, source.uri) != source.uri:
                raise ShufflelabError(
                    f"{seen[name]} and {source.uri} would both be called {name}. "
                    f"Rename one: {source}#OTHER"
                )


def _copy(source: Place, target: Path) -> None:
    if source.is_directory:
        target.mkdir()
        for child in source.children():
            _copy(child, target / child.name)
        return
    with source.open() as stream, target.open("xb") as copy:
        shutil.copyfileobj(stream, copy)
    target.chmod(0o700)


def _unpack(archive: Path, target: Path, source: Place) -> None:
    try:
        if tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                tar.extractall(target, filter="data")
        else:
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(target)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise ShufflelabError(
            f"Cannot unpack {source} as a zip, jar or tar file: {error}"
        ) from None
