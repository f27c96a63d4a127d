"""Run the lessons and store their outputs, and make the students' version of the exercises.

uv run --all-extras python course/refresh.py [PART OF A NOTEBOOK'S NAME]
"""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbgrader.preprocessors import ClearOutput, ClearSolutions, LockCells

COURSE = Path(__file__).parent
LESSONS = COURSE.parent / "notebooks"
_WIDGET = "application/vnd.jupyter.widget-view+json"


def main() -> None:
    wanted = f"*{''.join(sys.argv[1:2])}*.ipynb"
    for source in sorted(COURSE.glob(f"source/*/{wanted}")):
        nbformat.write(student_version(source), LESSONS / "exercises" / source.name)
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHUFFLELAB_HOME"] = home
        for lesson in sorted(LESSONS.glob(wanted)):
            print(lesson.name, flush=True)
            nbformat.write(executed(lesson), lesson)


def student_version(source: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(source, as_version=4)
    for step in (LockCells(), ClearSolutions(), ClearOutput()):
        notebook, _ = step.preprocess(notebook, {})
    return notebook


def executed(lesson: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(lesson, as_version=4)
    resources = {"metadata": {"path": lesson.parent}}
    options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
    NotebookClient(notebook, resources=resources, **options).execute()
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            # A saved widget would reopen as "model not found", under the static report.
            output.get("data", {}).pop(_WIDGET, None)
    return notebook


if __name__ == "__main__":
    main()
