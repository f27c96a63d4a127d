"""The work that is timed. Each system returns its answer as a DataFrame, so all pay to fetch it."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from data import CUSTOMER_COLUMNS, SALES_COLUMNS

from shufflelab import Cluster

type Run = Callable[[], pd.DataFrame]

TABLES = {"sales": SALES_COLUMNS, "customers": CUSTOMER_COLUMNS}
FIVE = {"region": "STRING", "amount": "INT"}

# Each query in HiveQL, which Spark and DuckDB also read, and in Pig Latin.
QUERIES = {
    "Filter and sum": (
        "SELECT count(*), sum(amount) FROM {sales} WHERE quantity > 5",
        """f = FILTER sales BY quantity > 5; g = GROUP f ALL;
        out = FOREACH g GENERATE COUNT(f), SUM(f.amount);""",
    ),
    "500 groups": (
        "SELECT shop, count(*), sum(amount) FROM {sales} GROUP BY shop",
        """g = GROUP sales BY shop;
        out = FOREACH g GENERATE group, COUNT(sales), SUM(sales.amount);""",
    ),
    "A million groups, distinct count": (
        "SELECT customer, count(DISTINCT product), sum(amount) FROM {sales} GROUP BY customer",
        """g = GROUP sales BY customer; out = FOREACH g { d = DISTINCT sales.product;
        GENERATE group, COUNT(d), SUM(sales.amount); };""",
    ),
    "Join to a million rows": (
        """SELECT c.region, sum(s.amount) FROM {sales} s JOIN {customers} c
        ON s.customer = c.customer GROUP BY c.region""",
        """j = JOIN sales BY customer, customers BY customer USING 'replicated';
        g = GROUP j BY region; out = FOREACH g GENERATE group, SUM(j.amount);""",
    ),
    "Top two by window": (
        """SELECT customer, amount FROM (SELECT customer, amount, row_number() OVER
        (PARTITION BY customer ORDER BY amount DESC) AS place FROM {sales}) t WHERE place <= 2""",
        """g = GROUP sales BY customer; out = FOREACH g { o = ORDER sales BY amount DESC;
        top = LIMIT o 2; GENERATE group, FLATTEN(top.amount); };""",
    ),
}


@dataclass(frozen=True)
class Workload:
    name: str
    ours: Run
    peer: Run
    floor: Run | None = None
    tiny: bool = False


def mapper(offset: int, line: str) -> Iterator[tuple[str, int]]:
    for word in line.split():
        yield word, 1


def reducer(word: str, counts: Iterable[int]) -> Iterator[tuple[str, int]]:
    yield word, sum(counts)


class Workloads:
    def __init__(self, directory: Path, cluster: Cluster, spark: Any) -> None:
        self._directory, self._cluster, self._spark = directory, cluster, spark
        self._duckdb = duckdb.connect()
        for name in ("text.txt", "tiny.txt"):
            cluster.hdfs.put_file(str(directory / name), name)
        self._declare("five", "csv", FIVE)
        for (name, columns), kind in itertools.product(TABLES.items(), ("csv", "parquet")):
            self._declare(name, kind, columns)

    def __iter__(self) -> Iterator[Workload]:
        yield self._word_count("Two-line word count", "tiny.txt", combine=True, tiny=True)
        five = "SELECT region, sum(amount) FROM five_csv GROUP BY region"
        yield Workload("Five-row GROUP BY, Hive", self._hive(five), self._sql(five), tiny=True)
        pig = "g = GROUP five BY region; out = FOREACH g GENERATE group, SUM(five.amount);"
        yield Workload("Five-row GROUP BY, Pig", self._pig(pig), self._sql(five), tiny=True)
        yield self._word_count("Word count, with a combiner", "text.txt", combine=True)
        yield self._word_count("Word count, without", "text.txt", combine=False)
        for name, (template, pig) in QUERIES.items():
            for kind, label in (("csv", "CSV"), ("parquet", "Parquet")):
                sql = template.format(**{table: f"{table}_{kind}" for table in TABLES})
                floor = self._floor(sql)
                yield Workload(
                    f"{name}, Hive, {label}", self._hive(sql), self._sql(sql), floor=floor
                )
                if kind == "csv":
                    yield Workload(f"{name}, Pig, CSV", self._pig(pig), self._sql(sql), floor=floor)

    def _declare(self, name: str, kind: str, columns: dict[str, str]) -> None:
        """The same file as a table in each system."""
        path, table = self._directory / f"{name}.{kind}", f"{name}_{kind}"
        schema = ", ".join(f"{column} {sql_type}" for column, sql_type in columns.items())
        text = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
        self._cluster.hdfs.put_file(str(path), f"/{table}/data")
        self._cluster.hive(
            f"CREATE EXTERNAL TABLE {table} ({schema}) "
            f"{text if kind == 'csv' else 'STORED AS PARQUET'} LOCATION '/{table}'"
        )
        if self._spark:
            self._spark.read.schema(schema).format(kind).load(str(path)).createTempView(table)
        options = f", columns = {columns}, header = false, auto_detect = false" * (kind == "csv")
        self._duckdb.execute(f"CREATE VIEW {table} AS FROM read_{kind}('{path}'{options})")
        if kind == "csv":
            names = {"STRING": "chararray", "BIGINT": "long"}
            fields = ", ".join(f"{c}:{names.get(t, t.lower())}" for c, t in columns.items())
            self._cluster.pig(f"{name} = LOAD '/{table}' USING PigStorage(',') AS ({fields});")

    def _hive(self, sql: str) -> Run:
        return lambda: self._cluster.hive(sql).df

    def _pig(self, script: str) -> Run:
        return lambda: self._cluster.pig(f"{script} DUMP out;").df

    def _sql(self, sql: str) -> Run:
        return lambda: self._spark.sql(sql).toArrow().to_pandas()

    def _floor(self, sql: str) -> Run:
        return lambda: self._duckdb.sql(sql).df()

    def _word_count(self, name: str, file: str, combine: bool, tiny: bool = False) -> Workload:
        def ours() -> pd.DataFrame:
            return self._cluster.mapreduce(
                mapper, reducer, reducer if combine else None, input=file
            ).df

        def spark() -> pd.DataFrame:
            lines = self._spark.sparkContext.textFile(str(self._directory / file))
            pairs = lines.flatMap(lambda line: ((word, 1) for word in line.split()))
            counts = (
                pairs.reduceByKey(operator.add, 2)
                if combine
                else pairs.groupByKey(2).mapValues(sum)
            )
            return pd.DataFrame(counts.collect())

        return Workload(name, ours, spark, tiny=tiny)
