"""Run work at the usual size and at ten times it, once each, and print the growth and the memory.

uv run python benchmarks/large.py

It needs Linux, about 15 GB of temporary space, and a quarter of an hour.
"""

import argparse
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from workloads import mapper, reducer

import shufflelab_datasets as datasets
from shufflelab import Cluster

type Step = Callable[[Cluster], object]

_PIG_SALES = """s = LOAD 'sales' USING PigStorage(',')
AS (id:long, day, customer:int, shop:int, product, quantity:int, amount:double);"""
_HOT = "if(id % 2 = 0, 0, customer)"


def half_on_one_key(offset: int, line: str) -> Iterator[tuple[str, int]]:
    for word in line.split()[:2]:
        yield "hot", offset
        yield word, offset


def command(line: str) -> Step:
    return lambda cluster: cluster.shell(line).check_returncode()


def hive(script: str) -> Step:
    return lambda cluster: cluster.hive(script)


def pig(script: str) -> Step:
    return lambda cluster: cluster.pig(_PIG_SALES + script)


TEXT: dict[str, Step] = {
    "Word count, with a combiner": lambda c: c.mapreduce(mapper, reducer, reducer, input="books"),
    "Word count, without": lambda c: c.mapreduce(mapper, reducer, input="books"),
    "One key with half of the records": lambda c: c.mapreduce(
        half_on_one_key, reducer, input="books"
    ),
    "Streaming sort": command("mapred streaming -input books -output o -mapper cat -reducer cat"),
}
ROWS: dict[str, Step] = {
    "Hive, distinct count": hive(
        "SELECT customer, count(DISTINCT product), sum(amount) FROM sales GROUP BY customer"
    ),
    "Hive, a group for each row": hive(
        "SELECT count(*) FROM (SELECT id, sum(amount) s FROM sales GROUP BY id) t WHERE s > 0"
    ),
    "Hive, join of two large sides": hive(
        "SELECT sum(a.amount * b.quantity) FROM sales a JOIN sales b ON a.id = b.id + 1"
    ),
    "Hive, ORDER BY into a table": hive(
        "CREATE TABLE sorted STORED AS PARQUET AS SELECT id, amount FROM sales ORDER BY amount, id"
    ),
    "Hive, window with one key on half": hive(
        f"""SELECT max(place) FROM (SELECT rank() OVER
        (PARTITION BY {_HOT} ORDER BY amount) place FROM sales) t"""
    ),
    "Pig, top three with one key on half": pig(
        """g = GROUP s BY (id % 2 == 0 ? 0 : customer); t = FOREACH g {
        o = ORDER s BY amount DESC; l = LIMIT o 3; GENERATE group, FLATTEN(l.amount); }; DUMP t;"""
    ),
}
FILES: dict[str, Step] = {
    "put": command("hdfs dfs -put $MANY many"),
    "ls -R and fsck": command("hdfs dfs -ls -R many >/dev/null && hdfs fsck / >/dev/null"),
    "Word count": lambda c: c.mapreduce(mapper, reducer, input="many"),
    "rm": command("hdfs dfs -rm -r -skipTrash many"),
}


def make_text(cluster: Cluster, directory: Path, scale: float) -> None:
    datasets.put(cluster, "books", size=int(2**30 * scale))


def make_rows(cluster: Cluster, directory: Path, scale: float) -> None:
    datasets.table(cluster, "sales", rows=int(100e6 * scale))


def make_files(cluster: Cluster, directory: Path, scale: float) -> None:
    os.environ["MANY"] = str(many := directory / "many")
    many.mkdir()
    cluster.hdfs.makedirs(".")
    for number in range(int(100_000 * scale)):
        (many / f"{number}.txt").write_text(f"file {number % 100}\n")


GROUPS = {
    "1 GB of text": (make_text, TEXT),
    "100 million rows": (make_rows, ROWS),
    "100,000 files": (make_files, FILES),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    worker_mb: int
    kernel_mb: int


def measure(step: Step, home: Path) -> Cost:
    """On new workers, so that their peaks are this step's."""
    Path("/proc/self/clear_refs").write_text("5")
    with Cluster(home) as cluster:
        cluster.mapreduce(lambda *_: None, input=range(8), splits=8)
        cpu, started = _cpu_seconds(), time.perf_counter()
        step(cluster)
        seconds, cpu = time.perf_counter() - started, _cpu_seconds() - cpu
        peak = max(_peak_mb(worker) for worker in psutil.Process().children())
    return Cost(seconds, cpu, peak, _peak_mb(psutil.Process()))


def _cpu_seconds() -> float:
    family = [psutil.Process(), *psutil.Process().children()]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def _peak_mb(process: psutil.Process) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) >> 10 if found else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for 'input: work'")
    parser.add_argument("--scale", type=float, default=1.0, help="of the larger size")
    options = parser.parse_args()
    print("| Input | Work | Seconds | CPU seconds | Times a tenth's | Worker, MB | Kernel, MB |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for group, (make, steps) in GROUPS.items():
        chosen = {n: step for n, step in steps.items() if re.search(options.only, f"{group}: {n}")}
        tenths: dict[str, Cost] = {}
        for scale in (options.scale / 10, options.scale) if chosen else ():
            with tempfile.TemporaryDirectory() as directory:
                with Cluster(home := Path(directory, "home")) as cluster:
                    make(cluster, Path(directory), scale)
                for name, step in chosen.items():
                    cost = measure(step, home)
                    if (tenth := tenths.setdefault(name, cost)) is not cost:
                        print(
                            f"| {group} | {name} | {cost.seconds:.0f} | {cost.cpu_seconds:.0f} | "
                            f"{cost.cpu_seconds / tenth.cpu_seconds:.1f} | {cost.worker_mb} | "
                            f"{cost.kernel_mb} |",
                            flush=True,
                        )


if __name__ == "__main__":
    main()
