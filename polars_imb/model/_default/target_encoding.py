"""Each level as how common a class is in its rows (Micci-Barreca, 2001), from the training rows of one fold."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polars_imb._utils.arrays import Floats, Ints, renumbered, sums
from polars_imb.model._default.columns import Columns, bin_numbers
from polars_imb.model._inputs.encoding import safe_names

_INNER_FOLDS = 5
_FEW_LEVELS = 16  # So few levels have rows enough that a row's own label hardly counts, and their values name them.
_PAIRED_KEYS, _BINNED_NUMBERS = 4, 2
_BINS, _LEAST_CUTS = 16, 4  # A number with fewer cuts is not worth a key.
_LEAST_RARE_ROWS = 2 * _BINS**2  # With under two for each pair of bins, the trees would learn mostly noise.
_BINNED_ROWS = 40_000  # This many rows are enough to choose those numbers.


@dataclass(frozen=True)
class TargetEncoding:
    """The encoded columns are the numbers, and then one for each table, in which a key looks up its value."""

    columns: Columns
    keys: list[int]
    tables: list[Floats]
    names: list[str]
    labels = None  # The estimator is given the labels themselves.

    @property
    def sources(self) -> list[int]:
        """Each encoded column is made from this one of the `columns`."""
        numbers = len(self.columns.varying)
        return [*range(numbers), *(numbers + key for key in self.keys)]

    def transform(self, rows: Any) -> pl.DataFrame:
        values = self.columns.read(rows)
        return self.as_frame([*values.numbers, *self.looked_up(values.keys)])

    def looked_up(self, keys: Ints) -> list[Floats]:
        return [table[keys[key]] for key, table in zip(self.keys, self.tables, strict=True)]

    def as_frame(self, encoded: list[Floats]) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(self.names, encoded, strict=True)))

    def by_feature(self, importances: Floats) -> Floats:
        """The two features of a pair share its importance."""
        totals = np.zeros(self.columns.width)
        for source, importance in zip(self.sources, importances, strict=True):
            features = self.columns.features[source]
            totals[features] += importance / len(features)
        return totals


def with_interactions(columns: Columns, rows: Any, codes: Ints) -> Columns:
    """The most telling numbers become keys too, by their bins. Then each two of the most telling keys make one more."""
    if len(codes) - np.bincount(codes).max() >= _LEAST_RARE_ROWS:
        step = len(codes) // _BINNED_ROWS + 1
        columns = columns.with_bins(_telling_bins(columns.read(rows[::step]).numbers, codes[::step]))
    keys = columns.read(rows).keys
    return columns.with_pairs(keys, _by_merit(keys, codes)[:_PAIRED_KEYS])


def _telling_bins(numbers: Floats, codes: Ints) -> list[tuple[int, Floats]]:
    """The line and the cuts of each number that is chosen."""
    binned = []
    for line, values in enumerate(numbers):
        ascending = np.sort(values[~np.isnan(values)])
        cuts = np.unique(ascending[np.arange(1, _BINS) * len(ascending) // _BINS]) if len(ascending) else ascending
        if len(cuts) >= _LEAST_CUTS:
            binned.append((line, cuts))
    best = _by_merit([bin_numbers(numbers[line], cuts) for line, cuts in binned], codes)
    return [binned[place] for place in best[:_BINNED_NUMBERS]]


def _by_merit(keys: Iterable[Ints], codes: Ints) -> list[int]:
    """By how well their levels, in the even rows, tell which of the odd rows are outside the largest class."""
    is_rare, losses = codes != np.bincount(codes).argmax(), []
    for levels in keys:
        size = int(levels.max()) + 1
        positives, rows = sums(levels[::2], is_rare[::2], size), sums(levels[::2], None, size)
        rates = ((positives + 1) / (rows + len(codes) / max(is_rare.sum(), 1)))[levels[1::2]]
        losses.append(-np.log(np.where(is_rare[1::2], rates, 1 - rates)).sum())
    return [int(key) for key in np.argsort(losses, kind="stable")]


def inner_folds(rows: int, groups: Ints | None, times: Any, rng: np.random.Generator) -> Ints:
    """They keep groups and periods whole, as the outer folds do."""
    group = np.arange(rows) if groups is None else renumbered(groups)[1]
    if times is None:
        return np.asarray((rng.permutation(int(group.max()) + 1) % _INNER_FOLDS)[group])
    cuts = np.sort(times)[np.arange(1, _INNER_FOLDS) * rows // _INNER_FOLDS]
    first = np.unique(group, return_index=True)[1]
    return np.asarray(cuts.searchsorted(times, "right")[first][group])


def fit_target_encoding(
    columns: Columns, keys: Iterable[Ints], codes: Ints, weights: Floats | None, folds: Ints
) -> tuple[TargetEncoding, list[Floats]]:
    """
    The encoding for new rows, and the columns that the keys of these rows become.

    A row's own label would leak into its value, so that comes from the other inner `folds`.
    """
    mass, classes = np.ones(len(codes)) if weights is None else weights, np.unique(codes)
    counted = [classes[sums(codes, mass)[classes].argmin()]] if len(classes) == 2 else classes
    used_keys, tables, lines, names = [], [], [], columns.names[: len(columns.varying)]
    for key, (levels, size) in enumerate(zip(keys, columns.sizes, strict=True)):
        name, cells = columns.names[len(columns.varying) + key], folds * size + levels
        rows = _by_fold(cells, None, size)
        is_crossed = np.count_nonzero(rows[-1]) > _FEW_LEVELS
        totals = rows if weights is None else _by_fold(cells, weights, size)
        found = {}
        for code in counted:
            of_class = codes == code
            unit = mass[of_class].mean() or 1  # The smoothing is worth one row of the class.
            title = name if len(counted) == 1 else f"{name} for class {code}"
            found[title] = _lifts(_by_fold(cells, mass * of_class, size) / unit, totals / unit)
        if is_crossed:
            found[f"{name} share"] = _shares(totals)
        for title, table in found.items():
            used_keys.append(key)
            tables.append(table[-1].copy())
            lines.append(table.ravel()[cells] if is_crossed else table[-1][levels])
            names.append(title)
    return TargetEncoding(columns, used_keys, tables, safe_names(names, strict=False)), lines


def _by_fold(cells: Ints, amounts: Floats | None, size: int) -> Floats:
    """For each inner fold, the sum of each level outside it. The last line has the sums of all rows."""
    inside = sums(cells, amounts, (_INNER_FOLDS + 1) * size).reshape(-1, size)
    return np.asarray(inside.sum(axis=0) - inside)


def _lifts(positives: Floats, totals: Floats) -> Floats:
    """
    Each level's smoothed rate over the prevalence of its line, so that the value does not give its inner fold away.

    A level is smoothed towards the levels that are not null. So an unseen level is an ordinary one, and not like null.
    """
    prevalence = (positives.sum(axis=1, keepdims=True) + 0.5) / (totals.sum(axis=1, keepdims=True) + 1)
    ordinary = (positives[:, :-1].sum(axis=1, keepdims=True) + 1) / (
        totals[:, :-1].sum(axis=1, keepdims=True) + 1 / prevalence
    )
    return np.asarray((positives + 1) / (totals + 1 / ordinary) / prevalence)


def _shares(totals: Floats) -> Floats:
    """
    An unseen level has the share of an average row's level. At 0, it would take on the noise of the rarest levels.

    Null has no share, or a split on the shares could not tell it from an unseen level.
    """
    tiny = np.finfo(float).tiny
    shares = totals / totals.sum(axis=1, keepdims=True).clip(tiny)
    levels = shares[:, :-1]
    average = (levels**2).sum(axis=1, keepdims=True) / levels.sum(axis=1, keepdims=True).clip(tiny)
    shares[:, -1] = np.nan
    shares = np.where(totals > 0, shares, average)
    return np.asarray(shares)
