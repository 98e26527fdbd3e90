"""When ROCR's number misleads on this very input: what to tell the user, or None."""

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._data.r_vectors import as_factor
from rbridge_metrics._errors import counted, quoted
from rbridge_metrics._tasks.binary.ranking import auc, pr_auc
from rbridge_metrics._tasks.classes.per_class import precision, sensitivity
from rbridge_metrics.rocr._by_run import root_mean_square_error, window_errors
from rbridge_metrics.rocr._run import Options, Run

_NOTICEABLE = 1e-3  # these measures are quoted to about three decimals
_PLAINLY_THE_EVENT = {"1", "t", "true", "y", "yes", "pos", "positive"}


def infinite_scores(run: Run, all_scores: Floats, all_labels: pd.Series) -> str | None:
    dropped = len(all_scores) - len(run.score)
    if not dropped:
        return None
    labels = as_factor(all_labels)
    known = labels.isin(run.classes)
    whole = auc(Ranking.of(all_scores[known], np.asarray(labels == run.classes[1])[known]))
    return (
        f"ROCR leaves out {counted(dropped, 'row')} with an infinite prediction, so its AUC is "
        f"{auc(run.ranking):.4f}; with every row it is {whole:.4f}. Pass the predictions' ranks, "
        'here or to rbridge_metrics.evaluate, whose measure is "auc".'
    )


def event_by_spelling(runs: list[Run]) -> str | None:
    other, event = runs[0].classes
    if event.casefold() in _PLAINLY_THE_EVENT:
        return None
    areas = [area for run in runs if np.isfinite(area := float(auc(run.ranking)))]
    if not areas or (area := float(np.mean(areas))) >= 0.5:
        return None
    return (
        f"ROCR takes {quoted(event)} as the event only because it sorts last, and the AUC is then "
        f"{area:.4f}. If the predictions are for {quoted(other)} it is {1 - area:.4f}: pass "
        f"label_ordering=[{quoted(event)}, {quoted(other)}], or take the measure "
        f'"auc" from rbridge_metrics.evaluate with positive={quoted(other)}.'
    )


def pr_area(run: Run, _: Options, values: Floats) -> str | None:
    right = float(pr_auc(run.ranking))
    if not abs(values[0] - right) > _NOTICEABLE:
        return None
    return (
        f'ROCR\'s "aucpr" is {values[0]:.4f}, but the area under the precision-recall curve is '
        f"{right:.4f}: ROCR starts at precision 1, skips the dips and misplaces points among ties. "
        'rbridge_metrics.evaluate gives the area as "pr_auc".'
    )


def break_even(run: Run, _: Options, values: Floats) -> str | None:
    if not values.size:
        return None
    c = run.counts
    heights = precision(c)[1:]
    gap = sensitivity(c)[1:] - heights
    reached = np.argmax(c.called_positive[1:] >= c.tp[-1])
    right = heights[reached]
    if reached and gap[reached - 1] < 0 < gap[reached]:
        around = slice(reached - 1, reached + 1)
        right = np.interp(0, gap[around], heights[around])
    worst = values[np.argmax(np.abs(values - right))]
    if abs(worst - right) <= _NOTICEABLE:
        return None
    return (
        f'ROCR\'s "prbe" holds the value {worst:z.4f}, but precision and recall break even at '
        f"{right:.4f}: between two cutoffs ROCR returns their difference, and it counts cutoffs "
        'that find no positive as 0 = 0. rbridge_metrics.evaluate gives "precision" and '
        '"sensitivity" at any threshold.'
    )


def label_values(run: Run, _: Options, values: Floats) -> str | None:
    if run.class_values == (0, 1) or not run.has_probabilities:
        return None
    right = root_mean_square_error(Run(run.score, run.event, ("0", "1")))
    return (
        f'ROCR\'s "rmse", which is also part of "sar", is {root_mean_square_error(run):.4f}, '
        f"because it takes the event as the number {run.classes[1]} and the other class as "
        f"{run.classes[0]}. Against 1 and 0 these probabilities have an error of {right:.4f}, "
        'the square root of "brier" in rbridge_metrics.evaluate.'
    )


def row_order(run: Run, options: Options, values: Floats) -> str | None:
    r, window = run.ranking, int(options.window_size)
    rows = r.positive + r.negative
    right = window_errors(np.repeat(r.positive / rows - r.scores, rows.astype(int)), window).mean()
    # Shuffled rows add noise too, but on average less than half of this bound.
    if values.mean() - right <= 1 / np.sqrt(window):
        return None
    return (
        f'ROCR\'s "cal" averages {values.mean():.4f}, because rows with equal predictions are '
        f"grouped by label and its window slides through them in that order. With ties pooled it "
        f'is {right:.4f}. The "calibration_intercept" and "calibration_slope" of '
        "rbridge_metrics.evaluate do not depend on the order of rows."
    )
