"""ML-ROS: random over-sampling of minority labels."""

from __future__ import annotations

from collections import deque

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._engine.targets.label_sets import mean_imbalance
from polars_imb._samplers.multilabel._common import minority_rows
from polars_imb._samplers.over._common import Copies
from polars_imb._utils import constants
from polars_imb._utils.arrays import Mask, spans
from polars_imb._utils.progress import steps


def multilabel_over(dataset: Dataset, _: Mask, *, fraction: float) -> Plan:
    """Copy a random row of each minority label in turn, until all have reached MeanIR or the budget is spent."""
    if (found := minority_rows(dataset)) is None:
        return Plan()
    (rows, before, places), bases = found, list[int]()
    sets, mean, counts = dataset.target[rows.position], mean_imbalance(before), before.tolist()
    commonest, turns, rng = max(counts), deque(places), dataset.rng()
    for span in steps(spans(round(fraction * dataset.height), constants.MAX_DRAW_ROWS), "copying"):
        for draw in rng.random(span.stop - span.start).tolist():
            while turns and commonest / counts[turns[0]] <= mean:
                turns.popleft()
            if not turns:
                break
            of_label = places[turns[0]]
            turns.rotate(-1)
            bases.append(int(of_label[int(draw * len(of_label))]))
            for label in sets.of_row(bases[-1]).tolist():
                counts[label] += 1
                commonest = max(commonest, counts[label])
        if not turns:
            break
    return Plan(new_rows=[Copies(rows.position, len(bases), dataset.key(), np.array(bases))] if bases else ())
