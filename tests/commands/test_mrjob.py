"""A real client, which finds Hadoop on the PATH and reads its logs."""

import sys

import pytest

JOB = """
from mrjob.job import MRJob
from mrjob.step import MRStep

class Commonest(MRJob):
    def words(self, _, line):
        for word in line.split():
            self.increment_counter("Lab", "Words")
            yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)

    def gather(self, word, counts):
        yield None, (sum(counts), word)

    def best(self, _, pairs):
        yield max(pairs)

    def steps(self):
        return [
            MRStep(mapper=self.words, combiner=self.add, reducer=self.gather),
            MRStep(reducer=self.best),
        ]

if __name__ == "__main__":
    Commonest.run()
"""


@pytest.mark.slow
def test_mrjob_runs_two_steps_with_counters(cluster, tmp_path):
    pytest.importorskip("mrjob")
    (tmp_path / "job.py").write_text(JOB)
    (tmp_path / "in.txt").write_text("big data is big\ndata is big\n")
    done = cluster.shell(f"cd {tmp_path} && {sys.executable} job.py -r hadoop --no-conf in.txt")
    assert (done.returncode, done.stdout) == (0, '3\t"big"\n'), done.stderr
    assert "Running step 2 of 2" in done.stderr and "\tLab\n\t\tWords=7\n" in done.stderr
