"""fread finds the table in a file, and says what it left out."""

from datetime import date, datetime

import pytest
from delimited import SMALL, SMALL_COLUMNS, column, read, tiny_pieces

import ijby as dt


@pytest.mark.parametrize(
    "text",
    [
        "id,item\n1,bolt\n2,nut",
        '\ufeff"id",item\r\n1,bolt\r\n2,nut\r\n',
        "id,item\r1,bolt\r2,nut\r",
        "\nid,item\n\n1,bolt\r\n\r\n2,nut\n\n",
        'id, item\n1, "bolt" \n2, nut \n',
        "id;item\r\n1;bolt\n2;nut\r",
        "id\titem\n1\tbolt\n  \n2\tnut\n",
        "sep=:\nid:item\n1:bolt\n2:nut\n",
        "|id|item|\n|1|bolt|\n|2|nut|\n",
        "id,item,,\n1,bolt,,\n2,nut,,\n",
        "id,item\n1,bolt,\n2,nut,\n",
        "id,item,\n1,bolt\n2,nut\n",
        "id,item\n\n1,bolt\n\n2,nut\n",
        " id  item\n  1  bolt\n  2   nut \n",
        '"id" "item"\n1 "bolt"\n2 "nut"\n',
    ],
)
def test_one_table_saved_in_other_ways(text: str):
    assert read(text) == SMALL_COLUMNS


def test_spaces_and_stray_quotes_are_part_of_text():
    cells = [" a ", '5" nail', '"5"" nail"', '5"" nail']
    assert column(cells) == ("str", [" a ", '5" nail', '5" nail', '5"" nail'])


def test_in_one_column_a_blank_line_is_missing():
    assert read("n\r\n1\r\n\r\n3\r\n") == {"n": [1, None, 3]}


def test_files_without_rows():
    assert read("") == {}
    assert read("a,b") == {"a": [], "b": []}


def test_names_are_made_unique_and_none_is_taken_from_its_column():
    assert list(read(",n,n,n_1,V1,n\n")) == ["V1_1", "n", "n_2", "n_1", "V1", "n_3"]


def test_marks_can_be_named():
    assert read("a;b\n'x;y';2,5\n", sep=";", quote="'", dec=",") == {"a": ["x;y"], "b": [2.5]}
    assert read('a,b\n"Best" offer,"\n', quote="") == {"a": ['"Best" offer'], "b": ['"']}
    assert read("tags\na|b\n", sep=",") == {"tags": ["a|b"]}


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("Stock\n\n" + SMALL, ["Stock"]),
        ("Stock, May\n" + SMALL, ["Stock, May"]),
        ("Stock, May, 2024\nid;item\n1;bolt\n2;nut\n", ["Stock, May, 2024"]),
        ("Operator,Bob\nGain,2\n\n" + SMALL, ["Operator,Bob", "Gain,2"]),
        (
            "Name:,Bob\nAccount:,12\nBalance:,5\n\n" + SMALL,
            ["Name:,Bob", "Account:,12", "Balance:,5"],
        ),
        (",Stock,\n,,\n,id,item\n,1,bolt\n,2,nut\n,,\n,Source: us,\n", [",Stock,", ",Source: us,"]),
        ("# by me, today\nid,item\n1,bolt\n# more\n2,nut\n", ["# by me, today", "# more"]),
        (SMALL + "\nPrinted by A, B, and C\n", ["Printed by A, B, and C"]),
        (SMALL + "End of report", ["End of report"]),
        (" id | item\n----+-----\n  1 | bolt\n  2 | nut\n(2 rows)\n", ["----+-----", "(2 rows)"]),
        ("+--+\n| id | item |\n+--+\n| 1 | bolt |\n| 2 | nut |\n+--+\n", ["+--+"] * 3),
        (
            "id  item\n--- ----\n  1 bolt\n  2 nut\n\n2 rows selected.\n",
            ["--- ----", "2 rows selected."],
        ),
    ],
)
@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_titles_comments_and_footers_are_skipped_with_one_warning(text, skipped, size, line_end):
    with tiny_pieces(size), pytest.warns(UserWarning) as caught:
        assert read(text.replace("\n", line_end)) == SMALL_COLUMNS
    assert len(caught) == 1
    assert f": {str(skipped)[1:-1]}. " in str(caught[0].message)


def test_comments_and_blank_lines_above_may_be_many():
    assert read("\n" * 1500 + SMALL) == read("%\n" * 1500 + SMALL, comment="%") == SMALL_COLUMNS
    with pytest.warns(UserWarning, match="skipped 1,500 lines"):
        assert read("##a=b\n" * 1500 + SMALL) == SMALL_COLUMNS


def test_a_bank_statement():
    text = (
        "Konto:;DE12 3456;\nStand:;1.234,56 EUR;\n\nTag;Text;Betrag;\n"
        "31.01.2024;Miete, Januar;-1.200,00;\n02.01.2024;Brot;-2,30;\n\nSaldo;1.246,86\n"
    )
    with pytest.warns(UserWarning, match="skipped 3 lines"):
        assert read(text) == {
            "Tag": [date(2024, 1, 31), date(2024, 1, 2)],
            "Text": ["Miete, Januar", "Brot"],
            "Betrag": [-1200, -2.3],
        }


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,bolt\n2,nut\n", {"V1": [1, 2], "V2": ["bolt", "nut"]}),
        ("007,bolt\n123,nut\n", {"V1": ["007", "123"], "V2": ["bolt", "nut"]}),
        ("land,2022,2023\nPeru,15,25\n", {"land": ["Peru"], "2022": [15], "2023": [25]}),
        (",0,1\n0,5,6\n", {"V1": [0], "0": [5], "1": [6]}),
        (",x\nr1,a\n", {"V1": ["r1"], "x": ["a"]}),
        ('"1","2"\n3,4\n', {"1": [3], "2": [4]}),
        (
            '"x" "y"\n"1" 1.5 "a b"\n"2" NA "c"\n',
            {"V1": [1, 2], "x": [1.5, None], "y": ["a b", "c"]},
        ),
        ("# x y\n1.5 2\n3.5 4\n", {"x": [1.5, 3.5], "y": [2, 4]}),
        ("city       n\nNew York   8\nRome       2\n", {"city": ["New York", "Rome"], "n": [8, 2]}),
        ("x  y\n1,5  2,5\n3,5  4,5\n", {"x": [1.5, 3.5], "y": [2.5, 4.5]}),
        ("1,5;2,5\n3,5;4,5\n", {"V1": [1.5, 3.5], "V2": [2.5, 4.5]}),
        ("id,kind|sort\n1,a|b\n", {"id": [1], "kind|sort": ["a|b"]}),
        ("hue,n\n#f00,1\n#0f0,2\n", {"hue": ["#f00", "#0f0"], "n": [1, 2]}),
        ('id,note\n1,"a\n\nSource: b"\n', {"id": [1], "note": ["a\n\nSource: b"]}),
        ("item,n\nbolt,1\n,\nnut,\n", {"item": ["bolt", None, "nut"], "n": [1, None, None]}),
        ("full name\nAnn Lee\nBo Diaz\n", {"full name": ["Ann Lee", "Bo Diaz"]}),
        ("name\nLee, Ann\nDiaz, Bo\n", {"name": ["Lee, Ann", "Diaz, Bo"]}),
        ("price\n2,5\n0,75\n", {"price": [2.5, 0.75]}),
        ("made at\n2024-01-01 10:00\n", {"made at": [datetime(2024, 1, 1, 10)]}),
        ("a,b\nBob\0,1\n", {"a": ["Bob\0"], "b": [1]}),
    ],
)
def test_layouts_that_leave_no_doubt(text, columns):
    assert read(text) == columns


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ("0,1\n1.5,2.5\n", ["V1", "V2"], "taken for a row.*header="),
        ('"1","a"\n"2","b"\n', ["V1", "V2"], "taken for a row"),
        ("sample,400,402,404\na,0.1,0.2,0.3\n", ["sample", "400", "402", "404"], "taken for names"),
        ("x\ty\nr1\t1\t2\nr2\t3\t4\n", ["V1", "x", "y"], "row names"),
        ("time,heat\ns,C\n1,2.5\n2,3.5\n", ["time", "heat"], "names or units"),
        ("id,n\n1,2\nid,n\n3,4\n", ["id", "n"], "come again"),
        ("Product name\nWidget 1\nWidget 2\n", ["Product", "name"], "at its spaces"),
        ("Title\n\nn\n1\n2\n", ["n"], "'Title'"),
        ("Run 5, May\n\nx y z\n1 2 3\n4 5 6\n", ["x", "y", "z"], "'Run 5, May'"),
    ],
)
def test_a_doubtful_layout_warns(text, names, message):
    with pytest.warns(UserWarning, match=message):
        assert list(read(text)) == names


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("id,a,b\n1,10\n2,11\n", 2),
        ("id,price\n1,2,5\n2,0,75\n", 2),
        ("a,b\n1,2\n3,4,5\n6,7,8\n9,9,9\n", 3),
        ("id;x\n1;2,5\n2;3,5;4\n3;4,5\n4;1,5\n", 3),
        ("id,item,n\n1,bolt,4\n2,nut,5\n3,wa", 4),
        ("id,item,n\n1,bolt,4\n\n3,wa\n", 4),
        ("item,n\nbolt,4\nnut,5\nwash", 4),
        ("hue,n\n#f00,1\n#0f0\n#00f,3\n", 3),
        ("id,n\n1,2\n3,4\n\nid,m\n5,6\n7,8\n", 5),
        ("id,n,x\n1,2,3\n3,4,5\n\nshop,n\na,1\nb,2\n", 5),
        ("name  city   n\nBob   Paris  1\nAl           2\nCy    Rome   3\n", 3),
    ],
)
def test_damage_is_not_taken_for_a_title_or_a_footer(text, line):
    with pytest.raises(dt.Error, match=f"line {line} "):
        read(text)


def test_a_whole_row_below_a_blank_line_is_no_footer():
    assert read("k,v\n1,2\n4,5\n\nx,7\n") == {"k": ["1", "4", "x"], "v": [2, 5, 7]}


def test_a_cut_row_that_starts_with_a_code_is_no_footer():
    with pytest.raises(dt.Error, match=r"line 5 .* 2 and not 3"):
        read("code,item,n\n1,a,2\n2,b,3\n3,c,4\nA4,d\n")


def test_a_first_line_with_gaps_above_numbers_might_be_a_row():
    with pytest.warns(UserWarning, match="taken for names, but might not be"):
        assert read("Ann,,\nBob,1,2\n") == {"Ann": ["Bob"], "V2": [1], "V3": [2]}
    assert read(",name\n0,Ann\n1,Bob\n") == {"V1": [0, 1], "name": ["Ann", "Bob"]}
