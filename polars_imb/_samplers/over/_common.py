"""What the over-samplers share: rows drawn from a class, and rows drawn between its neighbours."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from polars_imb._engine.dataset import Dataset, neighbor_count
from polars_imb._engine.draws import Key, generator
from polars_imb._engine.plan import SampleBatch, SynthesisPlan
from polars_imb._neighbors.rows import Rows, without_own
from polars_imb._utils.arrays import Floats, Ints, Mask

SINGLE_ROW = "has a single row, which is copied"


@dataclass(frozen=True)
class Noise:
    """
    Gaussian noise for some parents, in proportion to each numeric column's standard deviation among them.

    A value that most of them share, such as an area of 0, is a state and not a measurement, and gets none.
    """

    widths: Floats
    shared: dict[int, Mask]  # for each column that has such a value, the parents that hold it

    @staticmethod
    def of(numbers: Floats, factor: float = 1.0) -> Noise:
        deviations = (numbers - numbers[0]).std(axis=0, ddof=min(1, len(numbers) - 1))  # exactly 0 for a constant
        at_median = numbers == np.partition(numbers, len(numbers) // 2, axis=0)[len(numbers) // 2]
        columns = np.flatnonzero(2 * at_median.sum(axis=0) > len(numbers)).tolist()
        return Noise(factor * deviations, {column: at_median[:, column].copy() for column in columns})

    def draw(self, base: Ints, rng: np.random.Generator) -> Floats:
        return self.scaled(rng.standard_normal((len(self.widths), len(base))).T, base)

    def scaled(self, draws: Floats, base: Ints) -> Floats:
        """Turn standard normal draws for some parents into their noise, in place."""
        draws *= self.widths
        for column, parents in self.shared.items():
            draws[parents[base], column] = 0
        return draws


@dataclass(frozen=True)
class Bootstrap(SynthesisPlan):
    """Parents drawn uniformly, with replacement; with or without noise."""

    noise: Noise | None = None

    def draw(self, rows: slice, rng: np.random.Generator) -> SampleBatch:
        base = rng.integers(len(self.parents), size=rows.stop - rows.start, dtype=np.uint32)
        return SampleBatch(base, shift=None if self.noise is None else self.noise.draw(base, rng))


@dataclass(frozen=True)
class Copies(SynthesisPlan):
    """One copy of the parent at each place in `bases`."""

    bases: Ints

    def draw(self, rows: slice, rng: np.random.Generator) -> SampleBatch:
        return SampleBatch(self.bases[rows])


@dataclass(frozen=True)
class NeighborGraph:
    """
    Base rows, and for each the neighbours that new rows lie towards, both counted within `parents`.

    The first `k` neighbours are of the base row's class. A new row lies up to `reach` of the way to its
    neighbour, or away from it where that is negative; `reach` broadcasts against `neighbors`.
    """

    parents: Ints
    bases: Ints
    neighbors: Ints
    k: int
    reach: Floats | None = None

    @staticmethod
    def of(dataset: Dataset, class_rows: Rows, k: int, bases: Ints | None = None) -> NeighborGraph:
        """Pair some rows of one class, or all of them, with their k nearest rows in that class."""
        points = class_rows.points if bases is None else class_rows.points.take(bases, axis=0)
        bases = np.arange(len(class_rows)) if bases is None else bases
        if len(class_rows) == 1:
            dataset.warn(int(class_rows.code[0]), SINGLE_ROW)
            return NeighborGraph(class_rows.position, bases, bases[:, None], 1)
        k = neighbor_count("k", k, len(class_rows) - 1)
        neighbors = without_own(dataset.nearest(class_rows, points, k + 1).row, bases)
        return NeighborGraph(class_rows.position, bases, neighbors, k)

    def with_other_class(self, positions: Ints, reach: float) -> NeighborGraph:
        """Give each base one more neighbour, from outside the class."""
        return replace(
            self,
            parents=np.concatenate([self.parents, positions]),
            neighbors=np.column_stack([self.neighbors, len(self.parents) + np.arange(len(positions))]),
            reach=np.append(np.ones(self.k), reach),
        )

    def evenly(self, count: int, key: Key) -> Interpolation:
        """Plan `count` rows: as many from each base, and those left over by lot."""
        quotas = np.full(len(self.bases), count // len(self.bases))
        if left_over := count % len(self.bases):
            quotas[generator(*key, "lot").permutation(len(self.bases))[:left_over]] += 1
        return self.by_quota(quotas, key)

    def by_quota(self, quotas: Ints, key: Key) -> Interpolation:
        """Plan `quotas[i]` rows from base i."""
        ends = quotas.cumsum()
        return Interpolation(self.parents, int(ends[-1]), key, self, ends)


@dataclass(frozen=True)
class Interpolation(SynthesisPlan):
    """The rows from each base come together, up to its entry in `ends`."""

    graph: NeighborGraph
    ends: Ints

    def draw(self, rows: slice, rng: np.random.Generator) -> SampleBatch:
        return self.choose(rows, rng)[2]

    def choose(self, rows: slice, rng: np.random.Generator) -> tuple[Ints, Ints, SampleBatch]:
        """A batch, with the line and the slot in the graph that each of its rows came from."""
        first, last = self.ends.searchsorted([rows.start, rows.stop - 1], side="right").tolist()
        sizes = np.minimum(self.ends[first : last + 1], rows.stop)
        sizes[1:] -= sizes[:-1].copy()
        sizes[0] -= rows.start
        line, choices = np.arange(first, last + 1).repeat(sizes), self.graph.neighbors.shape[1]
        slot = rng.integers(choices, size=len(line))
        # A float32 gap is far enough below 1 that float64 rounding cannot pass the neighbour.
        gap = rng.random(len(line), np.float32).astype(np.float64)
        if self.graph.reach is not None:
            gap *= np.broadcast_to(self.graph.reach, self.graph.neighbors.shape)[line, slot]
        return line, slot, SampleBatch(self.graph.bases[line], self.graph.neighbors.take(line * choices + slot), gap)

    def voters(self) -> Ints:
        voters = np.full((len(self.parents), self.graph.k), -1)
        voters[self.graph.bases] = self.graph.neighbors[:, : self.graph.k]
        return voters


def plain_smote(dataset: Dataset, class_rows: Rows, count: int, k: int, reason: str) -> Interpolation:
    """The fallback for a class in which a variant finds nothing to work from."""
    code = int(class_rows.code[0])
    if len(class_rows) > 1:
        dataset.warn(code, f"{reason}, so plain SMOTE is used")
    return NeighborGraph.of(dataset, class_rows, k).evenly(count, dataset.key(code))
