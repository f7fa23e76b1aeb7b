"""The neighbourhood cleaning rule: Laurikkala, 2001."""

from __future__ import annotations

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan
from polars_imb._neighbors import nearest_others
from polars_imb._samplers.cleaning._editing import Editor, outvoted
from polars_imb._utils.arrays import Mask


def neighborhood_cleaning(data: Dataset, droppable: Mask, *, k: int, threshold: float) -> Plan:
    """Apply Wilson's editing, and also drop the neighbours that outvote a row of a protected class."""
    editor = Editor(data, droppable, k)
    editor.edit(k, "majority")
    protected = editor.rows[~droppable[editor.rows.label]]
    if len(protected):
        found = nearest_others(data.metric, [editor.index], protected, k, own_class_first=True)
        misled = outvoted(protected.label, found.label, "majority")
        # A class gives way only if it is not too small beside the one that it misleads.
        large = data.counts[found.label] >= threshold * data.counts[protected.label][:, None]
        editor.alive[found.position[misled[:, None] & large & droppable[found.label]]] = False
    return editor.plan()
