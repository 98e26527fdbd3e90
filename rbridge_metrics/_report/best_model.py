"""What a report says about which model is best."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.conclusion import Terms, conclude


def conclusion(view: Selection) -> Iterator[str]:
    """Yield the main split's conclusion, and how often each of two models leads in the splits."""
    setup = view.setup
    headlines = tuple(distinct(view.headlines, "measure"))
    terms = Terms(view.words, lambda times: view.duration(*times), headlines)
    reworded = conclude(view.evaluation, view.task, terms) if view.task else None
    yield reworded or setup.conclusion or ""

    if setup.horizons:
        return
    lead = setup.lead_measure or ""
    pairs = [
        pair
        for pair in where(view.evaluation.comparisons, measure=lead, group=None)
        if pair.split in setup.splits.held_out and not np.isnan(pair.p_value)
    ]
    if len(setup.models) != 2 or len(pairs) < 2:
        return
    splits_won: dict[str, list[str | None]] = {}
    clear = [pair for pair in pairs if pair.is_clear(setup.conf_level)]
    for pair in clear:
        winner = pair.ahead(setup.measures[lead].better)
        splits_won.setdefault(winner, []).append(pair.split)
    yield view.say(
        "conclusion.by_split",
        splits=len(pairs),
        title=view.title(lead),
        wins=splits_won,
        is_any_in_doubt=any(pair.caution for pair in clear),
    )
