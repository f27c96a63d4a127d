"""Every exercise of the course: its solution passes, and its stub and a typical mistake fail."""

import runpy
import textwrap
import tomllib
from pathlib import Path

import nbformat
import pytest

from shufflelab import ShufflelabError

ROOT = Path(__file__).parents[2]
SOURCES = sorted(ROOT.glob("course/source/*/*.ipynb"))
MISTAKES = tomllib.loads(Path(__file__).with_name("mistakes.toml").read_text())


def cells(path):
    found = nbformat.read(path, as_version=4).cells
    return {c.metadata.nbgrader.grade_id: c.source for c in found if "nbgrader" in c.metadata}


EXERCISES = {
    name.removesuffix("_check"): source
    for source in SOURCES
    for name in cells(source)
    if name.endswith("_check")
}


def test_there_are_fifty_exercises_with_a_mistake_each():
    assert len(EXERCISES) >= 50
    assert EXERCISES.keys() == MISTAKES.keys()


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_the_students_version_is_fresh_and_has_no_solutions(source):
    pytest.importorskip("nbgrader")
    released = ROOT / "notebooks/exercises" / source.name
    make = runpy.run_path(str(ROOT / "course/refresh.py"))["student_version"]
    assert nbformat.read(released, as_version=4) == make(source)
    assert "SOLUTION" not in released.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", EXERCISES)
def test_exercise(notebook, name):
    teachers = cells(EXERCISES[name])
    stub = cells(ROOT / "notebooks/exercises" / EXERCISES[name].name)[name]
    solution, check, mistake = teachers[name], teachers[f"{name}_check"], MISTAKES[name]
    notebook.run(teachers["setup"])
    assert "(nothing)" not in notebook.run(teachers[f"{name}_set"])
    if "-i word_count" in solution:
        notebook.run(teachers["word_count"])

    with pytest.raises(ShufflelabError, match="with your answer"):
        notebook.run(stub)
        notebook.run(check)

    indent = "    " * solution.startswith("def")
    right, wrong = (textwrap.indent(mistake[k], indent).strip(" ") for k in ("right", "wrong"))
    assert right in solution
    with pytest.raises(ShufflelabError) as failure:
        notebook.run(solution.replace(right, wrong))
        notebook.run(check)
    assert mistake["feedback"] in str(failure.value)

    notebook.run("%cluster new")
    notebook.run(teachers[f"{name}_set"])
    notebook.run(solution)
    assert notebook.run(check).startswith("Passed")
