"""
A threshold for calibrated probabilities: the one that they expect to be best, moved until it meets the limits.

It has the same objective, limits and choice among candidates as `Search`. But it goes by the metric that the
probabilities expect, and not by that of the labels, which is noisy where rare rows are few.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from polars_imb._queries.rates import Rates
from polars_imb._queries.scored import ScoredRows
from polars_imb._queries.thresholds.limits import BUDGETS, ROUNDING_OF_SUMS, WITHIN_CLASS, Limits
from polars_imb._queries.thresholds.search import ONE_SIDED, Objective, best_allowed, rates_at
from polars_imb._utils.arrays import Ints, Mask, between, narrow_bins, sums

_LEAST_PROBABILITY = 1e-12


def ideal_threshold(objective: Objective, rows: ScoredRows) -> float:
    """Each probability stands in for its row's label."""
    metric = objective.metric
    if metric in ONE_SIDED:
        return math.inf if "min_recall" in objective.limits.given and metric != "recall" else -math.inf
    if metric in ("balanced_accuracy", "youden"):
        totals = sums(rows.positive.astype(np.int64), rows.weights, 2)
        return float(totals[1] / totals.sum())
    clipped = rows.scores.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    bins = narrow_bins(np.log(clipped / (1 - clipped)))
    expected = rows.scores if rows.weights is None else rows.scores * rows.weights
    mass, positives = sums(bins, rows.weights)[::-1], sums(bins, expected)[::-1]
    mass, positives = mass[mass > 0], positives[mass > 0]
    rates = Rates(positives.cumsum(), (mass - positives).cumsum(), positives.sum(), (mass - positives).sum())
    values = objective.metric_of(rates)
    best = int(np.nan_to_num(values, nan=-np.inf).argmax())
    if metric in ("f1", "fbeta"):  # A row raises the expected figure just if its probability is above this.
        return float(values[best] / (1 + objective.beta**2))
    return float(np.append(positives / mass, 0)[best : best + 2].mean())


def within_limits(ideal: float, limits: Limits, rows: ScoredRows, groups: Ints | None, false_alarms: float) -> float:
    """The nearest threshold to the ideal that meets the limits. A budget counts `false_alarms` for each one here."""
    if not limits.given:
        return ideal
    thresholds, weighted = np.unique(rows.scores), rows.weights is not None
    rates = rates_at(*rows.sides(), thresholds)
    met = limits.met(rates, weighted=weighted)
    if "min_recall" in met and not limits.guaranteed:
        # A new positive row may fall in any of the n + 1 gaps among these n. So the rank is ⌈(n + 1) r⌉, or n at most.
        least = min(limits.given["min_recall"] * (1 + 1 / np.count_nonzero(rows.positive)), 1)
        met["min_recall"] = rates.recall >= least - ROUNDING_OF_SUMS
    if false_alarms != 1:
        expected = limits.met(replace(rates, fp=rates.fp * false_alarms), weighted=weighted)
        met |= {name: allowed for name, allowed in expected.items() if name in BUDGETS}
    for name in limits.guaranteed if groups is not None else ():
        counted = independent_rows(groups, rows.positive, by_class=name in WITHIN_CLASS)
        rates = rates_at(*ScoredRows(rows.scores[counted], rows.positive[counted], None).sides(), thresholds)
        met[name] = met[name] & limits.met(rates, weighted=False)[name]

    wanted = int(thresholds.searchsorted(ideal))
    nearest = np.flatnonzero(best_allowed(-np.abs(np.arange(len(thresholds)) - float(wanted)), met.values()))
    flags_nothing = wanted == len(thresholds) and not any(name.startswith("min") for name in limits.given)
    if math.isfinite(ideal) and (wanted in nearest or (flags_nothing and not limits.guaranteed)):
        return ideal
    if not len(nearest):
        raise limits.out_of_reach(rates, met)
    # Any threshold down to the next score decides these rows alike. The middle is the fairest to new ones.
    return float(between(thresholds[max(nearest[0] - 1, 0)], thresholds[nearest[0]]))


def independent_rows(groups: Ints | None, positive: Mask, *, by_class: bool = True) -> Ints:
    """
    One row from each group, since the rows of a group may be alike and a guarantee counts rows.

    A rate within one class can have one row of each class. That would change the prevalence, which other rates need.
    """
    if groups is None:
        return np.arange(len(positive))
    order = np.random.default_rng(0).permutation(len(groups))
    keys = 2 * groups + positive if by_class else groups
    return order[np.unique(keys[order], return_index=True)[1]]
