"""What did a day's trades cost against the market? On made-up quotes and trades.

python examples/trades_and_quotes.py
"""

from datetime import timedelta

import numpy as np

import ijby as dt
from ijby import EACHI, DataTable, N, by, f, fi, fx, keyby, let, on

PRICES = {"ALDR": 42.0, "BRCH": 118.0, "CEDR": 9.5}
OPEN = np.datetime64("2031-03-03T09:30", "ms")
DAY_MS = 390 * 60_000


def made_up(quotes: int = 30_000, trades: int = 2_000) -> tuple[DataTable, DataTable]:
    """Quotes that wander, and trades near them, with the symbols mixed as a feed sends them."""
    rng = np.random.default_rng(7)

    def events(count: int) -> DataTable:
        times = OPEN + np.sort(rng.choice(DAY_MS, count, replace=False))
        return DataTable(sym=rng.choice(list(PRICES), count), time=times)

    feed = events(quotes)[:, let(step=rng.normal(0, 1e-4, quotes))]
    feed[:, let(mid=f.sym.map(PRICES) * (1 + f.step.cumsum())), by("sym")]
    feed = feed[
        :, ["sym", "time", {"bid": (f.mid - 0.01).round(2), "ask": (f.mid + 0.01).round(2)}]
    ]

    fills = feed[events(trades), on("sym", "time", roll="nearest")]
    fills[:, let(side=rng.choice([1, -1], trades), size=100 * rng.integers(1, 20, trades))]
    fills[:, let(price=dt.fifelse(f.side == 1, f.ask, f.bid))]
    return feed, fills[:, ["sym", "time", "side", "size", "price"]]


def costs(quotes: DataTable, trades: DataTable) -> DataTable:
    """The price paid beyond the middle of the prevailing quote, if that is at most 5 s old."""
    beyond_mid = f.side * (f.price - (f.bid + f.ask) / 2)
    return quotes[
        trades,
        {"trades": N, "stale": f.bid.isna().sum(), "cost": (beyond_mid * f.size).sum()},
        on("sym", "time", roll=timedelta(seconds=5)),
        keyby("sym"),
    ]


def after_large_trades(quotes: DataTable, trades: DataTable) -> DataTable:
    """The quotes of the minute after each of the largest trades."""
    return quotes[
        trades[f.size >= 1_900],
        {"quotes": N, "low": f.bid.min(), "high": f.ask.max()},
        on("sym", f.time > fi.time, f.time <= fi.time + timedelta(minutes=1)),
        by(EACHI),
    ]


def time_to_profit(quotes: DataTable, trades: DataTable) -> DataTable:
    """For each purchase, the wait until it could first be sold for more than it cost."""
    return quotes[
        trades[f.side == 1],
        {"sym": f.sym, "bought": fi.time, "wait": fx.time - fi.time},
        on("sym", f.time > fi.time, f.bid > fi.price, mult="first"),
    ]


if __name__ == "__main__":
    tables = made_up()
    for question in (costs, after_large_trades, time_to_profit):
        print(f"\n{question.__doc__}\n{question(*tables)}")
