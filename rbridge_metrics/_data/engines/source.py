"""An engine's rows: the named columns, checked and without missing values."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.column import LARGEST_VALUE, as_number
from rbridge_metrics._data.engines import backends
from rbridge_metrics._data.engines.backends import LOT, LOTS, LazyFrame, collect
from rbridge_metrics._data.gather import gather, require_column
from rbridge_metrics._data.layout import Layout, lay_out
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Dataset, Note, Origin
from rbridge_metrics._errors import InputError, counted, option, quoted

MOST_SUMMARY_ROWS = 1_000_000
COUNT, WEIGHT = "count", "weight"  # a row's repeats, and its weight times those

_GLANCE = 2000
_LABEL_KEYS = ("split", "by", "fold", "model")
_ENGINES = ("duckdb", "_duckdb", "polars", "pyspark", "py4j", "narwhals")


@contextmanager
def engine_errors() -> Iterator[None]:
    """Engines find a bad cell or file late, and each has exceptions of its own."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _ENGINES:
            raise
        cause = " ".join(str(error).split("\n\n")[0].split())[:300]
        raise InputError(
            f"The engine could not read the rows: {cause} Engines take clean tables only."
        ) from error


def in_memory(request: Request, frame: pd.DataFrame) -> Request:
    return replace(request, data=frame, engine=None, delimiter=None, decimal=None)


def load(request: Request) -> Dataset:
    """Rows in memory, whose places mean nothing to the user."""
    gathered = gather(request, lay_out(request))
    columns = gathered.columns.map(
        lambda _, column: replace(column, values=column.values.rename_axis("summary row"))
    )
    return assemble(request, replace(gathered, columns=columns))


@dataclass(frozen=True)
class Source:
    frame: LazyFrame
    layout: Layout[Any]  # of the user's column names
    plain: dict[Any, str]  # from those to the frame's
    request: Request
    origin: Origin
    rows: int = 0
    dropped: int = 0
    spans: dict[Any, tuple[float, float]] | None = None
    notes: tuple[Note, ...] = ()

    @property
    def engine(self) -> str:
        return backends.engine_name(self.frame)

    @property
    def keys(self) -> list[Any]:
        return [name for key, name in self.layout.keys.items() if key in _LABEL_KEYS]

    def column(self, name: Any) -> nw.Expr:
        return nw.col(self.plain[name])

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns={plain: name for name, plain in self.plain.items()})

    def glance(self) -> pd.DataFrame:
        """The first complete rows, with text that spells numbers read as numbers."""
        first = self.frame.filter(~_any([self._is_missing(name) for name in self.plain]))
        table = self.named(collect(first.head(_GLANCE)))
        for argument, name in self.layout:
            if argument in ("truth", "predicted") and pd.api.types.is_string_dtype(table[name]):
                text = table[name].astype(str).str.replace(self.request.decimal or ".", ".")
                numbers = text.map(as_number)
                table[name] = numbers if numbers.notna().all() else table[name]
        return table

    def _is_missing(self, name: Any) -> nw.Expr:
        column, kind = self.column(name), self.frame.collect_schema()[self.plain[name]]
        if kind.is_float():
            return column.is_null() | column.is_nan()
        if kind == nw.String:
            return column.is_null() | (column.str.strip_chars() == "")
        return column.is_null()

    def complete(self, numeric_outcomes: bool) -> "Source":
        """One pass that casts the numbers, checks their range and counts the missing values."""
        numeric = {"score", "probabilities", "weights", "counts"}
        numeric |= {"truth", "predicted"} if numeric_outcomes else set()
        numbers = {name: argument for argument, name in self.layout if argument in numeric}
        cast = replace(self, frame=self.frame.with_columns(*map(self._as_double, numbers)))
        gaps = {name: cast._is_missing(name) for name in self.plain}
        amounts = [self.layout.keys.get(key) for key in ("counts", "weights")]
        count, weight = (nw.lit(1.0) if name is None else self.column(name) for name in amounts)
        is_complete = ~_any(list(gaps.values()))
        is_used = is_complete & (count * weight != 0)
        checks = {
            "used": nw.when(is_used).then(count).otherwise(0.0).sum(),
            "all": nw.when(gaps.get(amounts[0], nw.lit(False))).then(1.0).otherwise(count).sum(),
            "kept": is_used.cast(nw.Int64).sum(),
            "fraction": nw.when(is_used).then(count - count.floor()).max(),
        }
        checks["all"] = checks["all"] if amounts[0] else nw.len()
        for place, name in enumerate(gaps):
            checks[f"gaps{place}"] = gaps[name].cast(nw.Int64).sum()
            if name in numbers:
                checks[f"low{place}"] = nw.when(is_used).then(self.column(name)).min()
                checks[f"high{place}"] = nw.when(is_used).then(self.column(name)).max()
        found = collect(cast.frame.select(**checks)).astype(float).iloc[0]
        spans = {
            name: (found[f"low{place}"], found[f"high{place}"])
            for place, name in enumerate(gaps)
            if name in numbers
        }
        self._refuse_faults(found, spans, numbers)
        dropped = int(found["all"] - found["used"])
        message = f"{counted(dropped, 'row')} left out for missing values or zero weight."
        frame = cast.frame.filter(is_used).with_columns(**{COUNT: count, WEIGHT: count * weight})
        notes = (("rows_dropped", message),) * bool(dropped)
        return replace(
            self, frame=frame, rows=int(found["kept"]), dropped=dropped, spans=spans, notes=notes
        )

    def _as_double(self, name: Any) -> nw.Expr:
        column = self.column(name)
        if self.frame.collect_schema()[self.plain[name]] == nw.String and self.request.decimal:
            column = column.str.replace_all(self.request.decimal, ".", literal=True)
        return column.cast(nw.Float64)

    def _refuse_faults(
        self,
        found: "pd.Series[float]",
        spans: dict[Any, tuple[float, float]],
        numbers: dict[Any, str],
    ) -> None:
        for place, name in enumerate(self.plain):
            if (gaps := int(found[f"gaps{place}"])) and self.request.missing == "raise":
                raise InputError(
                    f"The column {quoted(name)} has {counted(gaps, 'missing value')}. "
                    f"Pass {option('missing', 'drop')} to leave those rows out."
                )
        if not found["kept"] > 0:
            raise InputError("No row is left to evaluate: all have a missing value or no weight.")
        ranges = {
            "probabilities": (0, 1),
            "weights": (0, LARGEST_VALUE),
            "counts": (0, LARGEST_VALUE),
        }
        for name, (low, high) in spans.items():
            least, most = ranges.get(numbers[name], (-LARGEST_VALUE, LARGEST_VALUE))
            if low < least or high > most:
                raise InputError(
                    f"{option(numbers[name])} {quoted(name)} runs from {low:g} to {high:g}, but "
                    f"must lie between {least:g} and {most:g}. Mend or filter those rows."
                )
        if found["fraction"] > 0:
            raise InputError(f"{option('counts')} has fractions; those go in {option('weights')}.")

    def grouped(
        self, frame: LazyFrame, by: Sequence[str], **aggregates: nw.Expr
    ) -> pd.DataFrame | None:
        """One row per combination, in a fixed order, or None when there are too many."""
        by = list(dict.fromkeys(by))
        totals = {COUNT: nw.col(COUNT).sum(), WEIGHT: nw.col(WEIGHT).sum()}
        table = collect(frame.group_by(*by).agg(**totals, **aggregates).head(MOST_SUMMARY_ROWS + 1))
        if len(table) > MOST_SUMMARY_ROWS:
            return None
        return table.astype(dict.fromkeys([*totals, *aggregates], np.float64)).sort_values(
            by, ignore_index=True
        )

    def as_request(self, request: Request, table: pd.DataFrame, **columns: Any) -> Request:
        """The request for a table of summaries, whose rows carry counts and mean weights."""
        weights = None if request.weights is None else f"{WEIGHT} (mean)"
        table = self.named(
            table.assign(**{f"{WEIGHT} (mean)": table[WEIGHT] / table[COUNT]})
            .rename(columns={COUNT: f"{COUNT} (sum)"})
            .drop(columns=WEIGHT)
        )
        return replace(
            in_memory(request, table), counts=f"{COUNT} (sum)", weights=weights, **columns
        )

    def sample(self, size: int) -> "Source":
        if self.rows <= size:
            return self
        drawn = backends.with_lots(self.frame).filter(nw.col(LOT) < LOTS * size // self.rows)
        return replace(self, frame=drawn.drop(LOT), rows=size)

    def raw(self, request: Request) -> Dataset:
        return load(in_memory(request, self.named(collect(self.frame.drop(COUNT, WEIGHT)))))


def open_source(request: Request, layout: Layout[Any]) -> Source:
    frame, origin = backends.open_frame(request)
    names = frame.collect_schema().names()
    for argument, name in layout:
        require_column(argument, name, names)
    plain = {name: f"c{names.index(name)}" for _, name in layout}
    frame = backends.with_plain_names(frame).select(*plain.values())
    return Source(frame, layout, plain, request, origin)


def too_many_summaries() -> InputError:
    return InputError(
        f"The classes, groups and folds make more than {MOST_SUMMARY_ROWS:,} combinations. Is one "
        f"of them an id or a measurement? For amounts, pass {option('task', 'regression')}."
    )


def _any(conditions: list[nw.Expr]) -> nw.Expr:
    return reduce(operator.or_, conditions)
