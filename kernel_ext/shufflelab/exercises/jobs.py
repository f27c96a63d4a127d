"""An exercise whose answer is a MapReduce, Hive or Pig job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from shufflelab.exercises.budgets import Budget
from shufflelab.exercises.diagnosis import explain
from shufflelab.exercises.feedback import CheckFailedError, section
from shufflelab.exercises.inputs import Input
from shufflelab.exercises.rows import as_rows, shown
from shufflelab.exercises.sandbox import sandbox
from shufflelab.exercises.trials import Examiner, Question, Trial
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.result import Result

_SAMPLE_RECORDS, _SAMPLE_SEED = 8, 21
_BUDGET_SPLITS = 4
_MAGICS = {"mapreduce": "%%mapreduce", "hive": "%%hiveql", "pig": "%%pig"}


@dataclass(frozen=True)
class _Shape:
    records: int
    splits: int
    reducers: int


_SHAPES = [
    *(_Shape(2, 1, 1), _Shape(4, 2, 2), _Shape(7, 2, 1), _Shape(12, 3, 3)),
    *(_Shape(25, 1, 2), _Shape(40, 4, 1), _Shape(120, 3, 4)),
]


class Exercise:
    """`expected` works out the right rows in plain Python, from one argument for each input.

    `ordered` makes the order of the rows count. `reducers` fixes their number, which otherwise
    varies. `setup` is HiveQL that runs first. `mistakes` maps a hint to a function like
    `expected` that makes that mistake. The `max_` options set a budget on `budget_records` rows:
    records shuffled, largest partition over the mean, share of the input read, and jobs.
    """

    def __init__(
        self,
        language: Literal["mapreduce", "hive", "pig"],
        *inputs: Input,
        expected: Callable[..., object],
        ordered: bool = False,
        reducers: int | None = None,
        setup: str = "",
        mistakes: Mapping[str, Callable[..., object]] | None = None,
        max_shuffled: int | None = None,
        max_skew: float | None = None,
        max_read: float | None = None,
        max_jobs: int | None = None,
        budget_records: int = 2000,
        seconds: float = 20,
    ) -> None:
        self._question = Question(language, inputs, expected, ordered, setup, mistakes or {})
        self._budget = Budget(max_shuffled, max_skew, max_read, max_jobs)
        self._reducers, self._budget_records, self._seconds = reducers, budget_records, seconds

    def start(self, cluster: Cluster) -> None:
        """Put a sample of the inputs in the student's cluster, and print it with its answer."""
        question = self._question
        data = question.data(_SAMPLE_RECORDS, _SAMPLE_SEED)
        question.prepare(cluster, data, splits=2)
        print(*question.describe(data), sep="\n")
        rows = as_rows(question.answer(data), question.ordered)
        print(section("Expected" + ", in this order" * question.ordered, shown(rows)))

    def check(self, answer: object) -> str:
        question, magic = self._question, _MAGICS[self._question.language]
        if not isinstance(answer, Result) or answer.call.method != question.language:
            raise CheckFailedError(f"This exercise takes the result of a `{magic} --var` cell.")
        with sandbox(self._seconds) as clusters:
            examiner = Examiner(question, answer.call, clusters)
            for seed, shape in enumerate(_SHAPES, 1):
                data = question.data(shape.records, seed)
                trial = Trial(data, shape.splits, self._reducers or shape.reducers, seed)
                if not examiner.run(trial).passed:
                    raise CheckFailedError(explain(examiner, trial, self._reducers is None))
            verdict = f"the right answer on {len(_SHAPES)} other inputs, however they were split"
            if not self._budget:
                return verdict
            data = question.data(self._budget_records, seed=0)
            trial = Trial(data, _BUDGET_SPLITS, self._reducers or 2, seed=0)
            outcome = examiner.run(trial)
            if not (outcome.passed and outcome.result):
                raise CheckFailedError(explain(examiner, trial, self._reducers is None))
            spent = self._budget.enforce(outcome.result, trial)
            return f"{verdict}; {spent}"
