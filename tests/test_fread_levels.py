"""Categories and words for missing, against the same files read as plain Python text."""

import io
import warnings

import pytest
from delimited import many, tiny_pieces
from hypothesis import given
from hypothesis import strategies as st

import ijby as dt


def spelled(value: str | None, random) -> str:
    if value is None:
        return ""
    may_be_bare = value and not value.startswith('"')
    return value if may_be_bare and random.random() < 0.7 else '"' + value.replace('"', '""') + '"'


def levels_and_values(table) -> tuple[list, list]:
    return table.to_arrow()["x"].combine_chunks().dictionary.to_pylist(), table.to_dict()["x"]


def read(files: list[list[str]], **options):
    texts = ["k,x\n" + "".join(f"1,{cell}\n" for cell in cells) for cells in files]
    with warnings.catch_warnings(action="ignore"):
        return dt.fread(map(io.StringIO, texts), sep=",", header=True, **options)


@many
@given(
    st.randoms(use_true_random=True),
    st.sampled_from(["ab", 'a"', "aé\x01z", "NA"]),
    st.sampled_from(["", "a long start that all of them share"]),
    st.sampled_from([2, 9, 60]),
    st.lists(st.integers(0, 700), min_size=1, max_size=3),
    st.sampled_from([2, 50, 10_000]),
)
def test_levels_are_the_distinct_texts_in_order(random, letters, start, longest, sizes, chunk_rows):
    def value():
        return start + "".join(random.choices(letters, k=random.randint(0, longest)))

    files = [[None if random.random() < 0.1 else value() for _ in range(size)] for size in sizes]
    with tiny_pieces(300, rows=chunk_rows):
        cells = [[spelled(value, random) for value in file] for file in files]
        table = read(cells, dtypes={"x": "category"}, na_strings=[])
    values = [value for file in files for value in file]
    assert levels_and_values(table) == (sorted(set(values) - {None}), values)


@pytest.mark.parametrize("letter", ["a", '"', "\x01"])
def test_levels_that_each_start_with_the_one_before(letter):
    values = ["b" + letter * size for size in range(400, 0, -1)]
    with tiny_pieces(300):
        table = read([values], dtypes={"x": "category"})
    assert levels_and_values(table) == (values[::-1], values)


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("chunk_rows", [2, 10_000])
@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize("others", [["ZA", "BW"], ['"NA"', "ZA"], ["ZA", '"NA"']])
def test_a_word_that_is_text_is_one_value_however_it_is_written(dtype, chunk_rows, files, others):
    cells = ["NA", *others, "", "NA", "MZ", "OM"]
    with tiny_pieces(8, rows=chunk_rows):
        table = read([cells] * files, dtypes={"x": dtype})
    values = [cell.strip('"') or None for cell in cells] * files
    assert table.to_dict()["x"] == values
    counts = table[:, dt.N, dt.by("x")].to_dict()
    assert dict(zip(*counts.values(), strict=True)) == {x: values.count(x) for x in values}
    if dtype == "category":
        assert levels_and_values(table)[0] == sorted(set(values) - {None})


def test_a_category_is_missing_in_a_file_that_lacks_it():
    texts = ["k,x\n1,b\n2,NA\nNA,a\n", "k\n3\n", "k,x\n4,a\n"]
    table = dt.fread(map(io.StringIO, texts), fill=True, dtypes={"x": "category"})
    assert levels_and_values(table) == (["a", "b"], ["b", None, "a", None, "a"])
