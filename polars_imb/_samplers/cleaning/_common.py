"""What every cleaning method ends with."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._utils.arrays import Ints, Mask


def cleaned(dataset: Dataset, droppable: Mask, positions: Ints, codes: Ints) -> Plan:
    """Drop those of these distinct rows that may go, unless that would empty their class."""
    emptied = droppable & (np.bincount(codes, minlength=len(dataset.counts)) == dataset.counts)
    for code in np.flatnonzero(emptied).tolist():
        dataset.warn(code, "would lose every row, and is left whole")
    return Plan(positions[(droppable & ~emptied)[codes]])
