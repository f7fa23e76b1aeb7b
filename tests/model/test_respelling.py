"""New rows give the same probabilities however they are spelled, or an error that names the column."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from polars_imb import ImbalanceError, ImbalanceWarning
from polars_imb.model import WeightedClassifier
from tests.model.models import BOOSTERS, CLASSIFIERS, LINEAR, shops

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")


def with_comma(column):
    return column.cast(pl.String) + ",5"


WORDS = ["Web", "Till", "Post"]
# For each kind of column: its values from small whole numbers, lossless respellings, and changes that are not.
KINDS = {
    "float": (lambda n: n / 4 + 0.125, [pl.Float32, pl.Decimal(9, 3), pl.String], [with_comma, pl.Boolean]),
    "count": (lambda n: n + 2, [pl.Float64, pl.Int8, pl.UInt64, pl.String], [with_comma, pl.Boolean, pl.Date]),
    "flag": (lambda n: n > 0, [pl.Int8, pl.Float64, pl.String], [with_comma]),
    "text": (
        lambda n: n.replace_strict(range(3), WORDS),
        [pl.Categorical, pl.Enum(WORDS[::-1]), lambda c: c.str.to_lowercase()],
        [lambda c: c == "Web", lambda c: c.str.len_chars()],
    ),
    "digits": (
        lambda n: n.cast(pl.String).str.zfill(5),
        [pl.Int64, pl.Float64, pl.Categorical],
        [lambda c: c == "00001"],
    ),
    "shop_id": (
        lambda n: n * 11,
        [pl.Float64, pl.Int16, pl.String],
        [pl.Boolean, lambda c: "no. " + c.cast(pl.String)],
    ),
    "instant": (
        lambda n: (datetime(2026, 1, 1) + pl.duration(hours=n)).dt.replace_time_zone("UTC"),
        [pl.Datetime("ns", "UTC"), pl.Datetime("ms", "UTC"), pl.String, lambda c: c.dt.convert_time_zone("Asia/Tokyo")],
        [
            pl.Int64,
            lambda c: c.dt.replace_time_zone(None),
            lambda c: c.dt.replace_time_zone(None).cast(pl.String),
            lambda c: c.cast(pl.Datetime("ns", "UTC")).dt.offset_by("1ns"),
        ],
    ),
    "day": (
        lambda n: date(2026, 1, 1) + pl.duration(days=n),
        [pl.Datetime("ms"), pl.String],
        [pl.Int32, lambda c: c.dt.to_string("%D")],
    ),
    "wait": (lambda n: n * timedelta(seconds=5), [pl.Duration("ns"), pl.Duration("ms")], [pl.Int64]),
    "embedding": (
        lambda n: pl.concat_arr(n / 2, -n / 4),
        [pl.List(pl.Float64), pl.Array(pl.Float32, 2)],
        [lambda c: c.arr.first()],
    ),
}
CONTAINERS = [
    pl.DataFrame.clone,
    pl.DataFrame.lazy,
    pl.DataFrame.to_pandas,
    pl.DataFrame.to_arrow,
    pl.DataFrame.to_dicts,
    lambda frame: frame.to_dict(as_series=False),
]


@st.composite
def tables(draw):
    """Each column says something of y, and may have nulls."""
    rng, height = np.random.default_rng(draw(st.integers(0, 999))), 160
    y = rng.permutation(np.arange(height) < 50)
    frame = pl.DataFrame({"noise": rng.normal(size=height)})
    for name in draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5, unique=True)):
        numbers = pl.lit(pl.Series(np.where(rng.random(height) < 0.7, 2 * y, rng.integers(3, size=height))))
        present = pl.lit(pl.Series(rng.random(height) >= draw(st.sampled_from([0, 0.1]))))
        frame = frame.with_columns(pl.when(present).then(KINDS[name][0](numbers)).alias(name))
    return frame, y


def changed(name, change):
    return pl.col(name).cast(change) if isinstance(change, type | pl.DataType) else change(pl.col(name)).alias(name)


@pytest.mark.parametrize("wrap", CLASSIFIERS)
@settings(max_examples=settings().max_examples // 2)
@given(table=tables(), data=st.data())
def test_a_respelling_changes_nothing_and_any_other_change_is_refused(wrap, table, data):
    (frame, y), inner = table, data.draw(st.sampled_from([DecisionTreeClassifier(max_depth=4), *BOOSTERS.values()]))
    model = CLASSIFIERS[wrap](inner).fit(data.draw(st.sampled_from(CONTAINERS[:2] + CONTAINERS[3:4]))(frame), y)
    expected, names = model.predict_proba(frame), frame.columns[1:]
    for container in CONTAINERS:
        spelled = frame.with_columns(changed(name, data.draw(st.sampled_from(KINDS[name][1]))) for name in names)
        spelled = spelled.with_columns(extra=pl.lit("other"))[data.draw(st.permutations([*frame.columns, "extra"]))]
        np.testing.assert_array_equal(model.predict_proba(container(spelled)), expected)
    for name in names:
        for change in KINDS[name][2]:
            with pytest.raises(ImbalanceError, match=rf"column '{name}' is of type .*, and the model was fitted to \w"):
                model.predict(frame.with_columns(changed(name, change)))


SHOPS = shops().with_columns(pl.col("shop").cast(pl.String) + " Street", count=pl.int_range(600) % 7)
OWN_ENCODERS = {
    "polars": make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop"]), remainder=SimpleImputer()),
    "pandas": make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=SimpleImputer(),
    ),
}


@pytest.mark.parametrize("fitted_to", OWN_ENCODERS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_a_pipeline_gets_the_kind_and_the_dtypes_that_it_was_fitted_to(container, fitted_to):
    frame = SHOPS.cast({"shop": pl.Categorical}).to_pandas() if fitted_to == "pandas" else SHOPS
    model = WeightedClassifier(make_pipeline(OWN_ENCODERS[fitted_to], LINEAR)).fit(frame, "y")
    spelled = SHOPS.select(pl.col("count").cast(pl.Float32), pl.col("shop").str.to_uppercase(), "x")
    np.testing.assert_allclose(model.predict_proba(container(spelled)), model.predict_proba(frame))
    assert list(model.encode(container(spelled)).dtypes) == list(frame[["x", "shop", "count"]].dtypes)


@pytest.mark.parametrize("inner", [LINEAR, *BOOSTERS.values()], ids=lambda model: type(model).__name__)
def test_missing_values_unseen_levels_single_rows_and_arrays(inner):
    model = WeightedClassifier(inner).fit(SHOPS, "y")
    missing = model.predict_proba(SHOPS.with_columns(x=np.nan, shop=pl.lit(None, pl.String)))
    for dtype in (pl.Null, pl.String):
        empty = SHOPS.with_columns(x=pl.lit(None, dtype), shop=pl.lit(None, dtype))
        np.testing.assert_allclose(model.predict_proba(empty), missing)
    with pytest.warns(ImbalanceWarning, match="'shop' has unseen levels, such as 'new', in 600 of 600 rows"):
        unseen = model.predict_proba(SHOPS.with_columns(x=None, shop=pl.lit("new")))
    np.testing.assert_allclose(unseen, missing)  # the training rows had no null, so that is an unseen level too
    expected = model.predict_proba(SHOPS)
    np.testing.assert_allclose(model.predict_proba(SHOPS.row(5, named=True)), expected[5:6])
    np.testing.assert_allclose(model.predict_proba(SHOPS.drop("y").to_numpy()), expected)
    found = permutation_importance(model, SHOPS.drop("y").to_numpy(), SHOPS["y"], n_repeats=1, random_state=0)
    assert model.feature_names_in_[found.importances_mean.argmax()] == "shop"


def test_an_array_of_numbers_stands_for_dates_flags_and_codes_too():
    frame = shops().with_columns(day=(pl.col("x") * 9).cast(pl.Int32).cast(pl.Date), big=pl.col("x") > 1)
    model = WeightedClassifier(BOOSTERS["lightgbm"]).fit(frame.rename({"shop": "shop_id"}), "y")
    array = frame.drop("y").with_columns(cs.date().to_physical()).cast(pl.Float64).to_numpy()
    np.testing.assert_array_equal(model.predict_proba(array), model.predict_proba(frame.rename({"shop": "shop_id"})))
    with pytest.raises(ImbalanceError, match="X has 2 features, but WeightedClassifier is expecting 4"):
        model.predict(array[:, :2])


@pytest.mark.parametrize(
    ("levels", "new", "same_as"),
    [(["ab", "AB", "c"], "Ab", None), (["7", "007", "c"], 7.0, ImbalanceError), (["7", "08", "c"], "007", None)],
)
def test_a_level_is_never_guessed(levels, new, same_as):
    frame = shops(levels=3).with_columns(pl.col("shop").replace_strict(range(3), levels))
    model = clone(WeightedClassifier(LINEAR)).fit(frame, "y")
    if same_as is ImbalanceError:
        for number in (new, int(new)):
            with pytest.raises(ImbalanceError, match="'shop'"):
                model.predict({"x": 0, "shop": number})
    else:
        assert model.encode({"x": 0, "shop": new}).equals(model.encode({"x": 0, "shop": same_as}))
