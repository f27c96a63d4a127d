"""Every view, drawn with hostile text, and its widgets moved."""

import html
import io

import ipywidgets as widgets
import pytest

from shufflelab import capacity, charts
from shufflelab.views import browser, capacity_view, cluster_view, tabs
from wordcount import mapper, reducer

HOSTILE = "<b>$x$&</b>"


def within(widget, kind):
    found = [widget] if isinstance(widget, kind) else []
    return found + [one for child in getattr(widget, "children", ()) for one in within(child, kind)]


def control(widget, description):
    [found] = [
        w for w in within(widget, widgets.Widget) if getattr(w, "description", "") == description
    ]
    return found


def drawn(widget):
    return "".join(one.value for one in within(widget, widgets.HTML))


def opened(jobs, name):
    view = tabs.job_tabs(jobs, jobs[0])
    [chooser] = within(view, widgets.ToggleButtons)
    chooser.value = next(option for option in chooser.options if option.startswith(name))
    return view


@pytest.fixture
def job(cluster):
    def noisy(offset, line):
        print(HOSTILE)
        yield from mapper(offset, line)

    lines = [[f"{HOSTILE} {HOSTILE} 東京 b"], [f"{HOSTILE} c"]]
    return cluster.mapreduce(noisy, reducer, reducer, input=lines, reducers=2).jobs[0]


@pytest.mark.parametrize("tab", ["Flow", "Partitions", "Logs"])
def test_keys_stay_text(job, tab):
    markup = drawn(opened([job], tab))
    assert html.escape(HOSTILE) in markup
    assert HOSTILE not in markup


def test_the_static_report_keeps_keys_as_text(notebook):
    notebook.names["lines"] = [HOSTILE]
    notebook.run("%%mapreduce -i lines -r 2\ndef mapper(k, line): yield line, line")
    assert html.escape(HOSTILE) in notebook.html
    assert HOSTILE not in notebook.html


@pytest.mark.parametrize("name", ["stages", "partitions", "combiner", "transfers", "timeline"])
def test_a_chart_is_also_a_figure_and_a_table(job, name):
    chart = getattr(charts, name)(job)
    figure = chart.figure()
    figure.savefig(io.BytesIO(), format="svg")
    assert figure.axes[0].patches or figure.axes[0].collections
    assert len(chart.df) >= 2
    assert chart.alt


def test_the_reducers_slider_redraws_without_a_job(job, cluster):
    view, events = opened([job], "Partitions"), []
    with cluster.events.listening(events.append):
        control(view, "Reducers").value = 7
    assert "exactly what a run gives" in drawn(view)
    assert " | ".join(map(str, job.what_if(7).records)) in drawn(view)
    control(view, "Salt").value = 2
    assert "an estimate" in drawn(view)
    assert not events


def test_the_timeline_replays_on_fewer_nodes(job):
    view = opened([job], "Timeline")
    control(view, "Replay on").value = 1
    assert "on 1 node" in drawn(view)


def test_counters_of_one_task(job):
    view = opened([job], "Counters")
    control(view, "Counters of").label = "reduce 0"
    assert "Reduce input records" in drawn(view)
    assert "Map input records" not in drawn(view)


def test_the_plan_shows_stages_rows_and_pruning(cluster):
    cluster.hive(
        "CREATE TABLE t (k STRING) PARTITIONED BY (day INT);"
        f"INSERT INTO t PARTITION (day) VALUES ('a', 1), ('a', 1), ('{HOSTILE}', 2)"
    )
    query = f"SELECT k, count(*) FROM t WHERE day = 1 AND k <> '{HOSTILE}' GROUP BY k"
    markup = drawn(opened(cluster.hive(query).jobs, "Plan"))
    assert "reading 2 rows" in markup
    assert "1 of 2 partitions" in markup
    assert HOSTILE not in markup


def test_killing_a_node_and_advancing_shows_the_copies(cluster):
    cluster.hdfs.pipe(f"/{HOSTILE[:-4]}", b"data")
    view = cluster_view._console(cluster, f"/{HOSTILE[:-4]}")
    within(view, widgets.Dropdown)[1].value = cluster.hdfs.blocks(f"/{HOSTILE[:-4]}").node[0]
    control(view, "Kill").click()
    assert "silent" in drawn(view)
    control(view, "+10 min").click()
    control(view, "+30 s").click()
    assert "was copied from" in drawn(view)
    assert "<b>$x$" not in drawn(view)


def test_capacity_sliders():
    view = capacity_view._planner(capacity(growth_tb=2))
    control(view, "Nodes").value = 25
    assert "full in 37.5 months" in drawn(view)
    control(view, "Nodes").value = 2
    assert "only 2" in drawn(view)


def test_the_browser_previews_and_uploads_without_overwriting(cluster):
    cluster.hdfs.pipe("note.txt", HOSTILE.encode())
    view = browser._Browser(cluster, "/user/ana").widget
    within(view, widgets.Select)[0].value = "/user/ana/note.txt"
    assert html.escape(HOSTILE) in drawn(view)
    [upload] = within(view, widgets.FileUpload)
    for name in ("new.txt", "note.txt"):
        file = {"name": name, "type": "", "size": 2, "content": b"hi", "last_modified": 0}
        upload.set_state({"value": [file]})
    assert cluster.hdfs.cat("new.txt") == b"hi"
    assert cluster.hdfs.read_text("note.txt") == HOSTILE
    assert "exists" in drawn(view)


def test_thirty_reports_stay_under_two_megabytes(notebook):
    notebook.run("%dataset books --rows 2000")
    notebook.run(
        "%%mapreduce -i books -r 200\ndef mapper(k, v): return ((w, 1) for w in v.split())"
    )
    assert 30 * len(str(notebook.bundles)) < 2e6
