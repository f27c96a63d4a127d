"""The table of file commands, and the reading of their options."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shufflelab_engine.commands.dfs import access, changing, copying, listing, reading
from shufflelab_engine.commands.dfs.shell import Shell, UsageError
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import parse_generic
from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.hdfs.inodes import umask
from shufflelab_engine.settings import umask_setting

_USAGE = "Usage: hadoop fs [generic options]"
_THREADS = "[-t <thread count>] [-q <thread pool queue size>]"
_BAD_USAGE = 255


@dataclass(frozen=True)
class Command:
    """Its flags are those in `usage`; one that a <word> follows takes a value."""

    run: Callable[[Shell], None]
    usage: str
    summary: str
    least: int = 1
    most: float = math.inf
    own_options: bool = False

    def parse(self, arguments: Sequence[str], shell: Shell) -> None:
        known = dict(re.findall(r"[\[|{ ]-([\w-]+)( [<a-zA-Z])?", self.usage))
        rest = list(arguments)
        while rest and re.match("-.", rest[0]) and not self.own_options:
            if (flag := rest.pop(0)[1:]) == "-":
                break
            if "-p[topax]" in self.usage and re.fullmatch("p[topax]+", flag):
                flag = "p"
            if flag not in known:
                raise UsageError(f"Illegal option -{flag}")
            shell.flags[flag] = rest.pop(0) if known[flag] and rest else ""
        if len(rest) < self.least:
            raise UsageError(f"Not enough arguments: expected {self.least} but got {len(rest)}")
        if len(rest) > self.most:
            raise UsageError(f"Too many arguments: expected {self.most} but got {len(rest)}")
        shell.operands = rest


def _explain(shell: Shell) -> None:
    """-usage and -help."""
    if not shell.operands and shell.name == "usage":
        return shell.print(_all_usages())
    for name in [operand.removeprefix("-") for operand in shell.operands] or COMMANDS:
        if name not in COMMANDS:
            raise UsageError(f"`{name}': Unknown command")
        command = COMMANDS[name]
        if shell.name == "usage":
            shell.print(f"{_USAGE} -{name} {command.usage}")
        else:
            shell.print(f"-{name} {command.usage} :\n  {command.summary}")


_PUT = Command(
    copying.put,
    f"[-f] [-p] [-l] [-d] {_THREADS} <localsrc> ... <dst>",
    "Copy local files in; - is standard input. -f overwrites, -p keeps modes and times.",
)
_GET = Command(
    copying.get,
    f"[-f] [-p] [-crc] [-ignoreCrc] {_THREADS} <src> ... <localdst>",
    "Copy files out to the local disk. -f overwrites.",
)
# fmt: off
COMMANDS = {
    "appendToFile": Command(copying.append, "[-n] <localsrc> ... <dst>",
        "Add local files, or standard input (-), to the end of a file."),
    "cat": Command(reading.cat, "[-ignoreCrc] <src> ...", "Print files."),
    "checksum": Command(reading.checksum, "[-v] <src> ...", "Print each file's checksum."),
    "chgrp": Command(access.chgrp, "[-R] GROUP PATH...", "Change the group.", 2),
    "chmod": Command(access.chmod, "[-R] <MODE[,MODE]... | OCTALMODE> PATH...",
        "Change permissions: 750, or u+x,go-w.", 2),
    "chown": Command(access.chown, "[-R] [OWNER][:[GROUP]] PATH...", "Change the owner.", 2),
    "concat": Command(copying.concat, "<target path> <src path> <src path> ...",
        "Move the contents of files to the end of the first.", 3),
    "copyFromLocal": _PUT,
    "copyToLocal": _GET,
    "count": Command(listing.count,
        "[-q] [-h] [-v] [-t [<storage type>]] [-u] [-x] [-e] [-s] <path> ...",
        "Count directories, files and bytes. -q adds quotas, -v a header."),
    "cp": Command(copying.copy, f"[-f] [-p | -p[topax]] [-d] {_THREADS} <src> ... <dst>",
        "Copy, also from one file system to another. -f overwrites.", 2),
    "createSnapshot": Command(changing.create_snapshot, "<snapshotDir> [<snapshotName>]",
        "Keep a read-only copy of a directory under its .snapshot.", 1, 2),
    "deleteSnapshot": Command(changing.delete_snapshot, "<snapshotDir> <snapshotName>",
        "Delete a snapshot.", 2, 2),
    "df": Command(listing.free_space, "[-h] [<path> ...]", "Show capacity and free space.", 0),
    "du": Command(listing.disk_usage, "[-s] [-h] [-v] [-x] <path> ...",
        "Show sizes, without and with replicas. -s sums up.", 0),
    "expunge": Command(changing.expunge, "[-immediate] [-fs <path>]",
        "Delete old checkpoints of the trash, and make a new one.", 0, 0),
    "find": Command(listing.find, "<path> ... <expression> ...",
        "Search by -name or -iname, and -print or -print0.", 0, own_options=True),
    "get": _GET,
    "getfacl": Command(access.get_acl, "[-R] <path>", "Show access control lists.", 1, 1),
    "getfattr": Command(access.get_attribute, "[-R] {-n name | -d} [-e en] <path>",
        "Show extended attributes.", 1, 1),
    "getmerge": Command(copying.merge, "[-nl] [-skip-empty-file] <src> <localdst>",
        "Join a directory's files into one local file.", 2),
    "head": Command(reading.head, "<file>", "Print a file's first kilobyte.", 1, 1),
    "help": Command(_explain, "[cmd ...]", "Describe commands.", 0, own_options=True),
    "ls": Command(listing.ls, "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [-e] [<path> ...]",
        "List. -R descends, -C shows only paths, -t and -S sort by time and size.", 0),
    "mkdir": Command(changing.mkdir, "[-p] <path> ...", "Make directories; -p makes parents too."),
    "moveFromLocal": Command(copying.move_in, "[-f] [-p] [-l] [-d] <localsrc> ... <dst>",
        "Copy local files in, then delete them."),
    "moveToLocal": Command(copying.move_out, "<src> <localdst>", "Hadoop has never had it.", 0),
    "mv": Command(changing.move, "<src> ... <dst>", "Move or rename.", 2),
    "put": _PUT,
    "renameSnapshot": Command(changing.rename_snapshot, "<snapshotDir> <oldName> <newName>",
        "Rename a snapshot.", 3, 3),
    "rm": Command(changing.remove, "[-f] [-r|-R] [-skipTrash] [-safely] <src> ...",
        "Delete, or move to the trash if fs.trash.interval is set. -r takes directories."),
    "rmdir": Command(changing.rmdir, "[--ignore-fail-on-non-empty] <dir> ...",
        "Delete empty directories."),
    "setfacl": Command(access.set_acl,
        "[-R] [{-b|-k} {-m|-x <acl_spec>} <path>]|[--set <acl_spec> <path>]",
        "Give named users and groups access: -m user:bob:r-x.", 2, own_options=True),
    "setfattr": Command(access.set_attribute, "{-n name [-v value] | -x name} <path>",
        "Set or remove an extended attribute.", 1, 1),
    "setrep": Command(changing.set_replication, "[-R] [-w] <rep> <path> ...",
        "Change the number of replicas.", 2),
    "stat": Command(listing.stat, "[format] <path> ...",
        "Print %n name, %b bytes, %o block size, %r replicas, %u %g owner, %a %A mode, %y time."),
    "tail": Command(reading.tail, "[-f] [-s <sleep interval>] <file>",
        "Print a file's last kilobyte; -f goes on as it grows.", 1, 1),
    "test": Command(listing.test, "-[defswrz] <path>",
        "Exit with 0 if the path exists (-e), is a directory (-d), is empty (-z), ...",
        own_options=True),
    "text": Command(reading.text, "[-ignoreCrc] <src> ...", "Print files, decompressed."),
    "touch": Command(changing.touch, "[-a] [-m] [-t TIMESTAMP (yyyyMMdd:HHmmss) ] [-c] <path> ...",
        "Set files' times, creating those that are missing."),
    "touchz": Command(changing.touchz, "<path> ...", "Create empty files."),
    "truncate": Command(changing.truncate, "[-w] <length> <path> ...", "Cut files short.", 2),
    "usage": Command(_explain, "[cmd ...]", "Show commands' options.", 0, own_options=True),
}
# fmt: on
_DEPRECATED = {"lsr": "ls -R", "dus": "du -s", "rmr": "-rm -r"}


def main(call: Invocation) -> int:
    generic = parse_generic(call)
    if not generic.rest:
        call.warn(_all_usages())
        return _BAD_USAGE
    typed, *arguments = generic.rest
    shell = Shell(call, name := typed[1:], generic.conf)
    if typed[:1] == "-" and (advice := _DEPRECATED.get(name)):
        call.warn(f"{name}: DEPRECATED: Please use '{advice}' instead.")
        name, *arguments = *advice.removeprefix("-").split(), *arguments
    if typed[:1] != "-" or name not in COMMANDS:
        hint = did_you_mean(typed, [f"-{known}" for known in COMMANDS]).strip()
        if typed in COMMANDS:
            hint = f"Did you mean -{typed}?  This command begins with a dash."
        call.warn("\n".join(filter(None, [f"{typed}: Unknown command", hint, _all_usages()])))
        return _BAD_USAGE
    command = COMMANDS[name]
    try:
        command.parse(arguments, shell)
        with shell.reporting(), umask.set(umask_setting(generic.conf)):
            command.run(shell)
    except UsageError as error:
        call.warn(f"{typed}: {error}\n{_USAGE} -{name} {command.usage}")
        return _BAD_USAGE
    return int(shell.failed)


def _all_usages() -> str:
    return "\n".join([_USAGE, *(f"\t[-{name} {one.usage}]" for name, one in COMMANDS.items())])
