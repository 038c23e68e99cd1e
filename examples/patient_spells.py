"""Hospital spells: readmissions, beds in use and contacts on a ward. On made-up patients.

python examples/patient_spells.py
"""

from datetime import date, timedelta

import numpy as np

import ijby as dt
from ijby import CJ, EACHI, DataTable, I, N, by, f, fi, keyby, let, on, order

WARDS = ["Ash", "Elm", "Oak"]


def made_up(count: int = 900) -> DataTable:
    """Stays on a ward, from the day of arrival to the day of leaving. One patient's may overlap."""
    rng = np.random.default_rng(11)
    start = np.datetime64("2031-01-01") + rng.integers(0, 180, count)
    return DataTable(
        patient=rng.integers(1, 300, count),
        ward=rng.choice(WARDS, count),
        start=start,
        end=start + rng.geometric(0.2, count) - 1,
    )


def spells_of(stays: DataTable) -> DataTable:
    """A patient's stays that share a day make one spell."""
    stays = stays[order("patient", "start")]
    is_new = (f.start > f.end.cummax().shift()).fillna(True)
    stays[:, let(spell=is_new.cumsum()), by("patient")]
    return stays[:, {"admitted": f.start.min(), "left": f.end.max()}, keyby("patient", "spell")]


def readmissions(stays: DataTable) -> DataTable:
    """Spells, by whether the patient was back within 30 days."""
    spells = spells_of(stays)
    soon_after = f.admitted > fi.left, f.admitted <= fi.left + timedelta(days=30)
    spells[:, let(next=spells[spells, I, on("patient", *soon_after, mult="first")])]
    return spells[:, N, keyby(readmitted=f.next.notna())]


def busiest_nights(stays: DataTable) -> DataTable:
    """The most beds that each ward had in use, and the first night on which it did."""
    nights = CJ(ward=WARDS, night=np.arange(date(2031, 1, 1), date(2031, 7, 1), dtype="M8[D]"))
    beds = stays[nights, N, on("ward", f.start <= fi.night, f.end > fi.night), by(EACHI)]
    return beds[:, {"night": f.night[f.N.argmax()], "beds": f.N.max()}, by("ward")]


def contacts(stays: DataTable, patient: int = 17) -> DataTable:
    """Who shared a ward with one patient, and for how many days."""
    theirs, others = stays[f.patient == patient], stays[f.patient != patient]
    shared = dt.foverlaps(theirs, others, by_y=["ward", "start", "end"], nomatch="drop")
    days = (dt.pmin(f.end, f.i_end) - dt.pmax(f.start, f.i_start)) // timedelta(days=1) + 1
    return shared[:, {"days": days.sum()}, keyby("patient")]


if __name__ == "__main__":
    table = made_up()
    for question in (readmissions, busiest_nights, contacts):
        print(f"\n{question.__doc__}\n{question(table)}")
