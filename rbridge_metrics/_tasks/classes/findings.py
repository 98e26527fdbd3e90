"""Findings about a classifier's figures."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.digits import figure, p_clause
from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import listed, option, quoted


def about_ranking(main: dict[str, Figure], positive: str | None) -> Iterator[Note]:
    auc = main.get("auc")
    if auc is None or not auc.estimate < 0.5:
        return
    verdict = "worse than chance" if auc.high < 0.5 else "no better than chance (0.5)"
    advice = "Check that each column of probabilities is named for its own class."
    if positive is not None:
        advice = (
            f"Check that {quoted(positive)} is the event, and the score's direction: one that "
            f"falls with the event needs {option('low_is_positive')}, and one that rises must not "
            "have it."
        )
    yield "auc_below_half", f"The AUC is {figure(auc.estimate)}, {verdict}. {advice}"


def about_classes(main: dict[str, Figure], figures: list[Figure], level: float) -> Iterator[Note]:
    if {"accuracy", "no_information_rate", "accuracy_p_value"} <= main.keys():
        accuracy, guessing = main["accuracy"], main["no_information_rate"].estimate
        p = main["accuracy_p_value"].estimate
        unproven = accuracy.low <= guessing if np.isnan(p) else p >= 1 - level
        if unproven or accuracy.estimate <= guessing:
            verdict = "no higher" if accuracy.estimate <= guessing else "not clearly higher"
            yield (
                "no_better_than_guessing",
                f"Accuracy ({figure(accuracy.estimate)}) is {verdict} than that of always "
                f"predicting the commonest class ({figure(guessing)}"
                f"{'' if np.isnan(p) else ', ' + p_clause(p)}). {_beyond_accuracy(main, figures)}",
            )
    precisions = where(figures, measure="precision", average=None)
    if never := [each.label for each in precisions if np.isnan(each.estimate)]:
        their = "its precision is" if len(never) == 1 else "their precisions are"
        message = f"No row was predicted as {listed(never, 4)}, so {their} undefined."
        if len(precisions) == 2 and "auc" in main:
            message += f" Choose a {option('threshold')} within the range of the scores."
        yield "class_never_predicted", message


def _beyond_accuracy(main: dict[str, Figure], figures: list[Figure]) -> str:
    """A test that finds a rare class at the price of false alarms has a low accuracy, and a use."""
    recalls = where(figures, measure="sensitivity", average=None)
    # Predictions that ignore the truth have sensitivities that add up to 1.
    is_informative = np.nansum([each.low for each in recalls]) > 1
    if not (is_informative or ("kappa" in main and main["kappa"].low > 0)):
        return "Judge the model by how it does in each class."
    how = "the sensitivity and precision of each class"
    if len(recalls) == 2 and "specificity" in main:
        found, spared = (figure(main[name].estimate) for name in ("sensitivity", "specificity"))
        how = f"its sensitivity ({found}) and specificity ({spared})"
    return f"The model does tell the classes apart, so judge it by {how}, and not by accuracy."
