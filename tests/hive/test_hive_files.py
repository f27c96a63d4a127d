"""Files as people save them: a table made from one, and a format declared for one."""

import datetime
import gzip
import re

import pandas as pd
import pytest

from shufflelab import ShufflelabError

CLEAN = 'id,name,price,day\n1,Zoë,1234.5,2020-01-05\n2,"Bo, Jr",0.25,2020-11-17\n3,Cy,,2021-03-02\n'
ROWS = ["1\tZoë\t1234.5\t2020-01-05", "2\tBo, Jr\t0.25\t2020-11-17", "3\tCy\tNULL\t2021-03-02"]
EUROPEAN = "Id;Name;Price;Day\n1;Zoë;1.234,5;2020-01-05\n2;Bo, Jr;0,25;2020-11-17\n3;Cy;;2021-03-02"
PLAIN = "1,Zoe,1.5\n2,Bo,2.5\n3,Cy,3.5\n"
DECLARED = "(id INT, name STRING, price DOUBLE) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"


@pytest.fixture
def saved(tmp_path):
    def save(data, name="my données.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\n\n") + ",,,\n", {}),
        ("Sales in 2020\n\n" + CLEAN.rstrip(), {}),
        (re.sub(",(?! )", ", ", CLEAN), {}),
        (EUROPEAN, {}),
        ("sep=;\n" + EUROPEAN.replace(";;", ";n/a;"), {}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.partition("\n")[2], {"header": False, "columns": ["id", "name", "price", "day"]}),
        (re.sub(r"(\d{4})-(..)-(..)", r"\3/\2/\1", CLEAN), {"date_format": "dd/MM/yyyy"}),
    ],
)
def test_a_saved_file_gives_the_clean_files_table(cluster, hive, saved, data, options):
    cluster.create_table("t", saved(data), **options)
    assert hive("SELECT * FROM t") == ROWS
    described = cluster.hive("DESCRIBE t").df
    assert list(described.col_name) == ["id", "name", "price", "day"]
    assert list(described.data_type) == ["int", "string", "double", "date"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("latin-1"), r"line 2: this is not utf-8.*encoding="),
        (CLEAN + "4,Di\n", r"line 5: it has 2 field"),
        (CLEAN + '4,Di,1,"2020\n5,Ed,1,2020\n', r"line 5: a quote is never closed"),
        (CLEAN + CLEAN, r"line 5: the header is there again"),
        ('n\n"1,200"\n5\n', r"line 2: n is '1,200'.*decimal="),
        ("a;n\nx;1.200\n", r"line 2: n is '1.200'.*decimal="),
        (PLAIN, r"line 1: '1' does not look like a column's name"),
        ('{"a": 1}\n{"a": "x"}', r"1 in object 1 and 'x' in object 2"),
        ('{"a": 1}\n{"a": ', r"line 2: this is not JSON"),
        ("\n", "is empty"),
    ],
)
def test_an_unclear_file_names_the_cause(cluster, hive, saved, data, cause):
    with pytest.raises(ShufflelabError, match=cause):
        cluster.create_table("t", saved(data))
    assert hive("SHOW TABLES") == []


def test_a_column_that_stays_text_says_why(cluster, hive, saved):
    (note,) = cluster.create_table("t", saved("zip,n\n007,1\n010,2\n1,oops\n")).notes
    assert "line 4: n is 'oops', so the column is text" in note.text
    assert hive("SELECT zip FROM t") == ["007", "010", "1"]
    with pytest.raises(ShufflelabError, match="n holds 'oops', which is no int"):
        cluster.create_table("t", saved("n\n1\noops\n"), replace=True, types={"n": "int"})
    assert hive("SELECT count(*) FROM t") == ["3"]


@pytest.mark.parametrize("stored_as", ["textfile", "jsonfile", "orc", "parquet", "avro"])
def test_a_dataframe_comes_back_as_it_went_in(cluster, stored_as):
    frame = pd.DataFrame(
        {
            "text": ["a\nb\x01", "\\N"],
            "exact": pd.to_datetime(["2020-01-05 10:00:00.123456", None]),
            "far": [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1)],
            "nested": [[{"at": datetime.datetime(9999, 12, 31), "n": 1}], []],
        }
    )
    cluster.create_table("t", frame, stored_as)
    pd.testing.assert_frame_equal(cluster.hive("SELECT * FROM t").df, frame)


def test_json_parquet_and_compressed_files(cluster, hive, saved, tmp_path):
    pd.DataFrame({"a": [1, 2], "b": [["x"], None]}).to_parquet(tmp_path / "rows")
    lines, array = '{"a": 1, "b": ["x"]}\n\n{"a": 2}', '[{"A": 1, "b": ["x"]}, {"A": 2}]'
    for path in (tmp_path / "rows", saved(gzip.compress(lines.encode()), "a.gz"), saved(array)):
        cluster.create_table("t", path, replace=True)
        assert hive("SELECT a, b FROM t") == ['1\t["x"]', "2\tNULL"]


@pytest.mark.parametrize(
    ("data", "line", "fix"),
    [
        (PLAIN.replace(",", ";"), 1, "FIELDS TERMINATED BY ';'"),
        ("id,name,price\n" + PLAIN, 1, "'skip.header.line.count'='1'"),
        ("Prices\nid,name,price\n" + PLAIN, 2, "'skip.header.line.count'='2'"),
        (PLAIN + '4,"Di, Jr",1\n', 4, "OpenCSVSerde"),
        (PLAIN + "\n", 4, "the line is blank"),
        (PLAIN.replace("Cy", "Zoë").encode("latin-1"), 3, "serialization.encoding"),
        (PLAIN.encode("utf-16"), 1, "Save it as UTF-8"),
        (PLAIN * 100 + "4,Di,$3\n", 301, "Declare price as STRING"),
    ],
)
def test_a_declared_format_that_does_not_fit_gets_a_note(make_cluster, saved, data, line, fix):
    script = f"""CREATE TABLE t {DECLARED}; LOAD DATA LOCAL INPATH :path INTO TABLE t;
                 SELECT * FROM t"""
    result = make_cluster(block_size=1024).hive(script, {"path": saved(data, "a.csv")})
    notes = [note.text for note in result.notes if note.kind == "misparsed-input"]
    assert any(f"/t/a.csv, line {line}: " in note and fix in note for note in notes), notes


def test_files_that_fit_get_no_note(cluster, saved, tmp_path):
    saved("\ufeff" + PLAIN.replace("\n", "\r\n") + "4,\\N,", "a.csv")
    saved(gzip.compress(PLAIN.encode()), "b.csv.gz")
    result = cluster.hive(f"""
        CREATE EXTERNAL TABLE t {DECLARED} LOCATION 'file://{tmp_path}';
        ALTER TABLE t ADD COLUMNS (later INT);
        SELECT sum(price), count(name), count(later) FROM t""")
    assert (result.text, result.notes) == ("15.0\t6\t0\n", [])


def test_the_other_serdes(cluster, hive):
    cluster.hdfs.pipe("/multi/a", b"1::caf\xe9\n")
    cluster.hdfs.pipe("/json/a", b'{"ID": 1, "m": {"k": [2]}}\n[oops\n')
    assert hive("""
        CREATE EXTERNAL TABLE m (a INT, b STRING)
        ROW FORMAT SERDE 'org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe'
        WITH SERDEPROPERTIES ('field.delim'='::', 'serialization.encoding'='ISO-8859-1')
        LOCATION '/multi'; SELECT * FROM m""") == ["1\tcafé"]
    hive("CREATE TABLE j (id INT, m MAP<STRING,ARRAY<INT>>) STORED AS JSONFILE LOCATION '/json'")
    with pytest.raises(ShufflelabError, match="/json/a, line 2: JsonSerDe needs a whole JSON"):
        hive("SELECT * FROM j")
    hive("ALTER TABLE j SET SERDEPROPERTIES ('ignore.malformed.json'='true')")
    assert hive("SELECT * FROM j") == ['1\t{"k":[2]}', "NULL\tNULL"]
