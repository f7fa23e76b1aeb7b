"""Predictions against labels: the confusion table, and the figures for each class."""

from __future__ import annotations

from typing import Any

import polars as pl

from polars_imb._queries.groups import AnyFrame, Groups, group_sums
from polars_imb._queries.guards import Column, no_missing, refuse, row_sums, sound_weights
from polars_imb._queries.labels import Labels
from polars_imb._queries.rates import Rates
from polars_imb._utils import constants
from polars_imb._utils.columns import Columns, is_categorical
from polars_imb._utils.errors import ImbalanceError

ACTUAL, PREDICTED, COUNT = pl.col("actual"), pl.col("predicted"), pl.col("count")


class Outcomes:
    """
    `cells` has a line for each group and each (actual, predicted) that occurs, with its Float64 `count`.

    A Boolean prediction sets one class against the rest. Where the rest is not one class, its label is null.
    """

    def __init__(
        self,
        frame: AnyFrame,
        actual: str,
        predicted: str,
        positive: Any,
        weights: str | None,
        by: Columns | None = None,
    ) -> None:
        schema = frame.collect_schema()
        target, prediction = Labels.named(schema, actual), Labels.named(schema, predicted)
        weight, groups = Column.optional(schema, weights), Groups(schema, by, actual, predicted)
        self.groups, self.flags = groups, prediction.dtype == pl.Boolean
        self._whole = pl.Int64 if weight is None else pl.Float64
        dtype = target.dtype if self.flags else _common_dtype(target, prediction)
        self.actual, self.predicted = Labels(ACTUAL, target.name, dtype), Labels(PREDICTED, prediction.name, dtype)
        # Labels from either column, for checks that hold over the whole frame.
        self.seen = self.actual.at(ACTUAL if self.flags else ACTUAL.append(PREDICTED))

        size, total_weight, bad = row_sums(weight)
        cells = group_sums(
            frame,
            *groups.columns,
            target.expr.alias("actual"),
            prediction.expr.alias("predicted"),
            rows=size,
            count=total_weight,
            bad=bad,
        )
        guessed, rows = prediction.at(PREDICTED), pl.col("rows")
        guards = [*target.at(ACTUAL).valid(rows), *guessed.whole()]
        guards.append(target.not_ids(rows.sum().over(ACTUAL).filter(ACTUAL.is_first_distinct())))
        guards.append(no_missing(prediction.name, rows.filter(guessed.missing).sum(), "a prediction"))
        guards += [] if weight is None else [sound_weights(weight.name, pl.col("bad").sum())]
        cells = cells.filter(guards)
        if not self.flags:
            cells = cells.with_columns(ACTUAL.cast(dtype), PREDICTED.cast(dtype))
        if positive is not None and dtype != pl.Boolean:
            # A batch of one class may well lack the positive one.
            cells = cells.filter(self.seen.include([positive], unless=self.seen.expr.n_unique() < 2))
        if self.flags:
            cells = self._flags_as_labels(cells, positive)
        self.cells = cells.select(*groups.keys, ACTUAL, PREDICTED, COUNT)

    def labelled_cells(self) -> pl.LazyFrame:
        """The cells, provided that every prediction names a class."""

        def error() -> Exception:
            return ImbalanceError(
                f"column {self.predicted.name!r} is Boolean, and False names no one class of {self.actual.name!r}; "
                "predict labels, or compare the target with the positive class first"
            )

        return (
            self.cells.filter(refuse(ACTUAL.has_nulls() | PREDICTED.has_nulls(), error)) if self.flags else self.cells
        )

    def confusion(self) -> pl.LazyFrame:
        cells, keys = self.labelled_cells(), self.groups.keys
        classes, groups = ACTUAL.append(PREDICTED).n_unique(), pl.struct(keys).n_unique() if keys else pl.lit(1)
        too_large = classes.cast(pl.Float64) ** 2 * groups > constants.MAX_CONFUSION_CELLS
        cells = cells.filter(refuse(too_large, self._too_many_cells, classes, groups))
        labels = cells.select(ACTUAL.append(PREDICTED).unique())
        grid = labels.join(labels.select(predicted=ACTUAL), how="cross")
        if keys:
            grid = cells.select(keys).unique().join(grid, how="cross")
        table = grid.join(cells, on=[*keys, "actual", "predicted"], how="left", nulls_equal=True)
        count = COUNT.fill_null(0).cast(self._whole)
        return self.groups.result(
            self.groups.sort(table, ACTUAL, PREDICTED), actual=ACTUAL, predicted=PREDICTED, count=count
        )

    def report(self) -> pl.LazyFrame:
        rates = Rates.of_columns()
        return self.groups.result(
            self.groups.sort(self.per_class(self.labelled_cells()), "class"),
            **{"class": pl.col("class")},
            support=(rates.tp + rates.fn).cast(self._whole),
            **rates.named("precision", "recall", "specificity", "f1", "gmean"),
        )

    def per_class(self, cells: pl.LazyFrame) -> pl.LazyFrame:
        """`class`, `tp`, `fp`, `fn` and `tn`, for each class that is present or predicted in each group."""
        keys, right = self.groups.keys, ACTUAL.eq_missing(PREDICTED)
        sides = [
            cells.select(*keys, ACTUAL.alias("class"), tp=COUNT * right, fp=COUNT * 0, fn=COUNT * ~right),
            cells.select(*keys, PREDICTED.alias("class"), tp=COUNT * 0, fp=COUNT * ~right, fn=COUNT * 0),
        ]
        support = pl.col("tp") + pl.col("fn")
        tn = self.groups.over(support.sum()) - support - pl.col("fp")
        return pl.concat(sides).group_by(*keys, "class").sum().with_columns(tn=tn.clip(0))

    def _too_many_cells(self, classes: int, groups: int) -> ImbalanceError:
        where = f" in each of {groups:,} groups" if groups > 1 else ""
        return ImbalanceError(
            f"{self.actual.name!r} and {self.predicted.name!r} have {classes:,} labels, and a confusion table of those"
            f"{where} would pass the limit of {constants.MAX_CONFUSION_CELLS:,} cells; "
            "one of the columns may be an id, or else use `report`"
        )

    def _flags_as_labels(self, cells: pl.LazyFrame, given: Any) -> pl.LazyFrame:
        positive, guards = self.actual.positive(given)
        rest = ACTUAL.filter(~self.actual.equal(positive))
        negative: pl.Expr = pl.when(rest.n_unique() == 1).then(rest.first())
        if given is None or self.actual.dtype == pl.Boolean:
            negative = self.actual.literal(not positive)
        sides = {"actual": self.actual.equal(positive), "predicted": PREDICTED}
        labels = {
            name: pl.when(side).then(self.actual.literal(positive)).otherwise(negative) for name, side in sides.items()
        }
        return (cells.filter(guards) if guards else cells).with_columns(**labels)


def _common_dtype(target: Labels, prediction: Labels) -> pl.DataType:
    if prediction.dtype in (target.dtype, pl.Null):
        return target.dtype
    if is_categorical(target.dtype) and is_categorical(prediction.dtype):
        return pl.String()
    if target.dtype.is_numeric() and prediction.dtype.is_numeric():
        both = pl.LazyFrame(schema={"a": target.dtype, "b": prediction.dtype}).select(pl.coalesce("a", "b"))
        return both.collect_schema()["a"]
    raise ImbalanceError(
        f"column {target.name!r} is of type {target.dtype} and {prediction.name!r} of type {prediction.dtype}, "
        "so no label can match; cast one of them"
    )
