"""From scores to decisions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack, overload

import polars as pl

from polars_imb._namespace.base import FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.label_sets import LabelDecisions
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import Groups
from polars_imb._queries.rates import MetricName
from polars_imb._queries.scored import Scored
from polars_imb._queries.tables import collected
from polars_imb._queries.thresholds.curve import threshold_curve
from polars_imb._queries.thresholds.decisions import (
    Probabilities,
    all_corrected,
    decision,
    is_struct,
    probability_columns,
    reaches,
)
from polars_imb._queries.thresholds.per_label import LabelScores, best_rule
from polars_imb._queries.thresholds.search import Objective, ThresholdOptions
from polars_imb._utils.columns import Columns
from polars_imb._utils.errors import ImbalanceError


class Decisions(LabelDecisions[FrameT, TableT]):
    @documented
    def with_threshold(self, score: str, threshold: float | pl.Expr, *, positive: Any = None) -> FrameT:
        """
        Add `imb_prediction`, the Boolean `score >= threshold`. A null or NaN score gives null.

        Parameters
        ----------
        positive
            The class whose score counts, if `score` is a Struct of probabilities.

        Examples
        --------
        >>> scored.imb.with_threshold("score", 0.5).head(4)
        shape: (4, 5)
        ┌────────┬──────┬───────┬───────┬────────────────┐
        │ amount ┆ shop ┆ fraud ┆ score ┆ imb_prediction │
        │ ---    ┆ ---  ┆ ---   ┆ ---   ┆ ---            │
        │ i64    ┆ str  ┆ bool  ┆ f64   ┆ bool           │
        ╞════════╪══════╪═══════╪═══════╪════════════════╡
        │ 10     ┆ web  ┆ false ┆ 0.1   ┆ false          │
        │ 12     ┆ web  ┆ false ┆ 0.2   ┆ false          │
        │ 15     ┆ till ┆ false ┆ 0.1   ┆ false          │
        │ 20     ┆ web  ┆ false ┆ 0.4   ┆ false          │
        └────────┴──────┴───────┴───────┴────────────────┘
        """
        return self._with_columns(
            reaches(Column.named(self._schema, score).of_class(positive), threshold).alias("imb_prediction"),
            given=[threshold],
        )

    @documented
    def threshold_curve(
        self,
        target: str,
        score: str,
        *,
        costs: Costs | None = None,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Give a row for each distinct score, highest first, with the results of flagging the rows that reach it.

        The columns are `threshold, tp, fp, fn, tn, precision, recall, specificity, f1, gmean, mcc, balanced_accuracy`
        and `flag_rate`, and with `costs` the total `cost`. A metric is null where the rows lack a class that it needs.

        Examples
        --------
        >>> scored.imb.threshold_curve("fraud", "score").select("threshold", "tp", "fp", "f1").head(4)
        shape: (4, 4)
        ┌───────────┬─────┬─────┬──────────┐
        │ threshold ┆ tp  ┆ fp  ┆ f1       │
        │ ---       ┆ --- ┆ --- ┆ ---      │
        │ f64       ┆ i64 ┆ i64 ┆ f64      │
        ╞═══════════╪═════╪═════╪══════════╡
        │ 0.9       ┆ 1   ┆ 0   ┆ 0.5      │
        │ 0.7       ┆ 2   ┆ 0   ┆ 0.8      │
        │ 0.6       ┆ 2   ┆ 1   ┆ 0.666667 │
        │ 0.4       ┆ 2   ┆ 2   ┆ 0.571429 │
        └───────────┴─────┴─────┴──────────┘
        """
        scored = Scored.named(
            self._schema, target, score, weight, positive, None if costs is None else CostTable(costs)
        )
        groups = Groups(self._schema, by, target, score)
        return self._table(threshold_curve(self._rows, scored, groups))

    @overload
    def best_threshold(
        self, target: str, score: str, *, by: None = None, **options: Unpack[ThresholdOptions]
    ) -> float: ...

    @overload
    def best_threshold(
        self, target: str, score: Mapping[Any, str], *, by: None = None, **options: Unpack[ThresholdOptions]
    ) -> dict[Any, float]: ...

    @overload
    def best_threshold(
        self, target: str, score: str | Mapping[Any, str], *, by: Columns, **options: Unpack[ThresholdOptions]
    ) -> TableT: ...

    @documented
    def best_threshold(
        self,
        target: str,
        score: str | Mapping[Any, str],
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
        weight: str | None = None,
        by: Columns | None = None,
    ) -> float | dict[Any, float] | TableT:
        """
        Find the exact best of all distinct scores as a threshold, the highest on ties. This collects.

        With `costs` it is the least costly one, or infinity if it is cheapest to flag nothing.

        Parameters
        ----------
        score
            The column of scores, higher for the positive class. For a `List` target it is `{label: column}`, and gives
            `{label: threshold}`. Without limits, a rare label's is pulled towards one that suits all labels.
        metric
            A metric of `threshold_curve`, "fbeta", "youden" (recall + specificity - 1) or "cost".
        beta
            For "fbeta", how many times as much recall matters as precision.
        by
            Give a frame instead, with a `threshold` for each group: null where none meets the limits.

        Examples
        --------
        >>> scored.imb.best_threshold("fraud", "score")
        0.7
        >>> scored.imb.best_threshold("fraud", "score", costs={(True, False): 5})
        0.3
        """
        objective = Objective.of(locals())
        has_lists = self._has_lists(target, positive=positive)
        if has_lists != (isinstance(score, Mapping) or (has_lists and is_struct(self._schema, score))):
            raise ImbalanceError("`score` must be `{label: column}` for a `List` target, and one column for any other")
        if has_lists or not isinstance(score, str):
            objective.limits.check_unweighted(weight is not None)
            scores = LabelScores(self._schema, target, score, weight, objective.costs)
            return self._for_each_label(scores, best_rule(objective, scores, strict=by is None), target, by)
        scored = objective.named(self._schema, target, score, weight, positive)
        groups = Groups(self._schema, by, target, score)
        table = self._for_thresholds(objective, scored, groups)
        if by is None:
            return objective.find(collected(table), scored)
        return self._table(objective.by_group(table, scored, groups))

    @documented
    def with_decision(
        self, probabilities: Probabilities, *, priors: Mapping[Any, float] | None = None, costs: Costs | None = None
    ) -> FrameT:
        """
        Add `imb_prediction`, the label with the greatest probability or, with `costs`, the least expected cost.

        A tie goes to the label listed first. A null or NaN probability gives null.

        Parameters
        ----------
        priors
            `{label: prior}`, to divide each probability by first.

        Examples
        --------
        >>> chances = pl.DataFrame({"a": [0.5], "b": [0.2], "c": [0.3]})
        >>> columns = {"low": "a", "mid": "b", "high": "c"}
        >>> chances.imb.with_decision(columns, priors={"low": 0.7, "mid": 0.2, "high": 0.1})
        shape: (1, 4)
        ┌─────┬─────┬─────┬────────────────┐
        │ a   ┆ b   ┆ c   ┆ imb_prediction │
        │ --- ┆ --- ┆ --- ┆ ---            │
        │ f64 ┆ f64 ┆ f64 ┆ str            │
        ╞═════╪═════╪═════╪════════════════╡
        │ 0.5 ┆ 0.2 ┆ 0.3 ┆ high           │
        └─────┴─────┴─────┴────────────────┘
        """
        choice = decision(probability_columns(self._schema, probabilities), priors, costs)
        return self._with_columns(choice.alias("imb_prediction"), given=(costs or {}).values())

    @documented
    def correct_prior(
        self, probabilities: Probabilities, *, trained: Mapping[Any, float], actual: Mapping[Any, float]
    ) -> FrameT:
        """
        Move probabilities from the class shares that a model was trained on to the real ones, in their columns.

        Parameters
        ----------
        trained
            `{label: share or count}` in the training rows, after any resampling.
        actual
            The same, where the model is used.

        Examples
        --------
        >>> chances = pl.DataFrame({"a": [0.5, 0.1], "b": [0.5, 0.9]})
        >>> chances.imb.correct_prior({0: "a", 1: "b"}, trained={0: 1, 1: 1}, actual={0: 9, 1: 1})
        shape: (2, 2)
        ┌─────┬─────┐
        │ a   ┆ b   │
        │ --- ┆ --- │
        │ f64 ┆ f64 │
        ╞═════╪═════╡
        │ 0.9 ┆ 0.1 │
        │ 0.5 ┆ 0.5 │
        └─────┴─────┘
        """
        return self._with_columns(*all_corrected(probability_columns(self._schema, probabilities), trained, actual))
