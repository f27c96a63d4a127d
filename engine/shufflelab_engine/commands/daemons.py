"""`jps`, and the start and stop scripts. The daemons are all running when a cluster opens."""

import os

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.journal import SAFE_MODE_EXTENSION_SECONDS


def jps(call: Invocation) -> None:
    """As on a machine that runs one of each. The numbers are not those of real processes."""
    parts = call.parts
    hdfs, yarn = parts.namenode.journal.running, parts.yarn.running
    jobs = any(one.state == "running" for one in parts.yarn.applications.all())
    running = {
        "NameNode": hdfs,
        "DataNode": hdfs and bool(parts.topology.live_nodes("core")),
        "SecondaryNameNode": hdfs,
        "ResourceManager": yarn,
        "NodeManager": yarn and bool(parts.topology.live_nodes()),
        "MRAppMaster": jobs,
        "YarnChild": jobs,
        "Jps": True,
    }
    # Above any system's highest process id, so that a pasted `kill` can hit nothing.
    for number, (name, up) in enumerate(running.items(), 2**22 + 1 + os.getpid() % 1000 * 10):
        if up:
            call.print(f"{number} {name}")


def start_or_stop(call: Invocation) -> None:
    verb, what = call.name.removesuffix(".sh").split("-")
    doing = "Starting" if verb == "start" else "Stopping"
    if what in ("dfs", "all"):
        for daemons in ("namenodes on [localhost]", "datanodes", "secondary namenodes [localhost]"):
            call.print(f"{doing} {daemons}")
        _set_running(call, "namenode", verb == "start")
    if what in ("yarn", "all"):
        call.print(f"{doing} resourcemanager\n{doing} nodemanagers")
        _set_running(call, "resourcemanager", verb == "start")


def one_daemon(call: Invocation) -> None:
    match call.arguments:
        case ["--config", _, *rest]:
            one_daemon(call.with_arguments(rest))
        case ["stop", "datanode" | "nodemanager" as daemon]:
            raise ShufflelabError(
                f'Every node has a {daemon}. Stop one with cluster.kill("node1").'
            )
        case ["start" | "stop" as verb, daemon]:
            _set_running(call, daemon, verb == "start")
        case _:
            raise ShufflelabError("Say start or stop, and then the daemon, such as namenode.")


def already_managed(call: Invocation) -> None:
    call.warn("Note: The DataNodes start with the cluster, and need no formatting.")


def _set_running(call: Invocation, daemon: str, running: bool) -> None:
    parts = call.parts
    if daemon == "resourcemanager":
        parts.yarn.running = running
    elif daemon == "namenode" and not running:
        parts.lifecycle.kill(daemon)
    elif daemon == "namenode" and not parts.namenode.journal.running:
        parts.lifecycle.start(daemon)
        # The next line of a script expects to write.
        parts.yarn.advance(SAFE_MODE_EXTENSION_SECONDS)
