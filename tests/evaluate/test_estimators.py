"""`estimator` and `cv`, against what scikit-learn itself gives."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import rbridge_metrics as rm

FEATURES = ["age", "dose"]
YES = {"truth": "outcome", "positive": "yes"}


@pytest.fixture
def rows():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame({"age": rng.normal(size=240), "dose": rng.normal(size=240)})
    is_event = frame.age + 0.5 * frame.dose + rng.logistic(size=240) > 0.4
    frame["outcome"] = np.where(is_event, "yes", "no")
    return frame.set_axis(rng.permutation(240) + 1000)


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression())


def codes(ev):
    return [finding.code for finding in ev.findings]


def report_of(ev, tmp_path):
    rm.write_report(ev, tmp_path / "report.md")
    return " ".join((tmp_path / "report.md").read_text().split())


class Spy(ClassifierMixin, BaseEstimator):
    """Notes what it is fitted to and tested on."""

    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.classes_, self.rows_ = np.unique(y), X
        return self

    def predict(self, X):
        Spy.seen.append((self.rows_, X))
        return np.resize(self.classes_, len(X))


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


def test_a_fitted_pipeline_gets_the_columns_it_was_fitted_to_in_their_order(rows):
    model = logistic().fit(rows[["dose", "age"]][:120], rows.outcome[:120])
    new = rows[120:].assign(remark="x")
    ev = rm.evaluate(new, **YES, estimator=model)
    risk = model.predict_proba(new[["dose", "age"]])[:, 1]
    assert ev.value("auc") == pytest.approx(metrics.roc_auc_score(new.outcome, risk))
    assert ev.value("brier") == pytest.approx(np.mean((risk - (new.outcome == "yes")) ** 2))
    assert ev.value("accuracy") == pytest.approx(model.score(new[["dose", "age"]], new.outcome))


def test_the_first_class_may_be_the_event(rows):
    model = logistic().fit(rows[FEATURES], rows.outcome)
    ev = rm.evaluate(rows, truth="outcome", positive="no", estimator=model)
    called = model.predict(rows[FEATURES])
    assert ev.value("auc") > 0.7
    recall = metrics.recall_score(rows.outcome, called, pos_label="no")
    assert ev.value("sensitivity") == pytest.approx(recall)


def test_a_classifier_with_its_own_cut_off_keeps_its_classes(rows):
    model = model_selection.FixedThresholdClassifier(logistic(), threshold=0.2)
    model.fit(rows[FEATURES], rows.outcome)
    ev = rm.evaluate(rows, **YES, estimator=model)
    assert ev.value("accuracy") == pytest.approx(model.score(rows[FEATURES], rows.outcome))
    cut = rm.evaluate(rows, **YES, estimator=model, threshold=0.7)
    is_called = model.predict_proba(rows[FEATURES])[:, 1] >= 0.7
    assert cut.value("accuracy") == pytest.approx(np.mean(is_called == (rows.outcome == "yes")))


def test_a_margin_ranks_and_is_no_probability(rows):
    model = LinearSVC().fit(rows[FEATURES], rows.outcome)
    ev = rm.evaluate(rows, **YES, estimator=model)
    margin = model.decision_function(rows[FEATURES])
    assert ev.value("auc") == pytest.approx(metrics.roc_auc_score(rows.outcome, margin))
    assert ev.value("accuracy") == pytest.approx(model.score(rows[FEATURES], rows.outcome))
    assert "brier" not in set(ev.metrics.measure)


def test_a_decision_function_alone_will_do(rows):
    class ByAge:
        classes_ = np.array(["no", "yes"])

        def decision_function(self, X):
            return X.age.to_numpy()

    ev = rm.evaluate(rows, **YES, estimator=ByAge())
    assert ev.value("auc") == pytest.approx(metrics.roc_auc_score(rows.outcome, rows.age))


def test_anything_with_predict_will_do(rows):
    class Doubling:
        def predict(self, X):
            return 2 * X["age"]

    ev = rm.evaluate(rows[FEATURES], truth="dose", estimator=Doubling())
    assert ev.value("mae") == pytest.approx(np.abs(rows.dose - 2 * rows.age).mean())


def test_cross_validation_gives_scikit_learns_pooled_figures_and_folds(rows):
    models = {"logistic": logistic(), "knn": KNeighborsClassifier(9)}
    ev = rm.evaluate(rows, **YES, estimator=models, cv=5)
    X, y = rows[FEATURES], rows.outcome
    for name, model in models.items():
        risk = model_selection.cross_val_predict(model, X, y, cv=5, method="predict_proba")[:, 1]
        assert ev.value("auc", model=name) == pytest.approx(metrics.roc_auc_score(y, risk))
        by_fold = model_selection.cross_val_score(model, X, y, cv=5, scoring="roc_auc")
        ours = ev.metrics.query("model == @name and measure == 'auc' and scope == 'fold'")
        assert ours.estimate.tolist() == pytest.approx(by_fold)
        assert not hasattr(model, "classes_")
    assert len(ev.comparisons)


def test_all_estimators_share_the_folds_of_a_splitter_without_a_seed(rows, seen):
    splitter = model_selection.KFold(3, shuffle=True)
    rm.evaluate(rows, **YES, estimator={"a": Spy(), "b": Spy()}, cv=splitter)
    tested = [list(test.index) for _, test in seen]
    assert tested[:3] == tested[3:]


def test_matrices_and_many_classes():
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=500)
    ev = rm.evaluate(X, truth=y, estimator=model, cv=4)
    probabilities = model_selection.cross_val_predict(model, X, y, cv=4, method="predict_proba")
    assert ev.value("log_loss") == pytest.approx(metrics.log_loss(y, probabilities))
    assert ev.value("accuracy") == pytest.approx(np.mean(probabilities.argmax(axis=1) == y))


def test_a_regressor_of_whole_numbers_is_a_regression(rows):
    y = (rows.dose > 0).astype(int) + (rows.age > 0)
    ev = rm.evaluate(rows[FEATURES], truth=y, estimator=LinearRegression(), cv=3)
    fitted = model_selection.cross_val_predict(LinearRegression(), rows[FEATURES], y, cv=3)
    assert ev.value("rmse") == pytest.approx(np.sqrt(np.mean((fitted - y) ** 2)))


def test_repeats_do_not_narrow_the_interval(rows):
    folds = list(model_selection.StratifiedKFold(4).split(rows, rows.outcome))
    once = rm.evaluate(rows, **YES, estimator=logistic(), cv=folds)
    thrice = rm.evaluate(rows, **YES, estimator=logistic(), cv=folds * 3)
    assert thrice.value("auc") == pytest.approx(once.value("auc"))
    assert thrice.interval("auc") == pytest.approx(once.interval("auc"), abs=0.01)


@pytest.mark.parametrize(
    "cv",
    [
        4,
        model_selection.KFold(4, shuffle=True, random_state=1),
        model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1),
        model_selection.GroupKFold(3),
    ],
)
def test_a_subject_stays_in_one_fold(rows, seen, cv):
    rows["patient"] = np.arange(240) % 60
    rm.evaluate(rows, **YES, id="patient", estimator=Spy(), cv=cv)
    assert seen
    for train, test in seen:
        assert not set(rows.patient[train.index]) & set(rows.patient[test.index])


def test_folds_that_part_a_subject_or_test_training_rows_are_refused(rows):
    rows["patient"] = np.arange(240) % 60
    halves = [(np.arange(120), np.arange(120, 240))]
    with pytest.raises(rm.InputError, match="same id"):
        rm.evaluate(rows, **YES, id="patient", estimator=logistic(), cv=halves)
    with pytest.raises(rm.InputError, match="among its training rows"):
        rm.evaluate(rows, **YES, estimator=logistic(), cv=[(np.arange(200), np.arange(150, 240))])


def test_the_truth_and_named_columns_are_no_features(rows, seen):
    rows = rows.assign(site=["a", "b"] * 120, w=1.5, old=0.3, patient=np.arange(240))
    named = {"by": "site", "weights": "w", "score": "old", "id": "patient"}
    ev = rm.evaluate(rows, **YES, **named, estimator=Spy(), cv=2)
    assert {tuple(train) for train, _ in seen} == {tuple(FEATURES)}
    assert set(ev.metrics.model) == {"old", "Spy"}
    assert "not_a_feature" in codes(ev)


def test_a_truth_that_is_given_as_values_is_no_feature_either(rows, seen):
    rm.evaluate(rows, truth=rows.outcome.to_numpy(), positive="yes", estimator=Spy(), cv=2)
    assert {tuple(train) for train, _ in seen} == {tuple(FEATURES)}


def test_a_fitted_estimator_keeps_a_feature_that_is_also_a_group(rows):
    rows["site"] = ["a", "b"] * 120
    coding = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    X = rows[[*FEATURES, "site"]]
    model = make_pipeline(coding, LogisticRegression()).fit(X, rows.outcome)
    ev = rm.evaluate(rows, **YES, by="site", estimator=model)
    risk = model.predict_proba(X)[:, 1]
    assert ev.value("auc") == pytest.approx(metrics.roc_auc_score(rows.outcome, risk))


def test_an_estimator_that_predicts_from_its_outcome_meets_no_gate(rows):
    rows["twin"] = (rows.outcome == "yes").astype(int)
    X, tree = rows[[*FEATURES, "twin"]], DecisionTreeClassifier()
    for given in (
        {"data": rows, **YES, "estimator": tree, "cv": 3},
        {"data": X.to_numpy(), "truth": X.twin.to_numpy(), "estimator": tree, "cv": 3},
        {"data": X, "truth": "twin", "estimator": DecisionTreeClassifier().fit(X, X.twin)},
    ):
        ev = rm.evaluate(**given, require="auc>=0.6")
        assert "truth_is_a_feature" in codes(ev)
        assert not ev.requirements.met.any()
    dropping = make_pipeline(make_column_transformer(("passthrough", FEATURES)), logistic())
    ev = rm.evaluate(X, truth="twin", estimator=dropping.fit(X, X.twin), cv=3, require="auc>=0.6")
    assert ev.requirements.met.all()


def test_dummies_of_the_outcome_are_a_leak_but_a_mark_of_one_class_is_not():
    rng = np.random.default_rng(0)
    kind = pd.Series(rng.choice(list("abcd"), 200))
    X = pd.get_dummies(kind, drop_first=True).assign(noise=rng.normal(size=200))
    given = {"truth": kind, "estimator": DecisionTreeClassifier(), "cv": 3}
    assert "truth_is_a_feature" in codes(rm.evaluate(X, **given))
    assert "truth_is_a_feature" not in codes(rm.evaluate(X[["b", "noise"]], **given))


def test_the_outcome_in_other_units_is_a_leak():
    y = np.random.default_rng(0).gamma(4, size=100)
    X = pd.DataFrame({"fahrenheit": 32 + 1.8 * y})
    ev = rm.evaluate(X, truth=y, estimator=LinearRegression(), cv=3, require="r2>=0.5")
    assert not ev.requirements.met.any()


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        model_selection.TimeSeriesSplit(3),
    ],
)
def test_the_largest_error_has_the_number_of_the_users_row(cv, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2))
    y = X[:, 0] + rng.normal(size=120)
    y[99] += 50
    ev = rm.evaluate(X, truth=y, estimator=LinearRegression(), cv=cv)
    rm.write_report(ev, tmp_path / "report.md")
    assert (tmp_path / "report.md").read_text().count("| row 100 |") == 1


def test_a_constant_model_earns_no_gate_from_differences_between_folds():
    y = np.random.default_rng(0).random(1200) < np.linspace(0.02, 0.95, 1200)
    forward = model_selection.TimeSeriesSplit(5)
    given = {"truth": y, "estimator": DummyClassifier(), "cv": forward, "require": "auc>=0.65"}
    ev = rm.evaluate(np.zeros((1200, 1)), **given)
    assert ev.value("auc") > 0.7
    assert not ev.requirements.met.any()


def test_groups_come_from_a_column_of_row_numbers_or_from_centres_and_reach_a_search(rows, seen):
    rm.evaluate(rows.assign(rowIndex=np.arange(240) % 60), **YES, estimator=Spy(), cv=4)
    rows["site"] = np.arange(240) % 3
    by_site = model_selection.LeaveOneGroupOut()
    rm.evaluate(rows, **YES, pool="site", estimator=Spy(), cv=by_site)
    for groups, (train, test) in zip([60] * 4 + [3] * 3, seen, strict=True):
        of_rows = pd.Series(np.arange(240) % groups, rows.index)
        assert not set(of_rows[train.index]) & set(of_rows[test.index])
    search = model_selection.GridSearchCV(LogisticRegression(), {"C": [1]}, cv=by_site)
    assert rm.evaluate(rows, **YES, pool="site", estimator=search, cv=by_site).value("auc") > 0.6


def test_a_missing_outcome_is_in_no_fold_and_a_missing_feature_is_the_estimators(rows):
    rows.iloc[:7, 2] = None
    rows.iloc[10:20, 0] = np.nan
    model = make_pipeline(SimpleImputer(), LogisticRegression())
    with pytest.raises(rm.InputError, match="7 missing values"):
        rm.evaluate(rows, **YES, estimator=model, cv=3)
    ev = rm.evaluate(rows, **YES, estimator=model, cv=3, missing="drop")
    X, y = rows[FEATURES][7:], rows.outcome[7:].to_numpy(str)
    risk = model_selection.cross_val_predict(model, X, y, cv=3, method="predict_proba")[:, 1]
    assert ev.value("auc") == pytest.approx(metrics.roc_auc_score(y, risk))
    assert "rows_dropped" in codes(ev)


def test_a_file_and_a_polars_frame_give_what_a_frame_does(rows, tmp_path):
    polars = pytest.importorskip("polars")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    X, y = rows[FEATURES], rows.outcome
    risk = model_selection.cross_val_predict(logistic(), X, y, cv=3, method="predict_proba")[:, 1]
    for data in (tmp_path / "rows.csv", polars.read_csv(tmp_path / "rows.csv")):
        ev = rm.evaluate(data, **YES, estimator=logistic(), cv=3)
        assert ev.value("auc") == pytest.approx(metrics.roc_auc_score(y, risk))


@pytest.mark.parametrize(
    ("cv", "sentence"),
    [
        (5, "stratified 5-fold cross-validation."),
        (
            model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
            "2 repeats of 3-fold cross-validation.",
        ),
        (
            model_selection.TimeSeriesSplit(3),
            "3 splits into training and test rows, with the test rows always after the training "
            "rows; 180 of the 240 rows were held out.",
        ),
    ],
)
def test_methods_describes_the_resampling_also_once_saved(rows, tmp_path, cv, sentence):
    rm.write_report(rm.evaluate(rows, **YES, estimator=logistic(), cv=cv), tmp_path / "saved.json")
    text = report_of(rm.load(tmp_path / "saved.json"), tmp_path)
    assert f"Performance was estimated by {sentence}" in text
    assert "without refitting" not in text
    assert "StandardScaler()" in text


def test_r_agrees_on_cross_validated_predictions(rows):
    assert rm.evaluate(rows, **YES, estimator=logistic(), cv=3, check_r=True).parity.ok


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"estimator": LogisticRegression()}, "is not fitted"),
        ({"estimator": FrozenEstimator(logistic()), "cv": 2}, "would not fit anew"),
        ({"estimator": logistic(), "fold": "age"}, "pass the folds as cv"),
        ({"estimator": logistic(), "cv": 2, "require": "brier<=20"}, "No model could fail"),
        ({"estimator": logistic(), "cv": 2, "threshold": 30}, "not as a percentage"),
        ({"estimator": LogisticRegression}, "with its brackets"),
        ({"estimator": [0.1, 0.2]}, "must have predict"),
        ({"estimator": [logistic(), logistic()], "cv": 2}, "the same name"),
        ({"score": "age", "cv": 2}, "pass estimator too"),
        ({"estimator": logistic(), "cv": 1}, "a number of folds from 2"),
        ({"estimator": logistic(), "cv": 500}, "could not split"),
        ({"estimator": logistic(), "cv": 2, "split": "age"}, "cv makes the splits"),
        ({"estimator": LinearRegression(), "cv": 2}, "could not be fitted"),
    ],
)
def test_a_mistake_gets_its_fix(rows, given, message):
    with pytest.raises(rm.InputError, match=message):
        rm.evaluate(rows, **YES, **given)


@pytest.mark.parametrize("order", [["smooth", "tied"], ["tied", "smooth"]])
def test_models_keep_their_order_when_only_some_have_classes_of_their_own(order):
    models = {"smooth": GaussianNB(), "tied": KNeighborsClassifier(2)}
    ev = rm.evaluate(
        load_wine(as_frame=True).frame,
        truth="target",
        estimator={name: models[name] for name in order},
        cv=3,
        measures="accuracy",
        require="accuracy.diff>=-0.02",
    )
    (gate,) = ev.requirements.itertuples()
    assert [gate.baseline, gate.model] == order
    assert gate.met == (gate.model == "smooth")


def test_the_argument_that_names_the_most_models_gives_their_order():
    scores = {"old": [0.1, 0.8, 0.6, 0.3], "new": [0.2, 0.9, 0.4, 0.5]}
    ev = rm.evaluate(truth=[0, 1, 1, 0], score=scores, predicted={"new": [0, 1, 0, 0]})
    assert set(ev.comparisons["baseline"]) == {"old"}
    with pytest.raises(rm.InputError, match='"other" has no predictions'):
        rm.evaluate(truth=[0, 1, 1, 0], score=scores, predicted={"other": None})
