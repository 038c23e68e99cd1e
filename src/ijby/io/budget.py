"""Keeps the peak of fread's memory within 1.5 times its result, before that result is known."""

import math
from collections.abc import Sequence

import numpy as np

from ijby import settings
from ijby.data.arrays import MAX_ROWS, Array
from ijby.io.forms import Form, Style
from ijby.io.plans import Plan, Reading
from ijby.io.shares import WORD

_PEAK_TO_RESULT = 1.45  # the rest is for the threads' own use
_SLIGHT_CHUNKS = 16  # an excess of fewer bytes than they have is not worth a second pass

# Text is coded only while each distinct value has this many rows, on average, and this many bytes
# of the result, beside which its place in the threads' dictionaries is small.
_ROWS_PER_CODE = 4
_BYTES_PER_CODE = 320
_CODE_BYTES, _PLAIN_BYTES = 4, 12  # the least that a row of text takes, if no sample foresaw it
_HUGE_PAGE_ROWS = 1 << 18  # a long column's memory comes in whole pages of so many
_STRETCHES = 16


def most_codes(plans: Sequence[Plan], rows: int) -> int:
    """The distinct strings that each column may have, and be coded."""
    texts = sum(plan.ways[0].is_text for plan in plans) or 1
    row_bytes = sum(plan.dtype.storage.itemsize for plan in plans)
    rows_per_code = max(_ROWS_PER_CODE, _BYTES_PER_CODE * texts // row_bytes)
    return max(rows // rows_per_code, settings.current.chunk_rows // texts)


def has_too_many(draws: int, distinct: int, most: int) -> bool:
    """Whether a sample is surely of over `most` values. Among n of d, about n² / 2d are repeats."""
    repeats = draws - distinct
    return draws**2 > 2 * (repeats + 1) * most and 2 * repeats < draws


def most_strings(sample: Array) -> int:
    """A bound on a column's distinct strings, if the first half of a sample's codes has nearly all
    that the whole has. To guess too low would cost another pass through the file.
    """
    count = int(sample.max(initial=0)) + 1
    early = np.count_nonzero(np.bincount(sample[: len(sample) // 2] - WORD)[-WORD:])
    return count + count // 8 + 1 if early >= count - count // 16 else MAX_ROWS


def may_repeat(sample: Array, rows: int) -> bool:
    """Whether a column of 8-byte values would be coded, if it proved to be text."""
    length = len(sample) // _STRETCHES  # whole stretches of rows, so that runs show
    stretches = sample[: length * _STRETCHES].view(np.int64).reshape(_STRETCHES, length)
    values = np.sort(stretches[:, : math.isqrt(rows) // 2], axis=None)
    distinct = 1 + int(np.count_nonzero(values[1:] != values[:-1]))
    return not has_too_many(len(values), distinct, rows // _ROWS_PER_CODE)


def may_stay_in_doubt(sample: Reading) -> bool:
    """Whether it is likely to end as text. A point that may be for decimals is seldom for else."""
    return sample.doubtful is not None and (
        sample.way.style is not Style.POINT or "," in sample.doubtful
    )


def withhold_last_rows(plans: Sequence[Plan]) -> None:
    """Numbers that repeat take twice the room of the codes that they become if one late row makes
    them text. Where they are most of a table, their last rows wait until every row has been seen.
    """
    stores = [(plan, plan.store) for plan in plans if plan.store is not None]
    if not (at_risk := [(plan, store) for plan, store in stores if _may_shrink(plan)]):
        return
    held, size = sum(_row_bytes(plan) for plan, _ in stores), stores[0][1].size
    wide = sum(_row_bytes(plan) for plan, _ in at_risk)
    least = held - wide + _CODE_BYTES * len(at_risk)
    excess = (held - _PEAK_TO_RESULT * least) * size
    if excess > _SLIGHT_CHUNKS * settings.current.chunk_bytes:
        rows = math.ceil(excess / wide) + (_HUGE_PAGE_ROWS if size >= 2 * _HUGE_PAGE_ROWS else 0)
        for _, store in at_risk:
            store.withheld_from = min(store.withheld_from, max(size - rows, 0))


def _may_shrink(plan: Plan) -> bool:
    return plan.may_be_text and plan.may_repeat and plan.storage.itemsize > _CODE_BYTES


def _row_bytes(plan: Plan) -> int:
    if plan.ways[0].form is Form.PLAIN:
        return _PLAIN_BYTES
    return plan.storage.itemsize + (plan.dtype.is_masked and plan.may_have_gaps)
