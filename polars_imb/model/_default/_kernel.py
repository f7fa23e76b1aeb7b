"""The compiled scoring of trees. Importing this imports Numba."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_imb._utils.jit import exact_kernel

BLOCK_ROWS = 512  # The bins of a block stay in the cache while all the trees read them.

_u8, _u32, _index = np.uint8, np.uint32, np.uint64  # Unsigned indices spare Numba its check for negative ones.


@exact_kernel
def score(numbers: Any, keys: Any, layout: Any, ranks: Any, bins: Any, reached: Any, outputs: Any) -> None:
    """Fill in the `outputs`. `ranks`, `bins` and `reached` are scratch space for a block. See `Layout` for the rest."""
    cuts, cut_starts, line_sources, line_tables, line_starts, splits, split_starts, values, roots, first_trees = layout
    for start in range(0, outputs.shape[1], BLOCK_ROWS):
        rows = _index(min(BLOCK_ROWS, outputs.shape[1] - start))

        # Rank each number among its cuts, by a search without branches. Null ranks last.
        for column in range(len(numbers)):
            own, block, rank = cuts[cut_starts[column] : cut_starts[column + 1]], numbers[column, start:], ranks[column]
            for row in range(rows):
                rank[row] = 0
            step = _u32(len(own) >> 1)
            while step:
                for row in range(rows):
                    rank[row] += _u32(step * (own[_u32(rank[row] + step - _u32(1))] < block[row]))
                step = _u32(step >> 1)
            for row in range(rows):
                rank[row] = _u32(len(own)) if np.isnan(block[row]) else rank[row]
        for key in range(len(keys)):
            levels, rank = keys[key, start:], ranks[len(numbers) + key]
            for row in range(rows):
                rank[row] = levels[row]

        # Look up the bin of each model's column.
        for line in range(len(line_sources)):
            table, rank, binned = line_tables[line_starts[line] :], ranks[line_sources[line]], bins[line]
            for row in range(rows):
                binned[row] = table[rank[row]]

        # Pass the whole block through each split, parents first. LLVM makes vector code of the innermost loop.
        for output in range(len(outputs)):
            total = outputs[output, start:]
            for row in range(rows):
                total[row] = 0
            for tree in range(first_trees[output], first_trees[output + 1]):
                for row in range(BLOCK_ROWS):
                    reached[row] = 0
                for split in range(split_starts[tree], split_starts[tree + 1]):
                    line, node, shift, cut = (
                        splits[split, 0],
                        _u8(splits[split, 1]),
                        _u8(splits[split, 2]),
                        _u8(splits[split, 3]),
                    )
                    left, right = _u8(splits[split, 4]), _u8(splits[split, 5])
                    for row in range(BLOCK_ROWS):
                        child = left if _u8(bins[_index(line), row] + shift) <= cut else right
                        reached[row] = child if reached[row] == node else reached[row]
                leaves = values[roots[tree] :]
                for row in range(rows):
                    total[row] += leaves[reached[row]]
