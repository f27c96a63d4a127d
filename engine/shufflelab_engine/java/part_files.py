"""A Java job's text output, as a result's rows."""

import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from shufflelab_engine.formats.compression import decompressed, is_compressed
from shufflelab_engine.formats.storage import Storage, is_hidden
from shufflelab_engine.runtime.answer import Rows
from shufflelab_engine.runtime.record import HadoopRunner, JobRun
from shufflelab_engine.scratch import Scratch

if TYPE_CHECKING:
    import pandas as pd

_NUMBERS = {
    **dict.fromkeys(("Int", "Long", "Short", "VInt", "VLong"), "int64"),
    **dict.fromkeys(("Float", "Double"), "float64"),
}
_SEQUENCE_FILE = b"SEQ\x06"


def part_rows(storage: Storage, output: str, runs: Sequence[JobRun]) -> Rows | None:
    """What the last job that wrote under `output` left there, unless that is not text."""
    hdfs, below = storage.hdfs, storage.hdfs.absolute(output) + "/"
    written = [
        details
        for run in runs
        if isinstance(details := run.spec.details, HadoopRunner)
        and f"{hdfs.absolute(details.output)}/".startswith(below)
    ]
    if not written:
        return None
    last, scratch, count = written[-1], Scratch(), 0
    # A copy, because a result outlives its directory and its cluster.
    with (scratch.path / "rows").open("wb") as copy:
        for path in hdfs.find(last.output):
            if is_hidden(path):
                continue
            with hdfs.open(path) as stored:
                if stored.peek(4).startswith(_SEQUENCE_FILE):
                    return None
                stream = decompressed(stored, path) if is_compressed(path) else stored
                while chunk := stream.read(2**20):
                    count += chunk.count(b"\n")
                    copy.write(chunk)

    def opened() -> io.TextIOWrapper:
        return (scratch.path / "rows").open(encoding="utf-8", errors="replace", newline="\n")

    def text() -> str:
        with opened() as file:
            return file.read()

    def preview(limit: int | None) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
        with opened() as file:
            pairs = [line.removesuffix("\n").partition("\t")[::2] for line in islice(file, limit)]
        return ("key", "value"), pairs

    def frame(limit: int | None) -> pd.DataFrame:
        import pandas as pd

        names, pairs = preview(limit)
        table = pd.DataFrame(list(pairs), columns=list(names))
        for name, java_class in zip(names, (last.key_class, last.value_class), strict=True):
            kind = java_class.removeprefix("org.apache.hadoop.io.").removesuffix("Writable")
            # TextOutputFormat does not hold a job to the classes that it declares.
            with suppress(KeyError, ValueError, OverflowError):
                table[name] = table[name].astype(_NUMBERS[kind])  # type: ignore[call-overload]
        return table

    return Rows(count, text, frame, preview)
