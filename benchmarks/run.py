"""Time shufflelab beside Spark in one run, check that the answers agree, and print a table.

uv run --extra java python benchmarks/run.py
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import pandas as pd
import platformdirs
from data import write_all
from wide import WideWorkloads
from workloads import Workload, Workloads

from shufflelab import Cluster

_OUR_START = """
from shufflelab import Cluster
with Cluster() as cluster:
    count = lambda word, ones: [(word, sum(ones))]
    result = cluster.mapreduce(lambda _, word: [(word, 1)], count, input=["a", "b", "a"])
    assert result.text == "a\\t2\\nb\\t1\\n"
"""
_SPARK_START = """
from pyspark import SparkContext
pairs = SparkContext("local[*]").parallelize(["a", "b", "a"]).map(lambda word: (word, 1))
assert sorted(pairs.reduceByKey(lambda a, b: a + b).collect()) == [("a", 2), ("b", 1)]
"""
_LOAD_EXTENSION = """
import time
from IPython import InteractiveShell
shell = InteractiveShell.instance()
started = time.perf_counter()
shell.run_line_magic("load_ext", "shufflelab")
print(time.perf_counter() - started)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the workloads' names")
    parser.add_argument("--scale", type=float, default=1.0, help="1 is 100 MB of text, 10M rows")
    parser.add_argument(
        "--repeats", type=int, default=3, help="of a large workload; the best counts"
    )
    parser.add_argument("--wide", action="store_true", help="every feature, on a fifth of the data")
    options = parser.parse_args()
    options.scale /= 5 if options.wide else 1
    directory = platformdirs.user_cache_path("shufflelab") / f"benchmark-{options.scale}"
    write_all(directory, options.scale)
    os.environ["PYSPARK_PYTHON"] = sys.executable
    # Both systems' workers import the workloads' functions.
    here = os.path.dirname(os.path.abspath(__file__))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [here, os.environ.get("PYTHONPATH")]))

    print("| Work | shufflelab, s | Spark, s | Times faster | DuckDB, s |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHUFFLELAB_HOME"] = home
        if not options.wide and re.search(options.only, "Start and first job"):
            ours, peer = (_best(lambda s=s: _python(s), 3)[0] for s in (_OUR_START, _SPARK_START))
            _print_row("Start and first job", ours, peer)
            print(
                f"| `%load_ext` | {min(float(_python(_LOAD_EXTENSION)) for _ in 'abc'):.3f} | | | |"
            )
        with Cluster() as cluster:
            workloads = (WideWorkloads if options.wide else Workloads)(directory, cluster, _spark())
            chosen = (one for one in workloads if re.search(options.only, one.name))
            ratios = [_compare(workload, options.repeats) for workload in chosen]
    if ratios:
        print(f"\nGeometric mean of the warm ratios: {statistics.geometric_mean(ratios):.1f}")


def _compare(workload: Workload, repeats: int) -> float:
    repeats = 30 if workload.tiny else repeats
    ours, our_answer = _best(workload.ours, repeats)
    peer, their_answer = _best(workload.peer, repeats)
    pd.testing.assert_frame_equal(
        _canonical(our_answer), _canonical(their_answer), check_dtype=False, rtol=1e-9
    )
    floor = _best(workload.floor, repeats)[0] if workload.floor else None
    _print_row(workload.name, ours, peer, floor)
    return peer / ours


def _best[T](run: Callable[[], T], repeats: int) -> tuple[float, T]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - started)
    return min(times), answer


def _canonical(answer: pd.DataFrame) -> pd.DataFrame:
    answer = answer.set_axis(range(answer.shape[1]), axis="columns")
    # Sums of floats differ in their last digits, so they must not decide the order.
    return answer.sort_values(
        list(answer.columns),
        key=lambda column: column.round(3) if column.dtype == float else column,
        ignore_index=True,
    )


def _print_row(name: str, ours: float, peer: float, floor: float | None = None) -> None:
    cells = [name, f"{ours:.3f}", f"{peer:.3f}", f"{peer / ours:.1f}"]
    print("|", " | ".join([*cells, f"{floor:.3f}" if floor else ""]), "|", flush=True)


def _python(source: str) -> str:
    return subprocess.check_output(
        [sys.executable, "-c", source], text=True, stderr=subprocess.DEVNULL
    )


def _spark() -> Any:
    from pyspark.sql import SparkSession

    settings = {
        "spark.sql.shuffle.partitions": os.process_cpu_count(),
        "spark.driver.memory": "4g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


if __name__ == "__main__":
    main()
