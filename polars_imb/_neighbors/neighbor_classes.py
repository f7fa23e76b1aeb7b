"""The classes of a row's nearest neighbours, mostly without finding the neighbours."""

from __future__ import annotations

import numpy as np

from polars_imb._neighbors.backends.gemm import GemmSearch
from polars_imb._neighbors.backends.kdtree import KDTreeSearch
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.prefilter import screen_by_products, screen_by_tree
from polars_imb._neighbors.search import neighbor_positions
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints


def juries(index: Index, subjects: Ints, k: int, *, own_class_first: bool = False) -> Ints:
    """
    For each subject, k rows whose classes are those of its k nearest neighbours, in order.

    They are either those neighbours, or any k rows of the subject's class that are nearer than every
    row of another class. So a jury stays valid while rows are removed, until one of its own goes.
    The index must hold rows 0, 1, 2 and so on, more than k of them.
    """
    rows = index.rows
    jury, waiting = np.full((len(rows), k), -1), np.zeros(len(rows), bool)
    waiting[subjects] = True
    sizes, accused = np.bincount(rows.label), np.bincount(rows.label[subjects], minlength=int(rows.label.max()) + 1)
    # GemmSearch score all pairs with an enemy and about an eighth of the rest, while a tree's own screen
    # cuts its work to well under half.
    share = 2.5 * (1.125 - float(sizes @ accused) / len(subjects) / len(rows))
    backend = index.backend(rows.points[: len(subjects)], k, share=share)
    order = rows.position
    if isinstance(backend, KDTreeSearch):
        sites = index.sites
        order = backend.order if sites is None else sites.rows(backend.order, sites.size[backend.order])

    # A screen pays for a class with few enemies, unless duplicates have shrunk the full search already.
    if len(index.points) > max(tuning.PREFILTER_ROWS, len(rows) // 2):
        for label in np.flatnonzero(
            (accused > max(len(rows) // 4, tuning.PREFILTER_ROWS_PER_NEIGHBOR * k)) & (sizes < len(rows))
        ):
            friendly = rows.label == label
            if isinstance(backend, KDTreeSearch):
                screen_by_tree(index, order[friendly[order]], np.flatnonzero(~friendly), jury)
            elif isinstance(backend, GemmSearch):
                screen_by_products(index, np.flatnonzero(friendly), np.flatnonzero(~friendly), jury)
    doubtful = order[(waiting & (jury[:, -1] < 0))[order]]
    jury[doubtful] = neighbor_positions(index, doubtful, k, own_class_first=own_class_first)
    return jury.take(subjects, axis=0)
