"""Predictions that came out of R, as a frame whose columns have fixed names."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.model_rows import read_model_rows
from rbridge_metrics._compare.variant import Variant
from rbridge_metrics._core.predictions import present
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._io.r_models import probability_column
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD
from rbridge_metrics.caret._misleading import NEGATIVE_BEFORE_POSITIVE

COLUMNS = ("row", "id", "fold", "truth", "time", "weights", "predicted", "value")
PREFIX = probability_column("")
_AS_TEXT = 1e-14  # relative; what a number loses when R writes it with 15 digits
_MOST_COUNTED = 5_000_000  # rows that a table stands for


@dataclass(frozen=True, eq=False)
class RecordedRows:
    """Any of `COLUMNS`, and a probability for each class. Classes are categorical.

    `value` is a predicted number, or a score that rises with `event`.
    """

    frame: pd.DataFrame
    event: str | None = None
    horizon: float | None = None
    cut: float | None = None  # at which its measures are taken

    @classmethod
    def of(cls, taken: Mapping[str, Any]) -> "RecordedRows":
        """Return the rows in one of the recorder's records."""
        event = first(taken.get("event"))
        if (counts := taken.get("counts")) is not None:
            return replace(cls.of_table(counts, taken["classes"].tolist()), event=event)
        columns = {name: taken[name] for name in COLUMNS if taken.get(name) is not None}
        for label, values in (taken.get("probabilities") or {}).items():
            columns[PREFIX + label] = values
        return cls(pd.DataFrame(columns), event, first(taken.get("horizon")))

    @classmethod
    def of_table(cls, counts: Any, labels: list[str]) -> "RecordedRows":
        """Return the rows that a confusion table counts, which has the predictions in its rows."""
        counts = np.asarray(counts, dtype=float)
        if (counts % 1).any() or counts.min() < 0 or counts.sum() > _MOST_COUNTED:
            raise ValueError("its table does not hold counts of a few million rows at most")
        cells = np.repeat(np.arange(counts.size), counts.ravel().astype(int))
        called, observed = np.divmod(cells, len(labels))
        columns = {
            "truth": pd.Categorical.from_codes(observed, pd.Index(labels)),
            "predicted": pd.Categorical.from_codes(called, pd.Index(labels)),
        }
        return cls(pd.DataFrame(columns))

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
            if "predicted" not in self:
                return False
            return bool((self["predicted"].astype(str) == np.asarray(values).astype(str)).all())
        are_close = partial(np.allclose, rtol=_AS_TEXT, atol=0, equal_nan=True)
        return any(  # the first few rows rule most columns out quickly
            are_close(self[name][:9], values[:9]) and are_close(self[name], values)
            for name in self.numeric_outputs
        )

    def with_columns(self, **columns: Any) -> "RecordedRows":
        """Return the rows with these columns set. None takes a column away."""
        given = {name: values for name, values in columns.items() if values is not None}
        gone = [name for name in columns if name not in given]
        return replace(self, frame=self.frame.assign(**given).drop(columns=gone, errors="ignore"))

    def take(self, positions: Any) -> "RecordedRows":
        if positions is None:
            return self
        return replace(self, frame=self.frame.iloc[positions].reset_index(drop=True))

    @cached_property
    def probabilities(self) -> list[str]:
        """The names of the columns of probabilities."""
        return [str(name) for name in self.frame if str(name).startswith(PREFIX)]

    @cached_property
    def numeric_outputs(self) -> list[str]:
        return ["value", *self.probabilities] if "value" in self else self.probabilities

    @property
    def outputs(self) -> list[str]:
        return ["predicted", *self.numeric_outputs] if "predicted" in self else self.numeric_outputs

    @cached_property
    def levels(self) -> list[str]:
        """The classes, which are none unless the outcome is known to be a class."""
        labels = []
        for name in ("truth", "predicted"):
            if isinstance(column := self.get(name), pd.Categorical):
                labels += list(column.categories)
        labels += [name.removeprefix(PREFIX) for name in self.probabilities]
        return list(dict.fromkeys(labels))

    @property
    def evident_event(self) -> str | None:
        """The one of two classes that can only be the event, such as 1, TRUE or Yes."""
        for levels in (self.levels, self.levels[::-1]):
            if tuple(level.casefold() for level in levels) in NEGATIVE_BEFORE_POSITIVE:
                return levels[1]
        return None

    def tidied(self) -> "RecordedRows":
        """Return the rows with one set of classes for all columns and, of two
        classes, one score.
        """
        rows = self._with_truth_as_classes()
        if len(rows.probabilities) == 2 == len(rows.levels):
            of_second = rows.probabilities[1]
            rows = replace(rows, event=of_second.removeprefix(PREFIX))
            if "truth" not in rows:
                rows = rows.with_classes(rows.levels)
            rows = rows.with_columns(value=rows[of_second], **dict.fromkeys(rows.probabilities))
        levels = rows.levels
        classes = [name for name in ("truth", "predicted") if name in rows and levels]
        rows = rows.with_columns(**{name: rows[name].set_categories(levels) for name in classes})
        return replace(rows, event=rows.event or levels[1]) if len(levels) == 2 else rows

    def _with_truth_as_classes(self) -> "RecordedRows":
        """Return the rows with numbers that stand for classes as such, and no unused class."""
        truth = self.get("truth")
        if isinstance(truth, np.ndarray) and "time" not in self:
            is_zero_or_one = set(truth[~pd.isna(truth)]) == {0, 1}
            if self.levels or is_zero_or_one:
                return self.with_columns(truth=pd.Categorical(truth).rename_categories(text_of))
        elif isinstance(truth, pd.Categorical) and len(self.levels) > 2 and "value" in self:
            return self.with_columns(truth=truth.remove_unused_categories())
        return self

    def with_classes(self, levels: list[str]) -> "RecordedRows":
        """Return rows without an outcome with a column of gaps, which keeps the classes' names."""
        return self.with_columns(truth=pd.Categorical([None] * len(self), levels))

    @cached_property
    def has_truth(self) -> bool:
        return "truth" in self and bool(self.frame["truth"].notna().any())

    @cached_property
    def score_range(self) -> tuple[float, float] | None:
        """The lowest and highest score, if a threshold would turn the scores into classes."""
        if "time" in self or self.classes(0.0) is None:
            return None
        return self.frame["value"].min(), self.frame["value"].max()

    def classes(self, cut: float | None = None) -> "pd.Categorical[Any] | None":
        """Return the classes at a threshold. Without one, they are as predicted, or
        the likeliest.
        """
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
        score = self["value"]
        event = levels.index(self.event or levels[1])
        codes = np.where(score >= (DEFAULT_THRESHOLD if cut is None else cut), event, 1 - event)
        return pd.Categorical.from_codes(np.where(np.isnan(score), -1, codes), pd.Index(levels))

    def rising_with(self, event: str) -> "RecordedRows":
        """Return the rows with a score that rises with this class."""
        if event == self.event or "value" not in self:
            return replace(self, event=event)
        score = self["value"]
        is_probability = not ((score < 0) | (score > 1)).any()
        turned = 1 - score if is_probability else 0 - score
        return replace(self.with_columns(value=turned), event=event)

    def exchanged(self) -> "RecordedRows | None":
        """Return the truth as the prediction and the reverse, if they are of one type."""
        if "truth" not in self or "time" in self or len(self.outputs) != 1:
            return None
        (output,) = self.outputs
        if isinstance(self["truth"], pd.Categorical) != (output == "predicted"):
            return None
        return self.with_columns(truth=self[output], **{output: self["truth"]})

    def spec(self, cut: float | None = None) -> Spec:
        """Return the arguments with which `evaluate` would be called on these rows."""
        given: dict[str, Any] = {name: name for name in ("weights", "fold") if name in self}
        given |= {"truth": "truth", "missing": "drop"}
        if "time" in self:  # all competing events become one
            statuses = [0, 1, 2] if (self["truth"] > 1).any() else [0, 1]
            frame = self.frame.assign(truth=np.minimum(self["truth"], 2))
            given |= {"time": "time", "score": "value", "horizon": self.horizon}
            return Spec(frame, levels=statuses, positive=1, **given)
        if not self.levels:
            return Spec(self.frame, predicted="value", task="regression", threshold=cut, **given)

        if len(self.levels) == 2:
            given |= {"score": "value" if "value" in self else None, "positive": self.event}
        else:
            given["probabilities"] = self.probabilities or None
        if "predicted" in self and cut is None:
            given["predicted"] = "predicted"
        return Spec(self.frame, levels=self.levels, threshold=cut, **given)

    def cut_at(self, cut: float | None) -> "RecordedRows":
        """Return the rows with classes from a threshold, in place of any that they have."""
        return self if cut is None else replace(self.with_columns(predicted=None), cut=cut)

    @cached_property
    def variant(self) -> Variant:
        """The rows as `evaluate` reads them, on which measures can be computed."""
        models, _ = read_model_rows(self.spec(self.cut), may_assume=False)
        return Variant(models[0].sample, models[0].name, {})


def as_classes(values: Any, like: Any = None) -> "pd.Categorical[Any]":
    """Return values as classes. Codes such as 0, 1 or TRUE get the labels of `like`."""
    classes = pd.Categorical(values).rename_categories(text_of)
    if like is None:
        return classes
    labels = list(as_classes(like).categories)
    own = list(classes.categories)
    positions = list(map(Finder(labels), own))
    if None in positions:
        counted_from_one = [str(number + 1) for number in range(len(labels))]
        folded = [label.casefold() for label in own]
        codings = [
            coding
            for coding in (["false", "true"], ["0", "1"], counted_from_one)
            if len(coding) == len(labels) and set(folded) <= set(coding)
        ]
        if not codings:
            return classes
        positions = [codings[0].index(label) for label in folded]
    if len(set(positions)) < len(positions):
        return classes
    renamed = {label: labels[present(at)] for label, at in zip(own, positions, strict=True)}
    return classes.rename_categories(renamed)


def first(values: Any) -> Any:
    """Return one of R's scalars as Python's, or None."""
    return None if values is None or not len(values) else np.asarray(values).tolist()[0]
