"""Bytes as text and back: hex, Base64, character sets and digests."""

import base64
import codecs
import hashlib
import re
import zlib
from typing import Any

from shufflelab_engine.dataflow.expressions import Expr, call
from shufflelab_engine.dataflow.types import BIGINT, BINARY, INT, STRING
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hive import types
from shufflelab_engine.hive.casts import cast
from shufflelab_engine.hive.functions.registry import in_python, in_sql, scalar
from shufflelab_engine.hive.functions.strings import as_bytes

_AES_BLOCK = 16

in_sql("unhex", BINARY, "TRY(unhex({0}))", STRING)
in_sql("base64", STRING, "to_base64({0})", BINARY)
in_sql("md5", STRING, "md5({0})", BINARY)
in_sql("sha sha1", STRING, "sha1({0})", BINARY)


@scalar("hex")
def _hex(value: Expr) -> Expr:
    return call(
        "hex({0})", STRING, cast(value, BIGINT) if types.is_number(value.type) else as_bytes(value)
    )


@in_python("unbase64", BINARY, STRING)
def _unbase64(text: str) -> bytes:
    digits = re.sub(r"[^\w+/-]", "", text.partition("=")[0], flags=re.ASCII)
    return base64.urlsafe_b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "===")


@in_python("sha2", STRING, BINARY, INT)
def _sha2(data: bytes, bits: int) -> str | None:
    return (
        hashlib.new(f"sha{bits or 256}", data).hexdigest()
        if bits in (0, 224, 256, 384, 512)
        else None
    )


@in_python("crc32", BIGINT, BINARY)
def _crc32(data: bytes) -> int:
    return zlib.crc32(data)


@in_python("encode", BINARY, STRING, STRING)
def _encode(text: str, charset: str) -> bytes:
    if codec(charset) == "utf-16":
        return ("\ufeff" + text).encode("utf-16-be") if text else b""
    return text.encode(codec(charset), "replace")


@in_python("decode", STRING, BINARY, STRING)
def _decode(data: bytes, charset: str) -> str:
    unmarked = codec(charset) == "utf-16" and data[:2] not in (b"\xff\xfe", b"\xfe\xff")
    return data.decode("utf-16-be" if unmarked else codec(charset), "replace")


@in_python("aes_encrypt", BINARY, BINARY, BINARY)
def _aes_encrypt(data: bytes, key: bytes) -> bytes | None:
    missing = _AES_BLOCK - len(data) % _AES_BLOCK
    cipher = _aes(key)
    return bytes(cipher.encryptor().update(data + bytes([missing]) * missing)) if cipher else None


@in_python("aes_decrypt", BINARY, BINARY, BINARY)
def _aes_decrypt(data: bytes, key: bytes) -> bytes | None:
    if not (cipher := _aes(key)) or not data or len(data) % _AES_BLOCK:
        return None
    plain = bytes(cipher.decryptor().update(data))
    is_padded = 0 < plain[-1] <= _AES_BLOCK and plain.endswith(plain[-1:] * plain[-1])
    return plain[: -plain[-1]] if is_padded else None


def _aes(key: bytes) -> Any:
    """Java's default, which Hive uses: ECB with PKCS #5 padding."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    return Cipher(algorithms.AES(key), modes.ECB()) if len(key) in (16, 24, 32) else None


def codec(charset: str) -> str:
    try:
        "".encode(charset)
        return codecs.lookup(charset).name
    except LookupError:
        raise ShufflelabError(f"{charset} is not a character set.") from None
