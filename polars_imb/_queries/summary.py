"""`metrics`: one line for a frame, or for each of its groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_imb._queries.decision_metrics import DECISION_METRICS, decision_metrics, positive_code
from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.outcomes import Outcomes
from polars_imb._queries.ranking import ScoreMetrics, score_metrics
from polars_imb._queries.score_columns import ScoreColumns
from polars_imb._queries.tables import AnyFrame, as_series, then
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.columns import Frame, Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps

Figures: TypeAlias = dict[str, Floats]


@dataclass(frozen=True)
class Summary:
    target: str
    groups: Groups
    outcomes: Outcomes | None
    scores: ScoreColumns | None

    def of_sums(self, frame: AnyFrame) -> Frame:
        """Predictions need only the sums for each pair of labels."""
        assert self.outcomes is not None
        return then(self.outcomes.summed(frame, self.groups), self._finish, self._schema())

    def of_rows(self, frame: Frame) -> Frame:
        """Scores need every row."""
        assert self.scores is not None
        alone = replace(self, outcomes=None)
        ranked = then(frame.select(**self.groups.columns, **self.scores.inputs), alone._finish, alone._schema())
        if self.outcomes is None:
            return ranked
        decided = replace(self, scores=None).of_sums(frame)
        parts: list[Any] = [decided, ranked.select(ScoreMetrics._fields)]
        both: Frame = pl.concat(parts, how="horizontal")
        return both

    def _schema(self) -> Schema:
        names: list[str] = []
        if self.outcomes is not None:
            names += DECISION_METRICS if self.outcomes.costs is None else [*DECISION_METRICS, "cost"]
        if self.scores is not None:
            names += ScoreMetrics._fields
        return self.groups.schema(dict.fromkeys(names, pl.Float64()))

    def _finish(self, table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            if self.groups.keys:
                return pl.DataFrame(schema=self._schema())
            raise ImbalanceError(f"column {self.target!r} has no rows to score")
        table, sizes = self.groups.sort(table)
        figures: Figures = {}
        if self.outcomes is not None:
            figures |= _of_decisions(self.outcomes, table, sizes)
        if self.scores is not None:
            figures |= _of_scores(self.scores, table, sizes)
        return self.groups.result(table, sizes, 1, as_series(figures))


def _of_decisions(outcomes: Outcomes, table: pl.DataFrame, sizes: Ints) -> Figures:
    cells = outcomes.read(table, sizes, labelled=outcomes.costs is not None)
    figures = decision_metrics(cells, positive_code(outcomes, cells))
    if outcomes.costs is not None:
        if outcomes.labels.dtype != pl.Boolean:
            outcomes.labels.check_occur(outcomes.costs.labels, cells.labels.to_list())
        costs = cells.count * cells.fixed_costs(outcomes.costs)
        if outcomes.costs.varying:
            costs += table["cost"].to_numpy()
        figures["cost"] = sums(cells.group, costs)
    return figures


def _of_scores(scores: ScoreColumns, table: pl.DataFrame, sizes: Ints) -> Figures:
    columns, weights = scores.read(table)
    found = [
        score_metrics([(values[own], rows[own]) for values, rows in columns], None if weights is None else weights[own])
        for own in steps(runs(sizes), "groups")
    ]
    return dict(zip(ScoreMetrics._fields, np.array(found).T, strict=True))
