"""The rows of each minority label."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.targets.label_sets import minority_labels
from polars_imb._neighbors.rows import Rows
from polars_imb._utils.arrays import Ints

NO_MINORITY = "is never rarer than the others, so nothing changes"


def minority_rows(dataset: Dataset) -> tuple[Rows, Ints, dict[int, Ints]] | None:
    """The rows with a minority label, every label's count, and each minority label's places among those rows."""
    if 1 not in dataset.labels:
        dataset.warn(0, NO_MINORITY)
        return None
    rows, counts = dataset.rows(np.array(dataset.labels) == 1), dataset.target[dataset.positions].counts
    places = dataset.target[rows.position].rows_by_label()
    return rows, counts, {label: places[label] for label in minority_labels(counts).tolist()}
