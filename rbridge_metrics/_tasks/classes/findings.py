"""Findings about a classifier's figures."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.digits import figure, p_clause
from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import listed, quoted


def about_ranking(main: dict[str, Figure], positive: str | None) -> Iterator[Note]:
    if "auc" in main and main["auc"].estimate < 0.5:
        doubt = f"Is {quoted(positive)} the class that the score rises with?"
        yield (
            "auc_below_half",
            f"The AUC is {figure(main['auc'].estimate)}, worse than chance. "
            + (doubt if positive is not None else "Are the columns named rightly?"),
        )


def about_classes(main: dict[str, Figure], figures: list[Figure], level: float) -> Iterator[Note]:
    if {"accuracy", "no_information_rate", "accuracy_p_value"} <= main.keys():
        accuracy, guessing = main["accuracy"], main["no_information_rate"].estimate
        p = main["accuracy_p_value"].estimate
        unproven = accuracy.low <= guessing if np.isnan(p) else p >= 1 - level
        if unproven or accuracy.estimate <= guessing:
            verdict = "no better" if accuracy.estimate <= guessing else "not clearly better"
            yield (
                "no_better_than_guessing",
                f"Accuracy ({figure(accuracy.estimate)}) is {verdict} than always guessing the "
                f"commonest class ({figure(guessing)}{'' if np.isnan(p) else ', ' + p_clause(p)}).",
            )
    precisions = where(figures, measure="precision", average=None)
    if never := [each.label for each in precisions if np.isnan(each.estimate)]:
        their = "its precision is" if len(never) == 1 else "their precisions are"
        message = f"No row was predicted as {listed(never, 4)}, so {their} undefined."
        yield "class_never_predicted", message
