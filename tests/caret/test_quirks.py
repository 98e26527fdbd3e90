"""Each misleading number is R's, and comes with the right one. Sound input is met with silence."""

import warnings

import numpy as np
import pandas as pd
import pytest

from rbridge_metrics import RQuirkWarning, caret
from tests.support.live_caret import OF_RESAMPLES, factor, quietly

NA = np.nan
OBS = [1, 2, 3, 4]
B = {"pred": factor("00111001"), "obs": factor("00011111")}
M = {"pred": factor("aabbaa", "abc"), "obs": factor("aaabbc")}
T = {
    "obs": factor("aaaab" + "aaaabbbb" + "aaabbbbbbb"),
    "pred": factor("a" * 13 + "b" * 10),
    "a": np.repeat([0.9, 0.6, 0.3], [5, 8, 10]),
    "b": np.repeat([0.1, 0.4, 0.7], [5, 8, 10]),
}
PERFECT = {"obs": factor("aabb"), "pred": factor("aabb"), "a": [0.9, 0.8, 0.2, 0.1]}
SURE = {"obs": factor("ab"), "a": [0.0, 0.0], "b": [1.0, 1.0]}
WIDE = [[5, 3, 0], [1, 7, 4], [2, 1, 9]]
NEVER_B = factor("aaa", "ab"), factor("abb")

QUIRKS = {
    "bias": (lambda: caret.postResample([11, 12, 13, 14], OBS)["Rsquared"], 1, "-79 as r2"),
    "sign": (lambda: caret.R2([4, 3, 2, 1], OBS), 1, "-3 as r2"),
    "constant": (lambda: caret.postResample([2.5] * 4, OBS), [1.118034, NA, 1], "0 as r2"),
    "missing pred": (lambda: caret.postResample([1, NA, 3, 5], OBS)["RMSE"], 0.5773503, "1 of 4"),
    "missing obs": (
        lambda: caret.postResample([1, 2, 3, 5], [1, NA, 3, 4]),
        [NA, 0.9642857, NA],
        "0.5774 as rmse",
    ),
    "na_rm": (lambda: caret.R2([1, 2, NA, 5], OBS, "traditional", True), 0.7, "0.7857 as r2"),
    "0/1": (lambda: caret.postResample([0, 1, 1, 1], [0, 1, 0, 1])["MAE"], 0.25, "0.75 as accu"),
    "foreign": (
        lambda: caret.postResample(list("abc"), list("abb"))["Accuracy"],
        1,
        "0.6667 as accuracy",
    ),
    "first level": (
        lambda: caret.confusionMatrix(*B.values()).byClass["Sensitivity"],
        2 / 3,
        '0.6 as sensitivity with positive="1"',
    ),
    "first level of a rate": (lambda: caret.precision(*B.values()), 0.5, "0.75 as precision"),
    "first level of a summary": (
        lambda: caret.twoClassSummary(B | {"0": np.arange(8)}, ["0", "1"])["Sens"],
        2 / 3,
        "0.6 as sensitivity",
    ),
    "prevalence": (
        lambda: caret.confusionMatrix(*B.values(), 1, prevalence=0.1, mode="everything").byClass[
            ["Pos Pred Value", "Precision"]
        ],
        [1 / 6, 0.75],
        "ignore prevalence",
    ),
    "F1": (
        lambda: caret.confusionMatrix(*NEVER_B, "b").byClass[["Pos Pred Value", "Precision", "F1"]],
        [NA] * 3,
        "0 as f1",
    ),
    "F_meas": (lambda: caret.F_meas(*NEVER_B, "b"), NA, "0 as f1"),
    "dropped": (
        lambda: caret.confusionMatrix(factor("ab."), factor("aba")).overall["Accuracy"],
        1,
        "1 of 3 rows",
    ),
    "balanced": (
        lambda: caret.multiClassSummary(M, list("abc"))["Mean_Balanced_Accuracy"],
        0.5416667,
        "0.3889 as balanced_accuracy",
    ),
    "macro": (lambda: caret.multiClassSummary(M, list("abc"))["Mean_F1"], NA, "0.3571 as f1"),
    "PR area": (lambda: caret.prSummary(T, list("ab"))["AUC"], 0.4064761, "0.6835 as pr_auc"),
    "perfect": (lambda: caret.prSummary(PERFECT, list("ab"))["AUC"], 0.5, "1 as pr_auc"),
    "lev order": (
        lambda: caret.mnLogLoss(
            {"obs": factor("ab"), "a": [0.8, 0.2], "b": [0.2, 0.8]}, ["b", "a"]
        ),
        [-np.log(0.2)],
        "0.2231 as log_loss",
    ),
    "clipped": (lambda: caret.mnLogLoss(SURE, list("ab")), [17.269388], "18.02 as log_loss"),
    "obs order": (
        lambda: caret.twoClassSummary(PERFECT | {"obs": factor("aabb", "ba")}, list("ab"))["ROC"],
        0,
        "1 as auc",
    ),
    "no column": (lambda: caret.twoClassSummary(B, ["0", "1"])["ROC"], NA, 'no column "0"'),
    "wide table": (lambda: caret.sensitivity(WIDE), NA, '0.625 as sensitivity of "A"'),
    "kept NA": (
        lambda: caret.sensitivity(factor("a.b"), factor("aab"), na_rm=False),
        0.5,
        "1 as sensitivity",
    ),
    "Bayes": (
        lambda: caret.posPredValue(factor("aab.."), factor("abbaa")),
        0.75,
        "0.5 as precision",
    ),
}


@pytest.mark.parametrize(("call", "in_r", "advice"), QUIRKS.values(), ids=QUIRKS)
def test_a_quirk_gives_the_number_of_r_and_a_warning(call, in_r, advice):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        np.testing.assert_allclose(call(), in_r, rtol=1e-6)
    assert [w for w in caught if advice in str(w.message)]
    assert {(w.category, w.filename) for w in caught} == {(RQuirkWarning, __file__)}


def test_levels_in_another_order_are_matched_by_name():
    with pytest.warns(UserWarning, match="same order"):
        cm = caret.confusionMatrix(factor("aab", "ab"), factor("abb", "ba"))
    assert cm.table.to_numpy().tolist() == [[1, 0], [1, 1]]


def test_a_stated_prevalence_leaves_precision_alone():
    cm = quietly(caret.confusionMatrix, *B.values(), "1", prevalence=0.1)
    assert cm.byClass[["Prevalence", "Precision"]].tolist() == [0.1, 0.75]


@pytest.mark.filterwarnings("error")
def test_sound_input_draws_no_warning():
    rng = np.random.default_rng(0)
    obs = rng.normal(size=2000)
    pred = obs + rng.normal(scale=0.2, size=2000)
    for function in (caret.postResample, caret.RMSE, caret.MAE, caret.R2):
        function(pred, obs)
    caret.R2(pred, obs, "traditional")

    lev, chance = ["yes", "no"], rng.random(2000)
    frame = pd.DataFrame({"yes": chance, "no": 1 - chance})
    frame["obs"] = np.where(rng.random(2000) < chance, *lev)
    frame["pred"] = np.where(chance > 0.5, *lev)
    for name in set(caret.__all__) - OF_RESAMPLES:
        if name.endswith(("Summary", "Loss")):
            getattr(caret, name)(frame, lev)
        elif name not in ("RMSE", "MAE", "R2", "postResample"):
            getattr(caret, name)(frame["pred"], frame["obs"], "yes")
    caret.confusionMatrix(WIDE)
    caret.confusionMatrix([0, 1, 0, 1], [0, 1, 1, 0])
