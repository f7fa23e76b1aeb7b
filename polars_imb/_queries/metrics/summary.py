"""`metrics`: one line for a frame, or for each of its groups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.metrics.decision_metrics import DECISION_METRICS, decision_metrics, positive_code
from polars_imb._queries.metrics.intervals import Bootstrap
from polars_imb._queries.metrics.outcomes import Outcomes
from polars_imb._queries.metrics.score_columns import ScoreColumns
from polars_imb._queries.ranking import ScoreMetrics, score_metrics
from polars_imb._queries.tables import AnyFrame, as_series, then
from polars_imb._utils.arrays import Floats, Ints, Mask, sums
from polars_imb._utils.columns import Frame, Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps

Figures: TypeAlias = dict[str, Floats]


class Intervals(NamedTuple):
    confidence: float
    clusters: pl.Expr
    seed: int


@dataclass(frozen=True)
class Summary:
    target: str
    groups: Groups
    outcomes: Outcomes | None
    scores: ScoreColumns | None
    intervals: Intervals | None = None

    def of_sums(self, frame: AnyFrame) -> Frame:
        """Predictions need only the sums for each pair of labels."""
        assert self.outcomes is not None
        return then(self.outcomes.summed(frame, self.groups), self._finish, self._schema())

    def of_rows(self, frame: Frame) -> Frame:
        """Scores and intervals need every row."""
        if self.outcomes is not None and self.intervals is None:
            decided, ranked = replace(self, scores=None).of_sums(frame), replace(self, outcomes=None).of_rows(frame)
            parts: list[Any] = [decided, ranked.select(ScoreMetrics._fields)]
            self._schema()  # refuses a key with the name of a metric
            return cast(Frame, pl.concat(parts, how="horizontal"))
        inputs = self.groups.columns
        for part in (self.scores, self.outcomes):
            inputs |= {} if part is None else part.inputs
        if self.intervals is not None:
            inputs["cluster"] = self.intervals.clusters
        return then(frame.select(**inputs), self._finish, self._schema())

    def _schema(self) -> Schema:
        names: list[str] = []
        if self.outcomes is not None:
            names += DECISION_METRICS if self.outcomes.costs is None else [*DECISION_METRICS, "cost"]
        if self.scores is not None:
            names += ScoreMetrics._fields
        if self.intervals is not None:
            names = [name + end for name in names for end in ("", "_low", "_high")]
        return self.groups.schema(dict.fromkeys(names, pl.Float64()))

    def _finish(self, table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            if self.groups.keys:
                return pl.DataFrame(schema=self._schema())
            raise ImbalanceError(f"column {self.target!r} has no rows to score")
        table, sizes = self.groups.sort(table)
        parts: list[_Decided | _Ranked] = []
        parts += [] if self.outcomes is None else [_Decided(self.outcomes, table, sizes)]
        parts += [] if self.scores is None else [_Ranked(self.scores, table, sizes)]
        figures = {name: values for part in parts for name, values in part.figures.items()}
        if self.intervals is not None:
            figures = _with_bounds(figures, parts, table, sizes, self.intervals)
        return self.groups.result(table, sizes, 1, as_series(figures))


class _Decided:
    def __init__(self, outcomes: Outcomes, table: pl.DataFrame, sizes: Ints) -> None:
        self._costs = costs = outcomes.costs
        self._cells = cells = outcomes.read(table, sizes, labelled=costs is not None)
        self._positive = positive_code(outcomes, cells)
        self._varying = table["cost"].to_numpy() if costs is not None and costs.varying else np.zeros(table.height)
        self.figures = decision_metrics(cells, self._positive)
        if costs is not None:
            if outcomes.labels.dtype != pl.Boolean:
                outcomes.labels.check_occur(costs.labels, cells.labels.to_list())
            self.figures["cost"] = sums(cells.group, cells.count * cells.fixed_costs(costs) + self._varying)

    def replicates(self, rows: slice, bootstrap: Bootstrap) -> Figures:
        cells = bootstrap.of_decisions(self._cells[rows])
        figures = decision_metrics(cells, self._positive)
        if self._costs is not None:
            fixed = sums(cells.group, cells.count * cells.fixed_costs(self._costs))
            figures["cost"] = fixed + bootstrap.total(self._varying[rows])
        return figures


class _Ranked:
    def __init__(self, scores: ScoreColumns, table: pl.DataFrame, sizes: Ints) -> None:
        self._columns, self._weights = scores.read(table)
        found = [score_metrics(*self._at(rows)) for rows in steps(runs(sizes), "groups")]
        self.figures: Figures = dict(zip(ScoreMetrics._fields, np.array(found).T, strict=True))

    def replicates(self, rows: slice, bootstrap: Bootstrap) -> Figures:
        return bootstrap.of_scores(*self._at(rows))._asdict()

    def _at(self, rows: slice) -> tuple[list[tuple[Floats, Mask]], Floats | None]:
        columns = [(scores[rows], positive[rows]) for scores, positive in self._columns]
        return columns, None if self._weights is None else self._weights[rows]


def _with_bounds(
    figures: Figures, parts: list[_Decided | _Ranked], table: pl.DataFrame, sizes: Ints, intervals: Intervals
) -> Figures:
    clusters, classes = table["cluster"].to_numpy(), table["actual"].rank("dense").to_numpy()
    bounds = {name: np.empty((2, len(sizes))) for name in figures}
    for group, rows in enumerate(steps(runs(sizes), "groups")):
        bootstrap = Bootstrap(clusters[rows], classes[rows], np.random.default_rng(intervals.seed))
        for part in parts:
            for name, values in part.replicates(rows, bootstrap).items():
                bounds[name][:, group] = bootstrap.bounds(figures[name][group], values, intervals.confidence)
    bounded: Figures = {}
    for name, (low, high) in bounds.items():
        bounded |= {name: figures[name], f"{name}_low": low, f"{name}_high": high}
    return bounded
