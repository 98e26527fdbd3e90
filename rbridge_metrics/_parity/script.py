"""A base R script with which a reviewer recomputes the main figures from the input file."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.figures import Slot
from rbridge_metrics._data.files.records import MISSING_WORDS
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._parity.asking import r_source
from rbridge_metrics._parity.calls import Calls
from rbridge_metrics._r.literal import literal
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.overview import all_rows, main_figures
from rbridge_metrics._results.tables import records
from rbridge_metrics._tasks import REGISTRY

_READERS = {
    "parquet": "arrow::read_parquet(path)",
    "feather": "arrow::read_feather(path)",
    "jsonl": "jsonlite::stream_in(file(path), verbose = FALSE)",
    "rds": "readRDS(path)",
    "rdata": "local(Filter(is.data.frame, mget(load(path)))[[c({sheet}, list(1))[[1]]]])",
    "xlsx": "readxl::read_excel(path, {sheet}, skip = {skip})",
    "text": "read.table(\n  path, header = TRUE, sep = {delimiter}, skip = {skip}, "
    'fileEncoding = {encoding}, quote = "\\"",\n  comment.char = "", strip.white = TRUE, '
    'na.strings = {missing},\n  check.names = FALSE, colClasses = "character"\n)',
    "train": "local({{\n  fits <- readRDS(path)\n"
    '  if (inherits(fits, "train")) fits <- setNames(list(fits), {models})\n'
    "  do.call(rbind, Map(function(fit, model) {{\n"
    "    rows <- merge(fit$pred, fit$bestTune)\n"
    "    kept <- as.character({scored})\n"
    '    cbind(model, id = rows$rowIndex, fold = 1, rows[c("obs", "pred")],\n'
    '          setNames(rows[kept], sprintf(".pred_%s", kept)))\n'
    "  }}, fits, names(fits)))\n}})",
}
_PLAIN_CSV = {
    "format": "text",
    "delimiter": ",",
    "decimal": ".",
    "encoding": "UTF-8",
    "plain": True,
}


def r_script(dataset: Dataset, evaluation: Evaluation) -> str | None:
    """None when the input has no named columns for a script to read."""
    columns, setup = dataset.columns, evaluation._setup
    names = list(dict.fromkeys(_names(columns)))
    if None in names or dataset.reduction or (dataset.origin.name and not dataset.origin.reader):
        return None
    reader = {"skip": 0, "sheet": None, **_PLAIN_CSV, **(dataset.origin.reader or {})}
    spelled = dict(reader.get("columns") or ())
    options = {key: literal(reader[key]) for key in ("delimiter", "skip", "sheet")}
    options |= {"encoding": literal(reader["encoding"] or "UTF-8"), "models": literal(setup.models)}
    scored = any("probabilities" in model for model in columns["models"].values())
    options |= {"scored": literal(setup.levels if scored else None), "missing": _missing(dataset)}
    figures = _figures(dataset, evaluation)
    models = "\n".join(_model(dataset, name, checks) for name, checks in figures.items())
    settings = _settings(dataset, reader["decimal"])
    caution = "" if reader["plain"] or reader["format"] != "text" else _UNTIDY
    return r_source("recompute.R.in").format(
        path=literal(dataset.origin.name or "predictions.csv"),
        read=caution + "data <- " + _READERS[reader["format"]].format(**options),
        columns=literal(names),
        spelled=literal([spelled.get(name, name) for name in names]),
        settings=settings,
        definitions=_definitions(models),
        models=models,
    )


_UNTIDY = (
    "# This file needed tidying that read.table lacks. If it is refused, save it as plain CSV.\n"
)


def _names(columns: dict[str, Any]) -> Iterator[str | None]:
    yield from (name for key, name in columns.items() if key != "models")
    for model in columns["models"].values():
        for key, name in model.items():
            yield from name if key == "probabilities" else [name]


def _missing(dataset: Dataset) -> str:
    """The words for a missing value; read.table would take a label for one even in quotes."""
    labels = [dataset.problem.levels, *(key.labels for key in dataset.samples[0].keys.values())]
    return literal(sorted(MISSING_WORDS.difference(*labels, dataset.models)))


def _settings(dataset: Dataset, decimal: str) -> str:
    problem = dataset.problem
    costs = None if problem.costs is None else problem.costs.ravel("F").tolist()
    values = {
        "decimal": literal(decimal),
        "models": "model" in dataset.columns and literal(list(dataset.models)),
        "classes": problem.levels and literal(problem.levels),
        "positive": problem.positive is not None and literal(problem.positive + 1),
        "threshold": problem.threshold is not None and literal(problem.threshold),
        "prevalence": problem.prevalence and literal(problem.prevalence),
        "costs": costs and f"matrix({literal(costs)}, length(classes))",
    }
    return "\n".join(f"{name} <- {value}" for name, value in values.items() if value)


def _figures(dataset: Dataset, evaluation: Evaluation) -> dict[str, list[str]]:
    setup, calls = evaluation._setup, Calls(dataset.problem)
    checks: dict[str, list[str]] = {name: [] for name in setup.models}
    for row in records(main_figures(all_rows(evaluation.metrics, setup), setup)):
        measure = REGISTRY[row.measure]
        if not (measure.independent_rows_only and np.isnan(row.estimate)):
            slot = Slot(None if row.label is None else dataset.problem.positive, row.average)
            code = calls.figure(measure.r.plain, measure, slot)
            name = literal(" ".join(filter(None, [row.measure, row.average])))
            checks[row.model].append(f"compare({name}, {literal(row.estimate)}, {code})")
    return checks


def _model(dataset: Dataset, name: str, checks: list[str]) -> str:
    columns = dataset.columns

    def column(heading: str) -> str:
        return f"rows[[{literal(heading)}]]"

    lines = [f"model <- {literal(name)}", "rows <- data"]
    if "model" in columns:
        lines.append(f"rows <- rows[is_label({column(columns['model'])}, model, models), ]")
    amounts = [f"number({column(columns[k])})" for k in ("weights", "counts") if k in columns]
    lines.append(f"w <- {' * '.join(amounts) or 'rep(1, nrow(rows))'}")
    kept = ["w > 0"] if amounts else []
    if "split" in columns:
        kept.append(f"is_label({column(columns['split'])}, {literal(dataset.test_split)})")
    if kept:
        lines += [f"kept <- {' & '.join(kept)}", "rows <- rows[kept, ]", "w <- w[kept]"]
    if "weights" in columns:
        repeats = f"sum({amounts[1]})" if "counts" in columns else "length(w)"
        lines.append(f"w <- w * {repeats} / sum(w)")
    own = columns["models"].get(name) or next(iter(columns["models"].values()))
    outcome = "as_class" if dataset.problem.levels else "number"
    lines.append(f"truth <- {outcome}({column(columns['truth'])})")
    if "probabilities" in own:
        headings = literal(own["probabilities"])
        lines.append(f"probs <- do.call(cbind, lapply(rows[{headings}], number))")
    if dataset.models[name].score is not None:
        score = f"number({column(own['score'])})" if "score" in own else "probs[, positive]"
        lines += [f"score <- {score}", "event <- as.numeric(truth == classes[positive])"]
    if dataset.models[name].predicted is not None:
        predicted = {
            "predicted": f"{outcome}({column(own.get('predicted'))})",
            "threshold": "as_class(classes[ifelse(score >= threshold, positive, 3 - positive)])",
            "highest": 'as_class(classes[max.col(probs, ties.method = "first")])',
        }
        lines.append(f"predicted <- {predicted[dataset.models[name].classes_from]}")
    return "\n".join([*lines, *checks, ""])


def _definitions(code: str) -> str:
    """The paragraphs of definitions.R that the code needs, directly or not."""
    paragraphs = {text.split()[0]: text for text in r_source("definitions.R").split("\n\n")[1:]}

    def called(texts: Iterable[str]) -> set[str]:
        return {name for text in texts for name in re.findall(r"(\w+)\(", text)} & paragraphs.keys()

    needed = called([code])
    while more := called(paragraphs[name] for name in needed) - needed:
        needed |= more
    return "\n".join(text.strip() for name, text in paragraphs.items() if name in needed)
