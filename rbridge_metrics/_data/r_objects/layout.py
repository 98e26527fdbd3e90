"""Saved models as the rows and arguments that `evaluate` would have been given."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics._data.r_objects.model import SAVE_PREDICTIONS, SavedModel, probability_column
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Note, Origin
from rbridge_metrics._errors import InputError, listed, option, quoted

_OWNERS = {"caret": "caret's", "tidymodels": "tidymodels'"}


@dataclass(frozen=True)
class SavedRows:
    request: Request
    origin: Origin
    notes: tuple[Note, ...]
    positive_because: str | None


def lay_out(request: Request, models: list[SavedModel]) -> SavedRows:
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
    cuts_anew = request.threshold is not None and is_scored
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
    settings |= {"levels": list(first.levels)} if first.levels else {"task": "regression"}
    because = None
    if len(first.levels) == 2 and request.positive is None:
        if first.event is None or any(model.event != first.event for model in models):
            raise InputError(
                f"The saved metrics do not show one event class. Pass {option('positive')}, as one "
                f"of {listed(first.levels)}."
            )
        settings["positive"] = first.event
        place = "first" if first.event == first.levels[0] else "second"
        because = f"{_OWNERS[first.package]} event, the {place} level"
    notes = [note for model in models for note in model.notes] + _without_predictions(models)
    origin = _origin(Path(request.data).expanduser(), models, "id" in frame)
    return SavedRows(replace(request, **settings), origin, tuple(notes), because)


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


def _without_predictions(models: list[SavedModel]) -> list[Note]:
    bare = [model for model in models if "id" not in model.rows]
    if not bare:
        return []
    message = (
        f"No predictions were saved for {listed([model.name for model in bare])}, only the "
        "confusion table of each resample. So there are no curves and no measures of scores. "
        + "".join(map(_own_figures, bare))
        + SAVE_PREDICTIONS["caret"]
    )
    held_out = ([row for fold in model.held_out for row in fold] for model in models)
    repeats = (
        "Rows were held out more than once, and the tables count each time as a new row. So the "
        "intervals are too narrow and meet no gate, and the p-values are too small."
    )
    has_repeats = any(len(set(rows)) < len(rows) for rows in held_out)
    return [("no_saved_predictions", message), *[("repeats_without_id", repeats)] * has_repeats]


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
