"""ROSE, the smoothed bootstrap: Menardi and Torelli, 2014."""

from __future__ import annotations

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.over._common import SINGLE_ROW, Bootstrap, Noise
from polars_imb._utils.arrays import Ints


def rose(dataset: Dataset, needs: Ints, *, shrinkage: float) -> Plan:
    """Draw rows at random and add Gaussian noise, as wide as Silverman's rule makes it for their class."""
    plans = []
    for code, class_rows in dataset.by_class(needs > 0):
        numbers = class_rows.points[:, : len(dataset.distance.weights)]
        n, d = numbers.shape
        if n == 1:
            dataset.warn(code, SINGLE_ROW)
        noise = Noise.of(numbers, shrinkage * (4 / ((d + 2) * n)) ** (1 / (d + 4)))
        plans.append(Bootstrap(class_rows.position, int(needs[code]), dataset.key(code), noise))
    return Plan(new_rows=plans)
