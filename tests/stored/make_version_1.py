"""Made the files beside it, when run against release 0.1.0. Running it against any later one defeats the test."""

import pickle
from pathlib import Path

import polars as pl
import sklearn
from sklearn.linear_model import LogisticRegression

from polars_imb.model import EasyEnsembleClassifier, ResampledClassifier, Sampler

HERE = Path(__file__).parent
rows = pl.DataFrame({"a": [float(n * 7 % 23) for n in range(60)], "b": range(60), "label": [0] * 48 + [1] * 12})
x, y = rows.drop("label"), rows["label"]
models = [
    ResampledClassifier(LogisticRegression(), [Sampler("smote", k=3), "tomek_links"], random_state=0).fit(x, y),
    EasyEnsembleClassifier(n_estimators=2, random_state=0).fit(x, y),
]
stored = {
    "scikit-learn": sklearn.__version__,
    "models": pickle.dumps([(model, model.predict_proba(x).tolist()) for model in models]),
    "sampler": pickle.dumps(Sampler("edited_nn", k=2, features=["a"])),
}
(HERE / "version_1.pickle").write_bytes(pickle.dumps(stored))
rows.imb.smote("label", ratio=2, seed=0, provenance=True).write_parquet(HERE / "version_1.parquet")
