"""One-sided selection: Kubat and Matwin, 1997."""

from __future__ import annotations

import numpy as np

from polars_imb._arrays import Mask
from polars_imb._samplers.data import Data, HeldData
from polars_imb._samplers.plan import Plan, cleaned
from polars_imb._samplers.store import Store
from polars_imb._samplers.tomek_links import linked_rows


def one_sided_selection(data: Data, droppable: Mask) -> Plan:
    """Keep the first store and all the rows that it misclassifies; then drop the Tomek links among them."""
    store = Store(data, droppable)
    store.kept[store.misclassified(store.outside())] = True
    kept = store.rows[store.kept]
    linked, _ = linked_rows(HeldData(kept.renumbered(), data.labels, data.metric, data.rng))
    store.kept[kept.position[linked]] = False
    dropped = np.flatnonzero(~store.kept)
    return cleaned(data, droppable, dropped, store.rows.label[dropped])
