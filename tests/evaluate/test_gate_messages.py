"""Gates that are missed or refused say so in words that can be acted on."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.samples import PIMA_ROWS, RISKS, messages, quarters


def test_scikit_learns_name_for_an_average_is_answered_with_ours():
    with pytest.raises(rm.InputError, match=r"as in f1\.macro"):
        rm.evaluate(truth=[*"abc"], predicted=[*"abb"], require="f1_macro>0.5")


def test_rows_of_zero_weight_cannot_earn_a_pass():
    is_missed = (PIMA_ROWS["diabetes"] == "Yes") & (PIMA_ROWS["glm"] < 0.5)
    given = {**RISKS, "score": "glm", "weights": "w", "require": "auc>=0.9"}
    ev = rm.evaluate(PIMA_ROWS.assign(w=np.where(is_missed, 0, 1)), **given)
    assert ev.value("auc") > 0.9
    assert not ev.requirements["met"].any()
    assert "100% of them" in messages(ev, "dropped_rows_differ")[0]

    by_chance = PIMA_ROWS.assign(w=np.arange(532) % 10 > 0).astype({"w": float})
    assert rm.evaluate(by_chance, **given | {"require": "auc>=0.8"}).requirements["met"].all()


def test_a_printed_result_names_every_requirement_that_is_missed():
    require = ["auc>=0.99", "brier@2025Q4<=0.001"]
    ev = rm.evaluate(
        quarters("abc"), truth="bad", score=list("abc"), split="period", require=require
    )
    assert "brier@2025Q4<=0.001 is NOT met" in str(ev)


def test_a_difference_names_no_average_that_its_measure_lacks():
    amounts = {"truth": "glm", "predicted": {"a": "knn", "b": "glm"}}
    with pytest.raises(rm.InputError, match="no other average"):
        rm.evaluate(PIMA_ROWS, **amounts, require="rmse.macro.diff<=1")
    with pytest.raises(rm.InputError, match="no other average"):
        rm.evaluate(PIMA_ROWS, **RISKS, score=["glm", "knn"], require="auc.macro.diff>=0")


def test_the_order_of_long_rows_cannot_turn_a_difference_round():
    long = PIMA_ROWS.reset_index().melt(["index", "diabetes"], ["glm", "knn"], "model", "risk")
    given = {**RISKS, "score": "risk", "model": "model", "id": "index"}
    with pytest.raises(rm.InputError, match=r"as in new/auc\.diff>=0"):
        rm.evaluate(long, **given, require="auc.diff>=0")
    assert not rm.evaluate(long, **given, require="knn/auc.diff>=0").requirements["met"].any()
    with pytest.raises(rm.InputError, match="knn"):
        rm.evaluate(long[::-1], **given, require="knn/auc.diff>=0")


def test_a_wider_limit_is_not_named_where_it_would_be_the_easier_one():
    ev = rm.evaluate(
        PIMA_ROWS[:18], truth="glm", predicted="knn", require=["r2.low<=0.99", "r2.low>=-99"]
    )
    easier, stricter = ev.requirements["note"]
    assert pd.isna(easier)
    assert "twice as far" in stricter


def test_dropping_just_the_four_largest_outcomes_meets_no_gate():
    truth = np.arange(200) ** 2 / 7
    given = {"truth": truth, "missing": "drop", "require": "rmse<=2"}
    ev = rm.evaluate(predicted=np.where(truth < truth[-4], truth + 1, np.nan), **given)
    assert not ev.requirements["met"].any()
    ev = rm.evaluate(predicted=np.where(np.arange(200) % 50 == 20, np.nan, truth + 1), **given)
    assert ev.requirements["met"].all()
