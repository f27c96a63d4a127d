"""`pig`: a script from a file or the command line, or the Grunt prompt."""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import NoReturn

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.table import run_captured
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.interpreter import Interpreter
from shufflelab_engine.pig.script import statements
from shufflelab_engine.pig.session import PigSession
from shufflelab_engine.pig.workspace import Workspace
from shufflelab_engine.runtime.answer import Rows

_VERSION = "Apache Pig version 0.17.0\nSimulated by shufflelab, with no JVM."
_MODES = ("local", "mapreduce", "mr", "tez", "tez_local", "spark", "spark_local")
_JOB_FAILED, _ILLEGAL_ARGUMENTS, _SCRIPT_FAILED = 2, 4, 6
_JOB_ERRORS = (1002, 1066, 2118)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise argparse.ArgumentError(None, message)


def _parser() -> _Parser:
    parser = _Parser("pig", add_help=False, allow_abbrev=False, color=False)

    def add(names: str, **options: object) -> None:
        short, long = names.split()
        parser.add_argument(short, f"-{long}", f"--{long}", **options)  # type: ignore[arg-type]

    parser.add_argument("script", nargs="?", help="with none, statements come from the input")
    add("-x exectype", type=str.lower, choices=_MODES, help="local modes use the host's files")
    add("-f file", help="the script")
    add("-e execute", nargs=argparse.REMAINDER, help="the statements to run")
    add("-p param", action="append", default=[], metavar="NAME=VALUE")
    add("-m param_file", action="append", default=[], metavar="FILE")
    add("-P propertyFile", action="append", default=[], metavar="FILE")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="as SET does")
    add("-c check", action="store_true", help="only check the script")
    add("-r dryrun", action="store_true", help="print the script with its parameters filled in")
    add("-M no_multiquery", action="store_true", help="run each STORE by itself")
    add("-i version", action="store_true")
    add("-h help", action="store_true")
    # These steer Java's logging and Pig's optimiser, and change no answer.
    for names in ("-4 log4jconf", "-d debug", "-l logfile", "-t optimizer_off"):
        add(names, help=argparse.SUPPRESS)
    for names in ("-b brief", "-v verbose", "-w warning", "-F stop_on_failure", "-N no_fetch"):
        add(names, action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("-useHCatalog", action="store_true", help=argparse.SUPPRESS)
    return parser


def main(call: Invocation) -> int:
    parser = _parser()
    try:
        options = parser.parse_args(call.arguments)
    except argparse.ArgumentError as error:
        call.warn(f"pig: {error}. `pig -help` lists the options.")
        return _ILLEGAL_ARGUMENTS
    if options.help or options.version:
        call.print(parser.format_help().rstrip() if options.help else _VERSION)
        return 0
    try:
        return _run(call, options)
    except PigError as error:
        call.log("org.apache.pig.tools.grunt.Grunt", str(error), "ERROR")
        return _JOB_FAILED if error.code in _JOB_ERRORS else _SCRIPT_FAILED


def _run(call: Invocation, options: argparse.Namespace) -> int:
    def show(output: str | Rows) -> None:
        call.print(output if isinstance(output, str) else output.text(), end="")

    is_local = (options.exectype or "").endswith("local")
    workspace = Workspace(call.parts.storage, call.directory, is_local, "", call.environment)
    command = partial(
        run_captured, call.parts, directory=call.directory, environment=call.environment
    )
    session = PigSession(call.parts.runtime, command, workspace)
    pig = session.interpreter(show, log=call.warn)
    _configure(pig, options)
    path = options.file or options.script
    if not path and not options.execute:
        return _grunt(call, pig)
    script = workspace.read_text(path, "script") if path else " ".join(options.execute)
    if options.dryrun:
        for statement in pig.parameters.preprocess(script, path or ""):
            call.print(statement.text.strip() + ";")
        return 0
    pig.only_checks = options.check
    pig.run(script, path or "")
    if options.check:
        call.warn(f"{path or 'The script'} syntax OK")
    return 0


def _configure(pig: Interpreter, options: argparse.Namespace) -> None:
    read = pig.definitions.workspace.read_text
    lines = [line for path in options.propertyFile for line in read(path, "file").splitlines()]
    for setting in [*lines, *options.D, *["opt.multiquery=false"] * options.no_multiquery]:
        name, is_setting, value = setting.partition("=")
        if is_setting and not name.startswith("#"):
            pig.definitions.properties.set(name.strip(), value.strip())
    for path in options.param_file:
        pig.parameters.read_file(read(path, "parameter file"))
    for assignment in options.param:
        pig.parameters.assign(assignment)


def _grunt(call: Invocation, pig: Interpreter) -> int:
    """A mistake costs only its own statement."""
    status, pig.is_prompt = 0, True
    for text in _entries(call):
        try:
            pig.run(text)
        except (ShufflelabError, OSError) as error:
            call.log("org.apache.pig.tools.grunt.Grunt", str(error), "ERROR")
            status = 0 if call.interactive else _SCRIPT_FAILED
        if pig.has_quit:
            break
    return status


def _entries(call: Invocation) -> Iterator[str]:
    """Lines, gathered until their last statement is complete."""
    text = ""
    while True:
        if call.interactive:
            call.print(">> " if text else "grunt> ", end="")
        line = call.stdin.readline().decode(errors="replace")
        text += line
        if not line or all(statement.complete for statement in statements(text)):
            yield text
            text = ""
        if not line:
            return
