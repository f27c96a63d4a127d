"""Each data set, saved as people save files, through all three languages."""

import codecs

import pytest

import shufflelab_datasets as datasets
from shufflelab import ShufflelabError

CATALOG = datasets.catalog()
HARMLESS = {
    "byte order mark": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "no last newline": lambda data: data.removesuffix(b"\n"),
}
MISENCODED = {
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "Latin-1": lambda data: b"\xe9" + data,
}


@pytest.fixture(params=CATALOG.index)
def read_as(request, cluster):
    """Replaces the data set's file with another form of it, and gives a reader in each language."""
    name = request.param
    path = datasets.table(cluster, name, rows=20 if CATALOG.source[name] == "generated" else None)
    [file] = cluster.hdfs.find(path)
    clean = cluster.hdfs.cat(file)

    def read_as(form):
        cluster.hdfs.rm(path, recursive=True)
        cluster.hdfs.pipe(f"{path}/données 1.csv", form(clean))
        return (
            lambda: cluster.mapreduce(lambda offset, line: [(line, None)], input=path),
            lambda: cluster.hive(f"SELECT * FROM {name}"),
            lambda: cluster.pig(f"rows = LOAD '{path}' USING PigStorage(','); DUMP rows;"),
        )

    return read_as


@pytest.mark.slow
def test_a_saved_form_gives_the_clean_result_or_names_the_encoding(read_as):
    clean = [read().text for read in read_as(bytes)]
    for name, form in HARMLESS.items():
        assert [read().text for read in read_as(form)] == clean, name
    for name, form in MISENCODED.items():
        python, *declared = read_as(form)
        with pytest.raises(ShufflelabError, match=r"Line 1 of .*données 1\.csv"):
            python()
        for read in declared:
            notes = [note.text for note in read().notes if note.kind == "misparsed-input"]
            assert any("données 1.csv, line 1" in text and "UTF" in text for text in notes), name
