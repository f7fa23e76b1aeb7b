"""Labels with their scores: the columns that a threshold needs, and the checks on them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.amounts import Amounts, check_present
from polars_imb._queries.columns import Column, beyond_floats
from polars_imb._queries.costs import CostTable
from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.labels import Labels
from polars_imb._queries.ranking import Side, are_probabilities
from polars_imb._queries.tables import AnyFrame, Figures, as_series, collected, group_sums, then
from polars_imb._utils.arrays import Floats, Ints, Mask
from polars_imb._utils.columns import Frame, Schema, unknown_label
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.labels import check_label_rows, label_codes

_NUMPY_FLOATS: dict[pl.DataType, Any] = {pl.Float16(): np.float16, pl.Float32(): np.float32}


@dataclass(frozen=True)
class ScoredRows:
    """
    Where costs differ by row, `flagged` and `passed` are what each decision adds to the fixed ones.

    Lines that are sums have their numbers of `rows`, and the `squares` of those rows' weights.
    """

    scores: Floats
    positive: Mask
    weights: Floats | None = None
    flagged: Floats | None = None
    passed: Floats | None = None
    rows: Ints | None = None
    squares: Floats | None = None

    def __getitem__(self, lines: slice) -> ScoredRows:
        columns: list[Any] = [None if values is None else values[lines] for values in vars(self).values()]
        return ScoredRows(*columns)

    @property
    def height(self) -> int:
        return len(self.scores) if self.rows is None else int(self.rows.sum())

    def most_bins(self, wanted: int) -> int:
        """No more bins than there are rows. Weights may be counts of rows."""
        return min(wanted, max(self.height, 0 if self.weights is None else int(self.weights.sum())))

    def sides(self) -> tuple[Side, Side]:
        return Side(self.scores, self.weights, self.positive), Side(self.scores, self.weights, ~self.positive)


class Scored:
    """A table has its `inputs` for each row, or their sums for each label and score."""

    def __init__(
        self, labels: Labels, score: Column, weight: Column | None, positive: Any, costs: CostTable | None = None
    ) -> None:
        self.labels, self.score, self.costs = labels, score.of_class(positive), costs
        self.positive, self._named = labels.positive(positive), positive is not None
        varying = {}
        if costs is not None:
            negative = costs.negative(self.positive)
            self._negative = None if negative is None else labels.value(negative)
            if costs.varying:
                varying["flagged"] = costs.of_rows(lambda a, b: labels.equal(a) if b == self.positive else None)
                varying["passed"] = costs.of_rows(lambda a, b: None if b == self.positive else labels.equal(a))
        self.amounts = Amounts(weight, **varying)

    @staticmethod
    def named(
        schema: Schema,
        target: str,
        score: str,
        weight: str | None = None,
        positive: Any = None,
        costs: CostTable | None = None,
    ) -> Scored:
        columns = Labels.named(schema, target), Column.named(schema, score), Column.optional(schema, weight)
        return Scored(*columns, positive, costs)

    @property
    def inputs(self) -> dict[str, pl.Expr]:
        return {"label": self.labels.expr, "score": self.score.floats, **self.amounts.columns}

    def table(self, frame: AnyFrame, groups: Groups) -> Frame:
        """The `inputs` of each row or, where the rows are not one frame, their sums."""
        if isinstance(frame, pl.DataFrame | pl.LazyFrame):
            return frame.select(**groups.columns, **self.inputs)
        return self.summed(frame, groups, None)

    def rows_of(self, frame: Frame) -> ScoredRows:
        """All of them, checked. This collects."""
        return self.read(collected(frame.select(**self.inputs)))

    def summed(self, frame: AnyFrame, groups: Groups, levels: Floats | None) -> Frame:
        """Add up equal rows, after their scores are `lowered` to any levels."""
        score, values = self.score.floats, self.amounts.columns
        keys = {"label": self.labels.expr, "score": score if levels is None else lowered(score, levels)}
        squares = {"squares": values["mass"] ** 2} if "mass" in values else {}
        return group_sums(frame, groups.columns | keys, values | squares)

    def rounded(self, thresholds: Floats) -> Floats:
        """At the precision of the scores, as they are compared."""
        return thresholds.astype(self.float_kind).astype(np.float64)

    @property
    def float_kind(self) -> Any:
        return _NUMPY_FLOATS.get(self.score.dtype, np.float64)

    def tabulated(
        self, frame: AnyFrame, groups: Groups, figures: Callable[[ScoredRows], Figures], schema: Schema
    ) -> Frame:
        """Some lines of figures for each group's rows."""
        result = groups.schema(schema)

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            table, sizes = groups.sort(table)
            rows = self.read(table)
            each = [figures(rows[run]) for run in runs(sizes)]
            lines = np.array([len(next(iter(of_group.values()))) for of_group in each])
            columns = as_series({name: np.concatenate([of_group[name] for of_group in each]) for name in schema})
            return groups.result(table, sizes, lines, [column.cast(schema[column.name]) for column in columns])

        return then(self.table(frame, groups), finish, result)

    def check_probabilities(self, rows: ScoredRows, purpose: str) -> None:
        if not are_probabilities(rows.scores):
            raise ImbalanceError(
                f"column {self.score.name!r} runs from {rows.scores.min():g} to {rows.scores.max():g}, "
                f"and {purpose} is about probabilities, which lie in [0, 1]"
            )

    def read(self, table: pl.DataFrame, *, whole: bool = True) -> ScoredRows:
        """Check a table. Unless it is the `whole` frame's, it need have no positive row."""
        labels = table["label"]
        check_label_rows(self.labels.name, labels, table.get_column("rows", default=None))
        if not self._named:
            self.labels.check_default(labels)
        check_present(table, "score", self.score.name, "a score")
        if self.score.may_round and beyond_floats(np.nan_to_num(table["score"].to_numpy(), neginf=0)):
            raise ImbalanceError(
                f"column {self.score.name!r} has whole numbers of 2**53 or more, and a threshold is a float, which "
                "cannot tell those apart; subtract their minimum, or use their `rank`"
            )
        weights, positive = self.amounts.mass(table), label_codes(labels, [self.positive]) == 0
        if whole and not positive.any():
            raise unknown_label(self.labels.name, self.positive, labels.unique().sort())
        if self.costs is not None:
            self._check_two_classes(labels, positive)
        amounts = {name: table[name].to_numpy() for name in ("flagged", "passed", "rows", "squares") if name in table}
        if "rows" in amounts:
            amounts.setdefault("squares", amounts["rows"])  # each weighs 1
        return ScoredRows(table["score"].to_numpy(), positive, weights, **amounts)

    def _check_two_classes(self, labels: pl.Series, positive: Mask) -> None:
        if positive.all():
            return
        negative = labels[int(positive.argmin())] if self._negative is None else self._negative
        if (label_codes(labels, [self.positive, negative]) == 2).any():
            named = [self.positive] if self._negative is None else [self.positive, self._negative]
            raise ImbalanceError(
                f"`costs` and `positive` name {listing(named)}, but column {self.labels.name!r} has the classes "
                f"{listing(labels.unique().sort())}; a threshold needs two classes, and the costs must name those"
            )


def lowered(score: pl.Expr, levels: Floats) -> pl.Expr:
    """Each score as the highest of some ascending levels that it reaches, or minus infinity. Counts there are kept."""
    floors = np.append(-np.inf, levels)

    def lower(scores: pl.Series) -> pl.Series:
        values = scores.to_numpy()
        return pl.Series(np.where(np.isnan(values), np.nan, floors[levels.searchsorted(values, "right")]))

    return score.map_batches(lower, pl.Float64, is_elementwise=True)
