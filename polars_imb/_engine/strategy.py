"""From `ratio`, `counts`, a count for all and `classes` to what each class should become."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from polars_imb._utils.arrays import Ints, Mask
from polars_imb._utils.errors import ImbalanceError


@dataclass(frozen=True)
class Resize:
    """A goal of rows to add (when growing) or to keep (when not), for each class."""

    grow: bool
    ratio: float
    counts: Mapping[Any, int] | None = None
    limit: int | None = None  # the count that classes are raised to, or cut to

    @property
    def named(self) -> list[object]:
        return list(self.counts or ())

    def __call__(self, labels: list[object], counts: Ints) -> Ints:
        sizes = counts.tolist()
        if self.counts is not None:
            final = np.array([self._named_count(*pair) for pair in zip(labels, sizes, strict=True)])
        elif self.grow:
            final = np.maximum(counts, self.limit or _least(max(sizes), self.ratio))
        else:
            final = np.minimum(counts, self.limit or _greatest(min(sizes), max(sizes), self.ratio))
        return final - counts if self.grow else final

    def final_counts(self, goals: Sequence[tuple[Any, Ints | None]]) -> Ints:
        """The rows of each stratum once every group, given with its `counts`, has met its goal."""
        before = np.concatenate([group.counts for group, _ in goals])
        if self.grow:
            added = np.concatenate([0 * group.counts if goal is None else goal for group, goal in goals])
            final: Ints = before + added
            return final
        return np.concatenate([group.counts if goal is None else goal for group, goal in goals])

    def _named_count(self, label: object, count: int) -> int:
        final = (self.counts or {}).get(label, count)
        if final != count and (final > count) != self.grow:
            can, other = ("add", "random_under") if self.grow else ("remove", "random_over")
            raise ImbalanceError(
                f"class {label!r} has {count:,} rows and `counts` asks for {final:,}, "
                f"but this method can only {can} rows; use a method such as `{other}`"
            )
        return final


@dataclass(frozen=True)
class Droppable:
    """A goal that marks the classes which may lose rows."""

    classes: list[object] | None = None

    @property
    def named(self) -> list[object]:
        return self.classes or []

    def __call__(self, labels: list[object], counts: Ints) -> Mask:
        if self.classes is not None:
            return np.array([label in self.classes for label in labels])
        larger: Mask = counts > counts.min()
        return larger if larger.any() else ~larger


Strategy: TypeAlias = Resize | Droppable


# Both start a little to the safe side of the real-number answer, and let float division decide.
def _least(largest: int, ratio: float) -> int:
    count = max(1, int(largest / ratio) - 1)
    while largest / count > ratio:
        count += 1
    return count


def _greatest(smallest: int, largest: int, ratio: float) -> int:
    count = int(min(smallest * ratio, largest)) + 1
    while count / smallest > ratio:
        count -= 1
    return count
