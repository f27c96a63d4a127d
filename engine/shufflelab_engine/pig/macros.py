"""Macros: DEFINE name(parameters) RETURNS aliases { ... }, expanded as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.parser import keywords
from shufflelab_engine.pig.script import QUOTED, Statement, statements

_NAMES = r"\w+(?:\s*,\s*\w+)*"
_DEFINITION = re.compile(
    rf"define\s+(\w+)\s*\(\s*({_NAMES})?\s*\)\s*returns\s+({_NAMES})\s*\{{(.*)\}}\s*", re.I | re.S
)
_CALL = re.compile(rf"(?:({_NAMES})\s*=\s*)?(\w+)\s*\((.*)\)\s*", re.DOTALL)
_ARGUMENT = re.compile(r"'((?:[^'\\]|\\.)*)'|([^\s,]+)", re.DOTALL)


@dataclass(frozen=True)
class MacroCall:
    name: str
    arguments: Sequence[str]
    results: Sequence[str]


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: Sequence[str]
    results: Sequence[str]
    body: str

    def bindings(self, call: MacroCall) -> dict[str, str]:
        """What each $name in the body stands for."""
        if len(call.arguments) != len(self.parameters):
            raise self.failure(
                f"Expected number of parameters: {len(self.parameters)} "
                f"actual number of inputs: {len(call.arguments)}"
            )
        if len(call.results) != len(self.results):
            raise self.failure(
                f"Expected number of return aliases: {len(self.results)} "
                f"actual number of return values: {len(call.results)}"
            )
        names, values = [*self.parameters, *self.results], [*call.arguments, *call.results]
        return dict(zip(names, values, strict=True))

    def masked_body(self, use: int) -> str:
        """The body with its own aliases renamed, so that they cannot clash with the caller's."""
        own = {name for one in statements(self.body) for name in _assigned(one)}
        fields = re.findall(r"(?i)\bas\s*(\([^)]*|\w+)", self.body)
        own -= set(re.findall(r"\w+", " ".join(fields)))

        def mask(found: re.Match[str]) -> str:
            return f"macro_{self.name}_{found[1]}_{use}" if found[1] in own else found[0]

        return re.sub(rf"{QUOTED}|\$\{{?\w+|(\w+)", mask, self.body)

    def failure(self, reason: str) -> PigError:
        return PigError(1200, f"Failed to expand macro '{self.name}'. Reason: {reason}")


def macro_definition(text: str) -> Macro | None:
    if not (found := _DEFINITION.fullmatch(text)):
        return None
    results = [] if found[3].lower() == "void" else _names(found[3])
    macro = Macro(found[1], _names(found[2]), results, found[4])
    for result in results:
        if not re.search(rf"\$\{{?{result}\b", macro.body):
            reason = f"Macro '{macro.name}' missing return alias: {result}. Assign to ${result}."
            raise PigError(1200, f"Invalid macro definition. Reason: {reason}")
    return macro


def macro_call(text: str) -> MacroCall | None:
    found = _CALL.fullmatch(text)
    if not found or found[2].lower() in keywords():
        return None
    arguments = [bare or quoted.replace("\\'", "'") for quoted, bare in _ARGUMENT.findall(found[3])]
    return MacroCall(found[2], arguments, _names(found[1]))


def _names(text: str | None) -> list[str]:
    return re.findall(r"\w+", text or "")


def _assigned(statement: Statement) -> list[str]:
    if found := re.match(rf"({_NAMES})\s*=", statement.text):
        return _names(found[1])
    if re.match(r"(?i)split\b", statement.text):
        return re.findall(r"(?i)(?<![\w$])(\w+)\s+(?:if|otherwise)\b", statement.text)
    return []
