"""
A numeric target whose rare, large values matter most: what weighting and resampling gain, and what they cost.

    python examples/rare_values.py

It needs statsmodels, which the `test` extra has.
"""

import numpy as np
import polars as pl
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import polars_imb  # noqa: F401

FEATURES = ["value", "age", "noise"]


def made_up_claims(rows: int = 4000) -> pl.DataFrame:
    """`noise` has nothing to do with what is paid."""
    rng = np.random.default_rng(0)
    value, age, noise = rng.normal(size=(3, rows))
    paid = np.exp(6 + 0.7 * value - 0.3 * age + rng.normal(0, 0.4, rows))
    return pl.DataFrame({"value": value, "age": age, "noise": noise, "paid": paid})


train, test = made_up_claims().imb.split("paid", bins=10, seed=0)
weights = train.imb.with_weights("paid", scheme="density")["imb_weight"]
resampled = train.imb.smogn("paid", seed=0)
models = {
    "plain": LinearRegression().fit(train[FEATURES], train["paid"]),
    "density weights": LinearRegression().fit(train[FEATURES], train["paid"], sample_weight=weights),
    "SMOGN": LinearRegression().fit(resampled[FEATURES], resampled["paid"]),
}

# The trade: a smaller error on the rare values (SERA), for a larger one over all rows (RMSE and R²).
scored = pl.concat(
    test.with_columns(model=pl.lit(name), guess=fit.predict(test[FEATURES])) for name, fit in models.items()
)
print(scored.imb.regression_metrics("paid", "guess", by="model").select("model", "rmse", "r2", "sera").sort("rmse"))

# P-values come from the original rows, and never from resampled ones. A test counts each row as a new and
# independent observation. Synthetic rows repeat what their parents said, and were chosen by their target,
# so the standard errors shrink and the coefficients shift: even a column of noise can look significant.
ols = sm.OLS(train["paid"].to_numpy(), sm.add_constant(train[FEATURES].to_numpy())).fit(cov_type="HC3")
print(f"OLS on the {train.height:,} original rows:")
print(pl.DataFrame({"term": ["constant", *FEATURES], "coefficient": ols.params, "p_value": ols.pvalues.round(3)}))
print("Never take p-values from resampled rows: they are not independent observations.")
