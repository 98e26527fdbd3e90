"""ROCR's `performance`."""

from dataclasses import dataclass

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics.rocr._averaging import merge_ties
from rbridge_metrics.rocr._curves import Performance
from rbridge_metrics.rocr._formulas import Options, Run
from rbridge_metrics.rocr._measures import MEASURES, RocrMeasure
from rbridge_metrics.rocr._prediction import Prediction, in_run, warn_of_first


@dataclass(frozen=True)
class _Axis:
    """One measure over all runs."""

    x: list[Floats]
    y: list[Floats]
    cautions: list[str | None]


@drop_in
def performance(
    prediction_obj: Prediction,
    measure: str,
    x_measure: str = "cutoff",
    *,
    alpha: float = 0.5,
    fpr_stop: float = 1,
    window_size: int = 100,
    cost_fp: float = 1,
    cost_fn: float = 1,
) -> Performance:
    """Compute one of ROCR's 35 measures for each run.

    Args:
        prediction_obj: The result of `prediction`.
        measure: ROCR's name for the measure, such as `"auc"` or `"tpr"`.
        x_measure: A second measure for the x axis, in place of the cutoff.
        alpha: The weight of precision in `"f"`.
        fpr_stop: The false positive rate at which `"auc"` stops, for a partial area.
        window_size: The number of rows behind each point of `"cal"`.
        cost_fp: The cost of a false positive in `"cost"`.
        cost_fn: The cost of a false negative in `"cost"`.

    Example:
        >>> pred = rocr.prediction([0.9, 0.8, 0.4, 0.1], [1, 0, 1, 0])
        >>> print(rocr.performance(pred, "auc").y_values[0][0])
        0.75
    """
    if not isinstance(prediction_obj, Prediction):
        raise InputError(
            f"performance takes the result of prediction(), not a {type(prediction_obj).__name__}. "
            'Call performance(prediction(scores, labels), "auc").'
        )
    runs = prediction_obj._runs
    options = Options(
        alpha=alpha, fpr_stop=fpr_stop, window_size=window_size, cost_fp=cost_fp, cost_fn=cost_fn
    )
    vertical = _find("measure", measure)
    horizontal = None if x_measure == "cutoff" else _find("x_measure", x_measure)
    if horizontal and not horizontal.by_cutoff:
        raise InputError(
            f"{quoted(x_measure)} has no value at each cutoff, so it cannot be x_measure. "
            f"Ask for it alone: performance(pred, {quoted(x_measure)})."
        )

    up = _axis(measure, runs, options)
    warn_of_first(up.cautions, measure)
    if horizontal is None or not vertical.by_cutoff:
        x_name = "Cutoff" if vertical.by_cutoff else "None"
        return Performance(
            x_name=x_name,
            y_name=vertical.title,
            alpha_name="none",
            x_values=[x.copy() for x in up.x],
            y_values=up.y,
            alpha_values=[],
        )

    across = _axis(x_measure, runs, options)
    warn_of_first(across.cautions, x_measure)
    _refuse_undefined(measure, up)
    _refuse_undefined(x_measure, across)
    paired = map(_on_shared_cutoffs, runs, across.x, across.y, up.x, up.y)
    x, y, cutoffs = map(list, zip(*paired, strict=True))
    return Performance(
        x_name=horizontal.title,
        y_name=vertical.title,
        alpha_name="Cutoff",
        x_values=x,
        y_values=y,
        alpha_values=cutoffs,
    )


def _find(argument: str, name: str) -> RocrMeasure:
    if not isinstance(name, str) or name not in MEASURES:
        curve = 'The ROC curve is "tpr", "fpr", and its area "auc".'
        advice = curve if str(name).lower() == "roc" else suggestion(name, MEASURES, len(MEASURES))
        raise InputError(f"{argument} cannot be {quoted(name)}. {advice}")
    return MEASURES[name]


def _axis(name: str, runs: list[Run], options: Options) -> _Axis:
    measure, axis = MEASURES[name], _Axis([], [], [])
    for index, run in enumerate(runs):
        try:
            x, y = measure.compute(run, options)
        except InputError as reason:
            where = in_run(index, len(runs))
            raise InputError(f"{quoted(name)} cannot be computed{where}: {reason}.") from None
        if x is not None:
            axis.x.append(x)
        axis.y.append(y)
        axis.cautions.append(measure.quirk(run, options, y) if measure.quirk else None)
    has_points = [values.size > 0 for values in axis.y]
    if any(has_points) and not all(has_points):
        where = in_run(has_points.index(False), len(runs))
        raise InputError(
            f"{quoted(name)} has no point{where}, where more rows "
            "share the highest prediction than there are positives. Leave that run out."
        )
    return axis


def _refuse_undefined(name: str, axis: _Axis) -> None:
    for index, values in enumerate(axis.y):
        if np.isnan(values).all():
            raise InputError(
                f"{quoted(name)} is undefined at every cutoff{in_run(index, len(axis.y))}, so "
                "there is no curve. It needs rows of both classes and predictions that vary."
            )


def _on_shared_cutoffs(
    run: Run, x_cutoffs: Floats, x: Floats, y_cutoffs: Floats, y: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return both measures at the same cutoffs, and those cutoffs."""
    if x_cutoffs is y_cutoffs is run.cutoffs:
        return x, y, run.cutoffs.copy()
    # Only "cal" has cutoffs of its own.
    cutoffs = np.union1d(x_cutoffs, y_cutoffs)[::-1]
    return _step(x_cutoffs, x, cutoffs), _step(y_cutoffs, y, cutoffs), cutoffs


def _step(cutoffs: Floats, values: Floats, wanted: Floats) -> Floats:
    """Return the value at the nearest cutoff at or above each one wanted, or at the highest."""
    cutoffs, values = merge_ties(cutoffs, values)
    return np.take(values, np.searchsorted(cutoffs, wanted), mode="clip")
