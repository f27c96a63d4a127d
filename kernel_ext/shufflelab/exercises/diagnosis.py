"""Why a job failed its check, found by experiment: a smaller input, and one change at a time."""

from collections.abc import Iterator
from dataclasses import replace

from shufflelab.exercises.feedback import section
from shufflelab.exercises.rows import as_rows, same, shown
from shufflelab.exercises.trials import Examiner, Outcome, Trial
from shufflelab_engine.units import counted

_MAX_SHRINKING_RUNS = 60
_OTHER_ORDERS = 4

_SECOND_WALK = (
    "A key's values stream past once, so whatever needs them a second time gets nothing. Could "
    "one pass gather all that you need?"
)
_ELSEWHERE = (
    "The check runs this one cell on a new cluster that holds only the exercise's inputs, so the "
    "cell cannot use a table, an alias or a file that another cell made."
)
_PASTED = "Your job gives these rows whatever its input is. The check uses other data each time."
_COMBINER = (
    "Without its combiner, your job gets this right. Each map combines its own share, and the "
    "shares differ in size: a mean of means is not the mean. What must a partial result carry?"
)
_ORDER = (
    "The answer changed when only the order of a key's values did. The shuffle sorts keys; it "
    "promises nothing about values."
)
_SPLITS = (
    "Your job is right on one split. Each map sees its own split alone and shares no variable "
    "with another; only the shuffle brings their results together."
)
_REDUCERS = (
    "Your job is right with one reducer. Each reducer sees its own keys alone, and sorts only "
    "those, so records that must meet need to go to the same one."
)


def explain(examiner: Examiner, trial: Trial, reducers_vary: bool) -> str:
    trial, outcome = _smallest(examiner, trial)
    shape = f"{counted(trial.splits, 'split')} and {counted(trial.reducers, 'reducer')}"
    parts = [
        f"Your job {'failed' if outcome.error else 'is wrong'} on this input, with {shape}.",
        *examiner.question.describe(trial.data),
        section("Expected", shown(outcome.expected)),
        outcome.error or section("Yours", shown(outcome.rows or [])),
    ]
    if hint := next(_hints(examiner, trial, outcome, reducers_vary), None):
        parts.append(f"Hint: {hint}")
    return "\n".join(parts)


def _smallest(examiner: Examiner, trial: Trial) -> tuple[Trial, Outcome]:
    """Drop runs of records, shorter and shorter, for as long as the job fails in the same way."""
    outcome, runs = examiner.run(trial), 0
    for source in trial.data:
        width = len(trial.data[source]) // 2
        while width:
            start, before = 0, len(trial.data[source])
            while start < len(records := trial.data[source]) > width and runs < _MAX_SHRINKING_RUNS:
                fewer = records[:start] + records[start + width :]
                smaller, runs = replace(trial, data={**trial.data, source: fewer}), runs + 1
                found = examiner.run(smaller)
                if found.passed or bool(found.error) != bool(outcome.error):
                    start += width
                else:
                    trial, outcome = smaller, found
            # Dropping a line moves the splits, which may let an earlier line go too.
            width = width // 2 or int(len(trial.data[source]) < before)
    return trial, outcome


def _hints(
    examiner: Examiner, trial: Trial, outcome: Outcome, reducers_vary: bool
) -> Iterator[str]:
    question = examiner.question

    def passes(**change: object) -> bool:
        return examiner.run(replace(trial, **change)).passed  # type: ignore[arg-type]

    if "second walk" in outcome.error:
        yield _SECOND_WALK
    if any(text in outcome.error for text in ("does not exist", "not found", "ndefined alias")):
        yield _ELSEWHERE
    rows = outcome.rows
    for hint, mistaken in question.mistakes.items():
        if rows is not None and same(
            rows, as_rows(question.answer(trial.data, mistaken), question.ordered)
        ):
            yield hint
    if rows and same(rows, examiner.run(replace(trial, data=question.data(30, -1))).rows or []):
        yield _PASTED
    if examiner.call.arguments.get("combiner") and all(
        passes(combiner=False, seed=seed) for seed in range(_OTHER_ORDERS)
    ):
        yield _COMBINER
    if rows is None:
        return
    if question.language == "mapreduce" and not all(
        same(rows, examiner.run(replace(trial, seed=seed)).rows or [])
        for seed in range(100, 100 + 2 * _OTHER_ORDERS)
    ):
        yield _ORDER
    if trial.splits > 1 and passes(splits=1):
        yield _SPLITS
    if reducers_vary and trial.reducers > 1 and passes(reducers=1):
        yield _REDUCERS
    if question.ordered and same(as_rows(rows, False), as_rows(outcome.expected, False)):
        yield "These are the right rows in the wrong order."
    if rows and outcome.expected and len(rows[0]) != len(outcome.expected[0]):
        yield f"Each row should have {counted(len(outcome.expected[0]), 'field')}."
