"""What rules a threshold out: limits on its rates, on these rows or with a guarantee for new ones."""

from __future__ import annotations

import bisect
import math

import numpy as np

from polars_imb._queries.rates import Rates
from polars_imb._utils.arrays import Mask
from polars_imb._utils.errors import ImbalanceError, plural
from polars_imb._utils.validation import check_float

# Each option, with the rate that it limits.
LIMITED_RATES = {"min_precision": "precision", "min_recall": "recall", "max_fpr": "fpr", "max_flag_rate": "flag_rate"}
_WORDS = {"precision": "best precision", "recall": "best recall", "fpr": "least false-positive rate"}


class Limits:
    def __init__(self, confidence: float | None = None, **limits: float | None) -> None:
        self.given = {name: check_float(name, limit, 0, 1) for name, limit in limits.items() if limit is not None}
        self.confidence = None if confidence is None else check_float("confidence", confidence, 0, 1, strict=True)
        self.guaranteed: list[str] = (
            [] if confidence is None else [name for name in ("min_recall", "max_fpr") if name in self.given]
        )
        if confidence is not None and not self.guaranteed:
            raise ImbalanceError("`confidence` guarantees `min_recall` or `max_fpr`, so give one of them")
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
                "a guarantee counts rows that were drawn alike, so `confidence` cannot go with row weights; "
                "set the threshold on rows that were neither weighted nor resampled"
            )

    def met(self, rates: Rates, slack: float) -> dict[str, Mask]:
        """For each limit, the thresholds that meet it."""
        met = {}
        for name, limit in self.given.items():
            if name == "min_recall" and self.guaranteed:
                met[name] = rates.tp >= self.right_rows(name, rates.positives)
            elif name == "max_fpr" and self.guaranteed:
                met[name] = rates.tn >= self.right_rows(name, rates.negatives)
            else:
                rate = rates.named(LIMITED_RATES[name])[LIMITED_RATES[name]]
                met[name] = rate >= limit - slack if name.startswith("min") else rate <= limit + slack
        return met

    def right_rows(self, name: str, rows: float) -> int:
        """
        How many of a class's rows a threshold must get right for its guarantee (Tong, Feng and Li, 2018).

        It is the least k with P(Binomial(rows, 1 - alpha) >= k) <= delta: more than the rows, if they are too few.
        """
        from scipy.special import betainc

        right, count, delta = self._share_right(name), int(rows), self._delta

        def is_enough(k: int) -> bool:
            return bool(betainc(k, count - k + 1, right) <= delta)  # the binomial tail, at any count

        return 1 + bisect.bisect_left(range(1, count + 1), True, key=is_enough)

    def _share_right(self, name: str) -> float:
        return self.given[name] if name == "min_recall" else 1 - self.given[name]

    @property
    def _delta(self) -> float:
        """Two guarantees rest on separate rows, so they both hold with the product of their probabilities."""
        assert self.confidence is not None
        return float(1 - self.confidence ** (1 / len(self.guaranteed)))

    def check_enough(self, positives: float, negatives: float) -> None:
        """Refuse a guarantee that this many rows cannot carry."""
        for name in self.guaranteed:
            side, count = ("positive", positives) if name == "min_recall" else ("negative", negatives)
            if self.right_rows(name, count) > count:
                right = self._share_right(name)
                needed = math.ceil(math.log(self._delta) / math.log(right)) if right else 1
                raise ImbalanceError(
                    f"guaranteeing {self} needs at least {plural(needed, f'{side} row')}, and there are "
                    f"{int(count):,}; use more rows, a looser limit or a lower confidence"
                )

    def out_of_reach(self, rates: Rates, met: dict[str, Mask]) -> ImbalanceError:
        """Say how near one limit can come while the others hold."""
        self.check_enough(rates.positives, rates.negatives)
        for name in met:
            others = np.logical_and.reduce(
                [np.ones(len(rates.tp), bool), *(met[other] for other in met if other != name)]
            )
            if others.any():
                rate = rates.named(LIMITED_RATES[name])[LIMITED_RATES[name]][others]
                best = rate.max() if name.startswith("min") else rate.min()
                words = _WORDS.get(LIMITED_RATES[name], "least share of rows flagged")
                return ImbalanceError(f"no threshold meets {self}; the {words} within reach is {best:.4g}")
        return ImbalanceError(f"no threshold meets {self}, even without any one of them")
