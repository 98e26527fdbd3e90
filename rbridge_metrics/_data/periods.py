"""The order in time of labels such as `Jan-25`, `Q3 2023`, `11/2023` and dates."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from dateutil.parser import parserinfo

from rbridge_metrics._errors import InputError, listed, option

_MONTHS = parserinfo()
_TOKEN = re.compile(r"(?<![a-z])[qhm]\d\d?(?!\d)|\d[qh](?![a-z])|[^\W\d_]+|\d+")
_MONTHS_IN = {"q": 3, "h": 6, "m": 1}
_MIDNIGHT = re.compile(r"[ t]0?0:00(:00(\.0+)?)?(z|\+00:00)?$")
_YEARS = range(1900, 2100)
NEW_YEAR = "without years, they may run into a new year"

# In these layouts, `m7` stands for July, Q3 or H2.
_PLAIN = (
    *("%Y", "%Y %m", "%m %Y", "%Y%m", "%m%Y", "%Y %m %d", "%Y%m%d", "%Y %m %d %H %M %S"),
    *("%Y m%m", "m%m %Y", "%d m%m %Y", "m%m %d %Y", "%Y m%m %d", "%d m%m %y", "m%m %d %y"),
)
_SHORT_YEARS = ("m%m %y", "%y m%m")
_DAY_FIRST = (*_PLAIN, *_SHORT_YEARS, "%d %m %Y", "%d %m %y", "%m %y", "%m%y")
_MONTH_FIRST = (*_PLAIN, *_SHORT_YEARS, "%m %d %Y", "%m %d %y", "%y %m", "%y%m")
_WITHOUT_YEARS = ("m%m", "m%m %d", "%d m%m")


class AmbiguousOrder(InputError):
    def __init__(self, labels: Sequence[str], why: str) -> None:
        super().__init__(
            f"The order in time of {listed(labels, 4)} is unclear: {why}. Write the labels of "
            f"{option('split')} like 2025-01 or 2025-01-31, or pass them as an ordered factor."
        )


def words(label: str) -> list[str]:
    """In lower case, with each month, quarter or half year as the month that begins it."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    return [_as_month(token) for token in _TOKEN.findall(_MIDNIGHT.sub("", spaced))]


def _as_month(token: str) -> str:
    if month := _MONTHS.month(token):
        return f"m{month}"
    if part := re.fullmatch(r"([qhm])(\d+)|(\d)([qh])", token):
        unit, number = part[1] or part[4], int(part[2] or part[3])
        return f"m{(number - 1) * _MONTHS_IN[unit] + 1}"
    return token


def is_of_a_date(word: str) -> bool:
    return word[-1].isdigit()


def in_order_of_time(labels: dict[str, list[str]]) -> list[str] | None:
    """Labels, each with its words. None unless they are distinct periods, however they are read."""
    others = {tuple(word for word in each if not is_of_a_date(word)) for each in labels.values()}
    if len(others) != 1 or len(labels) < 2:
        return None
    texts = pd.Series({k: " ".join(filter(is_of_a_date, each)) for k, each in labels.items()})
    readings = [times for each in (_DAY_FIRST, _MONTH_FIRST) if (times := _read(texts, each))]
    # `Jan 05, Jan 19, Feb 02` as months of those years would leave years out.
    is_sparse = all(max(np.diff([*times.values()])) > 366 for times in readings)
    if is_sparse and (days := _read(texts, _WITHOUT_YEARS)):
        first, *_, last = days.values()
        if max(np.diff([*days.values()])) > first + 365 - last + 3 and not readings:
            raise AmbiguousOrder(list(labels), NEW_YEAR)
        readings.append(days)
    if any(list(one) != list(other) for one, other in pairwise(readings)):
        raise AmbiguousOrder(list(labels), "either number may be the day, the month or the year")
    return list(readings[0]) if readings else None


def _read(texts: "pd.Series[str]", layouts: tuple[str, ...]) -> dict[str, float]:
    """Each label's time in days, earliest first. Empty unless the layouts tell them all apart."""
    days: dict[str, float] = {}
    for layout in layouts:
        # Without separators, a shorter number would be read as a date with one-digit parts.
        fits = (
            " " in layout or "m%" in layout or texts.str.len() == len(layout) + 2 * ("%Y" in layout)
        )
        times = pd.to_datetime(texts.where(fits | texts.isna()), format=layout, errors="coerce")
        for label, time in times[times.dt.year.isin(_YEARS)].items():
            days.setdefault(str(label), time.to_julian_date())
    is_whole = len(set(days.values())) == len(texts)
    return dict(sorted(days.items(), key=lambda item: item[1])) if is_whole else {}
