"""One-sided selection: Kubat and Matwin, 1997."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset, HeldData
from polars_imb._core.plan import Plan, cleaned
from polars_imb._samplers.cleaning._condensing import PrototypeSet
from polars_imb._samplers.cleaning.tomek_links import linked_rows
from polars_imb._utils.arrays import Mask


def one_sided_selection(data: Dataset, droppable: Mask) -> Plan:
    """Keep the first store and all the rows that it misclassifies; then drop the Tomek links among them."""
    store = PrototypeSet(data, droppable)
    store.kept[store.misclassified(store.outside())] = True
    kept = store.rows[store.kept]
    linked, _ = linked_rows(HeldData(kept.renumbered(), data.labels, data.metric, data.rng))
    store.kept[kept.position[linked]] = False
    dropped = np.flatnonzero(~store.kept)
    return cleaned(data, droppable, dropped, store.rows.label[dropped])
