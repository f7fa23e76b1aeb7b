"""The trees of all a blend's members, scored together: by NumPy for a few rows, and else by the kernel."""

from __future__ import annotations

import threading
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, run_numbers, starts
from polars_imb._utils.compiling import SlowerWork, can_run
from polars_imb._utils.threads import built_once
from polars_imb.model._default.columns import Columns, Values
from polars_imb.model._default.target_encoding import TargetEncoding
from polars_imb.model._default.trees import Nodes, Trees, probabilities_of

_WALK_NANOSECONDS = 150  # NumPy takes about this long for one row in one tree.
_NULL_BIN = 255

_walked = SlowerWork("polars_imb.model._default._kernel")
_first_trial = threading.Lock()


class Layout(NamedTuple):
    """
    Trees as the kernel reads them. Each pair of an array and its starts holds runs that lie end to end.

    A number is ranked once among the `cuts` of all trees, which are padded to a power of two. A key is its own rank.
    A *line* is a column of one model, and its table gives each rank a bin of one byte. A split is its line, its node's
    number in the tree, a shift, a cut and its two children. A shift of 1 takes null from the highest bin to the lowest.
    """

    cuts: Floats
    cut_starts: Ints
    line_sources: Ints
    line_tables: Ints
    line_starts: Ints
    splits: Ints
    split_starts: Ints
    values: Floats
    roots: Ints
    first_trees: Ints


class Forest:
    """The models' encodings all have the same `Columns`, so the rows are read once."""

    def __init__(self, models: list[Trees], encodings: list[Any]) -> None:
        self._columns, numbers = encodings[0].columns, len(encodings[0].columns.varying)
        self._nodes = Nodes.joined([model.nodes for model in models], [len(encoding.names) for encoding in encodings])
        self._ends = np.cumsum([len(model.nodes.first_trees) - 1 for model in models])
        # Each column of the nodes has a source, which counts the numbers and then the keys. A key has a table.
        self._numbers, self._sources = numbers, np.concatenate([encoding.sources for encoding in encodings])
        self._tables = [table for encoding in encodings for table in [None] * numbers + encoding.tables]
        looked_up = [table for table in self._tables if table is not None]
        self._table_values, self._table_starts = _end_to_end(looked_up, np.float64)

    def probabilities(self, rows: Any) -> list[Floats]:
        """Those of each model."""
        outputs = self.outputs(self._columns.read(rows))
        return [probabilities_of(of_model) for of_model in np.split(outputs, self._ends[:-1])]

    def outputs(self, values: Values) -> Floats:
        """They have the shape (outputs, rows)."""
        nanoseconds = _WALK_NANOSECONDS * len(self._nodes.roots) * values.numbers.shape[1]
        if _walked.worth_importing_numba(nanoseconds):
            with _first_trial:
                runs = _kernel_runs()
            if runs:
                return self.compiled(values)
        return self.walked(values)

    def walked(self, values: Values) -> Floats:
        matrix, is_key = np.empty((len(self._sources), values.numbers.shape[1])), self._sources >= self._numbers
        matrix[~is_key] = values.numbers[self._sources[~is_key]]
        matrix[is_key] = self._table_values[
            values.keys[self._sources[is_key] - self._numbers] + self._table_starts[:-1, None]
        ]
        return self._nodes.walk(matrix)

    def compiled(self, values: Values) -> Floats:
        from polars_imb.model._default._kernel import BLOCK_ROWS, score

        layout = self._layout
        ranks = np.empty((len(values.numbers) + len(values.keys), BLOCK_ROWS), np.uint32)
        bins, reached = np.zeros((len(layout.line_sources), BLOCK_ROWS), np.uint8), np.empty(BLOCK_ROWS, np.uint8)
        outputs = np.empty((len(layout.first_trees) - 1, values.numbers.shape[1]))
        score(values.numbers, values.keys, tuple(layout), ranks, bins, reached, outputs)
        return outputs

    @built_once
    def _layout(self) -> Layout:
        nodes = self._nodes
        inner = np.flatnonzero(nodes.children[:, 0] != np.arange(len(nodes.value)))
        used, line = np.unique(nodes.column[inner], return_inverse=True)
        thresholds, sources = nodes.threshold[inner], self._sources[used]
        # An infinite threshold parts the nulls from all values, so it needs no cut.
        cuts = [
            np.unique(thresholds[(sources[line] == number) & (thresholds < np.inf)]) for number in range(self._numbers)
        ]
        cuts = [np.append(own, np.full(2 ** len(own).bit_length() - len(own), np.inf)) for own in cuts]

        tables, cut = [], np.empty(len(inner), np.int64)
        for place, column in enumerate(used.tolist()):
            splits = np.flatnonzero(line == place)
            own, table = np.setdiff1d(thresholds[splits], np.inf), self._tables[column]
            values = np.append(cuts[self._sources[column]], np.nan) if table is None else table
            tables.append(np.where(np.isnan(values), _NULL_BIN, own.searchsorted(values)))
            cut[splits] = own.searchsorted(thresholds[splits])

        tree = run_numbers(np.diff(nodes.roots, append=len(nodes.value)))[inner]
        shift, root = nodes.null_goes_left[inner], nodes.roots[tree]
        splits = np.column_stack([line, inner - root, shift, cut + shift, nodes.children[inner] - root[:, None]])
        return Layout(
            *_end_to_end(cuts, np.float64),
            sources,
            *_end_to_end(tables, np.uint8),
            splits.astype(np.int64),
            tree.searchsorted(np.arange(len(nodes.roots) + 1)),
            nodes.value.copy(),
            nodes.roots.astype(np.int64),
            nodes.first_trees.astype(np.int64),
        )


def _end_to_end(runs: list[Any], dtype: type) -> tuple[Any, Ints]:
    sizes = np.array([len(run) for run in runs] + [0], np.int64)
    return np.concatenate([np.empty(0), *runs]).astype(dtype), starts(sizes)


@cache
def _kernel_runs() -> bool:
    zero, one = np.zeros(1, np.int64), np.ones(1)
    leaf = Nodes(zero, one, one > 0, np.zeros((1, 2), np.int64), one, zero, np.arange(2))
    encoding = TargetEncoding(Columns.of(np.eye(2)[:, :1], ["x"]), [], [], ["x"])
    forest, values = Forest([Trees(leaf, zero, one)], [encoding]), Values(np.ones((1, 1)), np.ones((0, 1), np.int32))
    return can_run(lambda: forest.compiled(values), "the trees")
