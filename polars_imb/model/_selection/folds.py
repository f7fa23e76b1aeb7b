"""Which rows train and which are held out: to score a method, to make a model's members, or for a guarantee."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.model_selection import TimeSeriesSplit, check_cv

from polars_imb._engine.delivery import deliver
from polars_imb._engine.lineage import Lineage
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._queries.tables import collected
from polars_imb._splitting.folds import FoldSplit, fold_column
from polars_imb._splitting.time_axis import TimeAxis, nearest_cut, returning_rows
from polars_imb._utils.arrays import Ints, Mask, sums
from polars_imb._utils.errors import ImbalanceError, plural, warn
from polars_imb._utils.validation import check_int
from polars_imb.model._inputs.task import Task
from polars_imb.model._selection.truth import Truth

MOST_MEMBERS = 15  # that a shipped model asks for each prediction

_USUAL_FOLDS = 5
_STRETCHES_PER_FOLD = (1, 2, 4, 8)


class Fold(NamedTuple):
    train: Ints
    test: Ints


class Folds:
    def __init__(self, cv: Any, axis: TimeAxis | None, seed: int) -> None:
        self._axis, self._seed, self._count, self._splitter = axis, seed, _USUAL_FOLDS, None
        if isinstance(cv, Real):
            self._count = check_int("cv", cast(int, cv), least=2)
        elif axis is not None:
            raise ImbalanceError("`time` makes the folds, so `cv` must be their number and not a splitter")
        else:
            self._splitter = check_cv(cv)
        if isinstance(self._splitter, TimeSeriesSplit):
            self._axis = TimeAxis({"row": pl.Int64()}, "row", self._splitter.gap)

    def timed(self, truth: Truth) -> Truth:
        """Under a `TimeSeriesSplit`, a row's position is its time."""
        return replace(truth, times=np.arange(len(truth))) if isinstance(self._splitter, TimeSeriesSplit) else truth

    def scoring(self, task: Task, truth: Truth, groups: str) -> list[Fold]:
        """The folds that score each method. In time they only look back. `groups` is for messages."""
        target = task.spec.target or "y"
        if self._splitter is not None:
            folds = self._given(task, truth)
        else:
            self._check_enough(truth, groups, target)
            folds = self._forward(truth, self._count) if self._axis else self._shuffled(truth, self._count, task.table)
        usable = _with_two_classes(truth, folds)
        gap = f", with gap={self._axis.gap!r}" if self._axis and self._axis.gap else ""
        if len(usable) < min(2, len(folds)) or not usable:
            rare = truth.classes.tolist()[np.bincount(truth.codes).argmin()]
            lack = f"no rows of class {rare!r} of {target!r}" if any(len(fold.train) for fold in folds) else "no rows"
            raise ImbalanceError(f"{len(folds) - len(usable)} of {len(folds)} folds have {lack} to train on{gap}")
        if left_out := len(folds) - len(usable):
            warn(f"{left_out} of {len(folds)} folds are left out: they lack two classes to train on{gap}")
        return usable

    def shipping(self, truth: Truth, scoring: list[Fold]) -> list[Fold]:
        """The folds whose models are kept. All of those must have seen about as many rows, the latest among them."""
        if self._axis is None and len(scoring) <= MOST_MEMBERS:
            return scoring
        count = min(self._count, MOST_MEMBERS)
        folds = _with_two_classes(truth, self._stretches(truth, count) if self._axis else self._shuffled(truth, count))
        return folds or scoring[-1:]

    def holdout(self, truth: Truth, parts: int, *, latest: bool = True) -> Fold | None:
        """One of this many parts to hold out. In time it is the `latest`, or else drawn as in `shipping`."""
        if self._axis is None:
            folds = self._shuffled(truth, parts)
        else:
            folds = self._forward(truth, parts - 1) if latest else self._stretches(truth, parts)
        folds = _with_two_classes(truth, folds[-1:] if self._axis and latest else folds)
        usable = [fold for fold in reversed(folds) if truth[fold.test].has_two_classes]
        return max(usable, key=partial(_classes_on_both_sides, truth), default=None)

    def _shuffled(self, truth: Truth, count: int, table: pl.DataFrame | None = None) -> list[Fold]:
        """As `with_folds` deals them, for which the table's other columns put the rows in order."""
        count = min(count, len(truth) if truth.groups is None else len(np.unique(truth.groups)))
        if count < 2 or not truth.has_two_classes:
            return []
        others = [] if table is None or truth.groups is not None else table.get_columns()
        columns = {"class": truth.codes, **{str(place): column for place, column in enumerate(others)}}
        frame = pl.DataFrame(columns if truth.groups is None else {**columns, "group": truth.groups})
        roles = ColumnRoles(
            frame.schema, "class", None if truth.groups is None else "group", added_column=fold_column(count)
        )
        job = FoldSplit(roles, None, 1 / count, self._seed, Lineage(), may_vary=False)
        fold_of = collected(deliver(frame, job))["imb_fold"].to_numpy()
        return [Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)]

    def _forward(self, truth: Truth, count: int) -> list[Fold]:
        """The rows are cut into stretches of time, and each but the first is tested on what came before it."""
        assert self._axis is not None
        times, cuts = _cuts(truth, count + 1)
        stretch = np.searchsorted(cuts, times, side="right")
        ends = [self._axis.training_end(cut) for cut in cuts]
        return [_fold(truth, times < end, stretch == number) for number, end in enumerate(ends, 1)]

    def _stretches(self, truth: Truth, count: int) -> list[Fold]:
        """Each fold trains on both sides of its stretch. It has several, if one would hold most of a class."""
        assert self._axis is not None
        classes, totals = len(truth.classes), np.bincount(truth.codes, minlength=len(truth.classes))
        for each in _STRETCHES_PER_FOLD:
            times, cuts = _cuts(truth, count * each)
            fold_of = np.searchsorted(cuts, times, side="right") % count
            most = sums(fold_of * classes + truth.codes, None, count * classes).reshape(count, classes).max(axis=0)
            if (most <= np.maximum(totals * max(0.5, 1.5 / count), count)).all():
                break
        starts = [-np.inf, *map(self._axis.training_end, cuts)]
        ends = [*map(self._axis.training_start, cuts), np.inf]
        folds = []
        for fold in range(min(count, len(cuts) + 1)):
            near = fold_of == fold
            for start, end in list(zip(starts, ends, strict=True))[fold::count]:
                near |= (times >= start) & (times < end)
            folds.append(_fold(truth, ~near, fold_of == fold))
        return folds

    def _given(self, task: Task, truth: Truth) -> list[Fold]:
        assert self._splitter is not None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # which is checked here
            splits = self._splitter.split(task.x, task.y, None if truth.groups_are_copies else truth.groups)
            folds = [Fold(np.asarray(train), np.asarray(test)) for train, test in splits]
        if any(rows.max(initial=0) >= len(task) for fold in folds for rows in fold):
            raise ImbalanceError(
                f"`cv` lists rows beyond the {len(task):,} that are compared; give a splitter or a number"
            )
        if truth.groups is not None and truth.groups_are_copies:
            return [Fold(*(_with_copies(rows, truth.groups) for rows in fold)) for fold in folds]
        if truth.groups is not None and any(np.isin(truth.groups[a], truth.groups[b]).any() for a, b in folds):
            raise ImbalanceError(
                f"{type(self._splitter).__name__} puts a group on both sides of a fold; "
                "use a splitter such as StratifiedGroupKFold, or a number"
            )
        return folds

    def _check_enough(self, truth: Truth, groups: str, target: str) -> None:
        counts, too_few = np.bincount(truth.codes), f"too few for cv={self._count} folds"
        if counts.max() < self._count or (len(counts) == 2 and counts.min() < 2):
            label = truth.classes.tolist()[counts.argmin()]
            raise ImbalanceError(f"class {label!r} of {target!r} has {plural(counts.min(), 'row')}, {too_few}")
        if truth.times is not None:
            assert self._axis is not None
            if (truth.times == truth.times[0]).all():
                raise ImbalanceError(f"every row of {self._axis.name!r} has the same time, so there are no later rows")
        elif truth.groups is not None:
            found = len(np.unique(truth.groups))
            if found < self._count and not truth.groups_are_copies:
                raise ImbalanceError(f"{groups} forms {plural(found, 'group')}, {too_few}")


def _cuts(truth: Truth, stretches: int) -> tuple[NDArray[Any], list[Any]]:
    """The times, and where they part into about this many stretches of equal count."""
    assert truth.times is not None
    cuts = {nearest_cut(truth.times, len(truth) * number // stretches) for number in range(1, stretches)}
    return truth.times, sorted(cuts - {None})


def _fold(truth: Truth, train: Mask, test: Mask) -> Fold:
    if truth.groups is not None:
        train = train & ~returning_rows(truth.groups, train, test)
    return Fold(np.flatnonzero(train), np.flatnonzero(test))


def _with_copies(rows: Ints, copies: Ints) -> Ints:
    """Every copy of a row goes where the first one went."""
    _, first, pattern = np.unique(copies, return_index=True, return_inverse=True)
    return np.flatnonzero(np.isin(first, rows)[pattern])


def _classes_on_both_sides(truth: Truth, fold: Fold) -> int:
    return int(np.count_nonzero(truth[fold.train].shares * truth[fold.test].shares))


def _with_two_classes(truth: Truth, folds: list[Fold]) -> list[Fold]:
    """The folds that a model can be fitted in."""
    return [fold for fold in folds if len(fold.test) and truth[fold.train].has_two_classes]
