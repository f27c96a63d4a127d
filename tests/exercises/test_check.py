from collections import Counter

import pytest

from shufflelab import ShufflelabError
from shufflelab.exercises import CheckFailedError, Exercise, FunctionExercise, Table, Text, check
from wordcount import mapper, reducer

TEXT = Text("text")
SALES = Table("sales", product=["tea", "jam"], amount=range(5, 100, 5))
COUNT = Exercise("mapreduce", TEXT, expected=lambda text: Counter(" ".join(text).split()))
MEAN = Exercise("mapreduce", SALES, expected=lambda sales: sales.groupby("product").amount.mean())


@pytest.fixture
def cluster(notebook):
    cluster = notebook.names["cluster"]
    COUNT.start(cluster)
    MEAN.start(cluster)
    return cluster


def feedback(exercise, answer):
    with pytest.raises(CheckFailedError) as failure:
        check(exercise, answer)
    return str(failure.value)


def amounts(offset, line):
    product, amount = line.split(",")
    yield product, int(amount)


def test_a_right_answer_passes_and_leaves_the_students_cluster_alone(cluster, capsys):
    answer = cluster.mapreduce(mapper, reducer, input="text", output="counts")
    before = cluster.hdfs.find("/")
    check(COUNT, answer)
    assert "Passed" in capsys.readouterr().out
    assert cluster.hdfs.find("/") == before


def test_a_pasted_answer_fails(cluster):
    pairs = dict(cluster.mapreduce(mapper, reducer, input="text").df.values)
    pasted = cluster.mapreduce(lambda word, count: [(word, count)], input=pairs)
    assert "whatever its input is" in feedback(COUNT, pasted)


def test_a_mean_of_means_is_shown_on_the_fewest_lines(cluster):
    def mean(product, values):
        values = list(values)
        yield product, sum(values) / len(values)

    text = feedback(MEAN, cluster.mapreduce(amounts, mean, mean, input="sales"))
    assert "mean of means" in text
    assert text.count("tea,") + text.count("jam,") == 3


def test_a_job_that_needs_one_split_fails(cluster):
    seen = Counter()
    answer = cluster.mapreduce(
        lambda offset, line: seen.update(line.split()), cleanup=lambda: seen.items(), input="text"
    )
    assert "right on one split" in feedback(COUNT, answer)


def test_a_second_walk_that_the_sample_does_not_reach(cluster):
    def twice(word, ones):
        total = sum(ones)
        yield word, total if total < 20 else len(list(ones))

    assert "one pass" in feedback(COUNT, cluster.mapreduce(mapper, twice, input="text"))


def test_an_endless_loop_is_stopped_and_the_next_check_works(cluster):
    def stuck(word, ones):
        total = sum(ones)
        while total > 20:
            pass
        yield word, total

    hasty = Exercise("mapreduce", TEXT, expected=COUNT._question.expected, seconds=2)
    assert "never ends" in feedback(hasty, cluster.mapreduce(mapper, stuck, input="text"))
    check(COUNT, cluster.mapreduce(mapper, reducer, input="text"))


def test_the_wrong_kind_of_answer():
    assert "%%mapreduce --var" in feedback(COUNT, {"the": 3})
    assert "function itself" in feedback(FunctionExercise(abs, x=[-1]), 1)


def test_starting_never_replaces_other_data(make_cluster):
    cluster = make_cluster()
    cluster.hdfs.pipe("text/mine.txt", b"mine")
    with pytest.raises(ShufflelabError, match="other data"):
        COUNT.start(cluster)
    assert cluster.hdfs.find("text") == ["/user/ana/text/mine.txt"]
