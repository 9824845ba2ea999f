import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import softmanifold as sm
from softmanifold.sklearn import ManifoldSVC

RNG = np.random.default_rng(0)
GROUPS = RNG.permutation(np.repeat(np.arange(18), 5))
Y = np.array(["cat", "cup", "dog"])[GROUPS % 3]
X = 2 * np.eye(3, 12)[GROUPS % 3] + RNG.normal(size=(18, 12))[GROUPS] / 2
X += RNG.normal(size=X.shape) / 3


@parametrize_with_checks([ManifoldSVC()])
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
