"""Ten rounds of PageRank as chained jobs, as a pipeline, and in Spark with the links cached.

uv run --extra java python benchmarks/pagerank.py [--pages N]
"""

import argparse
import json
import math
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from operator import add
from typing import Any

import pandas as pd

import shufflelab_datasets
from shufflelab import Cluster
from shufflelab.pipelines import Pipeline
from shufflelab_engine.insight.job import Job

ROUNDS, PARTITIONS, LINKS_A_PAGE = 10, 2, 5

type Traffic = tuple[int, int]


def parse(line: str) -> tuple[int, int]:
    page, target = line.split(",")
    return int(page), int(target)


def shares(item: tuple[int, tuple[Any, float]]) -> list[tuple[int, float]]:
    _, (targets, rank) = item
    return [(target, rank / len(targets)) for target in targets]


def damp(received: float) -> float:
    return 0.15 + 0.85 * received


def chained(cluster: Cluster, output: str) -> Traffic:
    def gather(page: int, targets: Iterable[int]) -> Iterator[tuple[int, str]]:
        yield page, json.dumps([1.0, sorted(targets)])

    def share(offset: int, line: str) -> Iterator[tuple[int, object]]:
        page, state = line.split("\t")
        rank, targets = json.loads(state)
        yield int(page), targets
        yield from shares((int(page), (targets, rank)))

    def add_up(page: int, values: Iterable[Any]) -> Iterator[tuple[int, str]]:
        received, targets = 0.0, []
        for value in values:
            if isinstance(value, list):
                targets = value
            else:
                received += value
        yield page, json.dumps([damp(received), targets])

    paths = ["links", *(f"{output}-{number}" for number in range(ROUNDS)), output]
    steps = [(lambda _, line: [parse(line)], gather), *[(share, add_up)] * ROUNDS]
    results = [
        cluster.mapreduce(*functions, input=source, output=target, reducers=PARTITIONS)
        for functions, source, target in zip(steps, paths, paths[1:], strict=False)
    ]
    return _traffic([job for result in results for job in result.jobs])


def pipeline(cluster: Cluster, output: str) -> Traffic:
    links = Pipeline(cluster, reducers=PARTITIONS).lines("links").map(parse).as_table().group()
    ranks = links.map_values(lambda targets: 1.0)
    for _ in range(ROUNDS):
        ranks = links.join(ranks).flat_map(shares).as_table().combine(add).map_values(damp)
    return _traffic(ranks.run(output).jobs)


def spark(cluster: Cluster, output: str) -> Traffic:
    before = cluster.webhdfs().traffic.copy()
    lines = cluster.spark().sparkContext.textFile("links", 1)
    links = lines.map(parse).groupByKey(PARTITIONS).cache()
    ranks = links.mapValues(lambda targets: 1.0)
    for _ in range(ROUNDS):
        received = links.join(ranks, PARTITIONS).flatMap(shares).reduceByKey(add, PARTITIONS)
        ranks = received.mapValues(damp)
    ranks.map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(output)
    moved = cluster.webhdfs().traffic - before
    return moved["read"], moved["written"]


def _traffic(jobs: Sequence[Job]) -> Traffic:
    """Between a pipeline's jobs the pairs lie in local files, which no counter covers."""
    read = sum(split.size for job in jobs for _, split in job.run.splits)
    written = sum(
        job.counters["Bytes Written"] or sum(part.size for part in job.run.kept_splits())
        for job in jobs
    )
    return read, written


def _ranks(cluster: Cluster, output: str) -> dict[str, float]:
    lines = b"".join(cluster.hdfs.cat(f"{output}/part-*").values()).decode().splitlines()
    states = {page: json.loads(state) for page, state in (line.split("\t") for line in lines)}
    return {page: s[0] if isinstance(s, list) else s for page, s in states.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=50_000)
    pages = parser.parse_args().pages
    rows: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as home, Cluster(home) as cluster:
        shufflelab_datasets.put(cluster, "links", rows=LINKS_A_PAGE * pages)
        print(f"{pages:,} pages, {cluster.hdfs.du('links') / 1e6:.1f} MB of links")
        cluster.mapreduce(lambda _, item: [(item, 1)], input=range(8), splits=8)
        started = time.perf_counter()
        cluster.spark().sparkContext.range(8).sum()
        print(f"Spark took {time.perf_counter() - started:.1f} s to start, which is not counted")
        for way in (chained, pipeline, spark):
            started = time.perf_counter()
            read, written = way(cluster, way.__name__)
            seconds = time.perf_counter() - started
            ranks, expected = _ranks(cluster, way.__name__), _ranks(cluster, "chained")
            if len(ranks) != pages or not all(math.isclose(ranks[p], expected[p]) for p in ranks):
                raise SystemExit(f"The ranks from {way.__name__} differ.")
            rows[way.__name__] = {"MB read": read / 1e6, "MB written": written / 1e6, "s": seconds}
    print(pd.DataFrame(rows).T.round(1), "The ranks are the same.", sep="\n")


if __name__ == "__main__":
    main()
