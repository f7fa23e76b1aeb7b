"""What rules a threshold out: limits on its rates, on these rows or with a guarantee for new ones."""

from __future__ import annotations

import bisect
import math

import numpy as np

from polars_imb._queries.rates import Rates
from polars_imb._queries.thresholds.binomial import binomial_tail, fewest_rows, proves_precision
from polars_imb._utils.arrays import Floats, Mask
from polars_imb._utils.errors import ImbalanceError, plural
from polars_imb._utils.validation import check_float

# Each option, with the rate that it limits.
LIMITED_RATES = {"min_precision": "precision", "min_recall": "recall", "max_fpr": "fpr", "max_flag_rate": "flag_rate"}
BUDGETS = ("max_flag_rate", "max_fpr")
WITHIN_CLASS = {"min_recall", "max_fpr"}  # each counts the rows of one class alone
ROUNDING_OF_SUMS = 1e-12  # Sums of weights or costs that are this close count as equal.
_WORDS = {"precision": "best precision", "recall": "best recall", "fpr": "least false-positive rate"}


class Limits:
    def __init__(self, confidence: float | None = None, **limits: float | None) -> None:
        self.given = {name: check_float(name, limit, 0, 1) for name, limit in limits.items() if limit is not None}
        self.confidence = None if confidence is None else check_float("confidence", confidence, 0, 1, strict=True)
        self.guaranteed: list[str] = [] if confidence is None else list(self.given)
        if confidence is not None and not self.guaranteed:
            raise ImbalanceError("`confidence` guarantees a limit such as `min_recall` or `max_fpr`, so give one")
        for name in self.guaranteed:
            if self._share_right(name) == 1:
                raise ImbalanceError(
                    f"no number of rows can guarantee {name}={self.given[name]:g}; allow for some mistakes"
                )

    def __str__(self) -> str:
        limits = " and ".join(f"{name}={limit:g}" for name, limit in self.given.items())
        return limits if self.confidence is None else f"{limits} with confidence={self.confidence:g}"

    def check_unweighted(self, weighted: bool) -> None:
        if weighted and self.guaranteed:
            raise ImbalanceError(
                "a guarantee needs a plain random sample of rows, so `confidence` cannot go with row weights; "
                "set the threshold on rows that were neither weighted nor resampled"
            )

    def met(self, rates: Rates, *, weighted: bool) -> dict[str, Mask]:
        """For each limit, those of some ascending thresholds that meet it."""
        met = {}
        for name, limit in self.given.items():
            if name == "min_precision" and self.guaranteed:
                met[name] = proves_precision(rates, limit, self._delta)
            elif name == "min_recall" and self.guaranteed:
                met[name] = rates.tp >= self.right_rows(name, rates.positives)
            elif name == "max_fpr" and self.guaranteed:
                met[name] = rates.tn >= self.right_rows(name, rates.negatives)
            elif self.guaranteed:
                met[name] = rates.tn + rates.fn >= self.right_rows(name, rates.positives + rates.negatives)
            else:
                rate = rates.named(LIMITED_RATES[name])[LIMITED_RATES[name]]
                met[name] = _within(name, rate, limit, ROUNDING_OF_SUMS if weighted else 0)
        return met

    def right_rows(self, name: str, rows: float) -> int:
        """
        How many of a class's rows a threshold must get right for its guarantee (Tong, Feng and Li, 2018).

        It is the least k with P(Binomial(rows, 1 - alpha) >= k) <= delta: more than the rows, if they are too few.
        """
        right, count, delta = self._share_right(name), int(rows), self._delta
        return 1 + bisect.bisect_left(range(1, count + 1), True, key=lambda k: binomial_tail(k, count, right) <= delta)

    def _share_right(self, name: str) -> float:
        return self.given[name] if name.startswith("min") else 1 - self.given[name]

    @property
    def _delta(self) -> float:
        """The error of each. Two that rest on separate rows both hold with the product of their probabilities."""
        assert self.confidence is not None
        if set(self.guaranteed) == WITHIN_CLASS:
            return 1 - math.sqrt(self.confidence)
        return (1 - self.confidence) / len(self.guaranteed)

    def too_few(self, positives: float, negatives: float) -> ImbalanceError | None:
        """The error for a guarantee that this many rows cannot carry."""
        for name in self.guaranteed:
            counted = {"max_fpr": ("negative row", negatives), "max_flag_rate": ("row", positives + negatives)}
            noun, count = counted.get(name, ("positive row", positives))
            if self.right_rows(name, count) > count:
                needed = fewest_rows(self._share_right(name), self._delta)
                return ImbalanceError(
                    f"guaranteeing {self} needs at least {plural(needed, noun)}, and there are "
                    f"{int(count):,}; use more rows, a looser limit or a lower confidence"
                )
        return None

    def out_of_reach(self, rates: Rates, met: dict[str, Mask]) -> ImbalanceError:
        """Say how near one limit can come while the others hold."""
        if error := self.too_few(rates.positives, rates.negatives):
            return error
        for name in met:
            others = np.logical_and.reduce(
                [np.ones(len(rates.tp), bool), *(met[other] for other in met if other != name)]
            )
            if others.any():
                rate = rates.named(LIMITED_RATES[name])[LIMITED_RATES[name]][others]
                best = rate.max() if name.startswith("min") else rate.min()
                words = _WORDS.get(LIMITED_RATES[name], "least share of rows flagged")
                unproven = ", in too few rows for a guarantee" if _within(name, best, self.given[name], 0) else ""
                return ImbalanceError(f"no threshold meets {self}; the {words} within reach is {best:.4g}{unproven}")
        return ImbalanceError(f"no threshold meets {self}, even if one of those limits is dropped")


def _within(name: str, rate: Floats, limit: float, slack: float) -> Mask:
    return rate >= limit - slack if name.startswith("min") else rate <= limit + slack
