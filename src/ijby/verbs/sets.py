"""Tables as sets of rows, or with `repeats` as bags, in which each copy of a row counts."""

from ijby.compute.grouping import find_groups
from ijby.data.arrays import NO_FLAGS, Mask
from ijby.data.frame import Frame
from ijby.data.rows import Rows
from ijby.errors import InvalidError, listed
from ijby.verbs.distinct import unique
from ijby.verbs.pairing import paired
from ijby.verbs.stack import stacked


def union(x: Frame, y: Frame, repeats: bool) -> Frame:
    _check_same_names(x, y)
    both = stacked([x, y])
    return both if repeats else unique(both, tuple(both.columns), from_last=False)


def intersection(x: Frame, y: Frame, repeats: bool) -> Frame:
    return _picked(x, _in_other(x, y, repeats), repeats)


def difference(x: Frame, y: Frame, repeats: bool) -> Frame:
    return _picked(x, ~_in_other(x, y, repeats), repeats)


def are_equal(x: Frame, y: Frame, repeats: bool) -> bool:
    if not _in_other(x, y, repeats).all():
        return False
    return x.nrow == y.nrow if repeats else bool(_in_other(y, x, repeats).all())


def _picked(frame: Frame, flags: Mask, repeats: bool) -> Frame:
    frame = frame.take(Rows.where(flags))
    return frame if repeats else unique(frame, tuple(frame.columns), from_last=False)


def _in_other(x: Frame, y: Frame, repeats: bool) -> Mask:
    """Whether Y has each row of X; with `repeats`, whether it has an nth copy for X's nth."""
    _check_same_names(x, y)
    if not x.columns:
        return NO_FLAGS
    ours, _, matches = paired(x, tuple(x.columns), y, tuple(x.columns))
    if not repeats:
        return matches.found()
    copies = matches.found() if matches.counts is None else matches.counts
    return find_groups(ours).counts_within(1) <= copies


def _check_same_names(x: Frame, y: Frame) -> None:
    if odd := x.columns.keys() ^ y.columns.keys():
        raise InvalidError(
            f"whole rows are compared, but only one of the tables has {listed(sorted(odd))}. "
            'Pick the same columns from both, or use X.merge(Y, on=..., how="semi" or "anti").'
        )
