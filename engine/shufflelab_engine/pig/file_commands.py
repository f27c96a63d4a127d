"""Grunt's file commands, most of which are `hadoop fs` under another name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.storage import Paths

if TYPE_CHECKING:
    from shufflelab_engine.pig.interpreter import Interpreter

_AS_FS = {
    "rm": ["-rm", "-r"],
    "rmf": ["-rm", "-r", "-f"],
    "mkdir": ["-mkdir", "-p"],
    "cp": ["-cp"],
    "mv": ["-mv"],
    "copyfromlocal": ["-copyFromLocal"],
    "copytolocal": ["-copyToLocal"],
}
_FROM_LOCAL = ("-put", "-copyFromLocal", "-moveFromLocal", "-appendToFile")
_TO_LOCAL = ("-get", "-copyToLocal", "-getmerge")
_VALUE_FIRST = ("-chmod", "-chown", "-chgrp", "-setrep", "-truncate", "-help", "-usage")


def run(pig: Interpreter, name: str, arguments: Sequence[str]) -> None:
    workspace = pig.definitions.workspace
    here = workspace.url(arguments[0] if arguments else ".")
    match name:
        case "cat":
            for file in (f for path in arguments for f in Paths(workspace, path).files()):
                with file.open() as stream:
                    text = stream.read().decode(errors="replace")
                pig.show(text + "\n" * (text[-1:] not in "\n"))
        case "pwd":
            pig.show(workspace.storage.uri(workspace.url(".")) + "\n")
        case "cd":
            filesystem, path = workspace.storage.resolve(here)
            if arguments and not filesystem.isdir(path):
                raise PigError(2997, f"Directory {arguments[0]} does not exist.")
            current = workspace.storage.uri(here) if arguments else ""
            pig.definitions.workspace = replace(workspace, current=current)
        case "ls":
            _list(pig, here)
        case _:
            _fs(pig, [*_AS_FS.get(name, ()), *arguments])


def _list(pig: Interpreter, url: str) -> None:
    filesystem, path = pig.definitions.workspace.storage.resolve(url)
    if not filesystem.exists(path):
        raise PigError(2997, f"File or directory {url} does not exist.")
    for entry in sorted(filesystem.ls(path, detail=True), key=lambda entry: entry["name"]):
        size = f"<r {entry.get('replication', 1)}>\t{entry['size']}"
        details = "\t<dir>" if entry["type"] == "directory" else size
        pig.show(f"{filesystem.unstrip_protocol(entry['name'])}{details}\n")


def _fs(pig: Interpreter, arguments: Sequence[str]) -> None:
    done = pig.command(["hdfs", "dfs", *_located(pig, arguments)])
    if done.returncode:
        said = (done.stderr or done.stdout).strip()
        raise PigError(2997, f"fs command '{' '.join(arguments)}' failed. {said}")
    if not arguments[0].startswith("-rm"):
        pig.show(done.stdout)


def _located(pig: Interpreter, arguments: Sequence[str]) -> list[str]:
    """The arguments, with paths that start from Grunt's directory and its file system."""
    workspace, located = pig.definitions.workspace, list(arguments)
    if not arguments or not (workspace.local or workspace.current):
        return located
    verb, paths = arguments[0], [n for n, word in enumerate(arguments) if not word.startswith("-")]
    if verb in _FROM_LOCAL or verb in _TO_LOCAL:
        paths = paths[1:][-1:] if verb in _FROM_LOCAL else paths[:-1] or paths
    for n in paths[verb in _VALUE_FIRST :]:
        located[n] = workspace.url(arguments[n])
    is_implied = not paths and verb in ("-ls", "-du", *_FROM_LOCAL)
    return located + [workspace.url(".")] * is_implied
