"""`hive`: statements from the command line or a file, or its prompt."""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NoReturn

from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.table import PROGRAMS, call_handler, run_captured
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive.parser.script import is_complete, statements
from shufflelab_engine.hive.session import HiveSession, Outcome
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.record import JobFailedError, JobRun

VERSION = "Hive 3.1.3\nSimulated by shufflelab, with no JVM."
_GOODBYES = ("quit", "exit", "!quit", "!q", "!exit")


class Options(argparse.ArgumentParser):
    """Those that hive and beeline share."""

    def __init__(self, program: str) -> None:
        super().__init__(program, add_help=False, allow_abbrev=False, color=False)
        self.add_argument("-e", action="append", default=[], metavar="STATEMENTS")
        self.add_argument("-f", metavar="FILE", help="a script, local or as a URL such as hdfs:///")
        self.add_argument("-i", action="append", default=[], metavar="FILE", help="run this first")
        for names in (
            ("--hiveconf", "-hiveconf"),
            ("--hivevar", "-hivevar", *("-d", "--define") * (program == "hive")),
        ):
            self.add_argument(*names, action="append", default=[], metavar="NAME=VALUE")
        self.add_argument("-H", "-h", "--help", "-help", action="store_true")
        self.add_argument("--version", action="store_true")

    def error(self, message: str) -> NoReturn:
        raise ShufflelabError(f"{message}. `{self.prog} --help` lists the options.")


class Shell:
    """Runs what the options name. A subclass may print it another way."""

    def __init__(self, call: Invocation, options: argparse.Namespace) -> None:
        self.call, self.options, self.has_quit = call, options, False
        command = partial(
            run_captured, call.parts, directory=call.directory, environment=call.environment
        )
        self.session = HiveSession(call.parts.runtime, command, call.directory, call.environment)
        self.context = self.session.context

    def run(self) -> int:
        options = self.options
        with closing(self.session):
            for prefix, assignments in (("", options.hiveconf), ("hivevar:", options.hivevar)):
                for name, _, value in (assignment.partition("=") for assignment in assignments):
                    self.context.configuration.set(prefix + name, value)
            scripts = [
                *map(self.context.read_script, options.i),
                *options.e,
                *map(self.context.read_script, filter(None, [options.f])),
            ]
            for script in scripts:
                if status := self._run_script(script):
                    return status
            if options.e or options.f:
                return 0
            # At the prompt, a mistake costs only its own statements.
            statuses = [self._run_script(entry) for entry in self._entries()]
            return 0 if self.call.interactive else max(statuses, default=0)

    def prompt(self) -> str:
        shows_database = self.context.configuration.flag("hive.cli.print.current.db")
        return "hive" + f" ({self.context.database})" * shows_database

    def prepared(self, script: str) -> str:
        return script

    def show(self, outcome: Outcome, seconds: float) -> None:
        call, silent = self.call, self.options.silent
        if self.options.verbose:
            call.print(outcome.text)
        is_command = (
            outcome.text.split()[0].lower().startswith(("set", "reset", "dfs", "!", "add", "list"))
        )
        if not (silent or is_command):
            call.warn("\n".join([*_job_lines(outcome.runs), "OK"]))
        for output in outcome.outputs:
            call.print(output if isinstance(output, str) else output.text(), end="")
        if not (silent or is_command):
            rows = sum(output.count for output in outcome.outputs if isinstance(output, Rows))
            call.warn(
                f"Time taken: {seconds:.3f} seconds" + f", Fetched: {rows} row(s)" * bool(rows)
            )

    def fail(self, error: ShufflelabError) -> int:
        """The exit status, or 0 to go on."""
        self.call.warn(f"FAILED: {error}")
        if self.context.configuration.flag("hive.cli.errors.ignore"):
            return 0
        return 2 if isinstance(error, JobFailedError) else 1

    def _run_script(self, script: str) -> int:
        for statement in statements(self.prepared(script)):
            self.has_quit = self.has_quit or statement.text.lower() in _GOODBYES
            if self.has_quit:
                break
            started = time.perf_counter()
            try:
                for outcome in self.session.execute(statement, {}):
                    self.show(outcome, time.perf_counter() - started)
                    started = time.perf_counter()
            except ShufflelabError as error:
                if status := self.fail(error):
                    return status
        return 0

    def _entries(self) -> Iterator[str]:
        """Lines, gathered until their last statement has its semicolon."""
        text = ""
        while not self.has_quit:
            if self.call.interactive:
                self.call.print(
                    (" " * len(self.prompt()) if text else self.prompt()) + "> ", end=""
                )
            line = self.call.stdin.readline().decode(errors="replace")
            text += line
            if not line or is_complete(self.prepared(text)):
                yield text
                text = ""
            if not line:
                return


def main(call: Invocation) -> int:
    if call.arguments[:1] == ["--service"]:
        return _service(call)
    parser = Options("hive")
    parser.add_argument("--database")
    parser.add_argument("-S", "--silent", action="store_true", help="print only the results")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each statement too")
    options = parser.parse_args(call.arguments)
    if options.help or options.version:
        call.print(parser.format_help().rstrip() if options.help else VERSION)
        return 0
    if options.e and options.f:
        parser.error("-e and -f cannot be used together")
    shell = Shell(call, options)
    if options.database:
        shell.context.database = shell.context.metastore.database(options.database.lower()).name
    return shell.run()


def _service(call: Invocation) -> int:
    _, name, *rest = [*call.arguments, ""] if len(call.arguments) < 2 else call.arguments
    if name in ("cli", "beeline"):
        return call_handler(PROGRAMS["hive" if name == "cli" else name], call.with_arguments(rest))
    if name not in ("metastore", "hiveserver2"):
        raise ShufflelabError(f"There is no service {name!r}.")
    call.warn(f"The {name} is always running here, so there is nothing to start.")
    return 0


def _job_lines(runs: Sequence[JobRun]) -> list[str]:
    lines = [
        f"Stage-Stage-{number}: Map: {len(run.splits)}  "
        + f"Reduce: {run.reducers}  " * bool(run.reducers)
        + f" HDFS Read: {run.counters[counters.HDFS_BYTES_READ]}"
        + f" HDFS Write: {run.counters[counters.HDFS_BYTES_WRITTEN]} SUCCESS"
        for number, run in enumerate(runs, 1)
    ]
    return [f"Total jobs = {len(runs)}", "MapReduce Jobs Launched: ", *lines] if runs else []
