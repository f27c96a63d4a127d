"""`%%mapreduce --java`: compile one source text, and run its main class on an input and output."""

import json
import os
import posixpath
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.events import Note
from shufflelab_engine.java import toolchain
from shufflelab_engine.java.history import FAILURES, LogRecord, without_library_frames
from shufflelab_engine.java.jvm import Console, Program, run_program
from shufflelab_engine.java.part_files import part_rows
from shufflelab_engine.parts import Parts
from shufflelab_engine.runtime.answer import Answer, Rows
from shufflelab_engine.runtime.record import JobRun
from shufflelab_engine.scratch import Scratch

_NOT_CODE = re.compile(
    r'''//.*|/\*[\s\S]*?\*/|"""[\s\S]*?"""|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*\''''
)
_DECLARATIONS = re.compile(
    r"(?<![\w.])(?:class|interface|enum|record)\s+(?P<type>[\w$]+)(?=\s*[{(<]|\s+\w)"
    r"|\bvoid\s+main\s*\(|[{}]"
)
_PRINTED_BYTES = 2**16
_SHOWN_LINES = 40


@dataclass(frozen=True)
class JavaJob:
    source: str
    input: Sequence[str]
    output: str | None
    reducers: int | None
    files: Sequence[str]
    conf: Mapping[str, str]


def run_java_job(parts: Parts, job: JavaJob, rerun: bool) -> Answer:
    jars, tools = toolchain.hadoop_jars(), toolchain.jdk(os.environ)
    file_name, main_class = _names(job.source)
    conf = {**json.loads(parts.home.setting("site", "{}")), **job.conf}
    if job.reducers is not None:
        if not isinstance(job.reducers, int) or job.reducers < 0:
            raise ShufflelabError(
                f"reducers must be a whole number, 0 for none, not {job.reducers!r}."
            )
        conf["mapreduce.job.reduces"] = str(job.reducers)
    if job.files:
        conf["mapreduce.job.cache.files"] = ",".join(_side_file(parts, f) for f in job.files)
    if job.output is not None:
        if parts.storage.resolve(job.output)[0] is not parts.hdfs:
            raise ShufflelabError(f"A Java cell's output must be in HDFS, and {job.output} is not.")
        parts.committer.check_output(job.output, rerun)
    scratch = Scratch()
    source, classes = scratch.path / file_name, scratch.path / "classes"
    source.write_text(job.source, encoding="utf-8")
    libraries = [*jars, *filter(None, [os.environ.get("HADOOP_CLASSPATH")])]
    if errors := toolchain.compile_java(tools, [source], libraries, classes):
        errors = re.sub(
            rf"^{re.escape(str(source))}:(\d+): (error: )?", r"Line \1: ", errors, flags=re.M
        )
        raise ShufflelabError("\n".join(errors.splitlines()[:_SHOWN_LINES]))
    if not main_class:
        raise ShufflelabError(
            "The cell needs a driver: public static void main(String[] args). "
            "args holds each -i, and then -o."
        )
    with _output(parts, job.output, rerun) as output:
        inputs = [
            parts.storage.uri(path) if path.startswith("file:") else path for path in job.input
        ]
        # Side files are linked into the JVM's directory, so with those it gets one of its own.
        directory = scratch.path if job.files else Path.cwd()
        program = Program([main_class, *inputs, output], directory, os.environ, conf, [classes])
        printed, runs = _run(parts, program, file_name)
        rows = part_rows(parts.storage, output, runs)
    asked = conf.get("mapreduce.job.reduces")
    if asked and runs and all(str(run.reducers) != asked for run in runs):
        text = f"The driver sets the number of reducers itself, so {asked} was not used."
        parts.events.emit(Note("driver-setting", text))
    outputs: list[str | Rows] = [printed, *filter(None, [rows])]
    return Answer(outputs, runs)


def _names(source: str) -> tuple[str, str | None]:
    """The name that javac wants for the file, and the first class that has a main method."""
    code = _NOT_CODE.sub(" ", source)
    public, mains, declared = "Cell", [], None
    enclosing: list[str | None] = []
    for token in _DECLARATIONS.finditer(code):
        if token["type"]:
            declared = token["type"]
            if not enclosing and re.search(r"\bpublic\b[\w\s]*$", code[: token.start()]):
                public = declared
        elif token[0] == "{":
            enclosing.append(declared)
            declared = None
        elif token[0] == "}":
            del enclosing[-1:]
        else:
            mains.append("$".join(filter(None, enclosing)))
    package = re.match(r"\s*package\s+([\w.]+)\s*;", code)
    main = mains[0] if mains else None
    return f"{public}.java", f"{package[1]}.{main}" if package and main else main


def _side_file(parts: Parts, file: str) -> str:
    path, mark, alias = file.partition("#")
    if os.path.isfile(path):
        return Path(path).resolve().as_uri() + mark + alias
    if not parts.hdfs.isfile(path):
        raise ShufflelabError(f"The side file {path} is neither on this disk nor in HDFS.")
    return parts.storage.uri(path) + mark + alias


@contextmanager
def _output(parts: Parts, output: str | None, rerun: bool) -> Iterator[str]:
    """The driver writes the output itself, so an old one waits aside until it has succeeded."""
    hdfs, committer, unique = parts.hdfs, parts.committer, uuid.uuid4().hex[:8]
    if output is None:
        temporary = hdfs.absolute(f".java-{unique}")
        try:
            yield f"{temporary}/output"
        finally:
            committer.remove(temporary)
        return
    parent, name = posixpath.split(path := hdfs.absolute(output))
    aside = posixpath.join(parent, f"_{name}-before-{unique}")
    if replacing := committer.check_output(output, rerun):
        parts.namenode.rename(path, aside)
    try:
        yield output
    except BaseException:
        with parts.home.transaction():
            committer.remove(path)
            if replacing:
                parts.namenode.rename(aside, path)
        raise
    with parts.home.transaction():
        committer.remove(aside)
        committer.note_output(output, rerun, replacing)


def _run(parts: Parts, program: Program, file_name: str) -> tuple[str, list[JobRun]]:
    printed = bytearray()

    def keep(chunk: bytes) -> None:
        printed.extend(chunk)
        if len(printed) > _PRINTED_BYTES:
            printed[: -_PRINTED_BYTES // 2] = b"[Earlier output is left out.]\n"

    def log(record: LogRecord) -> None:
        heading = "" if record.logger == FAILURES else f"{record.level} {record.message}\n"
        keep(f"{heading}{record.exception}".encode(errors="replace"))

    status, runs = run_program(parts, program, Console(keep, keep, log))
    text = printed.decode(errors="replace")
    # Many drivers ignore what waitForCompletion returns, and exit with 0.
    failed = [run for run in runs if run.state != "succeeded"]
    if not status and not failed:
        return text and text.removesuffix("\n") + "\n", runs
    attempts = [one for run in failed for one in run.attempts if one.outcome == "failed"]
    if attempts:
        what = f"{attempts[0].kind.title()} task {attempts[0].index} failed."
    elif failed:
        what = f"The job {failed[0].spec.name} did not finish."
    else:
        what = f"The driver exited with status {status}."
    text = re.sub(rf"\({re.escape(file_name)}:(\d+)\)", r" (line \1)", without_library_frames(text))
    raise ShufflelabError("\n".join([what, *text.splitlines()[-_SHOWN_LINES:]]))
