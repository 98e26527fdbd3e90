"""`explain` and `verify` know the numbers of lifelines, scikit-survival and yardstick."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.cohorts import GBSG, cohort
from tests.support.private import Search, Spec, _r, read_model_rows

_DEMO = pd.read_csv(GBSG)
# Whole months and whole per cents, since the programs part at ties.
MONTHS = {
    "truth": _DEMO["status"].to_numpy(),
    "time": np.ceil(_DEMO["days"] / 30.4375).to_numpy(),
    "score": _DEMO["full"].round(2).to_numpy(),
    "horizon": 60,
}


@pytest.mark.parametrize(
    ("printed", "measure", "words"),
    [
        # From lifelines 0.30.3 and scikit-survival 0.28.0, which need an older pandas.
        ("0.6741017276", "c_index", ["all follow-up"]),
        ("0.3258982724", "c_index", ["all follow-up", "rise with survival"]),
        ("0.6139750667", "c_index", ["without event_observed"]),
        ("0.6558817488", "c_index_uno", ["without the events at the horizon"]),
        ("0.6780017885", "c_index_uno", ["all follow-up", "scikit-survival"]),
        ("0.2169223239", "brier", ["after the censoring at its own time"]),
        ("0.3456874571", "brier", ["scikit-survival", "rise with survival"]),
        ("0.7118227075", "auc", ["after the censoring at its own time"]),
    ],
)
def test_pythons_libraries(printed, measure, words):
    told = rm.explain(printed, **MONTHS, measure=measure).matches.iloc[0]
    assert [each for each in words if each not in str(told["conventions"])] == []


def test_yardstick_and_the_usual_shortcuts_are_verified():
    figures = _r.run(
        """
        Hist <- prodlim::Hist; Surv <- survival::Surv; y <- Surv(time, truth)
        g <- prodlim::prodlim(Surv(time, truth) ~ 1, data.frame(time, truth), reverse = TRUE)
        at <- parsnip:::graf_weight_time_vec(y, rep(horizon, length(time)))
        w <- 1 / c(1, g$surv)[findInterval(at, g$time) + 1]
        each <- data.frame(.eval_time = horizon, .pred_survival = 1 - score, .weight_censored = w)
        rows <- tibble::tibble(y, .pred = unname(split(each, seq_along(w))))
        case <- truth == 1 & time <= horizon
        known <- case | time > horizon
        list(
          concordance_survival = yardstick::concordance_survival_vec(y, score),
          brier_survival = yardstick::brier_survival(rows, y, .pred)$.estimate,
          roc_auc_survival = yardstick::roc_auc_survival(rows, y, .pred)$.estimate,
          oe_ratio = mean(case) / mean(score),
          prevalence = mean(case[known])
        )
        """,
        MONTHS,
    )
    result = rm.verify({name: values[0] for name, values in figures.items()}, **MONTHS)
    table = result.table.set_index("name")
    assert table.loc["roc_auc_survival", "status"] == "match"
    for name, words in {
        "concordance_survival": "rise with survival",
        "brier_survival": "tidymodels' weights",
        "oe_ratio": "censoring is ignored",
        "prevalence": "left out",
    }.items():
        assert table.loc[name, "status"] == "explained"
        assert words in str(table.loc[name, "conventions"])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_printed_calls_give_the_number_claimed(weighted):
    frame = cohort(80, competing=weighted)
    given = {"truth": frame["status"], "time": frame["time"], "score": frame["old"]}
    given = {
        k: v.to_numpy() for k, v in (given | {"weights": frame["w"]} if weighted else given).items()
    }
    (rows,), _ = read_model_rows(Spec(**given, horizon=5, positive=1, threshold=0.3))
    measures = rows.sample.task.measures
    searches = [Search(rows, measures[name]) for name in ("c_index", "brier", "sensitivity")]
    attempts = [each for search in searches for k in (0, 1) for each in search.attempts(k, 3)]
    in_r = [each for each in attempts if each.calls.r]
    calls = np.array([each.calls.r for each in in_r])
    values = _r.run(
        "sapply(calls, function(x) eval(str2lang(x)), USE.NAMES = FALSE)", given | {"calls": calls}
    )
    assert len(in_r) > 5
    np.testing.assert_allclose(values, [each.value for each in in_r], rtol=1e-9)
    ours = [each for each in attempts if "rm.evaluate" in each.calls.python]
    names = {"np": np, "rm": SimpleNamespace(evaluate=partial(rm.evaluate, bootstrap=0))} | given
    assert len(ours) > 5
    values = [eval(each.calls.python, names) for each in ours]
    np.testing.assert_allclose(values, [each.value for each in ours], rtol=1e-9)


SIX = {"time": [1, 2, 3, 4, 5, 6], "truth": [1, 1, 1, 1, 1, 0], "score": [3, 3, 1, 2, 1, 1]}


def test_dxy_is_a_measure_of_times_too():
    assert rm.explain("0.6", **SIX, measure="Dxy").matches.iloc[0]["value"] == pytest.approx(0.6)
    assert rm.evaluate(**SIX, measures=["Dxy"]).value("Dxy") == pytest.approx(0.6)


def test_other_ways_with_ties_strata_censoring_and_net_benefit():
    given = MONTHS | {"by": _DEMO["hormone_therapy"].to_numpy(), "threshold": 0.4}
    code = """
        y <- survival::Surv(time, truth); strata <- survival::strata; called <- score >= threshold
        risk <- 1 - summary(survival::survfit(y[called] ~ 1), times = horizon)$surv
        c(survival::concordance(y ~ score + strata(by), reverse = TRUE, ymax = horizon)$concordance,
          mean(called) * (risk - (1 - risk) * threshold / (1 - threshold)),
          pROC::auc(truth, score))"""
    codes = {"c_index": "within_strata", "net_benefit": "kaplan_meier_net_benefit"}
    codes["auc"] = "times_ignored"
    for name, value in zip(codes, _r.run(code, given), strict=True):
        assert rm.verify({name: value}, **given).table["accept"][0] == (codes[name],)
    assert rm.verify({"c_index": "0.909091"}, **SIX, accept=["tied_scores_dropped"]).ok
