"""A Hive or Pig plan: operators grouped into map and reduce stages, with rows on the edges."""

from collections.abc import Iterable, Sequence

from shufflelab.views.markup import Html, dim, join, printable, tag
from shufflelab_engine.dataflow.describe import operators
from shufflelab_engine.dataflow.plan import Plan
from shufflelab_engine.dataflow.stages import Stage
from shufflelab_engine.insight.job import Job
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.record import Attempt
from shufflelab_engine.units import counted, format_size


def plan_diagram(jobs: Sequence[Job]) -> Html:
    return join(*(_stage(number, job) for number, job in enumerate(jobs, 1)))


def _stage(number: int, job: Job) -> Html:
    run, stage = job.run, job.run.spec.details
    if not isinstance(stage, Stage):
        return dim(f"Job {number}: {job.name}")
    branches = []
    for side, branch in enumerate(stage.maps):
        maps = [a for index, a in run.maps.items() if run.splits[index][0] == side]
        read = counted(_total(maps, counters.MAP_INPUT_RECORDS), "row")
        size = _total(maps, counters.BYTES_READ)
        heading = f"{counted(len(maps), 'map')}, reading {read}" + (
            f" in {format_size(size)}" if size else ""
        )
        branches.append(_card(heading, branch.plan))
    parts = [tag("div", *branches)]
    if stage.exchange and stage.reduce:
        rows, size = (
            run.counters[counters.REDUCE_INPUT_RECORDS],
            run.counters[counters.REDUCE_SHUFFLE_BYTES],
        )
        parts.append(_edge("shuffle", counted(rows, "row"), format_size(size)))
        parts.append(_card(counted(run.reducers, "reducer"), stage.reduce))
    last = counters.REDUCE_OUTPUT_RECORDS if run.reducers else counters.MAP_OUTPUT_RECORDS
    parts.append(_edge(counted(run.counters[last], "row")))
    title = f"Job {number}, stage {stage.number}: "
    title += stage.exchange.purpose if stage.exchange else "map only"
    layout = "display:flex;gap:10px;align-items:center;margin-bottom:8px"
    return join(tag("b", title), tag("div", *parts, style=layout))


def _card(heading: str, fragment: Plan) -> Html:
    lines = (
        tag("div", tag("span", name, css="sl-chip"), " ", printable(detail))
        for name, detail in operators(fragment)
    )
    return tag("div", tag("div", heading, css="sl-dim"), *lines, css="sl-card")


def _edge(*lines: str) -> Html:
    arrow = tag("div", "⟶", style="font-size:1.6em;line-height:1")
    return tag(
        "div", arrow, *(tag("div", line) for line in lines), style="text-align:center;flex:none"
    )


def _total(attempts: Iterable[Attempt], name: counters.CounterName) -> int:
    return sum(attempt.output.counters[name] for attempt in attempts)
