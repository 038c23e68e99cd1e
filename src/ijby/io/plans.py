"""How a column is to be read, and what came of reading it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ijby.data.arrays import MAX_ROWS
from ijby.data.dtypes import FLOAT32, DType, Kind
from ijby.data.pool import code_type
from ijby.io.forms import TYPES, Form, Way, Ways
from ijby.io.shares import Share
from ijby.io.stores import Store


@dataclass(slots=True)
class Plan:
    """How to read one column."""

    name: str
    ways: Ways  # those that no row has refused yet
    asked: DType | None = None
    store: Store | None = None  # without one, it is only tallied
    is_typed: bool = False  # whether its first rows have values, and none is text
    stopped_by: str | None = None  # a likely word for missing, which then made it text
    strings: int = MAX_ROWS  # if it is coded, the most distinct ones that it is expected to have
    may_repeat: bool = True  # unless a sample shows that, as text, it would not be coded
    may_have_gaps: bool = True  # unless a sample has none

    @property
    def dtype(self) -> DType:
        """What its first way gives. The kernel narrows numbers, but converts no other type."""
        widest, asked = TYPES[self.ways[0].form], self.asked
        if asked and widest.kind is asked.kind and (asked.kind is Kind.INTEGER or asked is FLOAT32):
            return asked
        return widest

    @property
    def may_be_text(self) -> bool:
        return self.asked is None and self.ways[-1].is_text

    @property
    def storage(self) -> np.dtype[Any]:
        return code_type(self.strings) if self.ways[0].form is Form.CODED else self.dtype.storage


class Reading(NamedTuple):
    """What each file gave of a column, and its tallies."""

    shares: list[Share]
    way: Way
    values: int  # the fields that are not missing
    words: int  # bare words for missing
    quoted: int
    proved: bool  # whether the rival of its style refuses some value
    doubtful: str | None  # if not, a value that the rival reads otherwise
