"""What was evaluated, as labels and sentences."""

from collections.abc import Iterator

from rbridge_metrics._core import digits
from rbridge_metrics._errors import counted, in_words
from rbridge_metrics._report.filters import shortened
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results import overview

_MOST_NAMED = 4
_RULES = {"highest": "the highest probability wins", "predicted": "as the model gave it"}


def facts(view: Selection) -> Iterator[tuple[str, str]]:
    setup = view.setup
    yield "Evaluated", _evaluated(view)
    yield "Rows", _rows(view)
    if setup.positive is not None:
        yield "Positive class", f"{shortened(setup.positive)} ({setup.positive_because})"
    cuts = overview.thresholds(setup)
    if cuts and not setup.threshold_is_default:
        yield "Threshold", _threshold(view, cuts)
    elif setup.about_task.get("low_is_positive"):
        yield "Score", "A lower score means a higher risk"
    if rules := [_RULES[rule] for rule in _RULES if rule in setup.classes_from.values()]:
        others = "for the other models, " if cuts else ""
        yield "Predicted class", others + ", or ".join(rules)
    yield from map(tuple, setup.about_task.get("facts", ()))


def _evaluated(view: Selection) -> str:
    setup = view.setup
    text = counted(len(setup.models), "model")
    if setup.models != ["model"] and len(setup.models) <= _MOST_NAMED:
        text += f" ({', '.join(shortened(model, 40) for model in setup.models)})"
    text += f" predicting {shortened(view.outcome or 'the outcome')}"
    text += f", {len(setup.levels):,} classes" if len(setup.levels) > 2 else ""
    return text + (f", from {shortened(setup.source)}" if setup.source else "")


def _events(view: Selection, split: str | None, rows: int) -> str:
    events = view.events(split)
    if events != events:
        return ""
    return f", with {counted(round(events), 'event')} ({digits.share(events / max(rows, 1))})"


def _rows(view: Selection) -> str:
    setup, folds = view.setup, view.labels("fold")
    parts = [
        f"{setup.rows_used:,} used{_events(view, None, setup.rows_used)}",
        f"{setup.rows_dropped:,} dropped" if setup.rows_dropped else "none dropped",
        setup.subjects and counted(setup.subjects, "subject"),
        setup.weighted and "with sampling weights",
        folds and f"{counted(len(folds), 'fold')}, pooled unless marked otherwise",
    ]
    text = "; ".join(part for part in parts if isinstance(part, str))
    if view.split is None or not view.headlines:
        return text
    rows = view.headlines[0].n
    return (
        f"{text}. Unless a split is named, figures and charts are for the {rows:,} marked "
        f'"{shortened(view.split, 40)}"{_events(view, view.split, rows)}.'
    )


def _threshold(view: Selection, cuts: dict[str, float]) -> str:
    side = "less" if view.setup.about_task.get("low_is_positive") else "more"
    rules = {model: f"{view.cutoff(cut)} or {side}" for model, cut in cuts.items()}
    if len(set(rules.values())) > 1:
        named = [f"{rule} for {shortened(model, 40)}" for model, rule in rules.items()]
        return f"A score counts as positive at {in_words(named)}"
    return f"A score of {next(iter(rules.values()))} counts as positive"
