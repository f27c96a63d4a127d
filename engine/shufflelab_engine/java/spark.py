"""A local SparkSession whose default file system is the cluster's HDFS."""

import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.java import site, toolchain
from shufflelab_engine.parts import Parts
from shufflelab_engine.scratch import Scratch
from shufflelab_engine.webhdfs.server import HOST

_EXIT_SECONDS = 10
_START_UP_NOISE = (b"WARNING: ", b"Setting default log level", b"To adjust logging level")


class Spark:
    """Owns Spark's JVM, of which a Python process can have one at a time."""

    def __init__(self, parts: Parts) -> None:
        self._home = toolchain.hadoop_jars()[0].parent.parent
        self._parts, self._scratch = parts, Scratch()
        self._gateway: Any = None

    def session(self, conf: Mapping[str, object]) -> Any:
        from pyspark import SparkConf, SparkContext
        from pyspark.sql import SparkSession

        if SparkContext._gateway not in (None, self._gateway):
            raise ShufflelabError(
                "This process already runs a Spark that is not this cluster's. Close the cluster "
                "that has it, or restart the kernel, and call cluster.spark() first."
            )
        if self._gateway and self._gateway.proc.poll() is not None:
            self.close()
        tools = toolchain.jdk(os.environ)
        settings = self._settings(str(toolchain.adapter_classes(tools)), conf)
        environment = {
            "JAVA_HOME": str(tools.parent),
            # The jars of this pyspark, not of a Spark that is installed besides.
            "SPARK_HOME": str(self._home),
            "SPARK_LOCAL_IP": HOST,
            "PYSPARK_PYTHON": sys.executable,
            "HADOOP_USER_NAME": self._parts.namenode.user,
        }
        with _environment(environment), warnings.catch_warnings():
            # It says so again when a DataFrame is converted, which is where it matters.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
            if not self._gateway:
                self._launch(SparkConf(loadDefaults=False).setAll(list(settings.items())))
            if SparkContext._active_spark_context:
                settings = {name: str(value) for name, value in conf.items()}
            return SparkSession.builder.config(map=settings).getOrCreate()

    def close(self) -> None:
        from py4j.protocol import Py4JError
        from pyspark import SparkContext
        from pyspark.sql import SparkSession

        if not (gateway := self._gateway):
            return
        with suppress(Py4JError, OSError):
            if running := SparkSession._instantiatedSession or SparkContext._active_spark_context:
                running.stop()
        gateway.shutdown()
        self._gateway = SparkContext._gateway = SparkContext._jvm = None
        SparkContext._active_spark_context = None
        SparkSession._instantiatedSession = SparkSession._activeSession = None
        # The JVM exits at the end of its input, and so also when this process is killed.
        gateway.proc.stdin.close()
        try:
            gateway.proc.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            gateway.proc.kill()
            gateway.proc.wait()

    def _launch(self, conf: Any) -> None:
        from pyspark import SparkContext
        from pyspark.java_gateway import launch_gateway

        read_end, write_end = os.pipe()
        threading.Thread(target=_relay, args=(read_end,), daemon=True).start()
        try:
            self._gateway = launch_gateway(conf, {"stderr": write_end})
        finally:
            os.close(write_end)
        self._parts.on_close.callback(self.close)
        SparkContext._ensure_initialized(gateway=self._gateway)

    def _settings(self, classes: str, conf: Mapping[str, object]) -> dict[str, str]:
        scratch, given = self._scratch.path, {name: str(value) for name, value in conf.items()}
        log = (toolchain.ADAPTER_SOURCE / "spark.properties").as_uri()
        options = " ".join([*toolchain.QUICK_START, f'"-Djava.io.tmpdir={scratch.as_posix()}"'])
        defaults = {
            "spark.app.name": "shufflelab",
            "spark.master": "local[*]",
            "spark.local.dir": str(scratch),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": HOST,
            "spark.driver.bindAddress": HOST,
            # Other users of this machine can reach loopback too.
            "spark.authenticate": "true",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": self._parts.storage.uri("spark-warehouse"),
            "spark.sql.shuffle.partitions": str(os.process_cpu_count() or 1),
        }
        hadoop = site.hadoop_settings(self._parts, scratch, {})
        settings = defaults | {f"spark.hadoop.{name}": v for name, v in hadoop.items()} | given
        for name, ours, separator in (
            ("spark.driver.extraClassPath", classes, os.pathsep),
            ("spark.driver.extraJavaOptions", f"{options} -Dlog4j2.configurationFile={log}", " "),
        ):
            settings[name] = separator.join(filter(None, [ours, given.get(name)]))
        return settings


def _relay(descriptor: int) -> None:
    """What tasks print arrives here, with Spark's log."""
    with open(descriptor, "rb") as lines:
        for line in lines:
            if not line.startswith(_START_UP_NOISE):
                sys.stderr.write(line.decode(errors="replace"))


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """pyspark takes these from this process's environment alone."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
