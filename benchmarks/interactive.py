"""What a student waits for in a notebook: a small cell with its report, and a slider's redraw.

uv run python benchmarks/interactive.py

A cell is timed through a real kernel, from the request to the last output. The browser's painting
is not included.
"""

import os
import statistics
import tempfile
import time

from jupyter_client.manager import run_kernel

_SETUP = """
%load_ext shufflelab
%dataset penguins --table
%dataset books --rows 20
from shufflelab.views.tabs import job_tabs

keys = cluster.mapreduce(lambda n, _: [(f"key{n}", 1)], input=range(10**6), reducers=4).jobs[0]
tabs = job_tabs([keys], keys)
tabs.children[0].value = "Partitions"
reducers, salt = tabs.children[1].children[0].children[0].children[:2]
"""
_CELLS = {
    "A small `%%mapreduce` cell": """%%mapreduce -i books -r 2
def mapper(offset, line):
    for word in line.split():
        yield word, 1

def reducer(word, counts):
    yield word, sum(counts)

combiner = reducer""",
    "A small `%%hiveql` cell": "%%hiveql\nSELECT island, avg(mass) FROM penguins GROUP BY island",
    "A small `%%pig` cell": """%%pig
birds = LOAD 'penguins' USING PigStorage(',');
islands = GROUP birds BY $1;
counts = FOREACH islands GENERATE group, COUNT(birds);
DUMP counts;""",
    "The reducers slider, with a million keys": "reducers.value += 1",
    "The salt slider, with a million keys": "salt.value += 1",
    "`%cluster`": "%cluster",
    "`%capacity`": "%capacity --growth 2TB",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["SHUFFLELAB_HOME"] = home
        with run_kernel() as kernel:

            def run(cell: str) -> float:
                started = time.perf_counter()
                reply = kernel.execute_interactive(cell, output_hook=lambda message: None)
                assert reply["content"]["status"] == "ok", reply["content"]
                return 1000 * (time.perf_counter() - started)

            run(_SETUP)
            print("| Action | First, ms | Median of the next ten, ms |\n| --- | ---: | ---: |")
            for name, cell in _CELLS.items():
                first, *later = (run(cell) for _ in range(11))
                print(f"| {name} | {first:.0f} | {statistics.median(later):.0f} |")


if __name__ == "__main__":
    main()
