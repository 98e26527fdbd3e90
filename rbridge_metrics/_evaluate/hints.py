"""Python's own TypeError does not tell a scikit-learn user what to write instead."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_OURS = {
    "y_true": "truth",
    "y_pred": "predicted",
    "y_score": "score",
    "pos_label": "positive",
    "labels": "levels",
    "sample_weight": "weights",
}


def with_hints(evaluate: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(evaluate)
    def hinted(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if len(positional) > 1:
            raise TypeError(
                "Name the arguments, as in evaluate(truth=y, predicted=y_pred): R puts the "
                "predictions first and scikit-learn the truth, and a swap would go unseen."
            )
        if foreign := [f"{_OURS[name]} for {name}" for name in keywords if name in _OURS]:
            raise TypeError(f"evaluate takes {', '.join(foreign)}.")
        return evaluate(*positional, **keywords)

    return hinted
