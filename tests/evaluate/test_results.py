"""Look-ups, findings, thresholds, gates and layouts."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import sparse

import rbridge_metrics as rm
from tests.support.private import record_of
from tests.support.samples import DEMO, TASKS, TIED, assert_same_figures, codes, rows


@pytest.fixture(scope="module")
def classes():
    models = {"one": "guess", "two": "kind"}
    return rm.evaluate(rows(), truth="kind", predicted=models, by="region", bootstrap=0)


def test_the_columns_are_the_promised_ones(classes):
    later = ["horizon", "missing_information"]
    metrics = "model split group fold scope measure label average estimate low high method n note"
    assert list(classes.metrics) == [*metrics.split(), "caution", "std_error", *later]
    comparisons = "model baseline measure difference low high p_value p_adjusted method"
    assert list(classes.comparisons) == [*comparisons.split(), "caution", "split", "group", *later]
    assert classes.parity is None


@pytest.mark.parametrize(
    ("measure", "keys", "message"),
    [
        ("accuracy", {}, 'Say which model: "one", "two"'),
        ("f1", {"model": "one"}, r'which label \("a", "b", "c"\) or which average'),
        ("acuracy", {}, 'Did you mean "accuracy"'),
        ("auc", {}, "was not computed"),
        ("accuracy", {"model": "one", "group": "nort"}, 'Did you mean "north"'),
        ("accuracy", {"model": "one", "fold": 1}, "There is no"),
        ("accuracy", {"model": "one", "label": "a"}, "Leave label out"),
    ],
)
def test_a_look_up_that_is_not_unique_lists_the_choices(classes, measure, keys, message):
    with pytest.raises(rm.InputError, match=message):
        classes.value(measure, **keys)


def test_the_most_confused_pair_comes_first():
    ev = rm.evaluate(truth=list("aaabbbcc"), predicted=list("abccccac"))
    assert tuple(ev.table("confused_pairs").iloc[0]) == ("model", "b", "c", 3, 1)


def test_the_largest_errors_name_their_rows():
    arguments = {"truth": [1.5, 2.0, 3.0], "predicted": [1.0, -3.0, 5.0]}
    worst = rm.evaluate(**arguments).table("largest_errors")
    assert list(zip(worst["row"], worst["error"], strict=True)) == [
        ("row 2", -5),
        ("row 3", 2),
        ("row 1", -0.5),
    ]
    assert rm.evaluate(**arguments, id=list("xyz")).table("largest_errors")["row"][0] == "y"


def test_overfitting_is_found_and_only_where_it_is():
    arguments = {"truth": "price", "predicted": ["linear", "deep_tree"], "bootstrap": 0}
    ev = rm.evaluate(DEMO / "cars.csv", split="split", **arguments)
    assert [f.model for f in ev.findings if f.code == "overfitting"] == ["deep_tree"]
    assert ev.metrics.query("split.isna()")["note"].str.startswith("Mixes training").all()
    honest = rm.evaluate(rows(400), split="set", bootstrap=0, **TASKS["regression"])
    assert "overfitting" not in codes(honest)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"truth": [0, 1] * 20, "score": [0, 1] * 20}, "classes_as_scores"),
        (
            {"truth": [0, 1] * 20, "score": [0.1, 0.2] * 20, "threshold": 0.5},
            "class_never_predicted",
        ),
        ({"truth": [0, 1] * 20, "score": [0.1, 0.0] * 20}, "certain_and_wrong"),
        ({"truth": [1, 1, 1], "score": [0.2, 0.6, 0.9]}, "single_class"),
        ({"truth": [1.5], "predicted": [2.0]}, "few_rows"),
        ({"truth": [1.5, 2, 3], "predicted": [11.5, 12, 13]}, "r2_definitions_differ"),
        ({"truth": [1.5, 2, 3], "predicted": [3, 2, 1]}, "worse_than_mean"),
        ({"truth": [1.5, 2, 3], "predicted": [3, 2, 1], "by": list("aab")}, "small_groups"),
        ({"truth": [1.5, 2, 3], "predicted": [3, 2, 1], "id": list("aab")}, "few_subjects"),
        ({"truth": [1.5, 2, 3], "predicted": [3, 2, 1], "weights": [0, 1, 1]}, "zero_weights"),
    ],
)
def test_findings(arguments, code):
    assert code in codes(rm.evaluate(**arguments, bootstrap=20))


def test_miscalibration_is_found_with_its_direction():
    frame = rows(3000).assign(bold=lambda f: f["p"] ** 2 / (f["p"] ** 2 + (1 - f["p"]) ** 2))
    ev = rm.evaluate(frame, truth="event", score=["p", "bold"], positive="yes", bootstrap=0)
    (finding,) = (f for f in ev.findings if f.code == "miscalibrated")
    assert finding.model == "bold"
    assert "too extreme" in finding.message
    assert ev.value("calibration_slope", model="bold") == approx(
        ev.value("calibration_slope", model="p") / 2
    )


def test_thresholds_for_each_purpose():
    threshold_for = {"precision": 0.8, "recall": 0.7, "specificity": 0.95}
    ev = rm.evaluate(**TIED, threshold_for=threshold_for, costs={(1, 0): 10, (0, 1): 1})
    best = ev.table("thresholds").set_index("rule")
    expected = {"precision>=0.8": 0.9, "sensitivity>=0.7": 0.6, "specificity>=0.95": np.nan}
    expected |= {"youden": 0.6, "f1": 0.6, "cost": 0.3}
    assert best["threshold"].to_dict() == approx(expected, nan_ok=True)
    assert best["cost"]["cost"] == approx(12 / 23)
    assert best["lift"]["precision>=0.8"] == approx(0.8 / (11 / 23))
    assert "tuned_threshold" in codes(ev)


def test_a_score_at_the_threshold_is_positive():
    assert rm.evaluate(**TIED, threshold=0.6).value("recall") == approx(8 / 11)


def test_scores_that_are_not_probabilities_give_classes_only_with_a_threshold():
    arguments = {"truth": [0, 0, 1, 1], "score": [-2, 1, 0, 3]}
    assert set(rm.evaluate(**arguments).metrics["measure"]) == {
        "auc",
        "average_precision",
        "pr_auc",
    }
    assert rm.evaluate(**arguments, threshold=0).value("accuracy") == 0.75


@pytest.mark.parametrize(
    ("gate", "met"),
    [
        ("auc>=0.7", True),
        ("auc.low >= 0.7", False),
        ("AUC.high>0.85", True),
        ("brier<0.2", False),
        ("recall[0]>=0.58", True),
        ("f1.macro<=0.6", False),
        ("accuracy_p_value.low<=1", False),
    ],
)
def test_gates(gate, met):
    assert list(rm.evaluate(**TIED, require=[gate], bootstrap=0).requirements["met"]) == [met]


def test_gates_judge_the_test_split():
    arguments = {"truth": "price", "predicted": "deep_tree", "split": "split", "measures": ["mae"]}
    ev = rm.evaluate(DEMO / "cars.csv", require="rmse<4000", bootstrap=0, **arguments)
    assert ev.value("rmse", split="train") < 4000 < ev.value("rmse", split="test")
    assert ev.requirements["value"][0] == ev.value("rmse", split="test")
    assert not ev.requirements["met"].any()


@pytest.fixture
def stacked():
    wide = rows().assign(case=lambda f: f.index)
    return wide, wide.melt(["case", "event"], ["p", "q"], "name", "risk").sample(
        frac=1, random_state=0
    )


LONG = {"truth": "event", "score": "risk", "model": "name", "positive": "yes", "bootstrap": 0}


def test_the_long_layout_is_paired_by_id(stacked):
    wide, long = stacked
    expected = rm.evaluate(wide, truth="event", score=["p", "q"], positive="yes", bootstrap=0)
    found = rm.evaluate(long.sort_values("name"), id="case", **LONG)
    assert_same_figures(found, expected)
    pd.testing.assert_frame_equal(found.comparisons, expected.comparisons)


def test_models_on_other_rows_are_not_compared(stacked):
    for ev in (rm.evaluate(stacked[1], **LONG), rm.evaluate(stacked[1][1:], id="case", **LONG)):
        assert ev.comparisons.empty
        assert "models_not_paired" in codes(ev)


def test_an_id_with_two_truths_is_refused(stacked):
    long = stacked[1].copy()
    long.iloc[0, 1] = {"yes": "no", "no": "yes"}[long.iloc[0, 1]]
    with pytest.raises(rm.InputError, match="has one truth at row"):
        rm.evaluate(long, id="case", **LONG)


def test_a_notebook_shows_a_table_with_text_escaped():
    html = rm.evaluate(truth=[1.5, 2, 3], predicted={"<b>x</b>": [1, 2, 3]})._repr_html_()
    assert "<table" in html
    assert "RMSE" in html
    assert "<b>" not in html


def test_one_model_can_be_overfitted():
    arguments = {"truth": "price", "split": "split", "measures": ["rmse"]}
    assert "overfitting" in codes(
        rm.evaluate(DEMO / "cars.csv", predicted="deep_tree", **arguments)
    )
    linear = rm.evaluate(DEMO / "cars.csv", predicted="linear", **arguments)
    assert "overfitting" not in codes(linear)


@pytest.mark.parametrize(
    ("labels", "training", "test"),
    [
        (["dev", "train"], "train", "dev"),
        (["dev", "test", "train"], "train", "test"),
        (["calibration", "train", "validation"], "train", "held_out"),
        (["Development", "External"], "Development", "External"),
    ],
)
def test_the_splits_are_told_by_their_names(labels, training, test):
    frame = rows().assign(set=np.resize(labels, 120))
    setup = record_of(rm.evaluate(frame, **TASKS["regression"], split="set", bootstrap=0)).setup
    assert (setup.splits.development, setup.splits.main) == ([training], test)


def test_sizes_are_those_of_the_test_rows_whatever_their_weights():
    frame = rows(400).assign(id=lambda f: np.where(f["set"] == "test", f.index % 3, f.index + 3))
    frame["w"] = np.where(frame["event"] == "yes", 1, 200)
    found = codes(
        rm.evaluate(frame, **TASKS["binary"], split="set", id="id", weights="w", bootstrap=0)
    )
    assert found & {"few_subjects", "small_classes", "rare_class"} == {
        "few_subjects",
        "small_classes",  # of three subjects
    }


def test_a_model_with_few_rows_of_its_own_is_cautioned():
    frame = rows().assign(name=["long"] * 112 + ["short"] * 8)
    assert "few_rows" in codes(rm.evaluate(frame, truth="amount", predicted="fit", model="name"))


def test_other_rows_weights_do_not_reach_a_group():
    frame = rows().assign(w=lambda f: f["w"] * np.where(f["region"] == "north", 1, 100))
    arguments = {"truth": "amount", "predicted": "fit", "weights": "w", "bootstrap": 0}
    alone = rm.evaluate(frame.query("region == 'north'"), **arguments).value("sse")
    assert rm.evaluate(frame, **arguments, by="region").value("sse", group="north") == approx(alone)


def test_an_interval_without_width_meets_no_gate():
    gates = ["median_absolute_error<=0.5", "median_absolute_error.high<=0.5"]
    ev = rm.evaluate(truth=[1.25] * 52, predicted=[1.75] * 50 + [3, 4], require=gates)
    assert list(ev.requirements["met"]) == [True, False]
    assert "interval_without_width" in codes(ev)


def test_net_benefit_names_its_threshold_beside_given_classes():
    ev = rm.evaluate(**TIED, predicted=TIED["truth"], measures=["net_benefit"], bootstrap=0)
    assert "0.5 or more, not for the classes given" in ev.metrics["note"][0]


def test_a_spline_that_would_separate_the_classes_gives_way_to_a_line():
    table = {"score": [0.3, 0.4, 0.4, 0.5, 0.5, 0.6, 0.7], "truth": [1, 1, 0, 1, 0, 1, 1]}
    ev = rm.evaluate(**table, counts=[9, 60, 5, 100, 9, 60, 9], bootstrap=0)
    assert ev.table("calibration_knots").empty
    assert (ev.table("calibration").eval("high - low") > 0.01).all()


def test_models_of_several_classes_are_compared_on_macro_averages():
    frame = rows()
    tables = {"right": {k: k for k in "abc"}, "muddled": dict(zip("abc", "acb", strict=True))}
    ev = rm.evaluate(frame, truth="kind", probabilities=tables, bootstrap=50, check_r=True)
    for name in ("f1", "auc"):
        (pair,) = ev.comparisons.query("measure == @name").itertuples()
        ours, theirs = (ev.value(name, model=m, average="macro") for m in ("muddled", "right"))
        assert (pair.difference, pair.method) == (approx(ours - theirs), "paired t")
    assert "accuracy difference" in ev.conclusion
    assert ev.parity.ok


def test_a_tiny_probability_is_not_called_zero():
    ev = rm.evaluate(truth=[1, 0, 1], score=[1e-17, 0.2, 0.9], bootstrap=0)
    said = " ".join([*map(str, ev.findings), *ev.metrics["note"].dropna()])
    assert "2.2e-16" in said
    assert not any(each in said for each in ("probability of 0", "probability 0", "infinite"))


@pytest.mark.parametrize("container", [sparse.csr_matrix([[0], [1]]), object(), {0, 1}, len])
def test_an_unknown_container_is_refused_by_every_function(container):
    for call in (rm.rocr.prediction, rm.caret.postResample, rm.caret.confusionMatrix, rm.reconcile):
        with pytest.raises(rm.InputError):
            call([0.2, 0.7], container)
    with pytest.raises(rm.InputError):
        rm.evaluate(truth=container, score=[0.2, 0.7])


def test_with_equally_few_of_both_classes_the_finding_names_the_event():
    ev = rm.evaluate(truth=[0, 1] * 4, predicted=[0, 1, 1, 1] * 2, bootstrap=0)
    assert any("only 4 events," in each.message for each in ev.findings)
