"""
Builds the tree that the compiled search walks.

Points are split on the column of greatest spread, down to leaves of `LEAF` points. A node holds the tight bounding
boxes of `FANOUT` leaves or nodes. Both are stored column by column, so that one vector pass measures them all.
A category is a column of level numbers whose differences are capped at 1, so any number of levels can be pruned.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from polars_imb._neighbors.coordinates import centre_of
from polars_imb._neighbors.distance import Distance
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.jit import inline, kernel
from polars_imb._utils.threads import even_spans, in_parallel, thread_count

LEAF, FANOUT = 64, 16
LARGEST = 1e17  # the squares of larger coordinates, summed, would overflow a float32

_LINE_BYTES = 64
_SPREAD_PAIRS = 48
_AXES_ROWS = 256
_FIRST_LEVEL_SLOTS = 1024


class BoxTree(NamedTuple):
    leaves: Floats  # (leaf, column, LEAF)
    points: Ints  # (leaf, LEAF), with -1 for the padding of the last leaf
    low: Floats  # (node, column, FANOUT), level after level from the leaves up
    high: Floats
    first_node: Ints  # of each level
    children: Ints  # the leaves or nodes below each level
    split_column: Ints  # by the first leaf to the right of the split
    split_value: Floats
    numeric: int  # the columns before the categories


class Encoding(NamedTuple):
    """From points to float32 coordinates."""

    centre: Floats
    axes: Floats  # (coordinate, column): the scales, and any rotation
    codes: Floats  # (category, slot): open-addressed tables, with -1 for a free slot
    levels: Floats  # the level number in each slot


def fit_encoding(distance: Distance, points: Floats) -> Encoding:
    numeric, slots = len(distance.weights), _FIRST_LEVEL_SLOTS
    centre, axes = centre_of(points[:, :numeric]), _axes(distance, points[:, :numeric])
    while True:
        shape = (points.shape[1] - numeric, slots)
        encoding = Encoding(centre, axes, np.full(shape, -1.0), np.full(shape, -1, np.float32))
        if _number_levels(points, encoding, np.zeros(shape[0], np.int64)):
            return encoding
        slots *= 8


def _axes(distance: Distance, numbers: Floats) -> Floats:
    """A rotation keeps Euclidean distances, and correlated columns have tighter boxes along their principal axes."""
    if distance.power != 2:
        return np.diag(distance.scales)
    sample = numbers[:: len(numbers) // _AXES_ROWS + 1]
    sample = (sample - sample.mean(axis=0)) * distance.scales
    sample /= np.abs(sample).max(initial=0) or 1
    return np.ascontiguousarray(np.linalg.eigh(np.einsum("ij,ik->jk", sample, sample))[1].T[::-1] * distance.scales)


def encode(points: Floats, encoding: Encoding) -> Floats:
    coordinates = np.empty(points.shape, np.float32)
    in_parallel(
        lambda span: _encode(points[span], encoding, coordinates[span]),
        even_spans(len(points), max(1, tuning.ENCODE_CELLS // points.shape[1])),
        "indexing",
    )
    return coordinates


def build(coordinates: Floats, numeric: int) -> BoxTree:
    size, width = coordinates.shape
    children = [math.ceil(size / LEAF)]
    while children[-1] > FANOUT:
        children.append(math.ceil(children[-1] / FANOUT))
    first_node = np.cumsum([0, *children[1:], 1])
    leaves = 1 << (children[0] - 1).bit_length()
    boxes = (int(first_node[-1]), width, FANOUT)
    tree = BoxTree(
        _aligned((children[0], width, LEAF), 0),
        np.empty((children[0], LEAF), np.int32),
        _aligned(boxes, LARGEST),
        _aligned(boxes, -LARGEST),
        first_node,
        np.array(children),
        np.zeros(leaves, np.uint32),
        np.full(leaves, np.inf, np.float32),
        numeric,
    )
    order = np.arange(size, dtype=np.uint64)
    # The top splits are made a level at a time, until there are subtrees enough to share out.
    task_leaves = max(tuning.MIN_BUILD_LEAVES, min(tuning.MAX_BUILD_LEAVES, leaves // (4 * thread_count())))
    while leaves > task_leaves:
        in_parallel(partial(_split, coordinates, order, tree, leaves), range(0, children[0], leaves), "indexing")
        leaves //= 2
    in_parallel(partial(_build_subtree, coordinates, order, tree, leaves), range(0, children[0], leaves), "indexing")
    _join_boxes(tree)
    return tree


def _aligned(shape: tuple[int, ...], value: float) -> Floats:
    """A float32 array in which no vector straddles two cache lines."""
    size = math.prod(shape)
    memory = (
        np.full(size + _LINE_BYTES // 4, value, np.float32) if value else np.empty(size + _LINE_BYTES // 4, np.float32)
    )
    start = -memory.ctypes.data % _LINE_BYTES // 4
    return memory[start : start + size].reshape(shape)


@inline
def _slot(codes: Floats, category: int, code: float) -> int:
    """Where a level is, or would go. Its code is a hash already."""
    last: int = codes.shape[1] - 1
    slot = int(code * codes.shape[1]) & last
    while codes[category, slot] != code and codes[category, slot] >= 0:
        slot = (slot + 1) & last
    return slot


@kernel
def _number_levels(points: Floats, encoding: Encoding, found: Ints) -> bool:
    """Fill the tables and count the levels `found`, or say that they are too small."""
    codes, levels, numeric = encoding.codes, encoding.levels, len(encoding.centre)
    for row in range(len(points) if len(codes) else 0):
        for category in range(len(codes)):
            slot = _slot(codes, category, points[row, numeric + category])
            if codes[category, slot] < 0:
                codes[category, slot], levels[category, slot] = points[row, numeric + category], found[category]
                found[category] += 1
                if 2 * found[category] > codes.shape[1]:
                    return False
    return True


@kernel
def _encode(points: Floats, encoding: Encoding, out: Floats) -> None:
    centre, axes, codes, levels = encoding
    for row in range(len(points)):
        for axis in range(len(centre)):
            value = 0.0
            for column in range(len(centre)):
                value += (points[row, column] - centre[column]) * axes[axis, column]
            out[row, axis] = min(max(value, -LARGEST), LARGEST)
        for category in range(len(codes)):
            column = len(centre) + category
            out[row, column] = levels[category, _slot(codes, category, points[row, column])]


@kernel
def _split(coordinates: Floats, order: Ints, tree: BoxTree, leaves: int, first: int) -> None:
    """Split the points of some leaves, a power of two of them, at the middle leaf. `order` has each in its low half."""
    start, middle, stop = first * LEAF, (first + leaves // 2) * LEAF, min((first + leaves) * LEAF, len(order))
    if middle >= stop:
        return
    column, bits = _widest_column(coordinates, order, tree.numeric, start, stop), coordinates.view(np.uint32)
    for place in range(start, stop):
        point = np.uint32(order[place])
        # A float's bits sort as it does once the sign is flipped, and the others too if it is negative.
        value = bits[point, column]
        key = np.uint32(value ^ (np.uint32(0xFFFFFFFF) if value >> 31 else np.uint32(0x80000000)))
        order[place] = np.uint64(key) << np.uint64(32) | np.uint64(point)
    _select(order, start, stop, middle)
    tree.split_column[middle // LEAF] = column
    tree.split_value[middle // LEAF] = coordinates[np.uint32(order[middle]), column]


@inline
def _widest_column(coordinates: Floats, order: Ints, numeric: int, start: int, stop: int) -> int:
    """By the squared differences of some pairs of points."""
    half = (stop - start) // 2
    widest, most = 0, np.float32(-1)
    for column in range(coordinates.shape[1]):
        spread, cap = np.float32(0), np.float32(np.inf if column < numeric else 1)
        for place in range(start, start + half, half // _SPREAD_PAIRS + 1):
            a, b = np.uint32(order[place]), np.uint32(order[place + half])
            spread += min(abs(coordinates[a, column] - coordinates[b, column]), cap) ** 2
        if spread > most:
            widest, most = column, spread
    return widest


@inline
def _select(keys: Ints, start: int, stop: int, nth: int) -> None:
    """Quickselect among distinct keys, by a partition that has no branch to mispredict."""
    turn = 0
    while stop - start > 1:
        turn += 1
        third = (stop - start) // 3
        offset = start + turn * 40503 % max(third, 1)
        a, b, c = offset, offset + third, offset + 2 * third
        a, b = (a, b) if keys[a] < keys[b] else (b, a)
        median = a if keys[c] < keys[a] else b if keys[c] > keys[b] else c
        pivot, keys[median] = keys[median], keys[stop - 1]
        below = np.uint64(start)
        for place in range(np.uint64(start), np.uint64(stop - 1)):
            key = keys[place]
            keys[place] = keys[below]
            keys[below] = key
            below += np.uint64(key < pivot)
        keys[stop - 1] = keys[below]
        keys[below] = pivot
        split: Any = np.int64(below)
        if split == nth:
            return
        start, stop = (split + 1, stop) if split < nth else (start, split)


@kernel
def _build_subtree(coordinates: Floats, order: Ints, tree: BoxTree, leaves: int, first: int) -> None:
    last, size = min(first + leaves, len(tree.leaves)), leaves
    while size > 1:
        for subtree in range(first, last, size):
            _split(coordinates, order, tree, size, subtree)
        size //= 2
    blocks, points = tree.leaves, tree.points
    for leaf in range(first, last):
        for lane in range(LEAF):
            point = np.uint32(order[min(leaf * LEAF + lane, len(order) - 1)])
            points[leaf, lane] = np.int32(point) if leaf * LEAF + lane < len(order) else -1
            for column in range(coordinates.shape[1]):
                blocks[leaf, column, lane] = coordinates[point, column]
        for column in range(coordinates.shape[1]):
            low = high = blocks[leaf, column, 0]
            for lane in range(LEAF):
                low, high = min(low, blocks[leaf, column, lane]), max(high, blocks[leaf, column, lane])
            tree.low[leaf // FANOUT, column, leaf % FANOUT] = low
            tree.high[leaf // FANOUT, column, leaf % FANOUT] = high


def _join_boxes(tree: BoxTree) -> None:
    for level in range(1, len(tree.children)):
        below, child = slice(*tree.first_node[level - 1 : level + 1]), np.arange(tree.children[level])
        node = tree.first_node[level] + child // FANOUT
        tree.low[node, :, child % FANOUT] = tree.low[below].min(axis=2)
        tree.high[node, :, child % FANOUT] = tree.high[below].max(axis=2)
