"""`hdfs fsck`: the NameNode's opinion of each block. It reads no data, as in Hadoop."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import parse_generic
from shufflelab_engine.hdfs.blocks import block_label
from shufflelab_engine.hdfs.health import BlockHealth
from shufflelab_engine.hdfs.inodes import Inode
from shufflelab_engine.parts import Parts

_FLAGS = ("-files", "-blocks", "-locations", "-racks", "-list-corruptfileblocks", "-delete")
_IGNORED = ("-openforwrite", "-showprogress", "-includeSnapshots", "-replicaDetails")
_POOL = "BP-1-127.0.0.1-1700000000000"


def main(call: Invocation) -> int:
    arguments, parts, started = parse_generic(call).rest, call.parts, time.perf_counter()
    flags = {argument for argument in arguments if argument.startswith("-")}
    paths = [argument for argument in arguments if argument not in flags]
    if not arguments or len(paths) > 1 or not flags <= {*_FLAGS, *_IGNORED}:
        call.warn(f"Usage: hdfs fsck <path> {' '.join(f'[{flag}]' for flag in _FLAGS)}")
        return 255
    path = parts.hdfs.absolute(paths[0] if paths else "/")
    if not parts.namenode.find(path):
        call.print(f"Path '{path}' does not exist")
        return 255
    with parts.home.transaction():
        tree, blocks = parts.namenode.tree(path), parts.lifecycle.health(path)
    missing = [block for block in blocks if block.missing]
    if "-list-corruptfileblocks" in flags:
        for block in missing:
            call.print(f"{block_label(block.id).rpartition('_')[0]}\t{block.path}")
        call.print(f"The filesystem under path '{path}' has {len(missing)} CORRUPT blocks")
        return 255 if missing else 0
    of_file = defaultdict(list)
    for block in blocks:
        of_file[block.path].append(block)
    status, now = "CORRUPT" if missing else "HEALTHY", time.strftime("%a %b %d %H:%M:%S %Z %Y")
    lines = [
        f"FSCK started by {parts.namenode.user} (auth:SIMPLE) from /127.0.0.1 "
        f"for path {path} at {now}\n",
        *(line for inode in tree for line in _describe(inode, of_file[inode.path], flags)),
        f"\nStatus: {status}",
        *_summary(parts, tree, blocks),
        f"FSCK ended at {now} in {(time.perf_counter() - started) * 1000:.0f} milliseconds\n\n",
        f"The filesystem under path '{path}' is {status}",
    ]
    call.print("\n".join(lines))
    for file in dict.fromkeys(block.path for block in missing) if "-delete" in flags else ():
        parts.namenode.delete(file)
    return int(bool(missing))


def _describe(inode: Inode, blocks: list[BlockHealth], flags: Collection[str]) -> Iterator[str]:
    if inode.is_directory:
        yield from [f"{inode.path} <dir>"] if "-files" in flags else []
        return
    problems = [
        f" Under replicated {_POOL}:{block_label(block.id)}. Target Replicas is {block.wanted} "
        f"but found {len(block.live)} live replica(s), "
        f"{sum(node.retired for node in block.holders)} decommissioned replica(s), "
        "0 decommissioning replica(s)."
        for block in blocks
        if block.under_replicated
    ]
    if missing := [block.size for block in blocks if block.missing]:
        problems.append(f"MISSING {len(missing)} blocks of total size {sum(missing)} B.")
    if "-files" not in flags:
        yield from (f"{inode.path}: {problem}" for problem in problems)
        return
    yield (
        f"{inode.path} {inode.size} bytes, replicated: replication={inode.replication}, "
        f"{len(blocks)} block(s): " + ("\n".join(problems) or " OK")
    )
    if "-blocks" in flags:
        yield from (_block_line(block, flags) for block in blocks)
        yield ""


def _block_line(block: BlockHealth, flags: Collection[str]) -> str:
    line = f"{block.position}. {_POOL}:{block_label(block.id)} len={block.size} "
    if block.missing:
        return line + "MISSING!"
    places = [
        f"/{node.rack}/{node.name}:9866"
        if "-racks" in flags
        else f"DatanodeInfoWithStorage[{node.name}:9866,DS-{node.name},DISK]"
        for node in block.live
    ]
    shown = f"  [{', '.join(places)}]" if "-racks" in flags or "-locations" in flags else ""
    return f"{line}Live_repl={len(block.live)}{shown}"


def _summary(parts: Parts, tree: list[Inode], blocks: list[BlockHealth]) -> Iterator[str]:
    nodes = [node for node in parts.topology.nodes("core") if node.state != "dead"]
    racks, count = len({node.rack for node in nodes}), len(blocks)
    size, replicas = sum(b.size for b in blocks), sum(len(b.live) for b in blocks)
    directories = sum(inode.is_directory for inode in tree)
    lacking = sum(b.wanted - len(b.live) for b in blocks if b.under_replicated)

    def share(part: int, whole: int = count) -> str:
        return f"{part} ({round(100 * part / whole, 5)} %)" if whole else str(part)

    yield f" Number of data-nodes:\t{len(nodes)}\n Number of racks:\t\t{racks}"
    yield f" Total dirs:\t\t\t{directories}\n Total symlinks:\t\t0\n\nReplicated Blocks:"
    yield f" Total size:\t{size} B\n Total files:\t{len(tree) - directories}"
    average = f" (avg. block size {size // count} B)" if count else ""
    yield f" Total blocks (validated):\t{count}{average}"
    yield f" Minimally replicated blocks:\t{share(sum(not b.missing for b in blocks))}"
    yield f" Over-replicated blocks:\t{share(sum(len(b.live) > b.wanted for b in blocks))}"
    yield f" Under-replicated blocks:\t{share(sum(b.under_replicated for b in blocks))}"
    yield f" Mis-replicated blocks:\t\t{share(sum(b.on_one_rack(racks) for b in blocks))}"
    yield f" Default replication factor:\t{parts.namenode.replication}"
    yield f" Average block replication:\t{round(replicas / (count or 1), 7)}"
    yield f" Missing blocks:\t\t{sum(b.missing and not b.corrupt for b in blocks)}"
    yield f" Corrupt blocks:\t\t{sum(b.missing and bool(b.corrupt) for b in blocks)}"
    yield f" Missing replicas:\t\t{share(lacking, sum(b.wanted for b in blocks))}"
