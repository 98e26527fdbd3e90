"""Figures that are given by name, each against ours of that name for the port's predictions."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from rbridge_metrics._compare.expected import Context, ExpectedFigure, Opaque, figures_in
from rbridge_metrics._compare.judging import Claim, Judge
from rbridge_metrics._compare.meaning import Interpreter, NotUnderstood, class_of
from rbridge_metrics._compare.reading import ModelRows, Printed, parse
from rbridge_metrics._compare.targets import Targets
from rbridge_metrics._data.roles import KEY_NAMES
from rbridge_metrics._errors import InputError, announce, quoted
from rbridge_metrics._results.verification import FigureVerdict
from rbridge_metrics._spec import Spec, as_list

MOST_FIGURES = 5000
Ignoring = Callable[[FigureVerdict], FigureVerdict]


@dataclass(frozen=True)
class Judging:
    spec: Spec
    models: list[ModelRows]
    named: dict[str, Any]  # the arguments that name columns
    accepted: list[str]
    tolerance: float

    def verdicts(self, given: Any, ignoring: Ignoring) -> list[FigureVerdict]:
        announce("Judging the figures")
        targets = Targets(self.spec, self.models)
        judge = Judge(self.spec, self.models, self.accepted, self.tolerance, targets)
        judge.require_known_codes()
        columns = {kind: self.named[name] for name, kind in KEY_NAMES.items() if name in self.named}
        interpreter, first = Interpreter(self.models, columns), self.models[0]
        context = Context(
            keys=[key for keys in columns.values() for key in as_list(keys)],
            tunings=first.origin.tunings,
            understands=interpreter.understands,
            class_of=partial(class_of, task=first.sample.task),
        )
        figures = list(islice(figures_in(given, context), MOST_FIGURES + 1))
        if len(figures) > MOST_FIGURES:
            raise InputError(
                f"There are more than {MOST_FIGURES:,} numbers. Give only the figures."
            )
        claims = (_read(figure, interpreter, ignoring) for figure in figures)
        return judge.verdicts([claim for claim in claims if claim is not None])


def _read(
    figure: ExpectedFigure, interpreter: Interpreter, ignoring: Ignoring
) -> Claim | FigureVerdict | None:
    """Return a verdict where there is nothing to compare, and None for text that is no figure."""
    value, printed = figure.value, None
    with suppress(InputError):
        printed = _printed(value)
    shown = (printed.value, printed.text) if printed else (math.nan, "")
    not_compared = ignoring(FigureVerdict(figure.name, *shown, "not_compared"))
    if not_compared.is_ignored:
        return not_compared
    if isinstance(value, Opaque):
        return not_compared._replace(note=f"It is {value.what}.", ok=not value.is_figure)
    try:
        meaning = interpreter.meaning(figure)
    except NotUnderstood as why:
        is_number = printed or re.match(r"\W*\d", str(value))
        return not_compared._replace(note=str(why)) if is_number else None
    try:
        return Claim(figure, _printed(value), meaning) if str(value).strip() else None
    except InputError as error:
        cause = str(error) if "comma" in str(error) else "Write it as a number, such as 0.85."
        raise InputError(f"The figure {quoted(figure.name)} is {quoted(value)}. {cause}") from None


def _printed(value: Any) -> Printed:
    """`<0.001` is any number from 0 up to it."""
    if isinstance(value, str) and value.strip().startswith("<"):
        bound = parse(value.strip().lstrip("<="))
        return Printed(value, bound.value / 2, bound.value, digits=0)
    return parse(value)
