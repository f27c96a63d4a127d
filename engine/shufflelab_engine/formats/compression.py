"""Compressed text, recognised by its suffix as Hadoop does."""

import bz2
import posixpath
import zlib
from collections.abc import Iterable, Iterator
from compression import zstd
from typing import BinaryIO, cast

import pyarrow as pa

from shufflelab_engine.errors import ShufflelabError

# Arrow's gzip reader also takes the zlib streams that Hadoop calls .deflate.
_CODECS = {".gz": "gzip", ".deflate": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_CLASSES = {
    "DefaultCodec": ".deflate",
    "DeflateCodec": ".deflate",
    "GzipCodec": ".gz",
    "BZip2Codec": ".bz2",
    "ZStandardCodec": ".zst",
}
_GZIP_FRAMING = 16 + zlib.MAX_WBITS


def is_compressed(name: str) -> bool:
    return posixpath.splitext(name)[1] in _CODECS


def decompressed(stream: BinaryIO, name: str) -> BinaryIO:
    codec = _CODECS[posixpath.splitext(name)[1]]
    return cast(BinaryIO, pa.CompressedInputStream(stream, codec))


def codec_suffix(java_class: str) -> str:
    if suffix := _CLASSES.get(java_class.strip().rpartition(".")[2]):
        return suffix
    raise ShufflelabError(
        f"Compression codec {java_class} was not found. There are: {', '.join(_CLASSES)}."
    )


def compressed(chunks: Iterable[bytes], suffix: str) -> Iterator[bytes]:
    compressor = (
        bz2.BZ2Compressor()
        if suffix == ".bz2"
        else zstd.ZstdCompressor()
        if suffix == ".zst"
        else zlib.compressobj(wbits=_GZIP_FRAMING if suffix == ".gz" else zlib.MAX_WBITS)
    )
    yield from map(compressor.compress, chunks)
    yield compressor.flush()
