"""The replication monitor: copies blocks that have too few replicas, and drops the surplus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from shufflelab_engine.hdfs.datanodes import DataNodes
from shufflelab_engine.hdfs.health import BlockHealth, block_health
from shufflelab_engine.hdfs.placement import place, surplus
from shufflelab_engine.hdfs.topology import Node, Topology
from shufflelab_engine.home import Home

_EVENTS_OF_A_KIND = 20


def restore_replication(home: Home, topology: Topology, datanodes: DataNodes) -> None:
    with home.transaction():
        targets = topology.live_nodes("core")
        done: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for health in block_health(home, topology.nodes()):
            for kind, text in _restore(health, targets, datanodes):
                done[kind].append((health.path, f"Block {health.position} of {health.path} {text}"))
        for kind, events in done.items():
            for path, text in events[:_EVENTS_OF_A_KIND]:
                datanodes.history.record(kind, path, text)
            if more := len(events[_EVENTS_OF_A_KIND:]):
                datanodes.history.record(kind, "/", f"Likewise for {more:,} more.")
        datanodes.needs_attention = False


def _restore(
    health: BlockHealth, targets: Sequence[Node], datanodes: DataNodes
) -> Iterator[tuple[str, str]]:
    racks = len({node.rack for node in targets})
    if health.missing:
        yield "missing", "is missing: no live node has an intact replica."
        return
    if len(health.live) == health.wanted and not health.corrupt and not health.on_one_rack(racks):
        return
    block = datanodes.block(health.id)
    # Nothing is copied from a replica, or dropped in its favour, before its checksums are read.
    bad = [node for node in health.holders if node.up and not datanodes.verify(block, node.name)]
    sources = [node for node in health.holders if node.up and node not in bad]
    if not sources:
        return
    live = [node for node in health.live if node not in bad]
    needs_a_rack = racks > 1 and health.wanted > 1 and len({node.rack for node in live}) == 1
    wanted = max(health.wanted, len(live) + needs_a_rack)
    added = place(targets, wanted, None, datanodes.random_for(health.id), live)
    for node in added:
        source = min(sources, key=lambda holder: holder.rack != node.rack)
        datanodes.copy_replica(block, source.name, node.name)
        yield "replicated", f"was copied from {source.name} to {node.name}."
    for node in (*health.corrupt, *bad):
        if node.up and node not in added:
            datanodes.drop_replica(block, node.name)
            yield "dropped", f"was corrupt on {node.name}, which deleted it."
    for node in surplus([node for node in live + added if node.up], health.wanted):
        datanodes.drop_replica(block, node.name)
        yield "dropped", f"had a replica too many, so {node.name} deleted its own."


def balance(home: Home, topology: Topology, datanodes: DataNodes) -> tuple[int, int]:
    """Move replicas to emptier nodes, keeping each block on two racks. Returns moves and bytes."""
    with home.transaction():
        nodes, held = topology.live_nodes("core"), datanodes.usage()
        used = {node: held.get(node.name, (0, 0))[1] for node in nodes}
        moves = moved = 0
        for health in block_health(home, topology.nodes()):
            holders = [node for node in health.holders if node in used]
            others = [node for node in nodes if node not in (*holders, *health.corrupt)]
            if not holders or not others:
                continue
            source, target = max(holders, key=used.__getitem__), min(others, key=used.__getitem__)
            racks = len({node.rack for node in holders})
            after = len({node.rack for node in (*holders, target) if node != source})
            if used[source] - used[target] <= health.size or after < min(racks, 2):
                continue
            if datanodes.verify(block := datanodes.block(health.id), source.name):
                datanodes.copy_replica(block, source.name, target.name)
                datanodes.drop_replica(block, source.name)
                used[source] -= block.size
                used[target] += block.size
                moves, moved = moves + 1, moved + block.size
        return moves, moved
