"""The report under a job cell: the answer, a line for each job, findings, and two small charts."""

from collections.abc import Sequence

from shufflelab.views import job_charts
from shufflelab.views.markup import Html, dim, join, row, table, tag, text_table, with_code
from shufflelab.views.output import show
from shufflelab_engine.dataflow.stages import Stage
from shufflelab_engine.insight.findings import RANKED_KINDS, Finding
from shufflelab_engine.insight.flow import steps
from shufflelab_engine.insight.job import Job
from shufflelab_engine.insight.partitions import Spread, has_combiner
from shufflelab_engine.result import Result
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.units import counted, format_size

PREVIEW_ROWS = 10
WHOLE_UP_TO_ROWS = 20
SUGGESTED_REDUCERS = 4
_ROWS_COUNTED_UNASKED = 200_000
_SUMMARISED_JOBS = 8
_LISTED_ROWS = 500


def show_result(result: Result) -> None:
    text, html = list[str](), list[Html]()
    for output in result.answer.outputs:
        if isinstance(output, Rows):
            _add_rows(output, text, html, from_job=bool(result.jobs))
        elif output:
            text.append(output.removesuffix("\n"))
            html.append(tag("pre", text[-1]))
    # Notes of the ranked kinds reach the user as findings, if there is a job to hold them.
    for note in result.notes:
        if not (result.jobs and note.kind in RANKED_KINDS):
            text.append(f"Note: {note.text}")
            html.append(
                tag("div", with_code(note.text), css="sl-box")
                if note.kind != "replaced-output"
                else dim(note.text)
            )
    if result.jobs:
        show_jobs(result.jobs, text, html)
    elif text:
        show("\n".join(text), join(*html))


def show_job(job: Job) -> None:
    show_jobs([job])


def show_spread(spread: Spread) -> None:
    title = "Partitions" + " (estimate)" * spread.estimate
    chart = job_charts.spread_chart(spread, title, (520, 220))
    show(f"{chart.alt}; {skew(spread)}", join(chart.image(), dim(skew(spread))))


def show_jobs(jobs: Sequence[Job], text: Sequence[str] = (), html: Sequence[Html] = ()) -> None:
    from shufflelab.views.tabs import job_tabs

    text, html = list(text), list(html)
    for finding in dict.fromkeys(finding for job in jobs for finding in job.findings):
        text.append(f"[{finding.kind}] {finding}")
        html.append(finding_box(finding))
    for number, job in list(enumerate(jobs, 1))[-_SUMMARISED_JOBS:]:
        name = f"Job {number}{_purpose(job)}: " if len(jobs) > 1 else ""
        text.append(name + summary(job))
        html.append(dim(text[-1], f" · {job.run.seconds:.2f} s"))
    main = max(
        jobs, key=lambda job: (job.has_shuffle, job.run.counters[counters.MAP_OUTPUT_RECORDS])
    )
    if main.has_shuffle or (main.run.in_java and main.run.reducers):
        spread, title = _opening_spread(main)
        which = f" (job {jobs.index(main) + 1})" if len(jobs) > 1 else ""
        text += [f"{title}: {job_charts.partition_sizes(spread)}; {skew(spread)}", savings(main)]
        bars = job_charts.spread_chart(spread, title + which, (400, 170))
        stages = job_charts.stages(main, (360, 170))
        html.append(
            row(join(stages.image(), dim(savings(main))), join(bars.image(), dim(skew(spread))))
        )
    show("\n".join(text), join(*html), job_tabs(jobs, main))


def summary(job: Job) -> str:
    run = job.run
    reducers = counted(run.reducers, "reducer") if run.reducers else "no shuffle"
    flow = " → ".join(f"{step.records:,} {step.name}" for step in steps(run))
    lost = sum(attempt.outcome == "failed" for attempt in run.attempts)
    retried = f"; {counted(lost, 'failed attempt')}" if lost else ""
    runner = "; run by Hadoop's local runner" if run.in_java else ""
    return f"{counted(len(run.splits), 'map')}, {reducers}; {flow}{retried}{runner}"


def skew(spread: Spread) -> str:
    if len(spread.records) == 1:
        return "one reducer gets everything"
    ratio = f"largest/smallest {spread.largest_to_smallest:.2f}"
    return f"largest/mean {spread.largest_to_mean:.2f}, " + (
        f"{spread.empty} empty" if spread.empty else ratio
    )


def savings(job: Job, in_bytes: bool = False) -> str:
    if not has_combiner(job.run):
        return "No combiner ran"
    _, mapped, shuffled, _ = steps(job.run)
    saved = mapped.records - shuffled.records
    share = min(saved / mapped.records, 0.999 if shuffled.records else 1)
    text = f"The combiner saved {saved:,} of {mapped.records:,} records ({share:.1%})"
    if in_bytes:
        before, after = (format_size(step.bytes or 0) for step in (mapped, shuffled))
        text += f", and took the shuffle from {before} to {after}."
    return text


def finding_box(finding: Finding) -> Html:
    title = tag("b", finding.kind.replace("-", " ").capitalize(), ": ")
    css = "sl-box sl-bad" if finding.is_wrong_answer else "sl-box"
    return tag("div", title, with_code(finding.text), " ", with_code(finding.fix), css=css)


def could_spread(job: Job) -> bool:
    """Whether it ran on one reducer by default, and more could share its keys."""
    stage, shuffle = job.run.spec.details, job.run.spec.shuffle
    ordered = isinstance(stage, Stage) and stage.exchange and stage.exchange.purpose == "order by"
    return job.run.reducers == 1 and bool(shuffle and shuffle.layout.keys) and not ordered


def _opening_spread(job: Job) -> tuple[Spread, str]:
    if job.run.in_java or job.shuffled_rows > _ROWS_COUNTED_UNASKED:
        return job.spread, "Partitions"
    if could_spread(job):
        return job.what_if(
            SUGGESTED_REDUCERS
        ), f"Partitions if there were {SUGGESTED_REDUCERS} reducers"
    return (job.what_if() if job.run.reducers > 1 else job.spread), "Partitions"


def _purpose(job: Job) -> str:
    stage = job.run.spec.details
    return f" ({stage.exchange.purpose})" if isinstance(stage, Stage) and stage.exchange else ""


def _add_rows(rows: Rows, text: list[str], html: list[Html], from_job: bool) -> None:
    """What SHOW, DESCRIBE and EXPLAIN print is meant to be read whole."""
    is_short = rows.count <= (WHOLE_UP_TO_ROWS if from_job else _LISTED_ROWS)
    names, cells = rows.preview(rows.count if is_short else PREVIEW_ROWS)
    if len(names) == 1 and cells and not from_job:
        text.append("\n".join(line for (line,) in cells))
        html.append(tag("pre", text[-1]))
    else:
        text.append(text_table(names, cells))
        html.append(tag("div", table(names, cells), style="overflow-x:auto"))
    if not cells or len(cells) < rows.count:
        text.append(f"The first {len(cells)} of {rows.count:,} rows" if cells else "No rows")
        html.append(dim(text[-1]))
