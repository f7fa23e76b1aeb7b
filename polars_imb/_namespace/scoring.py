"""How good the predictions are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import polars as pl

from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.guards import Column
from polars_imb._queries.labels import Labels
from polars_imb._queries.outcomes import Outcomes
from polars_imb._queries.summary import decision_metrics, metrics_of_scores
from polars_imb._utils.columns import Columns


class Scoring(Base[FrameT, TableT]):
    @documented
    def confusion(
        self,
        target: str,
        prediction: str,
        *,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Count each pair of labels: `actual, predicted, count`, with the zeros.

        Examples
        --------
        >>> scored.imb.with_threshold("score", 0.5).imb.confusion("fraud", "imb_prediction")
        shape: (4, 3)
        ┌────────┬───────────┬───────┐
        │ actual ┆ predicted ┆ count │
        │ ---    ┆ ---       ┆ ---   │
        │ bool   ┆ bool      ┆ i64   │
        ╞════════╪═══════════╪═══════╡
        │ false  ┆ false     ┆ 5     │
        │ false  ┆ true      ┆ 1     │
        │ true   ┆ false     ┆ 1     │
        │ true   ┆ true      ┆ 2     │
        └────────┴───────────┴───────┘
        """
        return self._table(Outcomes(self._rows, target, prediction, positive, weight, by).confusion())

    @documented
    def report(
        self,
        target: str,
        prediction: str,
        *,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Score each class against the rest: `class, support, precision, recall, specificity, f1, gmean`.

        A metric is null where the rows lack a class that it needs.

        Examples
        --------
        >>> scored.imb.with_threshold("score", 0.5).imb.report("fraud", "imb_prediction")
        shape: (2, 7)
        ┌───────┬─────────┬───────────┬──────────┬─────────────┬──────────┬──────────┐
        │ class ┆ support ┆ precision ┆ recall   ┆ specificity ┆ f1       ┆ gmean    │
        │ ---   ┆ ---     ┆ ---       ┆ ---      ┆ ---         ┆ ---      ┆ ---      │
        │ bool  ┆ i64     ┆ f64       ┆ f64      ┆ f64         ┆ f64      ┆ f64      │
        ╞═══════╪═════════╪═══════════╪══════════╪═════════════╪══════════╪══════════╡
        │ false ┆ 6       ┆ 0.833333  ┆ 0.833333 ┆ 0.666667    ┆ 0.833333 ┆ 0.745356 │
        │ true  ┆ 3       ┆ 0.666667  ┆ 0.666667 ┆ 0.833333    ┆ 0.666667 ┆ 0.745356 │
        └───────┴─────────┴───────────┴──────────┴─────────────┴──────────┴──────────┘
        """
        return self._table(Outcomes(self._rows, target, prediction, positive, weight, by).report())

    @documented
    def metrics(
        self,
        target: str,
        prediction: str,
        score: str | Mapping[Any, str] | None = None,
        *,
        costs: Costs | None = None,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Give one row: `accuracy, balanced_accuracy, precision, recall, f1, gmean, mcc`.

        Precision, recall and F1 are those of the positive class; among more than two classes with
        none named, they are means over the classes. `costs` adds the total `cost`. A metric is null
        where the rows lack a class that it needs.

        Parameters
        ----------
        score
            A column of scores for the positive class, or `{label: column}` for all classes. It adds
            `average_precision` and `roc_auc`, and `brier`, which is null unless the scores lie in [0, 1].

        Examples
        --------
        >>> flagged = scored.imb.with_threshold("score", 0.5)
        >>> flagged.imb.metrics("fraud", "imb_prediction", score="score").select("f1", "mcc", "roc_auc")
        shape: (1, 3)
        ┌──────────┬─────┬──────────┐
        │ f1       ┆ mcc ┆ roc_auc  │
        │ ---      ┆ --- ┆ ---      │
        │ f64      ┆ f64 ┆ f64      │
        ╞══════════╪═════╪══════════╡
        │ 0.666667 ┆ 0.5 ┆ 0.833333 │
        └──────────┴─────┴──────────┘
        """
        outcomes = Outcomes(self._rows, target, prediction, positive, weight, by)
        groups = outcomes.groups
        table = decision_metrics(outcomes, positive, None if costs is None else CostTable(costs))
        if score is not None:
            labels, frame = Labels.named(self._schema, target), self._lazy("metrics with a score")
            table = groups.join(
                table,
                metrics_of_scores(
                    frame, self._schema, labels, score, Column.optional(self._schema, weight), positive, groups
                ),
            )
        values = {name: pl.col(name) for name in table.collect_schema() if name not in groups.keys}
        return self._table(groups.result(groups.sort(table), **values))
