"""
Draw what every sampler does to two overlapping classes. Needs the `plot` extra.

    python examples/gallery.py [PICTURE]    # output/samplers.png by default; .svg and .html work too
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_moons

import polars_imb  # noqa: F401

points, rare = make_moons((330, 45), noise=0.27, random_state=3)
frame = pl.DataFrame(points, ["x", "y"]).with_columns(pl.Series("class", np.where(rare, "rare", "common")))

picture = Path(sys.argv[1] if len(sys.argv) > 1 else "output/samplers.png")
picture.parent.mkdir(parents=True, exist_ok=True)
frame.imb.plot.samplers("class", "x", "y", columns=6, seed=0).save(picture)
print(f"Written to {picture}")
