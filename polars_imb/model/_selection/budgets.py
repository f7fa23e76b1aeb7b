"""
What averaging does to an alert budget.

A held-out score comes from one fold's model, and a new row gets the mean of all. Where the models disagree, the mean
has a thinner tail, and a small budget would be only half used. So some negative rows are kept from every model, to
show how many false alarms the mean raises for each that a single model does. A model can spare those rows best.
"""

from __future__ import annotations

import numpy as np

from polars_imb._queries.ranking import Side
from polars_imb._queries.thresholds.limits import BUDGETS, Limits
from polars_imb._utils.arrays import Floats, Ints, renumbered
from polars_imb.model._selection.outcomes import Outcomes

_MOST_SHARE = 0.2  # This share of the negative rows is kept back at most.
_WANTED_ALARMS = 200  # More alarms than this among those rows would add nothing.
_LEAST_ALARMS = 20  # This many alarms are counted, even if the budget allows for fewer.
_WINDOW = 2  # This many budgets' worth of alarms are counted.
_LEAST_ROWS = 100  # Fewer rows are not worth keeping back.
_THINNING = 0.3  # This exponent suits simulated forests. Boosted trees show more, and so stay within the budget.


def negatives_to_keep_back(outcomes: Outcomes, limits: Limits, seed: int) -> Ints:
    """The rows to keep from every model: whole groups without a positive row. Only a plain budget needs any."""
    budget = min((limit for name, limit in limits.given.items() if name in BUDGETS), default=0)
    if not budget or limits.guaranteed:
        return np.empty(0, np.int64)
    groups = np.arange(len(outcomes)) if outcomes.groups is None else renumbered(outcomes.groups)[1]
    negative = np.bincount(groups, outcomes.codes == outcomes.positive) == 0
    share = min(_MOST_SHARE, _WANTED_ALARMS / budget / (int(negative[groups].sum()) or 1))
    rows = np.flatnonzero((negative & (np.random.default_rng(seed).random(len(negative)) < share))[groups])
    return rows if len(rows) >= _LEAST_ROWS else rows[:0]


def false_alarm_factor(of_folds: list[Floats], of_mean: Floats, fpr: float) -> float:
    """From the priorities of those rows, over the thresholds around the one where the mean flags this share of them."""
    single, mean = Side(np.concatenate(of_folds), None), Side(of_mean, None)
    wanted = max(_WINDOW * fpr * len(of_mean), 1)
    alarms = max(round(wanted), _LEAST_ALARMS)
    thresholds = single.scores[single.scores >= mean.scores[-alarms:][0]]
    factor = float(len(of_folds) * mean.reaching(thresholds).sum() / single.reaching(thresholds).sum())
    # Where more alarms had to be counted than were wanted, the tail that matters lies further out, and is thinner.
    return float(factor ** ((alarms / wanted) ** _THINNING)) if factor < 1 else factor
