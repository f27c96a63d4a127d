"""Committing to S3, which has no rename, as S3A's staging committer does.

Each file goes up as a multipart upload, which is invisible until it is completed. None is
completed until all have arrived, and _SUCCESS is the last.
"""

import math
import posixpath
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from shufflelab_engine.cancellation import wait_for_any
from shufflelab_engine.errors import ShufflelabError
from shufflelab_engine.hdfs.blocks import StagedFile
from shufflelab_engine.runtime.pool import Executor

_PART_BYTES, _MOST_PARTS, _THREADS = 16 * 2**20, 10_000, 8

type _Parts = list[dict[str, object]]


def upload_all(
    s3: Any, targets: Mapping[str, StagedFile], replaced: Collection[str], executor: Executor
) -> None:
    """`replaced` are the objects that are there already."""
    pending: dict[str, dict[str, str]] = {}
    sending: dict[str, Future[_Parts | str]] = {}
    completed: list[str] = []
    threads = ThreadPoolExecutor(_THREADS)
    try:
        for target, file in targets.items():
            bucket, key = target.split("/", 1)
            begun = s3.call_s3("create_multipart_upload", Bucket=bucket, Key=key)
            pending[target] = {"Bucket": bucket, "Key": key, "UploadId": begun["UploadId"]}
            # What a Dask worker holds does not pass through the kernel.
            sender = executor if file.machine else threads
            sending[target] = sender.submit(_send, s3, pending[target], file)
        parts = {target: _finished(future) for target, future in sending.items()}
        for marker in filter(_is_marker, replaced):
            s3.rm_file(marker)
        for target in sorted(targets, key=_is_marker):
            whole = {"Parts": parts[target]}
            s3.call_s3("complete_multipart_upload", MultipartUpload=whole, **pending[target])
            del pending[target]
            completed.append(target)
    except BaseException:
        for future in sending.values():
            executor.cancel(future)
        threads.shutdown(wait=False, cancel_futures=True)
        with suppress(OSError, ShufflelabError):
            for target in set(completed).difference(replaced):
                s3.rm_file(target)
            for upload in pending.values():
                s3.call_s3("abort_multipart_upload", **upload)
        raise
    threads.shutdown()


def _is_marker(target: str) -> bool:
    return posixpath.basename(target) == "_SUCCESS"


def _finished(future: Future[_Parts | str]) -> _Parts:
    wait_for_any(future)
    if isinstance(parts := future.result(), str):
        raise ShufflelabError(parts)
    return parts


def _send(s3: Any, upload: Mapping[str, str], file: StagedFile) -> _Parts | str:
    """The parts, or why they could not be sent: an exception would end a worker."""
    parts: _Parts = []
    try:
        for number, data in enumerate(_in_parts(file), 1):
            reply = s3.call_s3("upload_part", PartNumber=number, Body=data, **upload)
            parts.append({"PartNumber": number, "ETag": reply["ETag"]})
    except (OSError, ShufflelabError) as error:
        return f"Cannot write s3://{upload['Bucket']}/{upload['Key']}: {error}"
    return parts


def _in_parts(file: StagedFile) -> Iterator[bytes]:
    size, part = max(_PART_BYTES, math.ceil(file.size / _MOST_PARTS)), bytearray()
    for chunk in file.chunks():
        part += chunk
        if len(part) >= size:
            yield bytes(part)
            part.clear()
    if part or not file.size:
        yield bytes(part)
