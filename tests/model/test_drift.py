"""`drift`: against its definition, and quiet where nothing has moved."""

import pickle

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from polars.testing import assert_frame_equal

from polars_imb import ImbalanceError
from polars_imb.distributed import scan_parquet
from polars_imb.model import TunedClassifier, WeightedClassifier
from tests.model.models import LINEAR, payments


def table(rows, seed):
    rng = np.random.default_rng(seed)
    return payments(rows, seed).with_columns(
        shop=rng.choice(["web", "till", "post"], rows, p=[0.6, 0.3, 0.1]),
        day=pl.Series(rng.integers(365, size=rows)).cast(pl.Date),
        claim=pl.Series(rng.exponential(size=rows) * (rng.random(rows) < 0.05)).scatter(range(0, rows, 10), None),
        vector=rng.normal(size=(rows, 3)),
        version=pl.lit(1),
    )


TRAIN, NEW = table(4000, 0), table(4000, 1)


@pytest.fixture(scope="module")
def model():
    return TunedClassifier(LINEAR, [], cv=2, random_state=0).fit(TRAIN, "y")


def figures(rows, model, name="psi"):
    return dict(rows.imb.drift(model)["column", name].rows())


def marked(rows, reference, **options):
    return rows.imb.drift(reference, **options).filter("drifted")["column"].to_list()


def psi(before, after):
    a, b = (np.maximum(counts, 0.5) / 4000 for counts in (before, after))
    return ((a - b) * np.log(a / b)).sum()


@pytest.mark.parametrize("by_frame", [False, True])
def test_the_figures_are_those_of_the_definition(model, by_frame):
    moved = NEW.drop("y").with_columns(
        a=pl.when(pl.col("b") < 1.5).then(pl.col("a") + 1),
        shop=pl.when(pl.col("c") > 1).then(pl.lit("app")).when(pl.col("c") > -2).then("shop"),
    )
    inner = np.quantile(TRAIN["a"], [0.01, *np.arange(1, 10) / 10, 0.99], method="averaged_inverted_cdf")
    cuts = np.array([TRAIN["a"].min() - 1e-9, *inner, TRAIN["a"].max() + 1e-9])
    numbers = [
        [*np.bincount(cuts.searchsorted(f["a"].drop_nulls()), minlength=14), f["a"].null_count()]
        for f in (TRAIN, moved)
    ]
    levels = [[f["shop"].eq_missing(one).sum() for one in ("web", "till", "post", "app", None)] for f in (TRAIN, moved)]
    found = {name: rest for name, *rest in moved.imb.drift(TRAIN.lazy() if by_frame else model).rows()}
    assert list(found) == moved.columns + ([] if by_frame else ["imb_probability", "imb_prediction"])
    outside = (moved["a"] > TRAIN["a"].max()).sum() / 4000
    assert outside > 0
    assert found["a"] == pytest.approx([psi(*numbers), moved["a"].is_null().mean(), 0, 4000, outside, True], rel=0.01)
    assert found["shop"] == pytest.approx([psi(*levels), levels[1][4] / 4000, levels[1][3] / 4000, 4000, None, True])


@pytest.mark.parametrize(
    "change",
    [
        pl.col("a") + 1,
        pl.col("claim").fill_null(0),
        pl.col("claim") + 1,
        pl.col("day").dt.offset_by("1y"),
        pl.col("version") + 1,
        pl.lit("web").alias("shop"),
        pl.col("vector") * pl.lit([1, 1, 3], pl.Array(pl.Float64, 3)),
    ],
    ids=lambda change: change.meta.output_name(),
)
def test_only_the_column_that_moved_stands_out(model, change):
    found = figures(NEW.with_columns(change), model)
    assert found.pop(change.meta.output_name()) > 0.25
    assert found.pop("imb_probability") > 0.25 or change.meta.output_name() != "a"
    del found["imb_prediction"]
    assert max(found.values()) < 0.03
    assert [name for name in marked(NEW.with_columns(change), model) if name in NEW] == [change.meta.output_name()]


def awkward(rows, seed):
    """Long tails, modes, rare flags, and more levels than a batch has rows."""
    rng = np.random.default_rng(seed)
    columns = {
        "amount": rng.lognormal(0, 2, rows),
        "refund": rng.lognormal(0, 1, rows) * (rng.random(rows) < 0.03),
        "flag": (rng.random(rows) < 0.02).astype(int),
        "age": pl.Series(rng.integers(18, 30, rows)).set(pl.Series(rng.random(rows) < 0.06), None),
        "tied": rng.choice([0.1, 0.3, 0.7], rows),
        "constant": np.full(rows, 0.3),
        "shop": rng.zipf(1.3, rows).astype(str),
        "town": rng.integers(150, size=rows).astype(str),
    }
    return pl.DataFrame(columns)


@pytest.mark.parametrize(("before", "batch", "calls"), [(300, 100, 60), (20_000, 100, 60), (1000, 50_000, 10)])
def test_few_calls_mark_anything_without_drift(before, batch, calls):
    alarms = sum(bool(marked(awkward(batch, 2 * call), awkward(before, 2 * call + 1))) for call in range(calls))
    assert alarms <= 0.05 * calls + 1


def test_many_groups_do_not_raise_the_false_alarms():
    rows = awkward(100_000, 0).with_columns(hour=pl.int_range(pl.len()) % 1000)
    assert not marked(rows, awkward(20_000, 1), by="hour")


@pytest.mark.parametrize(
    "change",
    [
        pl.col("refund") * 1000,
        pl.col("flag") * 999,
        pl.when(pl.col("amount") > pl.col("amount").quantile(0.9)).then(pl.col("amount") * 100).otherwise("amount"),
        pl.col("shop") + "x",
        pl.col("town") + "x",
    ],
    ids=lambda change: change.meta.output_name(),
)
def test_a_change_in_a_tail_or_among_rare_levels_is_marked(change):
    assert marked(awkward(5000, 0).with_columns(change), awkward(5000, 1)) == [change.meta.output_name()]


def test_a_change_that_is_certain_but_small_is_not_marked():
    rows = awkward(200_000, 0).select(pl.col("amount") * 1.2)
    assert not marked(rows, awkward(200_000, 1))


def test_tied_numbers_may_come_as_float32():
    rows, narrow = awkward(2000, 0), {pl.Float64: pl.Float32}
    for new, old in [(rows.cast(narrow), rows), (rows, rows.cast(narrow))]:
        assert new.imb.drift(old).select(pl.col("psi", "outside_rate").max()).row(0) == (0, 0)


def test_a_budget_that_is_overspent_is_marked():
    options = {"metric": "recall", "max_flag_rate": 0.005, "random_state": 0}
    fitted, a = TunedClassifier(LINEAR, [], cv=2, **options).fit(payments(20_000), "y"), pl.col("a")
    moved = NEW.with_columns(pl.when(a > a.quantile(0.9)).then(a * 100).otherwise(a))
    assert (marked(NEW, fitted), marked(moved, fitted)) == ([], ["a", "imb_probability", "imb_prediction"])
    fitted.threshold_ = 0.01
    assert moved.imb.drift(fitted)["drifted"].last() is None


def test_amounts_as_weights_count_only_where_they_are_asked_for():
    train, new = (rows.with_columns(worth=(1.2 * pl.col("a")).exp()) for rows in (payments(8000, 2), NEW))
    fitted = TunedClassifier(LINEAR, [], cv=2, weight="worth", random_state=0).fit(train, "y")
    for reference in (fitted, train):
        assert marked(new, reference) == marked(new, reference, weight="worth") == []
        assert "a" in marked(new.with_columns(worth=1), reference, weight="worth")
    assert new.imb.drift(fitted, weight="worth")["count"][0] == pytest.approx(new["worth"].sum())


@pytest.mark.parametrize("options", [{}, {"blend": False}, {"metric": "recall", "max_flag_rate": 0.05}], ids=str)
def test_a_model_that_overfits_finds_no_drift_in_new_rows_like_the_old(options):
    rows, overfit = (
        TRAIN.select(*"abcdef", "y"),
        LGBMClassifier(n_estimators=60, learning_rate=0.3, verbose=-1, n_jobs=1),
    )
    fitted = TunedClassifier(overfit, [], cv=3, random_state=0, **options).fit(rows, "y")
    assert max(figures(NEW, fitted).values()) < 0.03
    assert not marked(NEW, fitted)


def test_weights_undo_under_sampling_in_the_summaries():
    fewer = payments(20_000).imb.random_under("y", ratio=2, weights=True, seed=0)
    fitted = TunedClassifier(LINEAR, [], cv=2, weight="imb_weight", random_state=0).fit(fewer, "y")
    assert max(figures(NEW, fitted).values()) < 0.03 < figures(fewer, fitted)["a"]


def test_arrays_and_many_classes():
    x, y = TRAIN["a", "b"].to_numpy(), np.digitize(TRAIN["a"] + TRAIN["c"], [0, 2])
    fitted = TunedClassifier(LINEAR, [], cv=2, random_state=0).fit(x, y)
    found = NEW.with_columns(pl.col("a") * 2).imb.drift(fitted, features=["a", "b"])
    assert found["column"].to_list() == ["column_0", "column_1", "imb_probability", "imb_prediction"]
    assert found["drifted"].to_list()[:3] == [True, False, True]


def test_groups_lazy_and_partitioned_frames_agree(model, sizes_of_work, tmp_path):
    rows, key = NEW.head(400).with_columns(key0=pl.col("a") > 0), pl.col("day").dt.quarter()
    rows.write_parquet(tmp_path / "rows.parquet", row_group_size=150)
    expected = rows.imb.drift(model, by=[key, "key0"])
    alone = rows.filter(key == 2, "key0").imb.drift(model)
    assert_frame_equal(expected.filter("key0", day=2).drop("day", "key0", "drifted"), alone.drop("drifted"))
    assert_frame_equal(rows.lazy().imb.drift(model, by=[key, "key0"]).collect(), expected)
    assert_frame_equal(scan_parquet(tmp_path).imb.drift(model, by=[key, "key0"]), expected)
    assert rows.clear().imb.drift(model, by=[key, "key0"]).schema == expected.schema


def test_the_summaries_are_small_and_hold_no_value_of_a_measurement(model):
    larger = TunedClassifier(LINEAR, [], cv=2, random_state=0).fit(table(12_000, 2), "y")
    assert len(pickle.dumps(larger.histograms_)) < len(pickle.dumps(model.histograms_)) + 100 < 10_000
    for name in "abcdef":
        assert not np.isin(model.histograms_[name][0].cuts, TRAIN[name]).any()


def test_what_cannot_be_compared_is_refused(model):
    with pytest.raises(ImbalanceError, match="needs a `TunedClassifier`"):
        NEW.imb.drift(WeightedClassifier(LINEAR).fit(TRAIN, "y"))
    with pytest.raises(ImbalanceError, match="'a' is of type Boolean"):
        NEW.lazy().cast({"a": pl.Boolean}).imb.drift(model)
    with pytest.raises(ImbalanceError, match="'a' is of type String, and in the reference Float64"):
        NEW.cast({"a": pl.String}).imb.drift(TRAIN)
    for rows, reference in [(NEW.clear(), model), (NEW, TRAIN.clear())]:
        with pytest.raises(ImbalanceError, match="no rows"):
            rows.imb.drift(reference)
