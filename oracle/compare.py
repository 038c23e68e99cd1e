"""Whether ijby's answer to a case is R's."""

import datetime
import math
from typing import Any

from oracle.queries import Case
from oracle.tables import EPOCH


def _plain(value: Any) -> Any:
    return (value - EPOCH).days if isinstance(value, datetime.date) else value


def _are_equal(ours: Any, theirs: Any) -> bool:
    """R does not write a float that is whole as one, and adds in longer floats."""
    if isinstance(ours, float) and type(theirs) in (int, float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def difference(case: Case, answer: dict[str, Any]) -> str | None:
    """`answer` is what answer.R printed."""
    found = case.ours(case.x.ours(), case.y.ours()).to_dict()
    ours = {name: list(map(_plain, values)) for name, values in found.items()}
    if "error" in answer:
        return f"R raised {answer['error']}, and ijby gave {ours}"
    theirs = answer["columns"]
    if list(ours) != list(theirs):
        return f"R has the columns {list(theirs)}, and ijby {list(ours)}"
    for name, values in ours.items():
        if len(values) != len(theirs[name]) or not all(map(_are_equal, values, theirs[name])):
            return f"{name} is {theirs[name]} in R, and {values} in ijby"
    return None
