"""What a figure's name says that it is: a measure, and perhaps its model, rows, class or end."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._explain.names import vocabulary, words_of
from rbridge_metrics._explain.reading import ModelRows
from rbridge_metrics._verify.theirs import THRESHOLDS, TheirFigure, key_of

Said = tuple[str, str]  # a kind of detail, such as "split", and which

_DETAILS: dict[str, Said] = {
    **dict.fromkeys(("low", "lower", "lcl", "lwr", "lo"), ("aspect", "low")),
    **dict.fromkeys(("high", "upper", "ucl", "upr", "hi"), ("aspect", "high")),
    **dict.fromkeys(("adj", "adjusted"), ("aspect", "adjusted")),
    **{name: ("average", name) for name in ("macro", "micro", "weighted")},
    "macroweighted": ("average", "weighted"),
    **{str(level): ("level", str(level)) for level in (80, 90, 95, 99)},
}
_FILLERS = {
    *("estimate", "value", "score", "mean", "avg", "average", "overall", "pooled", "all"),
    *("ci", "conf", "interval", "limit", "bound", "class", "model", "test", "train", "cv"),
}
# With one of these, a name is about a measure and is not the measure: first anywhere, then nearby.
_DERIVED = {"sd", "se", "std", "stderr", "var", "diff", "difference", "delta", "bootstrap", "null"}
_ALTERED = _DERIVED | {
    *("n", "p", "pvalue", "z", "t", "statistic", "count", "min", "max", "median", "iqr", "width"),
    *("minus", "change", "ratio", "standard", "variance", "balanced", "detection", "top", "at"),
    *("relative", "normalized", "normalised", "scaled", "optimism", "corrected", "boot"),
    *("target", "required", "integrated", "curve", "mcfadden", "nagelkerke", "pseudo"),
    *THRESHOLDS,
}
# Names that have a meaning only beside some others: in rms::val.prob, and caret's prSummary.
_IN_COMPANY = {
    ("dxy",): {"intercept": ["calibration_intercept"], "slope": ["calibration_slope"]},
    ("precision", "recall", "f"): {"f": ["f1"], "auc": ["auc", "pr_auc"]},
}
_CUT_AT = re.compile(r"(?:(?<![a-z])at|@|threshold|cutoff)[ _=]*(\d*\.\d+)", re.IGNORECASE)
_INDEX = re.compile(r"\[\d+\]")
_COLUMN_PREFIX = re.compile(r"^(pred|prob|proba|score|p)(?=.{2})")


@dataclass(frozen=True)
class Meaning:
    measures: list[Measure]  # the likeliest first
    details: tuple[Said, ...]
    threshold: float | None

    def __getitem__(self, kind: str) -> str | None:
        return next((which for said, which in self.details if said == kind), None)


@dataclass
class Interpreter:
    """Reads names in the light of the rows: their task's measures, their models and labels."""

    models: list[ModelRows]
    columns: Mapping[str, object]  # by kind of detail, the name of the column that holds it
    _measures: dict[str, list[Measure]] = field(init=False)
    _labels: dict[str, Said] = field(init=False)

    def __post_init__(self) -> None:
        task = self.models[0].sample.task
        self._measures = vocabulary(task.measures.values())
        said = [("class", level) for level in task.levels]
        for kind in ("fold", "group", "split"):
            keys = (key for rows in self.models for key in rows.sample.keys_of(kind).values())
            said += [(kind, label) for key in keys for label in key.labels]
        said += [("model", rows.name) for rows in self.models]
        self._labels = {}
        for kind, label in said:
            bare = key_of(label.partition("=")[2]) if kind == "group" else ""
            short = _COLUMN_PREFIX.sub("", key_of(label)) if kind == "model" else ""
            prefixed = [key_of(f"{each} {label}") for each in (kind, self.columns.get(kind, kind))]
            for key in filter(None, (key_of(label), bare, short, *prefixed)):
                self._labels.setdefault(key, (kind, label))

    def meaning(self, figure: TheirFigure) -> Meaning | None:
        """None if the name is not that of a measure of these rows."""
        names = [_CUT_AT.sub(" ", name) for name in figure.path]
        known = self._measures | self._in_company(figure)
        places = range(len(names) - 1, -1, -1)
        # A model may be called "cost", or a group "C".
        for at in sorted(places, key=lambda at: key_of(names[at]) in self._labels):
            words = words_of(names[at])
            if run := _longest(words, known):
                measures = known["".join(words[run])]
                names[at] = " ".join([*words[: run.start], *words[run.stop :]])
                return self._with_details(figure, measures, names, at)
        return None

    def _in_company(self, figure: TheirFigure) -> dict[str, list[Measure]]:
        ours = self.models[0].sample.task.measures
        return {
            key: [ours[name] for name in names]
            for company, meanings in _IN_COMPANY.items()
            if set(company) <= figure.beside.keys()
            for key, names in meanings.items()
            if set(names) <= ours.keys()
        }

    def _with_details(
        self, figure: TheirFigure, measures: list[Measure], names: list[str], at: int
    ) -> Meaning | None:
        details: list[Said] = []
        for place, name in enumerate(names):
            rest = self._take_details(name, details, is_near=place >= at)
            unknown = set(rest) - _FILLERS
            if unknown & (_ALTERED if place >= at else _DERIVED):
                return None
            if place > at and at < len(names) - figure.own and (unknown or _INDEX.match(name)):
                return None  # it is some part of an object that is named for the measure
            other = _longest(rest, self._measures) if place == at else None
            if other and not set(self._measures["".join(rest[other])]) & set(measures):
                return None
        return Meaning(measures, tuple(dict.fromkeys(details)), _threshold(figure))

    def _take_details(self, name: str, details: list[Said], is_near: bool) -> list[str]:
        """Move those in the name to `details`, and return its other words."""
        if _INDEX.fullmatch(name):
            return []
        exact = [said for said in self._labels.values() if said[1] == name]
        if exact and not name.isdigit():  # "<25" and ">25" have the same words
            details.append(exact[0])
            return []
        words = words_of(name)
        # "high_risk / auc" is no end of an interval.
        general = {k: v for k, v in _DETAILS.items() if is_near or v[0] == "average"}
        # Nor is "model 1 / recall" about the class 1.
        labels = self._labels.items()
        known = general | {k: v for k, v in labels if is_near or len(words) == 1 or not _is_code(k)}
        while run := _longest(words, known):
            details.append(known["".join(words[run])])
            del words[run]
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


def _threshold(figure: TheirFigure) -> float | None:
    """The one in its name, or else beside it."""
    written = _CUT_AT.findall(figure.name) + [figure.beside.get(name) for name in THRESHOLDS]
    for each in written:
        try:
            return float(each)
        except (TypeError, ValueError):
            continue
    return None
