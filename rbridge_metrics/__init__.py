"""Model evaluation, cross-checked against R's caret and ROCR, written up as HTML and PDF."""

import sys as _sys
import warnings as _warnings
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from rbridge_metrics._errors import InputError, RQuirkWarning, RUnavailableError, UnavailableError

__all__ = [
    "Evaluation",
    "InputError",
    "RQuirkWarning",
    "RUnavailableError",
    "UnavailableError",
    "caret",
    "evaluate",
    "explain",
    "load",
    "plot",
    "predict_in_r",
    "reconcile",
    "rocr",
    "scorer",
    "testing",
    "verify",
    "write_report",
]

# Imported on first use, so that `rbridge --help` does not wait for pandas.
_HOMES = {
    "Evaluation": "_results.evaluation",
    "evaluate": "_evaluate.api",
    "explain": "_compare.explain",
    "load": "_results.loading",
    "plot": "_report.plotting",
    "predict_in_r": "_predict",
    "reconcile": "_reconcile",
    "scorer": "_scorer",
    "verify": "_compare.verify",
    "write_report": "_report.writing",
}

if "rpycall" in _sys.modules:  # this Python runs inside R
    _warnings.warn(
        "reticulate drops names, a bare factor's order and a logical NA on their way to Python. "
        "Use the R package rbridgemetrics, or pass only data frames and lists, after "
        "options(reticulate.pandas_use_nullable_dtypes = TRUE).",
        stacklevel=2,
    )

if _TYPE_CHECKING:
    from rbridge_metrics import caret, rocr, testing
    from rbridge_metrics._compare.explain import explain
    from rbridge_metrics._compare.verify import verify
    from rbridge_metrics._evaluate.api import evaluate
    from rbridge_metrics._predict import predict_in_r
    from rbridge_metrics._reconcile import reconcile
    from rbridge_metrics._report.plotting import plot
    from rbridge_metrics._report.writing import write_report
    from rbridge_metrics._results.evaluation import Evaluation
    from rbridge_metrics._results.loading import load
    from rbridge_metrics._scorer import scorer
else:

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(_import_module(f"{__name__}.{_HOMES[name]}"), name)
        if name in __all__:
            return _import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
