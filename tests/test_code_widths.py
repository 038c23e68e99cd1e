"""Text takes 1, 2 or 4 bytes a row, and no answer shows which."""

import io
import pickle

import pytest

import ijby as dt
from ijby import SD, Column, DataTable, I, J, N, by, f, fi, let, on, order
from ijby.data.frame import Frame
from ijby.settings import override

EDGES = [126, 127, 128, 32_767]


def words(count, prefix="w"):
    return [f"{prefix}{k:05}" for k in range(count)]


def width(table, name="s"):
    return table._frame.columns[name].data.itemsize


def with_wide_codes(table):
    columns = table._frame.columns.items()
    return DataTable._of(Frame({n: v.like(v.codes) if v.dtype.is_text else v for n, v in columns}))


def sample(count, dtype):
    values = [*words(count)[::-1], None, *words(count)[-3:]]
    return DataTable(s=Column(values, dtype), n=range(len(values)))


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize(("count", "size"), [(126, 1), (128, 2), (32_766, 2), (32_768, 4)])
def test_codes_are_as_narrow_as_the_strings_allow(count, size, dtype, tmp_path):
    table = sample(count, dtype)
    table.write_parquet(tmp_path / "t.parquet")
    others = [DataTable(table.to_arrow()), DataTable(table.to_pandas()), table[f.n > 1]]
    others += [dt.read_parquet(tmp_path / "t.parquet"), dt.rbindlist([table, table[::-1]])]

    assert [width(each) for each in (table, *others)] == [size] * 6


@pytest.mark.parametrize("dtypes", [None, {"s": "category"}])
@pytest.mark.parametrize(
    ("usual", "rare", "size"), [(5, 0, 1), (5, 121, 1), (5, 200, 4), (150, 0, 2)]
)
def test_fread_takes_the_width_from_a_sample_that_may_be_wrong(usual, rare, size, dtypes):
    values = [*words(usual), "NA", None] * (100_000 // usual)
    values[7_000:7_000] = words(rare, "x")
    text = "s,n\n" + "".join(f"{value or ''},1\n" for value in values)

    with override(chunk_bytes=8192), pytest.warns(UserWarning, match="NA"):
        table = dt.fread(text=text, dtypes=dtypes)

    assert (table["s"].to_list(), width(table)) == (values, size)


def others_like(table):
    return DataTable(s=[*words(200, "x"), *table[::50]["s"].to_list(), None], m=1).unique()


def through_csv(table):
    dt.fwrite(table, file := io.BytesIO())
    return dt.fread(io.BytesIO(file.getvalue()))


QUERIES = {
    "equal": lambda t: t[f.s == t[0, "s"]],
    "equal to no row": lambda t: t[(f.s == "zz") | (f.s != "zz")],
    "less": lambda t: t[f.s < t[1, "s"]],
    "isin": lambda t: t[f.s.isin(others_like(t)["s"])],
    "order": lambda t: t[order(-f.s)],
    "groups": lambda t: t[:, [N, f.n.sum()], dt.keyby("s")],
    "extremes": lambda t: t[:, [f.s.min(), f.s.max(), f.s.uniqueN()]],
    "shift": lambda t: t[:, {"s": f.s.shift(fill="new")}],
    "fifelse": lambda t: t[:, {"s": dt.fifelse(f.n % 2 == 0, f.s, f.s + "!")}],
    "fillna": lambda t: t[:, {"s": f.s.fillna("new")}],
    "pmax": lambda t: t[:, {"s": dt.pmax(f.s, t[3, "s"])}],
    "split": lambda t: t[:, f.s.tstrsplit("w", ["a", "b"])],
    "collapse": lambda t: t[:, {"s": f.s.collapse(",", skipna=True)}, by(g=f.n % 2)],
    "stack": lambda t: dt.rbindlist([t, others_like(t)], fill=True),
    "join": lambda t: t[others_like(t), on("s")],
    "turned join": lambda t: others_like(t)[t, on("s")],
    "merge": lambda t: t.merge(others_like(t), on="s", how="full"),
    "lookup": lambda t: t.copy().setkey("s")[J([t[0, "s"], "zz", None])],
    "many lookups": lambda t: t.copy().setkey("s")[others_like(t)],
    "roll": lambda t: t[t[:5], [I], on("s", roll=True)],
    "bounds": lambda t: t[t[:2], N, by(dt.EACHI), on(f.s >= fi.s)],
    "update": lambda t: t.copy()[f.n < 100, let(s=words(100, "x"))],
    "large update": lambda t: t.copy()[:5000, let(s=f.s + "!")],
    "dcast": lambda t: t[:, ["s", "n"]][:, let(c=f.n % 2)].dcast("n", "c", "s", fill="new"),
    "all levels": lambda t: t[:, let(c=1)].dcast("s", "c", f.n.sum(), drop=False),
    "melt": lambda t: t[:, {"n": f.n, "s": f.s, "u": f.s.shift()}].melt("n"),
    "first": lambda t: t[:, SD[0], by("s")],
    "pickle": lambda t: pickle.loads(pickle.dumps(t[::2])),
    "text": through_csv,
}


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("count", EDGES)
def test_no_answer_depends_on_the_width(count, dtype):
    table = sample(count, dtype)
    for name, query in QUERIES.items():
        narrow, wide = (query(each.copy()) for each in (table, with_wide_codes(table)))
        assert narrow.to_arrow().equals(wide.to_arrow()), name


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("count", [125, 32_765])
def test_writes_widen_the_codes_that_they_outgrow(count, dtype):
    cells, some = DataTable(s=Column(words(count), dtype)), DataTable(s=Column(words(count), dtype))
    new = words(5, "x")

    for row, word in enumerate(new):
        cells.set(row, "s", word)
    some[[0, 1, 2, 3, 4], let(s=new)]

    assert cells["s"].to_list() == some["s"].to_list() == new + words(count)[5:]


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_stored_table_outgrows_them_too(dtype, tmp_path, quick_disk):
    DataTable(s=Column(words(126), dtype)).save(tmp_path / "t")
    with dt.open(tmp_path / "t", mode="r+") as table:
        table[[0, 1, 2], let(s=words(3, "x"))]
        table.append(DataTable(s=words(3, "y")))

    assert dt.open(tmp_path / "t")["s"].to_list() == words(3, "x") + words(126)[3:] + words(3, "y")
