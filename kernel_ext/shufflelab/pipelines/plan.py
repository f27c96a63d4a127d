"""A pipeline's plan, and its fusion into jobs.

Steps that look at one item at a time need no job of their own. They run inside the maps of the next
shuffle or, if there is none, inside the reducers of the last.
"""

import graphlib
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

type Items = Iterable[Any]
type Pairs = Iterable[tuple[Any, Any]]


@dataclass(frozen=True)
class Step:
    name: str
    apply: Callable[[Items], Items]


@dataclass(frozen=True, eq=False)
class Source:
    """`input` is anything that a job can read. Its values are the items."""

    name: str
    input: object


@dataclass(frozen=True)
class Branch:
    """The items of a source or of a shuffle, after some steps."""

    origin: Source | Shuffle
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Branch:
        return Branch(self.origin, (*self.steps, step))


@dataclass(frozen=True, eq=False)
class Shuffle:
    """Its branches yield pairs, and so does `reduce`."""

    name: str
    branches: tuple[Branch, ...]
    reduce: Callable[[Any, Items], Pairs]
    can_combine: bool = False
    reducers: int = 1


@dataclass(eq=False)
class Job:
    """For each input, the steps of its maps. With no shuffle, the job is map-only."""

    inputs: list[tuple[Source | Job, tuple[Step, ...]]]
    shuffle: Shuffle | None = None
    after: tuple[Step, ...] = ()


def fuse(branches: tuple[Branch, ...]) -> list[Job]:
    """The jobs that make these branches' items, in an order in which they can run."""
    jobs: dict[Shuffle, Job] = {}

    def inputs(branches: tuple[Branch, ...]) -> list[tuple[Source | Job, tuple[Step, ...]]]:
        return [
            (jobs[b.origin] if isinstance(b.origin, Shuffle) else b.origin, b.steps)
            for b in branches
        ]

    for shuffle in _in_order(branches):
        jobs[shuffle] = Job(inputs(shuffle.branches), shuffle)
    match branches:
        case [Branch(Shuffle() as last, steps)]:
            jobs[last].after = steps
            return list(jobs.values())
    return [*jobs.values(), Job(inputs(branches))]


def run_steps(steps: Iterable[Step], items: Items) -> Items:
    for step in steps:
        items = step.apply(items)
    return items


def explain(jobs: list[Job]) -> str:
    numbers = {job: number for number, job in enumerate(jobs, 1)}
    lines = []
    for job in jobs:
        lines.append(f"Job {numbers[job]}")
        for origin, steps in job.inputs:
            name = origin.name if isinstance(origin, Source) else f"job {numbers[origin]}"
            lines.append("  map:     " + " → ".join([name, *(step.name for step in steps)]))
        if shuffle := job.shuffle:
            lines += [f"  combine: {shuffle.name}"] * shuffle.can_combine
            lines.append("  reduce:  " + " → ".join([shuffle.name, *(s.name for s in job.after)]))
    return "\n".join(lines)


def flat_map(function: Callable[[Any], Items], items: Items) -> Items:
    return itertools.chain.from_iterable(map(function, items))


def _in_order(branches: tuple[Branch, ...]) -> Iterable[Shuffle]:
    """Each shuffle once, after those that it reads."""
    needs: dict[Shuffle, list[Shuffle]] = {}
    waiting = _shuffles(branches)
    while waiting:
        if (shuffle := waiting.pop()) not in needs:
            needs[shuffle] = _shuffles(shuffle.branches)
            waiting += needs[shuffle]
    return graphlib.TopologicalSorter(needs).static_order()


def _shuffles(branches: tuple[Branch, ...]) -> list[Shuffle]:
    return [branch.origin for branch in branches if isinstance(branch.origin, Shuffle)]
