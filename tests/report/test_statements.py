"""Every sentence follows from the figures beside it."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.metrics import roc_auc_score

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support import cohorts
from tests.support.periods import QUICK, scored
from tests.support.private import _r
from tests.support.reports import html_of, words_of
from tests.support.samples import DEMO, codes, messages

PIMA = {"truth": "diabetes", "score": "glm", "positive": "Yes"}
RISKS = {"truth": "y", "score": "p"}


def said(ev, folder, **document):
    return words_of(html_of(ev, folder, **document).body)


def cohort(n, seed=0, spread=1.5, mean=-1.0):
    """Risks that are right, with outcomes drawn from them."""
    random = np.random.default_rng(seed)
    p = special.expit(random.normal(mean, spread, n))
    return pd.DataFrame({"y": (random.random(n) < p) * 1, "p": p})


class TestRisksOfZeroAndOne:
    @pytest.fixture(scope="class")
    @classmethod
    def knn(cls):
        found = _r.run("""fit <- caret::knn3(type ~ ., MASS::Pima.tr, k = 5)
            p <- predict(fit, MASS::Pima.te)[, "Yes"]
            y <- as.numeric(MASS::Pima.te$type == "Yes")
            slope <- coef(glm(y ~ qlogis(p), binomial, subset = p > 0 & p < 1))[[2]]
            list(y = y, p = p, slope = slope)""")
        frame = pd.DataFrame({"y": found["y"], "p": found["p"]})
        return assert_matches_r(frame, **RISKS), frame, found["slope"][0]

    def test_a_figure_that_leaves_them_out_has_its_own_n(self, knn, tmp_path):
        ev, frame, slope = knn
        used = frame["p"].between(0, 1, inclusive="neither").sum()
        n = ev.metrics.groupby("measure")["n"].first()
        assert (n["calibration_slope"], n["ici"], n["auc"]) == (used, used, 332)
        assert ev.value("calibration_slope") == pytest.approx(slope)
        page_one = words_of(html_of(ev, tmp_path).find(id="page-one"))
        assert f"{332 - used} of 332" in page_one

    def test_an_event_at_a_risk_of_zero_is_miscalibration(self, knn, tmp_path):
        ev, frame, _ = knn
        at_zero = frame.query("p == 0")["y"]
        expected = f"{at_zero.sum():.0f} of {len(at_zero)} rows at a risk of 0 had the event"
        assert any(expected in message for message in messages(ev, "miscalibrated"))
        assert "no clear miscalibration" not in said(ev, tmp_path)


class TestCopies:
    @pytest.fixture
    def once(self):
        return cohort(332)

    @pytest.fixture
    def copies(self, once):
        return pd.concat(once.assign(**{".imp": at, ".id": once.index}) for at in range(1, 21))

    def test_imputed_copies_are_not_separate_subjects(self, once, copies):
        ev = rm.evaluate(copies, **RISKS, require="auc.low>=0.5")
        alone = rm.evaluate(once, **RISKS)
        ours, theirs = (e.metrics.query("measure == 'auc'").iloc[0] for e in (ev, alone))
        assert ours["high"] - ours["low"] == pytest.approx(theirs["high"] - theirs["low"], rel=0.01)
        assert "imputed_copies" in codes(ev)
        assert ours["n"] == len(once)

    def test_events_are_counted_in_the_unit_of_the_subjects(self, once, copies, tmp_path):
        frame = copies.rename(columns={".imp": "repeat", ".id": "patient"})
        ev = rm.evaluate(frame.assign(sex=frame["patient"] % 2), **RISKS, id="patient", by="sex")
        page, events = said(ev, tmp_path, audience="clinical"), once["y"].sum()
        assert f"332 patients, with {events} events" in page
        assert f"{20 * events:,} events" not in page
        assert ev.table("sizes")["subjects_with_event"][0] == events


def test_out_of_bag_predictions_are_named_and_not_called_too_extreme(tmp_path):
    code = """set.seed(1)
    control <- caret::trainControl("boot", 200, classProbs = TRUE, savePredictions = "final")
    saveRDS(caret::train(type ~ ., MASS::Pima.tr, method = "glm", trControl = control), path)"""
    _r.run(code, {"path": str(tmp_path / "fit.rds")})
    ev = rm.evaluate(tmp_path / "fit.rds", positive="Yes", bootstrap=0)
    assert ev.value("calibration_slope") < 0.8
    assert "out_of_bag" in codes(ev)
    assert not messages(ev, "miscalibrated")
    page = words_of(html_of(ev, tmp_path).find(id="page-one"))
    assert "out-of-bag" in page
    assert "200 folds" not in page


def test_of_apparent_performance_nothing_is_concluded(tmp_path):
    ev = rm.evaluate(cohort(400).assign(set="train"), **RISKS, split="set")
    page = said(ev, tmp_path)
    assert "apparent performance" in page
    assert "better than chance" not in page
    assert "no clear miscalibration" not in page


def test_equal_scores_in_every_row_are_a_finding():
    assert "equal_predictions" in codes(rm.evaluate(cohort(100).assign(p=0.3), **RISKS))
    assert "equal_predictions" in codes(cohorts.evaluate(cohorts.cohort().assign(new=0.3)))


@pytest.mark.parametrize("names", [("time1", "time2"), ("_t0", "_t"), ("tstart", "tstop")])
@pytest.mark.parametrize("as_file", [False, True])
def test_start_and_stop_rows_are_refused_whatever_their_names(names, as_file, tmp_path):
    whole = cohorts.cohort(whole_times=False)
    early = whole.assign(start=0.0, time=whole["time"].clip(upper=2))
    early["status"] = early["status"].where(whole["time"] <= 2, 0)
    rows = pd.concat([early, whole.query("time > 2").assign(start=2.0)]).sort_index()
    rows = rows.rename(columns=dict(zip(("start", "time"), names, strict=True)))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(rm.InputError, match=names[0]):
        cohorts.evaluate(tmp_path / "rows.csv" if as_file else rows, time=names[1])


class TestPointsBesideRisks:
    frame = cohort(600).assign(points=lambda rows: (600 - 20 * special.logit(rows["p"])).round(-1))

    def test_low_is_positive_may_name_its_models(self):
        ev = assert_matches_r(
            self.frame, truth="y", score=["p", "points"], low_is_positive=["points"]
        )
        for model, sign in (("p", 1), ("points", -1)):
            expected = roc_auc_score(self.frame["y"], sign * self.frame[model])
            assert ev.value("auc", model=model) == pytest.approx(expected)

    def test_a_model_below_chance_wins_or_loses_no_comparison(self):
        given = {"score": ["p", "points"], "low_is_positive": True, "require": "auc.diff.low>0"}
        ev = rm.evaluate(self.frame, truth="y", **given)
        assert "discriminates better" not in (ev.conclusion or "")
        assert not ev.requirements["met"].any()
        assert "auc_below_half" in codes(ev)


@pytest.mark.parametrize(
    ("levels", "names"),
    [([0, 1], ["probability(1)", "probability(0)"]), (["no", "yes"], ["P (y=yes)", "P (y=no)"])],
)
def test_a_column_whose_name_holds_a_label_is_that_classs(levels, names):
    rows = cohort(200)
    frame = pd.DataFrame({"y": np.take(levels, rows["y"]), names[0]: rows.p, names[1]: 1 - rows.p})
    ev = rm.evaluate(frame, truth="y", probabilities=names, levels=levels, positive=levels[1])
    assert ev.value("auc") == pytest.approx(roc_auc_score(rows["y"], rows["p"]))


def test_groups_have_one_p_value_for_the_auc_and_the_gini():
    frame = cohort(600).assign(site=[*"abc"] * 200)
    tests = rm.evaluate(frame, **RISKS, by="site", headline=["gini", "auc"]).table("group_tests")
    p_values = tests.set_index("measure")["p_value"]
    assert p_values["gini"] == pytest.approx(p_values["auc"], rel=1e-9)


@pytest.mark.parametrize("huge", [20, 60, 200])
def test_an_interval_its_test_and_its_gate_agree(huge):
    random = np.random.default_rng(0)
    truth, errors = random.normal(50, 10, 500), random.normal(size=(2, 500))
    errors[0, :3] = huge
    models = {"old": truth + errors[0], "new": truth + errors[1]}
    ev = assert_matches_r(truth=truth, predicted=models, require="rmse.diff.high<0")
    for pair in ev.comparisons.dropna(subset="p_value").itertuples():
        assert (pair.low > 0 or pair.high < 0) == (pair.p_value < 0.05), pair.measure
    # The MSE's test is a paired test of the squared errors.
    assert stats.ttest_rel(*errors**2).pvalue > 0.05
    assert not ev.requirements["met"].any()
    assert "not distinguishable" in ev.conclusion


def test_a_model_that_held_and_then_fell_has_not_overfitted():
    good = cohort(3000)
    noise = np.random.default_rng(1).normal(0, 2.5, 3000)
    poor = good.assign(p=special.expit(special.logit(good["p"]) + noise))
    parts = {"development": good, "2024": cohort(3000, seed=2), "2025": poor}
    frame = pd.concat(rows.assign(set=name) for name, rows in parts.items())
    ev = rm.evaluate(frame, **RISKS, split="set")
    assert "overfitting" not in codes(ev)
    assert 'worse in "2025" than in "development"' in messages(ev, "split_differs")[0]


def test_predicted_amounts_that_are_too_low_are_a_finding_with_both_means():
    truth = np.random.default_rng(0).gamma(2, 50, 400)
    predicted = 0.7 * truth + np.random.default_rng(1).normal(0, 5, 400)
    (message,) = messages(rm.evaluate(truth=truth, predicted=predicted), "miscalibrated")
    assert "too low on average" in message
    assert all(f"{mean:.4g}" in message for mean in (truth.mean(), predicted.mean()))


def test_a_model_without_skill_is_called_so_first(tmp_path):
    frame = cohort(300).assign(p=np.resize([0.1, 0.2, 0.3, 0.5, 0.7], 300))
    ev = rm.evaluate(frame, **RISKS)
    figures = ev.metrics.set_index("measure")
    assert figures["low"]["auc"] < 0.5 < figures["high"]["auc"]
    assert figures["high"]["scaled_brier"] < 0
    assert "no better than having no model" in html_of(ev, tmp_path).select_one(".verdict").text


@pytest.mark.parametrize(
    ("n", "events", "ratio", "words"),
    [
        (100_000, 10_000, 1.05, None),
        (100_000, 10_000, 1.108, "are slightly too low on average (O:E ratio 1.108)."),
        (400, 40, 1.452, "The size of the fault is uncertain, as the interval is"),
        (100_000, 10_000, 1.3, "are too low on average (O:E ratio 1.300). They cannot be taken"),
        (100_000, 10_000, 2, "are far too low on average"),
    ],
)
def test_the_words_are_in_proportion_to_the_fault(n, events, ratio, words):
    p = events / n / ratio * np.resize([0.9, 1.1], n)
    ev = rm.evaluate(truth=np.arange(n) < events, score=p, measures=["oe_ratio"])
    found = messages(ev, "miscalibrated")
    assert (found == []) if words is None else (words in found[0])


def test_a_difference_that_rests_on_few_events_says_so():
    frame = cohorts.cohort(670, whole_times=False)
    horizon = frame.query("status == 1")["time"].nsmallest(12).max()
    frame["status"] = frame["status"].where(frame["time"] <= horizon, 0)
    frame["old"] = frame["new"] * np.random.default_rng(0).uniform(0.3, 1, 670)
    ev = cohorts.evaluate(frame, score=["new", "old"], horizon=horizon)
    cautions = " ".join(ev.comparisons["caution"].dropna())
    assert "few events" in cautions
    assert "few rows" not in cautions


def test_an_audience_leaves_the_number_of_a_row_alone(tmp_path):
    rows = cohort(50).assign(name="a").to_csv(index=False)
    (tmp_path / "loans.csv").write_text(rows + ",,Total\n")
    ev = rm.evaluate(tmp_path / "loans.csv", **RISKS)
    (note,) = messages(ev, "file_note")
    assert "52" in note
    assert note.replace('"', "") in said(ev, tmp_path, audience="credit").translate(
        {8220: "", 8221: ""}
    )


def test_methods_name_the_prior_and_the_interval_that_were_used(tmp_path):
    truth = np.arange(80) % 4
    classes = rm.evaluate(
        truth=truth, predicted=np.where(np.arange(80) < 60, truth, 0), task="multiclass"
    )
    page = said(classes, tmp_path)
    assert "the weight of two observations, half of it on the diagonal" in page
    few_events = rm.evaluate(cohort(80), **RISKS, headline=["average_precision"])
    page = said(few_events, tmp_path)
    assert "with the events as trials" in page
    assert "a Wald interval; the exact one was used in its place" in page


def test_a_scorer_serves_ridge_classifier_cv():
    frame = pd.read_csv(DEMO / "pima.csv")
    features, y = frame[["glm", "knn"]].to_numpy(), frame["diabetes"].to_numpy(str)
    fitted = RidgeClassifierCV([1.0], scoring=rm.scorer("accuracy")).fit(features, y)
    others = (np.arange(len(y)) != row for row in range(len(y)))
    left_out = [RidgeClassifier().fit(features[o], y[o]).predict(features[~o])[0] for o in others]
    assert fitted.best_score_ == pytest.approx(np.mean(left_out == y))


def test_subjects_who_may_have_several_events_are_not_counted_as_events(tmp_path):
    frame = cohort(600).assign(patient=np.arange(600) // 4)
    ev = rm.evaluate(frame, **RISKS, id="patient")
    with_any = frame.groupby("patient")["y"].max().sum()
    assert f"150 patients, {with_any} of whom" in said(ev, tmp_path, audience="clinical")


def test_a_stated_prevalence_is_on_page_one(tmp_path):
    ev = rm.evaluate(cohort(300), **RISKS, threshold=0.3, prevalence=0.0123)
    assert "prevalence is 1.23%" in said(ev, tmp_path, audience="clinical", sections="summary")


def test_cells_are_said_to_be_judged_only_by_gates_on_their_rows(tmp_path):
    frame = cohort(400).assign(set=["train", "test"] * 200)
    for gate, is_judged in [("auc@train>0.7", False), ("auc>0.7", True)]:
        ev = rm.evaluate(frame, **RISKS, split="set", require=gate)
        assert ("Green means met" in said(ev, tmp_path)) == is_judged
        assert ("was: AUC above 0.7 in “train”." in said(ev, tmp_path)) != is_judged


def test_the_strength_of_a_gap_allows_for_the_uncertainty_of_the_better_group():
    def group(name, events, others, area):
        shift = 2**0.5 * special.ndtri(area)
        quantiles = (special.ndtri((np.arange(n) + 0.5) / n) for n in (events, others))
        y = np.arange(events + others) < events
        return pd.DataFrame({"g": name, "y": y, "s": np.concatenate([*quantiles]) + shift * y})

    def said(size):
        frame = pd.concat([group("A", size, size, 0.88), group("B", 3000, 3000, 0.76)])
        ev = rm.evaluate(frame, truth="y", score="s", by="g", bootstrap=0)
        return next(f.message for f in ev.findings if f.code == "subgroup_served_worse")

    # The factor is 2. With 100 of each class in A, its lower limit is 0.24 / 0.166, or 1.45.
    assert ("far worse" in said(100), "far worse" in said(3000)) == (False, True)


def test_rows_that_may_repeat_are_not_called_patients(tmp_path):
    frame = scored(["Bootstrap01", "Bootstrap02"])
    ev = rm.evaluate(frame, truth="y", score="p", fold="set", bootstrap=0)
    assert "on 800 rows" in words_of(html_of(ev, tmp_path, audience="clinical"))


def test_the_verdict_does_not_cross_groups_and_periods_that_did_not_all_fail(tmp_path):
    frame = scored(["2024", "2025"], broken=["2025"]).assign(region=[*"ABCD"] * 200)
    frame.loc[(frame["set"] == "2024") & (frame["region"] == "A"), "p"] = 0.5
    ev = rm.evaluate(frame, **QUICK, by="region", require="auc@each>=0.7")
    assert ", each in at least one period" in words_of(html_of(ev, tmp_path))


def test_page_one_says_when_the_classes_and_the_net_benefit_follow_different_rules(tmp_path):
    frame = scored(["test"]).assign(called=lambda rows: 1.0 * (rows["p"] > 0.8))
    for classes, is_said in (("called", True), (None, False)):
        ev = rm.evaluate(frame, **RISKS, predicted=classes, threshold=0.1, bootstrap=0)
        page = words_of(html_of(ev, tmp_path, audience="clinical"))
        assert ("The classes are the model's own" in page) == is_said


def test_both_sides_of_a_trade_at_the_threshold_are_told():
    random = np.random.default_rng(0)
    signal = random.normal(size=4000)
    truth = random.random(4000) < 1 / (1 + np.exp(-2 * signal))
    noisy = signal + random.normal(0, 0.5, 4000) - 1
    scores = {"good": 1 / (1 + np.exp(-2 * signal)), "shy": 1 / (1 + np.exp(-2 * noisy))}
    conclusion = rm.evaluate(truth=truth, score=scores, threshold=0.5, bootstrap=0).conclusion
    against, _, in_return = conclusion.partition(", while ")
    assert 'But "shy" has a better specificity at the threshold' in against
    assert in_return.startswith('"good" has a better sensitivity at the threshold')


def test_weighted_rows_give_the_weighted_share_and_their_gaps_by_label(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"p": random.random(400), "w": random.uniform(1, 5, 400)})
    rows["y"] = (random.random(400) < rows["p"] * rows["w"] / 5).astype(float)
    rows.loc[:9, "y"] = np.nan
    ev = rm.evaluate(rows, truth="y", score="p", weights="w", missing="drop", bootstrap=0)
    page = words_of(html_of(ev, tmp_path, labels={"y": "relapse"}, sections="all"))
    share = np.average(rows["y"][10:], weights=rows["w"][10:])
    assert f"sampling weights, with which the event rate is {share:.0%}" in page
    assert "(“relapse” is missing for 10)" in page
    assert "10 with a missing value were left out" in page
    assert "treated the rows as independent" in page
