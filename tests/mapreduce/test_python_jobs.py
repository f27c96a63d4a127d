import gzip
import itertools
import random
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from shufflelab import ShufflelabError
from wordcount import as_dict, mapper, reducer


def test_the_textbook_word_count(cluster):
    splits = [["big data is big"], ["data is new"]]
    result = cluster.mapreduce(mapper, reducer, reducer, input=splits, reducers=2)
    counters = result.jobs[0].counters
    assert (counters["Map output records"], counters["Reduce input records"]) == (7, 6)
    assert as_dict(result) == {"big": 2, "data": 2, "is": 2, "new": 1}


def test_the_five_phases(cluster):
    result = cluster.mapreduce(
        mapper, reducer, reducer, splits=[["a b a"], ["b c"]], output="out", reducers=2
    )
    counters = result.jobs[0].counters
    assert (counters["Combine input records"], counters["Combine output records"]) == (5, 4)
    assert cluster.hdfs.cat("out/*") == {
        "/user/ana/out/_SUCCESS": b"",
        "/user/ana/out/part-r-00000": b"a\t2\nc\t1\n",
        "/user/ana/out/part-r-00001": b"b\t2\n",
    }
    assert result.text == "a\t2\nc\t1\nb\t2\n"


KEYS = {
    "text": lambda word: word,
    "number": lambda word: len(word) - 2,
    "tuple": lambda word: (word[0], len(word)),
    "mixed": lambda word: [word, len(word), float(len(word)), None, (word[0], None)][len(word) % 5],
}


@pytest.mark.parametrize("seed", range(32))
def test_a_job_equals_a_sequential_run(make_cluster, seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abé字", k=rng.randint(1, 7))) for _ in range(60)]
    lines = [" ".join(rng.choices(words, k=rng.randrange(8))) for _ in range(rng.randrange(200))]
    cluster = make_cluster(block_size=rng.choice([300, 1000, 10_000]))
    text = "".join(line + rng.choice(["\n", "\r\n"]) for line in lines)
    cluster.hdfs.pipe_file("in", text.encode())
    key_of = list(KEYS.values())[seed % 4]

    def emit(offset, line):
        return [(key_of(word), (len(word), [word])) for word in line.split()]

    def gather(key, values):
        lengths, lists = zip(*values, strict=True)
        yield key, (sum(lengths), sorted(itertools.chain(*lists)))

    groups = defaultdict(list)
    for line in lines:
        for key, value in emit(0, line):
            groups[key].append(value)
    expected = dict(pair for key, values in groups.items() for pair in gather(key, values))

    conf = {"mapreduce.task.io.sort.mb": rng.choice([0.0005, 0.002, 100])}
    combiner = rng.choice([None, gather])
    result = cluster.mapreduce(
        emit, gather, combiner, None, "in", None, rng.randint(1, 5), conf=conf
    )
    assert as_dict(result) == expected
    assert len(result.df) == len(expected) == result.jobs[0].counters["Reduce input groups"]


def test_a_key_that_spans_many_spills_reaches_the_reducer_once(cluster):
    def hot(_, n):
        yield from (("hot" if i % 2 else f"k{i % 1000}", i) for i in range(n))

    conf = {"mapreduce.task.io.sort.mb": 0.3}
    result = cluster.mapreduce(hot, reducer, input=[[50_000] * 4] * 2, conf=conf)
    assert as_dict(result)["hot"] == 8 * sum(range(1, 50_000, 2))
    assert len(result.df) == 501


def test_keys_arrive_sorted_with_none_first(cluster):
    keys = ["b", 10, None, ("a", 1), 2.5, "B", b"x", -1]
    result = cluster.mapreduce(lambda _, key: [(key, 0)], input=keys, reducers=1)
    assert list(result.df["key"]) == [None, -1, 2.5, 10, "B", "b", b"x", ("a", 1)]


def test_equal_keys_of_different_types_meet(cluster):
    splits = [[1], [1.0], [True], [np.int64(1)]]
    result = cluster.mapreduce(lambda _, key: [(key, 1)], reducer, input=splits, reducers=7)
    assert result.df["value"].tolist() == [4]


def test_values_are_shuffled_but_the_same_each_time(cluster):
    def order():
        pairs = cluster.mapreduce(lambda _, n: [("k", n)], input=range(50), reducers=1)
        return pairs.df["value"].tolist()

    assert order() == order() != sorted(order()) == list(range(50))


def test_a_value_is_captured_when_it_is_emitted(cluster):
    def reuse(_, line):
        box = []
        for word in line.split():
            box.append(word)
            yield "k", ("so far", box)

    values = cluster.mapreduce(reuse, input=["a b"], reducers=1).df["value"]
    assert sorted(values) == [("so far", ["a"]), ("so far", ["a", "b"])]


def test_values_may_be_objects_of_a_local_class(cluster):
    @dataclass
    class Point:
        x: int

    def add(key, points):
        yield key, Point(sum(point.x for point in points))

    result = cluster.mapreduce(lambda _, n: [("k", Point(n))], add, add, input=[[1, 2], [3]])
    assert as_dict(result) == {"k": Point(6)}
    assert result.jobs[0].findings == []


def test_a_secondary_sort(cluster):
    readings = [(year, t) for year in (2001, 2002, 2003) for t in (5, -3, 9, 0)]
    result = cluster.mapreduce(
        lambda _, reading: [(reading, reading[1])],
        lambda key, values: [(key[0], list(values))],
        input=readings,
        splits=3,
        reducers=2,
        group_by=lambda key: key[0],
    )
    assert as_dict(result) == {year: [-3, 0, 5, 9] for year in (2001, 2002, 2003)}


def test_a_custom_partitioner(cluster):
    def by_letter(word, reducers):
        return int(word >= "m")

    result = cluster.mapreduce(mapper, reducer, None, by_letter, ["z a y b"], reducers=2)
    assert result.text == "a\t1\nb\t1\ny\t1\nz\t1\n"
    assert result.jobs[0].partitions["keys"].tolist() == [2, 2]


def test_a_lone_mapper_is_a_map_only_job(cluster):
    result = cluster.mapreduce(mapper, input=[["b a"], ["c"]], output="out")
    assert result.text == "b\t1\na\t1\nc\t1\n"
    assert cluster.hdfs.cat_file("out/part-m-00001") == b"c\t1\n"
    assert result.jobs[0].partitions.empty


def test_jobs_chain_with_their_types(cluster):
    first = cluster.mapreduce(lambda _, n: [((n % 2, "x"), n / 2)], reducer, input=range(5))
    second = cluster.mapreduce(lambda key, value: [(key[0] + 1, value * 2)], input=first)
    assert as_dict(second) == {1: 6.0, 2: 4.0}


def test_a_dataframe_as_input(cluster):
    frame = pd.DataFrame({"region": ["N", "S", "N"], "net amount": [1, 2, 3]})
    result = cluster.mapreduce(
        lambda _, row: [(row.region, row["net amount"])], reducer, input=frame
    )
    assert as_dict(result) == {"N": 4, "S": 2}


def test_globs_local_files_and_gzip_in_one_job(cluster, tmp_path):
    cluster.hdfs.pipe({"d/a.txt": b"x", "d/b.gz": gzip.compress(b"x y"), "d/_hidden": b"no"})
    (tmp_path / "café 1.txt").write_text("y z")
    result = cluster.mapreduce(mapper, reducer, input=f"d/*,file:{tmp_path}/café 1.txt")
    assert as_dict(result) == {"x": 2, "y": 2, "z": 1}


def test_context_side_files_setup_cleanup_and_print(cluster, tmp_path):
    (tmp_path / "stop.txt").write_text("the")
    cluster.hdfs.pipe({"in/a": b"the cat cat", "in/b": b"the dog"})
    state = {"counts": Counter()}

    def setup():
        with open("stop.txt") as file:
            state["stop"] = file.read()

    def count(offset, line, context):
        print("saw", line)
        context.count("lines")
        words = (word for word in line.split() if word != state["stop"])
        state["counts"].update((word, context.input_file + context.conf["tag"]) for word in words)

    result = cluster.mapreduce(
        count,
        reducer,
        input="in",
        setup=setup,
        cleanup=lambda: state["counts"].items(),
        files=[tmp_path / "stop.txt"],
        conf={"tag": "!"},
    )
    assert as_dict(result) == {("cat", "/user/ana/in/a!"): 2, ("dog", "/user/ana/in/b!"): 1}
    assert result.jobs[0].counters["lines"] == 2
    assert result.jobs[0].logs["map 1, attempt 0"] == "saw the dog\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_encoding_can_be_named(make_cluster, encoding):
    cluster = make_cluster(block_size=16)
    cluster.hdfs.pipe_file("in", ("café x\r\n" * 9).encode(encoding))
    result = cluster.mapreduce(mapper, reducer, input="in", encoding=encoding)
    assert as_dict(result) == {"café": 9, "x": 9}


def test_undecodable_text_is_named_by_file_and_line(make_cluster):
    cluster = make_cluster(block_size=64)
    cluster.hdfs.pipe_file("in", b"fine\n" * 40 + "café\n".encode("latin-1"))
    with pytest.raises(ShufflelabError, match=r"Line 41 of /user/ana/in is not utf-8.*--encoding"):
        cluster.mapreduce(mapper, reducer, input="in")


def test_an_exception_shows_the_line_the_task_and_the_record(cluster):
    def parse(offset, line):
        yield "k", int(line)

    cluster.hdfs.pipe_file("in", b"1\nseven\n")
    with pytest.raises(ShufflelabError) as caught:
        cluster.mapreduce(parse, reducer, input="in", output="out")
    message = str(caught.value)
    for part in ("Map task 0", "'seven'", "/user/ana/in", 'yield "k", int(line)', "ValueError"):
        assert part in message
    assert "shufflelab_engine" not in message
    assert not cluster.hdfs.exists("out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input": "nowhere"}, "Input path does not exist"),
        ({"input": 3}, "must be a path"),
        ({"mapper": lambda line: []}, r"Write def mapper\(key, value\)"),
        ({"mapper": lambda _, line: ["to"]}, "yielded 'to'"),
        ({"mapper": lambda _, line: (line, 1)}, r"returned \('a b', 1\)"),
        ({"mapper": lambda _, line: [([1], 1)]}, "Use a tuple"),
        ({"reducer": lambda k, v: [(k, sum(v) / sum(1 for _ in v))]}, "walked only once"),
        ({"reducer": lambda k, v: [(k, len(v))]}, r"values = list\(values\)"),
        ({"partitioner": lambda k, n: n, "reducers": 2}, "Illegal partition"),
        ({"reducers": -1}, "whole number"),
        ({"reducers": 10**6}, "10,000"),
        ({"files": ["absent.txt"]}, "side file"),
    ],
)
def test_bad_input_names_its_cause(cluster, options, message):
    job = {"mapper": mapper, "reducer": reducer, "input": ["a b"], "output": "out"}
    with pytest.raises(ShufflelabError, match=message):
        cluster.mapreduce(**job | options)
    assert not cluster.hdfs.exists("out")


@pytest.mark.parametrize("place", ["hdfs", "local"])
def test_only_a_cell_replaces_only_its_own_untouched_output(cluster, tmp_path, place):
    output = "out" if place == "hdfs" else f"file:{tmp_path}/out"
    filesystem, path = cluster.parts.storage.resolve(output)

    def run(text, rerun, reducers=1):
        return cluster.mapreduce(mapper, reducer, None, None, [text], output, reducers, rerun=rerun)

    run("a", rerun=True, reducers=2)
    with pytest.raises(ShufflelabError, match="already exists"):
        run("b", rerun=False)
    with pytest.raises(ShufflelabError, match="AttributeError"):
        run(None, rerun=True)
    assert filesystem.cat_file(f"{path}/part-r-00000") == b"a\t1\n"
    assert [note.kind for note in run("c", rerun=True).notes] == ["replaced-output"]
    assert list(filesystem.cat(f"{path}/part*").values()) == [b"c\t1\n"]
    filesystem.pipe_file(f"{path}/mine", b"precious")
    with pytest.raises(ShufflelabError, match="has changed"):
        run("d", rerun=True)


def test_a_result_outlives_its_output_and_its_cluster(cluster):
    result = cluster.mapreduce(mapper, reducer, input=["a"], output="out")
    cluster.hdfs.rm("out", recursive=True)
    cluster.close()
    assert result.text == "a\t1\n"
    assert result.jobs[0].partitions["keys"].tolist() == [1]
