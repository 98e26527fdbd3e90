"""From `estimator` and `cv` to a dataset of predictions, which is then like any other."""

import sys
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import text_of
from rbridge_metrics._data.resampling import CrossValidation
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.estimator import (
    Estimator,
    library_versions_of,
    named_estimators,
    require_scikit_learn,
)
from rbridge_metrics._estimators.features import FeatureRows, unused_name
from rbridge_metrics._estimators.folds import Fold, Splitting
from rbridge_metrics._estimators.leaks import (
    about_copies_across_folds,
    about_leaks,
    copies_of_the_truth,
)
from rbridge_metrics._estimators.outputs import Outcome, with_outputs
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.copies import MARKERS
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.gaps import complete_rows
from rbridge_metrics._intake.reading import read
from rbridge_metrics._io.content import numbered_rows
from rbridge_metrics._phrases import option, quoted
from rbridge_metrics._sentences import sentences_in_order
from rbridge_metrics._spec import Spec

_NOT_WITH_AN_ESTIMATOR = {
    "time": "predict does not say which horizon a risk is for. Pass the risks as score",
    "horizon": "predict does not say which horizon a risk is for. Pass the risks as score",
    "model": "each estimator is a model of its own. Leave it out",
    "truth_in": "a confusion matrix has no features. Pass the rows",
    "engine": "it needs its features in memory. Leave it out",
}
_NOT_WITHOUT_CV = {"fold": "it is not fitted anew for each. To do that, pass the folds as cv"}
_NOT_WITH_CV = {
    "split": "cv makes the splits. Pass only the rows that are to be cross-validated",
    "fold": "cv makes the folds. To use your own, pass them as cv",
    "imputation": "copies of a subject would be fitted and tested. Impute within the pipeline",
    "counts": "a row that stands for several cannot be parted between folds. Repeat the rows",
}


class _Predicted(NamedTuple):
    """Some rows, with each estimator's outputs for them and the arguments that name the rest."""

    spec: Spec
    table: pd.DataFrame
    outputs: dict[str, pd.DataFrame]
    leaks: list[Note]
    doubts: tuple[Note, ...] = ()  # which, unlike leaks, fail no gate
    resampling: CrossValidation | None = None
    positions: Codes | None = None  # of the table's rows in the user's, unless they are the same


def read_with_estimators(spec: Spec) -> Dataset:
    """Return the dataset of the estimators' predictions, as they are or cross-validated."""
    if spec.estimator is None:
        raise InputError("cv cross-validates an estimator, so pass estimator too.")
    if spec.truth is None:
        raise InputError(f"Say what was observed with {option('truth')}.")
    _refuse(spec, _NOT_WITH_AN_ESTIMATOR, "estimator")
    estimators = named_estimators(spec.estimator)
    rows = FeatureRows.of(spec)
    if spec.cv is None:
        _refuse(spec, _NOT_WITHOUT_CV, "a fitted estimator")
        predicted = _as_fitted(estimators, rows)
    else:
        _refuse(spec, _NOT_WITH_CV, "cv")
        predicted = _cross_validated(estimators, rows)

    of_columns = with_outputs(predicted.spec, predicted.table, predicted.outputs)
    dataset = read(with_task(of_columns, estimators))
    if predicted.positions is not None:
        dataset = _with_users_row_numbers(dataset, predicted.positions)
    origin = replace(
        rows.origin,
        estimators={estimator.name: estimator.settings for estimator in estimators},
        features={e.name: list(map(str, rows.names_for(e))) for e in estimators},
        resampling=predicted.resampling,
        versions=library_versions_of(estimators),
    )
    if predicted.leaks:
        roster = replace(dataset.listing.roster, doubt="truth_is_a_feature")
        dataset = replace(dataset, listing=replace(dataset.listing, roster=roster))
    notes = (
        *rows.notes,
        *predicted.leaks,
        *predicted.doubts,
        *rows.about_ids(estimators),
        *rows.about_groups(estimators),
        *dataset.notes,
    )
    return replace(dataset, origin=origin, notes=notes)


def _with_users_row_numbers(dataset: Dataset, positions: Codes) -> Dataset:
    """Return the dataset with the numbers of the rows as given, which cv repeats or leaves out."""
    numbers = pd.Index(positions + 1, name="row")
    samples = [
        replace(sample, row_numbers=numbers[sample.row_numbers - 1]) for sample in dataset.samples
    ]
    return replace(dataset, samples=samples)


def _refuse(spec: Spec, reasons: dict[str, str], beside: str) -> None:
    for name, reason in reasons.items():
        if getattr(spec, name) is not None:
            raise InputError(f"{name} cannot be used with {beside}, since {reason}.")


def with_task(spec: Spec, estimators: list[Estimator]) -> Spec:
    """Return the arguments with the task that the estimators say, since whole numbers do not."""
    kinds = {estimator.kind for estimator in estimators}
    if spec.task is not None or spec.score is not None:
        return spec
    if kinds == {"regressor"}:
        return replace(spec, task="regression")
    if kinds == {"classifier"} and spec.probabilities is None:
        columns = [spec.truth, *spec.predicted.values()]
        classes = {
            text_of(label) for name in columns for label in spec.data[name].dropna().unique()
        }
        count = len(classes if spec.levels is None else spec.levels)
        return replace(spec, task="multiclass" if count > 2 else "binary")
    return spec


def _as_fitted(estimators: list[Estimator], rows: FeatureRows) -> _Predicted:
    outcome = Outcome(rows.truth, rows.spec)
    predicted = _Predicted(rows.spec, rows.table, outputs={}, leaks=[])
    for estimator in estimators:
        features = rows.features_for(estimator)
        try:
            predicted.outputs[estimator.name] = outcome.outputs_of(estimator, features)
        except InputError:
            if estimator.is_fitted:
                raise
            raise InputError(
                f"The estimator {quoted(estimator.name)} is not fitted. Fit it to other rows "
                "first, or pass cv=5 to cross-validate it on these."
            ) from None
        copies = copies_of_the_truth(features, rows.truth)
        predicted.leaks.extend(about_leaks(estimator, features, copies, outcome))
    return predicted


def _cross_validated(estimators: list[Estimator], rows: FeatureRows) -> _Predicted:
    """Return a row for each time that a row was held out, and one for each that is incomplete."""
    require_scikit_learn()
    if marker := next((name for name in MARKERS if name in rows.columns), None):
        _refuse(Spec(imputation=marker), _NOT_WITH_CV, "cv")
    if frozen := [estimator.name for estimator in estimators if estimator.has_frozen_part]:
        raise InputError(
            f"{quoted(frozen[0])} holds a FrozenEstimator, which cv would not fit anew, and which "
            "may have seen these rows. Pass it unfrozen."
        )
    spec, complete = rows.spec, _complete_rows(rows)
    truth = np.asarray(rows.truth.iloc[complete].tolist())
    ids = None if spec.id is None else rows.table[spec.id].to_numpy()[complete]
    splitting = Splitting(
        cv=spec.cv,
        size=len(rows.table),
        complete=complete,
        truth=truth,
        ids=ids,
        centres=None if spec.pool is None else rows.table[spec.pool].iloc[complete],
        has_classes=any(estimator.kind == "classifier" for estimator in estimators),
    )
    folds, resampling = splitting.folds()
    try:
        by_fold, leaks = _fitted_and_tested(estimators, rows, splitting, folds)
    except InputError as error:
        advice = sentences_in_order(str(error), *map(str, rows.about_groups(estimators)))
        raise InputError(advice) from error.__cause__

    # The rows keep their order, whatever the folds were.
    held_out = complete[np.concatenate([fold.test for fold in folds])]
    positions = np.concatenate([held_out, np.delete(np.arange(len(rows.table)), complete)])
    order = np.argsort(positions, kind="stable")

    def in_order(parts: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(parts, ignore_index=True).reindex(order).reset_index(drop=True)

    # A copy is in one piece, and so pandas does not warn when a column is added to a wide table.
    table = rows.table.iloc[positions[order]].reset_index(drop=True).copy()
    if _are_worth_listing(folds, ids):
        spec = replace(spec, fold=unused_name("fold", table))
        numbers = np.repeat(np.arange(1, len(folds) + 1), [len(fold.test) for fold in folds])
        # An incomplete row is dropped for what it lacks, and not for being in no fold.
        table[spec.fold] = pd.Series(numbers).reindex(order, fill_value=1).array
    if spec.id is None and len(held_out) > resampling.rows_held_out:
        # The repeats of a row are one subject, so that the intervals count it once.
        spec = replace(spec, id=unused_name("row", table))
        table[spec.id] = positions[order] + 1
    outputs = {name: in_order(parts) for name, parts in by_fold.items()}
    doubts = tuple(about_copies_across_folds(rows.features_for(estimators[0]), complete, folds))
    return _Predicted(
        spec,
        table,
        outputs,
        leaks=leaks,
        doubts=doubts,
        resampling=resampling,
        positions=positions[order],
    )


def _complete_rows(rows: FeatureRows) -> Codes:
    """Return the positions of the rows that have their outcome, and any id and weight."""
    numbers = numbered_rows(len(rows.table))
    names = {argument: getattr(rows.spec, argument) for argument in ("truth", "id", "weights")}
    columns = {
        argument: Column(argument, str(name), rows.table[name].set_axis(numbers))
        for argument, name in names.items()
        if name is not None
    }
    keep, _ = complete_rows(Roles(columns.pop("truth"), {}, columns), rows.spec.missing)
    return np.arange(len(numbers)) if keep is None else np.flatnonzero(keep)


def _fitted_and_tested(
    estimators: list[Estimator], rows: FeatureRows, splitting: Splitting, folds: list[Fold]
) -> tuple[dict[str, list[pd.DataFrame]], list[Note]]:
    """Return each estimator's outputs for the test rows of each fold, and any findings on leaks."""
    from sklearn.utils import _safe_indexing  # it is public, for all its underscore
    from tqdm import tqdm

    outcome = Outcome(rows.truth, rows.spec)
    outputs: dict[str, list[pd.DataFrame]] = {estimator.name: [] for estimator in estimators}
    leaks: list[Note] = []
    groups = splitting.groups
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    with tqdm(
        desc="Cross-validating",
        total=len(estimators) * len(folds),
        unit="fit",
        leave=False,
        disable=not is_watched,
    ) as progress:
        for estimator in estimators:
            features = rows.features_for(estimator)
            for fold in folds:
                train, test = (_safe_indexing(features, splitting.complete[side]) for side in fold)
                fitted = estimator.fitted_to(
                    train,
                    splitting.truth[fold.train],
                    None if groups is None else groups[fold.train],
                )
                outputs[estimator.name].append(outcome.outputs_of(fitted, test))
                progress.update()
            leaks += about_leaks(fitted, train, copies_of_the_truth(features, rows.truth), outcome)
    return outputs, leaks


def _are_worth_listing(folds: list[Fold], ids: Any | None) -> bool:
    """Return whether the folds have figures of their own, which one subject alone has not."""
    subjects = (fold.test if ids is None else pd.unique(ids[fold.test]) for fold in folds)
    return len(folds) > 1 and any(len(tested) > 1 for tested in subjects)
