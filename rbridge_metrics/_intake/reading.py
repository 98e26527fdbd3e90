"""`read`: the one way from the arguments to a `Dataset`, whatever form the rows have."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.assembling import assemble, assemble_at_each_horizon
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.gather import gather, is_path
from rbridge_metrics._intake.matrix import from_matrix
from rbridge_metrics._intake.saved_models import from_r_objects
from rbridge_metrics._io.frames import is_lazy
from rbridge_metrics._io.r_objects import is_r_file
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import Spec, as_list, require_number

MOST_HORIZONS = 100


def read(spec: Spec) -> Dataset:
    """Read rows through an engine, from a matrix, from columns, or else from models
    that R saved.
    """
    if spec.engine or is_lazy(spec.data):
        if spec.imputation is not None:
            raise InputError(
                f"{option('imputation')} needs the rows in memory. Collect them, and leave out "
                f"{option('engine')}."
            )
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


def read_at_each_horizon(spec: Spec) -> list[Dataset]:
    """Return the rows as a dataset for each horizon in rising order, or else as the only one."""
    if spec.horizon is None:
        return [read(spec)]
    horizons = _horizons(spec.horizon)
    spec = replace(spec, horizon=horizons[0])
    if len(horizons) == 1 or spec.engine or is_lazy(spec.data):  # an engine refuses follow-up
        return [read(spec)]
    spec = replace(spec, horizons=tuple(map(float, horizons)))
    return assemble_at_each_horizon(spec, gather(spec, assign_roles(spec)))


def _horizons(given: Any) -> list[Any]:
    """Return the argument `horizon` as a list of different numbers."""
    horizons = as_list(given)
    if isinstance(given, set | Mapping) or not 0 < len(horizons) <= MOST_HORIZONS:
        raise InputError(f"{option('horizon')} must be a time, or list up to {MOST_HORIZONS}.")
    for horizon in horizons:
        require_number("horizon", horizon, optional=False)
    if len(set(horizons)) < len(horizons):
        raise InputError(f"{option('horizon')} lists a time twice. List each once.")
    return horizons
