"""Lets DuckDB, Polars or Spark summarise the rows, so that only summaries come back.

`engine_counts.py` summarises classes, and `engine_sums.py` a regression.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import narwhals as nw

from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.assembling import assemble
from rbridge_metrics._intake.backends import collect
from rbridge_metrics._intake.dataset import Dataset, Reduction
from rbridge_metrics._intake.engine_counts import by_counts, with_model_fields
from rbridge_metrics._intake.engine_sums import by_sums
from rbridge_metrics._intake.gather import gather, is_path
from rbridge_metrics._intake.lazy_rows import LazyRows, engine_errors
from rbridge_metrics._intake.other_columns import ROW_NUMBERS
from rbridge_metrics._intake.screening import task_of_rows, with_outcomes_filled
from rbridge_metrics._phrases import option, quoted
from rbridge_metrics._progress import announce
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Task

SAMPLE_ROWS = 20_000  # for what needs the rows themselves: charts, and R's check of the summaries


def _refuse_repeated_cases(spec: Spec, names: tuple[Any, ...]) -> None:
    """Refuse row numbers that repeat. In memory they are the id, but an engine takes none."""
    row = next((name for name in ROW_NUMBERS if name in names), None)
    if row is None:
        return
    source = LazyRows.open(replace(spec, id=row))
    within = ("id", "model", "split", "by")
    keys = {source.plain[name] for argument, name in source.roles if argument in within}
    times = source.frame.group_by(*keys).agg(times=nw.len())
    if collect(times.select(nw.col("times").max()))["times"].iloc[0] > 1:
        raise InputError(
            f"The column {quoted(row)} shows that cases occur several times, and an engine would "
            "count each time as a new case. Evaluate these rows in memory."
        )


def summarised_by_engine(spec: Spec) -> Dataset:
    """Return a dataset whose samples are an engine's summaries of the rows."""
    for name in ("id", "truth_in", "sheet"):
        if getattr(spec, name) is not None:
            raise InputError(
                f"{option(name)} needs the rows in memory, so an engine cannot take it. Leave it "
                "out, or pass the data without an engine."
            )
    with engine_errors():
        opened = LazyRows.open(spec)
        announce(f"{opened.engine} is checking the rows")
        _refuse_repeated_cases(spec, opened.names)
        source, summarise = _prepared(task_of_rows(opened), opened)
        announce(f"{source.engine} is summarising {source.rows:,} rows")
        dataset = summarise(source)
        if source.lacks_outcomes and dataset.splits.baseline and dataset.stability_measures:
            filled = with_outcomes_filled(replace(opened, listing=dataset.listing))
            filled, summarise_all = _prepared(type(dataset.task), filled)
            dataset = replace(dataset, scored=summarise_all(filled))
    sample = replace(source, listing=dataset.listing).sample(SAMPLE_ROWS)
    notes = dataset.notes
    if source.dropped:
        notes = (Note("rows_dropped", "in_engine", rows=source.dropped), *notes)
    return replace(
        dataset,
        origin=source.origin,
        rows_dropped=source.dropped,
        notes=notes,
        reduction=Reduction(
            engine=source.engine,
            raw_sample=cache(lambda: with_model_fields(sample.load_rows(), is_subsample=True)),
            reduced_sample=lambda: summarise(sample),
            in_memory=lambda: _in_memory(replace(spec, engine=None)),
        ),
    )


def _prepared(task: type[Task], source: LazyRows) -> tuple[LazyRows, Callable[[LazyRows], Dataset]]:
    """Return the screened rows, and the function that summarises them or a sample of them."""
    if task.by_engine is None:
        raise InputError(
            f"An engine cannot summarise the rows of a {task.name} task. Pass them in memory."
        )
    if task.by_engine == "sums" and source.spec.grade is not None:
        raise InputError(
            f"The pools of {option('grade')} need the rows in memory, without an engine."
        )
    return {"counts": by_counts, "sums": by_sums}[task.by_engine](source)


def _in_memory(spec: Spec) -> Dataset | None:
    """Return the same file as it is read without an engine, if it is one and can be."""
    with suppress(InputError):
        if is_path(spec.data):
            return assemble(spec, gather(spec, assign_roles(spec)))
    return None
