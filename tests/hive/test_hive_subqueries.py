"""Subqueries and set operations that Hive 2.3 cannot run without its optimizer, against SQLite."""

import sqlite3
from collections import Counter

import pytest

from shufflelab import ShufflelabError

SETUP = """
CREATE TABLE a (k INT, v INT);
INSERT INTO a VALUES (1, 1), (1, 1), (1, 5), (2, 2), (2, NULL), (3, 7), (NULL, 2), (NULL, NULL);
CREATE TABLE b (k INT, v INT);
INSERT INTO b VALUES (1, 1), (1, 4), (2, NULL), (2, 3), (4, 4), (NULL, 7), (1, 1);
"""
QUERIES = [
    "SELECT * FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND b.v > a.v)",
    "SELECT * FROM a WHERE v NOT IN (SELECT v FROM b WHERE b.k = a.k)",
    "SELECT * FROM a WHERE v NOT IN (SELECT v FROM b WHERE b.k < a.k)",
    "SELECT * FROM a WHERE (k, v) NOT IN (SELECT k, v FROM b WHERE k < 3)",
    "SELECT * FROM a WHERE v = 7 OR EXISTS (SELECT a.v FROM b WHERE b.k = a.k OR b.v = a.v + 2)",
    "SELECT k, v IN (SELECT v FROM b WHERE b.k = a.k), k IN (SELECT k FROM b) FROM a",
    "SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k), (SELECT max(v) FROM b) FROM a",
    "SELECT k, (SELECT coalesce(sum(v), -1) + count(v) FROM b WHERE b.k > a.k) FROM a",
    "SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k HAVING count(*) < 3) FROM a",
    "SELECT k, (SELECT v FROM b WHERE b.k = a.k + 1 AND v > 2) FROM a",
    "SELECT k, (SELECT DISTINCT k FROM b WHERE b.k = a.k) FROM a",
    "SELECT * FROM a WHERE v > (SELECT avg(v) FROM a x WHERE x.k = a.k)",
    "SELECT * FROM a WHERE 0 IN (SELECT count(*) FROM b WHERE b.k = a.k)",
    "SELECT * FROM a WHERE EXISTS (SELECT count(*) FROM b WHERE b.k = a.k)",
    "SELECT * FROM a WHERE v IN (SELECT max(v) FROM b WHERE b.k <= a.k GROUP BY b.v)",
    "SELECT * FROM a WHERE v IN (SELECT rank() OVER (ORDER BY v) FROM b WHERE b.k = a.k)",
    "SELECT * FROM a WHERE k IN (SELECT k FROM b WHERE v IN (SELECT v FROM a x WHERE x.k = b.k))",
    "SELECT * FROM a WHERE k IN (SELECT k FROM b UNION SELECT 3) AND v < (SELECT 6)",
    "SELECT k, sum(v) FROM a GROUP BY k HAVING sum(v) > (SELECT min(v) FROM b WHERE b.k = a.k)",
    "SELECT k, sum((SELECT count(*) FROM b WHERE b.v = a.v)) FROM a GROUP BY k",
    "SELECT k, count(*) * 10 - (SELECT count(*) FROM b) FROM a GROUP BY k",
    "SELECT a.k, b.v FROM a JOIN b ON a.k = b.k AND b.v = (SELECT min(v) FROM a)",
    "SELECT * FROM a INTERSECT SELECT * FROM b",
    "SELECT * FROM a EXCEPT SELECT * FROM b UNION ALL SELECT 9, 9",
    "SELECT k, a.v, b.v FROM a FULL JOIN b USING (k)",
    "SELECT k + 1 k, count(*) FROM a GROUP BY k + 1 HAVING k + 1 > 2",
    "SELECT * FROM a, b, a x, b y WHERE a.k = y.k AND b.v = x.v AND x.k = y.v AND a.v < b.v",
    "SELECT k FROM a ORDER BY v DESC, k LIMIT 3",
]


def test_rows_are_sqlites(cluster):
    cluster.hive(SETUP)
    reference = sqlite3.connect(":memory:")
    reference.executescript(SETUP)
    for query in QUERIES:
        text = cluster.hive(query).text.replace("true", "1").replace("false", "0")
        expected = ("\t".join(map(str, row)) for row in reference.execute(query))
        assert Counter(text.replace("NULL", "None").splitlines()) == Counter(expected), query
    reference.close()


def test_what_sqlite_lacks(hive):
    hive(SETUP)
    assert hive("SELECT k FROM a INTERSECT ALL SELECT k FROM b ORDER BY k") == ["NULL", *"11122"]
    assert hive("SELECT k FROM a EXCEPT ALL SELECT k FROM b ORDER BY k") == ["NULL", "3"]
    assert hive("SELECT v FROM a WHERE v > ALL (SELECT v FROM b WHERE k = 1) ORDER BY v") == [*"57"]
    assert hive("SELECT v FROM a WHERE v > ALL (SELECT v FROM b)") == []
    assert hive("SELECT count(*) FROM a WHERE v < ANY (SELECT v FROM b WHERE k = 2)") == ["4"]
    assert hive("SELECT k, count(*) FROM a WHERE k > 9 GROUP BY ROLLUP (k)") == ["NULL\t0"]
    assert hive("SELECT v FROM a QUALIFY rank() OVER (ORDER BY v DESC) = 1") == ["7"]
    with pytest.raises(ShufflelabError, match="more than one row"):
        hive("SELECT (SELECT v FROM b WHERE b.k = a.k) FROM a")
