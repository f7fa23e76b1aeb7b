"""From a probability for each label to a set of labels."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, overload

import polars as pl

from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.groups import Groups
from polars_imb._queries.tables import collected
from polars_imb._queries.thresholds.decisions import Probabilities, labels_reached, probability_columns
from polars_imb._queries.thresholds.per_label import LabelScores, Rule, covering
from polars_imb._utils.columns import Columns
from polars_imb._utils.validation import check_float


class LabelDecisions(Base[FrameT, TableT]):
    @overload
    def coverage_thresholds(
        self, target: str, probabilities: Probabilities, *, coverage: float = 0.9, by: None = None
    ) -> dict[Any, float]: ...

    @overload
    def coverage_thresholds(
        self, target: str, probabilities: Probabilities, *, coverage: float = 0.9, by: Columns
    ) -> TableT: ...

    @documented
    def coverage_thresholds(
        self, target: str, probabilities: Probabilities, *, coverage: float = 0.9, by: Columns | None = None
    ) -> dict[Any, float] | TableT:
        """
        Find `{label: threshold}` for `with_labels`, so that most rows have their true class in their set.

        The model must not have been trained on these rows. A class with too few rows gets 0, and so is in every set.
        This collects.

        Parameters
        ----------
        coverage
            The share of each class's new rows that have that class in their set, on average.
        by
            Give a frame instead, with `class` and `threshold` for each group.

        Examples
        --------
        >>> chances = scored.with_columns(other=1 - pl.col("score"))
        >>> chances.imb.coverage_thresholds("fraud", {False: "other", True: "score"}, coverage=0.75)
        {False: 0.4, True: 0.3}
        """
        level = check_float("coverage", coverage, 0, 1, strict=True)
        scores = LabelScores(self._schema, target, probabilities)
        return self._for_each_label(scores, partial(covering, level, scores), target, by)

    @documented
    def with_labels(self, probabilities: Probabilities, thresholds: Mapping[Any, float | pl.Expr] | float) -> FrameT:
        """
        Add `imb_labels`, a list of the labels that reach their thresholds. A null or NaN probability gives null.

        Parameters
        ----------
        thresholds
            `{label: threshold}`, as `best_threshold` and `coverage_thresholds` give; or one number for all.

        Examples
        --------
        >>> chances = pl.DataFrame({"a": [0.9, 0.6, 0.1], "b": [0.1, 0.3, 0.1]})
        >>> chances.imb.with_labels({"news": "a", "sport": "b"}, {"news": 0.5, "sport": 0.2})["imb_labels"].to_list()
        [['news'], ['news', 'sport'], []]
        """
        lists = labels_reached(probability_columns(self._schema, probabilities), thresholds)
        given = thresholds.values() if isinstance(thresholds, Mapping) else [thresholds]
        return self._with_columns(lists.alias("imb_labels"), given=given)

    def _for_each_label(
        self, scores: LabelScores, rule: Rule, target: str, by: Columns | None
    ) -> dict[Any, float] | TableT:
        table = scores.by_group(
            self._require_local("a threshold for each label"), Groups(self._schema, by, target), rule
        )
        return dict(collected(table).rows()) if by is None else self._table(table)
