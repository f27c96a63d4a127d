"""`hdfs dfsadmin`, and the smaller administrators' commands."""

import posixpath
from collections.abc import Iterator
from datetime import datetime

from shufflelab_engine.commands.dfs.listing import capacity
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import OLD_NAMES, default_settings, parse_generic
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.journal import SAFE_MODE_EXTENSION_SECONDS
from shufflelab_engine.hdfs.permissions import mode_text
from shufflelab_engine.hdfs.snapshots import Snapshots
from shufflelab_engine.hdfs.topology import HEARTBEAT_SECONDS, Node
from shufflelab_engine.parts import Parts
from shufflelab_engine.sizes import describe_size, parse_size

_USAGE = """Usage: hdfs dfsadmin
\t[-report [-live] [-dead] [-decommissioning]]
\t[-safemode <enter | leave | get | wait | forceExit>]
\t[-saveNamespace]
\t[-printTopology]
\t[-refreshNodes]
\t[-setQuota <quota> <dirname>...<dirname>]
\t[-clrQuota <dirname>...<dirname>]
\t[-setSpaceQuota <quota> <dirname>...<dirname>]
\t[-clrSpaceQuota <dirname>...<dirname>]
\t[-allowSnapshot <snapshotDir>]
\t[-disallowSnapshot <snapshotDir>]"""
_BAD_USAGE = 255


def dfsadmin(call: Invocation) -> int:
    arguments = parse_generic(call).rest
    try:
        return _administer(call, arguments)
    except BrokenPipeError:
        raise
    except (OSError, ShufflelabError) as error:
        if isinstance(error, FileNotFoundError):
            error = OSError(f"Directory does not exist: {error.filename}")
        call.warn(f"{arguments[0].removeprefix('-')}: {error}")
        return _BAD_USAGE


def _administer(call: Invocation, arguments: list[str]) -> int:
    parts, namenode = call.parts, call.parts.namenode
    match arguments:
        case ["-report", *wanted] if set(wanted) <= {"-live", "-dead", "-decommissioning"}:
            namenode.journal.check_running()
            call.print("\n".join(_report(parts, wanted)))
        case ["-safemode", "enter" | "leave" | "forceExit" | "get" | "wait" as action]:
            _safe_mode(parts, action)
            call.print(namenode.journal.describe_safe_mode())
        case ["-saveNamespace"]:
            if not namenode.journal.safe_mode:
                raise OSError("Safe mode should be turned ON in order to create namespace image.")
            namenode.journal.checkpoint()
            call.print("Save namespace successful")
        case ["-printTopology"]:
            nodes = parts.topology.nodes("core")
            for rack in dict.fromkeys(node.rack for node in nodes):
                lines = (f"   {n.name}:9866 ({n.name})\n" for n in nodes if n.rack == rack)
                call.print(f"Rack: /{rack}\n{''.join(lines)}")
        case ["-refreshNodes"]:
            call.print("Refresh nodes successful")
        case ["-setQuota" | "-setSpaceQuota" as option, quota, *paths] if paths:
            if (limit := parse_size(quota)) < 1 and option == "-setQuota":
                raise OSError(f"Invalid values for quota : {limit}")
            _set_quota(parts, option, limit, paths)
        case ["-clrQuota" | "-clrSpaceQuota" as option, *paths] if paths:
            _set_quota(parts, option, None, paths)
        case ["-allowSnapshot", path]:
            Snapshots(namenode).allow(parts.hdfs.absolute(path))
            call.print(f"Allowing snapshot on {path} succeeded")
        case ["-disallowSnapshot", path]:
            Snapshots(namenode).disallow(parts.hdfs.absolute(path))
            call.print(f"Disallowing snapshot on {path} succeeded")
        case ["-help", *_]:
            call.print(_USAGE)
        case _:
            call.warn(_USAGE)
            return _BAD_USAGE
    return 0


def _safe_mode(parts: Parts, action: str) -> None:
    journal = parts.namenode.journal
    if action == "wait" and journal.safe_mode:
        parts.yarn.advance(SAFE_MODE_EXTENSION_SECONDS if journal.starting else 0)
        if journal.safe_mode:
            raise OSError("Safe mode is ON, and will not end by itself. Use -safemode leave.")
    elif action not in ("get", "wait"):
        parts.namenode.permissions.check_superuser()
        journal.set_safe_mode(action == "enter")
        parts.lifecycle.settle()


def _set_quota(parts: Parts, option: str, limit: int | None, paths: list[str]) -> None:
    for path in map(parts.hdfs.absolute, paths):
        if not parts.namenode.stat(path).is_directory:
            raise OSError(f"`{path}': Is not a directory")
        column = "space_quota" if "Space" in option else "name_quota"
        parts.namenode.set_metadata(path, "OP_SET_QUOTA", **{column: limit})


def _report(parts: Parts, wanted: list[str]) -> Iterator[str]:
    (total, used), blocks = capacity(parts), parts.lifecycle.health()
    nodes, held = parts.topology.nodes("core"), parts.namenode.datanodes.usage()
    leaving, free = parts.lifecycle.still_decommissioning(), (total - used) // len(nodes)

    def space(group: list[Node], *totals: str) -> Iterator[str]:
        stored = sum(held.get(node.name, (0, 0))[1] for node in group)
        room = stored + free * len(group)
        sizes = dict.fromkeys(totals, room) | {"DFS Remaining": room - stored, "DFS Used": stored}
        yield from (f"{name}: {size} ({describe_size(size)})" for name, size in sizes.items())
        yield f"DFS Used%: {stored / (room or 1):.2%}"

    groups = {
        "live": [node for node in nodes if node.state != "dead"],
        "dead": [node for node in nodes if node.state == "dead"],
        "decommissioning": [node for node in nodes if node.name in leaving],
    }
    if parts.namenode.journal.safe_mode:
        yield "Safe mode is ON"
    yield from space(groups["live"], "Configured Capacity", "Present Capacity")
    yield "Replicated Blocks:"
    yield f"\tUnder replicated blocks: {sum(block.under_replicated for block in blocks)}"
    yield f"\tBlocks with corrupt replicas: {sum(bool(block.corrupt) for block in blocks)}"
    yield f"\tMissing blocks: {sum(block.missing for block in blocks)}"
    lone = sum(block.missing and block.wanted == 1 for block in blocks)
    yield f"\tMissing blocks (with replication factor 1): {lone}\n\n{'-' * 49}"
    for label, group in groups.items():
        if f"-{label}" in wanted or (group and not wanted):
            yield f"{label.title()} datanodes ({len(group)}):\n"
            for node in group:
                status = "Decommission in progress" if node.name in leaving else "Decommissioned"
                yield f"Name: {node.name}:9866 ({node.name})\nHostname: {node.name}"
                yield f"Rack: /{node.rack}"
                yield f"Decommission Status : {status if node.retired else 'Normal'}"
                yield from space([node], "Configured Capacity")
                now = parts.topology.now
                silent = (
                    now % HEARTBEAT_SECONDS if node.down_since is None else now - node.down_since
                )
                yield f"Last contact: {silent:.0f} s ago"
                yield f"Num of Blocks: {held.get(node.name, (0, 0))[0]}\n\n"


def getconf(call: Invocation) -> int:
    generic = parse_generic(call)
    settings = default_settings(call) | generic.conf
    match generic.rest:
        case ["-confKey", key] if (value := settings.get(OLD_NAMES.get(key, key))) is not None:
            call.print(value)
        case ["-confKey", key]:
            call.warn(f"Configuration {key} is missing.")
            return _BAD_USAGE
        case ["-namenodes" | "-secondaryNameNodes"]:
            call.print("localhost")
        case ["-nnRpcAddresses"]:
            call.print("localhost:9000")
        case _:
            call.warn("Usage: hdfs getconf -confKey KEY | -namenodes | -secondaryNameNodes")
            return _BAD_USAGE
    return 0


def namenode(call: Invocation) -> None:
    if "-format" not in call.arguments:
        raise ShufflelabError("The NameNode starts with the cluster. Only -format is left to do.")
    kept = Snapshots(call.parts.namenode).set_everything_aside()
    text = f"Storage directory {call.parts.home.path} has been successfully formatted."
    call.log("common.Storage", text)
    if kept:
        call.parts.history.record("formatted", "namenode", f"HDFS was formatted. See {kept}.")
        call.warn(
            f"Note: HDFS is now empty, and what it held is kept in {kept}.\n"
            f"  To get it back: hdfs dfs -cp -p '{kept}/*' /\n"
            f"  To free its space: hdfs dfs -deleteSnapshot / {posixpath.basename(kept)}"
        )


def haadmin(call: Invocation) -> None:
    journal = call.parts.namenode.journal
    active = "active" if journal.running else "stopped"
    states = {name: active if name == journal.active else "standby" for name in ("nn1", "nn2")}
    match call.arguments:
        case ["-getServiceState", name] if name in states:
            call.print(states[name])
        case ["-getAllServiceState"]:
            call.print("\n".join(f"{name:<50} {state}" for name, state in states.items()))
        case ["-failover", _, name] | ["-transitionToActive", name] if name in states:
            if states[name] == "standby":
                journal.fail_over()
            call.print(f"Failover to NameNode {name} successful")
        case _:
            raise ShufflelabError(
                "haadmin takes -getAllServiceState, -getServiceState nn1, or -failover nn1 nn2."
            )


def balancer(call: Invocation) -> None:
    moves, moved = call.parts.lifecycle.balance()
    call.print(
        f"Moved {moves} replica(s), {describe_size(moved)}. The cluster is balanced. Exiting..."
    )


def snapshottable_directories(call: Invocation) -> None:
    snapshots = Snapshots(call.parts.namenode)
    for one in snapshots.directories():
        call.print(
            f"{mode_text(one.mode, True)} 0 {one.owner} {one.group} 0 "
            f"{datetime.fromtimestamp(one.modified):%Y-%m-%d %H:%M} "
            f"{len(snapshots.of(one.path))} 65536 {one.path}"
        )


def snapshot_diff(call: Invocation) -> None:
    if len(call.arguments) != 3:
        raise ShufflelabError("Usage: hdfs snapshotDiff <snapshotDir> <from> <to>, with . for now")
    directory, names = call.parts.hdfs.absolute(call.arguments[0]), call.arguments[1:]
    namenode, snapshots = call.parts.namenode, Snapshots(call.parts.namenode)

    def contents(name: str) -> dict[str, object]:
        root = directory if name == "." else snapshots.path(directory, name)
        # From the size on: all but the inode's number and place.
        return {posixpath.relpath(one.path, root): one[4:] for one in namenode.tree(root)}

    before, after = map(contents, names)
    old, new = ("current directory" if name == "." else f"snapshot {name}" for name in names)
    call.print(f"Difference between {old} and {new} under directory {directory}:")
    for path in sorted(before | after):
        parent = posixpath.dirname(path) or "."
        if before.get(path) != after.get(path) and parent in before and parent in after:
            sign = "+" if path not in before else "-" if path not in after else "M"
            call.print(f"{sign}\t{path if path == '.' else './' + path}")
    call.print()
