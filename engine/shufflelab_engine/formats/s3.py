"""S3 as Hadoop's S3A shows it: with directories, no stale listings, and errors that name a fix."""

import errno
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore.exceptions import BotoCoreError, NoCredentialsError
from fsspec.asyn import sync_wrapper
from fsspec.config import conf
from s3fs import S3FileSystem

from shufflelab_engine.credentials import cloud_settings
from shufflelab_engine.errors import ShufflelabError

_READ_AHEAD_BYTES = 2 * 2**20
_WHERE_CREDENTIALS_GO = (
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use ~/.aws/credentials; "
    "each Dask worker needs its own."
)


class S3(S3FileSystem):  # type: ignore[misc]
    """An empty directory is an empty object whose name ends in a slash."""

    def unstrip_protocol(self, name: str) -> str:
        return f"s3://{self._strip_protocol(name)}"

    def check_bucket(self, path: str) -> None:
        bucket = self.split_path(path)[0]
        try:
            self.call_s3(
                "list_objects_v2", Bucket=bucket, Prefix=self.split_path(path)[1], MaxKeys=1
            )
        except FileNotFoundError:
            raise ShufflelabError(f"There is no bucket {bucket}. Create it first.") from None

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        """Unlike s3fs, it never makes a bucket."""
        bucket, key, _ = self.split_path(path)
        if not self.exists(path):
            self.call_s3("put_object", self.kwargs, Bucket=bucket, Key=f"{key}/", Body=b"")
        elif not exist_ok or not self.isdir(path):
            raise FileExistsError(errno.EEXIST, "File exists", path)

    def mkdir(self, path: str, create_parents: bool = True, **kwargs: Any) -> None:
        self.makedirs(path)

    def rmdir(self, path: str) -> None:
        bucket, key, _ = self.split_path(path)
        if self.ls(path):
            raise OSError(errno.ENOTEMPTY, "Directory not empty", path)
        if key:
            self.call_s3("delete_object", Bucket=bucket, Key=f"{key}/")

    def rm(
        self, path: str | list[str], recursive: bool = False, maxdepth: int | None = None
    ) -> None:
        """A name means itself, whatever characters it holds, and the bucket stays."""
        paths = [path] if isinstance(path, str) else path
        names = [name for one in paths for name in self._objects(one, recursive)]
        for first in range(0, len(names), 1000):
            self._delete_all(names[first : first + 1000])

    def mv(self, path1: str, path2: str, *args: Any, **kwargs: Any) -> None:
        source, target = self._strip_protocol(path1), self._strip_protocol(path2)
        if source == target:
            return
        if target.startswith(f"{source}/"):
            raise OSError(errno.EINVAL, "Cannot move a directory into itself", source)
        for name in self._objects(source, recursive=True):
            if name.endswith("/"):
                self.makedirs(target + name.removeprefix(source).rstrip("/"), exist_ok=True)
            else:
                self.cp_file(name, target + name.removeprefix(source))
        self.rm(source, recursive=True)

    def _objects(self, path: str, recursive: bool) -> list[str]:
        details = self.info(path)
        if details["type"] != "directory":
            return [details["name"]]
        if not recursive:
            raise IsADirectoryError(errno.EISDIR, "Is a directory", path)
        return [entry["name"] for entry in self._list_all(details["name"], delimiter="")]

    def _open(self, path: str, mode: str = "rb", block_size: Any = None, **kwargs: Any) -> Any:
        # A split reads little past its own end.
        block_size = block_size or (_READ_AHEAD_BYTES if mode == "rb" else None)
        return super()._open(path, mode, block_size, **kwargs)

    async def _ls(self, path: str, detail: bool = False, **kwargs: Any) -> list[Any]:
        entries = await super()._ls(path, detail=True, **kwargs)
        return [one if detail else one["name"] for one in entries if not one["name"].endswith("/")]

    async def _lsdir(self, path: str, *args: Any, **kwargs: Any) -> Any:
        with _explained(path):
            return await super()._lsdir(path, *args, **kwargs)

    async def _call_s3(self, method: str, *args: Any, **kwargs: Any) -> Any:
        with _explained(f"{kwargs.get('Bucket', '')}/{kwargs.get('Key', '')}"):
            return await super()._call_s3(method, *args, **kwargs)

    async def _bulk_delete(self, pathlist: list[str], **kwargs: Any) -> None:
        """s3fs strips a marker's slash, and says nothing of the objects that it may not delete."""
        bucket = pathlist[0].partition("/")[0]
        keys = [{"Key": name.partition("/")[2]} for name in pathlist]
        reply = await self._call_s3("delete_objects", Bucket=bucket, Delete={"Objects": keys})
        for refusal in reply.get("Errors", ()):
            raise PermissionError(errno.EACCES, refusal["Message"], f"{bucket}/{refusal['Key']}")

    call_s3 = sync_wrapper(_call_s3)
    _list_all = sync_wrapper(_lsdir)
    _delete_all = sync_wrapper(_bulk_delete)


def connect() -> S3:
    """A new connection whenever the credentials may have changed."""
    return _connect(cloud_settings(), repr(conf.get("s3")))


@functools.lru_cache(1)
def _connect(*settings: object) -> S3:
    return S3(use_listings_cache=False, skip_instance_cache=True)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        if "bucket does not exist" not in str(error):
            raise
        bucket = path.partition("/")[0]
        raise FileNotFoundError(errno.ENOENT, "No such bucket", f"s3://{bucket}") from None
    except (BotoCoreError, PermissionError) as error:
        _connect.cache_clear()
        S3.clear_instance_cache()
        refused = isinstance(error, NoCredentialsError | PermissionError)
        advice = _WHERE_CREDENTIALS_GO if refused else ""
        text = f"Cannot reach s3://{path}: {str(error).rstrip('.')}. {advice}"
        raise ShufflelabError(text.rstrip()) from None
