import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbridge_metrics import InputError, caret
from tests.support.live_caret import (
    TABLE,
    assert_close,
    both,
    factor,
    factor_pairs,
    levels,
    quietly,
    r,
    r_table,
    tables,
)

OPTIONS = {
    "sensitivity": {"na_rm": [True, False]},
    "specificity": {"na_rm": [True, False]},
    "posPredValue": {"prevalence": [None, None, 0.0, 0.2, 1.0]},
    "negPredValue": {"prevalence": [None, None, 0.0, 0.2, 1.0]},
    "precision": {"na_rm": [True, False]},
    "recall": {"na_rm": [True, False]},
    "F_meas": {"na_rm": [True, False], "beta": [1, 0, 0.5, 2]},
}


def assert_same_rate(name, data, ours, theirs, events, **variables):
    options = {key: data.draw(st.sampled_from(values)) for key, values in OPTIONS[name].items()}
    event = data.draw(events)
    if answers := both(
        lambda: getattr(caret, name)(*ours, *([] if event is None else [event]), **options),
        f"do.call(caret::{name}, c(list({theirs}{', event' * (event is not None)}), options))",
        event=None if event is None else np.array(event, ndmin=1),
        options={key.replace("_", "."): value for key, value in options.items()},
        **variables,
    ):
        assert isinstance(answers[0], float)
        assert_close(*answers)


@pytest.mark.parametrize("name", OPTIONS)
@given(factor_pairs(levels(2, 2) | levels(2, 3)), st.data())
def test_factors(name, pair, data):
    events = st.sampled_from([None, *pair[1].categories])
    assert_same_rate(name, data, pair, "p, t", events, p=pair[0], t=pair[1])


@pytest.mark.parametrize("name", OPTIONS)
@given(tables(levels(2, 4)), st.data())
def test_tables(name, table, data):
    classes = st.sampled_from(list(table.index))
    several = st.lists(classes, min_size=1, max_size=len(table) - 1, unique=True)
    assert_same_rate(name, data, [table], TABLE, st.none() | classes | several, **r_table(table))


@pytest.mark.parametrize("name", OPTIONS)
def test_a_class_may_be_empty_text(name):
    p, t = factor(["", "x", "x", "", "x"]), factor(["", "x", "", "x", "x"])
    assert_close(getattr(caret, name)(p, t, "x"), r(f'caret::{name}(p, t, "x")', p=p, t=t))


def test_plain_predictions_share_the_levels_of_the_reference():
    assert caret.precision(list("aaa"), list("abb")) == pytest.approx(1 / 3)
    assert caret.posPredValue(list("aaa"), list("abb")) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: caret.sensitivity(list("abc"), list("abc")), "two classes"),
        (lambda: caret.sensitivity(list("ab"), list("ab"), "z"), '"z" is not a class'),
        (lambda: caret.recall(list("ab"), list("ab"), ["a", "b"]), "not all"),
        (lambda: caret.precision(factor("ab", "ba"), factor("ab")), "same order"),
        (lambda: caret.F_meas(list("ab"), list("ab"), beta="two"), "beta must be"),
        (lambda: caret.posPredValue(list("ab"), list("ab"), prevalence=20), "between 0 and 1"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        quietly(call)
