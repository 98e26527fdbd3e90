"""The one way in: a Request becomes a validated Dataset."""

from dataclasses import replace

from rbridge_metrics._data import ready_made
from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.gather import gather, is_path
from rbridge_metrics._data.r_objects.reading import is_r_file
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.reticulate import lost_names
from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._errors import InputError, option

_LAZY_FRAMES = ("DuckDBPyRelation", "LazyFrame")


def is_lazy(data: object) -> bool:
    return type(data).__name__ in _LAZY_FRAMES or type(data).__module__.startswith("pyspark.")


def read(request: Request) -> Dataset:
    if request.engine or is_lazy(request.data):
        from rbridge_metrics._data.engines import reduce

        return reduce(request)
    if request.truth_in is not None:
        request, origin = ready_made.from_matrix(request)
        return replace(read(request), origin=origin)
    if request.truth is None and is_path(request.data) and str(request.data).endswith(".json"):
        raise InputError(
            f"For predictions, name the {option('truth')}. A saved evaluation is opened by "
            "`rbridge report`, or by load in Python."
        )
    try:
        gathered = gather(request, assign_roles(request))
    except InputError:
        saved = ready_made.from_r_objects(request) if is_r_file(request.data) else None
        if saved is None:
            raise
    else:
        return assemble(request, replace(gathered, notes=gathered.notes + lost_names(request)))
    dataset = read(saved.request)
    return replace(
        dataset,
        origin=saved.origin,
        notes=(*dataset.notes, *saved.notes),
        positive_because=saved.positive_because or dataset.positive_because,
    )
