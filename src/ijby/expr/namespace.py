"""The base of `.str` and `.dt`."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, TypeVar

from ijby.errors import KindError, no_such_method
from ijby.expr.build import HoldsNode
from ijby.expr.operators import Operators

Owner = TypeVar("Owner", bound=Operators)  # an expression or a Column


class Namespace(HoldsNode, Generic[Owner]):
    __slots__ = ("_owner",)
    _prefix: ClassVar[str]
    _habits: ClassVar[Mapping[str, str]]

    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    @property
    def _node(self) -> NoReturn:
        raise KindError(f".{self._prefix} is not a value. Call one of its methods.")

    def _each(
        self, function: Callable[..., Any], name: str, /, *args: object, **options: Any
    ) -> Owner:
        return self._owner._each(function, f".{self._prefix}.{name}", *args, **options)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name.startswith("_"):
                raise AttributeError(name)
            raise no_such_method(self, name, self._habits)
