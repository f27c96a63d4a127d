"""Statements written for this project, with what Apache Hive 2.3.10 printed for them.

Each file is one session. A line has `sql`, and `prints` or `fails` unless it is silent.
"""

import json
import re
from pathlib import Path

import pytest

from shufflelab import ShufflelabError

SCRIPTS = sorted(Path(__file__).with_name("recorded").glob("*.jsonl"))


def rows(text, sql):
    """Doubles are cut to 11 digits, because the order of a sum moves the last ones."""
    lines = re.sub(r"\d+\.\d{12,17}\b", lambda n: f"{float(n[0]):.11g}", text).split("\n")
    return lines if re.search(r"ORDER BY[^)]*$", sql) else sorted(lines)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_answers_are_hives(script, cluster, staff):
    for line in script.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        sql = case["sql"]
        if case.get("fails"):
            with pytest.raises(ShufflelabError):
                cluster.hive(sql)
        else:
            assert rows(cluster.hive(sql).text, sql) == rows(case.get("prints", ""), sql), sql
