"""The ensembles, against their definitions and against imbalanced-learn's."""

import math
import pickle
from unittest import mock

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from imblearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from polars_imb import ImbalanceError
from polars_imb.model import (
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
    RUSBoostClassifier,
    Sampler,
    SelfPacedEnsembleClassifier,
    TunedClassifier,
)
from tests.helpers import blobs, frame_of, real_data, weights_are_not_rows

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

X, Y = blobs([600, 90, 30], apart=3)
TREE = DecisionTreeClassifier(max_depth=3)
MODELS = [
    BalancedRandomForestClassifier(5, random_state=0),
    BalancedBaggingClassifier(n_estimators=5, random_state=0),
    BalancedBaggingClassifier(n_estimators=3, sampler="smote", random_state=0),
    EasyEnsembleClassifier(AdaBoostClassifier(TREE, n_estimators=2), 2, random_state=0),
    RUSBoostClassifier(TREE, n_estimators=5, random_state=0),
    SelfPacedEnsembleClassifier(n_estimators=5, random_state=0),
]


@parametrize_with_checks(MODELS, expected_failed_checks=weights_are_not_rows)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_many_classes_weights_and_importances(model):
    x, labels = (
        np.column_stack([X.sum(axis=1), np.random.default_rng(0).normal(size=len(X))]),
        np.array(["c", "a", "b"])[Y],
    )
    weights = np.arange(len(Y)) % 2
    model = clone(model).set_params(ratio=2).fit(pl.DataFrame(x), labels, sample_weight=weights)
    assert balanced_accuracy_score(labels, pickle.loads(pickle.dumps(model)).predict(pl.DataFrame(x))) > 0.75
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[0] > 0.75
    rarest = np.count_nonzero(weights[Y == 2])
    for rows in model.estimators_samples_:
        assert weights[rows].all()
        assert getattr(model, "sampler", None) or np.bincount(Y[rows]).tolist() == [2 * rarest, 2 * rarest, rarest]


@pytest.mark.parametrize("model", [model for model in MODELS if "n_jobs" in model.get_params()][:2], ids=str)
def test_jobs_and_warm_starts_change_nothing(model):
    grown = clone(model).set_params(n_estimators=2, warm_start=True, n_jobs=2).fit(X, Y).set_params(n_estimators=5)
    np.testing.assert_array_equal(grown.fit(X, Y).predict_proba(X), clone(model).fit(X, Y).predict_proba(X))


def test_each_tree_draws_every_class_with_replacement():
    forest = BalancedRandomForestClassifier(4, max_depth=2, class_weight={0: 3, 1: 1, 2: 1}, random_state=0).fit(X, Y)
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert len(set(rows[Y[rows] == 2])) < 30
        assert tree.tree_.value[0, 0] * tree.tree_.weighted_n_node_samples[0] == pytest.approx([90, 30, 30])
    for max_samples in (0.5, 45):
        assert len(BalancedRandomForestClassifier(1, max_samples=max_samples).fit(X, Y).estimators_samples_[0]) == 45


@pytest.mark.parametrize(
    "model",
    [
        BalancedRandomForestClassifier(40),
        BalancedBaggingClassifier(n_estimators=40, max_features=0.5),
        BalancedBaggingClassifier(TREE, 20, sampler="random_over"),
    ],
    ids=str,
)
def test_out_of_bag_scores_read_a_half_on_noise(model):
    x, y = blobs([3000, 400], width=4, apart=0)
    model = clone(model).set_params(oob_score=True, random_state=0).fit(x, y)
    assert model.oob_score_ == pytest.approx(0.5, abs=0.04)
    scored = ~np.isnan(model.oob_decision_function_[:, 1])
    assert roc_auc_score(y[scored], model.oob_decision_function_[scored, 1]) == pytest.approx(0.5, abs=0.05)


def test_the_out_of_bag_score_counts_rows_by_their_weights():
    weights = np.where(X[:, 0] > np.median(X[:, 0]), 20.0, 1)
    forest = BalancedRandomForestClassifier(30, oob_score=True, random_state=0).fit(X, Y, sample_weight=weights)
    predicted = forest.oob_decision_function_.argmax(axis=1)
    assert forest.oob_score_ == balanced_accuracy_score(Y, predicted, sample_weight=weights)
    assert forest.oob_score_ != pytest.approx(balanced_accuracy_score(Y, predicted), abs=0.01)


def test_out_of_bag_probabilities_are_those_of_the_trees_that_did_not_draw_the_row():
    forest = BalancedRandomForestClassifier(30, oob_score=f1_score, random_state=0).fit(X, Y > 0)
    for row in range(0, len(Y), 40):
        trees = [
            tree for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True) if row not in rows
        ]
        assert forest.oob_decision_function_[row] == pytest.approx(
            np.mean([t.predict_proba(X[[row]])[0] for t in trees], 0)
        )
    assert forest.oob_score_ == f1_score(Y > 0, forest.oob_decision_function_.argmax(axis=1) == 1)


@pytest.mark.parametrize("bootstrap_features", [False, True])
@pytest.mark.parametrize("kind", [np.asarray, pl.DataFrame])
def test_bagging_with_a_sampler_a_pipeline_and_some_of_the_columns(kind, bootstrap_features):
    member, options = make_pipeline(StandardScaler(), LogisticRegression()), {"bootstrap_features": bootstrap_features}
    model = BalancedBaggingClassifier(member, 4, sampler=Sampler("smote", k=2), ratio=2, max_features=2, **options)
    model.fit(kind(X), Y, sample_weight=np.ones(len(Y)))
    assert all(len(columns) == 2 for columns in model.estimators_features_)
    assert model.estimators_[0].samplers_[0].sampling_strategy_ == {1: 210, 2: 270}
    assert balanced_accuracy_score(Y, model.predict(kind(X))) > 0.7
    assert not hasattr(model, "feature_importances_")


def test_rusboost_is_samme_with_its_errors_on_all_rows():
    model, weights = RUSBoostClassifier(n_estimators=30, learning_rate=0.5, random_state=0).fit(X, Y), np.ones(len(Y))
    votes = np.zeros((len(Y), 3))
    for tree, rows, vote in zip(model.estimators_, model.estimators_samples_, model.estimator_weights_, strict=True):
        assert tree.tree_.value[0, 0] == pytest.approx(np.bincount(Y[rows], weights[rows]) / weights[rows].sum())
        error = np.average(tree.predict(X) != Y, weights=weights)
        assert vote == pytest.approx(0.5 * (math.log((1 - error) / error) + math.log(2)))
        weights = weights * np.exp(vote * (tree.predict(X) != Y))
        votes[np.arange(len(Y)), tree.predict(X)] += vote
    np.testing.assert_array_equal(model.predict(X), votes.argmax(axis=1))


def test_a_bad_draw_does_not_end_the_boosting():
    x, y = blobs([500, 10], apart=0.3)
    model = RUSBoostClassifier(n_estimators=40, random_state=0).fit(x, y)
    kept = [len(clone(model).set_params(n_estimators=rounds).fit(x, y).estimators_) for rounds in (10, 40)]
    assert kept[0] < 10  # so a round among the first ten was bad
    assert kept[0] < kept[1]
    assert model.estimator_errors_.max() < 0.5


def test_several_large_bad_draws_in_a_row_end_it():
    with mock.patch("polars_imb.model._ensembles.rusboost._BAD_ROWS", 0):
        short = RUSBoostClassifier(n_estimators=40, random_state=0).fit(*blobs([500, 10], apart=0.3))
    assert len(short.estimators_) < len(clone(short).fit(*blobs([500, 10], apart=0.3)).estimators_)


def test_self_paced_quotas_follow_the_hardness_of_the_bins():
    x, y = blobs([5000, 100], apart=1.5)
    model = SelfPacedEnsembleClassifier(LogisticRegression(), 4, random_state=0).fit(x, y)
    for done in (1, 2, 3):
        hardness = np.mean([member.predict_proba(x)[:, 1] for member in model.estimators_[:done]], axis=0)
        bins = np.digitize(hardness, np.linspace(hardness[y == 0].min(), hardness[y == 0].max(), 6)[1:-1])
        shares = np.array(
            [1 / (hardness[(bins == b) & (y == 0)].mean() + math.tan(done * math.pi / 8)) for b in range(5)]
        )
        rows = model.estimators_samples_[done]
        assert np.bincount(bins[rows[y[rows] == 0]]) == pytest.approx(100 * shares / shares.sum(), abs=1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("BalancedRandomForestClassifier", {"n_estimators": 30}),
        ("BalancedBaggingClassifier", {"n_estimators": 20}),
        ("EasyEnsembleClassifier", {"n_estimators": 3}),
        ("RUSBoostClassifier", {"n_estimators": 30, "learning_rate": 0.3}),
    ],
)
def test_each_ranks_real_rows_as_well_as_imbalanced_learns(name, options):
    frame = real_data("bank").select(cs.numeric(), y=pl.col("subscribed") == "yes").gather_every(3)
    train, test = frame.imb.split("y", test_fraction=0.6, seed=0)

    def auc(kind):
        model = kind(**options, random_state=0).fit(train.drop("y").to_numpy(), train["y"].to_numpy())
        return roc_auc_score(test["y"], model.predict_proba(test.drop("y").to_numpy())[:, 1])

    assert auc(globals()[name]) > auc(getattr(ensemble, name)) - 0.01


def test_compare_and_the_tuned_classifier_take_them_by_name():
    frame = frame_of(*blobs([150, 30], apart=3)).with_columns(shop=pl.lit("web"))
    prepared = make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough"), TREE)
    names = ["rusboost", "balanced_bagging", "easy_ensemble", "self_paced_ensemble", "balanced_random_forest"]
    table = frame.imb.compare(
        "label",
        prepared,
        methods=[*names, ensemble.RUSBoostClassifier(n_estimators=20)],
        cv=[(np.arange(120), np.arange(120, 180))],
        seed=0,
    )
    assert table["method"].to_list()[3:] == [*names, "RUSBoostClassifier"]
    assert table["balanced_accuracy"][3:].fill_null(0).min() > 0.75
    stump = DecisionTreeClassifier(min_weight_fraction_leaf=0.5)
    assert (
        TunedClassifier(stump, "rusboost", cv=2, random_state=0).fit(frame[:, :3], frame["label"]).method_ == "rusboost"
    )


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: BalancedRandomForestClassifier(oob_score=True, bootstrap=False).fit(X, Y), "need bootstrap=True"),
        (lambda: BalancedRandomForestClassifier(ratio=0.5).fit(X, Y), "use ratio=2"),
        (lambda: RUSBoostClassifier().fit(X, Y, sample_weight=-Y), "null, infinite or negative"),
        (
            lambda: BalancedBaggingClassifier(warm_start=True).fit(X, Y).set_params(n_estimators=2).fit(X, Y),
            "at least the 10",
        ),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt()
