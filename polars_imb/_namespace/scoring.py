"""How good the predictions are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.confusion import confusion, report
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import Groups
from polars_imb._queries.outcomes import Outcomes
from polars_imb._queries.score_columns import ScoreColumns
from polars_imb._queries.summary import Summary
from polars_imb._utils.columns import Columns
from polars_imb._utils.errors import ImbalanceError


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
        outcomes = Outcomes(self._schema, target, prediction, positive, weight)
        return self._table(confusion(self._rows, outcomes, Groups(self._schema, by, target, prediction)))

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
        outcomes = Outcomes(self._schema, target, prediction, positive, weight)
        return self._table(report(self._rows, outcomes, Groups(self._schema, by, target, prediction)))

    @documented
    def metrics(
        self,
        target: str,
        prediction: str | None = None,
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
        if prediction is None and (score is None or costs is not None):
            raise ImbalanceError(
                "`metrics` needs a `prediction`" + (" or a `score`" if costs is None else " for `costs`")
            )
        table = None if costs is None else CostTable(costs)
        outcomes = None if prediction is None else Outcomes(self._schema, target, prediction, positive, weight, table)
        scores = None if score is None else ScoreColumns(self._schema, target, score, weight, positive)
        summary = Summary(target, Groups(self._schema, by, target, prediction or target), outcomes, scores)
        if scores is None:
            return self._table(summary.of_sums(self._rows))
        return self._table(summary.of_rows(self._whole("metrics with a score")))
