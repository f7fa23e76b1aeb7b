"""What the SMOTE variants share: a class, its own neighbours, and the rows drawn between them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polars_imb._core.dataset import Dataset, neighbor_count
from polars_imb._core.plan import SampleBatch, SynthesisPlan
from polars_imb._neighbors import Index, Rows, neighbor_positions
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, spans

SINGLE_ROW = "has a single row, which is copied"


@dataclass(frozen=True)
class NeighborGraph:
    """
    Base rows and the partners that their children lie towards.

    `bases` and `partners` count within `parents`. A child lies up to `reach` of the way to its
    partner, or away from it where that is negative; `reach` broadcasts against `partners`.
    """

    parents: Ints
    bases: Ints
    partners: Ints
    voters: Ints
    reach: Floats | None = None

    @staticmethod
    def of(data: Dataset, class_rows: Rows, k: int, bases: Ints | None = None) -> NeighborGraph:
        """Pair some rows of one class, or all of them, with their k nearest rows in that class."""
        bases = np.arange(len(class_rows)) if bases is None else bases
        if len(class_rows) == 1:
            data.warn(int(class_rows.label[0]), SINGLE_ROW)
            return NeighborGraph(class_rows.position, bases, bases[:, None], bases[:, None])
        partners = neighbor_positions(
            Index(data.metric, class_rows.renumbered()), bases, neighbor_count("k", k, len(class_rows) - 1)
        )
        return NeighborGraph(class_rows.position, bases, partners, partners)

    def with_stranger(self, strangers: Ints, reach: float) -> NeighborGraph:
        """Give each base one more partner, by its position, from outside the class."""
        seats = len(self.parents) + np.arange(len(strangers))
        return replace(
            self,
            parents=np.concatenate([self.parents, strangers]),
            partners=np.column_stack([self.partners, seats]),
            reach=np.append(np.ones(self.partners.shape[1]), reach),
        )

    def even_brood(self, count: int, rng: np.random.Generator) -> SynthesisPlan:
        """Make `count` children, with no base having two more than another."""
        return self.brood(even_quotas(count, len(self.bases), rng), rng)

    def brood(self, quotas: Ints, rng: np.random.Generator) -> SynthesisPlan:
        """Make `quotas[i]` children of base i."""
        voters = np.full((len(self.parents), self.voters.shape[1]), -1)
        voters[self.bases] = self.voters
        return SynthesisPlan(self.parents, self._births(quotas, rng), voters)

    def _births(self, quotas: Ints, rng: np.random.Generator) -> Iterator[SampleBatch]:
        choices = self.partners.shape[1]
        reach = None if self.reach is None else np.broadcast_to(self.reach, self.partners.shape).ravel()
        for line in repeated(quotas):
            seat = line * choices + rng.integers(choices, size=len(line))
            # A float32 gap is far enough below 1 that float64 rounding cannot pass the partner.
            gap = rng.random(len(line), np.float32).astype(np.float64)
            yield SampleBatch(self.bases[line], self.partners.take(seat), gap if reach is None else gap * reach[seat])


def even_quotas(count: int, bases: int, rng: np.random.Generator) -> Ints:
    """Share out `count` evenly, and what is left over by lot."""
    quotas = np.full(bases, count // bases)
    quotas[rng.permutation(bases)[: count % bases]] += 1
    return quotas


def repeated(quotas: Ints) -> Iterator[Ints]:
    """Yield each i `quotas[i]` times, in batches."""
    ends = np.cumsum(quotas)
    for span in spans(int(ends[-1]), constants.DRAW_ROWS):
        first, last = np.searchsorted(ends, [span.start, span.stop - 1], side="right")
        stops = np.minimum(ends[first : last + 1], span.stop)
        yield np.repeat(np.arange(first, last + 1), stops - np.append(span.start, stops[:-1]))
