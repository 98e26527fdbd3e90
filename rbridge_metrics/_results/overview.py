"""The main figures as a small table of text, for terminals and notebooks."""

from typing import Any

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._results.tables import records, where
from rbridge_metrics._tasks import REGISTRY


def main_figures(metrics: pd.DataFrame, setup: Setup) -> pd.DataFrame:
    """One row per model, cell and measure: the whole, the positive class or the macro average."""
    if setup.positive is None:
        main = metrics["label"].isna() & (
            metrics["average"].isna() | (metrics["average"] == "macro")
        )
    else:
        main = metrics["average"].isna() & (
            metrics["label"].isna() | (metrics["label"] == setup.positive)
        )
    return metrics[main]


def all_rows(metrics: pd.DataFrame, setup: Setup) -> pd.DataFrame:
    """The figures of the test split as a whole, or of all rows when there is no split."""
    return where(metrics, split=setup.test_split, group=None, scope="pooled")


def title(row: Any) -> str:
    return REGISTRY[row.measure].title + (f" ({row.average})" if row.average else "")


def estimate(row: Any) -> str:
    if abs(row.estimate) < 1e-5 * (row.high - row.low):
        return digits.figure(0.0)  # not 2.58e-14
    return (digits.p_value if REGISTRY[row.measure].is_p_value else digits.figure)(row.estimate)


def overview(metrics: pd.DataFrame, setup: Setup) -> pd.DataFrame:
    """Measures in rows and models in columns, each estimate with its interval."""
    table: dict[str, dict[str, str]] = {}
    for row in records(main_figures(all_rows(metrics, setup), setup)):
        interval = digits.span(row.low, row.high)
        table.setdefault(title(row), {})[row.model] = estimate(row) + (
            f" ({interval})" if interval else ""
        )
    return pd.DataFrame.from_dict(table, orient="index", columns=setup.models).fillna("")


def headline(metrics: pd.DataFrame, setup: Setup) -> str:
    """What was evaluated, in one line."""
    parts = [f"{setup.task.capitalize()}, {setup.rows_used:,} rows"]
    if setup.test_split is not None:
        n = all_rows(metrics, setup)["n"].max()
        parts.append(f'figures for the {n:,} marked "{setup.test_split}"')
    if setup.positive is not None:
        parts.append(f'positive class "{setup.positive}"')
    if "threshold" in setup.classes_from.values() and setup.threshold is not None:
        parts.append(f"threshold {digits.cutoff(setup.threshold)}")
    return ", ".join([*parts, f"{digits.percent(setup.conf_level)} intervals"])
