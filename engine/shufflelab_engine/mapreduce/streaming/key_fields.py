"""The parts of a key that KeyFieldBasedPartitioner and KeyFieldBasedComparator look at."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.formats.lines import slices
from shufflelab_engine.mapreduce.streaming.records import spans
from shufflelab_engine.runtime.hashing import Hashes, hash_bytes, hash_column
from shufflelab_engine.runtime.layout import Integers

_POSITION = r"([0-9]{1,9})(?:\.([0-9]{1,9}))?([nr]*)"
_NUMBER = (
    r"(?s)^(?P<sign>-?)0*(?P<whole>[0-9]*)"
    r"(?:(?P<point>\.)(?P<fraction>(?:[0-9]*[1-9])?)|(?P<next>.?))"
)


@dataclass(frozen=True)
class KeySpec:
    """-k field[.character][,field[.character]], counting from 1. An end of 0 means to the end."""

    field: int = 1
    character: int = 1
    end_field: int = 0
    end_character: int = 0
    flags: str = ""


@dataclass(frozen=True)
class KeyFields:
    specs: tuple[KeySpec, ...]
    separator: bytes = b"\t"

    @classmethod
    def parse(cls, options: str, separator: bytes) -> KeyFields:
        words = re.sub(r"(?<!\S)-k\s+", "-k", options).split()
        flags = "".join(word for word in words if word in ("-n", "-r", "-nr"))
        specs = [_spec(word) for word in words if word.startswith("-k") and word != "-k"]
        chosen = specs or ([KeySpec()] if options else [])
        return cls(tuple(replace(one, flags=one.flags or flags) for one in chosen), separator)

    def hashes(self, keys: pa.Array) -> Hashes:
        if not self.specs:
            return _string_hash_codes(keys)
        parts = [pc.fill_null(part, b"") for part in self._parts(keys)]
        nothing = pa.scalar(b"", pa.large_binary())
        return hash_bytes(pc.binary_join_element_wise(*parts, nothing), seed=0)

    def ranks(self, keys: pa.Array) -> list[pa.Array]:
        """Columns that sort as the keys do. A key that lacks a part is the smaller."""
        columns = []
        for spec, part in zip(self.specs, self._parts(keys), strict=True):
            encoded = pc.dictionary_encode(pc.fill_null(part, b""))
            rank = _numeric_ranks if "n" in spec.flags else _ranks
            ranks = rank(encoded.dictionary)[np.asarray(encoded.indices)]
            ranks[part.is_null().to_numpy(zero_copy_only=False)] = -(2**62)
            columns.append(pa.array(-ranks if "r" in spec.flags else ranks))
        return columns or [keys]

    def _parts(self, keys: pa.Array) -> list[pa.Array]:
        data, starts, ends = spans(keys)
        # Hadoop looks for the next separator one byte after the last, however long it is.
        marks = _occurrences(data, self.separator)
        first = np.searchsorted(marks, starts)
        count = 1 + np.maximum(0, np.searchsorted(marks, ends - len(self.separator) + 1) - first)
        marks = np.append(marks, 0)

        def locate(field: int) -> tuple[Integers, Integers]:
            """A field's place and width, as Hadoop counts them."""
            earlier = np.minimum(field, count) - 1
            start = np.where(earlier > 0, marks[first + earlier - 1] + 1, starts)
            end = np.where(field < count, marks[first + earlier], ends)
            return start + earlier * (len(self.separator) - 1), end - start

        parts = []
        for spec in self.specs:
            start, end = locate(spec.field)[0] + spec.character - 1, ends
            present = (spec.field <= count) & (start < ends)
            if spec.end_field:
                place, width = locate(spec.end_field)
                end = np.where(spec.end_field <= count, place + (spec.end_character or width), ends)
            start = np.minimum(start, ends)
            part = slices(data, start, np.clip(end, start, ends))
            parts.append(pc.if_else(present, part, None))
        return parts


def _spec(word: str) -> KeySpec:
    found = re.fullmatch(rf"-k{_POSITION}(?:,{_POSITION})?", word)
    if not found or not int(found[1]) or not int(found[2] or 1):
        raise ShufflelabError(
            f"Invalid -k argument {word}. Must be of the form -k pos1,[pos2], where pos is of the "
            "form f[.c]nr, counting from 1"
        )
    numbers = int(found[1]), int(found[2] or 1), int(found[4] or 0), int(found[5] or 0)
    return KeySpec(*numbers, found[3] + (found[6] or ""))


def _occurrences(data: bytes, separator: bytes) -> Integers:
    octets = np.frombuffer(data, np.uint8)
    places = np.flatnonzero(octets[: max(0, len(octets) - len(separator) + 1)] == separator[0])
    for at, byte in enumerate(separator[1:], 1):
        places = places[octets[places + at] == byte]
    return places


def _ranks(column: pa.Array) -> Integers:
    return np.asarray(pc.rank(column, tiebreaker="dense")).astype(np.int64)


def _numeric_ranks(column: pa.Array) -> Integers:
    """By the leading number, of any length. With no point, Hadoop then compares one more byte."""
    sign, whole, point, fraction, after = pc.extract_regex(column, _NUMBER).flatten()
    digits = pc.binary_length(whole)
    length = pc.ascii_lpad(digits.cast(pa.large_string()), 10, "0").cast(pa.large_binary())
    nothing = pa.scalar(b"", pa.large_binary())
    size = _ranks(pc.binary_join_element_wise(length, whole, fraction, nothing))
    zero = (np.asarray(digits) == 0) & (_first_bytes(fraction) == 0)
    signed = _first_bytes(sign) != 0
    plain = np.where(_first_bytes(whole), _first_bytes(whole), ord("0"))
    loose = np.where(_first_bytes(after), _first_bytes(after), _first_bytes(column))
    tie = np.where(signed | (_first_bytes(point) != 0), plain, loose)
    ranks: Integers = np.where(signed & ~zero, -1, 1) * (256 * size + tie + 128)
    return ranks


def _first_bytes(column: pa.Array) -> Integers:
    """Signed, as in Java, and 0 where the value is empty."""
    data, starts, ends = spans(column)
    octets = np.append(np.frombuffer(data, np.int8), np.int8(0))
    return np.where(starts < ends, octets[starts], 0).astype(np.int64)


def _string_hash_codes(keys: pa.Array) -> Hashes:
    """String.hashCode, which folds UTF-16 units. For ASCII they are the bytes."""
    hashes = hash_bytes(keys, seed=0)
    wide = pc.match_substring_regex(keys, r"[\x80-\xff]").to_numpy(zero_copy_only=False)
    if wide.any():
        texts = (key.decode(errors="replace") for key in keys.filter(wide).to_pylist())
        units = [np.frombuffer(text.encode("utf-16-le"), "<u2") for text in texts]
        hashes[wide] = hash_column(pa.array(units, pa.list_(pa.uint16())))
    return hashes
