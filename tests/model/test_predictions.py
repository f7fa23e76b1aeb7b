"""`with_predictions`: the model's own answers, on every kind of frame."""

import pickle
import warnings
from datetime import date
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from polars_imb import ImbalanceError, ImbalanceWarning, imb
from polars_imb._execution import files
from polars_imb._execution.batches import read_batches
from polars_imb.distributed import scan_parquet
from polars_imb.model import TunedClassifier, WeightedClassifier
from tests.helpers import ENGINES, assert_same
from tests.model.models import BOOSTERS, CLASSIFIERS, LINEAR, shops

ROWS = shops(300, 6).with_columns(pl.format("s{}", "shop").alias("shop"), id=pl.int_range(300))
NUMBERS = ROWS.select("y", "id", **{"an x": "x", "^b.*$": pl.col("x") ** 2 + pl.col("y")})
NAMES = ["^b.*$", "an x"]


@pytest.fixture(scope="module")
def model():
    return TunedClassifier(LINEAR, [], cv=2, random_state=0).fit(ROWS, "y")


def assert_scored(scored, model, x):
    assert scored["imb_prediction"].to_list() == model.predict(x).tolist()
    np.testing.assert_allclose(scored["imb_probability"], model.predict_proba(x)[:, 1], rtol=1e-6)


@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@pytest.mark.parametrize("wrap", CLASSIFIERS)
def test_each_of_our_classifiers_gives_its_own_answers(wrap, sizes_of_work):
    fitted = CLASSIFIERS[wrap](BOOSTERS["lightgbm"]).fit(ROWS, "y")
    scored = ROWS.select(reversed(ROWS.columns)).drop("y").imb.with_predictions(fitted)
    assert scored.columns == ["id", "shop", "x", "imb_prediction", "imb_probability"]
    assert_scored(scored, fitted, ROWS)


FOREIGN = {
    **BOOSTERS,
    "linear": LINEAR,
    "forest": RandomForestClassifier(4, random_state=0),
    "another threshold": FixedThresholdClassifier(LINEAR, threshold=0.1),
}


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("form", ["pandas", "array"])
def test_another_librarys_classifier_gets_its_columns_by_name_or_as_listed(name, form):
    rows, names = NUMBERS.rename({NAMES[0]: "b"}), ["b", "an x"]
    x = rows[names].to_pandas() if form == "pandas" else rows[names].to_numpy()
    fitted = clone(FOREIGN[name]).fit(x, rows["y"].cast(int).to_numpy())
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # LightGBM's, of the names that it made up
        assert_scored(rows.imb.with_predictions(fitted, features=None if form == "pandas" else names), fitted, x)


def test_pipelines_for_text_pandas_and_embeddings():
    y, by_hand = ROWS["y"].to_numpy(), FunctionTransformer(pd.DataFrame.get, kw_args={"key": ["x"]})
    categories, vectors = ROWS["x", "shop"].to_pandas().astype({"shop": "category"}), NUMBERS[NAMES].to_numpy()
    rows = ROWS.with_columns(vector=pl.Series(vectors))
    for estimator, x, options in [
        (make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"])), LINEAR), ROWS["x", "shop"], {}),
        (make_pipeline(TfidfVectorizer(), LINEAR), ROWS["shop"].to_list(), {"features": "shop"}),
        (make_pipeline(by_hand, LINEAR), categories, {"pandas": True}),
        (BOOSTERS["lightgbm"], categories, {}),
        (LINEAR, vectors, {"features": "vector"}),
        (WeightedClassifier(LINEAR), vectors, {"features": "vector"}),
    ]:
        fitted = clone(estimator).fit(x, y)
        assert_scored(rows[::-1].imb.with_predictions(fitted, **options)[::-1], fitted, x)


def test_labels_keep_their_dtype_and_many_classes_give_a_struct():
    label = pl.when("y").then(pl.lit("a*")).when(pl.col("x") > 1).then(pl.lit("c")).otherwise(pl.lit("b"))
    rows = ROWS.with_columns(y=label.cast(pl.Enum(["c", "unused", "b", "a*"])))
    fitted = WeightedClassifier(LINEAR).fit(rows, "y")
    scored = rows.lazy().imb.with_predictions(fitted)
    assert scored.collect_schema() == scored.collect().schema
    labels, chances = scored.collect()["imb_prediction", "imb_probability"]
    assert (labels.dtype, chances.struct.fields) == (rows["y"].dtype, ["a*", "b", "c"])
    np.testing.assert_array_equal(chances.struct.unnest().to_numpy(), fitted.predict_proba(rows))
    one = rows.imb.with_predictions(fitted, positive="c")["imb_probability"]
    np.testing.assert_array_equal(one, fitted.predict_proba(rows)[:, 2])


def test_of_two_named_classes_the_probability_is_the_positive_ones():
    rows = ROWS.with_columns(y=pl.when("y").then(pl.lit("fraud")).otherwise(pl.lit("ok")))
    tuned, plain = TunedClassifier(LINEAR, [], cv=2).fit(rows, "y"), clone(LINEAR).fit(rows[["x"]], rows["y"])
    np.testing.assert_array_equal(rows.imb.with_predictions(tuned)["imb_probability"], tuned.predict_proba(rows)[:, 0])
    with pytest.raises(ImbalanceError, match="name the positive class"):
        rows.imb.with_predictions(plain)
    assert rows.imb.with_predictions(plain, positive="fraud")["imb_probability"].mean() < 0.5


def test_a_model_without_probabilities_and_a_frame_without_rows(model):
    scored = NUMBERS.imb.with_predictions(LinearSVC().fit(NUMBERS[["an x"]], NUMBERS["y"]))
    assert scored.columns == [*NUMBERS.columns, "imb_prediction"]
    assert_same(ROWS.clear().imb.with_predictions(model), ROWS.imb.with_predictions(model).clear())


@pytest.mark.parametrize("engine", ENGINES)
def test_eager_lazy_arrow_and_partitioned_frames_agree(model, engine, sizes_of_work, tmp_path):
    ROWS.write_parquet(tmp_path / "rows.parquet", row_group_size=40)
    expected = ROWS.imb.with_predictions(model)
    for found in [
        pl.scan_parquet(tmp_path / "rows.parquet").imb.with_predictions(model).collect(engine=engine),
        scan_parquet(tmp_path).imb.with_predictions(pickle.loads(pickle.dumps(model))).collect(),
        pl.DataFrame(imb(ROWS.to_arrow()).with_predictions(model)),
        expected.imb.with_predictions(model),
    ]:
        assert_frame_equal(found, expected, rel_tol=1e-12)
    alerts = ROWS.lazy().imb.with_predictions(model).filter("imb_prediction").select("id").head(3)
    assert_same(alerts.collect(engine=engine), expected.filter("imb_prediction").select("id").head(3))


def test_a_sink_onto_the_input_is_refused(model, tmp_path):
    ROWS.write_parquet(path := tmp_path / "rows.parquet")
    with pytest.raises(pl.exceptions.PolarsError, match=r"rows\.parquet"):
        pl.scan_parquet(path).imb.with_predictions(model).sink_parquet(path)
    assert_same(pl.read_parquet(path), ROWS)


def test_a_cost_that_differs_by_row_decides_each_row():
    rows = ROWS.with_columns(loss=pl.col("id") % 9)
    fitted = TunedClassifier(LINEAR, [], cv=2, costs={(True, False): "loss"}, features=["x", "shop"]).fit(rows, "y")
    assert_scored(rows.lazy().imb.with_predictions(fitted).collect(), fitted, rows)
    with pytest.raises(ImbalanceError, match="`costs` needs"):
        ROWS.lazy().imb.with_predictions(fitted)


def test_unseen_levels_are_reported_once_for_all_batches(model, monkeypatch):
    monkeypatch.setattr("polars_imb._utils.tuning.MAPPED_ROWS", 100)
    with pytest.warns(ImbalanceWarning, match="unseen levels") as found:
        ROWS.with_columns(shop=pl.format("new {}", "id")).imb.with_predictions(model)
    assert len(found) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.col("x").cast(pl.Boolean), "'x' is of type Boolean, and the model was fitted to Float64"),
        (pl.lit(date(2026, 1, 1)).alias("x"), "'x' is of type Date"),
        (pl.concat_list("x"), "'x' is of type List"),
        (pl.lit(7).alias("shop"), "'shop' is of type Int32, and the model was fitted to String"),
    ],
)
def test_a_wrong_dtype_is_refused_at_the_call(model, change, message):
    with pytest.raises(ImbalanceError, match=message):
        ROWS.lazy().with_columns(change).imb.with_predictions(model)


def test_a_dtype_that_converts_is_accepted(model):
    rows = ROWS.with_columns(pl.col("x").round())
    other = rows.lazy().cast({"x": pl.Int8, "shop": pl.Categorical}).imb.with_predictions(model).collect()
    assert_same(other.select(cs.starts_with("imb_")), rows.imb.with_predictions(model).select(cs.starts_with("imb_")))


BY_NAME, BY_POSITION = (clone(LINEAR).fit(x, ROWS["y"]) for x in (ROWS[["x"]], ROWS[["x"]].to_numpy()))


@pytest.mark.parametrize(
    ("rows", "given", "options", "message"),
    [
        (ROWS, LogisticRegression(), {}, "not fitted"),
        (ROWS, LinearRegression(), {}, "is a regressor"),
        (ROWS.drop("x"), BY_NAME, {}, "lacks 'x'"),
        (ROWS.cast({"x": pl.String}), BY_NAME, {}, "takes only numbers"),
        (ROWS, BY_NAME, {"features": "x"}, "by name"),
        (ROWS, BY_POSITION, {}, "1 column without names, and would be given 4"),
        (ROWS, RandomForestClassifier(1).fit(ROWS[["x"]], ROWS["y", "id"] > 0), {}, "several targets"),
    ],
)
def test_other_mistakes_are_refused_at_the_call(rows, given, options, message):
    with pytest.raises(ImbalanceError, match=message):
        rows.lazy().imb.with_predictions(given, **options)


@pytest.mark.parametrize("dtype", [pl.String, pl.Float64, pl.Date, pl.Null, pl.List(pl.Int8)], ids=str)
def test_a_column_of_only_nulls_fits_any_dtype(model, dtype, tmp_path):
    blank = ROWS.with_columns(x=pl.lit(None, dtype), shop=pl.lit(None, dtype))
    expected = model.predict_proba(ROWS.with_columns(x=pl.lit(None, pl.Float64), shop=pl.lit(None, pl.String)))[:, 1]
    blank.write_parquet(tmp_path / "rows.parquet")
    for rows in (blank.lazy(), scan_parquet(tmp_path)):
        np.testing.assert_array_equal(rows.imb.with_predictions(model).collect()["imb_probability"], expected)


def test_records_and_text(model):
    first, second = ROWS.head(2).to_dicts()
    np.testing.assert_array_equal(model.predict_proba(first | {"x": str(first["x"])}), model.predict_proba(first))
    with pytest.raises(ImbalanceError, match=r"'x' is of type String.*converting '1,5'"):
        model.predict([first | {"x": "2"}, second | {"x": "1,5"}])
    for lacking in ({"x": 1.0}, [{"x": 1.0}], [first, {"x": 1.0}]):
        with pytest.raises(ImbalanceError, match="X lacks 'shop'"):
            model.predict(lacking)


@pytest.mark.parametrize("columns", [["e"], ["e", "shop"]])
def test_one_record_with_an_array(columns):
    rows = ROWS.with_columns(e=pl.concat_arr("x", -pl.col("x")))[columns]
    fitted = WeightedClassifier(LINEAR).fit(rows, ROWS["y"])
    np.testing.assert_allclose(fitted.predict_proba(rows.row(0, named=True)), fitted.predict_proba(rows)[:1])
    np.testing.assert_allclose(fitted.predict_proba(rows[:2].to_dict(as_series=False)), fitted.predict_proba(rows)[:2])


def test_a_lazy_query_scores_by_the_model_as_it_was_at_the_call():
    ours = TunedClassifier(LINEAR, [], cv=2).fit(ROWS, "y")
    theirs = make_pipeline(clone(LINEAR)).fit(ROWS[["x"]], ROWS["y"])
    expected = [ROWS.imb.with_predictions(ours), ROWS.imb.with_predictions(theirs), ROWS.imb.drift(ours)]
    lazy = ROWS.lazy().imb
    queries = [lazy.with_predictions(ours), lazy.with_predictions(theirs), lazy.drift(ours)]
    ours.threshold_ = 0
    ours.fit(ROWS[:99], "y")
    theirs.fit(ROWS[["x"]], ~ROWS["y"])
    for query, frame in zip(queries, expected, strict=True):
        assert_frame_equal(query.collect(), frame)


def test_and_under_the_callers_scikit_learn_settings():
    with config_context(transform_output="pandas"):
        fitted = make_pipeline(StandardScaler(), clone(LINEAR)).fit(ROWS[["x"]], ROWS["y"])
        assert_same(ROWS.lazy().imb.with_predictions(fitted).collect(), ROWS.imb.with_predictions(fitted))


def test_a_cost_that_looks_at_other_rows_is_refused():
    costs = {(True, False): pl.col("id") / pl.col("id").mean()}
    with pytest.raises(ImbalanceError, match="looks at other rows"):
        TunedClassifier(LINEAR, [], cv=2, costs=costs).fit(ROWS, "y")


def test_costs_that_are_set_after_fitting_change_no_decision():
    fitted = TunedClassifier(LINEAR, [], cv=2, costs={(True, False): pl.col("id") % 9}).fit(ROWS, "y")
    before = fitted.predict(ROWS)
    for costs in ({(True, False): pl.col("id") * 99}, None):
        np.testing.assert_array_equal(fitted.set_params(costs=costs).predict(ROWS), before)


def test_an_earlier_models_probability_does_not_stay(model):
    scored, votes = ROWS.imb.with_predictions(model), LinearSVC().fit(ROWS[["x"]], ROWS["y"])
    for rows in (scored, scored.lazy()):
        assert rows.imb.with_predictions(votes).lazy().collect().columns == [*ROWS.columns, "imb_prediction"]


def test_one_long_row_group_is_read_in_few_slices(model, tmp_path, monkeypatch):
    monkeypatch.setattr("polars_imb._utils.tuning.SLICE_BYTES", 100)
    pl.concat([ROWS] * 20).write_parquet(tmp_path / "rows.parquet", row_group_size=6000)
    heights = [piece.height for piece in read_batches(pl.scan_parquet(tmp_path / "rows.parquet"), for_slow_work=True)]
    assert (sum(heights), len(heights) <= 17) == (6000, True)


@pytest.mark.parametrize("scan", [pl.scan_parquet, scan_parquet])
def test_a_file_url_is_decoded_once(model, scan, tmp_path):
    ROWS.write_parquet(tmp_path / "city=New%20York" / "0.parquet", mkdir=True)
    scored = scan(f"{tmp_path.as_uri()}/*/*.parquet").imb.with_predictions(model).collect()
    assert_scored(scored, model, ROWS)


def test_a_file_url_may_have_a_drive(monkeypatch):
    monkeypatch.setattr(files, "PurePath", PureWindowsPath)
    assert files.located("file:///C:/data") == files.located("C:/data")
