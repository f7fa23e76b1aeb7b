"""What the editing methods share: rows are judged by their neighbours, a round at a time."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from polars_imb._engine.dataset import Dataset, neighbor_count
from polars_imb._engine.plan import Plan
from polars_imb._samplers.cleaning._common import cleaned
from polars_imb._samplers.cleaning._neighborhoods import HeldNeighborhoods, Neighborhoods, StreamedNeighborhoods
from polars_imb._utils.arrays import Ints, Mask, plurality

Vote: TypeAlias = Literal["all", "majority"]


def outvoted(codes: Ints, neighbor_codes: Ints, vote: Vote) -> Mask:
    """Which rows their neighbours reject. A tied majority goes to the nearest of the tied classes."""
    rejected: Mask = np.zeros(len(codes), bool)
    for column in neighbor_codes.T:
        rejected |= column != codes
    if vote == "majority" and rejected.any():
        votes = neighbor_codes[rejected]
        rejected[rejected] = votes[np.arange(len(votes)), plurality(votes)] != codes[rejected]
    return rejected


class Editor:
    """Drops the rows that their neighbours reject. Up to k neighbours are looked at."""

    def __init__(self, dataset: Dataset, droppable: Mask, k: int) -> None:
        self.k = neighbor_count("k", k, dataset.height - 1)
        self._dataset, self._droppable = dataset, droppable
        self._dropped: Ints = np.empty(0, np.int64)
        self._codes: Ints = np.empty(0, np.int64)
        self._neighborhoods: Neighborhoods = (HeldNeighborhoods if dataset.is_small else StreamedNeighborhoods)(
            dataset, droppable, self.k
        )

    def edit(self, k: int, vote: Vote) -> bool:
        """Drop, all at once, the rows that their k nearest surviving neighbours reject. Say if any went."""
        before = len(self._dropped)
        k = min(k, self._dataset.height - before - 1)
        for positions, codes, neighbor_codes in self._neighborhoods(k, self._dropped) if k > 0 else ():
            rejected = outvoted(codes, neighbor_codes, vote)
            self.drop(positions[rejected], codes[rejected])
        return len(self._dropped) > before

    def drop(self, positions: Ints, codes: Ints) -> None:
        self._dropped, first = np.unique(np.append(self._dropped, positions), return_index=True)
        self._codes = np.append(self._codes, codes)[first]

    def plan(self) -> Plan:
        return cleaned(self._dataset, self._droppable, self._dropped, self._codes)
