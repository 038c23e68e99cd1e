"""Reads a delimited file into a Frame: picks its columns, and settles what NA means in text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ijby import _native, settings
from ijby.compute.cast import astype
from ijby.compute.convert import as_typed_vector
from ijby.data.arrays import Array, check_rows
from ijby.data.dtypes import STR, DType, as_dtype
from ijby.data.frame import Frame
from ijby.data.python import item
from ijby.data.vector import Vector
from ijby.errors import (
    InvalidError,
    KindError,
    PositionError,
    check_choice,
    listed,
    no_such_column,
    shown,
)
from ijby.io.columns import WORD, Plan, Reading, Records, takes
from ijby.io.delimited import File, dialect_of
from ijby.io.forms import TEXT_FORMS, forms_for
from ijby.io.layout import Layout, check_commas, check_is_text, find_layout

Columns: TypeAlias = str | int | Iterable[str | int]

_NA = "NA"


@dataclass(frozen=True, slots=True)
class Options:
    """As `fread` documents them. None leaves the matter to the file, or to a default."""

    sep: str | None
    dec: str
    quote: str
    header: bool | None
    nrows: int | None
    select: Columns | None
    drop: Columns | None
    dtypes: object
    na_strings: str | Iterable[str] | None


def read_csv(data: Array, name: str, options: Options) -> tuple[Frame, list[str]]:
    """The table, and a warning for each thing that the file could not settle."""
    check_choice("header", options.header, (None, True, False))
    sep = "," if options.sep is None else options.sep
    file = File(data, name, dialect_of(sep, options.quote, options.dec))
    check_is_text(file)
    if options.sep is None:
        check_commas(file)
    layout = find_layout(file, header=options.header is not False)
    plans = _plans(layout, options)
    pieces = _native.split_records(
        layout.file.native, layout.begin, settings.current.chunk_bytes, _row_limit(options.nrows)
    )
    records = Records(layout, pieces, _missing_words(options.na_strings))
    check_rows(records.count, "the table")
    readings = records.read(plans)

    warnings = []
    if options.header is None and _header_reads_as_a_row(layout, plans, readings):
        warnings.append(
            f"the first line of {name} was taken for names, but looks like a row: "
            f"{listed(layout.names)}. Pass header=False if it is a row, or else header=True."
        )
    doubtful = _doubtful_fields(records, plans, readings) if options.na_strings is None else []
    if doubtful:
        warnings.append(
            f"NA is kept as text in {listed(layout.names[at] for at in doubtful)}, as nothing "
            f"else in {name} shows that it means missing. "
            "Pass na_strings='NA' if it does, or else na_strings=[]."
        )
    columns = {}
    for plan in plans:
        column = layout.names[plan.field]
        vector = _with_words_settled(readings.pop(plan.field), plan.field in doubtful)
        columns[column] = vector if plan.asked is None else _as_asked(vector, plan.asked, column)
    return Frame(columns), warnings


def _row_limit(nrows: object) -> int | None:
    if nrows is None:
        return None
    if not isinstance(nrows, Integral) or isinstance(nrows, bool) or int(nrows) < 0:
        raise InvalidError(f"nrows={shown(nrows)} must be a whole number, 0 or more.")
    return min(int(nrows), 2**62)


def _one_or_many(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _missing_words(na_strings: object) -> list[str]:
    words = [_NA] if na_strings is None else _one_or_many(na_strings)
    if not all(isinstance(word, str) for word in words):
        raise KindError(f"na_strings={shown(na_strings)} must be text, as the file spells it.")
    return [word for word in words if word]  # an empty field is always missing


def _fields(columns: object, layout: Layout) -> list[int]:
    """The fields that a user names, or gives by position."""
    by_name, count = {name: field for field, name in enumerate(layout.names)}, len(layout.names)

    def field_of(column: object) -> int:
        if isinstance(column, Integral) and not isinstance(column, bool):
            if not -count <= int(column) < count:
                raise PositionError(
                    f"{layout.file.name} has {count} columns, and none at {column}."
                )
            return int(column) % count
        if not isinstance(column, str) or column not in by_name:
            raise no_such_column(column, layout.names, layout.file.name)
        return by_name[column]

    return [field_of(column) for column in _one_or_many(columns)]


def _plans(layout: Layout, options: Options) -> list[Plan]:
    every = range(len(layout.names))
    if options.select is None:
        dropped = set(() if options.drop is None else _fields(options.drop, layout))
        fields = [field for field in every if field not in dropped]
    elif options.drop is None:
        fields = list(dict.fromkeys(_fields(options.select, layout)))
    else:
        raise InvalidError("select= and drop= cannot both be given. List the columns in select=.")
    asked: dict[int, DType] = {}
    if isinstance(options.dtypes, Mapping):
        types = map(as_dtype, options.dtypes.values())
        asked = dict(zip(_fields(options.dtypes, layout), types, strict=True))
    elif options.dtypes is not None:
        asked = dict.fromkeys(every, as_dtype(options.dtypes))
    return [Plan(field, forms_for(asked.get(field)), asked.get(field)) for field in fields]


def _doubtful_fields(
    records: Records, plans: Sequence[Plan], readings: Mapping[int, Reading]
) -> list[int]:
    """The text columns whose bare NA may be a value, such as the code of Namibia."""
    doubtful = [
        plan.field
        for plan in plans
        if (reading := readings[plan.field]).words
        and reading.vector.dtype is STR
        and (plan.asked is None or plan.asked.is_text)
    ]
    if not doubtful or any(map(_shows_that_na_is_missing, readings.values())):
        return []
    # The other fields have their say too, so that select= and dtypes= change no value.
    guessed = {plan.field for plan in plans if plan.asked is None}
    others = set(range(len(records.layout.names))) - guessed
    witnesses = records.read([Plan(field, forms_for(None)) for field in others])
    return [] if any(map(_shows_that_na_is_missing, witnesses.values())) else doubtful


def _shows_that_na_is_missing(reading: Reading) -> bool:
    """Whether a bare NA stands among values that are not text, or that are all quoted."""
    is_apart = reading.vector.dtype is not STR or reading.quoted == reading.values
    return reading.words > 0 and reading.values > 0 and is_apart


def _with_words_settled(reading: Reading, na_is_text: bool) -> Vector:
    vector = reading.vector
    if vector.dtype is not STR or not reading.words:
        return vector
    pool, code = vector.pool, -1
    if na_is_text:
        pool, (code,) = pool.including([_NA], keep_distinct=False)
    np.putmask(vector.data, vector.data == WORD, code)
    return Vector(STR, vector.data, pool=pool)


def _as_asked(vector: Vector, dtype: DType, column: str) -> Vector:
    """The kernel reads only the widest type of each kind."""
    try:
        return vector if vector.dtype == dtype else as_typed_vector(vector, dtype)
    except InvalidError:
        lost = astype(vector, dtype, strict=False).missing()
        assert lost is not None
        row = int((lost & ~gaps if (gaps := vector.missing()) is not None else lost).argmax())
        raise InvalidError(
            f"row {row} of column {shown(column)} has {shown(item(vector, row))}, which {dtype} "
            "cannot hold. If it means missing, add it to na_strings=. Otherwise change dtypes=."
        ) from None


def _header_reads_as_a_row(
    layout: Layout, plans: Sequence[Plan], readings: Mapping[int, Reading]
) -> bool:
    """Whether the name of each column that is not text is a value of that column's type."""
    typed = [
        plan for plan in plans if plan.forms[0] not in TEXT_FORMS and readings[plan.field].values
    ]
    return bool(typed) and all(
        takes(layout.file, layout.header[plan.field], plan.forms[0]) for plan in typed
    )
