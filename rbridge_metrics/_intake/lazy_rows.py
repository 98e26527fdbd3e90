"""An engine's rows, and the way from their summaries into memory."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._data.roles import Roles, assign_roles
from rbridge_metrics._data.roster import MAY_BE_BLANK, Listing
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake import backends
from rbridge_metrics._intake.assembling import assemble
from rbridge_metrics._intake.backends import (
    RANDOM_KEY,
    RANDOM_KEYS,
    LazyFrame,
    as_in_memory,
    collect,
)
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.duckdb_files import open_files
from rbridge_metrics._intake.engine_text import TextReader
from rbridge_metrics._intake.gather import (
    Origin,
    gather,
    is_path,
    read_options,
    require_column,
    wanted_columns,
)
from rbridge_metrics._io.content import Sheet
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import Spec

MOST_SUMMARY_ROWS = 1_000_000
COUNT = "count"  # how often a row occurs
WEIGHT = "weight"  # its sampling weight times that
_TOTAL_COUNT = "count (sum)"
_MEAN_WEIGHT = "weight (mean)"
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
    """Make an engine's own exceptions into ours. It finds a bad cell or file only when it runs."""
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
class LazyRows:
    """The wanted columns in an engine, under plain names."""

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
    def open(cls, spec: Spec) -> "LazyRows":
        """Open the user's lazy frame, or files in DuckDB."""
        roles = assign_roles(spec)
        wanted = wanted_columns(spec, roles)
        plain = {name: f"c{list(wanted).index(str(name))}" for _, name in roles}
        head = None
        if spec.engine is None:
            source = cls._of_frame(spec, roles, plain)
        elif not is_path(spec.data):
            raise InputError(f"{option('engine')} reads files. A lazy frame brings its own engine.")
        else:
            files = open_files(spec.data, list(wanted), read_options(spec))
            head = files.head
            source = cls(
                spec=spec,
                frame=files.frame,
                roles=roles,
                plain=plain,
                names=files.names,
                origin=files.origin,
                connection=files.connection,
                factors=files.factors,
            )
        source = replace(source, frame=backends.with_floats_widened(source.frame))
        typed = {plain[name]: as_in_memory(plain[name], source.dtype(name), name) for name in plain}
        source = source.adding(**typed)
        # A frame's text is labels, as in memory, unless a decimal mark says that it is a file's.
        return source._with_text_read(head) if spec.engine or spec.decimal else source

    @classmethod
    def _of_frame(cls, spec: Spec, roles: Roles[Any], plain: dict[Any, str]) -> "LazyRows":
        frame = nw.from_native(spec.data)
        names = frame.collect_schema().names()
        for argument, name in roles:
            require_column(argument, name, names)
        chosen = {plain[name]: nw.col(f"c{names.index(name)}") for name in plain}
        frame = backends.with_plain_names(frame).select(**chosen)
        return cls(spec=spec, frame=frame, roles=roles, plain=plain, names=tuple(names))

    def _with_text_read(self, head: Sheet | None) -> "LazyRows":
        """Return the rows with each column of text that holds numbers made into numbers."""
        wanted = wanted_columns(self.spec, self.roles)
        columns = {}
        notes = []
        reader = TextReader(self.frame, self.origin.name or "The data", head, self.spec.decimal)
        for name, plain in self.plain.items():
            role = wanted[str(name)]
            if self.dtype(name) == nw.String and (role == "number" or plain not in self.factors):
                columns[plain], remarks = reader.read(plain, role, str(name))
                notes += [Note("file_note", text=remark) for remark in remarks]
        factors = {plain: levels for plain, levels in self.factors.items() if plain not in columns}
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

    def adding(self, **columns: nw.Expr) -> "LazyRows":
        return replace(self, frame=self.frame.with_columns(**columns)) if columns else self

    def sample(self, size: int) -> "LazyRows":
        """Return about so many of the rows, at random."""
        if self.rows <= size:
            return self
        drawn = backends.with_random_keys(self.frame).filter(
            nw.col(RANDOM_KEY) < RANDOM_KEYS * size // self.rows
        )
        spec = replace(self.spec, grade=None)  # it may lack a rare one
        return replace(self, spec=spec, frame=drawn.drop(RANDOM_KEY), rows=size)

    def grouped(self, by: Sequence[str], **aggregates: nw.Expr) -> pd.DataFrame:
        """Return one row per combination, in a fixed order, with its count and weight."""
        by = list(dict.fromkeys(by))
        aggregates |= {COUNT: nw.col(COUNT).sum(), WEIGHT: nw.col(WEIGHT).sum()}
        table = collect(self.frame.group_by(*by).agg(**aggregates).head(MOST_SUMMARY_ROWS + 1))
        if len(table) > MOST_SUMMARY_ROWS:
            raise TooManySummaries
        doubles = table.astype(dict.fromkeys(aggregates, np.float64))
        return doubles.sort_values(by, ignore_index=True)

    def in_memory(self, table: pd.DataFrame, **changes: Any) -> Spec:
        """Return the arguments for evaluating rows that have come back from the engine."""
        factors = {
            plain: with_levels(table[plain], levels)
            for plain, levels in self.factors.items()
            if plain in table
        }
        users_names = {plain: name for name, plain in self.plain.items()}
        data = table.assign(**factors).rename(columns=users_names)
        return replace(self.spec, data=data, engine=None, delimiter=None, decimal=None, **changes)

    def load_rows(self) -> Dataset:
        """Return the rows themselves as a dataset in memory."""
        return self._load(self.in_memory(collect(self.frame.drop(COUNT, WEIGHT))))

    def load_summaries(
        self, table: pd.DataFrame, columns: dict[str, Any] | None = None, **changes: Any
    ) -> Dataset:
        """Return a dataset with a row and a count for each row of `grouped`, numbered from 1."""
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
        gathered = replace(
            gathered, columns=columns, notes=self.notes, names=self.names, listing=self.listing
        )
        return assemble(spec, gathered)


def with_levels(values: "pd.Series[Any]", declared: pd.CategoricalDtype) -> "pd.Series[Any]":
    """Return a column as the factor that it was, with any levels that only later files have."""
    later = pd.Index(values.dropna().unique()).difference(declared.categories)
    return values.astype(pd.CategoricalDtype([*declared.categories, *later], declared.ordered))
