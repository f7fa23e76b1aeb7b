"""Turns raw feature values into points and a metric: missing cells, scaling and the named distances."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from polars_imb._features.moments import Moments
from polars_imb._neighbors.distance import Distance
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.threads import serial_blas

Scale: TypeAlias = Literal["standard", "minmax"] | None
DistanceName: TypeAlias = Literal["euclidean", "manhattan", "chebyshev", "cosine", "mahalanobis", "vdm"]

_POWERS = {"manhattan": 1, "chebyshev": np.inf}
_SOLVER_ERROR = 1e-13  # in standard deviations


@dataclass(frozen=True)
class Space:
    """Raw values are numbers, with NaN where missing, followed by category codes."""

    metric: Distance
    fill: Floats | None = None
    transform: Callable[[Floats], Floats] | None = None
    ids: tuple[int, ...] = ()

    def points(self, raw: Floats) -> Floats:
        """The points for some raw values, which are used up. They may come in either memory order."""
        for column in self.ids:
            raw[:, column] = 0
        if self.fill is not None:
            numbers = raw[:, : len(self.fill)]
            np.copyto(numbers, self.fill, where=np.isnan(numbers))
        return raw if self.transform is None else self.transform(np.ascontiguousarray(raw))


def fit_space(
    scale: Scale,
    distance: DistanceName,
    moments: Moments,
    units: Floats,
    epsilons: Floats,
    blocks: Callable[[], Iterable[tuple[Floats, Ints]]],
    ids: Iterable[int] = (),
) -> Space:
    """
    Fit a space to data with these moments.

    `units` is the worth of a raw 1 in each numeric column, and `epsilons` its relative rounding error.
    `blocks` yields the raw values and labels, and is called only for a distance that needs more than the
    moments. `ids` yields the categorical columns that differ in every row, and is read only for a distance
    that can leave them out.
    """
    if distance == "vdm":
        return _value_differences(blocks())
    if distance == "mahalanobis":
        space = _whitened(moments, epsilons, blocks())
    elif distance == "cosine":
        origin = {"standard": moments.mean, "minmax": np.nan_to_num(moments.low), None: 0 * units}[scale]
        space = _directions(origin, _factors(scale, moments, units))
    else:
        space = _minkowski(_POWERS.get(distance, 2), _factors(scale, moments, units), scaled=scale is not None)
    fill = moments.mean if (moments.count < moments.rows).any() else None
    # Ids would make every row tie with every other. They are blanked out wherever a mismatch is just added on.
    blank = () if distance == "chebyshev" else tuple(ids)
    return replace(space, metric=replace(space.metric, ids=len(blank)), fill=fill, ids=blank)


def _minkowski(power: float, factors: Floats, *, scaled: bool) -> Space:
    weights = factors**2 if power == 2 else factors
    if scaled:
        # With 32-bit weights, columns of equal spread weigh exactly alike and sums over whole
        # numbers are exact, so the ties of gridded data survive scaling.
        fraction, exponent = np.frexp(weights)
        weights = np.ldexp(np.rint(fraction * 2.0**32), exponent - 32)
    return Space(Distance(weights, power))


def _factors(scale: Scale, moments: Moments, units: Floats) -> Floats:
    if scale is None:
        return units
    spread = moments.deviation if scale == "standard" else moments.high - moments.low
    varies = (moments.high > moments.low) & (spread > 1e-150)
    factors: Floats = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    return factors


def _directions(origin: Floats, factors: Floats) -> Space:
    """Unit vectors, whose squared distance is 2 - 2 cos. Zero vectors get an axis of their own."""
    numeric = len(factors)

    def transform(points: Floats) -> Floats:
        vectors = (points[:, :numeric] - origin) * factors
        length = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        return np.hstack([vectors / np.where(length > 0, length, 1), length == 0, points[:, numeric:]])

    return Space(Distance(np.ones(numeric + 1), squared=True), transform=transform)


def _whitened(moments: Moments, epsilons: Floats, blocks: Iterable[tuple[Floats, Ints]]) -> Space:
    """Coordinates with the identity for covariance. A direction that varies by rounding alone counts for nothing."""
    mean, numeric = moments.mean, len(moments.count)
    factors = _factors("standard", moments, np.ones(numeric))
    # A covariance matrix would square the deviations, and lose a small one such as end - start. QR does not.
    triangle = np.zeros((numeric, numeric))
    with serial_blas():  # so that rounding does not depend on the thread count
        for raw, _ in blocks:
            standard = np.nan_to_num((raw[:, :numeric] - mean) * factors)
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, standard]), mode="r"))
        _, deviations, axes = np.linalg.svd(triangle / np.sqrt(moments.rows))
    stored_error = epsilons * np.nan_to_num(np.fmax(-moments.low, moments.high)) * factors
    real = deviations > np.einsum("ij,j->i", np.abs(axes), stored_error) + _SOLVER_ERROR
    rotation = axes * factors
    weights = np.divide(1, deviations**2, out=np.zeros(numeric), where=real)

    def transform(points: Floats) -> Floats:
        return np.hstack([np.einsum("ij,kj->ik", points[:, :numeric] - mean, rotation), points[:, numeric:]])

    return Space(Distance(weights), transform=transform)


def _value_differences(blocks: Iterable[tuple[Floats, Ints]]) -> Space:
    """Each level stands at the proportions of the classes among the rows that have it."""
    counts: dict[int, Floats] = {}
    for raw, labels in blocks:
        for column, codes in enumerate(raw.T.astype(np.int64)):
            table = counts.get(column, np.zeros((0, 0)))
            growth = np.maximum(np.array([codes.max(), labels.max()]) + 1 - table.shape, 0)
            counts[column] = table = np.pad(table, [(0, growth[0]), (0, growth[1])])
            np.add.at(table, (codes, labels), 1)
    shares = [table / np.maximum(table.sum(axis=1, keepdims=True), 1) for table in counts.values()]

    def transform(points: Floats) -> Floats:
        return np.hstack([table[codes] for table, codes in zip(shares, points.T.astype(np.int64), strict=True)])

    return Space(Distance(np.ones(sum(table.shape[1] for table in shares)), squared=True), transform=transform)
