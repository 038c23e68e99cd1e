"""Regular expressions as RE2 must be given them."""

import re
from itertools import count
from typing import Any

_QUOTED = r"\\Q.*?(?:\\E|\Z)"
_BRACKETS = r"\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]"
# The parts of a pattern in which a parenthesis is no group, and then what opens a group.
_PARTS = rf"(?s){_QUOTED}|\\.|{_BRACKETS}|(\((?!\?)|\(\?P?<\w+>)"
_MEMBERS = r"(?s)\\.|\[:\^?\w+:\]"

# As they stand within brackets. Each holds the same ASCII as RE2's own class.
_WORD = r"\pL\pM\pN\p{Pc}"
_NOT_WORD = r"\pC\pS\pZ\p{Pd}\p{Pe}\p{Pf}\p{Pi}\p{Po}\p{Ps}"
_CLASSES = {
    r"\w": _WORD,
    r"\W": _NOT_WORD,
    "[:word:]": _WORD,
    "[:^word:]": _NOT_WORD,
    "[:alnum:]": r"\pL\pM\pN",
    "[:^alnum:]": r"\pC\pP\pS\pZ",
    "[:alpha:]": r"\pL\pM",
    "[:^alpha:]": r"\pC\pN\pP\pS\pZ",
    "[:lower:]": r"\p{Ll}",
    "[:^lower:]": r"\P{Ll}",
    "[:upper:]": r"\p{Lu}",
    "[:^upper:]": r"\P{Lu}",
    "[:punct:]": r"[:punct:]\pP",
}
_SHORTHANDS = {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}


def with_named_groups(pattern: str) -> str:
    """The groups are g0, g1 and so on. If there is none, the whole is g0."""
    numbers = count()
    named = re.sub(_PARTS, lambda m: f"(?P<g{next(numbers)}>" if m[1] else m[0], pattern)
    return named if next(numbers) else f"(?P<g0>{pattern})"


def for_letters_of(strings: Any, pattern: str) -> str:
    """With the letters of every script in its classes, as in R and Python. RE2's own have only
    ASCII, and are faster, so they stay if the Arrow `strings` have no other.
    """
    import pyarrow.compute as pc

    def widened(part: re.Match[str]) -> str:
        if part[0].startswith("["):
            return "[" + re.sub(_MEMBERS, lambda m: _CLASSES.get(m[0], m[0]), part[0][1:])
        return _SHORTHANDS.get(part[0], part[0])

    wide = re.sub(_PARTS, widened, pattern)
    return wide if wide != pattern and pc.string_is_ascii(strings).false_count else pattern
