"""Tasks that never end or eat memory, slow ones that must be left alone, and idle workers."""

import os
import sys
import time
from contextlib import closing

import pytest

from processes import is_gone, wait_until
from shufflelab import ShufflelabError
from shufflelab_engine.runtime.pool import WorkerPool
from wordcount import as_dict, mapper, reducer

ONCE = {"mapreduce.map.maxattempts": 1, "mapreduce.reduce.maxattempts": 1}
IMPATIENT = {"mapreduce.task.timeout": 500, **ONCE}
OPTIONS = " ".join(f"-D {name}={value}" for name, value in IMPATIENT.items())
STEPS, PAUSE = 40, 0.04
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def helper():
    pass


def loops(*_):
    while True:
        helper()


def holds_the_gil(*_):
    sum(range(10**15))


@pytest.mark.parametrize("task", [loops, holds_the_gil])
def test_an_endless_task_times_out(cluster, task):
    with pytest.raises(ShufflelabError, match=r"Timed out.* at line \d+, in (loops|helper|holds)"):
        cluster.mapreduce(task, input=[1], conf=IMPATIENT)
    assert as_dict(cluster.mapreduce(mapper, reducer, input=["a"])) == {"a": 1}


def reads(key, values):
    if key == 0:
        for _ in values:
            time.sleep(PAUSE)


def counts(key, value, context):
    for _ in range(STEPS):
        time.sleep(PAUSE)
        context.count("steps")


SLOW = {
    "records": {"mapper": lambda *_: time.sleep(PAUSE), "input": range(STEPS), "splits": 1},
    "counter": {"mapper": counts, "input": [0]},
    "values": {"mapper": lambda _, n: [(n // STEPS, n)], "reducer": reads, "input": range(50)},
    "last key": {"mapper": lambda _, n: [(0, n)], "reducer": reads, "input": range(STEPS)},
}


@pytest.mark.parametrize("job", SLOW)
def test_a_slow_task_that_makes_progress_is_left_alone(cluster, job):
    tasks = cluster.mapreduce(**SLOW[job], conf=IMPATIENT).jobs[0].tasks
    assert tasks["seconds"].max() >= STEPS * PAUSE


@linux_only
@pytest.mark.slow
def test_streaming_times_out_only_without_progress(cluster, tmp_path):
    cluster.hdfs.pipe_file("in", b"a\n" * STEPS)
    (tmp_path / "slow.sh").write_text(f"while read line; do sleep {PAUSE}; done")
    line = f"mapred streaming {OPTIONS} -files {tmp_path}/slow.sh -input in -output out -mapper"
    assert "Timed out" in cluster.shell(f"{line} 'sleep 600'").stderr
    assert cluster.shell(f"{line} slow.sh").returncode == 0


@pytest.mark.slow
def test_a_udf_times_out_only_without_progress(cluster):
    script = "".join(f"SET {name} {value};" for name, value in IMPATIENT.items())
    script += "a = LOAD 'in'; b = FOREACH a GENERATE f($0); DUMP b;"
    cluster.hdfs.pipe_file("in", b"a\n" * STEPS)
    slow = cluster.pig(script, functions={"f": lambda _: time.sleep(PAUSE)})
    assert len(slow.df) == STEPS
    with pytest.raises(ShufflelabError, match="Timed out"):
        cluster.pig(script, functions={"f": lambda _: time.sleep(600)})


def test_a_bad_timeout_is_refused(cluster):
    with pytest.raises(ShufflelabError, match=r"^mapreduce.task.timeout must be a whole number"):
        cluster.mapreduce(mapper, input=["a"], conf={"mapreduce.task.timeout": "10m"})


@linux_only
def test_a_task_that_eats_memory(cluster):
    def hoards(*_):
        hoard = []
        while len(hoard) < 2000:
            hoard.append(b"x" * 2**20)
            time.sleep(0.001)

    with pytest.raises(ShufflelabError, match=r"ran out of memory.*may use 600 MB"):
        cluster.mapreduce(hoards, input=[1], conf={"shufflelab.task.memory.mb": 600, **ONCE})
    with pytest.raises(ShufflelabError, match="MemoryError"):
        cluster.mapreduce(lambda *_: bytes(2**60), input=[1])
    assert as_dict(cluster.mapreduce(mapper, reducer, input=["a"])) == {"a": 1}


def test_idle_workers_exit_and_the_next_job_starts_new_ones(make_cluster):
    def worker():
        return int(cluster.mapreduce(lambda *_: [(0, os.getpid())], input=[0]).df["value"][0])

    with closing(WorkerPool(1, idle_seconds=0.3)) as pool:
        cluster = make_cluster(workers=pool)
        first = worker()
        wait_until(lambda: is_gone(first), 10)
        assert worker() != first
