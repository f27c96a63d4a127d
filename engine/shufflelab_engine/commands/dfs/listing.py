"""Commands that describe files: ls, du, df, count, stat, test and find."""

import re
import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from shufflelab_engine.commands.dfs.places import Place, matches, name_matches
from shufflelab_engine.commands.dfs.shell import Shell, UsageError, aligned
from shufflelab_engine.hdfs.filesystem import URI
from shufflelab_engine.hdfs.inodes import Usage
from shufflelab_engine.hdfs.permissions import READ, WRITE, mode_text
from shufflelab_engine.parts import Parts
from shufflelab_engine.sizes import format_size


def ls(shell: Shell) -> None:
    listing = _Listing(shell)
    for place in shell.expand(shell.operands or ["."]):
        with shell.reporting():
            if place.is_directory and "d" not in shell.flags:
                shell.print_lines(listing.contents(place))
            else:
                shell.print_lines(listing.lines([place]))


class _Listing:
    """Columns only ever widen, as the listing goes from one directory to the next."""

    def __init__(self, shell: Shell) -> None:
        self._shell, self._flags, self._widths = shell, shell.flags, [3, 0, 0, 10]

    def contents(self, directory: Place) -> Iterator[str]:
        children, flags = directory.children(), self._flags
        if field := "mtime" if "t" in flags else "size" if "S" in flags else "":
            sign = 1 if "r" in flags else -1
            children.sort(key=lambda child: sign * child.info.get(field, 0))
        elif "r" in flags:
            children.reverse()
        if children and not flags.keys() & {"R", "C"}:
            yield f"Found {len(children)} items"
        yield from self.lines(children, descend="R" in flags)

    def lines(self, places: list[Place], descend: bool = False) -> Iterator[str]:
        facts = [_facts(place) for place in places]
        for one in facts:
            cells = one["replication"], one["owner"], one["group"], one["size"]
            self._widths = list(map(max, self._widths, (len(str(cell)) for cell in cells)))
        for place, one in zip(places, facts, strict=True):
            name = re.sub(r"[\x00-\x1f\x7f]", "?", place.text) if "q" in self._flags else place.text
            yield name if "C" in self._flags else f"{self._columns(place, one)} {name}"
            if descend and place.is_directory:
                with self._shell.reporting():
                    yield from self.contents(place)

    def _columns(self, place: Place, facts: dict[str, Any]) -> str:
        replicas, owner, group, size = self._widths
        return (
            f"{mode_text(facts['mode'], place.is_directory)}{'+' if facts.get('acl') else ' '}"
            f"{'-' if place.is_directory else facts['replication']:>{replicas}} "
            f"{facts['owner']:{owner}} {facts['group']:{group}} "
            f"{_size(self._shell, facts['size']):>{size}} "
            f"{datetime.fromtimestamp(facts['mtime']):%Y-%m-%d %H:%M}"
        )


def disk_usage(shell: Shell) -> None:
    header = ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"]
    rows = [header] if "v" in shell.flags else []

    def measure(place: Place) -> None:
        for one in place.children() if place.is_directory and "s" not in shell.flags else [place]:
            usage = _usage(shell, one)
            rows.append([_size(shell, usage.size), _size(shell, usage.space), one.text])

    shell.each(shell.expand(shell.operands or ["."]), measure)
    shell.print_lines(aligned(rows))


def capacity(parts: Parts) -> tuple[int, int]:
    """HDFS's capacity and what it holds. Its nodes share what is free on the home's disk."""
    used = sum(size for _, size in parts.namenode.datanodes.usage().values())
    return used + shutil.disk_usage(parts.home.path).free, used


def free_space(shell: Shell) -> None:
    rows = [["Filesystem", "Size", "Used", "Available", "Use%"]]
    for place in shell.expand(shell.operands or ["/"]):
        total, used = (
            capacity(shell.call.parts) if place.in_hdfs else shutil.disk_usage(place.path)[:2]
        )
        sizes = (_size(shell, size) for size in (total, used, total - used))
        rows.append([URI if place.in_hdfs else "file:///", *sizes, f"{used / (total or 1):.0%}"])
    if len(rows) > 1:
        shell.print_lines(aligned(rows, right=range(1, 5)))


def count(shell: Shell) -> None:
    quotas, totals = bool(shell.flags.keys() & {"q", "u"}), "u" not in shell.flags
    widths = [12, 15, 15, 15] * quotas + [12, 12, 18] * totals

    def show(limits: list[str], sums: list[str], name: str) -> None:
        cells = map(str.rjust, limits * quotas + sums * totals, widths)
        shell.print(" ".join([*cells, name]))

    def limit(quota: int | None, used: int) -> list[str]:
        return (
            ["none", "inf"] if quota is None else [_size(shell, n) for n in (quota, quota - used)]
        )

    def measure(place: Place) -> None:
        usage = _usage(shell, place)
        inode = shell.namenode.stat(place.path) if place.in_hdfs else None
        names = limit(inode.name_quota if inode else None, usage.directories + usage.files)
        space = limit(inode.space_quota if inode else None, usage.space)
        show(names + space, [_size(shell, total) for total in usage[:3]], place.text)

    if "v" in shell.flags:
        limits = ["QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"]
        show(limits, ["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"], "PATHNAME")
    shell.each(shell.expand(shell.operands), measure)


def stat(shell: Shell) -> None:
    pattern = shell.operands.pop(0) if "%" in shell.operands[0] else "%y"
    if not shell.operands:
        raise UsageError("Not enough arguments: expected 1 but got 0")

    def describe(place: Place) -> None:
        facts = _facts(place)
        time = f"{datetime.fromtimestamp(facts['mtime'], UTC):%Y-%m-%d %H:%M:%S}"
        fields = {
            "a": f"{facts['mode'] & 0o1777:o}",
            "A": mode_text(facts["mode"], False)[1:],
            "b": facts["size"],
            "o": facts["block_size"],
            "r": facts["replication"],
            "F": "directory" if place.is_directory else "regular file",
            "n": place.name,
            "u": facts["owner"],
            "g": facts["group"],
            "x": time,
            "y": time,
            **dict.fromkeys("XY", int(facts["mtime"] * 1000)),
        }
        shell.print(re.sub("%(.?)", lambda found: str(fields.get(found[1], found[1])), pattern))

    shell.each(shell.expand(shell.operands), describe)


def test(shell: Shell) -> None:
    def may(place: Place, access: int) -> bool:
        try:
            shell.namenode.permissions.check(place.hdfs_path(), access)
        except PermissionError:
            return False
        return True

    tests: dict[str, Callable[[Place], bool]] = {
        "-e": lambda place: True,
        "-d": lambda place: place.is_directory,
        "-f": lambda place: not place.is_directory,
        "-s": lambda place: place.info["size"] > 0,
        "-z": lambda place: place.info["size"] == 0,
        "-r": lambda place: may(place, READ),
        "-w": lambda place: may(place, WRITE),
    }
    flags = [operand for operand in shell.operands if operand.startswith("-")]
    paths = [operand for operand in shell.operands if operand not in flags]
    if unknown := [flag for flag in flags if flag not in tests]:
        raise UsageError(f"Illegal option {unknown[0]}")
    if len(paths) != 1:
        amount = "Too many" if paths else "Not enough"
        raise UsageError(f"{amount} arguments: expected 1 but got {len(paths)}")
    if len(flags) != 1:
        raise UsageError("Only one test flag is allowed" if flags else "No test flag given")
    found = matches(shell.place(paths[0]))
    shell.failed = not found or not all(map(tests[flags[0]], found))


def find(shell: Shell) -> None:
    words, paths, ending = shell.operands, [], "\n"
    patterns: list[tuple[Callable[[str], str], str]] = []
    while words and not words[0].startswith("-"):
        paths.append(words.pop(0))
    while words:
        match words.pop(0):
            case "-name" | "-iname" as word if words:
                patterns.append((str if word == "-name" else str.lower, words.pop(0)))
            case "-print" | "-print0" as word:
                ending = "\n" if word == "-print" else "\0"
            case word if word not in ("-a", "-and"):
                raise OSError(f"Unexpected argument: {word}")

    def search(root: Place) -> None:
        wanted = (
            place.text + ending
            for place in root.walk()
            if all(name_matches(fold(place.name), fold(pattern)) for fold, pattern in patterns)
        )
        shell.call.print("".join(wanted), end="")

    shell.each(shell.expand(paths or ["."]), search)


def _facts(place: Place) -> dict[str, Any]:
    """Other file systems say less about a file than HDFS does."""
    info = place.info
    owners = {"owner": str(info.get("uid", "")), "group": str(info.get("gid", ""))}
    return {"replication": 1, "block_size": 2**25, "mode": 0o666, "mtime": 0} | owners | info


def _usage(shell: Shell, place: Place) -> Usage:
    if place.in_hdfs:
        if not shell.namenode.permissions.privileged:
            shell.namenode.tree(place.path)
        return shell.namenode.inodes.usage(place.path)
    tree = list(place.walk())
    sizes = [one.info["size"] for one in tree if not one.is_directory]
    return Usage(len(tree) - len(sizes), len(sizes), sum(sizes), sum(sizes))


def _size(shell: Shell, size: int) -> str:
    return format_size(size) if "h" in shell.flags else str(size)
