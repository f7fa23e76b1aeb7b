"""Changes of coordinates under which the cosine, Mahalanobis and value-difference distances are Euclidean."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from polars_imb._features.moments import Moments
from polars_imb._features.parts import Chunk, FeatureRows, raw_numbers
from polars_imb._neighbors.distance import Distance
from polars_imb._utils.arrays import Floats
from polars_imb._utils.threads import serial_blas

_SOLVER_ERROR = 1e-13  # in standard deviations


@dataclass(frozen=True)
class Directions:
    """Unit vectors, whose squared distance is 2 - 2 cos. Zero vectors get an axis of their own."""

    origin: Floats
    factors: Floats

    @property
    def distance(self) -> Distance:
        return Distance(np.ones(len(self.factors) + 1), squared=True)

    def __call__(self, points: Floats) -> Floats:
        numeric = len(self.factors)
        vectors = (points[:, :numeric] - self.origin) * self.factors
        length = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        return np.hstack([vectors / np.where(length > 0, length, 1), length == 0, points[:, numeric:]])


@dataclass(frozen=True)
class Whitening:
    """Coordinates with the identity for covariance. A direction that varies by rounding alone counts for nothing."""

    mean: Floats
    rotation: Floats
    distance: Distance

    @staticmethod
    def fit(rows: FeatureRows, moments: Moments, factors: Floats) -> Whitening:
        # A covariance matrix would square the deviations, and lose a small one such as end - start. QR does not.
        triangle: Floats = np.zeros((len(factors), len(factors)))
        for block in rows.map_blocks("fitting the metric", raw_numbers, _standard_triangle, moments.mean, factors):
            triangle = _triangle(np.vstack([triangle, block]))
        with serial_blas():
            _, deviations, axes = np.linalg.svd(triangle / np.sqrt(moments.rows))
        stored_error = rows.encoder.epsilons * np.nan_to_num(np.fmax(-moments.low, moments.high)) * factors
        real = deviations > np.einsum("ij,j->i", np.abs(axes), stored_error) + _SOLVER_ERROR
        weights = np.divide(1, deviations**2, out=np.zeros(len(factors)), where=real)
        return Whitening(moments.mean, np.ascontiguousarray(axes * factors), Distance(weights))

    def __call__(self, points: Floats) -> Floats:
        numeric = len(self.mean)
        return np.hstack([np.einsum("ij,kj->ik", points[:, :numeric] - self.mean, self.rotation), points[:, numeric:]])


@dataclass(frozen=True)
class ValueDifferences:
    """Each level stands at the proportions of the classes among the rows that have it."""

    levels: list[Floats]
    shares: list[Floats]

    @staticmethod
    def fit(rows: FeatureRows) -> ValueDifferences:
        blocks = rows.map_blocks("fitting the metric", _levels_and_codes, _level_counts)
        tables = reduce(lambda a, b: [_summed(pl.concat(pair)) for pair in zip(a, b, strict=True)], blocks)
        levels, shares = [], []
        for table in tables:
            distinct, level = np.unique(table["level"].to_numpy(), return_inverse=True)
            counts = np.zeros((len(distinct), table["code"].to_numpy().max() + 1))
            counts[level, table["code"].to_numpy()] = table["rows"].to_numpy()
            levels.append(distinct)
            shares.append(counts / counts.sum(axis=1, keepdims=True))
        return ValueDifferences(levels, shares)

    @property
    def distance(self) -> Distance:
        return Distance(np.ones(sum(table.shape[1] for table in self.shares)), squared=True)

    def __call__(self, points: Floats) -> Floats:
        columns = zip(self.levels, self.shares, points.T, strict=True)
        return np.hstack([shares[levels.searchsorted(codes)] for levels, shares, codes in columns])


def _standard_triangle(arrays: Iterable[Floats], mean: Floats, factors: Floats) -> Floats:
    (raw,) = arrays
    return _triangle(np.nan_to_num((raw - mean) * factors))


def _triangle(matrix: Floats) -> Floats:
    with serial_blas():  # so that rounding does not depend on the thread count
        return np.asarray(np.linalg.qr(matrix, mode="r"))


def _levels_and_codes(chunk: Chunk, span: slice) -> list[Any]:
    return [chunk.raw(span), chunk.code[span]]


def _level_counts(arrays: Iterable[Any]) -> list[pl.DataFrame]:
    raw, codes = arrays
    return [_summed(pl.DataFrame({"level": levels, "code": codes.astype(np.int64), "rows": 1.0})) for levels in raw.T]


def _summed(table: pl.DataFrame) -> pl.DataFrame:
    return table.group_by("level", "code").sum()
