"""Store a default model with `store PATH`, or check with `check PATH` that it predicts as it did."""

import pickle
import sys
from pathlib import Path

import numpy as np
import polars as pl
import sklearn

from polars_imb.model import TunedClassifier

rng, path = np.random.default_rng(0), Path(sys.argv[2])
rows = pl.DataFrame({"x": rng.normal(size=2000), "shop": rng.choice(list("abcdef"), 2000)})
if sys.argv[1] == "store":
    labels = rows["x"] + (rows["shop"] == "a") + rng.normal(size=2000) > 2
    model = TunedClassifier().fit(rows.with_columns(y=labels), "y")
    path.write_bytes(pickle.dumps((sklearn.__version__, model, model.predict_proba(rows))))
else:
    version, model, expected = pickle.loads(path.read_bytes())
    assert version != sklearn.__version__, "both environments have the same scikit-learn"
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=1e-12)
    print(f"A model from scikit-learn {version} predicts the same under {sklearn.__version__}.")
