"""Running a student's job again, on given data with given splits and reducers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from shufflelab.exercises.feedback import section
from shufflelab.exercises.inputs import Data, Input
from shufflelab.exercises.rows import Row, as_rows, same
from shufflelab.exercises.sandbox import Clusters
from shufflelab_engine.cluster import Cluster
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.result import Call, Result


@dataclass(frozen=True)
class Question:
    language: str
    inputs: Sequence[Input]
    expected: Callable[..., object]
    ordered: bool
    setup: str
    mistakes: Mapping[str, Callable[..., object]]

    def data(self, records: int, seed: int) -> Data:
        return {one: one.sample(records, seed) for one in self.inputs}

    def answer(self, data: Data, by: Callable[..., object] | None = None) -> object:
        return (by or self.expected)(*(one.as_python(data[one]) for one in self.inputs))

    def prepare(self, cluster: Cluster, data: Data, splits: int) -> None:
        for one, records in data.items():
            one.write(cluster, records, splits)
            if self.language == "hive":
                one.declare(cluster)
        if self.setup:
            cluster.hive(self.setup)

    def describe(self, data: Data) -> list[str]:
        return [
            section(f"{one.name}/{file}", lines)
            for one, records in data.items()
            for file, lines in one.files(records).items()
        ]


@dataclass(frozen=True)
class Trial:
    data: Data
    splits: int
    reducers: int
    seed: int
    combiner: bool = True


@dataclass(frozen=True)
class Outcome:
    expected: list[Row]
    rows: list[Row] | None = None
    result: Result | None = None
    error: str = ""

    @property
    def passed(self) -> bool:
        return self.rows is not None and same(self.rows, self.expected)


@dataclass(frozen=True)
class Examiner:
    question: Question
    call: Call
    clusters: Clusters

    def run(self, trial: Trial) -> Outcome:
        question = self.question
        expected = as_rows(question.answer(trial.data), question.ordered)
        with self.clusters(seed=trial.seed) as cluster:
            question.prepare(cluster, trial.data, trial.splits)
            try:
                result = _repeat(self.call, cluster, trial)
            except ShufflelabError as error:
                return Outcome(expected, error=str(error))
            records: object = result.df
            if question.language == "mapreduce":
                # As in a part file, a key or a value of None is left out.
                pairs = result.df.itertuples(index=False, name=None)
                records = [[part for part in pair if part is not None] for pair in pairs]
            return Outcome(expected, as_rows(records, question.ordered), result)


def _repeat(call: Call, cluster: Cluster, trial: Trial) -> Result:
    arguments = dict(call.arguments)
    match call.method:
        case "hive":
            cluster.hive(f"SET mapreduce.job.reduces={trial.reducers}")
        case "pig":
            cluster.pig(f"SET default_parallel {trial.reducers};")
        case _:
            if isinstance(earlier := arguments["input"], Call):
                arguments["input"] = _repeat(earlier, cluster, trial)
            if arguments["reducer"] and arguments["reducers"] != 0:
                arguments["reducers"] = trial.reducers
            if not trial.combiner:
                arguments["combiner"] = None
            arguments["conf"] = {**arguments["conf"], "shufflelab.combiner.check": "false"}
    result: Result = getattr(cluster, call.method)(**arguments)
    return result
