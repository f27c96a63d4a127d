"""Who may do what. As in HDFS without Kerberos, a user is whoever they say they are."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from shufflelab_engine.hdfs.inodes import Inode, Inodes, ancestors

READ, WRITE, EXECUTE = 4, 2, 1
_ACCESS_NAMES = {1: "EXECUTE", 2: "WRITE", 4: "READ", 5: "READ_EXECUTE", 7: "ALL"}
_acting_user: ContextVar[str | None] = ContextVar("user", default=None)


def mode_text(mode: int, is_directory: bool) -> str:
    return stat.filemode(mode & 0o1777 | (stat.S_IFDIR if is_directory else stat.S_IFREG))


class Permissions:
    """The cluster's own user and `hdfs` are superusers. Any other is in the group of their name."""

    def __init__(self, inodes: Inodes, superuser: str) -> None:
        self._inodes, self.superuser = inodes, superuser

    @property
    def user(self) -> str:
        return _acting_user.get() or self.superuser

    @property
    def privileged(self) -> bool:
        return self.user in (self.superuser, "hdfs")

    @contextmanager
    def acting_as(self, user: str | None) -> Iterator[None]:
        with _acting_user.set(user or _acting_user.get()):
            yield

    def check(self, path: str, access: int = 0) -> None:
        """The user can reach `path`, and has `access` to it if it exists."""
        if self.privileged:
            return
        for ancestor in ancestors(path):
            if (inode := self._inodes.find(ancestor)) and inode.is_directory:
                self._require(inode, EXECUTE)
        if inode := self._inodes.find(path):
            self._require(inode, access)

    def check_removal(self, inode: Inode, with_contents: bool) -> None:
        if self.privileged or inode.parent is None:
            return
        self.check(inode.parent, WRITE)
        parent = self._inodes.find(inode.parent)
        if parent and parent.mode & stat.S_ISVTX and self.user not in (parent.owner, inode.owner):
            raise PermissionError(
                f'Permission denied by sticky bit: user={self.user}, path="{inode.path}"'
            )
        tree = self._inodes.tree(inode.path) if with_contents else []
        parents = {below.parent for below in tree}
        for below in tree:
            if below.path in parents:
                self._require(below, READ | WRITE | EXECUTE)

    def check_owner(self, inode: Inode) -> None:
        if not self.privileged and inode.owner != self.user:
            raise PermissionError(
                f"Permission denied. user={self.user} is not the owner of inode={inode.path}"
            )

    def check_superuser(self) -> None:
        if not self.privileged:
            raise PermissionError(
                f"Access denied for user {self.user}. Superuser privilege is required"
            )

    def _require(self, inode: Inode, access: int) -> None:
        if self._granted(inode) & access != access:
            raise PermissionError(
                f"Permission denied: user={self.user}, access={_ACCESS_NAMES[access]}, "
                f'inode="{inode.path}":{inode.owner}:{inode.group}:'
                + mode_text(inode.mode, inode.is_directory)
            )

    def _granted(self, inode: Inode) -> int:
        if inode.owner == self.user:
            return inode.mode >> 6
        acl = parse_acl(inode.acl)
        own_group = ["group:"] if inode.group == self.user else []
        for entry in (f"user:{self.user}", f"group:{self.user}", *own_group):
            if entry in acl:
                # With an ACL, the mode's group bits are its mask.
                return acl[entry] & inode.mode >> 3
        return inode.mode >> 3 if own_group else inode.mode


def parse_acl(acl: str | None) -> dict[str, int]:
    """From "user:bob:r--" to {"user:bob": 4}."""
    entries = (entry.rpartition(":") for entry in (acl or "").split(",") if entry)
    return {who: access_bits(letters) for who, _, letters in entries}


def access_bits(letters: str) -> int:
    return sum(bit for letter, bit in zip("rwx", (4, 2, 1), strict=True) if letter in letters)


def access_text(bits: int) -> str:
    return stat.filemode(bits & 7)[-3:]
