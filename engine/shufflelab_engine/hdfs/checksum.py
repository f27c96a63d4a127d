"""HDFS's checksum of a whole file: an MD5 of each block's MD5 of its CRCs."""

import hashlib
import struct
from typing import BinaryIO

import google_crc32c

_BYTES_PER_CRC = 512
_READ_BYTES = 2**20


def file_checksum(stream: BinaryIO, size: int, block_size: int) -> tuple[str, bytes]:
    """The algorithm's name, and the bytes that Hadoop prints in hexadecimal."""
    digests = b"".join(
        _block_digest(stream, min(block_size, size - start)) for start in range(0, size, block_size)
    )
    # Hadoop hashes its whole buffer, which starts at 32 bytes and doubles.
    padded = digests.ljust(max(32, 1 << (len(digests) - 1).bit_length()), b"\0")
    per_crc = _BYTES_PER_CRC if size else 0
    per_block = block_size // _BYTES_PER_CRC if size > block_size else 0
    return (
        f"MD5-of-{per_block}MD5-of-{per_crc}CRC32{'C' if size else ''}",
        struct.pack(">IQ", per_crc, per_block) + hashlib.md5(padded).digest(),
    )


def _block_digest(stream: BinaryIO, size: int) -> bytes:
    digest = hashlib.md5()
    for start in range(0, size, _READ_BYTES):
        data = stream.read(min(_READ_BYTES, size - start))
        starts = range(0, len(data), _BYTES_PER_CRC)
        crcs = [google_crc32c.value(data[at : at + _BYTES_PER_CRC]) for at in starts]
        digest.update(struct.pack(f">{len(crcs)}I", *crcs))
    return digest.digest()
