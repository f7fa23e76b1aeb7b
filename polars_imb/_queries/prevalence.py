"""
The share of positive rows among scores without labels.

Scores are binned. The new counts are modelled as a mixture of the two classes' histograms in a labelled reference.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.amounts import check_present
from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import ScoredRows, lowered
from polars_imb._queries.tables import AnyFrame, Figures, as_series, group_sums, then
from polars_imb._utils.arrays import Floats, Mask, between, bin_starts, run_numbers, sums
from polars_imb._utils.columns import Frame

_SCHEMA = {**dict.fromkeys(("prevalence", "prevalence_low", "prevalence_high"), pl.Float64()), "fits": pl.Boolean()}
_MOST_BINS, _RARE_ROWS_PER_BIN = 20, 10
_MISFIT_SHARE = 0.2  # of 1 - confidence: how often rows that do fit are said not to
_LOG_ODDS_RANGE, _HALVINGS = 20.0, 40


def prevalence(frame: AnyFrame, score: Column, reference: ScoredRows, groups: Groups, confidence: float) -> Frame:
    schema, cuts = groups.schema(_SCHEMA), _cuts(reference)
    bins = cuts.searchsorted(reference.scores, "right")
    positives, negatives = [sums(bins[rows], None, len(cuts) + 1) for rows in (reference.positive, ~reference.positive)]

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            return groups.of_no_rows(schema, f"column {score.name!r} has no rows to estimate a prevalence from")
        check_present(table, "score", score.name, "a score")
        table, sizes = groups.sort(table)
        counts = np.zeros((len(sizes), len(cuts) + 1))
        counts[run_numbers(sizes), cuts.searchsorted(table["score"].to_numpy(), "right")] = table["rows"].to_numpy()
        return groups.result(table, sizes, 1, as_series(_Mixture(positives, negatives, counts).figures(confidence)))

    return then(group_sums(frame, {**groups.columns, "score": lowered(score.floats, cuts)}, {}), finish, schema)


def _cuts(reference: ScoredRows) -> Floats:
    """Bins of equal mass once both classes weigh the same, so that the rare one's scores are told apart too."""
    rows = np.bincount(reference.positive)
    distinct, place = np.unique(reference.scores, return_inverse=True)
    bins = int(np.clip(rows.min() // _RARE_ROWS_PER_BIN, 3, _MOST_BINS))
    firsts = bin_starts(sums(place, 1 / rows[reference.positive.view(np.uint8)]), bins)
    return between(distinct[firsts - 1], distinct[firsts])


class _Fit(NamedTuple):
    """A prevalence for each group, the deviance of the best histograms under it, and if a higher one fits better."""

    prevalence: Floats
    deviance: Floats
    rising: Mask


class _Mixture(NamedTuple):
    """The reference's counts in each bin, and a line of new `counts` for each group."""

    positives: Floats
    negatives: Floats
    counts: Floats

    def figures(self, confidence: float) -> Figures:
        """The interval and the test of fit use the profile likelihood, which allows for noise in both samples."""
        from scipy.special import chdtri

        bins, ends = len(self.positives), np.full(len(self.counts), _LOG_ODDS_RANGE)
        best = _bisect(lambda tilt: self._profile(tilt).rising, -ends, ends)
        least = self._profile(best).deviance
        most = least + chdtri(1, 1 - confidence)
        low = self._profile(_bisect(lambda tilt: self._profile(tilt).deviance > most, -ends, best)).prevalence
        high = self._profile(_bisect(lambda tilt: self._profile(tilt).deviance <= most, best, ends)).prevalence
        low[self._profile(-ends).deviance <= most], high[self._profile(ends).deviance <= most] = 0, 1
        estimate, fits = self._likeliest(), least <= chdtri(max(bins - 2, 1), _MISFIT_SHARE * (1 - confidence))
        found = np.array([estimate, np.minimum(low, estimate), np.maximum(high, estimate)]).round(9)
        if bins == 1 or self._separation() <= chdtri(bins - 1, 1 - confidence):  # the scores say nothing of the class
            found[:] = [[np.nan], [0], [1]]
        return dict(zip(_SCHEMA, [*np.where(fits, found, np.nan), fits], strict=True))

    def _likeliest(self) -> Floats:
        """The mixture of the reference's histograms, as they are, under which the counts are likeliest."""
        positive, negative = (counts / counts.sum() for counts in (self.positives, self.negatives))

        def rising(share: Floats) -> Mask:
            mixed = negative + share[:, None] * (positive - negative)
            return np.asarray((self.counts * (positive - negative) / np.maximum(mixed, 1e-300)).sum(axis=1) > 0)

        return _bisect(rising, np.zeros(len(self.counts)), np.ones(len(self.counts)))

    def _profile(self, tilt: Floats) -> _Fit:
        """
        The best fit at one prevalence for each group, which rises with its `tilt`.

        Say that `hits` of a bin's new rows are positive. At the best fit, each class's histogram is its reference rows
        together with its new ones, and in every bin the odds of the new rows are e^tilt times the odds of those sums.
        That is a quadratic equation for the hits.
        """
        positives, negatives, counts = self
        factor = np.exp(tilt)[:, None]
        linear, constant = negatives + counts - factor * (counts - positives), factor * positives * counts
        root = np.sqrt(np.maximum(linear**2 + 4 * (factor - 1) * constant, 0))
        with np.errstate(divide="ignore", invalid="ignore"):  # each form is exact where the other would cancel
            hits = np.where(linear > 0, 2 * constant / (linear + root), (root - linear) / (2 * (factor - 1)))
        hits = np.nan_to_num(hits).clip(0, counts)
        pooled = positives + hits, negatives + counts - hits
        totals = [of_class.sum(axis=1, keepdims=True) for of_class in pooled]
        share = factor * totals[0] / (factor * totals[0] + totals[1])
        positive, negative = (of_class / total for of_class, total in zip(pooled, totals, strict=True))
        mixed = share * positive + (1 - share) * negative
        deviance = _deviance(positives, positive) + _deviance(negatives, negative) + _deviance(counts, mixed)
        return _Fit(share[:, 0], deviance, hits.sum(axis=1) > share[:, 0] * counts.sum(axis=1))

    def _separation(self) -> Floats:
        """The deviance of one histogram for both classes."""
        both = (self.positives + self.negatives) / (self.positives + self.negatives).sum()
        return _deviance(self.positives, both) + _deviance(self.negatives, both)


def _deviance(counts: Floats, shares: Floats) -> Floats:
    from scipy.special import rel_entr

    return np.asarray(2 * rel_entr(counts, shares * counts.sum(axis=-1, keepdims=True)).sum(axis=-1))


def _bisect(is_below: Callable[[Floats], Mask], low: Floats, high: Floats) -> Floats:
    """For each group, the point up to which `is_below` holds."""
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = is_below(middle)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
