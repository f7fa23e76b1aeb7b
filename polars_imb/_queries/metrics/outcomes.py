"""Predictions against labels: the pairs that occur, and the counts for each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.amounts import Amounts, check_present
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import CostTable
from polars_imb._queries.groups import Groups
from polars_imb._queries.labels import Labels
from polars_imb._queries.rates import Rates
from polars_imb._queries.tables import AnyFrame, group_sums
from polars_imb._utils.arrays import Floats, Ints, renumbered, run_numbers, sums
from polars_imb._utils.columns import Frame, Schema, dtype_of, is_categorical
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import label_codes


class ClassRates(NamedTuple):
    """The counts of each class that is present or predicted in each group, in that order."""

    group: Ints
    code: Ints
    rates: Rates


@dataclass(frozen=True)
class Cells:
    """
    Pairs of codes within the sorted `labels`, each with its group and its count or weight. A pair may repeat.

    A Boolean prediction sets one class against the rest. Where the rest is not one class, its label is null.
    """

    labels: pl.Series
    group: Ints
    actual: Ints
    predicted: Ints
    count: Floats

    def __getitem__(self, lines: slice) -> Cells:
        return Cells(self.labels, self.group[lines], self.actual[lines], self.predicted[lines], self.count[lines])

    def per_class(self) -> ClassRates:
        classes, size = max(1, len(self.labels)), len(self.count)
        keys = np.concatenate([self.group * classes + self.actual, self.group * classes + self.predicted])
        keys, place = renumbered(keys)
        right = np.where(self.actual == self.predicted, self.count, 0)
        tp, positives = sums(place[:size], right, len(keys)), sums(place[:size], self.count, len(keys))
        fp, (group, code) = sums(place[size:], self.count - right, len(keys)), np.divmod(keys, classes)
        negatives = sums(group, positives)[group] - positives
        return ClassRates(group, code, Rates(tp, fp, positives, negatives))

    def fixed_costs(self, costs: CostTable) -> Floats:
        """What one row of each pair costs."""
        labels, classes = self.labels.to_list(), len(self.labels)
        pairs, place = renumbered(self.actual.astype(np.int64) * classes + self.predicted)
        return np.array([costs.fixed(labels[pair // classes], labels[pair % classes]) for pair in pairs.tolist()])[
            place
        ]


class Outcomes:
    """A table has its `inputs` for each row, or their sums for each pair of labels."""

    def __init__(
        self,
        schema: Schema,
        actual: str,
        predicted: str,
        positive: Any,
        weight: str | None,
        costs: CostTable | None = None,
    ) -> None:
        if dtype_of(schema, predicted).is_decimal() and not dtype_of(schema, actual).is_decimal():
            raise _scores_as_predictions(predicted)
        self.target, self.prediction = Labels.named(schema, actual), Labels.named(schema, predicted)
        self.positive, self.costs, self._flags = positive, costs, self.prediction.dtype == pl.Boolean
        dtype = self.target.dtype if self._flags else common_dtype(self.target, self.prediction)
        self.labels = Labels(self.target.expr.cast(dtype), actual, dtype)
        if positive is not None or self._flags:
            self.labels.positive(positive)
        varying = {"cost": costs.of_rows(self._rows_of)} if costs is not None and costs.varying else {}
        self.amounts = Amounts(Column.optional(schema, weight), **varying)

    @property
    def inputs(self) -> dict[str, pl.Expr]:
        return {"actual": self.target.expr, "predicted": self.prediction.expr, **self.amounts.columns}

    @property
    def stakes(self) -> dict[str, pl.Expr]:
        """Where costs differ by row, what each row would have added to them had it been decided wrongly."""
        if self.costs is None or not self.costs.varying:
            return {}
        cost = self.costs.of_rows(lambda actual, predicted: None if actual == predicted else self.labels.equal(actual))
        return {"stake": (cost * self.amounts.columns.get("mass", 1)).fill_nan(0).fill_null(0)}

    def summed(self, frame: AnyFrame, groups: Groups) -> Frame:
        keys = {**groups.columns, "actual": self.target.expr, "predicted": self.prediction.expr}
        return group_sums(frame, keys, self.amounts.columns)

    def read(self, table: pl.DataFrame, sizes: Ints, *, labelled: bool = True) -> Cells:
        """Check a table that is sorted into groups of these sizes. If `labelled`, every class must have a name."""
        self.target.check_classes(table, "actual")
        check_present(table, "predicted", self.prediction.name, "a prediction")
        if self.prediction.dtype.is_float() and (table["predicted"] % 1 != 0).any():
            raise _scores_as_predictions(self.prediction.name)
        mass, dtype = self.amounts.mass(table), self.labels.dtype
        if self._flags:
            both = self._flags_as_labels(table["actual"], table["predicted"])
        else:
            both = table["actual"].cast(dtype).append(table["predicted"].cast(dtype))
        labels = both.unique().sort()
        if not self._flags:
            self._check_positive(labels)
        if labelled and labels.has_nulls():
            raise ImbalanceError(
                f"column {self.prediction.name!r} is Boolean, and False could mean several classes of "
                f"{self.target.name!r}; predict labels, or compare the target with the positive class first"
            )
        actual, predicted = label_codes(both, labels.to_list()).reshape(2, -1)
        group = run_numbers(sizes)
        return Cells(labels, group, actual, predicted, np.ones(table.height) if mass is None else mass)

    def _check_positive(self, found: pl.Series) -> None:
        if self.positive is not None and len(found) > 1:  # a batch of one class may well lack the positive one
            self.labels.check_occur([self.positive], found.to_list())

    def _flags_as_labels(self, actual: pl.Series, flagged: pl.Series) -> pl.Series:
        """The labels and then the predictions, as the positive class or the rest."""
        found, positive = actual.unique().sort(), self.labels.positive(self.positive)
        self._check_positive(found)
        rest = [label for label in found.to_list() if label != positive]
        negative = rest[0] if len(rest) == 1 else None
        if self.positive is None or actual.dtype == pl.Boolean:
            self.labels.check_default(found)
            negative = not positive
        sides = np.concatenate([label_codes(actual, [positive]) == 0, flagged.to_numpy()])
        pair = [negative if negative is None else self.labels.value(negative), self.labels.value(positive)]
        return pl.Series(pair, dtype=actual.dtype).gather(sides.view(np.uint8))

    def _rows_of(self, actual: Any, predicted: Any) -> pl.Expr:
        if self._flags:
            flagged = bool(predicted == self.labels.positive(self.positive))
            return self.labels.equal(actual) & (self.prediction.expr == flagged)
        guesses = Labels(self.prediction.expr.cast(self.labels.dtype), self.prediction.name, self.labels.dtype)
        return self.labels.equal(actual) & guesses.equal(predicted)


def common_dtype(target: Labels, prediction: Labels) -> pl.DataType:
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


def _scores_as_predictions(name: str) -> ImbalanceError:
    return ImbalanceError(
        f"column {name!r} has fractional values, and a prediction is a label; if these are scores, give `metrics` "
        f"`score={name!r}`, or turn them into predictions with `with_threshold`"
    )
