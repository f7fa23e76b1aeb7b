"""Runs a sampler's algorithm on a CSR matrix: the same plan as for dense rows, from another index."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import vstack

from polars_imb._engine.blocks import HeldBlock
from polars_imb._engine.class_counts import ClassCounts, Group
from polars_imb._engine.dataset import Dataset
from polars_imb._engine.driver import Resample, report
from polars_imb._engine.synthesis.new_rows import batch_rows
from polars_imb._execution.executor import SerialExecutor
from polars_imb._execution.partitions import MemoryPartition
from polars_imb._features.sparse_points import sparse_points
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.rows import Rows
from polars_imb._neighbors.search import Block
from polars_imb._neighbors.sparse_index import SparseIndex, sorted_rows
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask
from polars_imb._utils.threads import even_spans, in_parallel


class SparseDataset(Dataset):
    """All rows are held. Their points are only their positions, which a `SparseIndex` looks up."""

    def __init__(self, matrix: Any, distance: Distance, codes: Ints, group: Group, seed: int) -> None:
        self._begin(group, seed, SerialExecutor())
        self._matrix, self._distance, positions = matrix, distance, np.arange(len(codes))
        vars(self).update(_index=self.index(Rows(positions, codes, positions[:, None].astype(np.float64))))

    @property
    def distance(self) -> Distance:
        return self._distance

    def index(self, rows: Rows, distance: Distance | None = None) -> Index:
        return SparseIndex(self.distance, rows, self._matrix)

    def _blocks(self, queries: int, without: Ints) -> Sequence[Block]:
        return [HeldBlock(self.index(self.rows().without(without)) if len(without) else self._index)]


def resample_sparse(job: Resample, matrix: Any, labels: pl.Series) -> tuple[Any, Ints]:
    """The resampled matrix, and the position of each of its rows, or of that row's base."""
    roles = job.roles
    table = labels.to_frame(roles.key(roles.target))
    counts = ClassCounts(roles, [MemoryPartition(table)], SerialExecutor())
    ((group, goal),) = counts.goals(job.strategy)
    points, distance, flags = sparse_points(matrix, roles.options)
    dataset = SparseDataset(points, distance, counts.classes(table), group, job.seed)
    plan = job.algorithm(dataset, goal)
    report(job, [dataset.notes])
    kept = np.delete(np.arange(len(labels)), plan.dropped)
    parts, positions, size = [matrix if plan.new_rows else matrix[kept]], [kept], batch_rows(matrix.shape[1])
    for new in plan.new_rows:
        batches = [new.batch(number, size) for number in range(math.ceil(new.count / size))]
        base, neighbor, gap = (np.concatenate(column) for column in list(zip(*batches, strict=True))[:3])
        positions.append(new.parents[base])
        steps = [(base[span], neighbor[span], gap[span]) for span in even_spans(new.count, tuning.SPARSE_NEW_ROWS)]
        parts += in_parallel(partial(_between, sorted_rows(matrix, new.parents), flags), steps, "writing")
    return vstack(parts, format="csr") if plan.new_rows else parts[0], np.concatenate(positions)


def _between(parents: Any, flags: Mask, steps: tuple[Ints, Ints, Floats]) -> Any:
    """As in `cells`: whole numbers are rounded, and flags are the nearer parent's."""
    base, neighbor, gap = parents[steps[0]], parents[steps[1]], steps[2]
    start = base.astype(np.float64, copy=False)
    step = neighbor.astype(np.float64, copy=False) - start
    share = np.repeat(gap, np.diff(step.indptr))
    flagged = np.flatnonzero(flags.take(step.indices))
    share[flagged] = share[flagged] > 0.5
    step.data *= share
    if base.dtype.kind != "f":
        np.rint(step.data, out=step.data)
    return (start + step).astype(base.dtype, copy=False)
