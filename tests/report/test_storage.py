"""Saved evaluations: they open whole, in every later release, and only as R checked them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.private import detail_tables, record_of, to_json
from tests.support.reports import html_of
from tests.support.samples import TASKS, rows

STORED = sorted(Path(__file__).with_name("stored").glob("*.json"))


@pytest.fixture(scope="module")
def checked():
    arguments = {"require": ["auc>=0.99"], "bootstrap": 0, "check_r": True}
    return to_json(record_of(rm.evaluate(rows(), **TASKS["binary"], **arguments)))


def refuse(constant):
    raise AssertionError(f"bare {constant}")


@pytest.mark.parametrize("task", TASKS)
def test_json_is_strict_and_gives_the_same_evaluation_and_report(task, tmp_path):
    ev = rm.evaluate(rows(), **TASKS[task], fold="fold", bootstrap=20, check_r=task != "binary")
    rm.write_report(ev, tmp_path / "saved.json", title="Kept")
    content = json.loads((tmp_path / "saved.json").read_text(), parse_constant=refuse)
    assert content["format_version"] == 4
    again = rm.load(tmp_path / "saved.json")
    for name in ("metrics", "comparisons", "requirements"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(ev, name), check_exact=True)
    for name in detail_tables():
        pd.testing.assert_frame_equal(again.table(name), ev.table(name), check_exact=True)
    assert html_of(again, tmp_path) == html_of(ev, tmp_path, title="Kept")


def test_an_infinite_threshold_survives_json(tmp_path):
    costs = {(0, 1): 100, (1, 0): 1}
    ev = rm.evaluate(truth=[0, 1, 0], score=[0.9, 0.5, 0.1], costs=costs, bootstrap=0)
    rm.write_report(ev, tmp_path / "saved.json")
    json.loads((tmp_path / "saved.json").read_text(), parse_constant=refuse)
    assert rm.load(tmp_path / "saved.json").table("thresholds")["threshold"].max() == float("inf")


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_what_a_release_stored_opens_whole(path, tmp_path):
    """These files are never regenerated; a new format version adds its own."""
    ev = rm.load(path)
    assert "R agrees" in html_of(ev, tmp_path).text
    rm.write_report(ev, tmp_path / "again.json")
    assert_contains(*(json.loads(each.read_text()) for each in (tmp_path / "again.json", path)))


def assert_contains(new, old):
    if isinstance(old, dict):
        # Version 4 has the two lists of `setup` in its roster and its small parts.
        for key in old.keys() - {"format_version", "left_out", "few_subjects"}:
            assert_contains(new[key], old[key])
    elif isinstance(old, list) and old and isinstance(old[0], dict):
        for new_item, old_item in zip(new, old, strict=True):
            assert_contains(new_item, old_item)
    else:
        assert new == old


def test_there_are_stored_files_for_each_task():
    assert {rm.load(path).task for path in STORED} == {*TASKS, "survival"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda text: text.replace('"format_version":4', '"format_version":5'),
            "version 5.*Upgrade",
        ),
        (lambda text: text[:200], "not one whole JSON document"),
        (lambda text: text.replace('"metrics":', '"other":'), "is damaged"),
        (lambda _: "[1]", "not an evaluation"),
    ],
)
def test_other_json_is_refused_by_name(checked, change, message, tmp_path):
    path = tmp_path / "saved.json"
    path.write_text(change(checked))
    with pytest.raises(rm.InputError, match=f"saved.json .*{message}"):
        rm.load(path)


def loaded(content, folder):
    (folder / "saved.json").write_text(json.dumps(content))
    return rm.load(folder / "saved.json")


def edit(content, keys, change):
    for key in keys[:-1]:
        content = content[key]
    content[keys[-1]] = change(content[keys[-1]])


@pytest.mark.parametrize(
    ("keys", "change"),
    [
        (("metrics", "estimate", 0), lambda value: value + 1e-9),
        (("metrics", "low", 0), lambda value: value + 0.01),
        (("metrics", "high", 0), lambda value: value - 0.01),
        (("metrics", "model", 0), lambda _: "q"),
        (("comparisons", "p_value", 0), lambda value: value / 2),
        (("tables", "curves", "sensitivity", 3), lambda value: value + 0.1),
        (("parity", "table", "r", 0), lambda value: value + 0.1),
        (("requirements", "met", 0), lambda _: "false"),
        (("requirements", "met", 0), lambda _: True),
        (("requirements", "light", 0), lambda _: "green"),
        (("metrics", "estimate"), lambda values: values[1:]),
        (("metrics", "n", 0), lambda _: "many"),
        (("setup", "models"), lambda _: 3),
        (("setup", "conf_level"), lambda _: [0.95]),
        (("findings",), lambda _: [{"code": 1, "message": None}]),
        (("document", "title"), lambda _: {}),
        (("tables", "confusion", "count", 0), lambda _: "7"),
        (("format_version",), lambda _: "2"),
    ],
)
def test_an_edited_file_is_refused_as_damaged(checked, keys, change, tmp_path):
    content = json.loads(checked)
    assert loaded(content, tmp_path).parity.ok
    edit(content, keys, change)
    with pytest.raises(rm.InputError, match="is damaged"):
        loaded(content, tmp_path)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_an_edited_figure_is_refused_in_every_version(path, tmp_path):
    content = json.loads(path.read_text())
    edit(content, ("metrics", "estimate", 0), lambda value: value * 1.001)
    with pytest.raises(rm.InputError, match=r"damaged.*R checked"):
        loaded(content, tmp_path)


def test_a_file_written_again_with_fifteen_digits_opens(checked, tmp_path):
    content = json.loads(checked, parse_float=lambda text: float(f"{float(text):.15g}"))
    assert loaded(content, tmp_path).parity.ok


def test_a_column_that_is_absent_or_unknown_does_no_harm(checked, tmp_path):
    content = json.loads(checked)
    content["metrics"]["from_a_later_release"] = content["metrics"].pop("caution")
    assert loaded(content, tmp_path).metrics["caution"].isna().all()


def test_version_1_keeps_its_verdict_and_gains_sources():
    parity = rm.load(Path(__file__).with_name("stored") / "version1_binary.json").parity
    assert str(parity).startswith("R agrees: R checked the rows as we read them.")
    assert "That concerns the intervals or tests of scaled Brier score" in str(parity)
    sources = parity.table.query("part == 'estimate'").groupby("measure")["source"].first()
    assert list(sources[["accuracy", "auc", "mcc"]]) == ["caret", "ROCR", "definition"]


def test_a_finding_that_lacks_a_value_of_this_release_keeps_its_words_under_labels(tmp_path):
    frame = rows(400).eval("p = p / 3")
    content = json.loads(to_json(record_of(rm.evaluate(frame, **TASKS["binary"], bootstrap=0))))
    finding = next(each for each in content["findings"] if each["code"] == "miscalibrated")
    del finding["values"]["figure"]
    html = html_of(loaded(content, tmp_path), tmp_path, labels={"p": "New"})
    assert "too low on average" in html.text
