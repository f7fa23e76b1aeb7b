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


def psi(before, after):
    a, b = ((np.array(counts) + 0.5) / (np.array(counts) + 0.5).sum() for counts in (before, after))
    return ((a - b) * np.log(a / b)).sum()


def test_the_figures_are_those_of_the_definition(model):
    moved = NEW.with_columns(
        a=pl.when(pl.col("b") < 1.5).then(pl.col("a") + 0.5),
        shop=pl.when(pl.col("c") > 1).then(pl.lit("app")).when(pl.col("c") > -2).then("shop"),
    )
    deciles = np.quantile(TRAIN["a"], np.arange(1, 10) / 10, method="midpoint")
    numbers = [[*np.bincount(deciles.searchsorted(f["a"].drop_nulls())), f["a"].null_count()] for f in (TRAIN, moved)]
    levels = [[(f["shop"] == level).sum() for level in ("web", "till", "post")] for f in (TRAIN, moved)]
    found = {name: rest for name, *rest in moved.imb.drift(model).rows()}
    assert list(found) == [*TRAIN.drop("y").columns, "imb_probability"]
    assert found["a"] == pytest.approx([psi(*numbers), moved["a"].is_null().mean(), 0])
    rates = [moved["shop"].is_null().mean(), (moved["c"] > 1).mean()]
    assert found["shop"] == pytest.approx([psi(*([*counts, 4000 - sum(counts)] for counts in levels)), *rates])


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
    assert max(found.values()) < 0.02


@pytest.mark.parametrize("options", [{}, {"blend": False}, {"metric": "recall", "max_flag_rate": 0.05}], ids=str)
def test_a_model_that_overfits_finds_no_drift_in_new_rows_like_the_old(options):
    rows, overfit = (
        TRAIN.select(*"abcdef", "y"),
        LGBMClassifier(n_estimators=60, learning_rate=0.3, verbose=-1, n_jobs=1),
    )
    fitted = TunedClassifier(overfit, [], cv=3, random_state=0, **options).fit(rows, "y")
    assert max(figures(NEW, fitted).values()) < 0.03


def test_weights_undo_under_sampling_in_the_summaries():
    fewer = payments(20_000).imb.random_under("y", ratio=2, weights=True, seed=0)
    fitted = TunedClassifier(LINEAR, [], cv=2, weight="imb_weight", random_state=0).fit(fewer, "y")
    assert max(figures(NEW, fitted).values()) < 0.03 < figures(fewer, fitted)["a"]


def test_arrays_and_many_classes():
    x, y = TRAIN["a", "b"].to_numpy(), np.digitize(TRAIN["a"] + TRAIN["c"], [0, 2])
    fitted = TunedClassifier(LINEAR, [], cv=2, random_state=0).fit(x, y)
    found = NEW.with_columns(pl.col("a") * 2).imb.drift(fitted, features=["a", "b"])
    assert found["column"].to_list() == ["column_0", "column_1", "imb_probability"]
    assert (found["psi"] > 0.1).to_list() == [True, False, True]


def test_groups_lazy_and_partitioned_frames_agree(model, sizes_of_work, tmp_path):
    rows, key = NEW.head(400).with_columns(key0=pl.col("a") > 0), pl.col("day").dt.quarter()
    rows.write_parquet(tmp_path / "rows.parquet", row_group_size=150)
    expected = rows.imb.drift(model, by=[key, "key0"])
    alone = rows.filter(key == 2, "key0").imb.drift(model)
    assert_frame_equal(expected.filter("key0", day=2).drop("day", "key0"), alone)
    assert_frame_equal(rows.lazy().imb.drift(model, by=[key, "key0"]).collect(), expected)
    assert_frame_equal(scan_parquet(tmp_path).imb.drift(model, by=[key, "key0"]), expected)
    assert rows.clear().imb.drift(model, by=[key, "key0"]).schema == expected.schema


def test_the_summaries_are_small_and_hold_no_value_of_a_measurement(model):
    larger = TunedClassifier(LINEAR, [], cv=2, random_state=0).fit(table(12_000, 2), "y")
    assert len(pickle.dumps(larger.histograms_)) < len(pickle.dumps(model.histograms_)) + 100 < 5000
    for name in "abcdef":
        assert not np.isin(model.histograms_[name].cuts[0], TRAIN[name]).any()


def test_what_cannot_be_compared_is_refused(model):
    with pytest.raises(ImbalanceError, match="needs a `TunedClassifier`"):
        NEW.imb.drift(WeightedClassifier(LINEAR).fit(TRAIN, "y"))
    with pytest.raises(ImbalanceError, match="'a' is of type Boolean"):
        NEW.lazy().cast({"a": pl.Boolean}).imb.drift(model)
    with pytest.raises(ImbalanceError, match="no rows"):
        NEW.clear().imb.drift(model)
