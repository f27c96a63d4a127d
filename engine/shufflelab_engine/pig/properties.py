"""What SET can change."""

from dataclasses import dataclass, field

from shufflelab_engine.dataflow.settings import Settings
from shufflelab_engine.pig.errors import PigError

_REDUCERS = ("default_parallel", "mapreduce.job.reduces", "mapred.reduce.tasks")
_SPLIT_BYTES = ("mapreduce.input.fileinputformat.split.maxsize", "mapred.max.split.size")
_BYTES_PER_REDUCER = "pig.exec.reducers.bytes.per.reducer"
_MOST_REDUCERS = "pig.exec.reducers.max"
_ATTEMPTS = ("mapreduce.map.maxattempts", "mapreduce.reduce.maxattempts")
_SUFFIXES = {"GzipCodec": ".gz", "BZip2Codec": ".bz2"}


@dataclass
class Properties:
    values: dict[str, str] = field(default_factory=dict)

    def set(self, name: str, value: str) -> None:
        is_number = name in (
            *_REDUCERS,
            *_SPLIT_BYTES,
            *_ATTEMPTS,
            _BYTES_PER_REDUCER,
            _MOST_REDUCERS,
        )
        if is_number and not (value.removeprefix("-").isdecimal() and len(value) < 19):
            raise PigError(1000, f"{name} must be a whole number, not '{value}'.")
        if name == "pig.datetime.default.tz" and value not in ("UTC", "GMT", "Z", "+00:00"):
            raise PigError(1000, "The default time zone is UTC. Give ToDate the zone instead.")
        self.values[name] = value

    @property
    def default_parallel(self) -> int | None:
        return self._number(*_REDUCERS)

    @property
    def split_bytes(self) -> int | None:
        return self._number(*_SPLIT_BYTES)

    @property
    def combine(self) -> bool:
        return not self._is("pig.exec.nocombiner", "true")

    @property
    def multiquery(self) -> bool:
        return not self._is("opt.multiquery", "false")

    @property
    def job_name(self) -> str | None:
        return self.values.get("job.name")

    @property
    def compression(self) -> str:
        """The suffix of compressed part files."""
        if not self._is("output.compression.enabled", "true"):
            return ""
        codec = self.values.get("output.compression.codec", "").rpartition(".")[2]
        if codec not in _SUFFIXES:
            raise PigError(1002, f"output.compression.codec must be {' or '.join(_SUFFIXES)}.")
        return _SUFFIXES[codec]

    def settings(self) -> Settings:
        return Settings(
            reducers=self.default_parallel,
            most_reducers=self._number(_MOST_REDUCERS) or Settings.most_reducers,
            bytes_per_reducer=self._number(_BYTES_PER_REDUCER) or 10**9,
            conf=dict(self.values),
        )

    def _number(self, *names: str) -> int | None:
        return next((n for name in names if (n := int(self.values.get(name, 0))) > 0), None)

    def _is(self, name: str, value: str) -> bool:
        return self.values.get(name, "").lower() == value
