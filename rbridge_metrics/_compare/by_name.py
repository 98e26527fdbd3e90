"""Verifies figures that are given by name, each against ours of that name for the port.

`expected.py` finds the numbers and their names, `meaning.py` reads the names, `targets.py` finds
our figures, and `judging.py` compares them.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from rbridge_metrics._compare.expected import ExpectedFigure, Opaque, TableContext, figures_in
from rbridge_metrics._compare.judging import NamedFigure, NamedFigureJudge
from rbridge_metrics._compare.meaning import Interpreter, NotUnderstood, class_of
from rbridge_metrics._compare.printed import AmbiguousComma, Printed, parse_printed
from rbridge_metrics._data.roles import KEY_NAMES
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted
from rbridge_metrics._progress import announce
from rbridge_metrics._results.verdicts import FigureVerdict
from rbridge_metrics._spec import as_list

MOST_FIGURES = 5000
Ignoring = Callable[[FigureVerdict], FigureVerdict]  # marks a verdict if the user ignores it


def verdicts_by_name(
    given: Any, judge: NamedFigureJudge, settings: dict[str, Any], ignoring: Ignoring
) -> list[FigureVerdict]:
    """Return a verdict for each number in `given`. `settings` has the names of the columns."""
    announce("Judging the figures")
    judge.require_known_codes()
    columns = {kind: settings[name] for name, kind in KEY_NAMES.items() if name in settings}
    interpreter = Interpreter(judge.models, columns)
    first = judge.models[0]
    context = TableContext(
        keys=[key for keys in columns.values() for key in as_list(keys)],
        tunings=first.origin.tunings,
        understands=interpreter.understands,
        class_of=partial(class_of, task=first.sample.task),
    )
    figures = list(islice(figures_in(given, context), MOST_FIGURES + 1))
    if len(figures) > MOST_FIGURES:
        raise InputError(f"There are more than {MOST_FIGURES:,} numbers. Give only the figures.")
    read = [_read(figure, interpreter, ignoring) for figure in figures]
    return judge.verdicts([figure for figure in read if figure is not None])


def _read(
    figure: ExpectedFigure, interpreter: Interpreter, ignoring: Ignoring
) -> NamedFigure | FigureVerdict | None:
    """Return a figure to be judged, a verdict if none can be, or None if it is only text."""
    value = figure.value
    printed = None
    with suppress(InputError):
        printed = _printed(value)
    not_compared = ignoring(
        FigureVerdict(
            name=figure.name,
            theirs=printed.value if printed else math.nan,
            printed=printed.text if printed else "",
            status="not_compared",
        )
    )
    if not_compared.is_ignored:
        return not_compared
    if isinstance(value, Opaque):
        return not_compared._replace(note=f"It is {value.what}.", ok=not value.is_figure)

    try:
        meaning = interpreter.meaning(figure)
    except NotUnderstood as reason:
        looks_like_number = printed or re.match(r"\W*\d", str(value))
        return not_compared._replace(note=str(reason)) if looks_like_number else None
    if not str(value).strip():
        return None

    try:
        return NamedFigure(figure, _printed(value), meaning)
    except AmbiguousComma as error:
        advice = str(error)
    except InputError:
        advice = "Write it as a number, such as 0.85."
    raise InputError(f"The figure {quoted(figure.name)} is {quoted(value)}. {advice}")


def _printed(value: Any) -> Printed:
    """Read a number. `<0.001` is any number from 0 up to it."""
    if isinstance(value, str) and value.strip().startswith("<"):
        bound = parse_printed(value.strip().lstrip("<=")).value
        return Printed(value, bound / 2, unit=bound, digits=0)
    return parse_printed(value)
