"""Edited nearest neighbours: Wilson, 1972; repeated: Tomek, 1976."""

from __future__ import annotations

import itertools

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.cleaning._editing import Editor, Vote
from polars_imb._utils.arrays import Mask
from polars_imb._utils.progress import steps


def edited_nn(dataset: Dataset, droppable: Mask, *, k: int, vote: Vote, repeat: bool) -> Plan:
    """Drop the rows that their k neighbours reject: once, or until none is rejected."""
    editor = Editor(dataset, droppable, k)
    for _ in steps(itertools.count(), "editing"):
        if not (editor.edit(k, vote) and repeat):
            break
    return editor.plan()
