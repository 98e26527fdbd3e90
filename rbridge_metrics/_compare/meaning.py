"""What a figure's name says that it is: a measure, and perhaps its model, rows, class or end."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import special

from rbridge_metrics._compare.expected import THRESHOLDS, ExpectedFigure, key_of
from rbridge_metrics._compare.reading import ModelRows, parse
from rbridge_metrics._core.arrays import dot, ratio, sum_by
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.measure import InR, Measure, vocabulary, words_of
from rbridge_metrics._core.summary import (
    HORIZON,
    PROBABILITIES,
    SCORES,
    SOLE_MODEL,
    ByClass,
    Need,
    Summaries,
    Summary,
    summary,
)
from rbridge_metrics._data.columns import Finder, is_logical, text_of
from rbridge_metrics._data.splits import stage_of
from rbridge_metrics._errors import InputError, quoted
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.binary.at_threshold import logits, ranking
from rbridge_metrics._tasks.binary.probability import brier
from rbridge_metrics._tasks.binary.ranking import auc
from rbridge_metrics._tasks.binary.thresholds import as_given
from rbridge_metrics._tasks.classes.summaries import class_counts, confusion_table, losses
from rbridge_metrics._tasks.classes.whole_table import balanced_accuracy
from rbridge_metrics._tasks.registry import TASKS
from rbridge_metrics.caret._confusion import symmetry_p_value

COUNT = "count"  # a family, which no convention about scores can move
_ROWS = Summary(lambda of: of, Need(lambda model: bool(model.arrays), "predictions"))

Said = tuple[str, str]  # a kind of detail, such as "split", and which
_DETAILS: dict[str, Said] = {
    **dict.fromkeys(("low", "lower", "lcl", "lwr", "lo"), ("aspect", "low")),
    **dict.fromkeys(("high", "upper", "ucl", "upr", "hi"), ("aspect", "high")),
    **dict.fromkeys(("adj", "adjusted"), ("aspect", "adjusted")),
    **dict.fromkeys(("bootstrap", "boot"), ("method", "bootstrap")),
    **{str(level): ("level", str(level)) for level in (80, 90, 95, 99)},
}
# These hold wherever they stand, also in the name of a list.
_ANYWHERE: dict[str, Said] = {
    **{name: ("average", name) for name in ("macro", "micro", "weighted")},
    "macroweighted": ("average", "weighted"),
    **dict.fromkeys(("mean", "avg", "average", "cv", "crossvalidated"), ("folds", "mean")),
    **dict.fromkeys(("sd", "std", "stdev", "standarddeviation"), ("spread", "sd")),
    **dict.fromkeys(("se", "stderr", "standarderror"), ("spread", "se")),
}
_FILLERS = dict.fromkeys(
    words_of(
        "estimate value score overall pooled all total final of the for by in on at percent rate "
        "index ci conf confidence interval limit bound delong exact class model set data test "
        "train training testing validation holdout neg classif regr surv time times horizon days "
        "months years r python sas caret yardstick proc rocr rms mlr3 sklearn"
    )
)
_SPLIT_WORDS = words_of("train training development validation test testing holdout oot")
_DERIVED = {"var", "diff", "difference", "delta", "bootstrap", "null", "optimism"}
# Names that have a meaning only beside some others: in rms::val.prob, and caret's prSummary.
_IN_COMPANY = {
    ("dxy",): {"intercept": ["calibration_intercept"], "slope": ["calibration_slope"]},
    ("precision", "recall", "f"): {"f": ["f1"], "auc": ["auc", "pr_auc"]},
}
_CUT_AT = re.compile(r"(?:(?<![a-z])at|@|threshold|cutoff)[ _=]*(\d*\.\d+)", re.IGNORECASE)
_INDEX = re.compile(r"\[\d+\]")
_COLUMN_PREFIX = re.compile(r"^(pred|prob|proba|score|p)(?=.{2})")


def _figure(
    title: str, names: str, of: Summary[Any], compute: Callable[[Any], Any], family: str = COUNT
) -> Measure:
    name, *aliases = names.split(", ")
    unused: dict[str, Any] = {"formula": "", "meaning": "", "better": None, "r": InR(None, "")}
    unused["range"] = -np.inf, np.inf
    record: dict[str, Any] = {"title": title, "family": family, "aliases": tuple(aliases)}
    return Measure(name=name, compute=compute, summary=of, **record, **unused)


def _sample(of: Summaries) -> Sample:
    return cast(Sample, of.design)


row_count = _figure(
    "Rows",
    "n, rows, nrow, nobs, n obs, n rows, observations, sample size, total, count, freq, support",
    _ROWS,
    lambda of: _sample(of).n,
)
class_count = _figure(
    "Rows",
    "n",
    Summary(lambda of: _by_class(of), _ROWS.need, averages=("macro",)),
    lambda size: size,
)
fold_count = _figure("Folds", "folds", _ROWS, lambda _: 1.0)
_events = _figure(
    "Events",
    "events, n events, nevent, n cases, positives, n pos, n positive, bads, defaults",
    _ROWS,
    lambda of: _sample(of).events,
    family="per class",
)
_non_events = _figure(
    "Rows without the event",
    "non_events, controls, n controls, negatives, n neg, n negative, goods",
    _ROWS,
    lambda of: row_count(of) - _events(of),
    family="per class",
)
_threshold = _figure(
    "Threshold",
    "threshold, cutoff, prob threshold",
    Summary(
        lambda of: of.rows.model, Need(lambda model: model.threshold is not None, "a {threshold}")
    ),
    lambda model: as_given(model.threshold, model),
)
_horizon = _figure("Horizon", "horizon", Summary(lambda of: of.rows.horizon, HORIZON), float)


def _by_class(of: Summaries) -> ByClass[Any]:
    sizes = sum_by(of.rows.truth, _sample(of).counts, len(of.rows.task.levels))
    return ByClass(sizes, sizes)


@cache
def cell_count(truth: int, predicted: int) -> Measure:
    """Of the confusion table."""

    def count(table: Confusion) -> Any:
        return table.table()[truth, predicted]

    return _figure("Count", "count", confusion_table, count)


def _of_classes() -> Iterator[Measure]:
    def per_class(title: str, names: str, compute: Callable[[Counts], Any]) -> Measure:
        return _figure(title, names, class_counts, compute, family="per class")

    kinds = {"t": "True", "f": "False", "p": "positive", "n": "negative"}
    for name in ("tp", "fp", "fn", "tn"):
        words = f"{kinds[name[0]]} {kinds[name[1]]}"
        yield per_class(f"{words}s", f"{name}, {words}", attrgetter(name))
    yield per_class("Detection rate", "detection_rate", lambda c: ratio(c.tp, c.n))
    yield per_class(
        "Detection prevalence", "detection_prevalence", lambda c: ratio(c.called_positive, c.n)
    )
    yield _figure(
        "p (McNemar)",
        "mcnemar_p_value, McNemar, McNemar p, McNemar's p, McNemar's test p-value",
        confusion_table,
        lambda table: symmetry_p_value(table.table()),
    )


def _delong_p_value(of: Summaries) -> float:
    sample = _sample(of)
    one, other = map(sample.summaries, sample.models)
    assert auc.paired is not None
    return auc.paired.run(one, other, float(auc(one[ranking]) - auc(other[ranking])), 0.95)[2]


_PAIR = Summary(_delong_p_value, SCORES)
OF_TWO_MODELS = (
    _figure("p (DeLong)", "delong_p_value, DeLong p, roc.test p, roc.test p-value", _PAIR, float),
    _figure("|z| (DeLong)", "delong_z", _PAIR, lambda p: -special.ndtri(p / 2)),
)


class _Likelihoods(NamedTuple):
    """Deviances of one risk for all rows, of the risks as given, and of the risks refitted."""

    n: float
    null: float
    given: float
    refitted: float
    spiegelhalter: float


@summary(PROBABILITIES, of_event=True)
def _likelihoods(of: Summaries) -> _Likelihoods:
    at, ranked = of[logits], of[ranking]
    n, (intercept, slope) = (at.positive + at.negative).sum(), at.slope.coefficients

    def deviance(logit: Any) -> float:
        terms = at.positive * special.log_expit(logit) + at.negative * special.log_expit(-logit)
        return float(-2 * terms.sum())

    risk, weight = ranked.scores, ranked.positive + ranked.negative
    excess = dot(ranked.positive - weight * risk, 1 - 2 * risk)
    error = np.sqrt(dot(weight, (1 - 2 * risk) ** 2 * risk * (1 - risk)))
    fits = special.logit(at.positive.sum() / n), at.logit, intercept + slope * at.logit
    null, given, refitted = map(deviance, fits)
    return _Likelihoods(n, null, given, refitted, float(ratio(excess, error)))


def _of_val_prob() -> Iterator[Measure]:
    """As Harrell's Regression Modeling Strategies defines them."""
    statistic = partial(_figure, of=_likelihoods, family="probability")
    formulas: dict[str, Callable[[_Likelihoods], Any]] = {
        "R2": lambda d: np.expm1((d.given - d.null) / d.n) / np.expm1(-d.null / d.n),
        "D": lambda d: (d.null - d.given - 1) / d.n,
        "D:Chi-sq": lambda d: d.null - d.given,
        "D:p": lambda d: special.chdtrc(1, max(d.null - d.given, 0)),
        "U": lambda d: (d.given - d.refitted - 2) / d.n,
        "U:Chi-sq": lambda d: d.given - d.refitted,
        "U:p": lambda d: special.chdtrc(2, d.given - d.refitted),
        "Q": lambda d: (d.null - 2 * d.given + d.refitted + 1) / d.n,
        "S:z": lambda d: d.spiegelhalter,
        "S:p": lambda d: 2 * special.ndtr(-abs(d.spiegelhalter)),
    }
    return (statistic(f"val.prob's {k}", k, compute=each) for k, each in formulas.items())


def _root_of_brier(of: Summaries) -> Any:
    """The Brier score of three or more classes is a sum over them, and Weka takes their mean."""
    classes = len(of.rows.task.levels)
    return np.sqrt(brier(of[losses]) / (1 if classes == 2 else classes))


# Other programs' figures of classes, each with the measure of ours from which it is made.
MADE_FROM = {
    _figure(
        "Root of the Brier score",
        "brier_root, rmse, root mean squared error, root mean square error",
        Summary(_root_of_brier, losses.need),
        float,
        family="probability",
    ): "brier",
    _figure(
        "Mean per-class error",
        "mean_per_class_error, balanced error rate",
        confusion_table,
        lambda table: 1 - balanced_accuracy(table),
        family="classes",
    ): "balanced_accuracy",
}
OF_VAL_PROB = tuple(_of_val_prob())
_OF_CLASSES = (*_of_classes(), *MADE_FROM)


def other_figures(task: Task, sample: Sample) -> list[Measure]:
    with_events = [_events, _non_events, _threshold, _horizon] * (sample.events is not None)
    return [
        *(row_count, *with_events),
        *(_OF_CLASSES if task.levels else ()),
        *(OF_TWO_MODELS if task.positive is not None else ()),
    ]


@cache
def _of_every_task() -> dict[str, list[Measure]]:
    ours = (each for task in TASKS.values() for each in task.measures.values())
    return vocabulary([*ours, row_count, _events, _non_events, _threshold, *_OF_CLASSES])


@lru_cache(10_000)
def measures_in(name: str) -> tuple[frozenset[str], tuple[str, ...]]:
    """The measures of any task that some words of a name may mean, and its other words."""
    words, known = words_of(name), _of_every_task()
    if not _longest(words, known):  # as in rmse1
        words = [part for word in words for part in re.findall(r"\d+$|.+?(?=\d*$)", word)]
    run = _longest(words, known) or slice(0, 0)
    meant = frozenset(each.name for each in known.get("".join(words[run]), ()))
    return meant, (*words[: run.start], *words[run.stop :])


def words_of_measure(names: frozenset[str]) -> set[str]:
    """Return the words in which some measures' own names and titles are written."""
    measures = {each for meant in _of_every_task().values() for each in meant if each.name in names}
    return {word for each in measures for word in words_of([each.name, each.title, each.aliases])}


def class_of(label: str, task: Task) -> int | None:
    """Of a row or column of a table. TRUE is the event, as in `table(risk > 0.5, truth)`."""
    place = Finder(task.levels)(label)
    if place is None and task.positive is not None and is_logical(label):
        return task.positive if label.casefold() == "true" else 1 - task.positive
    return place


class NotUnderstood(Exception):
    """Why a name says no figure of these rows."""


@dataclass(frozen=True)
class Meaning:
    measures: list[Measure]  # the likeliest first
    details: tuple[Said, ...] = ()
    threshold: float | None = None

    def __getitem__(self, kind: str) -> str | None:
        return next(iter(self.every(kind)), None)

    def every(self, kind: str) -> list[str]:
        return [which for said, which in self.details if said == kind]


@dataclass
class Interpreter:
    """Reads names in the light of the rows: their task's measures, their models and labels."""

    models: list[ModelRows]
    columns: Mapping[str, object]  # by kind of detail, the name of the column that holds it
    _measures: dict[str, list[Measure]] = field(init=False)
    _labels: dict[str, Said] = field(init=False)

    def __post_init__(self) -> None:
        sample, task = self.models[0].sample, self.models[0].sample.task
        known = vocabulary([*task.measures.values(), *other_figures(task, sample)])
        self._measures = {f"{key}score": each for key, each in known.items()} | known
        said = [("class", level) for level in task.levels]
        for kind in ("fold", "group", "split"):
            keys = (key for rows in self.models for key in rows.sample.keys_of(kind).values())
            said += [(kind, label) for key in keys for label in key.labels]
        said += [("model", rows.name) for rows in self.models if rows.name != SOLE_MODEL]
        if horizon := sample.models[self.models[0].name].horizon:
            said += [("time", text_of(horizon))]
        self._labels = {}
        for kind, label in said:
            bare = key_of(label.partition("=")[2]) if kind == "group" else ""
            short = _COLUMN_PREFIX.sub("", key_of(label)) if kind == "model" else ""
            prefixed = [key_of(f"{each} {label}") for each in (kind, self.columns.get(kind, kind))]
            for key in filter(None, (key_of(label), bare, short, *prefixed)):
                self._labels.setdefault(key, (kind, label))
        # Among splits, `training` is the one of that kind, or else one that these rows lack.
        splits = [label for kind, label in dict.fromkeys(said) if kind == "split"]
        for word in _SPLIT_WORDS if splits else ():
            alike = [label for label in splits if stage_of(label) == stage_of(word)]
            self._labels.setdefault(word, ("split", alike[0] if len(alike) == 1 else word))

    def understands(self, text: str) -> bool:
        """Whether a cell of a table names a measure, a model, some rows or a class, and no more."""
        words = words_of(text)
        found = _take(words, self._measures | self._labels | _ANYWHERE | _DETAILS)
        _take(words, _FILLERS)
        return bool(found) and not words

    def meaning(self, figure: ExpectedFigure) -> Meaning:
        """Every word of its own name must be understood; the lists that hold it may have any."""
        cuts = [cut for cut in _CUT_AT.finditer(figure.name) if key_of(cut[1]) not in self._labels]
        names = [name.replace(cuts[0][0], " ") if cuts else name for name in figure.path]
        own = len(names) - figure.own
        if figure.cell is not None:
            return Meaning([row_count], self._details(figure, names[:own], own, []))
        known = self._measures | self._in_company(figure)
        places = range(len(names) - 1, -1, -1)
        # A model may be called "cost", and a standard error is no error rate.
        for at in sorted(places, key=lambda at: key_of(names[at]) in self._labels | _ANYWHERE):
            words = words_of(names[at])
            if run := _longest(words, known):
                measures = known["".join(words[run])]
                names[at] = " ".join([*words[: run.start], *words[run.stop :]])
                details = self._details(figure, names, min(at, own), measures)
                return Meaning(measures, details, _own_threshold([cut[1] for cut in cuts], figure))
        raise NotUnderstood("Its name is not that of a measure of these rows.")

    def _in_company(self, figure: ExpectedFigure) -> dict[str, list[Measure]]:
        ours = self.models[0].sample.task
        found = {
            key: [ours.measures[name] for name in names]
            for company, meanings in _IN_COMPANY.items()
            if set(company) <= figure.beside.keys()
            for key, names in meanings.items()
            if set(names) <= ours.measures.keys()
        }
        is_val_prob = "dxy" in figure.beside and ours.positive is not None
        return found | (vocabulary(OF_VAL_PROB) if is_val_prob else {})

    def _details(
        self, figure: ExpectedFigure, names: list[str], own: int, measures: list[Measure]
    ) -> tuple[Said, ...]:
        """The names from `own` on are the figure's own."""
        details: list[Said] = []
        for place, name in enumerate(names):
            is_own = place >= own and name != figure.heading
            words = self._take_details(name, details, place >= own)
            is_count = measures == [row_count]
            again = {k: v for k, v in self._measures.items() if is_count or {*v} & {*measures}}
            _take(words, again | _FILLERS | dict.fromkeys(words_of([*self.columns.values()])))
            if _INDEX.fullmatch(name):
                words = [name] if is_own and place else []
            if unknown := [word for word in words if is_own or word in _DERIVED]:
                raise NotUnderstood(
                    f"{quoted(' '.join(unknown))} in its name is no model, split, group, class or "
                    "time of these rows, and nothing else that we know."
                )
        if {f"{key_of(figure.path[-1])}sd", "stderr"} & figure.beside.keys() if figure.path else ():
            details.append(("folds", "mean"))  # as caret and tidymodels lay out their means
        return tuple(dict.fromkeys(details))

    def _take_details(self, name: str, details: list[Said], is_near: bool) -> list[str]:
        """Move those in the name to `details`, and return its other words."""
        if _INDEX.fullmatch(name):
            return []
        exact = [said for said in self._labels.values() if said[1] == name]
        if exact and not name.isdigit():  # "<25" and ">25" have the same words
            details.append(exact[0])
            return []
        words = words_of(name)
        # "high_risk / auc" is no end of an interval, nor is "model 1 / recall" about the class 1.
        labels = {
            k: v for k, v in self._labels.items() if is_near or len(words) == 1 or not _is_code(k)
        }
        known = _ANYWHERE | (_DETAILS if is_near else {}) | labels
        details += (known[key] for key in _take(words, known))
        return words


def _is_code(key: str) -> bool:
    return key.isdigit() and len(key) < 4  # a year is unmistakable


def _longest(words: list[str], known: Mapping[str, object]) -> slice | None:
    """The longest run of words that spells something known."""
    runs = (
        slice(a, b) for a in range(len(words)) for b in range(a + 1, min(len(words), a + 8) + 1)
    )
    found = [run for run in runs if "".join(words[run]) in known]
    return max(found, key=lambda run: len("".join(words[run])), default=None)


def _take(words: list[str], known: Mapping[str, object]) -> list[str]:
    """Remove from `words` all that is known, and return it."""
    taken = []
    while run := _longest(words, known):
        taken.append("".join(words[run]))
        del words[run]
    return taken


def _own_threshold(in_name: list[str], figure: ExpectedFigure) -> float | None:
    """The one in its name, or else beside it."""
    for each in (*in_name, *filter(None, map(figure.beside.get, THRESHOLDS))):
        with suppress(InputError):
            return parse(each).value
    return None
