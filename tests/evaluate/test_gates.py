"""Which rows a gate is judged on, and that no label can talk it out of a red light."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support.periods import ENGINES, MONTHS, QUICK, failed, psi_by_tenths, scored, through
from tests.support.private import main
from tests.support.samples import codes


@pytest.mark.parametrize("gate", ["auc>=0.8", "auc@each>=0.8", "auc@latest>=0.8"])
def test_a_label_that_says_train_is_development_rows_wherever_it_sorts(gate):
    split = ["Train_2022"] * 2 + ["Test_2023"] * 2
    ev = rm.evaluate(truth=[0, 1, 0, 1], score=[0.1, 0.9, 0.9, 0.1], split=split, require=gate)
    assert ev.requirements[["split", "value", "met"]].to_numpy().tolist() == [
        ["Test_2023", 0, False]
    ]


@pytest.mark.parametrize(
    "labels",
    [(1, 0), (True, False), ("internal", "external"), ("pre", "post"), ("before", "after")],
)
@pytest.mark.parametrize("as_factor", [False, True])
def test_labels_that_are_neither_named_nor_ordered_are_refused_until_named(labels, as_factor):
    frame = scored(labels, broken=labels[1:]).astype({"set": "category"} if as_factor else {})
    with pytest.raises(rm.InputError, match="Name those rows in development, or pass development="):
        rm.evaluate(frame, **QUICK)
    ev = rm.evaluate(frame, **QUICK, development=[labels[0]], require="auc>=0.8")
    assert list(ev.requirements["split"]) == failed(ev) == [str(labels[1])]
    ev = rm.evaluate(frame, **QUICK, development=False, require="auc>=0.8")
    assert len(ev.requirements) == 2


@pytest.mark.parametrize("label", ["not_train", "train+test", "post-development", "retrained"])
def test_a_label_that_only_mentions_training_is_judged(label):
    ev = rm.evaluate(scored([label, "test"], broken=[label]), **QUICK, require="auc>=0.8")
    assert failed(ev) == [label]


@ENGINES
def test_only_june_fails_and_the_months_come_in_order(engine, tmp_path):
    frame = scored(["Dev", *MONTHS], broken=["Jun-25"]).sample(frac=1, random_state=0)
    ev = through(engine, frame, tmp_path, require=["gini>=0.3", "psi<0.25"])
    assert list(ev.requirements["split"]) == MONTHS * 2
    assert failed(ev) == ["Jun-25"] * 2
    june = frame.query("set == 'Jun-25'")
    assert ev.value("auc") == ev.to_dict()["auc"] == pytest.approx(roc_auc_score(june.y, june.p))


@pytest.mark.parametrize(
    "labels",
    [
        ["Q3 2023", "Q4 2023", "Q1 2024"],
        ["2023-Q4", "2024-Q1"],
        ["4Q23", "1Q24"],
        ["11/2023", "12/2023", "01/2024"],
        ["Nov-24", "Dec-24", "Jan-25"],
        ["September 2024", "Oct 2024", "January 2025"],
        ["13/12/2023", "02/01/2024"],
        ["12/13/2023", "01/02/2024"],
        ["01.12.2023", "01.01.2024", "01.02.2024"],
        ["2023-W50", "2024-W2", "2024-W10"],
        [2022, 2025],
        list(pd.to_datetime(["2023-12-31", "2024-01-31"])),
    ],
    ids=lambda labels: str(labels[0]),
)
def test_the_earliest_period_is_the_baseline_and_is_judged_too(labels):
    frame = scored(labels[::-1], broken=labels[:1])
    ev, names = rm.evaluate(frame, **QUICK, require="auc>=0.8"), list(map(str, labels))
    assert (list(ev.requirements["split"]), failed(ev)) == (names, names[:1])
    first, last = (frame["p"][frame["set"] == labels[at]] for at in (0, -1))
    assert ev.value("psi") == pytest.approx(psi_by_tenths(first, last))
    assert "earliest_is_baseline" in codes(ev)


def test_groups_that_are_months_come_in_order_of_time():
    ev = rm.evaluate(scored(MONTHS), truth="y", score="p", by="set", measures=["auc"])
    assert list(ev.metrics["group"].dropna()) == MONTHS


def test_every_held_out_split_is_judged_unless_the_gate_names_some():
    frame = scored(["train", "validation", "oot"], broken=["oot"])
    gates = {"auc>=0.8": ["oot"], "auc@oot>=0.8": ["oot"], "auc@validation>=0.8": []}
    for gate, expected in gates.items():
        assert failed(rm.evaluate(frame, **QUICK, require=gate)) == expected


@pytest.mark.parametrize("labels", [["north", "south"], ["Validation 2023", "OOT"]])
def test_the_latest_of_splits_in_no_order_is_not_guessed(labels):
    with pytest.raises(rm.InputError, match=r"order in time of .* is not known.*split_order"):
        rm.evaluate(scored(["train", *labels]), **QUICK, require="auc@latest>0")


def test_several_development_splits_are_one_baseline():
    frame = scored([2021, 2022, 2023], broken=[2022])
    ev = assert_matches_r(frame, **QUICK, development=[2021, 2022], require="auc>=0.8")
    assert list(ev.requirements["split"]) == ["2023"]
    before, now = frame.query("set < 2023")["p"], frame.query("set == 2023")["p"]
    assert ev.value("psi") == pytest.approx(psi_by_tenths(before, now))


@pytest.fixture(scope="module")
def challenged():
    frame = scored(["train", "test", "oot"])
    frame["new model"] = scored(["train", "test", "oot"], broken=["oot"])["p"]
    frame["new model"] += np.resize([0.05, -0.05, 0], len(frame)) * frame["p"] * (1 - frame["p"])
    return frame


def test_models_are_compared_within_each_held_out_split(challenged):
    arguments = QUICK | {"score": ["p", "new model"], "by": "sex", "bootstrap": 40}
    gates = ["auc.diff.low>=-0.02", "auc.diff.low@each>=-0.02"]
    ev = assert_matches_r(challenged, **arguments, measures=["auc", "brier"], require=gates)
    places = [(split, group or "") for split, group in failed(ev, "split", "group")]
    assert places == [("oot", ""), ("oot", ""), ("oot", "F"), ("oot", "M")]
    oot = challenged.query("set == 'oot'")
    expected = roc_auc_score(oot.y, oot["new model"]) - roc_auc_score(oot.y, oot.p)
    pairs = ev.comparisons.query("measure == 'auc' and group.isna()").set_index("split")
    assert list(pairs.index) == ["test", "oot", "held_out"]
    assert pairs["difference"]["oot"] == pytest.approx(expected)


def test_a_gate_may_name_its_model_as_to_dict_does(challenged):
    gates = ["p/auc>=0.8", "new_model/auc>=0.8", "new model/auc.diff@test>-0.1"]
    ev = rm.evaluate(challenged, **QUICK | {"score": ["p", "new model"]}, require=gates)
    assert list(ev.requirements["model"]) == ["p", "p", *["new model"] * 3]
    assert failed(ev, "requirement", "split") == [(gates[1], "oot")]
    with pytest.raises(rm.InputError, match='no model "q"'):
        rm.evaluate(challenged, **QUICK, require="q/auc>=0.8")


def test_each_means_every_group_of_every_held_out_split():
    frame = scored(["train", "test", "oot"])
    frame.loc[(frame["set"] == "oot") & (frame["sex"] == "F"), "p"] = 0.3
    for gate in ("auc@each>=0.6", "auc@F>=0.6"):
        ev = rm.evaluate(frame, **QUICK, by="sex", require=gate)
        assert failed(ev, "split", "group") == [("oot", "F")]


@ENGINES
@pytest.mark.parametrize("labels", [["train", "test"], ["train", "validation", "test"]])
@pytest.mark.parametrize("column", ["p", "y"])
def test_a_split_that_lost_every_row_meets_no_gate(labels, column, engine, tmp_path):
    frame = scored(labels)
    frame.loc[frame["set"] == "test", column] = np.nan
    assert failed(through(engine, frame, tmp_path, missing="drop", require="auc@each>=0.8")) == [
        "test"
    ]


@ENGINES
def test_so_does_a_group(engine, tmp_path):
    frame = scored(["test"])
    frame.loc[frame["sex"] == "F", "p"] = np.nan
    ev = through(engine, frame, tmp_path, missing="drop", by="sex", require="auc@each>=0.8")
    assert failed(ev, "group") == [None, "F"]  # the figure of the whole split lacks that group


def test_a_gate_with_nothing_held_out_fails():
    (gate,) = rm.evaluate(scored(["train"]), **QUICK, require="auc>=0.8").requirements.itertuples()
    assert (gate.met, gate.note) == (False, "No held-out rows could be judged.")


@ENGINES
def test_a_month_without_outcomes_is_judged_on_its_psi(engine, tmp_path):
    frame = scored(["Dev", *MONTHS[3:]], broken=["Jun-25"])
    frame.loc[(frame["set"] == "Jun-25") | (frame["set"] == "May-25") & (frame.p > 0.9), "y"] = None
    gates = ["psi@each<0.25", "auc>=0.8", "auc@latest>=0.8"]
    ev = through(engine, frame, tmp_path, missing="drop", require=gates, check_r=True)
    assert failed(ev, "requirement", "split") == [(gates[0], "Jun-25"), (gates[2], "Jun-25")]
    by_month = dict(list(frame.groupby("set")["p"]))
    for month in ("May-25", "Jun-25"):
        expected = psi_by_tenths(by_month["Dev"], by_month[month])
        assert ev.value("psi", split=month) == pytest.approx(expected, abs=1e-12)
    assert ev.parity.ok
    assert "Jun-25" in set(ev.parity.table.query("measure == 'psi' and status == 'match'")["split"])
    assert "outcomes_pending" in codes(ev)
    rm.write_report(ev, [tmp_path / "report.md", tmp_path / "saved.json"])
    assert "pending" in next(
        line
        for line in (tmp_path / "report.md").read_text().splitlines()
        if "| Jun-25" in line[:12]
    )
    assert rm.load(tmp_path / "saved.json").requirements.equals(ev.requirements)


def test_a_month_without_outcomes_before_one_with_them_is_not_pending():
    frame = scored(["Dev", *MONTHS[:3]])
    frame.loc[frame["set"] == "Feb-25", "y"] = None
    assert failed(rm.evaluate(frame, **QUICK, missing="drop", require="auc>=0.8")) == ["Feb-25"]


@ENGINES
def test_each_model_has_its_own_psi(engine, tmp_path):
    frame = scored(["train", "test"]).assign(grade=lambda f: (f["p"] * 4).astype(int))
    frame["q"] = frame["p"] ** np.where(frame["set"] == "test", 4, 1)
    frame["new"] = (frame["q"] * 2).astype(int)
    both = {"score": ["p", "q"], "require": "psi<0.1", "check_r": True}
    ev = through(engine, frame, tmp_path, **both, grade="grade")
    assert ev.value("psi", model="q") == pytest.approx(psi_by_tenths(frame.q[:400], frame.q[400:]))
    assert (failed(ev, "model"), ev.parity.ok) == (["q"], True)
    ev = through(engine, frame, tmp_path, **both, grade={"p": "grade", "q": "new"})
    before, now = pd.crosstab(frame["set"], frame["new"], normalize="index").to_numpy()
    assert ev.value("psi", model="q") == pytest.approx((now - before) @ np.log(now / before))
    assert ev.parity.ok


@pytest.mark.parametrize("design", ["weights", "id"])
def test_the_psis_interval_covers_no_change_under_any_design(design):
    random, covered = np.random.default_rng(0), 0
    for _ in range(60):
        score = random.random(1100)
        if design == "id":
            more = {"id": np.arange(3300) // 3, "score": score.repeat(3)}
        else:
            more = {"weights": random.uniform(0.2, 3, 3300), "score": random.random(3300)}
        split = ["train"] * 3000 + ["test"] * 300
        ev = rm.evaluate(truth=np.arange(3300) % 2, split=split, measures=["psi"], **more)
        covered += ev.interval("psi")[0] == 0
    assert covered >= 55
    assert_matches_r(truth=np.arange(3300) % 2, split=split, measures=["psi"], **more)


def test_every_accessor_means_the_main_split():
    frame = scored(["train", "test", "oot"], broken=["test"])
    for chosen, main_split in ((None, "test"), ("oot", "oot")):
        ev = rm.evaluate(frame, **QUICK, main_split=chosen)
        alone = rm.evaluate(frame[frame["set"] == main_split], truth="y", score="p", bootstrap=0)
        assert ev.value("auc") == ev.to_dict()["auc"] == alone.value("auc")
        assert ev.interval("auc") == alone.interval("auc")
        assert ev.confusion().equals(alone.confusion())
        assert list(ev.table("confusion")["count"]) == list(alone.table("confusion")["count"])
        assert set(ev.table("grades")["split"]) == {main_split}
    assert ev.value("auc", split="all") == pytest.approx(roc_auc_score(frame.y, frame.p))
    assert ev.confusion(split="all").to_numpy().sum() == len(frame)


def test_ids_on_both_sides_get_a_finding():
    frame = scored(["train", "test"])
    assert "ids_in_development" in codes(
        rm.evaluate(frame.assign(i=frame.index % 790), **QUICK, id="i")
    )
    assert "ids_in_development" not in codes(
        rm.evaluate(frame.assign(i=frame.index), **QUICK, id="i")
    )


@pytest.mark.parametrize(
    ("flags", "setting", "status"),
    [
        ("", "", 2),
        ("--development internal", "", 0),
        ("--no-development", "", 1),
        ("", "development = false", 1),
        ("--main-split external", 'development = ["internal"]', 0),
    ],
)
def test_the_command_takes_the_same_choices(flags, setting, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scored(["internal", "external"], broken=["internal"]).to_csv("in.csv")
    (tmp_path / "a.toml").write_text(f'require = ["auc>=0.8"]\nmeasures = ["auc"]\n{setting}')
    command = f"metrics in.csv --truth y --score p --split set --config a.toml {flags}"
    assert main(command.split()) == status


NAMES = st.sampled_from(
    [
        *("test", "Test_2023", "validation", "oot", "external", "internal", "a", "Z", "0", "1"),
        *("2019", "2031", "Jan-25", "Dec-24", "Q1 2024", "wave2", "each", "latest", "all"),
        *("not train", "train and test", "retrained", "F", "a/b"),
    ]
)


@settings(max_examples=150)
@given(st.data())
def test_no_renaming_or_reordering_turns_a_red_gate_green(data):
    """One model fails in one group of one split that is not the development rows."""

    def some(count):
        return data.draw(st.lists(NAMES, min_size=count, max_size=count, unique=True))

    splits, groups, models = some(3), some(2), some(2)
    splits += data.draw(st.sampled_from([[], ["train"], ["Dev"]]))
    frame = scored(splits, n=40).replace({"sex": dict(zip("FM", groups, strict=True))})
    is_bad = (frame["set"] == splits[0]) & (frame["sex"] == groups[0])
    frame = frame.assign(p=frame["y"], q=frame["y"].where(~is_bad, 1 - frame["y"]))
    frame = frame.sample(frac=1, random_state=data.draw(st.integers(0, 99)))
    if data.draw(st.booleans()):
        frame["set"] = pd.Categorical(frame["set"], data.draw(st.permutations(splits)))
    score = dict(data.draw(st.permutations(list(zip(models, "pq", strict=True)))))
    gate = data.draw(st.sampled_from(["auc>=0.9", "auc@each>=0.4", "brier@each<0.9"]))
    arguments = QUICK | {"score": score, "by": "sex", "measures": ["auc"], "require": gate}
    try:
        ev = rm.evaluate(frame, **arguments)
    except rm.InputError:
        ev = rm.evaluate(frame, **arguments, development=False)
    assert set(failed(ev, "model", "split")) == {(models[1], splits[0])}


def test_without_ids_a_stacked_model_that_lacks_a_split_lets_no_model_pass(tmp_path):
    parts = scored(["train", "test"]).assign(m="a"), scored(["train"]).assign(m="b")
    ev = rm.evaluate(pd.concat(parts), **QUICK, model="m", require="auc>0.5")
    assert failed(ev, "model", "split") == [("a", "test"), ("b", "test")]
    assert np.isnan(ev.requirements["value"][1])
    rm.write_report(ev, tmp_path / "report.html")


def test_a_date_names_its_split_without_a_time():
    frame = scored(pd.to_datetime(["2024-02-01", "2023-12-01"]))
    ev = rm.evaluate(frame, **QUICK, development="2023-12-01", require="auc@2024-02-01>0.5")
    assert list(ev.requirements["met"]) == [True]
