"""An evaluation with R's verdict."""

from dataclasses import replace

from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._evaluate.loop import evaluate_dataset
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import ON_A_SAMPLE


def checked(dataset: Dataset, evaluation: Evaluation, everything: bool = False) -> Evaluation:
    """What an engine summed cannot go to R, so the engine sums a sample that can."""
    from rbridge_metrics._parity.checking import check  # loads the drop-ins

    parity = check(dataset, evaluation, everything)
    left = list(dict.fromkeys(c.measure for c in parity._checks if c.reason == ON_A_SAMPLE))
    if dataset.reduction is not None and (left or everything):
        raw = dataset.reduction.raw_sample()
        settings = Settings(left or list(evaluation._setup.measures), bootstrap=0)
        summed = evaluate_dataset(dataset.reduction.reduced_sample(), settings)
        sample = f"On a sample of {raw.rows_used:,} rows."
        more = [
            each._replace(note=f"{sample} {each.note or ''}".strip(), reason=ON_A_SAMPLE)
            for each in check(raw, summed, everything)._checks
        ]
        parity = replace(parity, _checks=parity._checks + more)
    return replace(evaluation, parity=parity)
