"""An engine's rows under plain names, and the way from their summaries back into memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._data.assembly import assemble
from rbridge_metrics._data.engines import backends
from rbridge_metrics._data.engines.backends import LOT, LOTS, LazyFrame, collect
from rbridge_metrics._data.gather import gather, require_column
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles, assign_roles
from rbridge_metrics._data.sample import Dataset, Origin
from rbridge_metrics._errors import InputError, option

MOST_SUMMARY_ROWS = 1_000_000
COUNT, WEIGHT = "count", "weight"  # a row's repeats, and its weight times those

_TOTAL_COUNT, _MEAN_WEIGHT = "count (sum)", "weight (mean)"
_LABEL_KEYS = ("split", "by", "fold", "model")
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
        cause = " ".join(str(error).split("\n\n")[0].split())[:300]
        raise InputError(
            f"The engine could not read the rows: {cause} Engines take clean tables only."
        ) from error


@dataclass(frozen=True)
class Source:
    request: Request
    frame: LazyFrame
    roles: Roles[Any]  # of the user's column names
    plain: dict[Any, str]  # from those to the frame's
    names: tuple[Any, ...]  # of all the user's columns, used or not
    origin: Origin
    connection: object
    # Known once the rows are screened.
    rows: int = 0
    dropped: int = 0
    spans: dict[Any, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def open(cls, request: Request) -> "Source":
        roles = assign_roles(request)
        frame, origin, connection = backends.open_frame(request)
        names = frame.collect_schema().names()
        for argument, name in roles:
            require_column(argument, name, names)
        plain = {name: f"c{names.index(name)}" for _, name in roles}
        frame = backends.with_plain_names(frame).select(*plain.values())
        return cls(request, frame, roles, plain, tuple(names), origin, connection)

    @property
    def engine(self) -> str:
        return backends.engine_name(self.frame)

    @property
    def keys(self) -> list[str]:
        """The frame's columns of splits, groups, folds and model names."""
        return [self.plain[name] for key, name in self.roles.keys.items() if key in _LABEL_KEYS]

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
        return replace(self, frame=drawn.drop(LOT), rows=size)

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
        named = table.rename(columns={plain: name for name, plain in self.plain.items()})
        return replace(
            self.request, data=named, engine=None, delimiter=None, decimal=None, **changes
        )

    def load_rows(self) -> Dataset:
        return _load(self.in_memory(collect(self.frame.drop(COUNT, WEIGHT))))

    def load_summaries(
        self, table: pd.DataFrame, columns: dict[str, Any] | None = None, **changes: Any
    ) -> Dataset:
        """Each row of `grouped` as one with a count; a Sample's places count them from 1."""
        amounts = {_TOTAL_COUNT: table[COUNT], _MEAN_WEIGHT: table[WEIGHT] / table[COUNT]}
        rows = table.filter(list(self.plain.values())).assign(**amounts, **columns or {})
        weights = None if self.request.weights is None else _MEAN_WEIGHT
        return _load(self.in_memory(rows, counts=_TOTAL_COUNT, weights=weights, **changes))


def _load(request: Request) -> Dataset:
    gathered = gather(request, assign_roles(request))
    columns = gathered.columns.map(
        lambda _, column: replace(column, values=column.values.rename_axis("summary row"))
    )
    return assemble(request, replace(gathered, columns=columns))
