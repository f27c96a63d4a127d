"""The commands by name. Each is imported when it is first called."""

import io
import os
import pkgutil
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import CompletedProcess

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError, did_you_mean
from shufflelab_engine.events import Note
from shufflelab_engine.hdfs.history import ClusterEvent
from shufflelab_engine.parts import Parts

PROGRAMS = {
    "hadoop": "programs:hadoop",
    "hdfs": "programs:hdfs",
    "mapred": "programs:mapred",
    "yarn": "programs:yarn",
    "hive": "hive_cli:main",
    "beeline": "beeline:main",
    "pig": "pig_cli:main",
    "jps": "daemons:jps",
}
SCRIPTS = {
    **{
        f"{verb}-{what}.sh": "daemons:start_or_stop"
        for verb in ("start", "stop")
        for what in ("dfs", "yarn", "all")
    },
    **dict.fromkeys(
        ("hadoop-daemon.sh", "yarn-daemon.sh", "mr-jobhistory-daemon.sh"), "daemons:one_daemon"
    ),
}


def call_handler(handler: str, call: Invocation) -> int:
    """`handler` is "module:function" in this package. It returns the exit status, or None for 0."""
    return int(pkgutil.resolve_name(f"{__package__}.{handler}")(call) or 0)


def run(call: Invocation) -> int:
    commands, thread = PROGRAMS | SCRIPTS, threading.get_ident()
    if call.name not in commands:
        call.warn(f"{call.name}: command not found.{did_you_mean(call.name, commands)}")
        return 127

    def print_note(event: object) -> None:
        if threading.get_ident() != thread:
            return
        if isinstance(event, Note):
            call.warn(f"Note: {event.text}")
        elif isinstance(event, ClusterEvent) and event.kind == "checksum-error":
            call.log("hdfs.DFSClient", event.text, "WARN")

    user = call.environment.get("HADOOP_USER_NAME")
    acting = call.parts.namenode.permissions.acting_as(user)
    try:
        with call.parts.events.listening(print_note), acting:
            return call_handler(commands[call.name], call)
    except BrokenPipeError:
        return 1
    except (ShufflelabError, OSError) as error:
        call.warn(f"{call.name}: {error}")
        return 1


def run_captured(
    parts: Parts,
    arguments: Sequence[str],
    directory: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> CompletedProcess[str]:
    """Run a command on this thread, with no input, and return what it printed."""
    if not arguments:
        raise ShufflelabError('Name a command, such as ["hdfs", "dfs", "-ls"].')
    name, *rest = map(os.fspath, arguments)
    stdout, stderr = io.BytesIO(), io.BytesIO()
    place = directory or Path.cwd(), os.environ if environment is None else environment
    status = run(Invocation(parts, name, rest, *place, io.BytesIO(), stdout, stderr))
    texts = (stream.getvalue().decode(errors="replace") for stream in (stdout, stderr))
    return CompletedProcess(list(arguments), status, *texts)
