"""Folds that keep groups whole and never train on the future, at both levels of a nested cross-validation."""

from __future__ import annotations

import warnings
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit, check_cv

from polars_imb._splitting.time_axis import TimeAxis, nearest_cut, returning_rows
from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError, plural, warn
from polars_imb._utils.validation import check_int
from polars_imb.model._task import Task

Fold: TypeAlias = tuple[Ints, Ints]

_INNER_FOLDS = 3


class Folds:
    def __init__(self, cv: Any, axis: TimeAxis | None, seed: int) -> None:
        self._axis, self._seed, self._count, self._splitter = axis, seed, 0, None
        if isinstance(cv, Real):
            self._count = check_int("cv", cast(int, cv), least=2)
        elif axis is not None:
            raise ImbalanceError("`time` makes the folds, so `cv` must be their number and not a splitter")
        else:
            self._splitter = check_cv(cv)

    def outer(self, task: Task, groups: str, target: str) -> list[Fold]:
        """The folds that score each method. The names are for messages."""
        if self._splitter is None:
            self._check_enough(task, groups, target)
            folds = self._own(task, self._count)
        else:
            folds = self._given(task)
        usable = _with_two_classes(task, folds)
        gap = "" if self._axis is None or not self._axis.gap else f", with gap={self._axis.gap!r}"
        if len(usable) < min(2, len(folds)) or not usable:
            rare = task.classes.tolist()[np.bincount(task.codes).argmin()]
            lack = f"no rows of class {rare!r} of {target!r}" if any(len(own) for own, _ in folds) else "no rows"
            raise ImbalanceError(f"{len(folds) - len(usable)} of {len(folds)} folds have {lack} to train on{gap}")
        if len(usable) < len(folds):
            warn(
                f"{len(folds) - len(usable)} of {len(folds)} folds are left out: they lack two classes to train on{gap}"
            )
        return usable

    def inner(self, task: Task) -> list[Fold]:
        """Folds within some training rows, kept apart in the same way. There may be none."""
        splitter = self._splitter
        if isinstance(splitter, TimeSeriesSplit):
            splits = TimeSeriesSplit(_INNER_FOLDS).split(task.codes) if len(task) > _INNER_FOLDS else []
            folds = [(train[train < test[0] - splitter.gap], test) for train, test in splits]
        elif splitter is not None and not type(splitter).__module__.startswith("sklearn."):
            folds = self._given(task)  # which may keep rows apart in ways that only it knows
        else:
            folds = self._own(task, _INNER_FOLDS)
        return _with_two_classes(task, folds)

    def holdout(self, task: Task) -> Fold:
        """About two thirds of the rows to learn from, and the rest."""
        folds = self._own(task, 2) if task.times is not None else self.inner(task)
        if not (folds := _with_two_classes(task, folds)):
            raise ImbalanceError("there are too few rows to hold some out for a guarantee")
        return folds[-1]

    def _own(self, task: Task, count: int) -> list[Fold]:
        if task.times is not None:
            return self._forward(task, task.times, count)
        count = min(count, np.bincount(task.codes).max(), count if task.groups is None else len(np.unique(task.groups)))
        if count < 2:
            return []
        kind = StratifiedKFold if task.groups is None else StratifiedGroupKFold
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # it is simply absent from some folds
            folds = kind(count, shuffle=True, random_state=self._seed).split(task.codes, task.codes, task.groups)
            return [(train, test) for train, test in folds if len(test)]

    def _forward(self, task: Task, times: NDArray[Any], count: int) -> list[Fold]:
        """The rows are cut into stretches of time, and each but the first is tested on what came before it."""
        assert self._axis is not None
        splits = TimeSeriesSplit(count).split(times) if len(times) > count else []
        cuts = sorted({cut for early, _ in splits if (cut := nearest_cut(times, len(early))) is not None})
        stretch, folds = np.searchsorted(cuts, times, side="right"), list[Fold]()
        for number, cut in enumerate(cuts, 1):
            train, test = times < self._axis.training_end(cut), stretch == number
            if task.groups is not None:
                train &= ~returning_rows(task.groups, train, test)
            folds.append((np.flatnonzero(train), np.flatnonzero(test)))
        return folds

    def _given(self, task: Task) -> list[Fold]:
        assert self._splitter is not None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # which is checked here
            splits = self._splitter.split(task.x, task.y, task.groups)
            folds = [(np.asarray(train), np.asarray(test)) for train, test in splits]
        if any(rows.max(initial=0) >= len(task) for fold in folds for rows in fold):
            raise ImbalanceError(
                f"`cv` lists rows beyond the {len(task):,} that are compared; give a splitter or a number"
            )
        if task.groups is not None and any(np.isin(task.groups[a], task.groups[b]).any() for a, b in folds):
            raise ImbalanceError(
                f"{type(self._splitter).__name__} puts a group on both sides of a fold; "
                "use a splitter such as StratifiedGroupKFold, or a number"
            )
        return folds

    def _check_enough(self, task: Task, groups: str, target: str) -> None:
        counts, too_few = np.bincount(task.codes), f"too few for cv={self._count} folds"
        if counts.max() < self._count or (len(counts) == 2 and counts.min() < 2):
            label = task.classes.tolist()[counts.argmin()]
            raise ImbalanceError(f"class {label!r} of {target!r} has {plural(counts.min(), 'row')}, {too_few}")
        if task.times is not None:
            assert self._axis is not None
            if (task.times == task.times[0]).all():
                raise ImbalanceError(f"every row of {self._axis.name!r} has the same time, so there are no later rows")
        elif task.groups is not None and (found := len(np.unique(task.groups))) < self._count:
            raise ImbalanceError(f"{groups} forms {plural(found, 'group')}, {too_few}")


def _with_two_classes(task: Task, folds: list[Fold]) -> list[Fold]:
    """The folds that a model can be fitted in."""
    weighty = task.mass > 0
    return [(train, test) for train, test in folds if len(np.unique(task.codes[train[weighty[train]]])) > 1]
