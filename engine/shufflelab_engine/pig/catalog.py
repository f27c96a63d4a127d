"""The names that a script can call: built in, DEFINEd, REGISTERed, or the notebook's own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from shufflelab_engine.errors import did_you_mean
from shufflelab_engine.pig.errors import PigError, Syntax
from shufflelab_engine.pig.functions import FUNCTIONS, call_builtin
from shufflelab_engine.pig.parser import unquote
from shufflelab_engine.pig.udfs import Udf, call_udf
from shufflelab_engine.pig.values import Value

_PACKAGES = ("org.apache.pig.builtin.", "org.apache.pig.piggybank.")
_IMPORTS = "[, java.lang., org.apache.pig.builtin., org.apache.pig.impl.builtin.]"
_JAVA_ONLY = ("InvokeFor", "HiveUD", "Bloom", "BuildBloom", "Avro", "Trevni", "HBase", "Accumulo")
_FROM_SQL = {"length": "SIZE", "len": "SIZE", "substr": "SUBSTRING", "split": "STRSPLIT"}
_FROM_SQL |= {"year": "GetYear", "month": "GetMonth", "day": "GetDay", "mean": "AVG"}


@dataclass(frozen=True)
class FunctionSpec:
    name: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Catalog:
    """An alias keeps the catalog that it was defined under."""

    defined: Mapping[str, FunctionSpec] = field(default_factory=dict)
    commands: Mapping[str, Syntax] = field(default_factory=dict)
    registered: Mapping[str, Udf] = field(default_factory=dict)
    notebook: Mapping[str, object] = field(default_factory=dict)

    def spec(self, syntax: Syntax | None) -> FunctionSpec:
        """What follows USING or DEFINE."""
        if syntax is None:
            return FunctionSpec("PigStorage")
        dotted, *options = syntax.children
        spec = self.named(".".join(dotted.children))
        return FunctionSpec(spec.name, tuple(map(unquote, options)) or spec.options)

    def named(self, name: str) -> FunctionSpec:
        if name in self.defined:
            return self.defined[name]
        return FunctionSpec(name.removeprefix(_PACKAGES[0]).removeprefix(_PACKAGES[1]))

    def udf(self, name: str) -> Udf | None:
        found = self.registered.get(name) or (name not in FUNCTIONS and self.notebook.get(name))
        return found if callable(found) else None

    def call(self, name: str, args: Sequence[Value]) -> Value:
        spec = self.named(name)
        if udf := self.udf(spec.name):
            return call_udf(spec.name, udf, args)
        if spec.name in FUNCTIONS:
            return call_builtin(spec.name, spec.options, args)
        raise unresolved(spec.name, [*FUNCTIONS, *self.defined, *self.registered])


def unresolved(name: str, known: Iterable[str]) -> PigError:
    names = list(known)
    last = name.rpartition(".")[2].lower()
    if hint := _FROM_SQL.get(last) or next((n for n in names if n.lower() == name.lower()), ""):
        hint = f" Write {hint}." + " Function names are case-sensitive." * (last not in _FROM_SQL)
    elif full := next((n for n in names if n.lower().endswith(f".{last}")), None):
        package = _PACKAGES[1] * full.startswith(("evaluation.", "storage."))
        hint = f" Did you mean {package}{full}?"
    elif "." in name or name.startswith(_JAVA_ONLY):
        hint = (
            f" {name} is not a registered Python function, and Java classes cannot run here. "
            "Write it in Python, and REGISTER 'udfs.py' USING jython AS udfs;"
        )
    else:
        hint = did_you_mean(name, names)
    return PigError(1070, f"Could not resolve {name} using imports: {_IMPORTS}.{hint}")
