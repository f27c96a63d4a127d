"""Grunt's commands: all that a script can say besides Pig Latin."""

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from shufflelab_engine.pig import file_commands
from shufflelab_engine.pig.aliases import Alias
from shufflelab_engine.pig.definitions import Definitions
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.explain import explain
from shufflelab_engine.pig.illustrate import illustrate
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.schema import TupleType
from shufflelab_engine.pig.script import QUOTED, Statement
from shufflelab_engine.pig.udfs import load_udfs

if TYPE_CHECKING:
    from shufflelab_engine.pig.interpreter import Interpreter

_PYTHON_ENGINES = ("jython", "streaming_python", "JythonScriptEngine", "PythonScriptEngine")
_REGISTER = re.compile(rf"({QUOTED}|\S+)(?:\s+using\s+(\S+))?(?:\s+as\s+(\w+))?", re.IGNORECASE)
_HELP = """\
Commands:
<pig latin statement>;
File system commands:
    fs <fs arguments>    cat, cd, copyFromLocal, copyToLocal, cp, ls, mkdir, mv, pwd, rm, rmf
Diagnostic commands:
    describe <alias>[::<alias>]    explain <alias>    illustrate <alias>    dump <alias>
Utility commands:
    exec [-param <name>=<value>] [-param_file <file>] <script>    (run keeps the script's aliases)
    sh <shell command>    set <key> <value>    register <file>    aliases    history    quit
"""


def run_command(pig: Interpreter, statement: Statement) -> None:
    name = statement.command or ""
    if name in _COMMANDS:
        _COMMANDS[name](pig, statement.arguments)
    elif not pig.only_checks:
        pig.flush()
        if name == "sh":
            pig.show(pig.definitions.workspace.shell(statement.arguments))
        else:
            file_commands.run(pig, name, words(statement.arguments))


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise PigError(1000, f"Error during parsing. {error}.") from None


def _alias_name(text: str) -> str:
    found = re.fullmatch(r"\(?\s*([\w:@]*)\s*\)?", text)
    if not found:
        raise PigError(
            1000, f'Error during parsing. Encountered "{text:.60}" in place of one alias.'
        )
    return found[1]


def _dump(pig: Interpreter, text: str) -> None:
    alias = pig.target(_alias_name(text))
    pig.flush()
    if not pig.only_checks:
        pig.show(pig.execution.dump(alias))


def _describe(pig: Interpreter, text: str) -> None:
    name, _, nested = _alias_name(text).partition("::")
    alias = pig.target(name)
    row, title = TupleType(alias.relation.row.schema), alias.name
    if nested:
        if nested not in alias.nested:
            raise PigError(1113, f"Unable to describe schema for nested expression {nested}.")
        row, title = alias.nested[nested], f"{title}::{nested}"
    pig.show(f"{title}: {{{row.inside}}}\n" if row.fields else f"Schema for {title} unknown.\n")


def _explain(pig: Interpreter, text: str) -> None:
    pig.show(explain(_targets(pig, text), pig.definitions.properties))


def _illustrate(pig: Interpreter, text: str) -> None:
    targets = _targets(pig, text)
    pig.flush()
    for alias, _ in () if pig.only_checks else targets:
        pig.show(illustrate(alias, pig.definitions.properties))


def _targets(pig: Interpreter, text: str) -> list[tuple[Alias, str]]:
    """An alias, or else what the `-script` stores, each with where it goes."""
    arguments = [word for word in words(text) if word != "-brief"]
    if unknown := {"-dot", "-xml", "-out"}.intersection(arguments):
        raise PigError(1000, f"{min(unknown)} is not supported: the plans are printed as text.")
    if "-script" not in arguments:
        return [(pig.target(_alias_name(" ".join(arguments))), "fakefile")]
    name = arguments.pop() if len(arguments) % 2 else ""
    checker = pig.checker()
    _run(checker, shlex.join(word for word in arguments if word != "-script"))
    stores = [(store.alias, store.url) for store in checker.take_stores()]
    return stores if stores and not name else [(checker.target(name), "fakefile")]


def _set(pig: Interpreter, text: str) -> None:
    properties = pig.definitions.properties
    name, value = [*re.split(r"\s*=\s*|\s+", text, maxsplit=1), ""][:2]
    if not name:
        pig.show("".join(f"{key}={one}\n" for key, one in sorted(properties.values.items())))
    elif not value:
        pig.show(
            f"{name}={properties.values[name]}\n"
            if name in properties.values
            else f"{name} is not defined\n"
        )
    else:
        properties.set(_bare(name), _bare(value))


def _bare(text: str) -> str:
    return unquote(text) if len(text) > 1 and text[0] == text[-1] in "'\"" else text


def _register(pig: Interpreter, text: str) -> None:
    """A jar is accepted: the piggybank is built in, and any other class is refused when called."""
    if not (found := _REGISTER.fullmatch(text)):
        raise PigError(1000, "Write REGISTER 'udfs.py' USING jython AS udfs;")
    path, engine, namespace = _bare(found[1]), found[2], found[3]
    if not engine and not path.endswith(".py"):
        return
    if engine and engine.rpartition(".")[2] not in _PYTHON_ENGINES:
        raise PigError(
            1070, f"UDFs in {engine} cannot run here. Write them in Python, USING jython."
        )
    definitions = pig.definitions
    source = definitions.workspace.read(path, "UDF file")
    functions = load_udfs(
        source, definitions.workspace.directory / path, "jython" in (engine or "").lower()
    )
    named = {f"{namespace}.{name}" if namespace else name: f for name, f in functions.items()}
    registered = {**definitions.catalog.registered, **named}
    definitions.catalog = replace(definitions.catalog, registered=registered)


def _import(pig: Interpreter, text: str) -> None:
    path = _bare(text)
    pig.include(pig.definitions.workspace.read_text(path, "macro file"), path, pig.parameters)


def _run(pig: Interpreter, text: str) -> None:
    parameters, arguments, path = pig.parameters.within({}), iter(words(text)), ""
    workspace = pig.definitions.workspace
    for word in arguments:
        if word in ("-param", "-p"):
            parameters.assign(next(arguments, ""))
        elif word in ("-param_file", "-m"):
            parameters.read_file(workspace.read_text(next(arguments, ""), "parameter file"))
        else:
            path = word
    pig.include(workspace.read_text(path, "script"), posixpath.basename(path), parameters)
    pig.flush()


def _exec(pig: Interpreter, text: str) -> None:
    """Alone, it runs the waiting STOREs. A script that it names has aliases of its own."""
    pig.flush()
    if text:
        outer = pig.definitions
        pig.definitions = Definitions(outer.workspace, outer.catalog, outer.properties)
        try:
            _run(pig, text)
        finally:
            pig.definitions = outer


def _history(pig: Interpreter, text: str) -> None:
    lines = enumerate(pig.definitions.history, 1)
    pig.show("".join(f"{line}\n" if text == "-n" else f"{n}   {line}\n" for n, line in lines))


def _quit(pig: Interpreter, _: str) -> None:
    pig.has_quit = True


_COMMANDS: dict[str, Callable[[Interpreter, str], None]] = {
    "dump": _dump,
    "describe": _describe,
    "explain": _explain,
    "illustrate": _illustrate,
    "set": _set,
    "register": _register,
    "import": _import,
    "run": _run,
    "exec": _exec,
    "history": _history,
    "quit": _quit,
    "aliases": lambda pig, _: pig.show(f"aliases: [{', '.join(pig.definitions.aliases)}]\n"),
    "help": lambda pig, _: pig.show(_HELP),
    "clear": lambda pig, _: None,
}
