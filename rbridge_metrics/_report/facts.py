"""The paragraph of page one that says what was evaluated, and on which rows."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct
from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._data.labels import is_logical, is_number
from rbridge_metrics._data.resampling import repeats_among
from rbridge_metrics._data.splits import HELD_OUT, Stage, stage_of
from rbridge_metrics._report.change_tables import previous_name
from rbridge_metrics._report.derived import (
    mean_predicted_risk,
    means_of,
    spread_of_folds,
)
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say

_PLAIN_MARKS = ("1", "true")  # of an event; they need no explaining


def facts(view: Selection, is_verdict_conditional: bool) -> Iterator[str]:
    """Yield the sentences. A conditional verdict has already said what kind the rows may be."""
    setup = view.setup
    yield _what_was_evaluated(view)
    if setup.subjects_from and not (setup.subject_word or setup.resampling or setup.imputations):
        yield view.say("facts.subjects", column=setup.subjects_from)
    yield from _rows_with_event(view)
    if view.has_periods and setup.splits.development:
        is_baseline = setup.splits.development == [setup.splits.reference]
        yield view.say(
            "facts.development", splits=setup.splits.development, is_baseline=is_baseline
        )
    if view.is_all_held_out(view.split):
        yield _rests_on_all(view)
    if not is_verdict_conditional:
        yield from _kind_of_rows(view)
    yield from _what_was_combined(view)
    if setup.positive is not None and setup.positive.casefold() not in _PLAIN_MARKS:
        yield view.say("facts.positive", positive=setup.positive)
    elif len(setup.levels) > 2:
        yield say("facts.classes", count=len(setup.levels))
    yield from _follow_up(view)
    yield from _means(view)
    yield from _folds(view)
    yield from _left_out_of_main_split(view)
    yield from _how_it_was_judged(view)


def _how_it_was_judged(view: Selection) -> Iterator[str]:
    """Yield the sentences on the scores' direction, given classes, a prevalence and weights."""
    setup = view.setup
    if setup.low_is_positive:
        are_all = setup.low_is_positive == setup.models
        yield say("facts.low_is_positive", models=setup.low_is_positive, are_all=are_all)
    if "predicted" in setup.classes_from.values() and view.shown("decision"):
        yield view.say("facts.given_classes", threshold=setup.threshold)
    if setup.prevalence is not None:
        yield view.say("facts.prevalence", prevalence=setup.prevalence)
    if setup.weighted:
        share = view.estimate(view.best_model, "prevalence") if _is_binary(view) else np.nan
        is_of_all = not (np.isnan(share) or setup.sizes_differ)
        yield view.say("facts.weights", share=digits.share(share) if is_of_all else None)


def _is_binary(view: Selection) -> bool:
    """Return whether the outcome is an event or its absence, with no time to it."""
    return view.setup.positive is not None and "statuses" not in view.setup.about_task


def _what_was_evaluated(view: Selection) -> str:
    setup = view.setup
    opening = say(
        "facts.opening",
        are_several=len(setup.models) > 1,
        models=[] if setup.models == [SOLE_MODEL] else setup.models,
        outcome=view.outcome,
    )
    if view.has_periods:
        return _in_periods(view, opening)
    if setup.sizes_differ:
        return view.say("facts.on_different_rows", opening=opening, split=view.main_split_name)

    size = view.size(view.split)  # its events are counted in the same unit as it is
    has_events = setup.positive is not None and not np.isnan(size.events)
    return view.say(
        "facts.on_sample",
        opening=opening,
        size=size,
        unit=view.unit,
        split=view.main_split_name,
        events=round(size.events) if has_events else None,
        share=digits.share(size.events / max(size.units, 1)) if has_events else None,
        outcomes_vary=setup.outcomes_vary,
    )


def _left_out_of_main_split(view: Selection) -> Iterator[str]:
    """Yield how many of the rows that were left out are of the split that page one is about."""
    setup, entry = view.setup, view.setup.roster.entry(view.split)
    has_a_row_for_each = setup.rows_per_case == 1 and not (setup.imputations or setup.sizes_differ)
    if setup.rows_dropped and view.split and entry and has_a_row_for_each:
        dropped = entry.n - view.size(view.split).rows
        if 0 <= dropped <= setup.rows_dropped:
            yield view.say(
                "facts.left_out",
                total=setup.rows_dropped,
                dropped=dropped,
                split=view.main_split_name,
            )


def _rows_with_event(view: Selection) -> Iterator[str]:
    """Yield the event rate of the rows, where it is not that of the subjects."""
    setup, events, size = view.setup, view.rows_with_event(view.split), view.size(view.split)
    if not (_is_binary(view) and setup.subjects) or setup.sizes_differ or np.isnan(events):
        return
    share = digits.share(events / size.rows)
    if setup.outcomes_vary or share != digits.share(size.events / size.units):
        yield view.say("facts.rows_with_event", events=round(events), share=share)


def _in_periods(view: Selection, opening: str) -> str:
    """Return the sentence on the periods, with their size in all where one count says it."""
    setup = view.setup
    size = view.size(HELD_OUT)
    has_one_size = bool(setup.splits.pooled) and not (setup.sizes_differ or setup.splits.pending)
    has_events = setup.positive is not None and not (setup.outcomes_vary or np.isnan(size.events))
    return view.say(
        "facts.in_periods",
        opening=opening,
        splits=setup.splits.held_out,
        is_in_order=bool(setup.splits.latest),
        unit=view.unit,
        units=size.units if has_one_size else None,
        rows=size.rows,
        events=round(size.events) if has_events else None,
    )


def _rests_on_all(view: Selection) -> str:
    """Return the sentence that the report's details are those of all held-out rows together."""
    setup = view.setup
    has_grades = any(map(setup.has_grades, setup.models))
    grades = "pools" if setup.positive is None else "grades"
    parts = {"models": len(setup.models) > 1, grades: has_grades, "subgroups": bool(setup.groups)}
    return view.say(
        "facts.rests_on_all",
        parts=[view.words(part) for part, exists in parts.items() if exists],
        together=view.main_split_name,
    )


def _what_was_combined(view: Selection) -> Iterator[str]:
    """Yield the sentences on centres, imputations and the previous evaluation."""
    setup = view.setup
    if setup.centres:
        yield view.say("facts.centres", count=len(setup.centres))
    if setup.imputations:
        yield _imputations(view)
    if setup.previous:
        yield say("facts.set_against", previous=previous_name(view))


def _imputations(view: Selection) -> str:
    """Return the sentence on the copies, with the most information that any headline lacks."""
    headlines = distinct(view.headlines, "measure")
    shares = [
        figure.missing_information
        for at_horizon in view.at_every_horizon
        for figure in at_horizon.whole
        if figure.measure in headlines and not np.isnan(figure.missing_information)
    ]
    return view.say(
        "facts.imputations", count=view.setup.imputations, most=max(shares, default=None)
    )


def may_be_fitted(view: Selection) -> bool:
    """Return whether nothing says that no model was fitted to the rows that are judged."""
    setup = view.setup
    if setup.rows_are is None:
        return not (view.split or view.labels("fold"))
    is_known = setup.splits.development or setup.is_declared_held_out or setup.resampling
    if is_known or setup.rows_are != "held out":
        return False
    labels = setup.splits.held_out
    return any(stage_of(label) in (None, Stage.UNCLEAR) for label in labels)


def _kind_of_rows(view: Selection) -> Iterator[str]:
    """Yield whether the rows are apparent, held out or resampled, unless the splits say so."""
    if may_be_fitted(view):
        yield view.say("kind_of_rows.no_development" if view.split else "kind_of_rows.unknown")
        return
    kind = view.setup.rows_are
    folds = view.labels("fold")
    if kind is None and folds:  # a file from an older release does not have the kind
        kind = "resampled"
    if kind == "held out" and view.has_periods:
        return
    if kind is None:
        return
    if kind == "held out" and view.split is None:
        yield view.say("kind_of_rows.declared", units=view.words(f"{view.unit}s"))
        return
    count = view.setup.resampling.folds if view.setup.resampling else len(folds)
    repeats = repeats_among(folds) if count == len(folds) else 1
    yield view.say(
        f"kind_of_rows.{kind}", count=count, repeats=repeats, are_ours=bool(view.setup.resampling)
    )
    given = [model for model in view.setup.models if model not in view.setup.estimators]
    if view.setup.resampling and given:
        yield view.say("kind_of_rows.not_refitted", models=given)


def _follow_up(view: Selection) -> Iterator[str]:
    """Yield how the follow-up of a time to event ended, and how long it was."""
    horizon = view.setup.about_task.get("horizon")
    if view.setup.horizons:
        yield view.say("facts.horizons", durations=view.all_horizons_name)
    elif horizon:
        yield view.say("facts.horizon", duration=view.duration(horizon))
    rows = view.rows("follow_up", split=view.split)
    if view.has_periods or not rows:
        return
    row, statuses = rows[0], view.setup.about_task["statuses"]
    yield view.say(
        "facts.endings",
        row=row,
        event=_words_among([statuses["event"]]),
        competing=_words_among(statuses["competing"]),
        n=round(row.n),
        has_horizon=bool(horizon),
        by_when=view.horizon_name or "then",
        counts_other_units=row.n != view.size(view.split).units,
    )
    observed = view.estimate(row.model, "prevalence")
    if horizon and not np.isnan(observed):
        # The table of several horizons leaves no room for the means of several models.
        models = [] if view.setup.horizons and view.named(row.model) else view.detailed_models
        means = {view.named(model): mean_predicted_risk(view, model) for model in models}
        predicted = {model: mean for model, mean in means.items() if mean is not None}
        yield say("facts.observed_risk", observed=observed, predicted=predicted)
    if not np.isnan(row.median):
        to_three_digits = float(f"{row.median:.3g}") if row.median < 100 else round(row.median)
        yield say("facts.median_follow_up", duration=view.duration(to_three_digits))


def _words_among(labels: list[str]) -> list[str]:
    """Return the statuses that are named by words, since a code tells a reader nothing."""
    return [label for label in labels if not (is_number(label) or is_logical(label))]


def _means(view: Selection) -> Iterator[str]:
    """Yield the mean of an amount or a count, beside each model's mean prediction."""
    models = [view.best_model] if view.setup.sizes_differ else view.detailed_models
    means = {model: pair for model in models if (pair := means_of(view, model))}
    if not means:
        return
    observed = next(iter(means.values()))[0]
    yield say(
        "facts.means",
        split=view.main_split_name if view.has_periods else None,
        observed=observed,
        predicted={view.named(model): predicted for model, (_, predicted) in means.items()},
    )


def _folds(view: Selection) -> Iterator[str]:
    """Yield how far the lead figure varies from fold to fold."""
    lead = view.setup.lead_measure or ""
    spreads = {
        view.named(model): spread
        for model in view.detailed_models
        if (spread := spread_of_folds(view, model, lead))
    }
    if spreads:
        yield say("facts.folds", title=view.title(lead), horizon=view.horizon_name, spreads=spreads)
