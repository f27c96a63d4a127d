"""The magics, as a student types them."""

import pytest

from shufflelab import ShufflelabError

COUNT = """
def mapper(offset, line):
    for word in line.split():
        yield word, 1

def reducer(word, counts):
    yield word, sum(counts)
"""
TAKINGS = "N,100\nS,50\nN,200\nE,70\nS,30\n"
TABLE = """%%hiveql
CREATE TABLE takings (region STRING, amount INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
LOAD DATA LOCAL INPATH 'takings.csv' INTO TABLE takings;
"""


@pytest.fixture
def notebook(notebook, tmp_path):
    (tmp_path / "words.txt").write_text("big data is big\ndata is new\n")
    (tmp_path / "takings.csv").write_text(TAKINGS)
    notebook.run("%hdfs put words.txt takings.csv .")
    return notebook


def test_mapreduce_shows_the_answer_the_partitions_and_the_savings(notebook):
    shown = notebook.run(f"%%mapreduce -i words.txt -r 3 --var counts{COUNT}combiner = reducer")
    assert dict(notebook.names["counts"].df.values) == {"big": 2, "data": 2, "is": 2, "new": 1}
    assert "7 mapped → 4 shuffled" in shown
    assert "Partitions: " in shown
    assert "saved 3 of 7" in shown
    assert notebook.html.count("<img alt=") == 2


def test_a_role_left_by_an_earlier_cell_is_not_used(notebook):
    notebook.run(f"%%mapreduce -i words.txt{COUNT}combiner = reducer")
    assert "No combiner ran" in notebook.run(f"%%mapreduce -i words.txt{COUNT}")


def test_running_a_cell_again_replaces_only_its_own_untouched_output(notebook):
    cell = f"%%mapreduce -i words.txt -o counts{COUNT}"
    notebook.run(cell)
    assert "Replaced counts" in notebook.run(cell)
    notebook.run("%hdfs put words.txt counts/mine.txt")
    with pytest.raises(ShufflelabError, match="has changed since"):
        notebook.run(cell)
    assert "big data" in notebook.run("%hdfs cat counts/mine.txt")


def test_the_body_is_left_alone(notebook):
    notebook.run("x = 'expanded'")
    cell = "%%mapreduce -i words.txt\ndef mapper(k, v):\n    yield '$x {x} --var', 1"
    assert "$x {x} --var" in notebook.run(cell)
    assert "$x {x}" in notebook.run("%hiveql SELECT '$x {x}'")


def test_hive_binds_notebook_values_as_parameters(notebook):
    notebook.run(TABLE)
    notebook.run("""region = "N' OR 1=1 --"; least = 60""")
    notebook.run(
        "%%hive --var found\nSELECT amount FROM takings WHERE region = :region OR amount < :least"
    )
    assert sorted(notebook.names["found"].df.amount) == [30, 50]


def test_pig_aliases_last_from_cell_to_cell(notebook):
    notebook.run(
        "%%pig -p LEAST=40\nsales = LOAD 'takings.csv' USING PigStorage(',') AS (r, amount:int);"
        "big = FILTER sales BY amount > $LEAST;"
    )
    notebook.run("%%pig --var big\nDUMP big;")
    assert sorted(notebook.names["big"].df.amount) == [50, 70, 100, 200]


def test_an_error_shows_the_cells_own_line_and_the_record(notebook):
    with pytest.raises(ShufflelabError) as failure:
        notebook.run(
            "%%mapreduce -i words.txt -o out\ndef mapper(k, line):\n    yield int(line), 1"
        )
    text = str(failure.value)
    assert "Line 3, in mapper:\n    yield int(line), 1" in text
    assert "'big data is big'" in text
    assert "shufflelab_engine" not in text
    assert not notebook.names["cluster"].hdfs.exists("out")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (f"%%mapreduce -i word.txt{COUNT}", "Did you mean words.txt"),
        (f"%%mapreduce -i words.txt --reducer 2{COUNT}", "Did you mean --reducers"),
        (f"%%mapreduce{COUNT}", "required: -i"),
        ("%%mapreduce -i words.txt\ndef mapper(line): pass", r"def mapper\(key, value\)"),
        ("%%mapreduce -i words.txt\ndef mapper(k, v) pass", "Line 2: expected ':'"),
        (f"%%mapreduce -i words.txt{COUNT}def combinor(k, v): pass", "Did you mean combiner"),
        ("%%hiveql\nSELECT * FORM takings", "FORM"),
        ("%%pig\nDUMP nothing;", "nothing"),
        ("%hdfs cat nowhere", "No such file"),
        ("%cluster kil node1", "Did you mean kill"),
        ("%cluster kill", "NAME"),
        ("%cluster new --nodes 0", "above 0"),
        ("%capacity --disk huge", "not a size"),
        ("%dataset sale", "Did you mean sales"),
    ],
)
def test_bad_input_names_its_cause(notebook, cell, message):
    with pytest.raises(ShufflelabError, match=message):
        notebook.run(cell)
    assert "big data" in notebook.run("%hdfs cat words.txt")


def test_hdfs_round_trip(notebook, tmp_path):
    notebook.run("%hdfs mkdir kept\n%hdfs cp takings.csv kept\n%hdfs get kept/takings.csv back.csv")
    assert (tmp_path / "back.csv").read_text() == TAKINGS
    notebook.run("%hdfs rm -r kept")
    assert "kept" not in notebook.run("%hdfs ls")


def test_a_commands_job_gets_the_report_and_a_place_in_the_history(notebook):
    line = "mapred streaming -input words.txt -output out -mapper cat -reducer cat"
    assert "2 shuffled" in notebook.run(f"done = cluster.shell({line!r})")
    notebook.run(f"%%mapreduce -i words.txt --name count{COUNT}")
    assert "count" in notebook.run("%cluster history")
    assert "2 shuffled" in notebook.run("%cluster job 1")
    assert "3.50" in notebook.run("%cluster compare 1 2")


@pytest.mark.parametrize(
    ("before", "cell", "expected"),
    [
        (TABLE, "%%hiveql\nSELECT * FROM tak", "takings"),
        (TABLE, "%%hiveql\nSELECT amo", "amount"),
        ("", "%%hiveql\nSELE", "SELECT"),
        ("%pig sales = LOAD 'takings.csv'", "%%pig\nDUMP sal", "sales"),
        ("", "%hdfs cat wor", "words.txt"),
    ],
)
def test_completion(notebook, before, cell, expected):
    from IPython.core.completer import provisionalcompleter

    notebook.run(before)
    with provisionalcompleter():
        offered = [one.text for one in notebook.shell.Completer.completions(cell, len(cell))]
    assert expected in offered


def test_instances_of_the_notebooks_classes_travel_small_and_come_back(notebook):
    notebook.run("from collections import namedtuple\nSale = namedtuple('Sale', 'shop amount')")
    notebook.run("amounts = range(100)")
    notebook.run("%%mapreduce -i amounts -r 2 --var first\ndef mapper(n, a): yield n, Sale('x', a)")
    notebook.run("%%mapreduce -i first -r 2 --var second\ndef mapper(n, s): yield s.amount, s")
    second = notebook.names["second"]
    assert second.jobs[0].counters["Reduce shuffle bytes"] < 100 * 100
    assert {type(sale) for sale in second.df.value} == {notebook.names["Sale"]}


def test_decimal_commas_do_not_hide_that_the_delimiter_is_a_semicolon(notebook):
    notebook.names["cluster"].hdfs.pipe("saved.csv", b"region;amount\r\nN;1,5\r\nS;2,25\r\n")
    load = "%%pig\nrows = LOAD 'saved.csv' USING PigStorage(',') AS (region, amount:double);"
    assert "separated by ';'" in notebook.run(load + "DUMP rows;")
