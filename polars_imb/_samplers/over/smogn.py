"""SMOGN: Branco, Torgo and Ribeiro, 2017. Without noise, SMOTER: Torgo, Ribeiro, Pfahringer and Branco, 2013."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.draws import sample_ranks
from polars_imb._engine.plan import Plan, SampleBatch, SynthesisPlan
from polars_imb._neighbors.distance import Distance
from polars_imb._samplers.over._common import Interpolation, NeighborGraph, Noise
from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans
from polars_imb._utils.threads import in_parallel


def smogn(dataset: Dataset, needs: Ints, *, k: int, noise: float) -> Plan:
    """SMOTE within each rare range, but with Gaussian noise in place of a step to a neighbour that is far away."""
    plans: list[SynthesisPlan] = []
    for code, rows in dataset.by_class(needs > 0):
        steps = NeighborGraph.of(dataset, rows, k).evenly(needs[code], dataset.key(code))
        if noise == 0:
            plans.append(steps)
            continue
        reach = _median_distances(dataset.distance, rows.points, dataset.rng(code, 0, 0)) / 2
        safe = _distances(dataset.distance, rows.points, steps.graph.neighbors) < reach[:, None]
        spread, gaussian = np.minimum(reach, noise), Noise.of(dataset.numbers(rows))
        plans.append(_StepsOrNoise(steps.parents, steps.count, steps.key, steps, safe, spread, gaussian))
    return Plan(new_rows=plans)


@dataclass(frozen=True)
class _StepsOrNoise(SynthesisPlan):
    """Each parent has `safe` neighbours to step to, and a `spread` of noise, in standard deviations."""

    steps: Interpolation
    safe: Mask
    spread: Floats
    noise: Noise

    def draw(self, rows: slice, rng: np.random.Generator) -> SampleBatch:
        line, slot, (base, neighbor, gap, _) = self.steps.choose(rows, rng)
        assert neighbor is not None
        assert gap is not None
        far, columns = np.flatnonzero(~self.safe[line, slot]), len(self.noise.widths)
        neighbor[far], gap[far] = base[far], 0
        shift = np.zeros((len(base), columns), order="F")
        shift[far] = self.noise.scaled(
            rng.standard_normal((len(far), columns)) * self.spread[base[far], None], base[far]
        )
        return SampleBatch(base, neighbor, gap, shift)

    def voters(self) -> Ints:
        return self.steps.voters()


def _distances(distance: Distance, points: Floats, others: Ints) -> Floats:
    """From each point to those in its line of `others`."""

    def measure(span: slice) -> Floats:
        return distance.true_length(distance.between(points[span, None], points[others[span]]))

    size = max(1, tuning.DISTANCE_CELLS // (others.shape[1] * points.shape[1]))
    return np.concatenate(in_parallel(measure, spans(len(points), size), "measuring"))


def _median_distances(distance: Distance, points: Floats, rng: np.random.Generator) -> Floats:
    """From each point to the others, or in a large range to a sample of them."""
    count = len(points)
    size = min(count - 1, max(constants.MEDIAN_PAIRS // count, constants.MIN_MEDIAN_ROWS))
    if not size:
        return np.zeros(1)
    others = (np.arange(count)[:, None] + 1 + sample_ranks(count - 1, size, rng)) % count
    return np.asarray(np.median(_distances(distance, points, others), axis=1))
