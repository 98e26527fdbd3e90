"""An engine's rows: what is validated there, and the way from their summaries into memory."""

import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._data.columns import LARGEST_VALUE, Column
from rbridge_metrics._data.roles import ROUNDED_SUM, Roles, assign_roles
from rbridge_metrics._data.roster import MAY_BE_BLANK, GivenRows, Listing, take_roll
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake import backends
from rbridge_metrics._intake.backends import (
    RANDOM_KEY,
    RANDOM_KEYS,
    SPACES,
    LazyFrame,
    TextReader,
    as_in_memory,
    as_printed,
    collect,
    trimmed,
)
from rbridge_metrics._intake.dataset import Dataset, assemble
from rbridge_metrics._intake.duckdb_files import open_files
from rbridge_metrics._intake.gather import (
    Origin,
    gather,
    is_path,
    read_options,
    require_column,
    wanted_columns,
)
from rbridge_metrics._io.content import Sheet
from rbridge_metrics._phrases import counted, option, quoted
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import TASKS, task_of

MOST_SUMMARY_ROWS = 1_000_000
COUNT, WEIGHT = "count", "weight"  # a row's repeats, and its weight times those
_TOTAL_COUNT, _MEAN_WEIGHT = "count (sum)", "weight (mean)"
_LABEL_KEYS = ("split", "by", "fold", "model", "grade")
_LISTED_KEYS = ("split", "by", "model")
_ENGINES = ("duckdb", "_duckdb", "polars", "pyspark", "py4j", "narwhals")

_OUTCOMES = ("truth", "predicted")
_TEXT = (nw.String, nw.Enum)
_RANGES = {
    "score": (-LARGEST_VALUE, LARGEST_VALUE),
    "probabilities": (0, 1),
    "weights": (0, LARGEST_VALUE),
    "counts": (0, LARGEST_VALUE),
}


class TooManySummaries(InputError):
    def __init__(self) -> None:
        super().__init__(
            f"The classes, groups and folds make more than {MOST_SUMMARY_ROWS:,} combinations. Is "
            f"one of them an id or a measurement? For amounts, pass {option('task', 'regression')}."
        )


@contextmanager
def engine_errors() -> Iterator[None]:
    """Engines find a bad cell or file late, and each has exceptions of its own."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _ENGINES:
            raise
        cause = " ".join(re.split("\n\n|Possible fixes", str(error))[0].split())[:300].rstrip(".")
        raise InputError(
            f"The engine could not read the rows: {cause}. Engines take clean tables only, with "
            "rows of one width and one kind of line end."
        ) from error


@dataclass(frozen=True)
class Source:
    spec: Spec
    frame: LazyFrame
    roles: Roles[Any]  # of the user's column names
    plain: dict[Any, str]  # from those to the frame's
    names: tuple[Any, ...]  # of all the user's columns, used or not
    origin: Origin = Origin()  # noqa: RUF009
    connection: object = None
    factors: dict[str, pd.CategoricalDtype] = field(default_factory=dict)  # that the engine lost
    notes: tuple[Note, ...] = ()
    # Known once the rows are screened.
    rows: int = 0
    dropped: int = 0
    weightless: pd.DataFrame | None = None  # the outcomes of rows without weight, each once
    spans: dict[Any, tuple[float, float]] = field(default_factory=dict)
    lacks_outcomes: bool = False
    listing: Listing | None = None  # of all the rows as given, which a sample of them follows

    @classmethod
    def open(cls, spec: Spec) -> "Source":
        roles = assign_roles(spec)
        wanted = wanted_columns(spec, roles)
        plain = {name: f"c{list(wanted).index(str(name))}" for _, name in roles}
        if spec.engine is None:
            source, head = cls._of_frame(spec, roles, plain), None
        elif not is_path(spec.data):
            raise InputError(f"{option('engine')} reads files. A lazy frame brings its own engine.")
        else:
            files = open_files(spec.data, list(wanted), read_options(spec))
            known = files.names, files.origin, files.connection, files.factors
            source, head = cls(spec, files.frame, roles, plain, *known), files.head
        source = replace(source, frame=backends.with_floats_widened(source.frame)).adding(
            **{plain[name]: as_in_memory(plain[name], source.dtype(name), name) for name in plain}
        )
        # A frame's text is labels, as in memory, unless a decimal mark says that it is a file's.
        return source._with_text_read(head) if spec.engine or spec.decimal else source

    @classmethod
    def _of_frame(cls, spec: Spec, roles: Roles[Any], plain: dict[Any, str]) -> "Source":
        frame = nw.from_native(spec.data)
        names = frame.collect_schema().names()
        for argument, name in roles:
            require_column(argument, name, names)
        chosen = {plain[name]: nw.col(f"c{names.index(name)}") for name in plain}
        return cls(
            spec, backends.with_plain_names(frame).select(**chosen), roles, plain, tuple(names)
        )

    def _with_text_read(self, head: Sheet | None) -> "Source":
        wanted, columns, notes = wanted_columns(self.spec, self.roles), {}, []
        reader = TextReader(self.frame, self.origin.name or "The data", head, self.spec.decimal)
        for name, plain in self.plain.items():
            role = wanted[str(name)]
            if self.dtype(name) == nw.String and (role == "number" or plain not in self.factors):
                columns[plain], remarks = reader.read(plain, role, str(name))
                notes += [Note("file_note", text=remark) for remark in remarks]
        factors = {plain: each for plain, each in self.factors.items() if plain not in columns}
        return replace(self.adding(**columns), notes=tuple(notes), factors=factors)

    @property
    def engine(self) -> str:
        return backends.engine_name(self.frame)

    @property
    def keys(self) -> list[str]:
        """The frame's columns of splits, groups, folds, model names and grades."""
        return [self.plain[name] for key, name in self.roles if key in _LABEL_KEYS]

    @property
    def required(self) -> list[Any]:
        """The user's columns in which a blank is a missing value."""
        return list({name: None for key, name in self.roles if key not in MAY_BE_BLANK})

    def column(self, name: Any) -> nw.Expr:
        return nw.col(self.plain[name])

    def dtype(self, name: Any) -> nw.dtypes.DType:
        return self.frame.collect_schema()[self.plain[name]]

    def adding(self, **columns: nw.Expr) -> "Source":
        return replace(self, frame=self.frame.with_columns(**columns)) if columns else self

    def sample(self, size: int) -> "Source":
        """About so many rows, at random."""
        if self.rows <= size:
            return self
        drawn = backends.with_random_keys(self.frame).filter(
            nw.col(RANDOM_KEY) < RANDOM_KEYS * size // self.rows
        )
        spec = replace(self.spec, grade=None)  # it may lack a rare one
        return replace(self, spec=spec, frame=drawn.drop(RANDOM_KEY), rows=size)

    def grouped(self, by: Sequence[str], **aggregates: nw.Expr) -> pd.DataFrame:
        """One row per combination, in a fixed order, with its count and weight."""
        by = list(dict.fromkeys(by))
        aggregates |= {COUNT: nw.col(COUNT).sum(), WEIGHT: nw.col(WEIGHT).sum()}
        table = collect(self.frame.group_by(*by).agg(**aggregates).head(MOST_SUMMARY_ROWS + 1))
        if len(table) > MOST_SUMMARY_ROWS:
            raise TooManySummaries
        doubles = table.astype(dict.fromkeys(aggregates, np.float64))
        return doubles.sort_values(by, ignore_index=True)

    def in_memory(self, table: pd.DataFrame, **changes: Any) -> Spec:
        """The spec, for rows that have come back from the engine."""
        factors = {k: _as_factor(table[k], each) for k, each in self.factors.items() if k in table}
        named = table.assign(**factors).rename(columns={v: k for k, v in self.plain.items()})
        return replace(self.spec, data=named, engine=None, delimiter=None, decimal=None, **changes)

    def load_rows(self) -> Dataset:
        return self._load(self.in_memory(collect(self.frame.drop(COUNT, WEIGHT))))

    def load_summaries(
        self, table: pd.DataFrame, columns: dict[str, Any] | None = None, **changes: Any
    ) -> Dataset:
        """Each row of `grouped` as one with a count; a Sample's places count them from 1."""
        amounts = {_TOTAL_COUNT: table[COUNT], _MEAN_WEIGHT: table[WEIGHT] / table[COUNT]}
        rows = table.filter(list(self.plain.values())).assign(**amounts, **columns or {})
        if self.weightless is not None and self.spec.levels is None:
            # As in memory, a class is one even if all its rows have no weight.
            empty = rows.iloc[[0] * len(self.weightless)].reset_index(drop=True)
            empty = empty.assign(**dict(self.weightless), **{_TOTAL_COUNT: 0.0})
            rows = pd.concat([rows, empty], ignore_index=True)
        weights = None if self.spec.weights is None else _MEAN_WEIGHT
        return self._load(self.in_memory(rows, counts=_TOTAL_COUNT, weights=weights, **changes))

    def _load(self, spec: Spec) -> Dataset:
        gathered = gather(spec, assign_roles(spec))
        columns = gathered.columns.map(
            lambda _, column: replace(column, values=column.values.rename_axis("summary row"))
        )
        known: dict[str, Any] = {"notes": self.notes, "names": self.names, "listing": self.listing}
        return assemble(spec, replace(gathered, columns=columns, **known))


def _as_factor(values: "pd.Series[Any]", declared: pd.CategoricalDtype) -> "pd.Series[Any]":
    later = pd.Index(values.dropna().unique()).difference(declared.categories)
    return values.astype(pd.CategoricalDtype([*declared.categories, *later], declared.ordered))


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
    spec = source.in_memory(table)
    return task_of(spec, gather(spec, assign_roles(spec)).columns)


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
    lacks_outcomes, rows_pending = bool(found[f"gaps_{source.plain[source.roles.truth]}"]), 0
    if source.listing is None and found["rows"] > 0 and (source.keys or found["dropped_rows"]):
        listing, lines_pending = _take_roll(source)
        source, rows_pending = replace(source, listing=listing), listing.roster.rows_pending
        found[f"gaps_{source.plain[source.roles.truth]}"] -= lines_pending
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
    rows, dropped = int(found["rows"]), int(found["dropped"]) - rows_pending
    if found["weightless"] > 0 and not numeric_outcomes:
        labels = {source.plain[name] for argument, name in source.roles if argument in _OUTCOMES}
        unused = source.frame.filter(_is_complete(source) & ~is_used).select(*labels).unique()
        source = replace(source, weightless=collect(unused.head(MOST_SUMMARY_ROWS)))
    source = replace(source, lacks_outcomes=lacks_outcomes)
    return replace(source, frame=frame, rows=rows, dropped=dropped, spans=spans)


def _take_roll(source: Source) -> tuple[Listing, int]:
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
            values = _as_factor(values, source.factors[plain])
        return Column(argument, str(name), values)

    rows = GivenRows(source.roles.map(column_of), positions, table[COUNT].to_numpy())
    listing = take_roll(source.spec, rows)
    is_pending = rows.pending(listing)
    return listing, 0 if is_pending is None else int(table["lines"][is_pending].sum())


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
    return ~reduce(operator.or_, (_is_missing(source, name) for name in source.required))


def _known_count() -> nw.Expr:
    """A row whose count is missing counts once."""
    return nw.when(nw.col(COUNT).is_nan()).then(1.0).otherwise(nw.col(COUNT)).fill_null(1.0)


def _survey(source: Source, is_used: nw.Expr, numbers: list[Any]) -> "pd.Series[float]":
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
    for place, model in enumerate(source.roles.models.values()):
        if model.probabilities:
            total = reduce(operator.add, map(source.column, model.probabilities.values()))
            checks[f"sum_{place}"] = nw.when(used).then((total - 1).abs()).max()
    return collect(source.frame.with_columns(used=is_used).select(**checks)).astype(float).iloc[0]


def _refuse_gaps(source: Source, found: "pd.Series[float]") -> None:
    for name in source.required:
        if (gaps := found[f"gaps_{source.plain[name]}"]) > 0 and source.spec.missing == "raise":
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
