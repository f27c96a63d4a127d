"""EXPLAIN: the stages of a statement, laid out as Hive lists them."""

from collections.abc import Iterator, Sequence

from shufflelab_engine.dataflow.cut import Cutter
from shufflelab_engine.dataflow.describe import operators
from shufflelab_engine.dataflow.plan import Plan
from shufflelab_engine.dataflow.settings import Settings
from shufflelab_engine.dataflow.stages import MapBranch, Stage
from shufflelab_engine.hive.storage.source import TableSource
from shufflelab_engine.units import counted, format_size

_HIVE_NAMES = {
    "Scan": "TableScan",
    "Combine": "Group By Operator (map side)",
    "Group": "Group By Operator",
    "Distinct": "Group By Operator (distinct)",
    "Window": "PTF Operator",
    "Map join": "Map Join Operator",
    "Unnest": "UDTF Operator",
    "Limit": "Limit",
}


def explain(plans: Sequence[tuple[Plan, str]], settings: Settings) -> list[str]:
    """Each plan comes with where its rows go, unless they are fetched."""
    cutter = Cutter(settings)
    ends = [(cutter.cut(plan), target) for plan, target in plans]
    lines = ["STAGE DEPENDENCIES:"]
    lines += [_dependencies(stage.number, stage.needs) for stage in cutter.stages]
    lines += [_dependencies(0, [stage for stage, _ in ends]), "", "STAGE PLANS:"]
    for stage in cutter.stages:
        lines += [f"  Stage: Stage-{stage.number}", "    Map Reduce", *_stage(stage), ""]
    last = (
        f"    Move Operator: {target}" if target else "    Fetch Operator" for _, target in ends
    )
    return [*lines, "  Stage: Stage-0", *last]


def _dependencies(number: int, needs: Sequence[Stage]) -> str:
    earlier = ", ".join(f"Stage-{stage.number}" for stage in needs)
    return f"  Stage-{number} " + (f"depends on stages: {earlier}" if needs else "is a root stage")


def _stage(stage: Stage) -> Iterator[str]:
    for branch in stage.maps:
        steps = _steps(branch.plan)
        steps[0] += _scan_details(branch)
        if exchange := stage.exchange:
            keys = ", ".join(column.name for column in branch.plan.columns[: exchange.keys])
            reducers = exchange.reducers or "by the input's size"
            details = [f"for: {exchange.purpose}", f"key expressions: {keys or 'none'}"]
            steps.append(["Reduce Output Operator", *details, f"reducers: {reducers}"])
        yield "      Map Operator Tree:"
        yield from _indented(steps if exchange else [*steps, ["File Output Operator"]])
    if stage.reduce:
        yield "      Reduce Operator Tree:"
        yield from _indented([*_steps(stage.reduce), ["File Output Operator"]])


def _steps(fragment: Plan) -> list[list[str]]:
    named = (
        (_HIVE_NAMES.get(name, f"{name} Operator"), detail) for name, detail in operators(fragment)
    )
    return [[f"{name}: {detail}" if detail else name] for name, detail in named]


def _scan_details(branch: MapBranch) -> list[str]:
    scan = branch.scan
    if not isinstance(source := scan.source, TableSource):
        return []
    splits = source.splits()
    files, size = len({split.file.uri for split in splits}), sum(split.size for split in splits)
    details = [
        f"input: {counted(files, 'file')}, {format_size(size)}, {counted(len(splits), 'map')}",
        f"columns: {', '.join(column.name for column in scan.columns) or 'none'}",
    ]
    if tested := dict.fromkeys(test.column for test in source.row_group_tests):
        details.append(f"row groups skipped by: {', '.join(tested)}")
    return details


def _indented(steps: list[list[str]]) -> Iterator[str]:
    for depth, (name, *details) in enumerate(steps, 4):
        yield "  " * depth + name
        yield from ("  " * (depth + 1) + detail for detail in details)
