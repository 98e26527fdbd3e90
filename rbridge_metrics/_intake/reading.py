"""The one way in, also for a confusion matrix and for saved R models."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._data.columns import Finder, text_of
from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._errors import InputError, RUnavailableError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.dataset import Dataset, assemble
from rbridge_metrics._intake.gather import Origin, gather, is_path, read_options
from rbridge_metrics._io import files
from rbridge_metrics._io.content import load
from rbridge_metrics._io.frames import as_table
from rbridge_metrics._io.r_models import SAVE_PREDICTIONS, SavedModel, probability_column
from rbridge_metrics._io.r_objects import HoldsRowsError, is_r_file, read_models
from rbridge_metrics._phrases import listed, option, quoted
from rbridge_metrics._spec import KEYS, Spec

_OWNERS = {"caret": "caret's", "tidymodels": "tidymodels'"}

_COLUMN_ARGUMENTS = ("truth", "predicted", "score", "probabilities", *KEYS)
_IN_MEMORY: dict[str, Any] = {"sheet": None, "delimiter": None, "decimal": None, "truth_in": None}

_LAZY_FRAMES = ("DuckDBPyRelation", "LazyFrame")


@dataclass(frozen=True)
class SavedRows:
    spec: Spec
    origin: Origin
    notes: tuple[Note, ...]
    positive_because: str | None


def lay_out(spec: Spec, models: list[SavedModel]) -> SavedRows:
    """Stack the models' rows, in the columns that all of them have."""
    first = models[0]
    for model in models:
        _require_same_outcome(first, model)
        if model.rows.empty:
            raise InputError(
                f"Model {quoted(model.name)} holds no held-out predictions, so no figure can be "
                f"recomputed. {_own_figures(model)}{SAVE_PREDICTIONS[model.package]}"
            )
    frame = _stacked(models)
    scored = {level: probability_column(level) for level in first.levels}
    is_scored = bool(scored) and set(scored.values()) <= set(frame)
    cuts_anew = spec.threshold is not None and is_scored
    settings: dict[str, Any] = {
        "data": frame,
        "sheet": None,
        "truth": "obs",
        "predicted": "pred" if "pred" in frame and not cuts_anew else None,
        "probabilities": scored if is_scored else None,
        "model": "model",
        "id": "id" if "id" in frame else None,
        "counts": "count" if "count" in frame else None,
        "fold": "fold" if frame["fold"].nunique() > 1 else None,
    }
    if first.levels:
        settings |= {"levels": list(first.levels), "levels_are_sorted": spec.levels is None}
    else:
        settings["task"] = "regression"
    because = None
    if len(first.levels) == 2 and spec.positive is None:
        if first.event is None or any(model.event != first.event for model in models):
            raise InputError(
                f"The saved metrics do not show one event class. Pass {option('positive')}, as one "
                f"of {listed(first.levels)}."
            )
        settings["positive"] = first.event
        place = "first" if first.event == first.levels[0] else "second"
        because = f"{_OWNERS[first.package]} event, the {place} level"
    notes = [*(note for model in models for note in model.notes), *_without_predictions(models)]
    origin = _origin(Path(spec.data).expanduser(), models, "id" in frame)
    return SavedRows(replace(spec, **settings), origin, tuple(notes), because)


def _stacked(models: list[SavedModel]) -> pd.DataFrame:
    counted = any("count" in model.rows for model in models)
    parts = [model.rows.assign(model=model.name) for model in models]
    if counted:
        parts = [part if "count" in part else part.assign(count=1) for part in parts]
    return pd.concat(parts, join="inner", ignore_index=True)


def _require_same_outcome(first: SavedModel, other: SavedModel) -> None:
    def outcome(model: SavedModel) -> str:
        return f"the classes {listed(model.levels)}" if model.levels else "numbers"

    if other.levels != first.levels:
        raise InputError(
            f"Model {quoted(first.name)} predicts {outcome(first)}, but {quoted(other.name)} "
            f"predicts {outcome(other)}. Save together only models of one outcome, with its levels "
            f"in one order, or choose one object of an .RData file with {option('sheet')}."
        )


def _own_figures(model: SavedModel) -> str:
    if model.by_fold.empty:
        return ""
    means = ", ".join(f"{name} {mean:.4g}" for name, mean in model.by_fold.mean().items())
    return (
        f"R's own means over {len(model.by_fold)} resamples of {quoted(model.name)} are {means}; "
        "rbridge_metrics.caret.resamples gives them for each. "
    )


def _without_predictions(models: list[SavedModel]) -> Iterator[Note]:
    if bare := [model for model in models if "id" not in model.rows]:
        yield Note(
            "no_saved_predictions",
            models=[model.name for model in bare],
            own_figures="".join(map(_own_figures, bare)),
            how_to_save=SAVE_PREDICTIONS["caret"],
        )
        held_out = ([row for fold in model.held_out for row in fold] for model in models)
        if any(len(set(rows)) < len(rows) for rows in held_out):
            yield Note("repeats_without_id", "in_tables")


def _origin(path: Path, models: list[SavedModel], has_predictions: bool) -> Origin:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    is_train = path.suffix.lower() == ".rds" and all(m.package == "caret" for m in models)
    return Origin(
        path.name,
        digest,
        {"format": "train"} if is_train and has_predictions else None,
        {model.name: model.results for model in models},
        tuple(model.name for model in models if model.has_own_summary),
        known_differences={model.name: model.known_differences for model in models},
        tunings=tuple(model.tuning for model in models),
    )


def _refuse_columns(spec: Spec, what: str) -> None:
    for name in _COLUMN_ARGUMENTS:
        if getattr(spec, name) is not None:
            raise InputError(f"{option(name)} does not apply to {what}. Leave it out.")


def from_matrix(spec: Spec) -> tuple[Spec, Origin]:
    """The same table in long form, with counts."""
    _refuse_columns(spec, f"a confusion matrix given with {option('truth_in')}")
    origin = Origin()
    if is_path(spec.data):
        table = files.read_matrix(spec.data, read_options(spec))
        matrix, origin = table.frame, Origin(table.name, table.sha256)
    else:
        matrix = _labelled(as_table(spec.data), spec.levels)
    if spec.truth_in == "columns":
        matrix = matrix.T
    observed, called = ([text_of(label) for label in axis] for axis in matrix.axes)
    if len(observed) == len(called) and None in map(Finder(observed), called):
        raise InputError(
            f"The truth of the matrix is labelled {listed(observed)} and its predictions "
            f"{listed(called)}. Give both the same class names."
        )
    rows = pd.DataFrame(
        {
            "truth": pd.Categorical(
                np.repeat(observed, len(called)), list(dict.fromkeys(observed))
            ),
            "predicted": np.tile(called, len(observed)),
            "count": matrix.to_numpy().ravel(),
        }
    )
    long = replace(
        spec, data=rows, truth="truth", predicted={SOLE_MODEL: "predicted"}, counts="count"
    )
    return replace(long, **_IN_MEMORY), origin


def _labelled(matrix: Any, levels: Any) -> pd.DataFrame:
    if isinstance(matrix, pd.DataFrame):
        return matrix
    if levels is None or np.array(matrix, dtype=object).shape != (len(levels),) * 2:
        raise InputError(
            "A confusion matrix must be a frame labelled with the classes, or a square array "
            "with its classes in levels."
        )
    return pd.DataFrame(matrix, list(levels), list(levels))


def from_r_objects(spec: Spec) -> SavedRows | None:
    """The held-out rows of the models in an R file, or None if the fault lies elsewhere.

    To be tried when the file could not be read as the spec says, since it takes R.
    """
    if spec.truth is not None:
        load(spec.data)  # R has no limit on a file's size
        if _holds_rows(spec):
            return None
    try:
        models = read_models(spec.data, spec.sheet)
    except (HoldsRowsError, RUnavailableError):
        if spec.truth is not None or _holds_rows(spec):
            return None
        raise
    _refuse_columns(spec, f"the resampled models in {Path(spec.data).name}")
    return lay_out(spec, models)


def _holds_rows(spec: Spec) -> bool:
    """Whether the file has a data frame that Python can read. A tidymodels result is one too."""
    try:
        return ".metrics" not in files.read_table(spec.data, {}, read_options(spec)).names
    except InputError:
        return False


def is_lazy(data: object) -> bool:
    return type(data).__name__ in _LAZY_FRAMES or type(data).__module__.startswith("pyspark.")


def read(spec: Spec) -> Dataset:
    if spec.engine or is_lazy(spec.data):
        from rbridge_metrics._intake.engines import summarised_by_engine

        return summarised_by_engine(spec)
    if spec.truth_in is not None:
        spec, origin = from_matrix(spec)
        return replace(read(spec), origin=origin)
    if spec.truth is None and is_path(spec.data) and str(spec.data).endswith(".json"):
        raise InputError(
            f"For predictions, name the {option('truth')}. A saved evaluation is opened by "
            "`rbridge report`, or by load in Python."
        )
    try:
        gathered = gather(spec, assign_roles(spec))
    except InputError:
        saved = from_r_objects(spec) if is_r_file(spec.data) else None
        if saved is None:
            raise
    else:
        return assemble(spec, gathered)
    dataset = read(saved.spec)
    return replace(
        dataset,
        origin=saved.origin,
        notes=(*dataset.notes, *saved.notes),
        positive_because=saved.positive_because or dataset.positive_because,
    )
