"""Compressed files: known by their first bytes when read, and by their suffix when written."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from ijby.errors import InvalidError, listed, shown

MAGIC_BYTES = 10
_GZIP_LEVEL = 4
_PACKED_BYTES = 1 << 16  # read at a time


class Archive(NamedTuple):
    kind: str
    magic: bytes  # a pattern for its first bytes
    open: Callable[[Any], Any]  # from a file of packed bytes, one of unpacked bytes


def _unzip(file: Any) -> Any:
    import zipfile

    archive = zipfile.ZipFile(file)
    members = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
    if len(members) != 1:
        raise InvalidError(
            f"fread reads a zip archive of one file, and this one holds {listed(members)}. "
            "Pass the one that you want: fread(zipfile.ZipFile(path).open(name))."
        )
    return archive.open(members[0])


def _gunzip(file: Any) -> Any:
    import gzip

    return gzip.open(file)


def _by_arrow(codec: str, file: Any) -> Any:
    import pyarrow as pa

    return pa.input_stream(file, compression=codec)


class _XzFile:
    """`lzma.open` takes padding, or damage early in any stream but the first, for the end."""

    def __init__(self, file: Any) -> None:
        self.close = file.close
        self._parts = filter(None, _xz_parts(partial(file.read, _PACKED_BYTES)))

    def read(self, size: int = -1) -> bytes:
        """All the rest, or if given a size, the next part."""
        return b"".join(self._parts) if size < 0 else next(self._parts, b"")


def _xz_parts(read: Callable[[], bytes]) -> Iterator[bytes]:
    import lzma

    packed = b""
    while packed := packed or read():
        if not (packed := packed.lstrip(b"\0")):
            continue
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        while not stream.eof:
            if stream.needs_input and not (packed := packed or read()):
                raise EOFError("it ends within a stream")
            yield stream.decompress(packed, 16 * _PACKED_BYTES)
            packed = stream.unused_data


_ARCHIVES = (
    Archive("zip", rb"PK(\x03\x04|\x05\x06)", _unzip),
    Archive("gzip", rb"\x1f\x8b", _gunzip),
    Archive("bz2", rb"BZh[1-9](1AY&SY|\x17rE8P)", partial(_by_arrow, "bz2")),
    Archive("xz", rb"\xfd7zXZ", _XzFile),
    Archive("zstd", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", partial(_by_arrow, "zstd")),
)


def archive_of(head: bytes) -> Archive | None:
    """By the first MAGIC_BYTES, as a file object has no suffix."""
    return next((archive for archive in _ARCHIVES if re.match(archive.magic, head)), None)


def packer_for(path: str | os.PathLike[str]) -> Callable[[Any], Any]:
    """What compresses each part of a file with this name. The parts may simply be joined."""
    match os.path.splitext(os.fsdecode(path))[1].lower():
        case ".gz":
            import gzip

            return lambda content: gzip.compress(content, _GZIP_LEVEL, mtime=0)
        case ".zst":
            import pyarrow as pa

            return lambda content: pa.compress(content, "zstd")
        case ".bz2":
            import bz2

            return bz2.compress
        case ".xz":
            import lzma

            return lzma.compress
        case ".zip":
            raise InvalidError(
                f"fwrite does not write zip archives, such as {shown(os.fspath(path))}. End the "
                "name in .gz or .zst, or pass zipfile.ZipFile(path, 'w').open(name, 'w')."
            )
    return memoryview
