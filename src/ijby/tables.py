"""Functions that make a table from values or from other tables."""

from ijby.compute import keys
from ijby.compute.convert import as_vector
from ijby.errors import InvalidError
from ijby.query.clauses import J, numbered
from ijby.table import DataTable
from ijby.verbs import bind


def CJ(*values: object, sorted: bool = True, unique: bool = False, **named: object) -> DataTable:
    """Every combination of the values: sorted and keyed, unless `sorted` is false.

    `unique` first drops repeats from each. Unnamed columns are V1, V2 and so on.
    """
    for option, value in (("sorted", sorted), ("unique", unique)):
        if not isinstance(value, bool):
            raise InvalidError(
                f"{option}= is an option of CJ, either True or False. For a column of that name, "
                "give it another and call .setnames() on the result."
            )
    columns = [(name, as_vector(value)) for name, value in numbered(values, named)]
    return DataTable._of(bind.cross_product(columns, sorted, unique))


def SJ(*values: object, **named: object) -> DataTable:
    """The rows of `J`, as a table that is sorted and keyed by all its columns."""
    frame = J(*values, **named).frame()
    return DataTable._of(keys.keyed(frame, tuple(frame.columns)))


__all__ = ["CJ", "SJ"]
