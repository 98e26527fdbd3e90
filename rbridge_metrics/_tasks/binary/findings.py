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
        classes = "" if "predicted" in model else f" Pass {option('threshold')} to get classes."
        yield (
            "scores_not_probabilities",
            f"The scores run from {figure(score.min())} to {figure(score.max())}, so they are not "
            "probabilities: Brier score, log loss, calibration and net benefit are skipped."
            + classes,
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
    faults = [
        f"{above if row.estimate > ideal else below} ({name} {figure(row.estimate)}, "
        f"{span(row.low, row.high)})"
        for name, ideal, above, below in (
            ("intercept", 0, "too low", "too high"),
            ("slope", 1, "too moderate", "too extreme"),
        )
        if (row := main.get(f"calibration_{name}"))
        and (row.low > ideal or row.high < ideal)
        and abs(row.estimate - ideal) > 0.1
    ]
    if faults:
        yield "miscalibrated", f"The predicted risks are {' and '.join(faults)}."
