"""Splits over time, subgroups, and gates that name them."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.metrics import roc_auc_score

import rbridge_metrics as rm
from rbridge_metrics._core import unpaired_tests
from rbridge_metrics.testing import assert_matches_r
from tests.support.private import main, naturally
from tests.support.samples import codes, rows

SCORED = {"truth": "y", "score": "p"}


def periods(n=1500):
    """The model loses its grip in 2024, and its risks are too high for women throughout."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"year": np.repeat(["dev", "2023", "2024", "2025"], n)})
    frame["sex"], frame["site"] = random.choice(["F", "M"], 4 * n), random.choice([*"ab"], 4 * n)
    logit = random.normal(-1.5, 1.5, 4 * n)
    frame["p"], frame["q"] = special.expit([logit, logit + random.normal(0, 0.3, 4 * n)])
    logit = np.where(frame["year"] == "2024", -1.5 + 0.4 * (logit + 1.5), logit)
    frame["y"] = random.random(4 * n) < special.expit(
        logit + np.where(frame["sex"] == "F", -0.8, 0.8)
    )
    return frame


FRAME = periods()
AUCS = {year: roc_auc_score(part["y"], part["p"]) for year, part in FRAME.groupby("year")}


def gates(**more):
    arguments = SCORED | {"split": "year", "measures": ["auc"], "bootstrap": 0} | more
    return rm.evaluate(FRAME, **arguments)


@pytest.fixture(scope="module")
def checked():
    return assert_matches_r(
        FRAME, **SCORED, split="year", main_split=2023, by=["sex", "site"], bootstrap=40
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["<25", "25-29", "30-35", ">35"],
        ["under 5", "5 to 9", "10 to 14", "15+", "unknown"],
        ["(-Inf,-5]", "(-5,2.5]", "(2.5,100]", "(100,250]", "(250, Inf]"],
        ["$0-999", "$1,000-4,999", "$5,000-9,999", "$10,000+"],
        ["Fold1.Rep2", "Fold1.Rep10", "Fold2.Rep1", "Fold10.Rep1"],
        ["2023-9", "2023-10", "2024-1"],
        ["a", "B", "c"],
    ],
)
def test_bands_and_years_come_in_their_natural_order(labels):
    by = sorted(labels, reverse=True) * 2
    ev = rm.evaluate(truth=np.arange(len(by)) / 2, predicted=[0.5] * len(by), by=by, bootstrap=0)
    assert list(ev.metrics["group"].dropna().unique()) == labels == naturally(labels)


def test_gates_name_a_place_or_each_and_warn_in_amber():
    ev = gates(by="sex", require=["auc@2024>=0.7", "auc.low@F>0.5"], warn=["auc@each>=0.7"])
    found = ev.requirements[["split", "group", "light"]].fillna("").apply(" ".join, axis=1)
    assert list(found[:4]) == ["2024  red", "2023 F green", "2024 F green", "2025 F green"]
    held_out = FRAME.query("year != 'dev'").groupby(["year", "sex"])
    weak = [f"{y} {sex} amber" for (y, sex), f in held_out if roc_auc_score(f.y, f.p) < 0.7]
    assert [each for each in found[4:] if "amber" in each] == ["2024  amber", *weak]
    assert ev.requirements["value"][0] == pytest.approx(AUCS["2024"])


@pytest.mark.parametrize(("flag", "status"), [("--warn", 0), ("--require", 1)])
def test_only_a_red_light_fails_the_command(flag, status, tmp_path):
    FRAME.to_csv(tmp_path / "in.csv", index=False)
    command = "--truth y --score p --split year --measures auc"
    assert (
        main(["metrics", str(tmp_path / "in.csv"), *command.split(), flag, "auc@2024>=0.7"])
        == status
    )


def test_a_gate_on_a_difference_is_each_later_model_minus_the_first():
    ev = gates(score=["p", "q"], require=["auc.diff.low@2023>=-0.02", "auc.diff@2023>0"])
    (pair,) = ev.comparisons.query("split == '2023'").itertuples()
    assert list(ev.requirements["value"]) == [pair.low, pair.difference]
    assert list(ev.requirements["met"]) == [True, False]
    assert set(ev.requirements["baseline"]) == {"p"}


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ("auc@2026>=0.7", 'no split or group "2026"'),
        ("auc.diff.low>=0", "two or more models"),
        ("brier.diff.low>=-0.02", "lower is better, so only a better model could fail it"),
    ],
)
def test_a_gate_that_cannot_be_judged_is_refused(gate, message):
    with pytest.raises(rm.InputError, match=message):
        gates(require=gate)


def test_each_split_is_set_against_the_development_rows(checked):
    table = checked.table("split_differences").query("measure == 'auc'").set_index("split")
    together, table = table["difference"]["held_out"], table.drop("held_out")
    assert together == pytest.approx(checked.value("auc", split="held_out") - AUCS["dev"])
    assert dict(table["difference"]) == pytest.approx(
        {y: AUCS[y] - AUCS["dev"] for y in table.index}
    )
    errors = [np.ptp(checked.interval("auc", split=y)) / 2 for y in ("dev", "2024")]
    assert table["high"]["2024"] - table["low"]["2024"] == pytest.approx(2 * np.hypot(*errors))
    assert list(table["p_value"] < 0.01) == [False, True, False]
    assert {"split_differences", "group_tests"} <= set(checked.parity.table["measure"])


def test_the_difference_of_two_proportions_is_newcombes():
    """Newcombe (1998), example (a): 56/70 against 48/80, from their Wilson intervals."""
    one, other = (
        (k / n, *stats.binomtest(k, n).proportion_ci(method="wilson"))
        for k, n in ((56, 70), (48, 80))
    )
    assert unpaired_tests.unpaired_difference(one, other, 0.95)[1:3] == pytest.approx(
        (0.0524, 0.3339), abs=5e-5
    )


def test_several_columns_give_groups_of_each_in_turn(checked):
    sizes = checked.table("sizes", split="2023", group="F")
    women = FRAME.query("year == '2023' and sex == 'F'")
    assert list(sizes.iloc[0, :4]) == ["2023", "sex=F", len(women), women["y"].sum()]
    assert list(checked.metrics["group"].dropna().unique()) == [
        "sex=F",
        "sex=M",
        "site=a",
        "site=b",
    ]
    expected = women["y"].sum() / women["p"].sum()
    assert checked.value("oe_ratio", split="2023", group="F") == pytest.approx(expected)


def test_only_the_column_whose_groups_differ_gets_a_finding(checked):
    (found,) = [each.message for each in checked.findings if each.code.startswith("subgroup")]
    assert found.startswith('Calibration differs by "sex"')


def test_a_later_split_in_which_the_model_fails_is_named():
    (found,) = [each.message for each in gates().findings if each.code == "split_differs"]
    assert f'in "2024" than in "dev" (AUC {AUCS["2024"]:.3f} against {AUCS["dev"]:.3f})' in found


def test_a_group_that_is_served_worse_is_named():
    ev = rm.evaluate(FRAME, **SCORED, by="year", measures=["auc"], bootstrap=0)
    assert 'worse in "2024" than in "dev"' in " ".join(map(str, ev.findings))
    assert "subgroup_served_worse" not in codes(gates(by="site"))


@pytest.mark.parametrize(("n", "groups"), [(60, 2), (200, 6)])
def test_the_test_of_groups_holds_its_level(n, groups):
    hits = np.random.default_rng(0).binomial(n, 0.9, (1000, groups))
    ends = [stats.beta.ppf(0.025, hits, n - hits + 1), stats.beta.ppf(0.975, hits + 1, n - hits)]
    tables = np.nan_to_num(np.stack([hits / n, *ends], axis=-1), nan=1)
    rejected = np.mean([unpaired_tests.heterogeneity(each, 0.95, (0, 1)) < 0.05 for each in tables])
    assert 0.01 < rejected < 0.065


def test_two_groups_whose_intervals_are_apart_differ_however_long_their_outer_arms():
    apart = np.array([[0.9, 0.83, 0.95], [1.05, 1.0, 1.6]])
    z = 1.959964 * 0.15 / np.hypot(0.05, 0.05)
    p_value = unpaired_tests.heterogeneity(apart, 0.95, (-np.inf, np.inf))
    assert p_value == pytest.approx(2 * stats.norm.sf(z), rel=1e-5)


def test_the_curves_of_another_split_or_a_group_are_those_of_its_rows(checked, tmp_path):
    alone = rm.evaluate(FRAME.query("year == '2024'"), **SCORED, bootstrap=0).table("curves")
    rm.write_report(checked, tmp_path / "saved.json")
    pd.testing.assert_frame_equal(
        rm.load(tmp_path / "saved.json").table("curves", split=2024), alone
    )
    assert len(checked.table("curves", group="site=a"))
    with pytest.raises(rm.InputError, match="not kept"):
        checked.table("curves", split=2024, group="site=a")


def test_several_columns_of_folds_are_crossed():
    frame = rows().assign(error=lambda f: (f["fit"] - f["amount"]).abs())
    ev = rm.evaluate(frame, truth="amount", predicted="fit", fold=["fold", "region"], bootstrap=0)
    expected = frame.groupby(["fold", "region"])["error"].mean()
    assert ev.value("mae", scope="fold_mean") == pytest.approx(expected.mean())
    assert ev.value("mae", fold="Fold2 / south") == pytest.approx(expected["Fold2", "south"])


@pytest.mark.parametrize(("events", "code"), [(7, "small_classes"), (19, "few_events")])
def test_few_events_get_a_caution_with_their_number(events, code):
    ev = rm.evaluate(truth=np.arange(500) < events, score=np.linspace(1, 0, 500), measures=["auc"])
    assert f"With only {events} events" in next(f.message for f in ev.findings if f.code == code)


def test_a_group_with_a_low_and_uncertain_r2_differs_from_precise_ones():
    r2 = np.array([[0.94, 0.89, 0.97], [0.95, 0.91, 0.97], [0.45, -0.21, 0.73]])
    assert unpaired_tests.heterogeneity(r2, 0.95, (-np.inf, 1)) < 0.001


def test_naming_more_columns_of_groups_takes_no_finding_away():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({f"noise{k}": rng.integers(2, size=600) for k in range(12)})
    frame["site"] = np.arange(600) % 2
    frame["y"] = rng.random(600) < 0.4
    frame["s"] = rng.normal(size=600) + frame["y"] * np.where(frame["site"], 0.85, 1.3)
    given = {"truth": "y", "score": "s", "measures": ["auc"]}
    alone = rm.evaluate(frame, **given, by="site")
    (p_value,) = alone.table("group_tests")["p_value"]
    assert 0.05 / 13 < p_value < 0.05
    among_many = rm.evaluate(frame, **given, by=list(frame.columns[:13]))
    assert any("site=1" in finding.message for finding in among_many.findings)
