"""Real Spark on the simulated HDFS."""

from operator import add

import psutil
import pytest

from shufflelab import Cluster, ShufflelabError

pytestmark = pytest.mark.jvm


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, pool):
    with Cluster(tmp_path_factory.mktemp("home"), block_size=4096, workers=pool, user="ana") as one:
        yield one


def jvms():
    return [one for one in psutil.Process().children(recursive=True) if one.name() == "java"]


def test_an_rdd_reads_blocks_and_writes_parts(cluster):
    cluster.hdfs.pipe("words", "big data café big\n".encode() * 700)
    lines = cluster.spark().sparkContext.textFile("words")
    assert lines.getNumPartitions() == 4
    counts = lines.flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add, 1)
    counts.sortByKey().map("%s %d".__mod__).saveAsTextFile("hdfs://localhost:9000/out")
    assert cluster.hdfs.cat("/out/part-00000").decode() == "big 1400\ncafé 700\ndata 700\n"


def test_the_files_of_hive_tables_go_both_ways(cluster):
    cluster.hive("""
        CREATE TABLE sales (amount INT) PARTITIONED BY (region STRING) STORED AS ORC;
        INSERT INTO sales VALUES (1, 'north'), (2, 'south/east'), (4, 'north')""")
    sales = cluster.spark().read.orc("/user/hive/warehouse/sales")
    doubled = sales.selectExpr("2 * amount AS amount", "region")
    doubled.write.partitionBy("region").parquet("doubled")
    result = cluster.hive("""
        CREATE EXTERNAL TABLE doubled (amount INT) PARTITIONED BY (region STRING)
        STORED AS PARQUET LOCATION '/user/ana/doubled';
        MSCK REPAIR TABLE doubled;
        SELECT region, sum(amount) FROM doubled GROUP BY region ORDER BY region""")
    assert result.df.values.tolist() == [["north", 10], ["south/east", 4]]


def test_it_listens_on_loopback_alone_and_has_no_ui(cluster):
    assert cluster.spark().sparkContext.uiWebUrl is None
    [jvm] = jvms()
    bound = {one.laddr.ip for one in jvm.net_connections() if one.status == psutil.CONN_LISTEN}
    assert {address.removeprefix("::ffff:") for address in bound} == {"127.0.0.1"}
    assert cluster.webhdfs().token not in " ".join(jvm.cmdline())


def test_a_stopped_session_is_replaced(cluster):
    first = cluster.spark()
    assert cluster.spark() is first
    first.stop()
    assert cluster.spark({"spark.app.name": "again"}).sparkContext.appName == "again"


def test_one_cluster_has_spark_until_it_closes(cluster, make_cluster):
    cluster.spark()
    other = make_cluster()
    other.hdfs.pipe("mine", b"other\n")
    with pytest.raises(ShufflelabError, match="not this cluster's"):
        other.spark()
    cluster.close()
    assert not jvms()
    assert other.spark().sparkContext.textFile("mine").collect() == ["other"]
