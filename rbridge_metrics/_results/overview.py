"""The main figures as a small table of text, for terminals and notebooks."""

from typing import Any

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._tasks import find


def main_figures(figures: list[Figure], setup: Setup) -> list[Figure]:
    """One for each model, cell and measure."""
    return [figure for figure in figures if figure.is_main(setup.positive)]


def all_rows(figures: list[Figure], setup: Setup) -> list[Figure]:
    """The figures of the test split as a whole, or of all rows when there is no split."""
    return where(figures, group=None, scope="pooled", split=setup.splits.main)


def title(row: Any) -> str:
    """Of any row that names a measure and an average."""
    return find(row.measure).title + (f" ({row.average})" if row.average else "")


def estimate(row: Figure) -> str:
    if row.about.is_p_value:
        return digits.p_value(row.estimate)
    return digits.within(row.estimate, row.low, row.high)


def cutoff(value: float, setup: Setup) -> str:
    return digits.cutoff(value, setup.about_task.get("low_is_positive", False))


def thresholds(setup: Setup) -> dict[str, float]:
    """By model, the threshold that turned its scores into classes."""
    chosen, found = setup.about_task.get("thresholds", {}), {}
    for model in setup.models:
        first = next(iter(chosen.get(model, ())), setup.threshold)
        is_cut = setup.classes_from.get(model) == "threshold" or not setup.levels
        if is_cut and first is not None:
            found[model] = first
    return found


def overview(figures: list[Figure], setup: Setup) -> pd.DataFrame:
    """Measures in rows and models in columns, each estimate with its interval."""
    table: dict[str, dict[str, str]] = {}
    for row in main_figures(all_rows(figures, setup), setup):
        interval = digits.span(row.low, row.high)
        table.setdefault(row.title, {})[row.model] = estimate(row) + (
            f" ({interval})" if interval else ""
        )
    return pd.DataFrame.from_dict(table, orient="index", columns=setup.models).fillna("")


def headline(figures: list[Figure], setup: Setup) -> str:
    """What was evaluated, in one line."""
    parts = [f"{setup.task.capitalize()}, {setup.rows_used:,} rows"]
    if setup.splits.main is not None:
        n = max(row.n for row in all_rows(figures, setup))
        parts.append(f'figures for the {n:,} marked "{setup.splits.main}"')
    if setup.positive is not None:
        parts.append(f'positive class "{setup.positive}"')
    if cuts := dict.fromkeys(cutoff(each, setup) for each in thresholds(setup).values()):
        parts.append("default " * setup.threshold_is_default + f"threshold {' / '.join(cuts)}")
    return ", ".join([*parts, f"{digits.percent(setup.conf_level)} intervals"])
