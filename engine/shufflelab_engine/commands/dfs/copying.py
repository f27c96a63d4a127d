"""Commands that copy: put, get, cp, getmerge, appendToFile and concat."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from shufflelab_engine.commands.dfs import places
from shufflelab_engine.commands.dfs.places import PathError, Place
from shufflelab_engine.commands.dfs.shell import Shell
from shufflelab_engine.commands.dfs.transfer import Stream, pour, replacing, transferring
from shufflelab_engine.settings import block_size_setting, replication_setting


def put(shell: Shell, on_copied: Callable[[Place], None] = lambda source: None) -> None:
    target = destination(shell)
    if shell.operands != ["-"]:
        return _copy_all(shell, list(shell.expand(shell.operands, local=True)), target, on_copied)
    if not target.details:
        shell.require_parent(target)
    with transferring(shell) as transfer:
        transfer.write(shell.call.stdin, target.child("-") if target.is_directory else target)


def move_in(shell: Shell) -> None:
    texts = shell.operands[:-1] or shell.operands
    roots = [root for text in texts for root in places.matches(shell.place(text, local=True))]
    # Nothing beyond a link to a directory is deleted: it belongs to somewhere else.
    trees = [os.walk(root.path, topdown=False) for root in roots if not os.path.islink(root.path)]
    directories = [directory for tree in trees for directory, _, _ in tree]
    own = {*directories, *(root.path for root in roots if not root.is_directory)}

    def remove(source: Place) -> None:
        if source.path in own or os.path.dirname(source.path) in own:
            source.filesystem.rm_file(source.path)

    put(shell, remove)
    for directory in [] if shell.failed else directories:
        with suppress(OSError):
            if not os.path.samefile(directory, shell.call.directory):
                os.rmdir(directory)


def move_out(shell: Shell) -> None:
    raise OSError("Option '-moveToLocal' is not implemented yet.")


def get(shell: Shell) -> None:
    target = destination(shell, local=True)
    _copy_all(shell, list(shell.expand(shell.operands)), target)


def copy(shell: Shell) -> None:
    target = destination(shell)
    _copy_all(shell, list(shell.expand(shell.operands)), target)


def merge(shell: Shell) -> None:
    target = destination(shell, local=True)
    if target.is_directory:
        raise PathError(target, places.IS_DIRECTORY)
    sources = list(shell.expand(shell.operands))
    if shell.failed:
        return
    files = [one for s in sources for one in (s.children() if s.is_directory else [s])]
    target.filesystem.makedirs(os.path.dirname(target.path), exist_ok=True)
    with replacing(target) as merged:
        for file in files:
            if file.is_directory or ("skip-empty-file" in shell.flags and not file.info["size"]):
                continue
            with file.open() as stream:
                pour(stream, merged)
            if "nl" in shell.flags:
                merged.write(b"\n")


def append(shell: Shell) -> None:
    if len(shell.operands) < 2:
        raise OSError("missing destination argument")
    target = destination(shell)
    sources = [] if shell.operands == ["-"] else list(shell.expand(shell.operands, local=True))
    if shell.failed:
        return
    if target.is_directory:
        raise PathError(target, places.IS_DIRECTORY)
    sizes = {
        "block_size": block_size_setting(shell.conf),
        "replication": replication_setting(shell.conf),
    }
    with target.filesystem.open(target.hdfs_path(), "ab", **sizes) as file:
        if shell.operands == ["-"]:
            pour(shell.call.stdin, file)
        _pour_all(sources, file)


def concat(shell: Shell) -> None:
    found = list(shell.expand(shell.operands))
    if shell.failed or not found:
        return
    target, *sources = found
    if len({place.hdfs_path() for place in (target, *sources)}) <= len(sources):
        raise PathError(target, "A file cannot be concatenated twice, or onto itself")
    with shell.namenode.home.transaction():
        with target.filesystem.open(target.path, "ab") as file:
            _pour_all(sources, file)
        for source in sources:
            shell.namenode.delete(source.path)


def destination(shell: Shell, local: bool = False) -> Place:
    """Take the last operand off. With only one, the destination is the current directory."""
    pattern = shell.place(shell.operands.pop() if len(shell.operands) > 1 else ".", local)
    if (
        pattern.in_hdfs
        and shell.is_home(pattern.path)
        and not pattern.filesystem.exists(pattern.path)
    ):
        pattern.filesystem.makedirs(pattern.path, exist_ok=True)
    found = places.matches(pattern)
    if len(found) > 1:
        raise PathError(pattern, "Too many matches")
    return found[0] if found else pattern


def pairs(shell: Shell, sources: list[Place], target: Place) -> Iterator[tuple[Place, Place]]:
    """Each source with the path that it is to have."""
    if len(sources) > 1 and not target.is_directory:
        raise PathError(target, places.NOT_DIRECTORY if target.details else places.MISSING)
    if sources and not target.details:
        shell.require_parent(target)
    for source in sources:
        named = target.child(source.name) if target.is_directory else target
        with shell.reporting():
            if source.is_directory and source.filesystem is named.filesystem:
                if source.path == named.path:
                    raise PathError(source, "are identical", named)
                if named.path.startswith(source.path.rstrip("/") + "/"):
                    raise PathError(source, "is a subdirectory of itself", named)
            yield source, named


def _copy_all(
    shell: Shell,
    sources: list[Place],
    target: Place,
    on_copied: Callable[[Place], None] = lambda source: None,
) -> None:
    with transferring(shell, on_copied) as transfer:
        for source, named in pairs(shell, sources, target):
            with shell.reporting():
                transfer.copy(source, named)


def _pour_all(sources: list[Place], file: Stream) -> None:
    for source in sources:
        with source.open() as stream:
            pour(stream, file)
