"""Real JupyterLab in Chromium, started as users start it."""

import re

import pytest

pytest.importorskip("playwright")
from playwright.sync_api import expect

from jupyterlab_driver import CHROMIUM, jupyterlab

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")]

COUNT = """%%mapreduce -i books -r 3
def mapper(offset, line):
    for word in line.split():
        yield word, 1

def reducer(word, counts):
    yield word, sum(counts)"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with jupyterlab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


def job_cell(lab, magic, text=""):
    cells = lab.page.locator(".jp-Notebook:visible .jp-CodeCell")
    return cells.filter(has=lab.page.locator(".cm-content", has_text=magic), has_text=text).last


def test_the_first_lesson_shows_each_answer_with_its_charts(lab):
    lab.open("01-tour.ipynb")
    expect(lab.page.locator(".jp-OutputArea-output")).to_have_count(0)
    lab.run_all()
    expect(lab.page.get_by_role("button", name="Kill", exact=True)).to_be_visible()
    for magic, answer in (("%%mapreduce", "ferry|sheep"), ("%%hiveql", "80"), ("%%pig", "300")):
        output = job_cell(lab, magic).locator(".jp-OutputArea")
        expect(output.locator("td", has_text=re.compile(answer)).first).to_be_visible()
        expect(output.get_by_alt_text(re.compile("^Partitions"))).to_be_visible()
        expect(output).to_contain_text("The combiner saved")
    expect(lab.page.locator(".jp-RenderedText[data-mime-type*=stderr]")).to_have_count(0)


def test_hive_and_pig_cells_are_highlighted(lab):
    lab.write("colours.ipynb", "%%hiveql\nSELECT a FROM t", "%%pig\nb = FOREACH a GENERATE c;")
    lab.open("colours.ipynb")
    for number, keyword in enumerate(["SELECT", "FOREACH"]):
        token = lab.cell(number).locator(".cm-line span", has_text=re.compile(f"^{keyword}$"))
        expect(token).to_have_css("font-weight", "700")


def test_sliders_redraw_and_the_report_survives_reopening(lab):
    setup = "%load_ext shufflelab\n%cluster new\n%dataset books"
    lab.write("saved.ipynb", setup, COUNT, "%capacity --growth 2TB")
    lab.open("saved.ipynb")
    lab.run_all()
    job, plan = lab.cell(1), lab.cell(2)
    job.get_by_role("button", name="Partitions").click()
    bars = job.locator("svg[role=img]")
    expect(bars).to_have_attribute("aria-label", re.compile(r"^As it ran: [^|]+(\|[^|]+){2}$"))
    job.get_by_role("slider").first.press("ArrowRight")
    expect(bars).to_have_attribute("aria-label", re.compile(r"^What if: [^|]+(\|[^|]+){3}$"))
    plan.get_by_role("slider").first.press("ArrowRight")
    expect(plan.locator(".sl-live")).to_contain_text("full in 31.5 months")
    expect(plan.locator(".sl-fallback")).to_be_hidden()

    lab.command("docmanager:save")
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    lab.open("saved.ipynb")
    expect(lab.cell(1).get_by_alt_text(re.compile("^Partitions"))).to_be_visible()
    expect(lab.cell(2).get_by_text("full in 30.0 months").first).to_be_visible()
    dead = lab.page.get_by_text("model not found")
    expect(dead).to_have_count(2)
    expect(dead.filter(visible=True)).to_have_count(0)


def test_progress_shows_and_interrupt_stops_the_job(lab):
    endless = "%%mapreduce -i books\ndef mapper(offset, line):\n    while True: pass"
    lab.write(
        "stop.ipynb", "%load_ext shufflelab\n%cluster new\n%dataset books --size 2MB", endless
    )
    lab.open("stop.ipynb")
    lab.run_all()
    expect(lab.cell(1).locator("progress")).to_be_visible()
    lab.command("notebook:interrupt-kernel")
    expect(lab.cell(1)).to_contain_text("KeyboardInterrupt")
    expect(lab.cell(1).locator("progress")).to_have_count(0)
    assert "shufflelab_engine" not in lab.cell(1).inner_text()
