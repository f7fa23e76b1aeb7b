"""`with_reasons`: against exact Shapley values, for any estimator and any frame."""

import itertools
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from polars_imb import ImbalanceError
from polars_imb.distributed import scan_parquet
from polars_imb.model import WeightedClassifier
from tests.helpers import real_data
from tests.model.models import BOOSTERS, LINEAR, shops, tuned

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

ROW = pl.int_range(pl.len())
ROWS = shops(801, 6).with_columns(
    shop=pl.when(ROW % 9 > 0).then(pl.format("s{}", pl.when(ROW % 3 == 0).then(0).otherwise("shop"))),
    seldom=pl.when(ROW % 4 == 0).then(ROW % 7),
    id=ROW,
)
TYPICAL = {"x": ROWS["x"].median(), "shop": "s0", "seldom": None}
ENCODER = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop"]), remainder=SimpleImputer())


@pytest.fixture(scope="module")
def model():
    return tuned(None).fit(ROWS, "y")


def effects(rows, model, **options):
    """A dict for each row."""
    reasons = rows.imb.with_reasons(model, None, **options)["imb_reasons"].to_list()
    return [{reason["column"]: reason["effect"] for reason in of_row} for of_row in reasons]


def shapley_values(model, row, code):
    values, orders = dict.fromkeys(TYPICAL, 0.0), list(itertools.permutations(TYPICAL))
    for order in orders:
        steps = [TYPICAL | {name: row[name] for name in order[:count]} for count in range(len(order) + 1)]
        for name, change in zip(order, np.diff(logit(model.predict_proba(steps)[:, code])), strict=True):
            values[name] += change / len(orders)
    return values


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
@pytest.mark.parametrize(
    "estimator", [None, BOOSTERS["catboost"], make_pipeline(ENCODER, LINEAR)], ids=["ours", "cat", "own"]
)
def test_the_effects_add_up_and_are_near_the_exact_shapley_values(estimator, kind):
    fitted, rows = tuned(estimator).fit(kind(ROWS), "y"), ROWS[:8].with_columns(pl.col("shop").replace("s1", "new"))
    for row, found in zip(rows.to_dicts(), effects(rows, fitted), strict=True):
        exact = shapley_values(fitted, row, 1)
        assert sum(found.values()) == pytest.approx(sum(exact.values()), abs=1e-9)
        assert found == pytest.approx(exact, abs=0.1)
        assert all(found[name] == 0 for name in TYPICAL if row[name] == TYPICAL[name])
        assert list(found.values()) == sorted(found.values(), reverse=True)


def test_they_are_for_the_positive_class_or_among_more_for_the_predicted_one():
    labels = pl.when("y").then(pl.lit("a")).when(pl.col("x") > 1).then(pl.lit("b")).otherwise(pl.lit("c"))
    for rows in (ROWS.with_columns(y=labels), ROWS.with_columns(y=labels.replace("b", "c"))):
        fitted = tuned().fit(rows, "y")
        for row, found in zip(rows[:12].to_dicts(), effects(rows[:12], fitted), strict=True):
            code = fitted.classes_.tolist().index(fitted.positive_ or fitted.predict(row)[0])
            assert sum(found.values()) == pytest.approx(sum(shapley_values(fitted, row, code).values()))


def test_a_rows_reasons_do_not_depend_on_its_batch_or_its_kind_of_frame(model, sizes_of_work, tmp_path):
    rows = ROWS[:150]
    rows.write_parquet(tmp_path / "rows.parquet", row_group_size=40)
    expected = rows.imb.with_reasons(model, 2)
    assert (expected["imb_reasons"].list.len() == 2).all()
    for frame in (rows.lazy(), scan_parquet(tmp_path)):
        assert_frame_equal(frame.imb.with_reasons(pickle.loads(pickle.dumps(model)), 2).collect(), expected)
    assert_frame_equal(rows[77].imb.with_reasons(model, 2), expected[77])
    assert_frame_equal(rows.clear().imb.with_reasons(model, 2), expected.clear())
    as_text = pl.read_csv(rows.write_csv().encode(), infer_schema=False)
    assert as_text.imb.with_reasons(model, 2)["imb_reasons"].equals(expected["imb_reasons"])


def test_the_users_columns_are_named_whatever_they_hold():
    rows = ROWS.select(
        "y", "id", day=(ROW % 90).cast(pl.Date), flag=ROW % 3 == 0, e=pl.concat_arr("x", pl.col("y").cast(float))
    )
    rows = rows.rename({"e": "^e.*$"})
    found = effects(rows.filter("y"), tuned(BOOSTERS["lightgbm"]).fit(rows, "y"))
    assert ({next(iter(of_row)) for of_row in found}, set(found[0])) == ({"^e.*$"}, {"day", "flag", "^e.*$"})
    of_array = tuned().fit(ROWS["id", "x", "seldom"].to_numpy(), ROWS["y"])
    assert set(effects(ROWS[:1], of_array, features=["id", "x", "seldom"])[0]) == {"x", "seldom"}


def test_the_typical_row_goes_by_weight():
    rows = ROWS.with_columns(w=(pl.col("x") > 1) + 0.001)
    found = effects(rows, tuned(weight="w", features="x").fit(rows, "y"))
    nearest = rows["x"][int(np.argmin([abs(of_row["x"]) for of_row in found]))]
    assert nearest == pytest.approx(rows.filter(pl.col("x") > 1)["x"].median(), abs=0.02)


def test_on_kick_a_null_wheel_type_comes_first_and_noise_does_not():
    rows = real_data("kick").gather_every(4)
    train, test = rows.with_columns(noise=np.random.default_rng(0).normal(size=rows.height)).imb.split(
        "IsBadBuy", seed=0
    )
    fitted = tuned(None, metric="recall", max_flag_rate=0.1).fit(train, "IsBadBuy")
    alerts = test.imb.with_predictions(fitted).filter(imb_prediction=1).imb.with_reasons(fitted)
    first = alerts["imb_reasons"].list.first().struct.field("column")
    assert first.filter(alerts["WheelType"].is_null()).str.starts_with("WheelType").mean() > 0.9
    assert (first == "noise").mean() < 0.02


def test_a_model_without_a_typical_row_is_refused():
    with pytest.raises(ImbalanceError, match="needs a `TunedClassifier`"):
        ROWS.imb.with_reasons(WeightedClassifier(LINEAR).fit(ROWS, "y"))
    of_texts = tuned(make_pipeline(TfidfVectorizer(), LINEAR)).fit(ROWS["shop"].fill_null("no").to_list(), ROWS["y"])
    with pytest.raises(ImbalanceError, match="no typical row"):
        ROWS.imb.with_reasons(of_texts, features="shop")
