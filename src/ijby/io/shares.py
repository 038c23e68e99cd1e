"""What each file gives of a column, and how the strings that lie in them become one pool."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ijby import _native, settings
from ijby.compute.text import coded, compare, every_string
from ijby.data.arrays import Array, allocate, concatenated
from ijby.data.dtypes import STR
from ijby.data.pool import Pool
from ijby.data.vector import Vector
from ijby.io.delimited import File

EMPTY, WORD = -1, -2  # in text, the codes of an empty field, and of a word that may mean missing
SPARE_PLACES = 2  # as they become offsets: for the end of the last string, and for that of the word

# The strings of several files are made distinct only if each has this many rows, on average.
_ROWS_PER_STRING = 32


class Texts(NamedTuple):
    """Strings that are still in a file, as native/csv_read.cpp describes them."""

    file: File
    sizes: Array
    places: Array  # and SPARE_PLACES more
    are_distinct: bool  # or else there is one for each row, and `sizes` are to be the codes


class Share(NamedTuple):
    """The rows of a column that come from one file."""

    rows: slice
    has_gaps: bool
    has_words: bool = False
    texts: Texts | None = None
    is_absent: bool = False


class _Part(NamedTuple):
    codes: Array
    texts: Texts
    size: int  # of its strings


def text_of(codes: Array, shares: list[Share], word: str | None) -> Vector:
    """Copies the strings out of their files, and makes the codes refer to them."""
    worded = [codes[share.rows] for share in shares if share.has_words]
    offsets = _joined([share.texts.places for share in shares if share.texts])
    parts = [
        _Part(codes[s.rows], s.texts._replace(places=offsets), _size(s.texts, s.has_gaps))
        for s in shares
        if s.texts
    ]
    shares.clear()  # their places go before the strings come
    firsts = [0, *accumulate(len(part.texts.sizes) for part in parts)]
    pool = _copied(parts, firsts, offsets, word)
    if len(parts) > 1:
        pool, code = _shared(pool, parts, firsts)
    elif parts[0].texts.are_distinct:
        pool, code = _distinct(pool, word)
    else:
        code = len(pool) - 1
    for own in worded:
        for start in range(0, len(own), settings.current.chunk_rows):
            chunk = own[start : start + settings.current.chunk_rows]
            np.putmask(chunk, chunk == WORD, code if word else EMPTY)
    return Vector(STR, codes, pool=pool)


def _copied(
    parts: Sequence[_Part], firsts: Sequence[int], offsets: Array, word: str | None
) -> Pool:
    """The strings of each part, which start at `firsts`, and last any word."""
    starts = [0, *accumulate(part.size for part in parts)]
    spelled = np.frombuffer((word or "").encode(), np.uint8)
    strings = allocate(starts[-1] + len(spelled), np.uint8)
    strings[starts[-1] :], offsets[firsts[-1] + 1] = spelled, len(strings)
    # From the last, as each file's final offset takes the place of the next one's first.
    for at in reversed(range(len(parts))):
        texts, own = parts[at].texts, offsets[firsts[at] : firsts[at + 1] + 1]
        _native.copy_fields(
            texts.file.native, texts.sizes, own, strings[starts[at] : starts[at + 1]]
        )
        if starts[at]:
            own += starts[at]
    return Pool(offsets if word else offsets[:-1], strings, distinct=False)


def _distinct(pool: Pool, word: str | None) -> tuple[Pool, int]:
    """For strings that all differ, except that the word may also be there in quotes."""
    offsets, code = pool.offsets, EMPTY
    if word:
        every = every_string(pool)
        code = int((compare(every, every.like(every.data[-1:])) == 0).argmax())
        if code < len(pool) - 1:
            offsets = offsets[:-1]
    return Pool(offsets, pool.bytes[: offsets[-1]], distinct=True), code


def _shared(pool: Pool, parts: Sequence[_Part], firsts: Sequence[int]) -> tuple[Pool, int]:
    """Gives the codes of several files one meaning. Also returns that of the last string."""
    most = max(
        sum(len(part.codes) for part in parts) // _ROWS_PER_STRING, settings.current.chunk_rows
    )
    if len(pool) <= most and all(part.texts.are_distinct for part in parts):
        merged = coded(every_string(pool))
        for part, (first, last) in zip(parts, pairwise(firsts), strict=True):
            recode(part.codes, merged.data[first:last])
        return merged.pool, int(merged.data[-1]) if len(merged) else EMPTY
    for part, first in zip(parts[1:], firsts[1:], strict=False):
        np.add(part.codes, first, out=part.codes, where=part.codes >= 0)
    return pool, len(pool) - 1


def _size(texts: Texts, has_gaps: bool) -> int:
    return int(texts.sizes.sum(dtype=np.int64, where=texts.sizes > 0 if has_gaps else True))


def _joined(places: Sequence[Array]) -> Array:
    if len(places) == 1:
        return places[0]
    return concatenated([*(each[:-SPARE_PLACES] for each in places[:-1]), places[-1]])


def recode(codes: Array, new: Array) -> None:
    """Replaces each code of a string with `new[code]`, in place."""
    table = np.concatenate([[WORD, EMPTY], new], dtype=codes.dtype)
    _native.take([(table, 0, codes)], codes, WORD)
