"""Commands that print a file: cat, text, head, tail and checksum."""

import shutil
import time

from shufflelab_engine.cancellation import check_cancelled
from shufflelab_engine.commands.dfs.places import Place
from shufflelab_engine.commands.dfs.shell import Shell, whole_operand
from shufflelab_engine.hdfs.checksum import file_checksum
from shufflelab_engine.hdfs.new_file import COPY_BYTES

_KILOBYTE = 1024


def cat(shell: Shell) -> None:
    shell.each(shell.expand(shell.operands), lambda place: _print_from(shell, place, 0))


def text(shell: Shell) -> None:
    from shufflelab_engine.formats.compression import decompressed, is_compressed

    def show(place: Place) -> None:
        with place.open() as stream:
            # Hadoop knows gzip by its first bytes, and the others by their suffix.
            name = "any.gz" if stream.read(2) == b"\x1f\x8b" else place.name
            stream.seek(0)
            source = decompressed(stream, name) if is_compressed(name) else stream
            shutil.copyfileobj(source, shell.call.stdout, COPY_BYTES)

    shell.each(shell.expand(shell.operands), show)


def head(shell: Shell) -> None:
    def show(place: Place) -> None:
        with place.open() as stream:
            shell.call.stdout.write(stream.read(_KILOBYTE))

    shell.each(shell.expand(shell.operands), show)


def tail(shell: Shell) -> None:
    pause = max(0, whole_operand(shell.flags.get("s", "1000"), "interval")) / 1000

    def show(place: Place) -> None:
        position = _print_from(shell, place, max(0, place.info["size"] - _KILOBYTE))
        while "f" in shell.flags:
            time.sleep(min(pause, 60))
            check_cancelled()
            position = _print_from(shell, place, position)

    shell.each(shell.expand(shell.operands), show)


def checksum(shell: Shell) -> None:
    def show(place: Place) -> None:
        with place.open() as stream:
            if not place.in_hdfs:
                return shell.print(f"{place}\tNONE\t")
            block_size = place.info["block_size"]
            algorithm, digest = file_checksum(stream, place.info["size"], block_size)
        extra = f"\tBlockSize={block_size}" if "v" in shell.flags else ""
        shell.print(f"{place}\t{algorithm}\t{digest.hex()}{extra}")

    shell.each(shell.expand(shell.operands), show)


def _print_from(shell: Shell, place: Place, position: int) -> int:
    with place.open() as stream:
        stream.seek(position)
        shutil.copyfileobj(stream, shell.call.stdout, COPY_BYTES)
        return stream.tell()
