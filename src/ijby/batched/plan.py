"""A query, and the excerpt of its table on which it gives the same answer."""

import enum
from collections.abc import Iterator
from typing import Any, NamedTuple

from ijby.batched.excerpts import Excerpt
from ijby.batched.needs import query_width
from ijby.data.deferred import rows_per_batch
from ijby.query.clauses import DEFAULT_ON, on
from ijby.query.parse import Query
from ijby.query.scope import Wrap

# All of an excerpt's rows. Unlike a colon, it does not make `let` replace a column, type and all.
EVERY_ROW = slice(0, None)


class Form(enum.Enum):
    """What `i` does in the excerpt."""

    ALL = enum.auto()
    FILTER = enum.auto()  # picks rows in their order, each for what it is alone
    JOIN = enum.auto()  # is joined on conditions that look at one row of the table at a time
    OTHER = enum.auto()  # needs all the rows at once


class Plan(NamedTuple):
    rows: Excerpt
    query: Query
    form: Form
    wrap: Wrap

    @property
    def options(self) -> on:
        return self.query.on or DEFAULT_ON

    @property
    def is_equal_join(self) -> bool:
        return all(condition.op == "==" for condition in self.options.conditions)

    @property
    def width(self) -> float:
        """Of the columns that the query reads. A join may be on the key without naming it."""
        return query_width(self.rows, self.query) + 8 * (self.form is Form.JOIN)

    @property
    def is_long(self) -> bool:
        return self.rows.nrow > rows_per_batch(self.width)

    @property
    def splits(self) -> bool:
        """Whether `i` picks the same rows, and pairs, from the parts as from the whole."""
        options = self.options
        is_plain = options.mult == "all" and not options.roll and options.nomatch != "raise"
        return self.form is not Form.OTHER and is_plain

    def parts(self, label: str) -> Iterator[Excerpt]:
        return self.rows.parts(rows_per_batch(self.width), label)

    def of_all(self, rows: Excerpt) -> "Plan":
        """For when those are just the rows that `i` picks."""
        i = self.query.i if self.query.takes_all_rows else EVERY_ROW
        return Plan(rows, self.query.but(i=i, on=None), Form.ALL, self.wrap)

    def joining(self, **changes: Any) -> Query:
        """The query with other options for its join."""
        return self.query.but(on=self.options.but(**changes))
