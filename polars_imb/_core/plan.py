"""An algorithm's answer: which rows go, and how to make the new ones. Plans hold arrays only, and pickle."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polars_imb._core.draws import Key, generator
from polars_imb._utils.arrays import Floats, Ints


def _none() -> Ints:
    return np.empty(0, np.int64)


class SampleBatch(NamedTuple):
    """
    New rows, whose `base` and `neighbor` count within their plan's parents.

    A row is `base + gap * (neighbor - base) + shift`, where either term may be absent. There is a shift
    for each numeric feature, and then for a numeric target.
    """

    base: Ints
    neighbor: Ints | None = None
    gap: Floats | None = None
    shift: Floats | None = None


@dataclass(frozen=True)
class SynthesisPlan(ABC):
    """How to make `count` rows from the `parents` at some positions, with draws under this `key`."""

    parents: Ints
    count: int
    key: Key

    def batch(self, number: int, size: int) -> SampleBatch:
        """One of the batches of this size. It depends on the plan and its number alone."""
        rows = slice(number * size, min((number + 1) * size, self.count))
        return self.draw(rows, generator(*self.key, number))

    @abstractmethod
    def draw(self, rows: slice, rng: np.random.Generator) -> SampleBatch: ...

    def voters(self) -> Ints | None:
        """For each parent, the others that vote on its new rows' categories: nearest first, and then -1."""
        return None


@dataclass(frozen=True)
class Plan:
    """
    The `listed` rows are dropped, by their positions. In the `replaced` classes they are the only ones kept.

    With `grades`, no row is dropped: each listed row gets its grade, and all others get 0.
    """

    listed: Ints = field(default_factory=_none)
    replaced: Ints = field(default_factory=_none)
    new_rows: Sequence[SynthesisPlan] = ()
    grades: Ints | None = None

    @staticmethod
    def keeping(kept: dict[int, Ints], new_rows: Sequence[SynthesisPlan] = ()) -> Plan:
        """Keep only these rows of each of some classes."""
        return Plan(np.concatenate([_none(), *kept.values()]), np.array(list(kept), np.int64), new_rows)

    @staticmethod
    def merged(plans: Sequence[Plan], first_strata: Sequence[int]) -> Plan:
        """One plan from those for separate groups, with its rows in order and strata in place of classes."""
        listed = np.concatenate([_none(), *(plan.listed for plan in plans)])
        replaced = [first + plan.replaced for plan, first in zip(plans, first_strata, strict=True)]
        grades = [plan.grades for plan in plans if plan.grades is not None]
        order = np.argsort(listed, kind="stable")
        new_rows = [own for plan in plans for own in plan.new_rows]
        graded = np.concatenate(grades)[order] if grades else None
        return Plan(listed[order], np.concatenate([_none(), *replaced]), new_rows, graded)
