"""`max_rows`: a sample of the largest classes gives a model that keeps its promises for all the rows."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier

from polars_imb import ImbalanceError
from polars_imb.distributed import scan_parquet
from polars_imb.model._inputs.max_rows import sampled_frame
from tests.helpers import assert_same, counts, source
from tests.model.models import LINEAR, payments, roles, tuned

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

ROW = pl.int_range(pl.len())
OVERFITS = LGBMClassifier(n_estimators=12, learning_rate=0.3, max_bin=31, verbose=-1, n_jobs=1)


def table(rows, seed):
    amount = np.random.default_rng(seed).lognormal(3, 1, rows)
    return payments(rows, seed).with_columns(day=ROW // 300, customer=ROW // 3, amount=amount, w=1 + (pl.col("a") > 0))


ROWS, NEW = table(40_000, 0), table(40_000, 99)


@given(sizes=st.lists(st.integers(1, 60), min_size=2, max_size=5), most=st.integers(5, 200))
def test_the_largest_classes_are_cut_no_more_than_they_must_be(sizes, most):
    frame = pl.DataFrame({"label": np.arange(len(sizes)).repeat(sizes)})
    sample, sampling = sampled_frame(frame.lazy(), "label", {"max_rows": most}, [], seed=0)
    cut = max(size for size in range(1, 61) if np.minimum(sizes, size).sum() <= most)
    assert counts(sample) == dict(enumerate(np.minimum(sizes, cut).tolist()))
    if sampling is not None:
        np.testing.assert_allclose(sampling.factors(list(range(len(sizes)))) * np.minimum(sizes, cut), sizes)


@pytest.mark.parametrize("options", [{}, {"features": ["a", "b"], "costs": {(True, False): "amount"}, "weight": "w"}])
def test_eager_lazy_and_partitioned_frames_give_the_same_model_and_comparison(options, tmp_path):
    ROWS.write_parquet(tmp_path / "rows.parquet", row_group_size=7000)
    frames = [ROWS, pl.scan_parquet(tmp_path / "rows.parquet"), scan_parquet(tmp_path)]
    models = [tuned(max_rows=3000, **options).fit(frame, "y") for frame in frames]
    tables = [frame.imb.compare("y", LINEAR, methods=[], cv=2, max_rows=3000, seed=0, **options) for frame in frames]
    for model, comparison in zip(models, tables, strict=True):
        np.testing.assert_array_equal(model.predict_proba(NEW), models[0].predict_proba(NEW))
        assert_same(comparison.lazy().collect().drop("seconds"), tables[0].drop("seconds"))
        assert "fitted to 3,000 of 40,000 rows" in repr(model)
    assert tables[0]["average_precision"][0] < 0.25  # and not that of the sample, in which a third are positive
    assert "fitted to" not in repr(tuned(max_rows=None, **options).fit(frames[2], "y"))


@pytest.mark.parametrize("kind", [pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_numpy])
def test_labels_weights_and_groups_beside_x_follow_their_rows(kind):
    named = tuned(max_rows=3000, weight="w", groups="customer", features=["a", "b"]).fit(ROWS, "y")
    beside = tuned(max_rows=3000).fit(kind(ROWS["a", "b"]), ROWS["y"], ROWS["w"], ROWS["customer"].to_numpy())
    np.testing.assert_allclose(beside.predict_proba(kind(NEW["a", "b"])), named.predict_proba(NEW))


def test_only_the_columns_in_use_are_read():
    log = []
    model = tuned(max_rows=3000, features=["a"], time="day").fit(source([ROWS], log=log), "y")
    assert {name for columns in log for name in columns} == {"a", "day", "y"}
    assert (roles(model)["b"], model.feature_names_in_.tolist()) == ("carried", ROWS.drop("y").columns)


@pytest.mark.parametrize(
    "options",
    [{}, {"time": "day"}, {"groups": "customer"}, {"weight": "w"}, {"costs": {(True, False): pl.col("amount") * 9}}],
    ids=lambda options: next(iter(options), "plain"),
)
def test_the_budget_holds_and_the_mean_probability_is_the_prevalence(options):
    weights, found = NEW["w"] if "weight" in options else None, []
    options = {"features": list("abcdef"), "max_flag_rate": 0.05, "max_rows": 8000, "cv": 3, **options}
    for seed in range(3):
        model = tuned(OVERFITS, random_state=seed, **options).fit(table(40_000, seed).lazy(), "y")
        scored = NEW.imb.with_predictions(model)
        found.append([np.average(scored[name], weights=weights) for name in ("imb_prediction", "imb_probability")])
    assert np.mean(found, axis=0) == pytest.approx([0.05, np.average(NEW["y"], weights=weights)], rel=0.1)


def test_sampling_weights_are_kept_up_and_class_weights_are_still_refused():
    fewer = ROWS.imb.random_under("y", ratio=10, weights=True, seed=0)
    model = tuned(max_rows=3000, features=["a"]).fit(fewer.lazy(), "y")
    assert model.predict_proba(NEW)[:, 1].mean() == pytest.approx(NEW["y"].mean(), rel=0.1)
    with pytest.raises(ImbalanceError, match="holds class weights"):
        tuned(max_rows=3000).fit(ROWS.imb.with_weights("y"), "y")


def test_a_guarantee_rests_on_a_uniform_sample():
    options = {"min_precision": 0.08, "max_flag_rate": 0.15, "confidence": 0.9, "features": ["a"], "max_rows": 15_000}
    failures, precisions, new = 0, [], table(400_000, 999)  # Its own error is small beside the guarantee's margin.
    for seed in range(40):
        model = tuned(metric="recall", random_state=seed, **options).fit(table(60_000, seed), "y")
        flags = model.predict(new)
        failures += flags.mean() > 0.15 or new["y"].filter(flags).mean() < 0.08
        precisions.append([model.expected_["precision"], new["y"].filter(flags).mean()])
    expected, found = np.mean(precisions, axis=0)
    assert (failures <= 0.2 * 40, expected) == (True, pytest.approx(found, rel=0.15))


def test_a_row_number_is_still_seen_in_a_sample_and_a_dense_amount_is_not_taken_for_one():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"line": range(300_000), "cents": rng.integers(400_000, size=300_000), "y": np.arange(300_000) < 300}
    )
    assert roles(tuned(OVERFITS, max_rows=5000).fit(rows, "y")) == {
        "line": "identifier",
        "cents": "number",
        "y": "target",
    }
