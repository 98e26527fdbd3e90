"""An R script that recomputes the main figures from the input file, and the check that runs it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rbridge_metrics import _r
from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._data.columns import BLANK
from rbridge_metrics._data.roles import KEY_NAMES
from rbridge_metrics._errors import announce
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import DELTA, RESAMPLED
from rbridge_metrics._io.content import MISSING_WORDS
from rbridge_metrics._parity.claims import (
    Claim,
    class_or_average_of,
    columns,
    definitions,
    judge,
    r_source,
    subset_codes,
)
from rbridge_metrics._parity.intervals import interval_code
from rbridge_metrics._r.wire import literal
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import READING, Check
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._tasks.base import RCalls, Sample, Subset

_PLAIN_CSV = {"format": "text", "delimiter": ",", "decimal": ".", "skip": 0, "plain": True}
_BEGINNING = """\
# Recomputes the report's main figures in R, and fails if any differs.
# Run: Rscript recompute.R [FILE]

path <- c(commandArgs(trailingOnly = TRUE), {path})[1]
"""
_UNTIDY = "# This file needed tidying that R's reader lacks. If it fails, save it as plain CSV.\n"
_ENDING = """
print(results, row.names = FALSE)
if (!all(results$agrees)) stop("R does not reproduce every figure of the report.")
cat("R reproduces all", nrow(results), "figures.\\n")
"""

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


_READERS = {
    "text": "read_text(path, {delimiter}, {skip}, {encoding}, {missing})",
    "parquet": "arrow::read_parquet(path)",
    "feather": "arrow::read_feather(path)",
    "jsonl": "jsonlite::stream_in(file(path), verbose = FALSE)",
    "stata": "with_labels(haven::read_dta(path))",
    "spss": "with_labels(haven::read_sav(path))",
    "sas": "haven::read_sas(path)",
    "xport": "haven::read_xpt(path)",
    "rds": "readRDS(path)",
    "rdata": "local(Filter(is.data.frame, mget(load(path)))[[c({sheet}, list(1))[[1]]]])",
    "xlsx": "readxl::read_excel(path, {sheet}, skip = {skip})",
    "train": "local({{\n  fits <- readRDS(path)\n"
    '  if (inherits(fits, "train")) fits <- setNames(list(fits), {models})\n'
    "  do.call(rbind, Map(function(fit, model) {{\n"
    "    rows <- merge(fit$pred, fit$bestTune)\n"
    "    kept <- as.character({scored})\n"
    '    cbind(model, id = rows$rowIndex, fold = rows$Resample, rows[c("obs", "pred")],\n'
    '          setNames(rows[kept], sprintf(".pred_%s", kept)))\n'
    "  }}, fits, names(fits)))\n}})",
}


def fits(dataset: Dataset) -> bool:
    """Whether the input has named columns, in a file that R has a reader for or in a frame."""
    if dataset.columns["truth"] is None or None in _names(dataset.columns):
        return False
    if dataset.origin.name is None:
        return dataset.reduction is None
    return (dataset.origin.reader or {}).get("format") in _READERS


def script_for(dataset: Dataset) -> Callable[[EvaluationRecord], str] | None:
    """It is written when it is asked for, so it keeps only a row to tell what the rows are like."""
    if not fits(dataset):
        return None
    outlines = [replace(sample, ids=None).take(np.arange(1)) for sample in dataset.samples]
    scored = dataset.scored and replace(dataset, samples=outlines, scored=None, reduction=None)
    return partial(_whole, replace(dataset, samples=outlines, scored=scored, reduction=None))


def _whole(dataset: Dataset, evaluation: EvaluationRecord) -> str:
    name = dataset.origin.name
    path = literal(name if name and name.isprintable() else "predictions.csv")
    return _BEGINNING.format(path=path) + body(dataset, evaluation, names_groups=False) + _ENDING


def body(
    dataset: Dataset,
    evaluation: EvaluationRecord,
    with_figures: bool = True,
    names_groups: bool = True,
) -> str:
    """From `path` to `results`. The live check runs this too, with the groups and folds."""
    samples = {name: sample for sample in dataset.samples for name in sample.models}
    is_stacked = "model" in dataset.columns
    cells = [{"model": place} if is_stacked else {} for place in range(1, len(samples) + 1)]
    facts = [sample.task.r_calls(sample, name).facts(True) for name, sample in samples.items()]
    reader = {"sheet": None, **_PLAIN_CSV, **(dataset.origin.reader or {})}
    lines = [
        f"decimal <- {literal(reader['decimal'])}",
        ("" if reader["plain"] else _UNTIDY) + f"data <- {_reading(dataset, reader)}",
        f"columns <- {_columns(dataset, dict(reader.get('columns') or ()), names_groups)}",
        "invisible(list2env(keep_complete(), environment()))",
        f"models <- {literal(list(samples))}",
        f"cells <- {_r_list(cells)}",
        f"facts <- {_r_list(facts)}",
        f"level <- {literal(evaluation.setup.conf_level)}",
        'ends <- c("low", "high")',
        "results <- NULL",
    ]
    of_more_rows = dataset.stability_measures if dataset.scored else set()  # than the script keeps
    for place, (name, sample) in enumerate(samples.items() if with_figures else (), start=1):
        split = _r_list(subset_codes(sample, Subset(dataset.splits.main)))
        lines += [f"\nuse_rows(rows_of({place}, c(cells[[{place}]], {split})))"]
        lines += [f"model <- models[{place}]"]
        lines += _comparisons(sample, name, evaluation, of_more_rows, not names_groups)
    code = "\n".join(lines)
    source = f"{definitions(dataset.task.r_calls)}\n\n{r_source('script.R')}"
    return f"\n{_needed(source, code + ' rows_of()')}\n\n{code}\n"


def _names(columns: dict[str, Any]) -> Iterator[str | None]:
    for named in ({k: v for k, v in columns.items() if k != "models"}, *columns["models"].values()):
        for name in named.values():
            yield from name if isinstance(name, list) else [name]


def _reading(dataset: Dataset, reader: dict[str, Any]) -> str:
    scored = any("probabilities" in model for model in dataset.columns["models"].values())
    options = {key: reader[key] for key in ("delimiter", "skip", "sheet")} | {
        "encoding": reader.get("encoding") or "UTF-8",
        "missing": sorted(MISSING_WORDS),
        "models": list(dataset.models),
        "scored": dataset.task.levels if scored else None,
    }
    return _READERS[reader["format"]].format(**{k: literal(v) for k, v in options.items()})


def _columns(dataset: Dataset, spelled: dict[str, str], names_groups: bool) -> str:
    """Each column as numbers or as the codes of its labels, as `rows_of` takes them."""
    of_models = [s.task.r_calls(s, name).labels() for s in dataset.samples for name in s.models]
    keys = dataset.samples[0].keys
    of_keys = {k: key.labels for k, key in keys.items() if names_groups or k == "split"}
    of_keys["model"] = tuple(dataset.models)

    def read(role: str, name: Any, labels: Mapping[str, Sequence[str]]) -> str:
        if isinstance(name, list):
            return f"cbind({', '.join(read(role, each, labels) for each in name)})"
        column = f"column({literal(spelled.get(name, name))})"
        if role == "subject":
            return f"match({column}, {column})"
        if role not in labels:
            return f"{'is_given' if role.startswith(('id', 'fold')) else 'number'}({column})"
        if role.startswith(("group", "grade")) and any(map(_is_blank, labels[role])):
            column = f"or_blank({column}, {literal(BLANK)})"
        prefix = f"{name}=" if role.startswith("group_") else ""
        known = [label.removeprefix(prefix) for label in labels[role]]
        decomposed = [unicodedata.normalize("NFD", label) for label in known]
        lists = (known, decomposed)[: 1 + (decomposed != known)]
        return f"label_code({column}, {', '.join(map(literal, lists))})"

    def listing(named: dict[str, Any], labels: Mapping[str, Sequence[str]]) -> str:
        roles = {KEY_NAMES.get(key, key): name for key, name in named.items() if key != "models"}
        roles |= {"subject": roles["id"]} if "id" in roles else {}
        for key in ("group", "fold"):
            if isinstance(roles.get(key), list):
                roles |= {f"{key}_{k}": name for k, name in enumerate(roles.pop(key), start=1)}
        # Groups decide nothing about which rows are used, so a script without them is the same.
        roles = {k: v for k, v in roles.items() if names_groups or not k.startswith("group")}
        parts = ",\n".join(
            f"    {role} = {read(role, each, labels)}" for role, each in roles.items()
        )
        return f"list(\n{parts}\n  )"

    given = dataset.columns["models"]
    own = (given.get(name) or next(iter(given.values())) for name in dataset.models)
    shared, models = listing(dataset.columns, of_models[0] | of_keys), map(listing, own, of_models)
    return f"list(\n  shared = {shared},\n  models = list({', '.join(models)})\n)"


def _is_blank(label: str) -> bool:
    return label == BLANK or label.endswith(f"={BLANK}")


def _r_list(value: Any) -> str:
    if isinstance(value, dict):
        return f"list({', '.join(f'{key} = {_r_list(each)}' for key, each in value.items())})"
    if isinstance(value, list):
        return f"list({', '.join(map(_r_list, value))})"
    if isinstance(value, np.ndarray):
        values = literal(value.ravel("F").tolist())
        return values if value.ndim == 1 else f"matrix({values}, {len(value)})"
    return str(value).upper() if isinstance(value, bool) else literal(value)


def _comparisons(
    sample: Sample, name: str, evaluation: EvaluationRecord, left_out: set[str], is_attached: bool
) -> Iterator[str]:
    setup, calls = evaluation.setup, sample.task.r_calls(sample, name)
    for row in where(main_figures(all_rows(evaluation.figures, setup), setup), model=name):
        measure = sample.task.measures[row.measure]
        if not (
            row.measure in left_out or (measure.independent_rows_only and np.isnan(row.estimate))
        ):
            code = calls.figure(measure.r.plain, measure, class_or_average_of(row, sample))
            title = literal(" ".join(filter(None, [row.measure, row.average])))
            floor = ", 1e-12 * mean(abs(predicted - truth))" if measure.in_outcome_units else ""
            yield f"compare({title}, {literal(row.estimate)}, {code}{floor})"
            if row.measure in setup.shown["headlines"] and row.method:
                yield from _interval(calls, row, floor, is_attached)


def _interval(calls: RCalls, row: Estimate, floor: str, is_attached: bool) -> Iterator[str]:
    """The script has neither our random numbers nor the repeats of a row with counts."""
    code, limits = interval_code(calls, row)[0], literal([row.low, row.high])
    if is_attached and (usual := _usual_call(calls.sample, row)):
        code, floor = usual, ", 1e-6"  # glm and coxph stop about that near their optimum
    for name, package in calls.packages.items():
        code = re.sub(rf"(?<![\w.:]){re.escape(name)}\(", f"{package}::{name}(", code)
    if row.method in RESAMPLED:
        yield from [f"resample({literal(row.measure)}, {limits}, {code})"] * is_attached
    elif row.method == DELTA or calls.sample.counts is None:
        yield f"compare(paste({literal(row.measure)}, ends), {limits},\n  {code}{floor})"


def _usual_call(sample: Sample, row: Estimate) -> str:
    """Packages' own calls suit independent rows of which nothing is noted, left out or cut off."""
    measure = sample.task.measures[row.measure]
    is_plain = sample.is_independent and sample.counts is None and not row.note
    methods = (
        [measure.delta] if row.method == DELTA else where(measure.closed_forms, method=row.method)
    )
    is_whole = measure.range[0] < row.low and row.high < measure.range[1]
    return "".join(each.usual_r for each in methods if each and is_plain and is_whole)


def _needed(source: str, code: str) -> str:
    """The definitions that the code needs, directly or not."""
    paragraphs = {
        found[1]: text.strip()
        for text in source.split("\n\n")
        if (found := re.search(r"^(\w+) <- ", text, re.MULTILINE))
    }

    def called(texts: Iterable[str]) -> set[str]:
        return {name for text in texts for name in re.findall(r"(\w+)\(", text)} & paragraphs.keys()

    needed = called([code])
    while more := called(paragraphs[name] for name in needed) - needed:
        needed |= more
    return "\n\n".join(text for name, text in paragraphs.items() if name in needed)


def reading_checks(dataset: Dataset, evaluation: EvaluationRecord) -> Iterator[Check]:
    """Nothing, where R cannot read the input unaided."""
    is_small = dataset.rows_used + dataset.rows_dropped <= MOST_ROWS_FOR_FIGURES
    is_exact = not any(model.summarised == "bins" for model in dataset.models.values())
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
    is_plain = reader.get("format") in _READ_UNAIDED and reader["plain"] and fits(dataset)
    return bool(is_plain) and sum(map(len, dataset.samples)) <= MOST_ROWS


def _is_safe(dataset: Dataset) -> bool:
    """Before R 4.4, reading a file of R's can run code in it."""
    is_text = (dataset.origin.reader or {}).get("format") == "text"
    return is_text or bool(_r.run('getRversion() >= "4.4"')[0])


def _checks(dataset: Dataset, evaluation: EvaluationRecord, with_figures: bool) -> Iterator[Check]:
    announce("R is reading the file")
    ours = {name: _ours(dataset, s, name) for s in dataset.samples for name in s.models}
    path, setup = dataset.origin.path, evaluation.setup
    code = f"compiler::enableJIT(0)\n{body(dataset, evaluation, with_figures)}{_FINDINGS}"
    compared = [np.array(list(each), dtype=object) for each in ours.values()]
    try:
        found = _r.run(code, {"path": str(path), "compared": compared})
    except _r.RError as error:
        claims = [_claim(None, "rows_used", dataset.rows_used, None)]
        claims[0].note = f"R could not read the file: {error}"
        yield from judge(claims, [None])
        return
    unused = setup.rows_dropped + setup.roster.rows_pending
    counts = {"rows_used": setup.rows_used, "rows_dropped": unused}
    claims = [_claim(None, name, count, name) for name, count in counts.items()]
    answers = [found[name] for name in counts]
    for (model, own), theirs in zip(ours.items(), found["models"], strict=True):
        claims += [_claim(model, name, values, f"rows${name}") for name, values in own.items()]
        answers += [np.ravel(np.asarray(values, float), "F") for values in (theirs or {}).values()]
    checks = list(judge(claims, [np.asarray(each, float) for each in answers]))
    yield from checks
    # R's parser can miss the last bit of a long number, which may move a tie or a logit near 1.
    is_exact = all(c.difference == 0 for c in checks if c.model and c.measure != "w")
    if with_figures and is_exact and found["results"]:
        agreed = found["results"]["agrees"]
        claim = _claim(None, "script", len(agreed), "sum(results$agrees)")
        claim.note = "The number of figures that the report's R script reproduces from the file."
        yield from judge([claim], [np.array([float(agreed.sum())])])


def _claim(model: str | None, name: str, values: Any, code: str | None) -> Claim:
    return Claim(Key(name, model), READING, values, code, scale=0, source="utils")


def _ours(dataset: Dataset, sample: Sample, model: str) -> dict[str, Any]:
    """What R is given in the live check, in the order of the file."""
    sent = columns(sample)
    named = sent["shared"] | sent["models"][list(sample.models).index(model)]
    if isinstance(dataset.columns.get("fold"), list):  # we cross these columns
        del named["fold"]
    named.pop("subject", None)  # the script numbers them in its own way
    if named.pop("weights", None) is not None:
        named["w"] = sample.row_weights
    order = np.argsort(sample.row_numbers.to_numpy(), kind="stable")
    return {name: values[order] for name, values in named.items()}
