"""`yarn application`, `yarn logs`, `yarn node` and `mapred job`."""

from collections.abc import Sequence

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import parse_generic
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.topology import Node
from shufflelab_engine.yarn.applications import Application, counters_report
from shufflelab_engine.yarn.scheduler import NODE_CORES, NODE_MEMORY_MB

_STATES = {"running": "RUNNING", "succeeded": "FINISHED", "failed": "FINISHED", "killed": "KILLED"}
_ACTIVE = ["SUBMITTED", "ACCEPTED", "RUNNING"]
_ALL_STATES = ["NEW", "NEW_SAVING", *_ACTIVE, "FINISHED", "FAILED", "KILLED"]
_APPLICATION_COLUMNS = {
    "Application-Id": 30,
    "Application-Name": 20,
    "Application-Type": 20,
    "User": 10,
    "Queue": 10,
    "State": 18,
    "Final-State": 18,
    "Progress": 15,
    "Tracking-URL": 35,
}
_NODE_COLUMNS = {
    "Node-Id": 16,
    "Node-State": 15,
    "Node-Http-Address": 17,
    "Number-of-Running-Containers": 28,
}
_JOB_COLUMNS = {
    "JobId": 23,
    "JobName": 20,
    "State": 10,
    "StartTime": 14,
    "UserName": 12,
    "Queue": 12,
}


def application(call: Invocation) -> None:
    call.parts.yarn.check_running()
    applications = call.parts.yarn.applications
    match parse_generic(call).rest:
        case words if "-list" in words:
            states = _option(words, "-appStates", ",".join(_ACTIVE)).upper().split(",")
            states = _ALL_STATES if "ALL" in states else states
            found = [one for one in applications.all() if _STATES[one.state] in states]
            call.print(
                "Total number of applications (application-types: [], "
                f"states: [{', '.join(states)}] and tags: []):{len(found)}"
            )
            _table(call, _APPLICATION_COLUMNS, [_row(one) for one in found])
        case ["-status", name]:
            one = applications.named(name)
            facts = dict(zip(_APPLICATION_COLUMNS, _row(one), strict=True))
            facts |= {
                "Start-Time": int(one.started * 1000),
                "Finish-Time": int(one.finished * 1000),
            }
            _report(call, "Application", facts | {"Diagnostics": one.diagnostics})
        case ["-kill", *names] if names:
            for one in map(applications.named, names):
                killed = applications.kill(one)
                finished = f"Application {one.id} has already finished"
                call.print(f"Killing application {one.id}" if killed else finished)
        case _:
            raise ShufflelabError(
                "application takes -list [-appStates ALL], -status ID or -kill ID."
            )


def logs(call: Invocation) -> None:
    if not (name := _option(call.arguments, "-applicationId", "")):
        raise ShufflelabError("logs takes -applicationId ID.")
    one = call.parts.yarn.applications.named(name)
    for attempt, node, text in one.logs:
        heading = f"Container: {attempt} on {node}"
        call.print(f"{heading}\n{'=' * len(heading)}\nLogType:stderr\nLogLength:{len(text)}")
        call.print(f"LogContents:\n{text}\nEnd of LogType:stderr\n")
    if not one.logs:
        call.warn(f"No task of {one.id} printed anything.")


def node(call: Invocation) -> None:
    """Containers exist only within a job's simulated time, so between jobs there are none."""
    call.parts.yarn.check_running()
    nodes = {f"{one.name}:8041": one for one in call.parts.topology.nodes()}
    rows = {name: [name, _node_state(one), f"{one.name}:8042", "0"] for name, one in nodes.items()}
    match parse_generic(call).rest:
        case words if "-list" in words:
            states = _option(words, "-states", "RUNNING").upper().split(",")
            shown = [row for row in rows.values() if "-all" in words or row[1] in states]
            call.print(f"Total Nodes:{len(shown)}")
            _table(call, _NODE_COLUMNS, shown)
        case ["-status", name] if (name := f"{name.partition(':')[0]}:8041") in nodes:
            facts: dict[str, object] = dict(zip(_NODE_COLUMNS, rows[name], strict=True))
            facts |= {"Rack": f"/{nodes[name].rack}", "Memory-Capacity": f"{NODE_MEMORY_MB}MB"}
            _report(call, "Node", facts | {"CPU-Capacity": f"{NODE_CORES} vcores"})
        case _:
            raise ShufflelabError("node takes -list [-all], or -status and a node's id.")


def job(call: Invocation) -> None:
    applications = call.parts.yarn.applications
    match parse_generic(call).rest:
        case ["-list", *which] if which in ([], ["all"]):
            found = [one for one in applications.all() if which or one.state == "running"]
            call.print(f"Total jobs:{len(found)}")
            rows = [
                [
                    one.job_id,
                    one.name,
                    one.state.upper(),
                    int(one.started * 1000),
                    one.user,
                    one.queue,
                ]
                for one in found
            ]
            _table(call, _JOB_COLUMNS, rows)
        case ["-status" | "-history", name]:
            call.print(_job_status(applications.named(name)))
        case ["-counter", name, group, counter]:
            values = {(g.strip(), c.strip()): n for g, c, n in applications.named(name).counters}
            if (key := (group.strip(), counter.strip())) not in values:
                raise ShufflelabError(f"{name} has no counter {counter!r} in the group {group!r}.")
            call.print(str(values[key]))
        case ["-kill", name]:
            killed = applications.kill(applications.named(name))
            call.print(f"Killed job {name}" if killed else f"The job {name} has already finished.")
        case ["-logs", name, *_]:
            logs(call.with_arguments(["-applicationId", name]))
        case _:
            raise ShufflelabError(
                "job takes -list [all], -status ID, -counter ID GROUP NAME, -logs ID or -kill ID."
            )


def _node_state(one: Node) -> str:
    return "DECOMMISSIONED" if one.retired else "RUNNING" if one.up else "LOST"


def _job_status(one: Application) -> str:
    return (
        f"\nJob: {one.job_id}\nNumber of maps: {one.maps}\nNumber of reduces: {one.reducers}\n"
        f"map() completion: {one.maps_done / one.maps if one.maps else 1.0}\n"
        f"reduce() completion: {one.reducers_done / one.reducers if one.reducers else 1.0}\n"
        f"Job state: {one.state.upper()}\nreason for failure: {one.diagnostics}\n"
        + counters_report(one.counters)
    )


def _row(one: Application) -> list[object]:
    running = one.state == "running"
    progress = (
        (one.maps_done + one.reducers_done) / (one.maps + one.reducers or 1) if running else 1
    )
    states = _STATES[one.state], "UNDEFINED" if running else one.state.upper()
    return [one.id, one.name, "MAPREDUCE", one.user, one.queue, *states, f"{progress:.0%}", "N/A"]


def _option(words: Sequence[str], name: str, default: str) -> str:
    return words[words.index(name) + 1] if name in words[:-1] else default


def _table(call: Invocation, widths: dict[str, int], rows: Sequence[Sequence[object]]) -> None:
    for row in (list(widths), *rows):
        call.print("\t".join(map(str.rjust, map(str, row), widths.values())))


def _report(call: Invocation, subject: str, facts: dict[str, object]) -> None:
    call.print(f"{subject} Report : ")
    for name, value in facts.items():
        call.print(f"\t{name} : {value}")
