"""A port that cannot be equal row by row is equivalent only within margins that it meets."""

import numpy as np
import pytest
from scipy import special
from sklearn.ensemble import RandomForestClassifier

from tests.support.private import _r
from tests.support.scripts import GLM, LM, PIMA, causes, in_r, port

pytestmark = pytest.mark.usefixtures("one_r")


def test_margins_judge_the_ports_own_decisions(verify):
    code = f"{GLM}\ntable(p > 0.3, y)"
    given = port(GLM, "p^1.001") | {"within": {"sensitivity": 0.05}}
    assert verify(code, given | {"threshold": 0.3}).status == "equivalent"
    result = verify(code, given | {"threshold": 0.9})
    changed = in_r(GLM, "sum((p > 0.3) != (p^1.001 >= 0.9))")[0]
    assert (result.status, f"cut at 0.3: {changed} of 332" in str(result)) == ("differs", True)
    assert verify(code, given | {"within": {"auc": 1e-9}}).status == "equivalent"


def test_a_forest_is_equivalent_only_within_margins_that_its_intervals_meet(verify):
    code = f"""{PIMA}fit <- randomForest::randomForest(type ~ ., train)
        p <- predict(fit, test, type = "prob")[, "Yes"]
        table(p > 0.3, y)"""
    alone = verify(code)
    x = [name for name in alone.training_rows if name != "type"]
    forest = RandomForestClassifier(500, random_state=0)
    forest.fit(alone.training_rows[x], alone.training_rows.type)
    rows = alone.new_rows.assign(p=forest.predict_proba(alone.new_rows[x])[:, 1])
    given = {"data": rows, "truth": "type", "score": "p", "positive": "Yes"}
    plain = verify(code, given)
    assert (plain.status, causes(plain)) == ("differs", [])

    result = verify(code, given | {"within": {"auc": 0.02, "brier": 0.01}})
    theirs = alone.predictions.score.to_numpy()
    low, high = _r.run(
        "pROC::roc.test(pROC::roc(y, b), pROC::roc(y, a))$conf.int",
        {"y": rows.type.array, "a": theirs, "b": rows.p.to_numpy()},
    )
    assert (result.status, result.ok) == ("equivalent", True)
    assert list(result.margins.loc[0, ["low", "high"]]) == pytest.approx([low, high])
    changed = ((theirs > 0.3) != (rows.p > 0.3)).sum()
    assert f"at a cut-off of 0.3 the class changes in {changed} rows" in str(result)
    assert verify(code, given | {"within": {"auc": 0.9 * max(-low, high)}}).status == "differs"


@pytest.mark.parametrize("kind", ["amounts", "classes", "probabilities", "times"])
def test_margins_hold_for_every_kind_of_prediction(verify, kind):
    noise = np.random.default_rng(0).normal(0, 0.02, 999)
    if kind == "amounts":
        code, given, measure = LM, port(LM), "rmse"
        given["data"]["p"] += noise[:253]
    elif kind == "times":
        code = "test <- survival::gbsg; library(survival)\n"
        code += "p <- predict(coxph(Surv(rfstime, status) ~ nodes + size, test[1:300, ]), test)"
        given, measure = port(code, truth="test$status == 1") | {"time": "t"}, "c_index"
        given["data"] = (
            given["data"].assign(t=in_r(code, "test$rfstime")).eval("p = p + @noise[:686]")
        )
    else:
        code = "made <- predict(MASS::lda(Species ~ Sepal.Length, iris[c(TRUE, FALSE), ]), iris)"
        shares = special.softmax(
            np.log(in_r(code, "made$posterior")) + 5 * noise[:450].reshape(-1, 3), 1
        )
        classes = in_r(code, "iris$Species")
        given = {"truth": classes, "probabilities": shares, "levels": list(classes.categories)}
        measure = "accuracy"
        if kind == "classes":
            given = {"truth": classes, "predicted": classes.categories[shares.argmax(1)]}
    assert verify(code, given | {"within": {measure: 0.2}}).status == "equivalent"
    assert verify(code, given | {"within": {measure: 1e-6}}).status == "differs"
