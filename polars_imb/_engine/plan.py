"""An algorithm's answer: which rows go, and how to make the new ones. Plans hold arrays only, and pickle."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polars_imb._engine.draws import Key, generator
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
    Rows go by their positions. The `dropped` rows go, and of the `replaced` classes only the `kept` rows stay.

    For a call that adds a column, the `marked` rows get their `marks`, and all others get 0.
    """

    dropped: Ints = field(default_factory=_none)
    replaced: Ints = field(default_factory=_none)
    kept: Ints = field(default_factory=_none)
    new_rows: Sequence[SynthesisPlan] = ()
    marked: Ints = field(default_factory=_none)
    marks: Ints = field(default_factory=_none)

    def drops_rows(self, counts: Ints) -> bool:
        """Whether any row goes, if the classes have these counts."""
        return len(self.dropped) > 0 or len(self.kept) < int(counts[self.replaced].sum())

    @staticmethod
    def keeping(kept: dict[int, Ints], new_rows: Sequence[SynthesisPlan] = ()) -> Plan:
        """Keep only these rows of each of some classes."""
        return Plan(replaced=np.array(list(kept), np.int64), kept=_joined(kept.values()), new_rows=new_rows)

    @staticmethod
    def marking(marks: Ints, positions: Ints | None = None) -> Plan:
        """Give some rows, or all, the numbers of their values in the added column."""
        places = np.flatnonzero(marks)
        return Plan(marked=places if positions is None else positions[places], marks=marks[places])

    @staticmethod
    def merged(plans: Sequence[Plan], first_strata: Sequence[int]) -> Plan:
        """One plan from those for separate groups, with its rows in order and strata in place of classes."""
        marked = _joined(plan.marked for plan in plans)
        order = np.argsort(marked, kind="stable")
        return Plan(
            dropped=np.sort(_joined(plan.dropped for plan in plans), kind="stable"),
            replaced=_joined(first + plan.replaced for plan, first in zip(plans, first_strata, strict=True)),
            kept=np.sort(_joined(plan.kept for plan in plans), kind="stable"),
            new_rows=[new for plan in plans for new in plan.new_rows],
            marked=marked[order],
            marks=_joined(plan.marks for plan in plans)[order],
        )


def _joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([_none(), *parts])
