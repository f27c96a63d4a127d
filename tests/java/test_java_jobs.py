"""Real Hadoop in a JVM, on the simulated HDFS."""

import os
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from shufflelab import Cluster, ShufflelabError
from shufflelab_engine.insight.job import Job
from shufflelab_engine.runtime.record import JobEnded

pytestmark = pytest.mark.jvm
PROGRAMS = Path(__file__).parent / "programs"
WORD_COUNT = (PROGRAMS / "WordCount.java").read_text()


@pytest.fixture(scope="module")
def jar(tmp_path_factory, pool):
    """Built in the way of Hadoop's tutorial, and named as a textbook names its own."""
    built = tmp_path_factory.mktemp("jar")
    with Cluster(built / "home", workers=pool) as cluster:
        done = cluster.shell(
            f"cd {built} && hadoop com.sun.tools.javac.Main -d . {PROGRAMS}/[WOT]*.java"
            " && jar cf hadoop-examples.jar *.class"
        )
    assert done.returncode == 0, done.stderr
    return built / "hadoop-examples.jar"


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(block_size=8192)


def put_books(hdfs):
    draw, words = random.Random(1), Counter()
    vocabulary = [f"w{n}" for n in range(300)] + ["café", "日本", "Zebra"]
    for name, count in (("a.txt", 900), ("b c.txt", 40), ("d.txt", 5)):
        lines = [draw.choices(vocabulary, range(1, 304), k=6) for _ in range(count)]
        hdfs.pipe(f"books/{name}", "".join(" ".join(line) + "\n" for line in lines).encode())
        words.update(word for line in lines for word in line)
    return words


def files_in(hdfs, directory):
    return {Path(path).name: hdfs.cat(path) for path in hdfs.ls(directory)}


def jvms():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.is_running() and child.name() == "java"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_mapping(cluster):
    return cluster.hdfs.exists("out/_temporary") and cluster.parts.yarn.applications.all()


def test_a_jar_gives_the_part_files_and_partitions_of_the_python_job(cluster, jar):
    words, events = put_books(cluster.hdfs), []
    with cluster.events.listening(events.append):
        done = cluster.shell(
            f"hadoop jar {jar} WordCount -D mapreduce.job.reduces=3 "
            "books hdfs://namenode.invalid:8020/user/ana/java"
        )
    assert done.returncode == 0, done.stderr

    def add(word, counts):
        yield word, sum(counts)

    [python] = cluster.mapreduce(
        lambda _, line: [(word, 1) for word in line.split()], add, add, None, "books", "python", 3
    ).jobs
    assert files_in(cluster.hdfs, "java") == files_in(cluster.hdfs, "python")
    [job] = [Job.of(event.run) for event in events if isinstance(event, JobEnded)]
    assert len(job.run.maps) == len(python.run.maps) > 3
    assert job.partitions[["records", "keys"]].equals(python.partitions[["records", "keys"]])
    assert job.partitions.bytes.sum() == job.counters["Reduce shuffle bytes"]
    assert job.counters["Combine input records"] == words.total()
    assert job.counters["Letters"] == sum(map(len, words.elements()))
    assert job.counters["Bytes Written"] == cluster.hdfs.du("java")
    assert cluster.hdfs.du("books") <= job.counters["Bytes Read"] < 2 * cluster.hdfs.du("books")
    assert f"Job {job.id} completed successfully" in done.stderr
    assert "word count" in cluster.shell("yarn application -list -appStates ALL").stdout
    assert not jvms()


def test_a_cell_gives_the_index_of_the_python_job_and_can_run_again(notebook):
    hdfs = notebook.names["cluster"].hdfs
    put_books(hdfs)
    notebook.run(
        "%%mapreduce -i books -o python -r 3\n"
        "def mapper(offset, line, context):\n"
        "    return [(word, context.input_file.split('/')[-1]) for word in line.split()]\n"
        "def reducer(word, files):\n"
        "    yield word, ','.join(sorted(set(files)))"
    )
    cell = "%%mapreduce --java -i books -o java -r 3 --var index\n"
    for _ in range(2):
        shown = notebook.run(cell + (PROGRAMS / "InvertedIndex.java").read_text())
    assert files_in(hdfs, "java") == files_in(hdfs, "python")
    assert sorted(Path(path).name for path in hdfs.ls(".")) == ["books", "java", "python"]
    for expected in ("Replaced java", "run by Hadoop's local runner", "Partitions: ", "a.txt"):
        assert expected in shown
    assert "Hadoop's local runner" in notebook.run("%cluster history")


def test_chained_jobs_in_the_old_api(cluster, jar):
    words = put_books(cluster.hdfs)
    done = cluster.shell(f"yarn jar {jar} OldChain books sorted")
    assert (done.returncode, done.stdout) == (0, "removed: true\n"), done.stderr
    rows = [line.split("\t") for line in cluster.hdfs.read_text("sorted/part-00000").splitlines()]
    assert {word: int(count) for count, word in rows} == words
    assert [int(count) for count, _ in rows] == sorted(words.values(), reverse=True)
    history = [(a.name, a.reducers, a.state) for a in cluster.parts.yarn.applications.all()]
    assert history == [("count", 2, "succeeded"), ("sort", 1, "succeeded")]


def test_plain_javac_and_java_use_hdfs_through_the_classpath(cluster, tmp_path):
    done = cluster.shell(
        f"cd {tmp_path} && javac -cp $(hadoop classpath) -d . {PROGRAMS}/Tour.java"
        " && java -cp $(hadoop classpath):. Tour"
    )
    assert done.stdout.splitlines() == [
        "hdfs://localhost:9000/user/ana false",
        *("2800000", "9", "hdfs://localhost:9000/user/ana/many/0", "two", "exists", "9"),
    ], done.stderr
    assert cluster.hdfs.cat("café a+b;c%20=d") == b"one two"


def test_a_failed_cell_names_its_line_and_keeps_the_old_output(cluster):
    cluster.hdfs.pipe({"good": b"a b a\n", "bad": b"a poison\n"})
    result = cluster.java(WORD_COUNT, "good", "out", rerun=True)
    assert result.text == "a\t2\nb\t1\n"
    assert result.df.value.tolist() == [2, 1]
    with pytest.raises(ShufflelabError, match="keeps no keys"):
        result.jobs[0].what_if(2)
    before = files_in(cluster.hdfs, "out")
    with pytest.raises(ShufflelabError) as failure:
        cluster.java(WORD_COUNT, "bad", "out", rerun=True)
    assert str(failure.value).splitlines()[:3] == [
        "Map task 0 failed.",
        "java.lang.IllegalStateException: a poisoned line",
        "\tat WordCount$Words.map (line 17)",
    ]
    assert files_in(cluster.hdfs, "out") == before
    failed = cluster.parts.yarn.applications.all()[-1]
    assert "a poisoned line" in cluster.shell(f"yarn logs -applicationId {failed.id}").stdout
    with pytest.raises(ShufflelabError, match="already exists"):
        cluster.java(WORD_COUNT, "good", "out")


def test_a_failed_jar_exits_as_its_driver_does(cluster, jar):
    cluster.hdfs.pipe("bad", b"poison\n")
    done = cluster.shell(f"hadoop jar {jar} WordCount bad out")
    assert done.returncode == 1
    assert "a poisoned line" in done.stderr
    assert "failedMaps:1" in done.stderr
    again = cluster.shell(f"hadoop jar {jar} WordCount bad out")
    assert "Output directory hdfs://localhost:9000/user/ana/out already exists" in again.stderr


def test_a_compile_error_points_at_the_cells_line(notebook):
    with pytest.raises(ShufflelabError, match=r"Line 3: incompatible types.*\n +int n"):
        notebook.run('%%mapreduce --java -i books\npublic class A {\n  int n = "one";\n}')


def test_an_interrupt_stops_the_cell_and_leaves_nothing(cluster):
    cluster.hdfs.pipe("slow", b"stall\n")

    def interrupt():
        wait_until(lambda: is_mapping(cluster))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        cluster.java(WORD_COUNT, "slow", "out")
    assert not jvms()
    assert cluster.hdfs.ls(".") == ["/user/ana/slow"]
    assert cluster.parts.yarn.applications.all()[0].state == "killed"


@pytest.mark.parametrize("how", ["ctrl-c", "yarn"])
def test_a_stopped_command_takes_its_jvm_along(cluster, jar, how):
    cluster.hdfs.pipe("slow", b"stall\n")
    command = ["hadoop", "jar", jar, "WordCount", "slow", "out"]
    with subprocess.Popen(command, env=os.environ | cluster.command_environment()) as client:
        wait_until(lambda: is_mapping(cluster))
        [application] = cluster.parts.yarn.applications.all()
        if how == "yarn":
            cluster.shell(f"yarn application -kill {application.id}")
        else:
            client.send_signal(signal.SIGINT)
        assert client.wait(60) != 0
    wait_until(lambda: not cluster.hdfs.ls("out"))
    assert application.state == "killed"
    assert not jvms()


def test_a_map_only_cell_with_a_side_file_and_compressed_output(notebook):
    hdfs = notebook.names["cluster"].hdfs
    hdfs.pipe({"lines": b"a\nb\n", "prefix.txt": "é-".encode()})
    shown = notebook.run(
        "%%mapreduce --java -i lines -r 0 --files prefix.txt --var out "
        "-D mapreduce.output.fileoutputformat.compress=true\n"
        + (PROGRAMS / "Prefix.java").read_text()
    )
    assert notebook.names["out"].text == "é-a\t0\né-b\t2\n"
    assert "1 map, no shuffle" in shown
    assert len(hdfs.ls(".")) == 2
