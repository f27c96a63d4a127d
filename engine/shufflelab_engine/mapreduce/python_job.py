"""Python functions as a job."""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.storage import Storage
from shufflelab_engine.mapreduce.combiner_check import CombinerCheck, check_combiner
from shufflelab_engine.mapreduce.functions import UserFunction
from shufflelab_engine.mapreduce.inputs import make_splits
from shufflelab_engine.mapreduce.output import PairWriter, pair_rows
from shufflelab_engine.mapreduce.pairs import PairLayout
from shufflelab_engine.mapreduce.python_tasks import PythonTasks
from shufflelab_engine.runtime.answer import Answer
from shufflelab_engine.runtime.job import Input, JobSpec, Shuffle, spill_bytes
from shufflelab_engine.runtime.loop import Runtime
from shufflelab_engine.runtime.record import JobFailedError, JobRun
from shufflelab_engine.runtime.shipping import notebook_classes
from shufflelab_engine.scratch import Scratch

MAX_SPLITS = 100_000
_LAST_PRINTED_LINES = 10


@dataclass(frozen=True)
class PythonJob:
    functions: Mapping[str, object]
    """By role: mapper, reducer and so on."""
    inputs: Sequence[object]
    output: str | None = None
    reducers: int | None = None
    splits: int | None = None
    files: Sequence[str | os.PathLike[str]] = ()
    conf: Mapping[str, object] = field(default_factory=dict)
    encoding: str = "utf-8"
    name: str = "mapreduce"


def run_python_job(runtime: Runtime, job: PythonJob, rerun: bool = False) -> Answer:
    if not job.functions.keys() & {"mapper", "reducer"}:
        raise ShufflelabError("A job needs a mapper or a reducer: def mapper(key, value): ...")
    reducers = _reducers(job)
    if job.splits is not None and not (type(job.splits) is int and 0 < job.splits <= MAX_SPLITS):
        raise ShufflelabError(f"splits must be from 1 to {MAX_SPLITS:,}, not {job.splits!r}.")
    given = {"mapper": _identity_mapper, "reducer": _identity_reducer, **job.functions}
    functions = {role: UserFunction.checked(role, one) for role, one in given.items()}
    if job.output is not None:
        runtime.committer.check_output(job.output, rerun)
    of_inputs = [make_splits(runtime.storage, one, job.splits, job.encoding) for one in job.inputs]
    splits = [split for some in of_inputs for split in some]
    conf = {name: str(value) for name, value in job.conf.items()}
    side_files = _gather_side_files(runtime.storage, job.files)
    directory = str(side_files.path) if side_files else None
    buffer_bytes = spill_bytes(conf) if reducers else None
    input_ends = tuple(itertools.accumulate(map(len, of_inputs)))
    classes = [] if all(isinstance(one, str) for one in job.inputs) else notebook_classes()
    tasks = PythonTasks(functions, job.encoding, directory, buffer_bytes, input_ends, classes)
    shuffle = None
    if reducers:
        layout = PairLayout(
            partitioner=functions.get("partitioner"), group_by=functions.get("group_by")
        )
        combiner = tasks if "combiner" in functions else None
        shuffle = Shuffle(layout, tasks, reducers, combiner, spill_bytes(conf))
    with runtime.committer.staging() as staging:
        writer = PairWriter(None if job.output is None else staging)
        details = CombinerCheck(tasks) if shuffle and shuffle.combiner else None
        run = _run(
            runtime, JobSpec(job.name, [Input(tasks, splits)], shuffle, writer, conf, details)
        )
        check_combiner(runtime, run)
        if job.output is not None:
            runtime.committer.publish_output(job.output, run.files(), staging, rerun)
    return Answer([pair_rows(run)], [run])


def _run(runtime: Runtime, spec: JobSpec) -> JobRun:
    try:
        return runtime.run(spec)
    except JobFailedError as error:
        # There will be no report to open, and print is how most people debug.
        if printed := error.attempt.output.log.splitlines()[-_LAST_PRINTED_LINES:]:
            error.args = ("\n".join([str(error), "The task's last output:", *printed]),)
        raise


def _reducers(job: PythonJob) -> int:
    """One, as in Hadoop; but a lone mapper is a map-only job unless reducers are asked for."""
    asked = job.reducers
    if asked is None:
        asked = job.conf.get("mapreduce.job.reduces")  # type: ignore[assignment]
        asked = int(asked) if isinstance(asked, str) and asked.isdigit() else asked
    if asked is None:
        return int(bool(job.functions.keys() - {"mapper", "setup", "cleanup"}))
    if not hasattr(asked, "__index__") or asked < 0:
        raise ShufflelabError(f"reducers must be a whole number, 0 for none, not {asked!r}.")
    return int(asked)


def _gather_side_files(storage: Storage, files: Iterable[str | os.PathLike[str]]) -> Scratch | None:
    """Hadoop's distributed cache: each file, local or in HDFS, lands in the tasks' directory."""
    directory = None
    for file in [os.fspath(one) for one in files]:
        directory = directory or Scratch()
        source, _, alias = (file, "", "") if os.path.isfile(file) else file.partition("#")
        target = directory.path / Path(alias or source).name
        filesystem, path = storage.resolve(source)
        if os.path.isfile(source):
            shutil.copy(source, target)
        elif filesystem.isfile(path):
            filesystem.get_file(path, str(target))
        else:
            raise ShufflelabError(f"The side file {source} is neither on this disk nor in HDFS.")
    return directory


def _identity_mapper(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    yield key, value


def _identity_reducer(key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    for value in values:
        yield key, value
