"""No way of losing rows takes a model, a split or a group out of a gate's sight."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support import cohorts
from tests.support.periods import ENGINES, MONTHS, QUICK, failed, psi_by_tenths, scored, through
from tests.support.private import main
from tests.support.reports import html_of, words_of
from tests.support.samples import codes

GATE = "auc>=0.85"
UNSPLIT = QUICK | {"split": None}


@ENGINES
@pytest.mark.parametrize("argument", ["weights", "counts"])
@pytest.mark.parametrize("gate", [GATE, "auc@latest>=0.85", "auc@held_out>=0.85"])
def test_a_latest_period_without_weight_meets_no_gate(argument, gate, engine, tmp_path):
    frame = scored(MONTHS[:3])
    frame["w"] = (frame["set"] != "Mar-25") * 1
    ev = through(engine, frame, tmp_path, **{argument: "w"}, require=gate)
    assert failed(ev) == ["held_out" if "held_out" in gate else "Mar-25"]
    assert "all_rows_lost" in codes(ev)


def with_a_silent_challenger():
    frame = scored(["test"]).reset_index(names="id")
    return pd.concat([frame.assign(model="champion"), frame.assign(model="challenger", p=np.nan)])


@ENGINES
def test_a_challenger_without_scores_is_named_and_meets_nothing(engine, tmp_path):
    given = {"split": None, "model": "model", "missing": "drop", "require": GATE}
    ev = through(engine, with_a_silent_challenger(), tmp_path, **given)
    assert "challenger" in failed(ev, "model")
    assert any('"challenger"' in finding.message for finding in ev.findings)


def test_verify_does_not_pass_it_either():
    frame = with_a_silent_challenger()
    champion = frame.query("model == 'champion'")
    reported = {"auc": roc_auc_score(champion["y"], champion["p"])}
    given = {"truth": "y", "score": "p", "model": "model", "missing": "drop"}
    assert rm.verify(reported, champion, **given).ok
    assert not rm.verify(reported, frame, **given).ok


@ENGINES
@pytest.mark.parametrize("is_stacked", [False, True])
def test_models_that_lack_different_rows_meet_no_gate(is_stacked, engine, tmp_path):
    frame = scored(["test"])
    worst = (frame["y"] - frame["p"]).abs().nlargest(100).index
    frame["q"] = frame["p"].drop(worst)
    given = {"score": ["p", "q"]}
    if is_stacked:
        frame = frame.melt(["y", "set"], ["p", "q"], "model", "risk")
        given = {"score": "risk", "model": "model"}
    ev = through(engine, frame, tmp_path, **given, missing="drop", require="auc>=0.5")
    assert failed(ev, "model") == ["p", "q"]
    assert "models_lack_different_rows" in codes(ev)


@ENGINES
def test_models_that_lack_the_same_rows_are_judged(engine, tmp_path):
    frame = scored(["test"]).assign(p=lambda rows: rows["p"][20:], q=lambda rows: rows["p"] ** 2)
    ev = through(engine, frame, tmp_path, score=["p", "q"], missing="drop", require=GATE)
    assert ev.requirements["met"].all()


@ENGINES
@pytest.mark.parametrize("argument", ["by", "grade"])
@pytest.mark.parametrize("missing", ["raise", "drop"])
def test_blanks_are_a_group_and_leave_the_overall_figures_alone(
    argument, missing, engine, tmp_path
):
    frame = scored(["test"])
    is_bad = (frame["y"] - frame["p"]).abs() > 0.5
    frame["label"] = frame["sex"].mask(is_bad)
    given = {argument: "label"} | ({"missing": "drop"} if missing == "drop" else {})
    ev = through(engine, frame, tmp_path, split=None, **given, check_r=engine is None)
    assert ev.value("auc") == pytest.approx(roc_auc_score(frame["y"], frame["p"]))
    sizes = ev.table("sizes") if argument == "by" else ev.table("grades")
    labels = sizes["group" if argument == "by" else "grade"]
    assert list(sizes["n"][labels == "(blank)"]) == [is_bad.sum()]
    assert engine or ev.parity.ok


def with_june_pending():
    frame = scored(["Dev", *MONTHS[3:]])
    return frame.assign(y=frame["y"].mask(frame["set"] == "Jun-25"))


@ENGINES
def test_a_period_without_outcomes_is_pending_and_needs_no_option(engine, tmp_path):
    ev = through(engine, with_june_pending(), tmp_path, require=GATE)
    assert list(ev.requirements["light"]) == ["green", "green", "pending"]
    assert ev.requirements["met"].isna().tolist() == [False, False, True]
    page = words_of(html_of(ev, tmp_path, audience="credit").body)
    assert "no outcomes yet for “Jun-25”" in page
    assert "missing values" not in page


def test_it_is_pending_as_a_group_too(tmp_path):
    frame = with_june_pending().query("set != 'Dev'")
    ev = rm.evaluate(frame, **UNSPLIT, by="set", require="auc@each>=0.85")
    assert list(ev.requirements["light"]) == ["green", "green", "green", "pending"]
    page = words_of(html_of(ev, tmp_path).body)
    assert "Jun-25" in page
    assert "small group" not in page


def test_pending_fails_no_run_but_passes_no_gate_that_is_on_it_alone(tmp_path):
    with_june_pending().to_csv(tmp_path / "rows.csv", index=False)
    call = ["metrics", str(tmp_path / "rows.csv"), "--truth=y", "--score=p", "--split=set"]
    assert main([*call, f"--require={GATE}"]) == 0
    assert main([*call, "--require=auc@latest>=0.85"]) == 1


@ENGINES
def test_each_means_the_psi_of_each_group_too(engine, tmp_path):
    frame = scored(["train", "test"], n=2000)
    frame["sex"] = np.where(frame.index % 20 == 0, "F", "M")
    is_moved = (frame["set"] == "test") & (frame["sex"] == "F")
    frame.loc[is_moved, "p"] **= 0.05
    ev = through(engine, frame, tmp_path, by="sex", require="psi@each<0.1")
    assert failed(ev, "group") == ["F"]
    before = frame.query("set == 'train' and sex == 'F'")["p"]
    assert ev.value("psi", group="F") == pytest.approx(psi_by_tenths(before, frame["p"][is_moved]))


def test_a_gate_on_the_precision_means_the_prevalence_that_was_given():
    frame = scored(["test"])
    called = frame["p"] >= 0.5
    assert precision_score(frame["y"], called) > 0.75
    found, left = (recall_score(frame["y"], called, pos_label=label) for label in (1, 0))
    expected = 0.01 * found / (0.01 * found + 0.99 * (1 - left))
    ev = rm.evaluate(frame, **UNSPLIT, threshold=0.5, prevalence=0.01, require="precision>=0.75")
    (gate,) = ev.requirements.itertuples()
    assert (gate.met, gate.measure, gate.value) == (
        False,
        "ppv_at_prevalence",
        pytest.approx(expected),
    )
    with pytest.raises(rm.InputError, match="depends on the prevalence"):
        rm.evaluate(frame, **UNSPLIT, prevalence=0.01, require="f1>=0.5")


def test_a_grade_that_the_baseline_lacks_is_evaluated():
    frame = scored(["train", "test"]).assign(grade=lambda rows: np.where(rows["p"] < 0.5, "A", "B"))
    frame.loc[len(frame) - 1, "grade"] = "Z"
    ev = assert_matches_r(frame, **QUICK, grade="grade")
    assert list(ev.table("grades", split="test").query("grade == 'Z'")["n"]) == [1]


def of_few_subjects(random, subjects):
    """Each has ten rows that are much alike. The population's AUC is Φ(1.2 / √2)."""
    subject = np.repeat(np.arange(subjects), 10)
    own, shared = random.normal(size=(2, 2, len(subject)))
    risk, noise = 0.9**0.5 * shared[:, subject] + 0.1**0.5 * own
    return {"truth": risk > 0, "score": 1.2 * (risk > 0) + noise, "id": subject}


@pytest.mark.parametrize(("subjects", "most_met"), [(6, 0), (20, 0.03), (40, 0.03)])
def test_with_few_subjects_a_gate_on_a_limit_is_seldom_wrongly_met(subjects, most_met):
    random, gate = np.random.default_rng(0), f"auc.low>={special.ndtr(1.2 / 2**0.5)}"
    given = {"levels": [False, True], "positive": True, "measures": ["auc"], "require": gate}
    samples = (of_few_subjects(random, subjects) for _ in range(300))
    met = [rm.evaluate(**rows, **given).requirements["met"][0] for rows in samples]
    assert np.mean(met) <= most_met


@pytest.mark.parametrize("events", [3, 50, 200])
def test_the_lower_limit_of_the_ks_allows_for_the_choice_of_the_best_cutoff(events):
    random, truth = np.random.default_rng(0), np.arange(events + 400) < events
    gate = f"ks.low>={2 * special.ndtr(0.5) - 1}"  # of two normals that are 1 apart
    scores = (truth + random.normal(size=len(truth)) for _ in range(200))
    judged = (rm.evaluate(truth=truth, score=s, measures=["ks"], require=gate) for s in scores)
    assert np.mean([ev.requirements["met"][0] for ev in judged]) <= 0.03


def test_that_limit_is_above_0_just_where_the_kolmogorov_smirnov_test_rejects():
    frame = scored(["test"])
    ev = assert_matches_r(frame, **UNSPLIT, measures=["ks"])
    events, others = frame["y"].sum(), (1 - frame["y"]).sum()
    critical = special.kolmogi(0.05) * (1 / events + 1 / others) ** 0.5
    assert ev.value("ks") - ev.interval("ks")[0] == pytest.approx(critical, rel=1e-4)


def test_a_period_that_was_not_followed_to_the_horizon_meets_no_gate():
    full = cohorts.cohort(400)
    short = full.assign(
        status=full["status"] * (full["time"] <= 1), time=full["time"].clip(upper=1)
    )
    frame = pd.concat([full.assign(year=2019), short.assign(year=2024)])
    ev = cohorts.evaluate(frame, split="year", require="c_index>=0.5")
    assert failed(ev) == ["2024"]
    assert "followed beyond the horizon" in ev.requirements["note"][1]


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_figure_cannot_pass_by_leaving_out_certain_risks_that_were_wrong(outcome):
    frame = pd.concat([scored(["test"]), pd.DataFrame({"y": [outcome] * 20, "p": 0.0})])
    ev = rm.evaluate(frame, **UNSPLIT, require=["emax<0.5", "calibration_slope>=0.5"])
    assert list(ev.requirements["met"]) == [outcome == 0] * 2


@ENGINES
def test_without_ids_a_model_that_has_fewer_rows_meets_no_gate(engine, tmp_path):
    frame = scored(["test"])
    easy = frame[(frame["y"] - frame["p"]).abs() < 0.5]
    stacked = pd.concat([frame.assign(model="a"), easy.assign(model="b")])
    ev = through(engine, stacked, tmp_path, split=None, model="model", require="auc>=0.5")
    assert failed(ev, "model") == ["a", "b"]
    page = words_of(html_of(ev, tmp_path).find(id="page-one"))
    assert "on different rows" in page
    assert all(f"n = {len(rows)}" in page for rows in (frame, easy))


def test_with_ids_models_may_have_cases_of_their_own():
    frame = scored(["test"]).reset_index(names="id")
    frame["model"] = np.where(frame["id"] < 150, "retail", "corporate")
    ev = rm.evaluate(frame, **UNSPLIT, model="model", id="id", require=GATE)
    assert ev.requirements["met"].all()


@pytest.mark.parametrize("is_lazy", [False, True])
def test_an_engine_refuses_row_numbers_that_show_repeats(is_lazy, tmp_path):
    once = scored(["test"]).reset_index(names="rowIndex")

    def evaluated(frame):
        if is_lazy:
            return rm.evaluate(pl.from_pandas(frame).lazy(), **UNSPLIT)
        return through("duckdb", frame, tmp_path, split=None)

    assert evaluated(once).value("auc") == pytest.approx(roc_auc_score(once["y"], once["p"]))
    with pytest.raises(rm.InputError, match='"rowIndex" shows that cases occur several times'):
        evaluated(pd.concat([once] * 2))


def test_with_too_few_subjects_it_cannot_be_met_and_says_why():
    gates = ["auc.low>=0", "auc>=0"]
    ev = rm.evaluate(**of_few_subjects(np.random.default_rng(1), 19), require=gates)
    assert list(ev.requirements["met"]) == [False, True]
    assert "needs at least 20 subjects" in ev.requirements["note"][0]


SPELLINGS = [
    ["2024-11", "2024-12", "2025-01"],
    ["Nov 2024", "Dez 2024", "Jan 2025"],
    ["30/11/2024", "31/12/2024", "31/01/2025"],
    ["Nov", "Dec", "Jan"],
    ["11", "12", "1"],
    ["KW 51", "KW 52", "KW 1"],
    ["M-3", "M-2", "M-1"],
    ["1", "2", "3"],
    ["reference", "calibration", "analysis"],
    ["validation", "test", "oot"],
]


def with_one_bad_part(random):
    """Two models, three periods and two groups, with the gates that one of them makes red."""
    periods = SPELLINGS[random.integers(len(SPELLINGS))]
    frame = scored(periods, n=120).assign(q=lambda rows: rows["p"] ** 2, w=1.0)
    frame["id"] = frame.index
    parts = {
        "model": (frame["id"] >= 0, ["auc>=0.8", "q/auc>=0.8", "auc.diff>=-0.1"]),
        "split": (frame["set"] == periods[-1], ["auc>=0.8", "auc@latest>=0.8", "auc@each>=0.8"]),
        "group": (frame["sex"] == "F", ["auc@each>=0.8", "auc@F>=0.8", "q/auc.low@each>=0.6"]),
    }
    is_bad, gates = parts[random.choice(list(parts))]
    frame.loc[is_bad, "q"] = 1 - frame["q"]
    return frame, is_bad, random.choice(gates), periods


def lose(random, frame, is_bad):
    """Blank one column of the bad rows, or take their weight. Outcomes may instead be pending."""
    column = random.choice(["nothing", "q", "p", "w", "zero", "set", "sex", "id", "y"])
    if column == "zero":
        return frame.assign(w=frame["w"].mask(is_bad, 0)), column
    if column != "nothing":
        frame = frame.assign(**{column: frame[column].mask(is_bad)})
    return frame, column


def saved(random, frame, folder):
    kind = random.choice(["frame", "factor", "csv", "parquet", "feather", "lazy", "duckdb", "json"])
    polars = pl.from_pandas(frame).cast({"set": pl.Categorical, "sex": pl.Categorical})
    if kind in ("frame", "factor"):
        return frame.astype({"set": "category"} if kind == "factor" else {}), {}
    if kind == "lazy":
        return polars.lazy(), {}
    suffix, write = {
        "csv": ("csv", polars.write_csv),
        "duckdb": ("csv", polars.write_csv),
        "parquet": ("parquet", polars.write_parquet),
        "feather": ("feather", polars.write_ipc),
        "json": ("jsonl", polars.write_ndjson),
    }[kind]
    write(folder / f"rows.{suffix}")
    return folder / f"rows.{suffix}", {"engine": "duckdb"} if kind == "duckdb" else {}


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 60))]
)
def test_no_format_order_spelling_or_loss_of_rows_turns_a_red_gate_green(seed, tmp_path):
    random, judged = np.random.default_rng(seed), 0
    for _ in range(25):
        frame, is_bad, gate, periods = with_one_bad_part(random)
        given = QUICK | {"score": ["p", "q"], "by": "sex", "weights": "w", "measures": ["auc"]}
        given |= {"require": gate, "missing": "drop", "development": False}
        assert "red" in set(rm.evaluate(frame, **given, split_order=periods).requirements["light"])

        frame, lost = lose(random, frame, is_bad)
        frame = [frame, frame[::-1], frame.sample(frac=1, random_state=random)][random.integers(3)]
        if random.random() < 0.4:
            frame = frame.melt(["y", "set", "sex", "w", "id"], ["p", "q"], "model", "risk")
            given |= {"score": "risk", "model": "model"}
        data, options = saved(random, frame, tmp_path)
        if not (options or isinstance(data, pl.LazyFrame)) and random.random() < 0.5:
            given["id"] = "id"
        try:
            lights = set(rm.evaluate(data, **given, **options).requirements["light"])
        except rm.InputError:
            continue
        judged += 1
        assert "red" in lights or (lost == "y" and "pending" in lights), (
            gate,
            periods,
            lost,
            given,
        )
    assert judged >= 10


def test_a_gate_on_a_group_is_not_met_where_its_labels_are_blank():
    frame = scored(MONTHS)
    frame.loc[frame["set"] == "Jun-25", "sex"] = None
    assert failed(rm.evaluate(frame, **QUICK, by="sex", require="auc@F>=0.7")) == ["Jun-25"]


def test_the_psi_of_the_held_out_rows_does_not_pass_over_a_pending_period():
    frame = scored(["train", *MONTHS], broken=["Jun-25"])
    frame.loc[frame["set"] == "Jun-25", "y"] = np.nan
    assert failed(rm.evaluate(frame, **QUICK, require="psi@held_out<0.1")) == ["Jun-25"]


def test_the_psi_of_one_band_is_undefined():
    frame = scored(MONTHS[:2], broken=MONTHS[1:2]).assign(grade=None)
    ev = assert_matches_r(frame, **QUICK, grade="grade", require="psi<0.1")
    assert (failed(ev), np.isnan(ev.value("psi"))) == (["Feb-25"], True)


@ENGINES
def test_scores_that_a_pending_period_lacks_are_counted_and_fail_its_psi(engine, tmp_path):
    frame = scored(MONTHS[:3]).reset_index(drop=True)
    is_newest = frame["set"] == "Mar-25"
    frame["y"] = frame["y"].mask(is_newest)
    is_lost = is_newest & (frame.index % 3 == 0)
    given = {"missing": "drop", "require": "psi<1", "measures": None}
    assert failed(through(engine, frame, tmp_path, **given)) == []
    ev = through(engine, frame.assign(p=frame["p"].mask(is_lost)), tmp_path, **given)
    assert failed(ev) == ["Mar-25"]
    assert f'{is_lost.sum()} rows of "Mar-25" left out' in " ".join(map(str, ev.findings))


def test_losing_the_events_that_a_model_missed_meets_no_gate():
    frame = scored(["test"])
    is_missed = (frame["y"] == 1) & (frame["p"] < frame["p"][frame["y"] == 1].median())
    given = QUICK | {"missing": "drop", "require": "auc>=0.5"}
    ev = rm.evaluate(frame.assign(p=frame["p"].mask(is_missed)), **given)
    assert failed(ev) == ["test"]
    assert ev.findings[0].code == "dropped_rows_differ"
    at_random = frame.assign(p=frame["p"].mask(np.arange(len(frame)) % 10 == 0))
    assert failed(rm.evaluate(at_random, **given)) == []
