"""The one feature pipeline: from raw values to points and a distance, by way of missing cells and scaling."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from polars_imb._features.column_roles import FeatureOptions, Scale
from polars_imb._features.moments import Moments
from polars_imb._features.parts import Chunk, FeatureRows
from polars_imb._features.transforms import Directions, ValueDifferences, Whitening
from polars_imb._neighbors.distance import Distance
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats

_POWERS = {"manhattan": 1, "chebyshev": np.inf}
_SMALLEST_SPREAD = 1e-150  # a smaller one could not be squared and inverted
_WEIGHT_BITS = 32


@dataclass(frozen=True)
class Space:
    distance: Distance
    moments: Moments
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


def fit_space(options: FeatureOptions, rows: FeatureRows) -> Space:
    if not rows.encoder.width:
        return _NO_FEATURES
    moments = fit_moments(rows)
    rows.encoder.check(moments)
    if options.metric == "vdm":
        differences = ValueDifferences.fit(rows)
        return Space(differences.distance, moments, transform=differences)
    transform: Directions | Whitening | None = None
    factors = scale_factors(
        "standard" if options.metric == "mahalanobis" else options.scale, moments, rows.encoder.units
    )
    if options.metric == "mahalanobis":
        transform = Whitening.fit(rows, moments, factors)
    elif options.metric == "cosine":
        origins = {"standard": moments.mean, "minmax": np.nan_to_num(moments.low), None: np.zeros(len(factors))}
        transform = Directions(origins[options.scale], factors)
    distance = minkowski(options, factors) if transform is None else transform.distance
    fill = moments.mean if (moments.count < moments.rows).any() else None
    # Ids would make every row tie with every other. They are blanked out wherever a mismatch is just added on.
    ids = () if options.metric == "chebyshev" else rows.distinct_columns()
    return Space(replace(distance, ids=len(ids)) if ids else distance, moments, fill, transform, ids)


def fit_moments(rows: FeatureRows) -> Moments:
    """In long blocks, whose columns are read a few at a time."""
    widths, cells = [feature.width for feature in rows.encoder.numeric], constants.MOMENT_CELLS
    size = min(cells // 8, cells // 2 // max(widths, default=1), 4 * cells // max(1, sum(widths)))
    return reduce(operator.add, rows.map_blocks("scaling", _numbers, Moments.of, rows=size))


def _numbers(chunk: Chunk, span: slice) -> list[Any]:
    return chunk.numbers(span)


def minkowski(options: FeatureOptions, factors: Floats) -> Distance:
    power = _POWERS.get(options.metric, 2)
    weights = factors**2 if power == 2 else factors
    if options.scale is not None:
        # With short weights, columns of equal spread weigh exactly alike and sums over whole
        # numbers are exact, so the ties of gridded data survive scaling.
        fraction, exponent = np.frexp(weights)
        weights = np.ldexp(np.rint(fraction * 2.0**_WEIGHT_BITS), exponent - _WEIGHT_BITS)
    return Distance(weights, power)


def scale_factors(scale: Scale, moments: Moments, units: Floats) -> Floats:
    if scale is None:
        return units
    spread = moments.deviation if scale == "standard" else moments.high - moments.low
    varies = (moments.high > moments.low) & (spread > _SMALLEST_SPREAD)
    factors: Floats = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    return factors


_NO_FEATURES = Space(Distance(np.empty(0)), Moments.of([np.empty((1, 0))]))
