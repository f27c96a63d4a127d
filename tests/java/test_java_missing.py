"""What is said when there is no JDK, no extra or no jar. No JVM is started."""

import subprocess
import zipfile
from importlib.util import find_spec

import pytest

from shufflelab import ShufflelabError
from shufflelab_engine.java import toolchain


@pytest.fixture
def jar(tmp_path):
    with zipfile.ZipFile(tmp_path / "mine.jar", "w") as archive:
        archive.writestr("Main.class", b"")
    return tmp_path / "mine.jar"


def test_a_missing_extra_is_named(cluster, jar, monkeypatch):
    monkeypatch.setattr(toolchain, "find_spec", lambda name: None)
    for attempt in (cluster.spark, lambda: cluster.java("class A {}", "in")):
        with pytest.raises(ShufflelabError, match=r"pip install 'shufflelab\[java\]'"):
            attempt()
    done = cluster.command(["hadoop", "jar", jar, "Main"])
    assert done.returncode == 1
    assert "shufflelab[java]" in done.stderr
    exported = cluster.shell("export HADOOP_CLASSPATH=$(hadoop classpath) && hdfs dfs -ls /")
    assert exported.returncode == 0
    assert "shufflelab[java]" in exported.stderr


@pytest.mark.skipif(not find_spec("pyspark"), reason="needs the extra")
def test_a_missing_jdk_is_named(cluster, jar, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "absent"))
    monkeypatch.setattr(subprocess, "Popen", None)
    for attempt in (cluster.spark, lambda: cluster.java("class A {}", "in")):
        with pytest.raises(ShufflelabError, match=r"need a JDK.* install "):
            attempt()
    assert "need a JDK" in cluster.command(["hadoop", "jar", jar, "Main"]).stderr


def test_a_file_that_is_no_jar(cluster, tmp_path):
    (tmp_path / "Main.java").write_text("class Main {}")
    assert "is not a jar" in cluster.command(["hadoop", "jar", tmp_path / "Main.java"]).stderr


def test_options_of_python_jobs_are_refused(notebook):
    with pytest.raises(ShufflelabError, match="--splits is for Python"):
        notebook.run("%%mapreduce --java -i books -s 4\nclass A {}")
