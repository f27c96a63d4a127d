import itertools
import random

import pytest

from shufflelab import ShufflelabError

MB = 2**20
DATA = random.Random(0).randbytes(20_000)


@pytest.fixture
def cluster(make_cluster):
    cluster = make_cluster(block_size=1024)
    cluster.hdfs.pipe("/f", DATA)
    return cluster


def replicas(cluster, path="/f"):
    return set(cluster.hdfs.blocks(path).groupby("block").size())


def kinds(happenings):
    return list(dict.fromkeys(event.kind for event in happenings))


def fsck(cluster):
    return cluster.command(["hdfs", "fsck", "/"]).stdout


def test_a_500_mb_file(make_cluster):
    cluster = make_cluster()
    with cluster.hdfs.open("/big", "wb") as file:
        file.writelines([bytes(MB)] * 500)
    blocks = cluster.hdfs.blocks("/big")
    assert (blocks.groupby("block")["bytes"].first() // MB).tolist() == [128, 128, 128, 116]
    assert (len(blocks), blocks["bytes"].sum()) == (12, 1500 * MB)
    assert cluster.namenode_memory("/big").loc["total", "bytes"] == 750
    cluster.hdfs.rm("/big")
    assert not list(cluster.parts.home.path.rglob("blk_*"))


def test_placement_from_a_node_of_rack_1(cluster):
    with cluster.hdfs.open("/g", "wb", node="node2") as file:
        file.write(DATA)
    for _, block in cluster.hdfs.blocks("/g").groupby("block"):
        assert block["node"].iloc[0] == "node2" and block["node"].is_unique
        assert block["rack"].tolist() == ["rack1", "rack2", "rack2"]
    assert "client on node2 → node2 (rack1) → node" in cluster.pipeline("/g")[0].text
    for node, nearness in (("node2", "node-local"), ("node1", "rack-local")):
        assert all(f"node2 ({nearness})" in event.text for event in cluster.read("/g", node))


def test_any_two_nodes_or_a_rack_can_go(cluster):
    for names in [*itertools.combinations(cluster.nodes()["node"], 2), ["rack1"], ["rack2"]]:
        for name in names:
            cluster.kill(name)
        assert cluster.hdfs.cat("/f") == DATA
        for name in names:
            cluster.start(name)


def test_a_silent_node_is_stale_then_dead_and_its_blocks_are_copied(cluster):
    cluster.kill("node1")
    assert [kinds(cluster.advance(seconds)) for seconds in (29, 1, 599)] == [[], ["stale"], []]
    assert replicas(cluster) == {2, 3}
    assert kinds(cluster.advance(1)) == ["dead", "replicated"]
    assert replicas(cluster) == {3}
    assert "Dead datanodes (1):" in cluster.command(["hdfs", "dfsadmin", "-report"]).stdout
    assert kinds(cluster.start("node1")) == ["started", "dropped"]
    assert replicas(cluster) == {3}


def test_missing_blocks_come_back_with_their_nodes(cluster):
    for name in ("rack1", "node4", "node5"):
        cluster.kill(name)
    assert "missing" in kinds(cluster.advance(630)) and "is CORRUPT" in fsck(cluster)
    with pytest.raises(OSError, match="Could not obtain block"):
        cluster.hdfs.cat("/f")
    cluster.start("rack1")
    assert cluster.hdfs.cat("/f") == DATA and "is HEALTHY" in fsck(cluster)


def test_the_checksum_catches_a_corrupt_replica(cluster):
    cluster.corrupt("/f", block=3)
    assert "Found Checksum error" in cluster.command(["hdfs", "dfs", "-cat", "/f"]).stderr
    assert cluster.hdfs.cat("/f") == DATA and replicas(cluster) == {2, 3}
    assert "replicated" in kinds(cluster.advance(3)) and replicas(cluster) == {3}


def test_corrupting_every_replica_can_be_undone(cluster):
    for _ in range(3):
        cluster.corrupt("/f")
    assert kinds(cluster.scan()) == ["checksum-error", "missing"]
    with pytest.raises(OSError, match="Could not obtain block"):
        cluster.hdfs.cat("/f")
    cluster.repair()
    assert cluster.hdfs.cat("/f") == DATA and replicas(cluster) == {3}


def test_decommissioning_copies_first(cluster):
    assert kinds(cluster.decommission("node1")) == [
        "decommissioning",
        "replicated",
        "decommissioned",
    ]
    cluster.kill("node1")
    assert replicas(cluster) == {3}
    cluster.decommission("rack2")
    with pytest.raises(ShufflelabError, match="no DataNode would be left"):
        cluster.decommission("rack1")


def test_a_restarted_namenode_replays_its_edits_in_safe_mode(cluster):
    assert "merged 1 edit" in cluster.checkpoint()[0].text
    cluster.hdfs.mkdir("/d")
    assert cluster.edits()[["operation", "path"]].values.tolist() == [["OP_MKDIR", "/d"]]
    cluster.kill("namenode")
    with pytest.raises(OSError, match="Connection refused"):
        cluster.hdfs.cat("/f")
    assert "replayed 1 edit" in cluster.start("namenode")[0].text
    assert cluster.hdfs.cat("/f") == DATA
    with pytest.raises(OSError, match="safe mode"):
        cluster.hdfs.mkdir("/e")
    assert kinds(cluster.advance(30)) == ["safe-mode-off"]


def test_a_standby_takes_over_at_once(cluster):
    cluster.kill("namenode")
    cluster.failover()
    cluster.hdfs.mkdir("/d")
    assert cluster.command(["hdfs", "haadmin", "-getServiceState", "nn2"]).stdout == "active\n"


def test_a_pasted_set_up_cell_loses_nothing(cluster):
    done = cluster.shell(
        "stop-all.sh && hdfs namenode -format && start-dfs.sh && start-yarn.sh && jps && "
        "hdfs dfs -mkdir /new"
    )
    assert done.returncode == 0 and "ResourceManager" in done.stdout, done.stderr
    assert cluster.hdfs.ls("/") == ["/new"]
    recovery = done.stderr.partition("To get it back: ")[2].splitlines()[0]
    assert cluster.shell(recovery).returncode == 0
    assert cluster.hdfs.cat("/f") == DATA
