"""Limits on the names and the bytes below a directory."""

from shufflelab_engine.hdfs.inodes import Inodes
from shufflelab_engine.sizes import describe_size


class QuotaExceededError(OSError):
    pass


def check_quotas(inodes: Inodes, path: str, reserved: int = 0, moved_from: str = "") -> None:
    """Call it after a change at `path`, inside its transaction, which a refusal then undoes.

    `reserved` is the unused rest of a new last block: a write must have room for all of it.
    """
    for directory in inodes.where("coalesce(name_quota, space_quota) IS NOT NULL"):
        prefix = directory.path.rstrip("/") + "/"
        if not path.startswith(prefix) or moved_from.startswith(prefix):
            continue
        usage = inodes.usage(directory.path)
        names, space = usage.directories + usage.files, usage.space + reserved
        if (quota := directory.name_quota) is not None and names > quota:
            raise QuotaExceededError(
                f"The NameSpace quota (directories and files) of directory {directory.path} "
                f"is exceeded: quota={quota} file count={names}"
            )
        adds_bytes = inodes.usage(path).space > 0
        if (quota := directory.space_quota) is not None and space > quota and adds_bytes:
            raise QuotaExceededError(
                f"The DiskSpace quota of {directory.path} is exceeded: quota = {quota} B = "
                f"{describe_size(quota)} but diskspace consumed = {space} B = "
                f"{describe_size(space)}"
            )
