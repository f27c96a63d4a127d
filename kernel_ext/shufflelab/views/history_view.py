"""Past jobs: as a list, and two side by side."""

from collections.abc import Mapping

from shufflelab.views import job_charts
from shufflelab.views.markup import dim, join, row, table, text_table
from shufflelab.views.output import show
from shufflelab.views.report import summary
from shufflelab_engine.insight.job import Job

_COMPARED = (
    *("Bytes Read", "Map input records", "Map output records", "Reduce input records"),
    *("Reduce shuffle bytes", "Reduce output records", "Bytes Written"),
)


def show_history(jobs: Mapping[int, Job]) -> None:
    header = ["job", "name", "what it did"]
    rows = [(number, job.name[:50], summary(job)) for number, job in jobs.items()]
    hint = dim("Reopen one with %cluster job N, or set two side by side with %cluster compare N M.")
    show(text_table(header, rows), join(table(header, rows), hint))


def show_comparison(first: Job, second: Job) -> None:
    header = ["", "first", "second", "second/first"]
    figures = [_figures(first), _figures(second)]
    rows = []
    for name in figures[0] | figures[1]:
        a, b = (one.get(name, 0) for one in figures)
        if a or b:
            rows.append((name, a, b, f"{b / a:.2f}" if a else ""))
    charts = [
        job_charts.spread_chart(job.spread, f"Partitions of the {name} job", (380, 190)).image()
        for name, job in (("first", first), ("second", second))
        if job.run.reducers
    ]
    show(text_table(header, rows), join(table(header, rows), row(*charts)))


def _figures(job: Job) -> dict[str, float]:
    counts = {counter.name: value for counter, value in job.run.counters.items()}
    ends = [] if job.run.in_java else [attempt.end for attempt in job.run.attempts]
    return {
        "Maps": len(job.run.splits),
        "Reducers": job.run.reducers,
        **{name: counts.get(name, 0) for name in _COMPARED},
        "Largest partition": int(job.spread.records.max(initial=0)),
        "Simulated seconds": round(max(ends, default=0.0), 1),
    }
