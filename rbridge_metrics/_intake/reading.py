"""`read`: the one way from the arguments to a `Dataset`, whatever form the rows have."""

from dataclasses import replace

from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake.assembling import assemble
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.gather import gather, is_path
from rbridge_metrics._intake.matrix import from_matrix
from rbridge_metrics._intake.saved_models import from_r_objects
from rbridge_metrics._io.frames import is_lazy
from rbridge_metrics._io.r_objects import is_r_file
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import Spec


def read(spec: Spec) -> Dataset:
    """Read rows through an engine, from a matrix, from columns, or else from models
    that R saved.
    """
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
