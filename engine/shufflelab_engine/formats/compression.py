"""Compressed text, recognised by its suffix as Hadoop does."""

import posixpath
from typing import BinaryIO, cast

import pyarrow as pa

# Arrow's gzip reader also takes the zlib streams that Hadoop calls .deflate.
_CODECS = {".gz": "gzip", ".deflate": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def is_compressed(name: str) -> bool:
    return posixpath.splitext(name)[1] in _CODECS


def decompressed(stream: BinaryIO, name: str) -> BinaryIO:
    codec = _CODECS[posixpath.splitext(name)[1]]
    return cast(BinaryIO, pa.CompressedInputStream(stream, codec))
