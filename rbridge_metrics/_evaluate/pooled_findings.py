"""The findings on figures that the rows have only when their periods or groups are combined."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from rbridge_metrics._core.digits import WORTH_SAYING
from rbridge_metrics._core.estimates import where
from rbridge_metrics._core.strength import FEW_ROWS, SLIGHT, size_of
from rbridge_metrics._data.splits import HELD_OUT, Place
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import main_figures
from rbridge_metrics._tasks.registry import find


def unless_only_combined(note: Note, evaluation: EvaluationRecord) -> Note:
    """Return a finding on the slope of all periods, or else that the usual period lacks that fault.

    Periods that are miscalibrated to different degrees change the slope of them all.
    """
    setup = evaluation.setup
    if (note.code, note.case, setup.splits.main) != ("miscalibrated", "in_spread", HELD_OUT):
        return note
    figures = where(evaluation.figures, model=note.model, measure=note.measure, group=None)
    by_split = {figure.split: figure for figure in where(figures, scope="pooled")}
    slopes = [by_split[split].estimate for split in setup.splits.pooled if split in by_split]
    total = by_split[HELD_OUT]
    typical = float(np.median(slopes))
    is_sound_within = size_of(typical) < min(SLIGHT, size_of(total.estimate))
    if not is_sound_within or total.low <= typical <= total.high:
        return note
    combined = Note("slope_only_combined", figure=total, typical=typical)
    return combined.replacing(model=note.model)


def about_ranking_between_parts(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield a finding on a ranking that is clearly better over all periods, or groups, than in any.

    The whole also ranks the rows of one part against another's, which their rates alone can do.
    """
    setup, lead = evaluation.setup, evaluation.setup.lead_measure
    if lead is None or find(lead, setup.task).family != "ranking":
        return
    figures = main_figures(where(evaluation.figures, measure=lead, scope="pooled"), setup)
    by_place = {(figure.model, figure.split, figure.group): figure for figure in figures}
    main = setup.splits.main
    places_by_column: dict[str | None, list[Place]] = {
        column: [(main, group) for group in groups] for column, groups in setup.groups.items()
    }
    if main == HELD_OUT:
        places_by_column[None] = [(split, None) for split in setup.splits.pooled]
    for model, (column, places) in product(setup.models, places_by_column.items()):
        whole = by_place.get((model, main, None))
        parts = [by_place[model, *place] for place in places if (model, *place) in by_place]
        if whole is None or len(parts) < 2 or any(part.n < FEW_ROWS for part in parts):
            continue
        estimates = [part.estimate for part in parts]
        if whole.low > np.max(estimates) and whole.estimate - max(estimates) > WORTH_SAYING:
            extremes = [min(estimates), max(estimates)]
            note = Note("ranking_between_parts", figure=whole, by=column, extremes=extremes)
            yield note.replacing(model=model)
