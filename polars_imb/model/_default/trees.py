"""Boosted trees as plain arrays, which outlast any version of scikit-learn. Only this file reads its private ones."""

from __future__ import annotations

import itertools
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans, starts, sums

_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Nodes:
    """
    Trees end to end, each with its parents before their children. A leaf is its own left and right child.

    An output is the sum of a run of trees. It starts with a tree of one leaf, which holds the baseline.
    """

    column: Ints
    threshold: Floats  # A value goes left if it is at most this.
    null_goes_left: Mask
    children: Ints  # It has the shape (nodes, 2).
    value: Floats
    roots: Ints
    first_trees: Ints  # Each output starts with this tree, and the last entry is the number of trees.

    @staticmethod
    def joined(parts: list[Nodes], widths: list[int]) -> Nodes:
        """The outputs of several sets of trees, whose columns follow one another."""
        nodes, trees = (
            starts(np.array([len(part.value) for part in parts])),
            starts(np.array([len(part.roots) for part in parts])),
        )
        return Nodes(
            np.concatenate([part.column + first for part, first in zip(parts, starts(np.array(widths)), strict=True)]),
            np.concatenate([part.threshold for part in parts]),
            np.concatenate([part.null_goes_left for part in parts]),
            np.concatenate([part.children + first for part, first in zip(parts, nodes, strict=True)]),
            np.concatenate([part.value for part in parts]),
            np.concatenate([part.roots + first for part, first in zip(parts, nodes, strict=True)]),
            np.concatenate([[0], *(part.first_trees[1:] + first for part, first in zip(parts, trees, strict=True))]),
        )

    def walk(self, matrix: Floats) -> Floats:
        """The outputs for a matrix with a line for each column. All trees are walked at once, a level at a time."""
        found = np.empty((len(self.first_trees) - 1, matrix.shape[1]))
        for span in spans(matrix.shape[1], max(1, tuning.WALKED_NODES // len(self.roots))):
            leaves = self.value[self._leaves(np.ascontiguousarray(matrix[:, span]))]
            for output, (first, end) in enumerate(itertools.pairwise(self.first_trees.tolist())):
                found[output, span] = leaves[first:end].cumsum(axis=0)[-1]  # A `sum` would round by the batch's size.
        return found

    def _leaves(self, matrix: Floats) -> Ints:
        rows, cells, children = matrix.shape[1], matrix.ravel(), self.children.ravel()
        reached = self.roots.repeat(rows)
        walking, node = np.arange(len(reached)), reached
        while len(walking):
            values = cells[self.column[node] * rows + walking % rows]
            goes_left = (values <= self.threshold[node]) | (np.isnan(values) & self.null_goes_left[node])
            child = children[2 * node + ~goes_left]
            moved = child != node
            walking, node = walking[moved], child[moved]
            reached[walking] = node
        return reached.reshape(-1, rows)


@dataclass(frozen=True)
class Trees:
    """It stands in for the `HistGradientBoostingClassifier` that it was copied from."""

    nodes: Nodes
    classes_: NDArray[Any]
    feature_importances_: Floats  # These are the shares of the splits' gain.

    @staticmethod
    def of(model: Any) -> Trees:
        outputs = [[_leaf(baseline)] for baseline in model._baseline_prediction[0]]
        for iteration in model._predictors:
            for output, predictor in zip(outputs, iteration, strict=True):
                output.append(predictor.nodes[list(_FIELDS.names or ())].astype(_FIELDS))
        sizes = np.array([len(tree) for output in outputs for tree in output])
        every = np.concatenate([tree for output in outputs for tree in output])
        is_leaf, roots = every["is_leaf"], starts(sizes)
        children = np.column_stack([every["left"], every["right"]]) + roots.repeat(sizes)[:, None]
        nodes = Nodes(
            every["feature_idx"].copy(),
            every["num_threshold"].copy(),
            every["missing_go_to_left"].copy(),
            np.where(is_leaf[:, None], np.arange(len(every))[:, None], children).astype(np.int32),
            every["value"].copy(),
            roots,
            np.arange(len(outputs) + 1) * len(outputs[0]),
        )
        gains = sums(nodes.column[~is_leaf], every["gain"][~is_leaf], model.n_features_in_)
        return Trees(nodes, model.classes_, gains / (gains.sum() or 1))

    def predict_proba(self, x: Any) -> Floats:
        return probabilities_of(self.nodes.walk(x.to_numpy().T))


_FIELDS = np.dtype(
    [
        *[("feature_idx", np.int32), ("num_threshold", np.float64), ("missing_go_to_left", bool), ("is_leaf", bool)],
        *[("left", np.int64), ("right", np.int64), ("value", np.float64), ("gain", np.float64)],
    ]
)


def _leaf(value: float) -> NDArray[Any]:
    leaf = np.zeros(1, _FIELDS)
    leaf["is_leaf"], leaf["value"] = True, value
    return leaf


def probabilities_of(outputs: Floats) -> Floats:
    """Two classes have one output, which is the log-odds of the second."""
    if len(outputs) > 1:
        return np.asarray(softmax(outputs, axis=0).T)
    second = expit(outputs[0])
    return np.array([1 - second, second]).T


def plain_or_same(model: Any, x: Any) -> Any:
    """The model as `Trees`, if those give its margins for these rows. A later scikit-learn may store others."""
    try:
        trees = Trees.of(model)
        margins = model.decision_function(x).reshape(len(x), -1).T
        if np.allclose(trees.nodes.walk(x.to_numpy().T), margins, rtol=0, atol=_TOLERANCE):
            return trees
    except (AttributeError, KeyError, TypeError, ValueError):
        logging.getLogger("polars_imb").info("scikit-learn's trees cannot be copied", exc_info=True)
    return model
