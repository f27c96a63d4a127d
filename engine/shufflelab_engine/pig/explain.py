"""EXPLAIN: the logical plan, the physical plan, and the jobs that would really run."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shufflelab_engine.dataflow.cut import Cutter
from shufflelab_engine.dataflow.describe import operators
from shufflelab_engine.dataflow.plan import Plan
from shufflelab_engine.dataflow.stages import Stage
from shufflelab_engine.pig.aliases import Alias, lineage
from shufflelab_engine.pig.dumps import printable
from shufflelab_engine.pig.operators.joins import strategy_of
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.planner import Planner
from shufflelab_engine.pig.properties import Properties

_LOGICAL = {"group": "Cogroup", "foreach": "ForEach", "same": "ForEach", "order": "Sort"}
_LOGICAL |= dict.fromkeys(("sample", "otherwise", "assertion"), "Filter")
_PHYSICAL = {"ForEach": "New For Each", "Sort": "POSort", "Distinct": "PODistinct"}
_PHYSICAL |= {"Stream": "POStream", "Rank": "PORank"}
_JOINS = {"replicated": "FRJoin", "skewed": "SkewedJoin", "merge": "MergeJoin"}
_IN_JOBS = {"Scan": "Load", "Select": "New For Each", "Group": "New For Each", "Sort": "POSort"}
_IN_JOBS |= {"Combine": "New For Each", "Unnest": "New For Each(flatten)", "Map join": "FRJoin"}
_IN_JOBS |= {"Distinct": "PODistinct", "Transform": "POStream", "Window": "POSort"}


@dataclass(frozen=True)
class _Node:
    text: str
    inputs: Sequence[_Node] = ()

    def lines(self) -> Iterator[str]:
        yield self.text
        for node in self.inputs:
            first, *rest = node.lines()
            margin = "    " if node is self.inputs[-1] else "|   "
            yield from ("|", f"|---{first}", *(margin + line for line in rest))

    def __str__(self) -> str:
        return "\n".join(self.lines()) + "\n"


def explain(targets: Sequence[tuple[Alias, str]], properties: Properties) -> str:
    """Each target is an alias, and where it is to be stored."""
    planner, cutter = Planner(properties, [a for a, _ in targets]), Cutter(properties.settings())
    outputs = {cutter.cut(printable(planner.relation(a)).plan): url for a, url in targets}
    writer = _Writer(lineage(*(alias for alias, _ in targets)))
    sections: dict[str, Sequence[object]] = {
        "New Logical Plan:": [writer.logical_store(alias) for alias, _ in targets],
        "Physical Plan:": [writer.physical_store(alias, url) for alias, url in targets],
        "Map Reduce Plan": list(writer.jobs(cutter.stages, outputs)),
    }
    rule = "#" + "-" * 47
    text = "".join(
        f"{rule}\n# {title}\n{rule}\n" + "\n".join(map(str, parts)) + "\n"
        for title, parts in sections.items()
    )
    return text + "".join(f"Note: {note.text}\n" for note in dict.fromkeys(planner.notes))


class _Writer:
    """An alias that several others read is drawn in full once."""

    def __init__(self, aliases: Sequence[Alias]) -> None:
        self._scopes, self._drawn = itertools.count(), set[tuple[str, Alias]]()
        fields = (field for alias in aliases for field in alias.relation.row.schema)
        self._ids = {field: n for n, field in enumerate(dict.fromkeys(fields), 1)}

    def logical_store(self, alias: Alias) -> _Node:
        text = f"{alias.name}: (Name: LOStore Schema: {self._schema(alias)})"
        return _Node(text, [self._logical(alias)])

    def physical_store(self, alias: Alias, url: str) -> _Node:
        return self._node(f"{alias.name}: Store({url})", [self._physical(alias)])

    def jobs(self, stages: Sequence[Stage], outputs: dict[Stage, str]) -> Iterator[str]:
        for stage in stages:
            store = f"Store({outputs.get(stage, f'output of stage {stage.number}')})"
            exchange, sections = stage.exchange, dict[str, list[_Node]]()
            for branch in stage.maps:
                steps = self._steps(branch.plan)
                combined = [text for name, text in steps if name == "Combine"]
                mapped = [text for name, text in steps if name != "Combine"]
                keys = branch.plan.columns[: exchange.keys] if exchange else ()
                send = f"Local Rearrange[tuple]{{{','.join(key.name for key in keys) or 'all'}}}"
                sections.setdefault("Map", []).append(
                    self._chain(*mapped, send if exchange else store)
                )
                if combined:
                    chain = self._chain("Package(CombinerPackager)[tuple]", *combined, send)
                    sections["Combine"] = [chain]
            if stage.reduce:
                steps = self._steps(stage.reduce)
                sections["Reduce"] = [self._chain("Package[tuple]", *(t for _, t in steps), store)]
            order = ("Map", "Combine", "Reduce")
            plans = "".join(
                f"{name} Plan\n{''.join(map(str, sections[name]))}--------\n"
                for name in order
                if name in sections
            )
            is_sort = str(bool(exchange and exchange.purpose == "order by")).lower()
            title = f"MapReduce node scope-{next(self._scopes)}"
            yield f"{title}\n{plans}Global sort: {is_sort}\n{'-' * 16}\n"

    def _logical(self, alias: Alias) -> _Node:
        text = f"{alias.name}: (Name: LO{_kind(alias)} Schema: {self._schema(alias)})"
        return _Node(text, [self._logical(one) for one in self._undrawn("logical", alias)])

    def _physical(self, alias: Alias) -> _Node:
        inputs = [self._physical(one) for one in self._undrawn("physical", alias)]
        name, kind = alias.name, _kind(alias)
        if kind == "Load":
            return self._node(f"{name}: Load({unquote(alias.operator.children[0])})", [])
        if kind == "Join" and (join := _JOINS.get(strategy_of(alias.operator.children[1]))):
            return self._node(f"{name}: {join}[tuple]", inputs)
        if kind not in ("Cogroup", "Cube", "Join", "Cross"):
            return self._node(f"{name}: {_PHYSICAL.get(kind, kind)}[bag]", inputs)
        local = [self._node(f"{name}: Local Rearrange[tuple]", [one]) for one in inputs]
        shuffled = self._node(f"{name}: Global Rearrange[tuple]", local)
        package = self._node(f"{name}: Package[tuple]", [shuffled])
        is_flat = kind in ("Join", "Cross")
        return (
            self._node(f"{name}: New For Each(flatten)[tuple]", [package]) if is_flat else package
        )

    def _undrawn(self, plan: str, alias: Alias) -> Sequence[Alias]:
        is_new = (plan, alias) not in self._drawn
        self._drawn.add((plan, alias))
        return alias.inputs if is_new else ()

    def _steps(self, fragment: Plan) -> list[tuple[str, str]]:
        return [
            (
                name,
                f"Load({detail})"
                if name == "Scan"
                else f"{_IN_JOBS.get(name, name)}[bag] {detail}",
            )
            for name, detail in operators(fragment)
        ]

    def _chain(self, first: str, *later: str) -> _Node:
        node = self._node(first, [])
        for text in later:
            node = self._node(text, [node])
        return node

    def _node(self, text: str, inputs: Sequence[_Node]) -> _Node:
        operator, mark, detail = text.partition("[bag] ")
        text = f"{operator}{mark.rstrip()} - scope-{next(self._scopes)}"
        return _Node(f"{text}    -- {detail}" if detail else text, inputs)

    def _schema(self, alias: Alias) -> str:
        fields = alias.relation.row.schema
        return ",".join(f"{f.name or ''}#{self._ids[f]}:{f.type.name}" for f in fields) or "null"


def _kind(alias: Alias) -> str:
    return _LOGICAL.get(alias.kind, alias.kind.title())
