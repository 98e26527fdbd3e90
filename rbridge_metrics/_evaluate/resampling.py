"""Intervals from replicates, and what a reader should be told about them."""

import numpy as np

from rbridge_metrics._data.sample import Sample
from rbridge_metrics._intervals import limits
from rbridge_metrics._intervals.bootstrap import Bootstrap, Wanted
from rbridge_metrics._intervals.choosing import Interval
from rbridge_metrics._intervals.closed_forms import has_no_width

FEWEST_UNITS = 7
# On average, for a mean over classes. In a difference of scores, two models' biases do not cancel.
FEWEST_IN_A_CLASS, FEWEST_IN_A_CLASS_TO_COMPARE = 4, 8


def no_interval(reason: str) -> Interval:
    return Interval(note=f"No interval: {reason}.")


def why_not_resampled(sample: Sample, replicates: int, asked: int | None) -> str | None:
    if asked == 0:
        return "resampling is switched off"
    if replicates == 0:
        return "the default bootstrap would take too long here; set its replicates to run it anyway"
    if (sample.subject_count or sample.n) < 2:
        return f"a single {'subject' if sample.subject_count else 'row'} cannot be resampled"
    return None


def caution(bootstrap: Bootstrap, figure: Wanted, is_paired: bool = False) -> str | None:
    sample, units = bootstrap.sample, bootstrap.units
    noun = "subjects" if sample.subject_count else "rows"
    if units < FEWEST_UNITS:
        count = sample.subject_count or sample.n
        fewer = f"There are only {count:,} {noun}"
        if count >= FEWEST_UNITS:
            fewer = f"The {count:,} {noun} weigh so unequally that they count as {units:.1f}"
        return f"{fewer}, so the interval may be too narrow. Evaluate on more {noun}."
    compares_scores = is_paired and not bootstrap.kind(figure).of_table
    fewest = FEWEST_IN_A_CLASS_TO_COMPARE if compares_scores else FEWEST_IN_A_CLASS
    if sample.n < fewest * bootstrap.means(figure):
        return (
            f"The classes average fewer than {fewest} rows each, so the interval of a mean over "
            "classes may be too narrow. Read accuracy or kappa instead."
        )
    return None


def resampled(
    bootstrap: Bootstrap, estimates: dict[Wanted, float], level: float
) -> dict[Wanted, Interval]:
    """The intervals of these figures, all at once."""
    drawn = limits.Replicates(*map(np.array, zip(*bootstrap.of(estimates), strict=True)))
    means = np.array([bootstrap.means(figure) for figure in estimates])
    tails = limits.expanded_tail(level, bootstrap.interval_units, means)
    ranges = np.array([figure.measure.range for figure in estimates]).T
    low, high = limits.interval(drawn, np.array(list(estimates.values())), tails, ranges)
    low = np.where([figure.measure.is_inflated for figure in estimates], ranges[0], low)
    undefined = np.isnan(drawn.values).sum(axis=-1)
    found = zip(estimates, low.tolist(), high.tolist(), undefined.tolist(), strict=True)
    return {figure: _interval(bootstrap, figure, *each) for figure, *each in found}


def _interval(
    bootstrap: Bootstrap, figure: Wanted, low: float, high: float, undefined: int
) -> Interval:
    gaps = f"{undefined:,} of {bootstrap.replicates:,} replicates were undefined"
    if undefined > bootstrap.replicates / 2:
        return no_interval(gaps)
    if has_no_width(low, high):
        return no_interval("these rows show no variation from which to tell its width")
    note = f"{gaps} and left out." if undefined else ""
    return Interval(low, high, bootstrap.method, note, caution(bootstrap, figure))
