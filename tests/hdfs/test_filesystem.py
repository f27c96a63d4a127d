import sqlite3

import fsspec.tests.abstract as abstract
import pandas as pd
import pyarrow.parquet as pq
import pytest

from shufflelab import Cluster, ShufflelabError


class Fixtures(abstract.AbstractFixtures):
    """Sets up the suite that fsspec offers to every implementation."""

    @pytest.fixture
    def fs(self, cluster):
        return cluster.hdfs

    @pytest.fixture
    def fs_path(self, fs):
        fs.mkdir("/suite")
        return "/suite"


class TestCopy(abstract.AbstractCopyTests, Fixtures):
    pass


class TestGet(abstract.AbstractGetTests, Fixtures):
    pass


class TestPut(abstract.AbstractPutTests, Fixtures):
    pass


class TestPipe(abstract.AbstractPipeTests, Fixtures):
    pass


class TestOpen(abstract.AbstractOpenTests, Fixtures):
    pass


def test_pandas_and_arrow_read_and_write(make_cluster):
    hdfs = make_cluster(block_size=100).hdfs
    frame = pd.DataFrame({"town": ["Tromsø", "a,b"] * 50, "n": range(100)})
    with hdfs.open("towns.csv", "w") as file:
        frame.to_csv(file, index=False)
    for mode in ("r", "rb"):
        with hdfs.open("hdfs://any:8020/user/ana/towns.csv", mode) as file:
            assert pd.read_csv(file).equals(frame)
    frame.to_parquet("/t/towns.parquet", filesystem=hdfs)
    assert pq.read_table("/t", filesystem=hdfs).to_pandas().equals(frame)
    with hdfs.open("towns.csv.gz", "wt", compression="infer") as file:
        file.write("a\n")
    assert hdfs.read_text("towns.csv.gz", compression="gzip") == "a\n"


def test_a_registered_cluster_answers_to_urls(cluster):
    cluster.hdfs.register()
    frame = pd.DataFrame({"n": [1, 2]})
    frame.to_csv("hdfs://localhost:9000/data/n.csv", index=False)
    assert cluster.hdfs.cat("/data/n.csv") == b"n\n1\n2\n"
    assert pd.read_csv("hdfs:///data/n.csv").equals(frame)


def test_append_seek_and_ranges_cross_blocks(make_cluster):
    hdfs, data = make_cluster(block_size=10).hdfs, bytes(range(47))
    for piece in (data[:5], data[5:20], b"", data[20:]):
        with hdfs.open("f", "ab") as file:
            file.write(piece)
    assert hdfs.cat("f") == data and hdfs.blocks("f")["block"].max() == 4
    assert hdfs.cat_file("f", 8, -3) == data[8:-3]
    assert (hdfs.head("f", 12), hdfs.tail("f", 12)) == (data[:12], data[-12:])
    assert hdfs.read_block("f", 9, 4) == data[9:13]
    with pytest.raises(OSError, match="appended to but not edited"):
        hdfs.open("f", "r+b")


def test_listing_and_renaming(cluster):
    hdfs = cluster.hdfs
    hdfs.pipe({"/d/a.txt": b"1", "/d/sub/b.txt": b"22", "/d0": b"333"})
    hdfs.rename("/d", "/e")
    assert hdfs.find("/") == ["/d0", "/e/a.txt", "/e/sub/b.txt"]
    assert hdfs.glob("/e/**/*.txt") == ["/e/a.txt", "/e/sub/b.txt"] and hdfs.du("/e") == 3
    assert next(hdfs.walk("/e")) == ("/e", ["sub"], ["a.txt"])
    with pytest.raises(FileNotFoundError):
        hdfs.cat("/d/a.txt")
    with pytest.raises(NotADirectoryError):
        hdfs.pipe("/d0/below", b"")


def test_a_write_that_fails_leaves_the_old_file(cluster):
    cluster.hdfs.pipe("f", b"old")
    for mode in ("wb", "ab", "w", "a"):
        with pytest.raises(ZeroDivisionError), cluster.hdfs.open("f", mode) as file:
            file.write(b"new" if "b" in mode else "new")
            raise ZeroDivisionError
        assert cluster.hdfs.cat("f") == b"old", mode


def test_a_transaction_shows_all_its_files_or_none(cluster):
    with cluster.hdfs.transaction:
        cluster.hdfs.pipe("a", b"1")
        assert not cluster.hdfs.exists("a")
    with pytest.raises(ZeroDivisionError), cluster.hdfs.transaction:
        cluster.hdfs.pipe("b", b"1")
        raise ZeroDivisionError
    assert cluster.hdfs.ls(".") == ["/user/ana/a"]


def test_a_home_lasts_and_a_newer_one_is_refused_untouched(tmp_path):
    with Cluster(tmp_path, nodes=3) as cluster:
        cluster.hdfs.pipe("/f", b"kept")
    with Cluster(tmp_path) as cluster:
        assert cluster.hdfs.cat("/f") == b"kept" and len(cluster.nodes()) == 3
    database = sqlite3.connect(tmp_path / "cluster.db")
    assert database.execute("PRAGMA user_version").fetchall() == [(1,)]
    database.execute("PRAGMA user_version = 99")
    database.close()
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    with pytest.raises(ShufflelabError, match="has format 99"):
        Cluster(tmp_path)
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
