"""Kernels that are killed, and kernels that share a home."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from processes import is_gone, wait_until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@linux_only
@pytest.mark.parametrize("kills", [6, pytest.param(36, marks=pytest.mark.slow)])
def test_kills_lose_nothing(kills):
    script = Path(__file__).with_name("kills.py")
    command = [sys.executable, script, "--kills", str(kills), "--seed", str(kills)]
    assert subprocess.check_output(command, text=True).endswith(f"{kills} kills lost nothing\n")


@linux_only
def test_no_process_outlives_its_kernel(tmp_path):
    """Not a task that holds the GIL, nor its child, nor a shell line."""
    source = """
import subprocess, threading
from shufflelab import Cluster
def stuck(*_):
    subprocess.Popen(["sleep", "600"])
    sum(range(10**15))
cluster = Cluster("home")
threading.Thread(target=cluster.shell, args=["sleep 600 | cat"]).start()
cluster.mapreduce(stuck, input=[1])
"""
    with subprocess.Popen([sys.executable, "-c", source], cwd=tmp_path) as kernel:

        def family():
            return psutil.Process(kernel.pid).children(recursive=True)

        try:
            wait_until(lambda: [one.name() for one in family()].count("sleep") == 2)
            pids = [one.pid for one in family()]
        finally:
            kernel.kill()
    wait_until(lambda: all(map(is_gone, pids)), 10)


_KERNEL = """
import sys
from shufflelab import Cluster
name = sys.argv[1]
with Cluster(workers=1) as cluster:
    cluster.hive("CREATE TABLE IF NOT EXISTS t (who STRING, n INT)")
    for n in range(8):
        cluster.hive(f"INSERT INTO t VALUES ('{name}', {n})")
        cluster.mapreduce(lambda *_: [(name, n)], input=[0], output=f"/out/{name}{n}")
        cluster.hdfs.pipe_file("/contested", name.encode() * 5000)
        assert len(set(cluster.hdfs.cat_file("/contested"))) == 1
"""
_TERMINAL = """for n in 0 1 2 3 4 5 6 7; do
    echo "t\t$n" | hdfs dfs -put - /t$n && hdfs dfs -ls -R / >/dev/null || exit 1
done"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_two_kernels_and_a_terminal_share_a_new_home(make_cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("SHUFFLELAB_HOME", str(tmp_path))
    monkeypatch.setenv("HADOOP_USER_NAME", "ana")
    lines = [
        ["-c", _KERNEL, "a"],
        ["-c", _KERNEL, "b"],
        ["-m", "shufflelab", "shell", "-c", _TERMINAL],
    ]
    processes = [subprocess.Popen([sys.executable, *line]) for line in lines]
    assert [process.wait() for process in processes] == [0, 0, 0]
    cluster = make_cluster(home=tmp_path)
    counts = cluster.hive("SELECT who, count(DISTINCT n) FROM t GROUP BY who ORDER BY who")
    assert counts.text == "a\t8\nb\t8\n"
    written = cluster.hdfs.cat(cluster.hdfs.glob("/out/*/part-*") + cluster.hdfs.glob("/t?"))
    assert sorted(written.values()) == [f"{w}\t{n}\n".encode() for w in "abt" for n in range(8)]
    assert "is HEALTHY" in cluster.command(["hdfs", "fsck", "/"]).stdout
