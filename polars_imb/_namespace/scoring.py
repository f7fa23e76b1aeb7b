"""How good the predictions are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import Groups
from polars_imb._queries.metrics.calibration import Binning, calibration
from polars_imb._queries.metrics.confusion import confusion, report
from polars_imb._queries.metrics.intervals import Intervals, cluster_input
from polars_imb._queries.metrics.label_lists import ListOutcomes
from polars_imb._queries.metrics.outcomes import Outcomes
from polars_imb._queries.metrics.score_columns import ScoreColumns
from polars_imb._queries.metrics.summary import Summary
from polars_imb._queries.scored import Scored
from polars_imb._utils.columns import Columns
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_float, check_int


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
        confidence: float | None = None,
        groups: Columns | None = None,
        seed: int | None = None,
    ) -> TableT:
        """
        Score each class against the rest: `class, support, precision, recall, specificity, f1, gmean`.

        A metric is null where the rows lack a class that it needs. A `List` target, with a list of predicted labels,
        gives a row for each label.

        Parameters
        ----------
        confidence
            As for `metrics`.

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
        keys = Groups(self._schema, by, target, prediction)
        intervals = Intervals.of(self._schema, target, confidence, groups, seed)
        if self._has_lists(target, positive=positive):
            lists = ListOutcomes(self._schema, target, prediction, weight, intervals)
            return self._table(lists.report(self._require_local("a report of lists"), keys))
        outcomes = Outcomes(self._schema, target, prediction, positive, weight)
        if intervals is None:
            return self._table(report(outcomes.summed(self._rows, keys), outcomes, keys, None))
        rows = self._require_local("an interval").select(**keys.columns, **outcomes.inputs, **cluster_input(intervals))
        return self._table(report(rows, outcomes, keys, intervals))

    @documented
    def metrics(
        self,
        target: str,
        prediction: str | None = None,
        score: str | Mapping[Any, str] | None = None,
        *,
        costs: Costs | None = None,
        max_fpr: float | None = None,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
        confidence: float | None = None,
        groups: Columns | None = None,
        seed: int | None = None,
    ) -> TableT:
        """
        Give one row. A `prediction` gives `accuracy, balanced_accuracy, precision, recall, f1, gmean, mcc`.

        Precision, recall and F1 are those of the positive class; among more than two classes with
        none named, they are means over the classes. `costs` adds the total `cost`. After the metrics come `count`
        and, with a positive class, `positives` and `flag_rate`. With `by`, a mean is over the `classes` that a group
        has. A metric is null where the rows lack a class that it needs. A `List` target, with a list of predicted
        labels, gives `micro_precision, micro_recall, micro_f1` and the same for `macro`.

        Parameters
        ----------
        score
            A column of scores for the positive class, or `{label: column}` or a Struct for all classes. It adds
            `average_precision, roc_auc, brier, log_loss, ks, gini`; the two losses need scores in [0, 1].
        max_fpr
            Adds `partial_auc`: the area up to this false-positive rate, scaled so that guessing gives 0.5.
        confidence
            A level such as 0.95, for a bootstrap interval after each metric: `<metric>_low` and `<metric>_high`.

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
        if max_fpr is not None and score is None:
            raise ImbalanceError("`max_fpr` is for `partial_auc`, which needs a `score`")
        keys = Groups(self._schema, by, target, prediction or target)
        intervals = Intervals.of(self._schema, target, confidence, groups, seed)
        if self._has_lists(target, score=score, costs=costs, positive=positive):
            lists = ListOutcomes(self._schema, target, prediction or target, weight, intervals)
            return self._table(lists.metrics(self._require_local("metrics of lists"), keys))
        table = None if costs is None else CostTable(costs)
        outcomes = None if prediction is None else Outcomes(self._schema, target, prediction, positive, weight, table)
        scores = None if score is None else ScoreColumns(self._schema, target, score, weight, positive, max_fpr)
        rows = self._rows if intervals is None else self._require_local("an interval")
        return self._table(Summary(target, keys, outcomes, scores, intervals).of(rows))

    @documented
    def calibration(
        self,
        target: str,
        score: str,
        bins: int = 10,
        *,
        confidence: float = 0.95,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Compare probabilities with outcomes: `count, predicted, observed, observed_low, observed_high`.

        Each row is a bin of scores, lowest first, with its mean score and its share of positive rows.

        Parameters
        ----------
        bins
            The number of bins of equal count, or equal weight. Equal scores stay together, which may leave fewer.
        confidence
            The level of Wilson's interval for the observed share.

        Examples
        --------
        >>> scored.imb.calibration("fraud", "score", bins=3).select("count", "predicted", "observed")
        shape: (3, 3)
        ┌───────┬───────────┬──────────┐
        │ count ┆ predicted ┆ observed │
        │ ---   ┆ ---       ┆ ---      │
        │ i64   ┆ f64       ┆ f64      │
        ╞═══════╪═══════════╪══════════╡
        │ 3     ┆ 0.133333  ┆ 0.0      │
        │ 3     ┆ 0.35      ┆ 0.333333 │
        │ 3     ┆ 0.733333  ┆ 0.666667 │
        └───────┴───────────┴──────────┘
        """
        scored = Scored.named(self._schema, target, score, weight, positive)
        binning = Binning(check_int("bins", bins), check_float("confidence", confidence, 0, 1, strict=True))
        groups = Groups(self._schema, by, target, score)
        return self._table(calibration(self._rows, scored, groups, binning))
