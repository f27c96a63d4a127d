"""A user's program as a step of a plan: Pig's STREAM and Hive's TRANSFORM."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa

from shufflelab_engine.dataflow.expressions import Column, Expr
from shufflelab_engine.dataflow.plan import Columns, Plan, Project, Transform
from shufflelab_engine.formats.delimited import as_utf8
from shufflelab_engine.formats.lines import Lines, join_lines
from shufflelab_engine.runtime.job import Tables
from shufflelab_engine.runtime.process import Script
from shufflelab_engine.runtime.task import Task


def whole_lines(lines: Lines) -> pa.Table:
    return pa.table({"line": lines.to_arrow().view(pa.large_string())})


def piped(
    child: Plan,
    line: Expr,
    script: Script,
    output: Columns,
    parse: Callable[[Lines], pa.Table] = whole_lines,
) -> Transform:
    """Each task runs the script once, and sends it the text `line` for each row.

    `parse` turns what it prints, as valid UTF-8, into the `output` columns.
    """
    sent = Project(child, ((Column("line", line.type), line),))
    return Transform(sent, partial(_through, script, parse), output)


def _through(
    script: Script, parse: Callable[[Lines], pa.Table], tables: Tables, task: Task
) -> Tables:
    for lines in script.pipe((join_lines(table[0]) for table in tables), task):
        yield parse(as_utf8(lines))
