"""The mean of folds, which is what caret's `train` prints."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import Figure

_NO_INTERVAL = "No interval: folds share training rows, so they are not independent."


def fold_means(figures: list[Figure]) -> Iterator[Figure]:
    folds = defaultdict(list)
    for each in figures:
        if each.scope == "fold" and not each.about.is_p_value:
            folds[
                each.model, each.split, each.group, each.measure, each.label, each.average
            ].append(each)
    for alike in folds.values():
        estimates = np.array([each.estimate for each in alike])
        defined = estimates[~np.isnan(estimates)]
        mean = float(defined.mean()) if len(defined) else np.nan
        figure = Figure(*alike[0][:9], sum(each.n for each in alike), mean)
        yield figure._replace(fold=None, scope="fold_mean", note=_note(defined, len(alike)))


def _note(defined: np.ndarray, folds: int) -> str:
    if not len(defined):
        return "Undefined in every fold."
    which = f"the {len(defined)} of {folds} folds that define it"
    spread = f", SD {digits.figure(defined.std(ddof=1))}" if len(defined) > 1 else ""
    return f"Mean of {which if len(defined) < folds else f'{folds} folds'}{spread}. {_NO_INTERVAL}"
