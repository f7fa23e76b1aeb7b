"""Which rows train and which are held out. All of that is decided here, before anything is fitted."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from polars_imb._queries.thresholds.calibrated import independent_rows
from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError, listing, plural, warn
from polars_imb.model._selection.budgets import negatives_to_keep_back
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes
from polars_imb.model._selection.rows import Rows
from polars_imb.model._selection.splits import Split, forward, given, holdout, shuffled, stretches, usable

MOST_MEMBERS = 15  # A prediction asks this many fitted estimators at most.

_TUNING_PARTS, _GUARANTEE_PARTS, _CALIBRATION_PARTS = 3, 3, 4  # One of these parts is held out.


class Fold(NamedTuple):
    """A "scoring" fold judges the methods, and a "tuning" fold only sets its thresholds. Its number seeds its fits."""

    train: Ints
    test: Ints
    role: Literal["tuning", "scoring", "member"]
    number: int
    keeps_models: bool = False


class Folds(NamedTuple):
    validation: list[Fold]
    members: list[Fold]  # There are none if the validation folds keep their models.
    kept_back: Ints  # No model that is kept trains on these rows.


def split_for_guarantee(options: Options, rows: Rows) -> tuple[Ints, Rows | None]:
    """The positions of the rows to fit, and any rows that serve only to set a guaranteed threshold."""
    limits = options.guaranteed.limits
    if not limits.guaranteed:
        return np.arange(len(rows.outcomes)), None
    if (split := holdout(options, rows.outcomes, _GUARANTEE_PARTS)) is None:
        raise ImbalanceError("there are too few rare rows to hold some out for a guarantee; leave out `confidence`")
    tested = rows[split.test]
    if rows.sampled is not None:  # A guarantee needs a uniform sample, so each class is thinned as the largest was.
        chances = (rows.sampled / rows.sampled.max())[tested.outcomes.codes]
        tested = tested[np.flatnonzero(np.random.default_rng(options.seed).random(len(chances)) < chances)]
        tested = Rows(tested.task, replace(tested.outcomes, weights=None))
    held_out = tested.outcomes
    is_positive = held_out.codes == held_out.positive
    is_positive = is_positive[independent_rows(held_out.groups, is_positive)]
    if error := limits.too_few(is_positive.sum(), (~is_positive).sum()):
        counted = "" if held_out.groups is None else ", where a group counts as one row of a class"
        raise ImbalanceError(f"in the third of the rows that is held out{counted}, {error}")
    return split.train, tested


def comparison_folds(options: Options, rows: Rows) -> Folds:
    """In time, these only look back."""
    scoring = _scoring(options, rows)
    tuning = _tuning(options, rows.outcomes, scoring)
    folds = [Fold(*split, "tuning", number) for number, split in enumerate(tuning)]
    folds += [Fold(*split, "scoring", number) for number, split in enumerate(scoring, len(tuning))]
    return Folds(folds, [], np.empty(0, np.int64))


def model_folds(options: Options, rows: Rows, *, frozen: bool) -> Folds:
    """The models that are kept must all have seen about as many rows, with the latest among them."""
    folds, outcomes = comparison_folds(options, rows), rows.outcomes
    scoring = [Split(fold.train, fold.test) for fold in folds.validation if fold.role == "scoring"]
    if frozen:
        members = [Split(np.arange(len(outcomes)), np.arange(len(outcomes)))]
    elif not options.blend:
        members = [_for_calibration(options, outcomes)]
    else:
        folds = folds._replace(kept_back=negatives_to_keep_back(outcomes, options.guaranteed.limits, options.seed))
        if options.axis is None and len(scoring) <= MOST_MEMBERS:
            kept = [fold._replace(keeps_models=fold.role == "scoring") for fold in folds.validation]
            return folds._replace(validation=kept)
        count = min(options.fold_count, MOST_MEMBERS)
        splits = stretches(outcomes, count, options.axis) if options.axis else shuffled(outcomes, count, options.seed)
        members = usable(outcomes, splits) or scoring[-1:]
    return folds._replace(members=[Fold(*split, "member", number, True) for number, split in enumerate(members)])


def _scoring(options: Options, rows: Rows) -> list[Split]:
    outcomes, axis, target = rows.outcomes, options.axis, rows.task.spec.target or "y"
    if options.splitter is not None:
        splits = given(options.splitter, rows.task, outcomes)
    else:
        _check_enough(options, outcomes, target)
        count = options.fold_count
        splits = forward(outcomes, count, axis) if axis else shuffled(outcomes, count, options.seed, rows.task.table)
    found, gap = usable(outcomes, splits), f", with gap={axis.gap!r}" if axis and axis.gap else ""
    if len(found) < min(2, len(splits)) or not found:
        rare = outcomes.classes.tolist()[np.bincount(outcomes.codes).argmin()]
        lack = f"no rows of class {rare!r} of {target!r}" if any(len(train) for train, _ in splits) else "no rows"
        raise ImbalanceError(f"{len(splits) - len(found)} of {len(splits)} folds have {lack} to train on{gap}")
    if left_out := len(splits) - len(found):
        warn(f"{left_out} of {len(splits)} folds are left out: they lack two classes to train on{gap}")
    return found


def _tuning(options: Options, outcomes: Outcomes, scoring: list[Split]) -> list[Split]:
    """Where no other fold scores the training rows of one, as for the first in time, some of them are held out."""
    scored, tuning = np.zeros(len(outcomes), bool), []
    scored[np.concatenate([test for _, test in scoring])] = True
    for train, _ in scoring:
        if outcomes[train[scored[train]]].has_two_classes:
            continue
        if inner := holdout(options, outcomes[train], _TUNING_PARTS):
            tuning.append(Split(train[inner.train], train[inner.test]))
            scored[tuning[-1].test] = True
    return tuning


def _for_calibration(options: Options, outcomes: Outcomes) -> Split:
    if (split := holdout(options, outcomes, _CALIBRATION_PARTS, latest=False)) is None:
        raise ImbalanceError("there are too few rare rows to hold some out for the calibration; use blend=True")
    # A class with no held-out row would be calibrated to zero, so its training rows are used.
    too_rare = np.flatnonzero(outcomes[split.test].shares[outcomes.codes] == 0)
    return Split(split.train, np.union1d(split.test, too_rare))


def _check_enough(options: Options, outcomes: Outcomes, target: str) -> None:
    counts, too_few = np.bincount(outcomes.codes), f"too few for cv={options.fold_count} folds"
    if counts.max() < options.fold_count or (len(counts) == 2 and counts.min() < 2):
        label = outcomes.classes.tolist()[counts.argmin()]
        raise ImbalanceError(f"class {label!r} of {target!r} has {plural(counts.min(), 'row')}, {too_few}")
    if options.axis is not None:
        if outcomes.times is not None and (outcomes.times == outcomes.times[0]).all():
            raise ImbalanceError(f"every row of {options.axis.name!r} has the same time, so there are no later rows")
    elif outcomes.groups is not None:
        found = len(np.unique(outcomes.groups))
        if found < options.fold_count and not outcomes.groups_are_copies:
            raise ImbalanceError(f"{listing(options.groups) or '`groups`'} forms {plural(found, 'group')}, {too_few}")
