"""Made the files beside it, when run against release 0.2.0. Running it against any later one defeats the test."""

import lzma
import pickle
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import sklearn
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import polars_imb
from polars_imb.model import (
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
    ResampledClassifier,
    RUSBoostClassifier,
    Sampler,
    SelfPacedEnsembleClassifier,
    TunedClassifier,
    WeightedClassifier,
)

assert polars_imb.__version__ == "0.2.0"
warnings.simplefilter("ignore")
HERE, rng = Path(__file__).parent, np.random.default_rng(0)
codes = rng.choice(3, 360, p=[0.7, 0.2, 0.1])
rows = pl.DataFrame(
    {
        "id": range(360),
        "a": codes + rng.normal(size=360),
        "b": rng.integers(1, 9, 360),
        "shop, kind": np.array(["web", "till", "post"])[(codes + (rng.random(360) < 0.4)) % 3],
        "day": (20_000 + np.arange(360) // 4).astype("datetime64[D]"),
        "embedding": codes[:, None] + rng.normal(size=(360, 2)),
        "two": np.where(codes > 0, "fraud", "ok"),
        "three": np.array([7, -1, 3])[codes],
    }
).with_columns(pl.when(pl.col("id") < 340).then("shop, kind").otherwise(pl.lit("new")).alias("shop, kind"))
NUMBERS, TEXT = ["a", "b"], ["a", "b", "shop, kind"]
linear, tree = LogisticRegression(), DecisionTreeClassifier(max_depth=3)
lightgbm = LGBMClassifier(n_estimators=4, min_child_samples=5, min_data_per_group=5, verbose=-1, n_jobs=1)
xgboost, boosted = XGBClassifier(n_estimators=3, max_depth=2, n_jobs=1), HistGradientBoostingClassifier(max_iter=3)
encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["shop, kind"]), remainder="passthrough")


def tuned(estimator=linear, methods=(), **options):
    return TunedClassifier(estimator, list(methods), **{"cv": 2, **options})


# The model, its columns, its target and the kind of X.
CASES = {
    "resampled": (ResampledClassifier(linear, [Sampler("smote", k=3), "tomek_links"]), NUMBERS, "two", "numpy"),
    "resampled with an id": (ResampledClassifier(tree, "random_under"), ["id", "a"], "two", "polars"),
    "resampled embedding": (ResampledClassifier(linear, "smote"), ["b", "embedding"], "three", "polars"),
    "resampled lightgbm": (ResampledClassifier(lightgbm, "smote"), [*TEXT, "day"], "two", "polars"),
    "resampled pipeline": (ResampledClassifier(make_pipeline(encoder, linear), "smote"), TEXT, "two", "pandas"),
    "weighted xgboost": (WeightedClassifier(xgboost), [*TEXT, "embedding"], "three", "polars"),
    "weighted xgboost, labels alone": (WeightedClassifier(xgboost), NUMBERS, "two", "numpy"),
    "weighted boosted": (WeightedClassifier(boosted), TEXT, "two", "pandas"),
    "weighted costs": (WeightedClassifier(linear, costs={("fraud", "ok"): pl.col("b")}), NUMBERS, "two", "polars"),
    "forest": (BalancedRandomForestClassifier(3, oob_score=True), ["a", "day", "embedding"], "three", "polars"),
    "bagging": (BalancedBaggingClassifier(n_estimators=3, max_features=2), ["a", "embedding"], "two", "polars"),
    "bagging with a sampler": (BalancedBaggingClassifier(tree, 2, sampler="smote"), NUMBERS, "three", "pandas"),
    "bagging lightgbm": (BalancedBaggingClassifier(lightgbm, 3, max_features=2), TEXT, "two", "polars"),
    "easy": (EasyEnsembleClassifier(linear, 2), NUMBERS, "two", "pandas"),
    "easy xgboost": (EasyEnsembleClassifier(xgboost, 2), TEXT, "two", "polars"),
    "rusboost": (RUSBoostClassifier(n_estimators=4), NUMBERS, "three", "numpy"),
    "rusboost boosted": (RUSBoostClassifier(boosted, n_estimators=2), TEXT, "two", "polars"),
    "self-paced": (SelfPacedEnsembleClassifier(tree, 3), NUMBERS, "two", "polars"),
    "tuned sigmoid": (tuned(methods=["smote"], metric="f1"), ["id", *NUMBERS], "two", "polars"),
    "tuned isotonic": (tuned(calibration="isotonic", features=cs.float()), TEXT, "two", "polars"),
    "tuned margins": (tuned(LinearSVC(), features=["column_0"]), NUMBERS, "two", "numpy"),
    "tuned votes": (tuned(OutputCodeClassifier(linear, code_size=5)), NUMBERS, "three", "numpy"),
    "tuned guarantee": (tuned(min_recall=0.7, confidence=0.8), NUMBERS, "two", "pandas"),
    "tuned many sigmoid": (tuned(), NUMBERS, "three", "polars"),
    "tuned many isotonic": (tuned(calibration="isotonic", metric="f1"), NUMBERS, "three", "pandas"),
    "tuned many margins": (tuned(LinearSVC(), metric="mcc"), NUMBERS, "three", "numpy"),
    "tuned own decisions": (tuned(DummyClassifier(strategy="uniform"), metric="precision"), NUMBERS, "three", "polars"),
    "tuned costs": (tuned(costs={("fraud", "ok"): 5}), NUMBERS, "two", "polars"),
    "tuned row costs": (tuned(costs={("fraud", "ok"): pl.col("b")}), NUMBERS, "two", "polars"),
    "tuned many costs": (tuned(costs={(3, 7): pl.col("b"), (-1, 7): 4}, features="a"), NUMBERS, "three", "polars"),
    "tuned lightgbm": (tuned(lightgbm, ["random_over"], time="day"), ["id", *TEXT, "day"], "two", "polars"),
    "tuned xgboost": (tuned(xgboost, ["random_under"]), TEXT, "three", "pandas"),
    "tuned ensemble": (
        tuned(DecisionTreeClassifier(min_weight_fraction_leaf=0.5), ["rusboost"]),
        NUMBERS,
        "three",
        "polars",
    ),
    "tuned sampler": (
        tuned(DecisionTreeClassifier(min_weight_fraction_leaf=0.4), ["random_over"], metric="f1"),
        NUMBERS,
        "three",
        "polars",
    ),
}

stored = {}
for name, (model, columns, target, kind) in CASES.items():
    x = getattr(rows[columns], {"polars": "clone", "pandas": "to_pandas", "numpy": "to_numpy"}[kind])()
    model = sklearn.clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    model.fit(x[:300], rows[target][:300])
    assert name != "tuned own decisions" or model.method_ == "none"
    methods = [method for method in ("predict", "predict_proba", "decision_function") if hasattr(model, method)]
    outputs = {method: getattr(model, method)(x).tolist() for method in methods}
    stored[name] = {"model": pickle.dumps(model), "columns": columns, "target": target, "kind": kind, "gives": outputs}
    print(name, getattr(model, "method_", ""))
sampler = Sampler("smote", k=2, features=["a"], seed=0)
sampler.fit_resample(rows[NUMBERS], rows["two"])
unfitted = [sampler, *(model for model, *_ in CASES.values())]
everything = {"scikit-learn": sklearn.__version__, "models": stored, "unfitted": pickle.dumps(unfitted)}
(HERE / "version_2.pickle.xz").write_bytes(lzma.compress(pickle.dumps(everything)))
rows.write_parquet(HERE / "version_2.parquet")
