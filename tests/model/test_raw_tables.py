"""The rules for what a model is given hold on random raw tables."""

import tempfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.tree import DecisionTreeClassifier

from polars_imb.distributed import scan_parquet
from polars_imb.model import WeightedClassifier
from tests.helpers import shrunk_thresholds
from tests.model.models import BOOSTERS, roles, tuned

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

WHOLE, TEXT = [pl.Int32, pl.UInt64, pl.Float64, pl.Decimal(12, 2)], [pl.Categorical]
# For each kind of column: its values from a generator and a height, its role, and other dtypes that lose nothing.
KINDS = {
    "row number": (lambda rng, n: np.arange(n) * rng.choice([1, 7, 1000]), "identifier", WHOLE),
    "ticket": (lambda rng, n: rng.permutation(3 * n)[:n], "identifier", WHOLE),
    "amount": (lambda rng, n: np.sort(rng.choice(10**7, n, replace=False)), "number", WHOLE),
    "count": (lambda rng, n: rng.poisson(3, n), "number", WHOLE),
    "measure": (lambda rng, n: rng.normal(size=n).astype(np.float32), "number", [pl.Float64]),
    "flag": (lambda rng, n: rng.random(n) < 0.3, "number", [pl.Int8]),
    "shop": (lambda rng, n: rng.choice(["web", "till", "NA", "unseen", "null"], n), "category", TEXT),
    "town": (lambda rng, n: [f"t {town}" for town in rng.integers(n // 3, size=n)], "category", TEXT),
    "zip": (lambda rng, n: [f"{code:05}" for code in rng.integers(20, size=n) * 501], "category", TEXT),
    "email": (lambda rng, n: [f"{row}@example.org" for row in range(n)], "identifier", TEXT),
    "day": (lambda rng, n: rng.integers(900, size=n).astype("M8[D]"), "number", [pl.Datetime("ms"), pl.String]),
    "instant": (
        lambda rng, n: (
            pl.Series(rng.integers(10**18, size=n).astype("M8[ns]"))
            .dt.replace_time_zone("UTC")
            .dt.convert_time_zone("Asia/Tokyo")
        ),
        "number",
        [pl.String],
    ),
    "clock": (lambda rng, n: pl.Series(rng.integers(86_400, size=n) * 10**9).cast(pl.Time), "number", [pl.Time]),
}


@st.composite
def raw_tables(draw):
    """A frame with a target `y`, and the kind of each other column. Some names look like patterns."""
    rng, height = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(250, 400))
    frame, kinds = pl.DataFrame({"y": rng.permutation(height) < 60, "noise": rng.normal(size=height)}), {}
    for kind in draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=6, unique=True)):
        name = draw(st.sampled_from([kind, f"^{kind}.*$"]))
        nulls = np.flatnonzero(rng.random(height) < draw(st.sampled_from([0, 0.12])))
        values = pl.Series(KINDS[kind][0](rng, height)).set(pl.Series(np.isin(np.arange(height), nulls)), None)
        frame, kinds[name] = frame.hstack([values.alias(name)]), kind
    return frame, kinds


@given(table=raw_tables(), data=st.data())
def test_a_role_does_not_change_with_the_order_the_dtype_a_repeat_or_a_null(table, data):
    frame, kinds = table
    row, order = data.draw(st.integers(0, frame.height - 1)), data.draw(st.sampled_from(list(kinds)))
    dtypes = {name: data.draw(st.sampled_from(KINDS[kind][2])) for name, kind in kinds.items()}
    blank = pl.Series(np.arange(frame.height) == row)
    variants = [
        frame,
        frame[frame[order].alias("key").arg_sort()],
        frame.sample(fraction=1, shuffle=True, seed=row),
        pl.DataFrame([column.cast(dtypes.get(column.name, column.dtype)) for column in frame]),
        pl.concat([frame, frame[row]]),
        pl.DataFrame([column.set(blank, None) if column.name in kinds else column for column in frame]),
    ]
    expected = {"y": "target", "noise": "number"} | {name: KINDS[kind][1] for name, kind in kinds.items()}
    for rows in variants:
        assert roles(WeightedClassifier(DecisionTreeClassifier(max_depth=1)).fit(rows, "y")) == expected


@given(table=raw_tables(), inner=st.sampled_from([DecisionTreeClassifier(), BOOSTERS["lightgbm"]]), data=st.data())
def test_a_frame_scores_the_same_after_a_csv_file(table, inner, data):
    frame, _ = table
    model, start = tuned(inner).fit(frame[:220], "y"), data.draw(st.integers(0, 240))
    batch = frame[start : start + data.draw(st.sampled_from([1, 3, 200]))]
    for options in ({}, {"infer_schema": False}, {"try_parse_dates": True}, {"schema_overrides": model.schema_}):
        if "try_parse_dates" not in options or "instant" not in str(frame.columns):  # Polars would drop nanoseconds.
            read = pl.read_csv(batch.write_csv().encode(), **options)
            np.testing.assert_array_equal(model.predict_proba(read), model.predict_proba(batch))


@given(table=raw_tables(), inner=st.sampled_from([DecisionTreeClassifier(), BOOSTERS["lightgbm"]]))
def test_eager_lazy_and_partitioned_scoring_agree(table, inner):
    frame, _ = table
    model = tuned(inner).fit(frame[:220], "y")
    expected = frame.imb.with_predictions(model)
    np.testing.assert_array_equal(expected["imb_probability"], model.predict_proba(frame)[:, 1])
    with tempfile.TemporaryDirectory() as folder, shrunk_thresholds():
        frame.write_parquet(f"{folder}/rows.parquet", row_group_size=150)
        for rows in (frame.lazy(), scan_parquet(folder)):
            found = rows.imb.with_predictions(model).collect()
            assert_frame_equal(found[:, -2:], expected[:, -2:], check_exact=True)


@given(table=raw_tables())
def test_drift_reads_any_names_and_dtypes(table):
    frame, _ = table
    model = tuned(BOOSTERS["lightgbm"]).fit(frame.drop("y"), frame["y"])
    as_text = pl.read_csv(frame.write_csv().encode(), infer_schema=False)
    assert as_text.imb.drift(model).equals(frame.imb.drift(model))
