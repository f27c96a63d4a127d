"""What a pipeline's author calls. Nothing runs until `collect` or `run`."""

import functools
import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self

from shufflelab.pipelines import plan, running
from shufflelab.pipelines.plan import Branch, Items, Pairs, Shuffle, Source, Step
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.mapreduce.output import PairRows
from shufflelab_engine.result import Result


class Pipeline:
    """Where collections start. Each of its shuffles has so many `reducers`."""

    def __init__(self, cluster: Cluster, reducers: int = 1) -> None:
        self.cluster, self.reducers = cluster, reducers

    def lines(self, path: str) -> Collection[str]:
        return Collection(self, Branch(Source(path, path)))

    def of[T](self, items: Iterable[T]) -> Collection[T]:
        numbered = dict(enumerate(items))
        return Collection(self, Branch(Source(f"{len(numbered):,} given items", numbered)))


class Collection[T]:
    """Items in no particular order."""

    def __init__(self, pipeline: Pipeline, *branches: Branch) -> None:
        self._pipeline, self._branches = pipeline, branches

    def map[U](self, function: Callable[[T], U]) -> Collection[U]:
        return Collection(self._pipeline, *self._then("map", map, function))

    def flat_map[U](self, function: Callable[[T], Iterable[U]]) -> Collection[U]:
        return Collection(self._pipeline, *self._then("flat_map", plan.flat_map, function))

    def filter(self, keep: Callable[[T], object]) -> Self:
        return type(self)(self._pipeline, *self._then("filter", filter, keep))

    def union(self, other: Self) -> Self:
        return type(self)(self._pipeline, *self._branches, *other._branches)

    def as_table[K, V](self: Collection[tuple[K, V]]) -> Table[K, V]:
        """Take each item as a key and a value."""
        return Table(self._pipeline, *self._branches)

    def key_by[K](self, key: Callable[[T], K]) -> Table[K, T]:
        return Table(self._pipeline, *self._then("key_by", _keyed, key))

    def count(self) -> Table[T, int]:
        """How many times each item occurs."""
        ones = Step("pair with 1", lambda items: ((item, 1) for item in items))
        table = Table[T, int](self._pipeline, *(branch.then(ones) for branch in self._branches))
        return table.combine(operator.add)

    def explain(self) -> str:
        return plan.explain(plan.fuse(self._branches))

    def run(self, output: str | None = None) -> Result:
        """Run the jobs, and write part files to `output` if it is given."""
        cluster = self._pipeline.cluster
        if output is not None:
            cluster.parts.committer.check_output(output)
        return running.run(cluster, plan.fuse(self._branches), isinstance(self, Table), output)

    def collect(self) -> list[T]:
        [rows] = self.run().answer.outputs
        assert isinstance(rows, PairRows)
        items: list[Any] = [one if isinstance(self, Table) else one[1] for one in rows.pairs()]
        return items

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(plan.fuse(self._branches))} job(s), not yet run>"

    def _then(self, verb: str, how: Callable[[Any, Items], Items], function: Any) -> list[Branch]:
        step = Step(_name(verb, function), partial(how, function))
        return [branch.then(step) for branch in self._branches]


class Table[K, V](Collection[tuple[K, V]]):
    """Pairs of a key and a value. Only the methods that bring a key's values together shuffle."""

    def map_values[W](self, function: Callable[[V], W]) -> Table[K, W]:
        return Table(self._pipeline, *self._then("map_values", _with_values, function))

    def group(self) -> Table[K, list[V]]:
        return self._shuffle("group", self._branches, lambda key, values: [(key, list(values))])

    def combine(self, function: Callable[[V, V], V]) -> Table[K, V]:
        """Fold each key's values, in any order and grouping, so that the maps can start on it."""

        def fold(key: K, values: Items) -> Pairs:
            return [(key, functools.reduce(function, values))]

        return self._shuffle(_name("combine", function), self._branches, fold, can_combine=True)

    def join[W](self, other: Table[K, W]) -> Table[K, tuple[V, W]]:
        """Each pair of values, one from each table, that share a key."""
        if not isinstance(other, Table):
            raise ShufflelabError("Only a table can be joined. Give it keys: as_table or key_by.")
        left = [branch.then(_tag(0)) for branch in self._branches]
        right = [branch.then(_tag(1)) for branch in other._branches]
        return self._shuffle("join", (*left, *right), _match_sides)

    def _shuffle(
        self,
        name: str,
        branches: tuple[Branch, ...],
        reduce: Callable[[Any, Items], Pairs],
        can_combine: bool = False,
    ) -> Table[K, Any]:
        shuffle = Shuffle(name, branches, reduce, can_combine, self._pipeline.reducers)
        return Table(self._pipeline, Branch(shuffle))


def _name(verb: str, function: object) -> str:
    if not callable(function):
        raise ShufflelabError(f"{verb} takes a function, not {function!r:.80}.")
    name = getattr(function, "__name__", "<lambda>")
    return verb if name == "<lambda>" else f"{verb}({name})"


def _keyed(key: Callable[[Any], Any], items: Items) -> Pairs:
    return ((key(item), item) for item in items)


def _with_values(function: Callable[[Any], Any], pairs: Pairs) -> Pairs:
    return ((key, function(value)) for key, value in pairs)


def _tag(side: int) -> Step:
    name = ("tag as left", "tag as right")[side]
    return Step(name, lambda pairs: ((key, (side, value)) for key, value in pairs))


def _match_sides(key: Any, tagged: Items) -> Pairs:
    sides: tuple[list[Any], list[Any]] = [], []
    for side, value in tagged:
        sides[side].append(value)
    return ((key, (left, right)) for left in sides[0] for right in sides[1])
