import pytest

JAR = "hadoop jar /opt/hadoop/hadoop-mapreduce-examples-3.3.6.jar"


def test_wordcount_parts_words_as_java_does(cluster, run):
    cluster.hdfs.pipe({"a": "to be\tto\xa0be\r\n".encode(), "b": b"be caf\xe9"})
    assert "Combine input records=5\n" in run(f"{JAR} wordcount a b out").stderr
    assert cluster.hdfs.read_text("out/part-r-00000") == "be\t2\ncaf\ufffd\t1\nto\t1\nto\xa0be\t1\n"
    assert "already exists" in run(f"{JAR} wordcount a out", 1).stderr


def test_grep_lists_the_most_frequent_first(cluster, run):
    cluster.hdfs.pipe("in/conf", b"dfs.a dfs.b\nx dfs.b\n")
    assert run(f"{JAR} grep in out 'dfs[a-z.]+'").stderr.count("completed successfully") == 2
    assert cluster.hdfs.cat("out/part-r-00000") == b"2\tdfs.b\n1\tdfs.a\n"


@pytest.mark.parametrize(
    ("sizes", "pi"), [("2 10", "3.8"), ("10 100", "3.148"), ("16 1000", "3.1425")]
)
def test_pi_gives_hadoops_estimates(run, sizes, pi):
    assert run(f"{JAR} pi {sizes}").stdout.endswith(f"Estimated value of Pi is {pi:0<22}\n")


def test_terasort_puts_all_its_parts_in_one_order(cluster, run):
    def records(directory):
        data = b"".join(map(cluster.hdfs.cat, cluster.hdfs.glob(f"{directory}/part-*")))
        return [data[at : at + 100] for at in range(0, len(data), 100)]

    run(f"{JAR} teragen -Ddfs.blocksize=65536 -Dmapred.map.tasks=3 5k rows")
    run(f"{JAR} teragen -Dmapred.map.tasks=1 5000 same")
    run(f"{JAR} terasort -Dmapreduce.job.reduces=4 rows sorted")
    assert records("rows") == records("same") and records("rows")[0].startswith(b"JimGrayRIP")
    assert records("sorted") == sorted(records("rows")) and len(records("rows")) == 5000
    assert min(map(cluster.hdfs.size, cluster.hdfs.glob("sorted/part-*"))) > 100_000
    run(f"{JAR} teravalidate sorted good")
    run(f"{JAR} teravalidate rows bad")
    [checksum] = cluster.hdfs.cat("good/part-r-00000").splitlines()
    *errors, same_checksum = cluster.hdfs.cat("bad/part-r-00000").splitlines()
    assert checksum == same_checksum and errors[0].startswith(b"error\t")


def test_wrong_programs_and_jars(run):
    assert "wordcount:" in run(f"{JAR} wordcont", 255).stdout
    assert run(f"{JAR} pi 1", 2).stderr == "Usage: pi <nMaps> <nSamples>\n"
    assert "JAR does not exist" in run("hadoop jar mine.jar Main", 255).stderr
