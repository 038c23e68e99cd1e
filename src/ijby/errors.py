"""The errors that ijby raises. Each is also the built-in error that a caller would expect."""

from collections.abc import Iterable, Mapping
from types import TracebackType
from typing import SupportsIndex

_NAMES_SHOWN = 12
_VALUE_WIDTH = 80
_SYMBOLS = ("N", "I", "GRP", "NGRP", "SD")


class Error(Exception):
    """The base of every error that ijby raises.

    >>> try:
    ...     DataTable(price=[1])["prise"]
    ... except dt.Error as error:
    ...     print(isinstance(error, KeyError))
    True
    """

    clause: str | None = None

    def __str__(self) -> str:
        message = str(self.args[0]) if self.args else ""
        return f"In {self.clause}: {message}" if self.clause else message


class ColumnError(Error, KeyError):
    """A name is not that of a column."""


class MethodError(Error, AttributeError):
    """A name is not that of a method or attribute."""


class PositionError(Error, IndexError):
    """A position is out of range."""


class KindError(Error, TypeError):
    """A value or column is of a type that does not serve here."""


class InvalidError(Error, ValueError):
    """A value is of the right type, but cannot be used."""


class LimitError(Error, OverflowError):
    """A number does not fit its type, or a result would pass a stated limit."""


class SpaceError(Error, MemoryError):
    """Some work does not fit in memory."""


class in_clause:
    """A `with` block that names the clause in any error of ours that passes through it."""

    __slots__ = ("_clause",)

    def __init__(self, clause: str) -> None:
        self._clause = clause

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Error) and error.clause is None:
            error.clause = self._clause


def shown(value: object) -> str:
    """A user's value as a message quotes it: escaped, and cut if it is long."""
    text = repr(value)
    return text if len(text) <= _VALUE_WIDTH else text[: _VALUE_WIDTH - 1] + "…"


def listed(values: Iterable[object]) -> str:
    """The first few of a user's values, for a message."""
    every = list(values)
    more = len(every) - _NAMES_SHOWN
    text = ", ".join(map(shown, every[:_NAMES_SHOWN])) or "(none)"
    return f"{text} and {more:,} more" if more > 0 else text


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The name that `name` is most likely a misspelling of, if any."""
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in names}
    close = get_close_matches(name.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def no_such_column(name: object, names: Iterable[str], table: str = "the table") -> ColumnError:
    """The error for a name that is not among `names`, with the likely fix."""
    known = list(names)
    text = str(name)
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 1 and all(part in known for part in parts):
        hint = f"Give each name on its own: {listed(parts)}."
    elif text.startswith("-") and text[1:] in known:
        hint = f"For descending order write -f[{text[1:]!r}] or dt.desc({text[1:]!r})."
    elif text[:2] in ("i.", "x.") and text[2:]:
        hint = f"In a join, R's {text[:2]}name is written f{text[0]}.name."
    elif text.removeprefix(".") in _SYMBOLS and text.lower() not in known:
        hint = f"For the symbol, write dt.{text.removeprefix('.')}, with no f and no quotes."
    elif (close := nearest(text, known)) is not None:
        hint = f"Did you mean {shown(close)}?"
    else:
        hint = f"Its columns are {listed(known)}."
    return ColumnError(f"{table} has no column {shown(name)}. {hint}")


def check_choice(option: str, value: object, choices: tuple[object, ...]) -> None:
    """Raises unless `value` is one of an option's `choices`."""
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise InvalidError(f"{option}={shown(value)} is not one of {listed(choices)}.")


def no_such_method(owner: object, name: str, habits: Mapping[str, str]) -> MethodError:
    """`habits` has our spelling for the names that people bring from other libraries."""
    close = nearest(name, (known for known in dir(type(owner)) if not known.startswith("_")))
    hint = (
        f" Write {habits[name]}." if name in habits else f" Did you mean {close!r}?" * bool(close)
    )
    return MethodError(f"{type(owner).__name__} has no attribute {shown(name)}.{hint}")


def checked_count(option: str, value: object, least: int | None = None) -> int:
    """An option that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, SupportsIndex) or hasattr(value, "__len__"):
        raise KindError(f"{option} must be a whole number, not {shown(value)}.")
    if least is not None and value.__index__() < least:
        raise InvalidError(f"{option} must be at least {least}, not {value}.")
    return value.__index__()


def checked_text(option: str, value: object) -> str:
    if not isinstance(value, str):
        raise KindError(f"{option} must be text, not {shown(value)}.")
    return value


def checked_flag(option: str, value: object) -> bool:
    if type(value).__name__ != "bool":  # NumPy's too
        raise KindError(f"{option} must be True or False, not {shown(value)}.")
    return bool(value)
