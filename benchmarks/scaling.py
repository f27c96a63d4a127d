"""Time the same work on the local pool and on Dask workers of this machine, turn and turn about.

uv run --extra dask python benchmarks/scaling.py
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import pandas as pd
import platformdirs
import psutil
from data import write_all
from distributed import Client, LocalCluster
from workloads import Workloads

from shufflelab import Cluster

_TASKS = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the workloads' names")
    parser.add_argument("--scale", type=float, default=1.0, help="1 is 100 MB of text, 10M rows")
    parser.add_argument("--repeats", type=int, default=3, help="the best counts")
    options = parser.parse_args()
    directory = platformdirs.user_cache_path("shufflelab") / f"benchmark-{options.scale}"
    write_all(directory, options.scale)
    shape = {"n_workers": os.process_cpu_count(), "threads_per_worker": 1}
    print("| Work | Local pool, s | Dask, s | Ratio | Ratio of CPU time |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with (
        tempfile.TemporaryDirectory() as homes,
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **shape) as scheduler,
        Client(scheduler) as client,
        Cluster(f"{homes}/local") as local,
        Cluster(f"{homes}/dask", dask=client) as dask,
    ):
        empty = [lambda cluster=cluster: _empty_tasks(cluster) for cluster in (local, dask)]
        _compare(f"{_TASKS} empty map tasks", empty, options.repeats)
        for both in zip(*(Workloads(directory, one, None) for one in (local, dask)), strict=True):
            if re.search(options.only, both[0].name):
                repeats = 30 if both[0].tiny else options.repeats
                _compare(both[0].name, [workload.ours for workload in both], repeats)


def _empty_tasks(cluster: Cluster) -> pd.DataFrame:
    return cluster.mapreduce(lambda *_: None, input=range(_TASKS), splits=_TASKS).df


def _compare(name: str, runs: Sequence[Callable[[], pd.DataFrame]], repeats: int) -> None:
    seconds, cpu, answers = [[], []], [[], []], []
    for _ in range(repeats):
        answers.clear()
        for side, run in enumerate(runs):
            before, started = _cpu_seconds(), time.perf_counter()
            answers.append(run())
            seconds[side].append(time.perf_counter() - started)
            cpu[side].append(_cpu_seconds() - before)
    here, there = (one.sort_values(list(one.columns), ignore_index=True) for one in answers)
    pd.testing.assert_frame_equal(here, there, rtol=1e-9)
    local, dask = map(min, seconds)
    ratios = f"{dask / local:.2f} | {sum(cpu[1]) / sum(cpu[0]):.2f}"
    print(f"| {name} | {local:.3f} | {dask:.3f} | {ratios} |", flush=True)


def _cpu_seconds() -> float:
    total = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


if __name__ == "__main__":
    main()
