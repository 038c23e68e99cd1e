"""Expr, and the symbols from which expressions start."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ijby.compute import logic
from ijby.data.state import State
from ijby.errors import InvalidError, KindError, checked_text
from ijby.expr.build import ROW_POSITIONS, call, keys, named_nodes
from ijby.expr.methods import Methods
from ijby.expr.nodes import Kind, Node, column
from ijby.expr.selectors import Listed, Subset


class Expr(Methods["Expr"]):
    """A computation on one or several columns, which a query runs.

    >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
    >>> share = f.v / f.v.sum()
    >>> T[:, share, by("g")].rows()
    [('a', 0.25), ('a', 0.75), ('b', 1.0)]
    """

    __slots__ = ("_node",)
    _node: Node

    def __init__(self, node: Node) -> None:
        self._node = node

    def _make(self, node: Node) -> "Expr":
        return Expr(node)

    def __repr__(self) -> str:
        return repr(self._node)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expr, (self._node,)

    def over(self, *groups: object) -> "Expr":
        """Computed by group, with a value for each row. It works anywhere, `i` included.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T[f.v == f.v.max().over("g")].rows()
        [('b', 2), ('a', 3)]
        """
        if not (by := keys(named_nodes(groups))):
            raise InvalidError('over() needs a column to group by, as in over("g").')
        return Expr(Node(Kind.OVER, None, ".over", (self._node, *by)))

    def drop(self, *names: object) -> "Expr":
        """Of several columns, all but some.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T[:, SD.drop("g")].names
        ('v',)
        """
        return self._renamed(".drop", partial(_without, Listed.of(_as_selectors(names))))

    def prefix(self, text: str) -> "Expr":
        """Each column, with `text` before its name.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T[:, SD.max().prefix("top_")].names
        ('top_g', 'top_v')
        """
        return self._renamed(".prefix", partial(_affixed, checked_text("a prefix", text), ""))

    def suffix(self, text: str) -> "Expr":
        """Each column, with `text` after its name.

        >>> T = DataTable(g=["a", "b", "a"], v=[1, 2, 3])
        >>> T[:, SD.max().suffix("_top")].names
        ('g_top', 'v_top')
        """
        return self._renamed(".suffix", partial(_affixed, "", checked_text("a suffix", text)))

    def _renamed(self, label: str, change: Callable[..., dict[str, Node]]) -> "Expr":
        return Expr(Node(Kind.RENAME, change, label, (self._node,)))

    def _no_values_yet(self, *args: object, **options: object) -> NoReturn:
        raise KindError(
            f"{self!r} has no values until a query runs it, so it cannot be iterated, measured or "
            "converted. Use its methods (f.x.sum(), f.x.isin(...), f.x.astype(...), N), a function "
            'of the column (lambda x: ...), or the column itself (DT[:, "x"]).'
        )

    __iter__ = __len__ = __contains__ = __array__ = __float__ = __int__ = _no_values_yet

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> "Expr":
        if function is np.where and len(args) == 3:
            return Expr(call(Kind.EACH_ROW, logic.fifelse, "fifelse", *args, None))
        if function in (np.round, np.around):
            return self.round(*args[1:], *options.values())
        name = function.__name__
        method = f"x.{name}(), or " if hasattr(Expr, name) else ""
        raise KindError(
            f"np.{name} cannot take an expression. Write {method}a function of the column, "
            f"which gets an array: lambda x: np.{name}(x)."
        )


def _as_selectors(names: object) -> object:
    """With `f.x` and `f[...]` as what they pick."""
    if isinstance(names, list | tuple):
        return list(map(_as_selectors, names))
    if isinstance(names, Expr) and names._node.kind in (Kind.COLUMN, Kind.SEVERAL):
        return names._node.op
    return names


def _without(
    dropped: Listed, nodes: dict[str, Node], names_of: Callable[[Any], list[str]]
) -> dict[str, Node]:
    unwanted = set()
    for part in dropped.parts:
        unwanted |= (
            {part} if isinstance(part, str) and part in nodes else set(names_of(Listed((part,))))
        )
    return {name: node for name, node in nodes.items() if name not in unwanted}


def _affixed(prefix: str, suffix: str, nodes: dict[str, Node], names_of: object) -> dict[str, Node]:
    return {prefix + name + suffix: node for name, node in nodes.items()}


class Columns:
    """`f.x` or `f["x y"]` is a column, and `f["a", "b"]`, `f["a":"c"]` or `f[float]` several."""

    __slots__ = ("__table",)

    def __init__(self, table: str) -> None:
        self.__table = table

    def __getattr__(self, name: str) -> Expr:
        if name.startswith("__") or (name.startswith("_") and name.endswith("_")):
            raise AttributeError(name)  # a protocol of Python's or IPython's
        return Expr(column(name, self.__table))

    def __getitem__(self, columns: object) -> Expr:
        if isinstance(columns, str):
            return Expr(column(columns, self.__table))
        one = isinstance(columns, int | np.integer)
        return Expr(Node(Kind.SEVERAL, Listed.of(columns), self.__table, (), {"one": one}))

    def __dir__(self) -> list[str]:
        """For completion, which cannot know the query: the columns of the session's tables."""
        held = list(vars(sys.modules["__main__"]).values())
        tables = (value for value in held if issubclass(type(value), State))
        return list({name for t in tables for name in t._frame.columns if name.isidentifier()})

    def __iter__(self) -> NoReturn:
        raise KindError(f"{self!r} only names columns, as in {self!r}.x. For all of them, use SD.")

    def __reduce__(self) -> str:
        return self.__table

    def __repr__(self) -> str:
        return self.__table


f = Columns("f")
fx = Columns("fx")
fi = Columns("fi")

N = Expr(Node(Kind.SYMBOL, "N"))
I = Expr(ROW_POSITIONS)
GRP = Expr(Node(Kind.SYMBOL, "GRP"))
NGRP = Expr(Node(Kind.SYMBOL, "NGRP"))
SD = Expr(Node(Kind.SEVERAL, Subset(), "f"))
