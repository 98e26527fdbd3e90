"""Validates an engine's rows in as few passes as can be, to the same rules as rows in memory."""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

import narwhals as nw
import pandas as pd

from rbridge_metrics._data.columns import LARGEST_VALUE, Column
from rbridge_metrics._data.roles import ROUNDED_SUM, assign_roles
from rbridge_metrics._data.roster import GivenRows, Listing, take_roll
from rbridge_metrics._errors import InputError
from rbridge_metrics._intake import backends
from rbridge_metrics._intake.backends import SPACES, LazyFrame, as_printed, collect, trimmed
from rbridge_metrics._intake.gather import gather
from rbridge_metrics._intake.lazy_rows import (
    COUNT,
    MOST_SUMMARY_ROWS,
    WEIGHT,
    LazyRows,
    with_levels,
)
from rbridge_metrics._phrases import counted, option, quoted
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import TASKS, task_of

_LISTED_KEYS = ("split", "by", "model")


_OUTCOMES = ("truth", "predicted")
_TEXT = (nw.String, nw.Enum)
_RANGES = {
    "score": (-LARGEST_VALUE, LARGEST_VALUE),
    "probabilities": (0, 1),
    "weights": (0, LARGEST_VALUE),
    "counts": (0, LARGEST_VALUE),
}


def task_of_rows(source: LazyRows) -> type[Task]:
    """Return the task, judged as in memory from three rows that stand for all the complete ones."""
    complete = source.frame.filter(_is_complete(source))
    first = collect(complete.head(1))
    if first.empty:
        return next(iter(TASKS.values()))  # whose screening says why
    table = first.iloc[[0, 0, 0]].reset_index(drop=True)
    if any(model.predicted is not None for model in source.roles.models.values()):
        outcomes = {name: None for argument, name in source.roles if argument in _OUTCOMES}
        numbers = [name for name in outcomes if source.dtype(name).is_numeric()]
        table = table.assign(**_telling_values(source, complete, numbers))
    spec = source.in_memory(table)
    return task_of(spec, gather(spec, assign_roles(spec)).columns)


def _telling_values(source: LazyRows, rows: LazyFrame, names: list[Any]) -> dict[str, list[float]]:
    """Return each column's two ends, and a fraction or else a value between them if it has one."""
    if not names:
        return {}
    rows = rows.select(**{source.plain[name]: _as_double(source, name) for name in names})
    aggregates: dict[str, nw.Expr] = {}
    for plain in (source.plain[name] for name in names):
        column = nw.col(plain)
        aggregates[f"low_{plain}"] = column.min()
        aggregates[f"high_{plain}"] = column.max()
        aggregates[f"fraction_{plain}"] = nw.when(column != column.floor()).then(column).max()
    survey = collect(rows.select(**aggregates)).astype(float).iloc[0]

    values = {}
    for name in names:
        plain = source.plain[name]
        low, high, third = survey[[f"low_{plain}", f"high_{plain}", f"fraction_{plain}"]]
        argument = "truth" if name == source.roles.truth else "predicted"
        _refuse_out_of_range(argument, name, (low, high), _RANGES["score"])
        if pd.isna(third) and high - low > 1:
            between = rows.filter(nw.col(plain).is_between(low, high, "none")).head(1)
            third = collect(between)[plain].max()
        values[plain] = [low, high, low if pd.isna(third) else third]
    return values


def screened(source: LazyRows, numeric_outcomes: bool) -> LazyRows:
    """Return the complete rows, with numbers cast and their ranges checked, all in one pass."""
    ranges = dict(_RANGES)
    if numeric_outcomes:
        ranges |= dict.fromkeys(_OUTCOMES, _RANGES["score"])
    numbers = {name: argument for argument, name in source.roles if argument in ranges}
    source = source.adding(**{source.plain[name]: _as_double(source, name) for name in numbers})
    source = _with_count_and_weight(source)
    is_used = _is_complete(source) & (nw.col(WEIGHT) != 0)
    survey = _survey(source, is_used, list(numbers))

    gaps_in_truth = f"gaps_{source.plain[source.roles.truth]}"
    lacks_outcomes = bool(survey[gaps_in_truth])
    rows_pending = 0
    if source.listing is None and survey["rows"] > 0 and (source.keys or survey["dropped_rows"]):
        listing, lines_pending = _take_roll(source)
        source = replace(source, listing=listing)
        rows_pending = listing.roster.rows_pending
        survey[gaps_in_truth] -= lines_pending  # an outcome that is not in yet is no gap

    _refuse_gaps(source, survey)
    spans = {}
    for name, argument in numbers.items():
        plain = source.plain[name]
        spans[name] = survey[f"low_{plain}"], survey[f"high_{plain}"]
        _refuse_out_of_range(argument, name, spans[name], ranges[argument])
    _refuse_wrong_sums(survey)

    if survey["weightless"] > 0 and not numeric_outcomes:
        labels = {source.plain[name] for argument, name in source.roles if argument in _OUTCOMES}
        unused = source.frame.filter(_is_complete(source) & ~is_used).select(*labels).unique()
        source = replace(source, weightless=collect(unused.head(MOST_SUMMARY_ROWS)))
    return replace(
        source,
        frame=source.frame.filter(is_used) if survey["dropped_rows"] else source.frame,
        rows=int(survey["rows"]),
        dropped=int(survey["dropped"]) - rows_pending,
        spans=spans,
        lacks_outcomes=lacks_outcomes,
    )


def _with_count_and_weight(source: LazyRows) -> LazyRows:
    keys = source.roles.keys
    count = source.column(keys["counts"]) if "counts" in keys else nw.lit(1.0)
    weight = source.column(keys["weights"]) if "weights" in keys else nw.lit(1.0)
    return source.adding(**{COUNT: count, WEIGHT: count * weight})


def _refuse_wrong_sums(survey: "pd.Series[float]") -> None:
    """Refuse counts that are not whole, and probabilities that do not add up to 1."""
    if survey["fraction"] > 0:
        raise InputError(f"{option('counts')} has fractions; those go in {option('weights')}.")
    if (worst := survey.filter(like="sum_").max()) > ROUNDED_SUM:
        raise InputError(
            f"{option('probabilities')} must sum to 1 in every row, but miss it by up to "
            f"{worst:.3g}. Is a class's column left out?"
        )


def _take_roll(source: LazyRows) -> tuple[Listing, int]:
    """Return the listing, and how many of the engine's rows are in pending periods.

    The rows are merged by their keys and by what they lack, so a 1 stands in for any other value.
    """
    stand_ins = {}
    for argument, name in source.roles:
        column, is_there = source.column(name), ~_is_missing(source, name)
        if argument in _LISTED_KEYS:
            stand_ins[f"{argument}_{source.plain[name]}"] = column
        elif argument in ("weights", "counts"):
            has_weight = nw.when(is_there).then((column != 0).cast(nw.Float64))
            stand_ins[f"{argument}_{source.plain[name]}"] = has_weight
        else:
            stand_ins[f"{argument}_{source.plain[name]}"] = nw.when(is_there).then(1.0)

    def merged(frame: LazyFrame, **aggregates: nw.Expr) -> pd.DataFrame:
        rows = replace(source, frame=frame).adding(**stand_ins, **{COUNT: _known_count()})
        return rows.grouped(list(stand_ins), **aggregates)

    def positions() -> tuple[Any, Any]:
        numbered, position = backends.with_positions(source.frame), nw.col(backends.POSITION)
        extents = merged(numbered, first=position.min(), last=position.max())
        return extents["first"].to_numpy(), extents["last"].to_numpy()

    table = merged(source.frame, lines=nw.len())

    def column_of(argument: str, name: Any) -> Column:
        plain = source.plain[name]
        values = table[f"{argument}_{plain}"].rename_axis("summary row")
        if argument in _LISTED_KEYS and plain in source.factors:
            values = with_levels(values, source.factors[plain])
        return Column(argument, str(name), values)

    rows = GivenRows(source.roles.map(column_of), positions, table[COUNT].to_numpy())
    listing = take_roll(source.spec, rows)
    is_pending = rows.pending(listing)
    return listing, 0 if is_pending is None else int(table["lines"][is_pending].sum())


def with_outcomes_filled(source: LazyRows) -> LazyRows:
    """Return the rows with some known outcome in place of those that are missing."""
    truth = source.roles.truth
    plain, is_missing = source.plain[truth], _is_missing(source, truth)
    (known,) = collect(source.frame.filter(~is_missing).select(plain).head(1))[plain].tolist()
    filler = nw.lit(known).cast(source.dtype(truth))
    return source.adding(**{plain: nw.when(is_missing).then(filler).otherwise(nw.col(plain))})


def _as_double(source: LazyRows, name: Any) -> nw.Expr:
    column, dtype = source.column(name), source.dtype(name)
    if dtype in _TEXT:
        text = trimmed(column.cast(nw.String))
        return nw.when(text != "").then(text).cast(nw.Float64)
    return as_printed(column) if dtype == nw.Decimal else column.cast(nw.Float64)


def _is_missing(source: LazyRows, name: Any) -> nw.Expr:
    column = source.column(name)
    if source.dtype(name).is_float():
        return column.is_null() | column.is_nan()
    if source.dtype(name) in _TEXT:
        return column.is_null() | column.cast(nw.String).str.contains(f"^[{SPACES}]*$")
    return column.is_null()


def _is_complete(source: LazyRows) -> nw.Expr:
    return ~reduce(operator.or_, (_is_missing(source, name) for name in source.required))


def _known_count() -> nw.Expr:
    """Return each row's count, which is 1 if it is missing."""
    return nw.when(nw.col(COUNT).is_nan()).then(1.0).otherwise(nw.col(COUNT)).fill_null(1.0)


def _survey(source: LazyRows, is_used: nw.Expr, numbers: list[Any]) -> "pd.Series[float]":
    """Return all the counts and extremes that the checks need, from one pass over the rows."""
    used, count = nw.col("used"), nw.col(COUNT)
    checks = {
        "rows": used.cast(nw.Int64).sum(),
        "dropped_rows": (~used).cast(nw.Int64).sum(),
        "dropped": nw.when(used).then(0.0).otherwise(_known_count()).sum(),
        "weightless": (nw.col(WEIGHT) == 0).cast(nw.Int64).sum(),
        "fraction": nw.when(used).then(count - count.floor()).max(),
    }
    for name, plain in source.plain.items():
        checks[f"gaps_{plain}"] = _is_missing(source, name).cast(nw.Int64).sum()
        if name in numbers:
            values = nw.when(used).then(source.column(name))
            checks |= {f"low_{plain}": values.min(), f"high_{plain}": values.max()}
    for number, model in enumerate(source.roles.models.values()):
        if model.probabilities:
            total = reduce(operator.add, map(source.column, model.probabilities.values()))
            checks[f"sum_{number}"] = nw.when(used).then((total - 1).abs()).max()
    return collect(source.frame.with_columns(used=is_used).select(**checks)).astype(float).iloc[0]


def _refuse_gaps(source: LazyRows, survey: "pd.Series[float]") -> None:
    for name in source.required:
        if (gaps := survey[f"gaps_{source.plain[name]}"]) > 0 and source.spec.missing == "raise":
            raise InputError(
                f"The column {quoted(name)} has {counted(int(gaps), 'missing value')}. "
                f"Pass {option('missing', 'drop')} to leave those rows out."
            )
    if not survey["rows"] > 0:
        raise InputError("There are no rows to evaluate, or all have a missing value or no weight.")


def _refuse_out_of_range(
    argument: str, name: Any, span: tuple[float, float], allowed: tuple[float, float]
) -> None:
    if span[0] < allowed[0] or span[1] > allowed[1]:
        raise InputError(
            f"{option(argument)} {quoted(name)} runs from {span[0]:g} to {span[1]:g}, but must "
            f"lie between {allowed[0]:g} and {allowed[1]:g}. Mend or filter those rows."
        )
