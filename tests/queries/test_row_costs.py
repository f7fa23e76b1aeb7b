"""Costs that differ by row, against sums taken row by row."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from polars_imb import ImbalanceError
from polars_imb.distributed import scan_parquet

COSTS = {(1, 0): pl.col("amount"), (0, 1): 2, (1, 1): -pl.col("amount") / 4, (0, 0): pl.col("fee")}
weights = st.sampled_from([None, "w"])


def payments(seed, rows=30):
    rng = np.random.default_rng(seed)
    columns = {name: rng.integers(1, top, rows) for name, top in {"s": 12, "amount": 9, "w": 4}.items()}
    return pl.DataFrame(
        {"y": np.arange(rows) % 3 // 2, "fee": rng.integers(2, size=rows), "g": np.arange(rows) % 2, **columns}
    )


def cost(row, flagged):
    return [[row["fee"], 2], [row["amount"], -row["amount"] / 4]][row["y"]][flagged]


@given(st.integers(0, 1000), weights)
def test_thresholds_and_metrics(seed, weight):
    frame = payments(seed)
    totals = {
        threshold: sum(cost(row, row["s"] >= threshold) * row.get(weight, 1) for row in frame.to_dicts())
        for threshold in [math.inf, *sorted(set(frame["s"]), reverse=True)]
    }
    best, options = min(totals, key=totals.get), {"costs": COSTS, "weight": weight}
    assert frame.imb.best_threshold("y", "s", **options) == best
    assert frame.select(pl.col("s").imb.best_threshold("y", **options)).item() == best
    flagged = frame.imb.with_threshold("s", best)
    for rows in (flagged, flagged.cast({"imb_prediction": pl.UInt8}).lazy()):
        assert rows.imb.metrics("y", "imb_prediction", **options).lazy().collect()["cost"].item() == totals[best]


@given(st.integers(0, 1000), weights)
def test_a_row_weighs_what_its_mistake_costs_beyond_a_right_answer(seed, weight):
    frame = payments(seed)
    own, y = frame[weight].to_numpy() if weight else np.ones(30), frame["y"].to_numpy()
    stakes = np.array([cost(row, 1 - row["y"]) - cost(row, row["y"]) for row in frame.to_dicts()]) * own
    found = frame.imb.with_weights("y", costs=COSTS, weight=weight)["imb_weight"]
    assert found.to_numpy() == pytest.approx(stakes / stakes.mean())
    means = np.bincount(y, stakes) / np.bincount(y, own) * own.sum() / stakes.sum()
    assert frame.imb.class_weights("y", costs=COSTS, weight=weight) == pytest.approx(dict(enumerate(means)))


def test_a_large_amount_is_flagged_at_a_small_probability():
    frame = pl.DataFrame({"amount": [10, 1000], "yes": 0.01, "no": 0.99})
    decided = frame.imb.with_decision({False: "no", True: "yes"}, costs={(True, False): pl.col("amount")})
    assert decided["imb_prediction"].to_list() == [False, True]


def test_partitions_give_the_same_or_refuse_a_cost_that_looks_at_other_rows(tmp_path, sizes_of_work):
    frame = payments(0, 200).with_columns(p=pl.col("s") > 5)
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=30)
    parts, options = scan_parquet(tmp_path / "rows.parquet"), {"costs": COSTS, "weight": "w", "by": "g"}
    assert_frame_equal(parts.imb.best_threshold("y", "s", **options), frame.imb.best_threshold("y", "s", **options))
    assert_frame_equal(parts.imb.metrics("y", "p", **options), frame.imb.metrics("y", "p", **options))
    assert_frame_equal(parts.imb.with_weights("y", **options).collect(), frame.imb.with_weights("y", **options))
    for limits in ({"max_fpr": 0.3, "confidence": 0.9, "metric": "recall"}, {"max_flag_rate": 0.3}):
        assert parts.imb.best_threshold("y", "s", **limits) == frame.imb.best_threshold("y", "s", **limits)
    with pytest.raises(ImbalanceError, match="depends on other rows"):
        parts.imb.metrics("y", "p", costs={(1, 0): pl.col("amount") / pl.col("amount").mean()})


@pytest.mark.parametrize(
    "attempt",
    [
        lambda rows, costs: rows.imb.best_threshold("y", "s", costs=costs),
        lambda rows, costs: rows.imb.metrics("y", "p", costs=costs),
        lambda rows, costs: rows.imb.with_weights("y", costs=costs),
        lambda rows, costs: rows.imb.with_decision({0: "s", 1: "w"}, costs=costs),
        lambda rows, costs: rows.imb.plot.thresholds("y", "s", costs=costs),
    ],
)
def test_a_null_cost_is_an_error(attempt):
    frame = payments(0).with_columns(p=0, amount=pl.when(pl.int_range(30) != 2).then("amount"))
    with pytest.raises(ImbalanceError, match="an expression in `costs` is null, NaN or infinite"):
        attempt(frame, {(1, 0): pl.col("amount")})


def test_a_weight_cannot_be_negative():
    with pytest.raises(ImbalanceError, match="a weight cannot be negative"):
        payments(0).imb.with_weights("y", costs={(1, 0): pl.col("amount") - 3})
