"""Functions of text, against Python's str and re."""

import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import tunings

import ijby as dt
from ijby import Column, DataTable, N, by, f, let, order
from ijby.settings import override

words = st.text("aAb -\t\0\\.é\u00a0ßİΣ😀", max_size=6)
short = st.text("aAb -\\.é😀", max_size=2)
bounds = st.none() | st.integers(-7, 7) | st.sampled_from([10**30, -(10**30)])


@st.composite
def texts(draw):
    """A str or category Column whose pool also holds strings that are in no row."""
    values = draw(st.lists(st.none() | words, max_size=8))
    column = Column(values, draw(st.sampled_from(["str", "category"])))
    return column[draw(st.integers(0, 2)) :]


def check(column, found, model):
    assert found.to_list() == [None if value is None else model(value) for value in column]


@pytest.mark.parametrize("name", ["lower", "upper", "strip", "lstrip", "rstrip", "len"])
@given(x=texts())
def test_methods_without_arguments(name, x):
    check(x, getattr(x.str, name)(), len if name == "len" else getattr(str, name))


@pytest.mark.parametrize("name", ["strip", "lstrip", "rstrip", "startswith", "endswith"])
@given(x=texts(), argument=short)
def test_methods_with_text(name, x, argument):
    check(x, getattr(x.str, name)(argument), lambda s: getattr(s, name)(argument))


@given(x=texts(), start=bounds, stop=bounds)
def test_slice(x, start, stop):
    check(x, x.str.slice(start, stop), lambda s: s[start:stop])


@given(x=texts(), old=short, new=short)
def test_literal_replace(x, old, new):
    check(x, x.str.replace(old, new), lambda s: s.replace(old, new))
    check(x, x.str.replace(old, new, first=True), lambda s: s.replace(old, new, 1))


@pytest.mark.parametrize(
    "pattern", ["(a+)", "^(.)", "(b|A)$", "(b*)", "(a)|b", "(?i)(a)", r"\b(a)"]
)
@given(x=texts())
def test_replacing_the_first_match(pattern, x):
    found = x.str.replace(pattern, r"<\1>", regex=True, first=True)
    check(x, found, lambda s: re.sub(pattern, r"<\1>", s, count=1, flags=re.ASCII))


def test_a_replacement_of_the_first_match_may_repeat_it():
    def first(pattern, new):
        return Column(["abcb", "x"]).str.replace(pattern, new, regex=True, first=True).to_list()

    assert first("b", r"<\0>") == ["a<b>cb", "x"]
    assert first("(b)(c)|z", r"\2\1\0\\0") == [r"acbbc\0b", "x"]
    with pytest.raises(ValueError, match="cannot have both"):
        first("(b)" + "()" * 8, r"\0\9")


def test_the_first_match_is_found_in_its_context():
    found = Column(["b\nab ab\n"]).str.replace(r"\Bb", "X", regex=True, first=True)
    assert found.to_list() == ["b\naX ab\n"]
    with pytest.raises(ValueError, match="cannot be used"):
        Column(["ab"]).str.replace("a)(b", "X", regex=True, first=True)


@given(x=texts(), at=st.integers(-4, 4) | st.sampled_from([10**30, -(10**30)]))
def test_tstrsplit_keeps_parts_by_position(x, at):
    def part(text):
        parts = text.removesuffix("-").split("-") if text else []
        return parts[at] if -len(parts) <= at < len(parts) else None

    check(x, x.tstrsplit("-", ["p"], keep=[at])["p"], part)


@pytest.mark.parametrize("keep", [0, [0, 1], ["0"]])
def test_keep_has_a_position_for_each_name(keep):
    with pytest.raises(dt.Error, match="keep"):
        f.s.tstrsplit("-", ["p"], keep=keep)


@given(x=texts(), width=st.integers(0, 8), fill=st.sampled_from("0é😀"))
def test_pad(x, width, fill):
    for side, align in ("left", ">"), ("right", "<"), ("both", "^"):
        check(x, x.str.pad(width, side, fill), f"{{:{fill}{align}{width}}}".format)


@pytest.mark.parametrize(
    "pattern",
    [
        "a+",
        "(a)(b)?",
        "(a)?b",
        "(b*)",
        "a|b",
        r"\(?(é)",
        "[(a]",
        "[](](a)",
        "(?i)a(?:b)",
        "(?P<x>.)$",
    ],
)
@given(x=texts())
def test_extract(pattern, x):
    regex = re.compile(pattern)
    check(x, x.str.extract(pattern), lambda s: (m := regex.search(s)) and m[min(regex.groups, 1)])


def test_a_pattern_that_breaks_a_character_matters_only_in_a_row():
    x = Column(["aé", "ab", "ab"])
    assert x[1:].str.replace(r"\B", "-", regex=True).to_list() == ["a-b", "a-b"]
    with pytest.raises(ValueError, match="inside a character"):
        x.str.replace(r"\B", "-", regex=True)


def test_patterns_and_several_affixes():
    x = Column(["ab-cd", "aa"])
    assert x.str.replace(r"(\w)(\w)", r"\2\1", regex=True).to_list() == ["ba-dc", "aa"]
    assert x.str.replace("^a", "", regex=True).to_list() == ["b-cd", "a"]
    assert x.str.endswith(("x", "d")).to_list() == [True, False]


@given(x=texts(), sep=st.sampled_from(["-", " ", ".", "a ", "é"]))
def test_tstrsplit(x, sep):
    for at, column in enumerate(x.tstrsplit(sep, list("abcdefg")).values()):

        def part(text, at=at):
            parts = text.split(sep)
            return dict(enumerate(parts if parts[-1] else parts[:-1])).get(at)

        check(x, column, part)


def test_tstrsplit_in_queries():
    table = DataTable(g=[1, 2, 1], s=["a-b", "c", "x-y-z"], t=["1-2", "3-4", "5"])[:2]
    parts = pickle.loads(pickle.dumps(f.s.tstrsplit("-", ["l", "r"])))
    assert table[:, parts].to_dict() == {"l": ["a", "c"], "r": ["b", None]}
    assert table[:, parts.str.upper().drop("r"), by("g")].to_dict() == {
        "g": [1, 2],
        "l": ["A", "C"],
    }
    assert table[:, f["s", "t"].tstrsplit("-", ["l", "r"])].names == ("s_l", "s_r", "t_l", "t_r")
    assert table[:0, parts].dtypes == {"l": "str", "r": "str"}
    assert table[f.g == 2, let(parts)][:, "l"].to_list() == [None, "c"]


def test_labels_that_become_equal_are_one_group():
    table = DataTable(s=dt.factor(["a", "A", " a", "b"]))
    counts = table[:, N, by(s=f.s.str.strip().str.upper())]
    assert counts.to_dict() == {"s": ["A", "B"], "N": [3, 1]}
    assert counts.dtypes["s"] == "str"


def test_results_have_their_types_without_rows_or_values():
    for x in Column([], str), Column([None]):
        assert x.str.len().dtype == "int64"
        assert x.str.extract("a").dtype == x.str.upper().dtype == "str"
        assert x.str.to_date("%F").dtype == x.str.to_date().dtype == "date"


def test_levels_are_dropped_and_reordered():
    x = dt.factor(["hi", None, "lo", "hi"], levels=["lo", "mid", "hi"])
    for found, levels in [
        (x.droplevels(), ("lo", "hi")),
        (dt.factor(x), ("lo", "hi")),
        (x.relevel("hi"), ("hi", "lo", "mid")),
        (dt.fctr(x), ("hi", "lo")),
        (dt.fctr(x, sort=True, rev=True), ("hi", "lo")),
        (dt.fctr(x.to_list(), rev=True), ("lo", "hi")),
    ]:
        assert (found.levels, found.to_list()) == (levels, x.to_list())


def test_levels_from_an_expression():
    table = DataTable(shop=["a", "b", None, "c", "b"], sales=[1, 2, 9, 3, 2])
    ranked = table[:, dt.factor(f.shop, f.shop[order(-f.sales.sum().over("shop"))])]
    assert (ranked.levels, ranked.to_list()) == (("b", "c", "a"), ["a", "b", None, "c", "b"])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda x: x.str.extract("(a"), r"'\(a' cannot be used.*missing \)"),
        (lambda x: x.str.extract("a)(?:b"), "cannot be used"),
        (lambda x: x.str.replace("a(?=b)", "", regex=True), "no lookaround"),
        (lambda x: x.str.replace("(a)", r"\2", regex=True), "replacement"),
        (lambda x: x.str.replace("\ud800", ""), "surrogate"),
        (lambda x: x.str.pad(10**9), "at most 10,000"),
        (lambda x: x.str.pad(3, fill="ab"), "one character"),
        (lambda x: x.str.startswith(f.y), "must be text"),
        (lambda x: x.str.len().str.len(), "needs text"),
        (lambda x: x.str.contains("a"), r"x.like\(regex\)"),
        (lambda x: x.str[:2], "slice"),
        (lambda x: x.tstrsplit("-", ["a", "b"]), "'a-b-c' has 3 parts"),
        (lambda x: x.tstrsplit("-", ["a", "a"]), "name of its own"),
        (lambda x: x.tstrsplit("-", "abc"), "names is a list"),
        (lambda x: x.tstrsplit("", ["a"]), "cannot be empty"),
        (lambda x: x.relevel("z"), "'z' is not a level"),
    ],
)
def test_bad_input_is_explained(attempt, message):
    with pytest.raises(dt.Error, match=message):
        attempt(Column(["a-b-c"]))


def test_classes_of_letters_know_every_script():
    places = Column(["Zürich 8", "東京", "«Αθήνα»", "oslo_1", None])
    assert places.str.extract(r"\w+").to_list() == ["Zürich", "東京", "Αθήνα", "oslo_1", None]
    assert places.like("^[[:alpha:]]+$").to_list() == [False, True, False, False, None]
    assert places.like("[[:upper:]][[:lower:]]{4}").to_list() == [True, False, True, False, None]
    bare = ["Zürich8", "東京", "Αθήνα", "oslo1", None]
    for others in r"[\W_]", "[^[:alnum:]]", "[[:punct:] ]":
        assert places.str.replace(others, "", regex=True).to_list() == bare
    assert places.str.replace(r"\w+", "x", regex=True, first=True)[0] == "x 8"
    assert places.like(r"^[\w.-]{1,64}$").to_list() == [False, True, False, True, None]
    assert Column([r"é\w", "éa"]).like(r"\\w|\Q\w\E").to_list() == [True, False]


@pytest.mark.parametrize(
    "pattern",
    [r"\w", r"\W", r"[\w-]", r"[^\W\d]", r"[]\W]", "[:alpha:]"]
    + [f"[[:{name}:]]" for name in ("word", "alnum", "alpha", "lower", "upper", "punct")],
)
def test_whether_ascii_matches_does_not_depend_on_other_rows(pattern):
    ascii = [chr(code) for code in range(128)]
    assert Column([*ascii, "é"]).like(pattern)[:-1].equals(Column(ascii).like(pattern))


@given(st.lists(st.none() | st.text("aé-", max_size=5)), st.integers(1, 3), tunings)
def test_parts_are_the_same_on_any_threads_and_for_repeated_text(texts, copies, tuning):
    def part(text, at):
        parts = text.removesuffix("-").split("-") if text else []
        return parts[at] if -len(parts) <= at < len(parts) else None

    with override(**tuning):
        found = Column(texts * copies, str).tstrsplit("-", ["a", "b", "z"], keep=[0, 1, -1])
    for column, at in zip(found.values(), [0, 1, -1], strict=True):
        assert column.to_list() == [part(text, at) for text in texts * copies]
