"""ROSE, the smoothed bootstrap: Menardi and Torelli, 2014."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb import _constants as constants
from polars_imb._arrays import Floats, Ints, spans
from polars_imb._samplers.data import Data
from polars_imb._samplers.family import SINGLE_ROW
from polars_imb._samplers.plan import Births, Brood, Plan
from polars_imb._samplers.random_over import bootstrap


def rose(data: Data, needs: Ints, *, shrinkage: float) -> Plan:
    """Draw rows at random and add Gaussian noise, as wide as Silverman's rule makes it for their class."""
    broods = []
    for label, kin in data.by_class(needs > 0):
        numbers = kin.points[:, : len(data.metric.weights)]
        n, d = numbers.shape
        if n == 1:
            data.warn(label, SINGLE_ROW)
        spread = (numbers - numbers[0]).std(axis=0, ddof=min(1, n - 1))  # exactly 0 for a constant
        bandwidth = shrinkage * (4 / ((d + 2) * n)) ** (1 / (d + 4)) * spread
        broods.append(Brood(kin.position, _smoothed(n, needs[label], bandwidth, data.rng)))
    return Plan(broods=broods)


def _smoothed(parents: int, count: int, bandwidth: Floats, rng: np.random.Generator) -> Iterator[Births]:
    for births in bootstrap(parents, count, rng):
        for span in spans(len(births.base), max(1, constants.NOISE_CELLS // max(1, len(bandwidth)))):
            noise = rng.standard_normal((len(bandwidth), span.stop - span.start))
            noise *= bandwidth[:, None]
            yield Births(births.base[span], shift=noise.T)
