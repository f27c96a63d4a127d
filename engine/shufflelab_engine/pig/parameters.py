"""Parameters, which are filled in as text before anything is parsed."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.macros import macro_definition
from shufflelab_engine.pig.script import Statement, statements

_PARAMETER = re.compile(r"\\\$|\$(?:(_*[a-zA-Z]\w*)|\{(_*[a-zA-Z]\w*)\})", re.ASCII)
_ASSIGNMENT = re.compile(r"(\w+)(?:\s*=\s*|\s+)(.*)", re.DOTALL)
MAX_VALUE_CHARACTERS = 1_000_000


class Parameters:
    """%declare beats a given value, which beats %default, which beats an earlier script's."""

    def __init__(
        self, given: Mapping[str, object], earlier: Mapping[str, str], shell: Callable[[str], str]
    ) -> None:
        self._own, self._shell = {name: str(value) for name, value in given.items()}, shell
        self.values = ChainMap(self._own, dict(earlier))

    def within(self, bindings: Mapping[str, str]) -> Parameters:
        """Those of a macro, or of a script that another runs."""
        return Parameters({**self._own, **bindings}, self.values, self._shell)

    def assign(self, text: str, overrides: bool = True) -> None:
        """`name value` or `name = value`; a value in backticks is what that command prints."""
        if not (found := _ASSIGNMENT.fullmatch(text.strip())):
            raise PigError(2997, f"A parameter needs a name and a value, and this is '{text}'.")
        name, value = found[1], found[2].strip()
        if name in self._own and not overrides:
            return
        quote = value[0] if len(value) > 1 and value[0] == value[-1] in "'\"`" else ""
        value = self.fill(value[1:-1].replace("\\" + quote, quote) if quote else value)
        if len(value) > MAX_VALUE_CHARACTERS:
            raise PigError(2997, f"A parameter holds up to {MAX_VALUE_CHARACTERS:,} characters.")
        self._own[name] = self._shell(value).strip() if quote == "`" else value

    def read_file(self, text: str) -> None:
        for line in text.splitlines():
            if line.strip() and not line.lstrip().startswith("#"):
                self.assign(line)

    def preprocess(self, script: str, origin: str = "") -> Iterator[Statement]:
        """The script's statements, without %declare and %default, which have been obeyed."""
        for statement in statements(script, origin):
            with statement.blamed():
                if statement.command in ("%declare", "%default"):
                    self.assign(statement.arguments, statement.command == "%declare")
                    continue
                is_final = "$" not in statement.text or macro_definition(statement.text)
                text = statement.text if is_final else self.fill(statement.text)
            if text == statement.text:
                yield statement
                continue
            # A parameter may hold a command, or several statements.
            indented = " " * (statement.column - 1) + text + ";" * statement.complete
            yield from statements(indented, origin, statement.line)

    def fill(self, text: str) -> str:
        r"""Replace $name and ${name}, inside quotes too. \$ is a plain dollar sign."""

        def value(found: re.Match[str]) -> str:
            if not (name := found[1] or found[2]):
                return "$"
            if name not in self.values:
                raise PigError(
                    2997,
                    f"Undefined parameter : {name}.{did_you_mean(name, self.values)} "
                    f"Give it one with %default {name} 'value', or write \\$ for a dollar sign.",
                )
            return self.values[name]

        return _PARAMETER.sub(value, text)
