"""The diagram from class, filled in with a job's own pairs."""

from collections.abc import Iterable, Sequence

from shufflelab.views.chart import GREEN, ORANGE, PINK, RED, SKY
from shufflelab.views.markup import Html, dim, join, printable, table, tag
from shufflelab_engine.insight.flow import Pairs, follow, trace
from shufflelab_engine.insight.job import Job
from shufflelab_engine.insight.partitions import has_combiner
from shufflelab_engine.units import counted

_REDUCER_COLORS = (SKY, ORANGE, GREEN, PINK, RED, "#F0E442")
_LISTED_MAPS = 12


def textbook_diagram(job: Job) -> Html:
    maps, reducers = trace(job.run)
    colors = {
        repr(key): color
        for reducer, color in zip(reducers, _REDUCER_COLORS, strict=False)
        for key, _ in reducer.groups
    }

    def chips(pairs: Iterable[Sequence[object]]) -> list[Html]:
        return [_chip(", ".join(map(str, pair)), colors.get(repr(pair[0]))) for pair in pairs]

    def of_maps(contents: Iterable[Pairs]) -> list[Html]:
        return [_card(f"map {n}", chips(pairs)) for n, pairs in enumerate(contents)]

    columns = {}
    if any(one.records for one in maps):
        columns["Split"] = [
            _card(f"split {n}", [_chip(record) for record in one.records])
            for n, one in enumerate(maps)
        ]
    if any(one.emitted for one in maps):
        columns["Map"] = of_maps(one.emitted for one in maps)
    if has_combiner(job.run):
        columns["Combine"] = of_maps(one.sent for one in maps)
    columns["Shuffle"] = [
        _card(f"reducer {n}", chips(one.groups)) for n, one in enumerate(reducers)
    ]
    if any(one.output for one in reducers):
        columns["Reduce"] = [
            _card(f"part {n}", chips(one.output)) for n, one in enumerate(reducers)
        ]
    headings = [name + " →" for name in columns]
    headings[-1] = headings[-1].removesuffix(" →")
    drawn = (
        tag("div", tag("b", heading), *cards, style="flex:1;min-width:7em;max-width:16em")
        for heading, cards in zip(headings, columns.values(), strict=True)
    )
    diagram = tag("div", *drawn, style="display:flex;gap:10px;overflow-x:auto")
    return join(diagram, dim("A pair has the colour of the reducer that its key goes to."))


def key_journey(job: Job, key: str) -> Html:
    if not (hops := follow(job.run, key)):
        return dim(f"No map emitted the key {printable(key)}.")
    emitted, shuffled = sum(h.emitted for h in hops), sum(h.shuffled for h in hops)
    story = (
        f"{counted(len(hops), 'map')} emitted it {counted(emitted, 'time')}, and "
        f"{counted(shuffled, 'record')} went to reducer {hops[0].reducer}."
    )
    rows = [
        (h.map, h.node, h.emitted, h.shuffled, ", ".join(map(str, h.values)))
        for h in hops[:_LISTED_MAPS]
    ]
    return join(
        tag("p", story), table(["map", "node", "emitted", "shuffled", "first values"], rows)
    )


def _chip(text: str, color: str | None = None) -> Html:
    style = f"background:{color}55" if color else ""
    return tag("span", printable(text, 60), css="sl-chip", style=style)


def _card(title: str, chips: Sequence[Html]) -> Html:
    return tag("div", tag("div", title, css="sl-dim"), *chips or [Html("nothing")], css="sl-card")
