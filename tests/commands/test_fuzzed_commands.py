"""Any words give an exit status, never an exception. Every local path stays in the test's own."""

import random
import re
from pathlib import Path

import pytest

from shufflelab_engine.commands.dfs.main import COMMANDS
from shufflelab_engine.commands.options import OLD_NAMES

PATHS = ["d", "d/f", "d/*", "d/", ".", "new", "new/deep", "d/.snapshot/s", "hdfs:///x", "file:d/f"]
ODD = [
    "",
    " ",
    "-",
    "--",
    "[",
    "{a,",
    "{d,e}",
    "\\",
    "*",
    "é",
    "\udcff",
    "a\nb",
    "x" * 300,
    "#",
    "%",
]
VALUES = [
    "0",
    "1",
    "2",
    "-1",
    "1k",
    "1.5",
    "9" * 30,
    "²",
    "755",
    "u+x",
    "a:b",
    "true",
    "-k0",
    "-k2n",
]
SETTINGS = [
    *OLD_NAMES.values(),
    *("dfs.replication", "fs.trash.interval", "fs.permissions.umask-mode"),
    *("stream.num.map.output.key.fields", "stream.map.output.field.separator"),
    *("textinputformat.record.delimiter", "num.key.fields.for.partition"),
]
PARTITIONER = "-partitioner KeyFieldBasedPartitioner -numReduceTasks 2"
OTHERS = {
    "hdfs dfsadmin": "-report -safemode get -setQuota -setSpaceQuota -clrQuota -allowSnapshot",
    "hdfs fsck": "-files -blocks -locations -racks -delete",
    "hdfs getconf": "-confKey -namenodes",
    "hdfs snapshotDiff": "s",
    "hdfs haadmin": "-failover nn1 nn2",
    "hadoop distcp": "-update -overwrite -m -p",
    "hadoop": "fs jar --config --daemon version -D -conf",
    "yarn application": "-list -status -kill -appStates",
    "yarn node": "-list -status node1",
    "yarn logs": "-applicationId",
    "mapred job": "-list -status -counter all",
    "mapred streaming": "-input -output -files -archives -file -cmdenv -jobconf -help",
    f"mapred streaming @ -input d -output out -mapper cat {PARTITIONER}": "-file -cmdenv -jobconf",
    "hadoop jar hadoop-examples.jar": "wordcount grep pi terasort teravalidate",
    "hadoop jar hadoop-examples.jar grep @": "d out",
}


def random_command(rng):
    if rng.random() < 0.6:
        name = rng.choice(list(COMMANDS))
        start, flags = f"hdfs dfs @ -{name}", re.findall(r"-[\w-]+", COMMANDS[name].usage)
    else:
        start = rng.choice(list(OTHERS))
        flags = OTHERS[start].split()
    # It would wait for the file to grow.
    flags = [flag for flag in flags if not (flag == "-f" and "-tail" in start)] or PATHS
    setting = [f"-D{rng.choice(SETTINGS)}={rng.choice(VALUES + ODD)}"] * (rng.random() < 0.5)
    words = [one for word in start.split() for one in (setting if word == "@" else [word])]
    words += rng.choices(flags, k=rng.choice([0, 0, 1, 1, 2]))
    pools = rng.choices([PATHS, VALUES, ODD], [5, 2, 2], k=rng.randint(0, 3))
    return words + [rng.choice(pool) for pool in pools]


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 30))]
)
def test_any_command_ends_with_a_status(cluster, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    for batch in range(20):
        (work := tmp_path / str(batch) / "d").mkdir(parents=True)
        monkeypatch.chdir(work.parent)
        Path("d/f").write_bytes(b"a\t1\n")
        cluster.command(["hdfs", "namenode", "-format"])
        cluster.hdfs.pipe("d/f", b"b\t2\na.1\n")
        for _ in range(25):
            words = random_command(rng)
            try:
                done = cluster.command(words)
            except Exception as error:
                error.add_note(repr(words))
                raise
            assert done.returncode == 0 or done.stderr or done.stdout or "-test" in words, words
    assert "is HEALTHY" in cluster.command(["hdfs", "fsck", "/"]).stdout
