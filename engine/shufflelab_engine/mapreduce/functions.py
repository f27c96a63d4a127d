"""Calling the user's functions: their signatures, their context, their output and their errors."""

import inspect
import itertools
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.mapreduce.columns import IMMUTABLE, capture, encode_values
from shufflelab_engine.mapreduce.groups import Values
from shufflelab_engine.runtime.counters import CounterName
from shufflelab_engine.runtime.shipping import user_traceback
from shufflelab_engine.runtime.splits import FileSplit
from shufflelab_engine.runtime.task import Task
from shufflelab_engine.runtime.watchdog import probes

PARAMETERS = {
    "mapper": ("key", "value"),
    "combiner": ("key", "values"),
    "reducer": ("key", "values"),
    "partitioner": ("key", "reducers"),
    "group_by": ("key",),
    "setup": (),
    "cleanup": (),
}
MAX_COUNTERS = 120
_BATCH_PAIRS = 16_384
_CHECKED_RECORDS = 32
_short = reprlib.Repr(maxstring=200, maxother=200).repr


class Context:
    """What a function gets if it takes one more argument."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._names: dict[tuple[str, str], CounterName] = {}
        self.conf: Mapping[str, str] = task.conf
        self.task, self.attempt, self.node = task.index, task.attempt, task.node
        self.input: int | None = None
        split = task.split
        self.input_file = split.file.path if isinstance(split, FileSplit) else None

    def count(self, name: str, amount: int = 1, group: str = "User counters") -> None:
        """Add to a counter. A failed attempt's counts are thrown away."""
        if not (counter := self._names.get((group, name))):
            if len(self._names) == MAX_COUNTERS:
                raise ValueError(f"Too many counters: a job may have {MAX_COUNTERS}")
            counter = self._names[group, name] = CounterName(str(group), str(name))
        self._task.count(counter, amount)


@dataclass(frozen=True)
class UserFunction:
    role: str
    function: Callable[..., Any]
    takes_context: bool

    @classmethod
    def checked(cls, role: str, function: object) -> UserFunction:
        expected = PARAMETERS[role]
        form = f"def {role}({', '.join(expected)}):"
        if not callable(function):
            raise ShufflelabError(f"{role} must be a function, not {_short(function)}: {form}")
        try:
            signature = inspect.signature(function)
        except ValueError:
            return cls(role, function, False)
        names = list(signature.parameters)
        may_take_context = role not in ("partitioner", "group_by")
        if may_take_context and names[len(expected) :][:1] == ["context"]:
            return cls(role, function, _accepts(signature, len(expected) + 1))
        if _accepts(signature, len(expected)):
            return cls(role, function, False)
        if may_take_context and _accepts(signature, len(expected) + 1):
            return cls(role, function, True)
        raise ShufflelabError(
            f"{role}{signature} cannot be called with {len(expected)} argument(s). Write {form}"
            + (" A last parameter, context, is optional." if may_take_context else "")
        )

    def bound(self, context: Context) -> Callable[..., Any]:
        function = self.function
        return (lambda *args: function(*args, context)) if self.takes_context else function

    def __call__(self, *args: object) -> Any:
        try:
            return self.function(*args)
        except (Exception, SystemExit) as error:
            raise _failure(self.role, error, f"the key {_short(args[0])}") from None

    def call_once(self, context: Context) -> Any:
        try:
            return self.bound(context)()
        except (Exception, SystemExit) as error:
            raise _failure(self.role, error, None) from None


@dataclass(frozen=True)
class Emitted:
    keys: list[Any]
    values: pa.Array


def emit(
    role: str,
    function: Callable[[Any, Any], Iterable[tuple[Any, Any]] | None],
    records: Iterable[tuple[Any, Any]],
    source: str = "",
) -> Iterator[Emitted]:
    """Call `function` on each record and gather what it yields. This is the hot loop."""
    walk = Values() if role in ("combiner", "reducer") else None
    if walk is not None:
        probes["values"] = walk.left
    keys, values = list[Any](), list[Any]()
    last, changes = object(), 0
    records = iter(records)
    for call, some in (
        (_strict(role, function), itertools.islice(records, _CHECKED_RECORDS)),
        (function, records),
    ):
        for in_key, in_value in some:
            if walk is not None:
                walk.items, in_value = in_value, walk
            try:
                for key, value in call(in_key, in_value) or ():
                    keys.append(key)
                    if value is not last:
                        changes += 1
                        if type(value) in IMMUTABLE:
                            last = value
                        else:
                            value = capture(value)
                    values.append(value)
            except (Exception, SystemExit) as error:
                raise _failure(role, error, _record(role, in_key, in_value, source)) from None
            if len(keys) >= _BATCH_PAIRS:
                yield _emitted(keys, values, changes)
                keys, values, last, changes = [], [], object(), 0
    if keys:
        yield _emitted(keys, values, changes)


def _emitted(keys: list[Any], values: list[Any], changes: int) -> Emitted:
    if changes == 1 and type(values[0]) is int and abs(values[0]) < 2**63:
        return Emitted(keys, pa.repeat(values[0], len(values)))
    return Emitted(keys, encode_values(values))


class _NotAPairError(TypeError):
    pass


def _strict(role: str, function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Checks each pair. The fast loop would take the word "to" for the pair ("t", "o")."""

    def checked(key: Any, value: Any) -> Iterator[Any]:
        output = function(key, value)
        if isinstance(output, str) or not isinstance(output, Iterable | None):
            raise _NotAPairError(f"The {role} returned {_short(output)}. Use: yield key, value")
        for pair in output or ():
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                verb, shown = ("returned", output) if type(output) is tuple else ("yielded", pair)
                raise _NotAPairError(f"The {role} {verb} {_short(shown)}. Use: yield key, value")
            yield pair

    return checked


def _record(role: str, key: object, value: object, source: str) -> str | None:
    if role == "mapper":
        return f"the record {_short(value)} (key {_short(key)}{source and ' of '}{source})"
    return None if role == "cleanup" else f"the key {_short(key)}"


def _failure(role: str, error: BaseException, record: str | None) -> ShufflelabError:
    text = str(error) if isinstance(error, _NotAPairError) else user_traceback(error)
    if isinstance(error, TypeError) and "'Values'" in str(error):
        text += "\nA key's values stream past once. To count or index them: values = list(values)"
    elif "unpack" in str(error) and ", in " not in text:
        text += f"\nEverything that the {role} yields must be a pair: yield key, value"
    return ShufflelabError(f"The {role} failed{f' on {record}' if record else ''}:\n{text}")


def _accepts(signature: inspect.Signature, arguments: int) -> bool:
    try:
        signature.bind(*range(arguments))
    except TypeError:
        return False
    return True
