import random

import pyarrow as pa
import pytest

from shufflelab_engine.formats.delimited import Fields, plain_numbers
from shufflelab_engine.formats.lines import Lines
from shufflelab_engine.mapreduce.pairs import PairLayout, pack
from shufflelab_engine.runtime import shuffle
from shufflelab_engine.runtime.layout import Layout
from shufflelab_engine.runtime.segments import SegmentFile
from shufflelab_engine.runtime.task import Task


@pytest.mark.parametrize("runs", [2, 7, 60])
def test_runs_too_big_for_memory_still_merge_in_order(tmp_path, monkeypatch, runs):
    monkeypatch.setattr(shuffle, "_MERGE_IN_MEMORY_BYTES", 0)
    rng = random.Random(runs)
    keys = [sorted(rng.choices(range(40), k=rng.randrange(80))) for _ in range(runs)]
    with SegmentFile(tmp_path / "runs") as file:
        segments = [file.write([pa.table({"k": pa.array(run, pa.int64())})], 64) for run in keys]
    task = Task("job_1", "reduce", 0, 0, "node1", tmp_path, {}, 0)
    merged = pa.concat_tables(shuffle.merge(segments, Layout(("k",), ("k",)), task))
    assert merged["k"].to_pylist() == sorted(key for run in keys for key in run)


@pytest.mark.parametrize("hot", [999, 1000, 1001])
def test_a_hot_keys_values_are_cut_into_pieces(hot):
    keys, layout = ["a", *["hot"] * hot, *"xyz" * 30], PairLayout()
    table = pack([pa.array(keys, pa.large_string())], [pa.array(range(len(keys)))])
    pieces = layout.pieces(table, 810)
    assert max(piece.nbytes for piece in pieces) < 2000
    assert [pair for piece in pieces for pair in layout.pairs(piece)] == layout.pairs(table)


@pytest.mark.parametrize("delimiter", [",", "§"])
@pytest.mark.parametrize("seed", range(10))
def test_fields_equal_a_plain_split(seed, delimiter):
    rng = random.Random(seed)
    widths = [3] if seed % 2 else [1, 2, 3, 4]
    rows = [rng.choices(["", "a", "é¢"], k=rng.choice(widths)) for _ in range(rng.randint(1, 9))]
    text = "".join(delimiter.join(row) + rng.choice(["\n", "\r\n"]) for row in rows)
    fields = Fields(Lines(0, text.encode()), delimiter)
    for index in range(5):
        assert fields.text(index).to_pylist() == [[*row, *[None] * 5][index] for row in rows]


def test_only_plain_numbers_take_the_fast_path():
    text = pa.array(["12", "0x1F", " 3", None, "99999999999"], pa.large_string())
    numbers, rest = plain_numbers(text, pa.int32())
    assert numbers.to_pylist() == [12, None, None, None, None]
    assert rest.to_pylist() == [None, "0x1F", " 3", None, "99999999999"]
