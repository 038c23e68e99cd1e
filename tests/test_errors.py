"""Habits from R and pandas raise, and the message has the way to write it here."""

import pickle

import numpy as np
import pytest

import ijby as dt
from ijby import SD, Column, DataTable, J, N, by, f, having, let, order

HABITS = [
    (lambda t: t[f.a > 1 and f.b > 1], TypeError, "write &, | and ~"),
    (lambda t: t[not f.a], TypeError, "write &, | and ~"),
    (lambda t: t[1 < f.a < 3], TypeError, "f.a.between(1, 2)"),
    (lambda t: t[f.a in [1, 2]], TypeError, "f.a.isin(values)"),
    (lambda t: t[f.a > 1 & f.b < 2], TypeError, "parentheses"),
    (lambda t: t[(f.a > 1) & f.b == 2], TypeError, "(f.a == 1) & (f.b > 2)"),
    (lambda t: t[~f.a == 1], TypeError, "~(f.a == 1)"),
    (lambda t: t[f.a > 1, f.b > 1, f.a < 3], TypeError, 'by("g")'),
    (lambda t: t[f.a == None], ValueError, ".isna()"),  # noqa: E711
    (lambda t: t[f.a == [1, 2]], ValueError, "2 values cannot go with 3 rows"),
    (lambda t: t[[True, False]], ValueError, "never repeated"),
    (lambda t: t["a" == 1], ValueError, "one value"),
    (lambda t: t[3], IndexError, "Positions start at 0"),
    (lambda t: t[N], IndexError, "N - 1"),
    (lambda t: t[1.0], TypeError, "J(...)"),
    (lambda t: t[None, "a"], TypeError, "DT[:, ...]"),
    (lambda t: t[:, ...], TypeError, "write a colon"),
    (lambda t: t[:, float], TypeError, "f[float]"),
    (lambda t: t[:, f.a[None]], TypeError, "pick rows"),
    (lambda t: t[let(c=1)], TypeError, "DT[:, let(...)]"),
    (lambda t: t[by("a")], TypeError, "DT[:, by(...)]"),
    (lambda t: t[:, order("a")], TypeError, "DT[order(...)"),
    (lambda t: t[:, N, "a"], TypeError, 'by("g")'),
    (lambda t: t[:, N, by("a,b")], KeyError, "In by: the table has no column 'a,b'. Give each"),
    (lambda t: t[:, N, having(N > 1)], ValueError, "needs by(...)"),
    (lambda t: t[order("-a")], KeyError, "dt.desc('a')"),
    (lambda t: t[:, "i.a"], KeyError, "fi.name"),
    (lambda t: t[:, ".N"], KeyError, "dt.N"),
    (lambda t: t[:, f.N], KeyError, "dt.N"),
    (
        lambda t: t[f.Naem == "x"],
        KeyError,
        "In i: the table has no column 'Naem'. Did you mean 'name'?",
    ),
    (lambda t: t[:, ["a", "a"]], ValueError, "two columns would be named 'a'"),
    (lambda t: t[:, {"x": SD.max()}], ValueError, ".prefix()"),
    (lambda t: t[:, {"x": [f.a, f.b]}], TypeError, "Give each its own name"),
    (lambda t: t[:, SD[N], by("a")], ValueError, "[-1]"),
    (lambda t: t[:, N, by("a")][N > 1], ValueError, "f.N"),
    (lambda t: t[:, N, by("a")][order(-N)], ValueError, "f.N"),
    (lambda t: t[:, N, by("a")][:, N / N.sum()], ValueError, "f.N"),
    (lambda t: t[:, dt.rowid("a")], TypeError, "f.a"),
    (lambda t: t[:, f.a.sum], TypeError, "sum()"),
    (lambda t: t[f.a.isna], TypeError, "isna()"),
    (lambda t: t[:, sum(f.a)], TypeError, "f.x.sum()"),
    (lambda t: t[:, len(f.a)], TypeError, "N"),
    (lambda t: t[:, np.mean(f.a)], TypeError, "x.mean()"),
    (lambda t: t[:, f.a.nunique()], AttributeError, ".uniqueN()"),
    (lambda t: t[:, f.a.cumsun()], AttributeError, "'cumsum'"),
    (lambda t: t[:, f.name.sum()], TypeError, ".collapse(sep)"),
    (lambda t: t[:, f.name + 1], TypeError, ".astype()"),
    (lambda t: t[:, f.a.astype("flaot")], TypeError, "'float'"),
    (lambda t: t[J(1)], ValueError, "on("),
    (lambda t: t[t], ValueError, "setkey"),
    (lambda t: t["nope"], KeyError, "no column 'nope'"),
    (lambda t: t.setkey("name")["a"], ValueError, "DT[J('a')]"),
    (lambda t: t.query(f.a > 1, nomach=0), TypeError, "'nomatch'"),
    (lambda t: f.a.sum(na_rm=True), TypeError, "sum has no option 'na_rm'. Did you mean skipna=?"),
    (lambda t: dt.corr(f.a, f.b, na_rm=True), TypeError, "corr has no option 'na_rm'. Did you"),
    (lambda t: t[order(dt.desc(["a", "b"]))], ValueError, "-f[names]"),
    (lambda t: t[:, f["a":"b":0]], ValueError, "cannot be 0"),
    (lambda t: t[:, f[1.0:2]], TypeError, "unless it is a name"),
    (lambda t: t[f.name.like("[" + r"\d" * 60)], ValueError, "missing ]"),
    (lambda t: t.merge(t, by="a"), TypeError, "Did you mean on=?"),
    (lambda t: t.merge(t, all_x=True), TypeError, 'Did you mean how="left"?'),
    (lambda t: t.unique(fromLast=True), TypeError, "Did you mean from_last=?"),
    (lambda t: dt.on("a", how="inner"), TypeError, "on has no option 'how'. Did you mean nomatch"),
    (lambda t: dt.rbindlist([t], axis=1), TypeError, "Its options are 'tables', 'fill'"),
    (lambda t: t[:, SD[: N // 2]], TypeError, "SD[rowid() <= N // 2]"),
    (lambda t: t[f.a.astype("date").diff() > 30], TypeError, "timedelta(days=30)"),
    (lambda t: t[:, f.a.cut(3)], ValueError, "np.linspace"),
    (lambda t: t.groupby("a"), AttributeError, 'by("g")'),
    (lambda t: t.a, AttributeError, "DT[:, 'a']"),
    (list, TypeError, "DT.rows()"),
    (lambda t: t == t, TypeError, "DT.equals(other)"),
    (bool, TypeError, "len(DT)"),
    (lambda t: t["b"][3], IndexError, "Positions start at 0"),
]


@pytest.mark.parametrize(("habit", "builtin", "advice"), HABITS, ids=[case[2] for case in HABITS])
def test_habits(habit, builtin, advice):
    with pytest.raises(builtin) as caught:
        habit(DataTable(a=[1, 2, 2], b=[3, 2, 1], name=["a", "b", "c"]))
    assert isinstance(caught.value, dt.Error)
    assert advice in str(caught.value)


def test_a_message_shows_values_escaped_and_cut_short():
    with pytest.raises(dt.Error) as caught:
        Column(["\x1b[2J" + "x" * 10_000]).astype(int)
    assert str(caught.value).startswith(r"'\x1b[2Jxxx")
    assert len(str(caught.value)) < 200


def test_an_error_keeps_its_clause_between_processes():
    with pytest.raises(dt.Error) as caught:
        DataTable(a=[1])[:, f.b]
    assert str(pickle.loads(pickle.dumps(caught.value))).startswith("In j: the table has no column")
