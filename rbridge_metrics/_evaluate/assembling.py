"""From a `Dataset` to the record of its evaluation: the loop, and then all that rests on its
figures.
"""

from dataclasses import replace

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._evaluate.conclusion import conclude
from rbridge_metrics._evaluate.details import Details
from rbridge_metrics._evaluate.differences import group_tests, split_differences
from rbridge_metrics._evaluate.findings import PendingFindings
from rbridge_metrics._evaluate.folds import fold_means
from rbridge_metrics._evaluate.loop import Loop
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.setup import setup_of
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.gates import with_gates
from rbridge_metrics._sentences import say, sentences_in_order


def evaluate_dataset(dataset: Dataset, settings: Settings) -> EvaluationRecord:
    """Return the figures of the rows, with their comparisons, tables, findings and gates."""
    settings = settings.in_task(dataset.task.name)
    loop = Loop(dataset, settings, settings.measures_by_model(dataset), Details(dataset, settings))
    loop.run()

    figures = loop.figures
    if "fold" in dataset.samples[0].keys:
        figures = [*figures, *fold_means(figures)]
    if dataset.splits.development and dataset.splits.held_out:
        figures = [
            _noted_as_mixed(figure) if figure.split is None else figure for figure in figures
        ]

    setup, details = setup_of(loop), loop.details
    if pairs := where(loop.comparisons, split=dataset.splits.main, group=None):
        setup = replace(setup, conclusion=conclude(pairs, figures, setup, dataset.task))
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
    evaluation = EvaluationRecord(
        figures=figures,
        setup=setup,
        comparisons=loop.comparisons,
        details=details.main,
        notes_or_maker=findings.notes,
        details_at=dict(details.elsewhere),
    )
    return with_gates(evaluation, settings.requirements)


def _noted_as_mixed(figure: Estimate) -> Estimate:
    """Return a figure of all rows, with the note that some of them are training rows."""
    return figure._replace(note=sentences_in_order(say("note.mixed_rows"), figure.note))
