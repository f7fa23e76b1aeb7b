"""The scores that `metrics` is given: one column for the positive class, or a column for each class."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.amounts import Amounts, check_present
from polars_imb._queries.columns import Column, beyond_floats
from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.labels import Labels
from polars_imb._queries.metrics.bootstrap import Bootstrap
from polars_imb._queries.ranking import ScoreMetrics, row_losses, score_metrics, small_group_metrics
from polars_imb._queries.rates import fraction
from polars_imb._queries.scored import lowered
from polars_imb._queries.small_groups import are_small
from polars_imb._queries.tables import AnyFrame, Figures
from polars_imb._queries.thresholds.decisions import is_struct, probability_columns
from polars_imb._utils.arrays import Floats, Ints, Mask, run_numbers, sums
from polars_imb._utils.columns import Frame, Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import check_label_rows, label_codes
from polars_imb._utils.progress import steps
from polars_imb._utils.validation import check_float

_LOSSES = ("brier", "log_loss")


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
        self._each_class = not isinstance(score, str) or (is_struct(schema, score) and positive is None)
        if self._each_class or not isinstance(score, str):
            columns = probability_columns(schema, score, self._labels.dtype)
            self._columns = {self._labels.value(label): column for label, column in columns.items()}
        else:
            self._columns = {self._labels.positive(positive): Column.named(schema, score).of_class(positive)}
        self._default = positive is None and len(self._columns) <= 2
        self._positive = self._labels.positive(positive) if self._default or positive is not None else None
        if self._positive is not None and self._positive not in self._columns:
            raise self._no_column(self._positive)

    @property
    def has_positive(self) -> bool:
        return self._positive is not None

    @property
    def count_dtype(self) -> pl.DataType:
        return self._amounts.count_dtype

    @property
    def inputs(self) -> dict[str, pl.Expr]:
        scores = {
            f"score{place}": column.expr if column.may_round else column.floats
            for place, column in enumerate(self._columns.values())
        }
        return {"actual": self._labels.expr, **scores, **self._amounts.columns}

    def table(self, frame: AnyFrame, groups: Groups) -> Frame:
        """The `inputs` of each row or, where the rows are not one frame, their sums."""
        if isinstance(frame, pl.DataFrame | pl.LazyFrame):
            return frame.select(**groups.columns, **self.inputs)
        values = dict(self._amounts.columns)
        keys = {name: column for name, column in self.inputs.items() if name not in values}
        ((label, column), *others) = self._columns.items()
        if not others and not column.may_round:
            # A ranking tells the other rows apart only by where they fall among the positives, and by [0, 1].
            positive = self._labels.equal(label)
            of_positives = frame.group_sums({"score": pl.when(positive).then(column.floats)}, {})["score"].to_numpy()
            marks = np.append(of_positives[~np.isnan(of_positives)], [0, 1])
            keys["score0"] = lowered(column.floats, np.union1d(marks, np.nextafter(marks, np.inf)))
            values |= {name: _loss(column, positive, name) * values.get("mass", 1) for name in _LOSSES}
        return frame.group_sums(groups.columns | keys, values)

    def read(self, table: pl.DataFrame) -> tuple[list[tuple[Floats, Mask]], Floats | None]:
        """Check a table of the `inputs`. Give the scores that count, each with its class's rows, and any weights."""
        labels = table["actual"]
        check_label_rows(self._labels.name, labels, table.get_column("rows", default=None))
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
        self._scores, self._sizes, (self._columns, self._weights) = scores, sizes, scores.read(table)
        if are_small(sizes):
            found = small_group_metrics(*self._at(slice(None)), sizes)
        else:
            found = ScoreMetrics(*np.array([score_metrics(*self._at(run)) for run in steps(runs(sizes), "groups")]).T)
        self.figures = self._wanted(found)
        for name in [name for name in _LOSSES if name in table]:  # whose scores were lowered
            means = fraction(sums(run_numbers(sizes), table[name].to_numpy()), self.counts["count"])
            self.figures[name] = np.where(np.isnan(self.figures[name]), np.nan, means)

    @cached_property
    def counts(self) -> Figures:
        """Each group's rows and classes. They take several passes, and most callers have no use for them."""
        group = run_numbers(self._sizes)
        mass = np.ones(len(group)) if self._weights is None else self._weights
        of_classes = [sums(group, mass * rows) for _, rows in self._columns]
        return {"count": sums(group, mass), "positives": of_classes[0], "classes": np.count_nonzero(of_classes, axis=0)}

    def replicates(self, rows: slice, bootstrap: Bootstrap, prior_share: float = 1) -> Figures:
        return self._wanted(bootstrap.of_scores(*self._at(rows), prior_share))

    def _wanted(self, found: ScoreMetrics) -> Figures:
        return {name: getattr(found, name) for name in self._scores.metrics}

    def _at(self, rows: slice) -> tuple[list[tuple[Floats, Mask]], Floats | None, float]:
        columns = [(scores[rows], positive[rows]) for scores, positive in self._columns]
        return columns, None if self._weights is None else self._weights[rows], self._scores.max_fpr


def _loss(scores: Column, positive: pl.Expr, name: str) -> pl.Expr:
    def of_rows(rows: pl.Series) -> pl.Series:
        score, is_positive = (column.to_numpy() for column in rows.struct.unnest())
        return pl.Series(row_losses(score.clip(0, 1), is_positive, alone=True)[_LOSSES.index(name)])

    rows = pl.struct(score=scores.floats, positive=positive.fill_null(False))
    return rows.map_batches(of_rows, pl.Float64, is_elementwise=True)


def _as_floats(scores: pl.Series) -> Floats:
    """Huge integers become their ranks, from 2 on, so that they keep their order and cannot pass for probabilities."""
    if scores.dtype.is_float():
        return scores.to_numpy()
    values = scores.cast(pl.Float64).to_numpy()
    return scores.rank("dense").to_numpy() + 1.0 if beyond_floats(values) else values
