"""An evaluation with R's verdict."""

from dataclasses import replace

from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._evaluate.loop import evaluate_dataset
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._results import tables
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._tasks import REGISTRY


def checked(dataset: Dataset, evaluation: Evaluation, everything: bool = False) -> Evaluation:
    """What an engine summed cannot go to R, so the engine sums a sample that can."""
    from rbridge_metrics._parity.checking import check, needs_rows  # loads the drop-ins

    parity = check(dataset, evaluation, everything)
    if dataset.reduction is None:
        return replace(evaluation, parity=parity)
    computed = [REGISTRY[name] for name in evaluation.metrics["measure"].unique()]
    left = [m for m in computed if any(needs_rows(m, model) for model in dataset.models.values())]
    if left or everything:
        raw, settings = dataset.reduction.raw_sample(), Settings(left or computed, bootstrap=0)
        summed = evaluate_dataset(dataset.reduction.reduced_sample(), settings)
        rows = check(raw, summed, everything).table
        notes = f"On a sample of {raw.rows_used:,} rows. " + rows["note"].fillna("")
        rows = rows.assign(note=notes.str.strip().astype(object))
        parity = replace(parity, table=tables.stack("parity", [parity.table, rows]))
    return replace(evaluation, parity=parity)
