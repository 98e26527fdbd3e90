"""The findings that hold for any task, and the order in which all findings are given."""

from collections.abc import Iterator
from dataclasses import dataclass

from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.digits import WORTH_SAYING
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._core.predictions import present
from rbridge_metrics._evaluate.band_findings import (
    about_confidence,
    about_grades,
    about_tenths,
    about_the_curve,
)
from rbridge_metrics._evaluate.centres import about_centres
from rbridge_metrics._evaluate.group_findings import about_changes, about_groups
from rbridge_metrics._evaluate.missing_events import about_missing_events
from rbridge_metrics._evaluate.pooled_findings import (
    about_ranking_between_parts,
    unless_only_combined,
)
from rbridge_metrics._evaluate.sameness import (
    about_copied_models,
    about_copied_splits,
    about_refitted_models,
)
from rbridge_metrics._evaluate.size_findings import SubsetSize, about_sizes
from rbridge_metrics._evaluate.split_findings import about_splits
from rbridge_metrics._evaluate.threshold_findings import about_thresholds
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._spec import Spec, as_list
from rbridge_metrics._tasks.base import ModelFigures, Task
from rbridge_metrics._tasks.registry import find

_ALSO_JUDGED_BY = {"bias": "oe_ratio", "in_confidence": "ece"}  # by a finding's measure or case
_MANY = 100  # rows, on which a real model is seldom perfect


@dataclass(frozen=True)
class PendingFindings:
    """What findings need of the rows, kept so that they can be made when first asked for."""

    task: Task
    about_input: tuple[Note, ...]
    about_design: list[Note]
    about_models: dict[str, list[Note]]
    facts: dict[str, dict[str, float]]  # by model
    sizes: list[SubsetSize]
    spec: Spec  # without the rows

    def notes(self, evaluation: EvaluationRecord) -> list[Note]:
        """Return every finding, with the worst news first."""
        setup = evaluation.setup
        on_events = list(about_missing_events(evaluation))
        in_doubt = [split for note in on_events for split in note.splits]
        of_main = [
            *on_events,
            *about_copied_splits(evaluation),
            *about_copied_models(evaluation),
            *about_refitted_models(evaluation),
            *about_changes(evaluation),
            *about_splits(evaluation, in_doubt),
            *about_ranking_between_parts(evaluation),
            *about_groups(evaluation),
            *about_centres(evaluation),
        ]
        of_models = [
            note.replacing(model=model)
            for model in setup.models
            for note in self._of_model(evaluation, model)
        ]
        of_models = [unless_only_combined(note, evaluation) for note in of_models]
        of_main += [_naming_others_as_far_off(note, of_models, evaluation) for note in of_models]
        said = {note.code for note in (*self.about_input, *of_main)}
        if setup.threshold_is_default:  # then the accuracy is not shown, and misleads nobody
            said.add("rare_class")
        about_rows = [*about_sizes(self.sizes, self.task, setup.sizes_differ), *self.about_design]
        if evaluation.gates and as_list(self.spec.measures or "all") != ["all"]:
            about_rows.append(Note("only_some_measures"))
        if self.spec.threshold_for:
            about_rows.append(Note("tuned_threshold"))
        of_main += [note for note in about_rows if note.code not in said]
        placed = [note.replacing(split=note.split or setup.splits.main) for note in of_main]
        placed = [_no_milder_than_the_gates(note, evaluation) for note in placed]
        return sorted([*self.about_input, *placed], key=lambda note: note.rank)

    def _of_model(self, evaluation: EvaluationRecord, model: str) -> Iterator[Note]:
        """Yield the findings on one model's rows and figures in the main split."""
        setup = evaluation.setup
        figures = where(all_rows(evaluation.figures, setup), model=model)
        main = main_figures(figures, setup)
        yield from self.about_models.get(model, ())
        yield from self._about_perfection(where(main, measure=setup.lead_measure))
        yield from about_grades(evaluation, model)
        yield from about_confidence(evaluation, model, main)
        yield from about_thresholds(evaluation, model)
        of_model = ModelFigures(
            figures=figures,
            main={row.measure: row for row in main},
            level=setup.conf_level,
            facts=self.facts.get(model, {}),
            shows_spread=setup.shows_spread,
            has_own_prevalence=setup.prevalence is None,
        )
        of_task = list(self.task.about_figures(of_model))
        if setup.rows_are == "cross-validated":  # in a balanced design, the folds' biases cancel
            of_task = [note for note in of_task if note.case != "in_amounts"]
        yield from of_task
        if not any(note.ranks_with("plain") for note in of_task):  # or a fault is already told
            yield from list(about_tenths(evaluation, model)) or about_the_curve(of_model)
        if setup.threshold_is_default:  # the figures at a threshold that nobody chose are not shown
            at_threshold = setup.about_task.get("at_threshold", ())
            main = [figure for figure in main if figure.measure not in at_threshold]
        yield from _about_intervals(main)
        totals = where(evaluation.figures, model=model, split=setup.splits.main, group=None)
        yield from self._about_folds(main_figures(where(totals, fold=None), setup), evaluation)

    def _about_perfection(self, of_lead: list[Estimate]) -> Iterator[Note]:
        """Yield a finding if the lead figure is the best that it can be, on many rows."""
        for figure in of_lead:
            measure = self.task.measures[figure.measure]
            if measure.family == "per class":  # calling no row positive has a perfect specificity
                continue
            least, greatest = measure.range
            best = greatest if figure.info.better == "higher" else least
            of_all = where(self.sizes, group=None)
            has_few_events = any(len(size.in_class) == 2 and size.is_small for size in of_all)
            if figure.estimate == best and figure.n >= _MANY and not has_few_events:
                yield Note("perfect_predictions", figure=figure)

    def _about_folds(self, main: list[Estimate], evaluation: EvaluationRecord) -> Iterator[Note]:
        """Yield a finding if the folds' mean is far from the pooled figure, on a scale up to 1."""
        setup = evaluation.setup
        usual = filter(None, [setup.lead_measure, *setup.shown.get("folds", ())])
        gated, usual_ones = (
            [name for name in names if self.task.measures[name].range[1] == 1]
            for names in (distinct(evaluation.gates, "measure"), usual)
        )
        for name in [*gated, *usual_ones[:1]]:
            by_scope = {figure.scope: figure for figure in where(main, measure=name)}
            mean, pooled = by_scope.get("fold_mean"), by_scope.get("pooled")
            if mean and pooled and abs(mean.estimate - pooled.estimate) > WORTH_SAYING:
                yield Note("fold_mean_differs", mean=mean, figure=pooled)
                return


def _no_milder_than_the_gates(note: Note, evaluation: EvaluationRecord) -> Note:
    """Return a finding that does not call slight what fails one of the user's requirements."""
    if note.values.get("strength") != "slight":
        return note
    measures = [note.measure, _ALSO_JUDGED_BY.get(note.measure or note.case)]
    has_failed = any(
        gate.measure in measures
        and (gate.group in note.groups if note.groups else gate.group is None)
        and gate.split == note.split
        for gate in where(evaluation.gates, model=note.model, light="red", baseline=None)
    )
    return note.replacing(values=note.values | {"strength": "plain"}) if has_failed else note


def _naming_others_as_far_off(note: Note, notes: list[Note], evaluation: EvaluationRecord) -> Note:
    """Return a finding on calibration with the models that are as far off, but have none.

    Naming only the model whose interval happens to be narrow would blame it alone.
    """
    if note.code != "miscalibrated" or "others" not in note.values:
        return note
    setup = evaluation.setup
    ideal = present(find(present(note.measure), setup.task).ideal)
    figures = where(all_rows(evaluation.figures, setup), measure=note.measure)
    gaps = {figure.model: figure.estimate - ideal for figure in main_figures(figures, setup)}
    blamed = distinct(where(notes, code=note.code, case=note.case), "model")
    least = min((gaps[model] for model in blamed), key=abs)
    others = [model for model, gap in gaps.items() if model not in blamed and gap / least >= 1]
    if not others or gaps[present(note.model)] / least < 0:
        return note
    return note.replacing(values=note.values | {"others": others})


def _about_intervals(main: list[Estimate]) -> Iterator[Note]:
    """Yield a finding for each caution, and one on the intervals that have no width."""
    for caution in distinct(main, "caution"):
        titles = [figure.title for figure in where(main, caution=caution)]
        yield Note("unreliable_interval", titles=titles, caution=caution)
    if flat := [figure.title for figure in main if has_no_width(figure.low, figure.high)]:
        yield Note("interval_without_width", titles=flat)
