"""A Hive table as it lies in storage: its partitions, and the files or buckets in each."""

import posixpath
from collections import defaultdict

from shufflelab.views.chart import BLUE, SKY, Box, Chart, amounts, categories
from shufflelab.views.markup import dim, join, printable
from shufflelab.views.output import show
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.units import counted

_DRAWN_PARTITIONS = 16


def show_table(cluster: Cluster, name: str) -> None:
    chart = table_chart(cluster, name)
    show(chart.alt, join(chart.image(), dim(chart.alt, ". Each band of a bar is a file.")))


def table_chart(cluster: Cluster, name: str) -> Chart:
    storage, location = cluster.parts.storage, cluster.hive_session.table_location(name)
    root = storage.uri(location)
    files = storage.input_files([location], recursive=True, missing_ok=True)
    partitions = [posixpath.dirname(file.uri.removeprefix(root)).strip("/") for file in files]
    sizes: defaultdict[str, list[int]] = defaultdict(list)
    for partition, file in zip(partitions, files, strict=True):
        sizes[partition].append(file.size)
    drawn, boxes = list(sizes.items())[:_DRAWN_PARTITIONS], list[Box]()
    for row, (_, of_files) in enumerate(drawn):
        start, span = 0, (row - 0.36, row + 0.36)
        for number, size in enumerate(of_files):
            boxes.append(
                Box((start, start + size), span, (BLUE, SKY)[number % 2], label=str(number))
            )
            start += size
        boxes.append(Box((start, start), span, BLUE, note=counted(len(of_files), "file")))
    empty = sum(not file.size for file in files)
    alt = f"{name}: {counted(len(sizes), 'partition')}, " if any(sizes) else f"{name}: "
    alt += counted(len(files), "file") + f" ({empty:,} empty)" * bool(empty)
    first = f", the first {len(drawn)} partitions" if len(drawn) < len(sizes) else ""
    return Chart(
        printable(name, 40) + first,
        alt,
        amounts("bytes", max((sum(of_files) for _, of_files in drawn), default=0)),
        categories("", [printable(p, 36) or "the table" for p, _ in drawn], downward=True),
        {
            "partition": partitions,
            "file": [f.name for f in files],
            "bytes": [f.size for f in files],
        },
        boxes,
        size=(680, 76 + 22 * len(drawn)),
    )
