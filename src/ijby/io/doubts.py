"""Settles by the rest of a file what one column leaves open: `1,234`, `01/02/2024` and `NA`."""

from collections.abc import Sequence
from functools import cached_property

from ijby.errors import InvalidError, listed, shown
from ijby.io.columns import Records, read_columns
from ijby.io.forms import DATE_ORDERS, NUMBER_STYLES, TEXT, Form, Spelling, Style, typed_ways
from ijby.io.plans import Plan, Reading

_NUMBER = "whose mark may be for decimals or for thousands. Pass dec='.' or dec=','"
_DATE = "whose day and month may be either way round. Pass date_format='{}' or date_format='{}'"
_YEAR = "which looks like a date with a short year. Pass its date_format=, such as '%d/%m/%y'"


class Doubts:
    """The columns as they were read, and a warning for each thing that could not be settled."""

    def __init__(
        self, parts: Sequence[Records], plans: Sequence[Plan], spelling: Spelling, name: str
    ) -> None:
        self.readings = read_columns(parts, plans)
        self.warnings: list[str] = []
        self._parts, self._plans, self._spelling, self._name = parts, plans, spelling, name

    @cached_property
    def _witnesses(self) -> dict[str, Reading]:
        """Every column as it reads by itself, so that select= and dtypes= change no value."""
        found = {
            plan.name: self.readings[plan.name]._replace(shares=[])
            for plan in self._plans
            if plan.asked is None
        }
        ways = typed_ways(self._spelling) + TEXT[1:]
        names = {name for part in self._parts for name in part.fields} - found.keys()
        others = [Plan(name, ways) for name in names]
        self._parts[0].narrow_by_head(others, ways)
        return found | read_columns(self._parts, others)

    @cached_property
    def _proved(self) -> set[Style]:
        """The styles that some column is surely in. What the user calls text shows nothing."""
        texts = {plan.name for plan in self._plans if plan.asked and plan.asked.is_text}
        witnesses = (reading for name, reading in self._witnesses.items() if name not in texts)
        return {reading.way.style for reading in witnesses if reading.proved}

    def is_all_text(self) -> bool:
        """Whether no column, be it read or not, has values of another type."""
        own = {plan.name: self.readings[plan.name] for plan in self._plans if plan.asked is None}
        return not any(map(_is_typed, own.values())) and not any(
            map(_is_typed, (self._witnesses | own).values())
        )

    def settle_styles(self) -> None:
        """Reads each doubtful column again in the style that the file shows, or else as text."""
        again: list[Plan] = []
        unsettled: dict[str, list[tuple[str, str]]] = {}
        for plan in self._plans:
            way, example = self.readings[plan.name].way, self.readings[plan.name].doubtful
            if example is None or (style := self._verdict(plan, example)) is way.style:
                continue
            ways = tuple(other for other in plan.ways if other.style is style or other.is_text)
            if not ways:
                raise InvalidError(
                    f"column {shown(plan.name)} cannot be read as {plan.asked}, as it has "
                    f"{shown(example)}, {_reason(way.style, example)}."
                )
            if style is None:
                unsettled.setdefault(_reason(way.style, example), []).append((plan.name, example))
            plan.ways = ways
            again.append(plan)
        self.readings |= read_columns(self._parts, again)
        for reason, columns in unsettled.items():
            self.warnings.append(
                f"text is kept in {listed(name for name, _ in columns)}, as nothing in "
                f"{self._name} settles {shown(columns[0][1])}, {reason}."
            )

    def _verdict(self, plan: Plan, example: str) -> Style | None:
        way = self.readings[plan.name].way
        if way.style is Style.SHORT_YEAR:
            return None
        is_date = way.style in DATE_ORDERS
        allowed = self._spelling.date_orders() if is_date else self._spelling.number_styles()
        if len(allowed) == 1 or (not is_date and self._spelling.thousands is not None):
            return way.style
        proved = self._proved.intersection(DATE_ORDERS if is_date else NUMBER_STYLES)
        if is_date:
            return min(proved) if len(proved) == 1 else None
        sep, has_point = chr(self._parts[0].layout.file.dialect.sep), "." in example
        # Between commas, "2,5" may as well be a list, and so does not make 1.234 a thousand.
        if len(proved) == 1 and not (sep == "," and has_point and Style.COMMA in proved):
            return min(proved)
        # Semicolons are the separator of those who write a decimal comma.
        looks_decimal = not proved and has_point != (sep == ";")
        if plan.asked is not None and way.form is not Form.FLOAT:  # which speaks for thousands
            return None if looks_decimal else Style.COMMA if has_point else Style.POINT
        if looks_decimal:
            return Style.POINT if has_point else Style.COMMA
        return way.style if plan.asked is not None and has_point else None

    def columns_where_na_is_text(self) -> set[str]:
        """The text columns whose bare NA may be a value, such as the code of Namibia."""
        doubtful = [
            plan.name
            for plan in self._plans
            if (reading := self.readings[plan.name]).words
            and reading.values
            and reading.way.is_text
            and (plan.asked is None or plan.asked.is_text)
        ]
        if not doubtful or any(map(_shows_that_na_is_missing, self.readings.values())):
            return set()
        if any(map(_shows_that_na_is_missing, self._witnesses.values())):
            return set()
        self.warnings.append(
            f"NA is kept as text in {listed(doubtful)}, as nothing else in {self._name} shows that "
            "it means missing. Pass na_strings='NA' if it does, or else na_strings=[]."
        )
        return set(doubtful)

    def warn_of_likely_words(self) -> None:
        """Of columns that would have a type but for NULL or the like."""
        if stopped := [plan for plan in self._plans if plan.stopped_by is not None]:
            words = sorted({plan.stopped_by or "" for plan in stopped})
            self.warnings.append(
                f"text is kept in {listed(plan.name for plan in stopped)}, as {self._name} has "
                f"{listed(words)} among the values. Pass na_strings={words} if that means "
                "missing, or else na_strings=[]."
            )


def _reason(style: Style, example: str) -> str:
    if style not in DATE_ORDERS:
        return _YEAR if style is Style.SHORT_YEAR else _NUMBER
    mark = example.lstrip("0123456789")[0]
    return _DATE.format(mark.join(["%d", "%m", "%Y"]), mark.join(["%m", "%d", "%Y"]))


def _is_typed(reading: Reading) -> bool:
    return reading.values > 0 and not reading.way.is_text


def _shows_that_na_is_missing(reading: Reading) -> bool:
    """Whether a bare NA stands among values that are not text, or that are all quoted."""
    is_apart = not reading.way.is_text or reading.quoted == reading.values
    return reading.words > 0 and reading.values > 0 and is_apart
