"""Figures with the bounds of their intervals, group by group."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.groups import cluster_numbers, runs
from polars_imb._queries.metrics.bootstrap import Bootstrap
from polars_imb._queries.tables import Figures
from polars_imb._utils.arrays import Ints
from polars_imb._utils.columns import Columns, Schema, group_keys
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps
from polars_imb._utils.validation import check_float, resolve_seed


class Replicates(NamedTuple):
    """Each figure for each replicate, and for each line if a group has several. A line may have its own `units`."""

    figures: Figures
    units: Ints | None = None


class Intervals(NamedTuple):
    confidence: float
    clusters: pl.Expr
    seed: int

    @staticmethod
    def of(
        schema: Schema, target: str, confidence: float | None, groups: Columns | None, seed: int | None
    ) -> Intervals | None:
        if confidence is None:
            if groups is not None:
                raise ImbalanceError(
                    "`groups` applies to intervals only, so give `confidence`; for a row for each group, use `by`"
                )
            return None
        keys = group_keys(schema, groups, target)
        clusters = cluster_numbers(schema, keys) if keys else pl.int_range(pl.len())
        return Intervals(check_float("confidence", confidence, 0, 1, strict=True), clusters, resolve_seed(seed))

    def around(
        self,
        figures: Figures,
        table: pl.DataFrame,
        sizes: Ints,
        classes: Ints | None,
        replicates: Callable[[slice, Bootstrap], Replicates],
    ) -> Figures:
        """Figures for the groups of a sorted table that has a `cluster`, each followed by its bounds."""
        clusters, bounds = table["cluster"].to_numpy(), {name: list[tuple[float, float]]() for name in figures}
        classes = np.zeros(table.height, np.int64) if classes is None else classes
        for rows in steps(runs(sizes), "groups"):
            bootstrap = Bootstrap(clusters[rows], classes[rows], np.random.default_rng(self.seed))
            found, units = replicates(rows, bootstrap)
            for name, known in bounds.items():
                for line, values in enumerate(np.atleast_2d(found[name].T)):
                    own_units = None if units is None else int(units[line])
                    known.append(bootstrap.bounds(figures[name][len(known)], values, self.confidence, own_units))
        columns = [values for name in figures for values in (figures[name], *np.reshape(bounds[name], (-1, 2)).T)]
        return dict(zip(with_bounds(figures, self), columns, strict=True))


def with_bounds(names: Iterable[str], intervals: Intervals | None) -> dict[str, pl.DataType]:
    """The schema of some figures."""
    return {
        name + end: pl.Float64() for name in names for end in ([""] if intervals is None else ["", "_low", "_high"])
    }


def cluster_input(intervals: Intervals | None) -> dict[str, pl.Expr]:
    return {} if intervals is None else {"cluster": intervals.clusters}
