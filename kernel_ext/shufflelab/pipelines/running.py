"""A fused job as a mapper and a reducer."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from shufflelab.pipelines.plan import Items, Job, Pairs, Source, Step, run_steps
from shufflelab_engine.cluster import Cluster, Inputs
from shufflelab_engine.result import Result

_AS_VALUES = Step("write", lambda items: zip(repeat(None), items))


def run(cluster: Cluster, jobs: Sequence[Job], keyed: bool, output: str | None) -> Result:
    """The last job's result, with all the jobs. Items that are not `keyed` get the key None."""
    results: dict[Job, Result] = {}
    for job in jobs:
        is_last = job is jobs[-1]
        sources = (one.input if isinstance(one, Source) else results[one] for one, _ in job.inputs)
        results[job] = cluster.mapreduce(
            input=Inputs(*sources),
            output=output if is_last else None,
            name=job.shuffle.name if job.shuffle else "pipeline",
            **_functions(job, (_AS_VALUES,) if is_last and not keyed else ()),
        )
    last = results[jobs[-1]]
    last.jobs = [one for result in results.values() for one in result.jobs]
    return last


def _functions(job: Job, ending: tuple[Step, ...]) -> dict[str, Any]:
    """They are sent to the workers, so they hold steps and nothing of the rest of the plan."""
    reads_pairs = [isinstance(origin, Job) for origin, _ in job.inputs]
    map_steps = [steps if job.shuffle else steps + ending for _, steps in job.inputs]

    def mapper(key: Any, value: Any, context: Any) -> Pairs:
        item = (key, value) if reads_pairs[context.input] else value
        return run_steps(map_steps[context.input], [item])

    if not (shuffle := job.shuffle):
        return {"mapper": mapper}
    reduce, reduce_steps = shuffle.reduce, job.after + ending

    def reducer(key: Any, values: Items) -> Pairs:
        return run_steps(reduce_steps, reduce(key, values))

    combiner = reduce if shuffle.can_combine else None
    return {
        "mapper": mapper,
        "combiner": combiner,
        "reducer": reducer,
        "reducers": shuffle.reducers,
    }
