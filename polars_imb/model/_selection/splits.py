"""The ways to part rows into those that train and those that are held out."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._engine.delivery import deliver
from polars_imb._engine.lineage import Lineage
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._queries.tables import collected
from polars_imb._splitting.folds import FoldSplit, fold_column
from polars_imb._splitting.time_axis import TimeAxis, nearest_cut, returning_rows
from polars_imb._utils.arrays import Ints, Mask, sums
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.task import Task
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes

_STRETCHES_PER_FOLD = (1, 2, 4, 8)


class Split(NamedTuple):
    train: Ints
    test: Ints


def usable(outcomes: Outcomes, splits: list[Split]) -> list[Split]:
    """The splits in which a model can be fitted and tested."""
    return [split for split in splits if len(split.test) and outcomes[split.train].has_two_classes]


def holdout(options: Options, outcomes: Outcomes, parts: int, *, latest: bool = True) -> Split | None:
    """Hold out one of this many parts, with as many classes as can be on both sides. In time it may be the `latest`."""
    if options.axis is None:
        splits = shuffled(outcomes, parts, options.seed)
    else:
        splits = forward(outcomes, parts - 1, options.axis)[-1:] if latest else stretches(outcomes, parts, options.axis)

    def classes_on_both_sides(split: Split) -> int:
        return int(np.count_nonzero(outcomes[split.train].shares * outcomes[split.test].shares))

    found = [split for split in reversed(usable(outcomes, splits)) if outcomes[split.test].has_two_classes]
    return max(found, key=classes_on_both_sides, default=None)


def shuffled(outcomes: Outcomes, count: int, seed: int, table: pl.DataFrame | None = None) -> list[Split]:
    """Deal the rows as `with_folds` does, for which the table's other columns put them in order."""
    groups = outcomes.groups
    count = min(count, len(outcomes) if groups is None else len(np.unique(groups)))
    if count < 2 or not outcomes.has_two_classes:
        return []
    others = [] if table is None or groups is not None else table.get_columns()
    columns = {"class": outcomes.codes, **{str(place): column for place, column in enumerate(others)}}
    frame = pl.DataFrame(columns if groups is None else {**columns, "group": groups})
    roles = ColumnRoles(frame.schema, "class", None if groups is None else "group", added_column=fold_column(count))
    job = FoldSplit(roles, None, 1 / count, seed, Lineage(), may_vary=False)
    fold_of = collected(deliver(frame, job))["imb_fold"].to_numpy()
    return [Split(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)]


def forward(outcomes: Outcomes, count: int, axis: TimeAxis) -> list[Split]:
    """Cut the rows into stretches of time, and test each but the first on what came before it."""
    times, cuts = _cuts(outcomes, count + 1)
    stretch = np.searchsorted(cuts, times, side="right")
    return [_split(outcomes, times < axis.training_end(cut), stretch == place) for place, cut in enumerate(cuts, 1)]


def stretches(outcomes: Outcomes, count: int, axis: TimeAxis) -> list[Split]:
    """Each split trains on both sides of its stretch of time. It has several, if one would hold most of a class."""
    classes, totals = len(outcomes.classes), np.bincount(outcomes.codes, minlength=len(outcomes.classes))
    for each in _STRETCHES_PER_FOLD:
        times, cuts = _cuts(outcomes, count * each)
        fold_of = np.searchsorted(cuts, times, side="right") % count
        most = sums(fold_of * classes + outcomes.codes, None, count * classes).reshape(count, classes).max(axis=0)
        if (most <= np.maximum(totals * max(0.5, 1.5 / count), count)).all():
            break
    starts = [-np.inf, *map(axis.training_end, cuts)]
    ends = [*map(axis.training_start, cuts), np.inf]
    splits = []
    for fold in range(min(count, len(cuts) + 1)):
        near = fold_of == fold
        for start, end in list(zip(starts, ends, strict=True))[fold::count]:
            near |= (times >= start) & (times < end)
        splits.append(_split(outcomes, ~near, fold_of == fold))
    return splits


def given(splitter: Any, task: Task, outcomes: Outcomes) -> list[Split]:
    """The splits of one of scikit-learn's splitters. Every copy of a row goes where the first one went."""
    groups = outcomes.groups
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # That is checked here.
        pairs = splitter.split(task.x, task.y, None if outcomes.groups_are_copies else groups)
        splits = [Split(np.asarray(train), np.asarray(test)) for train, test in pairs]
    if any(rows.max(initial=0) >= len(task) for split in splits for rows in split):
        raise ImbalanceError(f"`cv` lists rows beyond the {len(task):,} that are compared; give a splitter or a number")
    if groups is not None and outcomes.groups_are_copies:
        _, first, pattern = np.unique(groups, return_index=True, return_inverse=True)
        return [Split(*(np.flatnonzero(np.isin(first, rows)[pattern]) for rows in split)) for split in splits]
    if groups is not None and any(np.isin(groups[train], groups[test]).any() for train, test in splits):
        raise ImbalanceError(
            f"{type(splitter).__name__} puts a group on both sides of a fold; "
            "use a splitter such as StratifiedGroupKFold, or a number"
        )
    return splits


def _cuts(outcomes: Outcomes, count: int) -> tuple[NDArray[Any], list[Any]]:
    """The times, and where they part into about this many stretches of equal size."""
    assert outcomes.times is not None
    cuts = {nearest_cut(outcomes.times, len(outcomes) * number // count) for number in range(1, count)}
    return outcomes.times, sorted(cuts - {None})


def _split(outcomes: Outcomes, train: Mask, test: Mask) -> Split:
    if outcomes.groups is not None:
        train = train & ~returning_rows(outcomes.groups, train, test)
    return Split(np.flatnonzero(train), np.flatnonzero(test))
