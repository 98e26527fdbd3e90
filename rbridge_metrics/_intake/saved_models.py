"""Lays out the held-out predictions of models that R saved, as rows that can be evaluated."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics._errors import InputError, RUnavailableError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import Origin, read_options, refuse_columns
from rbridge_metrics._io import files
from rbridge_metrics._io.content import load
from rbridge_metrics._io.r_models import SAVE_PREDICTIONS, SavedModel, probability_column
from rbridge_metrics._io.r_objects import HoldsRowsError, read_models
from rbridge_metrics._phrases import listed, option, quoted
from rbridge_metrics._spec import Spec

_OWNERS = {"caret": "caret's", "tidymodels": "tidymodels'"}


@dataclass(frozen=True)
class SavedRows:
    """The arguments that evaluate some saved models, and what is known of those."""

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
        ordinal = "first" if first.event == first.levels[0] else "second"
        because = f"{_OWNERS[first.package]} event, the {ordinal} level"
    notes = [*(note for model in models for note in model.notes), *_without_predictions(models)]
    origin = _origin(Path(spec.data).expanduser(), models, "id" in frame)
    return SavedRows(replace(spec, **settings), origin, tuple(notes), because)


def _stacked(models: list[SavedModel]) -> pd.DataFrame:
    """Return all models' rows in the columns that they share, with counts if any has those."""
    has_counts = any("count" in model.rows for model in models)
    parts = [model.rows.assign(model=model.name) for model in models]
    if has_counts:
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
    """Return a sentence with R's own means of a model, if it has any."""
    if model.by_fold.empty:
        return ""
    means = ", ".join(f"{name} {mean:.4g}" for name, mean in model.by_fold.mean().items())
    return (
        f"R's own means over {len(model.by_fold)} resamples of {quoted(model.name)} are {means}; "
        "rbridge_metrics.caret.resamples gives them for each. "
    )


def _without_predictions(models: list[SavedModel]) -> Iterator[Note]:
    """Yield the findings on models that saved only their confusion tables."""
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
        name=path.name,
        sha256=digest,
        reader={"format": "train"} if is_train and has_predictions else None,
        caret_results={model.name: model.results for model in models},
        own_summaries=tuple(model.name for model in models if model.has_own_summary),
        known_differences={model.name: model.known_differences for model in models},
        tunings=tuple(model.tuning for model in models),
    )


def from_r_objects(spec: Spec) -> SavedRows | None:
    """Return the held-out rows of the models in an R file, or None if the fault lies elsewhere.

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
    refuse_columns(spec, f"the resampled models in {Path(spec.data).name}")
    return lay_out(spec, models)


def _holds_rows(spec: Spec) -> bool:
    """Return whether the file has a data frame that Python can read. A tidymodels result is one
    too.
    """
    try:
        return ".metrics" not in files.read_table(spec.data, {}, read_options(spec)).names
    except InputError:
        return False
