"""Racks, nodes and replicas, with switches to break the cluster and watch it heal."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from shufflelab.views.chart import BLUE, GREEN, ORANGE, PINK, SKY
from shufflelab.views.markup import Html, dim, join, printable, row, tag, text_table
from shufflelab.views.output import guarded, live, show, wrapping
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.units import counted, format_size

_BLOCK_COLORS = (SKY, ORANGE, GREEN, PINK, "#F0E442")
_DRAWN_BLOCKS, _DRAWN_NODES = 24, 120
_OFFERED_FILES = 200
_SHOWN_EVENTS = 8


def describe(cluster: Cluster) -> str:
    nodes, namenode = cluster.parts.topology.nodes(), cluster.parts.namenode
    racks = counted(len({node.rack for node in nodes}), "rack")
    return (
        f"{counted(len(nodes), 'node')} in {racks}, blocks of {format_size(namenode.block_size)}, "
        f"{counted(namenode.replication, 'replica')}"
    )


def show_cluster(cluster: Cluster, path: str | None = None) -> None:
    path = path and cluster.hdfs.info(path)["name"]
    blocks = _blocks_by_node(cluster, path)
    header = ["node", "rack", "state", "replicas", *([f"blocks of {path}"] if path else [])]
    rows = [
        (n.node, n.rack, _state(n), n.replicas, _numbers(blocks[str(n.node)]))[: len(header)]
        for n in cluster.nodes().itertuples()
    ]
    text = f"{describe(cluster)}\n{text_table(header, rows)}"
    show(text, _picture(cluster, path), _console(cluster, path), replaces=True)


def _console(cluster: Cluster, path: str | None) -> Any:
    largest = "NOT is_directory ORDER BY size DESC LIMIT ?"
    files = sorted(one.path for one in cluster.parts.namenode.inodes.where(largest, _OFFERED_FILES))
    options = [(printable(name, 80), name) for name in dict.fromkeys(filter(None, [path, *files]))]
    file = widgets.Dropdown(
        options=[("no file", ""), *options], value=path or "", description="Show"
    )
    nodes = cluster.parts.topology.nodes()
    targets = [*(node.name for node in nodes), *dict.fromkeys(node.rack for node in nodes)]
    target = widgets.Dropdown(options=targets, layout={"width": "7em", "margin": "2px 2px 2px 2em"})
    refusal = Html()
    view = live(lambda: join(refusal, _picture(cluster, file.value), _events(cluster)), file)

    def press(action: Callable[[], object], _: object) -> None:
        nonlocal refusal
        outcome = guarded(action)()
        refusal = outcome if isinstance(outcome, Html) else Html()
        view.redraw()

    buttons = []
    for label, action in {
        "Kill": lambda: cluster.kill(target.value),
        "Start": lambda: cluster.start(target.value),
        "+30 s": lambda: cluster.advance(30),
        "+10 min": lambda: cluster.advance(600),
    }.items():
        buttons.append(widgets.Button(description=label, layout={"width": "6em"}))
        buttons[-1].on_click(partial(press, action))
    return widgets.VBox([wrapping(file, target, *buttons), view])


def _picture(cluster: Cluster, path: str | None) -> Html:
    nodes, blocks = cluster.nodes().head(_DRAWN_NODES), _blocks_by_node(cluster, path)
    fullest = max(int(nodes["bytes"].max()), 1)
    racks = (
        join(
            tag("b", rack),
            tag(
                "div",
                *(_node(node, blocks[str(node.node)], fullest) for node in members.itertuples()),
                style="display:flex;flex-wrap:wrap;gap:0 6px",
            ),
        )
        for rack, members in nodes.groupby("rack", sort=False)
    )
    legend = f". The numbers are the blocks of {printable(path)}." if path else ""
    return join(row(*racks), dim(describe(cluster), legend))


def _node(node: Any, blocks: list[int], fullest: int) -> Html:
    healthy = _state(node) in ("live", "task node")
    colors = (_BLOCK_COLORS[number % len(_BLOCK_COLORS)] for number in blocks)
    chips = (
        tag("span", number, css="sl-chip", style=f"background:{color};color:#000")
        for number, color in zip(blocks[:_DRAWN_BLOCKS], colors, strict=False)
    )
    bar = tag("div", style=f"height:4px;width:{node.bytes / fullest:.0%};background:{BLUE}")
    return tag(
        "div",
        tag("div", tag("b", node.node), " ", tag("span", _state(node), css="sl-dim")),
        tag("div", counted(node.replicas, "replica"), css="sl-dim"),
        tag("div", format_size(node.bytes), css="sl-dim"),
        tag("div", bar, style="background:#8883;margin:2px 0 4px"),
        *chips,
        "…" if blocks[_DRAWN_BLOCKS:] else "",
        css="sl-card" if healthy else "sl-card sl-bad",
        style="width:9.5em;box-sizing:border-box" + ("" if healthy else ";border-style:dashed"),
    )


def _state(node: Any) -> str:
    """Until its heartbeats have been missed, the NameNode takes a dead node for a live one."""
    if node.state == "live" and not node.running:
        return "silent"
    return "task node" if node.group == "task" and node.running else str(node.state)


def _events(cluster: Cluster) -> Html:
    events = cluster.history()[-_SHOWN_EVENTS:]
    return tag("pre", "\n".join(map(str, events))) if events else Html()


def _blocks_by_node(cluster: Cluster, path: str | None) -> defaultdict[str, list[int]]:
    found: defaultdict[str, list[int]] = defaultdict(list)
    if path:
        replicas = cluster.hdfs.blocks(path)
        for node, block in zip(replicas.node, replicas.block, strict=True):
            found[node].append(block)
    return found


def _numbers(blocks: list[int]) -> str:
    return " ".join(map(str, blocks[:_DRAWN_BLOCKS])) + (" …" if blocks[_DRAWN_BLOCKS:] else "")
