"""Reads what a figure's name says: a measure, and perhaps its model, rows, class or end.

Every word of the name must be understood. `targets.py` then finds the one figure of ours that it
stands for.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from rbridge_metrics._compare.expected import THRESHOLDS, ExpectedFigure, key_of
from rbridge_metrics._compare.measure_words import longest_run, take_known
from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.other_figures import OF_VAL_PROB, other_figures, row_count
from rbridge_metrics._compare.printed import parse_printed
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.measure_names import vocabulary, words_of
from rbridge_metrics._core.predictions import SOLE_MODEL
from rbridge_metrics._data.labels import Finder, is_logical, text_of
from rbridge_metrics._data.splits import stage_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.survival.outputs import SurvivalPredictions


class Detail(NamedTuple):
    """What a word says of a figure besides its measure, such as that its split is "test"."""

    kind: str
    value: str


def _words_for(kind: str, value: str, *words: str) -> dict[str, Detail]:
    return dict.fromkeys(words, Detail(kind, value))


# These count only in a figure's own name.
_DETAILS = {
    **_words_for("aspect", "low", "low", "lower", "lcl", "lwr", "lo"),
    **_words_for("aspect", "high", "high", "upper", "ucl", "upr", "hi"),
    **_words_for("aspect", "adjusted", "adj", "adjusted"),
    **_words_for("method", "bootstrap", "bootstrap", "boot"),
    **{level: Detail("level", level) for level in ("80", "90", "95", "99")},
}
# These hold wherever they stand, also in the name of a list.
_ANYWHERE = {
    **{name: Detail("average", name) for name in ("macro", "micro", "weighted")},
    **_words_for("average", "weighted", "macroweighted"),
    **_words_for("folds", "mean", "mean", "avg", "average", "cv", "crossvalidated"),
    **_words_for("spread", "sd", "sd", "std", "stdev", "standarddeviation"),
    **_words_for("spread", "se", "se", "stderr", "standarderror"),
}
# These say nothing about which figure is meant.
_FILLERS = dict.fromkeys(
    words_of(
        "estimate value score overall pooled all total final of the for by in on at percent rate "
        "index ci conf confidence interval limit bound delong exact class model set data test "
        "train training testing validation holdout neg classif regr surv time times horizon days "
        "months years r python sas caret yardstick proc rocr rms mlr3 sklearn"
    )
)
_SPLIT_WORDS = words_of("train training development validation test testing holdout oot")
# A list with one of these in its name holds figures that are made from a measure, and are not it.
_DERIVED = {"var", "diff", "difference", "delta", "bootstrap", "null", "optimism"}
# Names that have a meaning only beside some others: in rms::val.prob, and caret's prSummary.
_IN_COMPANY = {
    ("dxy",): {"intercept": ["calibration_intercept"], "slope": ["calibration_slope"]},
    ("precision", "recall", "f"): {"f": ["f1"], "auc": ["auc", "pr_auc"]},
}
_CUT_AT = re.compile(r"(?:(?<![a-z])at|@|threshold|cutoff)[ _=]*(\d*\.\d+)", re.IGNORECASE)
_INDEX = re.compile(r"\[\d+\]")  # the name of an item that has none
_COLUMN_PREFIX = re.compile(r"^(pred|prob|proba|score|p)(?=.{2})")


def class_of(label: str, task: Task) -> int | None:
    """Return the class that heads a row or column of a table.

    TRUE is the event, as in `table(risk > 0.5, truth)`.
    """
    code = Finder(task.levels)(label)
    if code is None and task.positive is not None and is_logical(label):
        return task.positive if label.casefold() == "true" else 1 - task.positive
    return code


class NotUnderstood(Exception):
    """Why a name says no figure of these rows."""


@dataclass(frozen=True)
class Meaning:
    """All that a name says."""

    measures: list[Measure]  # the likeliest first
    details: tuple[Detail, ...] = ()
    threshold: float | None = None

    def __getitem__(self, kind: str) -> str | None:
        """Return the first detail of a kind, if there is one."""
        return next(iter(self.every(kind)), None)

    def every(self, kind: str) -> list[str]:
        """Return all details of a kind."""
        return [detail.value for detail in self.details if detail.kind == kind]


@dataclass
class Interpreter:
    """Reads names in the light of the rows: their task's measures, their models and labels."""

    models: list[ModelRows]
    columns: Mapping[str, object]  # by kind of detail, the name of the column that holds it
    _measures: dict[str, list[Measure]] = field(init=False)  # by each way to write their names
    _labels: dict[str, Detail] = field(init=False)  # likewise

    def __post_init__(self) -> None:
        sample = self.models[0].sample
        known = vocabulary([*sample.task.measures.values(), *other_figures(sample.task, sample)])
        as_in_scikit_learn = {f"{key}score": measures for key, measures in known.items()}
        self._measures = as_in_scikit_learn | known

        details = self._details_of_rows()
        self._labels = {}
        for detail in details:
            for key in self._spellings(detail):
                self._labels.setdefault(key, detail)

        # Among splits, `training` is the one of that kind, or else one that these rows lack.
        splits = [detail.value for detail in dict.fromkeys(details) if detail.kind == "split"]
        if splits:
            for word in _SPLIT_WORDS:
                alike = [label for label in splits if stage_of(label) == stage_of(word)]
                self._labels.setdefault(
                    word, Detail("split", alike[0] if len(alike) == 1 else word)
                )

    def _details_of_rows(self) -> list[Detail]:
        """Return the classes, folds, groups, splits, models and horizon that a name can have."""
        first = self.models[0]
        details = [Detail("class", level) for level in first.sample.task.levels]
        for kind in ("fold", "group", "split"):
            for rows in self.models:
                for key in rows.sample.keys_of(kind).values():
                    details += [Detail(kind, label) for label in key.labels]
        details += [Detail("model", rows.name) for rows in self.models if rows.name != SOLE_MODEL]
        model = first.sample.models[first.name]
        if isinstance(model, SurvivalPredictions) and model.horizon:
            details.append(Detail("time", text_of(model.horizon)))
        return details

    def _spellings(self, detail: Detail) -> list[str]:
        """Return the ways to write a label in a name."""
        kind, label = detail
        spellings = [key_of(label)]
        if kind == "group":
            _, _, without_column = label.partition("=")
            spellings.append(key_of(without_column))
        if kind == "model":
            spellings.append(_COLUMN_PREFIX.sub("", key_of(label)))
        spellings.append(key_of(f"{kind} {label}"))
        spellings.append(key_of(f"{self.columns.get(kind, kind)} {label}"))
        return [spelling for spelling in spellings if spelling]

    def understands(self, text: str) -> bool:
        """Return whether a cell names a measure, a model, some rows or a class, and no more."""
        words = words_of(text)
        understood = take_known(words, self._measures | self._labels | _ANYWHERE | _DETAILS)
        take_known(words, _FILLERS)
        return bool(understood) and not words

    def meaning(self, figure: ExpectedFigure) -> Meaning:
        """Return what a figure's name says, or raise `NotUnderstood`.

        Every word of its own name must be understood. The lists that hold it may have any names.
        """
        cuts = [cut for cut in _CUT_AT.finditer(figure.name) if key_of(cut[1]) not in self._labels]
        names = list(figure.path)
        if cuts:
            names = [name.replace(cuts[0][0], " ") for name in names]
        first_own = len(names) - figure.own
        if figure.cell is not None:
            return Meaning([row_count], self._details(figure, names[:first_own], first_own, []))

        # The measure is sought from the last name back. A name that is a label or a detail comes
        # last, since a model may be called "cost", and a standard error is no error rate.
        known = self._measures | self._in_company(figure)
        other_words = self._labels | _ANYWHERE
        positions = reversed(range(len(names)))
        for position in sorted(positions, key=lambda at: key_of(names[at]) in other_words):
            words = words_of(names[position])
            if run := longest_run(words, known):
                measures = known["".join(words[run])]
                names[position] = " ".join([*words[: run.start], *words[run.stop :]])
                details = self._details(figure, names, min(position, first_own), measures)
                threshold = _own_threshold([cut[1] for cut in cuts], figure)
                return Meaning(measures, details, threshold)
        raise NotUnderstood("Its name is not that of a measure of these rows.")

    def _in_company(self, figure: ExpectedFigure) -> dict[str, list[Measure]]:
        """Return the names that have a meaning because of the figure's neighbours."""
        task = self.models[0].sample.task
        known = {}
        for company, meanings in _IN_COMPANY.items():
            if not figure.beside.keys() >= set(company):
                continue
            for key, names in meanings.items():
                if task.measures.keys() >= set(names):
                    known[key] = [task.measures[name] for name in names]
        is_val_prob = "dxy" in figure.beside and task.positive is not None
        return known | vocabulary(OF_VAL_PROB) if is_val_prob else known

    def _details(
        self, figure: ExpectedFigure, names: list[str], first_own: int, measures: list[Measure]
    ) -> tuple[Detail, ...]:
        """Return the details in the names, of which those from `first_own` on are the figure's."""
        # A name may repeat its measure, and a count may stand under any measure.
        repeats = {
            key: meant
            for key, meant in self._measures.items()
            if measures == [row_count] or set(meant) & set(measures)
        }
        harmless = repeats | _FILLERS | dict.fromkeys(words_of([*self.columns.values()]))

        details: list[Detail] = []
        for position, name in enumerate(names):
            must_be_understood = position >= first_own and name != figure.heading
            if _INDEX.fullmatch(name):
                words = [name] if must_be_understood and position else []
            else:
                in_name, words = self._split_name(name, is_own=position >= first_own)
                details += in_name
                take_known(words, harmless)
            if unknown := [word for word in words if must_be_understood or word in _DERIVED]:
                raise NotUnderstood(
                    f"{quoted(' '.join(unknown))} in its name is no model, split, group, class or "
                    "time of these rows, and nothing else that we know."
                )

        # caret and tidymodels put a mean over folds beside its spread.
        if figure.path and {f"{key_of(figure.path[-1])}sd", "stderr"} & figure.beside.keys():
            details.append(Detail("folds", "mean"))
        return tuple(dict.fromkeys(details))

    def _split_name(self, name: str, is_own: bool) -> tuple[list[Detail], list[str]]:
        """Return the details in one name, and its other words."""
        exact = [detail for detail in self._labels.values() if detail.value == name]
        if exact and not name.isdigit():  # "<25" and ">25" have the same words
            return exact[:1], []
        words = words_of(name)
        # "high_risk / auc" is no end of an interval, nor is "model 1 / recall" about the class 1.
        if is_own:
            known = _ANYWHERE | _DETAILS | self._labels
        elif len(words) == 1:
            known = _ANYWHERE | self._labels
        else:
            labels = self._labels.items()
            known = _ANYWHERE | {key: detail for key, detail in labels if not _is_small_number(key)}
        return [known[key] for key in take_known(words, known)], words


def _is_small_number(key: str) -> bool:
    return key.isdigit() and len(key) < 4  # a year is unmistakable


def _own_threshold(in_name: list[str], figure: ExpectedFigure) -> float | None:
    """Return the threshold in a figure's name, or else the one beside it."""
    beside = [figure.beside[key] for key in THRESHOLDS if figure.beside.get(key)]
    for text in (*in_name, *beside):
        with suppress(InputError):
            return parse_printed(text).value
    return None
