"""Paired differences between models on the same rows."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits, figures
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure import Measure, NoInterval
from rbridge_metrics._core.problem import Problem
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._errors import listed, quoted
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._intervals import closed_forms as inference
from rbridge_metrics._results import tables
from rbridge_metrics._tasks import REGISTRY

Test = tuple[Any, Any, float, str | None]  # low, high, p-value, method


def _by_delong(measure: Measure, sample: Sample) -> bool:
    return measure.name == "auc" and sample.problem.task == "binary" and sample.is_independent


def _by_mcnemar(measure: Measure, sample: Sample) -> bool:
    return measure.name in ("accuracy", "error_rate") and sample.is_independent


def is_compared(measure: Measure, problem: Problem) -> bool:
    return (
        measure.better is not None
        and not isinstance(measure.interval, NoInterval)
        and figures.headline_slot(measure, problem) is not None
    )


def needs_replicates(measure: Measure, sample: Sample) -> bool:
    has_own_test = _by_delong(measure, sample) or _by_mcnemar(measure, sample)
    return len(sample.models) > 1 and is_compared(measure, sample.problem) and not has_own_test


def compare(cell: CellFigures) -> pd.DataFrame:
    """Every later model minus every earlier one, Holm-adjusted within each measure."""
    parts = []
    for measure in REGISTRY.values():
        models = [name for name in cell.sample.models if measure in cell.measures[name]]
        if len(models) > 1 and is_compared(measure, cell.sample.problem):
            part = tables.from_rows("comparisons", _pairs(cell, measure, models))
            parts.append(part.assign(p_adjusted=inference.holm(part["p_value"].to_numpy())))
    return tables.stack("comparisons", parts)


def _pairs(cell: CellFigures, measure: Measure, models: list[str]) -> Iterator[dict[str, Any]]:
    sample = cell.sample
    slot = figures.headline_slot(measure, sample.problem)
    counts = np.ones(len(sample)) if sample.counts is None else sample.counts
    by_delong = _by_delong(measure, sample)
    placements = {name: _placements(cell, name) for name in models if by_delong}
    for baseline, model in combinations(models, 2):
        ours, theirs = ((name, measure.name) for name in (model, baseline))
        difference = float(cell.estimates[ours][slot] - cell.estimates[theirs][slot])
        test: Test = (np.nan, np.nan, np.nan, None)
        if np.isnan(difference):
            pass
        elif by_delong:
            gap = placements[model] - placements[baseline]
            test = _delong(difference, gap, cell.summaries[model].rows.event, counts, cell.level)
        elif _by_mcnemar(measure, sample):
            test = _mcnemar(sample, model, baseline, measure, counts, cell.level)
        elif ours in cell.replicates:
            drawn = cell.replicates[ours][:, slot] - cell.replicates[theirs][:, slot]
            test = _bootstrap(difference, drawn, cell)
        names = {"model": model, "baseline": baseline, "measure": measure.name}
        results = dict(zip(("low", "high", "p_value", "method"), test, strict=True))
        yield names | results | {"difference": difference}


@np.errstate(invalid="ignore", divide="ignore")
def _placements(cell: CellFigures, model: str) -> Floats:
    summaries = cell.summaries[model]
    ranking, step = summaries.ranking, summaries.rows.sorted_scores.step
    return np.where(summaries.rows.event, ranking.share_below(step), ranking.share_above(step))


def _student(difference: float, error: float, degrees: float, method: str, level: float) -> Test:
    # Models that agree row by row differ only by rounding, which is no evidence.
    difference, error = (0.0, 0.0) if max(abs(difference), error) < 1e-15 else (difference, error)
    low, high = inference.student_interval(difference, error, level, degrees)
    return float(low), float(high), inference.student_p_value(difference, error, degrees), method


def _delong(difference: float, gap: Floats, event: Any, counts: Floats, level: float) -> Test:
    classes = [(gap[rows], counts[rows]) for rows in (event, ~event)]
    variance = sum(inference.variance_of_mean([each], difference) for each in classes)
    return _student(difference, float(np.sqrt(variance)), np.inf, "DeLong", level)


def _mcnemar(
    sample: Sample, model: str, baseline: str, measure: Measure, counts: Floats, level: float
) -> Test:
    ours, theirs = (sample.models[name].predicted == sample.truth for name in (model, baseline))
    if measure.better == "lower":
        ours, theirs = ~ours, ~theirs
    only = float(counts[ours & ~theirs].sum()), float(counts[theirs & ~ours].sum())
    low, high = inference.paired_proportions(*only, sample.n, level)
    return float(low), float(high), inference.mcnemar_p_value(*only), "McNemar"


def _bootstrap(difference: float, drawn: Floats, cell: CellFigures) -> Test:
    """For a difference of means this is the paired t test, which holds with few subjects too."""
    defined, units = drawn[~np.isnan(drawn)], cell.sample.subject_count or cell.sample.n
    if len(defined) < len(drawn) / 2 or units < 2:
        return np.nan, np.nan, np.nan, None
    error = float(defined.std(ddof=1) * np.sqrt(units / (units - 1)))
    return _student(difference, error, units - 1, f"paired {cell.bootstrap_method}", cell.level)


def conclude(
    comparisons: pd.DataFrame, estimates: dict[str, float], measure: Measure, level: float
) -> str | None:
    """Whether the best-looking model is really better, in a sentence."""
    pairs = tables.records(tables.where(comparisons, measure=measure.name).dropna())
    if not pairs:
        return None
    tested = {name: estimates[name] for pair in pairs for name in (pair.baseline, pair.model)}
    best = (max if measure.better == "higher" else min)(tested, key=tested.__getitem__)
    against = {
        (pair.baseline if pair.model == best else pair.model): pair
        for pair in pairs
        if best in (pair.model, pair.baseline)
    }
    beaten = [name for name, pair in against.items() if pair.p_adjusted < 1 - level]
    level_with = [name for name in against if name not in beaten]
    title = measure.title if measure.title.isupper() else measure.title.lower()
    if len(pairs) == 1:
        (pair,) = pairs
        sign = 1 if pair.model == best else -1
        ends = sorted((sign * pair.low, sign * pair.high))
        evidence = (
            f"{title} difference {digits.figure(sign * pair.difference + 0.0)}, "
            f"{digits.percent(level)} interval {digits.span(*ends)}, "
            f"{digits.p_clause(pair.p_value)}"
        )
        if beaten:
            return f"{quoted(best)} is better than {listed(beaten)} ({evidence})."
        return f"{quoted(best)} and {listed(level_with)} are not distinguishable ({evidence})."
    if all(pair.p_adjusted >= 1 - level for pair in pairs):
        least = digits.p_clause(min(pair.p_adjusted for pair in pairs))
        return (
            f"The {len(tested)} models are not distinguishable by {title} on these rows "
            f"(smallest adjusted {least})."
        )
    claims = [f"is better than {listed(beaten, 4)}"] if beaten else []
    claims += [f"is not distinguishable from {listed(level_with, 4)}"] if level_with else []
    return f"{quoted(best)} has the best {title}; it {', but '.join(claims)} (Holm-adjusted tests)."
