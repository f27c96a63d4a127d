"""What Pig scripts do to the cluster: jobs, shuffles, combiners and part files."""

import random
from collections import defaultdict

import pytest

from shufflelab import ShufflelabError

SALES = "sales = LOAD 'sales' USING PigStorage(',') AS (region:chararray, amount:int);"


@pytest.fixture
def pig(cluster):
    cluster.hdfs.pipe_file("sales", b"N,100\nS,50\nN,200\nE,70\nS,30\n")
    cluster.pig(SALES)
    return cluster.pig


def parts(cluster, directory):
    names = sorted(cluster.hdfs.glob(f"{directory}/part-*"))
    return [cluster.hdfs.cat_file(name).decode().splitlines() for name in names]


def put(cluster, path, rows):
    lines = ("\t".join("" if v is None else str(v) for v in row) + "\n" for row in rows)
    cluster.hdfs.pipe_file(path, "".join(lines).encode())


def test_the_worked_example(pig):
    result = pig("""
        big = FILTER sales BY amount > 40;
        groups = GROUP big BY region;
        totals = FOREACH groups GENERATE group AS region, SUM(big.amount) AS total;
        ranked = ORDER totals BY total DESC;
        DUMP ranked;""")
    assert result.text == "(N,300)\n(E,70)\n(S,50)\n"
    assert result.df.to_dict("list") == {"region": ["N", "E", "S"], "total": [300, 70, 50]}
    counters = result.jobs[0].counters
    assert (counters["Combine input records"], counters["Reduce input records"]) == (4, 3)
    bags = pig("DUMP groups;")
    assert bags.text == "(E,{(E,70)})\n(N,{(N,200),(N,100)})\n(S,{(S,50)})\n"
    assert bags.df["big"][1] == [("N", 200), ("N", 100)]
    assert bags.jobs[0].counters["Reduce input records"] == 4


def test_nothing_runs_until_it_is_asked_for(pig):
    assert pig("x = LOAD 'missing' AS (a); y = GROUP x BY a; DESCRIBE y; EXPLAIN y;").jobs == []
    with pytest.raises(ShufflelabError, match=r"ERROR 2118.*Input path does not exist"):
        pig("DUMP y;")


def test_ragged_rows_keep_their_widths_through_a_shuffle(cluster):
    cluster.hdfs.pipe_file("r", b"b\t1\tx\na\nc\t2\n")
    result = cluster.pig("r = LOAD 'r'; o = ORDER r BY $0 PARALLEL 2; DUMP o;")
    assert result.text == "(a)\n(b,1,x)\n(c,2)\n"
    assert list(result.df.columns) == ["$0", "$1", "$2"]


def test_a_data_frame_has_real_types(cluster):
    cluster.hdfs.pipe_file("t", b"1\t2021-03-14T15:09:26Z\t[k#2]\t(a,1.5)\t5200.50\n\n")
    frame = cluster.pig("""t = LOAD 't' AS (n:int, at:datetime, m:map[int],
        p:(s:chararray, d:double), big:bigdecimal); DUMP t;""").df
    n, at, m, p, big = frame.iloc[0]
    assert (n, at.isoformat(), m, p) == (1, "2021-03-14T15:09:26+00:00", {"k": 2}, ("a", 1.5))
    assert str(big) == "5200.50"
    assert frame.iloc[1].isna().all()


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("FOREACH g GENERATE group, SUM(sales.amount) / COUNT(sales)", None),
        ("FOREACH g { d = DISTINCT sales.amount; GENERATE COUNT(d); }", None),
        ("FOREACH g GENERATE SIZE(sales)", "not algebraic"),
        ("FOREACH g GENERATE sales, COUNT(sales)", "generates a bag"),
        ("FOREACH g { f = FILTER sales BY amount > 1; GENERATE COUNT(f); }", "nested FILTER"),
        ("FOREACH g { s = ORDER sales BY amount; GENERATE MAX(s.amount); }", "nested ORDER"),
        ("FOREACH (FILTER g BY COUNT(sales) > 1) GENERATE COUNT(sales)", "FILTER on the bags"),
    ],
)
def test_the_combiner_runs_when_pig_would_run_it(pig, script, reason):
    (job,) = pig(f"g = GROUP sales BY region; o = {script}; DUMP o;").jobs
    findings = [finding.text for finding in job.findings if finding.kind == "missing-combiner"]
    assert job.counters["Combine input records"] == (0 if reason else 5)
    assert [reason in text for text in findings] == ([True] if reason else [])


def test_stores_of_one_input_share_a_pass(cluster, pig):
    script = """
        SPLIT sales INTO low IF amount < 70, high OTHERWISE;
        totals = FOREACH (GROUP sales BY region) GENERATE group, SUM(sales.amount);
        tens = GROUP sales BY amount / 100;
        STORE low INTO '$d/low'; STORE totals INTO '$d/totals'; STORE tens INTO '$d/tens';"""
    (job,) = pig(script, {"d": "shared"}).jobs
    assert job.counters["Map input records"] == 5
    assert len(pig("SET opt.multiquery false;" + script, {"d": "apart"}).jobs) == 3
    assert parts(cluster, "shared/totals") == [["E\t70", "N\t300", "S\t80"]]
    for name in ("low", "totals", "tens"):
        assert parts(cluster, f"shared/{name}") == parts(cluster, f"apart/{name}")


def test_stores_agree_on_a_random_sample(cluster):
    put(cluster, "n", ([n] for n in range(500)))
    cluster.pig("n = LOAD 'n'; s = SAMPLE n 0.5; STORE s INTO 'a'; STORE s INTO 'b';")
    assert parts(cluster, "a") == parts(cluster, "b")
    assert 150 < len(parts(cluster, "a")[0]) < 350


def test_a_failed_batch_stores_nothing(cluster, pig):
    with pytest.raises(ShufflelabError, match="Assertion violated: small"):
        pig("STORE sales INTO 'a'; ASSERT sales BY amount > 40, 'small'; STORE sales INTO 'b';")
    assert not cluster.hdfs.exists("a")


def test_only_a_cell_replaces_what_a_cell_stored(cluster, pig):
    pig("STORE sales INTO 'out';", rerun=True)
    again = pig("one = LIMIT sales 1; STORE one INTO 'out';", rerun=True)
    assert [note.kind for note in again.notes] == ["replaced-output"]
    with pytest.raises(ShufflelabError, match=r"ERROR 6000.*already exists"):
        pig("STORE sales INTO 'out';")
    assert parts(cluster, "out") == [["N\t100"]]


def test_order_is_total_across_reducers(cluster):
    numbers = random.Random(0).sample(range(-5000, 5000), 3000)
    put(cluster, "n", ([n] for n in numbers))
    cluster.pig("n = LOAD 'n' AS (n:int); o = ORDER n BY n DESC PARALLEL 4; STORE o INTO 'o';")
    stored = parts(cluster, "o")
    assert [int(n) for part in stored for n in part] == sorted(numbers, reverse=True)
    assert [500 < len(part) < 1000 for part in stored] == [True] * 4


def test_join_strategies_give_one_answer_by_different_work(make_cluster):
    cluster = make_cluster(block_size=2048)
    put(cluster, "left", ([max(n - 1500, 0), n] for n in range(2000)))
    put(cluster, "right", ([n, "x" * 20] for n in range(500)))
    cluster.pig("l = LOAD 'left' AS (k:int, n:int); r = LOAD 'right' AS (k:int, s);")
    results = {
        how: cluster.pig(f"j = JOIN l BY k, r BY k USING '{how}' PARALLEL 4; DUMP j;")
        for how in ("hash", "replicated", "skewed", "merge")
    }
    expected = sorted(
        f"({max(n - 1500, 0)},{n},{max(n - 1500, 0)},{'x' * 20})" for n in range(2000)
    )
    assert all(sorted(result.text.split()) == expected for result in results.values())
    largest = {how: results[how].jobs[-1].partitions.records.max() for how in ("hash", "skewed")}
    assert largest["hash"] > 1500
    assert largest["skewed"] < 900
    for how, jobs in (("replicated", 2), ("merge", 4)):
        assert [job.run.reducers for job in results[how].jobs] == [0] * jobs


@pytest.mark.parametrize(
    "step", ["GROUP sales BY region", "JOIN sales BY region, more BY region", "DISTINCT names"]
)
def test_a_python_function_can_partition(cluster, pig, step):
    def north_last(key, reducers):
        return reducers - 1 if "N" in key else 0

    script = f"""more = sales; names = FOREACH sales GENERATE region;
        o = {step} PARTITION BY north_last PARALLEL 3; STORE o INTO 'o';"""
    pig(script, functions={"north_last": north_last})
    assert [{line[0] for line in part} for part in parts(cluster, "o")] == [
        {"E", "S"},
        set(),
        {"N"},
    ]


def test_cross_spreads_over_its_reducers(cluster, pig):
    pig("more = sales; c = CROSS sales, more PARALLEL 2; STORE c INTO 'c';")
    first, second = parts(cluster, "c")
    assert first
    assert second
    assert len(set(first + second)) == len(first + second) == 25


PIPELINE = """
    SET default_parallel $reducers;
    facts = LOAD 'facts' AS (key$int, tag$text, amount$int);
    kinds = LOAD 'kinds' AS (key$int, kind$text);
    kept = FILTER facts BY amount > $least;
    joined = JOIN kept BY key LEFT OUTER, kinds BY key USING '$strategy';
    groups = GROUP joined BY kind;
    totals = FOREACH groups {
        tags = DISTINCT joined.tag;
        GENERATE group, COUNT_STAR(joined), (long) SUM(joined.amount), COUNT(tags);
    };
    DUMP totals;
    numbers = FOREACH kept GENERATE tag, (int) amount;
    best = FOREACH (GROUP numbers BY tag) {
        sorted = ORDER numbers BY amount DESC;
        top = LIMIT sorted 2;
        GENERATE FLATTEN(top);
    };
    DUMP best;"""
QUERIES = """
    CREATE EXTERNAL TABLE facts (k INT, tag STRING, amount INT) {text} LOCATION 'facts';
    CREATE EXTERNAL TABLE kinds (k INT, kind STRING) {text} LOCATION 'kinds';
    SELECT kind, count(*), sum(amount), count(DISTINCT tag)
    FROM facts f LEFT JOIN kinds d ON f.k = d.k WHERE amount > {least} GROUP BY kind;
    SELECT tag, amount FROM (
        SELECT tag, amount, row_number() OVER (PARTITION BY tag ORDER BY amount DESC) AS place
        FROM facts WHERE amount > {least}) t WHERE place <= 2;"""
TEXT = "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' NULL DEFINED AS ''"


def oracle(facts, kinds, least):
    kept = [row for row in facts if row[2] is not None and row[2] > least]
    groups, amounts = defaultdict(list), defaultdict(list)
    for key, tag, amount in kept:
        amounts[tag].append(amount)
        for kind in [kind for k, kind in kinds if k == key is not None] or [None]:
            groups[kind].append((tag, amount))
    for kind, rows in groups.items():
        yield kind, len(rows), sum(a for _, a in rows), len({tag for tag, _ in rows} - {None})
    for tag, found in amounts.items():
        yield from ((tag, amount) for amount in sorted(found)[-2:])


@pytest.mark.parametrize("seed", range(12))
def test_pig_and_hive_agree_with_a_sequential_oracle(make_cluster, seed):
    rng = random.Random(seed)
    cluster = make_cluster(block_size=rng.choice([512, 1024, 2**20]))

    def rows(count, *columns):
        return [[rng.choice([*column, None]) for column in columns] for _ in range(count)]

    facts = rows(rng.choice([0, 5, 300, 400]), [*range(12), *[3] * 9], "abcdé", range(-20, 99))
    kinds, least = rows(rng.choice([1, 15]), range(10), ["x", "yy", "z"]), rng.randrange(-30, 50)
    put(cluster, "facts/data", facts)
    put(cluster, "kinds/data", kinds)
    expected = sorted(
        ",".join("" if value is None else str(value) for value in row)
        for row in oracle(facts, kinds, least)
    )
    params = {"int": ":int" * (seed % 3 > 0), "text": ":chararray" * (seed % 3 > 0), "least": least}
    params |= {"strategy": ["hash", "replicated", "skewed", "merge"][seed % 4]}
    dumped = cluster.pig(PIPELINE, params | {"reducers": rng.randrange(1, 5)}).text
    assert sorted(line[1:-1] for line in dumped.splitlines()) == expected
    selected = cluster.hive(QUERIES.format(text=TEXT, least=least)).text
    assert sorted(selected.replace("NULL", "").replace("\t", ",").splitlines()) == expected
