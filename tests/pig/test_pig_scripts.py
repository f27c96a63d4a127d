"""Functions, diagnostics, errors and the `pig` command."""

import random
from decimal import Decimal
from pathlib import Path

import pytest

from shufflelab import ShufflelabError

EVALUATION = "org.apache.pig.piggybank.evaluation."


@pytest.fixture
def pig(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cluster.hdfs.pipe_file("sales", b"N\t100\nS\t50\nN\t200\nE\t70\nS\t30\n")
    cluster.pig("""sales = LOAD 'sales' AS (region:chararray, amount:int);
        whole = GROUP sales ALL;""")
    return cluster.pig


@pytest.mark.parametrize(
    ("expression", "printed"),
    [
        ("COV(sales.amount, sales.amount)", "{(var0,var1,3560.0)}"),
        ("COR(sales.amount, sales.amount)", "{(var0,var1,1.0)}"),
        ("CubeDimensions('a', 1)", "{(a,1),(a,),(,1),(,)}"),
        ("RollupDimensions('a', 1)", "{(a,1),(a,),(,)}"),
        ("(bigdecimal) 0.1, (bigdecimal) 4.0", "0.1,4.0"),
        ("UniqueID()", "0-0"),
        ("TOP(2, 1, sales)", "{(N,100),(N,200)}"),
        ("TOMAP('b', 1, 'a', 2), TOMAP('a', 1, 'a', 2)", "[a#2,b#1],[a#2]"),
        ("REGEX_EXTRACT_ALL('ab', '(a)(x)?(b)').$1 IS NULL", "true"),
        ("REGEX_EXTRACT_ALL('ab', '(a|ab)'), REGEX_EXTRACT_ALL('ab', '(a)')", "(ab),"),
        (EVALUATION + "xml.XPath('<a><b n=\"1\">x</b></a>', 'a/b')", "x"),
        (EVALUATION + "xml.XPathAll('<a><b n=\"1\"/><b n=\"2\"/></a>', '/a/b/@n')", "(1,2)"),
    ],
)
def test_functions(pig, expression, printed):
    assert pig(f"o = FOREACH whole GENERATE {expression}; DUMP o;").text == f"({printed})\n"


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ("'sum(int)'", "30 80 150 250 450"),
        ("'max(int)', 0, 1", "50 70 100 200 200"),
        ("'lag', 0, 0, 1, 0", "0 30 50 70 100"),
        ("'rank', -1, -1, 0", "1 2 3 4 5"),
    ],
)
def test_windows(pig, arguments, values):
    result = pig(f"""DEFINE Over {EVALUATION}Over('int'); DEFINE Stitch {EVALUATION}Stitch;
        o = FOREACH whole {{
            s = ORDER sales BY amount; GENERATE FLATTEN(Stitch(s, Over(s.amount, {arguments})));
        }}; DUMP o;""")
    assert " ".join(map(str, result.df["stitched::result"])) == values


def test_round_to_is_half_even_on_the_decimal_text(cluster):
    rng = random.Random(0)
    texts = [f"{rng.uniform(-99, 99):.{rng.choice([3, 3, 9])}f}" for _ in range(3000)]
    cluster.hdfs.pipe_file("n", "\n".join(texts).encode())
    result = cluster.pig(
        "n = LOAD 'n' AS (x:double); o = FOREACH n GENERATE ROUND_TO(x, 2); DUMP o;"
    )
    assert list(result.df["$0"]) == [float(round(Decimal(text), 2)) for text in texts]


def test_a_notebook_function_is_a_udf_typed_by_its_annotation(pig):
    def halved(amount) -> float:
        return amount / 2

    script = "o = FOREACH sales GENERATE halved(amount) AS h; l = LIMIT o 1; DESCRIBE l; DUMP l;"
    assert pig(script, functions={"halved": halved}).text == "l: {h: double}\n(50.0)\n"


@pytest.mark.parametrize(
    ("engine", "printed"), [("jython", "12 3.0"), ("streaming_python", "12.5 2")]
)
def test_jython_is_python_2(pig, engine, printed):
    Path("u.py").write_text("def f(n):\n    n /= 2\n    return '%s %s' % (n / 4, round(2.5))\n")
    script = f"REGISTER u.py USING {engine} AS u; o = FOREACH sales GENERATE u.f(amount); DUMP o;"
    assert pig(script).text.startswith(f"({printed})")


def test_a_udf_file_imports_the_module_beside_it(pig):
    Path("udf_helper.py").write_text("def lower(text): return text.lower()")
    Path("u.py").write_text("import udf_helper\ndef f(text): return udf_helper.lower(text)")
    script = "REGISTER u.py USING jython AS u; o = FOREACH sales GENERATE u.f(region); DUMP o;"
    assert pig(script).text.startswith("(n)\n(s)\n")


def test_a_command_may_use_files(pig):
    result = pig("""DEFINE last `sort -r in > out` INPUT('in') OUTPUT('out');
        o = STREAM sales THROUGH last; DUMP o;""")
    assert result.text.startswith("(S,50)\n(S,30)\n")


@pytest.mark.parametrize(
    ("statement", "phrases"),
    [
        (
            "o = FOREACH whole GENERATE count(sales)",
            ["ERROR 1070: <line 2, column 28>", "Write COUNT"],
        ),
        ("o = FOREACH whole GENERATE SUM(amount)", ["ERROR 1025", "write sales.amount"]),
        ("o = FOREACH whole GENERATE COUNT(*)", ["ERROR 1045", "COUNT_STAR"]),
        ("o = FOREACH sales GENERATE com.acme.Up(region)", ["com.acme.Up", "Java classes cannot"]),
        ("o = FILTER sales BY region = 'N'", ["ERROR 1200", "Compare with ==", "'N'\n    "]),
        ("o = FILTER sales BY amount NOT IN (1)", ["NOT (x IN"]),
        ("o = FILTER sales BY region MATCHES '('", ["line 2", "regular expression"]),
        ("STORE sales INTO 'sales';\nDUMP sales", ["ERROR 6000: <line 2,"]),
        ("o = LOAD 'sales' AS (a:string)", ["chararray"]),
        ("o = SELECT a FROM sales", ["FOREACH"]),
        ("o = LOAD 'sales' AS (store)", ["store is a keyword"]),
        ("o = LOAD 'sales' USING CSVExcelStorage", ["piggybank.storage.CSVExcelStorage?"]),
    ],
)
def test_an_error_says_where_and_what_to_type(pig, statement, phrases):
    with pytest.raises(ShufflelabError) as error:
        pig(f"-- a comment\n{statement};")
    assert [phrase for phrase in phrases if phrase not in str(error.value)] == []


def test_a_mistake_in_an_unused_alias_is_only_a_note(pig):
    result = pig("wrong = FILTER sales BY price > 1; DESCRIBE sales;")
    assert "[price]" in result.notes[0].text


def test_parameters_and_macros_last_between_cells(pig):
    Path("m.pig").write_text("DEFINE over(r) RETURNS o { $o = FILTER $r BY amount > $LEAST; };")
    pig("%default LEAST 0\nIMPORT 'm.pig';")
    assert len(pig("o = over(sales); DUMP o;").df) == 5
    assert len(pig("%default LEAST 70\no = over(sales); DUMP o;").df) == 2


def test_run_shares_aliases_and_exec_does_not(pig):
    Path("s.pig").write_text("$name = LOAD 'sales' AS (r);")
    pig("run -param name=shared s.pig\nexec -param name=private s.pig")
    assert pig("aliases").text == "aliases: [sales, whole, shared]\n"


def test_a_comment_may_follow_a_command(pig):
    assert pig("DESCRIBE sales-- typed\r\n").text == "sales: {region: chararray,amount: int}\n"


def test_file_commands(cluster, pig):
    result = pig("mkdir d; cd d; cp ../sales s; mv s t; pwd; ls; sh echo hi\nrmf none; rm t; cd")
    home = "hdfs://localhost:9000/user/ana"
    assert result.text == f"{home}/d\n{home}/d/t<r 3>\t27\nhi\n"
    assert cluster.hdfs.ls("d") == []


def test_explain_shows_the_jobs_that_run(pig):
    pig("t = FOREACH (GROUP sales BY region) GENERATE SUM(sales.amount) AS n; o = ORDER t BY n;")
    text = pig("EXPLAIN o;").text
    titles = [line for line in text.splitlines() if line.startswith("# ")]
    assert titles == ["# New Logical Plan:", "# Physical Plan:", "# Map Reduce Plan"]
    assert "|---sales: (Name: LOLoad Schema: region#1:chararray,amount#2:int)" in text
    assert text.count("MapReduce node") == len(pig("DUMP o;").jobs)
    assert (text.count("Combine Plan"), text.count("Global sort: true")) == (1, 1)


def test_illustrate_finds_a_dropped_row_and_a_matching_pair(cluster):
    cluster.hdfs.pipe_file("a", "".join(f"{n}\n" for n in range(3000)).encode())
    cluster.hdfs.pipe_file("b", b"-1\tno\n2777\tyes\n")
    result = cluster.pig("""a = LOAD 'a' AS (n:int); b = LOAD 'b' AS (n:int, word:chararray);
        kept = FILTER a BY n != 5; pair = JOIN kept BY n, b BY n; ILLUSTRATE pair;""")
    tables = {}
    for table in result.text.strip().split("\n\n"):
        header, *rows = (
            line.replace("|", " ").split() for line in table.split("\n") if "|" in line
        )
        tables[header[0]] = rows
    assert tables == {
        "a": [["5"], ["2777"]],
        "kept": [["2777"]],
        "b": [["2777", "yes"]],
        "pair": [["2777", "2777", "yes"]],
    }
    assert result.jobs == []


def test_completions(cluster, pig):
    names = cluster.pig_session.completions()
    assert names["alias"] == ["sales", "whole"]
    assert {"amount", "FOREACH", "PigStorage", "SUM"} <= {
        n for kind in names.values() for n in kind
    }


def test_the_command_in_local_mode(cluster, pig):
    Path("in.csv").write_text("k,v\na,1\na,2\n")
    Path("params").write_text("# the output\nout = 'result'\n")
    Path("s.pig").write_text("""fs -rm -r -f $out
        a = LOAD '$in' USING PigStorage(',') AS (k, v:int);
        t = FOREACH (GROUP a BY k) GENERATE group, SUM(a.v); STORE t INTO '$out';""")
    for _ in range(2):
        done = cluster.shell("pig -x local -param in=in.csv -param_file params -f s.pig")
        assert (done.returncode, done.stdout) == (0, "")
    assert Path("result/part-r-00000").read_text() == "a\t3\nk\t\n"
    assert "in.csv, line 1: the header" in done.stderr
    assert "GROUP_BY,COMBINER" in done.stderr
    assert "Successfully stored 2 records" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["-e", "a = LOAD 'sales'; b = LIMIT a 1; DUMP b;"], 0, "(N,100)"),
        (["-c", "-e", "a = LOAD 'none'; STORE a INTO 'o';"], 0, "syntax OK"),
        (["-e", "a = LOAD 'none'; DUMP a;"], 2, "does not exist"),
        (["-e", "DUMP sales;"], 6, "ERROR 1003"),
        (["none.pig"], 6, "Cannot read the script"),
        (["-x", "storm"], 4, "invalid choice"),
    ],
)
def test_the_commands_exit_status(cluster, pig, arguments, status, said):
    done = cluster.command(["pig", *arguments])
    assert done.returncode == status
    assert said in done.stdout + done.stderr


def test_grunt_goes_on_after_a_mistake(cluster, pig):
    Path("typed").write_text("a = LOAD 'sales'\n AS (r);\na = FILTER a BY x;\ndescribe a\nquit\nls")
    done = cluster.shell("pig < typed")
    assert done.stdout == "a: {r: bytearray}\n"
    assert "ERROR 1025" in done.stderr
