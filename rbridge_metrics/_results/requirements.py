"""Gates such as `auc.low>=0.75`."""

import math
import operator
import re
from dataclasses import dataclass, replace
from typing import Any

from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._intervals.closed_forms import has_no_width
from rbridge_metrics._results import tables
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.lookup import look_up
from rbridge_metrics._tasks import find

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SYNTAX = re.compile(
    r"\s*(?P<measure>\w+)(\[(?P<label>.+)\]|\.(?P<average>macro|weighted|micro))?"
    r"(\.(?P<end>low|high))?\s*(?P<operator>[<>]=?)\s*(?P<limit>[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)\s*",
    re.IGNORECASE,
)
_ROUNDING = 1e-12  # 0.7999999999999999 computed for four fifths meets >=0.8


@dataclass(frozen=True)
class Requirement:
    text: str
    measure: str
    label: str | None
    average: str | None
    end: str
    operator: str
    limit: float

    def is_met_by(self, value: float) -> bool:
        """An undefined value meets nothing."""
        if abs(value - self.limit) <= _ROUNDING * abs(self.limit):
            value = self.limit
        return bool(_OPERATORS[self.operator](value, self.limit))


def parse(given: Any) -> list[Requirement]:
    parsed = []
    for text in [given] if isinstance(given, str) else given or []:
        parts = _SYNTAX.fullmatch(str(text))
        if parts is None:
            raise InputError(
                f"{option('require')} cannot read {quoted(text)}. Write it like "
                '"auc>=0.8", "auc.low>=0.75", "f1.macro>0.6" or "recall[setosa]>=0.9", in quotes '
                "so that a shell leaves the > alone."
            )
        measure, end = find(parts["measure"]).name, (parts["end"] or "estimate").lower()
        keys = (parts["label"], parts["average"], end, parts["operator"], float(parts["limit"]))
        parsed.append(Requirement(str(text).strip(), measure, *keys))
    return parsed


def with_requirements(evaluation: Evaluation, requirements: list[Requirement]) -> Evaluation:
    """Judge every model on the test split, or on all rows when there is no split."""
    setup, rows = evaluation._setup, []
    for each in requirements:
        for model in setup.models:
            keys = {"split": setup.test_split, "label": each.label, "average": each.average}
            try:
                row = look_up(evaluation.metrics, setup.positive, each.measure, model=model, **keys)
            except InputError as error:
                raise InputError(
                    f"{option('require', each.text)} cannot be judged. {error} A class is written "
                    "as in recall[setosa], an average as in recall.macro."
                ) from None
            is_void = each.end != "estimate" and has_no_width(row.low, row.high)
            value = math.nan if is_void else getattr(row, each.end)
            met = each.is_met_by(value)
            rows.append({"requirement": each.text, "model": model, "value": value, "met": met})
    judged = [evaluation.requirements, tables.from_rows("requirements", rows)]
    table = tables.stack("requirements", judged).drop_duplicates(ignore_index=True)
    return replace(evaluation, requirements=table)
