"""No word is split and nothing overruns, over a seeded range of models, periods and labels."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.reports import html_of, layout_of, table, words_of

WORDS = ["regularised", "boosted", "scorecard", "Northern", "retail", "mortgages", "v2", "pooled"]
GATES = {
    "require": ["auc.low>=0.7", "oe_ratio<=1.1", "calibration_slope>=0.9", "scaled_brier>=0.2"],
    "warn": ["auc>=0.78", "oe_ratio>=0.95", "ks>=0.45", "brier<=0.15"],
}


def labels(rng, count):
    """Names of one length, which is anything from a word to a long identifier."""
    joint, length = rng.choice([" ", "_"]), rng.integers(1, 6)
    return [joint.join([*rng.choice(WORDS, length), str(number)]) for number in range(count)]


def risks(rng, models, periods):
    n = 150 * periods
    logit = rng.normal(-1, 1.2, n)
    rows = pd.DataFrame({"y": rng.random(n) < 1 / (1 + np.exp(-logit))})
    names = labels(rng, models)
    for name in names:
        rows[name] = 1 / (1 + np.exp(-logit - rng.normal(rng.normal(0, 0.2), 0.5, n)))
    rows["period"] = pd.period_range("2020-01", periods=periods, freq="M").astype(str).repeat(150)
    rows["region"] = rng.choice(labels(rng, 3), n)
    gates = {kind: some[: rng.integers(0, 5)] for kind, some in GATES.items()}
    split = "period" if periods > 1 else None
    return rm.evaluate(rows, truth="y", score=names, split=split, by="region", bootstrap=0, **gates)


def classes(rng, models, count):
    names = labels(rng, count)
    truth = rng.choice(names, 40 * count)
    predicted = {
        model: np.where(rng.random(len(truth)) < 0.7, truth, rng.choice(names, len(truth)))
        for model in labels(rng, models)
    }
    return rm.evaluate(truth=truth, predicted=predicted, require="recall[each]>=0.7", bootstrap=0)


def amounts(rng, models, digits):
    truth = rng.gamma(4, 10.0**digits, 300)
    predicted = {model: truth * rng.lognormal(0, 0.2, 300) for model in labels(rng, models)}
    by = rng.choice(labels(rng, 3), 300)
    return rm.evaluate(truth=truth, predicted=predicted, by=by, bootstrap=0)


def case(seed):
    rng = np.random.default_rng(seed)
    make, sizes = [
        (risks, [1, 3, 12, 24]),
        (classes, [3, 5, 8, 14, 30]),
        (risks, [1, 6, 12]),
        (amounts, [0, 3, 6]),
    ][seed % 4]
    ev = make(rng, rng.choice([1, 2, 3, 5, 8]), rng.choice(sizes))
    audience, paper = rng.choice(["neutral", "clinical", "credit"]), rng.choice(["a4", "letter"])
    return ev, {"audience": audience, "paper": paper, "sign_off": True}


@pytest.fixture(scope="module")
def usual_type(tmp_path_factory):
    ev = amounts(np.random.default_rng(0), 1, 0)
    size = layout_of(
        html_of(ev, tmp_path_factory.mktemp("short"), sections=["summary"])
    ).smallest_type
    assert 8 <= size <= 9.5
    return size


def test_the_widest_usual_font_stays_within_the_tables(tmp_path):
    ev, document = case(0)
    html = html_of(ev, tmp_path, **document)
    html.head.append(html.new_tag("style", string='html { font-family: "DejaVu Sans" }'))
    layout = layout_of(html)
    assert layout.clipped == []
    assert layout.last_page_of_summary == 1


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 24))]
)
def test_the_summary_is_one_page_and_no_word_is_split_or_clipped(seed, usual_type, tmp_path):
    ev, document = case(seed)
    layout = layout_of(html_of(ev, tmp_path, **document))
    assert layout.last_page_of_summary == 1
    assert layout.smallest_type == pytest.approx(usual_type)  # which depends on the machine's font
    assert layout.split_words == []
    assert layout.clipped == []
    assert not layout.last_page.startswith("Sign-off")


def test_a_grid_that_does_not_fit_is_summarised_and_follows_in_full(tmp_path):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"y": rng.random(3600) < 0.3, "month": np.arange(3600) % 36 + 1})
    models = {name: rng.random(3600) + 0.3 * rows["y"] for name in "abcdef"}
    ev = rm.evaluate(
        rows.assign(**models),
        truth="y",
        score=[*models],
        split="month",
        require="auc>=0.75",
        measures="auc",
    )
    html = html_of(ev, tmp_path)

    summary = table(html.select_one("#page-one"), "Measure")[0]
    for model in models:
        aucs = [ev.value("auc", model=model, split=month) for month in range(1, 37)]
        missed = sum(auc < 0.75 for auc in aucs)
        assert summary[model] == f"{min(aucs):.3f} to {max(aucs):.3f} not met in {missed} of 36"
    in_full = html.select_one("#page-one + .grid")
    assert len(in_full.select(".light.red")) == (~ev.requirements["met"]).sum()
    assert words_of(in_full).startswith("Table 2.")
    assert layout_of(html_of(ev, tmp_path, sections="summary", sign_off=True)).pages == 1


def test_a_bold_term_is_not_split_to_fill_the_end_of_a_line(tmp_path):
    html = html_of(amounts(np.random.default_rng(0), 1, 0), tmp_path, sections=["summary"])
    for words in range(40, 160):
        paragraph = html.new_tag("p", attrs={"class": "footnotes"})
        term = html.new_tag("strong", string="Integrated Brier score.")
        meanings = html.new_tag("span")
        meanings.extend(["in " * words, term, " The mean squared error."])
        paragraph.extend(["Green means met. ", meanings])
        html.main.append(paragraph)
    assert layout_of(html).split_words == []
