import operator
from collections import Counter
from random import Random

import pytest

from shufflelab import Inputs, ShufflelabError
from shufflelab.pipelines import Pipeline


@pytest.fixture
def pipeline(cluster):
    cluster.hdfs.pipe("words", b"big data is big\ndata is new\n")
    return Pipeline(cluster, reducers=2)


def test_a_job_tells_its_inputs_apart(cluster, pipeline):
    earlier = cluster.mapreduce(lambda key, value: [("k", value)], input=["from a job"])
    result = cluster.mapreduce(
        lambda key, value, context: [(context.input, value)],
        input=Inputs([["a"], ["b"]], "words", earlier),
    )
    assert list(result.df.key) == [0, 0, 1, 1, 2]


def test_steps_on_both_sides_of_a_shuffle_fuse_into_one_job(pipeline):
    counts = pipeline.lines("words").flat_map(str.split).filter(lambda w: w != "is").count()
    repeated = counts.filter(lambda pair: pair[1] > 1).map(lambda pair: pair[0].upper())
    assert repeated.explain() == (
        "Job 1\n"
        "  map:     words → flat_map(split) → filter → pair with 1\n"
        "  combine: combine(add)\n"
        "  reduce:  combine(add) → filter → map"
    )
    [job] = repeated.run().jobs
    assert (job.counters["Map output records"], job.counters["Reduce input records"]) == (5, 3)
    assert sorted(repeated.collect()) == ["BIG", "DATA"]


def test_nothing_runs_until_asked(cluster, pipeline):
    events = []
    with cluster.events.listening(events.append):
        missing = pipeline.lines("nowhere").count().group()
        assert "2 job(s)" in repr(missing)
    assert not events
    with pytest.raises(ShufflelabError, match="does not exist"):
        missing.collect()


def test_a_shuffle_that_is_used_twice_runs_once(pipeline):
    counts = pipeline.lines("words").flat_map(str.split).count()
    result = counts.join(counts.map_values(operator.neg)).run()
    assert len(result.jobs) == 2
    assert dict(result.df.values)["big"] == (2, -2)


def test_run_writes_part_files_and_refuses_an_existing_output(cluster, pipeline):
    pipeline.lines("words").map(str.title).run("titles")
    assert cluster.hdfs.read_text("titles/part-m-00000") == "Big Data Is Big\nData Is New\n"
    with pytest.raises(ShufflelabError, match="already exists"):
        pipeline.lines("words").count().group().run("titles")


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_plain_python(cluster, seed):
    random = Random(seed)
    first, second, other = (
        [(random.randrange(6), random.randrange(9)) for _ in range(random.randrange(25))]
        for _ in range(3)
    )
    pipeline = Pipeline(cluster, reducers=random.randint(1, 4))
    both = pipeline.of(first).union(pipeline.of(second)).as_table()
    joined = both.combine(max).join(pipeline.of(other).key_by(operator.itemgetter(0)))
    largest = {key: max(v for k, v in first + second if k == key) for key, _ in first + second}
    expected = [(key, (largest[key], (key, value))) for key, value in other if key in largest]
    assert Counter(joined.collect()) == Counter(expected)
    assert sorted(both.collect()) == sorted(first + second)
    assert dict(both.group().map_values(max).collect()) == largest


def test_errors_name_the_users_line_or_mistake(pipeline):
    with pytest.raises(ShufflelabError, match=r"(?s)'big data is big'.*int\(line\)"):
        pipeline.lines("words").map(lambda line: int(line)).collect()
    with pytest.raises(ShufflelabError, match="takes a function"):
        pipeline.lines("words").map("upper")
    with pytest.raises(ShufflelabError, match="Give it keys"):
        pipeline.lines("words").count().join(pipeline.lines("words"))
