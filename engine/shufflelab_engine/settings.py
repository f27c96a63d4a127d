"""Reading numbers and switches out of Hadoop's settings, which are all text."""

import re
from collections.abc import Mapping

from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.sizes import parse_size

_MIN_BLOCK_SIZE, _BYTES_PER_CHECKSUM = 1024, 512


def whole_setting(conf: Mapping[str, str], name: str, default: int, least: int = 0) -> int:
    text = conf.get(name, str(default)).strip()
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
        raise ShufflelabError(f"{name} must be a whole number, {least} or more, not {text!r}.")
    return int(text)


def switch(conf: Mapping[str, str], name: str, default: bool = False) -> bool:
    return {"true": True, "false": False}.get(conf.get(name, "").strip().lower(), default)


def block_size_setting(conf: Mapping[str, str]) -> int | None:
    if "dfs.blocksize" not in conf:
        return None
    size = parse_size(conf["dfs.blocksize"])
    if size < _MIN_BLOCK_SIZE:
        raise ShufflelabError(
            "Specified block size is less than configured minimum value "
            f"(dfs.namenode.fs-limits.min-block-size): {size} < {_MIN_BLOCK_SIZE}"
        )
    if size % _BYTES_PER_CHECKSUM:
        raise ShufflelabError(
            f"Invalid values: dfs.bytes-per-checksum (={_BYTES_PER_CHECKSUM}) must divide "
            f"block size (={size})."
        )
    return size


def replication_setting(conf: Mapping[str, str]) -> int | None:
    return whole_setting(conf, "dfs.replication", 1, 1) if "dfs.replication" in conf else None


def umask_setting(conf: Mapping[str, str]) -> int:
    text = conf.get("fs.permissions.umask-mode", "022").strip()
    if not re.fullmatch("0?[0-7]{1,3}", text):
        raise ShufflelabError(f"fs.permissions.umask-mode must be octal, as 022 is, not {text!r}.")
    return int(text, 8)
