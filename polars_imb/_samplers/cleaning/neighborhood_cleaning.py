"""The neighbourhood cleaning rule: Laurikkala, 2001."""

from __future__ import annotations

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.cleaning._editing import Editor, outvoted
from polars_imb._utils.arrays import Mask


def neighborhood_cleaning(dataset: Dataset, droppable: Mask, *, k: int, threshold: float) -> Plan:
    """Apply Wilson's editing, and also drop the neighbours that outvote a row of a protected class."""
    editor = Editor(dataset, droppable, k)
    editor.edit(k, "majority")
    if not droppable.all():
        protected = dataset.rows(~droppable)
        found = dataset.kneighbors(protected, editor.k, own_class_first=True)
        misclassified = outvoted(protected.code, found.code, "majority")
        # A class gives way only if it is not too small beside the one that it misleads.
        large = dataset.counts[found.code] >= threshold * dataset.counts[protected.code][:, None]
        misleading = misclassified[:, None] & large & droppable[found.code]
        editor.drop(found.row[misleading], found.code[misleading])
    return editor.plan()
