"""The project as users install it, outside the checkout."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CELLS = r'''
from pathlib import Path
from IPython import InteractiveShell
import shufflelab

shell = InteractiveShell.instance()
def run(cell):
    outcome = shell.run_cell(cell)
    outcome.raise_error()
    return outcome.result

run("%load_ext shufflelab\n%dataset penguins --table")
assert run("""%%mapreduce -i penguins
def mapper(offset, line): yield None, 1
def reducer(key, ones): yield None, sum(ones)""").text == "344\n"
assert run("%%hiveql\nSELECT count(*) FROM penguins").text == "344\n"
assert run("""%%pig
birds = LOAD 'penguins'; whole = GROUP birds ALL;
counted = FOREACH whole GENERATE COUNT(birds); DUMP counted;""").text == "(344)\n"
package = Path(shufflelab.__file__).parent
assert "site-packages" in package.parts
assert (package / "lessons/01-tour.ipynb").exists()
assert (package / "lessons/data/ferry.txt").exists()
'''


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_empty_environment_runs_all_three_magics(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(["uv", "build", "--out-dir", "dist", ROOT], check=True)
        [requirement] = tmp_path.glob("dist/*.whl")
    subprocess.run(["uv", "venv", "--python", "3.14", "venv"], check=True)
    subprocess.run(["uv", "pip", "install", requirement], check=True)
    subprocess.run(["venv/bin/python", "-c", CELLS], check=True)
    subprocess.run(["venv/bin/shufflelab", "hdfs", "dfs", "-ls", "/"], check=True)
    assert (tmp_path / "venv/share/jupyter/labextensions/shufflelab/package.json").exists()
    assert not (tmp_path / "venv/bin/hadoop").exists()
