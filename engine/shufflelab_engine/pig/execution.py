"""Running what DUMP and STORE ask for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from shufflelab_engine.dataflow.execute import Dataflow
from shufflelab_engine.events import Note
from shufflelab_engine.formats.misparsed import first_of_each
from shufflelab_engine.pig.aliases import Alias
from shufflelab_engine.pig.dumps import dumped, printable
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.misfits import advice
from shufflelab_engine.pig.planner import Planner
from shufflelab_engine.pig.properties import Properties
from shufflelab_engine.pig.statistics import summary
from shufflelab_engine.pig.stores import Store
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.commit import OutputExistsError
from shufflelab_engine.runtime.loop import Runtime
from shufflelab_engine.runtime.record import JobFailedError, JobRun

type Log = Callable[[str], None]


class Execution:
    """`runs` gathers the jobs. With `rerun`, a STORE may replace what a cell stored before."""

    def __init__(
        self, runtime: Runtime, properties: Properties, rerun: bool, log: Log | None
    ) -> None:
        self._log = log
        self._runtime, self._properties, self._rerun = runtime, properties, rerun
        self._stored: set[str] = set()
        self.runs: list[JobRun] = []

    def dump(self, alias: Alias) -> Rows:
        failure = 1066, f"Unable to open iterator for alias {alias.name}"
        with self._planning([alias], *failure) as (planner, dataflow):
            relation = printable(planner.relation(alias))
            run = dataflow.run(relation.plan, self._name(alias.name))
        if self._log:
            self._log(summary(dataflow.runs, {}))
        return dumped(run, relation)

    def store(self, stores: Sequence[Store]) -> None:
        """None of them may read what another writes."""
        committer, uris = self._runtime.committer, [self._uri(store) for store in stores]
        for store, uri in zip(stores, uris, strict=True):
            with store.statement.blamed():
                if uris.count(uri) > 1:
                    raise PigError(6000, f"Two STOREs write to {uri}. Give each its own directory.")
                if not store.storer.overwrites:
                    self._check_output(store)
        names = ",".join(store.alias.name for store in stores)
        failure = 1002, f"Unable to store alias {names}"
        with (
            stores[0].statement.blamed(),
            self._planning([store.alias for store in stores], *failure) as (planner, dataflow),
            committer.staging() as staging,
        ):
            compression = self._properties.compression
            planned = {store: planner.relation(store.alias) for store in stores}
            outputs = [
                (store.plan(rows), store.writer(rows.row.schema, staging, compression))
                for store, rows in planned.items()
            ]
            runs = dataflow.run_all(outputs, self._name(names))
            for store, run in zip(stores, runs, strict=True):
                files = [*run.files(), *store.side_files(planned[store].row.schema, staging)]
                if store.storer.overwrites:
                    success = staging.create("_SUCCESS").staged
                    committer.publish(store.url, [*files, success], overwrite=True)
                else:
                    committer.publish_output(store.url, files, staging, self._rerun)
                self._stored.add(self._uri(store))
        if self._log:
            self._log(summary(dataflow.runs, {s.url: r for s, r in zip(stores, runs, strict=True)}))

    def _check_output(self, store: Store) -> None:
        # A script that stores twice in one place is wrong, even in a cell.
        may_replace = self._rerun and self._uri(store) not in self._stored
        try:
            self._runtime.committer.check_output(store.url, may_replace)
        except OutputExistsError as error:
            raise PigError(6000, f"Output Location Validation Failed. {error}") from None

    def _uri(self, store: Store) -> str:
        return self._runtime.storage.uri(store.url)

    def _name(self, alias: str) -> str:
        return self._properties.job_name or f"PigLatin:{alias}"

    @contextmanager
    def _planning(
        self, targets: Sequence[Alias], code: int, failure: str
    ) -> Iterator[tuple[Planner, Dataflow]]:
        dataflow = Dataflow(self._runtime, self._properties.settings())
        planner = Planner(
            self._properties, targets, lambda p, name: dataflow.run(p, self._name(name))
        )
        try:
            yield planner, dataflow
        except JobFailedError as error:
            raise PigError(code, f"{failure}. Backend error : {error.cause}") from None
        finally:
            self.runs += dataflow.runs
        maps = (run.maps[index] for run in dataflow.runs for index in sorted(run.maps))
        misfits = first_of_each(remark for one in maps for remark in one.output.remarks)
        notes = [Note("misparsed-input", f"{misfit} {advice(misfit)}") for misfit in misfits]
        for note in dict.fromkeys(notes + planner.notes):
            self._runtime.events.emit(note)
