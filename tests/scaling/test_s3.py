"""Jobs, tables and commands on moto's S3 server, and on other fsspec file systems."""

import gzip
import os
import re

import fsspec
import pytest

from servers import KEY, SECRET
from shufflelab import ShufflelabError
from shufflelab_engine.runtime import uploads, work
from wordcount import as_dict, mapper, reducer


def objects(s3, bucket):
    listed = s3.call_s3("list_objects_v2", Bucket=bucket).get("Contents", ())
    assert not s3.list_multipart_uploads(bucket)
    return [one["Key"] for one in listed]


@pytest.fixture(params=["local", pytest.param("dask", marks=pytest.mark.slow)])
def anywhere(request, s3, monkeypatch):
    # On Dask, as for a large job: the output goes from the workers straight to S3.
    monkeypatch.setattr(work, "_BYTES_TO_KERNEL", 0)
    return request.getfixturevalue("cluster" if request.param == "local" else "on_dask")


def test_one_job_mixes_file_systems(anywhere, s3, bucket, tmp_path):
    s3.pipe({f"{bucket}/in/é 1.txt": b"a\n", f"{bucket}/in/2.gz": gzip.compress(b"a b\n")})
    s3.call_s3("put_object", Bucket=bucket, Key="in/", Body=b"")
    anywhere.hdfs.pipe_file("h", b"b c\n")
    (tmp_path / "f").write_text("c d\n")
    fsspec.filesystem("memory").pipe_file(f"/{bucket}", b"d e\n")
    inputs = f"s3a://{bucket}/in,s3n://{bucket}/in/*,h,file:{tmp_path}/f,memory://{bucket}"
    anywhere.mapreduce(mapper, reducer, input=inputs, output=f"s3://{bucket}/out", reducers=2)
    assert objects(s3, bucket)[3:] == ["out/_SUCCESS", "out/part-r-00000", "out/part-r-00001"]
    lines = b"".join(s3.cat(f"{bucket}/out/part-*").values()).decode().splitlines()
    assert sorted(lines) == ["a\t4", "b\t3", "c\t2", "d\t2", "e\t1"]
    with pytest.raises(ShufflelabError, match=f"s3://{bucket}/out already exists"):
        anywhere.mapreduce(mapper, input="h", output=f"s3a://{bucket}/out/")


@pytest.mark.slow
def test_workers_read_their_own_ranges_and_a_large_file_goes_up_in_parts(anywhere, s3, bucket):
    s3.pipe_file(f"{bucket}/in", b"".join(b"%0999d\n" % n for n in range(20_000)))
    result = anywhere.mapreduce(
        lambda _, line: [(line, None)], reducers=1, splits=4,
        input=f"s3://{bucket}/in", output=f"s3://{bucket}/out",
    )  # fmt: skip
    assert len(result.jobs[0].tasks) == 5
    assert s3.cat_file(f"{bucket}/out/part-r-00000") == s3.cat_file(f"{bucket}/in")
    assert s3.info(f"{bucket}/out/part-r-00000")["ETag"].endswith('-2"')


def test_hive_tables(anywhere, s3, bucket):
    s3.pipe({f"{bucket}/raw/day=1/a": b"1,x\n2,y\n", f"{bucket}/raw/day=2/a": b"3,x\n"})
    anywhere.hive(f"""
        CREATE EXTERNAL TABLE raw (n INT, s STRING) PARTITIONED BY (day INT)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION 's3a://{bucket}/raw/';
        MSCK REPAIR TABLE raw;
        CREATE TABLE t (n INT) PARTITIONED BY (s STRING) STORED AS PARQUET
        LOCATION 's3://{bucket}/t';
        INSERT INTO t PARTITION (s) SELECT n, s FROM raw;
        INSERT INTO t PARTITION (s = 'y') VALUES (10);
    """)
    totals = "SELECT s, sum(n) FROM t GROUP BY s ORDER BY s"
    assert anywhere.hive(totals).text == "x\t4\ny\t12\n"
    anywhere.hive("INSERT OVERWRITE TABLE t PARTITION (s = 'y') SELECT n + 1 FROM t WHERE s = 'y'")
    assert anywhere.hive(totals).text == "x\t4\ny\t14\n"
    s3.pipe_file(f"{bucket}/raw/day=2/b", b"4,x\n")
    assert anywhere.hive("SELECT count(*) FROM raw").text == "4\n"
    assert anywhere.hive("DROP TABLE t; DROP TABLE raw").notes == []
    assert objects(s3, bucket) == ["raw/day=1/a", "raw/day=2/a", "raw/day=2/b"]


def test_pig_and_streaming(anywhere, s3, bucket):
    s3.pipe_file(f"{bucket}/in", b"b\t2\na\t1\n")
    script = f"a = LOAD 's3n://{bucket}/in' AS (k, n:int); STORE a INTO 's3://{bucket}/pig';"
    for _ in range(2):
        anywhere.pig(script, rerun=True)
    done = anywhere.shell(
        f"mapred streaming -input s3://{bucket}/pig -output s3a://{bucket}/sorted -mapper cat "
        f"-reducer cat && hdfs dfs -cat 's3://{bucket}/sorted/part-*'"
    )
    assert done.stdout == "a\t1\nb\t2\n", done.stderr


def test_commands_cross_file_systems(cluster, s3, bucket, tmp_path):
    cluster.hdfs.pipe({"d/a": b"A", "d/sub/b[1]": b"B", "d/empty": b""})
    done = cluster.shell(f"""set -e; B=s3a://{bucket}
        hadoop distcp d $B/copy
        hdfs dfs -mkdir $B/dir; hdfs dfs -cp d/a $B/dir; echo C | hdfs dfs -put - $B/dir/c
        hdfs dfs -mv $B/copy/sub $B/moved
        hadoop distcp $B/dir $B/moved back; hadoop distcp $B/dir file:{tmp_path}/got
        hdfs dfs -ls -C $B/dir; hdfs dfs -ls $B/ | wc -l; hdfs dfs -du -s $B/dir | cut -c1
        hdfs dfs -cat back/dir/a back/moved/* file:{tmp_path}/got/c
        hdfs dfs -rm -r $B/copy $B/dir/a >/dev/null
    """)
    listed = f"s3a://{bucket}/dir/a\ns3a://{bucket}/dir/c\n"
    assert (done.returncode, done.stdout) == (0, f"{listed}4\n3\nABC\n"), done.stderr
    assert objects(s3, bucket) == ["dir/", "dir/c", "moved/", "moved/b[1]"]


def test_a_failed_upload_shows_nothing_and_keeps_the_old_output(cluster, s3, bucket, monkeypatch):
    def run(text):
        output = f"s3://{bucket}/out"
        cluster.mapreduce(mapper, reducer, input=[text], output=output, reducers=3, rerun=True)

    def in_parts(file, whole=uploads._in_parts):
        if file.name.endswith("2"):
            raise ConnectionResetError("the network went")
        return whole(file)

    run("a b c")
    before = s3.cat(f"{bucket}/out/*")
    monkeypatch.setattr(uploads, "_in_parts", in_parts)
    with pytest.raises(ShufflelabError, match="part-r-00002: the network went"):
        run("d e f")
    assert len(objects(s3, bucket)) == 4
    assert s3.cat(f"{bucket}/out/*") == before


def test_a_commit_copies_and_renames_nothing(cluster, bucket, s3_log):
    cluster.mapreduce(mapper, input=["a"], output=f"s3://{bucket}/out")
    changes = re.findall(rf"(PUT|POST|DELETE) /{bucket}/(\S+)\?(\w+)", s3_log.read_text())
    assert {key for _, key, _ in changes} == {"out/part-m-00000", "out/_SUCCESS"}
    assert changes[-2:] == [("POST", f"out/{n}", "uploadId") for n in ("part-m-00000", "_SUCCESS")]


def test_a_missing_bucket_is_not_made(cluster, s3):
    with pytest.raises(ShufflelabError, match="Input path does not exist: s3://absent/in"):
        cluster.mapreduce(mapper, input="s3://absent/in")
    with pytest.raises(ShufflelabError, match="There is no bucket absent"):
        cluster.mapreduce(lambda *_: 1 / 0, input=["a"], output="s3://absent/out")
    assert cluster.shell("hdfs dfs -mkdir -p s3://absent/d").returncode == 1
    assert not s3.exists("absent")


def test_credentials_may_be_set_after_the_workers_start(cluster, s3, bucket, monkeypatch):
    s3.pipe_file(f"{bucket}/in", b"a\n")
    with monkeypatch.context() as without:
        without.delenv("AWS_ACCESS_KEY_ID")
        without.delenv("AWS_SECRET_ACCESS_KEY")
        cluster.mapreduce(mapper, input=["a", "b"], splits=2)
        with pytest.raises(ShufflelabError, match=r"Unable to locate credentials\. Set AWS_ACCESS"):
            cluster.mapreduce(mapper, input=f"s3://{bucket}/in")
    assert as_dict(cluster.mapreduce(mapper, input=f"s3://{bucket}/in")) == {"a": 1}


@pytest.mark.slow
def test_credentials_reach_no_log_and_no_history(anywhere, s3, bucket, dask):
    def careless(_, line):
        print(dict(os.environ))
        raise ValueError(os.environ["AWS_SECRET_ACCESS_KEY"])

    s3.pipe_file(f"{bucket}/in", b"a\n")
    with pytest.raises(ShufflelabError, match=r"ValueError: \[AWS_SECRET_ACCESS_KEY]") as failure:
        anywhere.mapreduce(careless, input=f"s3://{bucket}/in")
    shown = [str(failure.value), dask.log()]
    url = f"s3n://{KEY}:{SECRET}@{bucket}/in"
    for call in (
        lambda: anywhere.mapreduce(mapper, input=url),
        lambda: anywhere.hive(f"CREATE EXTERNAL TABLE t (s STRING) LOCATION '{url}'"),
        lambda: anywhere.pig(f"a = LOAD '{url}'; DUMP a;"),
    ):
        with pytest.raises(ShufflelabError, match="has a password in it") as failure:
            call()
        shown.append(str(failure.value))
    shown.append(anywhere.shell(f"hdfs dfs -ls {url}").stderr)
    shown.append((anywhere.parts.home.path / "cluster.db").read_text("latin-1"))
    assert "[AWS_SECRET_ACCESS_KEY]" in shown[-1]
    assert [text for text in shown if SECRET in text or KEY in text] == []
