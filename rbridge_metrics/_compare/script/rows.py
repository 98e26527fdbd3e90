"""Predictions that came out of R, and how the inputs of a call derive from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._compare.model_rows import ModelRows, read_model_rows
from rbridge_metrics._compare.variant import Variant
from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._data.columns import Finder, text_of
from rbridge_metrics._io.r_models import probability_column
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD
from rbridge_metrics.caret._inputs import NEGATIVE_BEFORE_POSITIVE

COLUMNS = ("row", "id", "fold", "truth", "time", "weights", "predicted", "value")
PREFIX = probability_column("")
_AS_TEXT = 1e-14
_MOST_COUNTED = 5_000_000  # rows that a table stands for
# What scripts do to a prediction as they hand it to a call. The first three keep its scale.
_TRANSFORMS: tuple[Callable[[Floats], Floats], ...] = (
    lambda x: x,
    lambda x: 1 - x,
    np.negative,
    special.logit,
    special.expit,
    np.exp,
    np.log,
)


@dataclass(frozen=True, eq=False)
class Rows:
    """Any of `COLUMNS`, and a probability for each class. Classes are categorical.

    `value` is a predicted number, or a score that rises with `event`.
    """

    frame: pd.DataFrame
    event: str | None = None
    horizon: float | None = None
    cut: float | None = None  # at which its measures are taken

    @classmethod
    def of(cls, taken: Mapping[str, Any]) -> "Rows":
        columns = {name: taken[name] for name in COLUMNS if taken.get(name) is not None}
        columns |= {PREFIX + k: each for k, each in (taken.get("probabilities") or {}).items()}
        event, horizon = (first(taken.get(name)) for name in ("event", "horizon"))
        if (counts := taken.get("counts")) is not None:
            return replace(cls.of_table(counts, *[taken["classes"].tolist()] * 2), event=event)
        return cls(pd.DataFrame(columns), event, horizon)

    @classmethod
    def of_table(cls, counts: Any, predicted: list[str], truth: list[str]) -> "Rows":
        counts = np.asarray(counts, dtype=float)
        if (counts % 1).any() or counts.min() < 0 or counts.sum() > _MOST_COUNTED:
            raise ValueError("its table does not hold counts of a few million rows at most")
        cells = np.repeat(np.arange(counts.size), counts.ravel().astype(int))
        sides = zip(np.divmod(cells, len(truth)), (predicted, truth), strict=True)
        called, observed = (pd.Categorical.from_codes(c, pd.Index(labels)) for c, labels in sides)
        return cls(pd.DataFrame({"truth": observed, "predicted": called}))

    def __len__(self) -> int:
        return len(self.frame)

    def __contains__(self, name: str) -> bool:
        return name in self.frame

    def __getitem__(self, name: str) -> Any:
        column = self.frame[name]
        return column.array if column.dtype == "category" else column.to_numpy()

    def get(self, name: str) -> Any:
        return self[name] if name in self.frame else None

    def keys(self, name: str) -> "pd.Index[str]":
        """Return a column of ids or row names as text, in which 7 and 7.0 are the same."""
        codes, distinct = pd.factorize(self.frame[name], use_na_sentinel=False)
        keys: pd.Index[str] = pd.Index(np.array([*map(text_of, distinct)], dtype=object)[codes])
        return keys

    def has_values(self, values: Any) -> bool:
        """Return whether one of its outputs is just these, but for the digits that text loses."""
        if len(values) != len(self):
            return False
        if isinstance(values, pd.Categorical) or values.dtype.kind not in "fi":
            own = self.get("predicted")
            return own is not None and bool(
                (own.astype(str) == np.asarray(values).astype(str)).all()
            )
        return any(
            np.allclose(self[name][:9], values[:9], rtol=_AS_TEXT, atol=0, equal_nan=True)
            and np.allclose(self[name], values, rtol=_AS_TEXT, atol=0, equal_nan=True)
            for name in self.numeric_outputs
        )

    def with_columns(self, **columns: Any) -> "Rows":
        """None takes a column away."""
        frame = self.frame.assign(**{k: v for k, v in columns.items() if v is not None})
        gone = [name for name, values in columns.items() if values is None]
        return replace(self, frame=frame.drop(columns=gone, errors="ignore"))

    def take(self, positions: Any) -> "Rows":
        if positions is None:
            return self
        return replace(self, frame=self.frame.iloc[positions].reset_index(drop=True))

    @cached_property
    def probabilities(self) -> list[str]:
        return [str(name) for name in self.frame if str(name).startswith(PREFIX)]

    @cached_property
    def numeric_outputs(self) -> list[str]:
        return ["value", *self.probabilities] if "value" in self else self.probabilities

    @property
    def outputs(self) -> list[str]:
        return ["predicted", *self.numeric_outputs] if "predicted" in self else self.numeric_outputs

    @cached_property
    def levels(self) -> list[str]:
        """Empty unless the outcome is known to be a class."""
        columns = (self[name] for name in ("truth", "predicted") if name in self)
        labels = [
            k for each in columns if isinstance(each, pd.Categorical) for k in each.categories
        ]
        labels += [name.removeprefix(PREFIX) for name in self.probabilities]
        return list(dict.fromkeys(labels))

    @property
    def evident_event(self) -> str | None:
        """Such as 1, TRUE or Yes, of two classes."""
        for levels in (self.levels, self.levels[::-1]):
            if tuple(each.casefold() for each in levels) in NEGATIVE_BEFORE_POSITIVE:
                return levels[1]
        return None

    def tidied(self) -> "Rows":
        """With one set of classes for all columns and, of two, one score."""
        rows, truth = self, self.get("truth")
        is_number = isinstance(truth, np.ndarray) and "time" not in self
        if is_number and (self.levels or set(truth[truth == truth]) == {0, 1}):
            rows = rows.with_columns(truth=pd.Categorical(truth).rename_categories(text_of))
        elif isinstance(truth, pd.Categorical) and len(self.levels) > 2 and "value" in self:
            rows = rows.with_columns(truth=truth.remove_unused_categories())
        if len(rows.probabilities) == 2 == len(rows.levels):
            score, gone = rows.probabilities[1], dict.fromkeys(rows.probabilities)
            rows = replace(rows, event=score.removeprefix(PREFIX))
            rows = rows if "truth" in rows else rows.with_classes(rows.levels)
            rows = rows.with_columns(value=rows[score], **gone)
        levels = rows.levels
        classes = [name for name in ("truth", "predicted") if name in rows and levels]
        rows = rows.with_columns(**{name: rows[name].set_categories(levels) for name in classes})
        return replace(rows, event=rows.event or levels[1]) if len(levels) == 2 else rows

    def with_classes(self, levels: list[str]) -> "Rows":
        """For rows without an outcome: a column of gaps, which keeps the classes' names."""
        return self.with_columns(truth=pd.Categorical([None] * len(self), levels))

    @cached_property
    def has_truth(self) -> bool:
        return "truth" in self and bool(self.frame["truth"].notna().any())

    @cached_property
    def score_range(self) -> tuple[float, float] | None:
        """None unless a threshold would turn the scores into classes."""
        if "time" in self or self.classes(0.0) is None:
            return None
        return self.frame["value"].min(), self.frame["value"].max()

    def classes(self, cut: float | None = None) -> "pd.Categorical[Any] | None":
        """Those from a threshold. Without one: as predicted, or else the most probable."""
        if cut is None and "predicted" in self:
            return self["predicted"]  # type: ignore[no-any-return]
        levels = self.levels or ["0", "1"]
        if cut is None and self.probabilities:
            matrix = self.frame[self.probabilities].to_numpy()
            labels = np.array([name.removeprefix(PREFIX) for name in self.probabilities], object)
            likeliest = pd.Series(labels[matrix.argmax(axis=1)]).mask(np.isnan(matrix[:, 0]))
            return pd.Categorical(likeliest, levels)
        is_amount = self.has_truth and not self.levels
        if "value" not in self or len(levels) != 2 or is_amount:
            return None
        score, event = self["value"], levels.index(self.event or levels[1])
        codes = np.where(score >= (DEFAULT_THRESHOLD if cut is None else cut), event, 1 - event)
        return pd.Categorical.from_codes(np.where(np.isnan(score), -1, codes), pd.Index(levels))

    def rising_with(self, event: str) -> "Rows":
        if event == self.event or "value" not in self:
            return replace(self, event=event)
        score = self["value"]
        is_probability = not ((score < 0) | (score > 1)).any()
        return replace(self.with_columns(value=is_probability - score), event=event)

    def exchanged(self) -> "Rows | None":
        """The truth as the prediction, and the reverse."""
        if "truth" not in self or "time" in self or len(self.outputs) != 1:
            return None
        (output,) = self.outputs
        if isinstance(self["truth"], pd.Categorical) != (output == "predicted"):
            return None
        return self.with_columns(truth=self[output], **{output: self["truth"]})

    def spec(self, cut: float | None = None) -> Spec:
        """As `evaluate` would be called on these rows."""
        given: dict[str, Any] = {name: name for name in ("weights", "fold") if name in self}
        if "time" in self:
            statuses = [0, 1, 2] if (self["truth"] > 1).any() else [0, 1]
            given |= {"time": "time", "score": "value", "horizon": self.horizon}
            frame = self.frame.assign(truth=np.minimum(self["truth"], 2))
            return Spec(frame, "truth", levels=statuses, positive=1, missing="drop", **given)
        if not self.levels:
            given |= {"predicted": "value", "task": "regression"}
        elif len(self.levels) == 2:
            given |= {"score": "value" if "value" in self else None, "positive": self.event}
        else:
            given |= {"probabilities": self.probabilities or None}
        if self.levels:
            has_classes = "predicted" in self and cut is None
            given |= {"predicted": "predicted" if has_classes else None, "levels": self.levels}
        return Spec(self.frame, "truth", threshold=cut, missing="drop", **given)

    def cut_at(self, cut: float | None) -> "Rows":
        return self if cut is None else replace(self.with_columns(predicted=None), cut=cut)

    @cached_property
    def model(self) -> ModelRows:
        return read_model_rows(self.spec(self.cut), may_assume=False)[0][0]

    @cached_property
    def variant(self) -> Variant:
        return Variant(self.model.sample, self.model.name, {})


def as_classes(values: Any, like: Any = None) -> "pd.Categorical[Any]":
    """Return them as classes. Codes such as 0, 1 or TRUE get the labels of `like`."""
    classes = pd.Categorical(values).rename_categories(text_of)
    if like is None:
        return classes
    labels, own = list(as_classes(like).categories), list(classes.categories)
    places = list(map(Finder(labels), own))
    if None in places:
        codings = [("false", "true"), ("0", "1"), [str(n + 1) for n in range(len(labels))]]
        folded = [label.casefold() for label in own]
        coding = next((c for c in codings if len(c) == len(labels) and {*folded} <= {*c}), None)
        if coding is None:
            return classes
        places = [coding.index(label) for label in folded]
    if len(set(places)) < len(places):
        return classes
    return classes.rename_categories(
        {k: labels[at or 0] for k, at in zip(own, places, strict=True)}
    )


def first(values: Any) -> Any:
    """One of R's scalars, as Python's."""
    return None if values is None or not len(values) else np.asarray(values).tolist()[0]


# Makes a call's inputs anew from other predictions for the same rows, unless they lack a column.
Remake = Callable[[Rows], "Rows | None"]
_Part = Callable[[Rows], Any]


def derivation(
    given: Rows, source: Rows, cuts: Sequence[float], in_part: bool, on_any_scale: bool = False
) -> Remake | None:
    """Return how `given` comes from `source`, if it does. `in_part` allows some of its rows."""
    parts: dict[str, _Part | None] = {}
    for name in given.numeric_outputs:
        parts[name] = _numbers_from(given[name], source, in_part, on_any_scale)
    if "predicted" in given and None not in parts.values():
        parts["predicted"] = next(_classes_from(given, source, cuts), None)
    if not parts or None in parts.values():
        return None

    def remake(other: Rows) -> Rows | None:
        columns = {name: part(other) for name, part in parts.items() if part}
        is_whole = all(each is not None for each in columns.values())
        return given.with_columns(**columns) if is_whole else None

    return remake


def _numbers_from(values: Floats, source: Rows, in_part: bool, on_any_scale: bool) -> _Part | None:
    def taken(name: str, transform: Callable[[Floats], Floats], at: Any, rows: Rows) -> Any:
        with np.errstate(all="ignore"):
            return transform(rows[name][at].astype(float)) if name in rows else None

    transforms = _TRANSFORMS if on_any_scale else _TRANSFORMS[:3]
    ways = [(name, each) for each in transforms for name in source.numeric_outputs]
    if len(values) == len(source):
        for way in ways:
            starts_alike = _are_equal(values[:9], taken(*way, slice(9), source))
            if starts_alike and _are_equal(values, taken(*way, slice(None), source)):
                return partial(taken, *way, slice(None))
    if not (in_part and len(source)):
        return None
    for way in ways[: 2 * len(source.numeric_outputs)]:  # as they are, or their complements
        order = np.argsort(known := taken(*way, slice(None), source))
        nearest = np.searchsorted(known, values - _margin(values), sorter=order)
        at = order[nearest.clip(max=len(order) - 1)]
        is_changed = len(values) == len(known) and 0.5 <= np.mean(values == known) < 1
        if _are_equal(values, known[at]) and not is_changed:  # as by a floor at one of its values
            return partial(taken, *way, at)
    return None


def _margin(values: Floats) -> Any:
    return 1e-12 * np.nan_to_num(np.abs(values), posinf=0) + 1e-15


def _are_equal(one: Floats, other: Floats) -> bool:
    return bool(np.isclose(one, other, rtol=0, atol=_margin(one), equal_nan=True).all())


def _classes_from(given: Rows, source: Rows, cuts: Sequence[float]) -> Iterator[_Part]:
    """They are the same if their table against the truth is, since a table has no order of rows."""

    def taken(cut: float | None, at: Any, labels: dict[str, str], rows: Rows) -> Any:
        classes = rows.classes(cut)
        if classes is None:
            return None
        return pd.Categorical(classes.map(labels, None)[at], given["predicted"].categories)

    if not len(given) <= len(source) <= 2 * len(given):
        return
    for cut in (None, *cuts):
        if (classes := source.classes(cut)) is None:
            continue
        for labels in _relabellings(given["predicted"], list(classes.categories)):
            called = taken(cut, slice(None), labels, source).codes
            if np.array_equal(called, given["predicted"].codes):
                yield partial(taken, cut, slice(None), labels)
            elif (at := next(_reorderings(given, source, called), None)) is not None:
                yield partial(taken, cut, at, labels)


def _reorderings(given: Rows, source: Rows, called: Codes) -> Iterator[Codes]:
    """For each row of `given`, a complete one of `source` with the same pair of classes."""
    if not (source.has_truth and source.levels and isinstance(given.get("truth"), pd.Categorical)):
        return
    width = len(given["predicted"].categories)
    wanted = given["truth"].codes.astype(int) * width + given["predicted"].codes
    for labels in _relabellings(given["truth"], source.levels):
        truth = pd.Categorical(source["truth"].map(labels, None), given["truth"].categories).codes
        complete = np.flatnonzero((truth >= 0) & (called >= 0))
        cells = truth[complete].astype(int) * width + called[complete]
        if np.array_equal(np.sort(wanted), np.sort(cells)):
            yield complete[np.argsort(cells)][np.argsort(np.argsort(wanted))]


def _relabellings(given: "pd.Categorical[Any]", levels: list[str]) -> Iterator[dict[str, str]]:
    """From `levels` to the labels of `given`. Two classes may go by other names, such as TRUE."""
    labels, find = list(given.categories), Finder(levels)
    places = [find(label) for label in labels]
    if None not in places or set(levels) <= set(labels):
        yield {levels[at]: k for at, k in zip(places, labels, strict=True) if at is not None}
    elif len(levels) == 2 >= len(labels):
        yield from (dict(zip(each, labels, strict=False)) for each in (levels, levels[::-1]))
