"""DuckDB, Polars and Spark do the GROUP BY, and only summaries come back.

The summaries are rows with counts, which pass through the same validation and the same measures
as rows in memory do.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from rbridge_metrics._data.engines import regression
from rbridge_metrics._data.engines.classes import Outline
from rbridge_metrics._data.engines.source import Source, engine_errors, in_memory, open_source
from rbridge_metrics._data.gather import gather
from rbridge_metrics._data.layout import lay_out
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Dataset, Reduction
from rbridge_metrics._data.task import is_regression
from rbridge_metrics._errors import InputError, option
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
        source = open_source(request, lay_out(request))
        glance = in_memory(request, source.glance())
        is_numeric = is_regression(glance, gather(glance, lay_out(glance)).columns)
        announce(f"{source.engine} is checking the rows")
        source = source.complete(is_numeric)
        summarise: Callable[[Request, Source], Dataset] = regression.summarise
        if is_numeric:
            request = replace(request, task="regression")
        else:
            outline = Outline.of(request, source)
            request, summarise = outline.settled(request), outline.summarise
        announce(f"{source.engine} is summarising {source.rows:,} rows")
        dataset = summarise(request, source)

    def sample() -> Source:
        return source.sample(SAMPLE_ROWS)

    raw_sample = cache(lambda: sample().raw(request))
    return replace(
        dataset,
        origin=source.origin,
        rows_dropped=source.dropped,
        notes=(*source.notes, *dataset.notes),
        reduction=Reduction(source.engine, raw_sample, lambda: summarise(request, sample())),
    )
