"""What a job asks of YARN, read from its settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.yarn.scheduler import NODE_MEMORY_MB, Request

type Kind = Literal["map", "reduce"]

MASTER = Request(2048, 1)
_MEMORY_STEP_MB, _MAX_CORES, _MAX_ATTEMPTS = 1024, 4, 100


@dataclass(frozen=True)
class Phase:
    tasks: int
    size: Request
    max_attempts: int
    speculates: bool

    @classmethod
    def from_conf(cls, kind: Kind, tasks: int, conf: Mapping[str, str]) -> Self:
        def number(suffix: str, default: int, limit: int) -> int:
            text = str(conf.get(name := f"mapreduce.{kind}.{suffix}", default)).strip()
            if text == "-1":
                return default
            if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= limit):
                raise ShufflelabError(f"{name} must be a number from 1 to {limit}, not {text!r}.")
            return int(text)

        memory = number("memory.mb", _MEMORY_STEP_MB, NODE_MEMORY_MB)
        size = Request(memory + -memory % _MEMORY_STEP_MB, number("cpu.vcores", 1, _MAX_CORES))
        speculates = str(conf.get(f"mapreduce.{kind}.speculative")).lower() != "false"
        return cls(tasks, size, number("maxattempts", 4, _MAX_ATTEMPTS), speculates)


def queue_of(conf: Mapping[str, str]) -> str:
    name = conf.get("mapreduce.job.queuename") or conf.get("mapred.job.queue.name") or "default"
    return name.removeprefix("root.")
