"""ROSE, the smoothed bootstrap: Menardi and Torelli, 2014."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan, SampleBatch, SynthesisPlan
from polars_imb._samplers.over._common import SINGLE_ROW
from polars_imb._samplers.over.random_over import bootstrap
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, spans


def rose(data: Dataset, needs: Ints, *, shrinkage: float) -> Plan:
    """Draw rows at random and add Gaussian noise, as wide as Silverman's rule makes it for their class."""
    broods = []
    for label, class_rows in data.by_class(needs > 0):
        numbers = class_rows.points[:, : len(data.metric.weights)]
        n, d = numbers.shape
        if n == 1:
            data.warn(label, SINGLE_ROW)
        spread = (numbers - numbers[0]).std(axis=0, ddof=min(1, n - 1))  # exactly 0 for a constant
        bandwidth = shrinkage * (4 / ((d + 2) * n)) ** (1 / (d + 4)) * spread
        broods.append(SynthesisPlan(class_rows.position, _smoothed(n, needs[label], bandwidth, data.rng)))
    return Plan(broods=broods)


def _smoothed(parents: int, count: int, bandwidth: Floats, rng: np.random.Generator) -> Iterator[SampleBatch]:
    for births in bootstrap(parents, count, rng):
        for span in spans(len(births.base), max(1, constants.NOISE_CELLS // max(1, len(bandwidth)))):
            noise = rng.standard_normal((len(bandwidth), span.stop - span.start))
            noise *= bandwidth[:, None]
            yield SampleBatch(births.base[span], shift=noise.T)
