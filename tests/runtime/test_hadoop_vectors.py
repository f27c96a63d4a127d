"""Hashes, splits and line cutting, against what real Hadoop computed."""

import io
import json
from pathlib import Path

import pyarrow as pa
import pytest

from shufflelab_engine.formats import lines
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.mapreduce.columns import hash_keys
from shufflelab_engine.runtime.hashing import hash_column, partition_of
from shufflelab_engine.runtime.splits import file_splits

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())


@pytest.mark.parametrize("kind", ["Text", "IntWritable", "LongWritable"])
def test_hashes_and_partitions(kind):
    cases = [case for case in VECTORS["hash_partitioner"] if case["type"] == kind]
    keys = [case["value"] if kind == "Text" else int(case["value"]) for case in cases]
    hashes = hash_column(pa.array(keys))
    assert hashes.view("int32").tolist() == [case["hash"] for case in cases]
    for reducers in cases[0]["partition"]:
        expected = [case["partition"][reducers] for case in cases]
        assert partition_of(hashes, int(reducers)).tolist() == expected


def test_a_key_hashes_alike_whatever_it_is_batched_with():
    keys = ["é", 7, -7, 7.5, None, ("a", 1), ("a", None), (1.0, ("b",)), 2**70, b"x", True, ()]
    assert hash_keys(keys).tolist() == [hash_keys([key])[0] for key in keys]
    assert len(set(hash_keys([1, 1.0, True]))) == 1
    assert hash_keys([(2, 3), None]).tolist() == [31 * 2 + 3, 0]


@pytest.mark.parametrize("chunk_bytes", [1, 3, 2**20])
def test_each_split_reads_its_own_lines(chunk_bytes, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", chunk_bytes)
    for case in VECTORS["split_records"]:
        data = case["text"].encode()
        splits = file_splits([InputFile("file", len(data), case["split_size"])])
        recorded = sorted(case["splits"], key=lambda split: split["start"])
        assert [(s.start, s.size) for s in splits] == [(s["start"], s["length"]) for s in recorded]
        for split in recorded:
            found = [
                [offset, line.decode()]
                for chunk in lines.read_split(io.BytesIO(data), split["start"], split["length"])
                for offset, line in zip(chunk.offsets(), chunk.to_arrow().to_pylist(), strict=True)
            ]
            assert found == split["records"]
