"""Jobs on a real scheduler, whose workers share no disk with the kernel or each other."""

import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from processes import is_gone, wait_until
from servers import can_mount, stop
from shufflelab import ShufflelabError
from shufflelab_engine.machines import Machine, MachineLostError
from shufflelab_engine.runtime import work
from shufflelab_engine.runtime.record import AttemptEnded
from wordcount import as_dict, mapper, reducer

TEXT = "".join(f"w{n % 997} w{n % 13} é\n" for n in range(30_000)).encode()
SALES = "".join(f"{n},{n % 50},{n % 7}\n" for n in range(30_000)).encode()
HIVE = """
CREATE TABLE s (id INT, shop INT, n INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
LOAD DATA INPATH 'sales' INTO TABLE s;
SET mapreduce.job.reduces=3;
CREATE TABLE t STORED AS ORC AS SELECT shop, sum(n) total FROM s GROUP BY shop;
SELECT t.shop, count(*), max(total) FROM s JOIN t ON s.shop = t.shop GROUP BY t.shop ORDER BY 1;
"""
PIG = """
s = LOAD 'sales' USING PigStorage(',') AS (id:int, shop:int, n:int);
g = GROUP s BY shop PARALLEL 3; t = FOREACH g GENERATE group, SUM(s.n) AS total;
o = ORDER t BY total, group PARALLEL 2; STORE o INTO 'a'; STORE t INTO 'b'; DUMP o;
"""
JOBS = {
    "python": lambda c: c.mapreduce(mapper, reducer, reducer, input="t", output="o", reducers=3),
    "hive": lambda c: c.hive(HIVE),
    "pig": lambda c: c.pig(PIG),
}


def files(cluster):
    return {name: cluster.hdfs.cat_file(name) for name in cluster.hdfs.find("/")}


@pytest.mark.parametrize(
    "to_kernel", [2**30, pytest.param(0, marks=pytest.mark.slow)], ids=["small", "large"]
)
@pytest.mark.parametrize("job", JOBS)
def test_same_answers_counters_and_report(job, to_kernel, on_dask, make_cluster, monkeypatch):
    monkeypatch.setattr(work, "_BYTES_TO_KERNEL", to_kernel)
    results, local = [], make_cluster(block_size=2**16)
    for cluster in (local, on_dask):
        cluster.hdfs.pipe({"t": TEXT, "sales": SALES})
        results.append(JOBS[job](cluster))
    here, there = results
    assert there.text == here.text != ""
    assert files(on_dask) == files(local)
    for ours, theirs in zip(here.jobs, there.jobs, strict=True):
        assert theirs.counters == ours.counters
        assert [f.kind for f in theirs.findings] == [f.kind for f in ours.findings]
        pd.testing.assert_frame_equal(theirs.partitions, ours.partitions)
        pd.testing.assert_frame_equal(*(j.tasks.drop(columns="seconds") for j in (theirs, ours)))


@pytest.mark.skipif(not can_mount(), reason="needs mount namespaces")
def test_no_disk_is_shared(on_dask):
    def look(_, paths, context):
        time.sleep(0.3)
        scratch = context._task.scratch
        seen = [path for path in paths if os.path.exists(path)]
        yield str(scratch), (seen, len(list(scratch.parents[2].glob("*/shufflelab-session-*"))))

    kernels = [str(on_dask.parts.home.path), on_dask.command_environment()["HADOOP_HOME"]]
    found = as_dict(on_dask.mapreduce(look, input=[tuple(kernels)] * 4, splits=4))
    assert [tuple(one) for one in found.values()] == [([], 1), ([], 1)]
    assert not any(map(os.path.exists, found))


def test_the_shuffle_does_not_pass_through_the_kernel(on_dask, executor, monkeypatch):
    served, handlers = [], executor._server._handlers
    for verb in ("read", "write"):

        def counting(wire, body, *arguments, verb=verb, handler=handlers[verb]):
            served.append(len(body) if verb == "write" else arguments[-1])
            handler(wire, body, *arguments)

        monkeypatch.setitem(handlers, verb, counting)
    monkeypatch.setattr(Machine, "read", lambda *_: pytest.fail("the kernel fetched something"))

    def wide(_, n):
        time.sleep(0.2)
        yield from ((key, os.urandom(10_000)) for key in range(100))

    result = on_dask.mapreduce(
        wide, lambda key, values: [(key, len(list(values)))], input=range(4), splits=4, reducers=2
    )
    [job] = result.jobs
    assert set(as_dict(result).values()) == {4}
    assert len({segment.machine for segment in job._segments()}) == 2
    assert 0 < sum(served) < job.shuffle_bytes / 100


def test_side_files_helper_modules_and_local_input(on_dask, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("stop.txt").write_text("a")
    Path("in put.txt").write_text("a b c\nb\n")
    Path("far_helper").mkdir()

    def keep(_, line):
        from far_helper.weights import WEIGHT

        yield from ((w, WEIGHT) for w in line.split() if w != Path("stop.txt").read_text())

    for weight in (1, 10):
        Path("far_helper/weights.py").write_text(f"WEIGHT = {weight}")
        result = on_dask.mapreduce(keep, reducer, input="file:in put.txt", files=["stop.txt"])
        assert as_dict(result) == {"b": 2 * weight, "c": weight}


def test_an_error_shows_the_users_line(on_dask):
    with pytest.raises(ShufflelabError, match=r"(?s)failed 4 times.*1 / value.*ZeroDivision"):
        on_dask.mapreduce(lambda key, value: [(key, 1 / value)], input=[0])


def test_a_task_that_exits_does_not_end_its_dask_worker(on_dask, dask):
    with pytest.raises(ShufflelabError, match="exited with status 3"):
        on_dask.mapreduce(lambda *_: os._exit(3), input=[1], conf={"mapreduce.map.maxattempts": 1})
    assert [worker.poll() for worker in dask.workers] == [None, None]


def test_an_interrupt_stops_the_tasks(on_dask, dask):
    def sleeping():
        family = (p for w in dask.workers for p in psutil.Process(w.pid).children(recursive=True))
        return [p.pid for p in family if not is_gone(p.pid) and p.name() == "sleep"]

    def interrupt():
        wait_until(lambda: len(pids := sleeping()) == 2 and not seen.extend(pids))
        os.kill(os.getpid(), signal.SIGINT)

    seen = []
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        on_dask.mapreduce(lambda *_: subprocess.run(["sleep", "99"]), input=range(6), splits=6)
    wait_until(lambda: all(map(is_gone, seen)), 20)
    assert as_dict(on_dask.mapreduce(mapper, reducer, input=["a"])) == {"a": 1}


def test_a_machine_serves_only_its_session_and_only_what_jobs_use(executor, tmp_path):
    (private := tmp_path / "private").write_text("mine")
    kernel = executor._server.machine
    with pytest.raises(PermissionError):
        kernel.read(str(private), 0, 4)
    stranger = Machine(kernel.name, kernel.host, kernel.port, "0" * len(kernel.secret), False)
    with pytest.raises(MachineLostError):
        stranger.ask("module", "wordcount")
    assert kernel.secret not in repr(kernel)


@pytest.mark.slow
def test_a_result_outlives_its_cluster_and_then_frees_the_workers(make_cluster, dask):
    import distributed

    with distributed.Client(dask.address, set_as_default=False) as client:

        def sessions():
            found = client.run(
                lambda dask_worker: len(list(Path(dask_worker.local_directory).glob("shuf*")))
            )
            return sum(found.values())

        before = sessions()
        with make_cluster(workers=None, dask=client) as cluster:
            result = cluster.mapreduce(mapper, reducer, input=["a b", "a"], splits=2)
        assert (as_dict(result), list(result.jobs[0].hot_keys["key"])) == (
            {"a": 2, "b": 1},
            ["a", "b"],
        )
        assert sessions() == before + 2
        del result
        gc.collect()
        wait_until(lambda: sessions() == before, 20)


@pytest.mark.slow
def test_a_killed_kernel_leaves_nothing_on_the_workers(start_dask, tmp_path):
    source = """
import subprocess, sys
from shufflelab import Cluster
Cluster("home", dask=sys.argv[1]).mapreduce(lambda *_: subprocess.run(["sleep", "99"]), input=[1])
"""
    with start_dask(1) as dask:
        worker = psutil.Process(dask.workers[0].pid)

        def files():
            return list(Path(f"/proc/{worker.pid}/root{dask.directory}").glob("disk/*/*/shuffle*"))

        with subprocess.Popen([sys.executable, "-c", source, dask.address], cwd=tmp_path) as kernel:
            try:
                wait_until(lambda: "sleep" in [one.name() for one in worker.children(True)])
                family = worker.children(True)
                assert files()
            finally:
                kernel.kill()
        wait_until(lambda: all(is_gone(one.pid) for one in family) and not files(), 20)


@pytest.mark.slow
def test_a_lost_scheduler_fails_the_job(start_dask, make_cluster):
    with start_dask(1) as dask, make_cluster(workers=None, dask=dask.address) as cluster:
        threading.Timer(1, dask.close).start()
        with pytest.raises(ShufflelabError, match="Dask"):
            cluster.mapreduce(lambda *_: time.sleep(99), input=[1], output="out")
        assert not cluster.hdfs.exists("out")


@pytest.mark.slow
def test_connecting_from_a_notebook(notebook, dask):
    notebook.run("%cluster new\ncluster.hdfs.pipe_file('t', b'a')")
    parent = (
        "cluster.mapreduce(lambda *_: [(0, __import__('os').getppid())], input='t').df.value[0]"
    )
    notebook.run(f"%cluster connect {dask.address}")
    notebook.run(f"assert {parent} in {[worker.pid for worker in dask.workers]}")
    notebook.run("%cluster disconnect")
    notebook.run(f"assert {parent} == {os.getpid()}")


@pytest.mark.parametrize("given", [3, "nonsense://127.0.0.1"])
def test_a_wrong_argument(make_cluster, given):
    pytest.importorskip("distributed")
    with pytest.raises(ShufflelabError, match=r"Client or an address|Cannot connect to Dask"):
        make_cluster(workers=None, dask=given)


@pytest.mark.parametrize("job", ["python", pytest.param("pig", marks=pytest.mark.slow)])
def test_a_lost_workers_map_output_is_made_again(job, start_dask, make_cluster):
    local = make_cluster(block_size=2**14)
    with (
        start_dask(2) as dask,
        make_cluster(workers=None, dask=dask.address, block_size=2**14) as c,
    ):

        def strike(event):
            last = isinstance(event, AttemptEnded) and len(event.run.maps) == len(event.run.splits)
            if last and dask.workers[0].poll() is None:
                children.extend(psutil.Process(dask.workers[0].pid).children())
                stop(dask.workers[0])

        children = []
        for cluster in (local, c):
            cluster.hdfs.pipe({"t": TEXT, "sales": SALES})
        with c.events.listening(strike):
            result = JOBS[job](c)
        expected = JOBS[job](local)
        assert result.text == expected.text
        counters, usual = (
            {name.name: n for name, n in one.jobs[0].run.counters.items()}
            for one in (result, expected)
        )
        assert counters["Killed map tasks"] > 0 < counters["Failed Shuffles"]
        for name in ("Map input records", "Map output records", "Reduce input records"):
            assert counters[name] == usual[name]
        assert children
        wait_until(lambda: all(is_gone(child.pid) for child in children))


@pytest.mark.slow
def test_a_cluster_with_tls_has_an_encrypted_shuffle(start_dask, make_cluster, tmp_path):
    import distributed

    security = distributed.Security.temporary()
    # The workers cannot see the tests' usual directory.
    with tempfile.TemporaryDirectory() as directory:
        cert, key = Path(directory, "cert"), Path(directory, "key")
        cert.write_text(security.tls_ca_file)
        key.write_text(security.tls_client_key)
        options = ["--tls-ca-file", str(cert), "--tls-cert", str(cert), "--tls-key", str(key)]
        with (
            start_dask(2, options) as dask,
            distributed.Client(dask.address, security=security, set_as_default=False) as client,
            make_cluster(workers=None, dask=client, block_size=2**16) as cluster,
        ):
            cluster.hdfs.pipe_file("t", TEXT)
            result = JOBS["python"](cluster)
            assert as_dict(result)["é"] == 30_000
            holder = result.jobs[0]._segments()[0].machine
            assert holder.connect().link.version() == "TLSv1.3"
