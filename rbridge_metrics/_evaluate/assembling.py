"""From a `Dataset` to the record of its evaluation: the loop, and then all that rests on its
figures.
"""

from dataclasses import replace

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._evaluate.centres import means_of_centres, require_separate_centres
from rbridge_metrics._evaluate.details import Details
from rbridge_metrics._evaluate.differences import group_tests, split_differences
from rbridge_metrics._evaluate.findings import PendingFindings
from rbridge_metrics._evaluate.folds import fold_means
from rbridge_metrics._evaluate.loop import Loop
from rbridge_metrics._evaluate.previous import Earlier, with_previous
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.setup import setup_of
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._results.conclusion import conclude
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.gates import with_gates
from rbridge_metrics._results.horizons import joined
from rbridge_metrics._sentences import say, sentences_in_order


def evaluate_datasets(
    datasets: list[Dataset], settings: Settings, earlier: Earlier | None = None
) -> EvaluationRecord:
    """Return the evaluation of the same rows at each of their horizons, with its gates."""
    task = datasets[0].task
    settings = settings.in_task(task.name)
    if settings.has_centres:
        require_separate_centres(datasets[0])

    by_horizon = [_at_one_horizon(dataset, settings) for dataset in datasets]
    if earlier is not None:
        by_horizon = [with_previous(evaluation, earlier, task) for evaluation in by_horizon]
    evaluation = with_gates(joined(by_horizon), settings.requirements)
    if evaluation.comparisons:
        conclusion = conclude(evaluation, type(task))
        evaluation = replace(evaluation, setup=replace(evaluation.setup, conclusion=conclusion))
    return evaluation


def _at_one_horizon(dataset: Dataset, settings: Settings) -> EvaluationRecord:
    """Return the figures of the rows, with their comparisons, tables and findings."""
    loop = Loop(dataset, settings, settings.measures_by_model(dataset), Details(dataset, settings))
    loop.run()
    setup, details = setup_of(loop), loop.details
    figures = [_unfit_without_a_grade(figure, dataset) for figure in loop.figures]
    if "fold" in dataset.samples[0].keys:
        figures = [*figures, *fold_means(figures)]
    if setup.pool is not None:
        means = list(means_of_centres(figures, setup, dataset.task))
        figures = [*figures, *(mean.figure for mean in means)]
        details.add("pooled", (mean.row for mean in means))
    if dataset.splits.development and dataset.splits.held_out:
        figures = [
            _noted_as_mixed(figure) if figure.split is None else figure for figure in figures
        ]

    if dataset.splits.reference:
        details.add("split_differences", split_differences(figures, setup))
    if setup.groups:
        details.add("group_tests", group_tests(figures, setup, dataset.task))

    findings = PendingFindings(
        task=dataset.task,
        about_input=dataset.notes,
        about_design=loop.about_design,
        about_models=loop.notes,
        facts=loop.facts,
        sizes=loop.sizes,
        spec=settings.spec,
    )
    return EvaluationRecord(
        figures=figures,
        setup=setup,
        comparisons=loop.comparisons,
        details=details.main,
        notes_or_maker=findings.notes,
        details_at=dict(details.elsewhere),
    )


def _unfit_without_a_grade(figure: Estimate, dataset: Dataset) -> Estimate:
    """Return a figure. A count of failing grades is none where a grade has lost every row."""
    if not (figure.info.is_a_count and dataset.may_lack_a_grade((figure.split, figure.group))):
        return figure
    why = say("unfit.lost_grade", by_engine=dataset.reduction is not None)
    return figure._replace(why_unfit=why, note=sentences_in_order(figure.note, why))


def _noted_as_mixed(figure: Estimate) -> Estimate:
    """Return a figure of all rows, with the note that some of them are training rows."""
    return figure._replace(note=sentences_in_order(say("note.mixed_rows"), figure.note))
