"""Reading a bzip2 file from the middle, which is what lets Hadoop split one.

Each block stands alone, and begins with a 48-bit marker at any bit of a byte.
"""

import bz2
from collections.abc import Iterator
from typing import BinaryIO

HEADER = b"BZh9"
_BLOCK, _END = 0x314159265359, 0x177245385090
_MARKER_BITS, _CRC_BITS = 48, 32
_READ_BYTES = 2**20


def blocks(stream: BinaryIO, start: int) -> Iterator[tuple[int, bytes]]:
    """The place and the contents of each block that begins at byte `start` or later."""
    stream.seek(0)
    if not HEADER.startswith(stream.read(3)):
        raise OSError("it is not in bzip2's format")
    opened = None
    for bit, marker in _markers(stream, start):
        if opened is not None:
            yield opened // 8, _decompress(stream, opened, bit)
        opened = bit if marker == _BLOCK else None
    if opened is not None:
        raise OSError("it ends in the middle of a block")


def _markers(stream: BinaryIO, start: int) -> Iterator[tuple[int, int]]:
    while True:
        stream.seek(start)
        data, found = stream.read(_READ_BYTES + 6), []
        if not data:
            return
        for marker in (_BLOCK, _END):
            for shift in range(8):
                # Of the seven bytes that a marker can touch, it fills the middle five.
                middle, at = (marker << 8 - shift).to_bytes(7)[1:6], 0
                while 0 < (at := data.find(middle, at + 1)) <= _READ_BYTES:
                    window = int.from_bytes(data[at - 1 : at + 6].ljust(7, b"\0"))
                    if (window >> 8 - shift) % 2**_MARKER_BITS == marker:
                        found.append((8 * (start + at - 1) + shift, marker))
        yield from sorted(found)
        start += _READ_BYTES


def _decompress(stream: BinaryIO, first_bit: int, end_bit: int) -> bytes:
    """Wrap one block as a file of its own, whose checksum is then the block's."""
    stream.seek(first_bit // 8)
    data, bits = stream.read((end_bit + 7) // 8 - first_bit // 8), end_bit - first_bit
    block = int.from_bytes(data) >> -end_bit % 8 & (1 << bits) - 1
    crc = block >> max(0, bits - _MARKER_BITS - _CRC_BITS) & (1 << _CRC_BITS) - 1
    body = ((block << _MARKER_BITS | _END) << _CRC_BITS | crc) << -bits % 8
    try:
        return bz2.decompress(HEADER + body.to_bytes((bits + _MARKER_BITS + _CRC_BITS + 7) // 8))
    except ValueError as error:
        raise OSError(str(error)) from None
