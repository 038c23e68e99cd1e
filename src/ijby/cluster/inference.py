"""Gives a column one type in all its partitions, where the schema alone cannot tell which."""

from collections.abc import Collection, Sequence

from ijby.batched.needs import names_in
from ijby.cluster.parts import Part, emptied
from ijby.cluster.steps import Step, derived, of_held, refusal
from ijby.compute import arithmetic, compare, logic, lookup, picks, windows
from ijby.compute.cast import fitted
from ijby.compute.exact import concat
from ijby.data.dtypes import BOOL, CATEGORY, FLOAT64
from ijby.data.frame import Frame
from ijby.data.vector import Vector
from ijby.errors import InvalidError, in_clause, listed, shown
from ijby.expr.nodes import Kind, Node, calls_function, walk
from ijby.query.clauses import Item
from ijby.query.evaluate import evaluate_all
from ijby.query.scope import Scope


def typed(outline: Step, items: Sequence[Item], nothing: Scope, is_patch: bool = False) -> Step:
    """The step that computes some items, with the types that all its partitions then share.

    `nothing` is their scope on no rows. If it `is_patch`, they go into some rows of their columns.
    """
    nodes = walk(node for _, node in items)
    for node in nodes:
        if node.kind is Kind.FUNCTION:
            _check_arguments(node, nothing)
    if any(node.kind is Kind.FUNCTION or _is_random(node) for node in nodes):
        return _typed_by_result(outline)
    columns, names = nothing.selection.frame.columns, list(outline.schema.columns)
    unsure = [
        name or names[at - len(items)]
        for at, (name, node) in enumerate(items)
        if is_typed_by_values(node, nothing)
        or (is_patch and name in columns and not _surely_fits(node, columns[name], nothing))
    ]
    if unsure:
        return _typed_by_trial(outline, unsure)
    return derived(outline.schema, outline.rows, outline.build)


def _is_random(node: Node) -> bool:
    return node.op is picks.sample or node.options.get("ties_method") == "random"


def _arguments(function: Node) -> list[Node]:
    return [key.args[0] if key.kind is Kind.KEY else key for key in function.args]


def _check_arguments(function: Node, nothing: Scope) -> None:
    """Integers come as floats if any is missing, which only a column's are known to be."""
    for arg in _arguments(function):
        if arg.kind is Kind.COLUMN or arg.kind is Kind.SYMBOL or calls_function([arg]):
            continue
        (value,) = evaluate_all([arg], nothing)
        if value.groups is not None and value.vector.dtype.is_whole:
            raise refusal(f"dt.apply to {arg!r}", "Put that in a column first, with let")


def is_typed_by_values(root: Node, nothing: Scope) -> bool:
    """As where one column fills the gaps of another, whose type stays only if the values fit it."""

    def mixes_types(node: Node) -> bool:
        if node.kind not in (Kind.EACH_ROW, Kind.IN_ROW_ORDER) or len(node.args) < 2:
            return False
        if node.op is compare.compare or node.op is arithmetic.arithmetic:
            return node.label == "**" and node.args[1].free  # as a negative power is a float
        values = evaluate_all([arg for arg in node.args if arg.free], nothing)
        has_tests = node.op in (logic.fifelse, logic.fcase)
        vectors = [v.vector for v in values if not (has_tests and v.vector.dtype is BOOL)]
        is_category = any(vector.dtype is CATEGORY for vector in vectors)
        return len({vector.dtype for vector in vectors}) > 1 or (is_category and len(vectors) > 1)

    maps = (lookup.map_by_function, lookup.map_by_dict, windows.roll_function)
    return any(node.op in maps or mixes_types(node) for node in walk([root]) if node.args)


def _surely_fits(node: Node, column: Vector, nothing: Scope) -> bool:
    values = evaluate_all([node], nothing)[0].vector
    if node.kind is Kind.CONSTANT:
        fit = fitted(values, column)
        return fit is not None and (
            column.dtype is not CATEGORY or len(fit.pool) == len(column.pool)
        )
    is_same = values.dtype == column.dtype and column.dtype is not CATEGORY
    return is_same or (column.dtype is FLOAT64 and values.dtype.is_number)


# Types that only the values can tell


def _typed_by_trial(outline: Step, names: Collection[str]) -> Step:
    """It computes some columns now, only to see their types, and again when they are needed."""
    seen = _common_schema(outline.spread(names).ask("types", _example))
    columns = {
        name: seen.get(name, vector) if name in names else vector
        for name, vector in outline.schema.columns.items()
    }
    return derived(Frame(columns, outline.schema.key), outline.rows, outline.build)


def _typed_by_result(outline: Step) -> Step:
    """For what must run only once: a random draw, or a user's function, which may choose names."""
    spread = outline.whole().held()
    examples = spread.ask("types", _example)
    keys = (part.frame.key for part in examples if part.frame.nrow)
    columns, key = _common_schema(examples), min(keys, key=len, default=outline.schema.key)
    return of_held(spread, Frame(columns, outline.schema.key[: len(key)]))


def _example(part: Part) -> Part:
    """For each column, a value if it has any."""

    def example(vector: Vector) -> Vector:
        row = 0 if (missing := vector.missing()) is None else int(missing.argmin())
        return vector.read(row, min(row + 1, len(vector)))

    columns = {name: example(vector) for name, vector in part.frame.columns.items()}
    return Part(Frame(columns, part.frame.key), 0)


def _common_schema(examples: Sequence[Part]) -> dict[str, Vector]:
    """Partitions without rows count only if all are so."""
    frames = [part.frame.columns for part in examples if part.frame.nrow]
    frames = frames or [max((part.frame.columns for part in examples), key=len)]
    names = max(frames, key=len).keys()
    columns = {}
    for frame in frames:
        if not frame.keys() <= names:
            raise InvalidError(
                f"a function gave the columns {listed(names)} for one group and {listed(frame)} "
                "for another. Return the same ones, with None for a gap."
            )
    for name in names:
        with in_clause(f"j, for {shown(name)}"):
            columns[name] = concat([frame[name] for frame in frames if name in frame])
    return emptied(Frame(columns)).columns


# What a function is given


class _Gapped(Vector):
    """Part of a column that has a missing value, so that a function gets floats in every part."""

    __slots__ = ()

    def has_missing(self) -> bool:
        return True


def with_gaps(names: Collection[str], frame: Frame) -> Frame:
    gapped = {n: _Gapped(v.dtype, *v.numbers) for n, v in frame.columns.items() if n in names}
    return Frame(frame.columns | gapped, frame.key)


def gaps_in(table: Step, roots: Sequence[Node]) -> frozenset[str]:
    """The columns of integers that have a missing value, and that a function may be given."""
    functions = [node for node in walk(roots) if node.kind is Kind.FUNCTION]
    given = [arg for node in functions for arg in _arguments(node) if arg.kind is Kind.COLUMN]
    named = names_in([*given, *(node for node in functions if not node.args)], table.schema)
    named |= {name[2:] for name in named if name[:2] in ("x_", "i_")}
    names = [n for n, v in table.schema.columns.items() if n in named and v.dtype.is_whole]
    return frozenset().union(*table.spread(names).ask("gaps", _gaps)) if names else frozenset()


def _gaps(part: Part) -> list[str]:
    columns = part.frame.columns.items()
    return [name for name, vector in columns if vector.dtype.is_whole and vector.has_missing()]
