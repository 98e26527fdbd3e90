"""Spells and orders labels as R does, so that a factor has the same levels here as there."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyuca

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.from_rpy2 import from_r


def collate(texts: Iterable[str]) -> list[str]:
    """Sort by Unicode collation: `no, Yes` and `_c, a, B`, unlike `sorted`."""
    return sorted(texts, key=_collator().sort_key)


@cache
def _collator() -> pyuca.Collator:
    return pyuca.Collator()


def as_factor(values: Any) -> "pd.Categorical[Any]":
    """Return what R's `factor()` does: levels are text, in numerical or else collated order.

    A Categorical, a categorical Series or an rpy2 factor keeps its own levels and their order.
    """
    values = from_r(values)
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return pd.Categorical(values)
    if isinstance(values, pd.arrays.NumpyExtensionArray):
        values = values.to_numpy()  # pandas 2 warns when asked to factorize the wrapper
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        # As objects, since NumPy would turn the NaN in a list of text into the label "nan".
        values = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if values.ndim != 1:
        raise InputError(f"Labels must be one vector, not an array of shape {values.shape}.")
    codes, distinct = pd.factorize(values)
    labels = list(distinct)
    texts = [as_character(label) for label in labels]
    if all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
        levels = list(dict.fromkeys(text for _, text in sorted(zip(labels, texts, strict=True))))
    else:
        levels = collate(dict.fromkeys(texts))
    position = {level: code for code, level in enumerate(levels)}
    recoded = np.array([*(position[text] for text in texts), -1])[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(levels, dtype=str))


def as_character(label: object) -> str:
    """Spell one label as R's `as.character` does: `TRUE`, `1` for 1.0, `1e+05` for 100000.0."""
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, float | np.floating):
        return format_numbers([float(label)], digits=15)[0]
    return str(label)


def format_numbers(numbers: list[float], digits: int) -> list[str]:
    """Return what R's `format(numbers, digits, trim = TRUE)` does: all in the narrower notation.

    All get the decimals that the most demanding one needs to show `digits` significant digits.
    """
    finite = [number for number in numbers if np.isfinite(number)]
    decimals = mantissa_decimals = 0
    for number in finite:
        mantissa, exponent = f"{abs(number):.{digits - 1}e}".split("e")
        needed = len(mantissa[2:].rstrip("0"))
        mantissa_decimals = max(mantissa_decimals, needed)
        decimals = max(decimals, needed - int(exponent))
    notation = min(
        (f"z.{decimals}f", f"z.{mantissa_decimals}e"),
        key=lambda spec: max((len(format(number, spec)) for number in finite), default=0),
    )
    special = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}
    return [special.get(text, text) for text in (format(number, notation) for number in numbers)]
