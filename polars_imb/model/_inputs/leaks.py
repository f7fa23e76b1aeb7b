"""Training rows that would mislead a model: they give their answers away, or they hide the real prevalence."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._utils.arrays import Floats, Ints, members, sums
from polars_imb._utils.errors import ImbalanceError

_LEAST_ROWS = 30  # fewer could match by chance
_ROWS_PER_CLASS = 16  # that are looked at first
_HEAVIER = 1.2  # times the mean weight of the largest class, which weights of single rows seldom give by chance
_REPEATED_SHARE, _REPEAT_FACTOR = 0.25, 5


def refuse_target_among(frame: pl.DataFrame, names: list[str], codes: Ints, source: str | None) -> None:
    """Refuse a column that is the target in other words, or is the `source` that a Series y was made from."""
    if len(codes) < _LEAST_ROWS:
        return
    classes = int(codes.max()) + 1
    sample = np.concatenate([places[:_ROWS_PER_CLASS] for places in members(codes, classes)])
    plain = frame[sample].drop(cs.nested() | cs.object())
    suspects = [frame[column.name] for column in plain if column.name == source or column.n_unique() == classes]
    for column in (column for column in suspects if column.name in names):
        values = column.n_unique()
        decides = pl.DataFrame({"value": column, "code": codes}).n_unique() == values
        if decides and (values == classes or column.name == source):
            raise ImbalanceError(
                f"column {column.name!r} of X gives y away in every row, so it seems to be the target; drop it, or "
                "give the target by its name, as in `fit(frame, 'label')`, if this column is truly a feature"
            )


def refuse_class_weights(codes: Ints, weights: Floats, labels: list[Any]) -> None:
    """
    Refuse an `imb_weight` that raises a smaller class above the largest.

    Sampling weights do that too, where under-sampling has left the common class the smaller. But they take the classes
    further apart than their counts are, and no row stands for less than itself.
    """
    counts, totals = sums(codes, None), sums(codes, weights)
    largest = int(counts.argmax())
    raised = (counts < counts[largest]) & (totals / counts > _HEAVIER * totals[largest] / counts[largest])
    sampled = (weights.min() >= 1) & (totals * counts > totals[largest] * counts[largest])
    for code in np.flatnonzero(raised & ~sampled):
        raise ImbalanceError(
            f"`imb_weight` raises class {labels[code]!r} above the larger class {labels[largest]!r}, so it holds class "
            "weights, which would hide the real prevalence; drop that column, as the model tries class weights itself"
        )


def refuse_repeats(method: str, rows: pl.DataFrame, codes: Ints, labels: list[Any]) -> None:
    """Refuse what looks over-sampled: a class with fewer distinct rows than another, which repeat far more."""
    rows = rows.drop(cs.object())
    if not rows.width:
        return
    hashes = rows.hash_rows()
    found = pl.DataFrame({"code": codes, "hash": hashes}).group_by("code").agg(pl.len(), pl.n_unique("hash"))
    _, sizes, distinct = found.sort("code").to_numpy().T
    repeated = 1 - distinct / sizes
    usual = repeated[distinct.argmax()]
    for code in np.flatnonzero((sizes >= _LEAST_ROWS) & (repeated > max(_REPEATED_SHARE, _REPEAT_FACTOR * usual))):
        raise ImbalanceError(
            f"`{method}` was given rows that look over-sampled: {repeated[code]:.0%} of class {labels[code]!r} repeat "
            f"another row, against {usual:.0%} of the commonest, so copies would leak between the folds; give the "
            "rows before any sampler. If these are separate cases that are alike, add a column of ids"
        )
