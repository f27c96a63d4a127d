"""One statement while it runs: its jobs, its output, and the changes that wait for its end."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from shufflelab_engine.dataflow.execute import Dataflow
from shufflelab_engine.dataflow.expressions import TRUE
from shufflelab_engine.dataflow.plan import Join, Plan
from shufflelab_engine.dataflow.rules.push_filters import push_filters
from shufflelab_engine.hdfs.blocks import Staging
from shufflelab_engine.hive import results
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.explain import explain
from shufflelab_engine.hive.notes import notes_on
from shufflelab_engine.hive.planner.queries import Planner
from shufflelab_engine.hive.planner.translate import Translator
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.job import KeepRows, Writer
from shufflelab_engine.runtime.record import JobRun


@dataclass(frozen=True)
class Work:
    """A plan, and what to do with its last job. With no writer, the rows are kept."""

    plan: Plan
    finish: Callable[[JobRun], object]
    writer: Writer | None = None
    target: str = ""
    """Where the rows go, for EXPLAIN."""


class Execution(ExitStack):
    def __init__(self, context: Context, text: str) -> None:
        super().__init__()
        self.context, self.metastore = context, context.metastore
        self.configuration = context.configuration
        self.planner = Planner(context, Translator(context, context.functions), context.database)
        self.explaining = False
        self.outputs: list[str | Rows] = []
        self.headings: Sequence[str] = ()
        self.runs: list[JobRun] = []
        self._name = " ".join(text[:400].split())[:60]

    @cached_property
    def staging(self) -> Staging:
        return self.enter_context(self.context.committer.staging())

    def perform(self, *works: Work) -> None:
        """Run every plan, and only then make all of their changes, in one transaction."""
        settings = self.configuration.for_dataflow()
        for work in works:
            self._check_products(work.plan)
        if self.explaining:
            lines = explain([(work.plan, work.target) for work in works], settings)
            self.show(["explain"], [[line] for line in lines])
            return
        flow = Dataflow(self.context.runtime, settings)
        last_runs = flow.run_all([(w.plan, w.writer or KeepRows()) for w in works], self._name)
        self.runs += flow.runs
        notes = notes_on(flow.runs)
        with self.metastore.transaction() if works[0].writer else ExitStack():
            for work, run in zip(works, last_runs, strict=True):
                work.finish(run)
        for note in notes:
            self.context.runtime.events.emit(note)

    def show(self, names: Sequence[str], rows: Sequence[Sequence[str]], width: int = 0) -> None:
        """Output that needs no job. In print, each cell is padded to `width`."""
        self.add_result(names, results.listing(names, rows, width))

    def add_result(self, headings: Sequence[str], rows: Rows) -> None:
        if self.configuration.flag("hive.cli.print.header"):
            self.outputs.append("\t".join(headings) + "\n")
        self.outputs.append(rows)
        self.headings = headings

    def _check_products(self, plan: Plan) -> None:
        check = "cartesian.product"
        if self.configuration.is_strict(check):
            joins = (node for node in push_filters(plan).walk() if isinstance(node, Join))
            if any(join.kind == "inner" and join.condition == TRUE for join in joins):
                self.configuration.check_strict(check, "A join needs a condition")
