"""An assignment through real nbgrader, from the source notebook to a file of marks."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

pytest.importorskip("nbgrader")
COURSE = Path(__file__).parents[2] / "course"
ENDLESS = "%%mapreduce -i text --var word_count\ndef mapper(offset, line):\n    while True: pass"


@pytest.mark.slow
def test_release_submit_and_autograde(tmp_path, monkeypatch):
    course, exchange = tmp_path / "course", tmp_path / "exchange"
    (course / "source/words").mkdir(parents=True)
    exchange.mkdir(mode=0o777)
    source = nbformat.read(COURSE / "source/mapreduce/mapreduce.ipynb", as_version=4)
    source.cells = source.cells[: 2 + 4 * 4]
    nbformat.write(source, course / "source/words/words.ipynb")
    settings = (COURSE / "nbgrader_config.py").read_text()
    settings += f"c.Exchange.root = {str(exchange)!r}\nc.Execute.timeout = 20\n"
    settings += f"c.Exchange.cache = {str(tmp_path / 'cache')!r}\n"
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))

    def nbgrader(directory, *arguments):
        (directory / "nbgrader_config.py").write_text(settings)
        subprocess.run([sys.executable, "-m", "nbgrader", *arguments], cwd=directory, check=True)

    nbgrader(course, "generate_assignment", "words")
    nbgrader(course, "release_assignment", "words")
    solutions = {cell.id: cell.source for cell in source.cells}
    answers = {
        "all": solutions,
        "stuck": solutions | {"word-count": ENDLESS},
        "idle": {},
    }
    for student, written in answers.items():
        (desk := tmp_path / student).mkdir()
        nbgrader(desk, "fetch_assignment", "words")
        notebook = nbformat.read(desk / "words/words.ipynb", as_version=4)
        assert "SOLUTION" not in str(notebook)
        for cell in notebook.cells:
            cell.source = written.get(cell.id, cell.source)
        nbformat.write(notebook, desk / "words/words.ipynb")
        nbgrader(desk, "submit", "words")
        # The exchange names a submission after the account, and here there is only one.
        nbgrader(course, "collect", "words", "--update")
        [collected] = [one for one in (course / "submitted").iterdir() if one.name not in answers]
        shutil.move(collected, collected.with_name(student))

    nbgrader(course, "autograde", "words")
    nbgrader(course, "export")
    with open(course / "grades.csv") as file:
        marks = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    assert {student: marks[student] for student in answers} == {"all": 4, "stuck": 3, "idle": 0}
