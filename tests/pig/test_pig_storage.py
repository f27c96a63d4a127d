"""Load and store functions, and files that do not fit them."""

import gzip

import pytest

from shufflelab import ShufflelabError

PIGGYBANK = "org.apache.pig.piggybank.storage."
CSV = PIGGYBANK + "CSVExcelStorage"
FIELDS = "AS (id:int, city:chararray, amount:double)"
CLEAN = "1,Málaga,12.5\n2,Lyon,7.25\n3,Nice,1.5\n"


def load(cluster, data, clause):
    cluster.hdfs.pipe_file("f", data if isinstance(data, bytes) else data.encode())
    return cluster.pig(f"a = LOAD 'f' {clause}; DUMP a;")


@pytest.mark.parametrize(
    "data", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.rstrip()]
)
@pytest.mark.parametrize("loader", ["PigStorage(',')", CSV])
def test_a_clean_file_gets_no_note(cluster, data, loader):
    result = load(cluster, data, f"USING {loader} {FIELDS}")
    assert result.text == "(1,Málaga,12.5)\n(2,Lyon,7.25)\n(3,Nice,1.5)\n"
    assert result.notes == []


@pytest.mark.parametrize(
    ("data", "line", "cause", "fix"),
    [
        (CLEAN.replace(",", "\t"), 1, "separated by '\\t'", "PigStorage('\\t')"),
        (CLEAN.replace(",", ";").replace(".", ","), 1, "separated by ';'", "PigStorage(';')"),
        (CLEAN.replace(",", "::"), 1, "separated by '::'", "STRSPLIT($0, '::')"),
        ("no,town,eur\n" + CLEAN, 1, "header", "SKIP_INPUT_HEADER"),
        ("city,id,amount\nLyon,1,2\n", 1, "other places", "by position"),
        ("Sales in 2024\n" + CLEAN, 1, "title", "FILTER"),
        (CLEAN + '4,"Ely, UK",2\n', 4, "in quotes", "CSVExcelStorage(','"),
        (CLEAN + "\n", 4, "blank", "FILTER"),
        (CLEAN + "4,Ely\n", 4, "2 field(s) where 3", "after AS"),
        (CLEAN * 30 + "4,Ely,n/a\n", 91, "amount is 'n/a'", "amount:chararray"),
        (CLEAN + "4.5,Ely,2\n", 4, "drops the fraction", "id:double"),
        (CLEAN.replace(",", ", "), 1, "space after", "TRIM"),
        (CLEAN.encode("latin-1"), 1, "0xe1 is not UTF-8", "as UTF-8"),
        (CLEAN.encode("utf-16"), 1, "UTF-16", "as UTF-8"),
    ],
)
def test_a_misfit_is_named_with_its_line_and_its_fix(cluster, data, line, cause, fix):
    result = load(cluster, data, f"USING PigStorage(',') {FIELDS}")
    (finding,) = result.jobs[0].findings
    assert finding.kind == "misparsed-input"
    assert finding.text.startswith(f"/user/ana/f, line {line}: ")
    assert cause in finding.text
    assert fix in finding.text


def test_a_decimal_comma_is_named(cluster):
    result = load(cluster, "1;Lyon;7,25\n", f"USING PigStorage(';') {FIELDS}")
    assert result.text == "(1,Lyon,)\n"
    assert "REPLACE(amount, ',', '.')" in result.notes[0].text


def test_a_wrong_delimiter_is_named_without_a_schema(cluster):
    cluster.hdfs.pipe_file("f", CLEAN.encode())
    (note,) = cluster.pig("a = LOAD 'f'; b = FOREACH a GENERATE $2; DUMP b;").notes
    assert "PigStorage(',')" in note.text


def test_a_line_break_in_quotes_needs_multiline(cluster):
    data = 'id,city,amount\n1,"Ely\nUK",2\n2,"a ""b""",3\n'
    (note,) = load(
        cluster, data, f"USING {CSV}(',','NO_MULTILINE','UNIX','SKIP_INPUT_HEADER') {FIELDS}"
    ).notes
    assert "line 2: a quote is still open" in note.text
    result = load(
        cluster, data, f"USING {CSV}(',','YES_MULTILINE','UNIX','SKIP_INPUT_HEADER') {FIELDS}"
    )
    assert (result.text, result.notes) == ('(1,Ely\nUK,2.0)\n(2,a "b",3.0)\n', [])


@pytest.mark.parametrize(
    ("data", "phrase"),
    [('[\n{"a": 1}\n]\n', "not a whole JSON object"), ('{"b": 2, "a": 1}\n', "by position")],
)
def test_json_that_does_not_fit_is_named(cluster, data, phrase):
    assert phrase in load(cluster, data, "USING JsonLoader('a:int, b:int')").notes[0].text


LOG = '1.2.3.4 - bo [10/Oct/2000:13:55:36 -0700] "GET /a HTTP/1.0" 200 23'
LOGGED = "1.2.3.4,-,bo,10/Oct/2000:13:55:36 -0700,GET,/a,HTTP/1.0,200,23"


@pytest.mark.parametrize(
    ("loader", "data", "printed"),
    [
        ("MyRegExLoader('(\\\\w+)=(\\\\d+)')", "a=1\nnone\nb=22\n", "(a,1)(b,22)"),
        ("apachelog.CommonLogLoader", LOG, f"({LOGGED})"),
        ("apachelog.CombinedLogLoader", LOG + ' "-" "Moz 4"', f"({LOGGED},-,Moz 4)"),
        ("FixedWidthLoader('-2, 3-5, 7-', 'SKIP_HEADER')", "h\nab  1 rest\n", "(ab,1,rest)"),
        (
            "XMLLoader('a')",
            "<r><ab/><a x='1'>\n<a>i</a></a><a/>\n</r>",
            "(<a x='1'><a>i</a></a>)(<a/>)",
        ),
    ],
)
def test_loaders_by_pattern(cluster, loader, data, printed):
    assert load(cluster, data, f"USING {PIGGYBANK}{loader}").text.replace("\n", "") == printed


def test_json_as_maps(cluster):
    cluster.hdfs.pipe_file("f", b'{"user": {"name": "bo"}, "n": 2}\n')
    result = cluster.pig("""
        a = LOAD 'f' USING com.twitter.elephantbird.pig.load.JsonLoader('-nestedLoad') AS (m:map[]);
        b = FOREACH a GENERATE m#'user'#'name', m#'n' + 1; DUMP b;""")
    assert result.text == "(bo,3)\n"


@pytest.mark.parametrize(
    ("storer", "loader"),
    [
        ("OrcStorage('-c SNAPPY')", "OrcStorage"),
        ("ParquetStorer", "ParquetLoader"),
        ("JsonStorage", "JsonLoader"),
        ("PigStorage('|', '-schema')", "PigStorage('|')"),
    ],
)
def test_formats_that_keep_the_schema(cluster, storer, loader):
    data = "1\t2.5\té\ttrue\t2020-01-31T10:00:00.123Z\t(1,x)\t{(1),(2)}\t[k#1]\t1.25\n" + "\t" * 8
    fields = "l:long,d:double,s:chararray,f:boolean,w:datetime,t:(x:int,y:chararray),b:{(n:int)},"
    before = load(cluster, data, f"AS ({fields} m:map[int],big:bigdecimal)").text
    cluster.pig(f"STORE a INTO 'o' USING {storer};")
    described = cluster.pig("DESCRIBE a;").text
    assert (
        cluster.pig(f"a = LOAD 'o' USING {loader}; DESCRIBE a; DUMP a;").text == described + before
    )


@pytest.mark.parametrize("loader", ["OrcStorage", "ParquetLoader", "BinStorage"])
def test_text_is_not_a_binary_format(cluster, loader):
    with pytest.raises(ShufflelabError, match=r"/user/ana/f (is|was) not"):
        load(cluster, CLEAN, f"USING {loader}")


def test_compressed_output(cluster):
    before = load(cluster, CLEAN, "").text
    cluster.pig("STORE a INTO 'o.gz'; STORE a INTO 'o.bz2';")
    assert gzip.decompress(cluster.hdfs.cat_file("o.gz/part-m-00000.gz")).decode() == CLEAN
    assert cluster.pig("b = LOAD 'o.bz2,o.gz'; DUMP b;").text == before * 2


def test_multi_storage_keeps_keys_inside_its_directory(cluster):
    load(cluster, "a\t1\n..\t2\na\t3\nx/y\t4\n", "")
    cluster.pig(f"STORE a INTO 'o' USING {PIGGYBANK}MultiStorage('o', '0');")
    found = [name.removeprefix("/user/ana/o/") for name in cluster.hdfs.find("o")]
    assert found == ["-/--0,000", "_SUCCESS", "a/a-0,000", "x-y/x-y-0,000"]
    assert cluster.hdfs.cat_file("o/a/a-0,000") == b"a\t1\na\t3\n"


def test_one_script_mixes_file_systems(cluster, tmp_path):
    (tmp_path / "dé jà.tsv").write_text("1\tlocal\n")
    cluster.hdfs.pipe_file("h", b"1\thdfs\n")
    cluster.pig(f"""
        l = LOAD 'file://{tmp_path}/dé jà.tsv'; h = LOAD 'hdfs://master:9000/user/ana/h';
        j = JOIN l BY $0, h BY $0; STORE j INTO 'file:{tmp_path}/out';""")
    assert (tmp_path / "out" / "part-r-00000").read_text() == "1\tlocal\t1\thdfs\n"
