"""Commands of the session: SET, dfs, !, added files, macros and functions."""

import posixpath
import subprocess
from collections.abc import Sequence

from shufflelab_engine.dataflow.expressions import Expr
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.configuration import DEFAULTS
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.execution import Execution
from shufflelab_engine.hive.functions.registry import Function
from shufflelab_engine.hive.parser.columns import column
from shufflelab_engine.hive.parser.queries import Parser
from shufflelab_engine.hive.planner.scope import Scope
from shufflelab_engine.hive.planner.translate import Translator, qualify
from shufflelab_engine.hive.statements.table import statement, verbatim
from shufflelab_engine.hive.syntax import Bound
from shufflelab_engine.hive.types import null
from shufflelab_engine.lifeline import run_tied
from shufflelab_engine.runtime.process import split_command


@verbatim("set")
def _set(execution: Execution, text: str) -> None:
    configuration = execution.configuration
    name, equals, value = (part.strip() for part in text.partition("="))
    if equals:
        configuration.set(name, value.replace("\\;", ";"))
    elif name in ("", "-v"):
        every = DEFAULTS | configuration.changed | configuration.variables
        execution.show(["set"], [[f"{name}={every[name]}"] for name in sorted(every)])
    elif len(name.split()) > 1:
        raise HiveError("SET takes name=value. Is the = or a ; missing?")
    else:
        found = configuration.substitution(name)
        execution.show(["set"], [[f"{name} is undefined" if found is None else f"{name}={found}"]])


@verbatim("reset")
def _reset(execution: Execution, text: str) -> None:
    execution.configuration.reset(text.split())


@verbatim("dfs")
def _dfs(execution: Execution, text: str) -> None:
    _report(execution, execution.context.command(["hdfs", "dfs", *split_command(text)]))


@verbatim("!")
def _program(execution: Execution, text: str) -> None:
    """As in Hive, there is no shell: no pipes and no globs."""
    context, words = execution.context, split_command(text)
    if not words:
        raise HiveError("! needs a program to run.")
    if words[0] in ("hdfs", "hadoop", "mapred", "yarn"):
        _report(execution, context.command(words))
        return
    done = run_tied(words, cwd=context.directory, env=context.environment)
    _report(execution, done)


def _report(execution: Execution, done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode:
        raise HiveError(
            done.stderr.strip() or f"The command failed with exit code {done.returncode}."
        )
    execution.outputs += [done.stdout] if done.stdout else []


@verbatim("add")
def _add(execution: Execution, text: str) -> None:
    context, (kind, paths) = execution.context, _resources(text)
    if kind == "archive":
        raise HiveError("ADD ARCHIVE is not supported. ADD FILE takes a directory.")
    if kind == "jar":
        context.note(
            "ignored-jar", "ADD JAR has no effect: the CSV, JSON and regex SerDes are built in."
        )
        return
    for path in paths:
        url = context.anywhere(path)
        filesystem, plain = context.storage.resolve(url)
        if not filesystem.exists(plain):
            raise HiveError(f"{plain} does not exist.")
        context.added_files[posixpath.basename(plain)] = url


@verbatim("list")
def _list(execution: Execution, text: str) -> None:
    urls = execution.context.added_files.values() if _resources(text)[0] == "file" else ()
    execution.show(["resource"], [[url.removeprefix("file://")] for url in urls])


@statement("delete file", "delete files", "delete jar", "delete jars")
def _delete(execution: Execution, parser: Parser) -> None:
    (kind, paths), added = (
        _resources(parser.text[parser.ahead(1).at :]),
        execution.context.added_files,
    )
    for name in [*map(posixpath.basename, paths or added)] if kind == "file" else ():
        added.pop(name, None)


def _resources(text: str) -> tuple[str, Sequence[str]]:
    kind, *paths = split_command(text) or [""]
    if (kind := kind.lower().removesuffix("s")) not in ("file", "jar", "archive"):
        raise HiveError("Expected FILE, JAR or ARCHIVE.")
    return kind, paths


@statement("create temporary macro")
def _create_macro(execution: Execution, parser: Parser) -> None:
    parser.expect("create temporary macro")
    name, context = parser.identifier(), execution.context
    parameters = () if parser.accept("( )") else parser.bracketed(lambda: column(parser))
    body = parser.last(parser.expression())
    # It calls the functions as they are now, so that it can never call itself.
    translate = Translator(context, dict(context.functions))

    def build(*args: Expr) -> Expr:
        given = {p.name: Bound(cast(arg, p.type)) for p, arg in zip(parameters, args, strict=True)}
        return translate(qualify(body, Scope(()), given))

    build(*(null(parameter.type) for parameter in parameters))
    context.functions[name] = Function(name, build, 0, [p.name for p in parameters])


@statement("create function", "create temporary function")
def _create_function(execution: Execution, parser: Parser) -> None:
    raise HiveError(
        "CREATE FUNCTION names a Java class, which is not supported. Write it in Python and call "
        "cluster.register_function(name, function), or use TRANSFORM."
    )


@statement("drop function", "drop temporary function", "drop temporary macro")
def _drop_function(execution: Execution, parser: Parser) -> None:
    parser.expect("drop function", "drop temporary function", "drop temporary macro")
    parser.accept("if exists")
    name = parser.last(parser.identifier())
    execution.context.functions.pop(name, None)
