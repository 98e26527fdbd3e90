"""Saved models applied by R to rows as Python has them, against R's predictions of its own rows."""

import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from rbridge_metrics import predict_in_r
from tests.support.private import _r, main
from tests.support.saved_models import ROWS, worker

ALL = "glu + site + stage + ward + old"
NONE = 'trControl = caret::trainControl("none")'
PROBABILITY = 'predict(m, new, type = "prob")[, "No"]'
RECIPE = "recipes::step_dummy(recipes::recipe(type ~ glu + site + ward, d), site, ward)"
MODELS = {
    "lm": (f"lm(bmi ~ {ALL} + poly(age, 2) + day, d)", ".pred", "predict(m, new)"),
    "calls": (
        "lm(bmi ~ factor(ward) + splines::ns(glu, 2) + I(pi * age), d)",
        ".pred",
        "predict(m, new)",
    ),
    "offset": (
        "stats::glm(glu ~ site, poisson, d, offset = log(age))",
        ".pred",
        'predict(m, new, "response")',
    ),
    "glm": (f"stats::glm(type ~ {ALL}, binomial, d)", ".pred_No", 'predict(m, new, "response")'),
    "codes": ("stats::glm(bmi ~ as.numeric(stage), data = d)", ".pred", "predict(m, new)"),
    "logical": ("stats::glm(old ~ glu, binomial, d)", ".pred_TRUE", 'predict(m, new, "response")'),
    "train": (f'caret::train(type ~ {ALL}, d, method = "lda", {NONE})', ".pred_No", PROBABILITY),
    "train xy": (
        f'caret::train(d[c("glu", "site")], d$bmi, "lm", {NONE})',
        ".pred",
        "predict(m, new)",
    ),
    "train recipe": (f'caret::train({RECIPE}, d, method = "glm", {NONE})', ".pred_No", PROBABILITY),
    "forest": (
        "randomForest::randomForest(type ~ glu + site, d, ntree = 9)",
        ".pred_No",
        PROBABILITY,
    ),
    "forest xy": (
        'randomForest::randomForest(d[c("glu", "site", "stage")], d$bmi, ntree = 9)',
        ".pred",
        "predict(m, new)",
    ),
    "ranger": (
        f"ranger::ranger(type ~ {ALL}, d, 9, probability = TRUE)",
        ".pred_No",
        'predict(m, new)$predictions[, "No"]',
    ),
    "ranger 0/1": (
        "ranger::ranger(y = 1 - d$old, x = d[1:2], num.trees = 9, probability = TRUE)",
        ".pred_1",
        "predict(m, new)$predictions[, m$forest$class.values == 1]",
    ),
    "workflow": (
        f"parsnip::fit(workflows::workflow({RECIPE}, parsnip::logistic_reg()), d)",
        ".pred_No",
        'predict(m, new, type = "prob")$.pred_No',
    ),
    "formula workflow": (
        f"parsnip::fit(workflows::workflow(bmi ~ {ALL}, parsnip::linear_reg()), d)",
        ".pred",
        "predict(m, new)$.pred",
    ),
}


@pytest.fixture
def saved(tmp_path):
    """Saves a model, and as CSV some rows that lack a level of each factor."""

    def save(fit, then="NULL"):
        paths = {"path": str(tmp_path / "m.rds"), "rows": str(tmp_path / "new.csv")}
        theirs = worker()(
            f"""{ROWS}m <- {fit}; saveRDS(m, path)
            new <- d[d$site != "west" & d$stage != "low", ]
            write.csv(new, rows, row.names = FALSE); {then}""",
            paths,
        )
        return paths["path"], paths["rows"], theirs

    return save


@pytest.fixture
def one_r(monkeypatch):
    """Spares each call the start of an R."""
    run = worker()
    monkeypatch.setattr(_r, "separate_worker", lambda: nullcontext(run))


@pytest.mark.usefixtures("one_r")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("fit", "column", "predict"), MODELS.values(), ids=MODELS)
def test_the_predictions_are_rs_own(saved, fit, column, predict):
    model, rows, theirs = saved(fit, f"as.numeric({predict})")
    frame = pd.read_csv(rows).rename(index=lambda row: -row)
    ours = predict_in_r(model, frame)
    np.testing.assert_allclose(ours[column], theirs, rtol=1e-12)
    pd.testing.assert_frame_equal(ours[list(frame)], frame)
    np.testing.assert_array_equal(predict_in_r(model, rows)[column], ours[column])


@pytest.mark.usefixtures("one_r")
@pytest.mark.parametrize("name", ["glm", "train", "forest xy", "workflow"])
def test_a_row_with_a_missing_predictor_keeps_its_place(saved, name):
    fit, column, predict = MODELS[name]
    model, rows, theirs = saved(fit, f"as.numeric({predict})")
    frame = pd.read_csv(rows)
    frame.loc[1, "glu"], theirs[1] = np.nan, np.nan
    with pytest.warns(UserWarning) as caught:  # noqa: PT030 (R may warn too)
        np.testing.assert_allclose(predict_in_r(model, frame)[column], theirs, rtol=1e-12)
    assert "no prediction for 1 row (first at row 2)" in str(caught[-1].message)


@pytest.mark.usefixtures("one_r")
@pytest.mark.parametrize(
    ("fit", "change", "message"),
    [
        (MODELS["glm"][0], lambda d: d.rename(columns={"glu": "Glu"}), '"glu". Did you mean "Glu"'),
        (
            MODELS["glm"][0],
            lambda d: d.assign(site="north"),
            r'"north" \(.*row 1\), which the model never',
        ),
        (MODELS["workflow"][0], lambda d: d.assign(ward="c"), '"ward" has "c"'),
        (MODELS["ranger"][0], lambda d: d.assign(ward="c"), '"ward" has "c"'),
        (MODELS["calls"][0], lambda d: d.assign(ward="c"), "new level"),
        (MODELS["glm"][0], lambda d: d.assign(glu="high"), 'as numbers, but it has "high"'),
        (MODELS["glm"][0], lambda d: d.assign(**{".pred_No": 1}), "already has"),
        (MODELS["glm"][0], lambda d: d[:0], "at least one row"),
        (
            "randomForest::randomForest(type ~ glu + stage, d, ntree = 9)",
            lambda d: d,
            "did not save the levels",
        ),
        ("rpart::rpart(type ~ glu, d)", lambda d: d, r'class "rpart".*write\.csv'),
        ('`class<-`(lm(bmi ~ glu, d), c("gam", "glm", "lm"))', lambda d: d, 'class "gam"'),
        ("workflows::workflow(bmi ~ glu, parsnip::linear_reg())", lambda d: d, "not fitted"),
    ],
)
def test_the_cause_is_named(saved, fit, change, message):
    model, rows, _ = saved(fit)
    with pytest.raises(rm.InputError, match=message):
        predict_in_r(model, change(pd.read_csv(rows)))


@pytest.mark.usefixtures("one_r")
def test_levels_that_a_forest_did_not_save_come_from_a_categorical(saved):
    fit = "randomForest::randomForest(bmi ~ glu + stage, d, ntree = 9)"
    model, rows, theirs = saved(fit, "unname(predict(m, new))")
    frame = pd.read_csv(rows, dtype={"stage": pd.CategoricalDtype(["low", "mid", "high"])})
    np.testing.assert_allclose(predict_in_r(model, frame)[".pred"], theirs)


@pytest.mark.usefixtures("one_r")
def test_classes_coded_as_numbers_stay_classes(saved):
    fit = "ranger::ranger(y = d$old + 1, x = d[3], num.trees = 9, classification = TRUE)"
    model, rows, theirs = saved(fit, "as.character(predict(m, new)$predictions)")
    assert list(predict_in_r(model, rows)[".pred_class"]) == list(theirs)


@pytest.mark.usefixtures("one_r")
def test_a_transformed_outcome_is_pointed_out(saved):
    with pytest.warns(UserWarning, match=r"scale of the model's outcome, log\(bmi\)"):
        predict_in_r(*saved("lm(log(bmi) ~ glu, d)")[:2])


@pytest.mark.usefixtures("one_r")
def test_a_missing_package_says_how_to_add_it(saved):
    fit = f'{{m <- {MODELS["train"][0]}; m$modelInfo$library <- "absent.package"; m}}'
    with pytest.raises(rm.RUnavailableError, match=r"lacks the package \"absent\.package"):
        predict_in_r(*saved(fit)[:2])


def test_the_command_writes_what_evaluate_and_reconcile_take(saved, tmp_path):
    then = """half <- function(x) x / 2; assign("half", half, globalenv())
        m <- stats::glm(as.formula("type ~ half(glu) + site", globalenv()), binomial, d)
        save(m, d, half, file = sub("rds$", "RData", path))
        p <- predict(m, new, "response"); list(p, mean((p >= 0.5) == (new$type == "No")))"""
    model, rows, (chance, accuracy) = saved("NULL", then)
    model, rows, output = Path(model).with_suffix(".RData"), Path(rows), tmp_path / "out.csv"
    assert main(["predict", str(model), str(rows), "-o", str(output)]) == 0
    assert not _r.run('exists(".model") || exists("half")')[0]
    for given, written in zip(*(p.read_text().splitlines() for p in (rows, output)), strict=True):
        assert written.replace(".0,", ",").startswith(given.replace('"', ""))
    ev = rm.evaluate(output, truth="type", predicted=".pred_class", positive="No", bootstrap=0)
    assert ev.value("accuracy") == pytest.approx(accuracy[0])
    assert rm.reconcile(output, pd.DataFrame({".pred_No": chance}), score=".pred_No").ok
    assert main(["predict", str(model), str(rows), "-o", str(rows)]) == 2
    assert ".pred" not in rows.read_text()


@pytest.mark.usefixtures("one_r")
def test_the_documented_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "from-r.md").read_text()
    monkeypatch.chdir(tmp_path)
    *_, in_r = re.findall(r"```r\n(.*?)```", page, re.DOTALL)
    worker()(f"old <- setwd(folder); {in_r}setwd(old)", {"folder": str(tmp_path)})
    examples = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 3
    exec("".join(examples), {})


@pytest.mark.usefixtures("one_r")
def test_a_column_wins_over_a_constant_of_its_name(saved):
    rows = "data.frame(x = 1:6, T = c(2, 4, 5, 8, 3, 9), pi = 6:1, y = c(1, 3, 2, 5, 4, 6))"
    model = saved(f"lm(y ~ I(x / T), {rows})")[0]
    assert predict_in_r(model, {"x": [4], "T": [8]})[".pred"][0] == pytest.approx(3.308, abs=5e-4)
    with pytest.raises(rm.InputError, match='lacks: "T"'):
        predict_in_r(model, {"x": [4]})
    fit = f"lm(y ~ poly(x, 2, raw = T) + offset(log(pi)), {rows}[-2])"
    model, _, theirs = saved(fit, "predict(m, data.frame(x = 4, pi = 8))")
    assert predict_in_r(model, {"x": [4], "pi": [8]})[".pred"][0] == pytest.approx(theirs[0])


@pytest.mark.usefixtures("one_r")
def test_times_keep_their_hour_and_zone(saved, tmp_path):
    at = 'as.POSIXct(c(%s), "America/New_York")'
    training = f"""data.frame(t = {at % '"2024-03-01"'} + 5000 * 1:20, y = sqrt(1:20))"""
    local = at % '"2024-03-01 10:00", "2024-03-01 08:00", "2024-03-02 00:00", "2024-03-01 09:30"'
    then = f"new <- data.frame(t = {local}); saveRDS(new, paste0(rows, '.rds')); predict(m, new)"
    model, rows, theirs = saved(f"lm(y ~ t + as.numeric(format(t, '%H')), {training})", then)
    given = ["2024-03-01T15:00:00Z", "2024-03-01 15:00+02:00", "2024-03-02", "2024-03-01 09:30"]
    for data in ({"t": given}, f"{rows}.rds"):
        np.testing.assert_allclose(predict_in_r(model, data)[".pred"], theirs, rtol=1e-9)


@pytest.mark.usefixtures("one_r")
def test_a_date_that_may_be_two_days_is_refused(saved):
    with pytest.raises(rm.InputError, match='as dates, but it has "04/03/2024"'):
        predict_in_r(saved("lm(bmi ~ day, d)")[0], {"day": ["04/03/2024"]})


@pytest.mark.usefixtures("one_r")
def test_an_rms_model_gets_export_advice(saved):
    with pytest.raises(rm.InputError, match=r'class "lrm".*type = "fitted"'):
        predict_in_r(saved("rms::lrm(type ~ glu, d)")[0], {"glu": [100]})
