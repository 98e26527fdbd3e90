"""The one way in: a Request becomes a validated Dataset."""

from dataclasses import replace

from rbridge_metrics._data import files, ready_made
from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.gather import gather
from rbridge_metrics._data.layout import lay_out
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._errors import InputError

_LAZY_FRAMES = ("DuckDBPyRelation", "LazyFrame")


def read(request: Request) -> Dataset:
    kind = type(request.data)
    if request.engine or kind.__name__ in _LAZY_FRAMES or kind.__module__.startswith("pyspark."):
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
    return assemble(request, gather(request, lay_out(request)))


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
