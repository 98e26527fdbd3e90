"""The order in time of some labels, as far as the labels themselves show it.

Two kinds of label do: dates with a year, and a plain count. For any others the functions here
return None, and their callers ask the user.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from dateparser.date import DateDataParser

# dateparser takes seconds to try all its languages. No month's name has two meanings in these.
_LANGUAGES = "en de fr es nl it pt sv da nb fi pl cs hu ro tr ru el ja zh"
_LONGEST_DATE = 50  # characters
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_YEAR_AND_MONTH = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])")
# A week, month, quarter or half year by its number, as in W51, M03, 4Q and H2.
_PART_OF_A_YEAR = re.compile(r"(?<![a-z])(?:k?w|wk|week|m|q|h) ?(\d\d?)(?!\d)|(?<!\d)(\d)[qh]")
_THREE_NUMBERS = re.compile(r"(\d+)([-/. ])\d+\2\d+")
# Sites are numbered too, months and quarters begin anew, and the hyphen of `t-1` may be a minus.
_COUNT = re.compile(r"(|(?:wave|period|round|year|visit|time|t)[ _]?)(\d{1,9})", re.IGNORECASE)
_TWO_YEARS = re.compile(r"(?<!\d)(\d\d|\d{4})[-/–](\d\d|\d{4})(?!\d)")
_FEWEST_IN_A_CYCLE = 4  # the quarters of a year


class Extent(NamedTuple):
    """The positions in the file of a label's first row and of its last."""

    first: int
    last: int


def by_date(dates: Mapping[str, str]) -> list[str] | None:
    """Return the labels from the earliest to the latest, given the text of each one's date.

    Return None unless all are distinct dates with a year, in one order however they are read.
    """
    texts = list(dates.values())
    if not all(len(text) <= _LONGEST_DATE and re.search(r"\d", text) for text in texts):
        return None
    if any(map(_is_in_a_fiscal_year, texts)):
        return None
    known = _iso_times(texts) or _numbered_periods(texts)
    readings = [known] if known else _readings_by_dateparser(texts)
    orders = []
    for times in readings:
        if len(set(times)) == len(texts):
            orders.append([label for _, label in sorted(zip(times, dates, strict=True))])
    if not orders or any(order != orders[0] for order in orders):
        return None
    return orders[0]


def by_count(
    labels: Sequence[str], extents: Callable[[], Mapping[str, Extent]]
) -> list[str] | None:
    """Return labels such as `wave 1`, `wave 2` and `wave 3` in that order.

    Return None if the count has a gap, as 11, 12, 1 has, or if the file has another order.
    """
    numbers, stems = {}, set()
    for label in labels:
        parts = _COUNT.fullmatch(label)
        if parts is None:
            return None
        stems.add(parts[1])
        numbers[label] = int(parts[2])
    ordered = sorted(labels, key=numbers.__getitem__)
    has_gap = any(numbers[later] != numbers[earlier] + 1 for earlier, later in pairwise(ordered))
    is_a_flag = sorted(numbers.values()) == [0, 1]
    if len(stems) > 1 or has_gap or is_a_flag or _file_contradicts(ordered, extents()):
        return None
    return ordered


def _file_contradicts(ordered: list[str], extents: Mapping[str, Extent]) -> bool:
    """Return whether the rows have an order of their own, and it is another.

    Shuffled rows have none. Rows in blocks have that of the blocks. Rows that are sorted by
    subject go through the labels again and again, from April to March in a fiscal year.
    """
    for earlier, later in pairwise(ordered):
        if extents[later].last < extents[earlier].first:
            return True
    return begins_midway(ordered, extents)


def begins_midway(ordered: list[str], extents: Mapping[str, Extent]) -> bool:
    """Return whether the rows go round the labels from a later one, as from October to January."""
    by_first_row = sorted(ordered, key=lambda label: extents[label].first)
    by_last_row = sorted(ordered, key=lambda label: extents[label].last)
    if by_first_row != by_last_row or len(ordered) < _FEWEST_IN_A_CYCLE:
        return False
    start = ordered.index(by_first_row[0])
    return start > 0 and by_first_row == ordered[start:] + ordered[:start]


def month_named(label: str) -> int | None:
    """Return the number of the month that a word such as `Apr` or `Dezember` names."""
    if len(label) > _LONGEST_DATE or not label.removesuffix(".").isalpha():
        return None
    time = _parsed(f"15 {label} 2000", "DMY")
    return time.month if time and time.day == 15 else None


def _is_in_a_fiscal_year(text: str) -> bool:
    """Return whether it is like `Jan 2024/25`, which may be in either of the two years."""
    span = _TWO_YEARS.search(text)
    if span is None or (int(span[1]) + 1 - int(span[2])) % 100:
        return False
    rest = text[: span.start()] + text[span.end() :]
    return not re.search(r"\d", rest) and any(map(month_named, re.findall(r"[^\W\d_]+", rest)))


def _iso_times(texts: list[str]) -> list[Any] | None:
    """Return the times, if every text is a date in ISO 8601."""
    times = []
    for text in texts:
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            return None
        if not _YEAR.match(text[:4]):  # 01022024 is not in the year 102
            return None
        times.append(time if time.tzinfo else time.replace(tzinfo=UTC))
    return times


def _numbered_periods(texts: list[str]) -> list[Any] | None:
    """Return the year and the number within it of labels such as `FY2024`, `W51 2024` or `4Q23`."""
    if all(_YEAR_AND_MONTH.fullmatch(text) for text in texts):
        return texts
    periods, wordings = [], set()
    for text in map(str.casefold, texts):
        part = _PART_OF_A_YEAR.search(text)
        rest = text if part is None else f"{text[: part.start()]} {text[part.end() :]}"
        years = re.findall(r"\d+", rest)
        if len(years) != 1:
            return None
        is_short_year = part is not None and len(years[0]) == 2
        if not (is_short_year or _YEAR.fullmatch(years[0])):
            return None
        periods.append((int(years[0]), 0 if part is None else int(part[1] or part[2])))
        wordings.add((len(years[0]), *sorted(re.findall(r"[^\W\d_]+", text))))
    return periods if len(wordings) == 1 else None


def _readings_by_dateparser(texts: list[str]) -> list[list[Any]]:
    """Return the times under each order of day, month and year that suits every text."""
    has_full_years = all(_YEAR.search(text) for text in texts)
    if all(_YEAR.match(text) for text in texts):
        orders = ["YMD"]
    elif has_full_years:
        orders = ["DMY", "MDY"]
    else:
        orders = ["DMY", "MDY", "YMD"]
    readings = [_read_all(texts, order) for order in orders]
    are_in_two_parts = all(len(re.findall(r"\d+|[^\W\d_]+", text)) == 2 for text in texts)
    if are_in_two_parts and not has_full_years:
        # dateparser takes the 25 of `Jan-25` for the day, unless the text has a day besides.
        readings.append(_read_all([f"1 {text}" for text in texts], "DMY"))
        return [times for times in readings if times and _are_months_in_a_row(times)]
    readings = [times for times in readings if times]
    if has_full_years:
        return readings
    # Either end of 24/12/31 may be the year, unless only one reading gives a run of periods.
    return list(filter(_are_months_in_a_row, readings)) or readings


def _read_all(texts: list[str], order: str) -> list[datetime]:
    """Return no times at all unless each text can be read in this order."""
    times = []
    for text in texts:
        time = _parsed(text, order)
        if time is None:
            return []
        # Where this order gives no date, as for month 13, dateparser tries the others.
        if numbers := _THREE_NUMBERS.match(text):
            leading = {"D": [time.day], "M": [time.month], "Y": [time.year, time.year % 100]}
            if int(numbers[1]) not in leading[order[0]]:
                return []
        times.append(time)
    return times


def _are_months_in_a_row(times: list[datetime]) -> bool:
    """Return whether two digits can be taken for the year, and not for the day.

    As years, the days of `Jan 30`, `Jan 31` and `Feb 01` would leave decades out.
    """
    months = sorted(12 * time.year + time.month for time in times)
    gaps = [later - earlier for earlier, later in pairwise(months)]
    return all(gap <= 6 or gap == 12 for gap in gaps)


@lru_cache(maxsize=4096)
def _parsed(text: str, order: str) -> datetime | None:
    try:
        return _parser(order).get_date_data(text).date_obj
    except (OverflowError, ValueError):
        return None


@cache
def _parser(order: str) -> "DateDataParser":
    """Return a reader of dates that needs a year and a month, and takes its parts in this order."""
    from dateparser.date import DateDataParser  # slow to load, and most labels do not need it

    settings: Any = {
        "DATE_ORDER": order,
        "PARSERS": ["absolute-time"],
        "REQUIRE_PARTS": ["year", "month"],
        "PREFER_DAY_OF_MONTH": "first",
        "TIMEZONE": "UTC",
        "TO_TIMEZONE": "UTC",
        "RETURN_AS_TIMEZONE_AWARE": False,
    }
    return DateDataParser(_LANGUAGES.split(), try_previous_locales=False, settings=settings)
