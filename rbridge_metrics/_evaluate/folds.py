"""The mean of a figure over the folds, as caret and scikit-learn report it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._sentences import say


def fold_means(figures: list[Estimate]) -> Iterator[Estimate]:
    """Yield the unweighted mean of each figure over the folds in which it is defined.

    It has no interval, since folds share their training rows (Bengio and Grandvalet 2004).
    """
    by_figure = defaultdict(list)
    for figure in where(figures, scope="fold"):
        if not figure.info.is_p_value:
            by_figure[Key.of(figure)._replace(fold=None, scope="fold_mean")].append(figure)

    for key, folds in by_figure.items():
        defined = [fold for fold in folds if not np.isnan(fold.estimate)]
        mean, note = np.nan, say("note.undefined_in_folds")
        if defined:
            estimates = np.array([fold.estimate for fold in defined])
            mean = float(estimates.mean())
            deviation = estimates.std(ddof=1) if len(defined) > 1 else np.nan
            note = say(
                "note.mean_of_folds", defined=len(defined), folds=len(folds), deviation=deviation
            )
        n = sum(fold.n for fold in defined or folds)
        yield Estimate(**key._asdict(), info=folds[0].info, n=n, estimate=mean, note=note)
