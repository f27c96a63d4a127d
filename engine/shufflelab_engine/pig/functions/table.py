"""The table of functions, and the choice among the forms of one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shufflelab_engine.dataflow.expressions import Call, PyCall
from shufflelab_engine.pig.casts import cast
from shufflelab_engine.pig.errors import PigError
from shufflelab_engine.pig.python_values import in_python
from shufflelab_engine.pig.schema import (
    BYTEARRAY,
    NULL,
    PLAIN_NUMBERS,
    BagType,
    MapType,
    PigType,
    Simple,
    TupleType,
)
from shufflelab_engine.pig.values import Value, sql

type Build = Callable[..., Value]
type Parameter = PigType | None

ANY = None
BAG, TUPLE, MAP = BagType(), TupleType(), MapType(BYTEARRAY)


@dataclass(frozen=True)
class Form:
    parameters: tuple[Parameter, ...]
    build: Build
    optional: int = 0
    repeats: bool = False
    """The last parameter may be given any number of times."""
    configured: bool = False
    """`build` first takes the strings that DEFINE gave."""

    def fit(self, args: Sequence[Value]) -> list[Parameter] | None:
        extra = len(args) - len(self.parameters)
        if extra < -self.optional or (extra > 0 and not self.repeats):
            return None
        wanted = [*self.parameters, *self.parameters[-1:] * extra][: len(args)]
        return wanted if all(map(_accepts, wanted, args)) else None

    def __str__(self) -> str:
        names = [parameter.name if parameter else "anything" for parameter in self.parameters]
        return f"({', '.join(names + ['...'] * self.repeats)})"


FUNCTIONS: dict[str, list[Form]] = defaultdict(list)
"""A piggybank function is listed under its package, as in evaluation.string.Reverse."""


def function(
    names: str,
    *parameters: Parameter,
    optional: int = 0,
    repeats: bool = False,
    configured: bool = False,
) -> Callable[[Build], Build]:
    def declare(build: Build) -> Build:
        for name in names.split():
            FUNCTIONS[name].append(Form(parameters, build, optional, repeats, configured))
        return build

    return declare


def template(names: str, parameters: Sequence[Parameter], result: PigType, text: str) -> None:
    function(names, *parameters)(lambda *args: sql(text, result, *args))


def python(
    names: str, *parameters: Parameter, result: PigType, optional: int = 0, may_fail: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def declare(run: Callable[..., Any]) -> Callable[..., Any]:
        def build(*args: Value) -> Value:
            return (
                fallible(in_python(run, result, *args))
                if may_fail
                else in_python(run, result, *args)
            )

        function(names, *parameters, optional=optional)(build)
        return run

    return declare


def fallible(value: Value) -> Value:
    """Keep a call that may raise behind the filters that the script put before it."""
    assert isinstance(value.expr, Call | PyCall)
    return replace(value, expr=replace(value.expr, volatile=True))


def call_builtin(name: str, options: Sequence[str], args: Sequence[Value]) -> Value:
    fits = [(form, kinds) for form in FUNCTIONS[name] if (kinds := form.fit(args)) is not None]
    if not fits:
        given = ", ".join(arg.type.name for arg in args)
        raise no_match(name, f"It takes {' or '.join(map(str, FUNCTIONS[name]))}, not ({given}).")
    form, kinds = min(fits, key=lambda fit: sum(map(_needs_cast, fit[1], args)))
    converted = [
        cast(a, k) if k and _needs_cast(k, a) else a for a, k in zip(args, kinds, strict=True)
    ]
    return form.build(options, *converted) if form.configured else form.build(*converted)


def no_match(name: str, hint: str) -> PigError:
    package = "piggybank" if "." in name else "builtin"
    return PigError(
        1045,
        f"Could not infer the matching function for org.apache.pig.{package}.{name} as multiple or "
        f"none of them fit. Please use an explicit cast. {hint}",
    )


def _needs_cast(parameter: Parameter, arg: Value) -> bool:
    return parameter is not None and parameter.name != arg.type.name


def _accepts(parameter: Parameter, arg: Value) -> bool:
    if not _needs_cast(parameter, arg) or arg.type in (BYTEARRAY, NULL):
        return True
    if isinstance(arg.type, Simple) and arg.type in PLAIN_NUMBERS:
        return parameter in PLAIN_NUMBERS[PLAIN_NUMBERS.index(arg.type) :]
    return False
