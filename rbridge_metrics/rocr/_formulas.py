"""ROCR's measures of one run: at each cutoff, and of the run as a whole."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Real

import numpy as np

from rbridge_metrics._core.arrays import Flags, Floats, ratio, trapezoid
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, listed, quoted
from rbridge_metrics._tasks.binary.auc import auc
from rbridge_metrics._tasks.classes.per_class import precision, prevalence, sensitivity

Points = tuple[Floats, Floats]
_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Run:
    """Finite scores, whether each row is the event, and the names of the two classes."""

    score: Floats
    event: Flags
    classes: tuple[str, str]
    tabulated: Ranking | None = None  # where the caller has it already, perhaps with counts

    @cached_property
    def ranking(self) -> Ranking:
        return self.tabulated or Ranking.of(self.score, self.event)

    @cached_property
    def cutoffs(self) -> Floats:
        """Infinity, where nothing is called positive, then the distinct scores as they fall."""
        return np.concatenate([[np.inf], self.ranking.scores])

    @cached_property
    def counts(self) -> Counts:
        """The table at each cutoff."""
        tp, fp = (np.concatenate([[0.0], sums]) for sums in (self.ranking.tp, self.ranking.fp))
        return Counts(tp, fp, tp[-1] - tp, fp[-1] - fp)

    @property
    def has_probabilities(self) -> bool:
        return bool(self.score.min() >= 0 and self.score.max() <= 1)

    @property
    def class_values(self) -> tuple[float, float] | None:
        """The classes read as numbers, if they can be."""
        try:
            negative, positive = map(float, self.classes)
        except ValueError:
            return None
        return None if np.isnan([negative, positive]).any() else (negative, positive)


@dataclass(frozen=True)
class Options:
    alpha: float
    fpr_stop: float
    window_size: int
    cost_fp: float
    cost_fn: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Real) or not np.isfinite(float(value)):
                raise InputError(f"{name} must be one finite number, not {quoted(value)}.")
        if self.fpr_stop < 0:
            raise InputError(f"fpr_stop must be a rate from 0 to 1, not {self.fpr_stop}.")
        if self.window_size < 1 or self.window_size % 1:
            raise InputError(
                f"window_size must be a whole number of rows, at least 1, not {self.window_size}."
            )


def accuracy(counts: Counts) -> Floats:
    return (counts.tp + counts.tn) / counts.n


def error_rate(counts: Counts) -> Floats:
    return (counts.fp + counts.fn) / counts.n


def fallout(counts: Counts) -> Floats:
    return ratio(counts.fp, counts.negatives)


def miss(counts: Counts) -> Floats:
    return ratio(counts.fn, counts.positives)


def false_discovery(counts: Counts) -> Floats:
    return ratio(counts.fp, counts.called_positive)


def false_omission(counts: Counts) -> Floats:
    return ratio(counts.fn, counts.called_negative)


def positive_calls(counts: Counts) -> Floats:
    return counts.called_positive / counts.n


def negative_calls(counts: Counts) -> Floats:
    return counts.called_negative / counts.n


def lift(counts: Counts) -> Floats:
    return ratio(sensitivity(counts), positive_calls(counts))


def phi(counts: Counts) -> Floats:
    margins = counts.positives * counts.negatives * counts.called_positive * counts.called_negative
    return ratio(counts.tp * counts.tn - counts.fp * counts.fn, np.sqrt(margins))


def chi_square(counts: Counts) -> Floats:
    """Return Pearson's statistic, n × phi², without the continuity correction."""
    return counts.n * phi(counts) ** 2


def mutual_information(counts: Counts) -> Floats:
    """Return Σ p log2(p / (p of its row × p of its column)) over the cells, in bits.

    As in ROCR it is undefined, and not zero, where a margin of the table is empty.
    """
    positives, negatives, n = counts.positives, counts.negatives, counts.n
    information = np.zeros_like(n)
    for called, among_positives, among_negatives in (
        (counts.called_positive, counts.tp, counts.fp),
        (counts.called_negative, counts.fn, counts.tn),
    ):
        for cell, observed in ((among_positives, positives), (among_negatives, negatives)):
            information += cell * np.log2(ratio(np.maximum(cell, 1) * n, observed * called))
    return information / n


@np.errstate(divide="ignore", invalid="ignore")
def odds_ratio(counts: Counts) -> Floats:
    return (counts.tp * counts.tn) / (counts.fn * counts.fp)


@np.errstate(divide="ignore", invalid="ignore")
def f_measure(counts: Counts, alpha: float) -> Floats:
    return 1 / (alpha * (1 / precision(counts)) + (1 - alpha) * (1 / sensitivity(counts)))


def cost(counts: Counts, cost_fp: float, cost_fn: float) -> Floats:
    """Return the cost per row from the two error rates, so undefined when a class is absent."""
    share = prevalence(counts)
    return share * miss(counts) * cost_fn + (1 - share) * fallout(counts) * cost_fp


def roc_area(run: Run, fpr_stop: float = 1) -> float:
    """Return the area up to `fpr_stop`, not rescaled."""
    _need_both_classes(run)
    if fpr_stop >= 1:
        return float(auc(run.ranking))
    x, y = fallout(run.counts), sensitivity(run.counts)
    inside = np.searchsorted(x, fpr_stop, side="right")
    edge = np.interp(fpr_stop, x[inside - 1 : inside + 1], y[inside - 1 : inside + 1])
    return float(trapezoid(np.append(y[:inside], edge), np.append(x[:inside], fpr_stop)))


def pr_area(run: Run) -> float:
    """Return ROCR's number, faults included; the core's `pr_auc` is the true area.

    It sums trapezoids from precision 1 at recall 0, through the best precision at each number of
    true positives.
    """
    _need_positives(run)
    reached, first = np.unique(run.counts.tp, return_index=True)
    tp = np.array(_visiting_order(reached.astype(int).tolist()), dtype=np.float64)
    called = tp + np.interp(tp, reached, run.counts.fp[first])
    height = np.divide(tp, called, out=np.ones_like(tp), where=tp > 0)
    return float(trapezoid(height, tp) / reached[-1])


def _visiting_order(reached: list[int]) -> list[int]:
    """Return the numbers of true positives in the order in which ROCR joins their points.

    A gap of more than two gets a point for each positive. The points of the k-th gap come k-th in
    line even after earlier gaps have made the line longer, so the path doubles back on itself.
    """
    waiting, path = reached[::-1], []
    for start, end in pairwise(reached):
        path.append(waiting.pop())
        if end - start > 2:
            waiting.extend(range(end, start, -1))
    return path + waiting[::-1]


def break_even(run: Run) -> Points:
    """Return the cutoffs where recall equals precision, and that value.

    Between two cutoffs, ROCR gives the gap between the two in place of their value.
    """
    _need_positives(run)
    recall = sensitivity(run.counts)[1:]
    cutoffs, gap = run.cutoffs[1:], recall - precision(run.counts)[1:]
    if len(cutoffs) < 2:
        raise InputError("all predictions are equal, and it needs at least two distinct ones")
    x, y = cutoffs[gap == 0], recall[gap == 0]
    # The sign changes at most once: where the positive calls come to outnumber the positives.
    for step in np.flatnonzero(gap[:-1] * gap[1:] < 0):
        root, residue = _root(*cutoffs[step : step + 2].tolist(), *gap[step : step + 2].tolist())
        x, y = np.append(x, root), np.append(y, residue)
    return x, y


def _root(high: float, low: float, at_high: float, at_low: float) -> tuple[float, float]:
    """Return where a line crosses zero, as R's `uniroot` finds it: only to within about 1e-4."""
    from scipy.optimize import brentq  # slow to import, and seldom needed

    def line(x: float) -> float:
        return at_high if x == high else at_low + (at_high - at_low) * ((x - low) / (high - low))

    root = float(brentq(line, low, high, xtol=_EPSILON**0.25, maxiter=1000, disp=False))
    return root, line(root)


def roc_hull(run: Run) -> Points:
    """Return the corners of the ROC curve's convex hull, from (0, 0) to (1, 1)."""
    _need_both_classes(run)
    fp, tp = run.counts.fp.astype(np.int64), run.counts.tp.astype(np.int64)
    across, up = np.diff(fp), np.diff(tp)
    turns_right = np.r_[True, up[:-1] * across[1:] > up[1:] * across[:-1], True]
    # Andrew's (1979) monotone chain: drop a corner as long as the path does not turn right at it.
    hull: list[tuple[int, int]] = []
    for x, y in zip(fp[turns_right].tolist(), tp[turns_right].tolist(), strict=True):
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x1) > (y - y1) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    corners = np.array(hull) / hull[-1]
    return corners[:, 0], corners[:, 1]


def cost_curve(run: Run) -> Points:
    """Return the lower envelope of the cost lines (Drummond and Holte 2006).

    Each sloping edge of the ROC hull gives a corner.
    """
    fpr, tpr = roc_hull(run)
    across, up = np.diff(fpr), np.diff(tpr)
    x = across / (across + up)
    y = (1 - x) * fpr[1:] + x * (1 - tpr[1:])
    sloping = (across > 0) & (up > 0)
    return np.r_[0.0, x[sloping], 1.0], np.r_[0.0, y[sloping], 0.0]


def calibration_error(run: Run, window: int) -> Points:
    """Return the median score and the error of the mean, in a window that slides down
    the scores.
    """
    _need_probabilities(run)
    if window > len(run.score):
        raise InputError(
            f"window_size is {window:,} but there are only {counted(len(run.score), 'row')}. "
            "Pass a smaller window_size"
        )
    order = np.argsort(run.score, kind="stable")[::-1]  # among ties the last row comes first
    score = run.score[order]
    starts = len(score) - window + 1
    median = (score[(window - 1) // 2 :][:starts] + score[window // 2 :][:starts]) / 2
    return median, window_errors(run.event[order] - score, window)


def window_errors(residuals: Floats, window: int) -> Floats:
    """Return the size of the mean residual in each window."""
    sums: Floats = np.append(0.0, np.cumsum(residuals))
    return np.abs(sums[window:] - sums[:-window]) / window


def cross_entropy(run: Run) -> float:
    """Return the log loss without clipping, so that one wrong certainty makes it infinite."""
    if run.classes != ("0", "1"):
        raise InputError(
            f"it needs the labels 0 and 1, with 1 as the event, but they are "
            f"{listed(run.classes)}. {_recode(run)}"
        )
    _need_probabilities(run)
    with np.errstate(divide="ignore"):
        return float(0 - np.log(np.where(run.event, run.score, 1 - run.score)).mean())


@np.errstate(over="ignore")
def root_mean_square_error(run: Run) -> float:
    """Return the RMSE against the labels' own values, whatever they are."""
    if run.class_values is None:
        raise InputError(
            f"it needs labels that are numbers, but they are {listed(run.classes)}. {_recode(run)}"
        )
    negative, positive = run.class_values
    return float(np.sqrt(np.mean((run.score - np.where(run.event, positive, negative)) ** 2)))


def sar(run: Run) -> Floats:
    """Return the mean of the accuracy, the AUC and 1 - RMSE (Caruana and Niculescu-Mizil 2004)."""
    return (accuracy(run.counts) + roc_area(run) + (1 - root_mean_square_error(run))) / 3


def _recode(run: Run) -> str:
    return f"Pass labels that are 1 for {quoted(run.classes[1])} and 0 otherwise"


def _need_positives(run: Run) -> None:
    if not run.event.any():
        raise InputError(f"every label is {quoted(run.classes[0])}, and it needs the event too")


def _need_both_classes(run: Run) -> None:
    _need_positives(run)
    if run.event.all():
        raise InputError(f"every label is {quoted(run.classes[1])}, and it needs both classes")


def _need_probabilities(run: Run) -> None:
    if not run.has_probabilities:
        raise InputError(
            "it needs probabilities, but the predictions run from "
            f"{run.score.min()} to {run.score.max()}"
        )
