import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbridge_metrics import InputError, caret
from tests.support.live_caret import (
    LABELS,
    TABLE,
    assert_close,
    both,
    factor,
    factor_pairs,
    levels,
    quietly,
    r_table,
    tables,
)

MODES = st.sampled_from(["sens_spec", "prec_recall", "everything"])
PARTS = """list(
  table = unclass(cm$table), classes = rownames(cm$table), positive = cm$positive,
  overall = as.list(cm$overall), by_class = cm$byClass,
  names = if (is.matrix(cm$byClass)) dimnames(cm$byClass) else list(names(cm$byClass)),
  text = paste(capture.output(print(cm)), collapse = "\\n"))"""


def assert_same_matrix(ours, code, **variables):
    if not (answers := both(ours, f"cm <- {code}; {PARTS}", **variables)):
        return
    cm, theirs = answers
    np.testing.assert_array_equal(cm.table, theirs["table"])
    assert list(cm.table.index) == list(cm.table.columns) == list(theirs["classes"])
    assert cm.positive == (None if theirs["positive"] is None else theirs["positive"][0])
    assert list(cm.overall.index) == list(theirs["overall"])
    for name, value in theirs["overall"].items():
        assert_close(cm.overall[name], value, atol=1e-300 if "PValue" in name else 1e-13)
    assert [list(axis) for axis in cm.byClass.axes] == [list(n) for n in theirs["names"]]
    assert_close(cm.byClass, theirs["by_class"])
    text = theirs["text"][0]
    if cm.table.to_numpy().sum() == 6 and cm.overall["AccuracyNull"] == 0.5:  # see docs/caret.md
        text = text.replace("NIR] : 0.3437", "NIR] : 0.3438").replace(
            "R] : 0.01563", "R] : 0.01562"
        )
    assert str(cm) == text


def assert_same_from_table(table, **options):
    assert_same_matrix(
        lambda: caret.confusionMatrix(table, **options),
        f"do.call(caret::confusionMatrix, c(list({TABLE}), options))",
        options=options,
        **r_table(table),
    )


@given(factor_pairs(levels(labels=["", *LABELS])), MODES, st.data())
def test_factors(pair, mode, data):
    predicted, truth = pair
    positive = data.draw(st.sampled_from([None, *truth.categories]))
    dnn = data.draw(st.sampled_from([("Prediction", "Reference"), ("", ""), ("予測", "é")]))
    assert_same_matrix(
        lambda: caret.confusionMatrix(predicted, truth, positive, dnn, mode=mode),
        "caret::confusionMatrix(predicted, truth, positive, dnn, mode = mode)",
        predicted=predicted,
        truth=truth,
        positive=positive,
        dnn=np.array(dnn),
        mode=mode,
    )


@given(tables(levels(2, 2)), MODES, st.data())
def test_two_class_tables(table, mode, data):
    positive = data.draw(st.sampled_from([None, *table.index]))
    prevalence = data.draw(st.sampled_from([None, None, None, 0.0, 1e-6, 0.1, 0.5, 1.0]))
    assert_same_from_table(table, positive=positive, prevalence=prevalence, mode=mode)


@given(tables(levels(3, 16)), MODES)
def test_wide_tables(table, mode):
    assert_same_from_table(table, mode=mode)


@given(tables(levels(3, 5)), MODES, st.data())
def test_a_prevalence_for_each_class(table, mode, data):
    names = data.draw(st.permutations(list(table.index)))
    prevalence = {name: data.draw(st.sampled_from([0.0, 0.001, 0.3, 1.0])) for name in names}
    assert_same_matrix(
        lambda: caret.confusionMatrix(table, prevalence=prevalence, mode=mode),
        f"caret::confusionMatrix({TABLE}, prevalence = unlist(prevalence), mode = mode)",
        prevalence=prevalence,
        mode=mode,
        **r_table(table),
    )


@given(st.sampled_from([16, 32, 64, 80, 160, 800]), st.integers(2, 3), st.integers(0, 2**32))
def test_figures_that_lie_halfway_between_two_printed_values(rows, classes, seed):
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(rows, np.full(classes, 1 / classes), size=classes).T
    names = list("abc"[:classes])
    assert_same_from_table(pd.DataFrame(counts, names, names), mode="everything")


@pytest.mark.parametrize("length", range(50, 58))
def test_a_long_positive_class_wraps(length):
    names = ["w" * length, "b"]
    assert_same_from_table(pd.DataFrame([[3, 1], [2, 5]], names, names), mode="sens_spec")


def test_a_bare_matrix_gets_letters():
    counts = np.arange(900).reshape(30, 30)
    code = "caret::confusionMatrix(counts)"
    assert_same_matrix(lambda: caret.confusionMatrix(counts), code, counts=counts)
    assert_same_matrix(lambda: caret.confusionMatrix(counts.tolist()), code, counts=counts)


def test_a_crosstab_is_a_table_whose_second_argument_is_the_positive_class():
    predicted, truth = factor("aabbb"), factor("ababb")
    table = pd.crosstab(predicted, truth, rownames=["p"], colnames=["t"])
    assert_same_matrix(
        lambda: caret.confusionMatrix(table, "b"),
        'caret::confusionMatrix(table(p, t), "b")',
        p=predicted,
        t=truth,
    )


@pytest.mark.parametrize(
    ("labels", "positive", "in_r"),
    [
        ([0, 1], 1, "1"),
        ([0.0, 1.0], 1, "1"),
        ([False, True], True, "TRUE"),
        (["Yes", "no"], None, None),
        ([10, 9], None, None),
    ],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_plain_labels_are_made_factors(labels, positive, in_r, container):
    predicted, truth = np.array(labels)[[0, 0, 1, 1, 1]], np.array(labels)[[0, 1, 0, 1, 1]]
    assert_same_matrix(
        lambda: caret.confusionMatrix(
            container(predicted.tolist()), container(truth.tolist()), positive
        ),
        "caret::confusionMatrix(factor(predicted), factor(truth), positive)",
        predicted=predicted,
        truth=truth,
        positive=in_r,
    )


def test_iris():
    cm = caret.confusionMatrix([[10, 0, 0], [0, 9, 1], [0, 1, 9]])
    expected = [0.9333333, 0.9, 0.7792646, 0.9918219, 1 / 3, 8.747341e-12, np.nan]
    np.testing.assert_allclose(cm.overall, expected, rtol=1e-6)
    for table, kappa in [
        ([[10, 0, 0], [0, 10, 1], [0, 0, 9]], 0.95),
        ([[10, 0, 0], [0, 9, 2], [0, 1, 8]], 0.85),
    ]:
        assert caret.confusionMatrix(table).overall["Kappa"] == pytest.approx(kappa)


def test_a_rare_disease():
    cm = caret.confusionMatrix([[13, 78], [9, 99_900]])
    names = ["Precision", "Recall", "F1", "Specificity", "Neg Pred Value"]
    expected = [0.1428571, 0.5909091, 0.2300885, 0.9992198, 0.9999099]
    np.testing.assert_allclose(cm.byClass[names], expected, rtol=1e-6)
    names = ["Kappa", "McnemarPValue", "Accuracy", "AccuracyNull"]
    expected = [0.2298156, 3.091159e-13, 0.99913, 0.99978]
    np.testing.assert_allclose(cm.overall[names], expected, rtol=1e-6)


def test_a_million_rows_in_a_thousand_classes():
    truth = np.arange(1_000_000) % 1000
    predicted = np.where(np.arange(1_000_000) < 250_000, (truth + 1) % 1000, truth)
    cm = caret.confusionMatrix(predicted, truth)
    assert_close(cm.byClass["F1"], np.full(1000, 0.75))
    assert "Class: 999" in str(cm)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((list("abc"), list("abb")), {}, 'data has the class "c"'),
        ((list("aa"), list("aa")), {}, "at least two"),
        ((list("ab"), list("abb")), {}, "data has 2 values but reference has 3"),
        ((["", "a"], ["", "a"]), {}, "empty"),
        ((list("ab"),), {}, "reference is missing"),
        ((["yes", "no"], ["yes", "no"], "Yes"), {}, 'Did you mean "yes"'),
        ((list("ab"), list("ab")), {"mode": "all"}, "everything"),
        ((list("ab"), list("ab")), {"dnn": "ab"}, "two names"),
        ((list("ab"), list("ab")), {"prevalence": 10}, "between 0 and 1"),
        ((list("ab"), list("ab")), {"prevalence": [0.1, 0.9]}, "one number"),
        ((list("abc"), list("abc")), {"prevalence": [0.1, 0.1, 0.8]}, "each class"),
        ((list("abc"), list("abc")), {"prevalence": {"a": 0.1, "b": 0.9}}, "each class"),
        (([[1, 2, 3], [4, 5, 6]],), {}, "2 rows and 3 columns"),
        (([[1, -2], [4, 5]],), {}, "negative"),
        (([[1, 2], [4]],), {}, "missing count"),
        (([[1, 2], [4, 5]], "A", 0.1), {}, "by name"),
        ((np.eye(3)[:, :2], [0, 1, 1]), {}, "3 rows and 2 columns"),
        ((pd.DataFrame(np.eye(2), ["a", "b"], ["b", "a"]),), {}, "same order"),
        ((pd.Categorical([1, "1"]), [1, 1]), {}, "twice"),
        (({"a", "b"}, list("ab")), {}, "not (a )?set"),
        ((np.linspace(0, 1, 50_000),) * 2, {}, "50,000 classes"),
    ],
)
def test_refusals_name_the_cause(arguments, options, message):
    with pytest.raises(InputError, match=message):
        quietly(caret.confusionMatrix, *arguments, **options)
