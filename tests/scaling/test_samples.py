"""A sample of each conformance suite, on Dask workers with private disks."""

import importlib
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def suite(path):
    directory, _, name = path.partition("/")
    sys.path.append(str(Path(__file__).parent.parent / directory))
    return importlib.import_module(name)


PIG, COMMANDS = suite("pig/test_pig_cases"), suite("commands/test_recorded_cases")
HIVE = suite("hive/test_hive_recorded")
PIG_CASES = [
    case
    for number, case in enumerate(PIG.cases())
    if number % 6 == 0 or case.values[0].topic in ("stream", "python-udf")
]
JOBS = [case for case in COMMANDS.CASES if "streaming" in str(case["steps"])]


@pytest.fixture
def cluster(make_cluster, executor):
    return make_cluster(workers=executor)


@pytest.mark.parametrize("case", PIG_CASES)
def test_pig(case, cluster, tmp_path, monkeypatch):
    PIG.test_case(case, cluster, tmp_path, monkeypatch)


@pytest.mark.parametrize("case", JOBS[::2], ids=lambda case: case["name"])
def test_streaming(case, cluster, tmp_path, monkeypatch):
    COMMANDS.test_recorded(case, cluster, tmp_path, monkeypatch)


@pytest.mark.parametrize("name", ["queries", "tables"])
def test_hive(name, cluster):
    [script] = [path for path in HIVE.SCRIPTS if path.stem == name]
    cluster.hive(Path(HIVE.__file__).with_name("staff.hql").read_text())
    HIVE.test_answers_are_hives(script, cluster, staff=None)
