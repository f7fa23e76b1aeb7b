"""
A whole job on made-up data with numbers, dates, categories, nulls and an id.

    python examples/mixed_data.py

Everything that is learnt (levels, scaling, synthetic rows, the model) comes from the training rows,
and the threshold from the validation rows. The test rows are used once, at the end.
"""

from datetime import date

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.linear_model import LogisticRegression

import polars_imb  # noqa: F401


def made_up_customers(n: int = 6000) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    plan, calls, days = rng.choice(["basic", "plus", "team"], n), rng.poisson(1.5, n), rng.integers(0, 1500, n)
    odds = np.exp(-4.5 + 0.9 * calls + 1.5 * (plan == "basic") - days / 500)
    return pl.DataFrame(
        {
            "id": [f"C{number:05}" for number in range(n)],
            "plan": plan,
            "support_calls": calls,
            "spend": pl.Series(np.where(rng.random(n) < 0.1, np.nan, rng.gamma(2, 30, n))).fill_nan(None),
            "joined": np.datetime64("2026-01-01") - days.astype("timedelta64[D]"),
            "outcome": np.where(rng.random(n) < odds / (1 + odds), "left", "stayed"),
        }
    )


# 1. Split first.
rest, test = made_up_customers().imb.split("outcome", seed=0)
train, validation = rest.imb.split("outcome", test_fraction=0.25, seed=0)
print(train.imb.class_counts("outcome"))

# 2. Encode and scale, with levels and statistics from the training rows.
numbers = [pl.col("support_calls"), pl.col("spend"), (date(2026, 1, 1) - pl.col("joined")).dt.total_days().alias("age")]
means, spreads = train.select(numbers).mean().row(0), train.select(numbers).std().row(0)
encoding = [
    *(((number - mean) / spread).fill_null(0) for number, mean, spread in zip(numbers, means, spreads, strict=True)),
    *((pl.col("plan") == plan).cast(pl.UInt8).alias(f"plan_{plan}") for plan in train["plan"].unique().sort()),
    (pl.col("outcome") == "left").cast(pl.UInt8).alias("left"),
]
train, validation, test = (part.select(encoding) for part in (train, validation, test))

# 3. Resample the training rows only. The one-hot columns stay valid.
balanced = train.imb.smote("left", seed=0).imb.tomek_links("left")
assert balanced.select(pl.sum_horizontal(cs.starts_with("plan_")).eq(1).all()).item()

# 4. Fit, and pick the threshold on validation rows, which still have the real imbalance.
model = LogisticRegression().fit(balanced.drop("left"), balanced["left"])
validation, test = (
    part.with_columns(score=model.predict_proba(part.drop("left"))[:, 1]) for part in (validation, test)
)
threshold = validation.imb.best_threshold("left", "score")

# 5. Report on the test rows.
print(f"Best F1 threshold on the validation rows: {threshold:.3f}")
print(test.imb.with_threshold("score", threshold).imb.report("left", "imb_prediction"))
