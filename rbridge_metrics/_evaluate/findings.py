"""Cautions in plain words. A code, once released, keeps its meaning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rbridge_metrics._core.digits import WORTH_SAYING, figure
from rbridge_metrics._core.figures import Figure, distinct, where
from rbridge_metrics._data.sample import Dataset, Note
from rbridge_metrics._data.task import Task
from rbridge_metrics._errors import listed, option, quoted, some_of
from rbridge_metrics._evaluate.across import about_groups, about_later_splits
from rbridge_metrics._evaluate.sizes import Size, size_cautions
from rbridge_metrics._intervals.closed_forms import has_no_width
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.overview import all_rows, main_figures
from rbridge_metrics._results.setup import Finding, Setup, about_model

# Findings that the figures may not be what they seem come first, and notes on the reading last.
_FIRST = (
    *("score_of_predicted_class", "score_names_other_class", "auc_below_half"),
    *("repeats_without_id", "single_class", "training_rows_only", "classes_as_scores"),
    *("ids_in_development", "outcomes_pending"),
)
_LAST = (
    *("earliest_is_baseline", "rows_dropped", "zero_weights", "labels_merged"),
    *("rounded_probabilities", "file_note"),
)


def _rank(finding: Finding) -> int:
    return (finding.code in _LAST) - (finding.code in _FIRST)


@dataclass(frozen=True)
class Evidence:
    """What findings need of the rows, kept so that they can be worded when first asked for."""

    task: Task
    about_input: tuple[Note, ...]
    about_models: dict[str, list[Note]]
    sizes: list[Size]
    has_ids: bool

    @classmethod
    def of(cls, dataset: Dataset, sizes: list[Size], notes: dict[str, list[Note]]) -> "Evidence":
        return cls(dataset.task, dataset.notes, notes, sizes, dataset.samples[0].ids is not None)

    def findings(self, evaluation: Evaluation) -> list[Finding]:
        setup = evaluation._setup
        main = main_figures(evaluation._figures, setup)
        whole = all_rows(evaluation._figures, setup)
        unchosen = setup.about_task.get("at_threshold", ()) if setup.threshold_is_default else ()
        found = [Finding(*note) for note in self.about_input]
        found += _overfitting(main, setup)
        for model in setup.models:
            own = where(whole, model=model)
            cautions = [
                *self.about_models.get(model, ()),
                *self.task.about_figures(own, setup.conf_level),
                *_about_intervals(
                    [r for r in main_figures(own, setup) if r.measure not in unchosen]
                ),
                *self._about_folds(where(main, fold=None, group=None, model=model), setup),
            ]
            found += [about_model(code, text, model, setup) for code, text in cautions]
        about_rows = [
            *size_cautions(self.sizes, self.task),
            *self._about_design(main, setup),
        ]
        # At a threshold that nobody chose, the accuracy is not shown, so it misleads nobody.
        said = {finding.code for finding in found} | ({"rare_class"} if unchosen else set())
        found += [Finding(*note) for note in dict.fromkeys(about_rows) if note[0] not in said]
        return sorted(
            [*found, *about_later_splits(evaluation), *about_groups(evaluation)], key=_rank
        )

    def _about_folds(self, main: list[Figure], setup: Setup) -> Iterator[Note]:
        names = filter(None, [setup.lead_measure, *setup.shown.get("folds", ())])
        name = next((each for each in names if self.task.measures[each].range[1] == 1), None)
        found = {row.scope: row for row in where(main, measure=name, split=setup.splits.main)}
        if len(found) == 2:
            mean, pooled = found["fold_mean"], found["pooled"]
            if abs(mean.estimate - pooled.estimate) > WORTH_SAYING:
                yield (
                    "fold_mean_differs",
                    f"{mean.about.title} is {figure(mean.estimate)} as the mean of folds, which "
                    f"caret prints, but {figure(pooled.estimate)} with the folds pooled.",
                )

    def _about_design(self, main: list[Figure], setup: Setup) -> Iterator[Note]:
        folds = distinct(main, "fold")
        if not self.has_ids and any(re.search(r"(?i)rep|boot|resample", fold) for fold in folds):
            yield (
                "repeats_without_id",
                "The folds look like repeated resampling. If a case occurs in several, pass "
                f"{option('id')}: otherwise the pooled intervals are too narrow. Until then they "
                "meet no gate.",
            )
        if setup.splits.main in setup.splits.development:
            yield (
                "training_rows_only",
                "The figures are those of training rows, so they are optimistic.",
            )
        if setup.targets:
            yield (
                "tuned_threshold",
                "The threshold that reaches the target was tuned on these rows, so it looks "
                "better than it will be.",
            )


def _overfitting(main: list[Figure], setup: Setup) -> Iterator[Finding]:
    splits = setup.splits
    if setup.lead_measure is None or not splits.development or splits.main in splits.development:
        return
    measure = setup.measures[setup.lead_measure]
    rows = where(main, measure=setup.lead_measure, group=None, scope="pooled")
    training, test = (
        {row.model: row for row in where(rows, split=split)}
        for split in (splits.reference, splits.main)
    )
    sign, models = 1 if measure.better == "higher" else -1, [m for m in training if m in test]

    def beats(split: dict[str, Figure], model: str, rival: str) -> bool:
        return bool(sign * (split[model].estimate - split[rival].estimate) > 0)

    def against(*pair: Figure) -> str:
        return " against ".join(figure(row.estimate) for row in pair)

    for model in models:
        fitted, held_out = training[model], test[model]
        rivals = [
            each for each in models if beats(training, model, each) and beats(test, each, model)
        ]
        if rivals:
            rival = max(rivals, key=lambda each: sign * test[each].estimate)
            is_close = held_out.low <= test[rival].estimate <= held_out.high
            doubt = ", though so small a gap may be chance" if is_close else ""
            message = (
                f"{quoted(model)} beats {quoted(rival)} in training ({measure.title} "
                f"{against(fitted, training[rival])}) but loses to it on test "
                f"({against(held_out, test[rival])}), a sign of overfitting"
                f"{doubt}."
            )
            yield Finding("overfitting", message, model)
        elif sign * (fitted.estimate - held_out.estimate) > 0 and _are_far_apart(fitted, held_out):
            message = (
                f"{quoted(model)} does clearly better in training than on test ({measure.title} "
                f"{against(fitted, held_out)}): it has overfitted, or the test rows differ in kind."
            )
            yield Finding("overfitting", message, model)


def _are_far_apart(one: Figure, other: Figure) -> bool:
    size = max(abs(one.estimate), abs(other.estimate))
    is_clear = one.low > other.high or other.low > one.high
    return bool(is_clear and abs(one.estimate - other.estimate) > WORTH_SAYING * size)


def _about_intervals(main: list[Figure]) -> Iterator[Note]:
    for caution in distinct(main, "caution"):
        titles = [row.title for row in where(main, caution=caution)]
        which = (
            f"interval of {some_of(titles)} is"
            if len(titles) == 1
            else f"intervals of {some_of(titles)} are"
        )
        yield "unreliable_interval", f"The {which} in doubt, and will meet no gate. {caution}"
    if flat := [row.title for row in main if has_no_width(row.low, row.high)]:
        yield (
            "interval_without_width",
            f"These rows show no variation in {listed(flat, 3)}, so those intervals have no "
            "width. They are too narrow, and meet no requirement.",
        )
