"""Thresholds, falling scores, grades, and what page one leads with."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx  # noqa: PT013

import rbridge_metrics as rm
from tests.support.portfolios import SCORECARD, claims, loans
from tests.support.private import engine_counts, main, record_of
from tests.support.samples import assert_same_figures, codes, rows

RISKS = {"truth": "bad", "score": "pd"}


def evaluate(data=None, **arguments):
    return rm.evaluate(data, **{"bootstrap": 0, **arguments})


def setup_of(evaluation):
    return record_of(evaluation).setup


def rare_risks():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.001, 0.1, 4000)
    return {"truth": rng.random(4000) < risk, "score": risk}


def test_a_sound_risk_model_is_not_judged_at_a_threshold_that_nobody_chose():
    ev = evaluate(**rare_risks(), bootstrap=50)
    assert setup_of(ev).shown["headlines"] == [
        "auc",
        "scaled_brier",
        "oe_ratio",
        "calibration_slope",
    ]
    assert setup_of(ev).threshold_is_default
    assert ev.value("sensitivity") == 0
    assert codes(ev) <= {"rare_class"}
    chosen = evaluate(**rare_risks(), threshold=0.5)
    assert setup_of(chosen).shown["decision"][:2] == ["sensitivity", "specificity"]
    assert {"no_better_than_guessing", "class_never_predicted"} <= codes(chosen)


def test_the_grids_follow_the_range_of_the_risks():
    ev = evaluate(**rare_risks())
    assert ev.table("decision_curve")["threshold"].tolist() == approx(np.arange(1, 100) / 1000)
    bins = ev.table("score_distribution")
    assert bins["end"].max() == 0.1
    assert bins["share"].sum() == approx(2)
    assert evaluate(**rare_risks(), threshold=0.2).table("decision_curve")["threshold"].max() > 0.2


@pytest.mark.parametrize(("found", "is_useful"), [(130, True), (20, False)])
def test_low_accuracy_does_not_condemn_a_useful_test(found, is_useful):
    counts = [found, 130 - found, 131, 739]
    ev = evaluate(truth=[1, 1, 0, 0], predicted=[1, 0, 1, 0], counts=counts)
    (finding,) = (each for each in ev.findings if each.code == "no_better_than_guessing")
    assert ("sensitivity (1.000) and specificity (0.849)" in finding.message) == is_useful
    assert ("does tell the classes apart" in finding.message) == is_useful


def test_a_score_that_points_the_wrong_way_is_one_finding():
    assert codes(evaluate(loans().eval("pd = 1 - pd"), **RISKS, bootstrap=50)) == {"auc_below_half"}


def test_a_case_control_sample_gives_the_populations_net_benefit():
    frame = loans(3000)
    times = np.where(frame["bad"], 7, 1)
    population = evaluate(frame, **RISKS, threshold=0.1)
    stated = {"threshold": 0.1, "prevalence": frame["bad"].mean(), "counts": "times"}
    sampled = evaluate(frame.assign(times=times), **RISKS, **stated)
    assert sampled.value("net_benefit_at_prevalence") == approx(population.value("net_benefit"))
    assert "not at the stated one" in sampled.metrics.query("measure == 'oe_ratio'")["note"].item()
    curves = [ev.table("decision_curve").set_index("threshold") for ev in (population, sampled)]
    for name in ("net_benefit", "treat_all"):
        assert curves[1][f"{name}_at_prevalence"].tolist() == approx(curves[0][name].tolist())


def test_each_of_several_thresholds_gives_what_it_gives_alone():
    several = evaluate(loans(), **RISKS, threshold=[0.2, 0.05], prevalence=0.1)
    assert setup_of(several).threshold == 0.2
    for threshold, figures in several.table("at_thresholds").groupby("threshold"):
        alone = evaluate(loans(), **RISKS, threshold=threshold, prevalence=0.1)
        assert figures["estimate"].tolist() == approx(list(map(alone.value, figures["measure"])))
        exact = alone.metrics.query("measure == 'npv' and label == '1'")[["low", "high"]]
        assert figures.query("measure == 'npv'")[["low", "high"]].to_numpy() == approx(exact)


def test_repeating_every_subjects_row_does_not_narrow_the_bands():
    frame = loans(2000).assign(case=np.arange(2000))
    once = evaluate(frame, **RISKS).table("grades")
    thrice = evaluate(pd.concat([frame] * 3), **RISKS, id="case").table("grades")
    assert thrice[["low", "high"]].to_numpy() == approx(once[["low", "high"]].to_numpy(), abs=1e-3)


@pytest.mark.parametrize("threshold", [{"pd": 0.1, "old": 0.3}, pd.Series({"old": 0.3, "pd": 0.1})])
def test_each_model_has_its_own_threshold_in_either_layout(threshold):
    frame = loans()
    wide = evaluate(frame, truth="bad", score=["pd", "old"], threshold=threshold)
    long = frame.melt("bad", ["pd", "old"], "name", "risk")
    stacked = evaluate(long, truth="bad", score="risk", model="name", threshold=threshold)
    assert_same_figures(wide, stacked)
    for name, cut in threshold.items():
        called = frame.query("bad == 1")[name] >= cut
        assert wide.value("sensitivity", model=name) == approx(called.mean())
    assert setup_of(stacked).about_task["thresholds"] == {"pd": [0.1], "old": [0.3]}
    assert setup_of(stacked).threshold is None


@pytest.mark.parametrize("low_is_positive", [False, True])
@pytest.mark.parametrize("cast", [np.float32, float])
@pytest.mark.parametrize("value", [0.1, 0.7])
def test_a_threshold_picked_from_float32_scores_is_met_by_its_own_row(value, cast, low_is_positive):
    score = np.float32([value, 0.9 if low_is_positive else 0.05])
    more = {"threshold": cast(score[0]), "low_is_positive": low_is_positive}
    assert evaluate(truth=[1, 0], score=score, **more).value("accuracy") == 1


def test_a_falling_score_is_its_negative_on_the_users_scale():
    frame = loans().eval("negated = -points")
    falling = evaluate(frame, **SCORECARD, threshold=560, measures="all")
    rising = evaluate(frame, truth="bad", score="negated", threshold=-560, measures="all")
    assert falling.metrics["estimate"].tolist() == rising.metrics["estimate"].tolist()
    assert falling.value("sensitivity") == (frame.query("bad == 1")["points"] <= 560).mean()
    assert setup_of(falling).threshold == 560
    for name in ("curves", "thresholds", "operating_points", "at_thresholds"):
        assert falling.table(name)["threshold"].equals(-rising.table(name)["threshold"])
    bins = falling.table("score_distribution")
    assert (bins["start"].min(), bins["end"].max()) == (frame.points.min(), frame.points.max())
    safest = falling.table("grades").iloc[0]
    assert safest.n == (frame["points"] >= float(safest.grade.removesuffix(" or more"))).sum()


def test_grades_are_listed_by_risk_unless_they_have_an_order():
    frame, order = loans(), ["B", "A", "BBB", "AA"]
    table = evaluate(frame, **RISKS, grade="rating").table("grades")
    assert table["grade"].tolist() == ["AA", "A", "BBB", "B"]
    assert table["events"].tolist() == frame.groupby("rating")["bad"].sum()[table["grade"]].tolist()
    frame["rating"] = pd.Categorical(frame["rating"], order)
    assert evaluate(frame, **RISKS, grade="rating").table("grades")["grade"].tolist() == order


def test_psi_is_for_whole_held_out_splits_and_survives_an_emptied_band():
    frame = loans().query("not (period == '2025' and rating == 'AA')")
    ev = evaluate(frame, **RISKS, split="period", by="region", grade="rating")
    psi = ev.metrics.query("measure == 'psi'").set_index("split")
    assert list(psi.index) == ["2024", "2025", "held_out"]
    assert psi["estimate"]["2024"] < 0.1 < 0.25 < psi["estimate"]["2025"] < np.inf
    assert "empty band" in psi["note"]["2025"]


def test_optional_measures_come_only_where_the_rows_call_for_them():
    def computed(frame, **arguments):
        return set(evaluate(frame, **arguments).metrics["measure"])

    assert not {"gini", "ks", "f2", "psi"} & computed(loans(), **RISKS)
    many = RISKS | {"score": dict.fromkeys("abcd", "pd")}
    assert "ici" in computed(loans(), **RISKS) - computed(loans(), **many)
    assert {"gini", "ks"} <= computed(loans(), **SCORECARD)
    assert "kappa_quadratic" not in computed(rows(), truth="kind", predicted="guess")
    assert "gamma_deviance" not in computed(
        claims(), truth="rate", predicted="expected", measures="all"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": []}, "1 to 100 numbers"),
        ({"threshold": [0.1, np.nan]}, "finite number"),
        ({"threshold": "0.1"}, "finite number"),
        ({"threshold": np.ones((2, 2))}, "finite number"),
        ({"threshold": {"pdd": 0.1}}, 'Did you mean "pd"'),
        ({"threshold": {"pd": 0.1}, "score": ["pd", "old"]}, 'none for "old"'),
        ({"low_is_positive": "no"}, 'names "no", which is not a model'),
        ({"low_is_positive": 1.5}, "true or false"),
        ({"grade": "ratings"}, 'Did you mean "rating"'),
        ({"grade": "pd"}, "limit is 100"),
        ({"grade": "rating", "score": None, "predicted": "bad"}, "grade needs a score"),
        ({"measures": ["psi"]}, "needs a score, and a split"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(rm.InputError, match=message):
        evaluate(loans(300), **RISKS | arguments)


@pytest.mark.parametrize(
    ("name", "truth", "predicted", "message"),
    [
        ("poisson_deviance", -1, 1, "observed values of 0 or more, but truth goes down to −1"),
        ("poisson_deviance", 1, 0, "predicted values above 0"),
        ("gamma_deviance", 0, 1, "observed values above 0"),
        ("rmsle", 1, -0.5, "predicted values of 0 or more"),
    ],
)
def test_amounts_outside_a_losss_domain_are_refused(name, truth, predicted, message):
    with pytest.raises(rm.InputError, match=message):
        evaluate(truth=[truth, 2.5, 4], predicted=[predicted, 2.5, 3], measures=[name])


def test_a_loss_is_not_quietly_left_out_for_one_model():
    frame = claims().eval("linear = expected - 0.3")
    with pytest.raises(rm.InputError, match='predicted "linear" goes down to −'):
        evaluate(frame, truth="rate", predicted=["expected", "linear"], measures="poisson_deviance")


@pytest.mark.parametrize(
    "arguments",
    [
        SCORECARD | {"grade": "rating", "threshold": [560, 600], "by": ["region", "rating"]},
        {"truth": "bad", "score": ["pd", "old"], "threshold": {"pd": 0.1, "old": [0.3, 0.2]}},
    ],
)
def test_an_engine_gives_the_same_figures_and_tables(arguments):
    frame, arguments = loans(600), arguments | {"split": "period", "measures": "all"}
    lazy, eager = (evaluate(each, **arguments) for each in (pl.from_pandas(frame).lazy(), frame))
    names = [name for name in eager.metrics["measure"].unique() if "lowess" not in name]
    assert_same_figures(
        lazy, evaluate(frame, **arguments | {"measures": names}), ["estimate"], rtol=1e-8
    )
    for name in ("grades", "at_thresholds"):
        tables = (ev.table(name).sort_values("model", kind="stable") for ev in (lazy, eager))
        pd.testing.assert_frame_equal(*(each.reset_index(drop=True) for each in tables))


@pytest.mark.parametrize(
    "direction", [SCORECARD | {"threshold": [560, 601]}, RISKS | {"threshold": [0.1, 0.2]}]
)
def test_an_engines_bins_do_not_straddle_any_threshold(direction, monkeypatch):
    monkeypatch.setattr(engine_counts, "MOST_DISTINCT_SCORES", 20)
    monkeypatch.setattr(engine_counts, "BINS", 16)
    lazy, eager = (
        evaluate(each, **direction) for each in (pl.from_pandas(loans()).lazy(), loans())
    )
    assert "scores_binned" in codes(lazy)
    pd.testing.assert_frame_equal(lazy.table("at_thresholds"), eager.table("at_thresholds"))


def test_an_engine_says_which_measures_of_amounts_need_the_rows():
    lazy, arguments = pl.from_pandas(claims()).lazy(), {"truth": "cost", "predicted": "priced"}
    summed = arguments | {"measures": ["explained_variance", "oe_ratio"]}
    assert_same_figures(evaluate(lazy, **summed), evaluate(claims(), **summed), ["estimate"])
    with pytest.raises(rm.InputError, match="needs the rows themselves"):
        evaluate(lazy, **arguments, measures=["gamma_deviance"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--threshold -1.5", {"pd": [-1.5], "old": [-1.5]}),
        ("--threshold 0.2 --threshold 0.1", {"pd": [0.2, 0.1], "old": [0.2, 0.1]}),
        ("--threshold old=0.3 --threshold pd=0.1 --by region", {"pd": [0.1], "old": [0.3]}),
        ("--threshold 0,5", "cannot read"),
        ("--threshold 0.5 --threshold pd=0.1", "Name the model in every"),
    ],
)
def test_thresholds_on_the_command_line(flags, expected, tmp_path, capsys):
    loans(200).to_csv(path := tmp_path / "loans.csv", index=False)
    common = "--truth bad --score pd --score old --bootstrap 0 --format json"
    status = main(["metrics", str(path), *common.split(), *flags.split()])
    printed = capsys.readouterr()
    if isinstance(expected, str):
        assert status == 2
        assert expected in printed.err
    else:
        assert json.loads(printed.out)["setup"]["about_task"]["thresholds"] == expected
