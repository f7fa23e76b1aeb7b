"""
Exact nearest-neighbour search on NumPy arrays.

A backend (tree, blocked products or exhaustive) only nominates pairs that might be near.
`Distance.between` then decides in float64, and position breaks ties, so the answer never depends
on the backend, the blocks or the threads.
"""

from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.farthest import farthest
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.neighbor_classes import juries
from polars_imb._neighbors.rows import Neighbors, Rows
from polars_imb._neighbors.search import indexes_at_once, nearest, nearest_others, neighbor_positions

__all__ = [
    "Distance",
    "Index",
    "Neighbors",
    "Rows",
    "farthest",
    "indexes_at_once",
    "juries",
    "nearest",
    "nearest_others",
    "neighbor_positions",
]
