"""The condensed nearest neighbour rule: Hart, 1968."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.cleaning._condensing import PrototypeSet
from polars_imb._utils import constants
from polars_imb._utils.arrays import Ints, Mask, spans
from polars_imb._utils.progress import steps


def condensed_nn(dataset: Dataset, droppable: Mask) -> Plan:
    """Make misclassified rows prototypes, one at a time, until those classify all the others rightly."""
    prototypes = PrototypeSet(dataset, droppable)
    while len(wrong := prototypes.misclassified(prototypes.outside())):
        added = _one_pass(prototypes, wrong)
        prototypes.compare(prototypes.outside(), added)
    return Plan(prototypes.rows.position[~prototypes.kept])


def _one_pass(prototypes: PrototypeSet, wrong: Ints) -> Ints:
    """Add each of these rows that is still misclassified when its turn comes, and return those added."""
    added: list[int] = []
    for span in steps(spans(len(wrong), constants.CONDENSE_ROWS), "condensing"):
        prototypes.compare(wrong[span], np.array(added, np.int64))
        waiting = prototypes.misclassified(wrong[span])
        while len(waiting):
            added.append(int(waiting[0]))
            prototypes.add(added[-1], waiting[1:])
            waiting = prototypes.misclassified(waiting[1:])
    return np.array(added)
