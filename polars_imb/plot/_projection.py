"""Two coordinates for each row of a scatter plot."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from polars_imb._execution.executor import SerialExecutor
from polars_imb._execution.partitions import MemoryPartition, renamed
from polars_imb._execution.table import Table
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._features.encoder import Encoder
from polars_imb._features.parts import FeatureRows, RawRows
from polars_imb._features.space import fit_space


def principal_components(rows: pl.DataFrame, fitted: int, roles: ColumnRoles) -> pl.DataFrame:
    """`x` and `y`: the first two components of the standardised features, as found in the first `fitted` rows."""
    keyed, executor = renamed(rows[list(roles.schema)], roles.input_keys), SerialExecutor()
    encoder = Encoder.fit(roles, Table([MemoryPartition(keyed)], [keyed.height], executor))
    raw, places = encoder.raw(keyed), np.arange(fitted)
    features = FeatureRows([RawRows(places, 0 * places, raw[:fitted], len(encoder.units))], encoder, executor)
    space = fit_space(replace(roles.options, scale="standard"), features)
    matrix = np.pad(space.distance.design_matrix(space.points(raw)), [(0, 0), (0, 1)])  # one feature makes a line
    matrix -= matrix[:fitted].mean(axis=0)
    axes = np.linalg.svd(matrix[:fitted], full_matrices=False)[2][:2]
    return pl.DataFrame((matrix @ axes.T).round(3), ["x", "y"], orient="row")
