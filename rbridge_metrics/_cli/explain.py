"""`rbridge explain`."""

from typing import Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import Columns, File, Reading


def explain(
    file: File,
    /,
    *,
    value: Annotated[str, Parameter(allow_leading_hyphen=True)],
    measure: str | None = None,
    prevalence: float | None = None,
    columns: Columns = options.NO_COLUMNS,
    reading: Reading = options.NO_READING,
) -> int:
    """Say why a number from elsewhere differs from ours. Exits with status 1 if nothing fits.

    Parameters
    ----------
    file
        A file of predictions (- for standard input), or a saved caret train object.
    value
        The number with all the digits that were printed: 0.50, 94%, 3.09e-13 or NA.
    measure
        The measure that the number is said to be. Without it, every measure is tried.
    prevalence
        Also try PPV and NPV at this prevalence.
    """
    with terminal.progress():
        from rbridge_metrics._explain import api

        arguments = columns.arguments() | options.given(reading)
        result = api.explain(value, file, measure=measure, prevalence=prevalence, **arguments)
    headline, *lines = result._lines()
    colour = {"explained": "green", "too_few_digits": "yellow", "nothing_fits": "red"}
    terminal.say(headline, f"bold {colour[result.status]}")
    for line in lines:
        terminal.say(line)
    return int(result.status == "nothing_fits")
