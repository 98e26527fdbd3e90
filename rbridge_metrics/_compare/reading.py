"""The number to be explained, and the rows that it came from."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real

import numpy as np

from rbridge_metrics._compare.binary import BinaryConventions, assume_positive
from rbridge_metrics._compare.classes import MulticlassConventions
from rbridge_metrics._compare.convention import Conventions
from rbridge_metrics._compare.regression import RegressionConventions
from rbridge_metrics._compare.survival import SurvivalConventions
from rbridge_metrics._core.estimates import where
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import ModelParts, assign_roles
from rbridge_metrics._data.roster import Roster
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError, counted, option, quoted
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.dataset import Dataset, assemble
from rbridge_metrics._intake.gather import Gathered, Origin, gather
from rbridge_metrics._intake.reading import from_matrix, is_lazy, read
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample, Task

_NOT_FOR_COMPARING = ("rows_dropped", "order_unknown", "models_lack_different_rows")
NOISE = 1e-10  # relative; two programs that sum in another order differ by less
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def same(one: float, other: float) -> bool:
    dust = 1e-15 if 0 in (one, other) else 0.0  # what rounding leaves of an exact zero
    both_undefined = math.isnan(one) and math.isnan(other)
    return both_undefined or math.isclose(one, other, rel_tol=NOISE, abs_tol=dust)


@dataclass(frozen=True)
class Printed:
    text: str
    value: float  # NaN stands for R's NA
    unit: float  # of the last digit given
    digits: int  # significant ones

    def fits(self, value: float) -> bool:
        """Whether `value` rounds to it. A half may have gone either way."""
        slack = self.unit / 2 + NOISE * abs(self.value)
        return same(value, self.value) or abs(value - self.value) <= slack

    @property
    def may_be_percentage(self) -> bool:
        """Papers print 94.2 under a heading that says %."""
        return not self.text.endswith("%") and 1 < self.value <= 100

    def as_percentage(self) -> "Printed":
        return replace(self, value=self.value / 100, unit=self.unit / 100)


def parse(value: object) -> Printed:
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        raise InputError(
            f"The value to explain comes first and is one number, not {type(value).__name__}: "
            'explain("0.94", data, ...).'
        )
    text = str(value).strip()
    if text.casefold() in ("na", "nan"):
        return Printed(text, math.nan, 0.0, 0)
    written = _with_decimal_point(text.removesuffix("%").strip().replace("−", "-").lower())
    if not _NUMBER.fullmatch(written) or math.isinf(float(written)):
        raise InputError(
            f"{option('value')} must be a finite number as it was printed, such as 0.50, 94%, "
            f"3.09e-13 or NA, not {quoted(text)}."
        )
    _, digits, exponent = Decimal(written).as_tuple()
    printed = Printed(text, float(written), float(f"1e{exponent}"), len(digits))
    return printed.as_percentage() if text.endswith("%") else printed


def _with_decimal_point(text: str) -> str:
    if not _THOUSANDS.fullmatch(text):
        return text.replace(",", ".")
    if "." in text or text.count(",") > 1:
        return text.replace(",", "")
    raise InputError(
        f"The comma in {quoted(text)} may mark decimals or thousands. "
        f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
    )


@dataclass(frozen=True)
class ModelRows:
    """One model and its rows."""

    name: str
    sample: Sample
    origin: Origin
    main_split: str | None
    dropped: int = 0  # rows left out for missing or infinite values
    # The same model on the rows that its own columns leave, where those are more.
    fuller: "tuple[ModelRows, ...]" = ()
    scored: "ModelRows | None" = None  # with the rows that lack only an outcome
    roster: Roster = field(default_factory=Roster)
    notes: tuple[Note, ...] = ()  # from reading the rows
    is_settled: bool = False  # no other split or group is to be tried


def conventions_of(task: Task) -> type[Conventions]:
    """A task without its own has those that hold for any measure."""
    known = (BinaryConventions, MulticlassConventions, RegressionConventions, SurvivalConventions)
    return next((each for each in known if isinstance(task, each.of_task)), Conventions)


def read_model_rows(spec: Spec, may_assume: bool = True) -> tuple[list[ModelRows], list[str]]:
    """The models, and notes on what had to be assumed."""
    if is_lazy(spec.data):
        raise InputError(
            "The rows are needed in memory here. Collect the columns into a frame first."
        )
    if spec.truth_in is not None:
        spec, _ = from_matrix(spec)
    spec = replace(spec, missing="drop")
    if spec.truth is None:
        return _models(read(spec)), []
    gathered = gather(spec, assign_roles(spec))
    gathered = replace(gathered, columns=gathered.columns.map(_infinite_as_missing))
    notes = []
    if may_assume and (assumed := assume_positive(spec, gathered)):
        spec, note = assumed
        notes.append(note)
    dataset = assemble(spec, gathered)
    found = _models(dataset)
    if found[0].dropped:
        alone = list(_each_output_alone(spec, gathered, dataset))
        found = [
            replace(each, fuller=tuple(other for other in alone if _is_fuller(other, each)))
            for each in found
        ]
        notes.append(
            f"Our figures leave out {counted(found[0].dropped, 'row')} with missing or infinite "
            f"values. Evaluating drops missing values only with {option('missing', 'drop')}."
        )
    return found, notes


def _models(dataset: Dataset) -> list[ModelRows]:
    dropped = dataset.rows_dropped if where(dataset.notes, code="rows_dropped") else 0
    scored = {each.name: each for each in _models(dataset.scored)} if dataset.scored else {}
    return [
        ModelRows(
            name=name,
            sample=sample,
            origin=dataset.origin,
            main_split=dataset.splits.main,
            dropped=dropped,
            scored=scored.get(name),
            roster=dataset.listing.roster,
            notes=tuple(note for note in dataset.notes if note.code not in _NOT_FOR_COMPARING),
        )
        for sample in (_with_baseline_scores(each, dataset.splits) for each in dataset.samples)
        for name in sample.models
    ]


def _with_baseline_scores(sample: Sample, splits: Splits) -> Sample:
    """Other programs make other bins of them."""
    models = {
        name: replace(model, baseline=model.baseline._replace(scores=scores))
        for name, model in sample.models.items()
        if model.baseline
        for scores in [sample.rows(name).score[sample.is_in(splits.baseline)]]
    }
    return replace(sample, models=sample.models | models)


def _is_fuller(other: ModelRows, rows: ModelRows) -> bool:
    return other.name == rows.name and len(other.sample) > len(rows.sample)


def _infinite_as_missing(argument: str, column: Column) -> Column:
    """ROCR drops infinite scores."""
    if argument != "score" or not column.is_numeric or np.isfinite(column.span).all():
        return column
    return replace(column, values=column.values.replace([np.inf, -np.inf], np.nan))


def _each_output_alone(spec: Spec, gathered: Gathered, whole: Dataset) -> Iterator[ModelRows]:
    """A call in R sees one model's classes or scores, and drops only the rows that those lack."""
    task = whole.task
    spec = replace(spec, levels_are_sorted=spec.levels is None or spec.levels_are_sorted)
    spec = replace(spec, task=task.name, levels=task.levels or None, positive=task.positive_label)
    for name, model in gathered.columns.models.items():
        outputs: list[tuple[ModelParts[Column], float | None]] = []
        if model.predicted is not None:
            outputs.append((ModelParts(model.predicted), None))
        if model.score is not None or model.probabilities:
            outputs.append((replace(model, predicted=None), spec.threshold))
        for parts, threshold in outputs:
            columns = replace(gathered.columns, models={name: parts})
            own = replace(spec, threshold=threshold, grade=parts.grade and spec.grade)
            yield from _models(
                assemble(own, replace(gathered, columns=columns, listing=whole.listing))
            )
