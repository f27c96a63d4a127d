"""What a session has defined, and the statements that add to it."""

import itertools
from dataclasses import dataclass, field

from lark import Token

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.pig.aliases import Alias
from shufflelab_engine.pig.catalog import Catalog
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.macros import Macro
from shufflelab_engine.pig.planner import Checker, lower
from shufflelab_engine.pig.properties import Properties
from shufflelab_engine.pig.script import Statement
from shufflelab_engine.pig.workspace import Workspace
from shufflelab_engine.runtime.job import MAX_REDUCERS

MAX_PIPELINE = 300
_FOUND_WHILE_PARSING = (1070, 1200)
"""Pig reports any other mistake only when a script uses the alias."""


@dataclass
class Definitions:
    workspace: Workspace
    catalog: Catalog = field(default_factory=Catalog)
    properties: Properties = field(default_factory=Properties)
    aliases: dict[str, Alias] = field(default_factory=dict)
    macros: dict[str, Macro] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    history: list[str] = field(default_factory=list)
    last: Alias | None = None
    numbers: itertools.count[int] = field(default_factory=itertools.count)

    def find(self, name: str) -> Alias:
        """The alias that a command names."""
        if alias := self.last if name in ("", "@") else self.aliases.get(name):
            return alias
        hint = did_you_mean(name, self.aliases)
        raise PigError(1003, f"Unable to find an operator for alias {name}.{hint}")

    def split(self, source: Syntax, branches: list[Syntax], statement: Statement) -> list[Alias]:
        inputs = (self.input(source, statement),)
        tests = [branch.children[1] for branch in branches if branch.data == "branch"]
        if len(branches) - len(tests) > 1:
            raise PigError(1200, "SPLIT can have one OTHERWISE.")
        aliases = []
        for branch in branches:
            name, detail = branch.children
            is_test = branch.data == "branch"
            operator = (
                Syntax("filter", [source, detail])
                if is_test
                else Syntax("otherwise", [detail, *tests])
            )
            aliases.append(self._checked(str(name), operator, inputs, statement))
        return aliases

    def assertion(self, syntax: Syntax, statement: Statement) -> Alias:
        source = self.input(syntax.children[0], statement)
        return self._checked(source.name, syntax, (source,), statement)

    def input(self, syntax: Syntax, statement: Statement) -> Alias:
        (source,) = syntax.children
        if isinstance(source, Syntax):
            return self.relation(f"1-{next(self.numbers)}", source, statement)
        if alias := self.last if source == "@" else self.aliases.get(source):
            return alias
        hint = did_you_mean(source, self.aliases)
        raise PigError(1200, f"Undefined alias: {source}.{hint}").at(source)

    def relation(self, name: str, syntax: Syntax, statement: Statement) -> Alias:
        operator, partitioner, parallel = syntax.children
        if parallel and not (
            parallel.isdecimal() and len(parallel) < 9 and int(parallel) <= MAX_REDUCERS
        ):
            raise PigError(1200, f"PARALLEL takes from 1 to {MAX_REDUCERS:,} reducers.").at(
                parallel
            )
        named = (
            [Syntax("input", operator.children)] if operator.data == "same" else _inputs(operator)
        )
        inputs = tuple(self.input(one, statement) for one in named)
        reducers = int(parallel) if parallel else None
        function = ".".join(partitioner.children) if partitioner else None
        return self._checked(name, operator, inputs, statement, reducers, function)

    def _checked(
        self,
        name: str,
        operator: Syntax,
        inputs: tuple[Alias, ...],
        statement: Statement,
        parallel: int | None = None,
        partitioner: str | None = None,
    ) -> Alias:
        words = operator.scan_values(lambda value: isinstance(value, Token))
        visible = {str(word): self.aliases[word] for word in words if word in self.aliases}
        alias = Alias(name, operator, inputs, self.catalog, self.workspace, statement, visible)
        alias.parallel, alias.partitioner = parallel, partitioner
        alias.depth = 1 + max((one.depth for one in inputs), default=0)
        if alias.depth > MAX_PIPELINE:
            raise PigError(
                1200, f"A pipeline has up to {MAX_PIPELINE} steps. STORE a part, and LOAD it again."
            )
        try:
            alias.checked = lower(alias, Checker(self.properties))
        except PigError as error:
            if error.code in _FOUND_WHILE_PARSING:
                raise
            alias.error = error
        alias.visible = alias.scalars
        return alias


def _inputs(operator: Syntax) -> list[Syntax]:
    found = []
    for child in operator.children:
        if isinstance(child, Syntax) and child.data.endswith(("input", "inputs")):
            found += [child] if child.data == "input" else _inputs(child)
    return found
