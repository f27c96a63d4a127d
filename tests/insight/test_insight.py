import math
import random

import pytest

from shufflelab import ShufflelabError, capacity
from shufflelab_engine.insight import census, flow
from shufflelab_engine.insight.job import Job
from shufflelab_engine.runtime.record import JobEnded
from wordcount import as_dict, mapper, reducer

RANDOM = random.Random(0)
WORDS = [f"w{rank}" for rank in range(300)]
ZIPF = [
    " ".join(RANDOM.choices(WORDS, [1 / (r + 1) ** 1.4 for r in range(300)], k=20)) for _ in WORDS
]


def kinds(result):
    return [finding.kind for finding in result.jobs[0].findings]


def mean(key, values):
    values = list(values)
    yield key, sum(values) / len(values)


def one_key(_, value):
    yield "k", value


@pytest.mark.parametrize(
    ("splits", "wrong", "right"),
    [([[20, 30], [40]], 32.5, 30), ([[1, 1, 1, 10], [10]], 6.625, 4.6)],
)
def test_a_mean_of_means_is_caught(cluster, splits, wrong, right):
    result = cluster.mapreduce(one_key, mean, mean, input=splits)
    assert as_dict(result) == {"k": wrong}
    [finding] = result.jobs[0].findings
    assert finding.kind == "unsafe-combiner"
    assert f"gives {wrong}; without it, the answer is {right}" in str(finding)


def add_pairs(key, pairs):
    yield key, tuple(map(sum, zip(*pairs, strict=True)))


def test_sums_and_counts_give_the_true_mean(cluster):
    def divide(key, pairs):
        [(_, (total, count))] = add_pairs(key, pairs)
        yield key, total / count

    splits = [[(1, 1), (1, 1), (1, 1), (10, 1)], [(10, 1)]]
    result = cluster.mapreduce(one_key, divide, add_pairs, input=splits)
    assert (as_dict(result), kinds(result)) == ({"k": 4.6}, [])


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (reducer, [0.1, 0.2, 0.3, 1e9, -1e9, 1 / 3]),
        (lambda k, v: [(k, max(v))], [3, 9, 1, 4]),
        (lambda k, v: [(k, set().union(*v))], [{1}, {2}, {1, 3}]),
        (lambda k, v: [(k, [x for one in v for x in one])], [[1], [2], [3]]),
        (lambda k, v: [(k, next(v))], ["a", "b", "c"]),
    ],
)
def test_safe_combiners_raise_no_alarm(cluster, function, values):
    assert kinds(cluster.mapreduce(one_key, function, function, input=values, splits=2)) == []


@pytest.mark.parametrize(
    ("combiner", "final", "phrase"),
    [
        (lambda k, v: [(k.upper(), sum(v))], reducer, "turns the key 'k' into 'K'"),
        (lambda k, v: [(k, sorted(v))], lambda k, v: [(k, str(list(v)))], "changes the type"),
        (lambda k, v: [(k, len(list(v)))], reducer, "without it"),
    ],
)
def test_other_unsafe_combiners(cluster, combiner, final, phrase):
    result = cluster.mapreduce(one_key, final, combiner, input=[[1, 1], [1]])
    assert phrase in str(result.jobs[0].findings[0])


def test_the_check_disturbs_no_counter_or_log(cluster):
    def noisy(key, values, context):
        context.count("calls")
        print("called")
        yield key, sum(values)

    job = cluster.mapreduce(mapper, reducer, noisy, input=["a a b"]).jobs[0]
    assert (job.counters["calls"], list(job.logs.values())) == (2, ["called\n" * 2])


@pytest.mark.parametrize("combiner", [None, reducer])
@pytest.mark.parametrize("partitioner", [None, lambda word, reducers: len(word) % reducers])
def test_a_what_if_on_reducers_equals_a_rerun(cluster, combiner, partitioner, monkeypatch):
    monkeypatch.setattr(census, "_SLICE_BYTES", 5000)

    def job(reducers):
        run = cluster.mapreduce(
            mapper, reducer, combiner, partitioner, ZIPF, None, reducers, splits=3
        )
        return run.jobs[0]

    guess, real = job(2).what_if(reducers=5), job(5)
    assert not guess.estimate
    assert guess.partitions.equals(real.partitions)
    assert guess.records.tolist() == real.spread.records.tolist()
    assert guess.bytes.sum() == real.counters["Reduce shuffle bytes"]


def test_what_helps_skew_and_what_does_not(cluster):
    result = cluster.mapreduce(mapper, reducer, input=ZIPF, splits=3, reducers=4)
    assert kinds(result) == ["skew", "missing-combiner"]
    job = result.jobs[0]
    assert "'w0'" in str(job.findings[0])
    largest = job.spread.records.max()
    assert job.what_if(reducers=64).records.max() > largest * 0.6
    salted = job.what_if(salt=8)
    assert salted.estimate and salted.largest_to_mean < 1.05 and salted.records.sum() == 6000
    assert job.what_if(drop_hot=3).records.max() < largest / 2
    assert job.what_if(ranges=True).records.sum() == 6000
    combined = cluster.mapreduce(mapper, reducer, reducer, input=ZIPF, splits=3, reducers=4)
    assert kinds(combined) == []
    assert job.what_if(combiner=True).records.tolist() == combined.jobs[0].spread.records.tolist()
    assert combined.jobs[0].what_if(combiner=False).records.tolist() == job.spread.records.tolist()


def test_the_textbook_skew_ratio(cluster):
    keys = [0] * 20 + [1] * 17 + [2] * 11
    job = cluster.mapreduce(lambda _, key: [(key, 1)], reducer, input=keys, reducers=3).jobs[0]
    assert job.partitions["records"].tolist() == [20, 17, 11]
    assert round(job.spread.largest_to_smallest, 2) == 1.82


def test_small_files_and_idle_reducers(cluster):
    cluster.hdfs.pipe({f"in/{n}": b"a" for n in range(20)})
    result = cluster.mapreduce(mapper, reducer, input="in", reducers=6)
    assert kinds(result) == ["small-files", "idle-reducers"]


def test_following_a_key_and_tracing_a_tiny_job(cluster):
    job = cluster.mapreduce(mapper, reducer, reducer, input=[["a b a"], ["b c"]], reducers=2).jobs[
        0
    ]
    hops = job.follow("a")[["map", "emitted", "shuffled", "reducer", "values"]]
    assert hops.to_numpy().tolist() == [[0, 2, 1, 0, [2]]]
    maps, reducers = flow.trace(job.run)
    assert maps[0].emitted == [("a", 1), ("b", 1), ("a", 1)]
    assert (reducers[1].groups, reducers[1].output) == ([("b", [1, 1])], [("b", 2)])
    assert job.transfers.tolist() == [[1, 1], [1, 1]]


def test_the_textbook_capacity_plan():
    plan = capacity(nodes=20, disk_tb=12, replication=3, reserve=0.25, growth_tb=2)
    assert (plan.raw_tb, plan.usable_tb, plan.data_tb, plan.months) == (240, 80, 60, 30)
    bigger = capacity(nodes=25, disk_tb="12TB", growth_tb="2000 GB")
    assert (bigger.data_tb - plan.data_tb, bigger.months - plan.months) == (15, 7.5)
    assert (plan.nodes_needed(30), plan.nodes_needed(31)) == (20, 21)


def test_capacity_beyond_the_textbook():
    assert capacity(growth_tb=2, additions={24: 5}).months == 37.5
    assert capacity(growth_tb=2, additions={31: 5}).months == 30
    assert capacity(erasure_coding="RS-6-3", compression=2).data_tb == 240
    assert capacity(held_tb=15, growth_rate=1).months == pytest.approx(2)
    assert capacity(disk_tb="12 TiB").raw_tb == pytest.approx(263.88, abs=0.01)
    assert capacity().months == math.inf
    assert capacity(held_tb="500 MiB", files=1).namenode_bytes == 750


@pytest.mark.parametrize(
    "options", [{"reserve": 25}, {"nodes": 2}, {"disk_tb": "big"}, {"erasure_coding": "x"}]
)
def test_an_impossible_plan_is_refused(options):
    with pytest.raises(ShufflelabError):
        capacity(**options)


@pytest.mark.parametrize(("summary", "unsafe"), [("sum(v) / len(v)", True), ("sum(v)", False)])
def test_a_streaming_combiner_is_checked_too(cluster, tmp_path, summary, unsafe):
    (script := tmp_path / "fold.py").write_text(
        "import sys\nv = [float(line.split()[1]) for line in sys.stdin]\n"
        f"if v: print('k', {summary}, sep='\\t')\n"
    )
    cluster.hdfs.pipe("readings", b"k\t0.1\nk\t0.2\nk\t0.3\nk\t0.7\n")
    events = []
    with cluster.events.listening(events.append):
        cluster.command(
            f"mapred streaming -files {script} -input readings -output out -mapper cat "
            "-combiner fold.py -reducer fold.py".split()
        ).check_returncode()
    [run] = [event.run for event in events if isinstance(event, JobEnded)]
    assert run.spec.details.done
    assert [finding.kind for finding in Job.of(run).findings] == ["unsafe-combiner"] * unsafe
