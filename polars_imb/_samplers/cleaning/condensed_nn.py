"""The condensed nearest neighbour rule: Hart, 1968."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan
from polars_imb._samplers.cleaning._condensing import PrototypeSet
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints, Mask, spans
from polars_imb._utils.progress import steps


def condensed_nn(data: Dataset, droppable: Mask) -> Plan:
    """Move misclassified rows into the store, one at a time, until it classifies all the others rightly."""
    store = PrototypeSet(data, droppable)
    while len(wrong := store.misclassified(store.outside())):
        added = _one_pass(store, wrong)
        store.meet(store.outside(), added)
    return Plan(np.flatnonzero(~store.kept))


def _one_pass(store: PrototypeSet, wrong: Ints) -> Ints:
    """Add each of these rows that is still misclassified when its turn comes, and return those added."""
    added: list[int] = []
    for span in steps(spans(len(wrong), tuning.CONDENSE_ROWS), "condensing"):
        store.meet(wrong[span], np.array(added, np.int64))
        waiting = store.misclassified(wrong[span])
        while len(waiting):
            added.append(int(waiting[0]))
            store.add(added[-1], watching=waiting[1:])
            waiting = store.misclassified(waiting[1:])
    return np.array(added)
