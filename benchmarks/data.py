"""Seeded inputs for the benchmarks, kept between runs."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

VOCABULARY = 1_000_000
SALES_COLUMNS = {
    "id": "BIGINT",
    "customer": "INT",
    "shop": "INT",
    "product": "STRING",
    "quantity": "INT",
    "amount": "DOUBLE",
    "day": "STRING",
}
CUSTOMER_COLUMNS = {"customer": "INT", "region": "STRING", "age": "INT"}


def write_all(directory: Path, scale: float) -> None:
    if (directory / "complete").exists():
        return
    directory.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    _write_text(directory / "text.txt", int(14e6 * scale), rng)
    (directory / "tiny.txt").write_text("big data is big\ndata is new\n")
    (directory / "five.csv").write_text("N,100\nS,50\nN,200\nE,70\nS,30\n")
    rows, customers = int(10e6 * scale), int(1e6 * scale)
    sales = [
        np.arange(rows),
        rng.integers(customers, size=rows, dtype=np.int32),
        rng.integers(500, size=rows, dtype=np.int32),
        pa.array([f"p{n}" for n in range(2000)]).take(rng.integers(2000, size=rows)),
        rng.integers(1, 10, size=rows, dtype=np.int32),
        rng.integers(100, 50_000, size=rows) / 100,
        pa.array(np.datetime64("2025-01-01") + rng.integers(365, size=rows).astype("m8[D]")).cast(
            pa.string()
        ),
    ]
    people = [
        np.arange(customers, dtype=np.int32),
        pa.array([f"region{n}" for n in range(20)]).take(rng.integers(20, size=customers)),
        rng.integers(18, 90, size=customers, dtype=np.int32),
    ]
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    for name, table in (
        ("sales", pa.table(sales, list(SALES_COLUMNS))),
        ("customers", pa.table(people, list(CUSTOMER_COLUMNS))),
    ):
        pyarrow.csv.write_csv(table, directory / f"{name}.csv", options)
        pyarrow.parquet.write_table(table, directory / f"{name}.parquet")
    (directory / "complete").touch()


def _write_text(path: Path, count: int, rng: np.random.Generator) -> None:
    """Words whose frequencies follow Zipf's law, twelve to a line."""
    letters = rng.integers(97, 123, size=(VOCABULARY, 10), dtype=np.uint8).view("S10").ravel()
    lengths = rng.integers(4, 9, size=VOCABULARY)
    words = pa.array([w[:n].decode() for w, n in zip(letters.tolist(), lengths, strict=True)])
    weights = np.arange(1, VOCABULARY + 1) ** -1.1
    drawn = words.take(rng.choice(VOCABULARY, count, p=weights / weights.sum()))
    lines = pc.binary_join(pa.ListArray.from_arrays(np.arange(0, count + 1, 12), drawn), " ")
    path.write_text("\n".join(lines.to_pylist()) + "\n")
