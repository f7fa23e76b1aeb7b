"""Splits in time."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb import ImbalanceError, ImbalanceWarning
from polars_imb.distributed import scan_parquet
from tests.helpers import assert_same, real_data, source

DAYS = pl.DataFrame({"t": [*range(20)] * 2, "label": [0] * 20 + [1] * 20})


@given(st.lists(st.integers(2, 12), max_size=30), st.floats(0.05, 0.6), st.integers(0, 3))
def test_the_cut_is_the_nearest_that_keeps_equal_times_together(times, fraction, gap):
    frame = pl.DataFrame({"t": [-9, 13, *times] * 2}).with_columns(label=pl.int_range(pl.len()) < pl.len() // 2)
    train, test = frame.imb.split("label", time="t", gap=gap, test_fraction=fraction)
    wanted = round(frame.height * fraction)
    cut = min(sorted(set(frame["t"]))[1:], key=lambda cut: abs((frame["t"] >= cut).sum() - wanted))
    assert_same(test, frame.filter(pl.col("t") >= cut))
    assert_same(train, frame.filter(pl.col("t") < cut - gap))


@pytest.mark.parametrize(
    ("start", "gaps"),
    [
        (date(2026, 3, 20), ["3d", 3, timedelta(days=3), "72h"]),
        (datetime(2026, 3, 20), ["3d", timedelta(days=3)]),
        (timedelta(0), ["3d"]),
    ],
)
def test_gaps_on_a_calendar(start, gaps):
    frame = DAYS.with_columns(when=pl.lit(start) + pl.duration(days="t"))
    for gap in gaps:
        train, test = frame.imb.split("label", time="when", gap=gap)
        assert (train["t"].max(), test["t"].min()) == (12, 16)


def test_a_day_is_a_day_when_the_clocks_change():
    when = (pl.datetime(2026, 3, 15) + pl.duration(days="t")).dt.replace_time_zone("Europe/Oslo")
    assert DAYS.with_columns(when=when).imb.split("label", time="when", gap="3d")[0]["t"].max() == 12


def test_lazy_and_partitioned_halves(tmp_path, sizes_of_work):
    DAYS.write_parquet(tmp_path / "days.parquet", row_group_size=7)
    for rows in (source([DAYS[:9], DAYS[9:]]), scan_parquet(tmp_path / "days.parquet")):
        for half, expected in zip(*(own.imb.split("label", time="t", gap=2) for own in (rows, DAYS)), strict=True):
            assert_same(half.collect(), expected)


def test_the_earlier_rows_of_a_tested_group_are_on_neither_side():
    train, test = DAYS.with_columns(g=(pl.col("t") // 5).replace(0, None)).imb.split("label", time="t", groups="g")
    assert (train["t"].unique().to_list(), test["t"].min()) == (list(range(15)), 16)


def test_flights():
    train, test = real_data("flights").imb.split("late", time="date", gap="7d")
    assert test["date"].min() - train["date"].max() == timedelta(days=8)
    assert test.height == pytest.approx(0.2 * 336_776, rel=0.01)


def test_a_class_that_ends_before_the_cut():
    with pytest.warns(ImbalanceWarning, match="class True of 'label' is not both before and after"):
        DAYS.with_columns(label=pl.col("t") < 3).imb.split("label", time="t")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"t": pl.col("t").replace(3, None)}, {}, "'t' has null times"),
        ({"t": 0 / pl.col("t")}, {}, "'t' has null times"),
        ({"t": 1}, {}, "the same time"),
        ({"t": pl.lit("May")}, {}, "parse text with"),
        ({}, {"gap": 16}, "gap=16 leaves no training rows$"),
        ({"label": pl.col("t") > 12}, {"gap": 4}, "gap=4 leaves no training rows of class True of 'label'"),
        ({"label": pl.col("t") > 17}, {}, "the order of 't' leaves no training rows of class True"),
        ({}, {"gap": "7d"}, "`gap` must be a number"),
        ({}, {"gap": -1}, "`gap` must be finite and at least 0"),
        ({"t": pl.col("t").cast(pl.Datetime)}, {"gap": 7}, 'such as "7d"'),
        ({"t": pl.col("t").cast(pl.Date)}, {"gap": "a week"}, 'such as "7d"'),
    ],
)
def test_errors(columns, options, message):
    with pytest.raises(ImbalanceError, match=message):
        DAYS.with_columns(**columns).imb.split("label", time="t", **options)


def test_groups_that_mostly_come_back_are_refused():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"day": range(2000), "customer": rng.integers(100, size=2000), "y": rng.random(2000) < 0.2})
    with pytest.raises(ImbalanceError, match=r"of the 1,600 earlier rows .* choose one of the two"):
        frame.imb.split("y", time="day", groups="customer")
