"""Charts of one job."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from shufflelab.views.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    Axis,
    Box,
    Chart,
    Line,
    amounts,
    categories,
    short_number,
)
from shufflelab.views.markup import printable
from shufflelab_engine.insight.flow import steps
from shufflelab_engine.insight.job import Job, task_name
from shufflelab_engine.insight.partitions import Spread
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.record import Attempt
from shufflelab_engine.runtime.replay import replay
from shufflelab_engine.units import counted, format_size

_HOT_COLORS = (ORANGE, GREEN, PINK)
_MAX_BARS = 256
_MAX_CELLS = 24
_MAX_ATTEMPTS = 1500


def stages(job: Job, size: tuple[int, int] = (360, 150)) -> Chart:
    """Records and bytes at each stage."""
    found = steps(job.run)
    boxes = [
        Box(
            (0, step.records),
            (n - 0.36, n + 0.36),
            BLUE if step.name == "shuffled" else SKY,
            note=f"{step.records:,}" + (f" · {format_size(step.bytes)}" if step.bytes else ""),
        )
        for n, step in enumerate(found)
    ]
    return Chart(
        "Records at each stage",
        "Records: " + ", ".join(f"{step.records:,} {step.name}" for step in found),
        Axis("", 0, max(step.records for step in found) or 1, ()),
        categories("", [step.name for step in found], downward=True),
        {name: [getattr(step, name) for step in found] for name in ("name", "records", "bytes")},
        boxes,
        size=size,
    )


def partitions(job: Job, **what_if: Any) -> Chart:
    """A bar for each reducer, with its hottest keys. It takes the options of `Job.what_if`."""
    spread = job.what_if(**what_if)
    title = "Records for each reducer" + (" (estimate)" if spread.estimate else "")
    return spread_chart(spread, title, (640, 280))


def spread_chart(spread: Spread, title: str, size: tuple[int, int]) -> Chart:
    records = spread.records.tolist()
    # Past the pixels that there are, a bar shows the largest of its neighbours.
    step = math.ceil(len(records) / _MAX_BARS)
    boxes = []
    for first in range(0, len(records), step):
        total = max(records[first : first + step])
        reducer = records.index(total, first)
        span = (first - 0.4, first + step - 0.6)
        tip = f"Reducer {reducer}: {counted(total, 'record')}, {format_size(spread.bytes[reducer])}"
        boxes.append(Box(span, (0, total), BLUE, tip, note=short_number(total)))
        base = 0
        for (key, count), color in zip(spread.hot.get(reducer, ()), _HOT_COLORS, strict=False):
            if count >= max(records) / 25:
                name = printable(key, 40)
                tip = f"{name}: {counted(count, 'record')}"
                boxes.append(Box(span, (base, base + count), color, tip, name))
                base += count
    mean = sum(records) / len(records)
    x = categories("reducer", range(len(records)))
    data = {"reducer": range(len(records)), "records": records, "bytes": spread.bytes.tolist()}
    return Chart(
        title,
        f"{title}: {partition_sizes(spread)}",
        x,
        amounts("records", max(records)),
        data,
        boxes,
        [Line([(x.start, mean), (x.end, mean)], GREY, dashed=True)] if len(records) > 1 else [],
        size=size,
    )


def partition_sizes(spread: Spread) -> str:
    records = spread.records.tolist()
    if len(records) <= 16:
        return " | ".join(f"{count:,}" for count in records)
    return f"{len(records):,} partitions, from {min(records):,} to {max(records):,}"


def combiner(job: Job) -> Chart:
    """What each map emitted, and how much of it was left to shuffle."""
    maps = [attempt.output for _, attempt in sorted(job.run.maps.items())]
    before = [output.counters[counters.MAP_OUTPUT_RECORDS] for output in maps]
    after = [sum(p.records for p in output.partitions.values()) for output in maps]
    boxes = []
    for n, (emitted, sent) in list(enumerate(zip(before, after, strict=True)))[:_MAX_BARS]:
        span, tip = (n - 0.4, n + 0.4), f"Map {n}: {emitted:,} emitted, {sent:,} shuffled"
        saved = f"−{1 - sent / emitted:.0%}" if sent < emitted else ""
        boxes += [Box(span, (0, emitted), SKY, tip, note=saved), Box(span, (0, sent), BLUE, tip)]
    data = {
        "map": range(len(maps)),
        "records_emitted": before,
        "records_shuffled": after,
        "bytes_emitted": [output.counters[counters.MAP_OUTPUT_BYTES] for output in maps],
        "bytes_shuffled": [output.counters[counters.MAP_MATERIALIZED_BYTES] for output in maps],
    }
    return Chart(
        "The combiner's work in " + ("each map" if len(maps) <= _MAX_BARS else "the first maps"),
        f"The maps emitted {sum(before):,} records, and shuffled {sum(after):,}",
        categories("map", range(min(len(maps), _MAX_BARS))),
        amounts("records", max(before + after, default=0)),
        data,
        boxes,
        legend=[("shuffled", BLUE), ("saved by the combiner", SKY)],
    )


def transfers(job: Job) -> Chart:
    """Which map sent how much to which reducer."""
    sent = job.transfers
    (row_starts, rows), (column_starts, columns) = (_bins(count) for count in sent.shape)
    cells = sent
    if sent.size:
        cells = np.add.reduceat(np.add.reduceat(sent, row_starts, 0), column_starts, 1)
    largest = max(int(cells.max(initial=0)), 1)
    boxes = [
        Box(
            (c - 0.48, c + 0.48),
            (r - 0.46, r + 0.46),
            SKY,
            f"Map {rows[r]} to reducer {columns[c]}: {counted(count, 'record')}",
            short_number(count),
            opacity=0.06 + 0.8 * count / largest,
        )
        for (r, c), count in np.ndenumerate(cells)
    ]
    return Chart(
        "Records from each map to each reducer",
        f"{counted(sent.shape[0], 'map')} sent {counted(sent.sum(), 'record')} to "
        + counted(sent.shape[1], "reducer"),
        categories("reducer", [name.split("–")[0] for name in columns]),
        categories("map", rows, downward=True),
        {f"reducer {n}": column for n, column in enumerate(sent.T.tolist())},
        boxes,
        size=(min(640, max(330, 90 + 56 * len(columns))), 70 + min(24 * len(rows), 320)),
    )


def _bins(count: int) -> tuple[list[int], list[str]]:
    step = max(1, math.ceil(count / _MAX_CELLS))
    starts = list(range(0, count, step))
    return starts, [f"{s}–{min(s + step, count) - 1}" if step > 1 else str(s) for s in starts]


def timeline(job: Job, replay_on: int | None = None) -> Chart:
    """Attempts by node, in simulated time: as they ran, or replayed on so many nodes."""
    attempts = job.run.attempts if replay_on is None else replay([job.run], replay_on)[0]
    attempts = sorted(attempts, key=lambda a: (a.start, a.kind, a.index))
    nodes = sorted({a.node for a in attempts}, key=lambda name: (len(name), name))
    lanes: defaultdict[str, list[float]] = defaultdict(list)
    placed = []
    for attempt in attempts[:: math.ceil(len(attempts) / _MAX_ATTEMPTS) or 1]:
        ends = lanes[attempt.node]
        lane = next((n for n, end in enumerate(ends) if end <= attempt.start), len(ends))
        ends[lane : lane + 1] = [attempt.end]
        placed.append((attempt, lane))
    deepest, end = max(map(len, lanes.values()), default=1), max(a.end for a in attempts)
    boxes = [Box((0, end), (n - 0.48, n + 0.44), GREY, opacity=0.12) for n in range(len(nodes))]
    for attempt, lane in placed:
        top = nodes.index(attempt.node) - 0.45 + 0.9 * lane / deepest
        name = task_name(attempt) + " (speculative)" * attempt.speculative
        tip = f"{name} on {attempt.node}, {attempt.locality or 'attempt'}: {attempt.outcome}"
        span = (attempt.start, max(attempt.start, attempt.end - end / 500))
        boxes.append(Box(span, (top, top + 0.82 / deepest), _kind(attempt)[1], tip, name))
    return Chart(
        "Attempts on each node",
        f"{counted(len(attempts), 'attempt')} on {counted(len(nodes), 'node')}, "
        f"over {end:,.1f} simulated seconds",
        amounts("simulated seconds", end, whole=False),
        categories("", nodes, downward=True),
        {"task": list(map(task_name, attempts))}
        | {f: [getattr(a, f) for a in attempts] for f in ("node", "start", "end", "outcome")},
        boxes,
        legend=list(dict.fromkeys(map(_kind, attempts))),
        size=(720, 90 + min(len(nodes) * (6 + 18 * deepest), 420)),
    )


def _kind(attempt: Attempt) -> tuple[str, str]:
    if attempt.outcome != "succeeded":
        return attempt.outcome, RED if attempt.outcome == "failed" else GREY
    if attempt.kind == "reduce":
        return "reduce", GREEN
    colors = {"node-local": BLUE, "rack-local": SKY}
    return f"{attempt.locality} map", colors.get(str(attempt.locality), ORANGE)
