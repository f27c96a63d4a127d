"""The streams that a task's query reads."""

from collections.abc import Callable, Sequence

from shufflelab_engine.dataflow.duck import Query, Setting
from shufflelab_engine.dataflow.sources import Reader
from shufflelab_engine.runtime import counters
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.splits import RowsSplit
from shufflelab_engine.runtime.task import Split, Task


def from_split(reader: Reader, setting: Setting) -> Tables:
    for table in reader(setting.task):
        setting.task.count(counters.MAP_INPUT_RECORDS, len(table))
        yield table


def from_shuffle(side: int, setting: Setting) -> Tables:
    return setting.shuffled[side]


def from_broadcast(
    outputs: Sequence[RowsSplit],
    origins: Sequence[Split],
    pairing: Callable[[Split, Split], bool] | None,
    setting: Setting,
) -> Tables:
    own = setting.task.split
    for number, output in enumerate(outputs):
        if not (pairing and own) or pairing(own, origins[number]):
            yield from output.tables()


def from_transform(
    query: Query, function: Callable[[Tables, Task], Tables], setting: Setting
) -> Tables:
    # Finished first, so that the user's code never runs on one of DuckDB's threads.
    return setting.task.spool(function(setting.run(query), setting.task)).read()
