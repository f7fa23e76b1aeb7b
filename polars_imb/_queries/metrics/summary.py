"""`metrics`: one line for a frame, or for each of its groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.metrics.bootstrap import Bootstrap, without_bias
from polars_imb._queries.metrics.decision_metrics import (
    DECISION_METRICS,
    decision_counts,
    decision_metrics,
    positive_code,
)
from polars_imb._queries.metrics.intervals import Intervals, Replicates, cluster_input, with_bounds
from polars_imb._queries.metrics.outcomes import Outcomes
from polars_imb._queries.metrics.score_columns import Ranked, ScoreColumns
from polars_imb._queries.rates import fraction
from polars_imb._queries.tables import AnyFrame, Figures, as_series, then
from polars_imb._utils.arrays import Ints, sums
from polars_imb._utils.columns import Frame, Schema, col, is_categorical


@dataclass(frozen=True)
class Summary:
    target: str
    groups: Groups
    outcomes: Outcomes | None
    scores: ScoreColumns | None
    intervals: Intervals | None = None

    def of(self, frame: AnyFrame) -> Frame:
        """Intervals need every row. Otherwise the predictions and the scores each have a table of their own."""
        if self.intervals is not None:
            assert isinstance(frame, pl.DataFrame | pl.LazyFrame)
            inputs = self.groups.columns
            for part in (self.scores, self.outcomes):
                inputs |= {} if part is None else part.inputs
            inputs |= {} if self.outcomes is None else self.outcomes.stakes
            return then(frame.select(**inputs, **cluster_input(self.intervals)), self._finish, self._schema())
        schema = self._schema()  # refuses a key with the name of a metric
        if self.outcomes is None:
            assert self.scores is not None
            return then(self.scores.table(frame, self.groups), self._finish, schema)
        if self.scores is None:
            return then(self.outcomes.summed(frame, self.groups), self._finish, schema)
        decided, ranked = replace(self, scores=None).of(frame), replace(self, outcomes=None).of(frame)
        parts: list[Any] = [decided, ranked.select(self.scores.metrics)]
        return cast(Frame, pl.concat(parts, how="horizontal").select(map(col, self._schema())))

    def _schema(self) -> Schema:
        names: list[str] = []
        if self.outcomes is not None:
            names += DECISION_METRICS if self.outcomes.costs is None else [*DECISION_METRICS, "cost"]
        if self.scores is not None:
            names += self.scores.metrics
        return self.groups.schema(with_bounds(names, self.intervals) | self._counts())

    def _counts(self) -> dict[str, pl.DataType]:
        """Text has a positive class only if it is named. Numbers may turn out to have none, and then get nulls."""
        outcomes, scores = self.outcomes, self.scores
        if outcomes is not None:
            counted = outcomes.amounts.count_dtype
            has_positive = outcomes.positive is not None or not is_categorical(outcomes.labels.dtype)
            has_means = outcomes.positive is None and outcomes.labels.dtype != pl.Boolean
        else:
            assert scores is not None
            counted, has_positive, has_means = scores.count_dtype, scores.has_positive, not scores.has_positive
        counts = {"count": counted} | ({"positives": counted} if has_positive else {})
        counts |= {"flag_rate": pl.Float64()} if has_positive and outcomes is not None else {}
        return counts | ({"classes": pl.Int64()} if has_means and self.groups.keys else {})

    def _finish(self, table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            return no_rows(self.target, self.groups, self._schema())
        table, sizes = self.groups.sort(table)
        parts: list[_Decided | Ranked] = []
        parts += [] if self.outcomes is None else [_Decided(self.outcomes, table, sizes)]
        parts += [] if self.scores is None else [Ranked(self.scores, table, sizes)]
        figures = {name: values for part in parts for name, values in part.figures.items()}

        def replicates(rows: slice, bootstrap: Bootstrap) -> Replicates:
            return Replicates(dict(item for part in parts for item in part.replicates(rows, bootstrap).items()))

        if self.intervals is not None:
            figures = self.intervals.around(figures, table, sizes, class_numbers(table), replicates)
        counts = [as_series({name: parts[0].counts[name]})[0].cast(dtype) for name, dtype in self._counts().items()]
        return self.groups.result(table, sizes, 1, [*as_series(figures), *counts])


class _Decided:
    def __init__(self, outcomes: Outcomes, table: pl.DataFrame, sizes: Ints) -> None:
        self._costs = costs = outcomes.costs
        self._cells = cells = outcomes.read(table, sizes, labelled=costs is not None)
        self._positive = positive_code(outcomes, cells)
        self._varying = table["cost"].to_numpy() if costs is not None and costs.varying else np.zeros(table.height)
        self._stakes = table["stake"].to_numpy() if "stake" in table else np.zeros(table.height)
        self.figures, self.counts = decision_metrics(cells, self._positive), decision_counts(cells, self._positive)
        if costs is not None:
            if outcomes.labels.dtype != pl.Boolean:
                outcomes.labels.check_occur(costs.labels, cells.labels.to_list())
            self.figures["cost"] = sums(cells.group, cells.count * cells.fixed_costs(costs) + self._varying)

    def replicates(self, rows: slice, bootstrap: Bootstrap) -> Figures:
        own, prior_rows = self._cells[rows], 1 / len(self._cells.labels)
        cells = bootstrap.of_decisions(own, prior_rows, prior_rows)
        figures = decision_metrics(cells, self._positive, are_replicates=True)
        if self._positive is None:
            # The G-mean is a mean of logarithms. One more right row in each class takes away their bias.
            lifted = decision_metrics(bootstrap.of_decisions(own, 1, prior_rows), None, are_replicates=True)
            figures |= {"f1": without_bias(figures["f1"]), "gmean": lifted["gmean"]}
        if self._costs is not None:
            figures["cost"] = sums(cells.group, cells.count * cells.fixed_costs(self._costs))
        if self._costs is not None and self._costs.varying:
            # Amounts have long tails, so the rows' part is studentised. The prior's wrong rows cost their class's mean.
            fixed = own.count * own.fixed_costs(self._costs)
            of_rows = len(fixed) * bootstrap.studentised(fixed + self._varying[rows], np.ones(len(fixed)))
            stakes = fraction(sums(own.actual, self._stakes[rows]), sums(own.actual, None))
            figures["cost"] += of_rows - bootstrap.total(fixed) + bootstrap.prior(stakes, prior_rows).sum(axis=1)
            figures["cost"] = figures["cost"].clip(0 if (fixed + self._varying[rows]).min() >= 0 else -np.inf)
        return figures


def class_numbers(table: pl.DataFrame) -> Ints:
    return table["actual"].rank("dense").to_numpy()


def no_rows(target: str, groups: Groups, schema: Schema) -> pl.DataFrame:
    return groups.of_no_rows(schema, f"column {target!r} has no rows to score")
