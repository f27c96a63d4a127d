"""STREAM: a relation's rows as lines, through a program."""

import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from shufflelab_engine.dataflow.external import piped
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.operators.step import Step
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.printing import line_of
from shufflelab_engine.pig.relations import Relation
from shufflelab_engine.pig.schema import declared_fields
from shufflelab_engine.pig.storage.records import DelimitedRecords, Layout
from shufflelab_engine.pig.storage.text import delimiter_of
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.process import Script
from shufflelab_engine.runtime.task import Task
from shufflelab_engine.scratch import Scratch


def stream(step: Step) -> Relation:
    _, through, declared = step.syntax
    options: Sequence[Syntax] = []
    if through.type == "NAME":
        if through not in step.alias.catalog.commands:
            raise PigError(1200, f"Undefined command-alias [{through}]. DEFINE it first.").at(
                through
            )
        _, through, *options = step.alias.catalog.commands[through].children
    command = through[1:-1].strip()
    delimiters, files = {"input": "\t", "output": "\t"}, dict[str, str]()
    redirected: dict[str, str] = {}
    for word, *items in (option.children for option in options):
        for target, using, _ in (item.children for item in items):
            if word.lower() in delimiters:
                if target.type == "STRING":
                    redirected.setdefault(word.lower(), shlex.quote(unquote(target)))
                delimiters[word.lower()] = delimiter_of(step.alias.catalog.spec(using).options)
            elif word.lower() in ("ship", "cache"):
                path, _, link = unquote(target).partition("#")
                place = step.alias.workspace.storage.uri(step.alias.workspace.url(path))
                files[link or posixpath.basename(path)] = path if word.lower() == "ship" else place
    script = Script(
        _arguments(_redirected(command, redirected)),
        _ship(step, command, files),
        how_to_ship="SHIP('{}')",
    )
    layout = Layout(declared_fields(declared) if declared else (), leading=0)
    parse = partial(_parse, layout, delimiters["output"])
    line = line_of(step.input.row, delimiters["input"])
    plan = piped(step.input.plan, line, script, layout.columns, parse)
    function = partial(_in_pigs_words, command, plan.function)
    return layout.relation(replace(plan, function=function, label=step.label))


def _redirected(command: str, files: dict[str, str]) -> str:
    """A command may ask for its input in a file, and leave its output in one."""
    if "output" in files:
        command = f"({command}) >&2 && cat -- {files['output']}"
    return f"cat > {files['input']} && ({command})" if "input" in files else command


def _arguments(command: str) -> list[str]:
    """Pig hands the command to bash. A simple one runs without, so it needs no chmod."""
    try:
        return (
            ["bash", "-c", command] if re.search(r"[|&;<>$*?~(]", command) else shlex.split(command)
        )
    except ValueError as error:
        raise PigError(1200, f"Cannot read the command `{command}`: {error}.") from None


def _ship(step: Step, command: str, files: dict[str, str]) -> str:
    """Pig also ships, unasked, a script that the command names."""
    workspace = step.alias.workspace
    for word in re.findall(r"[\w.][\w./-]*", command):
        name = word.removeprefix("./")
        if "/" not in name and len(name) < 200 and (workspace.directory / name).is_file():
            files.setdefault(name, name)
    step.alias.shipped = shipped = Scratch()
    for name, path in files.items():
        (shipped.path / posixpath.basename(name)).write_bytes(workspace.read(path, "shipped file"))
        (shipped.path / posixpath.basename(name)).chmod(0o700)
    return str(shipped.path)


def _parse(layout: Layout, delimiter: str, lines: Lines) -> pa.Table:
    return layout.table(DelimitedRecords(lines, delimiter), range(len(layout.columns)))


def _in_pigs_words(
    command: str, function: Callable[[Tables, Task], Tables], tables: Tables, task: Task
) -> Tables:
    try:
        yield from function(tables, task)
    except ShufflelabError as error:
        hadoops = r"^PipeMapRed.*failed with code (\d+)\nCommand: .*"
        text = re.sub(
            hadoops, lambda found: f"'{command}' failed with exit status: {found[1]}", str(error)
        )
        raise ShufflelabError(text) from None
