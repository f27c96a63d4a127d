"""`hadoop distcp`: copies trees between file systems. The client does it, with no job."""

import posixpath

from shufflelab_engine.commands.dfs.places import Place
from shufflelab_engine.commands.dfs.shell import Shell, UsageError
from shufflelab_engine.commands.dfs.transfer import transferring
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import parse_generic
from shufflelab_engine.errors import ShufflelabError

_USAGE = "Usage: hadoop distcp [-update | -overwrite] [-p] [-m MAPS] <source>... <target>"


def main(call: Invocation) -> int:
    generic = parse_generic(call)
    shell, words, refresh = Shell(call, "distcp", generic.conf), generic.rest, ""
    while words and words[0].startswith("-"):
        match words.pop(0):
            case "-update" | "-overwrite" as refresh:
                shell.flags["f"] = ""
            case "-m" if words:
                words.pop(0)
            case flag if flag.startswith("-p"):
                shell.flags["p"] = ""
            case flag if flag not in ("-i", "-skipcrccheck"):
                raise ShufflelabError(f"distcp has no option {flag} here. {_USAGE}")
    if len(words) < 2:
        raise ShufflelabError(_USAGE)
    try:
        sources, target = list(shell.expand(words[:-1])), shell.place(words[-1])
    except UsageError as error:
        raise ShufflelabError(str(error)) from None
    into = target.is_directory or len(sources) > 1
    # -update and -overwrite copy a directory's contents, not the directory.
    roots = [
        (s, target.child(s.name) if into and not (refresh and s.is_directory) else target)
        for s in sources
    ]
    copied = skipped = 0
    with transferring(shell) as transfer:
        for source, copy in [pair for roots_pair in roots for pair in _pairs(*roots_pair)]:
            directory = copy.path if source.is_directory else posixpath.dirname(copy.path)
            copy.filesystem.makedirs(directory, exist_ok=True)
            if source.is_directory:
                continue
            if copy.details and refresh != "-overwrite" and (not refresh or _same(source, copy)):
                skipped += 1
            else:
                transfer.copy(source, copy)
                copied += 1
    call.log("tools.DistCp", f"Files Copied={copied}, Files Skipped={skipped}")
    return int(shell.failed)


def _pairs(source: Place, copy: Place) -> list[tuple[Place, Place]]:
    children = source.children() if source.is_directory else []
    return [(source, copy), *(pair for c in children for pair in _pairs(c, copy.child(c.name)))]


def _same(source: Place, copy: Place) -> bool:
    if source.info["size"] != copy.info["size"]:
        return False
    with source.open() as one, copy.open() as other:
        return all(data == other.read(len(data)) for data in iter(lambda: one.read(2**20), b""))
