"""The examples of joins give the figures that plain loops over their rows give."""

import runpy
from collections import Counter
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


def example(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))


@pytest.mark.parametrize(
    ("name", "heading"), [("trades_and_quotes", "stale"), ("patient_spells", "readmitted")]
)
def test_a_script_prints_three_tables(name, heading, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")

    printed = capsys.readouterr().out
    assert heading in printed
    assert printed.count(" rows x ") == 3


def test_trades_and_quotes():
    script = example("trades_and_quotes")
    tables = script.made_up(quotes=4_000, trades=150)
    quotes, trades = (table.rows() for table in tables)
    count, stale, cost, after, waits = Counter(), Counter(), Counter(), [], []
    for sym, time, side, size, price in trades:
        own = [(t - time, bid, ask) for s, t, bid, ask in quotes if s == sym]
        fresh = [(bid + ask) / 2 for gap, bid, ask in own if -5 <= gap.total_seconds() <= 0]
        count[sym] += 1
        stale[sym] += not fresh
        cost[sym] += side * (price - fresh[-1]) * size if fresh else 0
        if size >= 1_900:
            soon = [quote for quote in own if 0 < quote[0].total_seconds() <= 60]
            bids, asks = [bid for _, bid, _ in soon], [ask for _, _, ask in soon]
            after.append((sym, time, len(soon), min(bids, default=None), max(asks, default=None)))
        if side == 1:
            gains = (gap for gap, bid, _ in own if gap > timedelta(0) and bid > price)
            waits.append((sym, time, next(gains, None)))

    assert script.costs(*tables).rows() == [
        (sym, count[sym], stale[sym], pytest.approx(cost[sym])) for sym in sorted(count)
    ]
    assert script.after_large_trades(*tables).rows() == after != []
    assert script.time_to_profit(*tables).rows() == waits


def test_patient_spells():
    script = example("patient_spells")
    table = script.made_up()
    stays, spells, beds, shared = table.rows(), [], Counter(), Counter()
    for patient, ward, start, end in sorted(stays, key=lambda stay: (stay[0], stay[2])):
        if spells and spells[-1][0] == patient and start <= spells[-1][2]:
            spells[-1][2] = max(spells[-1][2], end)
        else:
            spells.append([patient, start, end])
        beds.update((ward, start + timedelta(night)) for night in range((end - start).days))
        for other, place, came, went in stays if patient == 17 else ():
            if other != 17 and place == ward and came <= end and went >= start:
                shared[other] += (min(end, went) - max(start, came)).days + 1
    back = Counter(
        any(p == patient and 0 < (came - left).days <= 30 for p, came, _ in spells)
        for patient, _, left in spells
    )
    nights = [date(2031, 1, 1) + timedelta(night) for night in range(181)]
    peaks = [
        max(((ward, night) for night in nights), key=beds.__getitem__) for ward in script.WARDS
    ]

    assert script.readmissions(table).rows() == sorted(back.items())
    assert script.busiest_nights(table).rows() == [(*peak, beds[peak]) for peak in peaks]
    assert script.contacts(table).rows() == sorted(shared.items()) != []
