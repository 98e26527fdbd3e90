"""Cautions for means that a few rows decide. No interval can allow for larger rows unseen."""

from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.regression.summaries import moments

_FAR_OUT = 16  # times the mean term: an error of four RMSEs
_SHARE = 0.05  # of the sum of all terms


def _caution(largest: float, total: float, rows: float, terms: str) -> str:
    share = float(ratio(largest, total))
    if not share > max(_SHARE, _FAR_OUT / rows):
        return ""
    return (
        f"One row holds {min(share, 1):.0%} of the {terms}. With so long a tail, new rows may well "
        "fall outside the interval. Read the median error beside it."
    )


def long_tailed_errors(of: Summaries) -> str:
    sums = of[moments]
    largest = float(sums.largest_error) ** 2
    return _caution(largest, float(sums.squared_error), float(sums.weight), "squared error")


def long_tailed_shares(of: Summaries) -> str:
    if "moments" in of.rows.model:  # an engine keeps no single rows
        return ""
    sums, truth = of[moments], of.rows.truth
    largest = float(abs(ratio(of.rows.model["predicted"] - truth, truth)).max())
    return _caution(largest, float(sums.relative_error), float(sums.weight), "relative error")
