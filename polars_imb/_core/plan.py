"""An algorithm's answer: which rows go, and how to make the new ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._features.moments import Moments
from polars_imb._utils.arrays import Floats, Ints, Mask


class SampleBatch(NamedTuple):
    """
    A batch of new rows, whose `base` and `neighbor` count within their brood's parents.

    A row is `base + gap * (neighbor - base)`, or `base + shift` with a shift for each numeric
    feature, or else a copy of `base`.
    """

    base: Ints
    neighbor: Ints | None = None
    gap: Floats | None = None
    shift: Floats | None = None


@dataclass(frozen=True)
class SynthesisPlan:
    """
    New rows from one set of parents, drawn as they are needed.

    `voters` has a line for each of the first parents. It lists the other parents that vote on the
    categories of that parent's children, nearest first, padded with -1.
    """

    parents: Ints
    births: Iterable[SampleBatch]
    voters: Ints | None = None
    moments: Moments | None = None  # of the frame or group that the parents are from


@dataclass(frozen=True)
class Plan:
    """The ascending positions of the rows to drop, the rows to add, and any grade for each input row."""

    drop: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    broods: Sequence[SynthesisPlan] = ()
    grades: Ints | None = None

    @staticmethod
    def merged(parts: Sequence[tuple[Ints, Plan]], length: int) -> Plan:
        """One plan from those for separate groups, each given with the positions of its rows."""
        broods = [replace(brood, parents=rows[brood.parents]) for rows, plan in parts for brood in plan.broods]
        grades = np.zeros(length, np.uint8)
        for rows, plan in parts:
            if plan.grades is not None:
                grades[rows] = plan.grades
        return replace(dropping([rows[plan.drop] for rows, plan in parts], broods), grades=grades)


def cleaned(data: Dataset, droppable: Mask, positions: Ints, labels: Ints) -> Plan:
    """Drop those of these distinct, ascending rows that may go, unless that would empty their class."""
    emptied = droppable & (np.bincount(labels, minlength=len(data.counts)) == data.counts)
    for label in np.flatnonzero(emptied).tolist():
        data.warn(label, "would lose every row, and is left whole")
    return Plan(positions[(droppable & ~emptied)[labels]])


def dropping(positions: Sequence[Ints], broods: Sequence[SynthesisPlan] = ()) -> Plan:
    """Drop the rows in any number of disjoint sets."""
    return Plan(np.sort(np.concatenate([Plan().drop, *positions])), broods)
