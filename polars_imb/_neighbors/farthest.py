"""Distances to the farthest rows, a block at a time."""

from __future__ import annotations

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.products import Products
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, spans
from polars_imb._utils.threads import in_parallel


def farthest(distance: Distance, references: Floats, queries: Floats, k: int) -> Floats:
    """Each query's distances to its k farthest references, ascending."""
    k = min(k, len(references))
    # The farthest pairs are large beside any rounding error, so float64 scores can rank them.
    products = Products(References(distance, references), np.float64) if distance.power == 2 else None

    def batch(span: slice) -> Floats:
        part = queries[span]
        if products is None:
            scores = distance.between(part[:, None], references)
        else:
            scores = products.factors(part, query=True).scores(products.references)
        far = references[np.argpartition(scores, -k, axis=1)[:, -k:]]
        return np.sort(distance.between(part[:, None], far), axis=1)

    size = max(1, tuning.SCORE_CELLS // (references.size if products is None else len(references)))
    return np.concatenate(in_parallel(batch, spans(len(queries), size), "searching", blas=True))
