"""Put the check against R into your own test suite."""

from typing import Any as _Any

from rbridge_metrics._errors import InputError as _InputError
from rbridge_metrics._evaluate.api import evaluate as _evaluate
from rbridge_metrics._results.evaluation import Evaluation as _Evaluation
from rbridge_metrics._results.parity import describe_mismatches as _describe_mismatches
from rbridge_metrics._results.records import record_of as _record_of

__all__ = ["assert_matches_r"]


def assert_matches_r(data: _Any = None, **arguments: _Any) -> _Evaluation:
    """Evaluate predictions, have R recompute the figures, and fail unless R agrees.

    Args:
        data: As for `evaluate`, or an `Evaluation` that R has already checked.
        **arguments: The other arguments of `evaluate`. Here `bootstrap` is 0 unless you set it.

    Returns:
        The `Evaluation`.

    Raises:
        AssertionError: R disagrees. The message lists the figures that differ.
        RUnavailableError: There is no usable R. A check that did not run does not pass.

    Example:
        >>> rm.testing.assert_matches_r(truth=[1.5, 2, 4], predicted=[1, 2.5, 3]).parity.ok
        True
    """
    __tracebackhide__ = True
    if isinstance(data, _Evaluation):
        if arguments:
            raise _InputError(
                f"An Evaluation takes no other argument. Leave out {', '.join(arguments)}."
            )
        evaluation = data
    else:
        evaluation = _evaluate(data, **{"check_r": True, "bootstrap": 0, **arguments})
    if evaluation.parity is None:
        raise _InputError("R has not checked this evaluation. Make it with check_r=True.")
    if not evaluation.parity.ok:
        mismatches = _describe_mismatches(_record_of(evaluation.parity))
        raise AssertionError(f"{evaluation.parity}\n{mismatches}")
    return evaluation
