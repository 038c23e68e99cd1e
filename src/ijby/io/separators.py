"""Finds what separates the fields of a file, if anything does."""

from itertools import groupby
from typing import NamedTuple

from ijby.io.delimited import NO_SEPARATOR
from ijby.io.lines import HEAD_BYTES, Heading, Line, Lines

_SEPARATORS = b"\t;|,"  # the rarer that one is within a field, the earlier
_SPACE = ord(" ")


class _Trial(NamedTuple):
    """The first lines of a file, as one separator cuts them."""

    lines: Lines
    records: list[Line]  # those that are neither blank, faulty nor comments
    run: list[Line]  # the longest stretch of them that are all cut
    block: list[Line]  # the longest stretch that are cut alike

    @staticmethod
    def of(lines: Lines, begin: int) -> "_Trial":
        records = [line for line in lines.head(begin) if line.fields and not lines.is_comment(line)]
        runs = [list(run) for cut, run in groupby(records, lambda line: line.fields > 1) if cut]
        blocks = [list(run) for n, run in groupby(records, lambda line: line.fields) if n > 1]
        longest = (max(found, key=_height, default=[]) for found in (runs, blocks))
        return _Trial(lines, records, *longest)

    @property
    def reach(self) -> tuple[int, int, int]:
        strays = sum(line.has_stray_quotes for line in self.run)
        return _height(self.run), _height(self.block), -strays

    @property
    def typed(self) -> int:
        """The columns of numbers or dates, below what may be titles."""
        rows = self.block[min(len(self.block) // 2, 5) :]
        return self.lines.count_typed(rows, rows[0].fields) if rows else 0

    @property
    def heading(self) -> Heading:
        return self.lines.heading(self.block[0], self.block[1:])

    @property
    def start(self) -> int:
        return self.records.index(self.block[0])


def _height(lines: list[Line]) -> int:
    return sum(line.height for line in lines)


def with_separator(lines: Lines, begin: int) -> tuple[Lines, str | None]:
    """The lines in their dialect, which has `blank_lines` for one column; and any doubt of it."""
    given = lines.file.dialect.sep
    whole = lines.with_dialect(blank_lines=True)
    if given == _SPACE:
        best = _best([*_spaced_trials(lines, begin), _Trial.of(lines, begin)])
        return best.lines if best.run else whole, None
    head = lines.file.bytes_of((begin, HEAD_BYTES))
    taken = (lines.file.dialect.quote, lines.file.dialect.comment)
    marks = [mark for mark in _SEPARATORS if mark in head and mark not in taken]
    marks = [given] if given != NO_SEPARATOR else marks or [NO_SEPARATOR]
    best = _best([_Trial.of(lines.with_dialect(sep=mark, trim=True), begin) for mark in marks])
    cuts_first = bool(best.records) and best.records[0].fields > 1
    if cuts_first and (given != NO_SEPARATOR or len(best.run) >= min(len(best.records), 2)):
        return best.lines, None
    rows = [line for line in lines.head(begin) if not lines.is_comment(line)][1:]
    if not cuts_first and given == NO_SEPARATOR and lines.count_typed(rows, 1):
        return whole, None
    doubt = None
    if given == NO_SEPARATOR and _SPACE in head:
        trials = _spaced_trials(lines, begin)
        spaced = max(trials, key=lambda trial: _height(trial.block))
        if _height(spaced.block) > _height(best.run) and _is_spaced_table(spaced):
            return spaced.lines, _doubt_of_spaces(spaced)
        doubt = _doubt_of_one_column(trials[1]) if len(trials) > 1 else None
    if cuts_first or _is_table_below_title(best):
        return best.lines, None
    return whole, doubt


def _spaced_trials(lines: Lines, begin: int) -> list[_Trial]:
    """By any run of spaces; and by two or more, if some text in aligned columns may have one."""
    single, double = (_Trial.of(lines.with_dialect(sep=_SPACE, gap=gap), begin) for gap in (1, 2))
    is_apt = _is_aligned(double) and not any(line.has_stray_quotes for line in double.block)
    return [single, double] if is_apt else [single]


def _best(trials: list[_Trial]) -> _Trial:
    """The one that cuts the most lines, and then that finds the most numbers and dates."""
    reach = max(trial.reach for trial in trials)
    tied = [trial for trial in trials if trial.reach == reach]
    return tied[0] if len(tied) == 1 else max(tied, key=lambda trial: trial.typed)


def _is_table_below_title(trial: _Trial) -> bool:
    """As against one column, some of whose values hold the separator."""
    if len(trial.block) < 2:
        return False
    if trial.heading is Heading.NAMES:
        return True
    first, start = trial.block[0], trial.start
    if start == 0 or trial.records[start - 1].end < first.begin:
        return 2 * len(trial.run) > len(trial.records) - start
    return 2 * len(trial.run) > len(trial.records) and ", " not in trial.lines.text(first)


def _is_aligned(trial: _Trial) -> bool:
    return any("  " in trial.lines.text(line).rstrip() for line in trial.block[:3])


def _is_spaced_table(trial: _Trial) -> bool:
    """As against one column of text, whose values happen to have as many words."""
    lines, block = trial.lines, trial.block
    if len(block) > 1 and trial.heading is Heading.NAMES:
        return trial.start == 0 or 2 * len(block) > len(trial.records) - trial.start
    if 2 * len(block) < len(trial.records):
        return False
    if lines.text(block[0]).startswith('"'):
        return True
    return len(block) > 1 and (_is_aligned(trial) or trial.typed > (trial.start > 0))


def _doubt_of_spaces(trial: _Trial) -> str | None:
    is_quoted = '"' in trial.lines.text(trial.block[0])
    if is_quoted or _is_aligned(trial) or trial.typed > 1 or trial.block[0].fields > 2:
        return None
    return (
        f"{trial.lines.file.name} was cut into columns at its spaces. Pass sep=' ' if that is "
        "right, or sep=',' if it has one column."
    )


def _doubt_of_one_column(gapped: _Trial) -> str | None:
    if len(gapped.run) < 2 or 2 * len(gapped.run) <= len(gapped.records):
        return None
    return (
        f"{gapped.lines.file.name} was read as one column, as its gaps do not cut its lines alike. "
        "Pass sep=' ' if it has several, or else sep=','."
    )
