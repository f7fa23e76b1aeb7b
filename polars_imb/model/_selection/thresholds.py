"""A threshold for calibrated probabilities: the one that they expect to be best, moved until it meets the limits."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.special import logit

from polars_imb._queries.rates import Rates
from polars_imb._queries.scored import ScoredRows
from polars_imb._queries.thresholds.limits import BUDGETS, WITHIN_CLASS, Limits
from polars_imb._queries.thresholds.search import Objective, rates_at
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb.model._selection.calibration import equal_width_bins
from polars_imb.model._selection.goal import ONE_SIDED
from polars_imb.model._selection.truth import Truth

_LEAST_PROBABILITY = 1e-12
_WEIGHT_SLACK = 1e-12  # for the rounding in sums of weights


def ideal_threshold(objective: Objective, probabilities: Floats, truth: Truth) -> float:
    """Each probability stands in for its row's label. With few rare rows, that is steadier than the labels are."""
    metric, limits = objective.metric, objective.limits.given
    if metric in ONE_SIDED:
        flags_few = "min_recall" in limits and (metric != "recall" or len(limits) == 1)
        return math.inf if flags_few else -math.inf
    if metric in ("balanced_accuracy", "youden"):
        return float(truth.shares[truth.positive or 0])
    bins = equal_width_bins(logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))
    mass, positives = sums(bins, truth.weights)[::-1], sums(bins, probabilities * truth.mass)[::-1]
    mass, positives = mass[mass > 0], positives[mass > 0]
    rates = Rates(positives.cumsum(), (mass - positives).cumsum(), positives.sum(), (mass - positives).sum())
    values = rates.named(metric, beta=objective.beta)[metric]
    best = int(np.nan_to_num(values, nan=-np.inf).argmax())
    if metric in ("f1", "fbeta"):  # a row raises the expected figure just if its probability is above this
        return float(values[best] / (1 + objective.beta**2))
    return float(np.append(positives / mass, 0)[best : best + 2].mean())


def within_limits(ideal: float, limits: Limits, priorities: Floats, truth: Truth, false_alarms: float) -> float:
    """The nearest threshold to the ideal that meets the limits. A budget counts `false_alarms` for each one here."""
    if not limits.given:
        return ideal
    thresholds = np.unique(priorities)
    rates = _rates(thresholds, priorities, truth)
    slack = 0 if truth.weights is None else _WEIGHT_SLACK
    met = limits.met(rates, slack)
    if "min_recall" in met and not limits.guaranteed:
        # A new positive row may fall in any of the n + 1 gaps among these n. So the rank is ⌈(n + 1) r⌉, or n at most.
        count = np.count_nonzero(truth.codes == truth.positive)
        met["min_recall"] = rates.recall >= min(limits.given["min_recall"] * (1 + 1 / count), 1) - _WEIGHT_SLACK
    if false_alarms != 1:
        expected = limits.met(replace(rates, fp=rates.fp * false_alarms), slack)
        met |= {name: allowed for name, allowed in expected.items() if name in BUDGETS}
    for name in limits.guaranteed if truth.groups is not None else ():
        rows = independent_rows(truth, by_class=name in WITHIN_CLASS)
        rates = _rates(thresholds, priorities[rows], truth[rows])
        met[name] = met[name] & limits.met(rates, 0)[name]
    allowed = np.flatnonzero(np.logical_and.reduce(list(met.values())))
    wanted = int(thresholds.searchsorted(ideal))
    flags_nothing = wanted == len(thresholds) and not any(name.startswith("min") for name in limits.given)
    if math.isfinite(ideal) and (wanted in allowed or (flags_nothing and not limits.guaranteed)):
        return ideal
    if not len(allowed):
        raise limits.out_of_reach(rates, met)
    place = int(allowed[np.abs(allowed - wanted).argmin()])
    # Any threshold down to the next score decides these rows alike. The middle is the fairest to new ones.
    middle = (thresholds[place] + thresholds[max(place - 1, 0)]) / 2
    return float(middle if middle > thresholds[max(place - 1, 0)] else thresholds[place])


def independent_rows(truth: Truth, *, by_class: bool = True) -> Ints:
    """
    One row from each group, since the rows of a group may be alike and a guarantee counts rows.

    A rate within one class can have one row of each class. That would change the prevalence, which other rates need.
    """
    if truth.groups is None:
        return np.arange(len(truth))
    order = np.random.default_rng(0).permutation(len(truth))
    keys = truth.groups * len(truth.classes) + truth.codes if by_class else truth.groups
    return order[np.unique(keys[order], return_index=True)[1]]


def _rates(thresholds: Floats, priorities: Floats, truth: Truth) -> Rates:
    return rates_at(*ScoredRows(priorities, truth.codes == truth.positive, truth.weights).sides(), thresholds)
