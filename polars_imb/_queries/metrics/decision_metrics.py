"""One line of metrics for the predictions in each group."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_imb._queries.metrics.outcomes import Cells, Outcomes
from polars_imb._queries.rates import correlation, fraction
from polars_imb._utils.arrays import Floats, Mask, sums

DECISION_METRICS = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "gmean", "mcc")


def positive_code(outcomes: Outcomes, cells: Cells) -> int | None:
    """The class whose precision and recall count: -1 if the rows lack it, and None for the mean over the classes."""
    if outcomes.positive is None:
        if len(cells.labels) > 2:
            return None
        outcomes.labels.check_default(cells.labels)
    labels, positive = cells.labels.to_list(), outcomes.labels.positive(outcomes.positive)
    return int(labels.index(positive)) if positive in labels else -1


def decision_metrics(
    cells: Cells, positive: int | None, beta: float | None = None, *, are_replicates: bool = False
) -> dict[str, Floats]:
    """The `DECISION_METRICS` of each group. A `beta` adds the other metrics that a threshold can be set for."""
    group, code, rates = cells.per_class()
    each = rates.named("precision", "recall", "specificity", "f1", "fbeta", beta=beta or 1)

    def total(values: NDArray[Any]) -> Floats:
        return sums(group, values)

    def mean(values: Floats, among: Mask) -> Floats:
        counted = among & ~np.isnan(values)
        return total(np.where(counted, values, 0)) / total(counted)

    support, predicted = rates.positives, rates.tp + rates.fp
    rows, present = total(support), support > 0
    # A mean is over the classes that a group has, which must be two at least. Replicates must all have the same ones.
    complete = total(present) >= max(2, len(np.unique(code[present])) * are_replicates)
    counted, covered = (np.ones(len(code), bool), complete) if positive is None else (code == positive, True)
    covariance = total(rates.tp) * rows - total(support * predicted)
    variances = total(support * rates.negatives) * total(predicted * (total(predicted)[group] - predicted))
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = {
            "accuracy": fraction(total(rates.tp), rows),
            "balanced_accuracy": np.where(complete, mean(each["recall"], present), np.nan),
            "precision": np.nan_to_num(mean(each["precision"], counted)),
            "recall": np.where(covered, mean(each["recall"], counted), np.nan),
            "f1": np.where(covered, mean(each["f1"], counted), np.nan),
            "gmean": np.where(complete, np.exp(mean(np.log(each["recall"]), present)), np.nan),
            "mcc": np.where(total(present) > 1, correlation(covariance, variances), np.nan),
        }
        if beta is not None:
            figures |= {name: np.where(covered, mean(each[name], counted), np.nan) for name in ("fbeta", "specificity")}
            figures["youden"] = 2 * figures["balanced_accuracy"] - 1
    return figures


def decision_counts(cells: Cells, positive: int | None) -> dict[str, Floats]:
    """Each group's rows and classes. Without a positive class, the `positives` and the `flag_rate` are NaN."""
    group, _, rates = cells.per_class()
    rows = sums(cells.group, cells.count)
    positives, flagged = (
        sums(cells.group, cells.count * (codes == positive)) for codes in (cells.actual, cells.predicted)
    )
    known = np.nan if positive is None else 1
    return {
        "count": rows,
        "positives": positives * known,
        "flag_rate": fraction(flagged, rows) * known,
        "classes": sums(group, rates.positives > 0),
    }
