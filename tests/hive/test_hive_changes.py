"""Statements that change tables: all or nothing, and never at the cost of the user's own files."""

import pytest

from shufflelab import ShufflelabError
from shufflelab_engine.runtime.record import JobEnded

ACID = """
CREATE TABLE t (id INT NOT NULL, v STRING DEFAULT 'new') PARTITIONED BY (p STRING)
CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('transactional'='true');
INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'y'), (3, DEFAULT, 'y');
"""
EVERY_ROW = "SELECT * FROM t ORDER BY id"


def test_update_delete_and_merge(cluster, hive):
    hive(ACID)
    updated = cluster.hive("UPDATE t SET v = upper(v) WHERE p = 'y' AND id IN (SELECT 2)")
    read = {str(split) for job in updated.jobs for _, split in job.run.splits}
    assert any("p=y" in name for name in read) and not any("p=x" in name for name in read)
    assert hive(f"DELETE FROM t WHERE id = 1; {EVERY_ROW}") == ["2\tB\ty", "3\tnew\ty"]
    hive("""
        MERGE INTO t USING (VALUES (2, 'm'), (3, NULL), (4, 'n')) s (id, v) ON t.id = s.id
        WHEN MATCHED AND s.v IS NULL THEN DELETE
        WHEN MATCHED THEN UPDATE SET v = concat(t.v, s.v)
        WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v, 'z')""")
    assert hive(EVERY_ROW) == ["2\tBm\ty", "4\tn\tz"]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE t SET id = NULL WHERE id = 3", "`id` IS NOT NULL"),
        ("MERGE INTO t USING t s ON t.p = s.p WHEN MATCHED THEN DELETE", "more than one source"),
        (
            """FROM t INSERT OVERWRITE TABLE t PARTITION (p = 'x') SELECT 7, 'ok'
                      INSERT INTO t SELECT id, assert_true(id < 3), 'new'""",
            "assertion failed",
        ),
        ("CREATE TABLE u AS SELECT id FROM t WHERE assert_true(id < 3) IS NULL", "assertion"),
        ("SET hive.exec.max.dynamic.partitions=2; INSERT INTO t SELECT id, v, id FROM t", "than 2"),
        ("ALTER TABLE t DROP PARTITION (p = 'x') oops", "oops"),
        (
            "dfs -touchz /a; ALTER TABLE t ADD PARTITION (p='q') PARTITION (p='r') LOCATION '/a'",
            "/a",
        ),
    ],
)
def test_a_statement_that_fails_changes_nothing(cluster, hive, statement, cause):
    def state():
        return hive(f"SHOW TABLES; SHOW PARTITIONS t; {EVERY_ROW}"), cluster.hdfs.du("/user", False)

    hive(ACID)
    before = state()
    with pytest.raises(ShufflelabError, match=cause):
        hive(statement)
    assert state() == before


def test_an_update_never_loses_another_sessions_insert(make_cluster, tmp_path):
    ours, theirs = make_cluster(home=tmp_path), make_cluster(home=tmp_path)
    ours.hive(ACID)

    def interfere(event):
        if isinstance(event, JobEnded):
            theirs.hive("INSERT INTO t VALUES (4, 'theirs', 'x')")

    with ours.events.listening(interfere), pytest.raises(ShufflelabError, match="Another session"):
        ours.hive("UPDATE t SET v = 'ours'")
    assert ours.hive("SELECT v FROM t WHERE id = 4").text == "theirs\n"


def test_the_users_own_files_survive(hive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_text("7\n")
    for number in (1, 2):
        hive(f"INSERT OVERWRITE LOCAL DIRECTORY '.' SELECT {number}")
    assert hive(f"CREATE TABLE t (n INT) LOCATION 'file:{tmp_path}'; SELECT * FROM t") == ["2", "7"]
    hive("INSERT INTO t VALUES (3); TRUNCATE TABLE t; INSERT OVERWRITE TABLE t VALUES (4)")
    hive("DROP TABLE t")
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_a_multi_insert_reads_its_table_once(cluster, hive, staff):
    hive("""CREATE TABLE low (id INT); CREATE TABLE sums (dept INT, total INT);
            CREATE TABLE b (id INT) CLUSTERED BY (id) INTO 2 BUCKETS""")
    inserts = """FROM emp INSERT INTO low SELECT id WHERE id < 3
                 INSERT INTO sums SELECT dept, sum(id) WHERE dept < 30 GROUP BY dept"""
    (job,) = cluster.hive(inserts).jobs
    assert job.counters["Map input records"] == 7
    assert hive("SELECT * FROM low; SELECT * FROM sums") == ["1", "2", "10\t3", "20\t12"]
    hive(f"SET mapreduce.job.reduces=2; {inserts} INSERT INTO b SELECT id")
    assert cluster.hdfs.cat("/user/hive/warehouse/b/000000_0") == b"2\n4\n6\n"


def test_load_moves_files_and_fills_buckets(cluster, hive):
    cluster.hdfs.pipe({"in/a.txt": b"1\n2\n3\n", "again/a.txt": b"4\n"})
    hive("CREATE TABLE t (n INT); LOAD DATA INPATH 'in' INTO TABLE t")
    hive("LOAD DATA INPATH 'again/*' INTO TABLE t")
    table = "/user/hive/warehouse/t"
    assert cluster.hdfs.find("/user") == [f"{table}/a.txt", f"{table}/a_copy_1.txt"]
    hive(f"LOAD DATA INPATH '{table}/a.txt' OVERWRITE INTO TABLE t")
    assert hive("SELECT * FROM t") == ["1", "2", "3"]
    hive("CREATE TABLE o (n INT) STORED AS ORC")
    hive("CREATE TABLE b (n INT) CLUSTERED BY (n) INTO 2 BUCKETS")
    with pytest.raises(ShufflelabError, match="is TEXTFILE, but o is stored as ORC"):
        hive(f"LOAD DATA INPATH '{table}' INTO TABLE o")
    hive(f"LOAD DATA INPATH '{table}' INTO TABLE b")
    assert cluster.hdfs.cat("/user/hive/warehouse/b/000001_0") == b"1\n3\n"


def test_repair_analyze_and_concatenate(cluster, hive):
    cluster.hdfs.pipe({"/logs/day=1/a": b"x\n", "/logs/day=2/a": b"y\nz\n", "/logs/junk/a": b"?\n"})
    hive("CREATE EXTERNAL TABLE logs (line STRING) PARTITIONED BY (day INT) LOCATION '/logs'")
    hive("MSCK REPAIR TABLE logs; ANALYZE TABLE logs COMPUTE STATISTICS")
    figures = cluster.hive("DESCRIBE FORMATTED logs").df.set_index("data_type").comment
    assert (figures["numPartitions"], figures["numRows"]) == ("2", "3")
    hive("CREATE TABLE o STORED AS ORC AS SELECT * FROM logs; ALTER TABLE o CONCATENATE")
    assert len(cluster.hdfs.ls("/user/hive/warehouse/o")) == 1
    assert hive("SELECT line FROM o ORDER BY 1") == ["x", "y", "z"]


def test_show_create_table_makes_the_same_table(cluster, hive):
    hive(ACID + r"ALTER TABLE t ADD COLUMNS (`a b` STRUCT<x:INT> COMMENT 'it\'s\t')")
    definition = cluster.hive("SHOW CREATE TABLE t").text
    assert cluster.hive(f"DROP TABLE t; {definition}; SHOW CREATE TABLE t").text == definition


def test_temporary_tables_end_with_their_session(make_cluster, tmp_path):
    first = make_cluster(home=tmp_path)
    first.hive("CREATE TEMPORARY TABLE t AS SELECT 1 n")
    assert make_cluster(home=tmp_path).hive("SHOW TABLES").text == ""
    assert first.hive("SELECT * FROM t").text == "1\n"
    first.close()
    later = make_cluster(home=tmp_path)
    later.hive("SHOW TABLES")
    assert later.hdfs.find("/tmp") == []
