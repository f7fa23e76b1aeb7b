"""Which columns a model learns from, what each library is given, and what is refused."""

import inspect

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import shap
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegressionCV
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from polars_imb import ImbalanceError
from polars_imb.model import (
    BalancedBaggingClassifier,
    ResampledClassifier,
    Sampler,
    TunedClassifier,
    WeightedClassifier,
)
from tests.helpers import real_data
from tests.model.models import BOOSTERS, CLASSIFIERS, LINEAR, payments, roles, shops, tuned

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

CODES, NEW_CODES = shops(1500), shops(2000, seed=1)
TEXT, NEW_TEXT = (frame.with_columns(shop="no. " + pl.col("shop").cast(pl.String)) for frame in (CODES, NEW_CODES))


def auc(model, frame):
    return roc_auc_score(frame["y"], model.predict_proba(frame)[:, 1])


@pytest.mark.parametrize("wrap", CLASSIFIERS)
def test_every_column_has_its_role_by_its_values(wrap):
    rng, row = np.random.default_rng(0), np.arange(1500)
    columns = {
        "has_id": (rng.random(1500) < 0.5, "number"),
        "id_score": (rng.random(1500), "number"),
        "ward_id": (rng.integers(75, size=1500), "category"),
        "customer_id": (rng.integers(300, size=1500), "identifier"),
        "order_no": (row * 1000, "identifier"),
        "ticket": (rng.permutation(4 * 1500)[:1500], "identifier"),
        "cents": (rng.choice(10**6, 1500, replace=False), "number"),
        "email": ([f"{number}@example.org" for number in row], "identifier"),
        "nothing": (pl.Series([None] * 1500, dtype=pl.String), "carried"),
        "imb_weight": (rng.random(1500), "weight" if "tuned" in wrap else "carried"),
    }
    frame = TEXT.hstack(pl.DataFrame({name: values for name, (values, _) in columns.items()}))
    model = CLASSIFIERS[wrap](DecisionTreeClassifier(max_depth=8)).fit(frame, "y")
    assert roles(model) == {"x": "number", "shop": "category", "y": "target"} | {n: r for n, (_, r) in columns.items()}
    importances = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert max(importances, key=importances.get) == "shop"
    assert [
        importances[name] for name, (_, role) in columns.items() if role in ("identifier", "carried", "weight")
    ] == [0] * 6
    assert "order_no (identifier)" in repr(model)
    assert "the values of customer_id repeat: `categorical=`" in repr(model)


def test_coefficients_line_up_with_the_names():
    frame = payments(2000).with_row_index("id")
    for model in (WeightedClassifier(LINEAR), tuned(), tuned(blend=False)):
        coefficients = dict(zip(model.fit(frame, "y").feature_names_in_, model.coef_[0], strict=True))
        assert (coefficients["id"], max(coefficients, key=coefficients.get)) == (0, "a")


def test_a_number_that_follows_a_file_sorted_by_label_is_no_feature():
    frame = payments(3000).with_columns(pl.col("y").shuffle(0)).sort("y").with_columns(order_no=pl.int_range(3000) * 7)
    train, test = frame.imb.split("y", test_fraction=0.5, seed=0)
    assert auc(tuned(BOOSTERS["lightgbm"]).fit(train, "y"), test) < 0.6


def test_a_date_that_the_rows_follow_is_their_time_unless_it_parts_the_classes():
    day = np.arange(6000) // 30
    chance = np.where((day % 5 == 0) | (day == 199), 0.5, 0.02)  # the last day is one of the stormy ones
    frame = payments(6000).with_columns(y=np.random.default_rng(0).random(6000) < chance, day=day.astype("M8[D]"))
    model = tuned(HistGradientBoostingClassifier(max_iter=30)).fit(frame, "y")
    later = frame.with_columns(pl.col("day").dt.offset_by("1y"))
    assert roles(model)["day"] == "time"
    assert model.predict_proba(later)[:, 1].mean() == pytest.approx(frame["y"].mean(), rel=0.1)
    for rows, options in [
        (frame, {"features": ["a", "day"]}),
        (frame.sample(fraction=1, shuffle=True, seed=0), {}),
        (frame.with_columns(pl.col("y") & (day > 120)), {}),
    ]:
        assert roles(tuned(BOOSTERS["lightgbm"], **options).fit(rows, "y"))["day"] == "number"


def test_codes_that_are_called_like_ids_count_on_real_rows():
    train, test = real_data("diabetes_readmission").rename({"readmitted_30": "y"}).imb.split("y", seed=0)
    model = WeightedClassifier(LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1)).fit(
        train.drop("patient_nbr"), "y"
    )
    assert (roles(model)["discharge_disposition_id"], roles(model)["encounter_id"]) == ("category", "identifier")
    assert auc(model, test) > 0.655


@pytest.mark.parametrize("columns", [["ID_SHOP"], [0], slice(0, 1), [True, False, False]], ids=str)
def test_a_column_that_the_estimator_names_is_given(columns):
    frame = CODES.select(
        ID_SHOP=pl.col("shop") + 24 * (pl.int_range(1500) % 5), x="x", row_id=pl.int_range(1500), y="y"
    )
    prepare = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), columns))
    for model in (tuned(make_pipeline(prepare, LINEAR)), WeightedClassifier(make_pipeline(prepare, LINEAR))):
        assert auc(model.fit(frame, "y"), frame) > 0.9


def test_a_column_that_a_sampler_names_is_given():
    frame = CODES.with_columns(region_id=pl.int_range(1500) % 101)
    model = ResampledClassifier(LINEAR, Sampler("random_over", by="region_id")).fit(frame, "y")
    assert roles(model)["region_id"] == "number"


WRAPPINGS = {
    "bare": lambda model: model,
    "pipeline": make_pipeline,
    "calibrated": lambda model: CalibratedClassifierCV(make_pipeline(model), cv=2),
    "search": lambda model: GridSearchCV(model, {"random_state": [0]}, cv=2),
    "voting": lambda model: VotingClassifier([("a", model), ("b", BOOSTERS["lightgbm"])], voting="soft"),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("library", BOOSTERS)
def test_boosted_models_get_categories_as_their_own_however_they_are_wrapped(library, wrapping):
    """Six trees of depth two cannot pick out the risky shops by their numbers."""
    assert auc(tuned(WRAPPINGS[wrapping](BOOSTERS[library])).fit(TEXT, "y"), NEW_TEXT) > 0.94


@pytest.mark.parametrize("library", BOOSTERS)
def test_codes_that_are_declared_count_as_text_does(library):
    as_text = tuned(BOOSTERS[library]).fit(CODES.cast({"shop": pl.String}), "y")
    declared = tuned(BOOSTERS[library], categorical="shop", cv=2).fit(CODES, "y")
    assert auc(declared, NEW_CODES) == pytest.approx(auc(as_text, NEW_CODES), abs=0.01)
    assert roles(declared)["shop"] == "category"


@pytest.mark.parametrize(
    ("library", "options", "params"),
    [
        ("lightgbm", {}, {"categorical_feature": ["shop"]}),
        ("lightgbm", {}, {"categorical_feature": [3]}),
        ("catboost", {"cat_features": ("shop",)}, {}),
        ("catboost", {}, {"cat_features": [3]}),
        ("xgboost", {"feature_types": ["q", "q", "q", "c"], "enable_categorical": True}, {}),
        ("scikit-learn", {"categorical_features": ["shop"]}, {}),
        ("scikit-learn", {"categorical_features": [False, False, False, True]}, {}),
    ],
)
def test_the_users_own_categories_join_ours(library, options, params):
    train, new = (
        frame.select(pl.row_index("id"), "x", word=pl.lit("a"), shop="shop", y="y") for frame in (CODES, NEW_CODES)
    )
    model = WeightedClassifier(clone(BOOSTERS[library]).set_params(**options)).fit(train, "y", **params)
    assert (roles(model)["word"], roles(model)["shop"], auc(model, new) > 0.94) == ("category", "category", True)


@pytest.mark.parametrize("wrap", CLASSIFIERS)
@pytest.mark.parametrize("inner", [LINEAR, *BOOSTERS.values()], ids=lambda model: type(model).__name__)
def test_three_classes_of_text_with_nulls(inner, wrap):
    frame = shops(300, levels=6).with_columns(
        pl.when(pl.col("shop") > 0).then("no. " + pl.col("shop").cast(pl.String)).alias("shop"),
        pl.when(pl.col("x") < 1).then("x"),
        y=pl.col("shop").replace_strict({0: "low", 1: "high"}, default="usual"),
        noise=pl.int_range(300) % 2,
    )
    predicted = CLASSIFIERS[wrap](inner).fit(frame, "y").predict(frame)
    assert predicted.shape == (300,)
    assert np.mean(predicted == frame["y"].to_numpy()) > 0.8


def test_more_levels_than_the_model_has_bins():
    frame = shops(3000, levels=300).with_columns(pl.when(pl.col("shop") > 0).then(pl.col("shop").cast(pl.String)))
    assert auc(WeightedClassifier(HistGradientBoostingClassifier(max_iter=5)).fit(frame, "y"), frame) > 0.8


def test_a_null_is_not_mixed_up_with_the_levels_beyond_the_bins():
    frame = shops(3000, levels=1000).with_columns(shop=pl.when(~pl.col("y")).then(pl.col("shop").cast(pl.String)))
    assert auc(WeightedClassifier(HistGradientBoostingClassifier(max_iter=5)).fit(frame, "y"), frame) == 1


@pytest.mark.parametrize(
    ("library", "spelling", "losses"),
    [
        ("lightgbm", lambda x, y: {"eval_X": x, "eval_y": y}, lambda m: m.evals_result_["valid_0"]["binary_logloss"]),
        (
            "lightgbm",
            lambda x, y: {"eval_X": (x, x), "eval_y": (y, y)},
            lambda m: m.evals_result_["valid_1"]["binary_logloss"],
        ),
        (
            "xgboost",
            lambda x, y: {"eval_set": [(x, y)], "verbose": False},
            lambda m: m.evals_result()["validation_0"]["logloss"],
        ),
        ("catboost", lambda x, y: {"eval_set": (x, y)}, lambda m: m.evals_result_["validation"]["Logloss"]),
        ("scikit-learn", lambda x, y: {"X_val": x, "y_val": y}, lambda m: -m.validation_score_),
    ],
)
@pytest.mark.parametrize("by_name", [False, True])
def test_validation_rows_get_all_that_training_rows_get(library, spelling, losses, by_name):
    if library == "lightgbm" and "eval_X" not in inspect.signature(LGBMClassifier.fit).parameters:
        pytest.skip("this LightGBM has only eval_set")
    train, new = (
        frame.with_columns(pl.col("y").replace_strict({True: "yes", False: "no"})) for frame in (TEXT, NEW_TEXT)
    )
    inner = clone(BOOSTERS[library]).set_params(**{"early_stopping": True} if library == "scikit-learn" else {})
    validation = spelling(new.select("y", "shop", "x").to_pandas(), "y" if by_name else new["y"])
    model = ResampledClassifier(inner, "random_under").fit(train, "y", **validation)
    assert losses(model.estimator_)[-1] == pytest.approx(log_loss(new["y"], model.predict_proba(new)), rel=1e-4)


@pytest.mark.skipif("eval_X" not in inspect.signature(LGBMClassifier.fit).parameters, reason="it has only eval_set")
def test_class_weights_keep_their_labels_beside_validation_rows():
    frame = TEXT.with_columns(pl.col("y") + 1)
    model = ResampledClassifier(clone(BOOSTERS["lightgbm"]).set_params(class_weight={1: 9}), "tomek_links")
    watched = clone(model).fit(frame, "y", eval_X=frame, eval_y="y")
    np.testing.assert_array_equal(watched.predict_proba(frame), model.fit(frame, "y").predict_proba(frame))


@pytest.mark.parametrize("name", ["x, km", "a\nb", "^a.*$", "*", "", '["x"]', "shop_"])
@pytest.mark.parametrize(
    ("library", "option"),
    [("lightgbm", None), ("xgboost", "monotone_constraints"), ("catboost", None), ("scikit-learn", "monotonic_cst")],
)
def test_a_name_is_only_a_name_in_constraints_too(library, option, name):
    frame = TEXT.rename({"x": name, "y": "^y.*$", "shop": "shop "}).to_pandas()
    inner = clone(BOOSTERS[library]).set_params(**{option: {name: -1}} if option else {})
    model = ResampledClassifier(inner, "smote", random_state=0).fit(frame, "^y.*$")
    low, high = (model.predict_proba(frame.assign(**{name: value}))[:, 1] for value in (-3.0, 3.0))
    assert (high <= low).all() if option else model.encode(frame).width == 2
    assert tuned(inner).fit(frame, "^y.*$").features_ is None


@pytest.mark.filterwarnings("ignore:LightGBM binary classifier", "ignore:X does not have valid feature names")
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_shap_explains_the_encoded_rows(library):
    model = tuned(BOOSTERS[library], blend=False).fit(TEXT.with_row_index("id"), "y")
    rows = model.encode(NEW_TEXT)
    explanation = shap.TreeExplainer(model.estimator_)(rows.to_pandas())
    margins = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(1 / (1 + np.exp(-margins)), model.estimator_.predict_proba(rows)[:, 1], atol=1e-5)
    assert rows.columns[np.abs(explanation.values).mean(axis=0).argmax()] == "shop"


def test_a_frozen_model_is_only_calibrated_and_thresholded():
    train, new = payments(6000), payments(20_000, seed=1)
    inner = (
        clone(LINEAR).set_params(class_weight="balanced").fit(payments(3000, seed=2)["b", "a"], payments(3000, 2)["y"])
    )
    before = inner.coef_.copy()
    for model in (
        TunedClassifier(FrozenEstimator(inner), features=["b", "a"]),
        TunedClassifier(FrozenEstimator(inner)),
    ):
        found = model.fit(train, "y").predict_proba(new)[:, 1]
        assert roc_auc_score(new["y"], found) == roc_auc_score(new["y"], inner.predict_proba(new["b", "a"])[:, 1])
        assert found.mean() == pytest.approx(new["y"].mean(), rel=0.1)
    beside = tuned(DecisionTreeClassifier(), methods={"frozen": FrozenEstimator(inner)}).fit(train, "y")
    assert (beside.method_, (inner.coef_ == before).all()) == ("frozen", True)


def test_a_sampler_within_a_sampler_is_seeded_in_a_bag():
    model = BalancedBaggingClassifier(n_estimators=2, sampler=SMOTEENN(smote=SMOTE()), random_state=0)
    np.testing.assert_array_equal(*(clone(model).fit(CODES, "y").predict_proba(NEW_CODES) for _ in range(2)))


NOISE = payments(600).with_columns(y=pl.int_range(600) % 10 == 0)
ANSWERS = NOISE.with_columns(y=pl.when("y").then(pl.lit("yes")).when(pl.col("a") > 0).then(pl.lit("no")))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: tuned().fit(NOISE, NOISE["y"].to_numpy()), "column 'y' of X gives y away"),
        (lambda: tuned().fit(NOISE.to_pandas(), NOISE["y"].cast(int).to_numpy()), "column 'y' of X gives y away"),
        (lambda: WeightedClassifier(LINEAR).fit(ANSWERS, ANSWERS["y"].eq_missing("yes")), "column 'y' of X gives y"),
        (
            lambda: ResampledClassifier(GridSearchCV(LINEAR, {"tol": [0.001]}), "random_over").fit(NOISE, "y"),
            "search outside",
        ),
        (lambda: ResampledClassifier(make_pipeline(LogisticRegressionCV()), SMOTE()).fit(NOISE, "y"), "search outside"),
        (
            lambda: tuned(BOOSTERS["xgboost"]).fit(NOISE, "y", base_margin=np.ones(600)),
            "`base_margin` would affect fitting but not prediction",
        ),
        (
            lambda: tuned(BOOSTERS["lightgbm"]).fit(NOISE, "y", init_score=np.ones(600)),
            "`init_score` would affect fitting but not prediction",
        ),
        (lambda: NOISE.imb.compare("y", make_pipeline(StandardScaler(), LinearRegression())), "is a regressor"),
        (lambda: WeightedClassifier(LinearRegression()).fit(NOISE, "y"), "is a regressor"),
        (lambda: tuned().fit(NOISE, "why"), "no column 'why'"),
        (lambda: tuned().fit(NOISE.to_numpy(), "y"), "X has no named columns"),
        (lambda: tuned().fit(NOISE.with_columns(tags=pl.concat_list("a")), "y"), "'tags' is of type List"),
        (lambda: tuned(FrozenEstimator(LINEAR), methods="smote").fit(NOISE, "y"), "frozen, so it cannot be fitted"),
        (lambda: tuned(features=cs.string()).fit(NOISE, "y"), "no feature column is left"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt()


def test_what_only_looks_like_a_leak_fits():
    perfect = NOISE.with_columns(alarm=pl.col("y").cast(pl.Int8))
    assert tuned().fit(perfect, "y").score(perfect, perfect["y"]) == 1
    coarse = NOISE.select(cs.float().sign(), "y")  # where the rows of every class repeat
    assert tuned().fit(coarse, "y").predict(coarse).shape == (600,)
    assert (
        ResampledClassifier(GridSearchCV(LINEAR, {"tol": [0.001]}), "random_under")
        .fit(NOISE, "y")
        .estimator_.best_score_
        < 0.7
    )
