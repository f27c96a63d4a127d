"""Commands that change the namespace: mkdir, mv, rm and its trash, touch, setrep, snapshots."""

import posixpath
import time
from contextlib import suppress
from datetime import datetime, timedelta

from shufflelab_engine.commands.dfs import places
from shufflelab_engine.commands.dfs.copying import destination, pairs
from shufflelab_engine.commands.dfs.places import PathError, Place
from shufflelab_engine.commands.dfs.shell import Shell, UsageError, whole_operand
from shufflelab_engine.hdfs.filesystem import URI
from shufflelab_engine.hdfs.snapshots import Snapshots
from shufflelab_engine.settings import block_size_setting, replication_setting, whole_setting

_CHECKPOINT = "%y%m%d%H%M%S"


def mkdir(shell: Shell) -> None:
    def make(place: Place) -> None:
        if place.details and not (place.is_directory and "p" in shell.flags):
            raise PathError(place, places.EXISTS if place.is_directory else places.NOT_DIRECTORY)
        parent = posixpath.dirname(place.path)
        if not ("p" in shell.flags or place.filesystem.exists(parent) or shell.is_home(parent)):
            raise PathError(place.filesystem.unstrip_protocol(parent), places.MISSING)
        place.filesystem.makedirs(place.path, exist_ok=True)

    shell.each(map(shell.place, shell.operands), make)


def move(shell: Shell) -> None:
    target = destination(shell)
    for source, named in pairs(shell, list(shell.expand(shell.operands)), target):
        with shell.reporting():
            if source.filesystem is not named.filesystem:
                raise PathError(source, "Does not match target filesystem")
            if named.details:
                raise PathError(named, places.EXISTS)
            if source.in_hdfs:
                shell.namenode.rename(source.path, named.path)
            else:
                source.filesystem.mv(source.path, named.path, recursive=True)


def remove(shell: Shell) -> None:
    use_trash = "skipTrash" not in shell.flags and _trash_minutes(shell) > 0

    def delete(place: Place) -> None:
        if place.is_directory and not shell.flags.keys() & {"r", "R"}:
            raise PathError(place, places.IS_DIRECTORY)
        if place.path == "/":
            raise PathError(place, "The root cannot be deleted. To empty it, name '/*'")
        if use_trash and place.in_hdfs and not (place.path + "/").startswith(_trash(shell) + "/"):
            return _move_to_trash(shell, place)
        if place.in_hdfs:
            shell.namenode.delete(place.path, recursive=True)
        else:
            place.filesystem.rm([place.path], recursive=True)
        shell.print(f"Deleted {place}")

    texts = [t for t in shell.operands if "f" not in shell.flags or places.matches(shell.place(t))]
    shell.each(shell.expand(texts), delete)


def rmdir(shell: Shell) -> None:
    def delete(place: Place) -> None:
        if not place.is_directory:
            raise PathError(place, places.NOT_DIRECTORY)
        if not place.children():
            place.filesystem.rmdir(place.path)
        elif "-ignore-fail-on-non-empty" not in shell.flags:
            raise PathError(place, "Directory is not empty")

    shell.each(shell.expand(shell.operands), delete)


def expunge(shell: Shell) -> None:
    namenode, trash, now = shell.namenode, _trash(shell), datetime.now()
    kept_for = timedelta(minutes=min(_trash_minutes(shell), 10**9))
    for entry in namenode.children(trash):
        expired = "immediate" in shell.flags
        with suppress(ValueError):
            expired |= (
                now - datetime.strptime(posixpath.basename(entry.path), _CHECKPOINT) > kept_for
            )
        if expired:
            namenode.delete(entry.path, recursive=True)
            shell.call.log("fs.TrashPolicyDefault", f"Deleted trash checkpoint: {entry.path}")
    if namenode.find(f"{trash}/Current"):
        while namenode.find(checkpoint := f"{trash}/{now:{_CHECKPOINT}}"):
            now += timedelta(seconds=1)
        namenode.rename(f"{trash}/Current", checkpoint)
        shell.call.log("fs.TrashPolicyDefault", f"Created trash checkpoint: {checkpoint}")


def touchz(shell: Shell) -> None:
    def create(place: Place) -> None:
        if place.is_directory:
            raise PathError(place, places.IS_DIRECTORY)
        if place.details and place.info["size"]:
            raise PathError(place, "Not a zero-length file")
        _create_empty(shell, place)

    shell.each(map(shell.place, shell.operands), create)


def touch(shell: Shell) -> None:
    moment = time.time()
    if stamp := shell.flags.get("t"):
        try:
            moment = datetime.strptime(stamp, "%Y%m%d:%H%M%S").timestamp()
        except ValueError:
            raise UsageError(f"Unable to parse the specified timestamp {stamp}") from None

    def update(place: Place) -> None:
        if not place.details:
            if "c" in shell.flags:
                return
            _create_empty(shell, place)
        if place.in_hdfs and ("m" in shell.flags or "a" not in shell.flags):
            shell.namenode.set_metadata(place.path, "OP_TIMES", modified=moment)

    patterns = map(shell.place, shell.operands)
    shell.each((one for place in patterns for one in places.matches(place) or [place]), update)


def truncate(shell: Shell) -> None:
    if (size := whole_operand(shell.operands.pop(0), "length")) < 0:
        raise UsageError("length must be >= 0")

    def cut(place: Place) -> None:
        if place.is_directory:
            raise PathError(place, places.IS_DIRECTORY)
        if size > place.info["size"]:
            raise UsageError(
                "Cannot truncate to a larger file size. "
                f"Current size: {place.info['size']}, truncate size: {size}."
            )
        shell.call.parts.hdfs.truncate(place.hdfs_path(), size)
        # Real HDFS has to recover a block that is cut in the middle.
        recovers = size % place.info["block_size"] and size != place.info["size"]
        if recovers and "w" not in shell.flags:
            return shell.print(
                f"Truncating {place} to length: {size}. "
                "Wait for block recovery to complete before further updating this file."
            )
        waiting = f"Waiting for {place} ...\n" if recovers else ""
        shell.print(f"{waiting}Truncated {place} to length: {size}")

    shell.each(shell.expand(shell.operands), cut)


def set_replication(shell: Shell) -> None:
    if (replication := whole_operand(shell.operands.pop(0), "replication")) < 1:
        raise UsageError("replication must be >= 1")
    changed, lifecycle = [], shell.call.parts.lifecycle

    def change(file: Place) -> None:
        shell.namenode.set_replication(file.hdfs_path(), replication)
        shell.print(f"Replication {replication} set: {file}")
        changed.append(file)

    def wait(file: Place) -> None:
        if any(len(block.live) < replication for block in lifecycle.health(file.path)):
            raise PathError(file, f"There are too few live DataNodes for {replication} replicas")
        shell.print(f"Waiting for {file} ... done")

    trees = (one for root in shell.expand(shell.operands) for one in root.walk())
    shell.each((one for one in trees if not one.is_directory), change)
    lifecycle.settle()
    shell.each(changed if "w" in shell.flags else [], wait)


def create_snapshot(shell: Shell) -> None:
    path = Snapshots(shell.namenode).create(_snapshot_directory(shell), *shell.operands[1:])
    shell.print(f"Created snapshot {path}")


def delete_snapshot(shell: Shell) -> None:
    Snapshots(shell.namenode).delete(_snapshot_directory(shell), shell.operands[1])


def rename_snapshot(shell: Shell) -> None:
    Snapshots(shell.namenode).rename(_snapshot_directory(shell), *shell.operands[1:])


def _snapshot_directory(shell: Shell) -> str:
    place = shell.place(shell.operands[0])
    if place.info["type"] != "directory":
        raise PathError(place, places.NOT_DIRECTORY)
    return place.hdfs_path()


def _create_empty(shell: Shell, place: Place) -> None:
    shell.require_parent(place)
    options = {}
    if place.in_hdfs:
        options["block_size"] = block_size_setting(shell.conf)
        options["replication"] = replication_setting(shell.conf)
    place.filesystem.touch(place.path, **options)


def _trash(shell: Shell) -> str:
    return f"/user/{shell.namenode.user}/.Trash"


def _trash_minutes(shell: Shell) -> int:
    return whole_setting(shell.conf, "fs.trash.interval", 0)


def _move_to_trash(shell: Shell, place: Place) -> None:
    namenode, target = shell.namenode, f"{_trash(shell)}/Current{place.path}"
    if target.startswith(place.path + "/"):
        raise OSError(
            f'Cannot move "{place.uri}" to the trash, as it contains the trash. '
            "Consider using -skipTrash option"
        )
    with namenode.home.transaction():
        namenode.check_no_snapshots(place.path)
        if not namenode.find(_trash(shell)):
            namenode.make_directories(_trash(shell))
            shell.call.parts.hdfs.chmod(_trash(shell), 0o700)
        if namenode.find(target):
            target += str(time.time_ns() // 10**6)
        namenode.rename(place.path, target)
    shell.call.log("fs.TrashPolicyDefault", f"Moved: '{place.uri}' to trash at: {URI}{target}")
