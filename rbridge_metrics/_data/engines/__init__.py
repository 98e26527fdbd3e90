"""DuckDB, Polars and Spark do the GROUP BY, and only summaries come back.

The summaries are rows with counts, which pass through the same validation and the same measures
as rows in memory do.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache

from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.engines import screening
from rbridge_metrics._data.engines.source import Source, engine_errors
from rbridge_metrics._data.gather import gather, is_path
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._data.sample import Dataset, Reduction
from rbridge_metrics._errors import InputError, counted, option
from rbridge_metrics._progress import announce

SAMPLE_ROWS = 20_000


def reduce(request: Request) -> Dataset:
    for name in ("id", "truth_in", "sheet"):
        if getattr(request, name) is not None:
            raise InputError(
                f"{option(name)} needs the rows in memory, so an engine cannot take it. Leave it "
                "out, or pass the data without an engine."
            )
    with engine_errors():
        opened = Source.open(request)
        announce(f"{opened.engine} is checking the rows")
        source, summarise = screening.task_of_rows(opened).in_engine(opened)
        announce(f"{source.engine} is summarising {source.rows:,} rows")
        dataset = _marked(summarise(source), engine=True)
        if source.lacks_outcomes and dataset.splits.baseline and dataset.stability_measures:
            filled = screening.with_outcomes_filled(replace(opened, splits=dataset.splits))
            filled, summarise_all = dataset.task.in_engine(filled)
            dataset = replace(dataset, scored=_marked(summarise_all(filled), engine=True))
    sample = replace(source, splits=dataset.splits).sample(SAMPLE_ROWS)
    dropped = f"{counted(source.dropped, 'row')} left out for missing values or zero weight."
    return replace(
        dataset,
        origin=source.origin,
        rows_dropped=source.dropped,
        notes=(*([("rows_dropped", dropped)] if source.dropped else []), *dataset.notes),
        reduction=Reduction(
            source.engine,
            cache(lambda: _marked(sample.load_rows(), sampled=True)),
            lambda: _marked(summarise(sample), engine=True),
            lambda: _in_memory(replace(request, engine=None)),
        ),
    )


def _marked(dataset: Dataset, **facts: bool) -> Dataset:
    samples = [
        replace(each, models={name: m.with_facts(**facts) for name, m in each.models.items()})
        for each in dataset.samples
    ]
    return replace(dataset, samples=samples)


def _in_memory(request: Request) -> Dataset | None:
    with suppress(InputError):
        if is_path(request.data):
            return assemble(request, gather(request, assign_roles(request)))
    return None
