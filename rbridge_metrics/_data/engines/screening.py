"""What is validated in the engine, because summaries would hide it."""

import operator
from dataclasses import replace
from functools import reduce
from typing import Any

import narwhals as nw
import pandas as pd

from rbridge_metrics._data.column import LARGEST_VALUE, Column
from rbridge_metrics._data.engines.backends import SPACES, LazyFrame, as_printed, collect, trimmed
from rbridge_metrics._data.engines.source import COUNT, MOST_SUMMARY_ROWS, WEIGHT, Source
from rbridge_metrics._data.gather import gather
from rbridge_metrics._data.places import places_of
from rbridge_metrics._data.request import ROUNDED_SUM
from rbridge_metrics._data.roles import assign_roles
from rbridge_metrics._data.splits import Place
from rbridge_metrics._data.task import TASKS, Task, task_of
from rbridge_metrics._errors import InputError, counted, option, quoted

_OUTCOMES = ("truth", "predicted")
_TEXT = (nw.String, nw.Enum)
_RANGES = {
    "score": (-LARGEST_VALUE, LARGEST_VALUE),
    "probabilities": (0, 1),
    "weights": (0, LARGEST_VALUE),
    "counts": (0, LARGEST_VALUE),
}


def task_of_rows(source: Source) -> type[Task]:
    """Judged as in memory, from a few values that stand for all the complete rows."""
    complete = source.frame.filter(_is_complete(source))
    first = collect(complete.head(1))
    if first.empty:
        return next(iter(TASKS.values()))  # whose screening says why
    table = first.iloc[[0, 0, 0]].reset_index(drop=True)
    if any(model.predicted is not None for model in source.roles.models.values()):
        outcomes = {name: None for argument, name in source.roles if argument in _OUTCOMES}
        numbers = [name for name in outcomes if source.dtype(name).is_numeric()]
        table = table.assign(**_telling_values(source, complete, numbers))
    request = source.in_memory(table)
    return task_of(request, gather(request, assign_roles(request)).columns)


def _telling_values(source: Source, rows: LazyFrame, names: list[Any]) -> dict[str, list[float]]:
    """Each column's two ends, and a fraction or else a value between them if there is one."""
    if not names:
        return {}
    columns = {source.plain[name]: _as_double(source, name) for name in names}
    rows, wanted = rows.select(**columns), dict[str, nw.Expr]()
    for name in columns:
        x = nw.col(name)
        fraction = nw.when(x != x.floor()).then(x)
        wanted |= {f"low{name}": x.min(), f"high{name}": x.max(), name: fraction.max()}
    found, values = collect(rows.select(**wanted)).astype(float).iloc[0], {}
    for name, shown in zip(columns, names, strict=True):
        low, high, third = found[[f"low{name}", f"high{name}", name]]
        argument = "truth" if shown == source.roles.truth else "predicted"
        _refuse_out_of_range(argument, shown, (low, high), _RANGES["score"])
        if pd.isna(third) and high - low > 1:
            between = rows.filter(nw.col(name).is_between(low, high, "none")).head(1)
            third = collect(between)[name].max()
        values[name] = [low, high, low if pd.isna(third) else third]
    return values


def screened(source: Source, numeric_outcomes: bool) -> Source:
    """The complete rows, with numbers cast and their ranges checked, all in one pass."""
    ranges = _RANGES | dict.fromkeys(_OUTCOMES if numeric_outcomes else (), _RANGES["score"])
    numbers = {name: argument for argument, name in source.roles if argument in ranges}
    source = source.adding(**{source.plain[name]: _as_double(source, name) for name in numbers})
    count, weight = (
        source.column(source.roles.keys[key]) if key in source.roles.keys else nw.lit(1.0)
        for key in ("counts", "weights")
    )
    source = source.adding(**{COUNT: count, WEIGHT: count * weight})
    is_used = _is_complete(source) & (nw.col(WEIGHT) != 0)
    found = _survey(source, is_used, list(numbers))
    _refuse_gaps(source, found)
    spans = {
        name: (found[f"low_{source.plain[name]}"], found[f"high_{source.plain[name]}"])
        for name in numbers
    }
    for name, argument in numbers.items():
        _refuse_out_of_range(argument, name, spans[name], ranges[argument])
    if found["fraction"] > 0:
        raise InputError(f"{option('counts')} has fractions; those go in {option('weights')}.")
    if (worst := found.filter(like="sum_").max()) > ROUNDED_SUM:
        raise InputError(
            f"{option('probabilities')} must sum to 1 in every row, but miss it by up to "
            f"{worst:.3g}. Is a class's column left out?"
        )
    frame = source.frame.filter(is_used) if found["dropped_rows"] else source.frame
    rows, dropped = int(found["rows"]), int(found["dropped"])
    if found["weightless"] > 0 and not numeric_outcomes:
        labels = {source.plain[name] for argument, name in source.roles if argument in _OUTCOMES}
        unused = source.frame.filter(_is_complete(source) & ~is_used).select(*labels).unique()
        source = replace(source, weightless=collect(unused.head(MOST_SUMMARY_ROWS)))
    if found.filter(like="gaps_").any():
        lacks_outcomes = bool(found[f"gaps_{source.plain[source.roles.truth]}"])
        source = replace(source, left_out=_left_out(source), lacks_outcomes=lacks_outcomes)
    return replace(source, frame=frame, rows=rows, dropped=dropped, spans=spans)


def _left_out(source: Source) -> dict[Place, bool]:
    truth = source.roles.truth
    keys = {
        source.plain[name]: nw.col(source.plain[name])
        for key, name in source.roles
        if key in ("split", "by")
    }
    wanted = keys | {source.plain[truth]: nw.when(~_is_missing(source, truth)).then(1.0)}
    rows = source.frame.filter(~_is_complete(source)).with_columns(**wanted).select(*wanted)
    table = collect(rows.unique().head(MOST_SUMMARY_ROWS)).reindex(columns=[*source.plain.values()])
    return places_of(
        source.roles.map(lambda key, name: Column(key, name, table[source.plain[name]]))
    )


def with_outcomes_filled(source: Source) -> Source:
    """Any known outcome stands in for those that are missing."""
    truth = source.roles.truth
    plain, is_missing = source.plain[truth], _is_missing(source, truth)
    (known,) = collect(source.frame.filter(~is_missing).select(plain).head(1))[plain].tolist()
    filler = nw.lit(known).cast(source.dtype(truth))
    return source.adding(**{plain: nw.when(is_missing).then(filler).otherwise(nw.col(plain))})


def _as_double(source: Source, name: Any) -> nw.Expr:
    column, dtype = source.column(name), source.dtype(name)
    if dtype in _TEXT:
        text = trimmed(column.cast(nw.String))
        return nw.when(text != "").then(text).cast(nw.Float64)
    return as_printed(column) if dtype == nw.Decimal else column.cast(nw.Float64)


def _is_missing(source: Source, name: Any) -> nw.Expr:
    column = source.column(name)
    if source.dtype(name).is_float():
        return column.is_null() | column.is_nan()
    if source.dtype(name) in _TEXT:
        return column.is_null() | column.cast(nw.String).str.contains(f"^[{SPACES}]*$")
    return column.is_null()


def _is_complete(source: Source) -> nw.Expr:
    return ~reduce(operator.or_, (_is_missing(source, name) for name in source.plain))


def _survey(source: Source, is_used: nw.Expr, numbers: list[Any]) -> "pd.Series[float]":
    used, count = nw.col("used"), nw.col(COUNT)
    known_count = nw.when(count.is_nan()).then(1.0).otherwise(count).fill_null(1.0)
    checks = {
        "rows": used.cast(nw.Int64).sum(),
        "dropped_rows": (~used).cast(nw.Int64).sum(),
        "dropped": nw.when(used).then(0.0).otherwise(known_count).sum(),
        "weightless": (nw.col(WEIGHT) == 0).cast(nw.Int64).sum(),
        "fraction": nw.when(used).then(count - count.floor()).max(),
    }
    for name, plain in source.plain.items():
        checks[f"gaps_{plain}"] = _is_missing(source, name).cast(nw.Int64).sum()
        if name in numbers:
            values = nw.when(used).then(source.column(name))
            checks |= {f"low_{plain}": values.min(), f"high_{plain}": values.max()}
    for place, model in enumerate(source.roles.models.values()):
        if model.probabilities:
            total = reduce(operator.add, map(source.column, model.probabilities.values()))
            checks[f"sum_{place}"] = nw.when(used).then((total - 1).abs()).max()
    return collect(source.frame.with_columns(used=is_used).select(**checks)).astype(float).iloc[0]


def _refuse_gaps(source: Source, found: "pd.Series[float]") -> None:
    for name, plain in source.plain.items():
        if (gaps := found[f"gaps_{plain}"]) > 0 and source.request.missing == "raise":
            raise InputError(
                f"The column {quoted(name)} has {counted(int(gaps), 'missing value')}. "
                f"Pass {option('missing', 'drop')} to leave those rows out."
            )
    if not found["rows"] > 0:
        raise InputError("There are no rows to evaluate, or all have a missing value or no weight.")


def _refuse_out_of_range(
    argument: str, name: Any, span: tuple[float, float], allowed: tuple[float, float]
) -> None:
    if span[0] < allowed[0] or span[1] > allowed[1]:
        raise InputError(
            f"{option(argument)} {quoted(name)} runs from {span[0]:g} to {span[1]:g}, but must "
            f"lie between {allowed[0]:g} and {allowed[1]:g}. Mend or filter those rows."
        )
