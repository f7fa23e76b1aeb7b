"""Two coordinates for each row of a scatter plot."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._features.encoder import Encoder
from polars_imb._features.layout import Layout
from polars_imb._features.moments import Moments
from polars_imb._features.space import fit_space


def principal_components(rows: pl.DataFrame, fitted: int, layout: Layout) -> pl.DataFrame:
    """`x` and `y`: the first two components of the standardised features, as found in the first `fitted` rows."""
    keyed = pl.DataFrame({layout.key(name): rows[name] for name in layout.schema})
    encoder = Encoder(layout, lambda key: [keyed[key]])
    encoder.learn(keyed)
    raw = encoder.raw(keyed)
    moments = Moments.of(raw[:fitted, : len(encoder.units)])
    space = fit_space("standard", "euclidean", moments, encoder.units, encoder.epsilons, list)
    matrix = np.pad(space.metric.design_matrix(space.points(raw)), [(0, 0), (0, 1)])  # one feature makes a line
    matrix -= matrix[:fitted].mean(axis=0)
    axes = np.linalg.svd(matrix[:fitted], full_matrices=False)[2][:2]
    return pl.DataFrame((matrix @ axes.T).round(3), ["x", "y"], orient="row")
