"""The table of jobs, and the counts of records, that Pig logs after a DUMP or a batch of STOREs."""

from collections import Counter
from collections.abc import Mapping, Sequence

from shufflelab_engine.dataflow.multiquery import MULTI_QUERY
from shufflelab_engine.dataflow.plan import Join, Union
from shufflelab_engine.dataflow.stages import Stage
from shufflelab_engine.pig.storage import Files
from shufflelab_engine.pig.storage.base import WARNINGS
from shufflelab_engine.pig.stores import Stored
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.record import JobRun

_FEATURES = {"join": "HASH_JOIN", "limit": "", "window": "GROUP_BY", "distribute": "GROUP_BY"}


def summary(runs: Sequence[JobRun], outputs: Mapping[str, JobRun]) -> str:
    """`outputs` gives the job that wrote each directory."""
    lines = ["Success!", "", "Job Stats:", "JobId\tMaps\tReduces\tAlias\tFeature\tOutputs"]
    read, warnings = dict[str, int](), Counter[str]()
    for run in runs:
        stage = run.spec.details
        assert isinstance(stage, Stage)
        written = "".join(f"{uri}," for uri, last in outputs.items() if last.id == run.id)
        cells = (
            run.id,
            len(run.splits),
            run.reducers,
            _aliases(stage) or run.spec.name.removeprefix("PigLatin:"),
            _features(stage, run),
            written,
        )
        lines.append("\t".join(map(str, cells)))
        for side, branch in enumerate(stage.maps):
            if isinstance(source := branch.scan.source, Files):
                maps = (one.output for n, one in run.maps.items() if run.splits[n][0] == side)
                read[source.describe()] = sum(m.counters[counters.MAP_INPUT_RECORDS] for m in maps)
        warnings.update({c.name: n for c, n in run.counters.items() if c.group == WARNINGS and n})
    lines += ["", "Input(s):"]
    lines += [f'Successfully read {rows} records from: "{path}"' for path, rows in read.items()]
    lines += ["", "Output(s):"] * bool(outputs)
    for uri, run in outputs.items():
        rows = sum(
            r.rows
            for a in run.final_attempts()
            for r in a.output.remarks
            if isinstance(r, Stored) and r.url == uri
        )
        size = sum(file.size for file in run.files())
        lines.append(f'Successfully stored {rows} records ({size} bytes) in: "{uri}"')
    lines += [f"Encountered Warning {name} {times} time(s)." for name, times in warnings.items()]
    return "\n".join([*lines, ""])


def _aliases(stage: Stage) -> str:
    plans = [branch.plan for branch in stage.maps] + ([stage.reduce] if stage.reduce else [])
    labels = (node.label.partition("=") for plan in plans for node in plan.walk())
    return ",".join(sorted({name.strip() for name, _, _ in labels if name.strip().isidentifier()}))


def _features(stage: Stage, run: JobRun) -> str:
    nodes = [node for branch in stage.maps for node in branch.plan.walk()]
    purpose = stage.exchange.purpose if stage.exchange else "map only"
    features = [
        "MULTI_QUERY" * (isinstance(nodes[0], Union) and purpose != MULTI_QUERY),
        "REPLICATED_JOIN" * any(isinstance(node, Join) for node in nodes),
        _FEATURES.get(purpose, purpose.upper().replace(" ", "_").replace("-", "_")),
        "COMBINER" * bool(run.counters[counters.COMBINE_INPUT_RECORDS]),
    ]
    return ",".join(filter(None, features))
