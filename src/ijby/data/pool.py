"""The strings that a text column's codes refer to."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from ijby import _native
from ijby.data.arrays import (
    Array,
    Positions,
    aligned,
    allocate,
    check_rows,
    concatenated,
    sequence,
)
from ijby.data.threads import in_parts
from ijby.errors import InvalidError, shown
from ijby.settings import current

# Unknown in advance, so that no pattern of keys collides. No result depends on it.
SEED = int.from_bytes(os.urandom(8))

# Up to this size, a write looks among the old strings before it adds one.
_SEARCHED_ON_WRITE = 1 << 16

# By its width, the greatest value of a type of code. It is never a code, so it can stand for a
# string that no row has.
NO_CODE = {1: 2**7 - 1, 2: 2**15 - 1, 4: 2**31 - 1}


def code_type(strings: int) -> np.dtype[Any]:
    """The narrowest that serves that many strings."""
    return np.dtype(
        np.int8 if strings <= NO_CODE[1] else np.int16 if strings <= NO_CODE[2] else np.int32
    )


def _add(offsets: Array, shift: np.int64, out: Array) -> None:
    in_parts(len(out), lambda rows: np.add(offsets[rows], shift, out=out[rows], dtype=np.int64))


class Pool:
    """Strings in Arrow's large layout. It never changes, but a longer pool may share its buffers.

    `distinct` promises that no string occurs twice, so that equal text has equal codes.
    """

    __slots__ = ("_room", "bytes", "distinct", "offsets")

    def __init__(self, offsets: Array, bytes: Array, distinct: bool) -> None:
        self.offsets = offsets
        self.bytes = bytes
        self.distinct = distinct
        self._room: _Room | None = None

    @staticmethod
    def of(strings: Sequence[str], distinct: bool) -> "Pool":
        try:
            encoded = list(map(str.encode, strings))
        except UnicodeEncodeError as error:
            raise InvalidError(
                f"the text {shown(error.object)} holds a lone surrogate, which is not Unicode. "
                "Decode its source with the right encoding."
            ) from None
        offsets = np.zeros(len(encoded) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
        return Pool(offsets, np.frombuffer(b"".join(encoded), np.uint8), distinct)

    @staticmethod
    def joined(pieces: Sequence[tuple[Array, Array]]) -> "Pool":
        """A copy of the strings of some offsets and bytes, one after another."""
        count = sum(len(ends) - 1 for ends, _ in pieces)
        check_rows(count, "the pool of strings")
        offsets = allocate(count + 1, np.int64)
        offsets[0] = at = 0
        for ends, _ in pieces:
            _add(ends[1:], offsets[at] - ends[0], out=offsets[at + 1 : at + len(ends)])
            at += len(ends) - 1
        parts = [text[ends[0] : ends[-1]] for ends, text in pieces]
        return Pool(offsets, concatenated(parts or [EMPTY_POOL.bytes]), distinct=False)

    @staticmethod
    def coding(pieces: Sequence[tuple[Array, Array]]) -> tuple["Pool", Positions] | None:
        """The distinct strings of some offsets and bytes, and each string's code among them.

        None if they are too many for one hash table, or if an offset is unsound.
        """
        codes = allocate(sum(len(offsets) - 1 for offsets, _ in pieces), np.int32)
        if (found := _native.code_strings(pieces, SEED, current.hashed_words, codes)) is None:
            return None
        offsets, text = np.frombuffer(found[0], np.int64), np.frombuffer(found[1], np.uint8)
        return Pool(offsets, text, distinct=True), codes

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool.unpickled, (self.offsets, self.bytes, self.distinct)

    @staticmethod
    def unpickled(offsets: Array, bytes: Array, distinct: bool) -> "Pool":
        return Pool(aligned(offsets), bytes, distinct)

    @property
    def strings(self) -> tuple[Array, Array]:
        """As the kernels take it."""
        return self.offsets, self.bytes

    def decode(self, codes: Positions | None = None) -> list[Any]:
        """The str of each code, or None. Without `codes`, every string."""
        return _native.decode_text((sequence(len(self)) if codes is None else codes, self.strings))

    def take(self, codes: Positions, distinct: bool = False) -> "Pool":
        """A pool with a string for each code, empty where it is missing."""
        text, offsets = (codes, self.strings), allocate(len(codes) + 1, np.int64)
        _native.text_offsets(text, offsets)
        out = allocate(offsets.item(-1), np.uint8)
        _native.copy_text(text, offsets, out)
        return Pool(offsets, out, distinct)

    def starts_with(self, other: "Pool") -> bool:
        """Whether `other`'s codes are known to mean the same here."""
        shared = self._room is not None and self._room is other._room
        return self is other or (shared and len(self) >= len(other))

    def extended(self, more: "Pool") -> "Pool":
        """This pool and then `more`, in time that, on average, grows only with `more`."""
        with _growing:
            return self._room_at_end().append(more, distinct=False)

    def including(self, strings: Sequence[str], keep_distinct: bool) -> tuple["Pool", Positions]:
        """This pool, grown to hold the distinct `strings`, and their codes in it."""
        if self._room is not None and len(strings) == 1:
            code = self._room.codes.get(strings[0], len(self))
            if code < len(self):
                return self, np.array([code], np.int32)
        with _growing:
            room = self._room_at_end()
            worth_knowing = keep_distinct or len(self) <= _SEARCHED_ON_WRITE
            if self.distinct and worth_knowing and not room.knows_all:
                room.codes = dict(zip(self.decode(), range(len(self)), strict=True))
                room.knows_all = True
            new = [string for string in strings if string not in room.codes]
            pool = room.append(Pool.of(new, True), room.knows_all) if new else room.newest()
            room.codes.update(zip(new, range(len(self), len(pool)), strict=True))
            return pool, np.array([room.codes[string] for string in strings], np.int32)

    def _room_at_end(self) -> "_Room":
        """Room after this pool's last string, which is a new copy if another pool took the old."""
        if self._room is None or self._room.size != len(self):
            return _Room(self)
        return self._room


_growing = threading.Lock()


class _Room:
    """Buffers with space to spare. Each pool made from them sees only a prefix."""

    __slots__ = ("bytes", "codes", "distinct", "knows_all", "offsets", "size")

    def __init__(self, pool: Pool) -> None:
        # The pool's own buffers serve until the first append, which finds them full and copies.
        self.offsets, self.bytes = pool.offsets, pool.bytes[: pool.offsets[-1]]
        self.size = len(pool)
        self.distinct = pool.distinct
        self.codes: dict[str, int] = {}
        self.knows_all = False

    def append(self, more: Pool, distinct: bool) -> Pool:
        size, used = self.size + len(more), int(self.offsets[self.size])
        check_rows(size, "the pool of strings")
        added = more.bytes[more.offsets[0] : more.offsets[-1]]
        if len(added):
            self.bytes = _with_capacity(self.bytes, used, used + len(added))
            self.bytes[used : used + len(added)] = added
        if len(more):
            self.offsets = _with_capacity(self.offsets, self.size + 1, size + 1)
            self.offsets[self.size + 1 : size + 1] = more.offsets[1:] + (used - more.offsets[0])
        self.size = size
        self.distinct = self.knows_all = distinct
        return self.newest()

    def newest(self) -> Pool:
        offsets = self.offsets[: self.size + 1]
        pool = Pool(offsets, self.bytes[: offsets[-1]], self.distinct)
        pool._room = self
        return pool


def _with_capacity(array: Array, used: int, needed: int) -> Array:
    if needed <= len(array):
        return array
    grown = allocate(needed + needed // 2, array.dtype)
    grown[:used] = array[:used]
    return grown


EMPTY_POOL = Pool.of([], distinct=True)
