"""Several labels to a row, as a sparse matrix of rows by labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_imb._engine.targets.kinds import Derived
from polars_imb._utils.arrays import Ints, Mask
from polars_imb._utils.columns import too_few_classes
from polars_imb._utils.labels import check_label_rows, check_lists, check_not_indicators, label_codes, label_counts


@dataclass(frozen=True)
class LabelSets:
    """`matrix` is CSR, with a 1 for each of the sorted `labels` that a row has."""

    labels: pl.Series
    matrix: Any

    @staticmethod
    def of(name: str, lists: pl.Series) -> LabelSets:
        check_lists(name, lists)
        flat = lists.explode(empty_as_null=False).alias("label")
        labels, counts = label_counts(flat).sort("label")
        check_label_rows(name, labels, counts)
        ends = np.append(0, lists.list.len().to_numpy().cumsum(dtype=np.int64))
        parts = np.ones(len(flat), np.int32), label_codes(flat, labels.to_list()).astype(np.int32), ends
        matrix = _csr(parts, (len(lists), len(labels)))
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return LabelSets(labels, matrix)

    def __getitem__(self, rows: Ints) -> LabelSets:
        return LabelSets(self.labels, self.matrix[rows])

    @property
    def counts(self) -> Ints:
        return np.bincount(self.matrix.indices, minlength=len(self.labels))

    def of_row(self, row: int) -> Ints:
        return np.asarray(self.matrix.indices[self.matrix.indptr[row] : self.matrix.indptr[row + 1]])

    def rows_by_label(self) -> list[Ints]:
        by_label = self.matrix.tocsc()
        return np.split(by_label.indices, by_label.indptr[1:-1])[: len(self.labels)]

    def majority(self, voters: Ints) -> LabelSets:
        """For each line of rows, padded with -1, the labels that more than half of them have."""
        line, slot = np.nonzero(voters >= 0)
        ballots = _csr((np.ones(len(line), np.int32), (line, voters[line, slot])), (len(voters), self.matrix.shape[0]))
        votes = ballots @ self.matrix
        votes.data = 2 * votes.data > np.repeat(np.bincount(line), np.diff(votes.indptr))
        votes.eliminate_zeros()
        return LabelSets(self.labels, votes.sorted_indices())

    def lists(self) -> pl.Series:
        """The labels as lists, if every row has some."""
        rows = np.arange(self.matrix.shape[0]).repeat(np.diff(self.matrix.indptr))
        pairs = pl.DataFrame({"row": rows, "label": self.labels.gather(self.matrix.indices)})
        return pairs.group_by("row", maintain_order=True).agg("label")["label"]


def _csr(parts: Any, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    return csr_array(parts, shape)


def mean_imbalance(counts: Ints) -> float:
    """MeanIR: the mean over the labels that occur of IRLbl, the commonest label's count / their own."""
    return float(np.mean(counts.max() / counts[counts > 0])) if counts.any() else 1.0


def minority_labels(counts: Ints) -> Ints:
    """Those whose IRLbl is above the mean (Charte et al., 2015)."""
    present = np.flatnonzero(counts)
    rare: Mask = counts.max(initial=0) / counts[present] > mean_imbalance(counts) * (1 + 1e-12)
    return present[rare]


class Multilabel:
    """Class 1 is the rows with a minority label of their group, and class 0 the others."""

    noun = "a label"

    def derive(self, name: str, target: pl.Series, groups: list[Ints]) -> Derived:
        sets, classes = LabelSets.of(name, target), np.zeros(len(target), np.uint8)
        check_not_indicators(name, target)
        if not len(sets.labels):
            raise too_few_classes(name, [])
        for rows in groups:
            of_group = sets[rows] if len(groups) > 1 else sets
            rare = np.zeros(len(sets.labels), np.int32)
            rare[minority_labels(of_group.counts)] = 1
            classes[rows] = of_group.matrix @ rare > 0
        return Derived(pl.Series(classes), sets)
