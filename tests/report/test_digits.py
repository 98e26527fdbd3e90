"""Numbers as people read them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.private import digits


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((0.998, 0.996, 0.999981), "0.998: 0.996 to 1.000"),
        ((0.9997, 0.99, 0.99999), "0.99970: 0.990 to 1.000"),  # it is not perfect
        ((0.031, 0.0093, 0.053), "0.031: 0.009 to 0.053"),
        ((0.02, 0.0002, 0.053), "0.0200: 0.0002 to 0.0530"),  # it excludes 0
        ((2.6e-14, -0.2, 0.2), "0.000: −0.200 to 0.200"),
        ((0.84712, 0.84703, 0.84721), "0.84712: 0.84703 to 0.84721"),
        ((1412.3, 820.4, 2004.1), "1,412: 820 to 2,004"),
        (np.array([-2e-6, -3e-6, -1e-6]), "−2.00e-06: −3.00e-06 to −1.00e-06"),
        ((4.0, 2.0, float("inf")), "4.000: 2.000 to ∞"),
        ((0.5, float("nan"), float("nan")), "0.500: "),
    ],
)
def test_an_estimate_and_its_interval(values, expected):
    assert f"{digits.within(*values)}: {digits.span(*values[1:])}" == expected


@given(st.floats(-1e6, 1e6).filter(lambda low: abs(low) > 1e-3), st.floats(1e-6, 1e3))
def test_the_ends_have_the_same_decimals_and_differ(low, relative_width):
    high = low + relative_width * abs(low) / 10
    ends = digits.span(low, high).split(" to ")
    assert len({len(end.partition(".")[2]) for end in ends}) == 1
    assert ends[0] != ends[1]
    shown = [float(end.replace(",", "").replace("−", "-")) for end in ends]
    assert shown == pytest.approx([low, high], abs=(high - low) / 3)


def test_a_printed_threshold_still_calls_its_own_row_positive():
    assert float(digits.cutoff(2 / 3)) <= 2 / 3
    assert float(digits.cutoff(1 / 3, low_is_positive=True)) >= 1 / 3
