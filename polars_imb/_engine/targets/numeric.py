"""Classes for a numeric target: its rare and common ranges, or its quantiles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_imb._engine.strategy import Resize
from polars_imb._engine.targets.kinds import Derived
from polars_imb._utils.arrays import Floats, Ints, equal_bins
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import are_quantities, label_counts, target_numbers


@dataclass(frozen=True)
class Ranges:
    """
    A class is a stretch of the sorted target on one side of a threshold of relevance. The rare ones have odd labels.

    `relevance` gives that of some values, each within the group of its number.
    """

    relevance: Callable[[Floats, Ints | None], Floats]
    threshold: float
    noun = "a rare range"

    def derive(self, name: str, target: pl.Series, groups: list[Ints]) -> Derived:
        values, classes = target_numbers(name, target), np.zeros(len(target), np.int32)
        for rows, (cuts, first_is_rare) in zip(groups, self.cuts(name, values, groups), strict=True):
            classes[rows] = cuts.searchsorted(values[rows], "right") + first_is_rare
        return Derived(pl.Series(classes), target.to_physical().cast(pl.Float64).to_numpy())

    def cuts(self, name: str, values: Floats, groups: list[Ints]) -> list[tuple[Floats, int]]:
        """For each group, the lowest value of each range but the first, and 1 if that first is rare."""
        ascending, sizes = [np.sort(values[rows]) for rows in groups], np.array([len(rows) for rows in groups])
        numbers = np.arange(len(groups)).repeat(sizes) if len(groups) > 1 else None
        rare = np.split(self.relevance(np.concatenate(ascending), numbers) >= self.threshold, sizes.cumsum()[:-1])
        found = [(run[1:][marks[1:] != marks[:-1]], int(marks[0])) for run, marks in zip(ascending, rare, strict=True)]
        if not any(len(cuts) for cuts, _ in found):
            side = "every" if found[0][1] else "no"
            raise ImbalanceError(
                f"{side} value of {name!r} has a relevance of {self.threshold:g} or more, so there is no rare range; "
                "change `threshold`, or say what is rare with `relevance={value: relevance}`"
            )
        return found


class GrowRareRanges(Resize):
    def __call__(self, labels: list[object], counts: Ints) -> Ints:
        return np.where(np.array(labels, np.int64) % 2 == 1, super().__call__(labels, counts), 0)


@dataclass(frozen=True)
class Quantiles:
    """
    Bins of equal count, of at least `least_rows` each, over all groups.

    If it is not `asked` for, a target of whole numbers stays as classes, unless it looks like amounts.
    """

    bins: int
    least_rows: float
    asked: bool
    noun = "a quantile"

    def derive(self, name: str, target: pl.Series, groups: list[Ints]) -> Derived:
        whole = not self.asked and not (target.is_finite() & (target % 1 != 0)).any()
        if whole and not are_quantities(label_counts(target.alias("value"))["rows"].to_numpy()):
            return Derived(target, None)
        values = target_numbers(name, target)
        return Derived(
            pl.Series(equal_bins(values, min(self.bins, max(1, int(len(values) / self.least_rows))))), values
        )
