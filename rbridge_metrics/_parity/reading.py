"""Has R read the user's file for itself, and checks that it gets the rows that we evaluated.

The other checks give R our own rows, so they could not see a fault in our reading.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics import _r
from rbridge_metrics._core.estimates import Key
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._parity.asking import columns
from rbridge_metrics._parity.claims import Claim, judge
from rbridge_metrics._parity.script import body
from rbridge_metrics._parity.script_input import r_can_read
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import READING, SCRIPT, Check
from rbridge_metrics._tasks.base import Sample

MOST_ROWS = 2_000_000  # read.table takes about five seconds for each million
MOST_ROWS_FOR_FIGURES = 100_000  # beyond, only the script's reading is run
_READ_UNAIDED = ("text", "rds", "rdata")
_R_WHAT_WAS_READ = """
list(
  rows_used = rows_used, rows_dropped = rows_dropped, results = results[c("r", "agrees")],
  models = lapply(seq_along(models), function(k) {
    lapply(rows_of(k, cells[[k]])[compared[[k]]], unclass)
  })
)"""


def reading_checks(dataset: Dataset, evaluation: EvaluationRecord) -> Iterator[Check]:
    """Yield the checks of R's own reading of the file. There are none if R cannot read
    it unaided.
    """
    in_memory: Dataset | None = dataset
    if dataset.reduction is not None:
        # Of an engine's rows there are only the counts and figures, which R's are held against.
        is_small = dataset.rows_used + dataset.rows_dropped <= MOST_ROWS_FOR_FIGURES
        is_exact = not any(model.summarised == "bins" for model in dataset.models.values())
        in_memory = dataset.reduction.in_memory() if is_small and is_exact else None
    if in_memory and _is_readable(in_memory) and _is_safe(in_memory):
        with_figures = sum(map(len, in_memory.samples)) <= MOST_ROWS_FOR_FIGURES
        yield from _checks(in_memory, evaluation, with_figures)


def _is_readable(dataset: Dataset) -> bool:
    """Return whether the input is a plain file that base R can read in good time."""
    path, reader = dataset.origin.path, dataset.origin.reader or {}
    if path is None or not (str(path).isprintable() and path.is_file()):  # R's paths are text
        return False
    is_plain = reader.get("format") in _READ_UNAIDED and reader["plain"] and r_can_read(dataset)
    return bool(is_plain) and sum(map(len, dataset.samples)) <= MOST_ROWS


def _is_safe(dataset: Dataset) -> bool:
    """Return whether R may read the file. Before R 4.4, one of R's own can run code."""
    is_text = (dataset.origin.reader or {}).get("format") == "text"
    return is_text or bool(_r.run('getRversion() >= "4.4"')[0])


def _checks(dataset: Dataset, evaluation: EvaluationRecord, with_figures: bool) -> Iterator[Check]:
    """Yield the checks of the counts of rows, of every column, and of the script's figures."""
    announce("R is reading the file")
    setup = evaluation.setup
    ours = {
        model: _ours(dataset, sample, model)
        for sample in dataset.samples
        for model in sample.models
    }
    script = body(dataset, evaluation, is_attached=False, with_figures=with_figures)
    variables = {
        "path": str(dataset.origin.path),
        "compared": [np.array(list(by_role), dtype=object) for by_role in ours.values()],
    }
    try:
        read = _r.run(f"compiler::enableJIT(0)\n{script}{_R_WHAT_WAS_READ}", variables)
    except _r.RError as error:
        claim = _claim(None, "rows_used", dataset.rows_used, code=None)
        claim.note = f"R could not read the file: {error}"
        yield from judge([claim], [None])
        return

    counts = {
        "rows_used": setup.rows_kept,
        "rows_dropped": setup.rows_dropped + setup.roster.rows_pending,
    }
    claims = [_claim(None, name, count, code=name) for name, count in counts.items()]
    answers = [np.asarray(read[name], float) for name in counts]
    for (model, by_role), theirs in zip(ours.items(), read["models"], strict=True):
        in_r = {role: np.asarray(values, float) for role, values in (theirs or {}).items()}
        if setup.rows_per_case > 1:  # pairing has put a later model's rows in the first one's order
            by_role, in_r = _sorted_by_value(by_role), _sorted_by_value(in_r)
        claims += [_claim(model, role, values, f"rows${role}") for role, values in by_role.items()]
        answers += [np.ravel(values, "F") for values in in_r.values()]
    checks = list(judge(claims, answers))
    yield from checks

    # R's parser can miss the last bit of a long number, which may move a tie or a logit near 1.
    is_exact = all(
        check.difference == 0 for check in checks if check.model and check.measure != "w"
    )
    if with_figures and is_exact and read["results"]:
        agrees = read["results"]["agrees"]
        claim = _claim(None, SCRIPT, len(agrees), "sum(results$agrees)")
        claim.note = "The number of figures that the report's R script reproduces from the file."
        yield from judge([claim], [np.array([float(agrees.sum())])])


def _sorted_by_value(columns: dict[str, Any]) -> dict[str, Any]:
    """Return whole rows in an order that does not depend on where the file has them."""
    if not columns:
        return columns
    order = np.lexsort(np.column_stack(list(columns.values())).T)
    return {role: values[order] for role, values in columns.items()}


def _claim(model: str | None, name: str, values: Any, code: str | None) -> Claim:
    return Claim(Key(name, model), READING, values, code, scale=0, source="utils")


def _ours(dataset: Dataset, sample: Sample, model: str) -> dict[str, Any]:
    """Return one model's columns as R is given them in the other checks, in the file's order."""
    sent = columns(sample)
    named = sent["shared"] | sent["models"][list(sample.models).index(model)]
    if isinstance(dataset.columns.get("fold"), list):  # we cross these columns
        del named["fold"]
    named.pop("subject", None)  # the script numbers them in its own way
    if named.pop("weights", None) is not None:
        named["w"] = sample.row_weights
    order = np.argsort(sample.row_numbers.to_numpy(), kind="stable")
    return {name: values[order] for name, values in named.items()}
