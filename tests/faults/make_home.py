"""Write the fixture home of the current format. A released format's fixture never changes.

python tests/faults/make_home.py
"""

import tarfile
import tempfile
from pathlib import Path

from shufflelab import Cluster
from shufflelab_engine.home import FORMAT_VERSION

NOTES = b"a b\n" * 400
_TABLES = """
CREATE DATABASE shop; USE shop;
CREATE TABLE sales (id INT, amount DECIMAL(5, 2), tags ARRAY<STRING>) PARTITIONED BY (day INT)
CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC;
INSERT INTO sales PARTITION (day = 1) VALUES (1, 1.5, array('a')), (2, 2.5, array('a', 'b'));
CREATE VIEW totals AS SELECT id, sum(amount) amount, sum(size(tags)) tags FROM sales GROUP BY id;
"""


def archive(version):
    return Path(__file__).with_name("homes") / f"format-{version}.tar.xz"


def main():
    with tempfile.TemporaryDirectory() as home:
        with Cluster(home, block_size=1024, user="ana") as cluster:
            cluster.hdfs.pipe_file("notes/é.txt", NOTES)
            cluster.shell(
                "hdfs dfsadmin -allowSnapshot notes && hdfs dfs -createSnapshot notes before && "
                "echo more | hdfs dfs -appendToFile - notes/é.txt"
            ).check_returncode()
            cluster.mapreduce(
                lambda _, line: [(line, 1)], input="notes", output="counts", rerun=True
            )
            cluster.hive(_TABLES)
        archive(FORMAT_VERSION).parent.mkdir(exist_ok=True)
        with tarfile.open(archive(FORMAT_VERSION), "w:xz") as tar:
            tar.add(home, ".")


if __name__ == "__main__":
    main()
