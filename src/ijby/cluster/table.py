"""The partitioned table that users hold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn, Self

from ijby.batched.needs import roots_of_by, roots_of_having, roots_of_i, roots_of_j
from ijby.cluster import delimited, graph, parquet, saving, sources, steps
from ijby.cluster.freezing import frozen
from ijby.cluster.planner import Other, planned
from ijby.cluster.steps import Form, Step, refusal
from ijby.column import Column
from ijby.compute.convert import as_frame, is_table
from ijby.data.dtypes import DType
from ijby.data.frame import Frame, Names
from ijby.data.python import item
from ijby.errors import (
    ColumnError,
    Error,
    InvalidError,
    KindError,
    LimitError,
    MethodError,
    check_choice,
    checked_count,
    checked_flag,
    nearest,
    no_such_method,
    shown,
)
from ijby.expr.build import order, to_node
from ijby.expr.expression import I, f
from ijby.expr.nodes import calls_function
from ijby.io import csv
from ijby.io.atomic import Path
from ijby.keywords import methods_check_keywords
from ijby.query.clauses import Anti, Elsewhere, J, let
from ijby.query.names import names_or_all
from ijby.query.parse import ALL, Query, parse, parse_keywords
from ijby.query.rows import as_table, is_lookup
from ijby.query.trace import counted
from ijby.table import DataTable
from ijby.table.queries import is_text
from ijby.table.updates import chosen_names

_MOST_PARTITIONS = 1_000_000


class _Plan:
    """A Step, made now unless that takes running tasks, so that most mistakes show at once.

    `outline` has its names, if they are known, though its types may not be.
    """

    def __init__(self, make: Callable[..., Step], *inputs: "_Plan") -> None:
        self._make: Callable[..., Step] | None = make
        self._inputs = inputs
        self.made: Step | None = None
        self.outline: Frame | None = None
        if all(plan.made for plan in inputs):
            with graph.unless_it_runs():
                self.step()

    def step(self) -> Step:
        if self.made is None:
            assert self._make is not None
            self.made = self._make(*(plan.step() for plan in self._inputs))
            self._make, self._inputs, self.outline = None, (), self.made.schema
        return self.made


@contextmanager
def _explaining_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise LimitError(
            "this table is the result of too long a chain of queries. Call .persist() after every "
            "hundred or so."
        ) from None


@methods_check_keywords
class PartitionedTable(Elsewhere):
    """What `dt.scan` and `dt.distribute` give: a lazy table that takes `DT[i, j, by]`.

    A query gives another, which `collect`, `head`, `persist` or `write_parquet` has Dask compute:
    on the current `distributed.Client`, or else on threads here. `let` and `setkey` change it.
    """

    __slots__ = ("_plan",)
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, plan: _Plan) -> None:
        self._plan = plan

    def _step(self) -> Step:
        with _explaining_depth():
            return self._plan.step()

    def _then(self, make: Callable[[Step], Step]) -> "PartitionedTable":
        return PartitionedTable(_Plan(make, self._plan))

    # What it is

    @property
    def names(self) -> Names:
        """This, `dtypes` and `key` run any tasks that it takes to know them.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.names
        ('g', 'v')
        """
        return tuple(self._step().schema.columns)

    @property
    def dtypes(self) -> dict[str, DType]:
        """Each column's type, by its name.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.dtypes
        {'g': str, 'v': int64}
        """
        return {name: vector.dtype for name, vector in self._step().schema.columns.items()}

    @property
    def key(self) -> Names:
        """The columns that the rows are sorted by; empty if there is no key.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P[:, N, keyby("g")].key
        ('g',)
        """
        return self._step().schema.key

    def __repr__(self) -> str:
        if (step := self._plan.made) is None:
            return "[a partitioned table, whose columns are not known until it runs]"
        head = repr(DataTable._of(step.schema)).rpartition("\n")[0]
        key = f"; key: {', '.join(map(shown, step.schema.key))}" * bool(step.schema.key)
        return (
            f"{head}\n[a partitioned table of {counted(len(step.schema.columns), 'column')}{key}]"
        )

    # Queries

    def __getitem__(self, brackets: Any) -> "PartitionedTable":
        """Text alone is the name of a column: to look it up in the key, write J(...)."""
        return self._run(parse((ALL, brackets) if is_text(brackets) else brackets))

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def query(
        self,
        i: object = ALL,
        j: object = None,
        *clauses: object,
        by: object = None,
        keyby: object = None,
        having: object = None,
        on: object = None,
        which: bool = False,
        **options: Any,
    ) -> "PartitionedTable":
        """`DT[i, j, by]` with keywords. `options` are those of `on`, such as `roll`.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.query(f.v > 1, N, by="g").collect().rows()
        [('b', 1), ('a', 1)]
        """
        j = I if checked_flag("which", which) and j is None else j
        named = {"by": by, "keyby": keyby, "having": having, "on": on}
        return self._run(parse_keywords(i, j, clauses, named, options, verbose=False))

    def _run(self, query: Query) -> "PartitionedTable":
        query = frozen(query)
        other, unnamed = _table_in_i(query)

        def make(table: Step, joined: Step | None = None) -> Step:
            return planned(table, query, joined and Other(joined, unnamed))

        plan = _Plan(make, self._plan, *other)
        if plan.made is None:
            plan.outline = _outline_of(query, self._plan, *other)
        if not isinstance(query.j, let):
            return PartitionedTable(plan)
        self._plan = plan
        return self

    def _joined_to(self, table: Any, query: Any) -> "PartitionedTable":
        if isinstance(query.j, let):
            raise refusal("an update of a table that is here", "Distribute that too")
        return distributed(table, None)._run(query)

    def __invert__(self) -> Anti:
        return Anti(self)

    def setkey(self, *names: object) -> Self:
        """Sorts the rows into ranges of some columns. `None` removes the key.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.setkey("g").collect().rows()
        [('a', 1), ('a', 3), ('b', 2)]
        """
        self._plan = _Plan(
            lambda t: steps.keyed(t, chosen_names(t.schema, "setkey", names)), self._plan
        )
        return self

    def setorder(self, *columns: object, na_last: bool = True) -> Self:
        """Sorts the rows, as `DT[order(...)]` would.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.setorder(-f.v)["v"].collect()
        Column([3, 2, 1], int64)
        """
        self._plan = self[order(*columns, na_last=na_last)]._plan
        return self

    def unique(self, by: object = None, from_last: bool = False) -> "PartitionedTable":
        """The first of each set of rows that are equal in the columns `by`, or in all.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.unique("g").collect().rows()
        [('a', 1), ('b', 2)]
        """
        backward = checked_flag("from_last", from_last)
        return self._then(lambda t: steps.unique(t, names_or_all(t.schema, by), backward))

    def copy(self) -> "PartitionedTable":
        """An independent table, at no cost.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.copy()[:, let(w=0)].names, P.names
        (('g', 'v', 'w'), ('g', 'v'))
        """
        return PartitionedTable(self._plan)

    __copy__ = copy

    # What runs it

    def collect(self) -> Any:
        """Computes it, and brings it here: a DataTable, or a Column or value if `j` was one.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P[:, N, by("g")].collect().rows()
        [('a', 2), ('b', 1)]
        """
        return self._brought(None)

    def head(self, n: int = 6) -> Any:
        """Computes the first n rows, and brings them here.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P[order(-f.v)].head(1).rows()
        [('a', 3)]
        """
        return self._brought(checked_count("n", n, least=0))

    def _brought(self, limit: int | None) -> Any:
        step = self._step()
        with _explaining_depth():
            frame = step.collected(None if step.form is Form.VALUE else limit)
        if step.form is Form.TABLE:
            return DataTable._of(frame)
        (vector,) = frame.columns.values()
        return Column(vector) if step.form is Form.COLUMN else item(vector)

    def persist(self) -> "PartitionedTable":
        """Computes it, and gives a table whose partitions stay with the workers while it lives.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> keyed = P.setkey("g").persist()
        >>> keyed[J("b")].collect().rows()
        [('b', 2)]
        """
        with _explaining_depth():
            step = steps.persisted(self._step())
        return PartitionedTable(_Plan(lambda: step))

    def write_parquet(
        self,
        folder: Path,
        compression: str | None = "snappy",
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Computes it, and has the workers write a file for each partition, in a new folder.

        >>> P = dt.distribute(DataTable(g=["a", "b", "a"], v=[1, 2, 3]), 2)
        >>> P.write_parquet("out")
        >>> dt.scan("out")[:, N].collect()
        3
        """
        with _explaining_depth():
            saving.write_parquet(self._step(), folder, compression, storage_options or {})

    # It never collects unasked

    def _no_rows_yet(self, *args: object, **options: object) -> NoReturn:
        raise KindError(
            "a partitioned table has no rows until it runs. Call .collect(), or to count them, "
            "DT[:, N].collect()."
        )

    __len__ = __iter__ = __bool__ = __array__ = __eq__ = _no_rows_yet

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name.startswith("_") or not hasattr(DataTable, name):
                raise no_such_method(self, name, {"compute": "DT.collect()"})
            hint = " To count the rows, write DT[:, N].collect()." * (name in ("nrow", "shape"))
            raise MethodError(
                f"{name} cannot be distributed. Bring the rows here first, with .collect().{hint}"
            )


def _outline_of(query: Query, table: _Plan, other: _Plan | None = None) -> Frame | None:
    """Runs it on no rows, so that a misspelt name raises before it has become part of a table."""
    roots = [*roots_of_i(query), *roots_of_j(query), *roots_of_by(query), *roots_of_having(query)]
    if table.outline is None or (other and other.outline is None) or calls_function(roots):
        return None
    if other and isinstance(query.i, PartitionedTable | Anti):
        joined = DataTable._of(other.outline or Frame({}))
        query = query.but(i=~joined if isinstance(query.i, Anti) else joined)
    try:
        result = DataTable._of(table.outline)._run(query.but(trace=None))
    except ColumnError:
        raise
    except Error:  # which may be only for want of rows, or of the true types
        return None
    return result._frame if isinstance(result, DataTable) else None


def _table_in_i(query: Query) -> tuple[list[_Plan], int]:
    """If there is one, and how many of its columns were given without names."""
    i = query.i.other if isinstance(query.i, Anti) else query.i
    if isinstance(i, PartitionedTable):
        return [i._plan], 0
    if not (isinstance(i, J) or is_table(i)):
        if i is None or isinstance(i, order | slice) or not is_lookup(node := to_node(i), query):
            return [], 0
        i = J(node.op)
    if isinstance(i, J) and i.reads_table:
        raise refusal(f"{i!r}", "Make a table of its values")
    frame, unnamed = as_table(i)
    return [_Plan(lambda: steps.of_frame(frame))], unnamed


def distributed(table: object, partitions: int | Sequence[int] | None) -> PartitionedTable:
    frame, sizes = as_frame(table), None
    if isinstance(partitions, list | tuple):
        sizes = [checked_count("each partition's size", size, least=0) for size in partitions]
        if not sizes or sum(sizes) != frame.nrow:
            raise InvalidError(
                f"the partitions have {sum(sizes):,} rows, and the table {frame.nrow:,}."
            )
    elif partitions is not None:
        if (count := checked_count("partitions", partitions, least=1)) > _MOST_PARTITIONS:
            raise LimitError(f"a table has at most {_MOST_PARTITIONS:,} partitions, not {count:,}.")
        sizes = steps.even_sizes(frame.nrow, count)
    return PartitionedTable(_Plan(lambda: steps.of_frame(frame, sizes)))


def scanned(
    source: object,
    format: str | None,
    storage_options: Mapping[str, Any],
    defaults: Mapping[str, Any],
    options: Mapping[str, Any],
) -> tuple[PartitionedTable, list[str]]:
    """The table, and the warnings. `defaults` has each option of fread that may be given."""
    check_choice("format", format, (None, "parquet", "csv"))
    for name in options.keys() - defaults.keys():
        close = nearest(name, [*defaults, "format", "storage_options"])
        raise KindError(f"scan has no option {name!r}." + f" Did you mean {close!r}?" * bool(close))
    files = sources.files_in(source, storage_options)
    saving.check_finished(files)
    if format == "parquet" or (format is None and parquet.are_parquet(files)):
        if options:
            raise KindError(f"{min(options)}= is for delimited files, and these are Parquet.")
        step = parquet.of_parquet(files)
        return PartitionedTable(_Plan(lambda: step)), []
    given = {**defaults, **options, "nrows": None}
    encoding = given.pop("encoding")
    given |= {name: csv.one_or_many(given[name]) for name in ("select", "drop", "na_strings")}
    step, categories, doubts = delimited.of_csv(files, csv.Options(**given), encoding)
    table = PartitionedTable(_Plan(lambda: step))
    return table[:, let(f[categories].astype("category"))] if categories else table, doubts
