"""Racks, nodes and replicas, with switches to break the cluster and watch it heal."""

from shufflelab.views.chart import GREEN, ORANGE, PINK, SKY
from shufflelab.views.markup import dim
from shufflelab.views.output import show
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.units import counted, format_size

_BLOCK_COLORS = (SKY, ORANGE, GREEN, PINK, "#F0E442")
_DRAWN_BLOCKS = 24
_OFFERED_FILES = 200


def describe(cluster: Cluster) -> str:
    nodes, namenode = cluster.parts.topology.nodes(), cluster.parts.namenode
    racks = counted(len({node.rack for node in nodes}), "rack")
    return (
        f"{counted(len(nodes), 'node')} in {racks}, blocks of {format_size(namenode.block_size)}, "
        f"{counted(namenode.replication, 'replica')}"
    )


def show_cluster(cluster: Cluster, path: str | None = None) -> None:
    text = describe(cluster)
    show(text, dim(text))
