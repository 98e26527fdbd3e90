"""Several horizons in one call give what `Score` gives, and what a call for each would."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rbridge_metrics as rm
from tests.support.cohorts import HORIZONS, OVER_TIME, assert_no_mismatch, centres, in_r
from tests.support.private import main
from tests.support.reports import html_of, table, words_of

PATIENTS = centres()
FEW = centres(every=4)
SCORE = """
risks <- lapply(c(size_nodes = "size_nodes", full = "full"), function(model) {
  as.matrix(d[paste0(model, "_", c(1, 3, 5))])
})
s <- riskRegression::Score(risks, Hist(years, status) ~ 1, d, times = c(1, 3, 5), cause = 1,
  null.model = FALSE, keep = "iid")
"""


@pytest.fixture(scope="module")
def validated():
    gates = ["auc[3]>=0.7", "c_index>=0.675", "integrated_brier<=0.3", "auc[1].diff>=-0.1"]
    return rm.evaluate(PATIENTS, **OVER_TIME, require=gates)


@pytest.mark.parametrize("competing", [False, True])
def test_the_auc_and_the_brier_score_are_scores_at_every_horizon(competing):
    frame = PATIENTS.copy()
    if competing:
        frame.loc[(frame.index % 5 == 0) & (frame["status"] == 1), "status"] = 2
    theirs = in_r(
        SCORE
        + "lapply(s[c('AUC', 'Brier')], function(x) as.list(x$score[order(model, times), 3:4]))",
        frame,
    )
    ev = rm.evaluate(frame, **OVER_TIME, positive=1, measures=["auc", "brier"])
    for name, of_r in (("auc", theirs["AUC"]), ("brier", theirs["Brier"])):
        ours = ev.metrics[ev.metrics["measure"] == name].sort_values(
            ["model", "horizon"], ascending=[False, True]
        )
        estimates, errors = of_r.values()
        assert ours["estimate"].tolist() == pytest.approx(estimates, rel=1e-10)
        assert ours["std_error"].tolist() == pytest.approx(errors, rel=1e-8)


def test_the_integrated_brier_score_is_the_trapezoid_of_scores_with_its_paired_test(validated):
    theirs = in_r(
        SCORE
        + """
        shares <- c(1, 2, 1) / 4
        lapply(c(size_nodes = "size_nodes", full = "full"), function(name) list(
          estimate = sum(shares * s$Brier$score[model == name][order(times), Brier]),
          influence = c(shares %*% matrix(
            s$Brier$iid.decomp[model == name][order(times), IF.Brier], nrow = 3, byrow = TRUE
          ))
        ))
        """,
        PATIENTS,
    )
    root_n = np.sqrt(len(PATIENTS))
    for model, of_r in theirs.items():
        margin = stats.norm.ppf(0.975) * np.std(of_r["influence"], ddof=1) / root_n
        (estimate,) = of_r["estimate"]
        assert validated.value("integrated_brier", model=model) == pytest.approx(
            estimate, rel=1e-10
        )
        limits = validated.interval("integrated_brier", model=model)
        assert limits == pytest.approx((estimate - margin, estimate + margin), rel=1e-8)
    (pair,) = validated.comparisons.query("measure == 'integrated_brier'").itertuples()
    error = np.std(theirs["full"]["influence"] - theirs["size_nodes"]["influence"], ddof=1) / root_n
    assert pair.p_value == pytest.approx(2 * stats.norm.sf(abs(pair.difference) / error), rel=1e-6)


def test_each_horizon_has_what_it_would_have_alone_whatever_their_order():
    given = {"truth": "status", "time": "years", "by": "centre", "threshold": 0.3, "bootstrap": 0}
    risks = {"full": ["full_5", "full_1", "full_3"]}
    together = rm.evaluate(FEW, **given, score=risks, horizon=[5, 1, 3])
    for horizon in HORIZONS:
        alone = rm.evaluate(FEW, **given, score={"full": f"full_{horizon}"}, horizon=horizon)
        own = together.metrics.query("horizon == @horizon").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, alone.metrics)
        for name in ("calibration", "grades", "sizes", "at_thresholds"):
            ours = together.table(name, horizon=horizon).drop(columns="horizon")
            pd.testing.assert_frame_equal(ours, alone.table(name))


def test_a_plain_gate_holds_at_each_horizon_and_brackets_name_one(validated):
    gates = validated.requirements.query("model == 'full'")
    horizons = gates.groupby("requirement", sort=False)["horizon"].agg(
        lambda x: x.dropna().tolist()
    )
    assert horizons.tolist() == [[3], [1, 3, 5], [], [1]]
    for gate in gates.query("requirement == 'c_index>=0.675'").itertuples():
        assert gate.met == (validated.value("c_index", model="full", horizon=gate.horizon) >= 0.675)
    assert not gates["met"].all()


def test_a_figure_must_be_asked_for_at_one_of_the_horizons(validated):
    with pytest.raises(rm.InputError, match="Say which horizon: 1, 3, 5"):
        validated.value("auc", model="full")
    with pytest.raises(rm.InputError, match=r"no horizon .*2"):
        validated.value("auc", model="full", horizon=2)
    assert validated.to_dict()["full/auc.horizon_3"] == validated.value(
        "auc", model="full", horizon=3
    )


def test_one_column_only_ranks_at_several_horizons():
    ev = rm.evaluate(FEW, **OVER_TIME | {"score": "full_3"})
    assert not {"brier", "oe_ratio", "integrated_brier"} & set(ev.metrics["measure"])
    assert ev.metrics.query("measure == 'auc'")["horizon"].tolist() == [1, 3, 5]
    assert "scores_not_probabilities" in [finding.code for finding in ev.findings]


def test_a_matrix_is_one_models_risks_beside_series_with_any_index():
    rows = FEW[::-1]
    risks = rows[OVER_TIME["score"]["full"]].to_numpy()
    ev = rm.evaluate(truth=rows["status"], time=rows["years"], score=risks, horizon=HORIZONS)
    expected = rm.evaluate(FEW, **OVER_TIME).value("integrated_brier", model="full")
    assert ev.value("integrated_brier") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"score": {"full": ["full_1", "full_3"]}}, "2 columns, for 3 horizons"),
        ({"horizon": [1, 3, 3]}, "twice"),
        ({"horizon": [5, 3, 1]}, "falls from one horizon to a later one"),
        ({"horizon": [1, 3, 50]}, "beyond the horizon of 50"),
        ({"require": "auc[2]>0.5"}, "no horizon"),
        ({"require": "integrated_brier[3]<0.5"}, "all the horizons together"),
    ],
)
def test_what_cannot_be_meant_is_refused(arguments, words):
    with pytest.raises(rm.InputError, match=words):
        rm.evaluate(FEW, **OVER_TIME | arguments)


def test_page_one_has_each_horizon_with_its_own_light_and_the_saved_file_gives_the_same(
    validated, tmp_path
):
    html = html_of(validated, tmp_path)
    rows = table(html.select_one("#summary"), "Horizon")
    assert [row["Horizon"] for row in rows] == ["1 year", "", "3 years", "", "5 years", ""]
    failing = validated.requirements.query("not met")
    assert len(html.select("#summary td.red")) == len(failing)
    assert "Requirements not met: each model misses at least one." in words_of(
        html.select_one(".verdict")
    )
    titles = [title.text for title in html.select("#summary figcaption .title")]
    assert titles == ["AUC over time.", "Brier score over time."]
    rm.write_report(validated, tmp_path / "saved.json")
    assert html_of(rm.load(tmp_path / "saved.json"), tmp_path) == html


def test_the_chart_over_time_has_the_figures(validated):
    line, _ = validated.plot("over_time", measure="brier").get_lines()
    expected = [validated.value("brier", model="size_nodes", horizon=h) for h in HORIZONS]
    assert list(line.get_ydata()) == expected


def test_r_checks_every_horizon_from_a_settings_file(tmp_path):
    FEW.to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "run.toml").write_text(
        'truth = "status"\ntime = "years"\nhorizon = [1, 5]\n'
        'score = {full = ["full_1", "full_5"]}\n'
    )
    command = f"report {tmp_path}/rows.csv --config {tmp_path}/run.toml -o {tmp_path}/out.json"
    assert main(command.split()) == 0
    ev = rm.load(tmp_path / "out.json")
    assert_no_mismatch(ev)
    checks = ev.parity.table.query("status == 'match'")
    assert checks.query("measure == 'auc' and part == 'estimate'")["horizon"].tolist() == [1, 5]
    assert {"script", "integrated_brier"} <= set(checks["measure"])
