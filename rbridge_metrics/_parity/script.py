"""Writes the R script that is attached to a report, and that recomputes its main figures from the
file.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate, class_or_average_of, where
from rbridge_metrics._core.pooling import RUBIN, RUBIN_ON_LIMITS
from rbridge_metrics._core.predictions import present
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import DELTA, RESAMPLED
from rbridge_metrics._parity.asking import definitions, r_source, subset_codes
from rbridge_metrics._parity.copies import mean_code, rubin_code
from rbridge_metrics._parity.intervals import interval_code
from rbridge_metrics._parity.script_input import r_can_read, reading_lines
from rbridge_metrics._r.wire import literal
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.horizons import at_each_horizon
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._tasks.base import RCalls, Sample, Subset

_DEFINED_NAME = re.compile(r"^([\w.]+) <- ", re.MULTILINE)
_CALLED_NAME = re.compile(r"([\w.]+)\(")

_BEGINNING = """\
# Recomputes the report's main figures in R, and fails if any differs.
# Run: Rscript recompute.R [FILE]

path <- c(commandArgs(trailingOnly = TRUE), {path})[1]
"""
_ENDING = """
print(results, row.names = FALSE)
if (!all(results$agrees)) stop("R does not reproduce every figure of the report.")
cat("R reproduces all", nrow(results), "figures.\\n")
"""


def script_for(dataset: Dataset) -> Callable[[EvaluationRecord], str] | None:
    """Return a function that writes the script, or None if R could not read the input.

    The script is written when it is asked for, so the function keeps only an outline of each
    sample, which is enough to tell what the rows are like.
    """
    if not r_can_read(dataset):
        return None
    samples = list(map(_outline_of, dataset.samples))
    outline = replace(dataset, samples=samples, scored=None, reduction=None)
    if dataset.scored:  # of which only the presence matters
        outline = replace(outline, scored=outline)
    return partial(_whole, outline)


def _outline_of(sample: Sample) -> Sample:
    """Return the first row, and that twice as one subject's if any subject has several."""
    without_ids = replace(sample, ids=None)
    if sample.subjects is None:
        return without_ids.take(np.arange(1))
    return replace(without_ids.take(np.zeros(2, dtype=np.intp)), ids=pd.Categorical([0, 0]))


def _whole(dataset: Dataset, evaluation: EvaluationRecord) -> str:
    """Return the script from its first line to its last."""
    name = dataset.origin.name
    path = literal(name if name and name.isprintable() else "predictions.csv")
    return _BEGINNING.format(path=path) + body(dataset, evaluation, is_attached=True) + _ENDING


def body(
    dataset: Dataset, evaluation: EvaluationRecord, is_attached: bool, with_figures: bool = True
) -> str:
    """Return the R code that reads the file at `path`, and leaves its comparisons in `results`.

    The live check runs this too. The script that `is_attached` to a report names no group, and uses
    the calls that an R user would type where it can.
    """
    samples = {model: sample for sample in dataset.samples for model in sample.models}
    is_stacked = "model" in dataset.columns
    cells = [{"model": number} if is_stacked else {} for number in range(1, len(samples) + 1)]
    facts = [
        sample.task.r_calls(sample, model).facts(from_file=True)
        for model, sample in samples.items()
    ]
    lines = [
        *reading_lines(dataset, names_groups=not is_attached),
        "invisible(list2env(keep_complete(), environment()))",
        f"models <- {literal(list(samples))}",
        f"cells <- {_r_list(cells)}",
        f"facts <- {_r_list(facts)}",
        f"level <- {literal(evaluation.setup.conf_level)}",
        'ends <- c("low", "high")',
        "results <- NULL",
    ]
    # The script keeps only complete rows, and a pending period's stability rests on others.
    left_out = dataset.stability_measures if dataset.scored else set()
    if with_figures:
        for at_horizon in at_each_horizon(evaluation):
            horizon = at_horizon.setup.about_task.get("horizon")
            more = f", more = {_r_list({'horizon': horizon})}" if dataset.horizons else ""
            for number, (model, sample) in enumerate(samples.items(), start=1):
                split = _r_list(subset_codes(sample, Subset(dataset.splits.main)))
                lines.append(f"\nuse_rows(rows_of({number}, c(cells[[{number}]], {split}){more}))")
                lines.append(f"model <- models[{number}]")
                lines += _comparisons(sample.copies()[0], model, at_horizon, left_out, is_attached)

    code = "\n".join(lines)
    calls = dataset.task.r_calls
    from_packages = [
        f"{name} <- function(...) {package}::{name}(...)"
        for name, package in calls.packages.items()
    ]
    library = "\n\n".join([definitions(calls), r_source("script.R"), *from_packages])
    return f"\n{_needed(library, code + ' rows_of()')}\n\n{code}\n"


def _r_list(value: Any) -> str:
    """Return R code for a value, in which mappings and lists become lists."""
    if isinstance(value, dict):
        items = [f"{name} = {_r_list(item)}" for name, item in value.items()]
        return f"list({', '.join(items)})"
    if isinstance(value, list):
        return f"list({', '.join(map(_r_list, value))})"
    if isinstance(value, np.ndarray):
        values = literal(value.ravel("F").tolist())
        return values if value.ndim == 1 else f"matrix({values}, {len(value)})"
    return str(value).upper() if isinstance(value, bool) else literal(value)


def _comparisons(
    sample: Sample, model: str, evaluation: EvaluationRecord, left_out: set[str], is_attached: bool
) -> Iterator[str]:
    """Yield a line that compares each of a model's main figures with R's, and a
    headline's limits.
    """
    setup, calls = evaluation.setup, sample.task.r_calls(sample, model)
    for figure in where(main_figures(all_rows(evaluation.figures, setup), setup), model=model):
        measure = sample.task.measures[figure.measure]
        if figure.measure in left_out or (
            measure.independent_rows_only and np.isnan(figure.estimate)
        ):
            continue
        if sample.counts is not None and not measure.r.takes_counts:  # the script repeats no rows
            continue
        code = calls.figure(measure.r.plain, measure, class_or_average_of(figure, sample.task))
        if setup.imputations:
            code = mean_code(code, measure)
        title = f"{figure.measure} {figure.average}" if figure.average else figure.measure
        if setup.horizons and figure.horizon is not None:
            title += f" at {figure.horizon:.10g}"
        # The last argument of `compare`, which is the tolerance near 0.
        floor = ", 1e-12 * mean(abs(predicted - truth))" if measure.in_outcome_units else ""
        yield f"compare({literal(title)}, {literal(figure.estimate)}, {code}{floor})"
        if figure.measure in setup.shown["headlines"] and figure.method:
            yield from _interval(calls, figure, title, floor, is_attached)


def _interval(
    calls: RCalls, figure: Estimate, title: str, floor: str, is_attached: bool
) -> Iterator[str]:
    """Yield the line that compares a figure's limits with R's, if the script can recompute them."""
    name, limits = literal(title), literal([figure.low, figure.high])
    if figure.method in (RUBIN, RUBIN_ON_LIMITS):
        rubin = rubin_code(calls, figure)
        if rubin and calls.sample.counts is None:
            yield f"compare(paste({name}, ends), {limits},\n  {rubin}$conf.int{floor})"
        return

    code, _ = interval_code(calls, figure)
    if is_attached and (usual := _usual_call(calls.sample, figure)):
        code, floor = usual, ", 1e-6"  # glm and coxph stop about that near their optimum
    if figure.method in RESAMPLED:
        if is_attached:  # it lacks our random numbers, so it only shows R's own limits
            yield f"resample({name}, {limits}, {code})"
    elif figure.method == DELTA or calls.sample.counts is None:  # it does not repeat rows
        yield f"compare(paste({name}, ends), {limits},\n  {code}{floor})"


def _usual_call(sample: Sample, figure: Estimate) -> str:
    """Return a package's own call for an interval, if the rows are plain enough for it.

    They must be independent, with nothing noted or left out, and no limit cut off at the range.
    """
    measure = sample.task.measures[figure.measure]
    is_plain = sample.is_independent and sample.counts is None and not figure.note
    is_within_range = measure.range[0] < figure.low and figure.high < measure.range[1]
    if not (is_plain and is_within_range):
        return ""
    if figure.method == DELTA:
        return present(measure.delta).usual_r
    forms = where(measure.closed_forms, method=figure.method)
    return forms[0].usual_r if forms else ""


def _needed(library: str, code: str) -> str:
    """Return the definitions that some R code calls, directly or not, so that the script is short.

    Each paragraph of the library defines one name, and a later one replaces an earlier.
    """
    paragraphs = {}
    for paragraph in library.split("\n\n"):
        if defined := _DEFINED_NAME.search(paragraph):
            paragraphs[defined[1]] = paragraph.strip()

    needed: set[str] = set()
    to_read = [code]
    while to_read:
        called = set(_CALLED_NAME.findall(to_read.pop())) & paragraphs.keys()
        to_read += [paragraphs[name] for name in called - needed]
        needed |= called
    return "\n\n".join(paragraph for name, paragraph in paragraphs.items() if name in needed)
