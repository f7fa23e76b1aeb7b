"""Quick estimators of each library, our classifiers around them, and rows to give them."""

import numpy as np
import polars as pl
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from polars_imb.model import (
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
    ResampledClassifier,
    RUSBoostClassifier,
    SelfPacedEnsembleClassifier,
    TunedClassifier,
    WeightedClassifier,
)

LINEAR = LogisticRegression(solver="newton-cholesky")
BOOSTERS = {
    "lightgbm": LGBMClassifier(
        n_estimators=6, max_depth=2, min_data_per_group=5, min_child_samples=5, verbose=-1, n_jobs=1
    ),
    "xgboost": XGBClassifier(n_estimators=6, max_depth=2, n_jobs=1),
    "catboost": CatBoostClassifier(
        iterations=6, depth=2, learning_rate=0.5, verbose=0, thread_count=1, allow_writing_files=False
    ),
    "scikit-learn": HistGradientBoostingClassifier(max_iter=6, max_depth=2, max_bins=31),
}
CLASSIFIERS = {
    "resampled": lambda inner: ResampledClassifier(inner, "smote", random_state=0),
    "weighted": WeightedClassifier,
    "tuned": lambda inner: TunedClassifier(inner, ["random_under"], cv=2, random_state=0),
    "tuned, one estimator": lambda inner: TunedClassifier(inner, [], cv=2, blend=False, random_state=0),
    "forest": lambda _: BalancedRandomForestClassifier(3, random_state=0),
    "bagging": lambda inner: BalancedBaggingClassifier(inner, 2, max_features=0.8, random_state=0),
    "bagging with a sampler": lambda inner: BalancedBaggingClassifier(inner, 2, sampler="random_over", random_state=0),
    "easy": lambda inner: EasyEnsembleClassifier(inner, 2, random_state=0),
    "rusboost": lambda inner: RUSBoostClassifier(inner, n_estimators=2, random_state=0),
    "self-paced": lambda inner: SelfPacedEnsembleClassifier(inner, 2, random_state=0),
}


def payments(rows, seed=0):
    """Six standard normal features, of which three decide, and thirty rows to a day."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6))
    chance = 1 / (1 + np.exp(4.2 - 1.3 * x[:, 0] - 0.7 * x[:, 1] * x[:, 2]))
    return pl.DataFrame(x, list("abcdef"), orient="row").with_columns(y=rng.random(rows) < chance)


def shops(rows=600, levels=24, seed=0):
    """The shop decides, by a risk that follows neither its code nor its frequency."""
    rng = np.random.default_rng(seed)
    shop, risky = rng.integers(levels, size=rows), np.random.default_rng(0).permutation(levels) < levels // 4
    y = rng.random(rows) < np.where(risky[shop], 0.9, 0.02)
    return pl.DataFrame({"x": rng.normal(size=rows) + y / 4, "shop": shop, "y": y})


def tuned(estimator=LINEAR, **options):
    return TunedClassifier(estimator, **{"methods": [], "cv": 2, "random_state": 0, **options})


def roles(model):
    return dict(model.inputs_["column", "role"].rows())
