import json
import os
import subprocess
import sys

import pytest

from shufflelab.cli import copy_lessons


@pytest.fixture
def shufflelab(tmp_path):
    def run(*arguments, **options):
        command = [sys.executable, "-m", "shufflelab", *arguments]
        environment = os.environ | {"SHUFFLELAB_HOME": str(tmp_path / "home")}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, **options
        )

    return run


def test_commands_and_the_shell_share_the_lasting_cluster(shufflelab):
    assert shufflelab("hdfs", "dfs", "-put", "-", "/f", input="b\na\n").returncode == 0
    line = "hdfs dfs -cat /f | sort | hadoop fs -put - /g; exit 7"
    assert shufflelab("shell", "-c", line).returncode == 7
    assert shufflelab("shell", input="hdfs dfs -cat /g").stdout == "a\nb\n"
    assert shufflelab("hadoop", "fs", "-cat", "/h").returncode == 1


def test_a_misspelt_command(shufflelab):
    done = shufflelab("hdsf")
    assert done.returncode == 1 and "Did you mean hdfs?" in done.stderr


def test_lessons_never_replace_a_changed_file(tmp_path):
    source, folder = tmp_path / "source", tmp_path / "lessons"
    for name in ("one.ipynb", "data/two.txt", ".ipynb_checkpoints/one.ipynb"):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("ours")
    cell = {"cell_type": "code", "source": "6 * 7", "outputs": ["42"]}
    (source / "one.ipynb").write_text(json.dumps({"cells": [cell]}))
    assert copy_lessons(source, folder) == copy_lessons(source, folder) == []
    [copied] = json.loads((folder / "one.ipynb").read_text())["cells"]
    assert (copied["source"], copied["outputs"]) == ("6 * 7", [])
    (folder / "one.ipynb").write_text("theirs")
    (folder / "data/two.txt").unlink()
    assert list(map(str, copy_lessons(source, folder))) == ["one.ipynb"]
    files = {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}
    assert files == {"one.ipynb": "theirs", "two.txt": "ours"}
