"""Exercises whose answer is a Python function: a calculation, or work on a cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any

from shufflelab.exercises.feedback import CheckFailedError
from shufflelab.exercises.rows import as_rows, same
from shufflelab.exercises.sandbox import sandbox
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.runtime.shipping import user_traceback

_CALCULATIONS = 60
_CLUSTERS = 5


class FunctionExercise:
    """The answer must return what `expected` does. Each argument is a sequence of its values.

    `mistakes` maps a hint to a function that makes that mistake.
    """

    def __init__(
        self,
        expected: Callable[..., object],
        mistakes: Mapping[str, Callable[..., object]] | None = None,
        **arguments: Sequence[object],
    ) -> None:
        self._expected, self._mistakes, self._arguments = expected, mistakes or {}, arguments

    def check(self, answer: Any) -> str:
        _require_function(answer)
        for values in _cases(self._arguments, _CALCULATIONS):
            call = _call_text(answer, [f"{name}={value!r}" for name, value in values.items()])
            with _blaming(call):
                found = answer(*values.values())
            if not _agree(found, wanted := self._expected(*values.values())):
                hints = [
                    f"\nHint: {hint}"
                    for hint, mistaken in self._mistakes.items()
                    if _agree(found, mistaken(*values.values()))
                ]
                raise CheckFailedError(
                    f"{call} gave {found}, and should give {wanted}.{''.join(hints[:1])}"
                )
        return f"right for {_CALCULATIONS} sets of arguments"


class ClusterExercise:
    """The answer takes a new cluster and the arguments, each drawn from its sequence of values.

    `prepare` takes the same, and runs first. `goals` maps what must then be true, in words, to a
    test that takes the cluster, what the answer returned, and the arguments.
    """

    def __init__(
        self,
        goals: Mapping[str, Callable[..., object]],
        prepare: Callable[..., object] = lambda *_: None,
        seconds: float = 20,
        **arguments: Sequence[object],
    ) -> None:
        self._goals, self._prepare, self._arguments = goals, prepare, arguments
        self._seconds = seconds

    def check(self, answer: Any) -> str:
        _require_function(answer)
        with sandbox(self._seconds) as clusters:
            for seed, values in enumerate(_cases(self._arguments, _CLUSTERS)):
                with clusters(seed=seed) as cluster:
                    self._try(answer, cluster, values)
        return f"right on {_CLUSTERS} new clusters"

    def _try(self, answer: Any, cluster: Cluster, values: Mapping[str, object]) -> None:
        call = _call_text(answer, ["cluster", *(f"{n}={v!r}" for n, v in values.items())])
        self._prepare(cluster, *values.values())
        with _blaming(call):
            returned = answer(cluster, *values.values())
        for goal, holds in self._goals.items():
            try:
                met = holds(cluster, returned, *values.values())
            except OSError, TypeError:
                # The file is not there, or the answer returned another kind of thing.
                met = False
            if not met:
                outcome = "" if returned is None else f", which returned {returned!r:.200}"
                raise CheckFailedError(f"After {call}{outcome}, this is not true: {goal}.")


def _cases(arguments: Mapping[str, Sequence[object]], count: int) -> list[dict[str, object]]:
    """Those with the earliest values come first, so that a failure shows the simplest."""
    random = Random(0)
    places = [[random.randrange(len(one)) for one in arguments.values()] for _ in range(count)]
    return [
        {name: values[n] for (name, values), n in zip(arguments.items(), chosen, strict=True)}
        for chosen in sorted(places, key=sum)
    ]


def _agree(first: object, second: object) -> bool:
    return same(as_rows([first], ordered=True), as_rows([second], ordered=True))


def _require_function(answer: object) -> None:
    if not callable(answer):
        raise CheckFailedError("This exercise takes the function itself: its name, with no ().")


def _call_text(function: object, arguments: list[str]) -> str:
    return f"{getattr(function, '__name__', 'answer')}({', '.join(arguments)})"


@contextmanager
def _blaming(call: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        raise CheckFailedError("Replace the stub's two lines with your answer.") from None
    except Exception as error:
        raise CheckFailedError(f"{call} failed:\n{user_traceback(error)}") from None
