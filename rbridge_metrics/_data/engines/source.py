"""An engine's rows under plain names, and the way from their summaries back into memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.engines import backends, cells
from rbridge_metrics._data.engines.backends import LOT, LOTS, LazyFrame, collect
from rbridge_metrics._data.engines.duckdb_files import open_files
from rbridge_metrics._data.files.records import Sheet
from rbridge_metrics._data.gather import (
    gather,
    is_path,
    read_options,
    require_column,
    wanted_columns,
)
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles, assign_roles
from rbridge_metrics._data.sample import Dataset, Note, Origin
from rbridge_metrics._data.splits import Place, Splits
from rbridge_metrics._errors import InputError, option

MOST_SUMMARY_ROWS = 1_000_000
COUNT, WEIGHT = "count", "weight"  # a row's repeats, and its weight times those

_TOTAL_COUNT, _MEAN_WEIGHT = "count (sum)", "weight (mean)"
_LABEL_KEYS = ("split", "by", "fold", "model", "grade")
_ENGINES = ("duckdb", "_duckdb", "polars", "pyspark", "py4j", "narwhals")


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
    request: Request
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
    left_out: dict[Place, bool] = field(default_factory=dict)
    lacks_outcomes: bool = False
    splits: Splits | None = None  # once all rows have settled them, for a sample to follow

    @classmethod
    def open(cls, request: Request) -> "Source":
        roles = assign_roles(request)
        wanted = wanted_columns(request, roles)
        plain = {name: f"c{list(wanted).index(str(name))}" for _, name in roles}
        if request.engine is None:
            source, head = cls._of_frame(request, roles, plain), None
        elif not is_path(request.data):
            raise InputError(f"{option('engine')} reads files. A lazy frame brings its own engine.")
        else:
            files = open_files(request.data, list(wanted), read_options(request))
            known = files.names, files.origin, files.connection, files.factors
            source, head = cls(request, files.frame, roles, plain, *known), files.head
        source = replace(source, frame=backends.with_floats_widened(source.frame)).adding(
            **{
                plain[name]: cells.as_in_memory(plain[name], source.dtype(name), name)
                for name in plain
            }
        )
        # A frame's text is labels, as in memory, unless a decimal mark says that it is a file's.
        return source._with_text_read(head) if request.engine or request.decimal else source

    @classmethod
    def _of_frame(cls, request: Request, roles: Roles[Any], plain: dict[Any, str]) -> "Source":
        frame = nw.from_native(request.data)
        names = frame.collect_schema().names()
        for argument, name in roles:
            require_column(argument, name, names)
        chosen = {plain[name]: nw.col(f"c{names.index(name)}") for name in plain}
        return cls(
            request, backends.with_plain_names(frame).select(**chosen), roles, plain, tuple(names)
        )

    def _with_text_read(self, head: Sheet | None) -> "Source":
        wanted, columns, notes = wanted_columns(self.request, self.roles), {}, []
        reader = cells.TextReader(
            self.frame, self.origin.name or "The data", head, self.request.decimal
        )
        for name, plain in self.plain.items():
            role = wanted[str(name)]
            if self.dtype(name) == nw.String and (role == "number" or plain not in self.factors):
                columns[plain], remarks = reader.read(plain, role, str(name))
                notes += [("file_note", remark) for remark in remarks]
        factors = {plain: each for plain, each in self.factors.items() if plain not in columns}
        return replace(self.adding(**columns), notes=tuple(notes), factors=factors)

    @property
    def engine(self) -> str:
        return backends.engine_name(self.frame)

    @property
    def keys(self) -> list[str]:
        """The frame's columns of splits, groups, folds, model names and grades."""
        return [self.plain[name] for key, name in self.roles if key in _LABEL_KEYS]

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
        drawn = backends.with_lots(self.frame).filter(nw.col(LOT) < LOTS * size // self.rows)
        request = replace(self.request, grade=None)  # its development rows may lack a rare one
        return replace(self, request=request, frame=drawn.drop(LOT), rows=size)

    def grouped(self, by: Sequence[str], **aggregates: nw.Expr) -> pd.DataFrame:
        """One row per combination, in a fixed order, with its count and weight."""
        by = list(dict.fromkeys(by))
        aggregates |= {COUNT: nw.col(COUNT).sum(), WEIGHT: nw.col(WEIGHT).sum()}
        table = collect(self.frame.group_by(*by).agg(**aggregates).head(MOST_SUMMARY_ROWS + 1))
        if len(table) > MOST_SUMMARY_ROWS:
            raise TooManySummaries
        doubles = table.astype(dict.fromkeys(aggregates, np.float64))
        return doubles.sort_values(by, ignore_index=True)

    def in_memory(self, table: pd.DataFrame, **changes: Any) -> Request:
        """The request, for rows that have come back from the engine."""
        factors = {k: _as_factor(table[k], each) for k, each in self.factors.items() if k in table}
        named = table.assign(**factors).rename(columns={v: k for k, v in self.plain.items()})
        return replace(
            self.request, data=named, engine=None, delimiter=None, decimal=None, **changes
        )

    def load_rows(self) -> Dataset:
        return self._load(self.in_memory(collect(self.frame.drop(COUNT, WEIGHT))))

    def load_summaries(
        self, table: pd.DataFrame, columns: dict[str, Any] | None = None, **changes: Any
    ) -> Dataset:
        """Each row of `grouped` as one with a count; a Sample's places count them from 1."""
        amounts = {_TOTAL_COUNT: table[COUNT], _MEAN_WEIGHT: table[WEIGHT] / table[COUNT]}
        rows = table.filter(list(self.plain.values())).assign(**amounts, **columns or {})
        if self.weightless is not None and self.request.levels is None:
            # As in memory, a class is one even if all its rows have no weight.
            empty = rows.iloc[[0] * len(self.weightless)].reset_index(drop=True)
            empty = empty.assign(**dict(self.weightless), **{_TOTAL_COUNT: 0.0})
            rows = pd.concat([rows, empty], ignore_index=True)
        weights = None if self.request.weights is None else _MEAN_WEIGHT
        return self._load(self.in_memory(rows, counts=_TOTAL_COUNT, weights=weights, **changes))

    def _load(self, request: Request) -> Dataset:
        gathered = gather(request, assign_roles(request))
        columns = gathered.columns.map(
            lambda _, column: replace(column, values=column.values.rename_axis("summary row"))
        )
        known: dict[str, Any] = {"notes": self.notes, "names": self.names, "splits": self.splits}
        return assemble(
            request, replace(gathered, columns=columns, left_out=self.left_out, **known)
        )


def _as_factor(values: "pd.Series[Any]", declared: pd.CategoricalDtype) -> "pd.Series[Any]":
    later = pd.Index(values.dropna().unique()).difference(declared.categories)
    return values.astype(pd.CategoricalDtype([*declared.categories, *later], declared.ordered))
