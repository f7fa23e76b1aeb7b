"""How well scores rank the rows, in the tables that a reviewer asks for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.groups import Groups
from polars_imb._queries.metrics.gains import gains
from polars_imb._queries.metrics.intervals import Intervals
from polars_imb._queries.metrics.net_benefit import checked_thresholds, net_benefit
from polars_imb._queries.metrics.paired import compare_scores
from polars_imb._queries.metrics.score_columns import ScoreColumns
from polars_imb._queries.scored import Scored
from polars_imb._utils.columns import Columns, selected
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_int


class Ranking(Base[FrameT, TableT]):
    @documented
    def gains(
        self,
        target: str,
        score: str,
        *,
        bins: int = 10,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Give a row for each bin of scores, highest first: `low, high, count, positives, rate, lift, flag_rate, recall`.

        The lift is the bin's rate over that of all rows. The last two are for flagging all rows down to this bin.

        Parameters
        ----------
        bins
            The number of bins of equal count, or equal weight. Equal scores stay together, which may leave fewer.

        Examples
        --------
        >>> scored.imb.gains("fraud", "score", bins=3).select("low", "count", "lift").rows()
        [(0.6, 3, 2.0), (0.3, 3, 1.0), (0.1, 3, 0.0)]
        """
        scored, groups = Scored.named(self._schema, target, score, weight, positive), Groups(self._schema, by, target)
        return self._table(gains(self._rows, scored, groups, check_int("bins", bins)))

    @documented
    def net_benefit(
        self,
        target: str,
        score: str,
        *,
        thresholds: Iterable[float] | None = None,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> TableT:
        """
        Give a decision curve (Vickers and Elkin, 2006): `threshold, net_benefit, flag_all`.

        At a threshold t, it is (true alerts - false alerts × t / (1 - t)) / rows. Probabilities are worth using where
        that beats both `flag_all`, for flagging every row, and 0, for flagging none.

        Parameters
        ----------
        thresholds
            The probabilities from which acting may be worthwhile. By default 0.01, 0.02 and so on to 0.99.

        Examples
        --------
        >>> scored.imb.net_benefit("fraud", "score", thresholds=[0.25]).select(pl.all().round(3)).row(0)
        (0.25, 0.222, 0.111)
        """
        scored, groups = Scored.named(self._schema, target, score, weight, positive), Groups(self._schema, by, target)
        return self._table(net_benefit(self._rows, scored, groups, checked_thresholds(thresholds)))

    @documented
    def compare_scores(
        self,
        target: str,
        scores: Columns,
        *,
        max_fpr: float | None = None,
        positive: Any = None,
        weight: str | None = None,
        by: Columns | None = None,
        confidence: float = 0.95,
        groups: Columns | None = None,
        seed: int | None = None,
    ) -> TableT:
        """
        Compare several scores of the same rows with the first: `score, metric, value, diff, diff_low, diff_high`.

        The metrics are those of `metrics`. The intervals are paired: all scores are
        compared on the same bootstrap samples.

        Parameters
        ----------
        scores
            Two or more columns of scores. The first is the baseline.
        max_fpr
            As for `metrics`.
        confidence
            The level of the intervals.

        Examples
        --------
        >>> table = scored.imb.compare_scores("fraud", ["score", "amount"], seed=0)
        >>> table.filter(metric="roc_auc").select("score", pl.col("diff").round(2)).rows()
        [('score', 0.0), ('amount', 0.17)]
        """
        names = list(selected(self._schema, scores))
        intervals = Intervals.of(self._schema, target, confidence, groups, seed)
        if len(names) < 2 or intervals is None:
            raise ImbalanceError(f"`compare_scores` needs two or more score columns and a `confidence`, got {names}")
        columns = {name: ScoreColumns(self._schema, target, name, weight, positive, max_fpr) for name in names}
        rows, keys = self._require_local("compare_scores"), Groups(self._schema, by, target)
        return self._table(compare_scores(rows, target, columns, keys, intervals))
