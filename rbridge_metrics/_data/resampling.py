"""How models were cross-validated: by us, or as the labels of their folds tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

_REPEAT = re.compile(r"(?:rep|repeat|bootstrap)\d+", re.IGNORECASE)  # caret and tidymodels


def repeats_among(folds: Iterable[Any]) -> int:
    """Return how many repeats the labels of some folds name, as `Fold2.Rep3` names one."""
    return len({repeat for fold in folds for repeat in _REPEAT.findall(str(fold))})


@dataclass(frozen=True, kw_only=True)
class CrossValidation:
    """The splits of the rows on which every estimator was fitted and tested."""

    splitter: str | None  # as scikit-learn prints it; None if the user listed the folds
    folds: int  # of all repeats together
    repeats: int | None  # how often every row was held out; None if that varies
    rows: int
    rows_held_out: int  # at least once
    is_stratified: bool
    is_by_subject: bool  # some subject has several rows, and they stayed together
    groups: str | None  # the column, other than the id, whose groups the splitter kept together
    is_forward: bool  # each fold is tested on rows that come after its training rows
    is_bootstrap: bool  # a row may be among the training rows several times

    @property
    def rows_are(self) -> Literal["out-of-bag", "held out", "cross-validated"]:
        if self.is_bootstrap:
            return "out-of-bag"
        return "held out" if self.folds == 1 else "cross-validated"
