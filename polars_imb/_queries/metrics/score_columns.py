"""The scores that `metrics` is given: one column for the positive class, or a column for each class."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.amounts import Amounts, check_present
from polars_imb._queries.columns import Column, beyond_floats
from polars_imb._queries.groups import runs
from polars_imb._queries.labels import Labels
from polars_imb._queries.metrics.intervals import Bootstrap
from polars_imb._queries.ranking import ScoreMetrics, score_metrics
from polars_imb._queries.tables import Figures
from polars_imb._queries.thresholds.decisions import probability_columns
from polars_imb._utils.arrays import Floats, Ints, Mask
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import check_label_rows, label_codes
from polars_imb._utils.progress import steps
from polars_imb._utils.validation import check_float


class ScoreColumns:
    def __init__(
        self,
        schema: Schema,
        target: str,
        score: str | Mapping[Any, str],
        weight: str | None,
        positive: Any,
        max_fpr: float | None = None,
    ) -> None:
        self.metrics = [name for name in ScoreMetrics._fields if name != "partial_auc" or max_fpr is not None]
        self.max_fpr = 1.0 if max_fpr is None else check_float("max_fpr", max_fpr, 0, 1)
        if not self.max_fpr:
            raise ImbalanceError("`max_fpr` must be above 0")
        self._labels, self._amounts = Labels.named(schema, target), Amounts(Column.optional(schema, weight))
        self._each_class = isinstance(score, Mapping)
        if isinstance(score, Mapping):
            columns = probability_columns(schema, score)
            self._columns = {self._labels.value(label): column for label, column in columns.items()}
        else:
            self._columns = {self._labels.positive(positive): Column.named(schema, score).numeric("scores")}
        self._default = positive is None and len(self._columns) <= 2
        self._positive = self._labels.positive(positive) if self._default or positive is not None else None
        if self._positive is not None and self._positive not in self._columns:
            raise self._no_column(self._positive)

    @property
    def inputs(self) -> dict[str, pl.Expr]:
        scores = {
            f"score{place}": column.expr if column.may_round else column.floats
            for place, column in enumerate(self._columns.values())
        }
        return {"actual": self._labels.expr, **scores, **self._amounts.columns}

    def read(self, table: pl.DataFrame) -> tuple[list[tuple[Floats, Mask]], Floats | None]:
        """Check a table of the `inputs`. Give the scores that count, each with its class's rows, and any weights."""
        labels = table["actual"]
        check_label_rows(self._labels.name, labels)
        codes = label_codes(labels, list(self._columns))
        if self._each_class and codes.max(initial=0) == len(self._columns):
            raise self._no_column(labels[int(codes.argmax())])
        if self._default:
            self._labels.check_default(labels)
        columns = []
        for place, (label, column) in enumerate(self._columns.items()):
            check_present(table, f"score{place}", column.name, "a score")
            if self._positive in (None, label):
                columns.append((_as_floats(table[f"score{place}"]), codes == place))
        return columns, self._amounts.mass(table)

    def _no_column(self, label: Any) -> ImbalanceError:
        return ImbalanceError(f"`score` has no column for class {label!r} of {self._labels.name!r}")


class Ranked:
    """The figures of each group in a sorted table of some scores' inputs."""

    def __init__(self, scores: ScoreColumns, table: pl.DataFrame, sizes: Ints) -> None:
        self._scores, (self._columns, self._weights) = scores, scores.read(table)
        found = [score_metrics(*self._at(rows)) for rows in steps(runs(sizes), "groups")]
        self.figures = self._wanted(ScoreMetrics(*np.array(found).T))

    def replicates(self, rows: slice, bootstrap: Bootstrap) -> Figures:
        return self._wanted(bootstrap.of_scores(*self._at(rows)))

    def _wanted(self, found: ScoreMetrics) -> Figures:
        return {name: getattr(found, name) for name in self._scores.metrics}

    def _at(self, rows: slice) -> tuple[list[tuple[Floats, Mask]], Floats | None, float]:
        columns = [(scores[rows], positive[rows]) for scores, positive in self._columns]
        return columns, None if self._weights is None else self._weights[rows], self._scores.max_fpr


def _as_floats(scores: pl.Series) -> Floats:
    """Huge integers become their ranks, from 2 on, so that they keep their order and cannot pass for probabilities."""
    if scores.dtype.is_float():
        return scores.to_numpy()
    values = scores.cast(pl.Float64).to_numpy()
    return scores.rank("dense").to_numpy() + 1.0 if beyond_floats(values) else values
