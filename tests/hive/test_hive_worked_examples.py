"""The textbook's figures, by measured bytes and files, and the switches that show each."""

import datetime
import posixpath

import numpy as np
import pandas as pd
import pytest

WAREHOUSE = "/user/hive/warehouse"


def read(result):
    return sum(job.counters.get("HDFS: Number of bytes read", 0) for job in result.jobs)


def shuffled(result):
    return sum(job.counters.get("Reduce shuffle bytes", 0) for job in result.jobs)


def inputs(result):
    return [split.file.path for _, split in result.jobs[0].run.splits]


def sales(days, customers):
    first = datetime.date(2025, 1, 1)
    rows = [
        (
            1000 + customer,
            f"product {customer % 12}",
            float(customer),
            first + datetime.timedelta(day),
        )
        for day in range(days)
        for customer in range(customers)
    ]
    return pd.DataFrame(rows, columns=["customer", "product", "amount", "day"])


def fill_sales(cluster, days, clause=""):
    cluster.create_table("raw", sales(days, 64))
    cluster.hive(f"""
        CREATE TABLE sales (customer INT, product STRING, amount DOUBLE) PARTITIONED BY (day DATE)
        {clause} STORED AS ORC;
        INSERT INTO sales PARTITION (day) SELECT * FROM raw""")


def test_one_day_of_365_is_read(cluster):
    fill_sales(cluster, 365)
    result = cluster.hive("""
        SELECT product, sum(amount) revenue FROM sales WHERE day = '2025-03-01'
        GROUP BY product ORDER BY revenue DESC LIMIT 10""")
    assert inputs(result) == [f"{WAREHOUSE}/sales/day=2025-03-01/000000_0"]
    assert f"{read(result) / cluster.hdfs.du(f'{WAREHOUSE}/sales'):.2%}" == "0.27%"
    assert len(result.df) == 10 and not result.notes


def test_a_scan_that_misses_the_partition_column_says_so(cluster):
    fill_sales(cluster, 10)
    missed = cluster.hive("SELECT count(*) FROM sales WHERE amount > 3")
    assert "missed-partition" in [finding.kind for finding in missed.jobs[0].findings]
    query = "SELECT count(*) FROM sales WHERE (day(day) = 2 AND amount > 3) OR day = '2025-01-04'"
    pruned, whole = cluster.hive(query), cluster.hive(f"SET hive.optimize.pruner=false; {query}")
    assert (len(inputs(pruned)), len(inputs(whole))) == (2, 10)
    assert pruned.text == whole.text == "124\n"


@pytest.mark.parametrize("days", [2, pytest.param(365, marks=pytest.mark.slow)])
def test_customer_1045_is_in_bucket_21(cluster, days):
    fill_sales(cluster, days, "CLUSTERED BY (customer) INTO 32 BUCKETS")
    assert len(cluster.hdfs.find(f"{WAREHOUSE}/sales")) == days * 32
    query = "SELECT amount FROM sales WHERE customer = 1045 AND day = '2025-01-02'"
    result = cluster.hive(query)
    assert result.text == "45.0\n"
    assert inputs(result) == [f"{WAREHOUSE}/sales/day=2025-01-02/000021_0"]
    assert "1 of 32 buckets" in cluster.hive(f"EXPLAIN {query}").text
    assert len(inputs(cluster.hive(f"SET hive.tez.bucket.pruning=false; {query}"))) == 32


def test_hive_3_puts_1045_in_bucket_25(hive):
    (name,) = hive("""
        CREATE TABLE t (c INT) CLUSTERED BY (c) INTO 32 BUCKETS
        TBLPROPERTIES ('bucketing_version'='2');
        INSERT INTO t VALUES (1045); SELECT input__file__name FROM t WHERE c = 1045""")
    assert name.endswith("/000025_0")


def test_files_that_we_did_not_bucket_are_never_pruned(cluster, hive):
    hive("CREATE TABLE t (c INT) CLUSTERED BY (c) INTO 2 BUCKETS; INSERT INTO t VALUES (1), (2)")
    cluster.hdfs.pipe(f"{WAREHOUSE}/t/000000_0", b"2\n1\n")
    assert hive("SELECT c FROM t WHERE c = 1") == ["1", "1"]
    hive("ALTER TABLE t CLUSTERED BY (c) INTO 3 BUCKETS; INSERT INTO t VALUES (3)")
    assert hive("SELECT count(*) FROM t WHERE c IN (1, 3)") == ["3"]


def test_tiny_partitions_and_an_empty_bucket(cluster, hive):
    cluster.create_table("tiny", sales(9, 1), partitioned_by="day")
    assert cluster.hive("SELECT * FROM tiny").jobs[0].counters["Launched map tasks"] == 9
    hive("""CREATE TABLE stores (id INT) CLUSTERED BY (id) INTO 3 BUCKETS;
            INSERT INTO stores VALUES (101), (102), (104)""")
    sizes = cluster.hdfs.du(f"{WAREHOUSE}/stores", total=False)
    named = {posixpath.basename(path): size for path, size in sizes.items()}
    assert named == {"000000_0": 4, "000001_0": 0, "000002_0": 8}


def test_joins(cluster, hive):
    cluster.create_table("raw", sales(30, 64))
    hive("""
        CREATE TABLE fact CLUSTERED BY (customer) INTO 8 BUCKETS AS SELECT * FROM raw;
        CREATE TABLE dim CLUSTERED BY (id) INTO 4 BUCKETS AS SELECT DISTINCT customer id FROM raw
    """)
    query = "SELECT day, id FROM fact JOIN dim ON customer = id"
    in_maps = cluster.hive(query)
    too_big = cluster.hive(f"SET hive.mapjoin.smalltable.filesize=100; {query}")
    by_bucket = cluster.hive(f"SET hive.optimize.bucketmapjoin=true; {query}")
    assert shuffled(in_maps) == shuffled(by_bucket) == 0 < shuffled(too_big)
    assert "bucket to bucket" in cluster.hive(f"EXPLAIN {query}").text
    answers = [sorted(result.text.splitlines()) for result in (in_maps, too_big, by_bucket)]
    assert answers[0] == answers[1] == answers[2] and len(answers[0]) == 30 * 64


def test_tables_listed_in_an_awkward_order_form_no_product(cluster):
    cluster.create_table("t", pd.DataFrame({"n": range(300)}))
    result = cluster.hive("""SET hive.auto.convert.join=false;
        SELECT count(*) FROM t a, t b, t c WHERE a.n = c.n AND b.n = c.n + 1""")
    assert result.text == "299\n"
    assert max(job.counters["Reduce output records"] for job in result.jobs) == 300


@pytest.mark.parametrize("stored_as", ["orc", "parquet"])
def test_columns_and_row_groups_instead_of_indexes(cluster, stored_as):
    random = np.random.default_rng(0)
    rows = {"id": np.arange(400_000), "a": random.random(400_000), "b": random.random(400_000)}
    cluster.create_table("t", pd.DataFrame(rows), stored_as)
    query = "SELECT count(a) FROM t WHERE id BETWEEN 1000 AND 1999"
    skipping = cluster.hive(query)
    columns = cluster.hive(f"SET hive.optimize.index.filter=false; {query}")
    whole = cluster.hive(f"SET hive.optimize.cp=false; {query}")
    assert skipping.text == columns.text == whole.text == "1000\n"
    counters = skipping.jobs[0].counters
    assert (counters["Row groups read"], counters["Row groups skipped"]) == (1, 3)
    assert read(skipping) < 0.4 * read(columns) and read(columns) < 0.65 * read(whole)


def test_aggregation_in_the_maps_and_a_skewed_key(cluster, hive):
    cluster.create_table("t", pd.DataFrame({"k": ["hot"] * 900 + [str(n) for n in range(100)]}))
    query = "SELECT k, count(*) FROM t GROUP BY k"
    combined = cluster.hive(f"SET mapreduce.job.reduces=4; {query}")
    plain = cluster.hive(f"SET hive.map.aggr=false; {query}")
    spread = cluster.hive(f"SET hive.groupby.skewindata=true; {query}")
    assert shuffled(combined) < shuffled(plain)
    assert plain.jobs[0].partitions.records.max() > 900
    assert list(spread.jobs[0].partitions.records) == [250] * 4 and len(spread.jobs) == 2
    assert combined.text == plain.text == spread.text


def test_drop_keeps_only_an_external_tables_files(cluster, hive):
    hive("""
        CREATE TABLE managed AS SELECT 1 n;
        CREATE EXTERNAL TABLE outside (n INT) LOCATION '/data'; INSERT INTO outside VALUES (1);
        DROP TABLE managed; DROP TABLE outside""")
    assert not cluster.hdfs.exists(f"{WAREHOUSE}/managed")
    assert cluster.hdfs.cat("/data/000000_0") == b"1\n"
