"""All k-NN editing: Tomek, 1976."""

from __future__ import annotations

from polars_imb._arrays import Mask
from polars_imb._samplers.data import Data
from polars_imb._samplers.editor import Editor, Vote
from polars_imb._samplers.plan import Plan


def all_knn(data: Data, droppable: Mask, *, k: int, vote: Vote) -> Plan:
    """Edit with 1 neighbour, edit what is left with 2, and so on up to k."""
    editor = Editor(data, droppable, k)
    for size in range(1, min(k, len(editor.rows)) + 1):
        editor.edit(size, vote)
    return editor.plan()
