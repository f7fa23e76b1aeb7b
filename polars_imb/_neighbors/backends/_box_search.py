"""
Walks a `BoxTree` in float32.

Near queries go through the tree together, so that each leaf is used by all of them while it is in the cache.
Distances here are squared if `power` is 2.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from polars_imb._neighbors.backends._box_tree import FANOUT, LEAF, BoxTree
from polars_imb._neighbors.backends._vectors import (
    differs,
    lanes_at_most,
    least,
    load,
    lowest_bit,
    maximum,
    minimum,
    store,
    struck_out,
    zeros,
)
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.jit import inline, kernel

TILE = 64  # queries that walk together
_EARLY_COLUMN = 7  # after which a leaf may be too far already, as the widest axes come first

_DONE = -1.0  # the limit of a query that needs nothing more


class Search(NamedTuple):
    """What a batch of queries asks for, and what it has found: arrays with a line for each query."""

    queries: Floats
    slack: Floats  # the most that rounding can add to a length from the query,
    growth: float  # and the factor by which it can stretch one
    k: int
    limit: Floats  # points beyond this cannot matter; it shrinks as nearer ones are found
    enough: Floats  # once k points are within this, any nearer ones need not be found
    distance: Floats  # (query, slot), ascending, and NaN where it is not filled
    point: Ints
    filled: Ints
    overflow: Ints  # how many more points may find no slot; below 0, the query was given up


def home_leaves(tree: BoxTree, queries: Floats) -> Ints:
    """The leaf that each query would have been put in."""
    homes = np.zeros(len(queries), np.uint32)
    _descend(tree.split_column, tree.split_value, queries, homes)
    return homes


@kernel
def _descend(columns: Ints, values: Floats, queries: Floats, homes: Ints) -> None:
    for start in range(0, len(queries), TILE):  # level by level, so that the queries' loads overlap
        half = np.uint32(len(columns) // 2)
        while half:
            for query in range(np.uint64(start), np.uint64(min(start + TILE, len(queries)))):
                right = homes[query] + half
                homes[query] += half * np.uint32(queries[query, columns[right]] >= values[right])  # without a branch
            half = np.uint32(half >> 1)


class _Path(NamedTuple):
    """For the node that is open at each level: its number, its queries, and their bounds on its children."""

    node: Ints
    active: Ints  # (level + 1, TILE); line 0 has those of a leaf
    actives: Ints
    bounds: Floats  # (level, TILE, FANOUT)
    priority: Floats  # (level, FANOUT): the sum of the bounds, or infinity for a child that needs no visit


def walk(tree: BoxTree, search: Search, power: float) -> int:
    """Fill in the search. Give the work done, in leaves and nodes measured."""
    levels = len(tree.children)
    counters = np.empty(levels, np.int64), np.empty((levels + 1, TILE), np.int64), np.empty(levels + 1, np.int64)
    path = _Path(*counters, np.empty((levels, TILE, FANOUT), np.float32), np.empty((levels, FANOUT), np.float32))
    return _walker(power)(tree, search, home_leaves(tree, search.queries), path)


@cache
def _walker(power: float) -> Callable[[BoxTree, Search, Ints, _Path], int]:
    """A kernel for each power: a choice among them inside the loops would push the sums out of the registers."""

    def walk_at_power(tree: BoxTree, search: Search, homes: Ints, path: _Path) -> int:
        return _walk(tree, search, homes, path, power)

    return kernel(walk_at_power, f"_{power:g}")


@inline
def _walk(tree: BoxTree, search: Search, homes: Ints, path: _Path, power: float) -> int:
    levels, work = len(tree.children), len(homes)
    zero: Any = np.int64(0)  # a literal would have each part compiled once more, for it alone
    for start in range(0, len(homes), TILE):
        level, kept = levels - 1, zero
        for query in range(start, min(start + TILE, len(homes))):
            _scan_leaf(tree, search, zero + homes[query], query, power)  # for a good limit from the start
            path.active[levels, kept] = query
            kept += search.limit[query] >= 0
        _open_node(tree, search, path, level, zero, kept, power)
        while level < levels:
            lane = _next_child(path, level)
            if lane < 0:
                level += 1
                continue
            child, kept = path.node[level] * FANOUT + lane, zero
            for place in range(path.actives[level + 1]):
                query = path.active[level + 1, place]
                path.active[level, kept] = query
                kept += path.bounds[level, place, lane] <= search.limit[query]
            work += kept
            if level == 0:
                for place in range(kept):
                    if homes[path.active[0, place]] != child:
                        _scan_leaf(tree, search, child, path.active[0, place], power)
            elif kept:
                level -= 1
                _open_node(tree, search, path, level, child, kept, power)
    return work


def found_pairs(search: Search) -> tuple[Ints, Ints, Ints]:
    """The pairs within the final limits; and the queries that had too few slots for theirs, and are left out."""
    within = search.distance <= search.limit[:, None]
    crowded = np.flatnonzero(within[:, -1] | (search.overflow < 0))
    within[crowded] = False
    cells = np.flatnonzero(within)
    return cells // within.shape[1], search.point.take(cells).astype(np.int64), crowded


@inline
def _added(total: Any, gap: Any, power: float) -> Any:
    if power == 2:
        return total + gap * gap
    size = maximum(gap, gap * -1)
    return total + size if power == 1 else maximum(total, size)


@inline
def _open_node(tree: BoxTree, search: Search, path: _Path, level: int, node: int, queries: int, power: float) -> None:
    """Bound the distance from each of a node's queries to each of its children."""
    width = search.queries.shape[1]
    first, priority, wanted = (tree.first_node[level] + node) * width, zeros(FANOUT), 0
    for place in range(queries):
        query, total = path.active[level + 1, place], zeros(FANOUT)
        for column in range(width):
            value = search.queries[query, column]
            below, above = (
                load(tree.low, first + column, FANOUT) - value,
                load(tree.high, first + column, FANOUT) - value,
            )
            gap = maximum(maximum(below, above * -1), 0)
            total = _added(total, gap if column < tree.numeric else minimum(gap, 1), power)
        store(path.bounds, level * TILE + place, total)
        priority = priority + total * (1 / TILE)
        wanted |= lanes_at_most(total, search.limit[query])
    store(path.priority, level, priority)
    children = tree.children[level] - node * FANOUT
    for lane in range(FANOUT):
        needed = (wanted >> lane & 1) & (lane < children)
        path.priority[level, lane] = path.priority[level, lane] if needed else np.inf
    path.node[level], path.actives[level + 1] = node, queries


@inline
def _next_child(path: _Path, level: int) -> int:
    priority = load(path.priority, level, FANOUT)
    lowest = least(priority)
    if lowest == np.inf:
        return -1
    lane: int = lowest_bit(lanes_at_most(priority, lowest))
    path.priority[level, lane] = np.inf
    return lane


@inline
def _scan_leaf(tree: BoxTree, search: Search, leaf: int, query: int, power: float) -> None:
    width, total = search.queries.shape[1], zeros(LEAF)
    for column in range(tree.numeric):
        gap = load(tree.leaves, leaf * width + column, LEAF) - search.queries[query, column]
        total = _added(total, gap, power)
        if column == _EARLY_COLUMN and least(total) > search.limit[query]:
            return
    for column in range(tree.numeric, width):
        mismatch = differs(load(tree.leaves, leaf * width + column, LEAF), search.queries[query, column])
        total = maximum(total, mismatch) if power == np.inf else total + mismatch
    lowest = least(total)
    while lowest <= search.limit[query] and lowest < np.inf:  # nearest first, so that few are inserted in vain
        lanes = lanes_at_most(total, lowest)
        while lanes:
            point = tree.points[leaf, lowest_bit(lanes)]
            if point >= 0:
                _insert(search, query, lowest, point, power)
            lanes &= lanes - 1
        total = struck_out(total, lowest)
        lowest = least(total)


@inline
def _insert(search: Search, query: int, total: Any, found: int, power: float) -> None:
    distance, point, k = search.distance, search.point, search.k
    slot = search.filled[query]
    if slot < distance.shape[1]:
        search.filled[query] += 1
    elif total < distance[query, slot - 1]:
        slot -= 1
    else:
        search.overflow[query] -= 1
        if search.overflow[query] < 0:  # so that a crowd of ties costs each of its points little
            search.limit[query] = _DONE
        return
    while slot and (distance[query, slot - 1], point[query, slot - 1]) > (total, found):
        distance[query, slot], point[query, slot] = distance[query, slot - 1], point[query, slot - 1]
        slot -= 1
    distance[query, slot], point[query, slot] = total, found
    if slot < k <= search.filled[query]:
        kth = distance[query, k - 1]
        length = ((np.sqrt(kth) if power == 2 else kth) + 2 * search.slack[query]) * search.growth**2
        widened = length * length if power == 2 else length
        search.limit[query] = _DONE if kth < search.enough[query] else min(search.limit[query], widened)
