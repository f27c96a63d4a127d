"""`hadoop`, `hdfs`, `mapred` and `yarn`: each passes its arguments on to a subcommand."""

import re
from collections.abc import Mapping
from dataclasses import replace

from shufflelab_engine.commands.installation import HADOOP_VERSION
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.table import call_handler
from shufflelab_engine.errors import did_you_mean

_CLASS_NAME = re.compile(r"(\w+\.)*[A-Z][\w$]*")
_COMMON = {"version": "programs:version", "classpath": "java:classpath"}
_HDFS = _COMMON | {
    "balancer": "admin:balancer",
    "datanode": "daemons:already_managed",
    "dfs": "dfs.main:main",
    "dfsadmin": "admin:dfsadmin",
    "fsck": "fsck:main",
    "getconf": "admin:getconf",
    "haadmin": "admin:haadmin",
    "lsSnapshottableDir": "admin:snapshottable_directories",
    "namenode": "admin:namenode",
    "snapshotDiff": "admin:snapshot_diff",
}
_MAPRED = _COMMON | {"job": "applications:job", "streaming": "streaming:main"}
_YARN = _COMMON | {
    "app": "applications:application",
    "application": "applications:application",
    "jar": "jars:main",
    "logs": "applications:logs",
    "node": "applications:node",
}
_HADOOP = _COMMON | {
    "distcp": "distcp:main",
    "fs": _HDFS["dfs"],
    "jar": _YARN["jar"],
    # Hadoop 1 had no other program, and these still work.
    **{name: _HDFS[name] for name in ("dfs", "dfsadmin", "fsck", "namenode", "balancer")},
    "job": _MAPRED["job"],
}


def hadoop(call: Invocation) -> int:
    return _dispatch(call, _HADOOP)


def hdfs(call: Invocation) -> int:
    return _dispatch(call, _HDFS)


def mapred(call: Invocation) -> int:
    return _dispatch(call, _MAPRED)


def yarn(call: Invocation) -> int:
    return _dispatch(call, _YARN)


def version(call: Invocation) -> None:
    call.print(f"Hadoop {HADOOP_VERSION}\nSimulated by shufflelab, with no JVM.")


def _dispatch(call: Invocation, subcommands: Mapping[str, str]) -> int:
    usage = (
        f"Usage: {call.name} SUBCOMMAND [ARGUMENTS]\nSubcommands: {', '.join(sorted(subcommands))}"
    )
    match call.arguments:
        case ["--config", directory, *rest]:
            environment = {**call.environment, "HADOOP_CONF_DIR": directory}
            return _dispatch(replace(call, arguments=rest, environment=environment), subcommands)
        case ["--loglevel", _, *rest]:
            return _dispatch(call.with_arguments(rest), subcommands)
        case ["--daemon", *rest]:
            return call_handler("daemons:one_daemon", call.with_arguments(rest))
        case [name, *rest] if name in subcommands:
            return call_handler(subcommands[name], call.with_arguments(rest))
        case [name, *_] if call.name in ("hadoop", "yarn") and _CLASS_NAME.fullmatch(name):
            return call_handler("java:main_class", call)
        case [] | ["-h" | "-help" | "--help" | "help"]:
            call.print(usage)
            return int(not call.arguments)
    name = call.arguments[0]
    hint = " Did you mean dfs?" if name == "fs" else did_you_mean(name, subcommands)
    call.warn(f"ERROR: {name} is not a subcommand of {call.name}.{hint}\n{usage}")
    return 1
