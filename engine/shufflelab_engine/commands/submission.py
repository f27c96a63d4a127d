"""What every job command does: find its input, follow the job on stderr, and commit the output."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from shufflelab_engine.commands.dfs.shell import Shell, UsageError
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.events import Note
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.formats.storage import MissingInputError, split_path_list
from shufflelab_engine.hdfs.blocks import Staging
from shufflelab_engine.mapreduce.combiner_check import check_combiner
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import JobSpec
from shufflelab_engine.runtime.record import (
    Attempt,
    AttemptEnded,
    JobEnded,
    JobRun,
    JobStarted,
)
from shufflelab_engine.settings import block_size_setting, replication_setting, switch
from shufflelab_engine.yarn.applications import counters_report

_JOB = "mapreduce.Job"


def location(call: Invocation, conf: Mapping[str, str], text: str) -> str:
    """A path as typed, but with a local one made absolute from the caller's directory."""
    try:
        place = Shell(call, call.name, conf).place(text)
    except UsageError as error:
        raise ShufflelabError(str(error)) from None
    return text if place.in_hdfs else place.uri


def input_files(call: Invocation, conf: Mapping[str, str], paths: Iterable[str]) -> list[InputFile]:
    patterns = [location(call, conf, path) for listed in paths for path in split_path_list(listed)]
    recursive = switch(conf, "mapreduce.input.fileinputformat.input.dir.recursive")
    storage, files = call.parts.storage, list[InputFile]()
    for pattern in patterns:
        try:
            files += storage.input_files([pattern], recursive)
        except MissingInputError:
            if not set(pattern) & set("*?[{"):
                raise
            raise ShufflelabError(f"Input Pattern {storage.uri(pattern)} matches 0 files") from None
    call.log("mapred.FileInputFormat", f"Total input files to process : {len(files)}")
    return files


def check_output(call: Invocation, output: str) -> None:
    call.parts.committer.check_output(output)
    if call.parts.storage.resolve(output)[0] is call.parts.hdfs:
        call.parts.namenode.journal.check_writable(f"create directory {output}")


def submit(
    call: Invocation, conf: Mapping[str, str], output: str, build: Callable[[Staging], JobSpec]
) -> None:
    parts, replication = call.parts, replication_setting(conf)
    with parts.namenode.staging(block_size_setting(conf)) as staging, monitoring(call):
        run = parts.runtime.run(build(staging))
        check_combiner(parts.runtime, run)
        with parts.home.transaction():
            parts.committer.publish_output(output, run.files(), staging)
            filesystem, path = parts.storage.resolve(output)
            if replication and filesystem is parts.hdfs:
                for file in parts.namenode.children(path):
                    parts.namenode.set_replication(file.path, replication)
                parts.lifecycle.settle()
    notes = [one for a in run.attempts for one in a.output.remarks if isinstance(one, Note)]
    for note in {note.kind: note for note in notes}.values():
        parts.events.emit(note)


@contextmanager
def monitoring(call: Invocation) -> Iterator[None]:
    """Log the jobs that this thread starts, as Hadoop's client does."""
    thread, shown = threading.get_ident(), dict[JobRun, str]()

    def show_progress(run: JobRun) -> None:
        maps = 100 * len(run.maps) // len(run.splits) if run.splits else 100
        text = f" map {maps}% reduce {100 * len(run.reduces) // (run.reducers or 1)}%"
        if shown.get(run) != text:
            shown[run] = text
            call.log(_JOB, text)

    def on_event(event: object) -> None:
        match event:
            case JobStarted(run) if threading.get_ident() == thread:
                _log_start(call, run)
                show_progress(run)
            case AttemptEnded(run, attempt) if run in shown:
                if attempt.outcome == "failed":
                    call.log(_JOB, f"Task Id : {run.attempt_id(attempt)}, Status : FAILED")
                show_progress(run)
            case JobEnded(run) if run in shown:
                call.log(_JOB, f"Job {run.id} {_ending(run)}")
                call.log(_JOB, counters_report(counters.listed(run.counters)))

    with call.parts.events.listening(on_event):
        yield


def _log_start(call: Invocation, run: JobRun) -> None:
    call.log("mapreduce.JobSubmitter", f"number of splits:{len(run.splits)}")
    application = run.id.replace("job", "application")
    call.log("impl.YarnClientImpl", f"Submitted application {application}")
    call.log(_JOB, f"Running job: {run.id}")


def _ending(run: JobRun) -> str:
    failures: list[Attempt] = [one for one in run.attempts if one.outcome == "failed"]
    if run.state == "succeeded":
        return "completed successfully"
    if run.state == "killed" or not failures:
        return f"failed with state {run.state.upper()}"
    task = run.attempt_id(failures[-1]).replace("attempt", "task").rpartition("_")[0]
    maps = int(failures[-1].kind == "map")
    return (
        f"failed with state FAILED due to: Task failed {task}\n"
        f"Job failed as tasks failed. failedMaps:{maps} failedReduces:{1 - maps}"
    )
