from collections import Counter
from importlib import resources

import pytest

import shufflelab_datasets as datasets
from shufflelab import ShufflelabError

CATALOG = datasets.catalog()


def text(cluster, name, path=None, **options):
    path = datasets.put(cluster, name, path, **options)
    return "".join(cluster.hdfs.read_text(file) for file in cluster.hdfs.find(path))


@pytest.mark.parametrize("name", CATALOG.index)
def test_every_line_fills_the_columns_of_its_table(cluster, name):
    generated = CATALOG.source[name] == "generated"
    options = {"rows": 100} if generated else {}
    datasets.table(cluster, name, **options)
    rows = cluster.hive(f"SELECT * FROM {name}")
    assert len(rows.df) == len(text(cluster, name, **options).splitlines()) > 0
    assert rows.df.notna().mean().min() > 0.9
    assert not rows.notes


def test_real_tables_are_small_and_credited():
    tables = list(resources.files("shufflelab_datasets").joinpath("tables").iterdir())
    assert sum(len(table.read_bytes()) for table in tables) < 5e6
    for table in tables:
        assert CATALOG.source[table.name.removesuffix(".csv")].endswith(("public domain", "CC0"))


def test_a_seed_fixes_the_data_and_more_rows_only_add_to_it(cluster):
    small = text(cluster, "sales", "small", rows=30)
    assert text(cluster, "sales", "large", rows=50_000).startswith(small)
    assert text(cluster, "sales", "other", rows=30, seed=1) != small


def test_a_size_is_filled_with_whole_lines(cluster):
    data = text(cluster, "books", size="3MB")
    assert data.endswith("\n")
    assert 0 <= 3 * 2**20 - len(data) < 100


def test_skew_sets_the_share_of_the_hottest_key(cluster):
    shares = []
    for skew in (0, 1, 2):
        words = Counter(text(cluster, "books", f"skew{skew}", rows=2000, skew=skew).split())
        shares.append(words.most_common(1)[0][1] / words.total())
    assert shares[0] < 0.001 and 0.05 < shares[1] < 0.15 and shares[2] > 0.6


def test_putting_again_is_harmless_and_other_data_is_kept(cluster):
    first = text(cluster, "documents")
    assert text(cluster, "documents") == first
    with pytest.raises(ShufflelabError, match="other data"):
        datasets.put(cluster, "documents", seed=1)
    assert text(cluster, "documents") == first


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sale", {}, "Did you mean sales"),
        ("penguins", {"rows": 5}, "real data"),
        ("sales", {"rows": 0}, "above 0"),
        ("sales", {"rows": 5, "size": "1MB"}, "not both"),
        ("sales", {"size": "big"}, "not a size"),
        ("sales", {"skew": -1}, "skew must be"),
    ],
)
def test_bad_requests_write_nothing(cluster, name, options, message):
    with pytest.raises(ShufflelabError, match=message):
        datasets.put(cluster, name, **options)
    assert not cluster.hdfs.exists(name)
