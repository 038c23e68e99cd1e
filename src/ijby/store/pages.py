"""The bytes of a segment. Each page has a checksum, which is checked when it is first read."""

import os
import stat
from typing import Any

import numpy as np

from ijby import _native
from ijby.data.arrays import Array
from ijby.errors import InvalidError, shown

PAGE_BYTES = 1 << 14
SUFFIX = ".segment"
# A segment of up to this size has no file, but lies in the manifest: one write for a small commit.
_INLINE_BYTES = 1 << 11
_SUM_BYTES = 8


def damaged(folder: str, problem: str) -> InvalidError:
    return InvalidError(
        f"the table in {shown(folder)} is damaged: {problem}. Restore it from a copy, or save it "
        "again from its source."
    )


def _page_count(size: int) -> int:
    return -(-size // PAGE_BYTES)


def _aligned(size: int) -> int:
    return size + -size % _SUM_BYTES


class Pages:
    """`size` bytes, and after them their checksums. The name is also the seed of those."""

    __slots__ = ("_native", "content", "folder", "is_inline", "name", "size")

    def __init__(self, folder: str, name: str, size: int, inline: bytes | None) -> None:
        self.folder, self.name, self.size = folder, name, size
        self.is_inline = inline is not None
        self.content = np.frombuffer(self._mapped() if inline is None else inline, np.uint8)
        count = _page_count(size)
        expected = _aligned(size) + _SUM_BYTES * count
        if len(self.content) != expected:
            raise self.damage(f"has {len(self.content):,} bytes, and not {expected:,}")
        sums = self.content[_aligned(size) :].view(np.uint64)
        sound = np.zeros(count, np.bool_)
        self._native = (self.content[:size], PAGE_BYTES, int(name, 16), sums, sound)

    def _mapped(self) -> Any:
        import pyarrow as pa  # whose maps, unlike Python's, hold no file open

        path = self.folder + os.sep + self.name + SUFFIX
        if not is_plain_file(path):
            raise self.damage("is a link, or no file")
        try:
            with pa.memory_map(os.fsencode(path)) as file:  # Arrow takes any str to be UTF-8
                first = file.read_buffer(1)  # as to ask for all would have the system read ahead
                return first.parent if len(first) else first
        except OSError as error:
            if error.errno is None:  # it was opened, and then not mapped
                error.add_note(
                    f"Every file of the table in {shown(self.folder)} must be mapped. Raise the "
                    "limit on addresses (ulimit -v) or on mappings (vm.max_map_count), or move "
                    "the table to a local disk."
                )
            raise

    def damage(self, problem: str) -> InvalidError:
        where = "a segment in its manifest" if self.is_inline else self.name + SUFFIX
        return damaged(self.folder, f"{where} {problem}")

    def check(self, begin: int, end: int) -> None:
        if not _native.is_sound(self._native, begin, end):
            raise self.damage("fails its checksum")

    def check_each(self, begins: Array, ends: Array) -> None:
        if not _native.are_sound(self._native, begins, ends):
            raise self.damage("fails its checksum")

    def check_strings(self, offsets: Array, text: Array, codes: Array) -> None:
        """Those that the codes refer to, in a pool whose two arrays lie in these pages."""
        is_whole = offsets[-1] == len(text)
        if not (is_whole and _native.are_sound_strings(self._native, offsets, text, codes)):
            raise self.damage("has text that fails its checksum, or is not valid")

    def unchecked(self, at: int, count: int, dtype: np.dtype[Any]) -> Array:
        """An array that nothing may depend on, but for the parts that are then checked."""
        if at < 0 or count < 0 or at % dtype.itemsize or at + count * dtype.itemsize > self.size:
            raise self.damage("places an array outside itself")
        return np.frombuffer(self.content, dtype, count, at)


def is_plain_file(path: str) -> bool:
    """A link could lead out of the folder, and a pipe would never end. Raises if there is none."""
    return stat.S_ISREG(os.lstat(path).st_mode)


def append_to(path: str, content: Any, is_new: bool) -> None:
    """The file is not kept open, as a table may have more columns than a process may have files."""
    with open(path, "xb" if is_new else "ab") as file:
        file.write(content)


class PageWriter:
    """Writes a new segment's bytes in order."""

    def __init__(self, folder: str) -> None:
        self._folder, self._name = folder, os.urandom(8).hex()
        self._sums: list[Array] = []
        self._tail = bytearray()  # less than a page, not yet written
        self._written = 0

    @property
    def size(self) -> int:
        return self._written + len(self._tail)

    def write(self, array: Array) -> int:
        """Returns where the array begins."""
        self._tail += bytes(-self.size % array.itemsize)
        at, content = self.size, np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        room = -len(self._tail) % PAGE_BYTES
        self._tail += content[:room].data
        if len(content) >= room:
            whole = len(content) - (len(content) - room) % PAGE_BYTES
            self._write_pages(np.frombuffer(bytes(self._tail), np.uint8))
            self._write_pages(content[room:whole])
            self._tail = bytearray(content[whole:].data)
        return at

    def _write_pages(self, content: Array) -> None:
        if len(content):
            self._sum(content)
            self._append(content.data)

    def _sum(self, content: Array) -> None:
        self._sums.append(np.empty(_page_count(len(content)), np.uint64))
        seed = (int(self._name, 16) + self._written // PAGE_BYTES) % 2**64
        _native.page_checksums(content, PAGE_BYTES, seed, self._sums[-1])

    def _append(self, content: Any) -> None:
        append_to(os.path.join(self._folder, self._name + SUFFIX), content, not self._written)
        self._written += len(content)

    def finish(self) -> Pages:
        size = self.size
        self._sum(np.frombuffer(bytes(self._tail), np.uint8))
        rest = b"".join([self._tail, bytes(_aligned(size) - size), *map(bytes, self._sums)])
        if size <= _INLINE_BYTES:
            return Pages(self._folder, self._name, size, rest)
        self._append(rest)
        return Pages(self._folder, self._name, size, None)
