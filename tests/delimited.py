"""What the tests of fread and fwrite share."""

from typing import Any

import hypothesis

import ijby as dt
from ijby import settings

many = hypothesis.settings(max_examples=4 * hypothesis.settings.default.max_examples)

SMALL = "id,item\n1,bolt\n2,nut\n"
SMALL_COLUMNS = {"id": [1, 2], "item": ["bolt", "nut"]}


def read(text: str, **options: Any) -> dict[str, list[Any]]:
    return dt.fread(text=text, **options).to_dict()


def column(cells: list[str], **options: Any) -> tuple[str, list[Any]]:
    """The type and values of a column that has these fields."""
    text = "x,y\n" + "".join(f"{cell},y\n" for cell in cells)
    table = dt.fread(text=text, sep=",", header=True, **options)
    return str(table.dtypes["x"]), table.to_dict()["x"]


def tiny_pieces(size: int = 1, rows: int = 2) -> settings.override:
    return settings.override(chunk_bytes=size, chunk_rows=rows, threads=3)
