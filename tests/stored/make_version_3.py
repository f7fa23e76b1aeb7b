"""Made the files beside it, when run against commit 1295806. Running it against any later one defeats the test."""

import lzma
import pickle
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import sklearn
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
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
    _classifier,
)

assert _classifier.FORMAT == 3
warnings.simplefilter("ignore")
HERE, rng = Path(__file__).parent, np.random.default_rng(0)
codes, row = rng.choice(3, 480, p=[0.7, 0.2, 0.1]), pl.col("id")
rows = pl.DataFrame(
    {
        "id": range(480),
        "a": codes + rng.normal(size=480),
        "b": rng.integers(1, 9, 480),
        "shop, kind": np.array(["web", "till", "post"])[(codes + (rng.random(480) < 0.4)) % 3],
        "town": [f"t{number}" for number in (rng.integers(60, size=480) + 10 * codes)],
        "ward_id": (codes + rng.integers(2, size=480)) * 11,
        "day": (20_000 + np.arange(480) // 4).astype("datetime64[D]"),
        "embedding": codes[:, None] + rng.normal(size=(480, 2)),
        "two": np.where(codes > 0, "fraud", "ok"),
        "three": np.array([7, -1, 3])[codes],
    }
)
# The first 400 rows are fitted. The shop has nulls among those, and the town and the ward only later.
rows = rows.with_columns(
    pl.when(row >= 460).then(pl.lit("new")).when(row % 9 > 0).then("shop, kind").alias("shop, kind"),
    town=pl.when(row >= 470).then(pl.lit("new")).when((row < 400) | (row % 7 > 0)).then("town"),
    ward_id=pl.when(row >= 475).then(99).when((row < 400) | (row % 5 > 0)).then("ward_id"),
    gappy=pl.when(row % 11 > 0).then("a"),
)
NUMBERS, RAW = ["a", "b"], ["id", "gappy", "b", "shop, kind", "town", "ward_id", "day"]
linear, tree = LogisticRegression(solver="liblinear"), DecisionTreeClassifier(max_depth=4)
lightgbm = LGBMClassifier(n_estimators=4, min_child_samples=5, min_data_per_group=5, verbose=-1, n_jobs=1)
xgboost = XGBClassifier(n_estimators=3, max_depth=2, n_jobs=1)
catboost = CatBoostClassifier(iterations=3, depth=2, verbose=0, thread_count=1, allow_writing_files=False)
boosted = HistGradientBoostingClassifier(max_iter=3, max_bins=31, min_samples_leaf=5)
encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop, kind"]), remainder=SimpleImputer())
pipeline, TEXT = make_pipeline(encoder, linear), ["gappy", "b", "shop, kind"]
frozen = FrozenEstimator(LogisticRegression().fit(rows[NUMBERS[::-1]], rows["two"]))


def tuned(estimator=linear, methods=(), **options):
    return TunedClassifier(estimator, list(methods), **{"cv": 2, **options})


# The model, its columns, its target and the kind of X.
CASES = {
    "resampled": (ResampledClassifier(linear, "smote"), RAW, "two", "polars"),
    "resampled array": (ResampledClassifier(linear, "smote"), NUMBERS, "two", "numpy"),
    "resampled lightgbm": (ResampledClassifier(lightgbm, "smote"), [*RAW, "embedding"], "three", "polars"),
    "resampled pipeline": (ResampledClassifier(pipeline, "smote"), TEXT, "two", "pandas"),
    "weighted xgboost": (WeightedClassifier(xgboost), RAW, "three", "polars"),
    "weighted catboost": (WeightedClassifier(catboost), RAW, "two", "polars"),
    "weighted boosted": (WeightedClassifier(boosted), RAW, "two", "pandas"),
    "forest": (BalancedRandomForestClassifier(3), RAW, "three", "polars"),
    "bagging": (BalancedBaggingClassifier(lightgbm, 3, max_features=4), RAW, "two", "polars"),
    "bagging with a sampler": (BalancedBaggingClassifier(tree, 2, sampler="smote"), RAW, "three", "pandas"),
    "easy": (EasyEnsembleClassifier(linear, 2), RAW, "two", "polars"),
    "rusboost": (RUSBoostClassifier(n_estimators=4), RAW, "three", "polars"),
    "self-paced": (SelfPacedEnsembleClassifier(boosted, 3), RAW, "two", "polars"),
    "tuned default": (tuned(None, max_flag_rate=0.2, metric="recall"), RAW, "two", "polars"),
    "tuned linear": (tuned(methods=["smote", "rose"], metric="f1"), RAW, "two", "polars"),
    "tuned isotonic": (tuned(boosted, ["random_under"], calibration="isotonic"), RAW, "two", "pandas"),
    "tuned margins": (tuned(LinearSVC()), NUMBERS, "two", "numpy"),
    "tuned one estimator": (tuned(lightgbm, ["random_over"], blend=False, time="day"), RAW, "two", "polars"),
    "tuned frozen": (tuned(frozen), NUMBERS, "two", "polars"),
    "tuned pipeline": (tuned(pipeline, ["smote"]), TEXT, "two", "polars"),
    "tuned guarantee": (tuned(min_recall=0.7, confidence=0.8), RAW, "two", "polars"),
    "tuned many": (tuned(xgboost, ["random_under"], metric="f1"), [*RAW, "embedding"], "three", "polars"),
    "tuned ensemble": (tuned(DecisionTreeClassifier(max_depth=1), ["balanced_random_forest"]), RAW, "two", "polars"),
    "tuned row costs": (tuned(costs={("fraud", "ok"): "b"}), RAW, "two", "polars"),
    "tuned many costs": (tuned(tree, costs={(3, 7): "b", (-1, 7): 4}), RAW, "three", "polars"),
}

stored = {}
for name, (model, columns, target, kind) in CASES.items():
    x = getattr(rows[columns], {"polars": "clone", "pandas": "to_pandas", "numpy": "to_numpy"}[kind])()
    model = sklearn.clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    model.fit(x[:400], rows[target][:400])
    methods = [method for method in ("predict", "predict_proba", "decision_function") if hasattr(model, method)]
    outputs = {method: getattr(model, method)(x).tolist() for method in methods}
    stored[name] = {"model": pickle.dumps(model), "columns": columns, "target": target, "kind": kind, "gives": outputs}
    if isinstance(model, TunedClassifier):
        stored[name]["drift"] = rows.imb.drift(model, features=columns if kind == "numpy" else None).rows()
    print(name, getattr(model, "method_weights_", ""))
everything = {"scikit-learn": sklearn.__version__, "models": stored}
(HERE / "version_3.pickle.xz").write_bytes(lzma.compress(pickle.dumps(everything)))
rows.write_parquet(HERE / "version_3.parquet")
