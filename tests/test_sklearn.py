import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from tqdm import tqdm

import softmanifold as sm
from slack_choice import augmented_digits, rare_views
from softmanifold.sklearn import ManifoldSVC, ManifoldSVCCV

RNG = np.random.default_rng(0)
GROUPS = RNG.permutation(np.repeat(np.arange(18), 5))
Y = np.array(["cat", "cup", "dog"])[GROUPS % 3]
X = 2 * np.eye(3, 12)[GROUPS % 3] + RNG.normal(size=(18, 12))[GROUPS] / 2
X += RNG.normal(size=X.shape) / 3


@parametrize_with_checks([ManifoldSVC(), ManifoldSVCCV(cv=2)])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_without_groups_it_is_a_linear_svc():
    data, y = load_iris(return_X_y=True)
    ours = ManifoldSVC(c=3, fit_intercept=False).fit(data, y)
    peer = LinearSVC(C=1.5, fit_intercept=False, dual=False, tol=1e-12).fit(data, y)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-4)
    assert np.array_equal(ours.predict(data), peer.predict(data))
    assert ours.status_.tolist() == ["optimal"] * 3


def test_only_each_manifolds_worst_sample_counts():
    # The nearest samples are 5 ± 1, so w minimises w² + 2c(1 − w)².
    model = ManifoldSVC(c=0.1).fit([[4], [3.5], [6], [6.5], [7]], list("aabbb"), [1, 1, 0, 0, 0])
    assert (model.coef_.item(), model.intercept_.item()) == pytest.approx((1 / 6, -5 / 6))
    assert model.predict([[4.9], [5.1]]).tolist() == ["a", "b"]


def test_each_class_is_solved_against_the_rest():
    settings = {"c": 2, "slack": "center", "penalty": "l1", "fit_intercept": True}
    model = ManifoldSVC(**settings).fit(X, Y, GROUPS)
    solution = sm.solve(sm.Samples(X, GROUPS), np.where(Y == "dog", 1, -1), **settings)
    assert model.decision_function(X)[:, 2] == pytest.approx(solution.decision_function(X))
    assert model.score(X, Y) > 0.9


def test_groups_of_one_sample_may_come_in_any_order():
    shuffled = ManifoldSVC().fit(X, Y, RNG.permutation(len(X)))
    assert shuffled.coef_ == pytest.approx(ManifoldSVC().fit(X, Y).coef_, abs=1e-3)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_it_through_a_pipeline_and_a_search(routing):
    pipeline = make_pipeline(StandardScaler(), ManifoldSVC())
    search = GridSearchCV(pipeline, {"manifoldsvc__c": [0.1, 1]}, cv=GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(X, Y, groups=GROUPS, **({} if routing else {"manifoldsvc__groups": GROUPS}))
    scaled, best = StandardScaler().fit_transform(X), search.best_estimator_[-1]
    assert best.coef_ == pytest.approx(ManifoldSVC(best.c).fit(scaled, Y, GROUPS).coef_)
    assert best.coef_ != pytest.approx(ManifoldSVC(best.c).fit(scaled, Y).coef_, abs=0.01)


@pytest.mark.parametrize(
    ("model", "groups", "message"),
    [
        (ManifoldSVC(), GROUPS // 2, "y varies within manifold"),
        (ManifoldSVC(), GROUPS[1:], r"groups must have shape \(90,\)"),
        (ManifoldSVC(c=[1, 2]), None, "c must be a single number"),
        (ManifoldSVC(c=0), None, "c must be positive"),
        (ManifoldSVC(c=np.inf), None, "class 'cat' is not separable"),
    ],
)
def test_a_fault_is_named(model, groups, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X[:, -1:], Y, groups)


def test_zero_weights_come_with_a_warning():
    with pytest.warns(UserWarning, match="weights for class 1 are zero"):
        ManifoldSVC().fit([[0], [2], [1], [3]], [0, 0, 1, 1], groups=[0, 0, 1, 1])


@pytest.mark.parametrize(("module", "package"), [("sklearn", "scikit-learn"), ("torch", "torch")])
def test_a_missing_dependency_is_named(module, package):
    code = f"import sys, softmanifold; sys.modules[{module!r}] = None; softmanifold.{module}"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert package in process.stderr.splitlines()[-1].partition("pip install")[2]


def test_a_tie_goes_the_way_of_the_classifier():
    X, y = np.array([[1.0, 0.0], [-1.0, 0.0]]), np.array([1, -1])
    model, solution = ManifoldSVC(fit_intercept=False).fit(X, y), sm.solve(X, y)
    assert model.decision_function([[0, 1]]) == solution.decision_function([[0, 1]]) == 0
    assert model.predict([[0, 1]]) == solution.predict([[0, 1]]) == 1


@pytest.mark.parametrize("y", [Y, Y == "cat", GROUPS % 3])
def test_it_exports_to_the_classifier_file(tmp_path, y):
    table = pd.DataFrame(X, columns=list("abcdefghijkl"))
    model = ManifoldSVC().fit(table, y, GROUPS)
    model.save(tmp_path / "model.json")
    loaded, reordered = sm.Classifier.load(tmp_path / "model.json"), table.iloc[:, ::-1]
    assert loaded.decision_function(reordered) == pytest.approx(model.decision_function(table))
    assert repr(loaded.predict(reordered).tolist()) == repr(model.predict(table).tolist())


def test_a_c_too_small_for_the_units_is_named_with_one_that_works():
    with pytest.warns(UserWarning, match=r"predicts only 1 of the 2.*try c = 1e\+24"):
        ManifoldSVC().fit(1e-12 * X, Y == "cat", GROUPS)
    for model in ManifoldSVC(1e24), ManifoldSVCCV():
        assert model.fit(1e-12 * X, Y == "cat", GROUPS).score(1e-12 * X, Y == "cat") > 0.9


def test_held_out_errors_are_those_of_a_search_with_routing():
    noisy, grid = X + np.random.default_rng(1).normal(size=X.shape), [0.01, 0.1, 10]
    model = ManifoldSVCCV(grid, cv=StratifiedGroupKFold(3)).fit(noisy, Y, GROUPS)
    candidates = [{"slack": [slack], "c": grid} for slack in model.slack]
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(ManifoldSVC(), candidates, cv=StratifiedGroupKFold(3))
        scores = search.fit(noisy, Y, groups=GROUPS).cv_results_["mean_test_score"]
    assert np.ptp(scores) > 0.05
    assert model.cv_results_["error"] == pytest.approx(1 - scores)
    assert model.cv_error_ == pytest.approx(1 - search.best_score_)
    refit = ManifoldSVC(model.c_, slack=model.slack_).fit(noisy, Y, GROUPS)
    assert np.array_equal(model.coef_, refit.coef_)


def test_whole_manifolds_are_held_out_and_are_the_units_of_the_standard_error():
    # Copies of 40 points with arbitrary labels: only a copy in training can give one away.
    groups = np.repeat(np.arange(40), 5)
    copies, y = np.random.default_rng(0).normal(size=(40, 60))[groups], groups % 2
    assert ManifoldSVCCV(1).fit(copies, y).cv_error_ < 0.05
    model = ManifoldSVCCV(1).fit(copies, y, groups)
    error = model.cv_error_
    assert error > 0.3
    assert model.cv_error_stderr_ == pytest.approx(np.sqrt(error * (1 - error) / 39))


@pytest.mark.parametrize("n_classes", [2, 10])
def test_on_augmented_digits_it_is_within_a_point_of_linear_svc(n_classes):
    train, (data, y, _) = augmented_digits(np.random.default_rng(0), 80, n_classes)
    peer = LinearSVC().fit(*train[:2]).score(data, y)
    assert ManifoldSVCCV().fit(*train).score(data, y) >= peer - 0.01 > 0.6


def test_manifold_slack_is_chosen_where_the_worst_sample_counts():
    train, _ = rare_views(np.random.default_rng(0), 200)
    pipeline = make_pipeline(StandardScaler(), ManifoldSVCCV([0.01, 0.1, 1], scoring="manifold"))
    with sklearn.config_context(enable_metadata_routing=True):
        assert pipeline.fit(*train[:2], groups=train[2])[-1].slack_ == "manifold"


@pytest.mark.parametrize(("progress", "is_terminal"), [(True, True), (True, False), (False, True)])
def test_progress_counts_the_paths_in_a_terminal(monkeypatch, capsys, progress, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr("tqdm.tqdm", lambda **settings: tqdm(**settings | {"delay": 0}))
    ManifoldSVCCV(1, cv=2, progress=progress).fit(X, GROUPS % 3, GROUPS)
    # Two folds, three kinds of slack and three classes.
    assert ("18/18" in capsys.readouterr().err) == (progress and is_terminal)


def test_folds_that_did_not_converge_give_one_warning():
    with pytest.warns(sm.ConvergenceWarning) as caught:
        ManifoldSVCCV(slack="manifold", max_iter=1).fit(X, Y == "cat", GROUPS)
    assert "solves of the cross-validation did not converge" in str(caught[0].message)
    assert len(caught) <= 2


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({}, Y, "each class needs at least two; class 'cat' has one"),
        ({}, GROUPS // 2, "y varies within manifold"),
        ({"cv": list(KFold(3).split(X))}, GROUPS, "both trains and tests on manifold"),
        ({"cv": GroupKFold(3)}, Y, "trains without class"),
        ({"cv": 1}, GROUPS, "cv must be an integer of at least 2"),
        ({"cv": []}, GROUPS, "must hold out two manifolds"),
        ({"c": [1, np.inf]}, GROUPS, "c must be finite"),
        ({"slack": []}, GROUPS, "slack must be one of"),
        ({"scoring": "f1"}, GROUPS, "scoring must be one of"),
    ],
)
def test_a_fault_of_cross_validation_is_named(settings, groups, message):
    with pytest.raises(ValueError, match=message):
        ManifoldSVCCV(**settings).fit(X, Y, groups)
