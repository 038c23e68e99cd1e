"""The forms in which the kernel reads a column, and the type that each gives."""

import enum

from ijby.data.dtypes import BOOL, DATE, FLOAT64, INT64, STR, TIME, DType, Kind, datetime_type


class Form(enum.IntEnum):
    """In order of preference, and numbered as in native/csv_values.h."""

    BOOL = 0
    INT = 1
    FLOAT = 2
    DATE = 3
    TIME = 4
    LOCAL = 5
    LOCAL_NS = 6
    ZONED = 7
    ZONED_NS = 8
    CODED = 9  # text, each distinct value kept once
    PLAIN = 10  # text, not hashed


TYPES = {
    Form.BOOL: BOOL,
    Form.INT: INT64,
    Form.FLOAT: FLOAT64,
    Form.DATE: DATE,
    Form.TIME: TIME,
    Form.LOCAL: datetime_type("us"),
    Form.LOCAL_NS: datetime_type("ns"),
    Form.ZONED: datetime_type("us", "UTC"),
    Form.ZONED_NS: datetime_type("ns", "UTC"),
    Form.CODED: STR,
    Form.PLAIN: STR,
}
TEXT_FORMS = (Form.CODED, Form.PLAIN)


def forms_for(dtype: DType | None) -> list[Form]:
    """The forms to try for a column that is to have `dtype`, or any type."""
    if dtype is None:
        return list(Form)
    if dtype.kind is Kind.DATETIME:
        nearest = datetime_type("ns" if dtype.unit == "ns" else "us", dtype.zone and "UTC")
        return [form for form in Form if TYPES[form] == nearest]
    forms = [form for form in Form if TYPES[form].kind is dtype.kind and dtype != "uint64"]
    return forms or list(TEXT_FORMS)
