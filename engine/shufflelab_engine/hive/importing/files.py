"""The rows of a Parquet, ORC, JSON or CSV file."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.columnar import kind_of, open_columnar
from shufflelab_engine.formats.compression import decompressed, is_compressed
from shufflelab_engine.formats.files import InputFile
from shufflelab_engine.hive.context import Context
from shufflelab_engine.hive.functions.encodings import codec
from shufflelab_engine.hive.importing.csv_files import read_csv
from shufflelab_engine.hive.importing.options import Reading

_BLANKS = re.compile(r"\s*")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]')


def read_file(context: Context, path: str, reading: Reading) -> pa.Table:
    url = context.anywhere(path)
    files = context.storage.input_files([url], recursive=True)
    if len(files) != 1:
        raise ShufflelabError(
            f"{path} holds {len(files)} files. For many, use CREATE EXTERNAL TABLE."
        )
    with files[0].open() as stream:
        if kind := kind_of(stream):
            with open_columnar(kind, stream, path) as file:
                groups = file.tables(file.schema.names, range(file.groups))
                return pa.concat_tables(
                    [*groups] or [file.schema.empty_table()], promote_options="permissive"
                )
    text = _text(files[0], path, reading.encoding)
    if _JSON_START.match(text) or re.search(r"\.(nd)?jsonl?(\.\w+)?$", path):
        return _read_json(text, path)
    return read_csv(text, path, reading, lambda note: context.note("misparsed-input", note))


def _text(file: InputFile, path: str, encoding: str) -> str:
    try:
        with file.open() as stream:
            data = (decompressed(stream, file.name) if is_compressed(file.name) else stream).read()
        text = data.decode(codec(encoding)).removeprefix("\ufeff")
    except OSError as error:
        raise ShufflelabError(f"Cannot read {path}: {error}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ShufflelabError(
            f"{path}, line {line}: this is not {encoding} text. Name its encoding, as in "
            "encoding='windows-1252' or encoding='utf-16', or save it as UTF-8 CSV."
        ) from None
    if "\0" in text[:1000]:
        raise ShufflelabError(
            f"{path} holds NUL bytes, as text does not. If it is UTF-16, pass encoding='utf-16-le'."
        )
    return text


def _read_json(text: str, path: str) -> pa.Table:
    """Objects one after another, or in an array."""
    try:
        records = [
            one
            for found in _documents(text)
            for one in (found if isinstance(found, list) else [found])
        ]
    except json.JSONDecodeError as error:
        raise ShufflelabError(
            f"{path}, line {error.lineno}: this is not JSON: {error.msg}."
        ) from None
    if not records or not all(isinstance(record, dict) for record in records):
        raise ShufflelabError(f"{path} must hold JSON objects, one for each row.")
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({n: _column([record.get(n) for record in records], n, path) for n in names})


def _column(values: list[Any], name: str, path: str) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        examples = {
            type(v): f"{v!r:.40} in object {n}" for n, v in enumerate(values, 1) if v is not None
        }
        cause = " and ".join(examples.values()) if len(examples) > 1 else error
        raise ShufflelabError(f"In {path}, {name} fits no one type: {cause}.") from None


def _documents(text: str) -> Iterator[Any]:
    decode, position = json.JSONDecoder().raw_decode, 0
    while (blanks := _BLANKS.match(text, position)) and blanks.end() < len(text):
        document, position = decode(text, blanks.end())
        yield document
