"""Functions of text, each run once for each string of a pool. A category gives plain text."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import count
from typing import Any

import numpy as np

from ijby.compute import text
from ijby.compute.cast import astype
from ijby.compute.exact import blank, described
from ijby.compute.lookup import on_strings
from ijby.data.arrays import gather
from ijby.data.arrow import from_arrow, pool_to_arrow
from ijby.data.dtypes import INT64, STR, DType, carried
from ijby.data.pool import Pool
from ijby.data.python import item
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, shown

# The parts of a pattern in which a parenthesis is no group, and then what opens a group.
_PATTERN_PARTS = re.compile(
    r"\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|(\((?!\?)|\(\?P?<\w+>)", re.DOTALL
)


def checked_strings(vector: Vector, what: str) -> Vector:
    """Text, in a pool that is not much longer than it."""
    if vector.is_untyped():
        return blank(STR, len(vector))
    if not vector.dtype.is_text:
        raise KindError(f"{what} needs text, not {described(vector)}. Use .astype(str) first.")
    return text.compact(text.as_str(vector))


def by_arrow(vector: Vector, name: str, function: str, arguments: Sequence[object] = ()) -> Vector:
    """`function` is the name of one in pyarrow.compute."""
    import pyarrow.compute as pc

    return on_strings(vector, lambda s: getattr(pc, function)(s, *arguments), f".str.{name}()")


def length(vector: Vector) -> Vector:
    return astype(by_arrow(vector, "len", "utf8_length"), INT64)


def recased(vector: Vector, case: str) -> Vector:
    """As Python's str: Arrow maps letter by letter, and so gets ß and a final sigma wrong."""
    import pyarrow.compute as pc

    def change(strings: Any) -> Any:
        result = getattr(pc, f"ascii_{case}")(strings)
        others = pc.invert(pc.string_is_ascii(strings))
        if not others.true_count:
            return result
        changed = list(map(getattr(str, case), from_arrow(strings.filter(others)).pool.decode()))
        return pc.replace_with_mask(result, others, pool_to_arrow(Pool.of(changed, False)))

    return on_strings(vector, change, f".str.{case}()")


@contextmanager
def _explaining(pattern: str) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except pa.ArrowInvalid as error:
        lacks = re.search(r"\(\?<?[=!]|\\[1-9]", pattern)
        hint = " RE2 has no lookaround and no backreferences." if lacks else ""
        raise InvalidError(
            f"the regular expression {shown(pattern)} cannot be used: {str(error)!r}.{hint}"
        ) from None


def replace(vector: Vector, old: str, new: str, regex: bool) -> Vector:
    if old and not regex:
        return by_arrow(vector, "replace", "replace_substring", (old, new))
    # Arrow's literal search never ends on empty text, which as a pattern means the same.
    new = new if regex else new.replace("\\", "\\\\")
    with _explaining(old):
        return by_arrow(vector, "replace", "replace_substring_regex", (old, new))


def extract(vector: Vector, pattern: str) -> Vector:
    """Arrow wants a name for every group, and gives empty text for one that took no part."""
    import pyarrow as pa
    import pyarrow.compute as pc

    numbers = count()
    named = _PATTERN_PARTS.sub(lambda m: f"(?P<g{next(numbers)}>" if m[1] else m[0], pattern)
    if next(numbers) == 0:
        named = f"(?P<g0>{pattern})"

    def first_group(strings: Any) -> Any:
        pc.match_substring_regex(pool_to_arrow(Pool.of([""], True)), pattern)  # for its own error
        found = pc.struct_field(pc.extract_regex(strings, named), "g0")
        if pc.min(pc.binary_length(found)).as_py() != 0:
            return found
        absent = pc.struct_field(pc.extract_regex_span(strings, named), "g0").is_null()
        return pc.replace_with_mask(found, absent, pa.nulls(absent.true_count, found.type))

    with _explaining(pattern):
        return on_strings(vector, first_group, ".str.extract()")


def split(vector: Vector, sep: str, names: Sequence[str]) -> Vector:
    """Lists of parts, for `part`. As in R, an empty last part is no part."""
    import pyarrow.compute as pc

    vector = checked_strings(vector, "tstrsplit")
    lists = pc.split_pattern(pool_to_arrow(vector.pool), sep)
    parts = gather(_counted(lists)[2], vector.data, fill=0)
    if (surplus := parts > len(names)).any():
        row = int(surplus.argmax())
        raise InvalidError(
            f"{shown(item(vector, row))} has {parts[row]:,} parts, and the rest would be lost "
            f"after {shown(names[-1])}. Give {parts.max():,} names, or pick parts with "
            ".str.extract(regex)."
        )
    return Vector(carried(lists.type), vector.data, carried=lists)


def _counted(lists: Any) -> tuple[Pool, Any, Any]:
    """All parts, the first of each list, and how many it has."""
    pool, offsets = from_arrow(lists.values).pool, from_arrow(lists.offsets).data
    ends_empty = pool.offsets[offsets[1:]] == pool.offsets[offsets[1:] - 1]
    return pool, offsets[:-1], np.diff(offsets) - ends_empty


def part(lists: Vector, at: int) -> Vector:
    pool, firsts, sizes = _counted(lists.carried)
    codes = np.where(at < sizes, firsts + at, -1).astype(np.int32)
    parts = text.every_string(pool.take(codes)).without(codes < 0)
    return text.coded_if_repeating(parts).take(lists.data)


def affixed(vector: Vector, name: str, affixes: Sequence[str]) -> Vector:
    """`name` is "startswith" or "endswith"."""
    import pyarrow.compute as pc

    test: Callable[..., Any] = pc.starts_with if name == "startswith" else pc.ends_with
    return on_strings(
        vector, lambda s: reduce(pc.or_, (test(s, affix) for affix in affixes)), f".str.{name}()"
    )


def read_iso(vector: Vector, dtype: DType, strict: bool) -> Vector:
    return astype(checked_strings(vector, f"reading a {dtype.kind.value}"), dtype, strict)
