"""Random over-sampling."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan, SampleBatch, SynthesisPlan
from polars_imb._utils import constants
from polars_imb._utils.arrays import Ints, spans


def random_over(data: Dataset, needs: Ints) -> Plan:
    """Add copies of rows drawn uniformly, with replacement, from their class."""
    classes = data.by_class(needs > 0)
    return Plan(
        broods=[
            SynthesisPlan(class_rows.position, bootstrap(len(class_rows), needs[label], data.rng))
            for label, class_rows in classes
        ]
    )


def bootstrap(parents: int, count: int, rng: np.random.Generator) -> Iterator[SampleBatch]:
    for span in spans(count, constants.DRAW_ROWS):
        yield SampleBatch(rng.integers(parents, size=span.stop - span.start, dtype=np.uint32))
