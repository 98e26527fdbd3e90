"""Findings about a score."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.digits import figure, span
from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import option


def about_scores(model: Predictions) -> Iterator[Note]:
    score = model["score"]
    if "is_probability" not in model:
        reason = f"run from {figure(score.min())} to {figure(score.max())}"
        if "low_is_positive" in model:
            reason = "fall as the risk rises"
        classes = "" if "predicted" in model else f" Pass {option('threshold')} to get classes."
        yield (
            "scores_not_probabilities",
            f"The scores {reason}, so they are not probabilities of the event, and there is no "
            f"Brier score, log loss, calibration or net benefit.{classes}",
        )
    elif all(((part == 0) | (part == 1)).all() for part in (score[:100], score)):
        yield (
            "classes_as_scores",
            "The scores are all 0 or 1, like predicted classes, so the AUC is only the balanced "
            "accuracy. Pass the model's probabilities if it has any.",
        )
    elif _is_of_predicted_class(model):
        yield (
            "score_of_predicted_class",
            "No score is below 0.5, yet both classes are predicted. The score may be the "
            "probability of the predicted class, and then every figure that uses it is wrong. "
            "Pass that of the positive class: 1 − score where the other class is predicted.",
        )


def _is_of_predicted_class(model: Predictions) -> bool:
    if "predicted" not in model or "classes_from" in model or model["score"].min() < 0.5:
        return False
    return bool(np.ptp(model["predicted"]) > 0)


def about_calibration(main: dict[str, Figure]) -> Iterator[Note]:
    if "auc" in main and main["auc"].high < 0.5:
        return  # the score points the wrong way, which has a finding of its own
    faults = []
    if intercept := _clearly_off(main.get("calibration_intercept"), 0):
        side = "low" if intercept.estimate > 0 else "high"
        faults.append(f"too {side} on average ({_with_interval('intercept', intercept)})")
    if slope := _clearly_off(main.get("calibration_slope"), 1):
        spread = "too close to their average" if slope.estimate > 1 else "too extreme"
        faults.append(f"{spread} ({_with_interval('slope', slope)})")
    if faults:
        yield (
            "miscalibrated",
            f"The predicted risks are {' and '.join(faults)}. If these rows are like those that "
            "the model is meant for, recalibrate it before its risks are used.",
        )


def _clearly_off(row: Figure | None, ideal: float) -> Figure | None:
    """By more than chance, and by enough to matter."""
    if row is None or not abs(row.estimate - ideal) > 0.1:
        return None
    return row if row.low > ideal or row.high < ideal else None


def _with_interval(name: str, row: Figure) -> str:
    return f"calibration {name} {figure(row.estimate)}, {span(row.low, row.high)}"
