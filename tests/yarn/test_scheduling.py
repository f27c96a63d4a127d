import pytest

from shufflelab import ShufflelabError
from wordcount import mapper, reducer

TEXT = b"big data is big\n" * 768
COUNTS = "big\t1536\ndata\t768\nis\t768\n"


@pytest.fixture
def cluster(make_cluster):
    cluster = make_cluster(block_size=1024)
    cluster.hdfs.pipe("in", TEXT)
    return cluster


def count(cluster, **options):
    result = cluster.mapreduce(mapper, reducer, input="in", **options)
    assert result.text == COUNTS and result.jobs[0].counters["Map input records"] == 768
    return result


def test_maps_run_beside_their_blocks_until_those_nodes_are_full(cluster):
    assert set(count(cluster).jobs[0].tasks["locality"].dropna()) == {"node-local"}
    with cluster.hdfs.open("in", "wb", node="node1", replication=1) as file:
        file.write(TEXT)
    job = count(cluster, conf={"mapreduce.map.memory.mb": 4096}).jobs[0]
    assert set(job.tasks["locality"].dropna()) == {"node-local", "rack-local", "remote"}


def test_a_node_lost_after_the_maps_has_them_run_again(cluster):
    cluster.kill("node2", after="maps")
    tasks = count(cluster).jobs[0].tasks
    lost = tasks[tasks["node"] == "node2"]
    again = tasks[tasks["attempt"] == 1]
    assert set(lost["outcome"]) == {"killed"} and set(again["outcome"]) == {"succeeded"}
    assert lost["task"].tolist() == again["task"].tolist() != []


@pytest.mark.parametrize("name", ["node1", "rack1", "rack2"])
@pytest.mark.parametrize("after", [0.5, 1.5])
def test_a_job_outlives_its_master_or_a_rack(cluster, name, after):
    cluster.kill(name, after=after)
    count(cluster)
    assert "killed" in [event.kind for event in cluster.history()]


def test_speculation_beats_a_slow_node(cluster):
    cluster.slow("node3", 20)
    raced = count(cluster).jobs[0].tasks
    waited = count(cluster, conf={"mapreduce.map.speculative": False}).jobs[0].tasks
    assert raced["speculative"].any() and not waited["speculative"].any()
    assert raced["end"].max() < 5 and waited["end"].max() > 20


def test_schedulers_decide_who_waits(make_cluster):
    cluster = make_cluster(nodes=2)

    def job(maps, queue):
        conf = {"mapreduce.job.queuename": queue}
        return lambda: cluster.mapreduce(mapper, input=["a"] * maps, splits=maps, conf=conf)

    ends = {}
    for name, queues in (("fifo", {}), ("fair", {}), ("capacity", {"big": 60, "small": 40})):
        cluster.scheduler(name, **queues)
        batch = cluster.together(job(48, "big"), job(2, "small"))
        assert [len(result.df) for result in batch.results] == [48, 2]
        ends[name] = batch.jobs["end"].tolist()
    assert ends["fair"][1] < 2 and ends["capacity"][1] < 2 and ends["fifo"][1] > 4
    assert ends["capacity"][0] > ends["fair"][0]
    with pytest.raises(ShufflelabError, match="unknown queue: other"):
        job(1, "other")()


def test_a_late_job_gets_the_next_free_room_under_fair(cluster):
    large, tiny = (cluster.mapreduce(mapper, input=["a"] * n, splits=n) for n in (120, 1))
    fair, fifo = (
        cluster.replay(large, tiny, scheduler=name, gap=1.5, nodes=2).jobs["start"][1]
        for name in ("fair", "fifo")
    )
    assert fair < 2.1 and fifo > 7


def test_a_replay_on_more_nodes_ends_sooner(cluster):
    result = count(cluster)
    one, many = (cluster.replay(result, nodes=nodes).tasks for nodes in (1, 12))
    assert set(one["node"]) == {"node1"} and len(one) == len(many) == 13
    assert many["end"].max() < one["end"].max()


def test_task_nodes_come_and_go_and_hold_no_blocks(cluster):
    cluster.resize(task=4, after=0.5)
    cluster.resize(task=0, after=2.5)
    tasks = count(cluster, conf={"mapreduce.map.memory.mb": 8192}).jobs[0].tasks
    assert tasks["node"].str.startswith("task").any()
    cluster.resize(core=7, task=2)
    cluster.hdfs.pipe("more", TEXT * 4)
    assert set(cluster.hdfs.blocks("more")["node"]) == {f"node{n}" for n in range(1, 8)}
    assert cluster.instance_groups()["count"].tolist() == [1, 7, 2]
    with pytest.raises(ShufflelabError, match="cannot shrink"):
        cluster.resize(core=6)


def test_one_node_is_master_and_core(make_cluster):
    assert make_cluster(nodes=1).instance_groups()["nodes"].tolist() == ["node1", "node1", ""]


@pytest.mark.parametrize(("choice", "last"), [("continue", "COMPLETED"), ("cancel", "CANCELLED")])
def test_a_job_flow(cluster, choice, last):
    flow = cluster.job_flow(
        ("count", "mapred streaming -input in -output out -mapper cat -reducer 'wc -l'"),
        ("broken", "hdfs dfs -cat nowhere", choice),
        lambda: count(cluster),
    )
    assert flow.df["status"].tolist() == ["COMPLETED", "FAILED", last]
    assert "Map input records=768" in flow.steps[0].log and "No such file" in flow.steps[1].log


def test_the_commands_know_past_jobs_and_can_kill_a_running_one(cluster):
    job = count(cluster).jobs[0]
    arguments = ["mapred", "job", "-counter", job.id, "Map-Reduce Framework", "Map input records"]
    assert cluster.command(arguments).stdout == "768\n"
    done = cluster.shell(
        "mapred streaming -input in -output out -mapper 'sleep 60' & "
        "until id=$(yarn application -list | grep -o 'application_[0-9_]*'); do :; done; "
        "yarn application -kill $id; wait $!"
    )
    assert done.returncode == 1 and "failed with state KILLED" in done.stderr
    count(cluster)
