"""The lines of the attached R script that read the user's file and code its columns."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rbridge_metrics._data.labels import BLANK
from rbridge_metrics._data.roles import KEY_NAMES
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._io.content import MISSING_WORDS
from rbridge_metrics._r.wire import literal

_PLAIN_CSV = {"format": "text", "delimiter": ",", "decimal": ".", "skip": 0, "plain": True}


_UNTIDY = "# This file needed tidying that R's reader lacks. If it fails, save it as plain CSV.\n"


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


def r_can_read(dataset: Dataset) -> bool:
    """Return whether the input has named columns, in a frame or a file that R has a reader for."""
    if dataset.columns["truth"] is None or None in _names(dataset.columns):
        return False
    if dataset.origin.name is None:
        return dataset.reduction is None
    return (dataset.origin.reader or {}).get("format") in _READERS


def _names(columns: dict[str, Any]) -> Iterator[str | None]:
    """Yield the name of every column that was used. A bare array has None."""
    shared = {argument: names for argument, names in columns.items() if argument != "models"}
    for by_argument in (shared, *columns["models"].values()):
        for names in by_argument.values():
            yield from names if isinstance(names, list) else [names]


def reading_lines(dataset: Dataset, names_groups: bool) -> list[str]:
    """Return the lines that leave the file's rows in `columns`, as `rows_of` takes them."""
    reader = {"sheet": None, **_PLAIN_CSV, **(dataset.origin.reader or {})}
    warning = "" if reader["plain"] else _UNTIDY
    coding = _Coding(dataset, dict(reader.get("columns") or ()), names_groups)
    return [
        f"decimal <- {literal(reader['decimal'])}",
        f"{warning}data <- {_reading_call(dataset, reader)}",
        f"columns <- {coding.columns()}",
    ]


def _reading_call(dataset: Dataset, reader: dict[str, Any]) -> str:
    """Return the R call that reads a file of this format, with the settings that we read it by."""
    has_probabilities = any(
        "probabilities" in model for model in dataset.columns["models"].values()
    )
    settings = {
        "delimiter": reader["delimiter"],
        "skip": reader["skip"],
        "sheet": reader["sheet"],
        "encoding": reader.get("encoding") or "UTF-8",
        "missing": sorted(MISSING_WORDS),
        "models": list(dataset.models),
        "scored": dataset.task.levels if has_probabilities else None,
    }
    in_r = {name: literal(value) for name, value in settings.items()}
    return _READERS[reader["format"]].format(**in_r)


Labels = Mapping[str, Sequence[str]]  # of each column that R has as codes, by its role


@dataclass(frozen=True)
class _Coding:
    """Writes the R code that makes each column into numbers, or into the codes of its labels."""

    dataset: Dataset
    spellings: dict[str, str]  # of the columns that have another name in the file
    names_groups: bool

    def columns(self) -> str:
        """Return the code of a list with the shared columns, and with each model's own."""
        dataset = self.dataset
        labels_of_models = [
            sample.task.r_calls(sample, model).labels()
            for sample in dataset.samples
            for model in sample.models
        ]
        labels_of_keys = {
            role: key.labels
            for role, key in dataset.samples[0].keys.items()
            if self.names_groups or role in ("split", "imputation")
        }
        labels_of_keys["model"] = tuple(dataset.models)
        shared = self._list(dataset.columns, labels_of_models[0] | labels_of_keys)

        by_model = dataset.columns["models"]
        stacked = next(iter(by_model.values()))  # models in one column share its entry
        models = [
            self._list(by_model.get(model) or stacked, labels)
            for model, labels in zip(dataset.models, labels_of_models, strict=True)
        ]
        return f"list(\n  shared = {shared},\n  models = list({', '.join(models)})\n)"

    def _list(self, by_argument: dict[str, Any], labels: Labels) -> str:
        """Return the code of a list of these columns, each named for its role."""
        by_role = {
            KEY_NAMES.get(argument, argument): names
            for argument, names in by_argument.items()
            if argument != "models"
        }
        if "id" in by_role:
            by_role["subject"] = by_role["id"]
        # Groups decide nothing about which rows are used, so a script without them is the same.
        if not self.names_groups:
            by_role.pop("group", None)
        for kind in ("group", "fold"):
            if isinstance(by_role.get(kind), list):
                several = enumerate(by_role.pop(kind), start=1)
                by_role |= {f"{kind}_{number}": name for number, name in several}
        items = [
            f"    {role} = {self._column(role, name, labels)}" for role, name in by_role.items()
        ]
        return "list(\n" + ",\n".join(items) + "\n  )"

    def _column(self, role: str, name: Any, labels: Labels) -> str:
        """Return the code of one column, or of a matrix if `name` is a list."""
        if isinstance(name, list):
            return f"cbind({', '.join(self._column(role, part, labels) for part in name)})"
        column = f"column({literal(self.spellings.get(name, name))})"
        kind, _, number = role.partition("_")  # the second of several groups is `group_2`
        if kind == "subject":
            return f"match({column}, {column})"
        if role not in labels:
            return f"is_given({column})" if kind in ("id", "fold") else f"number({column})"

        known = list(labels[role])
        if kind == "group" and number:  # our labels are then like `sex=F`
            known = [label.removeprefix(f"{name}=") for label in known]
        if kind in ("group", "grade") and BLANK in known:
            column = f"or_blank({column}, {literal(BLANK)})"
        decomposed = [unicodedata.normalize("NFD", label) for label in known]
        if decomposed != known:
            return f"label_code({column}, {literal(known)}, {literal(decomposed)})"
        return f"label_code({column}, {literal(known)})"
