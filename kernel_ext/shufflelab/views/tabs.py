"""The tabs under a report. Each draws when it is opened."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from shufflelab.views import job_charts
from shufflelab.views.flow_view import key_journey, textbook_diagram
from shufflelab.views.markup import Html, dim, join, printable, row, table, tag
from shufflelab.views.output import guarded, live, wrapping
from shufflelab.views.plan_view import plan_diagram
from shufflelab.views.report import SUGGESTED_REDUCERS, could_spread, finding_box, savings, skew
from shufflelab_engine.dataflow.stages import Stage
from shufflelab_engine.insight.flow import is_tiny
from shufflelab_engine.insight.job import Job, task_name
from shufflelab_engine.insight.partitions import has_combiner
from shufflelab_engine.mapreduce.combiner_check import CombinerCheck
from shufflelab_engine.units import counted
from shufflelab_engine.yarn.durations import reduce_seconds

_LISTED_TASKS = 500
_LISTED_LOGS = 50
_REPLAYED_NODES = 40


def job_tabs(jobs: Sequence[Job], first: Job) -> Any:
    tabs: dict[str, Callable[[Job], Any]] = {"Flow": _flow}
    if first.run.reducers and not first.run.in_java:
        tabs |= {"Partitions": _partitions, "Combiner": _combiner}
    if not first.run.in_java:
        tabs["Timeline"] = _timeline
    if isinstance(first.run.spec.details, Stage):
        tabs["Plan"] = lambda _: live(lambda: plan_diagram(jobs))
    printed = sum(bool(job.logs) for job in jobs)
    tabs |= {"Counters": _counters, "Logs •" if printed else "Logs": _logs}
    chosen = widgets.ToggleButtons(options=list(tabs), value=None, style={"button_width": "auto"})
    body, controls = widgets.VBox(), [chosen]
    if len(jobs) > 1:
        names = [(f"Job {number}", number - 1) for number in range(1, len(jobs) + 1)]
        controls.append(
            widgets.Dropdown(options=names, value=jobs.index(first), layout={"width": "7em"})
        )

    def open_tab(_: object) -> None:
        if chosen.value:
            view = guarded(tabs[chosen.value])(jobs[controls[1].value] if controls[1:] else first)
            body.children = [live(lambda: view) if isinstance(view, Html) else view]

    for control in controls:
        control.observe(open_tab, "value")
    return widgets.VBox([wrapping(*controls) if controls[1:] else chosen, body])


def _flow(job: Job) -> Any:
    if not job.has_shuffle:
        return job_charts.stages(job).inline()
    overview = textbook_diagram(job) if is_tiny(job.run) else job_charts.transfers(job).inline()
    hottest = [str(key) for key in job.census.hottest_keys[:50]]
    key = widgets.Combobox(
        description="Follow key",
        value=hottest[0] if hottest else "",
        options=hottest,
        continuous_update=False,
    )
    return widgets.VBox(
        [live(lambda: overview), key, live(lambda: key_journey(job, key.value), key)]
    )


def _partitions(job: Job) -> Any:
    actual = job.run.reducers
    opening = SUGGESTED_REDUCERS if could_spread(job) else actual
    short = {"style": {"description_width": "auto"}, "layout": {"width": "18em"}}
    reducers = widgets.IntSlider(opening, 1, max(64, 2 * actual), description="Reducers", **short)
    salt = widgets.IntSlider(1, 1, 32, description="Salt", **short)
    drop = widgets.IntSlider(0, 0, 50, description="Drop hot", **short)
    narrow = {"indent": False, "layout": {"width": "auto", "margin": "0 1em 0 0"}}
    combine = widgets.Checkbox(has_combiner(job.run), description="Combiner", **narrow)
    ranges = widgets.Checkbox(False, description="By range", **narrow)

    def draw() -> Html:
        choices = (reducers.value, salt.value, combine.value, ranges.value, drop.value)
        spread = job.what_if(*choices)
        if choices == (actual, 1, has_combiner(job.run), False, 0):
            title = "As it ran"
        else:
            title = "What if: " + ("an estimate" if spread.estimate else "exactly what a run gives")
        seconds = list(map(reduce_seconds, spread.records.tolist(), spread.bytes.tolist()))
        slowest = seconds.index(max(seconds))
        return join(
            job_charts.spread_chart(spread, title, (720, 280)).inline(),
            tag(
                "p",
                f"{counted(int(spread.records.sum()), 'record')}; {skew(spread)}. "
                f"The slowest is reducer {slowest}, at {seconds[slowest]:,.1f} simulated seconds.",
            ),
            dim("The coloured parts are each reducer's hottest keys. The dashed line is the mean."),
        )

    controls = (reducers, salt, drop, combine, ranges)
    return widgets.VBox([wrapping(*controls), live(draw, *controls)])


def _combiner(job: Job) -> Html:
    if not has_combiner(job.run):
        would = job.what_if(combiner=True).records.sum()
        return tag(
            "p",
            f"No combiner ran, so all {job.spread.records.sum():,} records were shuffled. One that "
            f"left a record for each key in each map would shuffle {would:,}.",
        )
    parts = [tag("p", savings(job, in_bytes=True)), job_charts.combiner(job).inline()]
    parts += [finding_box(f) for f in job.findings if f.kind == "unsafe-combiner"]
    details = job.run.spec.details
    if isinstance(details, CombinerCheck) and details.done and not details.counter_example:
        parts.append(dim("Safety check: on a sample, the combiner did not change the answer."))
    return join(*parts)


def _timeline(job: Job) -> Any:
    measured = sum(attempt.output.seconds for attempt in job.run.attempts)
    note = dim(
        f"The cluster's time is simulated. On this machine the attempts took {measured:.2f} s."
    )
    nodes = widgets.IntSlider(0, 0, _REPLAYED_NODES, description="Replay on")

    def draw() -> Html:
        if not nodes.value:
            return join(job_charts.timeline(job).inline(), note)
        chart = job_charts.timeline(job, nodes.value)
        return join(chart.inline(), dim(f"Scheduled anew, with no faults: {chart.alt}."))

    hint = widgets.Label("nodes (0 is the job as it ran)")
    return widgets.VBox([wrapping(nodes, hint), live(draw, nodes)])


def _counters(job: Job) -> Any:
    done = [a for a in job.run.attempts if a.outcome == "succeeded"]
    done = sorted(done, key=lambda a: (a.kind, a.index))[:_LISTED_TASKS]
    options = [("the whole job", -1), *((task_name(a), n) for n, a in enumerate(done))]
    task = widgets.Dropdown(options=options, description="Counters of")

    def draw() -> Html:
        counts = job.run.counters if task.value < 0 else done[task.value].output.counters
        groups: dict[str, list[tuple[str, int]]] = {}
        for name, value in counts.items():
            groups.setdefault(name.group, []).append((name.name, value))
        return row(*(table([printable(group), ""], rows) for group, rows in sorted(groups.items())))

    return widgets.VBox([task, live(draw, task)])


def _logs(job: Job) -> Html:
    logs = list(job.logs.items())
    if not logs:
        return dim("No task printed anything.")
    shown = (join(tag("b", name), tag("pre", text)) for name, text in logs[:_LISTED_LOGS])
    return join(*shown, dim("The rest are in job.logs.") if logs[_LISTED_LOGS:] else "")
