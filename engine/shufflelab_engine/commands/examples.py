"""`hadoop jar hadoop-mapreduce-examples.jar`."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal

from shufflelab_engine.commands import submission
from shufflelab_engine.commands.invocation import Invocation
from shufflelab_engine.commands.options import parse_generic
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.mapreduce.examples import pi, tera, text
from shufflelab_engine.mapreduce.python_job import MAX_SPLITS, PythonJob, run_python_job
from shufflelab_engine.runtime.answer import Answer
from shufflelab_engine.settings import whole_setting

_BAD_PROGRAM, _BAD_USAGE = 255, 2


@dataclass(frozen=True)
class _Examples:
    call: Invocation
    conf: Mapping[str, str]

    def wordcount(self, *paths: str) -> None:
        *inputs, output = paths
        self._run(self._over_text("word count", text.word_count(), inputs), output)

    def grep(self, source: str, output: str, pattern: str, group: str = "0") -> None:
        submission.check_output(self.call, self._location(output))
        functions = text.count_matches(pattern, _count("group", group, 0, 99))
        counts = self._run(self._over_text("grep-search", functions, [source]))
        sort = PythonJob(text.most_frequent_first(), [counts], reducers=1, name="grep-sort")
        self._run(sort, output)

    def pi(self, maps: str, samples: str) -> None:
        count, size = _count("nMaps", maps, 1, MAX_SPLITS), _count("nSamples", samples, 1, 10**12)
        self.call.print(f"Number of Maps  = {count}\nSamples per Map = {size}")
        shares = [[range(number * size, (number + 1) * size)] for number in range(count)]
        self.call.print("".join(f"Wrote input for Map #{n}\n" for n in range(count)), end="")
        self.call.print("Starting Job")
        started, functions = time.perf_counter(), {"mapper": pi.mapper, "reducer": pi.reducer}
        [run] = self._run(PythonJob(functions, [shares], reducers=1, name="QuasiMonteCarlo")).runs
        self.call.print(f"Job Finished in {time.perf_counter() - started:.3f} seconds")
        *_, inside = (total for table in run.kept_tables() for total in table["value"].to_pylist())
        estimate = (Decimal(4 * inside) / (count * size)).quantize(Decimal("1e-20"), ROUND_HALF_UP)
        self.call.print(f"Estimated value of Pi is {estimate:f}")

    def teragen(self, rows: str, output: str) -> None:
        if short := re.fullmatch(r"([0-9]+)([kmbt])", rows):
            rows = short[1] + "000" * ("kmbt".index(short[2]) + 1)
        count = _count("num rows", rows, 0, 10**11)
        maps = _count("mapreduce.job.maps", self.conf.get("mapreduce.job.maps", "2"), 1, MAX_SPLITS)
        submission.check_output(self.call, output := self._location(output))
        submission.submit(
            self.call, self.conf, output, lambda to: tera.teragen(count, maps, to, self.conf)
        )

    def terasort(self, source: str, output: str) -> None:
        submission.check_output(self.call, output := self._location(output))
        files = submission.input_files(self.call, self.conf, [source])
        reducers = whole_setting(self.conf, "mapreduce.job.reduces", 1, 1)
        # As in Hadoop, the sorted copy has one replica.
        conf = {**self.conf, "dfs.replication": "1"}
        submission.submit(
            self.call, conf, output, lambda to: tera.terasort(files, reducers, to, self.conf)
        )

    def teravalidate(self, source: str, output: str) -> None:
        submission.check_output(self.call, output := self._location(output))
        files = submission.input_files(self.call, self.conf, [source])
        submission.submit(
            self.call, self.conf, output, lambda to: tera.teravalidate(files, to, self.conf)
        )

    def _over_text(self, name: str, functions: dict[str, object], inputs: list[str]) -> PythonJob:
        paths = ",".join(map(self._location, inputs))
        return PythonJob(functions, [paths], encoding=text.ENCODING, name=name)

    def _run(self, job: PythonJob, output: str | None = None) -> Answer:
        conf = {**self.conf, "shufflelab.combiner.check": "false"}
        job = replace(job, output=output and self._location(output), conf=conf)
        with submission.monitoring(self.call):
            return run_python_job(self.call.parts.runtime, job)

    def _location(self, path: str) -> str:
        return submission.location(self.call, self.conf, path)


# Each program, its operands, how many of them it takes, and what it does.
_PROGRAMS: dict[str, tuple[Callable[..., None], str, range, str]] = {
    "grep": (_Examples.grep, "<inDir> <outDir> <regex> [<group>]", range(3, 5), "Counts matches."),
    "pi": (_Examples.pi, "<nMaps> <nSamples>", range(2, 3), "Estimates pi by sampling."),
    "teragen": (_Examples.teragen, "<num rows> <output dir>", range(2, 3), "Makes rows to sort."),
    "terasort": (_Examples.terasort, "<in> <out>", range(2, 3), "Sorts them."),
    "teravalidate": (_Examples.teravalidate, "<out-dir> <report-dir>", range(2, 3), "Checks that."),
    "wordcount": (_Examples.wordcount, "<in> [<in>...] <out>", range(2, 10**6), "Counts words."),
}


def main(call: Invocation) -> int:
    name, *arguments = call.arguments or [""]
    if name not in _PROGRAMS:
        unnamed = "An example program must be given as the first argument."
        call.print(f"Unknown program '{name}' chosen." if name else unnamed)
        call.print("Valid program names are:")
        call.print("\n".join(f"  {known}: {about}" for known, (*_, about) in _PROGRAMS.items()))
        return _BAD_PROGRAM
    generic = parse_generic(call.with_arguments(arguments))
    program, operands, counts, _ = _PROGRAMS[name]
    if len(generic.rest) not in counts:
        call.warn(f"Usage: {name} {operands}")
        return _BAD_USAGE
    program(_Examples(call, generic.conf), *generic.rest)
    return 0


def _count(name: str, given: str, least: int, most: int) -> int:
    if (number := whole_setting({name: given}, name, least, least)) > most:
        raise ShufflelabError(f"{name} can be {most:,} at most, not {number:,}.")
    return number
