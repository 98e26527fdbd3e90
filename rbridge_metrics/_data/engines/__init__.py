"""DuckDB, Polars and Spark do the GROUP BY, and only summaries come back.

The summaries are rows with counts, which pass through the same validation and the same measures
as rows in memory do.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from rbridge_metrics._data.engines import screening
from rbridge_metrics._data.engines.source import Source, engine_errors
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Dataset, Reduction
from rbridge_metrics._errors import InputError, counted, option
from rbridge_metrics._progress import announce
from rbridge_metrics._tasks.classes.engine import Outline
from rbridge_metrics._tasks.regression import engine as regression

SAMPLE_ROWS = 20_000


def reduce(request: Request) -> Dataset:
    for name in ("id", "truth_in", "sheet"):
        if getattr(request, name) is not None:
            raise InputError(
                f"{option(name)} needs the rows in memory, so an engine cannot take it. Leave it "
                "out, or pass the data without an engine."
            )
    with engine_errors():
        source = Source.open(request)
        announce(f"{source.engine} is checking the rows")
        is_numeric = screening.has_numeric_outcomes(source)
        source = screening.screened(source, is_numeric)
        announce(f"{source.engine} is summarising {source.rows:,} rows")
        summarise: Callable[[Source], Dataset]
        if is_numeric:
            request, summarise = replace(request, task="regression"), regression.summarise
        else:
            outline = Outline.of(source)
            if outline.dataset.problem.task == "regression":  # the first rows looked like classes
                return reduce(replace(request, task="regression"))
            request, summarise = replace(request, **outline.settled()), outline.summarise
        source = replace(source, request=request)
        dataset = summarise(source)
    sample = source.sample(SAMPLE_ROWS)
    dropped = f"{counted(source.dropped, 'row')} left out for missing values or zero weight."
    return replace(
        dataset,
        origin=source.origin,
        rows_dropped=source.dropped,
        notes=(*([("rows_dropped", dropped)] if source.dropped else []), *dataset.notes),
        reduction=Reduction(source.engine, cache(sample.load_rows), lambda: summarise(sample)),
    )
