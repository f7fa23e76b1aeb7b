"""
Lower the cost of mistakes by moving the threshold, which is chosen on validation rows and never on test rows.

    python examples/costs.py

The data is scikit-learn's breast cancer set (Wolberg, Street and Mangasarian). The model sees only
three weak features, so that it has real mistakes to trade.
"""

import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polars_imb  # noqa: F401

FEATURES = ["mean texture", "mean smoothness", "mean symmetry"]
COSTS = {("malignant", "benign"): 10, ("benign", "malignant"): 1}  # (actual, predicted)

data = load_breast_cancer()
rows = pl.DataFrame(data.data, data.feature_names.tolist()).with_columns(diagnosis=data.target_names[data.target])

rest, test = rows.imb.split("diagnosis", test_fraction=0.25, seed=0)
train, validation = rest.imb.split("diagnosis", test_fraction=1 / 3, seed=0)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(train[FEATURES], train["diagnosis"])


def scored(part: pl.DataFrame) -> pl.DataFrame:
    return part.with_columns(risk=model.predict_proba(part[FEATURES])[:, 1])


best = scored(validation).imb.best_threshold("diagnosis", "risk", costs=COSTS, positive="malignant")

results = pl.concat(
    scored(test)
    .imb.with_threshold("risk", threshold)
    .imb.metrics("diagnosis", "imb_prediction", costs=COSTS, positive="malignant")
    .select(pl.lit(threshold).alias("threshold"), "precision", "recall", "cost")
    for threshold in (0.5, best)
)
print("On the test rows:", results, sep="\n")
print("The cost goes from {:g} to {:g}.".format(*results["cost"]))
