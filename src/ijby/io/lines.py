"""What some lines of a file look like: how many fields they have, and of which types."""

import enum
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ijby import _native
from ijby.io.delimited import File
from ijby.io.forms import Form, Spelling, typed_ways

# The layout is judged by this many lines at the start, or fewer if they are long.
HEAD_LINES = 1000
HEAD_BYTES = 1 << 20
_FEWEST_LINES = 4
_MOST_BYTES = 1 << 26
# The types of columns are judged by this many of them.
TYPED_ROWS = 100

BLANK = 2**64 - 1  # the bits of a field that has no values
# Words that people write for missing. They hide no column's type from the search for its header.
LIKELY_MISSING = ("NA", "NULL", "null", "\\N", "#N/A", "N/A", "n/a", "<NA>", "None", "-", ".", "?")

_YEARS = range(1800, 2200)


class Line(NamedTuple):
    """A record, which quotes may spread over several lines of the file."""

    begin: int
    end: int
    fields: int  # none if it is blank or faulty
    filled: int
    height: int
    has_stray_quotes: bool
    is_faulty: bool
    first_byte: int

    @property
    def is_empty(self) -> bool:
        """Whether it is blank, or has only separators."""
        return self.filled == 0 and not self.is_faulty


class Heading(enum.Enum):
    """What a line is to the rows below it."""

    NAMES = enum.auto()
    TEXT = enum.auto()  # no column has a type that would tell
    LIKELY_NAMES = enum.auto()
    LIKELY_ROW = enum.auto()
    ROW = enum.auto()

    @property
    def is_row(self) -> bool:
        return self in (Heading.ROW, Heading.LIKELY_ROW)


class Lines(NamedTuple):
    """A file in some dialect, and how the user has said that its values are written."""

    file: File
    spelling: Spelling
    words: Sequence[str]

    def with_dialect(self, **changes: int) -> "Lines":
        return self._replace(file=self.file.with_dialect(**changes))

    def head(self, begin: int) -> list[Line]:
        file = self.file.up_to(begin + _MOST_BYTES)
        stop = max(begin + HEAD_BYTES, _native.skip_lines(file.native, begin, _FEWEST_LINES))
        return list(map(Line._make, _native.survey_records(file.native, begin, stop, HEAD_LINES)))

    def rest(self, begin: int) -> list[Line]:
        size = len(self.file.data)
        return list(map(Line._make, _native.survey_records(self.file.native, begin, size, size)))

    def text(self, line: Line, size: int = 200) -> str:
        """The start of a line."""
        raw = self.file.bytes_of((line.begin, min(line.end - line.begin, size)))
        return raw.decode(errors="replace").rstrip("\r\n")

    def cells(self, line: Line) -> list[str]:
        return self.file.texts_at(line.begin)

    def is_comment(self, line: Line) -> bool:
        """Or a ruled line. `#id,name` and `#ff0000,red` are neither."""
        if line.first_byte not in b"#+-=":
            return False
        start = self.file.bytes_of((line.begin, 2))
        return start in (b"# ", b"##") or (
            line.fields < 2 and start.startswith((b"#", b"+-", b"--", b"=="))
        )

    def is_blank(self, line: Line) -> bool:
        return not self.text(line).strip(" ")

    def is_all_quoted(self, line: Line) -> bool:
        if not line.fields or line.first_byte not in (self.file.dialect.quote, ord(" ")):
            return False
        return all(map(self.file.is_quoted, self.file.cells_at(line.begin)))

    def types(self, rows: Sequence[Line], width: int) -> list[int]:
        """For each field, bits for the types that all its values look like: 0 for text."""
        starts = [row.begin for row in rows[:TYPED_ROWS]]
        ways, words = typed_ways(self.spelling, asked=True), [*self.words, *LIKELY_MISSING]
        return _native.ways_of_fields(self.file.native, starts, width, ways, words)

    def count_typed(self, rows: Sequence[Line], width: int) -> int:
        return sum(map(is_typed, self.types(rows, width)))

    def heading(self, line: Line, rows: Sequence[Line]) -> Heading:
        own, below = self.types([line], line.fields), self.types(rows, line.fields)
        telling = [at for at, bits in enumerate(below) if is_typed(bits) and own[at] != BLANK]
        if not telling:
            if not rows:
                return Heading.LIKELY_ROW if any(map(is_typed, own)) else Heading.TEXT
            pairs = zip(own, self.types(rows[:1], line.fields), strict=True)
            # Gaps above numbers may be missing values, but for that above pandas' index.
            may_be_row = any(agree(*pair) for pair in pairs) or any(map(is_typed, below[1:]))
            return Heading.LIKELY_NAMES if may_be_row else Heading.TEXT
        alike = [at for at in telling if own[at] & below[at]]
        whole = self._whole_bits()
        if len(alike) < len(telling):
            return Heading.NAMES if all(own[at] & whole for at in alike) else Heading.LIKELY_NAMES
        has_fractions = not any(below[at] & whole for at in alike)
        return _heading_of_numbers(self.cells(line), self.cells(rows[0]), alike, has_fractions)

    def _whole_bits(self) -> int:
        return 1 << [way.form for way in typed_ways(self.spelling)].index(Form.INT)


def is_typed(bits: int) -> bool:
    return bits not in (0, BLANK)


def agree(bits: int, other: int) -> bool:
    """Whether two fields have values of one type, which is not text."""
    return is_typed(bits) and is_typed(other) and bool(bits & other)


def _heading_of_numbers(
    cells: list[str], below: list[str], typed: list[int], has_fractions: bool
) -> Heading:
    """For a line that would pass for a row, unless it has years or positions for names."""
    numbers = _whole_numbers(cells, typed)
    steps = {(a < b) - (a > b) for a, b in pairwise(numbers)}
    if not numbers or len(steps) > 1 or 0 in steps:
        return Heading.ROW
    are_years = _are_years(numbers) and not _are_years(_whole_numbers(below, typed))
    follows_index = cells[0] == "" != below[0] and numbers == list(range(len(numbers)))
    has_label = len(typed) < len(cells)
    if follows_index or (are_years and len(numbers) > 1 and (has_label or has_fractions)):
        return Heading.NAMES
    if has_label and has_fractions and (are_years or len(numbers) > 2):
        return Heading.LIKELY_NAMES
    is_series = len(numbers) > 1 and (has_fractions or numbers == list(range(len(cells))))
    return Heading.LIKELY_ROW if are_years or is_series else Heading.ROW


def _whole_numbers(cells: list[str], fields: list[int]) -> list[int]:
    """Those fields as numbers, or none unless all are."""
    found = [cells[at] if at < len(cells) else "" for at in fields]
    return list(map(int, found)) if all(re.fullmatch(r"\d{1,9}", cell) for cell in found) else []


def _are_years(numbers: list[int]) -> bool:
    return bool(numbers) and all(number in _YEARS for number in numbers)
