"""ML-RUS: random under-sampling of the rows without a minority label."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.draws import sample_ranks
from polars_imb._engine.plan import Plan
from polars_imb._samplers.multilabel._common import NO_MINORITY
from polars_imb._utils.arrays import Mask


def multilabel_under(dataset: Dataset, _: Mask, *, fraction: float) -> Plan:
    if 1 not in dataset.labels:
        dataset.warn(0, NO_MINORITY)
        return Plan()
    budget = round(fraction * dataset.height)
    common = dataset.rows(np.array(dataset.labels) == 0).position if 0 in dataset.labels else np.empty(0, np.int64)
    if len(common) < budget:
        dataset.warn(
            0, "has too few rows without a minority label to drop `fraction` of all rows, so all of those were dropped"
        )
    return Plan(common[sample_ranks(len(common), min(budget, len(common)), dataset.rng())])
