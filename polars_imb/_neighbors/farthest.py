"""Distances to the farthest rows, a block at a time."""

from __future__ import annotations

import numpy as np

from polars_imb._neighbors.backends.gemm import GemmSearch
from polars_imb._neighbors.distance import Distance, SearchCoordinates
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, spans
from polars_imb._utils.threads import in_parallel


def farthest(metric: Distance, references: Floats, queries: Floats, k: int) -> Floats:
    """Each query's distances to its k farthest references, ascending."""
    k = min(k, len(references))
    # The farthest pairs are large beside any rounding error, so float64 scores can rank them.
    products = GemmSearch(SearchCoordinates(metric, references), references, np.float64) if metric.power == 2 else None

    def batch(span: slice) -> Floats:
        part = queries[span]
        if products is None:
            scores = metric.between(part[:, None], references)
        else:
            scores = products.queries(part).scores(products.references)
        far = references[np.argpartition(scores, -k, axis=1)[:, -k:]]
        return np.sort(metric.between(part[:, None], far), axis=1)

    size = max(1, tuning.SCORE_CELLS // (references.size if products is None else len(references)))
    return np.concatenate(in_parallel(batch, spans(len(queries), size), "searching"))
