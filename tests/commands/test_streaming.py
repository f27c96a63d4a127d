import bz2
import gzip
import itertools
import json
import random
import tarfile
import zipfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.storage import is_hidden
from shufflelab_engine.insight import flow
from shufflelab_engine.insight.job import Job
from shufflelab_engine.mapreduce.streaming.inputs import InputFormat
from shufflelab_engine.mapreduce.streaming.key_fields import KeyFields
from shufflelab_engine.mapreduce.streaming.layout import RecordLayout
from shufflelab_engine.mapreduce.streaming.records import Cut
from shufflelab_engine.runtime import shuffle
from shufflelab_engine.runtime.record import JobEnded

VECTORS = json.loads((Path(__file__).parent.parent / "runtime/vectors.json").read_text())
SCRIPTS = Path(__file__).parents[2] / "benchmarks/streaming"
LIB = "org.apache.hadoop.mapred.lib"
COMPARATOR = f"-D mapred.output.key.comparator.class={LIB}.KeyFieldBasedComparator"


@pytest.fixture
def stream(cluster, run):
    """Run a job over `data`, and return its parts joined."""

    def stream(data, options, generic="", name="in"):
        cluster.hdfs.pipe(name, data)
        run("hdfs dfs -rm -r -f out")
        stream.log = run(f"mapred streaming {generic} -input {name} -output out {options}").stderr
        return b"".join(map(cluster.hdfs.cat, cluster.hdfs.glob("out/part-*")))

    return stream


def keys_table(keys):
    return pa.table({"key": pa.array([key.encode() for key in keys], pa.large_binary())})


@pytest.mark.parametrize("case", VECTORS["key_field_partitioner"], ids=lambda c: c["options"])
def test_key_field_partitioner(case):
    layout = RecordLayout(partitioner=KeyFields.parse(case["options"], case["separator"].encode()))
    table = keys_table(one["key"] for one in case["keys"])
    for reducers in case["keys"][0]["partition"]:
        expected = [one["partition"][reducers] for one in case["keys"]]
        assert layout.partitions(table, int(reducers)).tolist() == expected


@pytest.mark.parametrize("case", VECTORS["key_field_comparator"], ids=lambda c: c["options"])
def test_key_field_comparator(case):
    layout = RecordLayout(comparator=KeyFields.parse(case["options"], case["separator"].encode()))
    table = keys_table(case["keys"])
    table = table.take(layout.order(table))
    keys, starts = layout.key_values(table), [*layout.group_starts(table["key"]), len(table)]
    groups = [set(keys[a:b]) for a, b in itertools.pairwise(starts)]
    assert groups == list(map(set, case["order"]))


def test_splits_are_the_old_apis():
    for case in VECTORS["input_splits"]:
        files = [InputFile(name, size, case["block_size"]) for name, size in case["files"].items()]
        files = [file for file in files if not is_hidden(file.uri)]
        conf = {
            "mapreduce.job.maps": str(case["maps_hint"]),
            "mapreduce.input.fileinputformat.split.minsize": str(case["min_size"]),
        }
        splits = InputFormat("TextInputFormat", Cut(), b"").splits(files, conf)
        assert sorted([s.file.uri, s.start, s.size] for s in splits) == sorted(case["old_api"])


@pytest.mark.parametrize("seed", range(4))
def test_a_job_equals_a_sequential_count(stream, seed):
    rng = random.Random(seed)
    words = [f"w{int(rng.paretovariate(0.4)) % 5000}é" for _ in range(rng.choice([50, 30_000]))]
    text = "".join(word + rng.choice([" ", " ", "\n", "\r\n"]) for word in words)
    printed = stream(
        text.encode(),
        f"-mapper mapper.py -reducer reducer.py -numReduceTasks {seed + 1}"
        + " -combiner reducer.py" * (seed % 2),
        f"-D mapred.map.tasks={rng.randint(1, 4)} -D io.sort.mb=0.01 -files '{SCRIPTS}/*.py'",
    )
    expected = [f"{word}\t{count}" for word, count in Counter(words).items()]
    assert sorted(printed.decode().splitlines()) == sorted(expected)
    assert f"Map output records={len(words)}\n" in stream.log
    assert f"Reduce input groups={len(expected)}\n" in stream.log


def test_values_do_not_arrive_in_the_files_order(stream):
    lines = [b"k\t%03d" % n for n in range(100)]
    arrived = stream(b"\n".join(lines), "-mapper cat -reducer cat").splitlines()
    assert arrived != lines == sorted(arrived)


def test_bytes_that_are_not_text_pass_through(stream):
    assert stream(b"\xff\x00b\t\xe9\na\n", "-mapper cat -reducer cat") == b"a\t\n\xff\x00b\t\xe9\n"


def test_utf_16_gets_a_note(stream):
    stream("a\n".encode("utf-16"), "-mapper cat")
    assert "Note: /user/ana/in looks like UTF-16" in stream.log


def test_a_reducer_with_no_records_prints_nothing(stream):
    assert stream(b"a\n", "-mapper cat -reducer 'wc -l' -numReduceTasks 3") == b"1\t\n"


def test_a_program_may_stop_reading_early(stream):
    data = b"".join(b"%07d\n" % n for n in range(400_000))
    assert stream(data, "-mapper cat -reducer 'head -1'") == b"0000000\t\n"
    assert "Reduce input groups=400000\n" in stream.log


def test_keys_that_compare_equal_become_one_with_a_note(stream):
    generic = f"{COMPARATOR} -D mapred.text.key.comparator.options=-n"
    assert stream(b"1.5\ta\n1.50\ta\n", "-mapper cat", generic) == b"1.5\ta\n" * 2
    assert "Note: The comparator finds the keys '1.50' and '1.5' equal" in stream.log
    assert stream(b"1.5\ta\n1.50\ta\n", "-mapper cat", generic.replace("=-n", "='-k1n -k1'")) == (
        b"1.5\ta\n1.50\ta\n"
    )


def test_a_comparator_orders_a_merge_in_bounded_memory(tmp_path, monkeypatch):
    from shufflelab_engine.runtime.segments import SegmentFile

    monkeypatch.setattr(shuffle, "_MERGE_IN_MEMORY_BYTES", 0)
    layout, rng = RecordLayout(comparator=KeyFields.parse("-nr", b"\t")), random.Random(0)
    runs = [sorted((rng.randint(-999, 999) for _ in range(300)), reverse=True) for _ in range(3)]
    with SegmentFile(tmp_path / "runs") as file:
        segments = [file.write([keys_table(map(str, run))], 256) for run in runs]
    merged = [int(k) for t in shuffle.merge(segments, layout, None) for k in layout.key_values(t)]
    assert merged == sorted((number for run in runs for number in run), reverse=True)


def test_aggregate(stream):
    lines = (
        *("LongValueSum:n\t2", "LongValueSum:n\t2", "LongValueSum:n\t-1", "LongValueMax:hi\t9"),
        *("LongValueMax:hi\t10", "DoubleValueSum:d\t1e7", "DoubleValueSum:d\t0.5"),
        *("ValueHistogram:h\ta", "ValueHistogram:h\ta\t2", "ValueHistogram:h\tb"),
    )
    assert stream("\n".join(lines).encode(), "-mapper cat -reducer aggregate") == (
        b"d\t1.00000005E7\nhi\t10\nn\t3\nh\t2\t1\t3\t3\t2.0\t1.0\n"
    )


def test_field_selection(stream):
    generic = (
        "-D mapreduce.fieldsel.data.field.separator=, "
        "-D mapreduce.fieldsel.map.output.key.value.fields.spec=2,0:1- "
        "-D mapreduce.fieldsel.reduce.output.key.value.fields.spec=0-1:2"
    )
    step = f"{LIB}.FieldSelectionMapReduce"
    printed = stream(b"a,b,z\nc,d,y\n", f"-mapper {step} -reducer {step}", generic)
    assert printed == b"y,c\td\nz,a\tb\n"


@pytest.mark.parametrize("codec", ["Gzip", "Default", "BZip2", "ZStandard"])
def test_compressed_output_serves_as_input(stream, run, codec):
    generic = (
        "-D mapred.output.compress=true "
        f"-D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}Codec"
    )
    assert b"aaaa" * 9 not in stream(b"a" * 99 + b"\t1\n", "-mapper cat -numReduceTasks 2", generic)
    run("mapred streaming -input out -output again -mapper cat")
    assert run("hdfs dfs -text out/part-*").stdout == "a" * 99 + "\t1\n"
    assert run("hdfs dfs -cat again/part-*").stdout == "a" * 99 + "\t1\n"


def test_bzip2_is_split_between_its_blocks(stream, cluster):
    rng = random.Random(0)
    lines = [rng.randbytes(rng.randint(0, 40)).hex().encode() + b"\tx\n" for _ in range(12_000)]
    packed = bz2.compress(b"".join(lines[:9000]), 1) + bz2.compress(b"".join(lines[9000:]), 1)
    printed = stream(packed, "-mapper cat -reducer NONE", "-D mapred.map.tasks=9", "in.bz2")
    assert sorted(printed.splitlines(keepends=True)) == sorted(lines)
    assert sum(cluster.hdfs.size(part) > 0 for part in cluster.hdfs.glob("out/part-*")) > 3


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("in.bz2", bz2.compress(b"a\n" * 99)[:-15]),
        ("in.bz2", b"plain\n"),
        ("in.gz", gzip.compress(b"a\n" * 99)[:-9]),
    ],
    ids=["short bzip2", "not bzip2", "short gzip"],
)
def test_a_damaged_archive_fails_the_job(cluster, run, name, data):
    cluster.hdfs.pipe(name, data)
    line = f"mapred streaming -D mapred.map.max.attempts=1 -input {name} -output out -mapper cat"
    assert f"Cannot decompress /user/ana/{name}" in run(line, 1).stderr
    assert not cluster.hdfs.exists("out")


@pytest.mark.parametrize("maps", [1, 2, 7])
def test_each_delimited_record_is_read_once(stream, maps):
    records = [b"%d" % n * n for n in range(1, 9)]
    generic = f"-D textinputformat.record.delimiter=<> -D mapred.map.tasks={maps}"
    assert stream(b"<>".join(records), "-mapper cat", generic).split() == records


def test_archives_and_files_from_hdfs_reach_the_tasks(stream, cluster):
    Path("one").write_text("zip\n")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("one")
    with tarfile.open("b.tgz", "w:gz") as archive:
        archive.add("one", "deep/one")
    cluster.hdfs.pipe("/side", b"hdfs\n")
    printed = stream(
        b"",
        "-mapper 'cat z/one b.tgz/deep/one side old' -cacheFile /side#old",
        "-archives a.zip#z,b.tgz -files hdfs:///side",
    )
    assert printed.split() == [b"hdfs", b"hdfs", b"zip", b"zip"]


def test_lazy_output_and_the_outputs_replication(stream, cluster):
    stream(b"a\n", "-mapper cat -numReduceTasks 4 -lazyOutput", "-D dfs.replication=2")
    [part] = cluster.hdfs.glob("out/part-*")
    assert len(cluster.hdfs.blocks(part)) == 2


def test_local_paths_start_at_the_callers_directory(cluster, tmp_path):
    (tmp_path / "in").write_text("b\na\n")
    line = f"cd {tmp_path} && mapred streaming -fs file:/// -input in -output out -mapper cat"
    assert cluster.shell(line).returncode == 0
    assert (tmp_path / "out/part-00000").read_text() == "a\t\nb\t\n"


@pytest.mark.parametrize(
    ("script", "options", "phrases"),
    [
        ("print 'x'", "-file m.py -mapper m.py", ["line 1", "print 'x'", "Python 2"]),
        ("", "-mapper 'python3 m.py'", ["Ship it with -files"]),
        ("int(input())", "-file m.py -mapper m.py", ["int(input())", "began: 'name'", "header"]),
        ("", "-mapper python3 m.py", ["unexpected arguments", "needs quotes"]),
        ("", "-maper cat", ["Did you mean -mapper?"]),
        ("", "-reducer cat", ["Type mismatch in key from map", "-mapper cat"]),
        ("", "-mapper cat -reducer aggregate", ["LongValueSum:word, not 'name'"]),
        ("", "-mapper cat -partitioner my.Own", ["class not found : my.Own"]),
        ("", "-mapper cat -numReduceTasks many", ["numReduceTasks must be a whole number"]),
    ],
)
def test_a_failure_names_its_cause(cluster, run, script, options, phrases):
    Path("m.py").write_text(script)
    cluster.hdfs.pipe("in", b"name\n")
    said = run(f"mapred streaming -D mapred.map.tasks=1 -input in -output out {options}", 1).stderr
    assert [phrase for phrase in phrases if phrase not in said] == [], said
    assert not cluster.hdfs.exists("out")


def test_a_flaky_script_is_retried_and_counted_once(stream, run):
    Path("m.sh").write_bytes(
        b"echo reporter:counter:Lab,Runs,1 >&2\r\ncat\r\n"
        b"case $mapred_task_id in *_0) exit 9; esac\r\n"
    )
    assert stream(b"a\tb\n", "-file m.sh -mapper m.sh", "-D mapred.map.tasks=1") == b"a\tb\n"
    assert "Failed map tasks=1\n" in stream.log and "Runs=1\n" in stream.log
    application = run("yarn application -list -appStates ALL").stdout.split()[-9]
    assert "failed with code 9" in run(f"yarn logs -applicationId {application}").stdout


def test_a_streaming_job_gets_the_same_insight(stream, cluster):
    events = []
    with cluster.events.listening(events.append):
        stream(
            b"big data is big\ndata is new\n",
            "-mapper mapper.py -combiner reducer.py -reducer reducer.py -numReduceTasks 2",
            f"-files '{SCRIPTS}/*.py'",
        )
    [job] = [Job.of(event.run) for event in events if isinstance(event, JobEnded)]
    assert job.partitions["keys"].sum() == 4
    assert dict(job.hot_keys[["key", "mapped"]].values) == {"big": 2, "data": 2, "is": 2, "new": 1}
    assert job.what_if(reducers=3).partitions["records"].sum() == 6
    maps, reducers = flow.trace(job.run)
    assert [len(one.emitted) for one in maps] == [4, 3]
    assert ("big", "2") in [row for one in reducers for row in one.output]
