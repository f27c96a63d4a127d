"""The answers recorded from Pig 0.17."""

from pathlib import Path

import pytest
from run_pig import check, load_cases

KNOWN_DIFFERENCES = {"complex_group_by_tuple": "a null tuple as a key prints as null, not as ()"}


def cases():
    for case in load_cases(Path(__file__).parent / "cases", ""):
        reason = KNOWN_DIFFERENCES.get(case.name)
        marks = [pytest.mark.xfail(reason=reason, strict=True)] if reason else []
        yield pytest.param(case, id=case.name, marks=marks)


@pytest.mark.parametrize("case", list(cases()))
def test_case(case, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case.local_files.items():
        Path(name).write_text(text, encoding="utf-8")
    assert check(case, cluster) == ""
