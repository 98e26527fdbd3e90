"""Have R recompute an evaluation, cell by cell."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from rbridge_metrics import _r
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.problem import Predictions
from rbridge_metrics._core.summaries import present
from rbridge_metrics._data.sample import Cell, Dataset, Sample
from rbridge_metrics._parity import derived, details, figures
from rbridge_metrics._parity.asking import RowsInR, expanded
from rbridge_metrics._parity.judging import Check, Row
from rbridge_metrics._progress import announce
from rbridge_metrics._results import tables
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import Parity
from rbridge_metrics._tasks import REGISTRY


def check(dataset: Dataset, evaluation: Evaluation, everything: bool = False) -> Parity:
    """What is compared is what the evaluation holds, and so what a report prints."""
    announce("Starting R")
    versions = _r.versions()
    printed: dict[tuple[str, Cell], list[Any]] = defaultdict(list)
    for figure in tables.records(evaluation.metrics[evaluation.metrics["scope"] != "fold_mean"]):
        printed[figure.model, Cell(figure.split, figure.group, figure.fold)].append(figure)
    judged: list[Row] = []
    drop_ins = everything and dataset.reduction is None
    for sample in dataset.samples:
        for done, (cell, rows) in enumerate(sample.cells(), start=1):
            announce(f"R is recomputing table {done:,}")
            judged += _check_cell(evaluation, cell, expanded(rows), printed, drop_ins)
    first = dataset.samples[0]
    means = derived.fold_mean_checks(evaluation.metrics, judged, _error_scale(first))
    judged += _settle(RowsInR(first.take(np.arange(1)), next(iter(first.models)), 0.95), means)
    judged += derived.caret_results(evaluation, dataset.origin)
    return Parity(tables.from_rows("parity", judged), versions)


def needs_rows(measure: Measure, model: Predictions) -> bool:
    """Whether an engine, rather than the rows at hand, gave the figure."""
    return model.moments is not None or (measure.summary == "losses" and model.losses is not None)


def _why_not_asked(measure: Measure, rows: RowsInR) -> str:
    if needs_rows(measure, rows.model):
        return "It needs the rows; R checks it on a sample."
    if measure.independent_rows_only and not rows.sample.is_independent:
        return "R's test would ignore the weights or the repeated subjects."
    return ""


def _check_cell(
    evaluation: Evaluation,
    cell: Cell,
    sample: Sample,
    printed: dict[tuple[str, Cell], list[Any]],
    everything: bool,
) -> list[Row]:
    setup, judged = evaluation._setup, []
    for name in sample.models:
        rows, own = RowsInR(sample, name, setup.conf_level), printed[name, cell]
        keys = {"model": name, **cell._asdict(), "scope": "pooled"}
        excuses = [_why_not_asked(REGISTRY[each.measure], rows) for each in own]
        judged += [
            figures.estimate_claim(each, 1.0).unasked(excuse)
            for each, excuse in zip(own, excuses, strict=True)
            if excuse
        ]
        own = [each for each, excuse in zip(own, excuses, strict=True) if not excuse]
        judged += figures.check_estimates(rows, own, _error_scale(sample))
        checks = list(figures.interval_checks(rows, own))
        if cell.group is None and cell.fold is None:
            checks += details.confusion_checks(rows, evaluation, keys)
        if cell == Cell(setup.test_split) and not sample.is_in_blocks:
            checks += details.detail_checks(rows, evaluation, keys)
            checks += derived.comparison_checks(rows, evaluation, keys, judged)
        judged += _settle(rows, checks)
        if everything and cell == Cell(setup.test_split):
            from rbridge_metrics._parity.drop_ins import drop_in_rows

            judged += drop_in_rows(rows, keys)
    return judged


def _settle(rows: RowsInR, checks: Iterable[Check | Row]) -> Iterator[Row]:
    """Ask R all the questions at once; rows that are settled already pass through."""
    checks = list(checks)
    answers = iter(rows.ask([each[1] for each in checks if isinstance(each, tuple)]))
    for each in checks:
        yield each[0].judged(each[1].code, next(answers)) if isinstance(each, tuple) else each


def _error_scale(sample: Sample) -> float:
    if sample.problem.task != "regression":
        return 1.0
    errors = (present(model.predicted) - sample.truth for model in sample.models.values())
    return max(float(np.abs(error).mean()) for error in errors)
