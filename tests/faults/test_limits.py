"""Each limit in docs/limits.md is refused in words that give its figure."""

import pytest

from shufflelab import ShufflelabError
from shufflelab_engine.formats import lines
from shufflelab_engine.runtime.splits import file_splits
from wordcount import mapper

ONCE = {"mapreduce.map.maxattempts": 1}
PIG = "a = LOAD 'in' AS (n:int);"


def count_all(key, value, context):
    for number in range(121):
        context.count(str(number))


def command(*words):
    def run(cluster):
        raise ShufflelabError(cluster.command(words).stderr)

    return run


def streaming(*options):
    return command(
        "mapred", "streaming", *options, "-input", "in", "-output", "o", "-mapper", "cat"
    )


def keys(count, form="n + {}"):
    return ", ".join(form.format(number) for number in range(count))


PAST = {
    "reducers": (lambda c: c.mapreduce(mapper, input="in", reducers=10_001), "10,000"),
    "splits": (lambda c: c.mapreduce(mapper, input="in", splits=100_001), "100,000"),
    "streaming maps": (streaming("-D", "mapreduce.job.maps=600000"), "100,000"),
    "maps": (lambda c: file_splits(c.parts.storage.input_files(["in"]), lambda _: 1), "500,000"),
    "counters": (lambda c: c.mapreduce(count_all, input=[0], conf=ONCE), "120"),
    "attempts": (streaming("-D", "mapreduce.map.maxattempts=101"), "100"),
    "container": (streaming("-D", "mapreduce.map.memory.mb=8193"), "8192"),
    "alternatives": (lambda c: c.mapreduce(mapper, input="{a,b}" * 40), "10,000"),
    "replication": (lambda c: c.hdfs.pipe_file("f", b"", replication=513), "512"),
    "path length": (lambda c: c.hdfs.mkdir("a" * 8001), "8000"),
    "path depth": (lambda c: c.hdfs.mkdir("a/" * 201), "200"),
    "blocks": (lambda c: c.hdfs.pipe_file("f", bytes(100_001), block_size=1), "100,000"),
    "hive nesting": (lambda c: c.hive(f"SELECT {'(' * 5000}1{')' * 5000}"), "nest"),
    "hive reducers": (
        lambda c: c.hive("SET mapreduce.job.reduces=10001; SELECT n FROM t GROUP BY n"),
        "10,000",
    ),
    "hive partitions": (
        lambda c: c.hive("INSERT INTO p PARTITION (n) SELECT 1, pos FROM t "
                         "LATERAL VIEW posexplode(split(space(1001), ' ')) x AS pos, s"),
        "1,?000",
    ),
    "hive buckets": (
        lambda c: c.hive("CREATE TABLE b (n INT) CLUSTERED BY (n) INTO 10001 BUCKETS"),
        "10,000",
    ),
    "hive cube": (lambda c: c.hive(f"SELECT count(*) FROM t GROUP BY CUBE ({keys(13)})"), "12"),
    "hive decimal": (lambda c: c.hive("SELECT cast(1 AS DECIMAL(39))"), "38"),
    "pig nesting": (
        lambda c: c.pig(f"{PIG} b = FOREACH a GENERATE {'-(' * 5000}n{')' * 5000};"),
        "200",
    ),
    "pig reducers": (lambda c: c.pig(f"{PIG} b = GROUP a BY n PARALLEL 10001; DUMP b;"), "10,000"),
    "pig pipeline": (lambda c: c.pig(PIG + "a = FILTER a BY n > 0;" * 301), "300"),
}  # fmt: skip


@pytest.mark.parametrize("limit", PAST)
def test_past_a_limit(cluster, limit):
    cluster.hdfs.pipe_file("in", b"1\n" * 400_000)
    if limit.startswith("hive"):
        cluster.hive("CREATE TABLE p (v INT) PARTITIONED BY (n INT); CREATE TABLE t AS SELECT 1 n")
    attempt, figure = PAST[limit]
    with pytest.raises((ShufflelabError, OSError), match=figure):
        attempt(cluster)


def test_a_line_that_never_ends():
    class Endless:
        read = staticmethod(bytes)

    with pytest.raises(ShufflelabError, match="over 256 MB"):
        next(lines.read_stream(Endless()))
