"""Functions of text, each run once for each string of a pool. A category gives plain text."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np

from ijby.compute import text
from ijby.compute.cast import astype
from ijby.compute.exact import blank, described
from ijby.compute.lookup import on_strings
from ijby.compute.patterns import for_letters_of, with_named_groups
from ijby.data.arrays import Array, Positions, gather
from ijby.data.arrow import from_arrow, pool_to_arrow
from ijby.data.dtypes import INT64, STR, DType, Kind, carried
from ijby.data.pool import Pool
from ijby.data.python import from_scalar, item
from ijby.data.threads import in_parts
from ijby.data.vector import Vector
from ijby.errors import InvalidError, KindError, shown

_ESCAPE = r"\\([\\0-9])"  # in a replacement: a backslash, or a group's number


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


def _by_pattern(vector: Vector, function: Callable[[Any], Any], pattern: str, what: str) -> Vector:
    import pyarrow as pa

    try:
        with suppress(InvalidError):  # a broken character, but perhaps of a string in no row
            return on_strings(vector, function, what)
        own = text.every_string(vector.pool.take(vector.data)).without(vector.missing())
        return on_strings(own, function, what)
    except InvalidError:
        problem = r"it matches inside a character, as \B and \C can"
    except pa.ArrowInvalid as error:
        problem = repr(str(error))
        if re.search(r"\(\?<?[=!]|\\[1-9]", pattern):
            problem += ". RE2 has no lookaround and no backreferences"
    raise InvalidError(f"the regular expression {shown(pattern)} cannot be used: {problem}.")


def _substituted(pattern: str, new: str, strings: Any) -> Any:
    import pyarrow.compute as pc

    return pc.replace_substring_regex(strings, for_letters_of(strings, pattern), new)


def replace_first(vector: Vector, old: str, new: str, regex: bool) -> Vector:
    """Arrow's own limit on a pattern's matches loses their context, on which \\b depends."""
    import pyarrow.compute as pc

    if old and not regex:
        once = partial(pc.replace_substring, pattern=old, replacement=new, max_replacements=1)
        return on_strings(vector, once, ".str.replace()")
    new = new if regex else new.replace("\\", "\\\\")

    def replaced(pattern: str, by: str) -> Vector:
        return _by_pattern(vector, partial(_substituted, pattern, by), old, ".str.replace()")

    replace(from_scalar(""), old, new, regex=True)  # for the pattern's own error
    if "0" in re.findall(_ESCAPE, new):  # the whole match would take in the rest of the string
        through_match = replaced(f"({old})(?s:.*)", re.sub(_ESCAPE, _next_group, new))
    else:
        through_match = replaced(f"(?:{old})(?s:.*)", new)
    return text.concatenate(through_match, replaced(f"^(?:(?s:.*?)(?:{old})|(?s:.*))", ""))


def _next_group(escape: re.Match[str]) -> str:
    if escape[1] == "9":  # RE2 has no \10
        raise InvalidError(
            r"with first=True, a replacement cannot have both \0 and \9. "
            "Make a group that it does not use (?:...), so that the others have lower numbers."
        )
    return f"\\{int(escape[1]) + 1}" if escape[1].isdigit() else escape[0]


def replace(vector: Vector, old: str, new: str, regex: bool) -> Vector:
    if old and not regex:
        return by_arrow(vector, "replace", "replace_substring", (old, new))
    # Arrow's literal search does not take empty text, which as a pattern means the same.
    new = new if regex else new.replace("\\", "\\\\")
    return _by_pattern(vector, partial(_substituted, old, new), old, ".str.replace()")


def extract(vector: Vector, pattern: str) -> Vector:
    """Arrow wants a name for every group, and gives empty text for one that took no part."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def first_group(strings: Any) -> Any:
        pc.match_substring_regex(pool_to_arrow(Pool.of([""], True)), pattern)  # for its own error
        named = with_named_groups(for_letters_of(strings, pattern))
        found = pc.struct_field(pc.extract_regex(strings, named), "g0")
        if pc.min(pc.binary_length(found)).as_py() != 0:
            return found
        absent = pc.struct_field(pc.extract_regex_span(strings, named), "g0").is_null()
        return pc.replace_with_mask(found, absent, pa.nulls(absent.true_count, found.type))

    return _by_pattern(vector, first_group, pattern, ".str.extract()")


def split_strings(pool: Pool, sep: str) -> Any:
    """An Arrow list of the parts of each string."""
    import pyarrow as pa
    import pyarrow.compute as pc

    strings, pieces = pool_to_arrow(pool), {}

    def split_some(rows: slice) -> None:
        pieces[rows.start] = pc.split_pattern(strings[rows], sep)

    in_parts(len(pool), split_some)
    return pa.concat_arrays([pieces[at] for at in sorted(pieces)]) if len(pieces) > 1 else pieces[0]


def split(vector: Vector, sep: str, names: Sequence[str] | None) -> Vector:
    """Lists of parts for `part`, with no more than `names`. As in R, an empty last one is none."""
    vector = checked_strings(vector, "tstrsplit")
    lists = split_strings(vector.pool, sep)
    parts = gather(_counted(lists)[2], vector.data, fill=0)
    if names is not None and (surplus := parts > len(names)).any():
        row = int(surplus.argmax())
        raise InvalidError(
            f"{shown(item(vector, row))} has {parts[row]:,} parts, and the rest would be lost "
            f"after {shown(names[-1])}. Give {parts.max():,} names, or pick parts with "
            "keep=[positions]."
        )
    return Vector(carried(lists.type), vector.codes, carried=lists)


def _counted(lists: Any) -> tuple[Pool, Positions, Array]:
    """All the parts, on Arrow's buffers; each list's first among them; and how many it has."""
    _, ends, letters = lists.values.buffers()
    pool = Pool(
        np.frombuffer(ends, np.int64, len(lists.values) + 1),
        np.frombuffer(letters or b"", np.uint8),
        distinct=False,
    )
    offsets = np.frombuffer(lists.buffers()[1], np.int32, len(lists) + 1)
    ends_empty = gather(pool.offsets[1:] == pool.offsets[:-1], offsets[1:], base=1)
    return pool, offsets[:-1], np.diff(offsets) - ends_empty


def part(lists: Vector, at: int) -> Vector:
    """Unless the text repeats, the columns of its parts share one pool, and nothing is copied."""
    pool, firsts, sizes = _counted(lists.carried)
    places, absent = (firsts + at, at >= sizes) if at >= 0 else (firsts + sizes + at, -at > sizes)
    places[absent] = -1
    if 2 * len(places) > len(lists):
        return text.compact(Vector(STR, gather(places, lists.data), pool=pool))
    parts = text.every_string(pool.take(places)).without(absent)
    return text.coded_if_repeating(parts).take(lists.data)


def affixed(vector: Vector, name: str, affixes: Sequence[str]) -> Vector:
    """`name` is "startswith" or "endswith"."""
    import pyarrow.compute as pc

    test: Callable[..., Any] = pc.starts_with if name == "startswith" else pc.ends_with
    return on_strings(
        vector, lambda s: reduce(pc.or_, (test(s, affix) for affix in affixes)), f".str.{name}()"
    )


def read_iso(vector: Vector, dtype: DType, strict: bool) -> Vector:
    try:
        return astype(checked_strings(vector, f"reading a {dtype.kind.value}"), dtype, strict)
    except InvalidError as error:
        offsets = ', or for ISO text with offsets use .astype("datetime[us, UTC]")'
        hint = offsets if dtype.kind is Kind.DATETIME else ""
        raise InvalidError(
            f"{error} If it is written another way, give its format{hint}."
        ) from None
