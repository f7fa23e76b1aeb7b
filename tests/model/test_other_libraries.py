"""Other libraries' estimators keep their own options and their own answers, or get an error that says what to do."""

from unittest import mock

import numpy as np
import polars as pl
import pytest
from catboost import Pool
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import Booster

from polars_imb import ImbalanceError
from polars_imb.model import (
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
    ResampledClassifier,
    Sampler,
    WeightedClassifier,
)
from tests.model.models import BOOSTERS, LINEAR, roles, shops, tuned

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

CODES = shops(900, levels=8)
TEXT = CODES.with_columns(shop=pl.when(~pl.col("y") | (pl.col("x") < -1)).then(pl.format("s{}", "shop")))
Y = CODES["y"].to_numpy()


def booster(library, **options):
    return clone(BOOSTERS[library]).set_params(**options)


def auc(model, rows):
    return roc_auc_score(rows["y"], model.predict_proba(rows)[:, 1])


def assert_own_answers(fitted, x, rows):
    """Both when it scores a frame, and when it is frozen inside one of ours."""
    expected = fitted.predict_proba(x)[:, 1]
    np.testing.assert_allclose(rows.imb.with_predictions(fitted)["imb_probability"], expected, rtol=1e-6)
    np.testing.assert_allclose(rows[-3:].imb.with_predictions(fitted)["imb_probability"], expected[-3:], rtol=1e-6)
    frozen = tuned(FrozenEstimator(fitted)).fit(rows, "y")
    assert auc(frozen, rows) == pytest.approx(roc_auc_score(rows["y"], expected))


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, lambda rows: rows.to_pandas().fillna(np.nan)])
@pytest.mark.parametrize(
    "steps",
    [
        [OneHotEncoder(handle_unknown="ignore")],
        [OrdinalEncoder(encoded_missing_value=99, handle_unknown="use_encoded_value", unknown_value=-1)],
        [SimpleImputer(strategy="constant", fill_value="none"), OneHotEncoder(handle_unknown="ignore")],
    ],
)
def test_a_pipeline_gets_missing_text_as_it_was_fitted_to_it(steps, kind):
    x, prepare = kind(TEXT.drop("y")), make_column_transformer((make_pipeline(*steps), ["shop"]))
    assert_own_answers(clone(make_pipeline(prepare, LINEAR)).fit(x, Y), x, TEXT)


@pytest.mark.parametrize(
    "wrap", [lambda model: model, make_pipeline, lambda model: CalibratedClassifierCV(model, cv=2)]
)
@pytest.mark.parametrize("rows", [CODES.with_columns(pl.col("shop") * 10), TEXT], ids=["integers", "text"])
@pytest.mark.parametrize("model", [booster("lightgbm"), booster("xgboost", enable_categorical=True)], ids=["L", "X"])
def test_a_booster_gets_the_pandas_categories_that_it_was_fitted_to(model, rows, wrap):
    x = rows.drop("y").to_pandas().astype({"shop": "category"})
    assert_own_answers(wrap(clone(model)).fit(x, Y.astype(int)), x, rows)


def test_or_an_error_where_it_does_not_say_what_they_were():
    x = CODES.drop("y").to_pandas().astype({"shop": "category"})
    xgboost = booster("xgboost", enable_categorical=True).fit(x, Y)
    lightgbm = booster("lightgbm").fit(x.assign(shop=x["shop"].cat.as_ordered()), Y)
    for fitted in (xgboost, lightgbm):
        with mock.patch.object(Booster, "get_categories"), pytest.raises(ImbalanceError, match="call its own"):
            CODES.imb.with_predictions(fitted)


def test_a_frozen_booster_gets_its_columns_by_name():
    rows = CODES.rename({"x": "card age"})
    fitted = booster("lightgbm").fit(x := rows["shop", "card age"].to_pandas(), Y)
    assert_own_answers(fitted, x, rows)


def with_id(seed=0):
    """The class is the sum of a and b."""
    a, b = np.random.default_rng(seed).normal(size=(2, 900))
    return pl.DataFrame({"id": range(900), "y": a + b > 1, "a": a, "b": b})


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize(
    ("library", "options", "unused"),
    [
        ("catboost", {"ignored_features": (0,)}, []),
        ("catboost", {"ignored_features": (1,)}, ["a"]),
        ("lightgbm", {"interaction_constraints": [[0, 1]]}, ["b"]),
        ("lightgbm", {"monotone_constraint": [0, -1, 0]}, ["a"]),
        ("lightgbm", {"monotone_constraints": "0,0,-1"}, ["b"]),
        ("lightgbm", {"monotone_constraints": [0, -1]}, ["b"]),
        ("xgboost", {"interaction_constraints": "[[0, 1]]", "monotone_constraints": (0, -1, 0)}, ["a"]),
        ("scikit-learn", {"interaction_cst": [[0], [1, 2]], "monotonic_cst": [0, 0, -1]}, ["b"]),
    ],
)
def test_positions_are_those_of_the_users_columns(library, options, unused, as_array):
    rows, kind = with_id(), pl.DataFrame.to_numpy if as_array else pl.DataFrame.clone
    model = WeightedClassifier(booster(library, **options)).fit(kind(x := rows.drop("y")), rows["y"])
    found = [model.predict_proba(kind(x.with_columns(-pl.col(name)))) for name in x.columns]
    ignored = [name for name, changed in zip(x.columns, found, strict=True) if (changed == found[0]).all()]
    assert (ignored, model.inputs_["role"][0]) == (["id", *unused], "identifier")
    assert library == "scikit-learn" or model.feature_importances_[0] == 0


def test_positions_among_one_hot_columns_are_refused():
    with pytest.raises(ImbalanceError, match="`monotonic_cst` goes by the positions"):
        WeightedClassifier(RandomForestClassifier(monotonic_cst=[1, 0])).fit(TEXT, "y")


@pytest.mark.filterwarnings("ignore:categorical_.* keyword has been found")
@pytest.mark.parametrize(
    ("options", "params"),
    [
        ({"categorical_features": [3]}, {}),
        ({"cat_column": "3"}, {}),
        ({"cat_feature": "name:shop"}, {}),
        ({}, {"feature_name": ["n", "u", "v", "w"], "categorical_feature": ["w"]}),
    ],
)
def test_lightgbms_other_spellings(options, params):
    rows = shops(900).select(pl.row_index("id"), "x", word=pl.lit("a"), shop="shop", y="y")
    model = WeightedClassifier(booster("lightgbm", **options)).fit(rows, "y", **params)
    assert (roles(model)["shop"], auc(model, rows) > 0.94) == ("category", True)


def test_catboost_with_lists_a_pool_and_a_seed():
    listed = booster("catboost", cat_features=["shop"], class_weights=[1, 3])
    for model in (tuned(listed, methods=["smote"]), WeightedClassifier(listed), EasyEnsembleClassifier(listed, 2)):
        assert auc(model.fit(CODES, "y"), CODES) > 0.9
    with pytest.raises(ImbalanceError, match=r"give it as a pair \(X, y\)"):
        WeightedClassifier(listed).fit(CODES, "y", eval_set=Pool(CODES["x", "shop"].to_pandas(), Y))
    seeds = [
        {member.random_seed_ for member in EasyEnsembleClassifier(inner, 2, 0).fit(CODES, "y").estimators_}
        for inner in (booster("catboost"), booster("catboost", random_seed=7))
    ]
    assert (len(seeds[0]), seeds[1]) == (2, {7})


MEMBERS = [("linear", LINEAR), ("tree", DecisionTreeClassifier(max_depth=2))]


@pytest.mark.parametrize(
    "estimator",
    [
        StackingClassifier(MEMBERS, cv=2),
        VotingClassifier(MEMBERS, voting="soft"),
        GridSearchCV(LINEAR, {"tol": [0.001]}, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), LINEAR), {}, cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_class_weights_reach_a_stack_a_vote_and_a_search(estimator):
    rows = CODES.drop("shop")
    assert WeightedClassifier(estimator).fit(rows, "y").predict_proba(rows)[:, 1].mean() > 0.45 > 1.5 * Y.mean()
    assert rows.imb.compare("y", estimator, methods=[], cv=2)["error"].is_null().all()


def log_loss_gradients(y, margins):
    return expit(margins) - y, expit(margins) * expit(-margins)


@pytest.mark.filterwarnings("ignore:.*`booster=gblinear` is deprecated")
@pytest.mark.parametrize(
    "estimator",
    [
        booster("lightgbm", objective=log_loss_gradients),
        make_pipeline(booster("xgboost", objective="binary:logitraw")),
        booster("xgboost", tree_method="exact"),
        booster("xgboost", booster="gblinear", max_depth=None),
    ],
    ids=["custom objective", "logitraw", "exact", "gblinear"],
)
def test_boosters_without_probabilities_or_categories(estimator):
    model = tuned(estimator, methods=["smote"]).fit(TEXT, "y")
    assert (auc(model, TEXT) > 0.9, model.predict_proba(TEXT)[:, 1].mean()) == (True, pytest.approx(Y.mean(), rel=0.1))
    scored = TEXT.imb.with_predictions(ResampledClassifier(estimator, "random_over").fit(TEXT, "y"))
    assert (scored["imb_prediction"] == TEXT["y"]).mean() > 0.9


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_numpy])
@pytest.mark.parametrize(
    "model", [tuned(), BalancedRandomForestClassifier(2), WeightedClassifier(BOOSTERS["xgboost"])], ids=str
)
def test_an_infinite_feature_is_named(model, kind):
    x = CODES["shop", "x"]
    infinite = x.with_columns(x=pl.when(pl.col("x") > 2).then(np.inf).when(pl.col("x") > -2).then("x"))
    for attempt in (lambda: model.fit(kind(infinite), Y), lambda: model.fit(kind(x), Y).predict(kind(infinite))):
        with pytest.raises(ImbalanceError, match=r"column '(x|column_1)' has infinite values"):
            attempt()
    assert tuned(BOOSTERS["lightgbm"]).fit(kind(infinite), Y).predict(kind(infinite)).any()


def test_a_warm_start_keeps_the_first_encoding():
    first = pl.DataFrame({"shop": ["a"] * 300 + ["b"] * 200, "y": [False] * 300 + [True] * 200})
    forest = BalancedRandomForestClassifier(5, warm_start=True, random_state=0).fit(first, "y")
    forest.set_params(n_estimators=6).fit(first[250:], "y")
    assert forest.predict_proba({"shop": ["a", "b"]})[:, 1].tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_sampler_takes_a_numpy_matrix():
    x = CODES["x", "shop"].to_numpy(order="c")
    found, expected = (Sampler("smote", seed=0).fit_resample(rows, Y)[0] for rows in (np.matrix(x), x))
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("sampler", "ours"),
    [
        (Sampler("smote", sampling_strategy=0.5), "`ratio`"),
        (Sampler("tomek_links", sampling_strategy="all"), "`classes`"),
        (Sampler("smote", k_neighbors=3), "here that is `k`"),
        (Sampler("SMOTENC"), r"Sampler\('smote', categories='vote'\)"),
        ("SMOTENC", r"Sampler\('smote', categories='vote'\)"),
    ],
)
def test_imbalanced_learns_names_get_ours_in_the_error(sampler, ours):
    with pytest.raises(ImbalanceError, match=ours):
        CODES.imb.compare("y", LINEAR, methods=[sampler])
