"""SIGKILL a kernel or its workers at seeded points, and check the home after each.

python tests/faults/kills.py --kills 500

A point is the nth file operation or SQL statement of a put, an append, a job or an INSERT
OVERWRITE. Half of the kills come up to 2 ms later, so that they also land inside system calls.
"""

import argparse
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil

import shufflelab_engine.commands.dfs.main
import shufflelab_engine.hive.session
import shufflelab_engine.mapreduce.python_job
import shufflelab_engine.result  # noqa: F401
from shufflelab import Cluster
from shufflelab_engine.scratch import Scratch

FORK = multiprocessing.get_context("fork")
WORDS = [f"w{n}" for n in range(60)]
TABLE = "/user/hive/warehouse/t"


def content(version):
    return Random(version).randbytes(1500 + version % 7 * 400)


def put(cluster, version):
    (source := Path(f"{version}.bin")).write_bytes(content(version))
    cluster.command(["hdfs", "dfs", "-put", "-f", str(source), "put"]).check_returncode()


def append(cluster, version):
    with cluster.hdfs.open("log", "ab") as log:
        log.write(content(version))


def job(cluster, version):
    cluster.mapreduce(
        lambda _, word: [(word, version)], input=WORDS, splits=3, reducers=2,
        output="out", rerun=True,
    )  # fmt: skip


def insert(cluster, version):
    cluster.hive(
        f"INSERT OVERWRITE TABLE t PARTITION (p) SELECT {version}, p FROM "
        "(SELECT explode(array(0, 1, 2)) AS p) x DISTRIBUTE BY p"
    )


OPERATIONS = {operation.__name__: operation for operation in (put, append, job, insert)}


def expected(name, versions):
    last = versions[-1]
    return {
        "put": content(last),
        "append": b"".join(map(content, versions)),
        "job": (True, sorted(f"{word}\t{last}" for word in WORDS)),
        "insert": ("p=0\np=1\np=2\n", [f"{last}\n".encode()] * 3),
    }[name]


def open_cluster():
    return Cluster("home", block_size=1024, workers=2, user="ana")


def inspect():
    """What a new kernel finds."""
    with open_cluster() as cluster:
        hdfs, home = cluster.hdfs, cluster.parts.home
        assert "is HEALTHY" in cluster.command(["hdfs", "fsck", "/"]).stdout
        assert home.query("PRAGMA integrity_check") == [("ok",)]
        held = set(home.query("SELECT node, name FROM replicas JOIN blocks ON id = block"))
        assert {(f.parent.name, f.name) for f in Path("home/datanodes").glob("*/*")} == held
        assert list(home.sessions.iterdir()) == [home.session.path]
        ours = Scratch().path.parent
        assert [marker.parent for marker in ours.parent.glob("*/locked")] == [ours]
        assert hdfs.ls("") == [f"/user/ana/{name}" for name in ("log", "out", "put")]
        lines = b"".join(hdfs.cat("out/part-*").values()).decode().splitlines()
        return {
            "put": hdfs.cat_file("put"),
            "append": hdfs.cat_file("log"),
            "job": (hdfs.exists("out/_SUCCESS"), sorted(lines)),
            "insert": (
                cluster.hive("SHOW PARTITIONS t").text,
                [hdfs.cat_file(name) for name in hdfs.find(TABLE)],
            ),
        }


def kernel(name, version, victim, point, delay, report):
    steps = 0

    def strike():
        if victim == "kernel":
            report.send("struck")
            os.kill(os.getpid(), signal.SIGKILL)
        for worker in psutil.Process().children():
            with suppress(ProcessLookupError):
                os.kill(worker.pid, signal.SIGKILL)
                report.send("struck")

    def step(event=None, _=None):
        nonlocal steps
        if event is None or event.startswith(("open", "os.", "shutil.", "tempfile.")):
            steps += 1
            if steps == point:
                threading.Timer(delay, strike).start() if delay else strike()

    cluster = open_cluster()
    if victim == "workers":
        cluster.mapreduce(lambda *_: None, input=[0, 1], splits=2)
    cluster.parts.home._db.set_trace_callback(lambda _: step())
    sys.addaudithook(step)
    OPERATIONS[name](cluster, version)
    report.send(steps)
    if victim == "kernel":
        time.sleep(delay * 5)
        strike()
    point = None
    cluster.close()


def in_a_new_process(function, *arguments):
    """What it sent, and its exit code."""
    receiver, sender = FORK.Pipe(duplex=False)
    process = FORK.Process(target=function, args=(*arguments, sender))
    process.start()
    sender.close()
    messages = []
    with receiver, suppress(EOFError):
        while True:
            messages.append(receiver.recv())
    process.join()
    return messages, process.exitcode


def set_up(report):
    with open_cluster() as cluster:
        cluster.hive("CREATE TABLE t (v INT) PARTITIONED BY (p INT)")
        for operation in OPERATIONS.values():
            operation(cluster, 0)


def survivors():
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("KILLS_OF") == str(os.getpid()):
                found.append(process)
    return found


def run(kills, seed):
    os.environ["KILLS_OF"] = str(os.getpid())
    assert in_a_new_process(set_up) == ([], 0)
    versions, rng, tally = {name: [0, 1] for name in OPERATIONS}, Random(seed), Counter()
    steps = {name: in_a_new_process(kernel, name, 1, None, None, 0)[0][0] for name in OPERATIONS}
    plans = [(name, "kernel") for name in OPERATIONS] + [("job", "workers"), ("insert", "workers")]
    version = 1
    while tally.total() < kills:
        name, victim = plans[tally.total() % len(plans)]
        version += 1
        # The commit is at the end, so more of the points are.
        point = 1 + int(steps[name] * rng.random() ** (0.5 if victim == "kernel" else 1))
        delay = rng.choice([0, rng.uniform(0, 0.002 if victim == "kernel" else 0.05)])
        said, code = in_a_new_process(kernel, name, version, victim, point, delay)
        where = f"{name} {version}, {victim} killed at step {point} of {steps[name]}"
        assert code == (-signal.SIGKILL if victim == "kernel" else 0), where
        deadline = time.monotonic() + 10
        while left := survivors():
            assert time.monotonic() < deadline, (where, left)
        [found], _ = in_a_new_process(lambda report: report.send(inspect()))
        landed = found[name] == expected(name, [*versions[name], version])
        assert landed or set(said) == {"struck"}, f"{where}: an acknowledged write was lost"
        versions[name] += [version] * landed
        assert found == {one: expected(one, versions[one]) for one in OPERATIONS}, where
        tally[name, victim, "whole" if landed else "absent"] += "struck" in said
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.mkdir("tmp")
        os.environ["TMPDIR"] = tempfile.tempdir = os.path.abspath("tmp")
        tally = run(options.kills, options.seed)
    for (name, victim, outcome), count in sorted(tally.items()):
        print(f"{name:8}{victim:9}{outcome:8}{count:4}")
    print(f"{tally.total()} kills lost nothing")


if __name__ == "__main__":
    main()
