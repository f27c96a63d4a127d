"""Homes that are full, read-only, somebody else's, or from another release."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from make_home import NOTES, archive

from servers import can_mount, with_mounts
from shufflelab import ShufflelabError
from shufflelab_engine.home import FORMAT_VERSION
from wordcount import mapper, reducer

_PRELUDE = """
import os, subprocess, pytest
from shufflelab import Cluster, ShufflelabError
def noise(_, n):
    yield from ((key, os.urandom(500).hex()) for key in range(n))
def works(cluster):
    cluster.mapreduce(noise, input=[3], reducers=1, output="/small", rerun=True)
    assert cluster.hdfs.cat_file("/kept") == b"kept"
    assert "is HEALTHY" in cluster.command(["hdfs", "fsck", "/"]).stdout
"""


def on_a_small_disk(tmp_path, source):
    if not can_mount():
        pytest.skip("needs mount namespaces")
    (tmp_path / "disk").mkdir()
    command = [sys.executable, "-c", _PRELUDE + source]
    subprocess.run(with_mounts([tmp_path / "disk"], command, "size=4m"), cwd=tmp_path, check=True)


def test_a_full_home(tmp_path):
    source = """
cluster = Cluster("disk/home", workers=1)
cluster.hdfs.pipe({"/kept": b"kept", "/spare": bytes(2**20)})
with pytest.raises(OSError, match="No space left"):
    cluster.hdfs.pipe_file("/kept", bytes(2**23))
assert "No space left" in cluster.shell("head -c 8000000 /dev/zero | hdfs dfs -put - /big").stderr
with pytest.raises(ShufflelabError, match="cluster's home.* is full"):
    cluster.mapreduce(noise, input=[8000], output="/big")
assert not cluster.hdfs.exists("/big")
works(cluster)

subprocess.run("cat /dev/zero > disk/filler", shell=True, stderr=subprocess.DEVNULL)
with pytest.raises(ShufflelabError, match="disk is full"):
    for n in range(1000):
        cluster.hdfs.mkdir(f"/{n:0200}")
cluster.hdfs.rm("/spare")
works(cluster)
"""
    on_a_small_disk(tmp_path, source)


def test_full_temporary_space(tmp_path):
    source = """
import tempfile
tempfile.tempdir = os.path.abspath("disk")
cluster = Cluster("home", workers=1)
cluster.hdfs.pipe_file("/kept", b"kept")
with pytest.raises(ShufflelabError, match="temporary space at .*disk is full.*TMPDIR") as failure:
    cluster.mapreduce(noise, input=[8000], reducers=1)
works(cluster)  # A notebook holds on to the last error, as `failure` does.
"""
    on_a_small_disk(tmp_path, source)


def test_a_read_only_home(tmp_path):
    source = """
def remount(how):
    subprocess.run(["mount", "-o", f"remount,bind,{how}", "disk"], check=True)
with Cluster("disk/home") as cluster:
    cluster.hdfs.pipe_file("/kept", b"kept")
remount("ro")
with pytest.raises(ShufflelabError, match="(?i)cluster home.*read-?only.*SHUFFLELAB_HOME"):
    Cluster("disk/home")
remount("rw")
works(Cluster("disk/home", workers=1))
"""
    on_a_small_disk(tmp_path, source)


@pytest.fixture
def public():
    """A directory that every user may read, with the most open umask."""
    before = os.umask(0)
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)
    os.umask(before)


@pytest.mark.skipif(sys.platform == "win32", reason="needs permission bits")
def test_another_user_reaches_nothing(make_cluster, public):
    (public / "notice").write_text("for all")
    cluster = make_cluster(home=public)
    result = cluster.mapreduce(mapper, reducer, input=["secret"], output="out")
    commands = Path(cluster.command_environment()["HADOOP_HOME"])
    scratch = result.jobs[0].run.scratch.path.parent
    assert commands.is_relative_to(scratch) and (commands.parent / "s").is_socket()
    private = [scratch, *(one for one in public.iterdir() if one.name != "notice")]
    assert [one for one in private if one.stat().st_mode & 0o077] == []
    if os.geteuid() == 0:
        files = [public / "notice", *public.rglob("*"), *scratch.rglob("*")]
        script = 'for f; do test -r "$f" -o -w "$f" && echo "$f"; done'
        stranger = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
        done = subprocess.run(
            ["/bin/sh", "-c", script, "sh", *files], capture_output=True, **stranger
        )
        assert set(done.stdout.split()) == {bytes(public / "notice")}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_home_of_each_format_opens(make_cluster, tmp_path, version):
    shutil.unpack_archive(archive(version), tmp_path)
    cluster = make_cluster(home=tmp_path)
    assert "is HEALTHY" in cluster.command(["hdfs", "fsck", "/"]).stdout
    assert cluster.hdfs.cat_file("notes/é.txt") == NOTES + b"more\n"
    assert cluster.hdfs.cat_file("notes/.snapshot/before/é.txt") == NOTES
    assert "application_" in cluster.shell("yarn application -list -appStates ALL").stdout
    cluster.mapreduce(mapper, reducer, input="notes", output="counts", rerun=True)
    cluster.hive("USE shop; INSERT INTO sales PARTITION (day = 2) VALUES (1, 0.25, array('c'))")
    assert cluster.hive("SELECT * FROM totals ORDER BY id").text == "1\t1.75\t2\n2\t2.50\t2\n"


def test_a_newer_home_is_refused_untouched(make_cluster, tmp_path):
    def contents():
        return {one: one.is_file() and one.read_bytes() for one in tmp_path.rglob("*")}

    with make_cluster(home=tmp_path) as cluster:
        cluster.hdfs.pipe_file("a", b"a")
    with closing(sqlite3.connect(tmp_path / "cluster.db")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = contents()
    with pytest.raises(ShufflelabError, match="Upgrade shufflelab; the home is untouched"):
        make_cluster(home=tmp_path)
    assert contents() == before
