"""Have R read the file itself, by running the script that the report attaches."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics import _r
from rbridge_metrics._data.sample import Dataset, Sample
from rbridge_metrics._parity import script
from rbridge_metrics._parity.asking import columns
from rbridge_metrics._parity.judging import Claim, judge
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import READING, Check

MOST_ROWS = 2_000_000  # read.table takes about five seconds for each million
MOST_ROWS_FOR_FIGURES = 100_000  # beyond, only the script's reading is run
_READ_UNAIDED = ("text", "rds", "rdata")
_FINDINGS = """
list(
  rows_used = rows_used, rows_dropped = rows_dropped, results = results[c("r", "agrees")],
  models = lapply(seq_along(models), function(k) {
    lapply(rows_of(k, cells[[k]])[compared[[k]]], unclass)
  })
)"""


def reading_checks(dataset: Dataset, evaluation: Evaluation) -> Iterator[Check]:
    """Nothing, where R cannot read the input unaided."""
    is_small = dataset.rows_used + dataset.rows_dropped <= MOST_ROWS_FOR_FIGURES
    is_exact = not any("binned" in model for model in dataset.models.values())
    # Of an engine's rows there are only the counts and figures, which R's are held against.
    read = (
        dataset
        if dataset.reduction is None
        else is_small and is_exact and dataset.reduction.in_memory()
    )
    if read and _is_readable(read) and _is_safe(read):
        with_figures = sum(map(len, read.samples)) <= MOST_ROWS_FOR_FIGURES
        yield from _checks(read, evaluation, with_figures)


def _is_readable(dataset: Dataset) -> bool:
    path, reader = dataset.origin.path, dataset.origin.reader or {}
    if path is None or not (str(path).isprintable() and path.is_file()):  # R's paths are text
        return False
    is_plain = reader.get("format") in _READ_UNAIDED and reader["plain"] and script.fits(dataset)
    return bool(is_plain) and sum(map(len, dataset.samples)) <= MOST_ROWS


def _is_safe(dataset: Dataset) -> bool:
    """Before R 4.4, reading a file of R's can run code in it."""
    is_text = (dataset.origin.reader or {}).get("format") == "text"
    return is_text or bool(_r.run('getRversion() >= "4.4"')[0])


def _checks(dataset: Dataset, evaluation: Evaluation, with_figures: bool) -> Iterator[Check]:
    announce("R is reading the file")
    ours = {name: _ours(dataset, s, name) for s in dataset.samples for name in s.models}
    path, setup = dataset.origin.path, evaluation._setup
    code = script.body(dataset, evaluation, with_figures) + _FINDINGS
    compared = [np.array(list(each), dtype=object) for each in ours.values()]
    try:
        found = _r.run(code, {"path": str(path), "compared": compared})
    except _r.RError as error:
        claims = [_claim(None, "rows_used", dataset.rows_used, None)]
        claims[0].note = f"R could not read the file: {error}"
        yield from judge(claims, [None], dataset.task.name)
        return
    counts = {"rows_used": setup.rows_used, "rows_dropped": setup.rows_dropped}
    claims = [_claim(None, name, count, name) for name, count in counts.items()]
    answers = [found[name] for name in counts]
    for (model, own), theirs in zip(ours.items(), found["models"], strict=True):
        claims += [_claim(model, name, values, f"rows${name}") for name, values in own.items()]
        answers += [np.ravel(np.asarray(values, float), "F") for values in (theirs or {}).values()]
    checks = list(judge(claims, [np.asarray(each, float) for each in answers], dataset.task.name))
    yield from checks
    # R's parser can miss the last bit of a long number, which may move a tie or a logit near 1.
    is_exact = all(c.difference == 0 for c in checks if c.model and c.measure != "w")
    if with_figures and is_exact and found["results"]:
        agreed = found["results"]["agrees"]
        claim = _claim(None, "script", len(agreed), "sum(results$agrees)")
        claim.note = "The number of figures that the report's R script reproduces from the file."
        yield from judge([claim], [np.array([float(agreed.sum())])], dataset.task.name)


def _claim(model: str | None, name: str, values: Any, code: str | None) -> Claim:
    keys = (model, None, None, None, "pooled", name, None, None)
    return Claim(keys, READING, values, code, scale=0, source="utils")


def _ours(dataset: Dataset, sample: Sample, model: str) -> dict[str, Any]:
    """What R is given in the live check, in the order of the file."""
    sent = columns(sample)
    named = sent["shared"] | sent["models"][list(sample.models).index(model)]
    if isinstance(dataset.columns.get("fold"), list):  # we cross these columns
        del named["fold"]
    named.pop("subject", None)  # the script has no use for the ids
    if named.pop("weights", None) is not None:
        named["w"] = sample.row_weights
    order = np.argsort(sample.places.to_numpy(), kind="stable")
    return {name: values[order] for name, values in named.items()}
