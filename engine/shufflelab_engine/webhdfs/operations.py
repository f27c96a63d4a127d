"""WebHDFS's operations, as calls to the NameNode."""

import errno
import io
import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from shufflelab_engine.hdfs.checksum import file_checksum
from shufflelab_engine.hdfs.filesystem import HdfsFileSystem
from shufflelab_engine.hdfs.inodes import Inode, os_error
from shufflelab_engine.hdfs.lifecycle import Lifecycle
from shufflelab_engine.hdfs.namenode import NameNode
from shufflelab_engine.hdfs.topology import Topology

CHUNK_BYTES = 2**16

type Json = dict[str, object]


@dataclass(frozen=True)
class Download:
    size: int
    chunks: Iterator[bytes]


@dataclass(frozen=True)
class Request:
    hdfs: HdfsFileSystem
    topology: Topology
    lifecycle: Lifecycle
    path: str
    parameters: Mapping[str, str]
    body: Iterator[bytes]

    @property
    def namenode(self) -> NameNode:
        return self.hdfs.namenode

    def number(self, name: str, default: int, base: int = 10) -> int:
        text = self.parameters.get(name)
        if text is None:
            return default
        try:
            if (number := int(text, base)) >= 0:
                return number
        except ValueError:
            pass
        raise ValueError(f'Invalid value for webhdfs parameter "{name}": {text}')

    def flag(self, name: str) -> bool:
        return self.parameters.get(name, "").lower() == "true"


def get_file_status(request: Request) -> Json:
    return {"FileStatus": _status(request.namenode.stat(request.path), "")}


def list_status(request: Request) -> Json:
    inode = request.namenode.stat(request.path)
    if not inode.is_directory:
        return {"FileStatuses": {"FileStatus": [_status(inode, "")]}}
    named = ((one, posixpath.basename(one.path)) for one in request.namenode.children(inode.path))
    after = request.parameters.get("startafter", "")
    return {"FileStatuses": {"FileStatus": [_status(*pair) for pair in named if pair[1] > after]}}


def list_status_batch(request: Request) -> Json:
    return {"DirectoryListing": {"partialListing": list_status(request), "remainingEntries": 0}}


def get_content_summary(request: Request) -> Json:
    inode = request.namenode.stat(request.path)
    request.namenode.tree(inode.path)  # It refuses a tree that this user cannot read.
    usage = request.namenode.inodes.usage(inode.path)
    summary = {
        "directoryCount": usage.directories,
        "fileCount": usage.files,
        "length": usage.size,
        "spaceConsumed": usage.space,
        "quota": inode.name_quota or -1,
        "spaceQuota": inode.space_quota or -1,
    }
    return {"ContentSummary": summary}


def get_file_checksum(request: Request) -> Json:
    inode = request.namenode.stat(request.path)
    with request.hdfs.open(inode.path) as stream:
        algorithm, digest = file_checksum(stream, inode.size, inode.block_size)
    return {"FileChecksum": {"algorithm": algorithm, "bytes": digest.hex(), "length": len(digest)}}


def get_file_block_locations(request: Request) -> Json:
    inode = request.namenode.stat(request.path)
    start = request.number("offset", 0)
    end = start + request.number("length", inode.size)
    racks = {node.name: node.rack for node in request.topology.live_nodes()}
    locations = []
    for number, block in enumerate(request.namenode.locate(inode).blocks):
        offset, hosts = number * inode.block_size, [one for one in block.nodes if one in racks]
        if offset < end and start < offset + block.size:
            locations.append(
                {
                    "offset": offset,
                    "length": block.size,
                    "hosts": hosts,
                    "names": [f"{host}:9866" for host in hosts],
                    "topologyPaths": [f"/{racks[host]}/{host}:9866" for host in hosts],
                    "storageTypes": ["DISK"] * len(hosts),
                    "cachedHosts": [],
                    "corrupt": not hosts,
                }
            )
    return {"BlockLocations": {"BlockLocation": locations}}


def get_home_directory(request: Request) -> Json:
    return {"Path": request.hdfs.absolute(".")}


def get_trash_root(request: Request) -> Json:
    return {"Path": request.hdfs.absolute(".Trash")}


def open_file(request: Request) -> Download:
    stream = request.hdfs.open(request.path)
    offset = request.number("offset", 0)
    if offset > stream.size:
        raise EOFError(f"Offset={offset} out of the range [0, {stream.size}); path={request.path}")
    size = min(request.number("length", stream.size), stream.size - offset)
    stream.seek(offset)
    # A lost block at the start is found now, while the reply can still be an error.
    stream.peek(1)
    return Download(size, _read(stream, size))


def create(request: Request) -> None:
    mode = request.number("permission", 0o644, base=8)
    _upload(
        request,
        "wb" if request.flag("overwrite") else "xb",
        block_size=request.number("blocksize", 0) or None,
        replication=request.number("replication", 0) or None,
    )
    _set_mode(request, mode)


def append(request: Request) -> None:
    request.namenode.stat(request.path)
    _upload(request, "ab")


def truncate(request: Request) -> Json:
    if "newlength" not in request.parameters:
        raise ValueError("newLength parameter is Missing")
    request.hdfs.truncate(request.path, request.number("newlength", 0))
    return {"boolean": True}


def make_directories(request: Request) -> Json:
    with request.namenode.home.transaction():
        is_new = not request.namenode.find(request.path)
        request.namenode.make_directories(request.path)
        if is_new:
            _set_mode(request, request.number("permission", 0o755, base=8))
    return {"boolean": True}


def rename(request: Request) -> Json | None:
    if not request.parameters.get("destination", "").startswith("/"):
        raise ValueError('The parameter "destination" must be an absolute path.')
    hdfs, source = request.hdfs, request.path
    target = hdfs.absolute(request.parameters["destination"])
    with request.namenode.home.transaction():
        # With options, a rename never moves into a directory, and a failure is an exception.
        if options := request.parameters.get("renameoptions"):
            old = request.namenode.find(target)
            if old and "OVERWRITE" in options.upper() and source != target:
                if old.is_directory != request.namenode.stat(source).is_directory:
                    raise os_error(errno.EISDIR if old.is_directory else errno.ENOTDIR, target)
                request.namenode.delete(target)
            request.namenode.rename(source, target)
            return None
        if request.namenode.find(source) and hdfs.isdir(target):
            target = posixpath.join(target, posixpath.basename(source))
        if not hdfs.exists(source) or not hdfs.isdir(posixpath.dirname(target)):
            return {"boolean": False}
        if hdfs.exists(target) or target.startswith(source.rstrip("/") + "/"):
            return {"boolean": source == target}
        request.namenode.rename(source, target)
    return {"boolean": True}


def delete(request: Request) -> Json:
    with request.namenode.home.transaction():
        if found := request.path != "/" and request.hdfs.exists(request.path):
            request.namenode.delete(request.path, request.flag("recursive"))
    return {"boolean": found}


def set_replication(request: Request) -> Json:
    with request.namenode.home.transaction():
        if is_file := request.hdfs.isfile(request.path):
            replication = request.number("replication", request.namenode.replication)
            request.namenode.set_replication(request.path, replication)
            request.lifecycle.settle()
    return {"boolean": is_file}


def set_permission(request: Request) -> None:
    _set_mode(request, request.number("permission", 0o755, base=8))


def set_owner(request: Request) -> None:
    given = {"owner": "owner", "user_group": "group"}
    columns = {c: value for c, name in given.items() if (value := request.parameters.get(name))}
    if not columns:
        raise ValueError("Both owner and group are empty.")
    request.namenode.set_metadata(request.path, "OP_SET_OWNER", **columns)


def set_times(request: Request) -> None:
    if request.parameters.get("modificationtime", "-1") != "-1":
        modified = request.number("modificationtime", 0) / 1000
        request.namenode.set_metadata(request.path, "OP_TIMES", modified=modified)


OPERATIONS: dict[tuple[str, str], Callable[[Request], Json | Download | None]] = {
    ("GET", "OPEN"): open_file,
    ("GET", "GETFILESTATUS"): get_file_status,
    ("GET", "GETFILELINKSTATUS"): get_file_status,
    ("GET", "LISTSTATUS"): list_status,
    ("GET", "LISTSTATUS_BATCH"): list_status_batch,
    ("GET", "GETCONTENTSUMMARY"): get_content_summary,
    ("GET", "GETFILECHECKSUM"): get_file_checksum,
    ("GET", "GETFILEBLOCKLOCATIONS"): get_file_block_locations,
    ("GET", "GETHOMEDIRECTORY"): get_home_directory,
    ("GET", "GETTRASHROOT"): get_trash_root,
    ("PUT", "CREATE"): create,
    ("PUT", "MKDIRS"): make_directories,
    ("PUT", "RENAME"): rename,
    ("PUT", "SETREPLICATION"): set_replication,
    ("PUT", "SETPERMISSION"): set_permission,
    ("PUT", "SETOWNER"): set_owner,
    ("PUT", "SETTIMES"): set_times,
    ("POST", "APPEND"): append,
    ("POST", "TRUNCATE"): truncate,
    ("DELETE", "DELETE"): delete,
}
ON_A_DATANODE = {"OPEN", "CREATE", "APPEND", "GETFILECHECKSUM"}
"""A client asks the NameNode for these, and is redirected."""


def check_before_redirect(operation: str, request: Request) -> None:
    """What the NameNode can refuse before any data is sent."""
    if operation != "CREATE":
        request.namenode.stat(request.path)
        return
    request.namenode.journal.check_writable(f"create file {request.path}")
    old = request.namenode.find(request.path)
    if old and (old.is_directory or not request.flag("overwrite")):
        raise os_error(errno.EEXIST, request.path)


def _upload(request: Request, mode: str, **options: int | None) -> None:
    with request.hdfs.open(request.path, mode, **options) as file:
        file.writelines(request.body)


def _set_mode(request: Request, mode: int) -> None:
    if request.namenode.stat(request.path).mode != mode:
        request.hdfs.chmod(request.path, mode)


def _read(stream: BinaryIO | io.BufferedReader, size: int) -> Iterator[bytes]:
    with stream:
        yield from map(stream.read, map(partial(min, CHUNK_BYTES), range(size, 0, -CHUNK_BYTES)))


def _status(inode: Inode, name: str) -> Json:
    modified = int(inode.modified * 1000)
    return {
        "pathSuffix": name,
        "type": "DIRECTORY" if inode.is_directory else "FILE",
        "fileId": inode.id,
        "length": inode.size,
        "blockSize": inode.block_size,
        "replication": inode.replication,
        "owner": inode.owner,
        "group": inode.group,
        "permission": f"{inode.mode:o}",
        "modificationTime": modified,
        "accessTime": 0 if inode.is_directory else modified,
    }
