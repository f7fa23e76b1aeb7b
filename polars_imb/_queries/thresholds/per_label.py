"""A threshold for each label, from a column of scores for each: the best one, or one that covers its rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.costs import CostTable
from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.labels import Labels
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.tables import then
from polars_imb._queries.thresholds.decisions import Probabilities, probability_columns
from polars_imb._queries.thresholds.search import Objective, Search
from polars_imb._utils import constants
from polars_imb._utils.columns import Frame, Schema, col, dtype_of, list_label_dtype
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import check_label_rows, check_lists, check_not_indicators

Rule: TypeAlias = Callable[[list[ScoredRows]], list[float]]  # from each label's rows to its threshold, or NaN


class LabelScores:
    """Each label against the rest. The target has one label in a row, or a list of them."""

    def __init__(
        self,
        schema: Schema,
        target: str,
        scores: Probabilities,
        weight: str | None = None,
        costs: CostTable | None = None,
    ) -> None:
        self._listed = isinstance(dtype_of(schema, target), pl.List)
        self._target = Labels(col(target), target, list_label_dtype(schema, target) if self._listed else schema[target])
        self.scored: dict[Any, Scored] = {}
        for label, column in probability_columns(schema, scores, self._target.dtype).items():
            value = self._target.value(label)
            has = (
                col(target).list.contains(pl.lit(value, self._target.dtype))
                if self._listed
                else self._target.equal(value)
            )
            labels = Labels(has, target, pl.Boolean())
            self.scored[value] = Scored(labels, column, Column.optional(schema, weight), True, costs)

    def table(self, frame: Frame, groups: Groups) -> Frame:
        each = {
            f"{place} {name}": column
            for place, scored in enumerate(self.scored.values())
            for name, column in scored.inputs.items()
        }
        return frame.select(**groups.columns, **each, target=self._target.expr)

    def read(self, table: pl.DataFrame) -> list[ScoredRows]:
        name, found = self._target.name, table["target"]
        if found.is_empty():
            raise ImbalanceError(f"column {name!r} has no rows to set thresholds by")
        if self._listed:
            check_lists(name, found)
            check_not_indicators(name, found)
            found = found.explode(empty_as_null=False)
        check_label_rows(name, found)
        each = [
            scored.read(pl.DataFrame({key: table[f"{place} {key}"] for key in scored.inputs}), whole=False)
            for place, scored in enumerate(self.scored.values())
        ]
        if sum(np.count_nonzero(rows.positive) for rows in each) < len(found):  # or a list repeats a label
            for label in (label for label in found.unique().sort() if label not in self.scored):
                raise ImbalanceError(f"there is no score column for the label {label!r} of {name!r}")
        return each

    def by_group(self, frame: Frame, groups: Groups, rule: Rule) -> Frame:
        labels = pl.Series("class", list(self.scored), self._target.dtype)

        def finish(table: pl.DataFrame) -> pl.DataFrame:
            table, sizes = groups.sort(table)
            each = self.read(table)
            found = np.concatenate([rule([rows[run] for rows in each]) for run in runs(sizes)])
            columns = [pl.concat([labels] * len(sizes)), pl.Series("threshold", found, nan_to_null=True)]
            return groups.result(table, sizes, len(labels), columns)

        schema = groups.schema({"class": labels.dtype, "threshold": pl.Float64()})
        return then(self.table(frame, groups), finish, schema)


def best_rule(objective: Objective, scores: LabelScores, *, strict: bool) -> Rule:
    """If it is `strict`, a label without a threshold is an error."""
    return partial(_best, objective, scores.scored, strict=strict)


def _best(objective: Objective, scored: dict[Any, Scored], each: list[ScoredRows], *, strict: bool) -> list[float]:
    """Under limits, each label has the best that meets its own."""
    searches = [Search(objective, label, rows) for label, rows in zip(scored.values(), each, strict=True)]
    found = [search.best() for search in searches] if objective.limits.given else _leaning(searches, each)
    for label, search, rows, threshold in zip(scored, searches, each, found, strict=True):
        if strict and math.isnan(threshold):
            cause = search.out_of_reach() if rows.positive.any() else "there are no rows"
            raise ImbalanceError(f"for the label {label!r}, {cause}")
    return found


def _leaning(searches: list[Search], each: list[ScoredRows]) -> list[float]:
    """
    The best for a mixture of a label's own metric and the mean of all the labels', which a shared threshold goes by.

    The fewer rows a label has, the more the mean counts. A clear peak of its own still wins, at any scale of scores.
    """
    positives = [rows.scores[rows.positive] for rows in each]
    known = np.sort(np.concatenate(positives))
    grid = np.unique(known[:: len(known) // constants.SHARED_THRESHOLDS + 1])
    curves = [curve for search in searches if not np.isnan(curve := search.values_at(grid)).any()]
    if not len(grid) or not curves:
        return [search.best() for search in searches]
    shared, found = np.mean(curves, axis=0), []
    for search, own_scores in zip(searches, positives, strict=True):
        candidates = np.union1d(grid, np.nan_to_num(search.thresholds, nan=np.inf, posinf=np.inf, neginf=-np.inf))[::-1]
        of_label, mean = (
            np.nan_to_num(search.values_at(candidates)),
            shared[grid.searchsorted(candidates).clip(max=len(grid) - 1)],
        )
        mixed = len(own_scores) * of_label + constants.SHARED_THRESHOLD_ROWS * np.where(
            candidates > grid[-1], shared.min(), mean
        )
        found.append(float(candidates[mixed.argmax()]))
    return found


def covering(coverage: float, scores: LabelScores, each: list[ScoredRows]) -> list[float]:
    """Class-conditional conformal prediction (Vovk, 2012)."""
    found = []
    for scored, rows in zip(scores.scored.values(), each, strict=True):
        of_class = rows.scores[rows.positive]
        rank = min(math.floor((len(of_class) + 1) * (1 - coverage) + 1e-9), len(of_class))
        score = np.partition(of_class, rank - 1)[rank - 1] if rank else rows.scores.min(initial=0)
        # A Float32 score stands for every Float64 that rounds to it, and new scores may come as those.
        below = np.nextafter(scored.float_kind(score), scored.float_kind(-np.inf))
        is_narrow = scored.float_kind is not np.float64 and np.isfinite(score)
        found.append(math.nextafter((float(below) + score) / 2, math.inf) if is_narrow else float(score))
    return found
