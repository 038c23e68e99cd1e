"""Names for the columns that a verb makes, which it checks before it makes any."""

from collections.abc import Iterable

from ijby.compute.cast import as_text
from ijby.data.dtypes import Kind
from ijby.data.python import to_list
from ijby.data.vector import Vector
from ijby.errors import InvalidError, LimitError, checked_text, shown

MAX_NEW_COLUMNS = 250_000


def check_width(count: int, what: str, advice: str) -> None:
    if count > MAX_NEW_COLUMNS:
        raise LimitError(
            f"{what} would make {count:,} columns, and the limit is {MAX_NEW_COLUMNS:,}. {advice}"
        )


def check_distinct(names: Iterable[str], advice: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InvalidError(f"two columns would be named {shown(name)}. {advice}")
        seen.add(name)


def as_headings(vector: Vector) -> list[str]:
    """Each value as the name of a column."""
    if vector.dtype.kind is Kind.FLOAT:
        vector = vector.like(vector.data + 0)  # so that -0.0 is named as 0.0 is
    return ["NA" if label is None else label for label in to_list(as_text(vector))]


def optional_name(option: str, given: object, default: str) -> str | None:
    """An option that asks for a further column, by its name or by True."""
    if given is None or isinstance(given, bool):
        return default if given else None
    return checked_text(option, given)
