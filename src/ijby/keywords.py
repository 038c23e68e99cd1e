"""Answers a keyword from R, pandas or Polars with ours, where Python would only refuse it."""

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

from ijby.errors import KindError, listed, nearest

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

_TAKES_ANY_KEYWORD = 0x08  # inspect.CO_VARKEYWORDS

# What each habit may mean. The first that the function has is offered.
_OURS = {
    "adaptive": ["n"],
    "aggfunc": ["value"],
    "all": ['how="full"'],
    "all_x": ['how="left"'],
    "all_y": ['how="right"'],
    "ascending": ["descending"],
    "by": ["on", "cols"],
    "by_x": ["left_on"],
    "by_y": ["right_on"],
    "center": ['align="center"'],
    "columns": ["cols"],
    "decreasing": ["descending"],
    "direction": ["roll"],
    "fun_aggregate": ["value"],
    "how": ["nomatch"],
    "index": ["rows", "id_vars"],
    "keep": ["from_last"],
    "min_periods": ["partial"],
    "na_rm": ["skipna"],
    "on": ["cols", "measure_vars", "by"],
    "subset": ["by", "cols"],
    "tolerance": ["roll"],
    "value_vars": ["measure_vars"],
    "window": ["n"],
}


def checks_keywords(function: _Function) -> _Function:
    code = function.__code__
    if code.co_flags & _TAKES_ANY_KEYWORD:
        return function
    known = code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]
    allowed = frozenset(known)

    @wraps(function)
    def checked(*args: Any, **keywords: Any) -> Any:
        if keywords and not allowed.issuperset(keywords):
            raise _no_such_option(function.__qualname__, min(keywords.keys() - allowed), known)
        return function(*args, **keywords)

    return cast(_Function, checked)


def methods_check_keywords(cls: _Class) -> _Class:
    """For each public method that the class itself defines."""
    for name, member in list(vars(cls).items()):
        if isinstance(member, FunctionType) and not name.startswith("_"):
            setattr(cls, name, checks_keywords(member))
    return cls


def _no_such_option(function: str, keyword: str, parameters: tuple[str, ...]) -> KindError:
    options = [name for name in parameters if name != "self"]
    meant = (ours for ours in _OURS.get(keyword, ()) if ours.partition("=")[0] in options)
    if (close := next(meant, None) or nearest(keyword, options)) is not None:
        hint = f"Did you mean {close if '=' in close else close + '='}?"
    else:
        hint = f"Its options are {listed(options)}."
    name = function.removesuffix(".__init__").rpartition(".")[2]
    return KindError(f"{name} has no option {keyword!r}. {hint}")
