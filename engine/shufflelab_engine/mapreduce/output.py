"""A Python job's output: typed pairs for the notebook, and TextOutputFormat's part files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.formats.lines import join_lines
from shufflelab_engine.hdfs.blocks import Staging
from shufflelab_engine.mapreduce.columns import decode, unify
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.record import JobRun
from shufflelab_engine.runtime.task import Task

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class PairWriter:
    staging: Staging | None

    def write(self, tables: Tables, task: Task) -> None:
        task.keep(tables)
        if self.staging:
            with task.create(self.staging, task.part_name) as part:
                for table in task.output.kept[-1].read():
                    part.write(_as_lines(table))


@dataclass(frozen=True)
class PairRows(Rows):
    run: JobRun

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        for table in self.run.kept_tables():
            yield from zip(decode(table["key"]), decode(table["value"]), strict=True)


def pair_rows(run: JobRun) -> PairRows:
    def text() -> str:
        return b"".join(map(_as_lines, run.kept_tables())).decode(errors="replace")

    def frame(limit: int | None) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame({name: _series(column) for name, column in _head(run, limit).items()})

    def preview(limit: int) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        columns = _head(run, limit)
        shown = (["" if v is None else _text(v) for v in decode(c)] for c in columns.values())
        return list(columns), list(zip(*shown, strict=True))

    return PairRows(run.kept_rows(), text, frame, preview, run)


def _head(run: JobRun, limit: int | None) -> dict[str, pa.ChunkedArray]:
    tables = run.kept_first(limit) or [pa.table({"key": pa.nulls(0), "value": pa.nulls(0)})]
    return {
        name: pa.chunked_array(unify([table[name].combine_chunks() for table in tables]))
        for name in ("key", "value")
    }


def _series(column: pa.ChunkedArray) -> pd.Series[Any]:
    import pandas as pd

    if pa.types.is_struct(column.type) or column.null_count:
        values = pd.Series(decode(column), dtype=object)
        return values if column.null_count else values.infer_objects()
    series: pd.Series[Any] = column.to_pandas()
    return series


def _as_lines(table: pa.Table) -> bytes:
    """key, tab, value. None is NullWritable, which is left out along with the tab."""
    key, value = (_as_bytes(table[name]) for name in ("key", "value"))
    both = pc.binary_join_element_wise(key, value, pa.scalar(b"\t", pa.large_binary()))
    return join_lines(pc.coalesce(both, key, value).drop_null())


def _as_bytes(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if column.type == pa.int64():
        column = column.cast(pa.large_string())
    if column.type in (pa.large_string(), pa.large_binary(), pa.null()):
        return column.cast(pa.large_binary())
    texts = [None if v is None else _text(v).encode(errors="replace") for v in decode(column)]
    return pa.array(texts, pa.large_binary())


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
