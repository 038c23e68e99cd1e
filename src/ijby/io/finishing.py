"""Makes a column of what was read, in the type that was asked for."""

import numpy as np

from ijby.compute.cast import astype
from ijby.compute.convert import as_typed_vector
from ijby.data.dtypes import DType
from ijby.data.python import item
from ijby.data.vector import Vector
from ijby.errors import InvalidError, shown
from ijby.io.plans import Plan, Reading
from ijby.settings import current

NA = "NA"


def finished(plan: Plan, reading: Reading, na_is_text: bool, first_row: int = 0) -> Vector:
    """Uses up the plan's store. A message counts rows from `first_row`."""
    assert plan.store is not None
    word = NA if na_is_text and reading.words else None
    vector, dtype = plan.store.vector(reading.shares, word), plan.asked
    if dtype is None or vector.dtype == dtype:
        return vector
    if dtype.is_temporal and vector.data.dtype == dtype.storage == np.int64:
        # A change of unit or zone, which needs no new room.
        for start in range(0, len(vector), current.chunk_rows):
            stop = min(start + current.chunk_rows, len(vector))
            part = _converted(vector.read(start, stop), dtype, plan.name, first_row + start)
            vector.data[start:stop] = part.data
        return Vector(dtype, vector.data, vector.mask)
    return _converted(vector, dtype, plan.name, first_row)


def _converted(vector: Vector, dtype: DType, column: str, first_row: int) -> Vector:
    try:
        return as_typed_vector(vector, dtype)
    except InvalidError:
        lost = astype(vector, dtype, strict=False).missing()
        assert lost is not None
        row = int((lost & ~gaps if (gaps := vector.missing()) is not None else lost).argmax())
        raise InvalidError(
            f"row {first_row + row} of column {shown(column)} has {shown(item(vector, row))}, "
            f"which {dtype} cannot hold. If it means missing, add it to na_strings=. Otherwise "
            "change dtypes=."
        ) from None
