"""Where the rows of a delimited file start, and what its columns are called."""

import re
from collections import Counter
from typing import NamedTuple

from ijby import _native
from ijby.io.delimited import SEPARATORS, Cell, Fault, File

_FIRST_BYTES = 16
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 100


class Layout(NamedTuple):
    file: File
    names: list[str]  # one for each field of a record
    header: list[Cell]  # empty if there is none
    begin: int  # the place of the first row


def find_layout(file: File, header: bool) -> Layout:
    cells, fault, end = _native.read_record(file.native, 0)
    # Spaces are data, unless the names show that this file is padded with them.
    if header and file.dialect.sep != ord(" "):
        padded = file.with_dialect(trim=True)
        if (record := _native.read_record(padded.native, 0))[0] != cells:
            file, (cells, fault, end) = padded, record
    if fault != Fault.NONE:
        raise file.damage(fault, end)
    texts = [file.text_of(cell) for cell in cells]
    file = file.with_dialect(blank_lines=len(cells) == 1)
    if header:
        return Layout(file, _unique_names(texts), cells, end)
    return Layout(file, _unique_names([""] * len(cells)), [], 0)


def _unique_names(given: list[str]) -> list[str]:
    """V1, V2… for empty names, and a suffix for repeats. No name in the file goes to another."""
    reserved, repeats = set(given), Counter[str]()
    names: dict[str, None] = {}
    for number, text in enumerate(given, 1):
        name = stem = text or f"V{number}"
        while name in names or (name != text and name in reserved):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem]}"
        names[name] = None
    return list(names)


def check_is_text(file: File) -> None:
    """Raises at the zero bytes of UTF-16 or a binary format, which may well pass for UTF-8."""
    if (place := file.bytes_of((0, _FIRST_BYTES)).find(0)) >= 0:
        raise file.error(
            place, "has zero bytes", "If it is text, name its encoding, such as encoding='utf-16'."
        )


def check_commas(file: File) -> None:
    """Raises if the first lines look separated by something other than commas."""
    quote = re.escape(bytes([file.dialect.quote]))
    head = re.sub(
        rb"%b.*?(%b|\Z)" % (quote, quote), b"_", file.bytes_of((0, _HEAD_BYTES)), flags=re.S
    )
    lines = [line for line in head.splitlines() if line][:_HEAD_LINES]
    if not lines:
        return
    commas = lines[0].count(b",")
    for sep in SEPARATORS.replace(",", ""):
        counts = [line.count(sep.encode()) for line in lines]
        usual = Counter(counts).most_common(1)[0][0]
        if (usual == counts[0] >= commas > 0) or (commas == 0 and (counts[0] or usual)):
            raise file.error(
                file.bytes_of((0, _HEAD_BYTES)).index(sep.encode()),
                f"looks separated by {sep!r}, not by commas",
                f"Pass sep={sep!r} if it is, and sep=',' if it is not.",
            )
