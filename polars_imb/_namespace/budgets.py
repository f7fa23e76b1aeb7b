"""Decisions for those who review alerts: the top of a list, and a band between two thresholds."""

from __future__ import annotations

from typing import Any, TypedDict, Unpack, overload

import polars as pl

from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.tables import collected
from polars_imb._queries.thresholds.bands import Band, band_of
from polars_imb._queries.thresholds.decisions import Top
from polars_imb._utils.columns import Columns


class _Limits(TypedDict):
    min_recall: float
    min_precision: float


class BandOptions(_Limits, total=False):
    confidence: float | None
    positive: Any
    weight: str | None


class Budgets(Base[FrameT, TableT]):
    @documented
    def with_top(
        self,
        score: str,
        k: int | None = None,
        *,
        fraction: float | None = None,
        positive: Any = None,
        by: Columns | None = None,
    ) -> FrameT:
        """
        Add `imb_prediction`, true for the highest scores. The earlier row wins a tie. A null or NaN score gives null.

        Parameters
        ----------
        k
            The most rows to flag.
        fraction
            In place of `k`, the greatest share of the rows that have a score.
        positive
            The class whose score counts, if `score` is a Struct of probabilities.
        by
            Columns or expressions, such as the day. The budget applies to each group separately.

        Examples
        --------
        >>> scored.imb.with_top("score", 1, by="shop").filter("imb_prediction")["score"].to_list()
        [0.7, 0.9]
        """
        top = Top(k, fraction).of(Column.named(self._schema, score).of_class(positive))
        keys = Groups(self._schema, by, score).columns
        self._require_local("with_top")
        return self._with_columns((top.over(*keys.values()) if keys else top).alias("imb_prediction"))

    @overload
    def best_band(
        self, target: str, score: str, *, by: None = None, **options: Unpack[BandOptions]
    ) -> tuple[float, float]: ...

    @overload
    def best_band(self, target: str, score: str, *, by: Columns, **options: Unpack[BandOptions]) -> TableT: ...

    @documented
    def best_band(
        self,
        target: str,
        score: str,
        *,
        min_recall: float,
        min_precision: float,
        confidence: float | None = None,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> tuple[float, float] | TableT:
        """
        Find the narrowest band of scores to review by hand, as `(low, high)`. This collects.

        It is an error if `low` would be above `high`, since a single threshold then meets both limits.

        Parameters
        ----------
        min_recall
            The share of all positive rows that must reach `low`, and so be reviewed or flagged.
        min_precision
            The share that must be positive among the rows that reach `high`, which are flagged without a review.
        by
            Give a frame instead, with `low` and `high` for each group: null where there is no band.

        Examples
        --------
        >>> scored.imb.best_band("fraud", "score", min_recall=1, min_precision=0.9)
        (0.3, 0.7)
        """
        band = Band(min_recall, min_precision, confidence)
        scored, groups = band.low.named(self._schema, target, score, weight, positive), Groups(self._schema, by, target)
        table = self._for_thresholds(band.low, scored, groups)
        return band.find(collected(table), scored) if by is None else self._table(band.by_group(table, scored, groups))

    @documented
    def with_band(self, score: str, low: float | pl.Expr, high: float | pl.Expr, *, positive: Any = None) -> FrameT:
        """
        Add `imb_band`: "clear" below `low`, "flag" from `high` on, or else "review". A null or NaN score gives null.

        Parameters
        ----------
        low
            A number or an expression.
        high
            The same, and not below `low`.
        positive
            The class whose score counts, if `score` is a Struct of probabilities.

        Examples
        --------
        >>> scored.imb.with_band("score", 0.3, 0.7)["imb_band"].tail(4).to_list()
        ['review', 'review', 'flag', 'flag']
        """
        band = band_of(Column.named(self._schema, score).of_class(positive), low, high)
        return self._with_columns(band.alias("imb_band"), given=[low, high])
