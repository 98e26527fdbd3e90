"""The one way in: a Request becomes a validated Dataset."""

from dataclasses import replace

from rbridge_metrics._data import files, ready_made
from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.gather import gather, is_path
from rbridge_metrics._data.request import Request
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
    if request.truth is None and ready_made.may_be_train(request):
        try:
            files.read_table(request.data, {})
        except InputError:  # only R can read a fitted model
            return _read_train(request)
    if request.truth is None and is_path(request.data) and str(request.data).endswith(".json"):
        raise InputError(
            f"For predictions, name the {option('truth')}. A saved evaluation is opened by "
            "`rbridge report`, or by load in Python."
        )
    return assemble(request, gather(request, assign_roles(request)))


def _read_train(request: Request) -> Dataset:
    found = ready_made.from_train(request)
    if found is None:
        raise InputError(
            f"{request.data} holds neither a data frame nor caret train objects. Save one of those."
        )
    long, origin, notes = found
    dataset = read(long)
    dataset = replace(dataset, origin=origin, notes=(*dataset.notes, *notes))
    if dataset.problem.task == "binary" and request.positive is None:
        return replace(dataset, positive_because="caret's event, the first level")
    return dataset
