"""Cutting a plan at its shuffles, into stages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from shufflelab_engine.dataflow.expressions import (
    EQUALS,
    NULL_SAFE_EQUALS,
    Call,
    Column,
    Expr,
    SortKey,
    all_of,
    call,
    columns_in,
    conjuncts,
    substitute,
)
from shufflelab_engine.dataflow.plan import (
    Aggregate,
    Columns,
    Distribute,
    Filter,
    Join,
    Limit,
    Materialize,
    Plan,
    Project,
    Scan,
    Sort,
    Unary,
    Union,
    Window,
    extend,
    select,
)
from shufflelab_engine.dataflow.rules import optimize
from shufflelab_engine.dataflow.rules.split_aggregates import MAPPED, split_aggregate
from shufflelab_engine.dataflow.settings import Settings
from shufflelab_engine.dataflow.stages import (
    Broadcast,
    Exchange,
    MapBranch,
    Shuffled,
    Stage,
    StageOutput,
)
from shufflelab_engine.dataflow.types import BINARY, BOOLEAN, HUGEINT

_SAMPLED_KEYS = 10_000


@dataclass(frozen=True)
class _Pipe:
    """A job that is still taking operators: into its maps, or into its reducer if it has one."""

    plans: tuple[Plan, ...]
    size: int
    """The bytes of the files behind it, which stand in for its own size."""
    maps: tuple[MapBranch, ...] = ()
    exchange: Exchange | None = None
    partitioned_by: tuple[frozenset[Column], ...] | None = None
    """For each shuffle key, the columns that still hold it. Empty if one task has all the rows."""

    @property
    def columns(self) -> Columns:
        return self.plans[0].columns

    def then(self, node: Unary) -> _Pipe:
        partitioned_by = self.partitioned_by
        if partitioned_by:
            items = node.items if isinstance(node, Project) else [(c, c) for c in node.columns]
            partitioned_by = tuple(
                frozenset(new for new, old in items if isinstance(old, Column) and old in key)
                for key in partitioned_by
            )
        plans = tuple(replace(node, child=plan) for plan in self.plans)
        return replace(self, plans=plans, partitioned_by=partitioned_by)

    def apply(self, build: Callable[[Plan], Plan]) -> _Pipe:
        return replace(self, plans=tuple(map(build, self.plans)))

    def with_columns(self, exprs: Sequence[Expr]) -> tuple[_Pipe, Columns]:
        extended, columns = extend(self.plans[0], exprs)
        if isinstance(extended, Project) and extended is not self.plans[0]:
            return self.then(extended), columns
        return self, columns

    def groups_by(self, keys: Columns, reducers: int | None) -> bool:
        """Whether rows with equal keys are already in one reducer."""
        if self.partitioned_by is None or not self.exchange:
            return False
        as_asked = reducers in (None, self.exchange.reducers)
        return as_asked and all(key.intersection(keys) for key in self.partitioned_by)


class Cutter:
    """`stages` grows in an order in which they can run."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._materialized: dict[Materialize, _Pipe] = {}
        self.stages: list[Stage] = []

    def cut(self, plan: Plan) -> Stage:
        """Add the stages of a plan, and return the last."""
        return self._close(self._pipe(optimize(plan, self._settings)))

    def _pipe(self, plan: Plan) -> _Pipe:
        match plan:
            case Scan():
                return _Pipe((plan,), sum(split.size for split in plan.source.splits()))
            case Materialize():
                if plan not in self._materialized:
                    inner = self._pipe(optimize(plan.plan, self._settings))
                    self._materialized[plan] = self._stored(inner)
                return self._materialized[plan]
            case Union():
                return self._union(plan)
            case Join():
                return self._join(plan)
            case Aggregate(local=False):
                return self._aggregate(plan)
            case Window(local=False):
                pipe = self._pipe(plan.child)
                if not pipe.groups_by(plan.keys, plan.reducers):
                    pipe = self._shuffle(pipe, "window", plan.keys, plan.reducers)
                return pipe.then(plan)
            case Distribute():
                return self._distribute(plan)
            case Sort(local=False):
                return self._sort(plan)
            case Limit(local=False):
                return self._limit(plan)
            case Unary():
                return self._pipe(plan.child).then(plan)
        raise AssertionError(plan)

    def _close(self, pipe: _Pipe) -> Stage:
        if pipe.exchange:
            stage = Stage(pipe.maps, pipe.exchange, pipe.plans[0])
        else:
            stage = Stage(tuple(map(MapBranch, pipe.plans)))
        self.stages.append(stage)
        stage.number = len(self.stages)
        return stage

    def _stored(self, pipe: _Pipe) -> _Pipe:
        """End the job, and start the next on its output."""
        return _Pipe((Scan(StageOutput(self._close(pipe)), pipe.columns),), pipe.size)

    def _in_maps(self, pipe: _Pipe) -> _Pipe:
        return self._stored(pipe) if pipe.exchange else pipe

    def _send(self, pipe: _Pipe, keys: Columns, side: int) -> tuple[list[MapBranch], Shuffled]:
        pipe = self._in_maps(pipe)
        columns = keys + tuple(column for column in pipe.columns if column not in keys)
        branches = [MapBranch(select(plan, columns), side) for plan in pipe.plans]
        return branches, Shuffled(side, columns)

    def _shuffle(self, pipe: _Pipe, purpose: str, keys: Columns, reducers: int | None) -> _Pipe:
        keys = tuple(dict.fromkeys(keys))
        maps, shuffled = self._send(pipe, keys, 0)
        exchange = Exchange(
            purpose, len(keys), (reducers or self._settings.reducers) if keys else 1
        )
        received = select(shuffled, [column for column in pipe.columns if column is not MAPPED])
        partitioned_by = tuple(frozenset([key]) for key in keys)
        return _Pipe((received,), pipe.size, tuple(maps), exchange, partitioned_by)

    def _union(self, plan: Union) -> _Pipe:
        pipes = [self._in_maps(self._pipe(one)) for one in plan.inputs]
        branches = tuple(
            Project(branch, tuple(zip(plan.output, branch.columns, strict=True)))
            for pipe in pipes
            for branch in pipe.plans
        )
        return _Pipe(branches, sum(pipe.size for pipe in pipes))

    def _aggregate(self, plan: Aggregate) -> _Pipe:
        pipe = self._pipe(plan.child)
        if not pipe.groups_by(plan.keys, plan.reducers):
            if halves := split_aggregate(plan):
                pipe, plan = pipe.then(halves[0]), halves[1]
                if pipe.exchange:
                    # It ran in the last job's reducer, so it is no combiner of the next job's.
                    pipe = pipe.apply(lambda rows: select(rows, halves[0].columns[:-1]))
            purpose = "group by" if plan.items else "distinct"
            pipe = self._shuffle(pipe, purpose, plan.keys, plan.reducers)
        return pipe.then(plan) if plan.keys else replace(pipe.then(plan), size=0)

    def _distribute(self, plan: Distribute) -> _Pipe:
        pipe = self._pipe(plan.child)
        if plan.partition is None:
            return self._shuffle(pipe, "distribute", plan.keys, plan.reducers)
        chosen = call("{0}", plan.partition.type, plan.partition)
        pipe, (partition,) = pipe.with_columns([chosen])
        pipe = self._shuffle(pipe, "distribute", plan.keys, plan.reducers)
        reducers = plan.reducers or self._settings.reducers
        exchange = Exchange("distribute", len(set(plan.keys)), reducers, partition)
        # The partitioner is trusted to keep a key together, as Hadoop trusts it.
        pipe = replace(pipe, exchange=exchange, partitioned_by=pipe.partitioned_by or None)
        return pipe.apply(lambda received: select(received, plan.columns))

    def _sort(self, plan: Sort) -> _Pipe:
        pipe = self._pipe(plan.child)
        if (plan.reducers or 1) == 1:
            return self._on_one_reducer(pipe, "order by", plan.keys).then(plan)
        pipe, (key,) = pipe.with_columns([_sort_key(plan.keys)])
        pipe = self._stored(pipe)
        spread = Column("spread", HUGEINT)
        hashed = ((key, key), (spread, call("hash({0}, row_number() OVER ())", HUGEINT, key)))
        sampled = pipe.apply(
            lambda rows: Limit(Sort(Project(rows, hashed), (SortKey(spread),)), _SAMPLED_KEYS)
        )
        sample = self._close(sampled)
        pipe = self._shuffle(pipe, "order by", (key,), plan.reducers)
        exchange = Exchange("order by", 1, plan.reducers, sample=sample)
        pipe = replace(pipe, exchange=exchange, partitioned_by=None)
        return pipe.apply(lambda rows: select(Sort(rows, (SortKey(key),)), plan.columns))

    def _on_one_reducer(self, pipe: _Pipe, purpose: str, order: Sequence[SortKey]) -> _Pipe:
        if pipe.partitioned_by == ():
            return pipe
        keys = tuple(key.expr for key in order if isinstance(key.expr, Column))
        return replace(self._shuffle(pipe, purpose, keys, 1), partitioned_by=())

    def _limit(self, plan: Limit) -> _Pipe:
        child, each = (
            plan.child,
            replace(plan, count=plan.count + plan.offset, offset=0, local=True),
        )
        match child:
            case Project():
                return self._pipe(replace(child, child=replace(plan, child=child.child)))
            case Sort(local=False):
                pipe = self._pipe(child.child)
                if pipe.partitioned_by != ():
                    pipe = pipe.then(replace(child, local=True)).then(each)
                return self._on_one_reducer(pipe, "order by", child.keys).then(child).then(plan)
        pipe = self._pipe(child)
        if pipe.partitioned_by == () or _is_one_map(pipe):
            return pipe.then(plan)
        return self._on_one_reducer(pipe.then(each), "limit", ()).then(plan)

    def _join(self, join: Join) -> _Pipe:
        left, right, columns = self._pipe(join.left), self._pipe(join.right), join.columns
        prefers_left = join.strategy != "broadcast" and left.size < right.size
        if join.kind == "right" or (prefers_left and join.kind in ("inner", "full")):
            # DuckDB builds its hash table from the right side.
            left, right = right, left
            join = replace(join, kind="left" if join.kind == "right" else join.kind)
        small = join.strategy == "auto" and right.size < self._settings.map_join_bytes
        if join.kind != "full" and (small or join.strategy == "broadcast"):
            table = Broadcast(self._close(right), join.pairing)
            pipe = left.apply(lambda rows: replace(join, left=rows, right=table))
            pipe = replace(pipe, size=left.size + right.size)
        else:
            pipe = self._shuffle_join(join, left, right)
        return pipe.apply(lambda rows: select(rows, columns))

    def _shuffle_join(self, join: Join, left: _Pipe, right: _Pipe) -> _Pipe:
        terms, others = list[tuple[str, Expr, Expr]](), list[Expr]()
        for term in conjuncts(join.condition):
            if found := next(_key_pairs(term, left.columns, right.columns), None):
                terms.append(found)
            else:
                others.append(term)
        maps, sides, keys = list[MapBranch](), list[Plan](), list[Columns]()
        partition = Column("partition", join.partition.type) if join.partition else None
        for side, pipe in enumerate((left, right)):
            exprs = [term[1] if side == 0 else term[2] for term in terms]
            # A column that is two of the keys has to travel twice.
            exprs = [call("{0}", e.type, e) if e in exprs[:n] else e for n, e in enumerate(exprs)]
            pipe, side_keys = pipe.with_columns(exprs)
            if join.kind in ("inner", "semi") or (side == 1 and join.kind != "full"):
                pipe = _without_null_keys(pipe, side_keys, [term[0] for term in terms])
            if join.partition and partition:
                given = dict(zip(join.partition.parameters, side_keys, strict=False))
                chosen = partition, substitute(join.partition.body, given)
                pipe = pipe.then(Project(pipe.plans[0], (*((c, c) for c in pipe.columns), chosen)))
            branches, shuffled = self._send(pipe, side_keys, side)
            maps += branches
            sides.append(select(shuffled, shuffled.columns[:-1]) if partition else shuffled)
            keys.append(side_keys)
        matches = [call(t[0], BOOLEAN, a, b) for t, a, b in zip(terms, *keys, strict=True)]
        reduce = replace(join, left=sides[0], right=sides[1], condition=all_of(matches + others))
        reducers = (join.reducers or self._settings.reducers) if terms else 1
        could_broadcast = None if join.kind == "full" else right.size
        exchange = Exchange(
            "join", len(terms), reducers, partition, size_of_smaller_side=could_broadcast
        )
        holders = keys if join.kind == "inner" else keys[:1]
        by = tuple(frozenset(key) for key in zip(*holders, strict=True))
        partitioned_by = None if join.kind == "full" and terms else by
        return _Pipe((reduce,), left.size + right.size, tuple(maps), exchange, partitioned_by)


def _key_pairs(term: Expr, left: Columns, right: Columns) -> Iterator[tuple[str, Expr, Expr]]:
    if isinstance(term, Call) and term.template in (EQUALS, NULL_SAFE_EQUALS):
        for a, b in (term.args, term.args[::-1]):
            on_left, on_right = columns_in(a), columns_in(b)
            if on_left and on_right and on_left <= set(left) and on_right <= set(right):
                yield term.template, a, b


def _without_null_keys(pipe: _Pipe, keys: Columns, comparisons: Sequence[str]) -> _Pipe:
    strict = [key for key, how in zip(keys, comparisons, strict=True) if how == EQUALS]
    condition = all_of(call("{0} IS NOT NULL", BOOLEAN, key) for key in strict)
    return pipe.apply(lambda rows: Filter(rows, condition)) if strict else pipe


def _is_one_map(pipe: _Pipe) -> bool:
    if pipe.exchange or len(pipe.plans) > 1:
        return False
    source = MapBranch(pipe.plans[0]).scan.source
    return not isinstance(source, StageOutput) and len(source.splits()) <= 1


def _sort_key(keys: Sequence[SortKey]) -> Expr:
    """Bytes that sort as the keys do."""
    parts = [
        f"{{{n}}}, '{'DESC' if key.descending else 'ASC'} "
        f"NULLS {'FIRST' if key.nulls_first else 'LAST'}'"
        for n, key in enumerate(keys)
    ]
    # Without a text part, DuckDB packs short keys into an integer.
    parts.append("'', 'ASC NULLS FIRST'")
    return call(f"create_sort_key({', '.join(parts)})", BINARY, *(key.expr for key in keys))
