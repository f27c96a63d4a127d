"""Real processes, really killed."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from processes import is_gone, wait_until
from shufflelab import ShufflelabError
from wordcount import as_dict, mapper, reducer


def test_a_killed_worker_costs_only_its_own_task(cluster):
    def dies_once(_, word, context):
        context.count("calls")
        if (word, context.attempt) == ("b", 0):
            os.kill(os.getpid(), signal.SIGKILL)
        yield word, 1

    result = cluster.mapreduce(dies_once, reducer, input=[["a"], ["b"], ["c"]], output="out")
    assert cluster.hdfs.cat_file("out/part-r-00000") == b"a\t1\nb\t1\nc\t1\n"
    job = result.jobs[0]
    assert job.tasks.query("outcome == 'failed'")["task"].tolist() == ["map 1"]
    assert (len(job.tasks), job.counters["calls"]) == (5, 3)


def test_a_task_that_always_exits_fails_the_job_but_not_the_cluster(cluster):
    with pytest.raises(ShufflelabError, match="exited with status 3"):
        cluster.mapreduce(lambda *_: os._exit(3), input=[1], conf={"mapreduce.map.maxattempts": 1})
    assert as_dict(cluster.mapreduce(mapper, reducer, input=["a"])) == {"a": 1}


def test_tasks_overlap(cluster, tmp_path):
    def meet(_, name):
        (tmp_path / name).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        yield name, os.getpid()

    assert cluster.mapreduce(meet, input=[["a"], ["b"]]).df["value"].nunique() == 2


def test_an_interrupt_stops_the_tasks_and_leaves_no_output(cluster, tmp_path):
    def endless(*_):
        (tmp_path / str(os.getpid())).touch()
        while True:
            pass

    def interrupt():
        wait_until(lambda: any(tmp_path.iterdir()))
        os.kill(os.getpid(), signal.SIGINT)

    # A process started in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        cluster.mapreduce(endless, reducer, input=range(9), splits=9, output="out")
    wait_until(lambda: all(is_gone(int(file.name)) for file in tmp_path.iterdir()))
    assert not cluster.hdfs.exists("out")
    assert as_dict(cluster.mapreduce(mapper, reducer, input=["a"])) == {"a": 1}


def test_no_worker_outlives_its_kernel(tmp_path):
    marker = tmp_path / "pid"
    source = f"""
import os, pathlib
from shufflelab import Cluster
def endless(*_):
    pathlib.Path({str(marker)!r}).write_text(str(os.getpid()))
    while True: pass
Cluster({str(tmp_path / "home")!r}).mapreduce(endless, input=[1])
"""
    with subprocess.Popen([sys.executable, "-c", source]) as kernel:
        wait_until(lambda: marker.exists() and marker.read_text())
        kernel.kill()
    wait_until(lambda: is_gone(int(marker.read_text())))


def test_an_edited_helper_module_reaches_the_workers(cluster, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def use_helper(*_):
        import my_helper

        yield "answer", my_helper.ANSWER

    for answer in (1, 22):
        (tmp_path / "my_helper.py").write_text(f"ANSWER = {answer}")
        assert set(cluster.mapreduce(use_helper, input=range(4), splits=4).df["value"]) == {answer}
