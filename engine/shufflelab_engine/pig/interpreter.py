"""Running a script's statements, in order. STOREs wait, so that they can share their work."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from subprocess import CompletedProcess

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.events import Note
from shufflelab_engine.pig import grunt
from shufflelab_engine.pig.aliases import Alias
from shufflelab_engine.pig.definitions import Definitions
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.execution import Execution, Log
from shufflelab_engine.pig.macros import MacroCall, macro_call, macro_definition
from shufflelab_engine.pig.parameters import Parameters
from shufflelab_engine.pig.parser import parse, unquote
from shufflelab_engine.pig.properties import Properties
from shufflelab_engine.pig.script import Statement
from shufflelab_engine.pig.storage import STORERS, Paths, instantiate
from shufflelab_engine.pig.stores import Store
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.loop import Runtime

type Command = Callable[[Sequence[str]], CompletedProcess[str]]

MAX_INCLUDES = 30
MAX_STATEMENTS = 20_000


class Interpreter:
    """One call's worth of work on the definitions. What Pig would print goes to `show`."""

    def __init__(
        self,
        definitions: Definitions,
        runtime: Runtime,
        command: Command,
        show: Callable[[str | Rows], None],
        rerun: bool = False,
        log: Log | None = None,
    ) -> None:
        self.definitions: Definitions = definitions
        self.show: Callable[[str | Rows], None] = show
        self.runtime, self.command = runtime, command
        self.execution = Execution(runtime, definitions.properties, rerun, log)
        self.parameters = Parameters({}, definitions.parameters, definitions.workspace.shell)
        self.has_quit = False
        self.is_prompt = False
        """Whether a wrong statement is refused at once, as Grunt refuses it."""
        self.only_checks = False
        """Whether to skip all that reads or changes files."""
        self._stores: list[Store] = []
        self._mistakes: list[PigError] = []
        self._includes: list[str] = []
        self._has_output = False
        self._statements = 0

    def run(self, script: str, origin: str = "") -> None:
        self._stores, self._mistakes, self._statements = [], [], 0
        self.include(script, origin, self.parameters)
        self.definitions.parameters.update(self.parameters.values)
        self.flush()
        # Pig overlooks a mistake in an alias that nothing uses, but a cell of definitions has no
        # other purpose than to be used later.
        for mistake in dict.fromkeys(self._mistakes):
            if not self._has_output:
                raise mistake
            self.runtime.events.emit(
                Note("unused-alias", f"An alias that nothing uses is wrong. {mistake}")
            )

    def include(self, script: str, origin: str, parameters: Parameters) -> None:
        if len(self._includes) > MAX_INCLUDES:
            raise PigError(1200, f"Scripts and macros nest up to {MAX_INCLUDES} deep.")
        outer, self.parameters = self.parameters, parameters
        self._includes.append(origin)
        try:
            for statement in list(parameters.preprocess(script, origin)):
                if self.has_quit:
                    break
                with statement.blamed():
                    self._execute(statement)
        finally:
            self._includes.pop()
            self.parameters = outer

    def checker(self) -> Interpreter:
        """One that starts from the same definitions, and neither runs, prints nor changes them."""
        own = self.definitions
        copy = replace(own, aliases=dict(own.aliases), macros=dict(own.macros), history=[])
        copy.properties = Properties(dict(own.properties.values))
        checker = Interpreter(copy, self.runtime, self.command, lambda _: None)
        checker.only_checks, checker.parameters = True, self.parameters
        checker._includes = list(self._includes)
        return checker

    def target(self, name: str) -> Alias:
        """The alias that a command is to show."""
        return self._used(self.definitions.find(name))

    def flush(self) -> None:
        if self._stores and not self.only_checks:
            self.execution.store(self.take_stores())

    def take_stores(self) -> list[Store]:
        stores, self._stores = self._stores, []
        return stores

    def _execute(self, statement: Statement) -> None:
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            raise PigError(
                1200, f"A script and its macros have up to {MAX_STATEMENTS:,} statements."
            )
        if statement.command:
            grunt.run_command(self, statement)
            return
        if macro := macro_definition(statement.text):
            self.definitions.macros[macro.name] = macro
        elif call := macro_call(statement.text):
            self._expand(call)
        else:
            self._obey(parse(statement.text, statement.line, statement.column), statement)
        if len(self._includes) == 1:
            self.definitions.history.append(statement.text.strip() + ";")

    def _obey(self, syntax: Syntax, statement: Statement) -> None:
        definitions, catalog = self.definitions, self.definitions.catalog
        defined: list[Alias] = []
        if any(self._awaits_store(str(load.children[0])) for load in syntax.find_data("load")):
            self.flush()
        match syntax:
            case Syntax("assign", [name, relation]):
                defined = [definitions.relation(str(name), relation, statement)]
            case Syntax("assign_last", [relation]):
                defined = [
                    definitions.relation(
                        f"____RESERVED____{next(definitions.numbers)}", relation, statement
                    )
                ]
            case Syntax("split", [source, *branches]):
                defined = definitions.split(source, branches, statement)
            case Syntax("assertion"):
                defined = [definitions.assertion(syntax, statement)]
            case Syntax("store", [_, source, path, using, _]):
                self._store(definitions.input(source, statement), unquote(path), using, statement)
            case Syntax("define_function", [name, function]):
                specs = {**catalog.defined, str(name): catalog.spec(function)}
                definitions.catalog = replace(catalog, defined=specs)
            case Syntax("define_command", [name, *_]):
                commands = {**catalog.commands, str(name): syntax}
                definitions.catalog = replace(catalog, commands=commands)
        mistakes = [alias.error for alias in defined if alias.error]
        if mistakes and self.is_prompt:
            raise mistakes[0]
        self._mistakes += mistakes
        for alias in defined:
            definitions.aliases[alias.name] = definitions.last = alias

    def _store(self, alias: Alias, path: str, using: Syntax | None, statement: Statement) -> None:
        if not path.strip():
            raise PigError(6000, "Can not create a Path from an empty string.")
        storer = instantiate(self.definitions.catalog.spec(using), STORERS)
        store = Store(self._used(alias), self.definitions.workspace.url(path), storer, statement)
        store.plan(alias.relation)
        self._stores.append(store)
        if not self.definitions.properties.multiquery:
            self.flush()

    def _used(self, alias: Alias) -> Alias:
        self._has_output = True
        if alias.error:
            raise alias.error
        return alias

    def _awaits_store(self, path: str) -> bool:
        """Whether a LOAD may read what a waiting STORE writes."""
        storage = self.runtime.storage
        urls = Paths(self.definitions.workspace, unquote(path)).urls if self._stores else []
        fixed = (re.split(r"[*?\[{]", storage.uri(url))[0] for url in urls)
        written = [storage.uri(store.url) for store in self._stores]
        return any(a.startswith(b) or b.startswith(a) for a in fixed for b in written)

    def _expand(self, call: MacroCall) -> None:
        macros = self.definitions.macros
        if call.name not in macros:
            raise PigError(
                1200,
                f"Cannot expand macro '{call.name}'. Reason: Macro must be defined before "
                f"expansion.{did_you_mean(call.name, macros)}",
            )
        macro, origin = macros[call.name], f"macro {call.name}"
        if origin in self._includes:
            raise macro.failure("Macro can't be defined circularly.")
        body = macro.masked_body(next(self.definitions.numbers))
        self.include(body, origin, self.parameters.within(macro.bindings(call)))
