"""One-sided selection: Kubat and Matwin, 1997."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._neighbors.rows import Rows
from polars_imb._samplers.cleaning._common import cleaned
from polars_imb._samplers.cleaning._condensing import PrototypeSet
from polars_imb._samplers.cleaning.tomek_links import linked_rows
from polars_imb._utils.arrays import Mask


def one_sided_selection(dataset: Dataset, droppable: Mask) -> Plan:
    """Keep the first prototypes and all the rows that they misclassify; then drop the Tomek links among those."""
    prototypes = PrototypeSet(dataset, droppable)
    kept, rows = prototypes.kept, prototypes.rows
    kept[prototypes.misclassified(prototypes.outside())] = True
    places = np.flatnonzero(kept)
    subset = dataset.index(Rows(places, rows.code[places], rows.points.take(places, axis=0)))
    ends = subset.rows[subset.rows.code != np.bincount(subset.rows.code).argmax()]
    linked, _ = linked_rows(ends, subset.own_neighbors, lambda positions: subset.rows[places.searchsorted(positions)])
    kept[linked] = False
    return cleaned(dataset, droppable, rows.position[~kept], rows.code[~kept])
