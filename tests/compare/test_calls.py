"""Every call that `explain` can print gives, in live R and scikit-learn, the number beside it."""

import statistics
import warnings
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rbridge_metrics as rm
from tests.support.private import Search, Spec, _r, read_model_rows

AWKWARD = ['a "{x}" \\', "é'); stop('b"]
R_VALUES = """vapply(calls, function(call) tryCatch(
  as.numeric(eval(parse(text = call))), error = function(e) -999), numeric(1))"""


def regression(random):
    truth = random.normal(5, 1, 30)
    return {"truth": truth, "predicted": truth + random.normal(0.4, 1, 30)}


def binary(random, levels=("no", "yes")):
    event = np.arange(60) % 5 < 2
    score = np.clip(random.normal(0.4 + 0.2 * event, 0.2), 0.1, 0.9).round(1)
    return {"truth": np.take(levels, event * 1), "score": score, "positive": levels[1]}


def multiclass(random):
    levels, codes = ["a", "b", "c"], np.arange(60) % 7 % 3
    shares = random.random((60, 3)) + 0.3 * np.eye(3)[codes]
    shares /= shares.sum(axis=1, keepdims=True)
    return {"truth": np.take(levels, codes), "probabilities": shares, "levels": levels}


def classes(truth, predicted, **more):
    return lambda _: {
        "truth": np.array(list(truth)),
        "predicted": np.array(list(predicted)),
        **more,
    }


def adding(make, name):
    def build(random):
        given = make(random)
        n = len(given["truth"])
        return given | {name: random.random(n) + 0.5 if name == "weights" else np.arange(n) % 2}

    return build


CASES = {
    "regression": adding(adding(regression, "fold"), "weights"),
    "binary": lambda random: binary(random, AWKWARD) | {"prevalence": 0.1},
    "binary folds": adding(lambda random: binary(random, ("yes", "no")), "fold"),
    "falling score": lambda random: binary(random) | {"low_is_positive": True, "threshold": 0.5},
    "binary weights": adding(binary, "weights"),
    "a fold with one class": lambda random: binary(random) | {"fold": np.arange(60) // 58},
    "multiclass": multiclass,
    "multiclass folds and weights": adding(adding(multiclass, "fold"), "weights"),
    "class never predicted": classes("aaabbc", "aabbaa"),
    "class never observed": classes("aabbb", "acbba"),
    "nothing called positive": classes("abb", "aaa", positive="b"),
}


@cache
def case(name):
    """Each measure's attempts with one change, a seeded few with two, and the variables."""
    random = np.random.default_rng(1)
    given = CASES[name](random)
    (rows,), _ = read_model_rows(Spec(**given))
    searches = [Search(rows, measure) for measure in rows.sample.task.measures.values()]
    simple, pairs = (
        [each for search in searches for k in changes for each in search.attempts(k, 3)]
        for changes in ((0, 1), (2,))
    )
    levels = list(rows.sample.task.levels)
    vectors = ("truth", "predicted", "score", "probabilities", "weights", "fold")
    variables = {name: given[name] for name in vectors if name in given}
    if levels:
        variables["predicted"] = np.take(levels, rows.sample.models["model"].predicted)
    return simple + [pairs[k] for k in random.permutation(len(pairs))[:30]], variables, levels


def wrong(claims, values):
    return [
        (call, claimed, value)
        for (call, claimed), value in zip(claims, values, strict=True)
        if value != pytest.approx(claimed, rel=1e-9, abs=1e-12, nan_ok=True)
    ]


@pytest.mark.parametrize("name", CASES)
def test_r_calls_give_the_number_claimed(name):
    attempts, variables, levels = case(name)
    claims = sorted({(each.calls.r, each.value) for each in attempts if each.calls.r})
    factors = {k: pd.Categorical(variables[k], levels) for k in ("truth", "predicted") if levels}
    named = "colnames(probabilities) <- levels(truth)\n" * ("probabilities" in variables)
    calls = np.array([call for call, _ in claims])
    values = _r.run(named + R_VALUES, variables | factors | {"calls": calls})
    assert len(claims) > 5
    assert wrong(claims, values) == []


@pytest.mark.parametrize("name", CASES)
def test_python_calls_give_the_number_claimed(name):
    attempts, variables, _ = case(name)
    claims = sorted({(each.calls.python, each.value) for each in attempts if each.calls.python})
    ours = [claim for claim in claims if "rm.evaluate" in claim[0]]
    claims = [claim for claim in claims if claim not in ours] + ours[:: len(ours) // 12 + 1]
    quick = SimpleNamespace(evaluate=partial(rm.evaluate, bootstrap=0))
    modules = {"np": np, "metrics": metrics, "statistics": statistics, "rm": quick}
    with warnings.catch_warnings(action="ignore"):
        values = [eval(call, modules | variables) for call, _ in claims]
    assert len(claims) > 5
    assert wrong(claims, values) == []


def test_every_attempt_has_a_call():
    without = (each for name in CASES for each in case(name)[0] if not any(each.calls))
    assert {each.quantity.measure.name for each in without} == {
        "hosmer_lemeshow_p_value",
        "grades_too_low",
    }


def test_calls_on_rows_with_gaps():
    rows = {"truth": np.array([1, np.nan, 3, 4]), "predicted": np.array([1.0, 2, 3, 5])}
    left_in = rm.explain("NA", **rows, task="regression", measure="rmse").matches.iloc[0]
    dropped = rm.explain("0.9642857", **rows, task="regression").matches.iloc[0]
    assert np.isnan(_r.run(left_in.r, rows)[0])
    assert _r.run(dropped.r, rows)[0] == pytest.approx(dropped.value, rel=1e-12)
