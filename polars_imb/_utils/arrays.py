"""Array types and the few NumPy idioms that several layers need."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from polars_imb._utils import constants, tuning

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def starts(sizes: Ints) -> Ints:
    """Where each run begins, when runs of these sizes are laid end to end."""
    return np.cumsum(sizes) - sizes


def run_numbers(sizes: Ints) -> Ints:
    """The number of its run for each element, when runs of these sizes are laid end to end."""
    return np.arange(len(sizes)).repeat(sizes)


def ranges(first: Ints, sizes: Ints) -> Ints:
    """Concatenate `arange(first[i], first[i] + sizes[i])` over all i."""
    return np.arange(sizes.sum()) + np.repeat(first - starts(sizes), sizes)


def tally(codes: Ints, length: int) -> Ints:
    """Count each code below `length`."""
    if length <= tuning.FEW_CLASSES:  # a comparison per code beats bincount, which first widens its input
        return np.array([np.count_nonzero(codes == code) for code in range(length)])
    return np.bincount(codes, minlength=length)[:length]


def sums(codes: Ints, values: NDArray[Any] | None, length: int = 0) -> Floats:
    """Add up the values of each code, or count its rows."""
    return np.bincount(codes, values, length).astype(np.float64, copy=False)


def effective_weights(codes: Ints, weights: Floats, length: int, squares: Floats | None = None) -> Floats:
    """Each code's total weight over its effective number of rows (Kish, 1965), or 0 if it has no weight."""
    totals, squared = sums(codes, weights, length), sums(codes, weights**2 if squares is None else squares, length)
    return np.divide(squared, totals, out=np.zeros(len(totals)), where=totals > 0)


def renumbered(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct values of some whole numbers from 0, ascending, and each one's place among them."""
    if keys.max(initial=0) > 2 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0  # which is quicker than sorting
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def equal_bins(values: Floats, bins: int, weights: Floats | None = None) -> Ints:
    """Number bins of equal count or weight, lowest first. Equal values go together, by the middle of their ranks."""
    if weights is None:
        distinct, mass = np.unique(values, return_counts=True)
    else:
        distinct, place = np.unique(values, return_inverse=True)
        mass = np.bincount(place, weights)
    cuts: Floats = distinct[bin_starts(mass, bins)]
    return cuts.searchsorted(values, "right")


def narrow_bins(values: Floats) -> Ints:
    """Number bins of equal width, which are so narrow that a sum over them stands in for one over the rows."""
    return np.asarray((values - values.min()) * ((constants.NARROW_BINS - 1) / (np.ptp(values) or 1)), np.int64)


def between(below: Floats, above: Floats) -> Floats:
    """Cuts that part each two values, and still do once those are rounded. A value on a cut counts as above it."""
    with np.errstate(invalid="ignore"):
        middle = below / 2 + above / 2
    return np.where(middle > below, middle, above)


def bin_starts(mass: Floats | Ints, bins: int) -> Ints:
    """Where each bin but the first starts, among distinct values of this mass."""
    firsts = np.unique((mass.cumsum() - mass / 2).searchsorted(np.arange(1, bins) * mass.sum() / bins))
    return np.asarray(firsts[(firsts > 0) & (firsts < len(mass))])


def grouping(codes: Ints, length: int) -> Ints:
    """The stable order that puts equal codes together."""
    if length <= tuning.FEW_CLASSES:
        return np.concatenate([np.flatnonzero(codes == code) for code in range(length)])
    return np.argsort(codes.astype(np.min_scalar_type(length)), kind="stable")


def members(codes: Ints, length: int) -> Iterator[Ints]:
    """For each code in turn, the ascending positions that hold it."""
    order, start = grouping(codes, length), 0
    for size in tally(codes, length).tolist():
        yield order[start : start + size]
        start += size


def plurality(ballots: Ints) -> Ints:
    """For each row, the first column that holds its commonest value. Negative values abstain."""
    votes = np.zeros(ballots.shape, dtype=np.int32)
    for ballot in ballots.T:
        votes += ballots == ballot[:, None]
    winner: Ints = np.argmax(votes * (ballots >= 0), axis=1)
    return winner


def apportion(total: int, shares: Floats) -> Ints:
    """Whole numbers in proportion to `shares` that add up to `total`, by largest remainder."""
    quota, remainder = np.divmod(shares * total, shares.sum())
    whole: Ints = quota.astype(np.int64)
    whole[np.argsort(-remainder, kind="stable")[: total - whole.sum()]] += 1
    return whole


def within(positions: Ints, start: int, stop: int) -> slice:
    """The stretch of some ascending positions that lies from `start` up to `stop`."""
    return slice(*positions.searchsorted(np.array([start, stop], positions.dtype)).tolist())
