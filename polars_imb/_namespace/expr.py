"""`.imb` on an expression."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs
from polars_imb._queries.counts import ratio
from polars_imb._queries.guards import guarded
from polars_imb._queries.labels import Labels
from polars_imb._queries.rates import MetricName
from polars_imb._queries.relevance import Points, Relevance, all_finite, sera
from polars_imb._queries.thresholds.decisions import Top, corrected, reaches
from polars_imb._queries.thresholds.search import Objective
from polars_imb._queries.weights.class_weights import Scheme, WeightScheme
from polars_imb._utils import unstable
from polars_imb._utils.columns import col


class ExprNamespace:
    """Expressions, which work in `select`, `group_by` and `over`."""

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    @documented
    def ratio(self) -> pl.Expr:
        """
        Aggregate labels to largest class / smallest class. Null labels are not a class.

        Examples
        --------
        >>> payments.group_by("shop").agg(pl.col("fraud").imb.ratio()).sort("shop")
        shape: (2, 2)
        ┌──────┬───────┐
        │ shop ┆ fraud │
        │ ---  ┆ ---   │
        │ str  ┆ f64   │
        ╞══════╪═══════╡
        │ till ┆ 2.0   │
        │ web  ┆ 2.0   │
        └──────┴───────┘
        """
        return self._typed(ratio)

    @documented
    def weights(
        self,
        *,
        scheme: Scheme = "balanced",
        beta: float = 0.999,
        alpha: float = 1.0,
        costs: Costs | None = None,
        weight: str | pl.Expr | None = None,
    ) -> pl.Expr:
        """
        Turn labels into a weight for each row, with a mean of 1, as `with_weights` does.

        Examples
        --------
        >>> payments.select(pl.col("fraud").imb.weights().over("shop").round(2)).to_series().to_list()
        [0.75, 0.75, 0.75, 0.75, 0.75, 0.75, 1.5, 1.5, 1.5]
        """
        chosen = WeightScheme(scheme, beta, costs, alpha)
        return self._typed(lambda target, weight=None: chosen.of_rows(target, weight).in_context(), weight)

    @documented
    def threshold(self, threshold: float | pl.Expr) -> pl.Expr:
        """
        Turn scores into the Boolean `score >= threshold`. A null or NaN score gives null.

        Examples
        --------
        >>> scored.select(pl.col("score").imb.threshold(0.5).sum()).item()
        3
        """
        return self._typed(lambda score: reaches(score, threshold))

    @documented
    def top(self, k: int | None = None, *, fraction: float | None = None) -> pl.Expr:
        """
        Flag the highest scores, as `with_top` does.

        Parameters
        ----------
        k
            The most rows to flag.
        fraction
            In place of `k`, the greatest share of the rows that have a score.

        Examples
        --------
        >>> scored.filter(pl.col("score").imb.top(1).over("shop"))["score"].to_list()
        [0.7, 0.9]
        """
        return self._typed(Top(k, fraction).of)

    @documented
    def best_threshold(
        self,
        target: str | pl.Expr,
        *,
        metric: MetricName = "f1",
        beta: float = 1.0,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        confidence: float | None = None,
        costs: Costs | None = None,
        positive: Any = None,
        weight: str | pl.Expr | None = None,
    ) -> pl.Expr:
        """
        Aggregate scores to their best threshold, as the frame method of this name does.

        It is null where no threshold meets the limits and, except for least cost, where no row is positive.

        Parameters
        ----------
        metric
            A metric of `threshold_curve`, "fbeta", "youden" or "cost".
        beta
            For "fbeta", how many times as much recall matters as precision.

        Examples
        --------
        >>> scored.group_by("shop").agg(pl.col("score").imb.best_threshold("fraud")).sort("shop")
        shape: (2, 2)
        ┌──────┬───────┐
        │ shop ┆ score │
        │ ---  ┆ ---   │
        │ str  ┆ f64   │
        ╞══════╪═══════╡
        │ till ┆ 0.7   │
        │ web  ┆ 0.9   │
        └──────┴───────┘
        """
        objective = Objective.of(locals())

        def best(score: Column, labels: Column, weight: Column | None = None) -> pl.Expr:
            return objective.in_context(objective.scored(_labels(labels), score, weight, positive))

        return self._typed(best, target, weight)

    @documented
    def correct_prior(self, *, trained: float | pl.Expr, actual: float | pl.Expr) -> pl.Expr:
        """
        Move the probability of the positive class from its share in training to its real share.

        Parameters
        ----------
        trained
            The positive class's share of the training rows, after any resampling.
        actual
            Its share where the model is used.

        Examples
        --------
        >>> pl.select(pl.lit(0.5).imb.correct_prior(trained=0.5, actual=0.01).round(6)).item()
        0.01
        """
        return self._typed(lambda probability: corrected(probability, trained, actual))

    @documented
    def relevance(self, relevance: Points | None = None) -> pl.Expr:
        """
        Turn a numeric target into its relevance, as `with_relevance` does.

        Examples
        --------
        >>> claims.select(pl.col("paid").imb.relevance({0: 0, 100: 1}).round(2)).to_series().to_list()
        [0.0, 0.0, 0.01, 0.03, 0.06, 0.1, 0.16, 0.35, 1.0, 1.0]
        """
        curve = Relevance(relevance)
        return self._typed(lambda target: curve.of(target.numeric("a numeric target")))

    @documented
    def sera(self, prediction: str | pl.Expr, relevance: Points | None = None) -> pl.Expr:
        """
        Aggregate a numeric target to the sum of its squared errors, each times its relevance.

        Parameters
        ----------
        prediction
            The predicted numbers.

        Examples
        --------
        >>> claims.select(pl.col("paid").imb.sera(pl.col("paid").mean()).round()).item()
        656472.0
        """
        curve = Relevance(relevance)

        def total(target: Column, predicted: Column) -> pl.Expr:
            found = sera(curve.of(target.numeric("a numeric target")), target, predicted.numeric("predictions"))
            return guarded(found, [all_finite(predicted)])

        return self._typed(total, prediction)

    def _typed(self, build: Callable[..., pl.Expr], *others: str | pl.Expr | None) -> pl.Expr:
        """Build an expression once the query knows the dtypes. It keeps this one's name."""

        def resolve(typed: list[tuple[pl.Expr, pl.DataType]]) -> pl.Expr:
            columns = [Column(expr, expr.meta.output_name(), dtype) for expr, dtype in typed]
            return build(*columns).alias(columns[0].name)

        inputs = [col(other) if isinstance(other, str) else other for other in others if other is not None]
        return unstable.with_dtypes([self._expr, *inputs], resolve)


def _labels(column: Column) -> Labels:
    return Labels(column.expr, column.name, column.dtype)
