"""The scikit-learn objects."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

from polars_imb import ImbalanceError
from polars_imb.model import EasyEnsembleClassifier, ResampledClassifier, Sampler, TunedClassifier, WeightedClassifier
from tests.helpers import assert_same, blobs, frame_of, run, samplers, takes, weights_are_not_rows

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

X, Y = blobs([120, 24], apart=3)
FRAME = frame_of(X, Y)


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, **params):
        self.params_ = params
        self.X_, self.y_, self.weights_, self.classes_ = X, y, sample_weight, np.unique(y)
        return self

    def predict(self, X):
        self.asked_ = X
        return np.full(len(X), self.classes_[0])


@parametrize_with_checks(
    [
        ResampledClassifier(LogisticRegression(), Sampler("smote")),
        ResampledClassifier(LinearSVC(random_state=0), ["random_over", Sampler("tomek_links")]),
    ],
    expected_failed_checks=weights_are_not_rows,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", samplers())
def test_a_sampler_gives_the_kind_it_was_given(method):
    expected = run(FRAME, method, **({"estimator": LogisticRegression()} if method == "instance_hardness" else {}))
    options = {"estimator": LogisticRegression(), "cv": 2} if method == "instance_hardness" else {}
    sampler = clone(Sampler(method, **options, **({"seed": 0} if takes(method, "seed") else {})))
    for x, y in [
        (FRAME.drop("label"), FRAME["label"]),
        (X, Y),
        (pd.DataFrame(X), pd.Series(Y)),
        (X.tolist(), Y.tolist()),
    ]:
        new_x, new_y = sampler.fit_resample(x, y)
        assert (type(new_x), type(new_y)) == (type(x), type(y))
        np.testing.assert_array_equal(np.column_stack([np.asarray(new_x), new_y]), expected.to_numpy())


def test_pandas_dtypes_and_index_survive():
    x = pd.DataFrame(
        {
            "big": pd.array([2**53 + 1, None, 2**53 + 3, 2**53 + 5, 2**53 + 7, None], dtype="Int64"),
            "kind": pd.Categorical(["b", "a", None, "b", "b", "a"], categories=["z", "b", "a"], ordered=True),
            "size": pd.Categorical([3, 1, 1, 3, 3, 1], categories=[3, 1]),
            "text": ["x", None, "y", "x", "x", "y"],
            "when": pd.date_range("2026-01-01", periods=6, tz="UTC", unit="s"),
            7: np.arange(6, dtype="float32"),
        },
        index=list("abcdef"),
    )
    y = pd.Series(pd.Categorical(["no"] * 4 + ["yes"] * 2), index=x.index, name="text")
    new_x, new_y = Sampler("smote", seed=0).fit_resample(x, y)
    pd.testing.assert_frame_equal(new_x[:6], x.reset_index(drop=True))
    assert (new_y.dtype, new_y.name, len(new_y)) == (y.dtype, "text", 8)
    new_x, new_y = Sampler("random_under", seed=0).fit_resample(x, y)
    pd.testing.assert_frame_equal(new_x, x.loc[new_y.index])


def test_numpy_dtypes_survive():
    for x in (np.abs(X * 10).astype(np.uint8), X.astype(np.float32), np.where(X > 0, "up", "down")):
        assert Sampler("smote").fit_resample(x, Y)[0].dtype == x.dtype


def test_a_step_of_imbalanced_learns_pipeline():
    pipeline = Pipeline([("scale", StandardScaler()), ("smote", Sampler("smote", seed=0)), ("spy", Spy())])
    assert len(pipeline.set_params(smote__ratio=2).fit(X, Y).predict(X)) == len(X)
    assert np.bincount(pipeline["spy"].y_).tolist() == [120, 60]


@pytest.mark.parametrize("wrap", [lambda spy: ResampledClassifier(spy, "smote"), EasyEnsembleClassifier])
def test_frames_with_strings_and_nulls_reach_the_estimator(wrap):
    x = FRAME.drop("label").with_columns(word=pl.when(pl.col("x0") > 0).then(pl.lit("up")))
    model = wrap(Spy()).fit(x, pl.Series(["no", "yes"]).gather(Y))
    assert len(model.predict(x)) == x.height
    spy = model.estimator_ if isinstance(model, ResampledClassifier) else model.estimators_[0]
    assert spy.X_.schema == x.schema
    assert (spy.y_ == "yes").mean() == 0.5
    assert_same(spy.asked_, x)


def test_sample_weights_follow_their_rows():
    chain = [Sampler("random_under", ratio=2), "random_over"]
    spy = ResampledClassifier(Spy(), chain).fit(X, Y, sample_weight=X[:, 0]).estimator_
    np.testing.assert_array_equal(spy.weights_, spy.X_[:, 0])


@pytest.mark.parametrize(
    ("chain", "prefix"),
    [
        (Sampler("smote"), ""),
        ("smote", ""),
        (["smote", "tomek_links"], ""),
        (["smote", "edited_nn"], "0__"),
        (["smote", "edited_nn"], "smote__"),
    ],
)
def test_grid_search_over_k_and_ratio(chain, prefix):
    grid = {f"samplers__{prefix}k": [2, 4], f"samplers__{prefix}ratio": [1.5, 3], "estimator__tol": [0.001]}
    search = GridSearchCV(
        ResampledClassifier(LogisticRegression(), chain, random_state=0), grid, cv=2, scoring="neg_log_loss"
    )
    search.fit(FRAME.drop("label"), FRAME["label"])
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    assert search.best_estimator_.samplers_[0].get_params()["k"] == search.best_params_[f"samplers__{prefix}k"]


@pytest.mark.parametrize(
    "model",
    [
        ResampledClassifier(LogisticRegression(), "smote", random_state=0),
        EasyEnsembleClassifier(n_estimators=2, random_state=0),
    ],
)
def test_cross_validation_threshold_tuning_and_pickling(model):
    x, y = FRAME.drop("label"), FRAME["label"]
    assert cross_val_score(model, x, y, cv=3, scoring="balanced_accuracy").mean() > 0.8
    tuned = TunedThresholdClassifierCV(model, cv=2).fit(x, y)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(tuned)).predict_proba(x), clone(tuned).fit(x, y).predict_proba(x)
    )


def test_easy_ensemble_exposes_the_subsets_it_used_and_averages():
    model = EasyEnsembleClassifier(Spy(), n_estimators=4, random_state=0, ratio=2).fit(X, Y)
    assert len({tuple(rows) for rows in model.subsets_}) == 4
    for spy, rows in zip(model.estimators_, model.subsets_, strict=True):
        np.testing.assert_array_equal(spy.X_, X[rows])
        assert np.bincount(spy.y_).tolist() == [48, 24]
    model = EasyEnsembleClassifier(n_estimators=2).fit(X, Y)
    assert model.predict_proba(X) == pytest.approx(np.mean([m.predict_proba(X) for m in model.estimators_], axis=0))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Sampler("smoke").fit_resample(X, Y), "`method` must be one of"),
        (lambda: Sampler("smote", neighbors=3).fit_resample(X, Y), "no option 'neighbors'; it has 'k'"),
        (lambda: Sampler("smote").fit_resample(X, Y[1:]), "X has 144 rows and y has 143"),
        (lambda: Sampler("smote").fit_resample(X[:, 0], Y), "two dimensions"),
        (lambda: ResampledClassifier(Spy(), "smote").set_params(samplers__m=3), "takes the parameter 'samplers__m'"),
        (lambda: ResampledClassifier(Spy(), "smote").fit(X[:3], ["a", "b", None]), "'y' has 1 null"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt()


class ScoringSpy(Spy):
    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


WRAPPERS = [lambda spy: ResampledClassifier(spy, ["random_over"]), lambda spy: EasyEnsembleClassifier(spy, 2)]


def fitted_spy(model):
    inner = model.estimator_ if isinstance(model, ResampledClassifier) else model.estimators_[0]
    return inner[-1] if hasattr(inner, "steps") else inner


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_every_parameter_with_a_value_for_each_row_follows_its_rows(wrap):
    others = {"eval_set": [(X, Y)], "X_val": X, "verbose": 1, "names": ["a", "b"]}
    spy = fitted_spy(wrap(Spy()).fit(X, Y, init_score=X[:, 0], offsets=pd.Series(X[:, 0]), **others))
    for name in ("init_score", "offsets"):
        np.testing.assert_array_equal(spy.params_[name], spy.X_[:, 0])
    np.testing.assert_equal({name: spy.params_[name] for name in others}, others)
    for name in ("sample_weight", "base_margin", "step__sample_weight"):
        with pytest.raises(ImbalanceError, match=f"`{name}` has 90 values, and X has 144 rows"):
            wrap(Spy()).fit(X, Y, **{name: np.ones(90)})


@pytest.mark.parametrize("wrap", WRAPPERS)
@pytest.mark.parametrize("request_on", [None, "estimator", "wrapper"])
@pytest.mark.parametrize("outer", ["calibration", "pipeline", "none"])
def test_weights_arrive_through_other_estimators(wrap, request_on, outer):
    with config_context(enable_metadata_routing=request_on is not None):
        spy = ScoringSpy().set_fit_request(sample_weight=True) if request_on == "estimator" else ScoringSpy()
        model = wrap(make_pipeline(spy) if outer == "none" and request_on != "wrapper" else spy)
        model = model.set_fit_request(sample_weight=True) if request_on == "wrapper" else model
        weights = np.abs(X[:, 0])
        if outer == "calibration":
            calibrated = CalibratedClassifierCV(model, cv=2).fit(X, Y, sample_weight=weights)
            model = calibrated.calibrated_classifiers_[0].estimator
        elif outer == "pipeline":
            name = "sample_weight" if request_on else f"{type(model).__name__.lower()}__sample_weight"
            model = make_pipeline(model).fit(X, Y, **{name: weights})[-1]
        else:
            model.fit(X, Y, sample_weight=weights)
    np.testing.assert_array_equal(fitted_spy(model).weights_, np.abs(fitted_spy(model).X_[:, 0]))


@pytest.mark.parametrize("method", ["random_under", "random_over", "smote", "tomek_links"])
def test_pandas_columns_that_only_ride_along_are_untouched(method):
    carried = {
        "big": [2**53 + 1, None],
        "huge": [2**80, 1],
        "mixed": ["a", 1.5],
        "things": [{"a": 1}, object()],
        "gaps": [None, float("nan")],
    }
    x = pd.DataFrame({name: pd.Series(values * 72, dtype=object) for name, values in carried.items()})
    x = x.assign(month=pd.period_range("2020-01", periods=144, freq="M"), x=X[:, 0])
    sampler = Sampler(method, **({"features": "x"} if takes(method, "features") else {}))
    result, _ = sampler.fit_resample(x, Y)
    assert result.dtypes.equals(x.dtypes)
    for name in x.columns[:-1]:
        assert list(map(repr, result[name])) == list(map(repr, x[name].iloc[sampler.sample_indices_]))


def test_a_pandas_feature_of_objects_keeps_its_integers_and_must_be_of_one_kind():
    x = pd.DataFrame({"big": pd.Series([2**53 + 1, None, 2**53 + 5] * 48, dtype=object)})
    assert {type(value) for value in Sampler("smote").fit_resample(x, Y)[0]["big"]} == {int, type(None)}
    with pytest.raises(ImbalanceError, match="'price' holds both text and numbers"):
        Sampler("smote").fit_resample(x.assign(price=[1.5, "n/a"] * 72), Y)


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_an_embedding_column_reaches_a_plain_estimator(wrap):
    x, model = pl.DataFrame({"embedding": X}), wrap(LogisticRegression()).set_params(random_state=0)
    assert clone(model).fit(x, Y).predict_proba(x) == pytest.approx(model.fit(X, Y).predict_proba(X))


def test_a_sampler_gives_a_lazy_frame_for_a_lazy_frame():
    frame = frame_of(*blobs([40, 10]))
    x, y, sampler = frame.drop("label"), frame["label"], Sampler("smote", seed=0)
    lazy, labels = sampler.fit(x, y).fit_resample(x.lazy(), y)
    eager, expected = sampler.fit_resample(x, y)
    assert lazy.collect().equals(eager)
    assert labels.equals(expected)


def test_coefficients_and_importances_show_through():
    x = np.column_stack([X[:, 0], np.random.default_rng(0).normal(size=(len(X), 3))])
    for inner in (LogisticRegression(), DecisionTreeClassifier()):
        for model in (ResampledClassifier(inner, "smote"), WeightedClassifier(inner), TunedClassifier(inner, [], cv=2)):
            assert RFE(model, n_features_to_select=1).fit(x, Y).support_[0]
    assert not hasattr(ResampledClassifier(DecisionTreeClassifier(), "smote").fit(X, Y), "coef_")


def test_names_and_nested_parameters():
    model = ResampledClassifier(ExtraTreeClassifier(), "smote", random_state=0)
    assert model.get_params()["samplers__k"] == 5
    first, second = (clone(model).fit(FRAME.drop("label"), Y) for _ in range(2))
    assert (first.n_features_in_, first.feature_names_in_.tolist()) == (3, ["x0", "x1", "x2"])
    np.testing.assert_array_equal(first.feature_importances_, second.feature_importances_)
    for options in ({"seed": 3}, {"random_state": 3}):
        np.testing.assert_array_equal(
            Sampler("smote", **options).fit_resample(X, Y)[0], run(FRAME, "smote", seed=3)[:, :3]
        )


@pytest.mark.parametrize(
    "x", [X, FRAME.drop("label"), FRAME.drop("label").to_pandas()], ids=lambda x: type(x).__module__
)
def test_imbalanced_learns_samplers_are_steps(x):
    model = ResampledClassifier(
        Spy(), [RandomUnderSampler(sampling_strategy=0.5), SMOTE(), "tomek_links"], random_state=0
    )
    first, second = (clone(model).set_params(samplers__k_neighbors=2).fit(x, Y) for _ in range(2))
    assert type(first.estimator_.X_) is type(x)
    assert first.samplers_[1].k_neighbors == 2
    np.testing.assert_array_equal(first.estimator_.X_, second.estimator_.X_)
    spy = ResampledClassifier(Spy(), RandomUnderSampler()).fit(x, Y, sample_weight=X[:, 0]).estimator_
    np.testing.assert_array_equal(spy.weights_, np.asarray(spy.X_)[:, 0])
    with pytest.raises(ImbalanceError, match="SMOTE does not say which rows"):
        model.fit(x, Y, sample_weight=X[:, 0])


class AskedSpy(Spy):
    def predict(self, X, mood=None):
        return [mood] * len(X)


def test_parameters_of_predict_are_routed():
    assert ResampledClassifier(AskedSpy(), "smote").fit(X, Y).predict(X[:1], mood="calm") == ["calm"]
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(ResampledClassifier(AskedSpy().set_predict_request(mood="temper"), "smote"))
        assert model.fit(X, Y).predict(X[:1], temper="calm") == ["calm"]


def test_an_evaluation_set_is_not_resampled_and_needs_no_numbered_labels():
    x, y = FRAME.drop("label").with_columns(shop=pl.lit("web")), np.array(["ok", "bad"])[Y]
    model = ResampledClassifier(XGBClassifier(n_estimators=3, n_jobs=1), "random_over")
    booster = model.fit(x, y, eval_set=[(x, y)], verbose=False).estimator_
    assert booster.evals_result()["validation_0"]["logloss"][-1] == pytest.approx(log_loss(y, model.predict_proba(x)))
