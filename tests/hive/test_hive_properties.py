"""Random queries give SQLite's rows whatever the block size, the reducers and the optimisations."""

import random
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

SWITCHES = (
    *("hive.auto.convert.join", "hive.map.aggr", "hive.groupby.skewindata", "hive.optimize.ppd"),
    *("hive.optimize.cp", "hive.optimize.pruner", "hive.optimize.index.filter"),
    *("hive.optimize.bucketmapjoin", "hive.tez.bucket.pruning"),
)
LAYOUTS = (
    "(k INT, v INT, s STRING, p INT)",
    "(k INT, v INT, s STRING) PARTITIONED BY (p INT)",
    "(k INT, v INT, s STRING, p INT) CLUSTERED BY (k) INTO 2 BUCKETS",
    "(k INT, v INT, s STRING) PARTITIONED BY (p INT) CLUSTERED BY (k) INTO 4 BUCKETS STORED AS ORC",
    "(k INT, v INT, s STRING, p INT) STORED AS PARQUET TBLPROPERTIES ('parquet.block.size'='60')",
)


class Writer:
    """Every query has the columns k, v, s and p, so that queries can nest."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def rows(self):
        def row():
            k, v, p = (self.pick([*range(n), "NULL"]) for n in (6, 20, 3))
            return f"({k}, {v}, {self.pick(["'a'", "'b'", "''", 'NULL'])}, {p})"

        return ", ".join(row() for _ in range(self.random.randrange(1, 30)))

    def test(self, alias, depth=1):
        column, number = f"{alias}.{self.pick('kkvp')}", self.random.randrange(5)
        simple = [
            f"{column} {self.pick(['=', '=', '<', '>=', '<>'])} {number}",
            f"{column} IS NULL",
        ]
        simple += [f"{column} IN ({number}, 2)", f"{alias}.s = 'a'", f"{number} <= {column}"]
        if not depth or self.random.random() < 0.5:
            return self.pick(simple)
        inner = f"FROM {self.pick('tu')} z WHERE z.k {self.pick('==<')} {alias}.k"
        return self.pick(
            [
                f"({self.test(alias, 0)} {self.pick(['AND', 'OR'])} {self.test(alias, 0)})",
                f"{self.pick(['', 'NOT'])} EXISTS (SELECT 1 {inner})",
                f"{column} {self.pick(['', 'NOT'])} IN (SELECT z.p {inner})",
                f"{column} > (SELECT {self.pick(['count(*)', 'min(z.v)'])} {inner})",
            ]
        )

    def query(self, depth):
        def source():
            return f"({self.query(depth - 1)})" if depth and self.pick([0, 1]) else self.pick("tu")

        key = self.pick("kkp")
        match self.random.randrange(7):
            case 0:
                return f"SELECT * FROM {source()} x WHERE {self.test('x')}"
            case 1 | 2:
                kind = self.pick(["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"])
                on = f"x.{key} = y.k" + self.pick(["", f" AND {self.test(self.pick('xy'), 0)}"])
                where = self.pick(["", f"WHERE {self.test(self.pick('xy'))}"])
                joined = f"{source()} x {kind} {source()} y ON {on}"
                return f"SELECT x.k, y.v, x.s, y.p FROM {joined} {where}"
            case 3:
                total = self.pick(["sum(v)", "count(v)", "count(DISTINCT v)", "max(v)"])
                items = f"{key} k, {total} v, min(s) s, count(*) p"
                return f"SELECT {items} FROM {source()} x GROUP BY {key}"
            case 4:
                over = f"{self.pick(['rank()', 'sum(v)'])} OVER (PARTITION BY {key} ORDER BY v)"
                return f"SELECT k, {over} v, s, p FROM {source()} x"
            case 5:
                operator = self.pick(["UNION", "UNION ALL", "INTERSECT", "EXCEPT"])
                return f"SELECT * FROM {source()} x {operator} SELECT * FROM {source()} y"
        return f"SELECT DISTINCT * FROM {source()} x ORDER BY v DESC, k, s, p LIMIT 7"


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 40))]
)
def test_random_queries(make_cluster, seed):
    writer = Writer(seed)
    cluster = make_cluster(block_size=writer.pick([128, 512, 2**20]))
    with closing(sqlite3.connect(":memory:")) as reference:
        for name in "tu":
            insert = f"INSERT INTO {name} VALUES {writer.rows()}"
            cluster.hive(f"CREATE TABLE {name} {writer.pick(LAYOUTS)}; {insert}")
            reference.executescript(f"CREATE TABLE {name} {LAYOUTS[0]}; {insert}")
        for _ in range(10):
            query = writer.query(2)
            script = "".join(f"SET {name}={writer.pick(['true', 'false'])};" for name in SWITCHES)
            script += f"SET mapreduce.job.reduces={writer.pick([-1, 2, 3])};\n{query}"
            found = cluster.hive(script).text.replace("NULL", "None").splitlines()
            expected = ("\t".join(map(str, row)) for row in reference.execute(query))
            assert Counter(found) == Counter(expected), script
