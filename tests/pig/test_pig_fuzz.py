"""Any script gives a result or a ShufflelabError."""

import json
import random
import re
from pathlib import Path

import pytest

from shufflelab import ShufflelabError
from shufflelab_engine.pig.definitions import MAX_PIPELINE
from shufflelab_engine.pig.functions import FUNCTIONS
from shufflelab_engine.pig.parser import MAX_NESTING

# Mutants of these could run a program or touch the host's files.
UNSAFE = re.compile(r"(?i)`|\b(sh|fs|rmf?|cp|mv|register|import|stream|copy\w+)\b")
CASES = [
    case
    for path in sorted((Path(__file__).parent / "cases").glob("*.jsonl"))
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines())
    if not UNSAFE.search(case["script"]) and "params" not in case
]
TOKEN = re.compile(r"'[^']*'|\$?\w+|\S")
TOKENS = sorted({token for case in CASES for token in TOKEN.findall(case["script"])})
ODD = ["\0", "é", "'", "\\", "/*", "--", "\n", "9" * 30, "1e999", "$999999", "''", "'\\ud800'", "@"]
ROWS = "1\t2.5\tab\t7\t(1,x)\t{(1,a),(2,b)}\t[k#1]\t2020-01-31\ttrue\t1.50\n"
ROWS += "\n-3\t0\t\tq\t(,)\t{}\t[]\n"
LOAD = """r = LOAD 'rows'; t = LOAD 'rows' AS (i:int, d:double, s:chararray, u, p:(x:int, y),
    b:{(n:long, c:chararray)}, m:map[], w:datetime, f:boolean, big:bigdecimal);"""
ATOMS = [
    *"idsupbmwf",
    "big",
    "b.n",
    "b.c",
    "p.x",
    "m#'k'",
    "null",
    "0",
    "-1",
    "2L",
    "1.5f",
    "'a'",
    "''",
]
ATOMS += ["'(.)'", "'yyyy'", "(1,'a')", "{(1)}", "{}", "[]", "()", "*", "2147483647"]
TYPES = ["int", "long", "float", "double", "chararray", "boolean", "datetime", "biginteger"]
TYPES += [
    "bigdecimal",
    "tuple(int,int)",
    "tuple()",
    "bag{tuple(int)}",
    "bag{}",
    "map[]",
    "map[int]",
]
NAMES = [("org.apache.pig.piggybank." * ("." in name)) + name for name in sorted(FUNCTIONS)]


def mutant(rng, cluster):
    case = rng.choice(CASES)
    for path, text in case.get("files", {}).items():
        cluster.hdfs.pipe_file(path, text.encode())
    tokens = TOKEN.findall(case["script"])
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        new = [rng.choice(rng.choice([TOKENS, tokens, tokens, ODD]))] * rng.choice([0, 1, 1, 1])
        tokens[at : at + rng.choice([0, 1, 1])] = new
    return re.sub(r"(?<=[=!<>:.]) (?=[=:.\d])|(?<=\d) (?=\.)", "", " ".join(tokens))


def expression(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(ATOMS)
    a, b, c = (expression(rng, depth - 1) for _ in range(3))
    call = f"{rng.choice(NAMES)}({', '.join([a, b, c][: rng.choice([1, 1, 1, 2, 2, 3])])})"
    symbol = rng.choice(["+", "-", "*", "/", "%", "==", "<", "MATCHES", "AND"])
    forms = [f"({a} {symbol} {b})", f"({rng.choice(TYPES)}) {a}", f"(f ? {a} : {b})", f"({a}, {b})"]
    return rng.choice(
        [call, call, call, f"{a}.$0", f"{{{a}, {b}}}", f"({a} IN ({b}, {c}))", *forms]
    )


def invention(rng, cluster):
    cluster.hdfs.pipe_file("rows", ROWS.encode())
    a, b, key, by = expression(rng), expression(rng, 1), *rng.choices(ATOMS[:10], k=2)
    nested = rng.choice([f"FILTER t BY {b} IS NULL", f"ORDER t BY {key}", f"DISTINCT t.{key}"])
    then = rng.choice(["LIMIT x 1", "DISTINCT x", "x.$0", "ORDER x BY *", "FOREACH x GENERATE $0"])
    use = rng.choice(["y", "FLATTEN(y)", "COUNT(y)", "MAX(y.$0)", "SIZE(y), FLATTEN(x)"])
    steps = [
        *[f"FOREACH t GENERATE {a}", f"FOREACH t GENERATE FLATTEN({a}), {b} AS z"] * 2,
        f"GROUP t BY {b}",
        f"JOIN t BY {b} {rng.choice(['', 'RIGHT'])}, r BY $0 USING "
        + rng.choice(["'hash'", "'replicated'", "'skewed'", "'merge'"]),
        f"COGROUP t BY {b}, r BY $0",
        f"FOREACH (GROUP t BY {by}) {{ x = {nested}; y = {then}; GENERATE {use}; }}",
    ]
    last = [
        "o",
        "o",
        "DISTINCT o",
        "ORDER o BY $0",
        "UNION o, t",
        "RANK o BY $0",
        "RANK o",
        "GROUP o BY $0",
    ]
    last += ["CUBE o BY CUBE($0)", "CROSS o, r"]
    storer = rng.choice(["PigStorage", "JsonStorage", "OrcStorage", "BinStorage", "ParquetStorer"])
    path = f"out{rng.random()}"
    stored = f"STORE q INTO '{path}' USING {storer}; STORE o INTO '{path}o';"
    output = rng.choice([*["DUMP q;"] * 8, stored, stored, "EXPLAIN q;", "ILLUSTRATE q;"])
    step = f"{rng.choice(steps)} PARALLEL {rng.choice([1, 2])}"
    return f"{LOAD} o = {step}; q = {rng.choice(last)}; {output}"


def outcome(cluster, script):
    try:
        result = cluster.pig(script)
        return result.text, result.df
    except ShufflelabError as error:
        return error


@pytest.mark.parametrize("make", [mutant, invention])
@pytest.mark.parametrize("count", [40, pytest.param(3000, marks=pytest.mark.slow)])
def test_any_script_gives_a_result_or_our_error(cluster, make, count):
    rng = random.Random(count)
    outcomes = [outcome(cluster, make(rng, cluster)) for _ in range(count)]
    assert {isinstance(one, ShufflelabError) for one in outcomes} == {True, False}


def nested(template, depth):
    text = "i"
    for _ in range(depth):
        text = template.format(text)
    return f"{LOAD} o = FOREACH t GENERATE {text} AS x; DUMP o;"


@pytest.mark.parametrize(
    ("template", "depth", "first"),
    [
        ("{} + 1", MAX_NESTING - 10, str(MAX_NESTING - 9)),
        ("ABS({})", MAX_NESTING // 2 - 5, "1"),
        ("(f ? {} : 0)", MAX_NESTING // 3 - 5, "1"),
    ],
)
def test_nesting_works_up_to_its_limit_and_is_refused_past_it(cluster, template, depth, first):
    cluster.hdfs.pipe_file("rows", ROWS.encode())
    assert cluster.pig(nested(template, depth)).text.startswith(f"({first})")
    with pytest.raises(ShufflelabError, match=f"nests up to {MAX_NESTING} deep"):
        cluster.pig(nested(template, 5000))


def test_a_pipeline_works_up_to_its_limit_and_is_refused_past_it(cluster):
    cluster.hdfs.pipe_file("n", b"0\n")
    step = "a = FOREACH a GENERATE n + 1 AS n;"
    script = "a = LOAD 'n' AS (n:long);" + step * (MAX_PIPELINE - 1)
    assert cluster.pig(script + "DUMP a;").text == f"({MAX_PIPELINE - 1})\n"
    with pytest.raises(ShufflelabError, match=f"up to {MAX_PIPELINE} steps"):
        cluster.pig(step)


def test_a_long_case_works(cluster):
    cluster.hdfs.pipe_file("n", b"250\n")
    whens = " ".join(f"WHEN {n} THEN 'v{n}'" for n in range(300))
    script = f"a = LOAD 'n' AS (n:int); b = FOREACH a GENERATE CASE n {whens} END; DUMP b;"
    assert cluster.pig(script).text == "(v250)\n"


def test_a_script_that_runs_itself_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("loop.pig").write_text("run loop.pig")
    with pytest.raises(ShufflelabError, match="nest up to 30 deep"):
        cluster.pig("run loop.pig")
