"""Random over-sampling."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb import _constants as constants
from polars_imb._arrays import Ints, spans
from polars_imb._samplers.data import Data
from polars_imb._samplers.plan import Births, Brood, Plan


def random_over(data: Data, needs: Ints) -> Plan:
    """Add copies of rows drawn uniformly, with replacement, from their class."""
    classes = data.by_class(needs > 0)
    return Plan(broods=[Brood(kin.position, bootstrap(len(kin), needs[label], data.rng)) for label, kin in classes])


def bootstrap(parents: int, count: int, rng: np.random.Generator) -> Iterator[Births]:
    for span in spans(count, constants.DRAW_ROWS):
        yield Births(rng.integers(parents, size=span.stop - span.start, dtype=np.uint32))
