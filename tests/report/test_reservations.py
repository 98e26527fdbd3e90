"""Passes that are not earned, and findings that must not contradict a gate."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.samples import codes

AMOUNTS = {"truth": "y", "predicted": "fit"}


def amounts(n=400, shift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.uniform(50, 150, n)
    return pd.DataFrame({"y": signal + rng.normal(0, 5, n), "fit": signal + shift})


def verdict(ev, tmp_path):
    rm.write_report(ev, tmp_path / "report.md", sections=["summary"])
    lines = (tmp_path / "report.md").read_text().splitlines()
    return next(line for line in lines if line.startswith(">"))


@pytest.mark.parametrize(
    ("gates", "light"),
    [
        (["bias<=1"], "🔶"),
        (["oe_ratio>=0.99"], "🔶"),
        (["bias<=4"], "✅"),
        (["bias<=0"], "✅"),  # which asks for no tolerance, but for caution
        (["bias<=1", "bias>=-4"], "✅"),
    ],
)
def test_one_bound_gives_no_green_to_a_larger_error_on_the_other_side(gates, light, tmp_path):
    ev = rm.evaluate(amounts(shift=-2.5), **AMOUNTS, require=gates)
    assert light in verdict(ev, tmp_path)


def test_copies_of_some_rows_take_the_green_away(tmp_path):
    rows = amounts()
    ev = rm.evaluate(pd.concat([rows, rows.head(80)]), **AMOUNTS, require="r2>=0.9")
    assert "About 80 of the 480 rows" in str(ev.findings[0])
    assert "🔶" in verdict(ev, tmp_path)


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_ties_of_rounded_risks_are_not_taken_for_copies(decimals):
    rng = np.random.default_rng(decimals)
    risk = rng.beta(0.5, 2, 3000)
    truth = rng.random(3000) < risk
    order = np.argsort(truth)
    ev = rm.evaluate(truth=truth[order], score=risk[order].round(decimals), require="auc>=0.7")
    assert "some_rows_repeated" not in codes(ev)


def test_a_level_of_significance_is_refused_as_the_confidence_level():
    with pytest.raises(rm.InputError, match=r"pass 0\.95"):
        rm.evaluate(amounts(), **AMOUNTS, conf_level=0.05)


def test_a_fault_that_fails_a_requirement_is_not_called_slight():
    rows = amounts()
    rows["y"] = rows["fit"] * 1.12 * np.random.default_rng(1).lognormal(-0.5, 1, 400).clip(0, 3)
    rows["y"] *= 1.12 * rows["fit"].sum() / rows["y"].sum()
    rows = pd.concat([rows.assign(fit=rows["fit"] + k / 1000) for k in range(10)])

    def finding(gate):
        ev = rm.evaluate(rows, **AMOUNTS, require=gate)
        return next(each.message for each in ev.findings if each.code == "miscalibrated")

    assert "slightly too low" in finding("oe_ratio<=1.2")
    assert "are too low" in finding("oe_ratio<=1.05")


def test_groups_with_one_ratio_but_other_sizes_do_not_differ_in_calibration():
    rows = amounts().assign(market=["small", "large"] * 200)
    rows["fit"] *= 0.9
    rows.loc[rows["market"] == "large", ["y", "fit"]] *= 30
    ev = rm.evaluate(rows, **AMOUNTS, by="market", require="oe_ratio<=1.2")
    assert "subgroup_miscalibrated" not in codes(ev)
    assert "oe_ratio" in set(ev.table("group_tests")["measure"])


def test_a_report_says_what_a_subject_is(tmp_path):
    rows = amounts().assign(school=np.arange(400) // 10)
    ev = rm.evaluate(rows, **AMOUNTS, id="school", bootstrap=0)
    rm.write_report(ev, tmp_path / "report.md", labels={"school": "School number"})
    assert "Each value of “School number” counts as one" in (tmp_path / "report.md").read_text()
