"""From a model's scores to probabilities at the prevalence of some rows that it never saw."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.isotonic import isotonic_regression

from polars_imb._utils.arrays import Floats, Ints, members, narrow_bins, sums
from polars_imb._utils.threads import serial_blas
from polars_imb.model._fitted import Scores
from polars_imb.model._selection.outcomes import Outcomes

_LEAST_FLOOR = 1e-15
_LEAST_SLOPE = 0.01  # This is per standard deviation of the scores. It keeps their order from being lost or reversed.
_SIGMOID_SHARE = 0.05  # An isotonic curve has this much sigmoid, or its flat stretches would merge scores.
_ROWS_PER_CLASS = 2000  # More than two classes are calibrated on about this many rows of each.


@dataclass
class Calibration:
    """
    Plain coefficients. Resampling and weighting shift the log-odds, which a sigmoid undoes exactly.

    Only the `classes` that the rows had get any probability. With `softmax`, they share one slope (a temperature)
    and each has a shift. Otherwise each has a curve, and these are scaled to add up to 1; of two classes, only the
    second has one. A curve is a sigmoid, or that mixed with an isotonic line through some `knots`.
    """

    classes: list[int]
    floor: float  # A probability of 0 is taken for this.
    slopes: Floats
    shifts: Floats
    softmax: bool = False
    knots: list[Floats] | None = None  # Each curve has its log-odds and its probabilities.
    sigmoid_share: float = _SIGMOID_SHARE

    def __call__(self, scores: Scores) -> Floats:
        margins = self.margins(scores)
        found: Floats
        if self.softmax:
            found = softmax(margins * self.slopes + self.shifts, axis=1)
        else:
            found = expit(margins * self.slopes + self.shifts)
            for curve, margin, knots in zip(found.T, margins.T, self.knots or (), strict=False):
                curve += (1 - self.sigmoid_share) * (np.interp(margin, *knots) - curve)
            found = np.column_stack([1 - found, found]) if len(self.classes) == 2 else _shares(found)
        if len(self.classes) == scores.values.shape[1]:
            return np.asarray(found)
        probabilities = np.zeros(scores.values.shape)
        probabilities[:, self.classes] = found
        return probabilities

    def margins(self, scores: Scores) -> Floats:
        values = scores.values[:, self.classes[1:] if len(self.classes) == 2 else self.classes]
        if scores.kind == "margins":
            return values
        rest = 1.0 if self.softmax else (1 - values).clip(0) + self.floor
        return np.asarray(np.log((values + self.floor) / rest))


def fit_calibration(scores: Scores, outcomes: Outcomes, method: str = "sigmoid") -> Calibration:
    classes = np.flatnonzero(outcomes.shares)
    nearest = np.minimum(scores.values, 1 - scores.values)
    floor = max(float(nearest.min(where=nearest > 0, initial=0.5)) / 2, _LEAST_FLOOR)
    found = Calibration(classes.tolist(), floor, np.ones(1), np.zeros(1), len(classes) > 2 and method == "sigmoid")
    counted = outcomes.mass > 0
    margins, mass = found.margins(scores)[counted], outcomes.mass[counted] / outcomes.mass[counted].mean()
    codes = classes.searchsorted(outcomes.codes[counted])
    if found.softmax:
        found.slopes, found.shifts = _fit_softmax(*_thinned(margins, codes, mass), np.bincount(codes))
        return found
    curves = list(zip(margins.T, [1] if len(classes) == 2 else range(len(classes)), strict=True))
    found.slopes, found.shifts = np.array([_fit_sigmoid(margin, codes == code, mass) for margin, code in curves]).T
    if method == "isotonic":
        found.knots = [_isotonic_knots(margin, codes == code, mass) for margin, code in curves]
    return found


def _binned(margin: Floats, positive: Any, mass: Floats) -> tuple[Floats, Floats]:
    """The mean margin of each bin, and its negative and positive weight."""
    bins = narrow_bins(margin)
    totals = sums(2 * bins + positive, mass, 2 * bins.max() + 2).reshape(-1, 2)
    filled = totals.any(axis=1)
    return sums(bins, margin * mass)[filled] / totals[filled].sum(axis=1), totals[filled]


def _fit_sigmoid(margin: Floats, positive: Any, mass: Floats) -> tuple[float, float]:
    means, totals = _binned(margin, positive, mass)
    slope, shifts = _fit_softmax(np.column_stack([np.zeros(len(means)), means]), totals, np.bincount(positive))
    return float(slope[0]), float(shifts[1] - shifts[0])


def _thinned(margins: Floats, codes: Ints, mass: Floats) -> tuple[Floats, Floats]:
    """Some rows of each class, which take on the weight of all, with that weight in their class's column."""
    classes = margins.shape[1]
    rows = np.concatenate([places[:: len(places) // _ROWS_PER_CLASS + 1] for places in members(codes, classes)])
    factors = sums(codes, mass) / sums(codes[rows], mass[rows])
    totals = np.zeros((len(rows), classes))
    totals[np.arange(len(rows)), codes[rows]] = mass[rows] * factors[codes[rows]]
    return margins[rows], totals


def _fit_softmax(margins: Floats, totals: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """One slope above 0 and a shift for each class, of least log loss for Platt's targets."""
    classes, mass = len(counts), totals.sum(axis=1, keepdims=True)
    # Each class shares one row's worth among the others' rows, so that classes which never overlap have a finite slope.
    doubt = totals / (counts + 2)
    to_each_row = doubt / (counts.sum() - counts)
    targets = (totals - doubt + (to_each_row.sum(axis=1, keepdims=True) - to_each_row) * counts) / mass.sum()
    mass = mass / mass.sum()
    centre = (margins * mass).sum(axis=0)
    spread = float(np.sqrt((np.square(margins - centre) * mass).sum())) or 1.0
    standard, shares = (margins - centre) / spread, targets.sum(axis=0)
    scale = np.sqrt(np.append(shares.min(), shares))  # This makes the loss about as steep in every direction.

    def loss(scaled: Floats) -> tuple[float, Floats]:
        slope, shifts = scaled[0] / scale[0], scaled[1:] / scale[1:]
        logits = slope * standard + shifts
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        excess = np.exp(logits) * mass - targets
        return -float((targets * logits).sum()), np.append((excess * standard).sum(), excess.sum(axis=0)) / scale

    bounds = [(_LEAST_SLOPE * scale[0], None), *[(None, None)] * classes]
    with serial_blas():
        best = minimize(loss, np.append(1, np.log(shares)) * scale, jac=True, bounds=bounds, tol=1e-10).x / scale
    slope = best[0] / spread
    return np.array([slope]), best[1:] - slope * centre


def _isotonic_knots(margin: Floats, positive: Any, mass: Floats) -> Floats:
    """One knot at the middle of each flat stretch, so that the line rises between them."""
    means, totals = _binned(margin, positive, mass)
    weights = totals.sum(axis=1)
    heights, stretch = np.unique(
        isotonic_regression(totals[:, 1] / weights, sample_weight=weights), return_inverse=True
    )
    return np.array([sums(stretch, means * weights) / sums(stretch, weights), heights])


def _shares(values: Floats) -> Floats:
    totals = values.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(values, totals, out=np.full_like(values, 1 / values.shape[1]), where=totals > 0))
