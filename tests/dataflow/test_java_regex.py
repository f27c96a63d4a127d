import pytest

from shufflelab import ShufflelabError
from shufflelab_engine.dataflow import java_regex
from shufflelab_engine.dataflow.evaluate import constant_value
from shufflelab_engine.dataflow.expressions import Literal, call
from shufflelab_engine.dataflow.types import INT, STRING


@pytest.fixture(params=["constant", "computed"])
def run(request):
    """A computed pattern always goes through Python, so both routes give each answer."""

    def run(function, text, pattern, *rest):
        pattern = Literal(pattern, STRING)
        pattern = pattern if request.param == "constant" else call("{0}", STRING, pattern)
        rest = [Literal(x, STRING if isinstance(x, str) else INT) for x in rest]
        return constant_value(function(Literal(text, STRING), pattern, *rest))

    return run


@pytest.mark.parametrize(
    ("text", "pattern", "replacement", "expected"),
    [
        ("a1", r"(\d)", "<$1>", "a<1>"),
        ("a1", r"(\d)", r"$10\$\\", "a10$\\"),
        ("ab ab", "(?<=a)b", "X", "aX aX"),
        ("aab", r"(a)\1", "", "b"),
        ("é, b!", r"\p{Punct}|\w", "", "é "),
        ("abc", "x*", "-", "-a-b-c-"),
        ("baaac", "a*", "-", "-b--c-"),
        ("a.b", r"\Q.\E", "!", "a!b"),
        ("abcd", "[a-d&&[^b]]", "", "b"),
        ("a|b]", "[]||]", "", "ab"),
        ("ab", "(?<x>a)", "${x}${x}", "aab"),
        (None, "a", "b", None),
    ],
)
def test_replace_all(run, text, pattern, replacement, expected):
    assert run(java_regex.replace_all, text, pattern, replacement) == expected


@pytest.mark.parametrize(
    ("text", "pattern", "limit", "expected"),
    [
        ("abc", "", -1, ["a", "b", "c", ""]),
        ("a|b||", r"\|", -1, ["a", "b", "", ""]),
        ("a|b||", r"\|", 0, ["a", "b"]),
        ("a b  c", r"\s+", 2, ["a", "b  c"]),
        (" a  b ", r"\s+", -1, ["", "a", "b", ""]),
        ("", ",", -1, [""]),
    ],
)
def test_split(run, text, pattern, limit, expected):
    assert run(java_regex.split, text, pattern, limit) == expected


def test_extract_and_match(run):
    assert run(java_regex.extract, "k=12", r"(\w)=(\d+)", 2) == "12"
    assert run(java_regex.extract, "k=", r"(\w)=(\d+)?", 2) is None
    assert run(java_regex.extract, "k", r"=(\d*)", 1) is None
    assert run(java_regex.matches, "aaa", "a++a") is False
    assert run(java_regex.matches, "xAy", "(?i)a") is True


def test_a_bad_pattern_is_named():
    with pytest.raises(ShufflelabError, match="Invalid regular expression '\\(a'"):
        java_regex.compiled("(a")
