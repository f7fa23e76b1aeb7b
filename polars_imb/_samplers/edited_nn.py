"""Edited nearest neighbours: Wilson, 1972; repeated: Tomek, 1976."""

from __future__ import annotations

import itertools

from polars_imb._arrays import Mask
from polars_imb._progress import steps
from polars_imb._samplers.data import Data
from polars_imb._samplers.editor import Editor, Vote
from polars_imb._samplers.plan import Plan


def edited_nn(data: Data, droppable: Mask, *, k: int, vote: Vote, repeat: bool) -> Plan:
    """Drop the rows that their k neighbours reject: once, or until none is rejected."""
    editor = Editor(data, droppable, k)
    for _ in steps(itertools.count(), "editing"):
        if not (editor.edit(k, vote) and repeat):
            break
    return editor.plan()
