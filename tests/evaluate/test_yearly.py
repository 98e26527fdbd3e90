"""A year's validation: its periods together, its grades, and the change since last year."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rbridge_metrics as rm
from tests.support.cohorts import FIVE_YEARS, GBSG, assert_no_mismatch, in_r
from tests.support.private import main
from tests.support.reports import html_of, table, words_of
from tests.support.samples import DEMO

LOANS = {year: pd.read_csv(DEMO / f"loans_{year}.csv") for year in (2024, 2025)}
MODELS = ["champion", "challenger"]
OUTCOME = {"truth": "status", "positive": "bad", "bootstrap": 0}
YEARLY = OUTCOME | {"score": MODELS, "split": "quarter"}
GRADES = {model: f"{model}_grade" for model in MODELS}
STORED = Path(__file__).parents[1] / "report/stored"


@pytest.fixture(scope="module")
def last_year():
    return rm.evaluate(LOANS[2024], **YEARLY, by="marital", headline=["gini", "oe_ratio"])


@pytest.fixture(scope="module")
def this_year(last_year):
    gates = ["gini.change@held_out>=-0.15", "grades_too_low@held_out<=0", "gini>=0.35"]
    return rm.evaluate(LOANS[2025], **YEARLY, grade=GRADES, previous=last_year, require=gates)


def mover(now, before):
    """Zou and Donner's limits of a difference, from two estimates with their limits."""
    (a, a_low, a_high), (b, b_low, b_high) = now, before
    return a - b - np.hypot(a - a_low, b_high - b), a - b + np.hypot(a_high - a, b - b_low)


def with_limits(ev, measure, **keys):
    return ev.value(measure, **keys), *ev.interval(measure, **keys)


def test_the_report_rests_on_the_year_and_value_on_the_latest_period(this_year):
    year = rm.evaluate(LOANS[2025], **OUTCOME, score=MODELS, measures=["auc", "gini"])
    latest = rm.evaluate(LOANS[2025].query("quarter == '2025-Q4'"), **OUTCOME, score=MODELS)
    assert this_year.value("auc", model="champion") == latest.value("auc", model="champion")
    assert this_year.to_dict()["champion/auc"] == latest.value("auc", model="champion")
    assert this_year.confusion(model="champion").equals(latest.confusion(model="champion"))
    of_year = with_limits(this_year, "auc", model="champion", split="held_out")
    assert of_year == with_limits(year, "auc", model="champion")
    (pair,) = year.comparisons.query("measure == 'gini'").itertuples()
    assert f"in the splits combined (Gini difference {pair.difference:.3f}" in this_year.conclusion


def test_the_change_is_the_unpaired_difference_of_the_two_years(this_year, last_year):
    keys = {"model": "champion", "split": "held_out"}
    now, before = (with_limits(ev, "gini", **keys) for ev in (this_year, last_year))
    (row,) = (
        this_year.table("changes").query("model == 'champion' and measure == 'gini'").itertuples()
    )
    assert (row.before, row.now, row.difference) == (before[0], now[0], now[0] - before[0])
    assert (row.low, row.high) == pytest.approx(mover(now, before))
    p_value = in_r(
        """
        roc <- function(rows) pROC::roc(rows$status == "bad", rows$champion, quiet = TRUE)
        test <- pROC::roc.test(roc(d[d$year == 2025, ]), roc(d[d$year == 2024, ]), paired = FALSE)
        2 * pnorm(-abs(test$statistic))
        """,
        pd.concat(rows.assign(year=year) for year, rows in LOANS.items()),
    )
    assert row.p_value == pytest.approx(p_value[0], rel=1e-8)
    assert this_year.requirements["met"][:2].tolist() == [False, True]


def test_a_gate_on_change_takes_a_group_or_a_limit(last_year):
    gate = "champion/auc.change.low@each>=-0.1"
    ev = rm.evaluate(LOANS[2025], **YEARLY, by="marital", previous=last_year, require=gate)
    assert len(ev.requirements) == 4 * 3
    (judged,) = ev.requirements.query("split == '2025-Q2' and group == 'married'")["value"]
    keys = {"model": "champion", "group": "married"}
    now = with_limits(ev, "auc", split="2025-Q2", **keys)
    assert judged == pytest.approx(
        mover(now, with_limits(last_year, "auc", split="held_out", **keys))[0]
    )


def test_without_a_previous_result_the_change_is_from_the_baseline():
    ev = rm.evaluate(LOANS[2025], **YEARLY, require="champion/gini.change>=-0.05")
    ginis = {q: ev.value("gini", model="champion", split=f"2025-Q{q}") for q in range(1, 5)}
    assert ev.requirements["value"].tolist() == [ginis[q] - ginis[1] for q in (2, 3, 4)]


def test_an_earlier_auc_gives_the_gini_and_another_level_is_allowed_for(last_year):
    earlier = rm.evaluate(LOANS[2024], **YEARLY, measures="auc", conf_level=0.8)
    changes = [
        rm.evaluate(LOANS[2025], **YEARLY, measures="gini", previous=previous).table("changes")
        for previous in (earlier, last_year)
    ]
    pd.testing.assert_frame_equal(*changes)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"positive": "good"}, "its event is"),
        ({"score": {"new": "champion", "newer": "challenger"}}, "the name that it had then"),
        ({"truth": "champion", "predicted": "challenger", "score": None, "positive": None}, "task"),
        ({"prevalence": 0.05}, "stated prevalence"),
        (
            {"score": {"champion": "champion", "new": "challenger"}, "require": "auc.change>0"},
            "new",
        ),
        ({"previous": None, "split": None, "require": "auc.change>0"}, "nothing earlier"),
        ({"previous": None, "require": "auc.change@held_out>0"}, "include the baseline"),
        ({"previous": 2024}, "must be an evaluation"),
        ({"weights": "champion"}, "its rows are unweighted, and here weighted"),
    ],
)
def test_what_cannot_be_compared_is_refused(last_year, arguments, words):
    with pytest.raises(rm.InputError, match=words):
        rm.evaluate(LOANS[2025], **YEARLY | {"previous": last_year} | arguments)


def test_a_later_result_is_refused_as_the_previous_one(this_year):
    with pytest.raises(rm.InputError, match="later periods"):
        rm.evaluate(LOANS[2024], **YEARLY, previous=this_year)


def test_nothing_is_gained_on_a_score_that_was_reversed():
    earlier = rm.evaluate(LOANS[2024], **YEARLY, low_is_positive=["champion"])
    ev = rm.evaluate(LOANS[2025], **YEARLY, previous=earlier, require="auc.change@held_out>-0.9")
    assert ev.requirements["met"].tolist() == [False, True]


def test_splits_of_the_same_name_are_set_against_each_other(last_year):
    ev = rm.evaluate(
        LOANS[2024], **YEARLY, by="marital", previous=last_year, require="auc.change@each>=0"
    )
    assert set(ev.requirements["value"]) == {0}
    assert "seems to be of the same predictions" in ev.findings[0].message


def test_a_segment_can_be_judged_over_the_whole_year(last_year):
    gates = ["champion/auc@held_out@married>=0.5", "champion/auc.change@held_out@each>=-0.1"]
    ev = rm.evaluate(LOANS[2025], **YEARLY, by="marital", previous=last_year, require=gates)
    keys = {"model": "champion", "split": "held_out"}
    changes = [
        ev.value("auc", **keys, group=group) - last_year.value("auc", **keys, group=group)
        for group in (None, "married", "other")
    ]
    assert ev.requirements["value"].tolist() == [ev.value("auc", **keys, group="married"), *changes]


@pytest.mark.parametrize("engine", [None, "duckdb"])
@pytest.mark.parametrize("column", ["status", "weight"])
def test_a_grade_that_loses_every_row_fails_the_count(column, engine, tmp_path):
    rows = LOANS[2025].assign(weight=1.0)
    rows.loc[rows["champion_grade"] < "D", column] = {"status": None, "weight": 0.0}[column]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    given = YEARLY | {"score": "champion", "grade": "champion_grade", "weights": "weight"}
    ev = rm.evaluate(
        tmp_path / "rows.csv",
        **given,
        missing="drop",
        engine=engine,
        require="grades_too_low@held_out<=9",
    )
    assert not ev.requirements["met"].any()


def test_page_one_names_the_split_of_each_change_and_has_the_psi(last_year, tmp_path):
    gates = ["gini.change@held_out>=-0.15", "psi<0.5"]
    given = YEARLY | {"score": "champion", "previous": last_year, "require": gates}
    ev = rm.evaluate(LOANS[2025], **given, main_split="2025-Q1")
    rows = {row["Period"]: row for row in table(html_of(ev, tmp_path), "Period")}
    assert rows["Change for All periods"]["Gini"].endswith("not met")
    assert not rows["Change for 2025-Q1"]["Gini"].endswith("not met")
    of_year = table(html_of(rm.evaluate(LOANS[2025], **given), tmp_path), "Period")
    assert float(of_year[1]["PSI"]) == pytest.approx(ev.value("psi", split="2025-Q2"), abs=5e-4)


def test_another_horizon_is_refused():
    earlier = rm.evaluate(GBSG, **FIVE_YEARS | {"horizon": 1000}, measures="auc")
    with pytest.raises(rm.InputError, match="its horizon is 1000, and here 1826"):
        rm.evaluate(GBSG, **FIVE_YEARS, previous=earlier)


def test_an_earlier_result_whose_models_lost_different_rows_meets_no_gate():
    rows = LOANS[2024].assign(champion=lambda rows: rows["champion"].mask(rows.index % 3 == 0))
    earlier = rm.evaluate(rows, **YEARLY, missing="drop")
    ev = rm.evaluate(LOANS[2025], **YEARLY, previous=earlier, require="auc.change>-0.9")
    assert not ev.requirements["met"].any()


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*_regression.json")), ids=lambda path: path.stem
)
def test_a_file_of_an_earlier_format_can_be_the_previous_one(path):
    saved = rm.load(path)
    model = saved.metrics["model"][0]
    ev = rm.evaluate(truth=[1.5, 2.5, 4.0], predicted={model: [1.0, 3.0, 4.5]}, previous=path)
    (before,) = ev.table("changes").query("measure == 'rmse'")["before"]
    assert before == saved.value("rmse", model=model)


def test_each_grade_has_its_share_and_the_jeffreys_test(this_year):
    grades = this_year.table("grades", split="held_out").query("model == 'champion'")
    theirs = in_r(
        """
        p <- sapply(split(d, d$champion_grade), function(rows) {
          bad <- sum(rows$status == "bad")
          pbeta(mean(rows$champion), bad + 0.5, nrow(rows) - bad + 0.5)
        })
        share <- c(prop.table(table(d$champion_grade)))
        list(share = share, p_too_low = p, p_adjusted = p.adjust(p, "holm"))
        """,
        LOANS[2025],
    )
    for column, values in theirs.items():
        assert grades[column].tolist() == pytest.approx(values, rel=1e-9)
    count = this_year.value("grades_too_low", model="champion", split="held_out")
    assert count == (theirs["p_adjusted"] < 0.05).sum() > 0


def test_a_risk_that_is_too_high_gets_no_light(tmp_path):
    rows = LOANS[2025].assign(champion=lambda rows: np.sqrt(np.sqrt(rows["champion"])))
    given = OUTCOME | {"score": "champion", "grade": "champion_grade"}
    ev = rm.evaluate(rows, **given, require="grades_too_low<=0")
    assert ev.requirements["met"].all()
    assert ev.table("grades")["p_value"].min() < 1e-6
    assert not html_of(ev, tmp_path).select("#calibration .light")


def test_the_pools_of_a_regression_have_the_paired_t_test(tmp_path):
    cars = pd.read_csv(DEMO / "cars.csv")
    cars["pool"] = pd.qcut(cars["linear"], 4, labels=list("abcd"))
    cars.loc[cars["pool"] == "b", "linear"] *= 0.9
    given = {"truth": "price", "predicted": "linear", "grade": "pool", "bootstrap": 0}
    ev = rm.evaluate(cars, **given, require="grades_too_low<=0", check_r=True)
    expected = [
        stats.ttest_rel(rows["price"], rows["linear"], alternative="greater").pvalue
        for _, rows in cars.groupby("pool", observed=True)
    ]
    assert ev.table("grades")["p_too_low"].tolist() == pytest.approx(expected, rel=1e-9)
    assert not ev.requirements["met"].any()
    assert_no_mismatch(ev)
    assert len(html_of(ev, tmp_path).select("#errors .red")) == ev.value("grades_too_low")
    with pytest.raises(rm.InputError, match="in memory"):
        rm.evaluate(DEMO / "cars.csv", **given | {"grade": "split"}, engine="duckdb")


def test_the_report_has_the_year_the_change_and_the_failing_quarter(this_year, tmp_path):
    html = html_of(this_year, tmp_path, audience="credit")
    rows = {row["Period"]: row for row in table(html.select_one("#summary"), "Period")}
    assert list(rows)[-3:] == ["All periods", "Previous", "Change"]
    change = this_year.table("changes").query("measure == 'gini'")["difference"].iloc[0]
    assert rows["Change"]["champion Gini"] == f"{change:.3f} not met".replace("-", "−")
    assert "rest on the periods combined" in words_of(html.select_one("#summary"))
    assert "The test is unpaired" in words_of(html.select_one("#changes"))
    assert [h3.text for h3 in html.select("#splits h3") if "detail" in h3.text] == [
        "“2025-Q2” in detail"
    ]
    assert "Jeffreys test" in words_of(html.select_one("#methods"))

    rm.write_report(this_year, tmp_path / "saved.json")
    assert html_of(rm.load(tmp_path / "saved.json"), tmp_path, audience="credit") == html


def test_a_settings_file_finds_last_years_result_beside_it_and_r_checks_the_change(
    last_year, tmp_path, capsys
):
    rm.write_report(last_year, tmp_path / "2024.json")
    (tmp_path / "run.toml").write_text(
        'truth = "status"\npositive = "bad"\nscore = "champion"\nprevious = "2024.json"\n'
        'measures = ["gini"]\nrequire = ["gini.change>=-0.1"]\n'
    )
    command = ["report", str(DEMO / "loans_2025.csv"), "--config", str(tmp_path / "run.toml"), "-o"]
    assert main([*command, str(tmp_path / "2025.json")]) == 1
    checks = rm.load(tmp_path / "2025.json").parity.table
    assert checks.query("measure == 'changes'")["status"].tolist() == ["match", "match"]

    saved = (tmp_path / "2024.json").read_bytes()
    assert main([*command, str(tmp_path / "2024.json")]) == 2
    assert (tmp_path / "2024.json").read_bytes() == saved
