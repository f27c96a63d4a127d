"""A search for an input on which the combiner changes the answer.

It runs in a worker, on a sample of the real map output, and nothing that it does is counted.
"""

import io
import math
import numbers
import reprlib
import time
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

import numpy as np

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.mapreduce.columns import decode, sort_key
from shufflelab_engine.mapreduce.python_tasks import Caller, MapSample, map_samples
from shufflelab_engine.runtime.loop import Runtime
from shufflelab_engine.runtime.pool import WorkerLostError
from shufflelab_engine.runtime.record import JobRun
from shufflelab_engine.runtime.shipping import Parcel, pack
from shufflelab_engine.runtime.task import Task

type Groups = list[list[Any]]
type Pairs = list[tuple[Any, Any]]

_KEYS = 12
_VALUES_PER_MAP = 8
_MAPS_PER_KEY = 4
_SAMPLED_MAPS = 8
_SECONDS, _TIMEOUT_SECONDS = 1.0, 10
_short = reprlib.Repr(maxlist=10, maxstring=60).repr


class Checkable(Protocol):
    @property
    def starts_programs(self) -> bool:
        """Whether a call costs a process, so that only a few can be afforded."""

    def caller(self, task: Task) -> Caller:
        """Runs the "combiner" or the "reducer" on one key and its values."""


@dataclass
class CombinerCheck:
    """The `details` of a job whose combiner can be checked."""

    tasks: Checkable
    done: bool = False
    counter_example: str | None = None


def check_combiner(runtime: Runtime, run: JobRun) -> None:
    check, conf = run.spec.details, run.spec.conf
    if not isinstance(check, CombinerCheck) or conf.get("shufflelab.combiner.check") == "false":
        return
    samples = list(map_samples(run).values())[:_SAMPLED_MAPS]
    # An attempt number that no real one has, so that their local files cannot collide.
    task = Task(run.id, "map", 0, len(run.attempts), "", run.scratch.path, conf, runtime.seed)
    future = runtime.executor.submit(_search, pack(check.tasks), samples, task)
    try:
        with suppress(TimeoutError, WorkerLostError):
            check.counter_example, check.done = future.result(_TIMEOUT_SECONDS), True
    finally:
        runtime.executor.cancel(future)


def _search(code: Parcel, samples: Sequence[MapSample], task: Task) -> str | None:
    """A counter-example in words, or None if there is none in the sample."""
    deadline, quiet = time.monotonic() + _SECONDS, io.StringIO()
    with code.opened() as tasks, redirect_stdout(quiet), redirect_stderr(quiet):
        try:
            trial = _Trial(tasks.caller(task))
        except ShufflelabError:
            return None
        for key, by_map in _richest_keys(samples)[: 1 if tasks.starts_programs else _KEYS]:
            first, *rest = (value for group in by_map for value in group)
            uneven = [[first], rest] if rest else [[first]]
            plans = [(uneven, 1)] if tasks.starts_programs else list(_regroupings(by_map))
            if found := trial.counter_example(key, plans):
                return found
            if time.monotonic() > deadline:
                break
    return None


def _richest_keys(samples: Sequence[MapSample]) -> list[tuple[Any, Groups]]:
    """The keys with the most to regroup: first those whose values differ."""
    found: dict[object, tuple[Any, dict[int, list[Any]]]] = {}
    for number, sample in enumerate(samples):
        for key, value in zip(decode(sample.keys), decode(sample.values), strict=True):
            found.setdefault(sort_key(key), (key, {}))[1].setdefault(number, []).append(value)
    keys = [
        (key, [values[:_VALUES_PER_MAP] for values in by_map.values()][:_MAPS_PER_KEY])
        for key, by_map in found.values()
    ]
    keys = sorted(keys, key=lambda one: -sum(map(len, one[1])))[: 4 * _KEYS]
    return sorted(keys, key=lambda one: len({repr(v) for g in one[1] for v in g}) == 1)


class _Trial:
    def __init__(self, call: Caller) -> None:
        self._call = call

    def counter_example(self, key: Any, plans: Sequence[tuple[Groups, int]]) -> str | None:
        by_map = plans[0][0]
        values = [value for group in by_map for value in group]
        about = f"For the key {_short(key)}"
        try:
            for new_key, new_value in self._call("combiner", key, by_map[0]):
                if sort_key(new_key) != sort_key(key):
                    return f"It turns the key {_short(key)} into {_short(new_key)}."
                if None not in (kinds := (_kind(values[0]), _kind(new_value))) and all(
                    _kind(value) != kinds[1] for value in values
                ):
                    return (
                        f"{about} it changes the type of the values: it is given "
                        f"{_short(by_map[0])}, and emits {_short(new_value)}."
                    )
        except ShufflelabError:
            return None
        try:
            truth = self._call("reducer", key, values)
        except ShufflelabError as error:
            return f"{about} the reducer fails when the combiner does not run: {_last_line(error)}"
        scale = sum(abs(v) for v in values if isinstance(v, float) and math.isfinite(v))
        for groups, rounds in plans:
            how = f"{about}, combining {_listed(groups)}" + " and then the results" * (rounds - 1)
            try:
                plain = self._call("reducer", key, [value for group in groups for value in group])
                if not _same(plain, truth, scale):
                    return None  # The reducer itself depends on the order of its values.
                partial = [v for group in groups for _, v in self._call("combiner", key, group)]
                if rounds == 2 and partial:
                    partial = [value for _, value in self._call("combiner", key, partial)]
                answer = self._call("reducer", key, partial) if partial else []
            except ShufflelabError as error:
                return f"{how} fails: {_last_line(error)}"
            if not _same(answer, truth, scale) and not self._order_matters(key, values, truth):
                return f"{how} gives {_shown(answer)}; without it, the answer is {_shown(truth)}."
        return None

    def _order_matters(self, key: Any, values: list[Any], truth: Pairs) -> bool:
        return not _same(self._call("reducer", key, values[::-1]), truth, 0)


def _regroupings(by_map: Groups) -> Iterator[tuple[Groups, int]]:
    """Ways to group the values, and how often to combine: first the way it really happened."""
    yield by_map, 1
    yield by_map, 2
    values, rng = [value for group in by_map for value in group], Random(0)
    for cut in sorted({1, len(values) - 1, len(values) // 2} - {0, len(values)}):
        yield [values[:cut], values[cut:]], 1
        values = rng.sample(values, len(values))


def _kind(value: object) -> type | None:
    kinds = (numbers.Number, str, bytes, Set, Mapping, Sequence)
    return next((kind for kind in kinds if isinstance(value, kind)), None)


def _same(a: Any, b: Any, scale: float) -> bool:
    """Equal but for the rounding of floats, which any regrouping changes."""
    if isinstance(a, float | int) and isinstance(b, float | int) and float in (type(a), type(b)):
        return math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-12 * scale) or (a != a and b != b)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return _same(np.asarray(a).tolist(), np.asarray(b).tolist(), scale)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_same(a[key], b[key], scale) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(_same(x, y, scale) for x, y in zip(a, b, strict=True))
    if type(a) is type(b) and hasattr(a, "__dict__"):
        return _same(vars(a), vars(b), scale)
    return (a == b) is not False


def _listed(groups: Groups) -> str:
    return " and ".join(map(_short, groups))


def _shown(pairs: Pairs) -> str:
    values = [round(value, 10) if isinstance(value, float) else value for _, value in pairs]
    return _short(values[0] if len(values) == 1 else values) if values else "nothing"


def _last_line(error: Exception) -> str:
    return str(error).splitlines()[-1]
