"""Put the check against R into your own test suite."""

from typing import Any as _Any

from rbridge_metrics._errors import InputError as _InputError
from rbridge_metrics._evaluate.api import evaluate as _evaluate
from rbridge_metrics._results.evaluation import Evaluation as _Evaluation
from rbridge_metrics._results.parity import describe_mismatches as _describe_mismatches

__all__ = ["assert_matches_r"]


def assert_matches_r(data: _Any = None, **arguments: _Any) -> _Evaluation:
    """Evaluate, have R recompute the figures, and fail unless it agrees.

    Takes the arguments of `evaluate`, or an Evaluation that R has checked, and returns the
    Evaluation. Without R it raises RUnavailableError: a check that did not run has not passed.
    """
    __tracebackhide__ = True
    if isinstance(data, _Evaluation):
        if arguments:
            raise _InputError(f"An Evaluation is settled. Leave out {', '.join(arguments)}.")
        evaluation = data
    else:
        evaluation = _evaluate(data, **{"check_r": True, "bootstrap": 0, **arguments})
    if evaluation.parity is None:
        raise _InputError("R has not checked this evaluation. Make it with check_r=True.")
    if not evaluation.parity.ok:
        raise AssertionError(f"{evaluation.parity}\n{_describe_mismatches(evaluation.parity)}")
    return evaluation
