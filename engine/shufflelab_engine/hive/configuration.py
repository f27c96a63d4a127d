"""What SET changes: settings and variables."""

import os
import re
from collections.abc import Mapping, Sequence

from shufflelab_engine.dataflow.expressions import Expr, SortKey
from shufflelab_engine.dataflow.settings import Settings
from shufflelab_engine.hive.errors import HiveError
from shufflelab_engine.hive.syntax import Ordering
from shufflelab_engine.hive.tables import WAREHOUSE

DEFAULTS = {
    "hive.auto.convert.join": "true",
    "hive.auto.convert.sortmerge.join": "false",
    "hive.cli.errors.ignore": "false",
    "hive.cli.print.current.db": "false",
    "hive.cli.print.header": "false",
    "hive.default.fileformat": "TextFile",
    "hive.default.nulls.last": "false",
    "hive.exec.compress.output": "false",
    "hive.exec.dynamic.partition": "true",
    "hive.exec.dynamic.partition.mode": "nonstrict",
    "hive.exec.max.dynamic.partitions": "1000",
    "hive.exec.reducers.bytes.per.reducer": str(Settings.bytes_per_reducer),
    "hive.exec.reducers.max": str(Settings.most_reducers),
    "hive.execution.engine": "mr",
    "hive.groupby.position.alias": "false",
    "hive.groupby.skewindata": "false",
    "hive.ignore.mapjoin.hint": "false",
    "hive.map.aggr": "true",
    "hive.mapjoin.smalltable.filesize": str(Settings.map_join_bytes),
    "hive.mapred.mode": "nonstrict",
    "hive.metastore.warehouse.dir": WAREHOUSE,
    "hive.optimize.bucketmapjoin": "false",
    "hive.optimize.cp": "true",
    "hive.optimize.index.filter": "true",
    "hive.optimize.ppd": "true",
    "hive.optimize.pruner": "true",
    "hive.orderby.position.alias": "true",
    "hive.resultset.use.unique.column.names": "true",
    "hive.strict.checks.cartesian.product": "false",
    "hive.strict.checks.no.partition.filter": "false",
    "hive.strict.checks.orderby.no.limit": "false",
    "hive.support.quoted.identifiers": "column",
    "hive.tez.bucket.pruning": "true",
    "hive.transform.escape.input": "false",
    "hive.variable.substitute": "true",
    "mapreduce.job.reduces": "-1",
    "mapreduce.output.fileoutputformat.compress.codec": "DefaultCodec",
    "shufflelab.bucketing.version": "1",
}
"""The settings that have an effect. Others are kept for scripts and ${...} to read."""

_OLD_NAMES = {
    "hive.auto.convert.join.noconditionaltask.size": "hive.mapjoin.smalltable.filesize",
    "hive.groupby.orderby.position.alias": "hive.groupby.position.alias",
    "mapred.max.split.size": "mapreduce.input.fileinputformat.split.maxsize",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
}
_REFUSED = ("textinputformat.record.delimiter", "hive.exec.default.partition.name")


class Configuration:
    def __init__(self, user: str, environment: Mapping[str, str] = os.environ) -> None:
        self.changed: dict[str, str] = {}
        self.variables = {"system:user.name": user}
        self._environment = environment

    def set(self, name: str, value: str) -> None:
        if name.startswith("env:"):
            raise HiveError("env: variables cannot be set.")
        if name.startswith(("hivevar:", "system:")):
            self.variables[name] = value
            return
        name = _current_name(name)
        if name in _REFUSED:
            raise HiveError(f"The setting {name} is not supported.")
        default = "0" if name.endswith("split.maxsize") else DEFAULTS.get(name, "")
        if default in ("true", "false") and value.lower() not in ("true", "false"):
            raise HiveError(f"{name} is true or false, not {value!r}.")
        if default.lstrip("-").isdecimal() and not re.fullmatch(r"-?[0-9]{1,18}", value):
            raise HiveError(f"{name} is a whole number, not {value!r}.")
        self.changed[name] = value

    def reset(self, names: Sequence[str]) -> None:
        """With no names, every setting goes back to its default."""
        for name in [*map(_current_name, names or self.changed)]:
            self.changed.pop(name, None)

    def get(self, name: str) -> str | None:
        """A setting, or a variable with its prefix."""
        if name.startswith("env:"):
            return self._environment.get(name.removeprefix("env:"))
        if name in self.variables:
            return self.variables[name]
        name = _current_name(name)
        return self.changed.get(name, DEFAULTS.get(name))

    def substitution(self, name: str) -> str | None:
        """The value of ${name}."""
        return self.variables.get(f"hivevar:{name}", self.get(name))

    def text(self, name: str) -> str:
        return (self.get(name) or "").lower()

    def flag(self, name: str) -> bool:
        return self.text(name) == "true"

    def number(self, name: str) -> int:
        return int(self.text(name) or 0)

    def sort_key(self, value: Expr, key: Ordering) -> SortKey:
        by_default = key.descending == self.flag("hive.default.nulls.last")
        return SortKey(
            value, key.descending, by_default if key.nulls_first is None else key.nulls_first
        )

    def is_strict(self, check: str) -> str | None:
        """The setting that turns a check on, if one does."""
        if self.text("hive.mapred.mode") == "strict":
            return "hive.mapred.mode=strict"
        return f"{name}=true" if self.flag(name := f"hive.strict.checks.{check}") else None

    def check_strict(self, check: str, rule: str) -> None:
        if setting := self.is_strict(check):
            raise HiveError(f"{rule}, because of SET {setting}.")

    def for_scripts(self) -> dict[str, str]:
        """TRANSFORM's script sees the settings in its environment."""
        return {re.sub(r"\W", "_", name): value for name, value in self.changed.items()}

    def for_dataflow(self) -> Settings:
        joins_in_maps = self.flag("hive.auto.convert.join")
        return Settings(
            reducers=max(self.number("mapreduce.job.reduces"), 0) or None,
            most_reducers=max(self.number("hive.exec.reducers.max"), 1),
            bytes_per_reducer=max(self.number("hive.exec.reducers.bytes.per.reducer"), 1),
            map_join_bytes=self.number("hive.mapjoin.smalltable.filesize") if joins_in_maps else 0,
            push_filters=self.flag("hive.optimize.ppd"),
            prune_columns=self.flag("hive.optimize.cp"),
            conf=dict(self.changed),
        )


def _current_name(name: str) -> str:
    name = name.removeprefix("hiveconf:")
    return _OLD_NAMES.get(name, name)
