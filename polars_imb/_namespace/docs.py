"""Describes each shared option once, and adds it to the docstring of every method that takes it."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_SHARED = {
    "target": "The column of class labels.",
    "ratio": "The size of the largest class divided by that of the smallest, after resampling. At least 1.",
    "counts": "Final counts as `{label: n}`, in place of `ratio`. Other classes are untouched.",
    "min_count": "For a long tail, in place of `ratio`: raise every class with fewer rows to this many.",
    "max_count": "For a long tail, in place of `ratio`: cut every class with more rows to this many.",
    "classes": "The classes that may lose rows. By default all but the smallest, or all if they are equal in size.",
    "features": "Names or selectors. By default every usable column but the target, `by`, `imb_*` and identifiers.",
    "categorical": "Names or selectors of numeric features that hold codes, and so count as categories.",
    "categories": (
        'With "nearest", a new row has all the categories of its nearer parent. With "vote", each is the commonest '
        'among the base row and its k neighbours (SMOTE-NC). By default "nearest", or "vote" if no feature is numeric.'
    ),
    "clip": "Keep each new value within its column's range in the input. If False, only the dtype limits it.",
    "scale": "How numeric features are scaled for measuring distance. The output stays in your units.",
    "metric": "How the distance between two rows is measured.",
    "by": "Columns to group by. Each group is handled separately.",
    "seed": "The same seed and rows give the same result. By default it is random, and `pl.set_random_seed` sets it.",
    "provenance": "Add `imb_origin`, `imb_row` and `imb_neighbor`, which say where each row came from.",
    "groups": (
        "Columns whose groups, such as customers, are resampled whole for the intervals. "
        "A row with a null key is a group of its own."
    ),
    "score": "The column of scores, higher for the positive class; or a Struct of probabilities, with `positive`.",
    "prediction": 'The column of predicted labels. A Boolean means "is the positive class".',
    "probabilities": "`{label: column}`, with the column of each class's probability; or a Struct of them.",
    "threshold": "A number or an expression.",
    "scheme": 'Weigh a class by 1 / count ("balanced"), 1 / √count ("sqrt") or 1 / (1 - beta^count) ("effective").',
    "beta": 'For "effective" (Cui et al., 2019): the nearer to 1, the nearer to "balanced".',
    "alpha": 'For "density": 0 weighs all rows alike, and 1 gives the commonest value almost no weight.',
    "relevance": (
        "`{value: relevance}`, two or more points of a curve in [0, 1]. By default it rises from 0 at the median "
        "to 1 at the box plot's whisker, on each side that has outliers."
    ),
    "positive": "The positive class. Needed unless the labels are Boolean, or 0 and 1.",
    "weight": "A column of row weights, finite and not negative.",
    "costs": (
        "`{(actual, predicted): cost}`, with a number or, for a cost that differs by row, a column's name or an "
        "expression. A pair that is left out costs 0 if right and 1 if wrong."
    ),
    "min_precision": "Consider only thresholds with at least this precision.",
    "min_recall": "Consider only thresholds with at least this recall.",
    "max_fpr": "Consider only thresholds that flag at most this share of the negative rows.",
    "max_flag_rate": "Consider only thresholds that flag at most this share of all rows.",
    "gap": 'With `time`, leave out training rows that are within this of the test rows: "7d", a timedelta or a number.',
    "confidence": "Make all the limits hold together on new rows with this probability, such as 0.95.",
}

# Each of these names the others of its line under "See Also".
_NEIGHBORS = [
    ["with_threshold", "with_top", "with_band", "with_decision", "with_labels"],
    ["best_threshold", "threshold_curve", "with_threshold"],
    ["best_band", "with_band"],
    ["coverage_thresholds", "with_labels"],
    ["class_weights", "with_weights", "correct_prior"],
    ["split", "with_folds"],
    ["balanced_subsets", "balanced_batches", "batch_sampler"],
    ["metrics", "report", "confusion", "compare_scores"],
    ["with_predictions", "with_reasons", "drift", "prevalence"],
]


def documented(method: F) -> F:
    """Write the Parameters section in signature order, from the method's own entries and the shared ones."""
    if method.__doc__ is None:  # under `python -OO`
        return method
    body, _, examples = inspect.cleandoc(method.__doc__).partition("\n\nExamples\n")
    summary, _, listed = body.partition("\n\nParameters\n----------\n")
    entries, name = dict[str, str](), ""
    for line in listed.splitlines():
        if line.startswith(" "):
            entries[name] += f" {line.strip()}"
        else:
            entries[name := line] = ""
    lines = []
    for name in inspect.signature(method).parameters:
        if name not in ("self", "frame"):
            text = entries[name].strip() if name in entries else _SHARED[name]
            lines += [name, textwrap.fill(text, 96, initial_indent="    ", subsequent_indent="    ")]
    parameters = ["Parameters", "----------", *lines, ""] if lines else []
    own = method.__name__
    others = ", ".join(f"`{name}`" for line in _NEIGHBORS if own in line for name in line if name != own)
    see_also = ["See Also", "--------", f"The frame's {others}.", ""] if others else []
    method.__doc__ = "\n".join([summary, "", *parameters, *see_also, "Examples", examples])
    return method
