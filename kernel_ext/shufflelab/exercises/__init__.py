"""Exercises that a teacher writes in a few lines, and `check`, which marks an answer at once."""

from shufflelab.exercises.feedback import CheckFailedError
from shufflelab.exercises.functions import ClusterExercise, FunctionExercise
from shufflelab.exercises.inputs import Table, Text
from shufflelab.exercises.jobs import Exercise

__all__ = [
    "CheckFailedError",
    "ClusterExercise",
    "Exercise",
    "FunctionExercise",
    "Table",
    "Text",
    "check",
]


def check(exercise: Exercise | FunctionExercise | ClusterExercise, answer: object) -> None:
    """Run `answer` on other data. Say that it passed, or raise an error that shows why not."""
    print(f"Passed: {exercise.check(answer)}.")
