"""Numeric targets, whose rare values matter most."""

from __future__ import annotations

from functools import partial

from polars_imb._engine.targets.numeric import GrowRareRanges, Ranges
from polars_imb._features.column_roles import CategoryRule, DistanceName, Scale
from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.resampling import Resampling, feature_options
from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.metrics.intervals import Intervals
from polars_imb._queries.metrics.regression import regression_metrics
from polars_imb._queries.relevance import Points, Relevance
from polars_imb._samplers.over.smogn import smogn
from polars_imb._utils.columns import Columns, number_dtype
from polars_imb._utils.validation import check_float, check_int, check_ratio


class Regression(Resampling[FrameT, TableT]):
    @documented
    def with_relevance(self, target: str, relevance: Points | None = None, *, by: Columns | None = None) -> FrameT:
        """
        Add `imb_relevance`, from 0 for an ordinary value of the target to 1 for a rare one.

        Parameters
        ----------
        target
            A numeric column.

        Examples
        --------
        >>> claims.imb.with_relevance("paid").tail(5)
        shape: (5, 3)
        ┌─────┬──────┬───────────────┐
        │ age ┆ paid ┆ imb_relevance │
        │ --- ┆ ---  ┆ ---           │
        │ i64 ┆ i64  ┆ f64           │
        ╞═════╪══════╪═══════════════╡
        │ 27  ┆ 20   ┆ 0.034294      │
        │ 49  ┆ 25   ┆ 0.259259      │
        │ 55  ┆ 40   ┆ 1.0           │
        │ 19  ┆ 400  ┆ 1.0           │
        │ 22  ┆ 900  ┆ 1.0           │
        └─────┴──────┴───────────────┘
        """
        number_dtype(self._schema, target)
        keys = Groups(self._schema, by, target)
        if relevance is None:
            self._require_local("a box plot")
        return self._with_columns(
            Relevance(relevance).of(Column.named(self._schema, target), keys).alias("imb_relevance")
        )

    @documented
    def smogn(
        self,
        target: str,
        relevance: Points | None = None,
        *,
        threshold: float = 0.8,
        k: int = 5,
        ratio: float = 1.0,
        noise: float = 0.02,
        clip: bool = True,
        features: Columns | None = None,
        categorical: Columns | None = None,
        scale: Scale = "standard",
        metric: DistanceName = "euclidean",
        categories: CategoryRule | None = None,
        by: Columns | None = None,
        seed: int | None = None,
        provenance: bool = False,
    ) -> FrameT:
        """
        Add rows in each rare range of a numeric target, and keep every input row (SMOGN: Branco et al., 2017).

        A new row lies between a row and a neighbour in its range, target included. If that neighbour is farther
        than half the row's median distance to the range, it is the row plus Gaussian noise instead.

        Parameters
        ----------
        target
            A numeric column. It does not count in distances.
        threshold
            Values of at least this relevance are rare. The low and the high ones are separate ranges.
        k
            The number of neighbours in its range that a row may move towards.
        ratio
            The size of the largest range divided by that of each rare range, after resampling.
        noise
            The most noise, in standard deviations within the range. With 0, every new row is interpolated (SMOTER).

        Examples
        --------
        >>> claims.imb.smogn("paid", ratio=2, seed=0).tail(4)
        shape: (4, 2)
        ┌─────┬──────┐
        │ age ┆ paid │
        │ --- ┆ ---  │
        │ i64 ┆ i64  │
        ╞═════╪══════╡
        │ 55  ┆ 40   │
        │ 19  ┆ 400  │
        │ 22  ┆ 900  │
        │ 21  ┆ 707  │
        └─────┴──────┘
        """
        number_dtype(self._schema, target)
        kind = Ranges(partial(Relevance(relevance).of_values, target), check_float("threshold", threshold, 0, 1))
        algorithm = partial(smogn, k=check_int("k", k), noise=check_float("noise", noise, 0))
        measure = feature_options(features, categorical, scale, metric, categories, clip=clip)
        goal = GrowRareRanges(True, check_ratio(ratio))
        return self._resample(algorithm, target, goal, measure, by, seed, provenance, kind=kind)

    @documented
    def regression_metrics(
        self,
        target: str,
        prediction: str,
        relevance: Points | None = None,
        *,
        by: Columns | None = None,
        confidence: float | None = None,
        groups: Columns | None = None,
        seed: int | None = None,
    ) -> TableT:
        """
        Give one row: `rmse, mae, r2, sera`. SERA is the sum of the squared errors, each times its row's relevance.

        Parameters
        ----------
        target
            A numeric column.
        prediction
            The column of predicted numbers.
        confidence
            As for `metrics`.

        Examples
        --------
        >>> claims.with_columns(guess=pl.col("paid").mean()).imb.regression_metrics("paid", "guess")
        shape: (1, 4)
        ┌────────────┬───────┬─────┬───────────────┐
        │ rmse       ┆ mae   ┆ r2  ┆ sera          │
        │ ---        ┆ ---   ┆ --- ┆ ---           │
        │ f64        ┆ f64   ┆ f64 ┆ f64           │
        ╞════════════╪═══════╪═════╪═══════════════╡
        │ 277.984262 ┆ 203.4 ┆ 0.0 ┆ 656471.731481 │
        └────────────┴───────┴─────┴───────────────┘
        """
        number_dtype(self._schema, target)
        columns = Column.named(self._schema, target), Column.named(self._schema, prediction).numeric("predictions")
        keys, rows = Groups(self._schema, by, target, prediction), self._require_local("regression_metrics")
        intervals = Intervals.of(self._schema, target, confidence, groups, seed)
        return self._table(regression_metrics(rows, *columns, Relevance(relevance), keys, intervals))
