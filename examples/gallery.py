"""
Draw what every sampler does to two overlapping classes, and every other chart. Needs the `plot` extra.

    python examples/gallery.py [PICTURE]    # output/samplers.png by default; .svg and .html work too

The other charts go beside it, as `charts` with the same ending.
"""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression

import polars_imb  # noqa: F401


def moons(common: int, rare: int, seed: int) -> pl.DataFrame:
    points, is_rare = make_moons((common, rare), noise=0.27, random_state=seed)
    return pl.DataFrame(points, ["x", "y"]).with_columns(pl.Series("class", np.where(is_rare, "rare", "common")))


picture = Path(sys.argv[1] if len(sys.argv) > 1 else "output/samplers.png")
picture.parent.mkdir(parents=True, exist_ok=True)
train, test = moons(330, 45, seed=3), moons(3300, 450, seed=4)
train.imb.plot.samplers("class", "x", "y", columns=6, seed=0).save(picture)

model = LogisticRegression().fit(train["x", "y"], train["class"])
plot = test.with_columns(score=model.predict_proba(test["x", "y"])[:, 1], guess=model.predict(test["x", "y"])).imb.plot
claims = pl.DataFrame({"paid": np.random.default_rng(0).gamma(2, 100, 3000)})
rows = [
    [plot.classes("class"), plot.confusion("class", "guess")],
    [plot.thresholds("class", "score", positive="rare"), plot.precision_recall("class", "score", positive="rare")],
    [claims.imb.plot.relevance("paid"), plot.calibration("class", "score", positive="rare")],
    [test.imb.compare("class", model, methods=["random_under", "smote"], cv=3, seed=0).imb.plot.comparison()],
]
apart = {"color": "independent", "strokeDash": "independent"}
charts = alt.vconcat(*(alt.hconcat(*row).resolve_scale(**apart) for row in rows), spacing=40).resolve_scale(**apart)
charts.save(others := picture.with_stem("charts"))
print(f"Written to {picture} and {others}")
