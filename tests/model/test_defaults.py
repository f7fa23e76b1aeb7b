"""Ordinary tables on which a guess could give a confident wrong answer, and the right answer to each."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from polars_imb import ImbalanceError
from polars_imb.model import TunedClassifier, WeightedClassifier
from tests.helpers import real_data
from tests.model.models import BOOSTERS, CLASSIFIERS, LINEAR, payments, roles, shops, tuned

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")


def wheels(levels, rows=1200):
    """A null is nearly always positive, and the commonest level is too. The other levels hardly ever are."""
    rng = np.random.default_rng(0)
    kind = rng.choice([0, 1, 2], rows, p=[0.1, 0.1 * (levels > 9), 0.9 - 0.1 * (levels > 9)])
    wheel = [[None, "risky", f"w{rng.integers(levels)}"][which] for which in kind]
    return pl.DataFrame({"wheel": wheel, "y": rng.random(rows) < np.where(kind < 2, 0.95, 0.02)})


def null_and_unseen(model):
    return model.predict(pl.DataFrame({"wheel": [None, "new"]})).tolist()


@pytest.mark.parametrize("levels", [1, 3, 40])
@pytest.mark.parametrize("inner", [LINEAR, *BOOSTERS.values()], ids=lambda model: type(model).__name__)
def test_an_unseen_level_is_an_ordinary_one_and_null_is_its_own(inner, levels):
    assert null_and_unseen(tuned(inner).fit(wheels(levels), "y")) == [True, False]


@pytest.mark.parametrize("wrap", CLASSIFIERS)
def test_so_it_is_in_every_classifier(wrap):
    assert null_and_unseen(CLASSIFIERS[wrap](DecisionTreeClassifier()).fit(wheels(3), "y")) == [True, False]


def test_and_in_a_vote_of_libraries_that_spell_missing_differently():
    vote = VotingClassifier([(name, BOOSTERS[name]) for name in ("xgboost", "catboost")], voting="soft")
    assert null_and_unseen(tuned(vote).fit(wheels(3), "y")) == [True, False]


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_and_where_a_pipelines_dtype_cannot_hold_an_unseen_level(kind):
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["wheel"])), LINEAR)
    rows = wheels(3).cast({"wheel": pl.Enum(["w0", "w1", "w2"])})
    assert null_and_unseen(WeightedClassifier(pipeline).fit(kind(rows), "y")) == [True, False]


@pytest.mark.parametrize("inner", [LINEAR, BOOSTERS["lightgbm"]], ids=["one-hot", "codes"])
def test_a_level_that_a_fold_lacks_takes_the_path_of_an_unseen_one(inner):
    rows = wheels(3).with_columns(wheel=pl.when(pl.int_range(1200) > 0).then("wheel").otherwise(pl.lit("once")))
    without_it = [(np.arange(1, 600), np.arange(600, 1200)), (np.arange(600, 1200), np.arange(600))]
    once, new = tuned(inner, cv=without_it).fit(rows, "y").predict_proba({"wheel": ["once", "new"]})
    assert once.tolist() == new.tolist()


def test_new_aircraft_are_not_taken_for_cancelled_flights():
    train, test = real_data("flights").gather_every(4).imb.split("late", time="date")
    model = TunedClassifier(metric="recall", max_flag_rate=0.02, cv=2, random_state=0).fit(train, "late")
    new_aircraft = test.drop_nulls("tailnum").join(train, "tailnum", "anti")
    assert (new_aircraft.height > 200, model.predict(new_aircraft).mean() < 0.04) == (True, True)


def test_a_renamed_wheel_type_leaves_a_budget_as_it_was():
    train, test = real_data("kick").gather_every(2).drop("WheelTypeID").imb.split("IsBadBuy", seed=0)
    model = TunedClassifier(metric="recall", max_flag_rate=0.05, cv=2, random_state=0).fit(train, "IsBadBuy")
    renamed = test.with_columns(pl.col("WheelType").replace("Alloy", "Light metal"))
    assert model.predict(renamed).mean() == pytest.approx(0.05, rel=0.15)


def test_a_blend_has_coefficients_only_where_its_members_have_the_same_columns():
    few, many = (tuned().fit(shops(levels=levels).cast({"shop": pl.String}), "y") for levels in (6, 60))
    assert (few.coef_.shape, hasattr(many, "coef_")) == ((1, 7), False)


PAYMENTS = payments(6000)
FEWER = PAYMENTS.imb.random_under("y", ratio=3, weights=True, seed=0)


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_pandas])
def test_sampling_weights_count_without_being_named(kind):
    named, found = tuned(weight="imb_weight").fit(FEWER, "y"), tuned().fit(kind(FEWER), "y")
    assert (found.expected_, roles(found)["imb_weight"]) == (named.expected_, "weight")
    assert found.predict_proba(PAYMENTS)[:, 1].mean() == pytest.approx(PAYMENTS["y"].mean(), rel=0.1)


def test_they_count_in_a_comparison_too_unless_other_weights_are_given():
    def precision(rows, **options):
        return rows.imb.compare("y", LINEAR, methods=[], cv=2, seed=0, **options)["average_precision"][0]

    ones = FEWER.with_columns(one=1)
    assert precision(FEWER) == precision(FEWER, weight="imb_weight") < precision(ones, weight="one") / 2
    assert roles(tuned().fit(FEWER, "y", sample_weight=ones["one"]))["imb_weight"] == "carried"


@pytest.mark.parametrize(
    "rows",
    [
        PAYMENTS.imb.with_weights("y"),
        PAYMENTS.imb.with_weights("y", scheme="sqrt"),
        PAYMENTS.imb.with_weights("y", costs={(True, False): 5000}),
        PAYMENTS.with_columns(imb_weight=1 + 9 * pl.col("y")),
    ],
)
def test_class_weights_are_refused(rows):
    for attempt in (
        lambda: tuned().fit(rows, "y"),
        lambda: tuned(weight="imb_weight").fit(rows, "y"),
        lambda: tuned().fit(rows, "y", sample_weight=rows["imb_weight"]),
        lambda: rows.imb.compare("y", LINEAR),
    ):
        with pytest.raises(ImbalanceError, match="raises class True above the larger class False"):
            attempt()


def test_sampling_weights_are_not_taken_for_them_where_the_common_class_is_left_the_smaller():
    rows = PAYMENTS.imb.random_under("y", counts={False: 150}, weights=True, seed=0)
    assert tuned().fit(rows, "y").predict_proba(PAYMENTS)[:, 1].mean() == pytest.approx(PAYMENTS["y"].mean(), rel=0.2)


@pytest.mark.parametrize(
    "sample",
    [
        lambda rows: rows.imb.random_under("y"),
        lambda rows: rows.lazy().imb.random_under("y"),
        lambda rows: rows.imb.random_under("y", ratio=9).imb.split("y")[0],
        lambda rows: rows.imb.random_under("y", ratio=9).imb.random_under("y", weights=True),
        lambda rows: rows.imb.near_miss("y"),
        lambda rows: rows.imb.edited_nn("y"),
    ],
)
def test_rows_that_a_sampler_dropped_need_their_weights(sample):
    with pytest.raises(ImbalanceError, match=r"has dropped some.*random_under\(weights=True\)"):
        tuned().fit(sample(PAYMENTS), "y")
    with pytest.raises(ImbalanceError, match="has dropped some"):
        sample(PAYMENTS).imb.compare("y", LINEAR).lazy().collect()


def test_a_sampler_that_drops_nothing_or_keeps_up_the_weights_is_no_obstacle():
    for rows in (PAYMENTS.imb.random_under("y", ratio=1000), FEWER.imb.tomek_links("y")):
        assert tuned().fit(rows, "y").predict_proba(PAYMENTS)[:, 1].mean() < 0.05


def test_the_rare_class_is_judged_by_weight():
    train, test = real_data("bank").imb.split("subscribed", seed=0)
    balanced = train.imb.random_under("subscribed", weights=True, seed=0)
    model = tuned(BOOSTERS["lightgbm"], metric="f1").fit(balanced, "subscribed")
    flagged = test.imb.with_predictions(model)["imb_prediction"] == model.positive_
    assert (model.positive_, 0.08 < flagged.mean() < 0.25) == ("yes", True)


@pytest.mark.parametrize("options", [{"metric": "f1"}, {"metric": "average_precision"}, {"max_fpr": 0.1}], ids=str)
@pytest.mark.parametrize("dtype", [pl.Boolean, pl.Int8])
def test_a_default_positive_class_that_is_most_rows_must_be_named_where_it_matters(dtype, options):
    rows = PAYMENTS.with_columns((~pl.col("y")).cast(dtype))
    for attempt in (lambda: tuned(**options).fit(rows, "y"), lambda: rows.imb.compare("y", LINEAR, **options)):
        with pytest.raises(ImbalanceError, match=r"it is 9\d% of the rows; name the class to flag with `positive=`"):
            attempt()
    assert [tuned(positive=label, **options).fit(rows, "y").positive_ for label in (0, 1)] == [0, 1]
    assert type(tuned().fit(rows, "y").positive_) is (bool if dtype == pl.Boolean else int)


@pytest.mark.parametrize("as_array", [False, True])
def test_sorting_by_an_amount_does_not_make_it_an_identifier(as_array):
    amounts = np.sort(np.random.default_rng(0).choice(10**7, 2000, replace=False))
    rows = pl.DataFrame({"amount": amounts, "noise": np.arange(2000) % 7})
    x, y = rows.to_numpy() if as_array else rows, amounts > 9 * 10**6
    assert tuned(DecisionTreeClassifier()).fit(x, y).score(x, y) > 0.99


ROW = pl.int_range(pl.len())


@pytest.mark.parametrize(
    "numbers",
    [
        ROW.replace(7, 8),
        pl.when(ROW != 7).then(ROW),
        ROW.cast(pl.Float64),
        ROW.cast(pl.Decimal(12, 2)),
        (ROW * 1000).replace(7000, -1),
        ROW.cast(pl.UInt64) + 2**63,
    ],
)
def test_a_row_number_in_a_file_sorted_by_label_is_left_out_however_it_is_stored(numbers):
    rows = payments(1000).sort("y").with_columns(line=numbers)
    for given in (rows, rows.sample(300, seed=0)):
        assert roles(tuned().fit(given, "y"))["line"] == "identifier"


def test_nor_is_it_given_to_the_estimator_in_an_array_of_floats():
    rows = payments(1000).with_columns(pl.col("y").shuffle(0)).sort("y").with_row_index()
    model = tuned(DecisionTreeClassifier()).fit(rows.drop("y").to_numpy(), rows["y"])
    assert (roles(model)["column_0"], model.expected_["balanced_accuracy"] < 0.7) == ("identifier", True)


def test_addresses_with_nulls_are_left_out_and_none_is_stored():
    model = tuned().fit(PAYMENTS.with_columns(email=pl.when(ROW % 8 > 0).then(pl.format("{}@example.org", ROW))), "y")
    assert (roles(model)["email"], b"example.org" in pickle.dumps(model)) == ("identifier", False)


@pytest.mark.parametrize("lag", [0, 3])
def test_a_second_date_in_the_order_of_time_is_left_out(lag):
    rng, day = np.random.default_rng(0), np.arange(6000) // 30
    created = (day - rng.integers(lag + 1, size=6000)).astype("M8[D]")
    spike = (day > 196) & (rng.random(6000) < 0.4)
    rows = PAYMENTS.with_columns(pl.col("y") | spike, day=day, created=created).sample(fraction=1, shuffle=True, seed=0)
    model = tuned(None, metric="recall", max_flag_rate=0.05, time="day").fit(rows, "y")
    later = payments(6000, seed=1).with_columns(created=created + np.timedelta64(200, "D"))
    assert (roles(model)["created"], model.predict(later).mean()) == ("time", pytest.approx(0.05, rel=0.2))


def test_a_sorted_date_that_is_noise_is_left_out_however_few_the_rare_rows():
    for seed in range(20):
        y = np.random.default_rng(seed).permutation(400) < 8
        rows = payments(400).with_columns(y=y, day=np.arange(400).astype("M8[D]"))
        assert roles(tuned().fit(rows, "y"))["day"] == "time"


SELDOM_FILLED = {
    "from half-way": (pl.when(ROW >= 1000).then("a"), {"time": "day"}),
    "in one group": (pl.when(pl.col("day") == 3).then("a"), {"groups": "day"}),
    "never": (pl.lit(np.nan), {"features": ["a", "new"]}),
    "in two rows": (pl.when(ROW < 2).then("a"), {}),
}


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_numpy])
@pytest.mark.parametrize("filled", SELDOM_FILLED)
def test_a_number_that_some_training_rows_wholly_lack_stops_no_method(filled, kind):
    (column, options), booster = SELDOM_FILLED[filled], BOOSTERS["scikit-learn"]
    rows = payments(2000).with_columns(day=ROW // 30).with_columns(new=column)
    x, options = kind(rows.drop("y")), options if kind is pl.DataFrame.clone else {}
    model = tuned(booster, methods=["random_under", "smote"], cv=3, **options).fit(x, rows["y"])
    assert model.comparison_["error"].is_null().all()
    assert model.predict_proba(x)[rows["y"], 1].mean() > 1.5 * rows["y"].mean()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (pl.DataFrame.clone, {}),
        (pl.DataFrame.to_numpy, {}),
        (lambda rows: rows.with_row_index("id"), {"blend": False}),
        (pl.DataFrame.clone, {"cv": KFold(3, shuffle=True, random_state=0)}),
    ],
)
@pytest.mark.parametrize("ratio", [1, 4])
def test_copies_are_never_refused_and_cannot_leak(ratio, kind, options):
    noise = payments(1500).with_columns(y=ROW % 10 == 0).imb.random_over("y", ratio=ratio, seed=0)
    model = tuned(DecisionTreeClassifier(), **options).fit(kind(noise.drop("y")), noise["y"])
    assert model.comparison_["balanced_accuracy"].max() < 0.56


def test_rows_that_really_are_alike_are_learnt():
    rng, y = np.random.default_rng(0), np.arange(3000) % 10 == 0
    amount, shop = rng.lognormal(3, 1, 3000).round(2), rng.integers(12, size=3000)
    test_payments = pl.DataFrame({"amount": np.where(y & (rng.random(3000) < 0.7), 1.0, amount), "shop": shop, "y": y})
    few_patterns = pl.DataFrame({"amount": np.where(y, amount, 1 + shop % 9), "y": y})
    one_pattern = pl.DataFrame({"amount": np.where(y, 1.0, amount), "y": y})
    for rows in (test_payments, test_payments.drop("shop"), few_patterns, one_pattern):
        model = tuned(None, cv=5, metric="f1").fit(rows, "y")
        assert rows.imb.with_predictions(model).imb.metrics("y", "imb_prediction")["f1"].item() > 0.75


AMOUNT = (pl.col("a").exp() * 1000).round(2)
TEXT_AMOUNT, DAY = AMOUNT.cast(pl.String), (ROW % 300 + 20_000).cast(pl.Date)


@pytest.mark.parametrize(
    ("column", "kind", "value"),
    [
        (pl.format("{},{}.50", ROW % 9 + 1, ROW % 900 + 100), "numbers", "1,100.50"),
        (TEXT_AMOUNT, "numbers", r"\d+\.\d+"),
        (TEXT_AMOUNT.str.replace(".", ",", literal=True), "numbers", r"\d+,\d+"),
        (pl.format("${}", ROW % 50), "numbers", r"\$0"),
        (pl.when(ROW < 6).then(pl.lit("?")).otherwise(TEXT_AMOUNT), "numbers", r"\?"),
        (pl.when(ROW < 90).then(pl.lit("NULL")).otherwise((ROW % 4).cast(pl.String)), "numbers", "NULL"),
        (pl.when(ROW < 9).then(pl.lit("refused")).otherwise((ROW % 90).cast(pl.String)), "numbers", "refused"),
        (DAY.dt.to_string("%m/%d/%Y"), "dates", "01/01/2025"),
        (DAY.dt.to_string("%d %b %Y"), "dates", "01 Apr 2025"),
        (pl.when(ROW < 6).then(pl.lit("n/a")).otherwise(DAY.cast(pl.String)), "dates", "n/a"),
    ],
)
def test_numbers_and_dates_as_text_are_refused_unless_they_are_declared_codes(column, kind, value):
    rows = payments(1000).with_columns(text=column)
    with pytest.raises(ImbalanceError, match=f"'text' looks like {kind} but is text, with values such as '{value}'"):
        tuned().fit(rows, "y")
    assert roles(tuned(categorical="text").fit(rows, "y"))["text"] == "category"


@pytest.mark.parametrize(
    "codes",
    [
        ["00501", "10001", "NULL"],
        ["V57", "E909", *(f"250.{number}" for number in range(30))],
        ["2", "4", "more"],
        ["1", "2-10", "11-100"],
        ["555-123-4567", "555-987-6543"],
        ["1.2.3", "10.0.0.1"],
        ["17", "205"],
    ],
)
def test_codes_stay_categories(codes):
    rows = payments(1000).with_columns(code=np.resize(codes, 1000))
    assert roles(tuned().fit(rows, "y"))["code"] == "category"


@pytest.mark.parametrize("form", ["%F", "%F %R", "%FT%T%.f", "%FT%TZ"])
def test_iso_dates_are_dates(form):
    rows = payments(1000).with_columns(text=DAY.cast(pl.Datetime).dt.to_string(form), y=ROW % 300 > 270)
    model = tuned(DecisionTreeClassifier()).fit(rows, "y")
    assert (model.schema_["text"].is_temporal(), model.score(rows, rows["y"])) == (True, 1)
    rows = rows.with_columns(y=ROW % 7 == 0)
    assert roles(tuned(time="text", gap="2d").fit(rows, "y"))["text"] == "time"
    assert rows.lazy().imb.compare("y", LINEAR, methods=[], time="text", gap="2d").collect().height == 3


def test_many_classes_are_not_over_sampled_far_beyond_a_large_table():
    y = np.repeat(range(30), [1500] + [20] * 29)
    rows = payments(len(y)).with_columns(y=y)
    assert not rows.imb.compare("y", DummyClassifier(), cv=2)["method"].is_in(["smote", "rose"]).any()


def test_expected_figures_are_those_of_the_calibration_that_was_asked_for():
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    rows = pl.DataFrame({"x": x, "y": rng.random(4000) < np.where(x > 0.5, 0.5, 0.01)})
    models = [tuned(metric="log_loss", calibration=kind, cv=5).fit(rows, "y") for kind in ("sigmoid", "isotonic")]
    sigmoid, isotonic = (log_loss(rows["y"], model.predict_proba(rows)) for model in models)
    assert isotonic < 0.93 * sigmoid
    assert [model.expected_["log_loss"] for model in models] == pytest.approx([sigmoid, isotonic], rel=0.03)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        *[("kick", "IsBadBuy"), ("census_income", "income"), ("sales_fraud", "Insp"), ("motor_claims", "claim")],
        *[("travel_claims", "Claim"), ("lending_club", "Class"), ("natality", "low_apgar"), ("bird_strikes", "effect")],
        *[("diabetes_readmission", "readmitted_30"), ("bank", "subscribed"), ("car", "acceptability")],
    ],
)
def test_raw_tables_fit_and_score_the_same_from_a_csv_file(name, target):
    rows = real_data(name)
    rows = rows.sample(min(rows.height, 3000), seed=0)
    model = tuned(BOOSTERS["lightgbm"]).fit(rows, target)
    text = rows.write_csv().encode()
    for options in ({"infer_schema": False}, {"schema_overrides": model.schema_}):
        np.testing.assert_array_equal(model.predict_proba(pl.read_csv(text, **options)), model.predict_proba(rows))
