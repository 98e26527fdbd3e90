"""resamples, diff, modelCor, thresholder, calibration and lift against live caret."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbridge_metrics import InputError, RQuirkWarning, caret
from tests.support.live_caret import assert_close, quietly
from tests.support.saved_models import caret_models, tidymodels_results, worker

THREE = "x <- caret::resamples(readRDS(path));"


def r(code, file="three.rds", **variables):
    return worker()(code, {"path": str(caret_models() / file), **variables})


def assert_same_frame(ours, theirs):
    assert list(ours) == list(theirs)
    for name, column in theirs.items():
        if pd.api.types.is_numeric_dtype(column):
            assert_close(ours[name], column)
        else:
            assert list(ours[name]) == list(column)


def three():
    return caret.resamples(caret_models() / "three.rds")


def test_resamples_from_a_file_from_tables_and_from_predictions():
    theirs = r(THREE + "as.list(x$values)")
    assert_same_frame(three().values, theirs)
    for part in ("fit$resample", "merge(fit$pred, fit$bestTune)"):
        tables = r(f"lapply(readRDS(path), function(fit) as.list({part}))")
        frames = {name: pd.DataFrame(table) for name, table in tables.items()}
        assert_same_frame(caret.resamples(frames).values, theirs)
    assert caret.resamples(list(frames.values())).models == ["Model1", "Model2", "Model3"]


def test_only_the_best_tuning_counts_when_all_were_kept():
    paths = {"a": caret_models() / "glm.rds", "b": caret_models() / "bare.rds"}
    theirs = r('as.list(caret::resamples(readRDS(path), c("a", "b"))$values)', "mixed.rds")
    assert_same_frame(caret.resamples(paths).values, theirs)


@pytest.mark.parametrize("gap", [False, True])
def test_summary_and_correlations(gap):
    ours, made = three(), THREE + ("x$values[2, 2] <- NA;" if gap else "")
    if gap:
        ours.values.iloc[1, 1] = np.nan
    for metric, theirs in r(made + "lapply(summary(x)$statistics, as.data.frame)").items():
        assert_same_frame(ours.summary().statistics[metric], theirs)
    assert_close(caret.modelCor(ours), r(made + "caret::modelCor(x)"))
    assert_close(caret.modelCor(ours, "Kappa"), r(made + 'caret::modelCor(x, "Kappa")'))


@pytest.mark.parametrize("adjustment", ["bonferroni", "holm", "hochberg", "BH", "BY", "none"])
def test_diff(adjustment):
    ours = caret.diff(three(), confLevel=0.9, adjustment=adjustment)
    level, tests, tables = r(
        THREE
        + """d <- diff(x, confLevel = 0.9, adjustment = adjustment)
        wanted <- c("estimate", "stderr", "statistic", "parameter", "p.value", "conf.int")
        list(d$confLevel, lapply(d$statistics, lapply, function(t) unlist(t[wanted])),
             lapply(summary(d, digits = 15)$table, function(table) as.numeric(t(table))))""",
        adjustment=adjustment,
    )
    assert_close(ours.confLevel, level)
    for metric, pairs in tests.items():
        assert list(ours.statistics[metric]) == list(pairs)
        for pair, theirs in pairs.items():
            assert_close(np.hstack(list(vars(ours.statistics[metric][pair]).values())), theirs)
        assert_close(ours.summary().table[metric], tables[metric])
    assert "Kappa" in repr(ours)


def test_models_resampled_on_different_rows_are_warned_of():
    with pytest.warns(RQuirkWarning, match="different rows"):
        caret.resamples([caret_models() / "glm.rds", caret_models() / "other_folds.rds"])


def test_tidymodels_candidates_are_models():
    path = tidymodels_results() / "grid.rds"
    means = worker()("collect_metrics(readRDS(path))$mean", {"path": str(path)})
    assert_close(caret.resamples(path).summary().statistics["roc_auc"]["Mean"], means)
    assert list(quietly(caret.thresholder, path, 0.5)["tree_depth"]) == [1, 4]


@pytest.mark.parametrize("final", [True, False])
def test_thresholder(final):
    cutoffs = np.array([1, 1 / 3, 0.5, 0])
    code = "as.list(caret::thresholder(readRDS(path), cutoffs, final))"
    theirs = r(code, "knn.rds", cutoffs=cutoffs, final=final)
    with pytest.warns(RQuirkWarning, match="no value in some resamples"):
        assert_same_frame(caret.thresholder(caret_models() / "knn.rds", cutoffs, final), theirs)


def test_thresholder_takes_a_frame_and_a_choice_of_statistics():
    rows, theirs = r(
        "fit <- readRDS(path); "
        'list(fit$pred, caret::thresholder(fit, 0.4, TRUE, c("J", "F1"))[-1])',
        "glm.rds",
    )
    assert_same_frame(caret.thresholder(pd.DataFrame(rows), 0.4, statistics=["J", "F1"]), theirs)


@st.composite
def scored_rows(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, digits = draw(st.integers(2, 30)), draw(st.sampled_from([1, 2, 9]))
    truth = pd.Categorical(["z", "a", *rng.choice(["z", "a"], size - 2)], ["z", "a"])
    return {"y": truth, "q": rng.random(size).round(digits), "p": rng.random(size).round(1)}


@pytest.mark.parametrize("name", ["calibration", "lift"])
@given(
    scored_rows(),
    st.sampled_from(["y ~ q", "y ~ q + p"]),
    st.sampled_from([None, "a"]),
    st.sampled_from([None, 2, 10, 11, 21, np.array([0.1, 0.10001, 0.7])]),
)
def test_tables_of_scores(name, rows, formula, event, cuts):
    options = {} if cuts is None else {"cuts": cuts}
    theirs = worker()(
        f"""arguments <- c(list(as.formula(formula), data.frame(rows), class = event), options)
        as.list(do.call(caret::{name}, arguments)$data)""",
        {"rows": rows, "formula": formula, "event": event, "options": options},
    )
    assert_same_frame(quietly(getattr(caret, name), formula, rows, event, **options).data, theirs)


@pytest.mark.parametrize("name", ["calibration", "lift"])
def test_a_saved_model_gives_the_table_of_its_held_out_rows(name):
    code = f"""fit <- readRDS(path); rows <- transform(merge(fit$pred, fit$bestTune), knn = No)
        as.list(caret::{name}(obs ~ knn, rows, class = "No")$data)"""
    ours = quietly(getattr(caret, name), caret_models() / "knn.rds", class_="No")
    assert_same_frame(ours.data, r(code, "knn.rds"))


ROWS = {"y": list("aabb"), "p": [0.9, 0.6, 0.4, 0.1], "q": [0.1, 0.2, 0.7, 0.9]}
FOLDS = pd.DataFrame({"Resample": list("abc"), "RMSE": [1.0, 2.0, 4.0]})


def test_lift_with_a_missing_score_and_labels():
    rows = ROWS | {"y": pd.Categorical(ROWS["y"]), "p": np.array([2, np.nan, 0.4, -1])}
    code = 'x <- caret::lift(y ~ p, data.frame(rows), labels = c(p = "P")); list(x$data, x$pct)'
    table, share = worker()(code, {"rows": rows})
    ours = quietly(caret.lift, "y ~ p", rows, labels={"p": "P"})
    assert_same_frame(ours.data, table)
    assert_close(ours.pct, share)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: caret.lift("y ~ p + r", ROWS | {"r": ROWS["p"]}), "2 times the real counts"),
        (lambda: caret.lift("y ~ q", ROWS), "name that class with class_="),
        (lambda: caret.calibration("y ~ p", ROWS), "without rows has a Percent of 0"),
    ],
)
def test_a_misleading_table_is_warned_of(call, message):
    with pytest.warns(RQuirkWarning, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: caret.resamples([FOLDS, FOLDS[:2]]), "the same resamples"),
        (lambda: caret.resamples([FOLDS, FOLDS], ["a", "a"]), "its own name"),
        (lambda: caret.resamples(FOLDS), "list or mapping"),
        (lambda: caret.resamples("folds.csv"), "not an .rds"),
        (lambda: caret.resamples([FOLDS]).diff(), "two models"),
        (lambda: caret.resamples([FOLDS, FOLDS.assign(RMSE=[2, 3, 5])]).diff(), "does not vary"),
        (lambda: caret.modelCor(caret.resamples([FOLDS] * 2), "rmse"), 'Did you mean "RMSE"'),
        (lambda: caret.diff(FOLDS), "result of resamples"),
        (lambda: caret.thresholder(caret_models() / "bare.rds", 0.5), "classProbs = TRUE"),
        (lambda: caret.thresholder(pd.DataFrame(r("readRDS(path)$pred", "knn.rds")), 0.5), "twice"),
        (lambda: caret.thresholder(ROWS, 50), "from 0 to 1"),
        (lambda: caret.calibration("y ~ p", ROWS | {"p": [90, 60, 40, 10]}), "from 0 to 1"),
        (lambda: caret.calibration("y ~ p", ROWS, cuts=0.5), "whole number"),
        (lambda: caret.calibration("y ~ p"), "with a data frame"),
        (lambda: caret.lift("y ~ P", ROWS), 'Did you mean "p"'),
        (lambda: caret.lift("y ~ p", ROWS, **{"class": "a"}), "Write class_="),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
