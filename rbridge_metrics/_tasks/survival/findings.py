"""Findings about follow-up and the score, and what page one says of the rows."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import counted, in_words, option
from rbridge_metrics._tasks.survival.summaries import horizon_of, timeline
from rbridge_metrics._tasks.survival.tables import fates_by_horizon, observed, units_by_horizon

FEW_EVENTS, FEW_AT_RISK = 50, 20
ASSUMPTION = "Censoring is taken to be independent of the outcome and of the score."


def about_follow_up(of: Summaries) -> Iterator[Note]:
    (fates, unit), has_horizon = units_by_horizon(of), "horizon" in of.rows.model
    if fates.events < FEW_EVENTS:
        events = counted(int(fates.events), "event") + " by the horizon" * has_horizon
        yield "few_events", f"With {events}, figures are very uncertain."
    if thin_follow_up(of):
        left = counted(int(fates.at_risk), f"{unit} is", f"{unit}s are")
        yield (
            "few_at_risk",
            f"At the horizon {left} still at risk, too few for the figures there. Pass an earlier "
            f"{option('horizon')}, or read the concordance alone.",
        )


def thin_follow_up(of: Summaries) -> str:
    """Why the intervals at the horizon cannot be trusted, or nothing."""
    fates, unit = units_by_horizon(of)
    if "horizon" not in of.rows.model or not fates.censored or fates.at_risk >= FEW_AT_RISK:
        return ""
    return (
        f"Fewer than {FEW_AT_RISK} {unit}s outlast the horizon and stand for the censored ones, so "
        "the interval may be too narrow."
    )


def about_score(of: Summaries) -> Iterator[Note]:
    model = of.rows.model
    if "horizon" not in model:
        yield (
            "no_horizon",
            f"Without a {option('horizon')} only the concordance can be given. Pass the time that "
            "the risks are for, to get the AUC, Brier score, calibration and net benefit.",
        )
    elif "is_probability" not in model:
        yield (
            "scores_not_probabilities",
            "The scores are not risks from 0 to 1, so Brier score, calibration and net benefit are "
            "skipped. To get them, pass each row's predicted risk of the event by the horizon.",
        )


def about_direction(main: dict[str, Figure]) -> Iterator[Note]:
    row = next((main[name] for name in ("c_index", "c_index_uno", "auc") if name in main), None)
    if row is not None and row.estimate < 0.5:
        yield (
            "score_looks_like_survival",
            f"{row.title} is {figure(row.estimate)}, worse than chance. The score must rise with "
            "the risk: if it is the chance of surviving, pass 1 minus it, and if it is a "
            f"predicted time, pass {option('low_is_positive')}.",
        )


def facts(of: Summaries) -> Iterator[tuple[str, str]]:
    fates, median = of[fates_by_horizon], observed(of).median()
    longest = _length(timeline(of.rows).times[-1])
    middle = "not reached" if np.isnan(median) else _length(median)
    yield "Follow-up", f"Median {middle} (reverse Kaplan-Meier); longest {longest}"
    ends = [
        f"{fates.events:,.0f} had the event",
        *([f"{fates.competing:,.0f} a competing event"] if fates.competing else []),
        f"{fates.censored:,.0f} {'was' if fates.censored == 1 else 'were'} censored",
    ]
    if "horizon" in of.rows.model:
        ends.append(f"{fates.at_risk:,.0f} were at risk beyond it")
        yield "Horizon", f"{_length(horizon_of(of.rows))}. By then {in_words(ends)}."
    else:
        yield "Outcomes", in_words(ends)
    yield "Assumption", ASSUMPTION


def _length(time: float) -> str:
    return f"{time:,.0f}" if time >= 1000 else f"{time:.4g}"
