"""Commands for modes, owners, access control lists and extended attributes."""

import json
import re
from collections.abc import Callable, Iterable

from shufflelab_engine.commands.dfs.places import Place
from shufflelab_engine.commands.dfs.shell import Shell, UsageError
from shufflelab_engine.hdfs.inodes import Inode
from shufflelab_engine.hdfs.permissions import access_bits, access_text, parse_acl

_CLAUSE = re.compile(r"([ugoa]*)([-+=])([rwxXt]*)")
_NAME = r"[-\w./@]+"
_SHIFTS = {"u": 6, "g": 3, "o": 0}
_STICKY = 0o1000
_ATTRIBUTE_PREFIXES = ("user.", "trusted.", "security.", "system.", "raw.")


def chmod(shell: Shell) -> None:
    text = shell.operands.pop(0)
    octal = re.fullmatch(r"\+?([01]?[0-7]{3})", text)
    clauses = [_CLAUSE.fullmatch(clause.strip()) for clause in text.split(",")]
    if not octal and not all(clauses):
        raise UsageError(f"chmod : mode '{text}' does not match the expected pattern.")

    def new_mode(inode: Inode) -> dict[str, object]:
        mode = int(octal[1], 8) if octal else inode.mode
        for clause in filter(None, clauses) if not octal else ():
            mode = _apply(mode, inode.is_directory, clause[1], clause[2], clause[3])
        return {"mode": mode}

    _change(shell, "OP_SET_PERMISSIONS", "permissions", new_mode)


def _apply(mode: int, is_directory: bool, who: str, operator: str, letters: str) -> int:
    shifts = [_SHIFTS[one] for one in set((who or "a").replace("a", "ugo"))]
    bits = access_bits(letters) | ("X" in letters and (is_directory or bool(mode & 0o111)))
    chosen = sum(bits << shift for shift in shifts) | (_STICKY if "t" in letters else 0)
    if operator == "=":
        mode &= ~sum(7 << shift for shift in shifts)
    return mode & ~chosen if operator == "-" else mode | chosen


def chown(shell: Shell) -> None:
    text = shell.operands.pop(0)
    if not (found := re.fullmatch(rf"({_NAME})?(?::({_NAME})?)?", text)) or not any(found.groups()):
        raise UsageError(f"'{text}' does not match expected pattern for [owner][:group].")
    given = {"owner": found[1], "user_group": found[2]}
    columns: dict[str, object] = {name: value for name, value in given.items() if value}
    _change(shell, "OP_SET_OWNER", "ownership", lambda _: columns)


def chgrp(shell: Shell) -> None:
    if not re.fullmatch(_NAME, group := shell.operands.pop(0)):
        raise UsageError(f"'{group}' does not match expected pattern for group")
    _change(shell, "OP_SET_OWNER", "ownership", lambda _: {"user_group": group})


def get_acl(shell: Shell) -> None:
    def show(place: Place) -> None:
        inode = shell.namenode.stat(place.hdfs_path())
        lines = [f"# file: {place}", f"# owner: {inode.owner}", f"# group: {inode.group}"]
        lines += ["# flags: --t"] if inode.mode & _STICKY else []
        entries = _entries(inode)
        for who, bits in entries.items():
            limited = bits & entries.get("mask:", 7) if who not in ("user:", "other:") else bits
            remark = f"\t#effective:{access_text(limited)}" if limited != bits else ""
            lines.append(f"{who}:{access_text(bits)}{remark}")
        shell.print_lines([*lines, ""])

    shell.each(_targets(shell), show)


def set_acl(shell: Shell) -> None:
    if shell.operands[0] == "-R":
        shell.flags["R"] = shell.operands.pop(0)
    match shell.operands:
        case ["-b" | "-k" as action, path]:
            spec = ""
        case ["-m" | "-x" | "--set" as action, spec, path]:
            pass
        case _:
            raise UsageError("Give one of -b, -k, -m, -x and --set, and one path")
    access = "(:[-r][-w][-x])?" if action == "-x" else ":[-r][-w][-x]"
    for entry in filter(None, spec.split(",")):
        if entry.startswith("default:"):
            raise OSError("Default ACLs are not supported. Use -R to set every file's own.")
        if not re.fullmatch(rf"((user|group):({_NAME})?|(mask|other):){access}", entry):
            raise UsageError(f"Invalid <aclSpec> : {entry}")
    shell.operands = [path]

    def new_acl(inode: Inode) -> dict[str, object]:
        entries = _entries(inode)
        if action in ("-b", "--set"):
            entries = {who: bits for who, bits in entries.items() if who.endswith(":")}
        if action == "-x":
            for entry in spec.split(","):
                if not (who := ":".join(entry.split(":")[:2])).endswith(":"):
                    entries.pop(who, None)
        given = {} if action == "-x" else parse_acl(spec)
        entries |= given
        listed = {w: b for w, b in entries.items() if w == "group:" or not w.endswith(":")}
        mask = 0
        for bits in listed.values():
            mask |= bits
        mode = entries["user:"] << 6 | given.get("mask:", mask) << 3 | entries["other:"]
        acl = ",".join(f"{who}:{access_text(bits)}" for who, bits in listed.items())
        return {"mode": mode | inode.mode & _STICKY, "acl": acl if len(listed) > 1 else None}

    if action != "-k":
        _change(shell, "OP_SET_ACL", "the ACL", new_acl)


def _entries(inode: Inode) -> dict[str, int]:
    """In the order that they are shown."""
    entries = {"user:": inode.mode >> 6 & 7, "group:": inode.mode >> 3 & 7} | parse_acl(inode.acl)
    ordered = dict(sorted(entries.items(), key=lambda entry: (entry[0][0] != "u", entry[0])))
    return (
        ordered | ({"mask:": inode.mode >> 3 & 7} if inode.acl else {}) | {"other:": inode.mode & 7}
    )


def get_attribute(shell: Shell) -> None:
    if not shell.flags.keys() & {"n", "d"}:
        raise UsageError("Must specify '-n name' or '-d' option.")

    def show(place: Place) -> None:
        attributes = json.loads(shell.namenode.stat(place.hdfs_path()).attributes or "{}")
        shell.print(f"# file: {place}")
        for name in [shell.flags["n"]] if "n" in shell.flags else attributes:
            if name not in attributes:
                raise OSError("At least one of the attributes provided was not found.")
            shell.print(f'{name}="{attributes[name]}"' if attributes[name] else name)

    shell.each(_targets(shell), show)


def set_attribute(shell: Shell) -> None:
    name = shell.flags.get("n") or shell.flags.get("x") or ""
    if not name.startswith(_ATTRIBUTE_PREFIXES):
        raise UsageError("An XAttr name must be prefixed with user/trusted/security/system/raw.")

    def new_attributes(inode: Inode) -> dict[str, object]:
        attributes = json.loads(inode.attributes or "{}")
        if "n" in shell.flags:
            attributes[name] = shell.flags.get("v", "").strip('"')
        elif attributes.pop(name, None) is None:
            raise OSError("No matching attributes found for remove operation")
        return {"attributes": json.dumps(attributes)}

    _change(shell, "OP_SET_XATTR", "the attributes", new_attributes)


def _targets(shell: Shell) -> Iterable[Place]:
    roots = shell.expand(shell.operands)
    return (one for root in roots for one in root.walk()) if "R" in shell.flags else roots


def _change(
    shell: Shell, operation: str, what: str, columns: Callable[[Inode], dict[str, object]]
) -> None:
    def change(place: Place) -> None:
        inode = shell.namenode.stat(place.hdfs_path())
        try:
            shell.namenode.set_metadata(inode.path, operation, **columns(inode))
        except PermissionError as error:
            raise OSError(f"changing {what} of '{place}': {error}") from None

    shell.each(_targets(shell), change)
