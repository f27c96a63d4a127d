"""Each feature beside Spark, to find the worst gap. Large results are checked by their sums."""

import gzip
import itertools
import operator
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from data import SALES_COLUMNS
from workloads import Run, Workload, Workloads, mapper, reducer

from shufflelab.pipelines import Pipeline

_SMALL_FILES = 5000
_FIELDS = ", ".join(f"{name} {kind}" for name, kind in SALES_COLUMNS.items())
_TEXT = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
_BY_SHOP = "SELECT shop, count(*), sum(amount) FROM {} GROUP BY shop"

SQL = {
    "Strings": "SELECT sum(length(concat_ws('-', upper(product), lpad(day, 12, '0'), "
    "reverse(substr(day, 3, 5))))), count(DISTINCT initcap(translate(product, 'p', 'q'))) FROM {}",
    "Regular expressions": r"SELECT sum(length(regexp_replace(day, '0(\\d)', '$1'))), "
    r"sum(CAST(regexp_extract(product, '(\\d+)', 1) AS INT)) FROM {} WHERE day RLIKE '-0[1-6]-'",
    "Dates": "SELECT month(day), sum(datediff(last_day(day), day)), "
    "max(date_format(date_add(day, quantity), 'yyyy/MM/dd')) FROM {} GROUP BY month(day)",
    "Timestamps": "SELECT hour(from_unixtime(id * 7)), sum(unix_timestamp(day, 'yyyy-MM-dd')) "
    "FROM {} GROUP BY hour(from_unixtime(id * 7))",
    "Mathematics": "SELECT sum(round(sqrt(amount) * ln(amount), 2)), sum(pmod(id, 7)), "
    "sum(floor(pow(quantity, 1.5))) FROM {}",
    "Decimals": "SELECT shop, CAST(sum(CAST(amount AS DECIMAL(10,2)) * quantity) AS DOUBLE) "
    "FROM {} GROUP BY shop",
    "JSON": """SELECT sum(CAST(get_json_object(concat('{{"a":{{"b":', shop, '}}}}'), '$.a.b') """
    "AS INT)) FROM {}",
    "Digests": "SELECT max(md5(concat(product, day))), sum(crc32(product)) FROM {}",
    "Explode": "SELECT part, count(*) FROM {} LATERAL VIEW explode(split(day, '-')) parts AS part "
    "GROUP BY part",
    "Collections": "SELECT shop, size(collect_set(product)), sort_array(collect_list(quantity))[9] "
    "FROM {} GROUP BY shop",
    "Statistics": "SELECT shop, stddev_pop(amount), percentile(customer, 0.5) "
    "FROM {} GROUP BY shop",
    "Rollup": "SELECT coalesce(shop, -1), coalesce(quantity, -1), count(*) FROM {} "
    "GROUP BY shop, quantity WITH ROLLUP",
    "Running total": "SELECT sum(total) FROM (SELECT sum(quantity) OVER "
    "(PARTITION BY shop ORDER BY id) AS total FROM {}) t",
    "Subquery": "SELECT count(*) FROM {} s WHERE NOT EXISTS "
    "(SELECT 1 FROM customers_parquet c WHERE c.customer = s.customer AND c.age < 30)",
    "Self-join": "SELECT sum(a.amount - b.quantity) FROM {0} a JOIN {0} b ON a.id = b.id + 1",
    "ORDER BY": "SELECT id, amount FROM {} ORDER BY amount DESC, id",
    "ORDER BY with LIMIT": "SELECT id, amount FROM {} ORDER BY amount DESC, id LIMIT 10",
    "TRANSFORM": "SELECT count(DISTINCT p) FROM "
    "(SELECT TRANSFORM(product, day) USING 'cat' AS p, d FROM {}) t",
}

PIG = {
    "Untyped": (
        """raw = LOAD '/sales_csv' USING PigStorage(','); f = FILTER raw BY $4 > 5;
        g = GROUP f BY $3; out = FOREACH g GENERATE (chararray) group, SUM(f.$5);""",
        "SELECT product, sum(amount) FROM sales_csv WHERE quantity > 5 GROUP BY product",
    ),
    "Nested FILTER and DISTINCT": (
        """g = GROUP sales BY shop; out = FOREACH g { big = FILTER sales BY amount > 250;
        days = DISTINCT big.day; GENERATE group, COUNT(big), COUNT(days); };""",
        "SELECT shop, count(*), count(DISTINCT day) FROM sales_csv "
        "WHERE amount > 250 GROUP BY shop",
    ),
    "TOKENIZE": (
        """lines = LOAD 'text.txt' AS (line:chararray);
        words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line)) AS word;
        g = GROUP words BY word; out = FOREACH g GENERATE group, COUNT(words);""",
        "SELECT word, count(*) FROM text LATERAL VIEW explode(split(value, ' ')) w AS word "
        "GROUP BY word",
    ),
    "COGROUP": (
        """c = COGROUP customers BY customer, sales BY customer;
        big = FILTER c BY COUNT(sales) > 15;
        g = GROUP big ALL; out = FOREACH g GENERATE COUNT(big);""",
        "SELECT count(*) FROM (SELECT c.customer FROM customers_csv c LEFT JOIN sales_csv s "
        "ON c.customer = s.customer GROUP BY c.customer HAVING count(s.id) > 15) t",
    ),
    "Dates and strings": (
        """m = FOREACH sales GENERATE GetMonth(ToDate(day, 'yyyy-MM-dd')) AS month,
        SIZE(UPPER(REPLACE(product, 'p', 'pp'))) AS n;
        g = GROUP m BY month; out = FOREACH g GENERATE group, SUM(m.n);""",
        "SELECT month(day), sum(length(upper(replace(product, 'p', 'pp')))) FROM sales_csv "
        "GROUP BY month(day)",
    ),
}


@dataclass
class Sale:
    quantity: int
    amount: float


def band(amount: float) -> str:
    return "large" if amount > 250 else "small"


def _fields(parse: Callable[[list[str]], tuple[Any, Any]]) -> Callable[[str], tuple[Any, Any]]:
    return lambda line: parse(line.split(","))


# Each makes a pair of a line of sales, and sums up a key's values.
PAIRS: dict[str, tuple[Callable[[str], tuple[Any, Any]], Callable[[Iterable[Any]], Any]]] = {
    "Tuple keys": (_fields(lambda f: ((int(f[2]), f[6]), int(f[4]))), sum),
    "Tuple values": (_fields(lambda f: (f[3], (float(f[5]), int(f[0])))), lambda v: max(v)[1]),
    "Object values": (
        _fields(lambda f: (f[3], Sale(int(f[4]), float(f[5])))),
        lambda sales: sum(sale.quantity for sale in sales),
    ),
    "List values": (_fields(lambda f: (f[3], f[4:])), lambda v: sum(int(one[0]) for one in v)),
    "Large values": (_fields(lambda f: (f[2], f[6] * 30)), lambda v: sum(map(len, v))),
    "Every key distinct": (_fields(lambda f: (f[0], int(f[4]))), sum),
    "One hot key": (_fields(lambda f: (f[3] if f[4] < "5" else "hot", int(f[4]))), sum),
}


class WideWorkloads(Workloads):
    def __iter__(self) -> Iterator[Workload]:
        self._spark.conf.set("spark.sql.session.timeZone", "UTC")
        self._spark.read.text(str(self._directory / "text.txt")).createTempView("text")
        for name, (pair, summary) in PAIRS.items():
            yield self._pairs(f"Python: {name}", pair, summary)
        yield self._pairs("Python: 200 reducers", *PAIRS["Tuple keys"], reducers=200)
        yield self._pipeline()
        for name, sql in SQL.items():
            sql = sql.format("sales_parquet")
            yield Workload(f"Hive: {name}", self._hive(sql), self._sql(sql))
        self._cluster.register_function("band", band)
        self._spark.udf.register("band", lambda amount: "large" if amount > 250 else "small")
        banded = "SELECT band(amount), count(*) FROM sales_parquet GROUP BY band(amount)"
        yield Workload("Hive: Python UDF", self._hive(banded), self._sql(banded))
        for name, (pig, sql) in PIG.items():
            yield Workload(f"Pig: {name}", self._pig(pig), self._sql(sql))
        with tempfile.TemporaryDirectory() as directory:
            yield from self._files(Path(directory))

    def _pairs(
        self,
        name: str,
        pair: Callable[[str], tuple[Any, Any]],
        summary: Callable[[Iterable[Any]], Any],
        reducers: int = 2,
    ) -> Workload:
        def ours() -> pd.DataFrame:
            return self._cluster.mapreduce(
                lambda _, line: [pair(line)],
                lambda key, values: [(key, summary(values))],
                input="/sales_csv",
                reducers=reducers,
            ).df

        def spark() -> pd.DataFrame:
            lines = self._spark.sparkContext.textFile(str(self._directory / "sales.csv"))
            return pd.DataFrame(lines.map(pair).groupByKey(reducers).mapValues(summary).collect())

        return Workload(name, ours, spark)

    def _pipeline(self) -> Workload:
        words = Pipeline(self._cluster).lines("text.txt").flat_map(str.split).map(str.upper)
        lines = self._spark.sparkContext.textFile(str(self._directory / "text.txt"))
        pairs = lines.flatMap(str.split).map(str.upper).map(lambda word: (word, 1))
        return Workload(
            "Pipeline: word count",
            lambda: pd.DataFrame(words.count().collect()),
            lambda: pd.DataFrame(pairs.reduceByKey(operator.add, 2).collect()),
        )

    def _files(self, directory: Path) -> Iterator[Workload]:
        """Inputs and outputs in other shapes, made in `directory`."""
        cluster, spark = self._cluster, self._spark
        sales = self._directory / "sales.csv"
        for name in ("gzip", "small"):
            (directory / name).mkdir()
        with sales.open("rb") as plain, gzip.open(directory / "gzip/sales.gz", "wb", 1) as packed:
            shutil.copyfileobj(plain, packed)
        with sales.open() as lines:
            for number in range(_SMALL_FILES):
                (directory / f"small/{number}").write_text("".join(itertools.islice(lines, 20)))
        spark.table("sales_parquet").write.orc(str(directory / "orc"), compression="snappy")
        for name, label in (("gzip", "gzip"), ("orc", "ORC"), ("small", "5,000 small files")):
            is_orc, local = name == "orc", str(directory / name)
            cluster.hdfs.put(local, f"/{name}", recursive=True)
            cluster.hive(
                f"CREATE EXTERNAL TABLE {name}_files ({_FIELDS}) "
                f"{'STORED AS ORC' if is_orc else _TEXT} LOCATION '/{name}'"
            )
            read = spark.read.schema(_FIELDS).format("orc" if is_orc else "csv")
            read.load(local).createTempView(f"{name}_files")
            sql = _BY_SHOP.format(f"{name}_files")
            yield Workload(f"Hive: {label}", self._hive(sql), self._sql(sql))
        small = spark.sparkContext.textFile(str(directory / "small")).coalesce(2)
        ones = small.flatMap(lambda line: ((word, 1) for word in line.split()))
        yield Workload(
            "Python: 5,000 small files",
            lambda: cluster.mapreduce(mapper, reducer, input="/small").df,
            lambda: pd.DataFrame(ones.reduceByKey(operator.add, 2).collect()),
        )
        yield self._writing("Hive: 365 dynamic partitions", "parquet", "day", directory)
        yield self._writing("Hive: writing text", "csv", None, directory)

    def _writing(self, name: str, kind: str, partition: str | None, directory: Path) -> Workload:
        path, count = str(directory / kind), "SELECT count(*), sum(amount) FROM {}"
        layout = f"PARTITIONED BY ({partition}) STORED AS PARQUET" if partition else _TEXT
        ours: Run = self._hive(
            f"DROP TABLE IF EXISTS copy; CREATE TABLE copy {layout} AS SELECT * FROM sales_parquet;"
            + count.format("copy")
        )

        def spark() -> pd.DataFrame:
            sales = self._spark.table("sales_parquet")
            sales.write.save(path, kind, "overwrite", partition)
            self._spark.read.load(path, kind, _FIELDS).createOrReplaceTempView("copy")
            return self._sql(count.format("copy"))()

        return Workload(name, ours, spark)
