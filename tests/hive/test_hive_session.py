"""The ways in: parameters, Python functions, scripts, the commands, and what errors say."""

import datetime
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from shufflelab import ShufflelabError


def test_parameters_are_values_and_never_text(hive, staff):
    sly = "x'; DROP TABLE emp; -- ${hivevar:a}"
    assert hive("SELECT :sly, count(*) FROM emp WHERE name <> :sly", sly=sly) == [f"{sly}\t6"]
    query = "SELECT name FROM emp WHERE id IN :ids AND hired > :day LIMIT :n"
    assert hive(query, ids=[1, 2, 3], day=datetime.date(2020, 1, 5), n=1) == ["Bo"]


def test_python_functions(cluster, hive, staff):
    def initials(name: str | None, count) -> list[str] | None:
        return name and list(name[:count])

    cluster.register_function("initials", initials)
    cluster.register_function("half", lambda n: n / 2, returns="int")
    assert hive("SELECT initials(name, 2)[1], half(id * 2) FROM emp WHERE id > 5") == [
        "l\t6",
        "NULL\t7",
    ]
    with pytest.raises(ShufflelabError, match=r"half\(\) must return int"):
        hive("SELECT half(3)")


def test_transform_runs_the_added_script_as_it_is_now(hive, staff, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    query = "SELECT TRANSFORM (name) USING 'python shout.py' AS loud FROM emp WHERE id = 1"
    Path("shout.py").write_text("print(input().upper())")
    assert hive(f"ADD FILE shout.py; {query}") == ["ANA"]
    Path("shout.py").write_text("print(input() + '!')")
    assert hive(query) == ["Ana!"]


def test_values_nested_20_deep(hive):
    kind, value = "ARRAY<" * 20 + "INT" + ">" * 20, "array(" * 20 + "1, NULL" + ")" * 20
    script = f"CREATE TABLE t (a {kind}); INSERT INTO t SELECT {value}; SELECT * FROM t"
    assert hive(script) == ["[" * 20 + "1,null" + "]" * 20]


def test_functions_that_hive_2_lacks(hive):
    (row,) = hive("""SELECT
        aes_decrypt(aes_encrypt('hive', '0123456789abcdef'), '0123456789abcdef'),
        array_join(array_union(array(1, 2), array(2, NULL, 3)), '-'),
        array_slice(array(1, 2, 3), 1, 1),
        array_except(array(1, 2), array(2)), typeof(1.50 * 2), quote("it's"),
        'ab' LIKE ANY ('x', 'a%'), trim(LEADING 'x' FROM 'xax'),
        width_bucket(5, 0, 10, 4), NULL IS NOT TRUE""")
    expected = [
        "hive",
        "1-2-3",
        "[2]",
        "[1]",
        "decimal(4,1)",
        r"'it\'s'",
        "true",
        "ax",
        "3",
        "true",
    ]
    assert row.split("\t") == expected


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("SELECT 1;\nSELECT id,\n  nme FROM emp", "Line 3, column 3: .*Did you mean name?"),
        ("SET hivevar:t=emp; SELECT id FROM ${t} WHERE lenght(name) > 1", "column 46: .*length?"),
        ("SELECT * FORM emp", "Did you mean FROM?"),
        ("SELECT * FROM epm", "column 15: There is no table epm.*Did you mean emp?"),
        ("SELECT id FROM emp, dept", "Write dept.id or emp.id"),
        ("SELECT dept, count(*) FROM emp GROUP BY 1", "hive.groupby.position.alias=true"),
        ("CREATE INDEX i ON TABLE emp (id)", "CREATE INDEX is not supported"),
        ("UPDATE emp SET id = 1", "'transactional'='true'"),
        ("SET hive.mapred.mode=strict; SELECT * FROM emp, dept", "A join needs a condition"),
        ("SELECT " + "(" * 5000 + "1", "nested too deeply"),
    ],
    ids=range(10),
)
def test_errors_name_the_place_and_the_fix(hive, staff, script, message):
    with pytest.raises(ShufflelabError, match=message):
        hive(script)


def test_any_mistyped_query_is_planned_or_refused(hive, staff):
    lines = Path(__file__).with_name("recorded").joinpath("queries.jsonl").read_text().splitlines()
    queries = [re.findall(r"'[^']*'|[\w.]+|[<>=]+|\S", json.loads(line)["sql"]) for line in lines]
    words, pick, planned = [word for query in queries for word in query], random.Random(0), 0
    for query in map(list, queries * 5):
        place = pick.randrange(len(query))
        query[place : place + pick.randrange(2)] = pick.sample(words, pick.randrange(2))
        with suppress(ShufflelabError):
            planned += hive(f"EXPLAIN {' '.join(query)}")[0] == "STAGE DEPENDENCIES:"
    assert 50 < planned < len(queries) * 4


def test_the_hive_command(cluster, staff, tmp_path):
    (tmp_path / "inner.hql").write_bytes(b"\xef\xbb\xbfSELECT name FROM emp\r\nWHERE id = ${id};")
    (tmp_path / "outer.hql").write_text("/* first; */ source inner.hql;\nSELECT oops; SELECT 3")
    done = cluster.shell(f"cd {tmp_path} && hive -S --hivevar id=2 -f outer.hql")
    assert (done.returncode, done.stdout) == (1, "Bo\n")
    assert done.stderr.startswith("FAILED: Line 2, column 8: There is no column oops")
    done = cluster.shell("printf 'SELECT\\n1;\\noops;\\nSELECT 2; quit; SELECT 3;' | hive")
    assert done.stdout == "1\n2\n" and "Fetched: 1 row(s)" in done.stderr


def test_beeline(cluster, staff):
    url = "jdbc:hive2://localhost:10000/default"
    query = "SELECT id, title AS department FROM dept WHERE id = 10"
    assert cluster.command(["beeline", "-u", url, "-n", "ana", "-e", query]).stdout == (
        "+-----+-------------+\n"
        "| id  | department  |\n"
        "+-----+-------------+\n"
        "| 10  | Sales       |\n"
        "+-----+-------------+\n"
    )
    done = cluster.command(["beeline", "--outputformat=csv2", "--silent=true", "-e", query])
    assert (done.stdout, done.stderr) == ("id,department\n10,Sales\n", "")
    assert cluster.command(["beeline", "-e", "SELECT oops"]).returncode == 2


def test_completions(cluster, staff):
    found = cluster.hive_session.completions()
    assert found["table"] == ["dept", "emp"] and "budget" in found["column"]
    assert "date_add" in found["function"] and "PARTITIONED" in found["keyword"]
