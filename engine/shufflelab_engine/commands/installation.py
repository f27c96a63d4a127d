"""A $HADOOP_HOME for one open cluster: the scripts, the jars' names, and the socket behind them."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

from shufflelab_engine.commands import client
from shufflelab_engine.commands.server import CommandServer
from shufflelab_engine.commands.table import PROGRAMS, SCRIPTS
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.java.toolchain import hadoop_jars
from shufflelab_engine.lifeline import run_tied
from shufflelab_engine.parts import Parts
from shufflelab_engine.scratch import Scratch

HADOOP_VERSION = "3.5.0"
_STREAMING_JAR = f"share/hadoop/tools/lib/hadoop-streaming-{HADOOP_VERSION}.jar"
_EXAMPLES_JAR = f"share/hadoop/mapreduce/hadoop-mapreduce-examples-{HADOOP_VERSION}.jar"
_EMPTY_ZIP = b"PK\x05\x06".ljust(22, b"\0")
_ROOT_NAME = "shufflelab-hadoop"


class Installation:
    def __init__(self, parts: Parts) -> None:
        if sys.platform == "win32":
            raise ShufflelabError("Hadoop's commands need a POSIX shell. On Windows, use WSL.")
        self._scratch = Scratch()
        self._root, address = self._scratch.path / _ROOT_NAME, self._scratch.path / "s"
        try:
            self._server = CommandServer(parts, address)
        except OSError as error:
            raise ShufflelabError(
                f"Cannot open the commands' socket: {error}. Set TMPDIR to a short local path."
            ) from None
        relay = self._scratch.path / "relay"
        start = shlex.join([sys.executable, "-IS", client.__file__, str(address)])
        relay.write_text(f'#!/bin/sh\nexec {start} "${{0##*/}}" "$@"\n')
        relay.chmod(0o700)
        for directory, names in (("bin", PROGRAMS), ("sbin", SCRIPTS), ("etc/hadoop", {})):
            (self._root / directory).mkdir(parents=True)
            for name in names:
                (self._root / directory / name).symlink_to(relay)
        # Empty, and there for scripts that look for them.
        for jar in (self._root / _STREAMING_JAR, self._root / _EXAMPLES_JAR):
            jar.parent.mkdir(parents=True)
            jar.write_bytes(_EMPTY_ZIP)
        with suppress(ShufflelabError):
            self._link_hadoops_jars()

    def _link_hadoops_jars(self) -> None:
        """Where build scripts look for them, by name or with a wildcard."""
        share, jars = self._root / "share/hadoop", hadoop_jars()
        (share / "common/lib").mkdir(parents=True)
        (share / "client").symlink_to("common/lib")
        for jar in jars:
            (share / "common/lib" / jar.name).symlink_to(jar)
        for name in ("common/hadoop-common", "mapreduce/hadoop-mapreduce-client-core"):
            (share / f"{name}-{HADOOP_VERSION}.jar").symlink_to(jars[0])

    def environment(self) -> dict[str, str]:
        """The variables to add. On the PATH, this cluster takes the place of any other."""
        path = os.environ.get("PATH", os.defpath).split(os.pathsep)
        others = [entry for entry in path if f"/{_ROOT_NAME}/" not in entry]
        homes = ("HADOOP", "HADOOP_MAPRED", "HADOOP_HDFS", "HADOOP_YARN", "HIVE", "PIG")
        return {
            "PATH": os.pathsep.join([f"{self._root}/bin", f"{self._root}/sbin", *others]),
            **{f"{name}_HOME": str(self._root) for name in homes},
            "HADOOP_CONF_DIR": f"{self._root}/etc/hadoop",
            "HADOOP_STREAMING_JAR": f"{self._root}/{_STREAMING_JAR}",
        }

    def shell(self, line: str) -> subprocess.CompletedProcess[str]:
        shell = shutil.which("bash") or "/bin/sh"
        return run_tied(line, shell=True, executable=shell, env=os.environ | self.environment())

    def close(self) -> None:
        self._server.close()
        self._scratch.close()
