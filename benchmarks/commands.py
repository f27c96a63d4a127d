"""Time the commands beside their peers and floors in one run, and print a table.

uv run --group integration python benchmarks/commands.py
"""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import platformdirs
from data import write_all

from shufflelab import Cluster

_STREAMING = (
    "mapred streaming -files mapper.py,reducer.py -mapper mapper.py -reducer reducer.py "
    "-input {0} -output out && hdfs dfs -cat out/part-*"
)
# Each row: its name, our line, the other line's name, that line, and how often to try.
_ROWS = [
    ("`hdfs dfs -ls`", "hdfs dfs -ls / >/dev/null", "`true`", "true", 20),
    (
        "Two-line Streaming job, with its put and cat",
        "hdfs dfs -put tiny out.in && " + _STREAMING.format("out.in"),
        "madoop",
        "madoop -input tiny -output out -mapper ./mapper.py -reducer ./reducer.py >/dev/null 2>&1 "
        "&& cat out/part-* | LC_ALL=C sort",
        10,
    ),
    (
        "Streaming word count of 100 MB",
        _STREAMING.format("text.txt"),
        "a pipe with `sort`",
        "./mapper.py < text.txt | LC_ALL=C sort | ./reducer.py",
        3,
    ),
    (
        "The same with two reducers",
        _STREAMING.format("text.txt -numReduceTasks 2") + " | LC_ALL=C sort",
        "a pipe with `sort`",
        "./mapper.py < text.txt | LC_ALL=C sort | ./reducer.py",
        3,
    ),
    ("`-put` of 1 GB", "hdfs dfs -put big out", "`cp`", "cp big out", 3),
    (
        "10,000 small files: put, list, count",
        "hdfs dfs -put many out && hdfs dfs -ls -C out | wc -l && hdfs dfs -count out >/dev/null",
        "`cp`, `ls`, `du`",
        "cp -r many out && ls -l out | tail -n +2 | wc -l && du -s out >/dev/null",
        3,
    ),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    only = parser.parse_args().only
    data = platformdirs.user_cache_path("shufflelab") / "benchmark-1.0"
    write_all(data, 1.0)
    os.environ.pop("PYTHONUNBUFFERED", None)
    os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    print("| Work | shufflelab, s | Beside | Its time, s |\n| --- | ---: | --- | ---: |")
    with tempfile.TemporaryDirectory() as work, Cluster(Path(work, "home")) as cluster:
        os.chdir(work)
        _prepare(data, cluster)
        for name, ours, peer_name, peer, repeats in _ROWS:
            if re.search(only, name):
                runs = [[_time(cluster, line) for line in (ours, peer)] for _ in range(repeats)]
                (our_time, our_text), (peer_time, peer_text) = map(min, zip(*runs, strict=True))
                assert our_text == peer_text, name
                print(f"| {name} | {our_time:.3f} | {peer_name} | {peer_time:.3f} |", flush=True)


def _prepare(data: Path, cluster: Cluster) -> None:
    for name in ("mapper.py", "reducer.py"):
        Path(shutil.copy(Path(__file__).parent / "streaming" / name, name)).chmod(0o700)
    for folder in ("tiny", "many"):
        Path(folder).mkdir()
    shutil.copy(data / "tiny.txt", "tiny")
    cluster.hdfs.put_file(shutil.copy(data / "text.txt", "."), "text.txt")
    with open("big", "wb") as big:
        big.writelines(itertools.repeat(os.urandom(2**20), 1024))
    for number in range(10_000):
        Path("many", str(number)).write_text(f"line {number}\n")


def _time(cluster: Cluster, line: str) -> tuple[float, str]:
    cluster.shell("hdfs dfs -rm -r -f 'out*'; rm -rf out; sync").check_returncode()
    started = time.perf_counter()
    done = cluster.shell(line)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise subprocess.SubprocessError(f"{line} failed:\n{done.stderr}")
    return seconds, done.stdout


if __name__ == "__main__":
    main()
