"""The UTF-8 bytes of a path, a file object or some text, unpacked and decoded."""

import codecs
import errno
import io
import mmap
import os
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import IO, Any, TypeAlias

import numpy as np

from ijby.data.arrays import Array
from ijby.errors import Error, InvalidError, KindError, shown
from ijby.io.archives import MAGIC_BYTES, archive_of

Source: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]
_Bytes: TypeAlias = bytes | mmap.mmap

# Smaller files are read, as each map keeps its file open, and a list may have thousands.
_MAPPED_BYTES = 1 << 22

# The place and the bytes that mark what is easily mistaken for delimited text, and what reads it.
_OTHER_FORMATS = (
    (0, b"PAR1\x15", "a Parquet file. Use dt.read_parquet"),
    (0, b"ARROW1\0", "an Arrow IPC file. Use dt.read_ipc"),
    (257, (b"ustar\0", b"ustar  \0"), "a tar archive. Pass tarfile.open(path).extractfile(name)"),
)


def load(
    source: Source | None, text: str | None, encoding: str, spool: str | None = None
) -> tuple[Array, str]:
    """The bytes, less any BOM, and what to call them in a message. A plain file is mapped.

    So is what has to be unpacked or decoded, from a nameless file, if `spool` is a folder for that.
    """
    if (source is None) == (text is None):
        raise KindError("fread takes a path or a file object, or else text=, and just one of them.")
    content: Any
    content, name = (text, "the text") if source is None else _read(source, spool)
    if isinstance(content, str):
        content = _as_utf8(content)
    elif isinstance(content, bytes | mmap.mmap):
        if not (spool and _gives_text(source)):  # which became UTF-8 as it was spooled
            content = _unpacked(content, name, spool)
            _check_format(content, name)
            content = _recoded(content, encoding, name, spool)
    else:
        raise KindError(f"text= is {shown(content)}; it must be one str. Join lines with '\\n'.")
    skipped = len(codecs.BOM_UTF8) if content[:3] == codecs.BOM_UTF8 else 0
    return np.frombuffer(content, np.uint8)[skipped:], name


def _gives_text(source: object) -> bool:
    return hasattr(source, "read") and isinstance(source.read(0), str)


def _as_utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")  # the reader finds them, with their line


def _content(file: Any, spool: str | None) -> Any:
    """All that is left in a file object. Text that is spooled becomes UTF-8."""
    if spool is None:
        return file.read()
    import tempfile

    with tempfile.TemporaryFile(dir=spool) as copy:
        while part := file.read(_MAPPED_BYTES):
            copy.write(_as_utf8(part) if isinstance(part, str) else part)
        copy.seek(0)
        return _mapped(copy)


def _mapped(file: IO[bytes]) -> _Bytes:
    if os.fstat(file.fileno()).st_size >= _MAPPED_BYTES:
        with suppress(OSError):  # not every file system can
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return file.read()


def _as_file(content: _Bytes) -> Any:
    import pyarrow as pa

    return pa.BufferReader(pa.py_buffer(content))


def sources_in(source: Source | Iterable[Source] | None) -> list[Source | None]:
    """One source, or each of several."""
    if (
        isinstance(source, str | bytes)
        or hasattr(source, "read")
        or not isinstance(source, Iterable)
    ):
        return [source]  # type: ignore[list-item]
    if sources := list(source):
        return list(sources)
    raise InvalidError("fread was given no files. If they come from a pattern, check it.")


def _read(source: object, spool: str | None) -> tuple[Any, str]:
    if isinstance(source, str) and "\n" in source:
        raise InvalidError(f"{shown(source)} is not a path. To read it as it is, use text=.")
    if isinstance(source, str | os.PathLike):
        if os.path.isdir(path := os.path.expanduser(source)):
            raise InvalidError(
                f"{shown(os.fspath(source))} is a folder. Give a list of its files, or if it is a "
                "stored table, use dt.open."
            )
        with open(path, "rb") as file:
            content = _mapped(file) if file.seekable() else _content(file, spool)
            return content, repr(os.fspath(source))
    if not hasattr(source, "read"):
        raise KindError(f"fread reads a path or a file object, and {shown(source)} is neither.")
    try:
        return _content(source, spool), "the file"
    except UnicodeDecodeError as error:
        remedy = "Open it with its own encoding="
        raise _undecodable(error, "the file", remedy, knows_line=spool is None) from None


def is_plain(path: str, encoding: str) -> bool:
    """Whether a file's bytes are read as they are, with no need to unpack or decode them."""
    with open(path, "rb") as file:
        head = file.read(MAGIC_BYTES)
    return _is_utf8(encoding) and archive_of(head) is None


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def _unpacked(content: _Bytes, name: str, spool: str | None) -> _Bytes:
    if (archive := archive_of(content[:MAGIC_BYTES])) is None:
        return content
    try:
        with closing(archive.open(_as_file(content))) as file:
            unpacked: _Bytes = _content(file, spool)
            return unpacked
    except (Error, MemoryError, ImportError):
        raise
    except Exception as error:  # each library has several errors of its own
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise InvalidError(
            f"cannot unpack {name}, a {archive.kind} archive: {str(error).rstrip('.')}. "
            "If it is damaged or truncated, download or write it again."
        ) from None


def _check_format(content: _Bytes, name: str) -> None:
    for place, marks, advice in _OTHER_FORMATS:
        if content[place : place + MAGIC_BYTES].startswith(marks):
            raise InvalidError(f"{name} is not delimited text, but {advice}.")


def _recoded(content: _Bytes, encoding: str, name: str, spool: str | None) -> _Bytes:
    try:
        if _is_utf8(encoding):
            return content
        if spool is None:
            return _as_utf8(str(content, encoding))
        decoded: _Bytes = _content(io.TextIOWrapper(_as_file(content), encoding, newline=""), spool)
        return decoded
    except UnicodeDecodeError as error:
        remedy = "Give the encoding= that it was written in"
        raise _undecodable(error, name, remedy, knows_line=spool is None) from None
    except UnicodeError as error:  # such as UTF-16 without the mark of its byte order
        raise InvalidError(
            f"cannot decode {name}: {error}. Give the encoding= that it was written in, such as "
            "'utf-16-le'."
        ) from None
    except (LookupError, TypeError, ValueError):
        raise InvalidError(
            f"encoding={shown(encoding)} is not one that Python knows. "
            "Common ones are 'cp1252', 'latin-1' and 'utf-16'."
        ) from None


def _undecodable(
    error: UnicodeDecodeError, name: str, remedy: str, knows_line: bool
) -> InvalidError:
    before = error.object[: error.start].decode(error.encoding, "replace")
    place = f"line {before.count(chr(10)) + 1} of {name}" if knows_line else name
    return InvalidError(
        f"{place} has the bytes {error.object[error.start : error.end]!r}, which its encoding "
        f"does not allow, after {shown(before.rpartition(chr(10))[2])}. {remedy}."
    )
