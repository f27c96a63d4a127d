"""Shell sessions whose output was recorded from real Hadoop. Each case's `source` says which."""

import json
import re
from pathlib import Path

import pytest

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).with_name("recorded").glob("*.jsonl"))
    for line in path.read_bytes().splitlines()
]
# What differs between two real clusters too.
MASKS = {
    r"(?m)^([-d][-rwxtT]{9}[+ ] +[-\d]+ )\S+ +(.*? )\d{4}-\d\d-\d\d \d\d:\d\d ": r"\1OWNER \2TIME ",
    r"hdfs://[\w.-]+(:\d+)?": "hdfs://NAMENODE",
    r"/user/[\w.@-]+": "/user/USER",
}


def masked(text):
    for pattern, replacement in MASKS.items():
        text = re.sub(pattern, replacement, text)
    return text


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['topic']}/{case['name']}")
def test_recorded(case, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    for step in case["steps"]:
        done = cluster.shell(step["run"])
        assert done.returncode == step["exit"], (step["run"], done.stderr)
        if "stdout" in step:
            assert masked(done.stdout) == step["stdout"], step["run"]
        assert step.get("stderr", "") in masked(done.stderr), step["run"]
        for group, values in step.get("counters", {}).items():
            report = re.search(rf"\n\t{re.escape(group)} ?\n((?:\t\t.*\n)+)", done.stderr)
            shown = dict(re.findall(r"\t\t(.*)=(-?\d+)", report[1]))
            assert {name: int(shown[name]) for name in values} == values
