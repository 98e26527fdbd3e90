"""Makes a port from an estimator, by giving it the rows that R's model had.

It gets R's predictors and nothing else, so neither the outcome nor one of R's predictions can
reach it. From there on it is judged like any other port.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.model_rows import ModelRows, read_model_rows
from rbridge_metrics._compare.script.against import eligible_under
from rbridge_metrics._compare.script.handover import facts_of, predictors_of, table_of
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.estimator import Estimator
from rbridge_metrics._estimators.outputs import Outcome, with_outputs
from rbridge_metrics._estimators.reading import with_task
from rbridge_metrics._phrases import in_words, listed, option, quoted, suggestion
from rbridge_metrics._results.verification import PortEstimator
from rbridge_metrics._spec import Spec

_MOST_LISTED = 8
_INSTEAD = "Pass the port's predictions as data instead."


class Ported(NamedTuple):
    """The estimators' predictions of R's new rows, and what a report says of the estimators."""

    models: list[ModelRows]
    estimators: list[PortEstimator]


def ported(
    trail: Trail, estimators: list[Estimator], spec: Spec, against: list[str], needs_event: bool
) -> Ported:
    """Return the port that the estimators make. `against` has one value for each, or none."""
    if against and len(estimators) not in (1, len(against)):
        raise InputError(f"Give {option('against')} once for each estimator, in their order.")
    port = Ported([], [])
    numbered = list(enumerate(against, start=1))
    for position, estimator in enumerate(estimators):
        own = numbered if len(estimators) == 1 else numbered[position : position + 1]
        original = _Original(trail, _answers_for(estimator, trail, own), spec.truth)
        fitted = estimator if estimator.is_fitted else original.fitting(estimator)
        features = original.features_for(fitted)
        port.models.extend(_predictions(fitted, features, original, spec, needs_event))
        port.estimators.append(
            PortEstimator(
                name=estimator.name,
                settings=estimator.settings,
                features=[str(name) for name in features],
                training_rows=None if estimator.is_fitted else len(original.training_rows),
            )
        )
    return port


def _answers_for(
    estimator: Estimator, trail: Trail, against: list[tuple[int, str]]
) -> list[PredictionSet]:
    """Return the answers of the R model that an estimator is a port of, or ask which it is."""
    named = [eligible_under(trail, name, number).predictions for number, name in against]
    predictions = [p for chosen in named for p in chosen] or list(trail.every())
    roots = list(dict.fromkeys(root for prediction in predictions for root in prediction.roots))
    answers = [root for root in roots if root.origin == "predicted" and "fold" not in root.rows]
    answers = [root for root in answers if not root.is_training] or answers
    if not answers:
        raise InputError(
            "The script has no model that predicts some rows, outside of resampling, so there are "
            f"none to give the estimator. {_INSTEAD}"
        )
    if not against:
        answers = [root for root in answers if root.name == estimator.name] or answers
    if len({root.record.one("fit") for root in answers if root.record}) == 1:
        return answers
    labels = in_words([root.label for root in answers[:_MOST_LISTED]])
    if against:
        raise InputError(
            f"{option('against')} names what is made of several models: {labels}. Name one "
            f"model's predictions, or fit the port yourself and pass its predictions as data."
        )
    raise InputError(
        f"The script has the predictions of {labels}. Name the model that the estimator is a port "
        f"of, or its line, in {option('against')}."
    )


@dataclass(frozen=True)
class _Original:
    """The R model that is being ported, as its `answers` to predict show it."""

    trail: Trail
    answers: list[PredictionSet]
    outcome_column: Any  # which the user has named, in place of the outcome on the model's scale

    @property
    def name(self) -> str:
        return self.answers[0].name

    def _table(self, name: str, answer: PredictionSet, what: str) -> pd.DataFrame:
        table = table_of(answer, name, self.trail)
        if table is None:
            raise InputError(
                f"{what} of {self.name} could not be recorded. Fit the estimator yourself, and "
                "then pass it."
            )
        return table.reset_index(drop=True)

    @cached_property
    def training_rows(self) -> pd.DataFrame:
        return self._table("training", self.answers[0], "The training rows")

    @cached_property
    def new_rows(self) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
        """The predictors of each set of rows that it predicted, with their `row` and `truth`."""
        if any("time" in answer.rows for answer in self.answers):
            raise InputError(f"{self.name} is a model of a time to an event. {_INSTEAD}")
        sets: dict[int, tuple[str, pd.DataFrame, pd.DataFrame]] = {}
        for answer in self.answers:
            predictors = predictors_of(answer, answer.rows, self.trail)
            if predictors is None or not answer.rows.has_truth:
                continue
            rows = answer.rows
            observed = rows.frame.filter(["row", "truth"])
            if self.outcome_column is not None:
                whole = predictors_of(answer, rows, self.trail, with_outcomes=True)
                observed["truth"] = self._named_outcome(whole)
            is_complete = rows.frame[[*rows.outputs, "truth"]].notna().all(axis=1)
            table = id(table_of(answer, "new", self.trail))  # which a second call may share
            sets.setdefault(table, (answer.label, predictors[is_complete], observed[is_complete]))
        if not sets:
            raise InputError(
                f"The rows that {self.name} predicts, or their observed outcomes, could not be "
                f"recorded. {_INSTEAD}"
            )
        return {label: (predictors, observed) for label, predictors, observed in sets.values()}

    def _named_outcome(self, rows: pd.DataFrame | None) -> "pd.Series[Any]":
        columns = [] if rows is None else list(rows)
        if rows is None or self.outcome_column not in columns:
            raise InputError(
                f"The rows of {self.name} have no column {quoted(self.outcome_column)}. "
                f"{suggestion(self.outcome_column, columns)}"
            )
        return rows[str(self.outcome_column)]

    @cached_property
    def predictors(self) -> list[str]:
        """The columns that it predicts from. A model without a formula takes all that it got."""
        first_rows, _ = next(iter(self.new_rows.values()))
        given = [str(name) for name in first_rows]
        training = table_of(self.answers[0], "training", self.trail)
        if training is not None:
            given = [str(name) for name in training if name in given]
        named = facts_of(self.answers[0]).get("predictors")
        return [name for name in given if named is None or name in list(named)]

    def fitting(self, estimator: Estimator) -> Estimator:
        """Return a copy of the estimator that is fitted to the training rows."""
        predictors = self.training_rows[self.predictors]
        if self.outcome_column is None:
            truth = self._table("training_truth", self.answers[0], "The training outcomes")["truth"]
        else:
            truth = self._named_outcome(self.training_rows)
        is_known = truth.notna()
        return estimator.fitted_to(predictors[is_known], np.asarray(truth[is_known].tolist()))

    def features_for(self, estimator: Estimator) -> pd.DataFrame:
        """Return all the new rows, with the predictors or the columns that it was fitted to."""
        rows = pd.concat([predictors for predictors, _ in self.new_rows.values()])
        wanted = estimator.fitted_features or self.predictors
        # A column that the training rows lack may have been made from R's predictions.
        training = table_of(self.answers[0], "training", self.trail)
        offered = [
            name for name in rows if name in (self.predictors if training is None else training)
        ]
        if absent := [name for name in wanted if name not in offered]:
            raise InputError(
                f"The estimator {quoted(estimator.name)} was fitted to {listed(absent)}, which "
                f"{self.name} did not have. Its rows have {listed(offered, 20)}. Make any others "
                "from those, within a pipeline."
            )
        return rows[wanted].reset_index(drop=True)


def _predictions(
    estimator: Estimator, features: pd.DataFrame, original: _Original, spec: Spec, needs_event: bool
) -> list[ModelRows]:
    """Return the estimator's predictions, in a split for each set of rows that R predicted."""
    parts = [observed.assign(split=label) for label, (_, observed) in original.new_rows.items()]
    table = pd.concat(parts, ignore_index=True)
    rows = original.answers[0].rows
    has_classes = bool(rows.levels) and spec.task != "regression"
    spec = replace(
        spec,
        truth="truth",
        id="row" if "row" in table and table["row"].is_unique else None,
        split="split" if len(parts) > 1 else None,
        levels=rows.levels if has_classes and spec.truth is None else None,
        levels_are_sorted=True,
    )
    if has_classes and spec.positive is None:
        # Rows are equal or not whichever class is the event. Otherwise the user must name it.
        spec = replace(spec, positive=rows.evident_event or (None if needs_event else rows.event))
    if not has_classes:
        table["truth"] = table["truth"].astype(float)

    outputs = Outcome(table["truth"], spec).outputs_of(estimator, estimator.as_fitted(features))
    spec = with_task(with_outputs(spec, table, {estimator.name: outputs}), [estimator])
    return read_model_rows(spec, may_assume=False)[0]
